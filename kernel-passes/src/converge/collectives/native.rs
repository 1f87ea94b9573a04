//! Folds that are one of the driver's instructions. Inactive lanes give the operation's identity.

use smallvec::smallvec;

use super::{CollectiveLowering, Extent, Participants, and, number};
use lanefold_ir::target::Feature;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Exit, Fold, Op, Scalar, Team, Value, Values,
};
use lanefold_ir::{LaneSpan, Native};

impl CollectiveLowering<'_> {
    pub(super) fn native_fold(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Option<Values> {
        let operations = fold.simple_operations()?;
        let types = b.scalars(&fold.values);
        let lanes = self.span(participants.team);
        let span = match (extent, lanes == self.step()) {
            _ if matches!(participants.team, Team::Lanes(_)) || lanes == 1 => return None,
            (Extent::All, true) => LaneSpan::Reduce,
            (Extent::All, false) => LaneSpan::Cluster(lanes),
            (Extent::Inclusive, true) => LaneSpan::Inclusive,
            // The driver's identity for floats would change a -0 or a NaN in `init`.
            (Extent::Exclusive(_), true) if !types.iter().any(|ty| ty.is_float()) => {
                LaneSpan::Exclusive
            }
            _ => return None,
        };
        let has = |feature: Feature| self.config.features.has(feature);
        let offered = |(&op, ty): (&BinaryOp, &Scalar)| {
            let wide = ty.is_int() && ty.bits() == 64;
            instruction(op, span)
                .feature(self.config.dialect)
                .is_none_or(has)
                && (!wide || has(Feature::SubgroupInt64))
        };
        if !operations.iter().zip(&types).all(offered) {
            return None;
        }
        let component = |(k, op): (usize, BinaryOp)| {
            let value = widen(b, fold.values[k]);
            let mut result = self.combine_lanes(b, participants, op, span, value);
            if let Extent::Exclusive(init) = extent {
                let init = widen(b, init[k]);
                result = b.binary(op, init, result);
            }
            match types[k] {
                Scalar::Bool => b.compare_with(CompareOp::Ne, result, 0),
                ty => b.cast(ty, result),
            }
        };
        Some(operations.into_iter().enumerate().map(component).collect())
    }

    fn combine_lanes(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        op: BinaryOp,
        span: LaneSpan,
        mut value: Value,
    ) -> Value {
        let ty = b.scalar(value);
        let exact = ty.is_float() && !b.function.attributes.fast_math;
        // A minimum skips NaNs, and is one only if all are. Drivers leave that undefined.
        let skips_nans = exact && matches!(op, BinaryOp::Min | BinaryOp::Max);
        let mut counts = participants.active;
        if skips_nans {
            let is_number = b.compare(CompareOp::Eq, value, value);
            counts = Some(and(b, counts, is_number));
        }
        if let Some(counts) = counts {
            let identity = b.value(ty, Op::Const(identity(op, ty)));
            value = b.select(counts, value, identity);
        }
        let operands = Values::from_slice(&[value]);
        if span == LaneSpan::Reduce && ty.is_int() && self.config.avoid.integer_reductions {
            let scan = b.value(
                ty,
                Op::Native(instruction(op, LaneSpan::Inclusive), operands),
            );
            let last = number(b, self.step() - 1);
            return self.shuffle(b, &[scan], last)[0];
        }
        let result = b.value(ty, Op::Native(instruction(op, span), operands));
        // Which lanes count, what the driver gives if none does, and what is right then.
        let (counts, given, right) = match counts {
            Some(counts) if skips_nans => (counts, identity(op, ty), f64::NAN),
            _ if exact && op == BinaryOp::Add && self.config.avoid.negative_zero_sums => {
                let bits = b.bitcast(ty.unsigned(), value);
                let adds = b.compare_with(CompareOp::Ne, bits, identity(op, ty).bits);
                (adds, Constant::float(ty, 0.0), -0.0)
            }
            _ => return result,
        };
        if span != LaneSpan::Reduce || !self.config.subgroups_reconverge() {
            return self.unless_none(b, participants, span, counts, result, right);
        }
        // All lanes have the same result, so they can skip the vote together.
        let bits = b.bitcast(ty.unsigned(), result);
        let suspect = b.compare_with(CompareOp::Eq, bits, given.bits);
        let vote = |b: &mut Builder<'_>| {
            Exit::Yield(smallvec![self.unless_none(
                b,
                participants,
                span,
                counts,
                result,
                right
            )])
        };
        b.if_else(suspect, vote, |_| Exit::Yield(smallvec![result]))[0]
    }

    /// `result` if `p` holds in a lane that it covers, else `otherwise`.
    fn unless_none(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        span: LaneSpan,
        p: Value,
        result: Value,
        otherwise: f64,
    ) -> Value {
        let any = if span == LaneSpan::Inclusive {
            let mask = self.ballot(b, p);
            let mask = self.below(b, mask);
            let earlier = b.compare_with(CompareOp::Ne, mask, 0);
            b.binary(BinaryOp::Or, earlier, p)
        } else {
            self.lane_any(b, participants, p)
        };
        let ty = b.scalar(result);
        let otherwise = b.value(ty, Op::Const(Constant::float(ty, otherwise)));
        b.select(any, result, otherwise)
    }
}

fn instruction(op: BinaryOp, span: LaneSpan) -> Native {
    Native::Combine { op, span }
}

/// `value` in a type of at least 32 bits, with the same order.
fn widen(b: &mut Builder<'_>, value: Value) -> Value {
    match b.scalar(value) {
        ty if ty.bits() >= 32 => value,
        ty if ty.is_signed() => b.cast(Scalar::I32, value),
        _ => b.cast(Scalar::U32, value),
    }
}

fn identity(op: BinaryOp, ty: Scalar) -> Constant {
    let (float, int) = match op {
        BinaryOp::Mul => (1.0, 1),
        BinaryOp::Min => (f64::INFINITY, ty.range().1),
        BinaryOp::Max => (f64::NEG_INFINITY, ty.range().0),
        BinaryOp::And => (0.0, -1),
        _ => (-0.0, 0),
    };
    match ty.is_float() {
        true => Constant::float(ty, float),
        false => Constant::new(ty, int as u64),
    }
}
