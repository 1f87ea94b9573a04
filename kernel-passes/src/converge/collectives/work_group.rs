//! Collectives of the whole work-group.

use super::scratch::{Table, shared_words};
use super::serial::{TeamTable, count};
use super::{CollectiveLowering, Extent, Participants, and, number, select_each};
use lanefold_ir::{
    AtomicOp, BinaryOp, Builder, CompareOp, Exit, Fold, Label, MemoryOrder, Op, Scalar, Team,
    Value, Values,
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

impl CollectiveLowering<'_> {
    /// A vote with one barrier. Three flags are used in rotation: while one is set, the one before
    /// may still be read, and the one after is cleared.
    pub(super) fn group_any(&mut self, b: &mut Builder<'_>, p: Value) -> Value {
        let add = || {
            (
                shared_words(b, "votes", 3, true),
                b.function.add_var(Scalar::U32),
            )
        };
        let (boxes, turn) = *self.votes.get_or_insert_with(add);
        let now = b.get(turn);
        let (zero, one) = (number(b, 0), number(b, 1));
        let wraps = b.compare_with(CompareOp::Eq, now, 2);
        let next = b.binary(BinaryOp::Add, now, one);
        let next = b.select(wraps, zero, next);
        b.set(turn, next);
        let position = self.config.position(b);
        let empties = b.compare(CompareOp::Eq, position, zero);
        b.when(empties, |b| b.store(boxes, next, zero));
        let cast = Op::Atomic {
            op: AtomicOp::Store,
            memory: boxes,
            index: now,
            operands: Values::from_slice(&[one]),
            order: MemoryOrder::Relaxed,
        };
        b.when(p, |b| b.effect(cast));
        self.barrier(b);
        let votes = b.load(Scalar::U32, boxes, now);
        b.compare(CompareOp::Ne, votes, zero)
    }

    fn post(&mut self, b: &mut Builder<'_>, active: Option<Value>, values: &[Value]) -> Posted {
        let items = self.config.items();
        let table = self.table(b, items, &b.scalars(values));
        let position = self.config.position(b);
        table.store(b, position, values);
        let present = active.map(|active| {
            let present = table.followed_by(b, items, &[Scalar::Bool]);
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
        let zero = number(b, 0);
        let Some(present) = &posted.present else {
            return zero;
        };
        let found = present.followed_by(b, 1, &[Scalar::U32]);
        let last = u64::from(self.config.items()) - 1;
        let position = self.config.position(b);
        let searches = b.compare(CompareOp::Eq, position, zero);
        b.when(searches, |b| {
            let step = |b: &mut Builder<'_>, label: Label, at: &[Value]| {
                let here = posted.takes_part(b, at[0]);
                let ends = b.compare_with(CompareOp::Eq, at[0], last);
                let stops = b.binary(BinaryOp::Or, here, ends);
                b.exit_if(stops, Exit::Break(label, Values::from_slice(at)));
                let next = b.binary_with(BinaryOp::Add, at[0], 1);
                Exit::Continue(label, Values::from_slice(&[next]))
            };
            let leader = b.repeat(&[zero], &[Scalar::U32.into()], step);
            found.store(b, zero, &leader);
        });
        self.publish(b);
        found.load(b, zero)[0]
    }

    pub(super) fn group_leader(&mut self, b: &mut Builder<'_>, active: Option<Value>) -> Value {
        let mut leader = number(b, 0);
        if active.is_some() {
            let posted = self.post(b, active, &[]);
            leader = self.find_leader(b, &posted);
        }
        let position = self.config.position(b);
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
        let posted = self.post(b, active, values);
        let fallback = match or_leader {
            true => self.find_leader(b, &posted),
            false => self.config.position(b),
        };
        let inside = b.compare_with(CompareOp::Lt, from, self.config.items().into());
        let source = b.cast(Scalar::U32, from);
        let source = b.select(inside, source, fallback);
        let present = posted.takes_part(b, source);
        let source = b.select(present, source, fallback);
        posted.values.load(b, source)
    }

    pub(super) fn group_fold(
        &mut self,
        b: &mut Builder<'_>,
        active: Option<Value>,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        if self.config.parallel && self.config.lanes.is_some() {
            return self.staged_fold(b, active, fold, extent);
        }
        let posted = self.post(b, active, &fold.values);
        let row = TeamTable {
            table: &posted.values,
            leader: self.find_leader(b, &posted),
            span: self.config.items(),
            active,
            takes_part: &|b, slot| posted.takes_part(b, slot),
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
        let participants = Participants {
            team: Team::Chunk(self.step()),
            active,
        };
        if self.config.items() == self.step() {
            return self.lane_fold(b, participants, fold, extent);
        }
        let reduces = extent == Extent::All;
        let inner = if reduces { extent } else { Extent::Inclusive };
        let own = self.lane_fold(b, participants, fold, inner);
        let (any, before) = self.other_subgroups(b, participants, fold, &own, reduces);
        match extent {
            Extent::All => before,
            Extent::Inclusive => self.combine_if(b, fold, any, [&before, &own, &own]),
            Extent::Exclusive(init) => {
                let init = self.combine_if(b, fold, any, [init, &before, init]);
                self.make_exclusive(b, participants, fold, &init, &own)
            }
        }
    }

    /// Whether `all` the subgroups, or else those before the caller's, have a member, and their
    /// total. The highest member of each holds that subgroup's in `own`.
    fn other_subgroups(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        own: &[Value],
        all: bool,
    ) -> (Value, Values) {
        let subgroups = self.config.items() / self.step();
        let members = self.members(b, participants);
        let totals = self.table(b, subgroups, &b.scalars(own));
        let posted = Posted {
            present: members.map(|_| totals.followed_by(b, subgroups, &[Scalar::Bool])),
            values: totals,
        };
        let position = self.config.position(b);
        let subgroup = b.binary_with(BinaryOp::Shr, position, self.step().ilog2().into());
        let last = match members {
            Some(mask) => self.highest(b, mask),
            None => number(b, self.step() - 1),
        };
        let lane = self.lane(b);
        let posts = b.compare(CompareOp::Eq, lane, last);
        b.when(posts, |b| {
            posted.values.store(b, subgroup, own);
            if let (Some(present), Some(active)) = (&posted.present, participants.active) {
                present.store(b, subgroup, &[active]);
            }
        });
        self.publish(b);

        let read = |b: &mut Builder<'_>, slot: Value| {
            let earlier = (!all).then(|| b.compare(CompareOp::Lt, slot, subgroup));
            let present = posted.takes_part(b, slot);
            let mut entry = posted.values.load(b, slot);
            entry.insert(0, and(b, earlier, present));
            entry
        };
        let add = |b: &mut Builder<'_>, slot: Value, total: &[Value]| {
            let entry = read(b, slot);
            let (both, alone) = match members {
                // A subgroup that counts then follows one that does.
                None => (entry[0], Values::from_slice(&total[1..])),
                Some(_) => (
                    b.binary(BinaryOp::And, total[0], entry[0]),
                    select_each(b, total[0], &total[1..], &entry[1..]),
                ),
            };
            let mut next = self.combine_if(b, fold, both, [&total[1..], &entry[1..], &alone]);
            next.insert(0, b.binary(BinaryOp::Or, total[0], entry[0]));
            next
        };
        let [zero, start, end] = [0, 1, subgroups].map(|n| number(b, n));
        let first = read(b, zero);
        let mut total = count(b, start, end, &first, add);
        (total.remove(0), total)
    }
}
