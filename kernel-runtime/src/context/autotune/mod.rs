//! Finds the fastest [`Settings`] for a hot kernel, by timing the launches that the program makes anyway.
//!
//! Each class of launch has a search of its own. Once it has run for long enough, another thread plans
//! and compiles a *challenger*: the best settings so far, with one more change. Launches then take turns
//! between the two, and the faster is kept. Every candidate gives the same results.

mod candidate;
mod trial;

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use lanefold_plan::{BufferFacts, MAX_VARIANTS, NdRange, Plan, Settings};

use super::Context;
use super::launch::Choice;
use super::programs::Urgency;
use super::timers::Stopwatch;
use crate::Result;
use crate::call::Call;
use crate::compiling::Task;
use candidate::{Candidate, Proposal, Request};
use trial::Trial;

/// A launch of fewer items is not worth the look-up.
const FEWEST_ITEMS: u64 = 1 << 10;
/// The launches of a class before one is timed.
const WARM_UP: u64 = 8;
/// The times of a launch that is tuned. A shorter one is mostly the cost of launching, and a longer one
/// could run into the system's limit if a challenger were far slower.
const TIMES: std::ops::Range<Duration> = Duration::from_micros(20)..Duration::from_millis(25);
/// How long a class must have run in all.
const HOT: Duration = Duration::from_millis(100);
/// The most classes of one kernel that are followed.
const MAX_CLASSES: usize = 64;

/// Which launches are tuned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Autotuning {
    Off,
    Hot,
    /// However small they are, for a test.
    All,
}

/// The state of one class of launch.
#[derive(Default)]
pub(crate) struct Search {
    launches: u64,
    /// The fastest so far, unless that is the planner's own.
    best: Option<Candidate>,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Cold,
    Timed(Stopwatch),
    Preparing(Receiver<Proposal>),
    /// The challenger, the number of the change to try after it, and the times so far.
    Racing(Box<Candidate>, usize, Trial),
    Settled,
}

impl Search {
    /// Takes in the times and the candidate that have come. If it is time to prepare a challenger, it
    /// gives the number of the first change to try.
    fn advance(&mut self, autotuning: Autotuning) -> Option<usize> {
        self.launches += 1;
        let (stage, next) = match std::mem::take(&mut self.stage) {
            Stage::Timed(stopwatch) => match stopwatch.get() {
                Some(_) if autotuning == Autotuning::All => (Stage::Settled, Some(0)),
                Some(time) if !TIMES.contains(time) => (Stage::Settled, None),
                Some(time) if time.mul_f64(self.launches as f64) >= HOT => {
                    (Stage::Settled, Some(0))
                }
                _ => (Stage::Timed(stopwatch), None),
            },
            Stage::Preparing(receiver) => match receiver.try_recv() {
                Ok(Proposal::Challenger(challenger, next)) => (
                    Stage::Racing(Box::new(challenger), next, Trial::default()),
                    None,
                ),
                Ok(Proposal::Remembered(best)) => {
                    self.best = Some(best);
                    (Stage::Settled, None)
                }
                Err(TryRecvError::Empty) => (Stage::Preparing(receiver), None),
                Err(TryRecvError::Disconnected) => (Stage::Settled, None),
            },
            Stage::Racing(challenger, next, trial) => match trial.verdict() {
                None => (Stage::Racing(challenger, next, trial), None),
                Some(has_won) => {
                    self.best = has_won.then_some(*challenger).or(self.best.take());
                    (Stage::Settled, Some(next))
                }
            },
            stage => (stage, None),
        };
        self.stage = stage;
        next
    }

    /// Who runs the next launch, and whether it should be timed.
    fn turn(&mut self) -> (Option<&mut Candidate>, bool) {
        match &mut self.stage {
            Stage::Cold => (None, self.launches > WARM_UP),
            Stage::Racing(challenger, _, trial) => match trial.is_challengers_turn() {
                Some(true) => (Some(challenger), true),
                turn => (self.best.as_mut(), turn.is_some()),
            },
            _ => (self.best.as_mut(), false),
        }
    }

