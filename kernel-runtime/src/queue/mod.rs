//! All the state of an open device, and the order of its commands.
//!
//! Commands are queued without waiting. *Settling* waits for them, and then gathers what they left
//! for the host: failure records, printed lines and times. It happens at a `sync`, before a read that
//! a failure could spoil, and when too many commands are queued.

#[cfg(feature = "fault-injection")]
pub(crate) mod fault_injection;
mod kernel;
mod launch;
mod ledger;
mod memory;
mod pool;
mod reports;
mod timers;

use std::sync::Arc;

use lanefold_lang::Source;
use lanefold_plan::Profile;
use rustc_hash::FxHashMap;

pub(crate) use kernel::Kernel;
pub(crate) use launch::{Job, Obstacle};
pub(crate) use memory::Allocation;
pub(crate) use timers::Timer;

use crate::backend::{
    Block, Compiler, Driver, Fault, Fence, MAX_PENDING, Memory, Next, Place, Program,
};
use crate::catalog::Entry;
use crate::checker::{self, Checker};
use crate::{DeviceInfo, DeviceKind, Error, Result, exit};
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

/// What a caller is about to ask of the queue.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// One more command.
    Room,
    Settling,
    /// A read of so many bytes.
    Read(Place, usize),
    /// A write of so many bytes.
    Write(Place, usize),
}

pub(crate) struct Queue {
    engine: Engine,
    info: &'static DeviceInfo,
    /// What tells this device from every other.
    id: u64,
    pub profile: Arc<Profile>,
    kernels: FxHashMap<Source, Kernel>,
    /// The program of each dispatch of the launch at hand. It is kept for its allocation.
    programs: Vec<Program>,
    pool: Pool,
    /// The blocks to free once no command uses them.
    doomed: Vec<Block>,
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
    pub compiling: bool,
    lost: Option<Error>,
}

/// Adds the device's name to what its driver said.
fn describe(fault: &Fault, info: &DeviceInfo) -> Error {
    let (device, message) = (info.to_string(), fault.to_string());
    match fault {
        Fault::Lost(_) => Error::DeviceLost { device, message },
        _ => Error::Driver { device, message },
    }
}

impl Queue {
    pub fn new(entry: &'static Entry, id: u64) -> Result<Self> {
        let info = &entry.info;
        let (engine, profile) = match entry.adapter {
            Some(adapter) => {
                let driver = (adapter.open)().map_err(|fault| describe(&fault, info))?;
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
            doomed: Vec::new(),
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
        })
    }

    pub fn compiler(&self) -> Option<Box<dyn Compiler>> {
        match &self.engine {
            Engine::Driver(driver) => Some(driver.compiler()),
            Engine::Checker(_) => None,
        }
    }

    /// The error for a fault. A loss is kept, for every later call.
    pub fn fail(&mut self, fault: Fault) -> Error {
        let error = describe(&fault, self.info);
        if let Fault::Lost(_) = fault {
            return self.lost.get_or_insert(error).clone();
        }
        error
    }

    fn check_alive(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    /// The commands that `need` would wait for.
    #[inline]
    pub fn fence(&mut self, need: Need) -> Option<Fence> {
        let next = match need {
            Need::Room if self.pending < MAX_PENDING => return None,
            Need::Write(to, len) if self.pending < MAX_PENDING => Next::Write(to, len),
            Need::Read(from, len) if len > 0 && self.is_settled() => Next::Read(from, len),
            _ => self.reports.first_step(),
        };
        self.check_alive().ok()?;
        // The call itself meets the fault again, or finds the device lost.
        (self.engine.memory().fence(next))
            .map_err(|fault| self.fail(fault))
            .ok()?
    }

    /// Whether no queued command can have failed or printed.
    fn is_settled(&self) -> bool {
        self.ledger.is_settled() && self.reports.printer.is_none()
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
    pub fn settle(&mut self) -> Result<()> {
        self.check_alive()?;
        // If a record cannot be read, a failure could pass for a result. So any fault is a loss.
        (self.gather()).map_err(|fault| self.fail(Fault::Lost(fault.to_string())))?;
        self.pending = 0;
        if std::mem::take(&mut self.compiling) {
            exit::come_first();
        }
        Ok(())
    }

    fn gather(&mut self) -> Result<(), Fault> {
        let memory = self.engine.memory();
        let mut failures = self.reports.failures(memory)?;
        self.reports.prints(memory, &mut self.output)?;
        memory.wait()?;
        (self.doomed.drain(..)).for_each(|block| memory.free(block));
        (self.ledger).settle(|record| failures.remove(&record));
        self.timers.gather(memory, self.info)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.settle()?;
        self.output.flush();
        (self.ledger.take_unreported()).map_or(Ok(()), |it| Err(it.into()))
    }

    /// A last `sync`, whose error has nowhere to go but the log.
    pub fn close(&mut self) {
        if self.lost.is_none()
            && let Err(error) = self.sync()
        {
            log::warn!("no sync returned this error: {error}");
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
