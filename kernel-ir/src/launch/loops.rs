//! Runs a whole tile in one hardware item, as nested loops, which is what a CPU is good at.
//!
//! A check that stays is a branch in the innermost loop, and no compiler vectorises past it. So a
//! row may be *screened*, a stretch at a time: one loop only evaluates the checks, and if all hold a
//! second runs the kernel without them. Both vectorise. If any fails, the stretch runs checked.
//!
//! A compiler finishes a vector loop with narrower steps, which for rows of a hundred items take as
//! long as the rest. So where an item may run twice, the row's end is *overlapped* by whole vectors.

use rustc_hash::FxHashMap;

use super::expand::item;
use super::ids::{Ids, Place};
use super::{Input, Rows, Work};
use crate::hardware::Builtin;
use crate::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, Label, MemoryId, Op, Scalar, Space,
    UnaryOp, Value, Values,
};

/// How many items are screened at a time. What they load must stay in the first-level cache.
const STRETCH: u64 = 256;

/// The most screening loops, each for checks on what the checks before it allow to be loaded.
const MAX_SCREENS: usize = 3;

/// The longest kernel that is worth its copies.
const MAX_SIZE: usize = 400;

/// The items in a turn of a vector loop, which compilers unroll four times.
const VECTORS: u64 = 32;

/// The fewest items past the last whole turn for which another whole turn is the faster.
const LONG_TAIL: u64 = 12;

/// The longest kernel whose items are cheap enough to run twice.
const MAX_REPEATED: usize = 150;

/// Whether the kernel is sure to vectorise, and running an item again changes nothing.
pub fn can_overlap(function: &Function) -> bool {
    let suits = |inst: &Inst| match inst.op {
        Op::Load { memory, .. } => function[memory].space.is_read_only(),
        Op::Store { .. } => true,
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, a, _) => function.ty(a).is_float(),
        ref op => op.is_pure(),
    };
    function.body.insts.len() <= MAX_REPEATED && function.body.insts.iter().all(suits)
}

/// Whether the kernel has checks, and all of them can be evaluated ahead of its effects.
pub fn can_screen(function: &Function) -> bool {
    let is_check = |inst: &Inst| matches!(inst.op, Op::Check { .. });
    let insts: &[Inst] = &function.body.insts;
    let Some(last) = insts.iter().rposition(is_check) else {
        return false;
    };
    // A load from writable memory that feeds a check is volatile, so the others may be repeated.
    let repeatable = |inst: &Inst| match inst.op {
        Op::Load { volatile: true, .. } => false,
        Op::Load { memory, .. } | Op::Store { memory, .. } => !is_private(function, memory),
        ref op => op.is_pure() || is_check(inst),
    };
    let mut checks: usize = 0;
    let hinders: bool = function.body.any(&mut |inst: &Inst| {
        checks += usize::from(is_check(inst));
        matches!(inst.op, Op::Loop { .. } | Op::Print { .. })
    });
    !hinders
        && checks == insts.iter().filter(|inst: &&Inst| is_check(inst)).count()
        && function.body.exit == Exit::Return
        && function.body.size() <= MAX_SIZE
        && insts[..last].iter().all(repeatable)
        && screens(&function.body).len() <= MAX_SCREENS
}

fn is_private(function: &Function, memory: MemoryId) -> bool {
    matches!(function[memory].space, Space::Private { .. })
}

/// The instructions whose checks each screen evaluates. Nothing in one depends on its own checks.
fn screens(body: &Block) -> Vec<std::ops::Range<usize>> {
    let mut screens: Vec<std::ops::Range<usize>> = Vec::new();
    let mut open: bool = false;
    for (place, inst) in body.insts.iter().enumerate() {
        match (&inst.op, screens.last_mut()) {
            (Op::Check { .. }, Some(screen)) if open => screen.end = place + 1,
            (Op::Check { .. }, _) => {
                screens.push(place..place + 1);
                open = true;
            }
            (Op::Load { .. } | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..), _) => open = false,
            _ => {}
        }
    }
    screens
}

