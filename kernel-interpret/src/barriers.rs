//! Barriers: what they tell the race detector, and finding a live item that skips one.

use crate::Hazard;
use crate::interpreter::{Interpreter, ItemList};
use lanefold_ir::Location;

/// A work-group barrier that some live items did not reach. That is fine if they now stop.
#[derive(Debug)]
pub(super) struct Skip {
    location: Location,
    /// The items that did reach it.
    reached: ItemList,
}

impl Interpreter<'_, '_> {
    /// A work-group barrier that `items` reach. Any other live item must stop before it meets them
    /// again, comes to another barrier, or runs to the kernel's end.
    pub(super) fn group_barrier(&mut self, location: Location, items: &[usize]) {
        self.report_skip(items);
        let live = |&&item: &&usize| self.is_live(item);
        let known = matches!(&self.skip, Some(skip) if skip.reached == items);
        if !known && self.members.iter().filter(live).count() > items.len() {
            self.skip = Some(Skip {
                location,
                reached: items.to_vec(),
            });
        }
        if let Some(races) = &mut self.races {
            races.order.group_barrier();
        }
    }

    /// `items` run together again.
    pub(super) fn joined(&mut self, items: &[usize]) {
        let Some(skip) = &self.skip else { return };
        let reached = |item: &usize| skip.reached.binary_search(item).is_ok();
        if items.iter().any(reached) {
            self.report_skip(items);
        }
    }

    /// Reports the first of `items` that has skipped a barrier.
    pub(super) fn report_skip(&mut self, items: &[usize]) {
        let Some(skip) = &self.skip else { return };
        let skipped = |item: &&usize| skip.reached.binary_search(item).is_err();
        if let Some(&item) = items.iter().find(skipped) {
            self.report(Hazard::SkippedBarrier {
                location: skip.location,
                reached: self.geometry.global_id(self.group, skip.reached[0]),
                skipped: self.geometry.global_id(self.group, item),
            });
            self.skip = None;
        }
    }

    /// A barrier among `team` alone.
    pub(super) fn lane_barrier(&mut self, team: &[usize]) {
        if let Some(races) = &mut self.races {
            races.order.lane_barrier(team);
        }
    }
}
