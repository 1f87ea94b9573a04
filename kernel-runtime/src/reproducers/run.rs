//! Runs reproducers on a driver.
//!
//! They get a back end's device of their own and no context. So they leave nothing in the program's
//! device, dump or profile, and `LANEFOLD_DISABLE` does not change what they show.

use std::sync::Arc;

use lanefold_ir::{Binding, Constant, Function, Scalar, report};
use lanefold_plan::drivers::WorkaroundKind;
use lanefold_plan::{BufferFacts, NdRange, Pass, Passes, Plan, PlanError, Planner, Profile};

use super::Case;
use super::kernel::{self, Buffers, Module, OUT, Reproducer};
use crate::backend::{
    Adapter, BackendDevice, BoundDispatch, DevicePointer, DriverError, Program, QueueId,
};
use crate::cache::DiskCache;
use crate::schedule::{Access, Engine, Scheduler};

/// The size of each block, which any of the buffers and a failure record fit.
const BLOCK_BYTES: u64 = 2048;

/// What a driver made of a reproducer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It gave the interpreter's results, or a workaround made the launch fail as it should.
    Right,
    /// It gave another result.
    Wrong {
        /// The first item that differs, with its inputs.
        at: String,
        /// The interpreter's result for that item.
        expected: String,
        /// The driver's.
        got: String,
    },
    /// The reproducer did not compile, for this reason.
    NotCompiled(String),
    /// Something else went wrong, such as a lack of memory.
    NotRun(String),
}

impl From<DriverError> for Verdict {
    fn from(error: DriverError) -> Self {
        match error {
            DriverError::Compile(log) => Self::NotCompiled(log),
            error => Self::NotRun(error.to_string()),
        }
    }
}

/// The verdict on each of `cases`, with the workarounds that `profile` gets.
pub(super) fn all(adapter: &Adapter, profile: &Profile, cases: &[Case]) -> Vec<Verdict> {
    if cases.is_empty() {
        return Vec::new();
    }
    let mut runner = match Runner::open(adapter, profile) {
        Ok(runner) => runner,
        Err(error) => return vec![error.into(); cases.len()],
    };
    let mut verdicts = vec![Verdict::Right; cases.len()];
    for module in Module::ALL {
        let members = cases.iter().zip(&mut verdicts);
        let (cases, places): (Vec<Case>, Vec<&mut Verdict>) =
            members.filter(|(case, _)| case.1.module == module).unzip();
        let found = (cases.chunks(module.capacity())).flat_map(|some| runner.run(module, some));
        (places.into_iter().zip(found)).for_each(|(place, verdict)| *place = verdict);
    }
    verdicts
}

struct Runner {
    scheduler: Scheduler,
    profile: Arc<Profile>,
    buffers: Vec<DevicePointer>,
    failure_record: DevicePointer,
}

fn driver(engine: &mut Engine) -> &mut dyn BackendDevice {
    match engine {
        Engine::Driver(driver) => driver.as_mut(),
        Engine::Checker(_) => unreachable!("reproducers run on a driver"),
    }
}

impl Runner {
    fn open(adapter: &Adapter, profile: &Profile) -> Result<Self, DriverError> {
        let mut scheduler = Scheduler::new(Engine::Driver(adapter.opener.open()?))?;
        let mut allocate = || scheduler.allocate(BLOCK_BYTES).map(DevicePointer::start);
        Ok(Self {
            buffers: (0..=OUT).map(|_| allocate()).collect::<Result<_, _>>()?,
            failure_record: allocate()?,
            scheduler,
            profile: Arc::new(profile.clone()),
        })
    }

    fn run(&mut self, module: Module, cases: &[Case]) -> Vec<Verdict> {
        let reproducers: Vec<&Reproducer> = cases.iter().map(|case| case.1).collect();
        let kernel = Arc::new(kernel::join(module, &reproducers));
        let (plan, programs) = match self.compile(module, &kernel) {
            Ok(compiled) => compiled,
            // One that does not compile must not count against the others.
            Err(Verdict::NotCompiled(_)) if cases.len() > 1 => {
                return (cases.chunks(1).flat_map(|one| self.run(module, one))).collect();
            }
            Err(verdict) => return vec![verdict; cases.len()],
        };
        let judge = |(branch, &(kind, reproducer)): (usize, &Case)| {
            let expected = reproducer.expected(&kernel, branch);
            match self.launch(&plan, &programs, &reproducer.buffers(branch)) {
                Ok(Some(got)) => compare(reproducer, &expected, &got),
                Ok(None) if kind == WorkaroundKind::GuardLoops => Verdict::Right,
                Ok(None) => Verdict::NotRun("the driver ended its loops early".to_owned()),
                Err(error) => error.into(),
            }
        };
        cases.iter().enumerate().map(judge).collect()
    }

