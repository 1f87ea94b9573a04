//! Tiles in plain code. Slot `k` of a lane's *fragment* is element `k * W + lane` in row-major order.

use lanefold_ir::{BinaryOp, Builder, CompareOp, Element, Scalar, TileType, UnaryOp, Value};

use super::Expander;
use super::holders::Held;
use super::window::{Window, fenced};

impl Expander<'_> {
    /// Appends a loop over the slots of a fragment.
    pub(super) fn each_slot(
        &self,
        b: &mut Builder<'_>,
        ty: TileType,
        body: impl FnOnce(&mut Builder<'_>, Value),
    ) {
        b.count(Scalar::U64, ty.size().div_ceil(self.width), 1, body);
    }

    /// The same, with the row and the column of each. A slot past the tile's end repeats its last element, so
    /// `body` also learns whether the element is the lane's own.
    pub(super) fn each_element(
        &self,
        b: &mut Builder<'_>,
        ty: TileType,
        body: impl FnOnce(&mut Builder<'_>, Value, [Value; 2], Value),
    ) {
        let (columns, width) = (u64::from(ty.columns), self.width);
        let split = |b: &mut Builder<'_>, n: Value| {
            [BinaryOp::Div, BinaryOp::Rem].map(|op| b.binary_with(op, n, columns))
        };
        self.each_slot(b, ty, |b, slot| {
            let first = b.binary_with(BinaryOp::Mul, slot, width);
            let is_even = ty.size().is_multiple_of(width);
            // Where the lane's part does not depend on the slot, the slots share it.
            let (at, is_own) = if is_even && columns.is_multiple_of(width) {
                let [row, column] = split(b, first);
                (
                    [row, b.binary(BinaryOp::Add, self.lane, column)],
                    b.bool(true),
                )
            } else if is_even && width.is_multiple_of(columns) {
                let ([row, _], [down, column]) = (split(b, first), split(b, self.lane));
                ([b.binary(BinaryOp::Add, down, row), column], b.bool(true))
            } else {
                let element = b.binary(BinaryOp::Add, first, self.lane);
                let clamped = b.binary_with(BinaryOp::Min, element, ty.size() - 1);
                (
                    split(b, clamped),
                    b.compare(CompareOp::Eq, element, clamped),
                )
            };
            body(b, slot, at, is_own);
        });
    }

    pub(super) fn plain_load(&self, b: &mut Builder<'_>, to: Held, window: Window) {
        self.each_element(b, to.ty, |b, slot, at, _| {
            let element = window.moved(b, at).read(b, to.ty.element.scalar());
            b.store(to.fragment(), slot, element);
        });
    }

    pub(super) fn plain_store(&self, b: &mut Builder<'_>, from: Held, window: Window) {
        self.store_widened(b, from, from.ty.element, window);
    }

    fn store_widened(&self, b: &mut Builder<'_>, from: Held, to: Element, window: Window) {
        self.each_element(b, from.ty, |b, slot, at, is_own| {
            let element = b.load(from.ty.element.scalar(), from.fragment(), slot);
            let element = widened(b, element, from.ty.element, to);
            b.when(is_own, |b| window.moved(b, at).write(b, element));
        });
    }

    /// The lanes share both factors, and each adds up its own elements in order.
    pub(super) fn plain_mul_add(
        &mut self,
        b: &mut Builder<'_>,
        sum: Held,
        [left, right, addend]: [Held; 3],
    ) {
        let (element, ty) = (sum.ty.element, sum.ty.element.scalar());
        let shared = self.scratch(b, [left, right].map(|it| TileType { element, ..it.ty }));
        fenced(b, |b| {
            self.store_widened(b, left, element, shared[0]);
            self.store_widened(b, right, element, shared[1]);
        });
        self.copy(b, (sum, None), (addend, None));
        b.count(Scalar::U64, left.ty.columns.into(), 1, |b, k| {
            self.each_element(b, sum.ty, |b, slot, [row, column], _| {
                let x = shared[0].moved(b, [row, k]).read(b, ty);
                let y = shared[1].moved(b, [k, column]).read(b, ty);
                let (product, earlier) = (
                    b.binary(BinaryOp::Mul, x, y),
                    b.load(ty, sum.fragment(), slot),
                );
                let total = b.binary(BinaryOp::Add, earlier, product);
                b.store(sum.fragment(), slot, total);
            });
        });
    }
}

/// `value` as an element that holds it exactly.
fn widened(b: &mut Builder<'_>, value: Value, from: Element, to: Element) -> Value {
    match from {
        _ if from == to => value,
        Element::Number(_) => b.cast(to.scalar(), value),
        Element::F16 => {
            let bits = b.cast(Scalar::U32, value);
            b.unary(UnaryOp::FromHalf, bits)
        }
        Element::Bf16 => {
            let bits = b.cast(Scalar::U32, value);
            let bits = b.binary_with(BinaryOp::Shl, bits, 16);
            b.bitcast(Scalar::F32, bits)
        }
    }
}
