//! The autotuner's work on another thread: planning and compiling candidates, and the disk cache.

use std::sync::Arc;

use lanefold_ir::{Function, Param};
use lanefold_lang::Source;
use lanefold_plan::{BufferFacts, Dispatch, NdRange, Plan, Planner, Profile, Settings};

use crate::cache::DiskCache;
use crate::compiling::SharedCompiler;
use crate::context::CompileJob;

/// One way to plan a kernel.
pub(super) struct Candidate {
    pub settings: Settings,
    planner: Planner,
}

impl Candidate {
    /// Its plan for a launch whose `usual` one is given, unless the kernel could tell the two apart.
    pub fn plan(
        &mut self,
        usual: &Plan,
        range: &NdRange,
        scalars: &[u64],
        buffers: &[BufferFacts],
    ) -> Option<Plan> {
        let plan = self.planner.plan(range, scalars, buffers).ok()?;
        let is_grouped_alike =
            !usual.depends_on_groups() || plan.group_size() == usual.group_size();
        (is_grouped_alike && plan.rounds_as(usual)).then(|| plan.clone())
    }
}

pub(super) enum Proposal {
    /// A candidate to time, and the number of the change to try after it.
    Challenger(Candidate, usize),
    /// The winner of an earlier process's search.
    Remembered(Candidate),
}

/// A launch that stands for its class.
pub(super) struct Request {
    pub source: Source,
    pub function: Arc<Function>,
    pub profile: Arc<Profile>,
    pub per_group_size: bool,
    /// Its plan under the default settings.
    pub plan: Plan,
    pub range: NdRange,
    pub scalars: Vec<u64>,
    pub buffers: Vec<BufferFacts>,
}

impl Request {
    /// Compiles `best` with the first change from `next` on that makes a difference. If none does, the
    /// search is over, and the disk cache gets `best`.
    pub fn propose(
        &self,
        compiler: &SharedCompiler,
        best: Settings,
        next: usize,
    ) -> Option<Proposal> {
        if next == 0
            && let Some(settings) = self.remembered(compiler)
        {
            let (candidate, plan) = (settings != best).then(|| self.candidate(settings))??;
            self.compile(compiler, &plan);
            return Some(Proposal::Remembered(candidate));
        }
        let incumbent = code(&self.candidate(best)?.1);
        for change in next..Settings::CHANGES {
            if let Some((candidate, plan)) = self.candidate(best.with(change))
                && code(&plan) != incumbent
            {
                self.compile(compiler, &plan);
                return Some(Proposal::Challenger(candidate, change + 1));
            }
        }
        log::debug!(
            "`{}` runs fastest with the changes {best:?}",
            self.source.name()
        );
        let mut cached = compiler.lock();
        let disk = &mut cached.as_mut()?.disk;
        disk.store(&self.key(disk), &best.bits.to_le_bytes());
        None
    }

    fn candidate(&self, settings: Settings) -> Option<(Candidate, Plan)> {
        let planner = (settings.planner(self.function.clone(), self.profile.clone())).ok()?;
        let mut candidate = Candidate { settings, planner };
        let plan = candidate.plan(&self.plan, &self.range, &self.scalars, &self.buffers)?;
        Some((candidate, plan))
    }

    fn compile(&self, compiler: &SharedCompiler, plan: &Plan) {
        let mut jobs = Vec::from_iter(CompileJob::all(self.source, plan, self.per_group_size));
        jobs.dedup_by_key(|job| job.key);
        (jobs.into_iter()).for_each(|job| compiler.compile(&mut compiler.lock(), job));
    }

    fn remembered(&self, compiler: &SharedCompiler) -> Option<Settings> {
        let cached = compiler.lock();
        let disk = &cached.as_ref()?.disk;
        let bits = u16::from_le_bytes(disk.load(&self.key(disk))?.try_into().ok()?);
        Some(Settings { bits })
    }

    /// The usual code, with the size of the range and of each integer to within a factor of 2.
    fn key(&self, disk: &DiskCache) -> Vec<u8> {
        let integer = |(&bits, param): (&u64, &Param)| (!param.ty.is_float()).then_some(bits);
        let integers = self
            .scalars
            .iter()
            .zip(&self.function.params)
            .filter_map(integer);
        let sizes = integers.chain(self.plan.range()[1].iter().copied());
        let mut text = self.plan.dispatches()[0]
            .variant
            .function
            .to_string()
            .into_bytes();
        text.extend(sizes.map(|size| size.leading_zeros() as u8));
        disk.key(&text, "autotune")
    }
}

/// What the device runs for `plan`.
fn code(plan: &Plan) -> Vec<(String, [u32; 3])> {
    let each = |dispatch: &Dispatch| (dispatch.variant.function.to_string(), dispatch.group);
    plan.dispatches().iter().map(each).collect()
}
