//! Folds through shared memory. The team's leader combines everything in one loop, which on a CPU
//! is less work than a tree, and needs two barriers whatever the size.

use super::exchange::holds;
use super::scratch::Table;
use super::{Extent, Lowering, Site, and};
use crate::{BinaryOp, Builder, CompareOp, Exit, Fold, Label, Scalar, UnaryOp, Value, Values};

/// Says whether the item at a position takes part.
pub(super) type Roll<'r> = &'r dyn Fn(&mut Builder<'_>, Value) -> Value;

/// A team whose values are in a table, by position in the work-group.
pub(super) struct Row<'r> {
    pub table: &'r Table,
    pub leader: Value,
    /// The position after the team's last.
    pub end: Value,
    pub active: Option<Value>,
    pub takes_part: Roll<'r>,
}

impl Lowering<'_> {
    pub(super) fn serial_lane_fold(
        &mut self,
        b: &mut Builder<'_>,
        site: Site,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let members: Option<Value> = self.members(b, site);
        let table: Table = self.table(b, self.machine.items(), &b.types(&fold.values));
        let position: Value = self.machine.position(b);
        table.store(b, position, &fold.values);
        self.publish(b);
        let first: Value = self.first_position(b);
        let leader: Value = self.leading_lane(b, site.team, members);
        let span: u32 = self.span(site.team);
        let last: Value = b.binary_with(BinaryOp::Or, position, (span - 1).into());
        let takes_part = |b: &mut Builder<'_>, position: Value| match members {
            Some(mask) => {
                let lane: Value = b.binary(BinaryOp::Sub, position, first);
                holds(b, mask, lane)
            }
            None => b.bool(true),
        };
        let row: Row<'_> = Row {
            table: &table,
            leader: b.binary(BinaryOp::Add, first, leader),
            end: b.binary_with(BinaryOp::Add, last, 1),
            active: site.active,
            takes_part: &takes_part,
        };
        self.serial_fold(b, &row, fold, extent)
    }

    pub(super) fn serial_fold(
        &mut self,
        b: &mut Builder<'_>,
        row: &Row<'_>,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        let position: Value = self.machine.position(b);
        let first: Value = b.compare(CompareOp::Eq, position, row.leader);
        let leads: Value = and(b, row.active, first);
        b.when(leads, |b: &mut Builder<'_>| {
            let start: Value = b.binary_with(BinaryOp::Add, position, 1);
            let visit = |b: &mut Builder<'_>, slot: Value, total: &[Value]| {
                let takes_part: Value = (row.takes_part)(b, slot);
                let add = |b: &mut Builder<'_>| {
                    let values: Values = row.table.load(b, slot);
                    let next: Values = self.combine(b, fold, total, &values);
                    match extent {
                        Extent::All => {}
                        Extent::Inclusive => row.table.store(b, slot, &next),
                        Extent::Exclusive(_) => row.table.store(b, slot, total),
                    }
                    Exit::Yield(next)
                };
                let skip = |_: &mut Builder<'_>| Exit::Yield(Values::from_slice(total));
                b.if_else(takes_part, add, skip)
            };
            let own: Values = row.table.load(b, position);
            let total: Values = count(b, start, row.end, &own, visit);
            if extent == Extent::All {
                row.table.store(b, position, &total);
            }
        });
        self.publish(b);
        match extent {
            Extent::All => row.table.load(b, row.leader),
            Extent::Inclusive => row.table.load(b, position),
            Extent::Exclusive(init) => {
                let before: Values = row.table.load(b, position);
                let follows: Value = b.unary(UnaryOp::Not, first);
                self.combine_if(b, fold, follows, [init, &before, init])
            }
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
    let types: Vec<Scalar> = b.types(init);
    let init: Values = [start].into_iter().chain(init.iter().copied()).collect();
    b.repeat(
        &init,
        &types,
        |b: &mut Builder<'_>, label: Label, params: &[Value]| {
            let (index, carried): (Value, &[Value]) = (params[0], &params[1..]);
            let done: Value = b.compare(CompareOp::Le, end, index);
            b.exit_if(done, Exit::Break(label, Values::from_slice(carried)));
            let mut next: Values = body(b, index, carried);
            next.insert(0, b.binary_with(BinaryOp::Add, index, 1));
            Exit::Continue(label, next)
        },
    )
}
