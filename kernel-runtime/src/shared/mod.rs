//! The state that the queues of a [`Device`](crate::Device) share, and how it is locked.
//!
//! Every command takes the context's lock once. Waiting for earlier work, transfers, lowering and
//! compiling are done without it, so that one thread's long call does not stall another's launches.
//!
//! A thread passes the process's [gate](crate::process::gate) before it takes any lock.

mod flusher;
mod transfers;

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use lanefold_plan::{NdRange, Plan, Profile};

use crate::backend::{Batch, DriverError, Opener, QueueId, Waiting};
use crate::call::Call;
use crate::catalog::CatalogEntry;
use crate::compiling::SharedCompiler;
use crate::context::{CompileJob, Context, Fences, Kernel, Obstacle, Request, describe};
use crate::pending::Workers;
use crate::process::exit::{self, Compiling};
use crate::process::gate::{self, Barred, Generation, Pass};
use crate::process::headroom;
use crate::schedule::Access;
use crate::{DeviceInfo, Error, Result, dump, reproducers};
use flusher::Flusher;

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
    /// The flusher has a weak reference.
    context: ManuallyDrop<Arc<Mutex<Context>>>,
    /// Tells the context's sleepers to look again.
    turn: Condvar,
    flusher: Flusher,
    pub workers: Arc<Workers>,
    compiler: Arc<SharedCompiler>,
}

