//! One queue of the `cpu` device, and the threads that run it.
//!
//! No thread belongs to the queue. While there is work, tasks on a rayon pool run it, and so does any
//! thread that waits for it. A wait therefore ends even if every thread of the pool is busy, or is
//! itself waiting for the device. A small command that has nothing before it runs as it is submitted.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lanefold_cpu::CacheLine;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::job::{Job, Work};
use crate::backend::{DriverError, Timeline, Waiting};
use crate::shared::lock;

/// How long a thread that has run out of parts polls for the others to finish theirs.
const POLLING: Duration = Duration::from_micros(50);
/// The longest scratch memory that is kept between commands.
const KEPT_LINES: usize = (4 << 20) / size_of::<CacheLine>();

pub(super) struct Stream {
    /// Its device's pool, unless that uses rayon's.
    pool: Option<Arc<ThreadPool>>,
    /// The last batch that has been submitted. It changes under the device's lock.
    pub submitted: AtomicU64,
    state: Mutex<State>,
    /// How many queued commands have ended. It changes under the lock.
    finished: AtomicU64,
    /// Tells waiters that a command has ended, or that a thread has stopped working.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Arc<Job>>,
    /// How many units of the first job are done, and when it began.
    done: u64,
    began: Option<Instant>,
    /// The most threads that may work at once. It is 0 until a command is first queued.
    threads: usize,
    working: usize,
    /// The tasks that the pool has yet to start.
    spawned: usize,
    sleeping: usize,
    /// The scratch memories that no thread is using.
    scratch: Vec<Vec<CacheLine>>,
    /// The nanoseconds of each span, and whether the last is still open.
    spans: Vec<u64>,
    is_timing: bool,
    /// Why a command did not run. No later one does.
    lost: Option<String>,
}

impl State {
    fn record(&mut self, job: &Job) {
        if let (Some(span), Some(began)) = (job.span, self.began.take()) {
            self.spans[span] += began.elapsed().as_nanos() as u64;
        }
    }

    fn keep(&mut self, scratch: Vec<CacheLine>) {
        self.scratch
            .extend(Some(scratch).filter(|it| it.len() <= KEPT_LINES));
    }

    fn outcome(&self) -> Result<(), DriverError> {
        let lost = |why: &String| DriverError::Lost(format!("a kernel could not start: {why}"));
        self.lost.as_ref().map(lost).map_or(Ok(()), Err)
    }

    fn parts_left(&self) -> u64 {
        self.jobs.front().map_or(0, |job| job.parts_left())
    }
}

impl Stream {
    pub fn new(pool: Option<Arc<ThreadPool>>) -> Arc<Self> {
        Arc::new(Self {
            pool,
            submitted: AtomicU64::new(0),
            state: Mutex::default(),
            finished: AtomicU64::new(0),
            changed: Condvar::new(),
        })
    }

    /// # Safety
    /// The work's memory stays live until it has ended, and the work stays inside it.
    pub unsafe fn push(self: &Arc<Self>, work: Work) {
        let mut state = lock(&self.state);
        let batch = self.submitted.load(Relaxed) + 1;
        let mut job = Job::new(work, batch, state.is_timing.then(|| state.spans.len() - 1));
        if state.lost.is_some() {
            return;
        }
        if state.jobs.is_empty() && (job.is_small() || !self.has_pool()) {
            let mut scratch = state.scratch.pop().unwrap_or_default();
            state.began = job.span.map(|_| Instant::now());
            // SAFETY: the caller answers for the memory, and the lock keeps other commands from starting.
            let (_, outcome) = unsafe { job.run(1, &mut scratch) };
            state.lost = outcome.err().map(|why| why.to_string());
            state.record(&job);
            return state.keep(scratch);
        }
        if state.threads == 0 {
            state.threads = (self.pool.as_deref()).map_or_else(
                rayon_core::current_num_threads,
                ThreadPool::current_num_threads,
            );
        }
        job.share_among(state.threads);
        state.jobs.push_back(Arc::new(job));
        self.spawn_tasks(&mut state);
    }

