//! Helpers for the passes that run several copies of a kernel's body in one hardware item.

use super::ids::{Coordinates, IdBuilder};
use lanefold_ir::{Block, Builder, Exit, Inst, Op, Values};

/// Appends `body` for the item at `coords`. Each `return` becomes a `break` out of this copy, so
/// that the next item still runs.
pub(super) fn inline_item(
    b: &mut Builder<'_>,
    ids: &mut IdBuilder<'_>,
    coords: &Coordinates,
    body: Block,
) {
    let mut body = ids.bind(b, coords, body);
    let label = b.function.add_label();
    body.visit_blocks_mut(&mut |block| {
        if block.exit == Exit::Return {
            block.exit = Exit::Break(label, Values::new());
        }
    });
    let body = Box::new(body);
    b.effect(Op::Scope { label, body });
}

/// Interleaves `copies`, as in unroll-and-jam: yields the first instruction of each, then the
/// second, and so on. Items are not ordered among themselves, so this order changes no result.
pub(super) fn jam(copies: Vec<Block>) -> impl Iterator<Item = Vec<Inst>> {
    let each = |copy: Block| copy.insts.into_iter();
    let mut copies: Vec<std::vec::IntoIter<Inst>> = copies.into_iter().map(each).collect();
    std::iter::from_fn(move || copies.iter_mut().map(Iterator::next).collect())
}
