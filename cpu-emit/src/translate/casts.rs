//! Rust's `as` between numbers.

use cranelift_codegen::ir::{InstBuilder, types};
use lanefold_ir::{CompareOp, Scalar};

use super::lanes::{scalar_type, vector_type};
use super::{Reg, Regs, Translator};

impl Translator<'_> {
    /// A cast of a scalar, or of a vector between types whose lanes have 32 bits.
    pub(super) fn cast(&mut self, from: Scalar, to: Scalar, a: Reg) -> Reg {
        let is_vector = self.type_of(a).is_vector();
        let ty = if is_vector {
            vector_type(to)
        } else {
            scalar_type(to)
        };
        let is_large = |ty: Scalar| matches!(ty, Scalar::U32 | Scalar::U64);
        let (narrows, widens) = (
            ty.bits() < self.type_of(a).bits(),
            ty.bits() > self.type_of(a).bits(),
        );
        match (from.is_float(), to.is_float()) {
            (true, true) if narrows => self.pos.ins().fdemote(ty, a),
            (true, true) if widens => self.pos.ins().fpromote(ty, a),
            (true, true) => a,
            (true, false) if is_large(to) => self.pos.ins().fcvt_to_uint_sat(ty, a),
            (true, false) => {
                let whole = self.pos.ins().fcvt_to_sint_sat(ty, a);
                self.clamp(to, whole)
            }
            (false, true) if is_large(from) => self.pos.ins().fcvt_from_uint(ty, a),
            (false, true) => self.pos.ins().fcvt_from_sint(ty, a),
            (false, false) if narrows => {
                let low = self.pos.ins().ireduce(ty, a);
                self.wrap(to, low)
            }
            (false, false) if widens && from.is_signed() => self.pos.ins().sextend(ty, a),
            (false, false) if widens => self.pos.ins().uextend(ty, a),
            (false, false) => self.wrap(to, a),
        }
    }

    /// Brings an `i32` into the range of a type of 8 or 16 bits.
    fn clamp(&mut self, ty: Scalar, a: Reg) -> Reg {
        if ty.bits() >= 32 {
            return a;
        }
        let (least, greatest) = ty.range();
        let [least, greatest] = [least, greatest].map(|it| self.int(self.type_of(a), it as i64));
        let raised = self.pos.ins().smax(a, least);
        self.pos.ins().smin(raised, greatest)
    }

    /// The two vectors of 64-bit lanes that hold the integers of `a`.
    pub(super) fn widen(&mut self, ty: Scalar, a: Reg) -> [Reg; 2] {
        match ty.is_signed() {
            true => [self.pos.ins().swiden_low(a), self.pos.ins().swiden_high(a)],
            false => [self.pos.ins().uwiden_low(a), self.pos.ins().uwiden_high(a)],
        }
    }

    /// The low 32 bits of each 64-bit lane.
    pub(super) fn low_halves(&mut self, regs: &[Reg]) -> Regs {
        let pair = |pair: &[Reg]| self.shuffle(types::I32X4, [pair[0], pair[1]], 4, &[0, 2, 4, 6]);
        regs.chunks(2).map(pair).collect()
    }

    pub(super) fn cast_vectors(&mut self, from: Scalar, to: Scalar, regs: &[Reg]) -> Regs {
        let is_long = |ty: Scalar| matches!(ty, Scalar::U64 | Scalar::I64);
        match (from.bits() == 64, to.bits() == 64) {
            _ if from == to || is_long(from) && is_long(to) => regs.into(),
            _ if is_long(from) && to.is_float() || from.is_float() && is_long(to) => {
                self.cast_long(from, to, regs)
            }
            (false, true) if to.is_int() => {
                regs.iter().flat_map(|&it| self.widen(from, it)).collect()
            }
            (false, true) => {
                let halves = |&reg: &Reg| {
                    let high = self.shuffle(vector_type(from), [reg; 2], 4, &[2, 3]);
                    [reg, high].map(|half| self.low_to_f64(from, half))
                };
                regs.iter().flat_map(halves).collect()
            }
            (true, _) if from.is_int() => {
                let low = self.low_halves(regs);
                low.into_iter().map(|it| self.wrap(to, it)).collect()
            }
            (true, _) => {
                let pair = |pair: &[Reg]| {
                    let halves = [pair[0], pair[1]].map(|half| self.f64_to_low(to, half));
                    let both = self.shuffle(vector_type(to), halves, 8, &[0, 2]);
                    self.clamp(to, both)
                };
                regs.chunks(2).map(pair).collect()
            }
            (false, false) => regs.iter().map(|&it| self.cast(from, to, it)).collect(),
        }
    }

    /// Converts the two low lanes. On x86-64, Cranelift has instructions for these very patterns.
    fn low_to_f64(&mut self, from: Scalar, a: Reg) -> Reg {
        match from {
            Scalar::F32 => self.pos.ins().fvpromote_low(a),
            Scalar::U32 => {
                let wide = self.pos.ins().uwiden_low(a);
                self.pos.ins().fcvt_from_uint(types::F64X2, wide)
            }
            _ => {
                let wide = self.pos.ins().swiden_low(a);
                self.pos.ins().fcvt_from_sint(types::F64X2, wide)
            }
        }
    }

    /// Converts into the two low lanes, by patterns likewise.
    fn f64_to_low(&mut self, to: Scalar, a: Reg) -> Reg {
        let zero = self.int(types::I64X2, 0);
        match to {
            Scalar::F32 => self.pos.ins().fvdemote(a),
            Scalar::U32 => {
                let wide = self.pos.ins().fcvt_to_uint_sat(types::I64X2, a);
                self.pos.ins().uunarrow(wide, zero)
            }
            _ => {
                let wide = self.pos.ins().fcvt_to_sint_sat(types::I64X2, a);
                self.pos.ins().snarrow(wide, zero)
            }
        }
    }

    /// Between floats and 64-bit integers, x86-64 converts one lane at a time. So a gang whose
    /// numbers all fit an `i32` goes through that.
    fn cast_long(&mut self, from: Scalar, to: Scalar, regs: &[Reg]) -> Regs {
        let ty = vector_type(from);
        let fits = |&reg: &Reg| match from {
            Scalar::F32 | Scalar::F64 => {
                let (size, limit) = (self.pos.ins().fabs(reg), self.float(ty, i32::MAX.into()));
                self.compare(CompareOp::Lt, from, size, limit)
            }
            _ => {
                let (bias, bits) = if from.is_signed() {
                    (1 << 31, 32)
                } else {
                    (0, 31)
                };
                let (biased, bits) = (self.plus(reg, bias), self.int(types::I32, bits));
                let (high, zero) = (self.pos.ins().ushr(biased, bits), self.int(ty, 0));
                self.compare(CompareOp::Eq, from, high, zero)
            }
        };
        let fits: Regs = regs.iter().map(fits).collect();
        let all = self.all_lanes(&fits);
        let through_i32 = |this: &mut Self| {
            let mut short = this.cast_vectors(from, Scalar::I32, regs);
            if to == Scalar::U64 {
                let zero = this.int(types::I32X4, 0);
                short = short
                    .into_iter()
                    .map(|it| this.pos.ins().smax(it, zero))
                    .collect();
            }
            this.cast_vectors(Scalar::I32, to, &short)
        };
        self.either(&[all], through_i32, |this| {
            this.assemble(to, |this, lane| {
                let scalar = this.extract(regs, lane);
                this.cast(from, to, scalar)
            })
        })
    }

    /// Whether every lane of some comparisons' results holds.
    pub(super) fn all_lanes(&mut self, masks: &[Reg]) -> Reg {
        let both = |a: Reg, &b: &Reg| self.pos.ins().band(a, b);
        let common = masks[1..].iter().fold(masks[0], both);
        let lanes = self.type_of(common).lane_count();
        let bits = self.pos.ins().vhigh_bits(types::I32, common);
        let all = self.int(types::I32, (1 << lanes) - 1);
        self.compare(CompareOp::Eq, Scalar::U32, bits, all)
    }
}
