//! Thread coarsening: runs several items in one hardware item, so that a GPU has more loads in
//! flight.
//!
//! The body is copied for each item, and the copies are interleaved instruction by instruction,
//! which puts all their loads before their stores. Items are not ordered among themselves, so that
//! changes no result. With two copies in place of [`COARSENING`]:
//!
//! ```text
//! %i: u64 = id global.index.0  =>  %v0: f32 = load @x %i0
//! %v: f32 = load @x %i             %v1: f32 = load @x %i1
//! store @y %i %v                   store @y %i0 %v0
//!                                  store @y %i1 %v1
//! ```
//!
//! That is the fast path. If one of the items is outside the range, returns early or fails a check,
//! nothing has been written yet, so the hardware item leaves the fast path and runs its items
//! again, one at a time, in a loop. [`Coarsening::of`] refuses a kernel that could stop after a write.
//!
//! Items that take the same way through a loop run it together (unroll-and-jam). A load whose index
//! they share is then made once for all of them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::ids::{Coordinates, IdBuilder, multiply_add};
use super::replicate::{inline_item, jam};
use super::{Work, sharing};
use crate::optimize::{self, contains};
use lanefold_ir::Builtin;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, Label, MemoryOrder, Op, Scalar,
    Space, UnaryOp, Value, Values,
};

/// How many items a hardware item runs.
pub const COARSENING: u64 = 4;

/// The highest cost of a kernel that is worth copying. A longer one hides the latency of its loads
/// by itself.
const MAX_COST: usize = 250;

/// The same for a kernel with loops, which are partly unrolled by now.
const MAX_LOOP_COST: usize = 600;

/// How many adjacent elements of type `ty` one wide access moves. That is at most 16 bytes.
pub const fn wide_count(ty: Scalar) -> u64 {
    if ty.bytes() == 8 { 2 } else { COARSENING }
}

/// How a kernel that does not see its groups gains from coarsening.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coarsening {
    /// It is short and has no loop, and gains from having more loads in flight.
    Streams,
    /// Its items share loads in a loop if they are neighbours along one of these indices.
    Shares(SmallVec<[u8; 4]>),
}

impl Coarsening {
    /// `None` if the kernel cannot be coarsened, or would not gain.
    pub fn of(function: &Function) -> Option<Self> {
        let cost = optimize::cost(&function.body);
        let (mut loops, mut possible) = (false, function.body.exit == Exit::Return);
        function.body.visit(&mut |inst| {
            loops |= matches!(inst.op, Op::Loop { .. });
            possible &= match inst.op {
                Op::Print { .. } | Op::Fence(_) | Op::Collective(_) => false,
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
            contains(inst, |op| {
                matches!(op, Op::Store { .. } | Op::Atomic { .. })
            })
        };
        let first_write = insts.iter().position(writes).unwrap_or(insts.len());
        if !possible || insts[first_write..].iter().any(may_stop) {
            return None;
        }
        if !loops {
            let accesses = insts.iter().any(|inst| inst.op.memory().is_some());
            return (cost <= MAX_COST && accesses).then_some(Self::Streams);
        }
        let axes = 0..function.attributes.rank.unwrap_or(1) as u8;
        let pays = |&axis: &u8| cost <= MAX_LOOP_COST && sharing::pays_along(function, axis);
        let axes: SmallVec<[u8; 4]> = axes.filter(pays).collect();
        (!axes.is_empty()).then_some(Self::Shares(axes))
    }
}

fn may_stop(inst: &Inst) -> bool {
    let returns = |block: &&Block| block.exit == Exit::Return;
    contains(inst, |op| {
        matches!(op, Op::Check { .. }) || op.blocks().iter().any(returns)
    })
}

/// Runs the items of the hardware item at `coords`. `unlowered` is `body` before its checks were
/// lowered.
pub(super) fn expand(
    b: &mut Builder<'_>,
    ids: &mut IdBuilder<'_>,
    coords: Coordinates,
    unlowered: &Block,
    body: Block,
) -> Exit {
    let index = ids.layout.index;
    let (dimension, wide, first, step): (usize, &[u16], Value, Value) = match &ids.layout.work {
        Work::Neighbours { dimension, wide } => {
            let first: Value =
                b.binary_with(BinaryOp::Mul, coords.position[*dimension], COARSENING);
            (*dimension, wide, first, b.constant(index, 1))
        }
        _ => {
            let step: Value = ids.builtin(b, Builtin::GroupSize(0));
            let size = b.binary_with(BinaryOp::Mul, step, COARSENING);
            let first: Value = multiply_add(b, coords.tile[0], size, coords.local[0]);
            (0, &[], first, step)
        }
    };
    let nth = |b: &mut Builder<'_>, n: Value| {
        let mut coords = coords.clone();
        coords.position[dimension] = multiply_add(b, n, step, first);
        coords
    };
    let fixed = |n: u64| {
        let n = b.constant(index, n);
        nth(b, n)
    };
    let all_coords: Vec<Coordinates> = (0..COARSENING).map(fixed).collect();
    b.scope(&[], |b, label| {
        let restart = Exit::Break(label, Values::new());
        let ragged = ids.outside(b, &all_coords[all_coords.len() - 1].position);
        b.exit_if(ragged, restart.clone());
        let copies: Vec<Block> = (all_coords.iter())
            .map(|_| b.copy_block(unlowered, &mut FxHashMap::default()))
            .collect();
        let mut interleaver = Interleaver {
            varying: sharing::varying(b.function, &copies[0], ids.layout.axes[dimension]),
            params: FxHashMap::default(),
            restart,
        };
        let bind = |(coords, copy): (&Coordinates, Block)| ids.bind(b, coords, copy);
        let copies: Vec<Block> = all_coords.iter().zip(copies).map(bind).collect();
        interleaver.insts(b, copies, wide);
        Exit::Return
    });
    let zero = b.constant(index, 0);
    b.repeat(&[zero], &[], |b, label, n| {
        let coords = nth(b, n[0]);
        let missing = ids.outside(b, &coords.position);
        let done = b.compare_with(CompareOp::Eq, n[0], COARSENING);
        let stop = b.binary(BinaryOp::Or, missing, done);
        b.exit_if(stop, Exit::Break(label, Values::new()));
        inline_item(b, ids, &coords, body);
        let next = b.binary_with(BinaryOp::Add, n[0], 1);
        Exit::Continue(label, Values::from_slice(&[next]))
    });
    Exit::Return
}

/// Interleaves the copies of a body. The first copy gives the labels.
struct Interleaver {
    /// The values of the first copy that differ in the others.
    varying: FxHashSet<Value>,
    /// For each loop, whether each of its parameters does.
    params: FxHashMap<Label, Vec<bool>>,
    restart: Exit,
}

impl Interleaver {
    /// Appends the instructions of `copies`. `wide` numbers the accesses to join.
    fn insts(&mut self, b: &mut Builder<'_>, copies: Vec<Block>, wide: &[u16]) {
        let mut accesses: u16 = 0;
        for row in jam(copies) {
            b.location = row[0].location;
            let is_access = matches!(row[0].op, Op::Load { .. } | Op::Store { .. });
            if is_access && wide.contains(&accesses) {
                vectorize(b, &row);
            } else if let Op::Check { .. } = row[0].op {
                restart_unless_all(b, &row, &self.restart);
            } else if sharing::is_jammed(&row[0]) {
                self.construct(b, row);
            } else {
                for mut inst in row {
                    for block in inst.op.blocks_mut() {
                        restart_where_it_stops(b, block, &self.restart);
                    }
                    b.insts.push(inst);
                }
            }
            accesses += u16::from(is_access);
        }
    }