    /// For the launch that [`turn`](Self::turn) wanted timed.
    fn stopwatch(&mut self) -> Stopwatch {
        let stopwatch = Stopwatch::default();
        match &mut self.stage {
            Stage::Racing(_, _, trial) => trial.add(stopwatch.clone()),
            stage => *stage = Stage::Timed(stopwatch.clone()),
        }
        stopwatch
    }
}

impl Context {
    /// May replace the planner's `choice`, and the programs of the current launch with it. It gives
    /// `false` if the launch must start again, because the kernel's programs have changed.
    #[inline]
    pub(super) fn autotune(
        &mut self,
        choice: &mut Choice,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
    ) -> Result<bool> {
        let is_small = choice.cost.items < FEWEST_ITEMS && self.autotuning == Autotuning::Hot;
        if is_small || !choice.plan.is_interchangeable() {
            return Ok(true);
        }
        let (class, searches) = (choice.cost.class, &mut self.kernel(call.source).searches);
        if searches.len() == MAX_CLASSES && !searches.contains_key(&class) {
            return Ok(true);
        }
        let search = searches.entry(class).or_default();
        if let (Stage::Settled, None) = (&search.stage, &search.best) {
            return Ok(true);
        }
        let mut search = std::mem::take(search);
        let outcome = self.search(&mut search, choice, range, call, buffers);
        self.kernel(call.source).searches.insert(class, search);
        outcome
    }

    fn search(
        &mut self,
        search: &mut Search,
        choice: &mut Choice,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
    ) -> Result<bool> {
        if let Some(next) = search.advance(self.autotuning) {
            let best = search
                .best
                .as_ref()
                .map_or(Settings::default(), |it| it.settings);
            search.stage = self.propose(best, next, &choice.plan, range, call, buffers);
        }
        self.provisional_launches += u64::from(!matches!(search.stage, Stage::Settled));
        let (candidate, mut is_timed) = search.turn();
        let other = candidate.map(|it| it.plan(&choice.plan, range, &call.scalars, buffers));
        match other {
            None => {}
            Some(Some(plan)) if self.load_programs(call.source, &plan) => {
                *choice = self.choice(plan, call)
            }
            Some(_) if self.adopt_finished()? => return Ok(false),
            Some(plan) => {
                is_timed = false;
                let is_coming = plan.is_some_and(|plan| {
                    self.compile_later(&plan, range, call, Urgency::Optional)
                        == Some(Urgency::Optional)
                });
                if let (false, Stage::Racing(.., trial)) = (is_coming, &mut search.stage) {
                    trial.concede();
                }
            }
        }
        choice.stopwatch = is_timed.then(|| search.stopwatch());
        Ok(true)
    }

    /// Has another thread look for a challenger among the changes from `next` on.
    fn propose(
        &mut self,
        best: Settings,
        next: usize,
        plan: &Plan,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
    ) -> Stage {
        let kernel = &self.kernels[&call.source];
        // A kernel that reaches its limit of programs has to compile those in use again.
        if kernel.programs.len() > MAX_VARIANTS / 2 {
            return Stage::Settled;
        }
        let request = Request {
            source: call.source,
            function: kernel.function.clone(),
            profile: self.profile.clone(),
            per_group_size: self.compiles_group_size(),
            plan: plan.clone(),
            range: *range,
            scalars: call.scalars.to_vec(),
            buffers: buffers.to_vec(),
        };
        let (sender, receiver) = mpsc::channel();
        self.compiler.start([Task::Other(Box::new(move |compiler| {
            if let Some(proposal) = request.propose(compiler, best, next) {
                // The device may have closed.
                let _ = sender.send(proposal);
            }
        }))]);
        Stage::Preparing(receiver)
    }
}
