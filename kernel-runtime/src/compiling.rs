//! A device's compiler, which runs without the context's lock, for a launch or in the background.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use crate::backend::{Compiler, CompilerOutput, DriverError};
use crate::cache::DiskCache;
use crate::context::CompileJob;
use crate::process::exit::Compiling;
use crate::process::gate::{self, Generation};
use crate::shared::lock;
use crate::{DeviceInfo, profile};

/// A driver's compiler, with its cache.
pub(crate) struct CachedCompiler {
    compiler: Box<dyn Compiler>,
    disk: DiskCache,
    device: &'static DeviceInfo,
    /// What was compiled in the background, and that the context has yet to be given.
    pub ready: Vec<(CompileJob, CompilerOutput)>,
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
    /// The jobs for the background that no thread has started.
    waiting: Mutex<VecDeque<CompileJob>>,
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
            ready: Vec::new(),
        });
        Arc::new(Self {
            cached: Mutex::new(cached),
            waiting: Mutex::default(),
        })
    }

    /// Waits until no other thread is compiling.
    pub fn lock(&self) -> MutexGuard<'_, Option<CachedCompiler>> {
        lock(&self.cached)
    }

    /// Takes a job from the background, since a launch needs it now.
    pub fn withdraw(&self, job: &CompileJob) {
        lock(&self.waiting).retain(|other| other.key != job.key);
    }

    /// Has another thread compile `jobs`. One that fails is left for the launch, which reports why.
    pub fn start(self: &Arc<Self>, jobs: Vec<CompileJob>, generation: Generation) {
        let mut waiting = lock(&self.waiting);
        let has_thread = !waiting.is_empty();
        for job in jobs {
            if waiting.iter().all(|other| other.key != job.key) {
                waiting.push_back(job);
            }
        }
        let shared = self.clone();
        let work = move || while shared.compile_next(generation).is_some() {};
        let thread = thread::Builder::new().name("lanefold-prepare".to_owned());
        if !has_thread && !waiting.is_empty() && thread.spawn(work).is_err() {
            waiting.clear();
        }
    }

    fn compile_next(&self, generation: Generation) -> Option<()> {
        let _inside = gate::enter(generation).ok()?;
        let _compiling = Compiling::start();
        let mut cached = self.lock();
        let (cached, job) = (cached.as_mut()?, lock(&self.waiting).pop_front()?);
        if cached.ready.iter().all(|(other, _)| other.key != job.key)
            && let Ok(built) = cached.compile(&job)
        {
            cached.ready.push((job, built));
        }
        Some(())
    }
}
