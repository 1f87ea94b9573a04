//! Finds data races on buffers that a launch is sure to have.
//!
//! It reports a race only with a *witness*: two items that both reach an access to one element
//! whatever the buffers hold, with no barrier or atomic to order them. It runs a sample of the items
//! without their data, and so can miss a race.
//!
//! A plan serves every launch that agrees on the scalars in its key, but another scalar may decide a
//! race, as `n` does in `if i < n { y[0] += 1 }`. So there are two steps:
//!
//! 1. [`RaceSuspects::find`] runs once for a plan. It gives pairs of items, each with the condition
//!    on the other scalars under which they seem to collide. Most kernels have none.
//! 2. [`RaceSuspects::check`] runs for each launch. If a pair's condition holds, it runs those two
//!    items again with every scalar known, and that run alone decides.
//!
//! | File | Job |
//! |---|---|
//! | `survey.rs` | says which buffers need watching |
//! | `sample.rs`, `launch.rs` | choose the items, and give their ids |
//! | `trace/`, `terms.rs` | run an item on symbolic values |
//! | `collisions.rs` | compares the items' accesses |
//! | `unchanged.rs` | says whether a store may leave an element as it was |
//! | `race.rs` | words the error |

mod collisions;
mod launch;
mod race;
mod sample;
mod survey;
mod terms;
mod trace;
mod unchanged;

use launch::{Item, Launch};
pub use race::Race;
use race::RaceKind;
use survey::{Survey, synchronizes};
use terms::{Kind, TRUE, Term, Terms};
use trace::{Effort, Tracer};

use super::Items;
use lanefold_ir::{Constant, Function, Scalar};

/// How many sets of scalars a plan remembers to be safe, such as the colours of a sweep.
const REMEMBERED: usize = 8;
/// The most pairs to run again for one launch.
const TRIALS: usize = 2;
/// How often a plan's pairs may prove harmless, before later launches stop paying for them.
const FALSE_ALARMS: usize = 16;

/// The pairs of items that may race in the launches of one plan.
#[derive(Debug, Default)]
pub struct RaceSuspects(Option<Box<Suspects>>);

#[derive(Debug)]
struct Suspects {
    survey: Survey,
    start: Vec<u64>,
    extents: Vec<u64>,
    group: Vec<u64>,
    subgroup_width: Option<u32>,
    /// Each with its condition, in `terms`.
    pairs: Vec<([Item; 2], Term)>,
    terms: Terms,
    /// The values of `terms`. It is kept for its allocation.
    values: Vec<Option<Constant>>,
    /// The positions of the scalars that the conditions read.
    params: Vec<usize>,
    /// Lists of values of those, one after another, for which no condition holds.
    safe: Vec<u64>,
    /// All the scalars of the last launch that was a false alarm.
    last_false_alarm: Option<Vec<u64>>,
    false_alarms: usize,
}

impl RaceSuspects {
    /// Whether each item plainly keeps to elements of its own, whatever the unknown parameters are.
    pub fn are_ruled_out(kernel: &Function, items: Items<'_>) -> bool {
        Survey::of(kernel, items).watched.is_empty()
    }

