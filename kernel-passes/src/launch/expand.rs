//! Id expansion: wraps a kernel's body in the code that finds its items. It is the last pass that
//! knows of ranges.
//!
//! Before it, a kernel asks for ids of the range, in up to eight dimensions. After it, the kernel
//! uses only the hardware's built-in ids and some added parameters ([`LaunchParam`]). With one item
//! for each hardware item, and a last group that may reach past the range:
//!
//! ```text
//! %i: u64 = id global.index.0  =>  %i: u64 = builtin global_id.0
//! store @y %i %x                   %n: u64 = param $items.0
//!                                  %outside: bool = ge %i %n
//!                                  if %outside {
//!                                    return
//!                                  }
//!                                  store @y %i %x
//! ```
//!
//! The layout's [`Work`] may give a hardware item several items. `coarsen.rs` does that for a GPU,
//! and `loops/` for a CPU.

use super::checks::{TooManyArguments, lower_checks};
use super::ids::{Coordinates, IdBuilder, multiply_add};
use super::{GridMapping, LaunchParam, Layout, Rows, Work, coarsen, loops};
use lanefold_ir::Builtin;
use lanefold_ir::{BinaryOp, Block, Builder, CompareOp, Exit, Function, Scalar, Value, Values};

/// Lowers checks and prints, and replaces ids with what the hardware gives under `layout`. `lane`
/// computes the local linear id for [`Work::Lane`]. Returns what each added parameter holds.
///
/// The kernel must have no variables, and its subgroup width must be substituted already.
pub fn expand(
    function: &mut Function,
    layout: &Layout,
    lane: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Result<Vec<LaunchParam>, TooManyArguments> {
    if layout.work == Work::Loops(Rows::Serial) {
        loops::make_updates_plain(function);
    }
    let copied = matches!(
        layout.work,
        Work::Strided | Work::Neighbours { .. } | Work::Loops(Rows::Versioned)
    );
    let unlowered = copied.then(|| function.body.clone());
    lower_checks(function)?;
    let body = function.take_body();
    let mut ids = IdBuilder {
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
            let coords = hardware_coords(b, &mut ids, tile);
            coarsen::expand(b, &mut ids, coords, &unlowered, body)
        }
        (&Work::Lane { padded }, _) => {
            let lane = lane(b);
            let coords = lane_coords(b, layout, tile, lane);
            single_item(b, &mut ids, &coords, padded, body)
        }
        _ => {
            let coords = hardware_coords(b, &mut ids, tile);
            single_item(b, &mut ids, &coords, false, body)
        }
    };
    function.body = builder.finish(exit);
    Ok(ids.inputs)
}

/// The global linear id of this hardware item, for a pass that reports a failure after [`expand`].
/// The arguments are those that `expand` took and returned. The layout must have one item for each
/// hardware item.
pub fn global_linear_id(
    b: &mut Builder<'_>,
    layout: &Layout,
    inputs: &mut Vec<LaunchParam>,
    lane: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    let mut ids = IdBuilder {
        layout,
        inputs: std::mem::take(inputs),
    };
    let tile = ids.tile(b);
    let coords = match layout.work {
        Work::Lane { .. } => {
            let lane = lane(b);
            lane_coords(b, layout, tile, lane)
        }
        _ => hardware_coords(b, &mut ids, tile),
    };
    let id = ids.global_linear(b, &coords);
    *inputs = ids.inputs;
    b.cast(Scalar::U64, id)
}

/// The item's coordinates in a hardware group of the tile's shape.
fn hardware_coords(b: &mut Builder<'_>, ids: &mut IdBuilder<'_>, tile: Values) -> Coordinates {
    let layout = ids.layout;
    debug_assert_ne!(
        layout.grid_mapping,
        GridMapping::Tiles,
        "such tiles run as lanes"
    );
    let mut coords = Coordinates::default();
    for (dimension, &tile) in tile.iter().enumerate() {
        let fixed = layout.group.as_deref().map(|all| all[dimension]);
        if dimension > 2 || fixed == Some(1) {
            coords.local.push(b.constant(layout.index, 0));
            coords.position.push(tile);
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
        } else if layout.tile_offset {
            let first = ids.input(b, LaunchParam::First(dimension));
            let global = ids.builtin(b, Builtin::GlobalId(axis));
            multiply_add(b, first, size, global)
        } else {
            ids.builtin(b, Builtin::GlobalId(axis))
        };
        coords.local.push(local);
        coords.position.push(position);
    }
    Coordinates { tile, ..coords }
}

/// The coordinates of the item with the local linear id `lane`.
fn lane_coords(b: &mut Builder<'_>, layout: &Layout, tile: Values, lane: Value) -> Coordinates {
    let group = layout.group.as_deref().expect("lanes have a fixed group");
    let mut coords = Coordinates::default();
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
        coords.local.push(local);
        coords.position.push(multiply_add(b, tile, size, local));
    }
    Coordinates {
        tile,
        lane: Some(b.cast(layout.index, lane)),
        ..coords
    }
}

/// Runs the item at `coords`, if it exists.
fn single_item(
    b: &mut Builder<'_>,
    ids: &mut IdBuilder<'_>,
    coords: &Coordinates,
    padded: bool,
    body: Block,
) -> Exit {
    let layout = ids.layout;
    let mut missing = layout.masked.then(|| {
        // Past the third dimension a hardware group is one item thick, and never ragged.
        let ragged = match layout.work {
            Work::One => layout.tiled().min(3),
            _ => layout.tiled(),
        };
        ids.outside(b, &coords.position[..ragged])
    });
    if let (true, Some(lane), Some(group)) = (padded, coords.lane, &layout.group) {
        let spare = b.compare_with(CompareOp::Ge, lane, group.iter().product());
        missing = Some(missing.map_or(spare, |or| b.binary(BinaryOp::Or, or, spare)));
    }
    if let Some(missing) = missing {
        b.exit_if(missing, Exit::Return);
    }
    let mut body = ids.bind(b, coords, body);
    b.insts.append(&mut body.insts);
    body.exit
}
