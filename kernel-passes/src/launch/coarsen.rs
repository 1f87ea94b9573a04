//! Runs several items in one hardware item, so that a GPU has more loads in flight.
//!
//! The copies of the body are interleaved instruction by instruction, which puts all their loads
//! before their stores. Items are not ordered among themselves, so that changes no result. If one of
//! them is missing, returns early or fails a check, nothing has been written yet, and they all start
//! again one at a time.

use rustc_hash::FxHashMap;

use super::Work;
use super::expand::{item, multiply_add, side_by_side};
use super::ids::{Ids, Place};
use lanefold_ir::Builtin;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, MemoryOrder, Op, Scalar, Space,
    UnaryOp, Value, Values,
};

/// How many items a hardware item runs.
pub const COARSENING: u64 = 4;

/// The most work that is worth copying. A longer kernel hides its loads' latency by itself.
const MAX_COST: usize = 200;

/// The work of a float function, in instructions.
const MATH_COST: usize = 20;

/// How many neighbours of type `ty` one access moves. It is at most 16 bytes.
pub const fn wide_count(ty: Scalar) -> u64 {
    if ty.bytes() == 8 { 2 } else { COARSENING }
}

/// Whether a kernel that does not see its groups can be coarsened, and would gain.
pub fn can_coarsen(function: &Function) -> bool {
    let (mut cost, mut possible) = (0, function.body.exit == Exit::Return);
    function.body.visit(&mut |inst| {
        cost += if let Op::Math(..) = inst.op {
            MATH_COST
        } else {
            1
        };
        possible &= match inst.op {
            Op::Loop { .. } | Op::Print { .. } | Op::Fence(_) | Op::Collective(_) => false,
            Op::Atomic { order, .. } if order != MemoryOrder::Relaxed => false,
            _ => inst.op.memory().is_none_or(|memory| {
                matches!(
                    function[memory].space,
                    Space::Global { .. } | Space::Constant { .. }
                )
            }),
        };
    });
    let insts = &function.body.insts;
    let writes = |inst: &Inst| {
        holds(inst, |op| {
            matches!(op, Op::Store { .. } | Op::Atomic { .. })
        })
    };
    let quiet = insts.iter().position(writes).unwrap_or(insts.len());
    possible
        && cost <= MAX_COST
        && insts.iter().any(|inst| inst.op.memory().is_some())
        && !insts[quiet..].iter().any(may_stop)
}

/// Whether `test` holds for `inst` or anything nested in it.
fn holds(inst: &Inst, test: impl Fn(&Op) -> bool) -> bool {
    let nested = |block: &&Block| block.any(&mut |inst| test(&inst.op));
    test(&inst.op) || inst.op.blocks().iter().any(nested)
}

fn may_stop(inst: &Inst) -> bool {
    let returns = |block: &&Block| block.exit == Exit::Return;
    holds(inst, |op| {
        matches!(op, Op::Check { .. }) || op.blocks().iter().any(returns)
    })
}

/// Runs the items of the hardware item at `place`. `unlowered` is `body` with its checks still in.
pub(super) fn expand(
    b: &mut Builder<'_>,
    ids: &mut Ids<'_>,
    place: Place,
    unlowered: &Block,
    body: Block,
) -> Exit {
    let index = ids.layout.index;
    let (dimension, wide, first, step): (usize, &[u16], Value, Value) = match &ids.layout.work {
        Work::Neighbours { dimension, wide } => {
            let first: Value = b.binary_with(BinaryOp::Mul, place.position[*dimension], COARSENING);
            (*dimension, wide, first, b.constant(index, 1))
        }
        _ => {
            let step: Value = ids.builtin(b, Builtin::GroupSize(0));
            let size = b.binary_with(BinaryOp::Mul, step, COARSENING);
            let first: Value = multiply_add(b, place.tile[0], size, place.local[0]);
            (0, &[], first, step)
        }
    };
    let nth = |b: &mut Builder<'_>, n: Value| {
        let mut place = place.clone();
        place.position[dimension] = multiply_add(b, n, step, first);
        place
    };
    let fixed = |n: u64| {
        let n = b.constant(index, n);
        nth(b, n)
    };
    let places: Vec<Place> = (0..COARSENING).map(fixed).collect();
    b.scope(&[], |b, label| {
        let restart = Exit::Break(label, Values::new());
        let ragged = ids.outside(b, &places[places.len() - 1].position);
        b.exit_if(ragged, restart.clone());
        let copy = |place: &Place| {
            let copy = b.copy_block(unlowered, &mut FxHashMap::default());
            ids.bind(b, place, copy)
        };
        let copies: Vec<Block> = places.iter().map(copy).collect();
        interleave(b, copies, wide, &restart);
        Exit::Return
    });
    let zero = b.constant(index, 0);
    b.repeat(&[zero], &[], |b, label, n| {
        let place = nth(b, n[0]);
        let missing = ids.outside(b, &place.position);
        let done = b.compare_with(CompareOp::Eq, n[0], COARSENING);
        let stop = b.binary(BinaryOp::Or, missing, done);
        b.exit_if(stop, Exit::Break(label, Values::new()));
        item(b, ids, &place, body);
        let next = b.binary_with(BinaryOp::Add, n[0], 1);
        Exit::Continue(label, Values::from_slice(&[next]))
    });
    Exit::Return
}

fn interleave(b: &mut Builder<'_>, copies: Vec<Block>, wide: &[u16], restart: &Exit) {
    let mut accesses: u16 = 0;
    for row in side_by_side(copies) {
        b.location = row[0].location;
        let is_access = matches!(row[0].op, Op::Load { .. } | Op::Store { .. });
        if is_access && wide.contains(&accesses) {
            widen(b, &row);
        } else if let Op::Check { .. } = row[0].op {
            restart_unless_all(b, &row, restart);
        } else {
            for mut inst in row {
                for block in inst.op.blocks_mut() {
                    restart_where_it_stops(b, block, restart);
                }
                b.insts.push(inst);
            }
        }
        accesses += u16::from(is_access);
    }
}

/// Joins the same access of neighbouring items.
fn widen(b: &mut Builder<'_>, row: &[Inst]) {
    let moved = |inst: &Inst| match &inst.op {
        Op::Store { values, .. } => values[0],
        _ => inst.results[0],
    };
    for part in row.chunks(wide_count(b.scalar(moved(&row[0]))) as usize) {
        let mut first = part[0].clone();
        match &mut first.op {
            Op::Store { values, .. } => *values = part.iter().map(moved).collect(),
            _ => first.results = part.iter().map(moved).collect(),
        }
        b.insts.push(first);
    }
}

fn restart_unless_all(b: &mut Builder<'_>, checks: &[Inst], restart: &Exit) {
    let mut all = b.bool(true);
    for check in checks {
        if let Op::Check { holds, .. } = check.op {
            all = b.binary(BinaryOp::And, all, holds);
        }
    }
    let failed = b.unary(UnaryOp::Not, all);
    b.exit_if(failed, restart.clone());
}

fn restart_where_it_stops(b: &mut Builder<'_>, block: &mut Block, restart: &Exit) {
    block.visit_blocks_mut(&mut |block| {
        let insts = std::mem::take(&mut block.insts);
        let exit = match &block.exit {
            Exit::Return => restart.clone(),
            exit => exit.clone(),
        };
        *block = b.block(block.params.clone(), |b| {
            for inst in insts {
                match inst.op {
                    Op::Check { .. } => restart_unless_all(b, &[inst], restart),
                    _ => b.insts.push(inst),
                }
            }
            exit
        });
    });
}