    /// Analyses a kernel that has no variables, and whose accesses are not vectorised.
    pub fn find(kernel: &Function, items: Items<'_>, subgroup_width: Option<u32>) -> Self {
        let survey = Survey::of(kernel, items);
        if survey.watched.is_empty() || items.extents.iter().all(|&extent| extent == 1) {
            return Self(None);
        }
        let launch = Launch {
            items,
            subgroup_width,
        };
        let mut tracer = Tracer::new(kernel, &survey, launch, Effort::Sample);
        sample::run_sample(&mut tracer, launch, survey.sees_groups);
        let (mut pairs, mut conditions) = (Vec::new(), Vec::new());
        for collision in collisions::find(&mut tracer, launch) {
            let mut pair = [collision.store, collision.other].map(|it| tracer.items[it.item]);
            pair.sort_unstable();
            if let Some(place) = pairs.iter().position(|&other| other == pair) {
                conditions[place] = tracer.terms.or(conditions[place], collision.condition);
            } else {
                pairs.push(pair);
                conditions.push(collision.condition);
            }
        }
        if pairs.is_empty() {
            return Self(None);
        }
        let terms = tracer.terms.extract(&mut conditions);
        let params = terms.params();
        Self(Some(Box::new(Suspects {
            survey,
            start: items.start.to_vec(),
            extents: items.extents.to_vec(),
            group: items.group.to_vec(),
            subgroup_width,
            pairs: pairs.into_iter().zip(conditions).collect(),
            values: Vec::with_capacity(terms.len()),
            terms,
            safe: Vec::with_capacity(REMEMBERED * params.len()),
            params,
            last_false_alarm: None,
            false_alarms: 0,
        })))
    }

    /// Checks one launch of the plan, given the bits of all its scalars. It allocates only if a
    /// pair's condition holds.
    ///
    /// # Errors
    /// A race that the launch is sure to have.
    #[inline]
    pub fn check(&mut self, kernel: &Function, scalars: &[u64]) -> Result<(), Box<Race>> {
        match &mut self.0 {
            Some(suspects) => suspects.check(kernel, scalars),
            None => Ok(()),
        }
    }
}

impl Suspects {
    fn check(&mut self, kernel: &Function, scalars: &[u64]) -> Result<(), Box<Race>> {
        let (deciding, count) = (self.params.iter().map(|&at| scalars[at]), self.params.len());
        let is_this = |values: &[u64]| values.iter().copied().eq(deciding.clone());
        if self.safe.chunks(count.max(1)).any(is_this)
            || self.last_false_alarm.as_deref() == Some(scalars)
            || self.false_alarms >= FALSE_ALARMS
        {
            return Ok(());
        }
        let argument = |kind: Kind, ty: Scalar| match kind {
            Kind::Param(position) => Some(Constant::new(ty, scalars[position])),
            _ => None,
        };
        self.terms.evaluate(argument, &mut self.values);
        let holds = |pair: &&([Item; 2], Term)| {
            terms::value(pair.1, &self.values) == Some(Constant::bool(true))
        };
        let before = self.false_alarms;
        for &(pair, _) in self.pairs.iter().filter(holds).take(TRIALS) {
            self.confirm(kernel, scalars, pair)?;
            self.false_alarms += 1;
        }
        if self.false_alarms > before {
            self.last_false_alarm = Some(scalars.to_vec());
        } else if self.safe.len() < REMEMBERED * count {
            self.safe.extend(deciding);
        }
        Ok(())
    }

    #[cold]
    fn confirm(
        &self,
        kernel: &Function,
        scalars: &[u64],
        pair: [Item; 2],
    ) -> Result<(), Box<Race>> {
        let params: Vec<Option<u64>> = scalars.iter().copied().map(Some).collect();
        let launch = Launch {
            items: Items {
                start: &self.start,
                extents: &self.extents,
                group: &self.group,
                order: kernel.attributes.order,
                params: &params,
            },
            subgroup_width: self.subgroup_width,
        };
        let mut tracer = Tracer::new(kernel, &self.survey, launch, Effort::Confirm);
        for item in pair {
            tracer.run(item);
        }
        let collisions = collisions::find(&mut tracer, launch);
        let Some(collision) = collisions.iter().find(|it| it.condition == TRUE) else {
            return Ok(());
        };
        let accesses = [collision.store, collision.other];
        Err(Box::new(Race {
            kind: collision.kind,
            buffer: kernel[collision.store.address.memory].name.clone(),
            offset: collision.store.address.offset,
            items: accesses.map(|it| launch.global_id(&tracer.items[it.item])),
            locations: accesses.map(|it| it.inst.location),
        }))
    }
}
