//! The launch path. Once a launch's plan and programs are cached, it allocates nothing.
//!
//! Planning and compiling happen before the first dispatch, so a refused launch has written nothing.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use lanefold_ir::{Binding, Function};
use lanefold_lang::Source;
use lanefold_plan::{Code, Dispatch, NdRange, Plan, Variant};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::kernel::{Kernel, ProgramKey, refusal};
use super::reports::Watched;
use super::{Engine, Queue};
use crate::backend::{Driver, Fault, Place, Program};
use crate::call::{Bound, Call, INLINE_BUFFERS};
use crate::checker::{Checker, Ran};
use crate::{DeviceInfo, Error, Result, exit, trace};

/// The program of each dispatch of a plan.
type Programs = SmallVec<[Program; 16]>;

/// The kernel of a call, lowered if this is its first.
fn kernel<'a>(
    kernels: &'a mut FxHashMap<Source, Kernel>,
    info: &DeviceInfo,
    call: &Call<'_>,
) -> Result<&'a mut Kernel> {
    let kernel: &mut Kernel = match kernels.entry(call.source) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(Kernel::lower(call.source)?),
    };
    if !kernel.takes(call) {
        return Err(refusal(
            call,
            info,
            "its arguments do not match its parameters",
        ));
    }
    Ok(kernel)
}

/// Each buffer of a call, and whether the kernel can write it.
fn accesses<'a>(call: &'a Call<'_>) -> impl Iterator<Item = (u64, bool)> + Clone + use<'a> {
    call.buffers.iter().map(|it: &Bound| (it.id, it.writable))
}

fn group_items(dispatch: &Dispatch) -> u64 {
    dispatch.group.iter().map(|&n: &u32| u64::from(n)).product()
}

impl Queue {
    pub fn plan(&mut self, range: &NdRange, call: &Call<'_>) -> Result<Plan> {
        self.check_devices(call)?;
        let kernel: &mut Kernel = kernel(&mut self.kernels, self.info, call)?;
        kernel.plan(&self.profile, self.info, range, call).cloned()
    }

    pub fn launch(&mut self, range: &NdRange, call: &Call<'_>) -> Result<()> {
        self.check_devices(call)?;
        self.admit()?;
        if let Engine::Checker(_) = self.engine {
            return self.interpret(range, call);
        }
        let mut programs: Programs = Programs::new();
        let plan: Plan = self.prepare(range, call, &mut programs)?;
        if programs.is_empty() {
            return Ok(());
        }
        let prints: bool = plan
            .dispatches()
            .iter()
            .any(|it: &Dispatch| it.variant.prints());
        if prints
            && (self.reports.printer.as_ref())
                .is_some_and(|it: &(Source, Arc<Function>)| it.0 != call.source)
        {
            // The print buffer holds the lines of one kernel at a time.
            self.settle()?;
            self.admit()?;
        }
        let Err(fault) = self.dispatch(range, call, &plan, &programs, prints) else {
            return Ok(());
        };
        let sizes = plan.dispatches().iter().map(group_items).zip(programs);
        let excess = |(items, program): &(u64, Program)| *items > program.group_items;
        Err(match (&fault, { sizes }.find(excess)) {
            (Fault::Other(_), Some((items, Program { group_items, .. }))) => {
                let reason: String = format!(
                    "a group holds {items} items, but the driver's limit for this kernel is \
                     {group_items} ({fault})"
                );
                refusal(call, self.info, reason)
            }
            _ => self.fail(fault),
        })
    }

    fn check_devices(&self, call: &Call<'_>) -> Result<()> {
        match call
            .buffers
            .iter()
            .position(|it: &Bound| it.device != self.id)
        {
            None => Ok(()),
            Some(index) => Err(Error::WrongDevice {
                what: format!(
                    "buffer {} of the {} passed to `{}`",
                    index + 1,
                    call.buffers.len(),
                    call.source.name()
                ),
                found: call.buffers[index].info.to_string(),
                expected: self.info.to_string(),
            }),
        }
    }

    /// Plans a launch, and has the driver compile what it needs.
    fn prepare(
        &mut self,
        range: &NdRange,
        call: &Call<'_>,
        programs: &mut Programs,
    ) -> Result<Plan> {
        let kernel: &mut Kernel = kernel(&mut self.kernels, self.info, call)?;
        let plan: Plan = kernel.plan(&self.profile, self.info, range, call)?.clone();
        let Engine::Driver(driver) = &mut self.engine else {
            return Ok(plan);
        };
        let sized: bool = driver.compiles_group_size();
        for dispatch in plan.dispatches() {
            let key: ProgramKey = (
                dispatch.variant.id,
                if sized { dispatch.group } else { [0; 3] },
            );
            let Some(&program) = kernel.programs.get(&key) else {
                self.compile(range, call, &plan, dispatch, key)?;
                programs.clear();
                return self.prepare(range, call, programs);
            };
            // Only the driver knows how many items fit its registers, once it has compiled. Some
            // say too few, so a size that the user gave is tried anyway.
            if group_items(dispatch) > program.group_items
                && kernel.tunes_group(range)
                && kernel.limit_group(program.group_items)
            {
                programs.clear();
                return self.prepare(range, call, programs);
            }
            programs.push(program);
        }
        Ok(plan)
    }