    /// Appends one construct for all the copies of it.
    fn construct(&mut self, b: &mut Builder<'_>, row: Vec<Inst>) {
        let mut op = row[0].op.clone();
        if let Op::Loop { label, init, body } = &mut op {
            let varies = body.params.iter().map(|it| self.varying.contains(it));
            self.params.insert(*label, varies.collect());
            *init = self.distinct(*label, row.iter().map(|inst| inst.op.operands()));
        }
        for (at, block) in op.blocks_mut().into_iter().enumerate() {
            let mut copies: Vec<Block> = row.iter().map(|it| it.op.blocks()[at].clone()).collect();
            let mut params = Values::new();
            if let Op::Loop { label, .. } = row[0].op {
                params = self.distinct(label, copies.iter().map(|copy| copy.params.clone()));
                for copy in &mut copies {
                    let pairs = copy
                        .params
                        .iter()
                        .copied()
                        .zip(block.params.iter().copied());
                    let shared: FxHashMap<Value, Value> = pairs
                        .filter(|(_, first)| !self.varying.contains(first))
                        .collect();
                    copy.map_uses(&mut |value| *shared.get(&value).unwrap_or(&value));
                }
            }
            let given = copies.iter().map(|copy| Values::from(copy.exit.values()));
            let exit = match block.exit {
                Exit::Yield(_) => Exit::Yield(given.flatten().collect()),
                Exit::Break(label, _) => Exit::Break(label, given.flatten().collect()),
                Exit::Continue(label, _) => Exit::Continue(label, self.distinct(label, given)),
                Exit::Return => self.restart.clone(),
                Exit::Unreachable => Exit::Unreachable,
            };
            *block = b.block(params, |b| {
                self.insts(b, copies, &[]);
                exit
            });
        }
        b.define(row.into_iter().flat_map(|inst| inst.results).collect(), op);
    }

    /// Of each copy's values for the parameters of a loop, the first copy's and those that vary.
    fn distinct(&self, label: Label, mut copies: impl Iterator<Item = Values>) -> Values {
        let mut all = copies.next().unwrap_or_default();
        for values in copies {
            let own = values.into_iter().zip(&self.params[&label]);
            all.extend(own.filter(|it| *it.1).map(|it| it.0));
        }
        all
    }
}

/// Joins the copies of one access, which are those of adjacent items, into wide accesses.
fn vectorize(b: &mut Builder<'_>, row: &[Inst]) {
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
