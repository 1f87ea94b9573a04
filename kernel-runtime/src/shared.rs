//! The state that the clones of a [`Device`](crate::Device) share, and how it is locked.
//!
//! Every command takes the queue's lock once. Waiting for earlier work, lowering and compiling are
//! done without it, so that one thread's long call does not stall another's launches.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanefold_plan::{NdRange, Plan, Profile};

use crate::backend::{Compiler, DriverError};
use crate::cache::DiskCache;
use crate::call::Call;
use crate::catalog::CatalogEntry;
use crate::queue::{CompileJob, Kernel, Obstacle, Queue, Request};
use crate::{DeviceInfo, Error, Result, dump, exit, profile};

/// A panic under a lock can come only from a compiler pass, a logger or printing, and none of those
/// leaves the state half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A driver's compiler, with its cache.
struct CachedCompiler {
    compiler: Box<dyn Compiler>,
    disk: DiskCache,
}

/// An open device.
pub(crate) struct DeviceState {
    /// An id that is unique in the process.
    pub id: u64,
    pub info: &'static DeviceInfo,
    queue: Mutex<Queue>,
    /// `checker` has none. A thread that holds both locks took this one first.
    compiler: Option<Mutex<CachedCompiler>>,
}

impl DeviceState {
    pub fn open(entry: &'static CatalogEntry, id: u64) -> Result<Self> {
        let queue = Queue::new(entry, id)?;
        let with_cache = |compiler: Box<dyn Compiler>| {
            let driver = format!("{} {:?}", entry.info.backend, queue.profile.identity);
            let disk = DiskCache::new(driver);
            Mutex::new(CachedCompiler { compiler, disk })
        };
        Ok(Self {
            id,
            info: &entry.info,
            compiler: queue.compiler().map(with_cache),
            queue: Mutex::new(queue),
        })
    }

    /// Locks the queue, without waiting for the device.
    pub fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.queue)
    }

    /// Locks the queue, once the earlier work that `request` would wait for has finished. Work that
    /// other threads queue meanwhile is waited for under the lock, or they could starve this one.
    #[inline]
    pub fn queue_for(&self, request: Request) -> MutexGuard<'_, Queue> {
        let mut queue = self.queue();
        if let Some(fence) = queue.fence(request) {
            drop(queue);
            let waited = fence.wait();
            queue = self.queue();
            if let Err(cause) = waited {
                queue.fail(DriverError::Lost(cause.to_string()));
            }
        }
        queue
    }

    pub fn launch(&self, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let mut queue = self.queue_for(Request::Room);
        let mut compiled = false;
        while let Some(obstacle) = queue.launch(range, call)? {
            drop(queue);
            compiled |= matches!(obstacle, Obstacle::Uncompiled(_));
            queue = self.remove(obstacle, range, call)?;
        }
        queue.compiling |= compiled;
        Ok(())
    }

    pub fn plan(&self, range: &NdRange, call: &Call<'_>) -> Result<Plan> {
        loop {
            if let Some(plan) = self.queue().plan(range, call)? {
                return Ok(plan);
            }
            let kernel = Kernel::lower(call.source)?;
            self.queue().add_kernel(call.source, kernel);
        }
    }

    /// Removes what keeps a launch from being queued, and returns the queue to try it again.
    #[cold]
    fn remove(
        &self,
        obstacle: Obstacle,
        range: &NdRange,
        call: &Call<'_>,
    ) -> Result<MutexGuard<'_, Queue>> {
        match obstacle {
            Obstacle::Unlowered(profile) => self.lower(profile, range, call)?,
            Obstacle::Uncompiled(job) => self.compile(&job, range, call)?,
            Obstacle::Printing => {
                let mut queue = self.queue_for(Request::Drain);
                return queue.drain().map(|()| queue);
            }
        }
        Ok(self.queue_for(Request::Room))
    }

    fn lower(&self, profile: Option<Arc<Profile>>, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let mut kernel = Kernel::lower(call.source)?;
        kernel.check(call, self.info)?;
        // The first plan runs most of the passes, and no other thread can see the kernel yet.
        let planned = profile.map_or(Ok(()), |profile| {
            kernel.plan(&profile, self.info, range, call).map(drop)
        });
        self.queue().add_kernel(call.source, kernel);
        planned
    }

    fn compile(&self, job: &CompileJob, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let name = call.source.name();
        let mut cached = lock(self.compiler.as_ref().expect("only a driver has jobs"));
        let queue = self.queue();
        if !queue.is_uncompiled(job) {
            return Ok(());
        }
        let profile = queue.profile.clone();
        drop(queue);
        let dispatch = job.dispatch();
        let variant = &dispatch.variant;
        dump::VariantDump {
            device: self.info,
            profile: &profile,
            range,
            call,
            job,
        }
        .dump();
        let CachedCompiler { compiler, disk } = &mut *cached;
        let start = profile::now();
        let built = compiler.compile(variant, &variant.code, dispatch.group, disk);
        let elapsed = profile::now().saturating_sub(start);
        exit::compiling(self.id);
        let built = built.map_err(|cause| match cause {
            DriverError::Compile(log) => Error::Compile {
                kernel: name.to_owned(),
                device: self.info.to_string(),
                log,
            },
            cause => self.queue().fail(cause),
        })?;
        let label = profile::Label(name, variant.function.location);
        profile::event("compile", label, self.info, start, elapsed);
        self.queue().add_program(job, built);
        Ok(())
    }

    /// Waits, if the driver may be compiling on threads of its own.
    pub fn finish_compiling(&self) {
        if self.queue().compiling {
            // A loss is kept, and so reported by the next call.
            let _ = self.queue_for(Request::Drain).drain();
        }
    }

    /// Waits for a compilation that another thread has begun, and does a last `sync`.
    pub fn close(&self) {
        let _idle = self.compiler.as_ref().map(lock);
        self.queue().close();
    }
}