    #[cold]
    fn compile(
        &mut self,
        range: &NdRange,
        call: &Call<'_>,
        plan: &Plan,
        dispatch: &Dispatch,
        key: ProgramKey,
    ) -> Result<()> {
        let Engine::Driver(driver) = &mut self.engine else {
            return Ok(());
        };
        let name: &str = call.source.name();
        trace::dump(name, self.info, range, plan, &dispatch.variant);
        let variant: &Variant = &dispatch.variant;
        let code: &Code = if std::mem::take(&mut self.spoil_next_build) {
            &Code::OpenClC("this is not a program".to_owned())
        } else {
            &variant.code
        };
        let start: u64 = trace::now();
        let program: Program = match driver.compile(variant, code, dispatch.group, &mut self.disk) {
            Ok(program) => program,
            Err(Fault::Compile(log)) => {
                return Err(Error::Compile {
                    kernel: name.to_owned(),
                    device: self.info.to_string(),
                    log,
                });
            }
            Err(fault) => return Err(self.fail(fault)),
        };
        trace::event(
            "compile",
            name,
            self.info,
            start,
            trace::now().saturating_sub(start),
        );
        (kernel(&mut self.kernels, self.info, call)?.programs).insert(key, program);
        self.compiling = true;
        exit::compiling(self.id);
        Ok(())
    }

    fn dispatch(
        &mut self,
        range: &NdRange,
        call: &Call<'_>,
        plan: &Plan,
        programs: &[Program],
        prints: bool,
    ) -> Result<(), Fault> {
        let Engine::Driver(driver) = &mut self.engine else {
            return Ok(());
        };
        let driver: &mut dyn Driver = driver.as_mut();
        let function = || -> Arc<Function> { self.kernels[&call.source].function.clone() };
        let name: &str = call.source.name();
        let mut print_buffer: Option<Place> = None;
        if prints {
            print_buffer = Some(self.reports.print_buffer(driver)?);
            self.reports.printer = Some((call.source, function()));
        }
        let mut record: Option<(usize, Place)> = None;
        if plan
            .dispatches()
            .iter()
            .any(|it: &Dispatch| it.variant.can_fail())
        {
            let launch: Watched = Watched {
                name,
                kernel: function(),
                range: *range,
                plan: plan.clone(),
            };
            record = Some(self.reports.watch(driver, launch)?);
        }
        let (number, record): (Option<usize>, Option<Place>) = record.unzip();
        self.ledger.command(number, accesses(call));
        let place = |binding: &Binding| match *binding {
            Binding::Argument(index) => call.buffers[index].place,
            Binding::Failure => record.expect("a launch that can fail has a record"),
            Binding::Print => print_buffer.expect("a launch that prints has a buffer"),
        };
        let run = |driver: &mut (dyn Driver + 'static)| -> Result<(), Fault> {
            for (index, (dispatch, &program)) in plan.dispatches().iter().zip(programs).enumerate()
            {
                let places: SmallVec<[Place; INLINE_BUFFERS + 2]> =
                    dispatch.variant.bindings.iter().map(place).collect();
                // SAFETY: the planner made the variant for these scalars, which hold the true
                // lengths of the call's buffers, and kept each check that it could not prove.
                unsafe { driver.dispatch(program, dispatch, &places, &call.scalars, index > 0) }?;
            }
            Ok(())
        };
        self.timers.span(Some(name), driver, run).flatten()
    }

    fn interpret(&mut self, range: &NdRange, call: &Call<'_>) -> Result<()> {
        let Engine::Checker(checker) = &mut self.engine else {
            return Ok(());
        };
        let function: &Function = &kernel(&mut self.kernels, self.info, call)?.function;
        let run = |checker: &mut Checker| checker.run(function, range, call);
        let ran: Option<Ran> = match self.timers.span(Some(call.source.name()), checker, run) {
            Ok(ran) => {
                ran.map_err(|reason: Box<dyn std::error::Error>| refusal(call, self.info, reason))?
            }
            Err(fault) => return Err(self.fail(fault)),
        };
        if let Some(mut ran) = ran {
            self.output.add(ran.lines.into_iter(), ran.dropped_lines);
            self.ledger.command(Some(0), accesses(call));
            self.ledger.settle(|_: usize| ran.failure.take());
        }
        Ok(())
    }
}