    fn facts(&self) -> Vec<BufferFacts> {
        let facts = |pointer: &DevicePointer| BufferFacts {
            bytes: BLOCK_BYTES,
            address: pointer.offset,
        };
        self.buffers.iter().map(facts).collect()
    }

    /// The plan, and the program of each of its dispatches.
    fn compile(
        &mut self,
        module: Module,
        kernel: &Arc<Function>,
    ) -> Result<(Plan, Vec<Program>), Verdict> {
        let (items, group) = module.range();
        let refused = |error: PlanError| Verdict::NotCompiled(error.to_string());
        // A reproducer's integer arithmetic must reach the driver as it is written.
        let passes = Passes::default()
            .without(Pass::Divide)
            .without(Pass::Narrow);
        let plan = Planner::with_passes(kernel.clone(), self.profile.clone(), passes)
            .map_err(refused)?
            .plan(&NdRange::new(items).group(group), &[], &self.facts())
            .map_err(refused)?
            .clone();
        let driver = driver(&mut self.scheduler.engine);
        let (compiler, mut programs) = (driver.compiler(), Vec::new());
        for dispatch in plan.dispatches() {
            #[cfg(feature = "fault-injection")]
            super::fault_injection::MODULES.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            let (variant, cache) = (&dispatch.variant, &mut DiskCache::off());
            let built = compiler.compile(variant, &variant.code, dispatch.group, cache)?;
            programs.push(driver.adopt(built));
        }
        Ok((plan, programs))
    }

    /// What `@out` holds after a launch, or `None` if an item recorded a failure.
    fn launch(
        &mut self,
        plan: &Plan,
        programs: &[Program],
        contents: &Buffers,
    ) -> Result<Option<Vec<u8>>, DriverError> {
        for (&buffer, bytes) in self.buffers.iter().zip(contents) {
            assert!(bytes.len() as u64 <= BLOCK_BYTES);
            self.scheduler.write(QueueId::MAIN, buffer, bytes)?;
        }
        (self.scheduler).zero(QueueId::MAIN, self.failure_record.block, BLOCK_BYTES)?;
        let facts = self.facts();
        for (dispatch, &program) in plan.dispatches().iter().zip(programs) {
            let pointer = |binding: &Binding| match *binding {
                Binding::Argument(index) => self.buffers[index],
                Binding::Failure => self.failure_record,
                Binding::Print | Binding::Table(_) => {
                    unreachable!("no reproducer prints or has a long table")
                }
            };
            let pointers = Vec::from_iter(dispatch.variant.bindings.iter().map(pointer));
            let accesses = pointers.iter().map(|it| Access::write(it.block));
            let bound = BoundDispatch {
                program,
                dispatch,
                pointers: &pointers,
                scalars: &[],
                buffers: &facts,
            };
            // SAFETY: the program is the dispatch's. The interpreter has just run this launch, and
            // found every access inside `contents`, which the blocks hold.
            let record = |engine: &mut Engine, at| unsafe { driver(engine).dispatch(at, bound) };
            self.scheduler
                .command(QueueId::MAIN, accesses, None, record)?;
        }
        let record = self.read(self.failure_record, report::FAILURE_BYTES)?;
        let out = self.read(self.buffers[OUT], contents[OUT].len())?;
        Ok(report::decode_failure(&record).is_none().then_some(out))
    }

    fn read(&mut self, from: DevicePointer, len: usize) -> Result<Vec<u8>, DriverError> {
        let mut bytes = Vec::new();
        self.scheduler.wait_for(Access::read(from.block))?;
        // SAFETY: no buffer is longer than its block, and what writes it has finished.
        unsafe { self.scheduler.read_to_vec(from, len, &mut bytes) }?;
        Ok(bytes)
    }
}

fn compare(reproducer: &Reproducer, expected: &[u8], got: &[u8]) -> Verdict {
    let result = |buffer: &[u8], item: usize| {
        let (mut bytes, width) = ([0; 8], reproducer.result.bytes() as usize);
        bytes[..width].copy_from_slice(&buffer[item * width..][..width]);
        show(reproducer.result, u64::from_le_bytes(bytes))
    };
    // As text, the two zeros differ and all NaNs are alike, which is what lanefold promises.
    let differs = |&item: &usize| result(expected, item) != result(got, item);
    let Some(item) = (0..reproducer.module.range().0).find(differs) else {
        return Verdict::Right;
    };
    let [x, y] = (reproducer.operands(item)).map(|bits| show(reproducer.inputs.0, bits));
    Verdict::Wrong {
        at: format!("item {item}, with x = {x} and y = {y}"),
        expected: result(expected, item),
        got: result(got, item),
    }
}

fn show(ty: Scalar, bits: u64) -> String {
    Constant::new(ty, bits).to_string()
}
