//! Runs a whole tile in one hardware item, as nested loops, which is what a CPU is good at.
//!
//! How the innermost loop is written decides whether the driver vectorises it well: `blocks` is for
//! rows that are short, and `screen` for checks that stay.

mod blocks;
mod screen;

pub use blocks::Blocks;
pub use screen::{STRETCH, can_screen};

use rustc_hash::FxHashMap;

use super::expand::item;
use super::ids::{Ids, Place};
use super::{Input, Rows};
use lanefold_ir::Builtin;
use lanefold_ir::{BinaryOp, Block, Builder, CompareOp, Exit, Label, Value, Values};

/// A first position, and the one past the last.
type Span = [Value; 2];

/// Runs the items of `tile`. `body` has its checks lowered, and `unlowered`, which screened rows
/// need, has not.
pub(super) fn expand(
    b: &mut Builder<'_>,
    ids: &mut Ids<'_>,
    tile: Values,
    rows: Rows,
    body: &Block,
    unlowered: Option<&Block>,
) {
    // This is never taken, since there are no more tiles than items, but a driver must think it
    // divergent. One that finds a loop uniform may turn it inside out to run the group's items
    // innermost, which gains nothing in a group of one, and has been seen to run that one twice.
    let id = ids.builtin(b, Builtin::GlobalId(0));
    let spare = ids.outside(b, &[id]);
    b.exit_if(spare, Exit::Return);
    let span = |(dimension, &tile): (usize, &Value)| match (dimension, rows) {
        (0, Rows::Short(len)) => [0, len.into()].map(|bound| b.constant(ids.layout.index, bound)),
        _ => {
            let size = ids.input(b, Input::Tile(dimension));
            let extent = ids.extent(b, dimension);
            let first = b.binary(BinaryOp::Mul, tile, size);
            let full = b.binary(BinaryOp::Add, first, size);
            [first, b.binary(BinaryOp::Min, full, extent)]
        }
    };
    let spans: Vec<Span> = tile.iter().enumerate().map(span).collect();
    let place = Place {
        local: tile.clone(),
        position: tile.clone(),
        tile,
        lane: None,
    };
    let tile = Tile {
        place: &place,
        spans: &spans,
    };
    match (rows, unlowered) {
        (Rows::Blocks(blocks), _) => blocks.run(b, ids, tile, body),
        (Rows::Screened, Some(unlowered)) => {
            tile.each_row(b, &mut |b, row| {
                screen::run(b, ids, row, unlowered, body);
            });
        }
        _ => tile.run_plainly(b, ids, body),
    }
}

/// The part of a tile that the enclosing loops leave. With one dimension it is a row.
#[derive(Clone, Copy)]
struct Tile<'a> {
    /// Where it is along the other dimensions.
    place: &'a Place,
    /// Its positions along each of its own, with the fastest first.
    spans: &'a [Span],
}

impl Tile<'_> {
    /// The place at `position` along its slowest dimension.
    fn at(self, b: &mut Builder<'_>, position: Value) -> Place {
        let dimension = self.spans.len() - 1;
        let mut place = self.place.clone();
        place.position[dimension] = position;
        place.local[dimension] = b.binary(BinaryOp::Sub, position, self.spans[dimension][0]);
        place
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
            let place = &self.at(b, position);
            Tile { place, spans }.each_row(b, row);
        });
    }

    /// Runs each row in one loop.
    fn run_plainly(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, body: &Block) {
        self.each_row(b, &mut |b, row| {
            row.run_span(b, ids, row.spans[0], body);
        });
    }

    /// Runs a copy of `body` for the item of a row at `position`.
    fn run_item(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, position: Value, body: &Block) {
        let place = self.at(b, position);
        let body = b.copy_block(body, &mut FxHashMap::default());
        item(b, ids, &place, body);
    }

    /// Runs the items of a row in `span`, which is not empty.
    fn run_span(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, span: Span, body: &Block) {
        each(b, span, 1, |b, position| {
            self.run_item(b, ids, position, body);
        });
    }

    /// Runs the items of a row from `first` on, if there are any.
    fn run_rest(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, first: Value, body: &Block) {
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
        ids: &mut Ids<'_>,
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
    let turn = |b: &mut Builder<'_>, position: Value, _: &[Value]| {
        body(b, position);
        Values::new()
    };
    fold(b, span, step, &[], turn);
}

/// As [`each`], where `body` takes and gives the values that `carried` starts.
fn fold(
    b: &mut Builder<'_>,
    [first, end]: Span,
    step: u64,
    carried: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Values,
) -> Values {
    let types = b.types(carried);
    let turn = |b: &mut Builder<'_>, label: Label, params: &[Value]| {
        let mut carried = body(b, params[0], &params[1..]);
        let next = b.binary_with(BinaryOp::Add, params[0], step);
        let done = b.compare(CompareOp::Ge, next, end);
        b.exit_if(done, Exit::Break(label, carried.clone()));
        carried.insert(0, next);
        Exit::Continue(label, carried)
    };
    b.repeat(&[&[first], carried].concat(), &types, turn)
}
