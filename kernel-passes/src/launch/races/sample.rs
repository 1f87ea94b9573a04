//! Chooses the items to run, among which any regular pattern of collisions is likely to show.
//!
//! They are a few *anchors*, and for each anchor the items that are likeliest to collide with it.

use super::trace::{Access, Tracer};
use super::{Item, Launch};
use lanefold_ir::MAX_RANK;

/// The most items to run.
const ITEMS: usize = 32;
/// How many of an anchor's first accesses are looked at.
const ACCESSES: usize = 12;

/// A step from one item to another, by index.
type Step = [i128; MAX_RANK];

pub(super) fn run_sample(tracer: &mut Tracer<'_>, launch: Launch<'_>, sees_groups: bool) {
    let (extents, rank) = (launch.items.extents, launch.items.rank());
    let at = |index: fn(u64) -> u64| -> Item {
        std::array::from_fn(|axis| extents.get(axis).map_or(0, |&extent| index(extent)))
    };
    let (first, middle) = (at(|_| 0), at(|extent| extent / 2));
    // The second is the first that a stencil's guard lets through.
    let (second, last) = (at(|extent| 1.min(extent - 1)), at(|extent| extent - 1));
    let mut sampler = Sampler { tracer, extents };
    for anchor in [first, second, middle, last] {
        sampler.tracer.run(anchor);
    }
    for anchor in [first, second, middle] {
        let neighbours: [Option<usize>; MAX_RANK] =
            std::array::from_fn(|axis| sampler.run(anchor, along(axis, 1)));
        for step in sampler.steps_to_partners(anchor, &neighbours[..rank]) {
            sampler.run(anchor, step);
            sampler.run(anchor, step.map(|distance| -distance));
        }
    }
    for axis in 0..rank {
        if sees_groups {
            sampler.run(first, along(axis, launch.items.group[axis]));
        }
        for period in sampler.tracer.periods.clone() {
            sampler.run(first, along(axis, period));
            sampler.run(second, along(axis, period));
        }
    }
}

fn along(axis: usize, distance: u64) -> Step {
    let mut step = [0; MAX_RANK];
    step[axis] = distance.into();
    step
}

struct Sampler<'t, 'a> {
    tracer: &'t mut Tracer<'a>,
    extents: &'t [u64],
}

impl Sampler<'_, '_> {
    /// Runs the item that is `step` from `anchor`, if the range has it, and gives its place.
    fn run(&mut self, mut item: Item, step: Step) -> Option<usize> {
        for (axis, distance) in step.into_iter().enumerate().filter(|it| it.1 != 0) {
            let index = u64::try_from(i128::from(item[axis]) + distance).ok()?;
            item[axis] = (index < *self.extents.get(axis)?).then_some(index)?;
        }
        (self.tracer.items.len() < ITEMS).then(|| self.tracer.run(item))
    }

    /// For each store of `anchor` and each of its other accesses, the step that would take the store
    /// to that access's address, if the store's address is linear in the ids.
    fn steps_to_partners(&mut self, anchor: Item, neighbours: &[Option<usize>]) -> Vec<Step> {
        let place = self.tracer.run(anchor);
        let accesses = self.tracer.accesses_of(place);
        let is_store = |access: &&Access<'_>| access.stored.is_some();
        let mut steps = Vec::new();
        for store in accesses.iter().filter(is_store).take(ACCESSES) {
            let distance =
                |to: &Access<'_>| i128::from(to.address.offset) - i128::from(store.address.offset);
            let slope = |(axis, neighbour): (usize, &Option<usize>)| {
                let mut theirs = self.tracer.accesses_of((*neighbour)?).iter();
                let slope = distance(theirs.find(|it| std::ptr::eq(it.inst, store.inst))?);
                (slope != 0).then_some((axis, slope))
            };
            let mut slopes: Vec<_> = neighbours.iter().enumerate().filter_map(slope).collect();
            slopes.sort_by_key(|&(_, slope)| -slope.abs());
            let is_other = |it: &&Access<'_>| {
                it.address.memory == store.address.memory && it.address != store.address
            };
            let others = accesses.iter().filter(is_other).take(ACCESSES);
            steps.extend(others.filter_map(|other| solve(&slopes, distance(other))));
        }
        steps
    }
}

/// The step that moves an address by `distance`, given its slope along each index, steepest first.
fn solve(slopes: &[(usize, i128)], mut distance: i128) -> Option<Step> {
    let mut step = [0; MAX_RANK];
    for &(axis, slope) in slopes {
        step[axis] = distance / slope;
        distance %= slope;
    }
    (distance == 0).then_some(step)
}
