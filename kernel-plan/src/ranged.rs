//! Plans that hold for a range of arguments, so that a kernel which is launched with a new index
//! each time is not planned each time.
//!
//! When two launches in a row are planned that differ only in arguments passed by value, the planner
//! proves the second again with each of those anywhere in an aligned block around its value. It
//! keeps the largest block that leaves the dispatches as they are. The search for a data race needs
//! the exact arguments, so a kernel gets such a plan only if it plainly has none.

use lanefold_ir::Role;
use lanefold_passes::launch::ParamRange;

use crate::context::PlanContext;

/// The most ranged plans to keep, since a launch searches them in turn.
const MAX_PLANS: usize = 64;
/// How often in a row the search for a block may fail before a kernel stops paying for it.
const MAX_FAILURES: u32 = 8;
/// The logarithms of the smallest block that is worth keeping, and of the largest.
const BLOCKS: std::ops::RangeInclusive<u32> = 2..=30;

/// The ranged plans of one kernel.
#[derive(Debug, Default)]
pub(crate) struct RangedPlans {
    /// The least and the greatest of each word of the key, and the plan's place in the cache.
    plans: Vec<(Box<[[u64; 2]]>, usize)>,
    /// The key of the last launch that was planned.
    last: Vec<u64>,
    failures: u32,
}

impl RangedPlans {
    /// The place of a plan that holds for `key`.
    pub fn find(&self, key: &[u64]) -> Option<usize> {
        let holds = |words: &[[u64; 2]]| {
            let within = |(word, [least, most]): (&u64, &[u64; 2])| least <= word && word <= most;
            words.len() == key.len() && key.iter().zip(words).all(within)
        };
        Some(self.plans.iter().rfind(|plan| holds(&plan.0))?.1)
    }

    pub fn clear(&mut self) {
        self.plans.clear();
    }

    /// Notes that `key` was planned, and gives the positions of the words in which it differs from
    /// the key before, if all are arguments that may range. `first` is the position of the first
    /// parameter.
    pub fn varying(&mut self, context: &PlanContext, key: &[u64], first: usize) -> Vec<usize> {
        let last = std::mem::replace(&mut self.last, key.to_vec());
        let may_range = |&at: &usize| {
            let param = context.properties.key.get(at.checked_sub(first)?)?;
            let param = &context.kernel.params[*param];
            (param.role == Role::Value && param.ty.bits() >= 32 && key[at] < 1 << BLOCKS.end())
                .then_some(at)
        };
        if last.len() != key.len() || self.failures >= MAX_FAILURES {
            return Vec::new();
        }
        let changed: Vec<usize> = (0..key.len()).filter(|&at| key[at] != last[at]).collect();
        changed
            .iter()
            .map(may_range)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    /// Keeps the plan at `place`, for `key` with each of the words `varying` in its `ranges`.
    pub fn insert(&mut self, key: &[u64], varying: &[usize], ranges: &[ParamRange], place: usize) {
        let mut words: Box<[[u64; 2]]> = key.iter().map(|&word| [word; 2]).collect();
        for (&at, (_, range)) in varying.iter().zip(ranges) {
            words[at] = [*range.start(), *range.end()];
        }
        if self.plans.len() == MAX_PLANS {
            self.plans.remove(0);
        }
        self.plans.push((words, place));
        self.failures = 0;
    }

    pub fn note_failure(&mut self) {
        self.failures += 1;
    }
}

/// The largest aligned blocks around the values of `params` for which `attempt` gives something.
pub(crate) fn widest<T>(
    params: &[usize],
    scalars: &[u64],
    mut attempt: impl FnMut(&[ParamRange]) -> Option<T>,
) -> Option<(Vec<ParamRange>, T)> {
    let (mut least, mut most, mut best) = (*BLOCKS.start(), *BLOCKS.end(), None);
    // The smallest goes first, since most searches that fail do so there.
    let mut size = least;
    while least <= most {
        let low = (1 << size) - 1;
        let block = |&param: &usize| (param, scalars[param] & !low..=scalars[param] | low);
        let ranges: Vec<ParamRange> = params.iter().map(block).collect();
        match attempt(&ranges) {
            Some(found) => (least, best) = (size + 1, Some((ranges, found))),
            None => most = size - 1,
        }
        size = least.midpoint(most);
    }
    best
}
