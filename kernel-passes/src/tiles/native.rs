//! Tiles as a driver's cooperative matrices.
//!
//! A driver loads and stores only whole pieces, whose rows or columns are contiguous and aligned. Any
//! other piece is *staged*: the lanes copy it element by element to or from scratch memory.

use lanefold_ir::{
    BinaryOp, Binding, Builder, CollectiveOp, CompareOp, Exit, Function, IndexOrder,
    MATRIX_ALIGNMENT, MatrixOp, Memory, MemoryId, Op, Scalar, Space, TileType, Value, Values,
};
use rustc_hash::FxHashMap;

use super::Expander;
use super::holders::Held;
use super::window::{Window, among_lanes, fenced};

/// The stride below which no offset within a piece overflows the 32 bits that a driver may compute it in.
const STRIDE_LIMIT: u64 = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Load,
    Store,
}

pub(super) fn push(b: &mut Builder<'_>, op: MatrixOp, operands: &[Value]) {
    among_lanes(
        b,
        &[],
        CollectiveOp::Matrix(op, Values::from_slice(operands)),
    );
}

/// How many pieces a tile has, down and across.
fn grid(tile: Held) -> [u32; 2] {
    let piece = tile.pieces().1;
    [tile.ty.rows / piece.rows, tile.ty.columns / piece.columns]
}

fn places(tile: Held) -> impl Iterator<Item = [u32; 2]> {
    let [down, across] = grid(tile);
    (0..down).flat_map(move |i| (0..across).map(move |j| [i, j]))
}

/// The index of a piece in its tile's array.
fn piece_index(b: &mut Builder<'_>, tile: Held, [i, j]: [u32; 2]) -> Value {
    b.constant(Scalar::U64, (i * grid(tile)[1] + j).into())
}

pub(super) fn splat(b: &mut Builder<'_>, to: Held, element: Value) {
    for place in places(to) {
        let index = piece_index(b, to, place);
        push(b, MatrixOp::Splat(to.pieces().0), &[index, element]);
    }
}

pub(super) fn mul_add(b: &mut Builder<'_>, sum: Held, [left, right, addend]: [Held; 3]) {
    for k in 0..grid(left)[1] {
        let earlier = if k == 0 { addend } else { sum };
        for [i, j] in places(sum) {
            let operands = [
                (sum, [i, j]),
                (left, [i, k]),
                (right, [k, j]),
                (earlier, [i, j]),
            ];
            let indices = operands.map(|(tile, place)| piece_index(b, tile, place));
            push(
                b,
                MatrixOp::MulAdd(operands.map(|it| it.0.pieces().0)),
                &indices,
            );
        }
    }
}

