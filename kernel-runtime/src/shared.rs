//! What the clones of a device share, and when its lock is let go.
//!
//! Every command takes the queue's lock once. Waiting for earlier work, lowering and compiling are
//! done without it, so that one thread's long call does not stall another's launches.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanefold_plan::{Code, NdRange, Plan, Profile};

use crate::backend::{Compiler, Fault};
use crate::cache::DiskCache;
use crate::call::Call;
use crate::catalog::Entry;
use crate::queue::{Job, Kernel, Need, Obstacle, Queue};
use crate::{DeviceInfo, Error, Result, dump, exit, profile};

/// A panic under a lock can come only from a compiler pass, a logger or printing, and none of those
/// leaves the state half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A driver's compiler, with its cache.
struct Builder {
    compiler: Box<dyn Compiler>,
    disk: DiskCache,
}

/// An open device.
pub(crate) struct Shared {
    /// What tells it from every other.
    pub id: u64,
    pub info: &'static DeviceInfo,
    queue: Mutex<Queue>,
    /// `checker` has none. A thread that holds both locks took this one first.
    builder: Option<Mutex<Builder>>,
}

impl Shared {
    pub fn open(entry: &'static Entry, id: u64) -> Result<Self> {
        let queue = Queue::new(entry, id)?;
        let builder = |compiler: Box<dyn Compiler>| {
            let driver = format!("{} {:?}", entry.info.backend, queue.profile.identity);
            let disk = DiskCache::new(driver);
            Mutex::new(Builder { compiler, disk })
        };
        Ok(Self {
            id,
            info: &entry.info,
            builder: queue.compiler().map(builder),
            queue: Mutex::new(queue),
        })
    }

    /// The queue, at once.
    pub fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.queue)
    }

    /// The queue, once the earlier work that `need` would wait for has finished. What other
    /// threads queue meanwhile is still to be waited for under the lock: they could go on for ever.
    #[inline]
    pub fn queue_for(&self, need: Need) -> MutexGuard<'_, Queue> {
        let mut queue = self.queue();
        if let Some(fence) = queue.fence(need) {
            drop(queue);
            let waited = fence.wait();
            queue = self.queue();
            if let Err(fault) = waited {
                queue.fail(Fault::Lost(fault.to_string()));
            }
        }
        queue
    }

    pub fn launch(&self, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let mut queue = self.queue_for(Need::Room);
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
                let mut queue = self.queue_for(Need::Settling);
                return queue.settle().map(|()| queue);
            }
        }
        Ok(self.queue_for(Need::Room))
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

    fn compile(&self, job: &Job, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let name = call.source.name();
        let mut builder = lock(self.builder.as_ref().expect("only a driver has jobs"));
        let queue = self.queue();
        if !queue.lacks(job) {
            return Ok(());
        }
        let profile = queue.profile.clone();
        drop(queue);
        let dispatch = job.dispatch();
        let variant = &dispatch.variant;
        dump::Launch {
            device: self.info,
            profile: &profile,
            range,
            call,
            job,
        }
        .dump();
        let Builder { compiler, disk } = &mut *builder;
        let start = profile::now();
        let built = compiler.compile(variant, &variant.code, dispatch.group, disk);
        let elapsed = profile::now().saturating_sub(start);
        exit::compiling(self.id);
        let built = built.map_err(|fault| match fault {
            Fault::Compile(log) => Error::Compile {
                kernel: name.to_owned(),
                device: self.info.to_string(),
                log,
            },
            fault => self.queue().fail(fault),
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
            let _ = self.queue_for(Need::Settling).settle();
        }
    }

    /// Waits for a compilation that another thread has begun, and does a last `sync`.
    pub fn close(&self) {
        let _idle = self.builder.as_ref().map(lock);
        self.queue().close();
    }
}
