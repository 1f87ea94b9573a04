//! Wraps a kernel's body in the code that finds its items: the last pass that knows of ranges.

use super::checks::{TooManyArguments, lower_checks};
use super::ids::{Ids, Place};
use super::{Input, Layout, Rows, Spread, Work, coarsen, loops};
use lanefold_ir::Builtin;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, Op, Scalar, Value, Values,
};

/// Lowers checks and prints, and replaces ids with what the hardware gives under `layout`. `lane`
/// computes the local linear id for [`Work::Lane`]. Gives what each added parameter holds.
///
/// The kernel has no variables, and the subgroup width is substituted already.
pub fn expand(
    function: &mut Function,
    layout: &Layout,
    lane: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Result<Vec<Input>, TooManyArguments> {
    let copied = matches!(
        layout.work,
        Work::Strided | Work::Neighbours { .. } | Work::Loops(Rows::Screened)
    );
    let unlowered = copied.then(|| function.body.clone());
    lower_checks(function)?;
    let body = function.take_body();
    let mut ids = Ids {
        layout,
        inputs: Vec::new(),
    };
    let mut builder = Builder::new(function);
    let b = &mut builder;
    let tile = ids.tile(b);
    let exit = match (&layout.work, unlowered) {
        (&Work::Loops(rows), unlowered) => {
            loops::expand(b, &mut ids, tile, rows, &body, unlowered.as_ref());
            Exit::Return
        }
        (_, Some(unlowered)) => {
            let place = hardware_place(b, &mut ids, tile);
            coarsen::expand(b, &mut ids, place, &unlowered, body)
        }
        (&Work::Lane { padded }, _) => {
            let lane = lane(b);
            let place = lane_place(b, layout, tile, lane);
            one(b, &mut ids, &place, padded, body)
        }
        _ => {
            let place = hardware_place(b, &mut ids, tile);
            one(b, &mut ids, &place, false, body)
        }
    };
    function.body = builder.finish(exit);
    Ok(ids.inputs)
}

/// The global linear id of this hardware item, for a pass that reports a failure after [`expand`].
/// It takes what that took and gave, for a layout with one item to each hardware item.
pub fn global_linear_id(
    b: &mut Builder<'_>,
    layout: &Layout,
    inputs: &mut Vec<Input>,
    lane: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    let mut ids = Ids {
        layout,
        inputs: std::mem::take(inputs),
    };
    let tile = ids.tile(b);
    let place = match layout.work {
        Work::Lane { .. } => {
            let lane = lane(b);
            lane_place(b, layout, tile, lane)
        }
        _ => hardware_place(b, &mut ids, tile),
    };
    let id = ids.global_linear(b, &place);
    *inputs = ids.inputs;
    b.cast(Scalar::U64, id)
}

/// The item's place in a hardware group of the tile's shape.
fn hardware_place(b: &mut Builder<'_>, ids: &mut Ids<'_>, tile: Values) -> Place {
    let layout = ids.layout;
    debug_assert_ne!(layout.spread, Spread::Tiles, "such tiles run as lanes");
    let mut place = Place::default();
    for (dimension, &tile) in tile.iter().enumerate() {
        let fixed = layout.group.as_deref().map(|all| all[dimension]);
        if dimension > 2 || fixed == Some(1) {
            place.local.push(b.constant(layout.index, 0));
            place.position.push(tile);
            continue;
        }
        let axis = dimension as u8;
        let local = ids.builtin(b, Builtin::LocalId(axis));
        let size = match fixed {
            Some(size) => b.constant(layout.index, size),
            None => ids.builtin(b, Builtin::GroupSize(axis)),
        };
        // Drivers that vectorise across items know the global id best.
        let position = if dimension == 2 && layout.tiled() > 3 {
            multiply_add(b, tile, size, local)
        } else if layout.based {
            let first = ids.input(b, Input::First(dimension));
            let global = ids.builtin(b, Builtin::GlobalId(axis));
            multiply_add(b, first, size, global)
        } else {
            ids.builtin(b, Builtin::GlobalId(axis))
        };
        place.local.push(local);
        place.position.push(position);
    }
    Place { tile, ..place }
}

/// The place of the item with the local linear id `lane`.
fn lane_place(b: &mut Builder<'_>, layout: &Layout, tile: Values, lane: Value) -> Place {
    let group = layout.group.as_deref().expect("lanes have a fixed group");
    let mut place = Place::default();
    let slowest = group.iter().rposition(|&size| size > 1);
    let mut rest = lane;
    for (dimension, (&tile, &size)) in tile.iter().zip(group).enumerate() {
        let local = match size {
            1 => b.constant(layout.index, 0),
            _ if slowest == Some(dimension) => rest,
            _ => {
                let local = b.binary_with(BinaryOp::Rem, rest, size);
                rest = b.binary_with(BinaryOp::Div, rest, size);
                local
            }
        };
        let local = b.cast(layout.index, local);
        let size = b.constant(layout.index, size);
        place.local.push(local);
        place.position.push(multiply_add(b, tile, size, local));
    }
    Place {
        tile,
        lane: Some(b.cast(layout.index, lane)),
        ..place
    }
}

/// Runs the item at `place`, if it exists.
fn one(b: &mut Builder<'_>, ids: &mut Ids<'_>, place: &Place, padded: bool, body: Block) -> Exit {
    let layout = ids.layout;
    let mut missing = layout.masked.then(|| {
        // Past the third dimension a hardware group is one item thick, and never ragged.
        let ragged = match layout.work {
            Work::One => layout.tiled().min(3),
            _ => layout.tiled(),
        };
        ids.outside(b, &place.position[..ragged])
    });
    if let (true, Some(lane), Some(group)) = (padded, place.lane, &layout.group) {
        let spare = b.compare_with(CompareOp::Ge, lane, group.iter().product());
        missing = Some(missing.map_or(spare, |or| b.binary(BinaryOp::Or, or, spare)));
    }
    if let Some(missing) = missing {
        b.exit_if(missing, Exit::Return);
    }
    let mut body = ids.bind(b, place, body);
    b.insts.append(&mut body.insts);
    body.exit
}

/// Runs the item at `place` as one of several: where it stops, the next goes on.
pub(super) fn item(b: &mut Builder<'_>, ids: &mut Ids<'_>, place: &Place, body: Block) {
    let mut body = ids.bind(b, place, body);
    let label = b.function.add_label();
    body.visit_blocks_mut(&mut |block| {
        if block.exit == Exit::Return {
            block.exit = Exit::Break(label, Values::new());
        }
    });
    let body = Box::new(body);
    b.effect(Op::Scope { label, body });
}

/// The first instruction of each of `copies`, then the second, and so on. Items are not ordered among
/// themselves, so running their copies of a body in this order changes no result.
pub(super) fn side_by_side(copies: Vec<Block>) -> impl Iterator<Item = Vec<Inst>> {
    let each = |copy: Block| copy.insts.into_iter();
    let mut copies: Vec<std::vec::IntoIter<Inst>> = copies.into_iter().map(each).collect();
    std::iter::from_fn(move || copies.iter_mut().map(Iterator::next).collect())
}

/// `x * y + z`.
pub(super) fn multiply_add(b: &mut Builder<'_>, x: Value, y: Value, z: Value) -> Value {
    let product = b.binary(BinaryOp::Mul, x, y);
    b.binary(BinaryOp::Add, product, z)
}
