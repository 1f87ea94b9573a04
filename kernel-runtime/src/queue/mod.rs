//! All the state of an open device, and the order of its commands.
//!
//! Commands are queued without waiting. *Draining* the queue waits for all of them, and then
//! collects what they left for the host: failure records, printed lines and times. The queue is
//! drained at a `sync`, before a read of what a failed launch may have written, and when too many
//! commands are pending.

mod failure_tracker;
#[cfg(feature = "fault-injection")]
pub(crate) mod fault_injection;
mod kernel;
mod launch;
mod memory;
mod output;
mod pool;
mod range_set;
mod reports;
mod tables;
mod timers;

use std::sync::Arc;

use lanefold_lang::Source;
use lanefold_plan::Profile;
use rustc_hash::FxHashMap;

pub(crate) use failure_tracker::Overwrite;
pub(crate) use kernel::Kernel;
pub(crate) use launch::{CompileJob, Obstacle};
pub(crate) use memory::Allocation;
pub(crate) use timers::Timer;

use crate::backend::{
    BackendDevice, Compiler, DeviceMemory, DevicePointer, DriverError, Fence, MAX_PENDING,
    MemoryBlock, NextAccess, Program,
};
use crate::catalog::CatalogEntry;
use crate::checker::{self, Checker};
use crate::process::console;
use crate::process::exit::Compiling;
use crate::{DeviceInfo, DeviceKind, Error, Result};
use failure_tracker::FailureTracker;
pub(crate) use output::Line;
use output::Output;
use pool::Pool;
use reports::Reports;
use tables::Tables;
use timers::Timers;

/// The most freed memory that is kept on a device whose memory is the host's.
const HOST_POOL_BYTES: u64 = 512 << 20;

/// What runs the commands: a driver, or the interpreter.
enum Engine {
    Driver(Box<dyn BackendDevice>),
    Checker(Checker),
}

impl Engine {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        match self {
            Self::Driver(driver) => driver.as_mut(),
            Self::Checker(checker) => checker,
        }
    }
}

/// What a caller is about to ask of the queue, so that it can first wait without the lock.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    /// Nothing that waits.
    Nothing,
    /// Room for one more command.
    Room,
    /// A wait for every command.
    Drain,
    /// A read of so many bytes.
    Read(DevicePointer, usize),
    /// A write of so many bytes.
    Write(DevicePointer, usize),
}

pub(crate) struct Queue {
    engine: Engine,
    info: &'static DeviceInfo,
    /// The device's id, which is unique in the process.
    id: u64,
    pub profile: Arc<Profile>,
    kernels: FxHashMap<Source, Kernel>,
    /// The program of each dispatch of the current launch. It is a field so that launches reuse
    /// its allocation.
    programs: Vec<Program>,
    pool: Pool,
    /// The blocks to free once no command uses them.
    deferred_frees: Vec<MemoryBlock>,
    /// The bytes of the blocks that live buffers hold.
    in_use: u64,
    /// How many buffers have been allocated, which gives each its id.
    buffers: u64,
    failure_tracker: FailureTracker,
    reports: Reports,
    tables: Tables,
    pub output: Output,
    pub timers: Timers,
    /// How many commands have been queued since the queue was last drained.
    pending: usize,
    /// Held if one of them is the first to run a program, which a driver may compile only then.
    pub compiling: Option<Compiling>,
    lost: Option<Error>,
}

/// Adds the device's name to what its driver said.
fn describe(cause: &DriverError, info: &DeviceInfo) -> Error {
    let (device, message) = (info.to_string(), cause.to_string());
    match cause {
        DriverError::Lost(_) => Error::DeviceLost { device, message },
        _ => Error::Driver { device, message },
    }
}