impl Expander<'_> {
    pub(super) fn transfer(
        &mut self,
        b: &mut Builder<'_>,
        tile: Held,
        window: Window,
        direction: Direction,
    ) {
        let (array, piece) = tile.pieces();
        for [i, j] in places(tile) {
            let by = [i * piece.rows, j * piece.columns].map(|n| b.constant(Scalar::U64, n.into()));
            let (whole, window, index) =
                (window, window.moved(b, by), piece_index(b, tile, [i, j]));
            let access = |b: &mut Builder<'_>, window: Window, order: IndexOrder| {
                let op = match direction {
                    Direction::Load => MatrixOp::Load(array, window.memory, order),
                    Direction::Store => MatrixOp::Store(array, window.memory, order),
                };
                let first = window.index(b);
                push(b, op, &[index, first, window.strides[slow_axis(order)]]);
            };
            if window.extents.is_none() {
                access(b, window, IndexOrder::RowMajor);
                continue;
            }
            let mut otherwise = b.block(Values::new(), |b| {
                self.staged(b, piece, window, direction, |b, scratch| {
                    access(b, scratch, IndexOrder::RowMajor)
                });
                Exit::Yield(Values::new())
            });
            for order in [IndexOrder::ColumnMajor, IndexOrder::RowMajor] {
                otherwise = b.block(Values::new(), |b| {
                    let (is_whole, is_regular) = (
                        window.holds(b, [piece.rows, piece.columns]),
                        self.is_regular(b, piece, whole, order),
                    );
                    let condition = b.binary(BinaryOp::And, is_whole, is_regular);
                    let then = Box::new(b.block(Values::new(), |b| {
                        access(b, window, order);
                        Exit::Yield(Values::new())
                    }));
                    b.effect(Op::If {
                        condition,
                        then,
                        otherwise: Box::new(otherwise),
                    });
                    Exit::Yield(Values::new())
                });
            }
            b.insts.append(&mut otherwise.insts);
        }
    }

    /// Moves a piece by way of scratch memory, which `access` loads from or stores to.
    fn staged(
        &mut self,
        b: &mut Builder<'_>,
        piece: TileType,
        window: Window,
        direction: Direction,
        access: impl FnOnce(&mut Builder<'_>, Window),
    ) {
        let [scratch] = self.scratch(b, [piece]);
        let copy = |b: &mut Builder<'_>, to: Window, from: Window| {
            self.each_element(b, piece, |b, _, at, is_own| {
                let element = from.moved(b, at).read(b, piece.element.scalar());
                b.when(is_own, |b| to.moved(b, at).write(b, element));
            });
        };
        match direction {
            Direction::Load => {
                fenced(b, |b| copy(b, scratch, window));
                access(b, scratch);
            }
            Direction::Store => {
                fenced(b, |b| access(b, scratch));
                copy(b, window, scratch);
            }
        }
    }

    /// Whether the pieces of the tile at `window` are contiguous and aligned in this order.
    fn is_regular(
        &mut self,
        b: &mut Builder<'_>,
        piece: TileType,
        window: Window,
        order: IndexOrder,
    ) -> Value {
        let (shape, slow) = ([piece.rows, piece.columns], slow_axis(order));
        let bytes = u64::from(piece.element.scalar().bytes());
        let alignment = MATRIX_ALIGNMENT.min(u64::from(shape[1 - slow]) * bytes);
        let stride = window.strides[slow];
        // With an aligned stride, only these two can misalign the piece.
        let [stride_rest, first_rest, at_rest] =
            [stride, window.first, window.at[1 - slow]].map(|n| {
                match self.trailing_zeros.get(&n) >= Some(&(alignment / bytes).ilog2()) {
                    true => b.constant(Scalar::U64, 0),
                    false => b.binary_with(BinaryOp::And, n, alignment / bytes - 1),
                }
            });
        let conditions = [
            b.compare_with(CompareOp::Eq, window.strides[1 - slow], 1),
            b.compare_with(CompareOp::Lt, stride, STRIDE_LIMIT),
            b.compare_with(CompareOp::Eq, stride_rest, 0),
            self.is_aligned(b, window.memory),
            b.compare_with(CompareOp::Eq, first_rest, 0),
            b.compare_with(CompareOp::Eq, at_rest, 0),
        ];
        let yes = b.bool(true);
        (conditions.into_iter()).fold(yes, |all, holds| b.binary(BinaryOp::And, all, holds))
    }

    fn is_aligned(&mut self, b: &mut Builder<'_>, memory: MemoryId) -> Value {
        if !matches!(b.function[memory].space, Space::Global { .. }) {
            return b.bool(true);
        }
        self.alignments.get(&memory).copied().unwrap_or_else(|| {
            let op = CollectiveOp::Matrix(MatrixOp::IsAligned(memory), Values::new());
            let value = self.at_start(b, |b| among_lanes(b, &[Scalar::Bool], op)[0]);
            self.alignments.insert(memory, value);
            value
        })
    }
}

/// Answers each [`MatrixOp::IsAligned`], for a launch whose buffer arguments are aligned but for these.
pub fn fix_alignments(function: &mut Function, misaligned: &[usize]) {
    let is_aligned = |memory: &Memory| matches!(memory.space, Space::Global { binding: Binding::Argument(buffer), .. } if !misaligned.contains(&buffer));
    let aligned: Vec<bool> = function.memories.iter().map(is_aligned).collect();
    crate::launch::substitute(function, |op| match op.matrix()? {
        (MatrixOp::IsAligned(memory), _) => Some(aligned[memory.index()].into()),
        _ => None,
    });
}

/// The fewest trailing zeros of the integers that are known to have any.
pub(super) fn trailing_zeros(function: &Function) -> FxHashMap<Value, u32> {
    let (constants, mut known) = (function.constants(), FxHashMap::default());
    function.body.visit(&mut |inst| {
        let of = |value: Value| known.get(&value).copied().unwrap_or(0);
        let zeros: u32 = match inst.op {
            Op::Const(constant) => constant.bits.trailing_zeros(),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, x, y) | Op::Select(_, x, y) => {
                of(x).min(of(y))
            }
            Op::Binary(BinaryOp::Mul, x, y) => of(x) + of(y),
            Op::Binary(BinaryOp::And, x, y) => of(x).max(of(y)),
            Op::Binary(BinaryOp::Shl, x, by) => {
                let bits = function.scalar(x).bits();
                of(x) + constants[by.index()].map_or(0, |by| by.bits as u32 % bits)
            }
            Op::Cast(x) => of(x),
            _ => return,
        };
        if function.scalar(inst.results[0]).is_int() {
            known.insert(inst.results[0], zeros.min(u64::BITS));
        }
    });
    known
}

fn slow_axis(order: IndexOrder) -> usize {
    usize::from(order == IndexOrder::ColumnMajor)
}
