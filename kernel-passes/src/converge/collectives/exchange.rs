//! The two primitives of a subgroup, ballot and shuffle, and arithmetic on masks of lanes.
//!
//! Lanes here are those of the driver's subgroup, which may hold several of the kernel's.

use super::scratch::{from_words, to_words};
use super::serial::count;
use super::{CollectiveLowering, number};
use crate::converge::Lanes;
use lanefold_ir::{BinaryOp, Builder, CompareOp, Op, Scalar, UnaryOp, Value, Values};
use lanefold_ir::{Builtin, Native};

impl CollectiveLowering<'_> {
    /// How many lanes exchange values.
    pub(super) fn step(&self) -> u32 {
        self.config.lanes.map_or(1, Lanes::step)
    }

    /// The width of the kernel's subgroups.
    pub(super) fn width(&self) -> u32 {
        self.config.lanes.map_or(1, |lanes| lanes.width)
    }

    /// The narrowest type with a bit for each lane. GPUs have no 64-bit registers.
    pub(super) fn mask_type(&self) -> Scalar {
        match self.step() {
            64 => Scalar::U64,
            _ => Scalar::U32,
        }
    }

    pub(super) fn lane(&self, b: &mut Builder<'_>) -> Value {
        if self.config.native().is_some() {
            return b.value(Scalar::U32, Op::Builtin(Builtin::Lane));
        }
        let position = self.config.position(b);
        b.binary_with(BinaryOp::And, position, (self.step() - 1).into())
    }

    /// The first lane of the aligned run of `n` that holds the caller.
    pub(super) fn first_lane(&self, b: &mut Builder<'_>, n: u32) -> Value {
        let lane = self.lane(b);
        b.binary_with(BinaryOp::And, lane, (self.step() - n).into())
    }

    /// The position in the work-group of lane 0.
    pub(super) fn first_position(&self, b: &mut Builder<'_>) -> Value {
        let position = self.config.position(b);
        b.binary_with(BinaryOp::And, position, (!(self.step() - 1)).into())
    }

    /// The mask of `n` lanes from `first`.
    pub(super) fn run_mask(&self, b: &mut Builder<'_>, first: Value, n: u32) -> Value {
        let ones = b.constant(self.mask_type(), u64::MAX >> (64 - n));
        shift(b, BinaryOp::Shl, ones, first)
    }

    /// The lanes of `mask` below the caller's.
    pub(super) fn below(&self, b: &mut Builder<'_>, mask: Value) -> Value {
        let lane = self.lane(b);
        let bit = self.run_mask(b, lane, 1);
        let lower = b.binary_with(BinaryOp::Sub, bit, 1);
        b.binary(BinaryOp::And, mask, lower)
    }

    /// The lowest lane of `mask`, or some lane if it is empty.
    pub(super) fn lowest(&self, b: &mut Builder<'_>, mask: Value) -> Value {
        let lane = b.unary(UnaryOp::TrailingZeros, mask);
        b.binary_with(BinaryOp::And, lane, (self.step() - 1).into())
    }

    /// The highest lane of `mask`, or some lane if it is empty.
    pub(super) fn highest(&self, b: &mut Builder<'_>, mask: Value) -> Value {
        let zeros = b.unary(UnaryOp::LeadingZeros, mask);
        let lane = b.unary(UnaryOp::Not, zeros);
        b.binary_with(BinaryOp::And, lane, (self.step() - 1).into())
    }

    /// The mask of the lanes in which `p` holds.
    pub(super) fn ballot(&mut self, b: &mut Builder<'_>, p: Value) -> Value {
        let (ty, step) = (self.mask_type(), self.step());
        if self.config.native().is_some() {
            let op = Op::Native(Native::Ballot, Values::from_slice(&[p]));
            let mask = b.value(Scalar::U64, op);
            return b.cast(ty, mask);
        }
        let bits = self.table(b, self.config.items(), &[ty]);
        let (position, lane) = (self.config.position(b), self.lane(b));
        let bit = b.cast(ty, p);
        let bit = shift(b, BinaryOp::Shl, bit, lane);
        bits.store(b, position, &[bit]);
        self.publish(b);
        let gather = |b: &mut Builder<'_>, first: Value| {
            let (start, end) = (number(b, 1), number(b, step));
            let add = |b: &mut Builder<'_>, k: Value, mask: &[Value]| {
                let slot = b.binary(BinaryOp::Add, first, k);
                let bit = bits.load(b, slot)[0];
                Values::from_slice(&[b.binary(BinaryOp::Or, mask[0], bit)])
            };
            let own = bits.load(b, first);
            let mask = count(b, start, end, &own, add);
            bits.store(b, first, &mask);
        };
        if self.config.serialize_on_item_zero {
            self.for_each_run(b, step, gather);
        } else {
            let gathers = b.compare_with(CompareOp::Eq, lane, 0);
            b.when(gathers, |b| gather(b, position));
        }
        self.publish(b);
        let first = self.first_position(b);
        bits.load(b, first)[0]
    }

    /// The `values` of the lane `from`, which must exist.
    pub(super) fn shuffle(&mut self, b: &mut Builder<'_>, values: &[Value], from: Value) -> Values {
        if self.config.native().is_some() {
            return native_shuffle(b, Native::Shuffle, values, from);
        }
        let table = self.table(b, self.config.items(), &b.scalars(values));
        let position = self.config.position(b);
        table.store(b, position, values);
        self.publish(b);
        let first = self.first_position(b);
        let slot = b.binary(BinaryOp::Add, first, from);
        table.load(b, slot)
    }
}

pub(super) fn native_shuffle(
    b: &mut Builder<'_>,
    op: Native,
    values: &[Value],
    by: Value,
) -> Values {
    let words = to_words(b, values);
    let shuffle =
        |word: Value| b.value(Scalar::U32, Op::Native(op, Values::from_slice(&[word, by])));
    let words: Values = words.into_iter().map(shuffle).collect();
    from_words(b, &b.scalars(values), &words)
}

/// `mask` shifted by a `U32`.
pub(super) fn shift(b: &mut Builder<'_>, op: BinaryOp, mask: Value, by: Value) -> Value {
    let by = b.cast(b.scalar(mask), by);
    b.binary(op, mask, by)
}

/// Whether `mask` holds `lane`.
pub(super) fn holds(b: &mut Builder<'_>, mask: Value, lane: Value) -> Value {
    let shifted = shift(b, BinaryOp::Shr, mask, lane);
    has_bits(b, shifted, 1)
}

/// Whether `value` has any of `bits`.
pub(super) fn has_bits(b: &mut Builder<'_>, value: Value, bits: u64) -> Value {
    let common = b.binary_with(BinaryOp::And, value, bits);
    b.compare_with(CompareOp::Ne, common, 0)
}
