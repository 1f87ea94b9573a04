//! The launch path. Once a launch's plan and programs are cached, it allocates nothing.
//!
//! Every dispatch of a launch is planned and compiled before the first is queued. This code runs
//! under the device's lock, so it does no slow work. If the kernel has yet to be lowered or
//! compiled, the launch returns an [`Obstacle`]. The caller deals with that without the lock, and
//! tries again.

use std::sync::Arc;

use lanefold_ir::Binding;
use lanefold_lang::Source;
use lanefold_plan::{BufferFacts, Dispatch, NdRange, Plan, Profile, Variant};
use smallvec::SmallVec;

use super::kernel::{Interpreted, Kernel, private_bytes, refusal};
use super::programs::{CompileJob, group_items, program_key};
use super::records::FallibleLaunch;
use super::timers::Stopwatch;
use super::{Autotuning, Context};
use crate::backend::{BoundDispatch, DevicePointer, DriverError, Placement, Program, QueueId};
use crate::call::{Call, INLINE_BUFFERS};
use crate::profile::Label;
use crate::schedule::{Access, Cost, CostClass, Engine};
use crate::{Error, Result};

/// Why a launch cannot be queued yet.
pub(crate) enum Obstacle {
    /// The kernel is new to the device. This is the profile to plan it for, which is `None` on
    /// `checker`.
    Unlowered(Option<Arc<Profile>>),
    /// The driver has not compiled one of its variants.
    Uncompiled(CompileJob),
    /// The print buffer holds the lines of one kernel at a time, and has another's.
    Printing,
}

/// How a launch is to run.
pub(super) struct Choice {
    pub plan: Plan,
    pub cost: Cost,
    /// Where the autotuner wants its time.
    pub stopwatch: Option<Stopwatch>,
}

/// Each buffer of a call, and whether the kernel can write it.
fn accesses<'a>(call: &'a Call<'_>) -> impl Iterator<Item = (u64, bool)> + Clone + use<'a> {
    (call.buffers.iter()).filter_map(|it| Some((it.memory?.id, it.writable)))
}

/// A launch's time depends on its items, and if it loops, on the integers that may bound them.
fn cost(plan: &Plan, programs: &[Program], scalars: &[u64]) -> Cost {
    let items_of = |dispatch: &Dispatch| {
        let groups = dispatch.grid.iter();
        groups.fold(group_items(dispatch), |all, &n| {
            all.saturating_mul(n.into())
        })
    };
    let items = (plan.dispatches().iter().map(items_of)).fold(0, u64::saturating_add);
    let class = match plan.dispatches().iter().zip(programs).find(|it| it.1.loops) {
        None => CostClass::new(programs[0].index, [items]),
        Some((dispatch, program)) => {
            let integers = (dispatch.params(scalars)).filter(|param| !param.ty.is_float());
            let bounds = integers.map(|param| param.to_int().unsigned_abs() as u64);
            CostClass::new(program.index, bounds.chain([items]))
        }
    };
    Cost { items, class }
}

impl Context {
    /// Keeps a lowered kernel, unless another thread was first.
    pub fn add_kernel(&mut self, source: Source, kernel: Kernel) {
        self.kernels.entry(source).or_insert(kernel);
    }

    /// What a launch would do, or `None` if its kernel is not lowered yet.
    pub fn plan(&mut self, range: &NdRange, call: &Call<'_>) -> Result<Option<Plan>> {
        call.check_memory(self.id, self.info)?;
        let Some(kernel) = self.kernels.get_mut(&call.source) else {
            return Ok(None);
        };
        kernel.check(call, self.info)?;
        let grouped = match &self.scheduler.engine {
            Engine::Driver(_) => *range,
            Engine::Checker(checker) => (checker.grouped(&kernel.function, range, &call.scalars))
                .map_err(|error| refusal(call, self.info, error))?,
        };
        let mut plan = kernel
            .plan(&self.profile, self.info, &grouped, call, &call.facts())?
            .clone();
        if grouped != *range {
            plan.credit_group_to_device();
        }
        Ok(Some(plan))
    }

