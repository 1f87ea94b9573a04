//! Runs a whole tile in one hardware item, as a loop nest, which suits a CPU.
//!
//! There is one loop for each dimension. The innermost runs along the fastest dimension, over a
//! *row*. The loops end at the edge of the range, so no item needs a mask. In one dimension:
//!
//! ```text
//! %i: u64 = id global.index.0  =>  loop L0 %first (%i: u64) {
//! store @y %i %x                     store @y %i %x
//!                                    %next: u64 = add %i %one
//!                                    %done: bool = ge %next %end
//!                                    if %done {
//!                                      break L0
//!                                    }
//!                                    continue L0 %next
//!                                  }
//! ```
//!
//! How the innermost loop is written decides whether the driver vectorises it well.
//! `strip_mining.rs` is for short rows, and `versioning.rs` for kernels with checks that could not
//! be proved. `serial.rs` is for a tile that is the whole range.

mod serial;
mod strip_mining;
mod versioning;

pub(super) use serial::make_updates_plain;
pub use serial::unconditional_updates;
pub use versioning::{VERSIONED_STRIP, can_version};

use rustc_hash::FxHashMap;

use super::ids::{Coordinates, IdBuilder};
use super::replicate::inline_item;
use super::{LaunchParam, Rows};
use lanefold_ir::Builtin;
use lanefold_ir::{BinaryOp, Block, Builder, CompareOp, Exit, Label, Value, Values};

/// A first position, and the one past the last.
type Span = [Value; 2];

/// Runs the items of `tile`. `body` has its checks lowered. `unlowered` still has them, and only
/// versioned rows need it.
pub(super) fn expand(
    b: &mut Builder<'_>,
    ids: &mut IdBuilder<'_>,
    tile: Values,
    rows: Rows,
    body: &Block,
    unlowered: Option<&Block>,
) {
    // This exit is never taken, since there are no more tiles than items, but it makes the loops
    // look divergent. A driver that finds a loop uniform may interchange it with its own loop over
    // the group's items. That gains nothing in a group of one, and has been seen to run that item
    // twice.
    let id = ids.builtin(b, Builtin::GlobalId(0));
    let spare = ids.outside(b, &[id]);
    b.exit_if(spare, Exit::Return);
    let span = |(dimension, &tile): (usize, &Value)| match (dimension, rows) {
        (0, Rows::Short(len)) => [0, len.into()].map(|bound| b.constant(ids.layout.index, bound)),
        _ => {
            let size = ids.input(b, LaunchParam::Tile(dimension));
            let extent = ids.extent(b, dimension);
            let first = b.binary(BinaryOp::Mul, tile, size);
            let full = b.binary(BinaryOp::Add, first, size);
            [first, b.binary(BinaryOp::Min, full, extent)]
        }
    };
    let spans: Vec<Span> = tile.iter().enumerate().map(span).collect();
    let coords = Coordinates {
        local: tile.clone(),
        position: tile.clone(),
        tile,
        lane: None,
    };
    let tile = Tile {
        coords: &coords,
        spans: &spans,
    };
    match (rows, unlowered) {
        (Rows::StripMined(strips), _) => strips.run(b, ids, tile, body),
        (Rows::Versioned, Some(unlowered)) => {
            tile.each_row(b, &mut |b, row| {
                versioning::run(b, ids, row, unlowered, body);
            });
        }
        _ => tile.run_plainly(b, ids, body),
    }
}

/// The part of a tile that the enclosing loops leave. With one dimension it is a row.
#[derive(Clone, Copy)]
struct Tile<'a> {
    /// Where it is along the other dimensions.
    coords: &'a Coordinates,
    /// Its positions along each of its own, with the fastest first.
    spans: &'a [Span],
}

impl Tile<'_> {
    /// The coordinates at `position` along its slowest dimension.
    fn at(self, b: &mut Builder<'_>, position: Value) -> Coordinates {
        let dimension = self.spans.len() - 1;
        let mut coords = self.coords.clone();
        coords.position[dimension] = position;
        coords.local[dimension] = b.binary(BinaryOp::Sub, position, self.spans[dimension][0]);
        coords
    }

    /// Loops over all dimensions but the fastest.
    fn each_row(self, b: &mut Builder<'_>, row: &mut dyn FnMut(&mut Builder<'_>, Tile<'_>)) {
        let [spans @ .., slowest] = self.spans else {
            unreachable!("a tile has a dimension");
        };
        if spans.is_empty() {
            return row(b, self);
        }
        each(b, *slowest, 1, |b, position| {
            let coords = &self.at(b, position);
            Tile { coords, spans }.each_row(b, row);
        });
    }

    /// Runs each row in one loop.
    fn run_plainly(self, b: &mut Builder<'_>, ids: &mut IdBuilder<'_>, body: &Block) {
        self.each_row(b, &mut |b, row| {
            row.run_span(b, ids, row.spans[0], body);
        });
    }

    /// Runs a copy of `body` for the item of a row at `position`.
    fn run_item(self, b: &mut Builder<'_>, ids: &mut IdBuilder<'_>, position: Value, body: &Block) {
        let coords = self.at(b, position);
        let body = b.copy_block(body, &mut FxHashMap::default());
        inline_item(b, ids, &coords, body);
    }

    /// Runs the items of a row in `span`, which is not empty.
    fn run_span(self, b: &mut Builder<'_>, ids: &mut IdBuilder<'_>, span: Span, body: &Block) {
        each(b, span, 1, |b, position| {
            self.run_item(b, ids, position, body);
        });
    }

    /// Runs the items of a row from `first` on, if there are any.
    fn run_rest(self, b: &mut Builder<'_>, ids: &mut IdBuilder<'_>, first: Value, body: &Block) {
        let end = self.spans[0][1];
        let any = b.compare(CompareOp::Lt, first, end);
        b.when(any, |b| {
            self.run_span(b, ids, [first, end], body);
        });
    }

    /// Runs `count` items of a row from `first` on, in a loop whose length the driver knows.
    fn run_fixed(
        self,
        b: &mut Builder<'_>,
        ids: &mut IdBuilder<'_>,
        first: Value,
        count: u64,
        body: &Block,
    ) {
        let span = [0, count].map(|bound| b.constant(ids.layout.index, bound));
        each(b, span, 1, |b, number| {
            let position = b.binary(BinaryOp::Add, first, number);
            self.run_item(b, ids, position, body);
        });
    }
}

/// Loops over `span`, which is not empty.
fn each(b: &mut Builder<'_>, span: Span, step: u64, body: impl FnOnce(&mut Builder<'_>, Value)) {
    let iteration = |b: &mut Builder<'_>, position: Value, _: &[Value]| {
        body(b, position);
        Values::new()
    };
    fold(b, span, step, &[], iteration);
}

/// As [`each`], with loop-carried values: they start as `carried`, and `body` takes them and
/// returns their next values.
fn fold(
    b: &mut Builder<'_>,
    [first, end]: Span,
    step: u64,
    carried: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Values,
) -> Values {
    let types = b.types(carried);
    let iteration = |b: &mut Builder<'_>, label: Label, params: &[Value]| {
        let mut carried = body(b, params[0], &params[1..]);
        let next = b.binary_with(BinaryOp::Add, params[0], step);
        let done = b.compare(CompareOp::Ge, next, end);
        b.exit_if(done, Exit::Break(label, carried.clone()));
        carried.insert(0, next);
        Exit::Continue(label, carried)
    };
    b.repeat(&[&[first], carried].concat(), &types, iteration)
}