impl Queue {
    pub fn new(entry: &'static CatalogEntry, id: u64) -> Result<Self> {
        let info = &entry.info;
        let (engine, profile) = match entry.adapter {
            Some(adapter) => {
                let driver = (adapter.open)().map_err(|cause| describe(&cause, info))?;
                #[cfg(feature = "fault-injection")]
                let driver = fault_injection::FaultInjector::wrap(driver);
                (Engine::Driver(driver), adapter.profile.clone())
            }
            None => (Engine::Checker(Checker::new(info)), checker::profile(info)),
        };
        Ok(Self {
            engine,
            info,
            id,
            profile: Arc::new(profile),
            kernels: FxHashMap::default(),
            programs: Vec::new(),
            deferred_frees: Vec::new(),
            pool: Pool::new(match info.kind {
                DeviceKind::Gpu => info.limits.memory_bytes / 4,
                DeviceKind::Cpu => HOST_POOL_BYTES.min(info.limits.memory_bytes / 4),
                DeviceKind::Checker => 0,
            }),
            in_use: 0,
            buffers: 0,
            failure_tracker: FailureTracker::default(),
            reports: Reports::default(),
            tables: Tables::default(),
            output: Output::default(),
            timers: Timers::new(),
            pending: 0,
            compiling: None,
            lost: None,
        })
    }

    pub fn compiler(&self) -> Option<Box<dyn Compiler>> {
        match &self.engine {
            Engine::Driver(driver) => Some(driver.compiler()),
            Engine::Checker(_) => None,
        }
    }

    /// Converts a driver's error. The loss of the device is remembered, and every later call
    /// returns it.
    pub fn fail(&mut self, cause: DriverError) -> Error {
        let error = describe(&cause, self.info);
        if let DriverError::Lost(_) = cause {
            return self.lost.get_or_insert(error).clone();
        }
        error
    }

    pub fn check_alive(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    /// A fence for the commands that `request` would wait for, if there are any.
    #[inline]
    pub fn fence(&mut self, request: Request) -> Option<Fence> {
        let next = match request {
            Request::Nothing => return None,
            Request::Room if self.pending < MAX_PENDING => return None,
            Request::Write(to, len) if self.pending < MAX_PENDING => NextAccess::Write(to, len),
            Request::Read(from, len) if len > 0 && self.reports_are_current() => {
                NextAccess::Read(from, len)
            }
            _ => self.reports.first_step(),
        };
        self.check_alive().ok()?;
        // An error can be dropped here: the caller's own command meets it again, or finds the
        // device lost.
        (self.engine.memory().fence(next))
            .map_err(|cause| self.fail(cause))
            .ok()?
    }

    /// Whether no queued command can have failed or printed.
    fn reports_are_current(&self) -> bool {
        self.failure_tracker.is_up_to_date() && self.reports.printer.is_none()
    }

    /// Counts one more pending command, after draining the queue if it is full.
    fn reserve_command(&mut self) -> Result<()> {
        self.check_alive()?;
        if self.pending >= MAX_PENDING {
            self.drain()?;
        }
        self.pending += 1;
        Ok(())
    }

    /// Waits for every command, and collects what they left for the host.
    pub fn drain(&mut self) -> Result<()> {
        self.check_alive()?;
        // If a record cannot be read, a failure could pass for a result. So any error is a loss.
        (self.collect_results())
            .map_err(|cause| self.fail(DriverError::Lost(cause.to_string())))?;
        self.pending = 0;
        self.compiling = None;
        Ok(())
    }

    fn collect_results(&mut self) -> Result<(), DriverError> {
        let memory = self.engine.memory();
        let mut failures = self.reports.failures(memory)?;
        self.reports.prints(memory, &mut self.output)?;
        memory.wait()?;
        (self.deferred_frees.drain(..)).for_each(|block| memory.free(block));
        self.failure_tracker
            .propagate(|record| failures.remove(&record));
        self.timers.collect(memory, self.info)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.drain()?;
        self.output.flush();
        (self.failure_tracker.take_unreported()).map_or(Ok(()), |it| Err(it.into()))
    }

    /// A last `sync`. What no call has returned has nowhere to go but standard error.
    pub fn close(&mut self) {
        let loss = self.lost.is_none().then(|| self.drain().err()).flatten();
        self.output.flush();
        let unseen = self.failure_tracker.take_unseen();
        for error in unseen.iter().map(Arc::as_ref).chain(&loss) {
            console::warn(&format!("no `sync` or read returned this error: {error}"));
        }
    }

    pub fn variants_compiled(&self) -> usize {
        self.kernels.values().map(Kernel::variants_compiled).sum()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.close();
    }
}