    /// Starts rayon's pool if need be. Where the system refuses its threads, rayon would panic at
    /// each use, so every command runs as it is submitted.
    fn has_pool(&self) -> bool {
        static HAS_STARTED: LazyLock<bool> = LazyLock::new(|| {
            let outcome = ThreadPoolBuilder::new().build_global();
            // The error that says it was running already has no source.
            !outcome.is_err_and(|error| error.source().is_some())
        });
        self.pool.is_some() || *HAS_STARTED
    }

    /// Asks the pool for as many threads as the first job can use.
    fn spawn_tasks(self: &Arc<Self>, state: &mut State) {
        let wanted = state.parts_left().min(state.threads as u64) as usize;
        while state.working + state.spawned < wanted {
            state.spawned += 1;
            let stream = self.clone();
            let task = move || {
                let mut state = lock(&stream.state);
                state.spawned -= 1;
                drop(stream.work(state, u64::MAX));
            };
            match &self.pool {
                Some(pool) => pool.spawn(task),
                None => rayon_core::spawn(task),
            }
        }
    }

    /// Runs parts, unless enough threads do, until there is none to claim or `until` commands have ended.
    fn work<'a>(
        self: &'a Arc<Self>,
        mut state: MutexGuard<'a, State>,
        until: u64,
    ) -> MutexGuard<'a, State> {
        if state.working == state.threads || state.parts_left() == 0 {
            return state;
        }
        state.working += 1;
        let mut scratch = state.scratch.pop().unwrap_or_default();
        while self.finished.load(Relaxed) < until && state.parts_left() > 0 {
            let (job, threads, number) = (
                state.jobs[0].clone(),
                state.threads,
                self.finished.load(Relaxed),
            );
            if job.span.is_some() {
                state.began.get_or_insert_with(Instant::now);
            }
            let is_lost = state.lost.is_some();
            drop(state);
            let (done, outcome) = match is_lost {
                true => (job.abandon(), Ok(())),
                // SAFETY: whoever submitted it answers for the memory, and only the first job runs.
                false => unsafe { job.run(threads, &mut scratch) },
            };
            state = lock(&self.state);
            state.lost = (state.lost.take()).or(outcome.err().map(|why| why.to_string()));
            state.done += done;
            if done > 0 && state.done == job.units {
                self.finish(&mut state, &job);
            } else {
                drop(state);
                let deadline = Instant::now() + POLLING;
                while self.finished.load(Relaxed) == number && Instant::now() < deadline {
                    std::hint::spin_loop();
                }
                state = lock(&self.state);
            }
        }
        state.working -= 1;
        state.keep(scratch);
        self.spawn_tasks(&mut state);
        self.wake(&state);
        state
    }

    fn finish(self: &Arc<Self>, state: &mut State, job: &Job) {
        state.jobs.pop_front();
        state.done = 0;
        state.record(job);
        self.finished.fetch_add(1, Relaxed);
        self.spawn_tasks(state);
        self.wake(state);
    }

    fn wake(&self, state: &State) {
        if state.sleeping > 0 {
            self.changed.notify_all();
        }
    }

    pub fn start_span(&self) {
        let mut state = lock(&self.state);
        state.spans.push(0);
        state.is_timing = true;
    }

    pub fn stop_span(&self) {
        lock(&self.state).is_timing = false;
    }

    /// All commands must have ended.
    pub fn take_spans(&self) -> Vec<u64> {
        std::mem::take(&mut lock(&self.state).spans)
    }
}

impl Timeline for Arc<Stream> {
    fn finished(&self) -> Result<u64, DriverError> {
        let state = lock(&self.state);
        state.outcome()?;
        Ok(state.jobs.front().map_or(u64::MAX, |job| job.batch - 1))
    }

    fn wait(&self, batch: u64, _: Waiting) -> Result<(), DriverError> {
        let mut state = lock(&self.state);
        let jobs = state.jobs.partition_point(|job| job.batch <= batch);
        let value = self.finished.load(Relaxed) + jobs as u64;
        while self.finished.load(Relaxed) < value {
            state = self.work(state, value);
            if self.finished.load(Relaxed) < value {
                state.sleeping += 1;
                state = (self.changed.wait(state)).unwrap_or_else(PoisonError::into_inner);
                state.sleeping -= 1;
            }
        }
        state.outcome()
    }
}
