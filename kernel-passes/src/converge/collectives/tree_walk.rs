//! The loops in which one item folds a team's table.
//!
//! They nest as a tree, in which each node starts a total of its own, so that a float's error grows
//! as the logarithm of the team's size.

use super::serial::{TeamTable, count};
use super::{CollectiveLowering, Extent, number, select_each};
use lanefold_ir::{BinaryOp, Builder, Exit, Fold, Value, Values};

/// The most children of a node.
const FAN_OUT: u32 = 16;

/// The total of some of a team's values.
#[derive(Clone)]
struct Subtotal {
    /// Whether it has any. If not, `values` mean nothing.
    present: Value,
    values: Values,
}

impl Subtotal {
    fn from_list(list: &[Value]) -> Self {
        Self {
            present: list[0],
            values: Values::from_slice(&list[1..]),
        }
    }

    fn into_list(mut self) -> Values {
        self.values.insert(0, self.present);
        self.values
    }
}

/// The code with which one item folds a team's table.
pub(super) struct TreeWalk<'a> {
    pub lowering: &'a CollectiveLowering<'a>,
    pub row: &'a TeamTable<'a>,
    pub fold: &'a Fold,
    pub extent: Extent<'a>,
    /// Whether item 0 does it for every team.
    pub delegates: bool,
    /// The first position of the team's run.
    pub first: Value,
}

impl TreeWalk<'_> {
    /// Gives the team's total, and leaves a scan's results in the table.
    pub fn run(&self, b: &mut Builder<'_>) -> Values {
        // No grouping changes a simple operation on integers, and drivers vectorise one long loop.
        let is_exact = self.fold.simple_operations().is_some()
            && !b.scalars(&self.fold.values).iter().any(|ty| ty.is_float());
        let mut size = 1;
        while size * FAN_OUT < self.row.span && !is_exact {
            size *= FAN_OUT;
        }
        let (start, children) = (number(b, 0), number(b, self.row.span.div_ceil(size)));
        let nothing = self.nothing(b);
        self.node(b, start, children, size, &nothing).values
    }

    fn nothing(&self, b: &mut Builder<'_>) -> Subtotal {
        let types = b.types(&self.fold.values);
        Subtotal {
            present: b.bool(false),
            values: types.into_iter().map(|ty| b.zero(ty)).collect(),
        }
    }

    /// Totals the node that starts `start` positions into the run, and has `children` of `size`
    /// positions each. In a scan, `before` is the total of all before it.
    fn node(
        &self,
        b: &mut Builder<'_>,
        start: Value,
        children: Value,
        size: u32,
        before: &Subtotal,
    ) -> Subtotal {
        let visit = |b: &mut Builder<'_>, child: Value, earlier: &[Value]| {
            let earlier = Subtotal::from_list(earlier);
            let offset = b.binary_with(BinaryOp::Mul, child, size.into());
            let start = b.binary(BinaryOp::Add, start, offset);
            if size == 1 {
                return self.position(b, start, before, &earlier);
            }
            let before = match self.extent {
                Extent::All => before.clone(),
                _ => self.join(b, before, &earlier),
            };
            let children = self.children(b, start, size / FAN_OUT);
            let own = self.node(b, start, children, size / FAN_OUT, &before);
            self.join(b, &earlier, &own).into_list()
        };
        let (mut from, mut total) = (number(b, 0), self.nothing(b).into_list());
        // With a leaf's first value outside its loop, the loop of a full team needs no test.
        if size == 1 {
            (from, total) = (number(b, 1), visit(b, from, &total));
        }
        Subtotal::from_list(&count(b, from, children, &total, visit))
    }

    /// How many children of `size` positions the node at `start` has, unless it is the root.
    fn children(&self, b: &mut Builder<'_>, start: Value, size: u32) -> Value {
        let full = number(b, FAN_OUT);
        if self.row.span.is_multiple_of(size * FAN_OUT) {
            return full;
        }
        let end = number(b, self.row.span + size - 1);
        let left = b.binary(BinaryOp::Sub, end, start);
        let left = b.binary_with(BinaryOp::Div, left, size.into());
        b.binary(BinaryOp::Min, full, left)
    }

    /// Adds the value at `offset` in the run, if its item takes part, to `earlier`, which is the
    /// total of its node so far.
    fn position(
        &self,
        b: &mut Builder<'_>,
        offset: Value,
        before: &Subtotal,
        earlier: &Subtotal,
    ) -> Values {
        let slot = b.binary(BinaryOp::Add, self.first, offset);
        let takes_part = (self.row.takes_part)(b, slot);
        let add = |b: &mut Builder<'_>| {
            let own = Subtotal {
                present: b.bool(true),
                values: self.row.table.load(b, slot),
            };
            let through = self.join(b, earlier, &own);
            let in_node = match self.extent {
                Extent::All => None,
                Extent::Inclusive => Some(&through),
                Extent::Exclusive(_) => Some(earlier),
            };
            if let Some(in_node) = in_node {
                let result = self.join(b, before, in_node);
                self.row.table.store(b, slot, &result.values);
            }
            Exit::Yield(through.into_list())
        };
        b.if_else(takes_part, add, |_| {
            Exit::Yield(earlier.clone().into_list())
        })
    }

    fn join(&self, b: &mut Builder<'_>, earlier: &Subtotal, later: &Subtotal) -> Subtotal {
        let both = b.binary(BinaryOp::And, earlier.present, later.present);
        let (left, right) = (&earlier.values, &later.values);
        let alone = select_each(b, later.present, right, left);
        let values = if self.delegates {
            let combined = self.lowering.apply(b, self.fold, left, right);
            select_each(b, both, &combined, &alone)
        } else {
            (self.lowering).combine_if(b, self.fold, both, [left, right, &alone])
        };
        Subtotal {
            present: b.binary(BinaryOp::Or, earlier.present, later.present),
            values,
        }
    }
}