    /// Queues a launch, or does nothing and says what is in its way.
    pub fn launch(
        &mut self,
        queue: QueueId,
        range: &NdRange,
        call: &Call<'_>,
    ) -> Result<Option<Obstacle>> {
        call.check_memory(self.id, self.info)?;
        self.check_alive()?;
        let Some(kernel) = self.kernels.get_mut(&call.source) else {
            let compiles = matches!(self.scheduler.engine, Engine::Driver(_));
            return Ok(Some(Obstacle::Unlowered(
                compiles.then(|| self.profile.clone()),
            )));
        };
        kernel.check(call, self.info)?;
        let Engine::Driver(driver) = &self.scheduler.engine else {
            return self.interpret(queue, range, call).map(|()| None);
        };
        let per_group_size = driver.compiles_group_size();
        let buffers = call.facts();
        let plan = kernel
            .plan(&self.profile, self.info, range, call, &buffers)?
            .clone();
        self.programs.clear();
        for (index, dispatch) in plan.dispatches().iter().enumerate() {
            let key = program_key(dispatch, per_group_size);
            let Some(&program) = kernel.programs.get(&key) else {
                if self.adopt_finished()? {
                    return self.launch(queue, range, call);
                }
                if let Some(plan) = self.fall_back(&plan, range, call, &buffers) {
                    return self.enqueue(queue, range, call, &buffers, self.choice(plan, call));
                }
                let source = call.source;
                return Ok(Some(Obstacle::Uncompiled(CompileJob {
                    plan,
                    index,
                    source,
                    key,
                })));
            };
            if program.lacks_subgroups {
                kernel.emulate_subgroups();
                return self.launch(queue, range, call);
            }
            // Only the driver knows how many items fit its registers, once it has compiled. Some
            // say too few, so a size that the user gave is tried anyway.
            if group_items(dispatch) > program.group_items
                && kernel.tunes_group(range)
                && kernel.limit_group(program.group_items)
            {
                return self.launch(queue, range, call);
            }
            self.programs.push(program);
        }
        if self.programs.is_empty() {
            return Ok(None);
        }
        let mut choice = self.choice(plan, call);
        if self.autotuning != Autotuning::Off
            && !self.autotune(&mut choice, range, call, &buffers)?
        {
            return self.launch(queue, range, call);
        }
        self.enqueue(queue, range, call, &buffers, choice)
    }

    /// For the plan whose programs are those of the current launch.
    pub(super) fn choice(&self, plan: Plan, call: &Call<'_>) -> Choice {
        Choice {
            cost: cost(&plan, &self.programs, &call.scalars),
            plan,
            stopwatch: None,
        }
    }

    #[inline]
    fn enqueue(
        &mut self,
        queue: QueueId,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
        choice: Choice,
    ) -> Result<Option<Obstacle>> {
        let prints = (choice.plan.dispatches().iter()).any(|it| it.variant.prints());
        if prints && self.print_buffer.is_taken(call.source) {
            return Ok(Some(Obstacle::Printing));
        }
        self.reserve_command(queue)?;
        let mut queued = 0;
        match self.dispatch(queue, range, call, buffers, &choice, &mut queued) {
            Ok(()) => Ok(None),
            Err(cause) => Err(self.refused(call, &choice.plan, queued, cause)),
        }
    }

    /// Gives the driver each dispatch of `plan`, and counts in `queued` those that it takes.
    fn dispatch(
        &mut self,
        queue: QueueId,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
        Choice {
            plan,
            cost,
            stopwatch,
        }: &Choice,
        queued: &mut usize,
    ) -> Result<(), DriverError> {
        let (scheduler, own) = (&mut self.scheduler, &mut self.queues[queue.0]);
        let function = || self.kernels[&call.source].function.clone();
        let variants = || plan.dispatches().iter().map(|it| &it.variant);
        let mut blocks: SmallVec<[Access; INLINE_BUFFERS + 2]> = call.accesses().collect();
        for variant in variants() {
            self.tables.upload(queue, scheduler, variant)?;
            blocks.extend(
                self.tables
                    .blocks(variant)
                    .iter()
                    .copied()
                    .map(Access::read),
            );
        }
        let is_absent = call.buffers.iter().any(|it| it.memory.is_none());
        let placeholder = (is_absent.then(|| self.tables.placeholder(scheduler))).transpose()?;
        let (mut print_buffer, mut record) = (None, None);
        if variants().any(|it| it.prints()) {
            let block = (self.print_buffer).take((call.source, function()), queue, scheduler)?;
            blocks.push(Access::write(block));
            print_buffer = Some(DevicePointer::start(block));
        }
        if variants().any(|it| it.can_fail()) {
            let next = record.insert(own.records.next(queue, scheduler)?);
            blocks.push(Access::read(next.block));
        }
        let pointer = |variant: &Variant, binding: Binding| match binding {
            Binding::Table(number) => self.tables.pointer(variant, number),
            Binding::Argument(index) => (call.buffers[index].memory.map(|it| it.pointer))
                .or(placeholder)
                .expect("an absent buffer has a placeholder"),
            Binding::Failure => record.expect("a launch that can fail has a record"),
            Binding::Print => print_buffer.expect("a launch that prints has a buffer"),
        };
        let mut run = |engine: &mut Engine, mut at: Placement| {
            let Engine::Driver(driver) = engine else {
                unreachable!("`checker` has no dispatches");
            };
            for (dispatch, &program) in plan.dispatches().iter().zip(&self.programs) {
                let bindings = dispatch.variant.bindings.iter();
                let pointers: SmallVec<[DevicePointer; INLINE_BUFFERS + 2]> =
                    bindings.map(|&it| pointer(&dispatch.variant, it)).collect();
                let bound = BoundDispatch {
                    program,
                    dispatch,
                    pointers: &pointers,
                    scalars: &call.scalars,
                    buffers,
                };
                // SAFETY: the planner made the variant for these scalars, which hold the true
                // lengths of the call's buffers, and kept each check that it could not prove.
                unsafe { driver.dispatch(at, bound) }?;
                *queued += 1;
                // The dispatches of one launch are independent.
                at.overlaps = true;
            }
            Ok(())
        };
        let name = call.source.name();
        let label = Label(name, plan.dispatches()[0].variant.function.location);
        let outcome =
            scheduler.command(queue, blocks.iter().copied(), Some(*cost), |engine, at| {
                (own.timers
                    .span(Some(label), stopwatch.as_ref(), engine, |it| run(it, at)))
                .flatten()
            });
        if *queued > 0 {
            if record.is_some() {
                let launch = FallibleLaunch {
                    name,
                    kernel: function(),
                    range: call.items.unwrap_or(*range),
                    plan: plan.clone(),
                };
                own.records.assign(scheduler.last(queue), launch);
            }
            self.log_launch(queue, call, record.is_some());
        }
        outcome
    }

