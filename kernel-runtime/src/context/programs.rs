//! The programs that the driver has made of each kernel's variants, and those that it has yet to make.

use lanefold_ir::Op;
use lanefold_lang::Source;
use lanefold_plan::{BufferFacts, Dispatch, MAX_VARIANTS, NdRange, Plan};

use super::Context;
use super::kernel::{Kernel, ProgramKey};
use crate::Result;
use crate::backend::{CompilerOutput, Program};
use crate::call::Call;
use crate::compiling::Task;
use crate::dump::VariantDump;
use crate::process::headroom;
use crate::schedule::Engine;

/// A dispatch whose program is missing.
pub(crate) struct CompileJob {
    pub plan: Plan,
    /// The index of the dispatch in the plan.
    pub index: usize,
    pub source: Source,
    pub key: ProgramKey,
}

impl CompileJob {
    pub fn dispatch(&self) -> &Dispatch {
        &self.plan.dispatches()[self.index]
    }

    /// One for each dispatch of `plan`.
    pub fn all(source: Source, plan: &Plan, per_group_size: bool) -> impl Iterator<Item = Self> {
        (plan.dispatches().iter().enumerate()).map(move |(index, dispatch)| Self {
            plan: plan.clone(),
            index,
            source,
            key: program_key(dispatch, per_group_size),
        })
    }
}

/// What a launch does about a program that was left to another thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    /// It runs another variant if it can.
    Optional,
    /// It waits, because the user has asked for this one, or must be told why it does not compile.
    Awaited,
}

pub(super) fn program_key(dispatch: &Dispatch, per_group_size: bool) -> ProgramKey {
    let group = if per_group_size {
        dispatch.group
    } else {
        [0; 3]
    };
    (dispatch.variant.id, group)
}

pub(super) fn group_items(dispatch: &Dispatch) -> u64 {
    dispatch.group.iter().map(|&n| u64::from(n)).product()
}

impl Context {
    pub(super) fn kernel(&mut self, source: Source) -> &mut Kernel {
        (self.kernels.get_mut(&source)).expect("the kernel has been lowered")
    }

    pub(super) fn compiles_group_size(&self) -> bool {
        matches!(&self.scheduler.engine, Engine::Driver(driver) if driver.compiles_group_size())
    }

    /// Whether `job` is still to be done, which another thread may have seen to meanwhile.
    pub fn is_uncompiled(&self, job: &CompileJob) -> bool {
        !self.kernels[&job.source].programs.contains_key(&job.key)
    }

    /// Keeps what was compiled for `job`. A kernel that has too many programs starts again with none.
    pub fn add_program(&mut self, job: &CompileJob, built: CompilerOutput) -> Result<()> {
        let is_full = self.kernels[&job.source].programs.len() >= MAX_VARIANTS;
        if is_full {
            self.drain_all()?;
            self.tables.forget_variants();
        }
        if let (Engine::Driver(driver), Some(kernel)) = (
            &mut self.scheduler.engine,
            self.kernels.get_mut(&job.source),
        ) {
            if is_full {
                (kernel.programs.drain()).for_each(|(_, program)| driver.release(program));
            }
            let body = &job.dispatch().variant.function.body;
            let program = Program {
                loops: body.any(&mut |inst| matches!(inst.op, Op::Loop { .. })),
                ..driver.adopt(built)
            };
            kernel.programs.insert(job.key, program);
            kernel.coming.remove(&job.key);
        }
        Ok(())
    }

    /// Keeps what other threads have compiled, and says whether there was any.
    pub fn adopt_finished(&mut self) -> Result<bool> {
        let finished = self.compiler.take_finished();
        let any = !finished.is_empty();
        for (job, built) in finished {
            match built {
                Some(built) if self.is_uncompiled(&job) => self.add_program(&job, built)?,
                Some(_) => {}
                None => _ = (self.kernel(job.source).coming).insert(job.key, Urgency::Awaited),
            }
        }
        Ok(any)
    }

    /// Has another thread compile what `plan` needs, for a launch that is to wait for it.
    pub fn prepare(&mut self, plan: &Plan, range: &NdRange, call: &Call<'_>) -> Result<()> {
        self.check_alive()?;
        if let Engine::Driver(_) = self.scheduler.engine {
            headroom::check(headroom::TO_COMPILE)?;
            self.compile_later(plan, range, call, Urgency::Awaited);
        }
        Ok(())
    }

    /// Has another thread compile what `plan` lacks. It gives the greatest urgency of that, if there is any.
    pub(super) fn compile_later(
        &mut self,
        plan: &Plan,
        range: &NdRange,
        call: &Call<'_>,
        urgency: Urgency,
    ) -> Option<Urgency> {
        let mut greatest = None;
        for job in CompileJob::all(call.source, plan, self.compiles_group_size()) {
            if !self.is_uncompiled(&job) {
                continue;
            }
            let key = job.key;
            let earlier = self.kernel(call.source).coming.get(&key).copied();
            let now = earlier.unwrap_or_else(|| {
                let (device, profile) = (self.info, &*self.profile);
                VariantDump {
                    device,
                    profile,
                    range,
                    call,
                    job: &job,
                }
                .dump();
                match self.compiler.start([Task::Compile(job)]) {
                    true => urgency,
                    false => Urgency::Awaited,
                }
            });
            self.kernel(call.source)
                .coming
                .insert(key, now.max(urgency));
            greatest = greatest.max(Some(now));
        }
        greatest
    }

    /// A plan that can run now in place of `plan`, whose programs another thread then compiles.
    pub(super) fn fall_back(
        &mut self,
        plan: &Plan,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
    ) -> Option<Plan> {
        let per_group_size = self.falls_back.then(|| self.compiles_group_size())?;
        let Kernel {
            planner, programs, ..
        } = self.kernel(call.source);
        let is_compiled = |dispatch: &Dispatch| {
            (programs.get(&program_key(dispatch, per_group_size)))
                .is_some_and(|it| can_run(it, dispatch))
        };
        let planner = planner.as_mut().filter(|_| !programs.is_empty())?;
        let fallback = planner.fallback(plan, (range, &call.scalars, buffers), &is_compiled)?;
        let urgency = self.compile_later(plan, range, call, Urgency::Optional);
        self.provisional_launches += 1;
        (urgency == Some(Urgency::Optional) && self.load_programs(call.source, &fallback))
            .then_some(fallback)
    }

    /// Makes the programs of `plan` those of the current launch, if each is there and can run.
    pub(super) fn load_programs(&mut self, source: Source, plan: &Plan) -> bool {
        let (per_group_size, kernel) = (self.compiles_group_size(), &self.kernels[&source]);
        let program = |dispatch: &Dispatch| {
            let found = kernel.programs.get(&program_key(dispatch, per_group_size));
            found.copied().filter(|it| can_run(it, dispatch))
        };
        let programs = plan.dispatches().iter().map(program);
        let has_all = programs.clone().all(|it| it.is_some());
        if has_all {
            self.programs.clear();
            self.programs.extend(programs.flatten());
        }
        has_all
    }
}

fn can_run(program: &Program, dispatch: &Dispatch) -> bool {
    !program.lacks_subgroups && group_items(dispatch) <= program.group_items
}
