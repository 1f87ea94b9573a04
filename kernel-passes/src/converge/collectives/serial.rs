//! Folds through shared memory. The team's leader combines everything, which on a CPU is less work
//! than sharing it out, and needs two barriers whatever the size. Where only item 0 runs loops
//! cheaply, it does so for every team, if the operator allows.

use super::exchange::holds;
use super::scratch::Table;
use super::tree_walk::TreeWalk;
use super::{CollectiveLowering, Extent, Participants, and, number};
use lanefold_ir::{BinaryOp, Builder, CompareOp, Exit, Fold, Scalar, UnaryOp, Value, Values};

/// Says whether the item at a position takes part.
pub(super) type Roll<'r> = &'r dyn Fn(&mut Builder<'_>, Value) -> Value;

/// A team whose values are in a table, by position in the work-group.
pub(super) struct TeamTable<'r> {
    pub table: &'r Table,
    pub leader: Value,
    /// The team lies in an aligned run of this many positions.
    pub span: u32,
    pub active: Option<Value>,
    pub takes_part: Roll<'r>,
}

impl CollectiveLowering<'_> {
    pub(super) fn serial_lane_fold(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let members = self.members(b, participants);
        if let (Some(mask), true) = (members, self.delegates(b, fold)) {
            return self.chained_fold(b, participants, mask, fold, extent);
        }
        let table = self.table(b, self.config.items(), &b.scalars(&fold.values));
        let position = self.config.position(b);
        table.store(b, position, &fold.values);
        self.publish(b);
        let first = self.first_position(b);
        let leader = self.leading_lane(b, participants.team, members);
        let takes_part = |b: &mut Builder<'_>, position: Value| match members {
            Some(mask) => {
                let lane = b.binary(BinaryOp::Sub, position, first);
                holds(b, mask, lane)
            }
            None => b.bool(true),
        };
        let row = TeamTable {
            table: &table,
            leader: b.binary(BinaryOp::Add, first, leader),
            span: self.span(participants.team),
            active: participants.active,
            takes_part: &takes_part,
        };
        self.serial_fold(b, &row, fold, extent)
    }

    pub(super) fn serial_fold(
        &mut self,
        b: &mut Builder<'_>,
        row: &TeamTable<'_>,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let position = self.config.position(b);
        let first = b.compare(CompareOp::Eq, position, row.leader);
        let delegates = self.delegates(b, fold);
        let whole = row.span == self.config.items();
        let walk = |b: &mut Builder<'_>, leader: Value| {
            let first = match whole {
                true => number(b, 0),
                false => b.binary_with(BinaryOp::And, leader, (!(row.span - 1)).into()),
            };
            let walk = TreeWalk {
                lowering: self,
                row,
                fold,
                extent,
                delegates,
                first,
            };
            let total = walk.run(b);
            if extent == Extent::All {
                row.table.store(b, leader, &total);
            }
        };
        if !delegates {
            let leads = and(b, row.active, first);
            b.when(leads, |b| walk(b, position));
        } else if whole {
            self.for_each_run(b, row.span, |b, _| walk(b, row.leader));
        } else {
            // Non-contiguous teams are chained, so each of these is led by its first lane.
            self.for_each_run(b, row.span, walk);
        }
        self.publish(b);
        match extent {
            Extent::All => row.table.load(b, row.leader),
            Extent::Inclusive => row.table.load(b, position),
            Extent::Exclusive(init) => {
                let before = row.table.load(b, position);
                let follows = b.unary(UnaryOp::Not, first);
                self.combine_if(b, fold, follows, [init, &before, init])
            }
        }
    }

    /// Whether item 0 applies the operator for every team.
    fn delegates(&self, b: &Builder<'_>, fold: &Fold) -> bool {
        self.config.serialize_on_item_zero && self.can_run_on_any_item(b, fold)
    }

    /// Has item 0 run `body` on the first position of each aligned run of `span`.
    pub(super) fn for_each_run(
        &self,
        b: &mut Builder<'_>,
        span: u32,
        body: impl FnOnce(&mut Builder<'_>, Value),
    ) {
        let position = self.config.position(b);
        let works = b.compare_with(CompareOp::Eq, position, 0);
        b.when(works, |b| {
            b.count(Scalar::U32, self.config.items().into(), span.into(), body);
        });
    }

    /// A fold of non-contiguous teams, which may interleave. Each of the `members` names the one before
    /// it, or else itself, and item 0 makes inclusive scans of all those chains in one pass.
    fn chained_fold(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        members: Value,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let items = self.config.items();
        let table = self.table(b, items, &b.scalars(&fold.values));
        let links = table.followed_by(b, items, &[Scalar::U32]);
        let (position, first) = (self.config.position(b), self.first_position(b));
        let highest = |b: &mut Builder<'_>, mask: Value| {
            let lane = self.highest(b, mask);
            b.binary(BinaryOp::Add, first, lane)
        };
        let earlier = self.below(b, members);
        let follows = b.compare_with(CompareOp::Ne, earlier, 0);
        let follows = and(b, participants.active, follows);
        let previous = highest(b, earlier);
        let previous = b.select(follows, previous, position);
        let source = match extent {
            Extent::All => highest(b, members),
            Extent::Inclusive => position,
            Extent::Exclusive(_) => previous,
        };
        table.store(b, position, &fold.values);
        links.store(b, position, &[previous]);
        self.publish(b);
        self.for_each_run(b, 1, |b, slot| {
            let previous = links.load(b, slot)[0];
            let linked = b.compare(CompareOp::Ne, previous, slot);
            b.when(linked, |b| {
                let (total, own) = (table.load(b, previous), table.load(b, slot));
                let next = self.apply(b, fold, &total, &own);
                table.store(b, slot, &next);
            });
        });
        self.publish(b);
        let found = table.load(b, source);
        match extent {
            Extent::Exclusive(init) => self.combine_if(b, fold, follows, [init, &found, init]),
            _ => found,
        }
    }
}

/// A loop over `start..end` that carries values, from `init`.
pub(super) fn count(
    b: &mut Builder<'_>,
    start: Value,
    end: Value,
    init: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Values,
) -> Values {
    let types = b.types(init);
    let init: Values = [start].into_iter().chain(init.iter().copied()).collect();
    b.repeat(&init, &types, |b, label, params| {
        let (index, carried) = (params[0], &params[1..]);
        let done = b.compare(CompareOp::Le, end, index);
        b.exit_if(done, Exit::Break(label, Values::from_slice(carried)));
        let mut next = body(b, index, carried);
        next.insert(0, b.binary_with(BinaryOp::Add, index, 1));
        Exit::Continue(label, next)
    })
}