/// What runs for each item.
pub(super) struct Bodies {
    /// The kernel, with its checks lowered.
    pub checked: Block,
    /// The kernel before that, if its rows are screened.
    pub unlowered: Option<Block>,
}

/// Runs the items of `tile`.
pub(super) fn expand(b: &mut Builder<'_>, ids: &mut Ids<'_>, tile: Values, bodies: Bodies) {
    // This is never taken, since there are no more tiles than items, but a driver must think it
    // divergent. One that finds a loop uniform may turn it inside out to run the group's items
    // innermost, which gains nothing in a group of one, and has been seen to run that one twice.
    let id: Value = ids.builtin(b, Builtin::GlobalId(0));
    let spare: Value = ids.outside(b, &[id]);
    b.exit_if(spare, Exit::Return);
    let place: Place = Place {
        local: tile.clone(),
        position: tile.clone(),
        tile,
        lane: None,
    };
    nest(b, ids, &place, place.tile.len() - 1, bodies);
}

/// Loops over the tile along `dimension` and all faster ones.
fn nest(b: &mut Builder<'_>, ids: &mut Ids<'_>, place: &Place, dimension: usize, bodies: Bodies) {
    let [first, end]: [Value; 2] = match (dimension, &ids.layout.work) {
        (0, &Work::Loops(Rows::Short(len))) => {
            [0, len.into()].map(|bound: u64| b.constant(ids.layout.index, bound))
        }
        _ => {
            let size: Value = ids.input(b, Input::Tile(dimension));
            let extent: Value = ids.extent(b, dimension);
            let first: Value = b.binary(BinaryOp::Mul, place.tile[dimension], size);
            let full: Value = b.binary(BinaryOp::Add, first, size);
            [first, b.binary(BinaryOp::Min, full, extent)]
        }
    };
    let row: Row<'_> = Row {
        place,
        dimension,
        first,
        span: [first, end],
    };
    match (dimension, &bodies.unlowered) {
        (0, None) if ids.layout.work == Work::Loops(Rows::Overlapped) => {
            row.overlapped(b, ids, bodies.checked)
        }
        (0, None) => row.run(b, ids, bodies.checked),
        (0, Some(unlowered)) => row.screened(b, ids, unlowered, bodies.checked),
        _ => {
            count(
                b,
                row.span,
                1,
                &[],
                |b: &mut Builder<'_>, at: Value, _: &[Value]| {
                    let place: Place = row.at(b, at);
                    nest(b, ids, &place, dimension - 1, bodies);
                    Values::new()
                },
            );
        }
    }
}

/// Items of a tile that differ along one dimension.
#[derive(Clone, Copy)]
struct Row<'a> {
    place: &'a Place,
    dimension: usize,
    /// The tile's first position.
    first: Value,
    /// The row's first position, and the one past its last.
    span: [Value; 2],
}

