//! All the state of an open device, and the order of its commands.
//!
//! Commands are queued without waiting. *Settling* waits for them, and then gathers what they left
//! for the host: failure records, printed lines and times. It happens at a `sync`, before a read that
//! a failure could spoil, and when too many commands are queued.

mod copy;
mod kernel;
mod launch;
mod ledger;
mod memory;
mod pool;
mod reports;
mod timers;

use std::sync::Arc;

use lanefold_ir::hardware::Feature;
use lanefold_lang::Source;
use lanefold_plan::Profile;
use rustc_hash::FxHashMap;

pub(crate) use kernel::Kernel;
pub(crate) use memory::Allocation;
pub(crate) use timers::Timer;

use crate::backend::{Driver, Fault, MAX_PENDING, Memory};
use crate::cache::DiskCache;
use crate::catalog::Entry;
use crate::checker::Checker;
use crate::{DeviceInfo, DeviceKind, Error, KernelFailure, Result, exit};
use ledger::Ledger;
use pool::Pool;
use reports::{Output, Reports};
use timers::Timers;

/// The most freed memory that is kept on a device whose memory is the host's.
const HOST_POOL_BYTES: u64 = 512 << 20;

enum Engine {
    Driver(Box<dyn Driver>),
    Checker(Checker),
}

impl Engine {
    fn memory(&mut self) -> &mut dyn Memory {
        match self {
            Self::Driver(driver) => driver.as_mut(),
            Self::Checker(checker) => checker,
        }
    }
}

pub(crate) struct Queue {
    engine: Engine,
    info: &'static DeviceInfo,
    /// What tells this device from every other.
    id: u64,
    profile: Arc<Profile>,
    kernels: FxHashMap<Source, Kernel>,
    disk: DiskCache,
    pool: Pool,
    /// The bytes of the blocks that live buffers hold.
    in_use: u64,
    /// How many buffers there have been.
    buffers: u64,
    ledger: Ledger,
    reports: Reports,
    pub output: Output,
    pub timers: Timers,
    /// Commands since it last settled.
    pending: usize,
    /// Whether one of them is the first to run a program, which a driver may compile only then.
    compiling: bool,
    lost: Option<Error>,
    pub spoil_next_build: bool,
}

/// Adds the device's name to what its driver said.
fn describe(fault: &Fault, info: &DeviceInfo) -> Error {
    let (device, message): (String, String) = (info.to_string(), fault.to_string());
    match fault {
        Fault::Lost(_) => Error::DeviceLost { device, message },
        _ => Error::Driver { device, message },
    }
}

impl Queue {
    pub fn new(entry: &'static Entry, id: u64) -> Result<Self> {
        let info: &DeviceInfo = &entry.info;
        let (engine, profile): (Engine, Profile) = match entry.adapter {
            Some(adapter) => (
                Engine::Driver((adapter.open)().map_err(|fault: Fault| describe(&fault, info))?),
                adapter.profile.clone(),
            ),
            None => (Engine::Checker(Checker::new(info)), Profile::opencl()),
        };
        Ok(Self {
            engine,
            info,
            id,
            disk: DiskCache::new(format!("{} {:?}", info.backend, profile.identity)),
            profile: Arc::new(profile),
            kernels: FxHashMap::default(),
            pool: Pool::new(match info.kind {
                DeviceKind::Gpu => info.limits.memory_bytes / 4,
                DeviceKind::Cpu => HOST_POOL_BYTES.min(info.limits.memory_bytes / 4),
                DeviceKind::Checker => 0,
            }),
            in_use: 0,
            buffers: 0,
            ledger: Ledger::default(),
            reports: Reports::default(),
            output: Output::default(),
            timers: Timers::new(),
            pending: 0,
            compiling: false,
            lost: None,
            spoil_next_build: false,
        })
    }

    /// The error for a fault. A loss is kept, for every later call.
    fn fail(&mut self, fault: Fault) -> Error {
        let error: Error = describe(&fault, self.info);
        if let Fault::Lost(_) = fault {
            self.lost = Some(error.clone());
        }
        error
    }

    fn check_alive(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    /// Makes room for one more command.
    fn admit(&mut self) -> Result<()> {
        self.check_alive()?;
        if self.pending >= MAX_PENDING {
            self.settle()?;
        }
        self.pending += 1;
        Ok(())
    }

    /// Waits for every command, and gathers what they left for the host.
    fn settle(&mut self) -> Result<()> {
        self.check_alive()?;
        // If a record cannot be read, a failure could pass for a result. So any fault is a loss.
        (self.gather()).map_err(|fault: Fault| self.fail(Fault::Lost(fault.to_string())))?;
        self.pending = 0;
        if std::mem::take(&mut self.compiling) {
            exit::come_first();
        }
        Ok(())
    }

    fn gather(&mut self) -> Result<(), Fault> {
        let memory: &mut dyn Memory = self.engine.memory();
        let mut failures: FxHashMap<usize, KernelFailure> = self.reports.failures(memory)?;
        self.reports.prints(memory, &mut self.output)?;
        memory.wait()?;
        (self.ledger).settle(|record: usize| failures.remove(&record));
        self.timers.gather(memory, self.info)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.settle()?;
        self.output.flush();
        (self.ledger.take_unreported()).map_or(Ok(()), |it: KernelFailure| Err(it.into()))
    }

    /// Waits, if the driver may be compiling.
    pub fn finish_compiling(&mut self) {
        if self.compiling {
            // A loss is kept, and so reported by the next call.
            let _ = self.settle();
        }
    }

    /// A last `sync`, whose error has nowhere to go but the log.
    pub fn close(&mut self) {
        if self.lost.is_none()
            && let Err(error) = self.sync()
        {
            log::warn!("no sync returned this error: {error}");
        }
    }

    pub fn lose(&mut self) {
        let _ = self.settle();
        self.fail(Fault::Lost("a test injected the loss".to_owned()));
    }

    pub fn remove_feature(&mut self, feature: Feature) {
        let profile: &mut Profile = Arc::make_mut(&mut self.profile);
        profile.features = profile.features.with(feature, false);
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