impl DeviceState {
    /// With `opener`, it is that which opens the device of `entry`.
    pub fn open(entry: &'static CatalogEntry, opener: Option<&dyn Opener>) -> Result<Arc<Self>> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let (id, generation) = (
            OPENED.fetch_add(1, Ordering::Relaxed),
            Generation::current(),
        );
        let _inside = gate::enter(generation).map_err(|why| why.error(&entry.info))?;
        let (entry, context) = match entry.adapter {
            Some(adapter) => {
                headroom::check(headroom::TO_COMPILE)?;
                exit::while_starting(|| {
                    let entry = reproducers::examined(entry);
                    let driver = (opener.unwrap_or(adapter.opener.as_ref()).open())
                        .map_err(|cause| describe(&cause, &entry.info))?;
                    Context::new(entry, Some(driver), id).map(|context| (entry, context))
                })?
            }
            None => (entry, Context::new(entry, None, id)?),
        };
        let device = Arc::new(Self {
            id,
            info: &entry.info,
            generation,
            compiler: context.compiler.clone(),
            context: ManuallyDrop::new(Arc::new(Mutex::new(context))),
            turn: Condvar::new(),
            flusher: Flusher::default(),
            workers: Arc::default(),
        });
        exit::watch(&device);
        Ok(device)
    }

    #[inline]
    pub fn enter(&self) -> Result<Pass> {
        gate::enter(self.generation).map_err(|why| why.error(self.info))
    }

    /// Gives `command` the context, once the earlier work that `request` would wait for has finished.
    #[inline]
    pub fn run<T>(
        &self,
        request: Request,
        command: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        self.run_on(request, [].into_iter(), command)
    }

    /// As [`run`](Self::run), for a command that uses blocks which the host may be transferring.
    #[inline]
    pub fn run_on<T>(
        &self,
        request: Request,
        accesses: impl Iterator<Item = Access> + Clone,
        command: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let _inside = self.enter()?;
        let mut context = self.after_transfers(self.context_for(request), accesses);
        let outcome = command(&mut context);
        self.see_that_work_starts(&mut context);
        outcome
    }

    /// Locks the context, without waiting for the device.
    pub fn context(&self) -> MutexGuard<'_, Context> {
        lock(&self.context)
    }

    /// Locks the context, once the earlier work that `request` would wait for has finished. If the
    /// device is lost meanwhile, the caller's own command finds that.
    #[inline]
    fn context_for(&self, request: Request) -> MutexGuard<'_, Context> {
        let mut context = self.context();
        if context.is_free_to(request) {
            return context;
        }
        let fences = context.fences(request).unwrap_or_default();
        self.wait(context, &fences)
    }

    /// Lets the lock go while it waits.
    fn wait<'a>(
        &'a self,
        mut context: MutexGuard<'a, Context>,
        fences: &Fences,
    ) -> MutexGuard<'a, Context> {
        if fences.is_empty() {
            return context;
        }
        drop(context);
        let waited = fences.iter().try_for_each(|fence| fence.wait());
        context = self.context();
        match waited {
            Ok(()) => (fences.iter()).for_each(|it| context.scheduler.note_finished(it.batch)),
            Err(cause) => drop(context.fail(DriverError::Lost(cause.to_string()))),
        }
        context
    }

    /// Waits for a batch that has been submitted, and collects what it left.
    pub fn wait_for(&self, batch: Batch) -> Result<()> {
        let _inside = self.enter()?;
        let mut context = self.context();
        let fence = context.or_lose(|it| it.scheduler.fence(batch, Waiting::Background))?;
        let mut context = self.wait(context, &fence.into_iter().collect());
        context.settle(Request::Nothing)?;
        context.output.flush();
        Ok(())
    }

    pub fn launch(&self, queue: QueueId, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let _inside = self.enter()?;
        let mut compiling = None;
        let mut context = self.context_for(Request::Room(queue));
        let outcome = loop {
            context = self.after_transfers(context, call.accesses());
            let obstacle = match context.launch(queue, range, call) {
                Ok(Some(obstacle)) => obstacle,
                outcome => break outcome.map(drop),
            };
            drop(context);
            if let Obstacle::Uncompiled(_) = obstacle {
                compiling.get_or_insert_with(Compiling::start);
            }
            context = self.remove(obstacle, queue, range, call)?;
        };
        if compiling.is_some() {
            context.queues[queue.0].compiling = compiling;
        }
        self.see_that_work_starts(&mut context);
        outcome
    }

    pub fn plan(&self, range: &NdRange, call: &Call<'_>) -> Result<Plan> {
        let _inside = self.enter()?;
        loop {
            if let Some(plan) = self.context().plan(range, call)? {
                return Ok(plan);
            }
            let kernel = Kernel::lower(call.source)?;
            self.context().add_kernel(call.source, kernel);
        }
    }

    /// Removes what keeps a launch from being queued, and returns the context to try it again.
    #[cold]
    fn remove(
        &self,
        obstacle: Obstacle,
        queue: QueueId,
        range: &NdRange,
        call: &Call<'_>,
    ) -> Result<MutexGuard<'_, Context>> {
        match obstacle {
            Obstacle::Unlowered(profile) => self.lower(profile, range, call)?,
            Obstacle::Uncompiled(job) => self.compile(&job, range, call)?,
            Obstacle::Printing => {
                let mut context = self.context_for(Request::Prints);
                return context.settle(Request::Prints).map(|()| context);
            }
        }
        Ok(self.context_for(Request::Room(queue)))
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
        self.context().add_kernel(call.source, kernel);
        planned
    }

    fn compile(&self, job: &CompileJob, range: &NdRange, call: &Call<'_>) -> Result<()> {
        self.compiler.withdraw(job);
        let mut cached = self.compiler.lock();
        let cached = cached.as_mut().expect("only a driver has jobs");
        let mut context = self.context();
        context.check_alive()?;
        context.adopt_finished()?;
        if !context.is_uncompiled(job) {
            return Ok(());
        }
        let profile = context.profile.clone();
        drop(context);
        headroom::check(headroom::TO_COMPILE)?;
        dump::VariantDump {
            device: self.info,
            profile: &profile,
            range,
            call,
            job,
        }
        .dump();
        let built = cached.compile(job).map_err(|cause| match cause {
            DriverError::Compile(log) => Error::Compile {
                kernel: call.source.name().to_owned(),
                device: self.info.to_string(),
                log,
            },
            cause => self.context().fail(cause),
        })?;
        self.context().add_program(job, built)
    }

    pub fn prepare(&self, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let plan = self.plan(range, call)?;
        let _inside = self.enter()?;
        self.context().prepare(&plan, range, call)
    }

    /// Finishes its work as the process exits. A thread that is still inside can queue no more.
    pub fn close(&self) {
        let mut context = self.context_for(Request::DrainAll);
        context.close();
        context.fail(DriverError::Lost(Barred::Exiting.to_string()));
    }
}

/// In a forked child and during exit, the driver's objects are left as they are.
impl Drop for DeviceState {
    fn drop(&mut self) {
        if let Ok(_inside) = self.enter() {
            let mut compiler = self.compiler.lock();
            self.context().close();
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.context) };
            self.flusher.wake();
            self.compiler.close(&mut compiler);
        } else {
            std::mem::forget(self.compiler.clone());
        }
    }
}
