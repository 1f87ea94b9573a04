//! Collectives of the whole work-group.

use super::scratch::{Table, shared_words};
use super::serial::{Row, count};
use super::{Extent, Lowering, Site, and, number, select_each};
use crate::{
    AtomicOp, BinaryOp, Builder, CompareOp, Exit, Fold, Label, MemoryId, MemoryOrder, Op, Scalar,
    Team, Value, Values, Var,
};

/// Every item's values in shared memory.
struct Posted {
    values: Table,
    /// Whether each item takes part, unless all do.
    present: Option<Table>,
}

impl Posted {
    fn takes_part(&self, b: &mut Builder<'_>, slot: Value) -> Value {
        match &self.present {
            Some(table) => table.load(b, slot)[0],
            None => b.bool(true),
        }
    }
}

impl Lowering<'_> {
    /// A vote with one barrier. Three boxes take turns: while one is filled, the one before may
    /// still be read, and the one after is emptied.
    pub(super) fn group_any(&mut self, b: &mut Builder<'_>, p: Value) -> Value {
        let add = || {
            (
                shared_words(b, "votes", 3, true),
                b.function.add_var(Scalar::U32),
            )
        };
        let (boxes, turn): (MemoryId, Var) = *self.votes.get_or_insert_with(add);
        let now: Value = b.get(turn);
        let (zero, one): (Value, Value) = (number(b, 0), number(b, 1));
        let wraps: Value = b.compare_with(CompareOp::Eq, now, 2);
        let next: Value = b.binary(BinaryOp::Add, now, one);
        let next: Value = b.select(wraps, zero, next);
        b.set(turn, next);
        let position: Value = self.machine.position(b);
        let empties: Value = b.compare(CompareOp::Eq, position, zero);
        b.when(empties, |b: &mut Builder<'_>| b.store(boxes, next, zero));
        let cast: Op = Op::Atomic {
            op: AtomicOp::Store,
            memory: boxes,
            index: now,
            operands: Values::from_slice(&[one]),
            order: MemoryOrder::Relaxed,
        };
        b.when(p, |b: &mut Builder<'_>| b.effect(cast));
        self.barrier(b);
        let votes: Value = b.load(Scalar::U32, boxes, now);
        b.compare(CompareOp::Ne, votes, zero)
    }

    fn post(&mut self, b: &mut Builder<'_>, active: Option<Value>, values: &[Value]) -> Posted {
        let items: u32 = self.machine.items();
        let table: Table = self.table(b, items, &b.types(values));
        let position: Value = self.machine.position(b);
        table.store(b, position, values);
        let present: Option<Table> = active.map(|active: Value| {
            let present: Table = table.followed_by(b, items, &[Scalar::Bool]);
            present.store(b, position, &[active]);
            present
        });
        self.publish(b);
        Posted {
            values: table,
            present,
        }
    }

    /// The lowest position that takes part, or the last if none does.
    fn find_leader(&mut self, b: &mut Builder<'_>, posted: &Posted) -> Value {
        let zero: Value = number(b, 0);
        let Some(present) = &posted.present else {
            return zero;
        };
        let found: Table = present.followed_by(b, 1, &[Scalar::U32]);
        let last: u64 = u64::from(self.machine.items()) - 1;
        let position: Value = self.machine.position(b);
        let searches: Value = b.compare(CompareOp::Eq, position, zero);
        b.when(searches, |b: &mut Builder<'_>| {
            let step = |b: &mut Builder<'_>, label: Label, at: &[Value]| {
                let here: Value = posted.takes_part(b, at[0]);
                let ends: Value = b.compare_with(CompareOp::Eq, at[0], last);
                let stops: Value = b.binary(BinaryOp::Or, here, ends);
                b.exit_if(stops, Exit::Break(label, Values::from_slice(at)));
                let next: Value = b.binary_with(BinaryOp::Add, at[0], 1);
                Exit::Continue(label, Values::from_slice(&[next]))
            };
            let leader: Values = b.repeat(&[zero], &[Scalar::U32], step);
            found.store(b, zero, &leader);
        });
        self.publish(b);
        found.load(b, zero)[0]
    }

    pub(super) fn group_leader(&mut self, b: &mut Builder<'_>, active: Option<Value>) -> Value {
        let mut leader: Value = number(b, 0);
        if active.is_some() {
            let posted: Posted = self.post(b, active, &[]);
            leader = self.find_leader(b, &posted);
        }
        let position: Value = self.machine.position(b);
        b.compare(CompareOp::Eq, position, leader)
    }

    pub(super) fn group_shuffle(
        &mut self,
        b: &mut Builder<'_>,
        active: Option<Value>,
        values: &[Value],
        from: Value,
        or_leader: bool,
    ) -> Values {
        let posted: Posted = self.post(b, active, values);
        let fallback: Value = match or_leader {
            true => self.find_leader(b, &posted),
            false => self.machine.position(b),
        };
        let inside: Value = b.compare_with(CompareOp::Lt, from, self.machine.items().into());
        let source: Value = b.cast(Scalar::U32, from);
        let source: Value = b.select(inside, source, fallback);
        let present: Value = posted.takes_part(b, source);
        let source: Value = b.select(present, source, fallback);
        posted.values.load(b, source)
    }

    pub(super) fn group_fold(
        &mut self,
        b: &mut Builder<'_>,
        active: Option<Value>,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        if self.machine.parallel && self.machine.lanes.is_some() {
            return self.staged_fold(b, active, fold, extent);
        }
        let posted: Posted = self.post(b, active, &fold.values);
        let row: Row<'_> = Row {
            table: &posted.values,
            leader: self.find_leader(b, &posted),
            span: self.machine.items(),
            active,
            takes_part: &|b: &mut Builder<'_>, slot: Value| posted.takes_part(b, slot),
        };
        self.serial_fold(b, &row, fold, extent)
    }

    /// Each subgroup folds its own values, and then every item adds up the subgroups' totals.
    fn staged_fold(
        &mut self,
        b: &mut Builder<'_>,
        active: Option<Value>,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let site: Site = Site {
            team: Team::Chunk(self.step()),
            active,
        };
        if self.machine.items() == self.step() {
            return self.lane_fold(b, site, fold, extent);
        }
        let reduces: bool = extent == Extent::All;
        let inner: Extent<'_> = if reduces { extent } else { Extent::Inclusive };
        let own: Values = self.lane_fold(b, site, fold, inner);
        let (any, before): (Value, Values) = self.other_subgroups(b, site, fold, &own, reduces);
        match extent {
            Extent::All => before,
            Extent::Inclusive => self.combine_if(b, fold, any, [&before, &own, &own]),
            Extent::Exclusive(init) => {
                let init: Values = self.combine_if(b, fold, any, [init, &before, init]);
                self.make_exclusive(b, site, fold, &init, &own)
            }
        }
    }

    /// Whether `all` the subgroups, or else those before the caller's, have a member, and their
    /// total. The highest member of each holds that subgroup's in `own`.
    fn other_subgroups(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        fold: &Fold,
        own: &[Value],
        all: bool,
    ) -> (Value, Values) {
        let subgroups: u32 = self.machine.items() / self.step();
        let members: Option<Value> = self.members(b, site);
        let totals: Table = self.table(b, subgroups, &b.types(own));
        let posted: Posted = Posted {
            present: members.map(|_: Value| totals.followed_by(b, subgroups, &[Scalar::Bool])),
            values: totals,
        };
        let position: Value = self.machine.position(b);
        let subgroup: Value = b.binary_with(BinaryOp::Shr, position, self.step().ilog2().into());
        let last: Value = match members {
            Some(mask) => self.highest(b, mask),
            None => number(b, self.step() - 1),
        };
        let lane: Value = self.lane(b);
        let posts: Value = b.compare(CompareOp::Eq, lane, last);
        b.when(posts, |b: &mut Builder<'_>| {
            posted.values.store(b, subgroup, own);
            if let (Some(present), Some(active)) = (&posted.present, site.active) {
                present.store(b, subgroup, &[active]);
            }
        });
        self.publish(b);

        let read = |b: &mut Builder<'_>, slot: Value| {
            let earlier: Option<Value> = (!all).then(|| b.compare(CompareOp::Lt, slot, subgroup));
            let present: Value = posted.takes_part(b, slot);
            let mut entry: Values = posted.values.load(b, slot);
            entry.insert(0, and(b, earlier, present));
            entry
        };
        let add = |b: &mut Builder<'_>, slot: Value, total: &[Value]| {
            let entry: Values = read(b, slot);
            let (both, alone): (Value, Values) = match members {
                // A subgroup that counts then follows one that does.
                None => (entry[0], Values::from_slice(&total[1..])),
                Some(_) => (
                    b.binary(BinaryOp::And, total[0], entry[0]),
                    select_each(b, total[0], &total[1..], &entry[1..]),
                ),
            };
            let mut next: Values =
                self.combine_if(b, fold, both, [&total[1..], &entry[1..], &alone]);
            next.insert(0, b.binary(BinaryOp::Or, total[0], entry[0]));
            next
        };
        let [zero, start, end]: [Value; 3] = [0, 1, subgroups].map(|n: u32| number(b, n));
        let first: Values = read(b, zero);
        let mut total: Values = count(b, start, end, &first, add);
        (total.remove(0), total)
    }
}
