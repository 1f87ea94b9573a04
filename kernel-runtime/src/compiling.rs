//! A device's compiler, which runs without the context's lock, for a launch or in the background.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use crate::backend::{Compiler, CompilerOutput, DriverError};
use crate::cache::DiskCache;
use crate::context::CompileJob;
use crate::process::exit::Compiling;
use crate::process::gate::{self, Generation};
use crate::process::headroom;
use crate::shared::lock;
use crate::{DeviceInfo, profile};

/// As much as a main thread has, so that what compiles there does in the background too.
const STACK_BYTES: usize = 8 << 20;

/// A driver's compiler, with its cache.
pub(crate) struct CachedCompiler {
    compiler: Box<dyn Compiler>,
    pub disk: DiskCache,
    device: &'static DeviceInfo,
}

impl CachedCompiler {
    pub fn compile(&mut self, job: &CompileJob) -> Result<CompilerOutput, DriverError> {
        let (dispatch, start) = (job.dispatch(), profile::now());
        let variant = &dispatch.variant;
        let built =
            (self.compiler).compile(variant, &variant.code, dispatch.group, &mut self.disk)?;
        let elapsed = profile::now().saturating_sub(start);
        let label = profile::Label(job.source.name(), variant.function.location);
        profile::event("compile", label, self.device, start, elapsed);
        Ok(built)
    }
}

/// What a device shares with the threads that compile for it. They do not keep the device open.
pub(crate) struct SharedCompiler {
    /// `checker` has none, and nor has a device that has closed. A thread that holds this lock and
    /// another took this one first.
    cached: Mutex<Option<CachedCompiler>>,
    /// Held while waiting for `cached`, so that the background thread cannot take that again first.
    turnstile: Mutex<()>,
    backlog: Mutex<Backlog>,
    generation: Generation,
}

/// A job that was done in the background, and what it gave unless it failed.
pub(crate) type Finished = (CompileJob, Option<CompilerOutput>);

pub(crate) enum Task {
    Compile(CompileJob),
    Other(Box<dyn FnOnce(&SharedCompiler) + Send>),
}

#[derive(Default)]
struct Backlog {
    /// What no thread has started.
    waiting: VecDeque<Task>,
    has_thread: bool,
    /// A test has asked that nothing be started.
    is_paused: bool,
    /// What the context has yet to be given.
    finished: Vec<Finished>,
}

impl SharedCompiler {
    /// `driver` is what tells its entries in the disk cache from those of other drivers.
    pub fn new(
        compiler: Option<Box<dyn Compiler>>,
        device: &'static DeviceInfo,
        driver: String,
    ) -> Arc<Self> {
        let cached = compiler.map(|compiler| CachedCompiler {
            compiler,
            disk: DiskCache::new(driver),
            device,
        });
        Arc::new(Self {
            cached: Mutex::new(cached),
            turnstile: Mutex::default(),
            backlog: Mutex::default(),
            generation: Generation::current(),
        })
    }

    /// Waits until no other thread is compiling.
    pub fn lock(&self) -> MutexGuard<'_, Option<CachedCompiler>> {
        let _turn = lock(&self.turnstile);
        lock(&self.cached)
    }

    /// Takes a job from the background, since a launch needs it now.
    pub fn withdraw(&self, job: &CompileJob) {
        let is_it = |task: &Task| matches!(task, Task::Compile(other) if other.key == job.key);
        lock(&self.backlog).waiting.retain(|task| !is_it(task));
    }

    pub fn take_finished(&self) -> Vec<Finished> {
        std::mem::take(&mut lock(&self.backlog).finished)
    }

    /// Has another thread do `tasks`. It says whether there is one.
    pub fn start(self: &Arc<Self>, tasks: impl IntoIterator<Item = Task>) -> bool {
        let mut backlog = lock(&self.backlog);
        backlog.waiting.extend(tasks);
        if backlog.has_thread || backlog.is_paused || backlog.waiting.is_empty() {
            return true;
        }
        let shared = self.clone();
        let work = move || while shared.run_next().is_some() {};
        let thread = thread::Builder::new()
            .name("lanefold-compile".to_owned())
            .stack_size(STACK_BYTES);
        backlog.has_thread = thread.spawn(work).is_ok();
        if !backlog.has_thread {
            backlog.waiting.clear();
        }
        backlog.has_thread
    }

    pub fn pause(self: &Arc<Self>, is_paused: bool) {
        lock(&self.backlog).is_paused = is_paused;
        self.start([]);
    }

    fn run_next(&self) -> Option<()> {
        let _inside = gate::enter(self.generation).ok()?;
        let _compiling = Compiling::start();
        // A launch that finds its job gone from the backlog then waits for it at this lock.
        let mut cached = self.lock();
        let mut backlog = lock(&self.backlog);
        let task = backlog.waiting.pop_front();
        backlog.has_thread = task.is_some();
        drop(backlog);
        match task? {
            Task::Compile(job) => self.compile(&mut cached, job),
            Task::Other(task) => {
                drop(cached);
                task(self);
            }
        }
        Some(())
    }

    /// Compiles for [`take_finished`](Self::take_finished).
    pub fn compile(&self, cached: &mut Option<CachedCompiler>, job: CompileJob) {
        let has_room = |_: &_| headroom::check(headroom::TO_COMPILE).is_ok();
        let built = (cached.as_mut().filter(has_room)).and_then(|it| it.compile(&job).ok());
        lock(&self.backlog).finished.push((job, built));
    }

    /// Frees the driver's compiler, and what it made that no launch has used.
    pub fn close(&self, cached: &mut Option<CachedCompiler>) {
        let mut backlog = lock(&self.backlog);
        backlog.waiting.clear();
        backlog.finished.clear();
        *cached = None;
    }
}
