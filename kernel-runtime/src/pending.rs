//! Results that arrive later, and the threads that wait for them.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{self, Poll, Waker};
use std::thread;

use rustc_hash::FxHashMap;

use crate::backend::{Batch, QueueId};
use crate::context::{Cause, Request};
use crate::process::gate::{Barred, Generation};
use crate::shared::{DeviceState, lock};
use crate::{Device, DeviceInfo, Result};

/// A kernel's failure is kept apart from other errors, since it counts as reported only once the user
/// has taken it.
pub(crate) type Outcome<T> = Result<Result<T, Arc<Cause>>>;

enum Stage<T> {
    /// The job blocks until it has the outcome.
    Unstarted(Box<dyn FnOnce() -> Outcome<T> + Send>),
    Running,
    Done(thread::Result<Outcome<T>>),
    Taken,
}

struct Task<T> {
    state: Mutex<(Stage<T>, Option<Waker>)>,
    done: Condvar,
}

trait Run: Send + Sync {
    /// Runs the job, unless another thread has started it.
    fn run(&self);
}

impl<T: Send> Run for Task<T> {
    fn run(&self) {
        let mut state = lock(&self.state);
        let job = match std::mem::replace(&mut state.0, Stage::Running) {
            Stage::Unstarted(job) => job,
            other => return state.0 = other,
        };
        drop(state);
        let outcome = catch_unwind(AssertUnwindSafe(job));
        let (_, waker) = std::mem::replace(&mut *lock(&self.state), (Stage::Done(outcome), None));
        self.done.notify_all();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// Tasks that become ready in the order in which they are made, and so can share a thread.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    /// The downloads of a queue's snapshots.
    Snapshots(QueueId),
    /// The downloads that wait for one batch, or for none.
    After(Option<Batch>),
    Events(Batch),
}

/// A device's tasks that no thread has started. A lane is listed while it has a thread.
#[derive(Default)]
pub(crate) struct Workers(Mutex<FxHashMap<Lane, VecDeque<Weak<dyn Run>>>>);

impl Workers {
    fn add(self: &Arc<Self>, lane: Lane, task: Weak<dyn Run>) {
        let mut lanes = lock(&self.0);
        if let Some(tasks) = lanes.get_mut(&lane) {
            return tasks.push_back(task);
        }
        lanes.insert(lane, VecDeque::from([task]));
        drop(lanes);
        let (workers, thread) = (self.clone(), thread::Builder::new());
        let thread = thread.name("lanefold-pending".to_owned());
        if thread.spawn(move || workers.work(lane)).is_err() {
            self.work(lane);
        }
    }

    fn work(&self, lane: Lane) {
        let next = || {
            let mut lanes = lock(&self.0);
            let task = lanes.get_mut(&lane)?.pop_front();
            task.or_else(|| lanes.remove(&lane).and(None))
        };
        (std::iter::from_fn(next).filter_map(|task| task.upgrade())).for_each(|task| task.run());
    }
}

/// A result that arrives later, from [`Device::event`] or from a buffer's `to_vec_async`.
///
/// Call [`wait`](Self::wait), or `await` it under any executor. The work goes on whether or not it is
/// polled. Dropping it gives up only its own result.
#[must_use = "the result is lost unless you `wait` for it or `await` it"]
pub struct Pending<T> {
    task: Arc<Task<T>>,
    /// For an event: its device and batch. It needs a thread only once it is awaited.
    event: Option<(Weak<DeviceState>, Batch)>,
    generation: Generation,
    info: &'static DeviceInfo,
}

impl Pending<()> {
    pub(crate) fn event(device: &Device) -> Result<Self> {
        let shared = device.shared.clone();
        let (batch, checkpoint) = shared.run(Request::Nothing, |it| it.start_all(device.queue))?;
        let event = Some((Arc::downgrade(&shared), batch));
        let job = move || {
            shared.wait_for(batch)?;
            Ok(checkpoint.failure().map_or(Ok(()), Err))
        };
        Ok(Self {
            event,
            ..Self::new(device, job)
        })
    }
}

impl<T: Send + 'static> Pending<T> {
    fn new(device: &Device, job: impl FnOnce() -> Outcome<T> + Send + 'static) -> Self {
        Self {
            task: Arc::new(Task {
                state: Mutex::new((Stage::Unstarted(Box::new(job)), None)),
                done: Condvar::new(),
            }),
            event: None,
            generation: device.shared.generation,
            info: device.shared.info,
        }
    }

    /// Has another thread run `job`.
    pub(crate) fn spawn(
        device: &Device,
        lane: Lane,
        job: impl FnOnce() -> Outcome<T> + Send + 'static,
    ) -> Self {
        let pending = Self::new(device, job);
        let task = Arc::downgrade(&pending.task);
        device.shared.workers.add(lane, task);
        pending
    }

    /// Whether the result has arrived, so that [`wait`](Self::wait) would not wait for the device.
    pub fn is_done(&self) -> bool {
        let has_finished = |(device, batch): &(Weak<DeviceState>, Batch)| {
            let poll = |device: Arc<DeviceState>| {
                device.run(Request::Nothing, |context| {
                    context.or_lose(|it| it.scheduler.poll(batch.queue))?;
                    Ok(context.scheduler.has_finished(*batch))
                })
            };
            device.upgrade().is_none_or(|it| poll(it).unwrap_or(true))
        };
        !self.generation.is_current()
            || matches!(lock(&self.task.state).0, Stage::Done(_) | Stage::Taken)
            || self.event.as_ref().is_some_and(has_finished)
    }

    /// Blocks until the result has arrived.
    pub fn wait(self) -> Result<T> {
        self.check_process()?;
        self.task.run();
        let is_running = |state: &mut (Stage<T>, _)| matches!(state.0, Stage::Running);
        let state = self
            .task
            .done
            .wait_while(lock(&self.task.state), is_running);
        take(state.unwrap_or_else(PoisonError::into_inner))
    }

    /// A forked child lacks the thread that it would wait for.
    fn check_process(&self) -> Result<()> {
        (self.generation.is_current().then_some(())).ok_or_else(|| Barred::Forked.error(self.info))
    }
}

fn take<T>(mut state: MutexGuard<'_, (Stage<T>, Option<Waker>)>) -> Result<T> {
    let Stage::Done(outcome) = std::mem::replace(&mut state.0, Stage::Taken) else {
        panic!("a `Pending` was used after it gave its result");
    };
    drop(state);
    (outcome.unwrap_or_else(|panic| resume_unwind(panic))?).map_err(|cause| cause.see())
}

impl<T: Send + 'static> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<T>> {
        self.check_process()?;
        if self.event.is_some() && self.is_done() {
            self.task.run();
        }
        let mut state = lock(&self.task.state);
        if let Stage::Done(_) | Stage::Taken = state.0 {
            return Poll::Ready(take(state));
        }
        let is_first = state.1.replace(context.waker().clone()).is_none();
        drop(state);
        if let Some((device, batch)) = self.event.as_ref().filter(|_| is_first)
            && let Some(device) = device.upgrade()
        {
            let task = Arc::downgrade(&self.task);
            device.workers.add(Lane::Events(*batch), task);
        }
        Poll::Pending
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Pending").finish_non_exhaustive()
    }
}