    fn log_launch(&mut self, queue: QueueId, call: &Call<'_>, has_record: bool) {
        let record = has_record.then(|| self.failure_tracker.new_record(queue));
        match &call.copy {
            Some((from, to)) => self.failure_tracker.copy(*from, to.clone()),
            None => self.failure_tracker.command(record, accesses(call)),
        }
    }

    /// The error for a launch whose driver took only the first `queued` dispatches. If it took any,
    /// what the launch can write is marked.
    #[cold]
    fn refused(
        &mut self,
        call: &Call<'_>,
        plan: &Plan,
        queued: usize,
        cause: DriverError,
    ) -> Error {
        let all = plan.dispatches();
        if matches!(cause, DriverError::Lost(_)) || queued == all.len() {
            return self.fail(DriverError::Lost(cause.to_string()));
        }
        let (dispatch, program) = (&all[queued], self.programs[queued]);
        let (items, limit) = (group_items(dispatch), program.group_items);
        let reason = match private_bytes(&dispatch.variant.function) {
            _ if items > limit => format!(
                "a group holds {items} items, but the driver's limit for this kernel is {limit} \
                 ({cause})"
            ),
            0 => format!("the driver refused it ({cause})"),
            bytes => format!(
                "the driver refused it ({cause}); each item has {bytes} bytes of local arrays"
            ),
        };
        if queued == 0 {
            return refusal(call, self.info, reason);
        }
        let error = self.fail(DriverError::Other(format!(
            "only {queued} of the {} dispatches of `{}` ran: {reason}",
            all.len(),
            call.source.name()
        )));
        for (buffer, _) in accesses(call).filter(|&(_, writable)| writable) {
            self.failure_tracker.mark(buffer, &error);
        }
        error
    }

    fn interpret(&mut self, queue: QueueId, range: &NdRange, call: &Call<'_>) -> Result<()> {
        self.reserve_command(queue)?;
        let kernel = (self.kernels.get_mut(&call.source)).expect("the kernel has been lowered");
        let width = self.info.subgroup_size as u32;
        let Interpreted { function, races } =
            (kernel.interpreted(width)).map_err(|error| refusal(call, self.info, error))?;
        let run = |engine: &mut Engine| match engine {
            Engine::Checker(checker) => checker.run(function, races, range, call),
            Engine::Driver(_) => unreachable!("only `checker` interprets"),
        };
        let label = Label(call.source.name(), function.location);
        let timers = &mut self.queues[queue.0].timers;
        let report = match timers.span(Some(label), None, &mut self.scheduler.engine, run) {
            Ok(report) => report.map_err(|reason| refusal(call, self.info, reason))?,
            Err(cause) => return Err(self.fail(cause)),
        };
        if let Some(report) = report {
            self.output
                .add(report.lines.into_iter(), report.dropped_lines);
            self.log_launch(queue, call, true);
            self.failure_tracker.resolve(queue, report.failure);
            self.failure_tracker.propagate();
        }
        Ok(())
    }
}