impl Row<'_> {
    fn at(self, b: &mut Builder<'_>, position: Value) -> Place {
        let mut place: Place = self.place.clone();
        place.position[self.dimension] = position;
        place.local[self.dimension] = b.binary(BinaryOp::Sub, position, self.first);
        place
    }

    fn run(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, body: Block) {
        count(
            b,
            self.span,
            1,
            &[],
            |b: &mut Builder<'_>, at: Value, _: &[Value]| {
                let place: Place = self.at(b, at);
                item(b, ids, &place, body);
                Values::new()
            },
        );
    }

    fn overlapped(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, body: Block) {
        let [first, end]: [Value; 2] = self.span;
        let len: Value = b.binary(BinaryOp::Sub, end, first);
        let tail: Value = b.binary_with(BinaryOp::And, len, VECTORS - 1);
        let long: Value = b.compare_with(CompareOp::Ge, tail, LONG_TAIL);
        let roomy: Value = b.compare_with(CompareOp::Gt, len, VECTORS);
        let overlaps: Value = b.binary(BinaryOp::And, long, roomy);
        let whole: Value = b.binary(BinaryOp::Sub, end, tail);
        let stop: Value = b.select(overlaps, whole, end);
        b.repeat(
            &[first, stop],
            &[],
            |b: &mut Builder<'_>, label: Label, span: &[Value]| {
                let span: [Value; 2] = [span[0], span[1]];
                Row { span, ..self }.run(b, ids, body);
                let done: Value = b.compare(CompareOp::Eq, span[1], end);
                b.exit_if(done, Exit::Break(label, Values::new()));
                let last: Value = b.binary_with(BinaryOp::Sub, end, VECTORS);
                Exit::Continue(label, Values::from_slice(&[last, end]))
            },
        );
    }

    fn screened(self, b: &mut Builder<'_>, ids: &mut Ids<'_>, unlowered: &Block, checked: Block) {
        count(
            b,
            self.span,
            STRETCH,
            &[],
            |b: &mut Builder<'_>, from: Value, _: &[Value]| {
                let full: Value = b.binary_with(BinaryOp::Add, from, STRETCH);
                let span: [Value; 2] = [from, b.binary(BinaryOp::Min, full, self.span[1])];
                let stretch: Row<'_> = Row { span, ..self };
                let mut failed: Value = b.bool(false);
                for screen in screens(unlowered) {
                    failed = b.if_else(
                        failed,
                        |_: &mut Builder<'_>| Exit::Yield(Values::from_slice(&[failed])),
                        |b: &mut Builder<'_>| Exit::Yield(stretch.fails(b, ids, unlowered, screen)),
                    )[0];
                }
                let mut unchecked: Block = b.copy_block(unlowered, &mut FxHashMap::default());
                unchecked
                    .insts
                    .retain(|inst: &Inst| !matches!(inst.op, Op::Check { .. }));
                let [then, otherwise]: [Box<Block>; 2] = [checked, unchecked].map(|body: Block| {
                    Box::new(b.block(Values::new(), |b: &mut Builder<'_>| {
                        stretch.run(b, ids, body);
                        Exit::Yield(Values::new())
                    }))
                });
                b.effect(Op::If {
                    condition: failed,
                    then,
                    otherwise,
                });
                Values::new()
            },
        );
    }

    /// Whether any item fails a check in `screen`, given that none fails an earlier one.
    fn fails(
        self,
        b: &mut Builder<'_>,
        ids: &mut Ids<'_>,
        unlowered: &Block,
        screen: std::ops::Range<usize>,
    ) -> Values {
        let mut body: Block = b.copy_block(unlowered, &mut FxHashMap::default());
        body.insts.truncate(screen.end);
        let mut conditions: Values = Values::new();
        for inst in &body.insts[screen] {
            if let Op::Check { holds, .. } = inst.op {
                conditions.push(holds);
            }
        }
        body.insts.retain(|inst: &Inst| !inst.results.is_empty());
        let none: Value = b.bool(false);
        count(
            b,
            self.span,
            1,
            &[none],
            |b: &mut Builder<'_>, at: Value, any: &[Value]| {
                let place: Place = self.at(b, at);
                let mut body: Block = ids.bind(b, &place, body);
                b.insts.append(&mut body.insts);
                let add = |any: Value, holds: Value| {
                    let fails: Value = b.unary(UnaryOp::Not, holds);
                    b.binary(BinaryOp::Or, any, fails)
                };
                Values::from_slice(&[conditions.into_iter().fold(any[0], add)])
            },
        )
    }
}

/// Loops over `span`, which is not empty. `body` takes and gives the values that `carried` starts.
fn count(
    b: &mut Builder<'_>,
    [first, end]: [Value; 2],
    step: u64,
    carried: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Values,
) -> Values {
    let types: Vec<Scalar> = b.types(carried);
    let turn = |b: &mut Builder<'_>, label: Label, params: &[Value]| {
        let mut carried: Values = body(b, params[0], &params[1..]);
        let next: Value = b.binary_with(BinaryOp::Add, params[0], step);
        let done: Value = b.compare(CompareOp::Ge, next, end);
        b.exit_if(done, Exit::Break(label, carried.clone()));
        carried.insert(0, next);
        Exit::Continue(label, carried)
    };
    b.repeat(&[&[first], carried].concat(), &types, turn)
}
