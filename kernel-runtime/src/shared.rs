//! The state that the clones of a [`Device`](crate::Device) share, and how it is locked.
//!
//! Every command takes the queue's lock once. Waiting for earlier work, lowering and compiling are
//! done without it, so that one thread's long call does not stall another's launches.
//!
//! A thread passes the process's [gate](crate::process::gate) before it takes either lock.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanefold_plan::{NdRange, Plan, Profile};

use crate::backend::DriverError;
use crate::call::Call;
use crate::catalog::CatalogEntry;
use crate::compiling::SharedCompiler;
use crate::process::exit::{self, Compiling};
use crate::process::gate::{self, Barred, Generation, Pass};
use crate::process::headroom;
use crate::queue::{CompileJob, Kernel, Obstacle, Queue, Request};
use crate::{DeviceInfo, Error, Result, dump, reproducers};

/// A panic under a lock can come only from a compiler pass, a logger or printing, and none of those
/// leaves the state half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An open device.
pub(crate) struct DeviceState {
    /// An id that is unique in the process.
    pub id: u64,
    pub info: &'static DeviceInfo,
    /// That of the process which opened it.
    pub generation: Generation,
    queue: ManuallyDrop<Mutex<Queue>>,
    compiler: Arc<SharedCompiler>,
}

impl DeviceState {
    pub fn open(entry: &'static CatalogEntry, id: u64) -> Result<Arc<Self>> {
        let generation = Generation::current();
        let _inside = gate::enter(generation).map_err(|why| why.error(&entry.info))?;
        let (entry, queue) = match entry.adapter {
            Some(_) => {
                headroom::check(headroom::TO_COMPILE)?;
                exit::while_starting(|| {
                    let entry = reproducers::examined(entry);
                    Queue::new(entry, id).map(|queue| (entry, queue))
                })?
            }
            None => (entry, Queue::new(entry, id)?),
        };
        let driver = format!("{} {:?}", entry.info.backend, queue.profile.identity);
        let device = Arc::new(Self {
            id,
            info: &entry.info,
            generation,
            compiler: SharedCompiler::new(queue.compiler(), &entry.info, driver),
            queue: ManuallyDrop::new(Mutex::new(queue)),
        });
        exit::watch(&device);
        Ok(device)
    }

    #[inline]
    fn enter(&self) -> Result<Pass> {
        gate::enter(self.generation).map_err(|why| why.error(self.info))
    }

    /// Gives `command` the queue, once the earlier work that `request` would wait for has finished.
    #[inline]
    pub fn run<T>(
        &self,
        request: Request,
        command: impl FnOnce(&mut Queue) -> Result<T>,
    ) -> Result<T> {
        let _inside = self.enter()?;
        let mut queue = self.queue_for(request);
        command(&mut queue)
    }

    /// Locks the queue, without waiting for the device.
    pub fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.queue)
    }

    /// Locks the queue, once the earlier work that `request` would wait for has finished. Work that
    /// other threads queue meanwhile is waited for under the lock, or they could starve this one.
    #[inline]
    fn queue_for(&self, request: Request) -> MutexGuard<'_, Queue> {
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
        let _inside = self.enter()?;
        let mut compiling = None;
        let mut queue = self.queue_for(Request::Room);
        while let Some(obstacle) = queue.launch(range, call)? {
            drop(queue);
            if let Obstacle::Uncompiled(_) = obstacle {
                compiling.get_or_insert_with(Compiling::start);
            }
            queue = self.remove(obstacle, range, call)?;
        }
        if compiling.is_some() {
            queue.compiling = compiling;
        }
        Ok(())
    }

    pub fn plan(&self, range: &NdRange, call: &Call<'_>) -> Result<Plan> {
        let _inside = self.enter()?;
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
            kernel
                .plan(&profile, self.info, range, call, &call.facts())
                .map(drop)
        });
        self.queue().add_kernel(call.source, kernel);
        planned
    }

    fn compile(&self, job: &CompileJob, range: &NdRange, call: &Call<'_>) -> Result<()> {
        self.compiler.withdraw(job);
        let mut cached = self.compiler.lock();
        let cached = cached.as_mut().expect("only a driver has jobs");
        let mut queue = self.queue();
        queue.check_alive()?;
        for (job, built) in std::mem::take(&mut cached.ready) {
            if queue.is_uncompiled(&job) {
                queue.add_program(&job, built)?;
            }
        }
        if !queue.is_uncompiled(job) {
            return Ok(());
        }
        drop(queue);
        self.before_compiling(job, range, call)?;
        let built = cached.compile(job).map_err(|cause| match cause {
            DriverError::Compile(log) => Error::Compile {
                kernel: call.source.name().to_owned(),
                device: self.info.to_string(),
                log,
            },
            cause => self.queue().fail(cause),
        })?;
        self.queue().add_program(job, built)
    }

    fn before_compiling(&self, job: &CompileJob, range: &NdRange, call: &Call<'_>) -> Result<()> {
        headroom::check(headroom::TO_COMPILE)?;
        let profile = self.queue().profile.clone();
        dump::VariantDump {
            device: self.info,
            profile: &profile,
            range,
            call,
            job,
        }
        .dump();
        Ok(())
    }

    pub fn prepare(&self, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let plan = self.plan(range, call)?;
        let _inside = self.enter()?;
        let jobs = self.queue().compile_jobs(call.source, &plan)?;
        (jobs.iter()).try_for_each(|job| self.before_compiling(job, range, call))?;
        self.compiler.start(jobs, self.generation);
        Ok(())
    }

    /// Finishes its work as the process exits. A thread that is still inside can queue no more.
    pub fn close(&self) {
        let mut queue = self.queue_for(Request::Drain);
        queue.close();
        queue.fail(DriverError::Lost(Barred::Exiting.to_string()));
    }
}

/// In a forked child and during exit, the driver's objects are left as they are.
impl Drop for DeviceState {
    fn drop(&mut self) {
        if let Ok(_inside) = self.enter() {
            let mut compiler = self.compiler.lock();
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.queue) };
            *compiler = None;
        } else {
            std::mem::forget(self.compiler.clone());
        }
    }
}
