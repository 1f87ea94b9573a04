//! All the state of an open device, which its queues share.
//!
//! Commands are queued without waiting. Those that have finished leave failure records, printed lines
//! and times, which the context *collects* after each wait. To *drain* a queue is to wait for all its
//! commands and collect. That happens at a `sync`, and when too many commands are pending.

mod autotune;
mod failure_tracker;
#[cfg(feature = "fault-injection")]
pub(crate) mod fault_injection;
mod foreign;
mod kernel;
mod launch;
mod memory;
mod output;
mod pool;
mod programs;
mod queues;
mod range_set;
mod records;
mod tables;
mod timers;
mod waits;

use std::sync::Arc;

use lanefold_lang::Source;
use lanefold_plan::{Pass, Passes, Profile};
use rustc_hash::FxHashMap;

pub(crate) use autotune::Autotuning;
pub(crate) use failure_tracker::{Cause, Overwrite};
pub(crate) use kernel::Kernel;
pub(crate) use launch::Obstacle;
pub(crate) use memory::{Allocation, Contents};
pub(crate) use programs::CompileJob;
pub(crate) use timers::Timer;
pub(crate) use waits::{Fences, Request};

use crate::backend::{BackendDevice, DriverError, MemoryBlock, Program};
use crate::catalog::CatalogEntry;
use crate::checker::{self, Checker};
use crate::compiling::SharedCompiler;
use crate::process::console;
use crate::schedule::{Engine, Scheduler};
use crate::{Backend, DeviceInfo, DeviceKind, Error, Result};
use failure_tracker::FailureTracker;
pub(crate) use output::Line;
use output::{Output, PrintBuffer};
use pool::Pool;
use queues::Queue;
use tables::Tables;

/// The most freed memory that is kept on a device whose memory is the host's.
const HOST_POOL_BYTES: u64 = 512 << 20;

pub(crate) struct Context {
    pub scheduler: Scheduler,
    /// By their ids.
    pub queues: Vec<Queue>,
    info: &'static DeviceInfo,
    /// The device's id, which is unique in the process.
    id: u64,
    pub profile: Arc<Profile>,
    pub compiler: Arc<SharedCompiler>,
    /// Whether a launch may run an earlier variant while its own is compiled.
    pub falls_back: bool,
    pub autotuning: Autotuning,
    /// How many launches have run with a variant that a later one may improve on.
    pub provisional_launches: u64,
    kernels: FxHashMap<Source, Kernel>,
    /// The program of each dispatch of the current launch. It is a field so that launches reuse
    /// its allocation.
    programs: Vec<Program>,
    pool: Pool,
    /// The blocks to free once no command uses them.
    deferred_frees: Vec<MemoryBlock>,
    /// The mapped blocks for small reads, while no read is using them.
    readbacks: Vec<MemoryBlock>,
    /// The bytes of the blocks that live buffers hold.
    in_use: u64,
    /// How many buffers have been allocated, which gives each its id.
    buffers: u64,
    /// For each buffer that has more than one holder, how many more.
    holders: FxHashMap<u64, usize>,
    failure_tracker: FailureTracker,
    tables: Tables,
    print_buffer: PrintBuffer,
    pub output: Output,
    /// How many threads are waiting for a transfer to end, or for one of those to have its turn.
    pub sleepers: usize,
    /// How many more times the flusher will tick, unless more commands come.
    pub ticks_left: u32,
    lost: Option<Error>,
}

/// Adds the device's name to what its driver said.
pub(crate) fn describe(cause: &DriverError, info: &DeviceInfo) -> Error {
    let (device, message) = (info.to_string(), cause.to_string());
    match cause {
        DriverError::Lost(_) => Error::DeviceLost { device, message },
        _ => Error::Driver { device, message },
    }
}

impl Context {
    /// `driver` is the opened device of `entry`, unless that is `checker`.
    pub fn new(
        entry: &'static CatalogEntry,
        driver: Option<Box<dyn BackendDevice>>,
        id: u64,
    ) -> Result<Self> {
        let info = &entry.info;
        let (engine, profile) = match entry.adapter.zip(driver) {
            Some((adapter, driver)) => {
                #[cfg(feature = "fault-injection")]
                let driver = fault_injection::FaultInjector::wrap(driver);
                (Engine::Driver(driver), adapter.profile.clone())
            }
            None => (Engine::Checker(Checker::new(info)), checker::profile(info)),
        };
        let compiler = match &engine {
            Engine::Driver(driver) => Some(driver.compiler()),
            Engine::Checker(_) => None,
        };
        let driver = format!("{} {:?}", info.backend, profile.identity);
        // A name that is no pass's is an error at the first launch.
        let passes = Passes::from_environment().unwrap_or_default();
        // A driver for a CPU takes up to a second of the kernel's own cores for each variant.
        let compiles_cheaply = info.kind == DeviceKind::Gpu || info.backend == Backend::Cpu;
        let mut context = Self {
            compiler: SharedCompiler::new(compiler, info, driver),
            falls_back: passes.has(Pass::Background),
            autotuning: match passes.has(Pass::Autotune) && compiles_cheaply {
                true => Autotuning::Hot,
                false => Autotuning::Off,
            },
            provisional_launches: 0,
            scheduler: Scheduler::new(engine).map_err(|cause| describe(&cause, info))?,
            queues: Vec::new(),
            info,
            id,
            profile: Arc::new(profile),
            kernels: FxHashMap::default(),
            programs: Vec::new(),
            deferred_frees: Vec::new(),
            readbacks: Vec::new(),
            pool: Pool::new(match info.kind {
                DeviceKind::Gpu => info.limits.memory_bytes / 4,
                DeviceKind::Cpu => HOST_POOL_BYTES.min(info.limits.memory_bytes / 4),
                DeviceKind::Checker => 0,
            }),
            in_use: 0,
            buffers: 0,
            holders: FxHashMap::default(),
            failure_tracker: FailureTracker::default(),
            tables: Tables::default(),
            print_buffer: PrintBuffer::default(),
            output: Output::default(),
            sleepers: 0,
            ticks_left: 0,
            lost: None,
        };
        context.add_queue_state();
        Ok(context)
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

    /// Runs a step after whose failure it is not known what the device has done. If a record cannot
    /// be read, say, a failure could pass for a result. So any error is a loss.
    pub fn or_lose<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, DriverError>,
    ) -> Result<T> {
        self.check_alive()?;
        step(self).map_err(|cause| self.fail(DriverError::Lost(cause.to_string())))
    }

    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    /// A last `sync`, of every queue. What no call has returned has nowhere to go but standard error.
    pub fn close(&mut self) {
        let loss = (self.lost.is_none().then(|| self.drain_all().err())).flatten();
        self.output.flush();
        for error in self.failure_tracker.take_unseen().iter().chain(&loss) {
            console::warn(&format!("no `sync` or read returned this error: {error}"));
        }
    }

    pub fn variants_compiled(&self) -> usize {
        self.kernels.values().map(Kernel::variants_compiled).sum()
    }
}
