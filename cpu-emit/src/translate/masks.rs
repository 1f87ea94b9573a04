//! Masks as bits and as vectors, and choosing lanes by them.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, types};
use lanefold_ir::{BinaryOp, CompareOp, Op, Scalar, UnaryOp, Value};
use smallvec::smallvec;

use super::{Reg, Regs, Translator};

/// How many logical operators [`Translator::bits`] looks through.
pub(super) const DEPTH: u32 = 3;

impl Translator<'_> {
    pub(super) fn is_full(&self) -> bool {
        self.mask == self.full
    }

    /// A test that all lanes are active, unless that is known.
    pub(super) fn test_full(&mut self) -> Option<Reg> {
        (!self.is_full()).then(|| self.pos.ins().icmp(IntCC::Equal, self.mask, self.full))
    }

    /// The active lanes in which `condition` is `wanted`.
    pub(super) fn lanes_where(&mut self, condition: Value, wanted: bool) -> Reg {
        let bits = self.bits(condition, wanted, DEPTH);
        match self.is_full() {
            true => bits,
            false => self.pos.ins().band(bits, self.mask),
        }
    }

    /// A bit for each lane in which `condition` is `wanted`.
    fn bits(&mut self, condition: Value, wanted: bool, depth: u32) -> Reg {
        if self.analysis.shape(condition).is_uniform() {
            let (holds, none) = (self.first(condition), self.int(types::I32, 0));
            let [yes, no] = if wanted {
                [self.full, none]
            } else {
                [none, self.full]
            };
            return self.pos.ins().select(holds, yes, no);
        }
        let bits = match self.definitions[condition.index()] {
            Some(&Op::Unary(UnaryOp::Not, a)) => return self.bits(a, !wanted, depth),
            Some(&Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b))
                if self.has_bound(condition, depth) =>
            {
                let [a, b] = [a, b].map(|it| self.bits(it, wanted, depth - 1));
                return match (op == BinaryOp::And) == wanted {
                    true => self.pos.ins().band(a, b),
                    false => self.pos.ins().bor(a, b),
                };
            }
            Some(op) if let Some(bound) = self.as_bound(op) => {
                return self.bits_of_bound(bound, wanted);
            }
            _ => {
                let regs = self.vector(condition);
                self.pack_bits(&regs)
            }
        };
        match wanted {
            true => bits,
            false => self.pos.ins().bxor(bits, self.full),
        }
    }

    /// Goes on where `condition` is `wanted` in no lane, and gives the open blocks where it may be.
    pub(super) fn unless_any(&mut self, condition: Value, wanted: bool, depth: u32) -> Vec<Block> {
        let either = if wanted { BinaryOp::Or } else { BinaryOp::And };
        let some = match self.definitions[condition.index()] {
            Some(&Op::Binary(op, a, b)) if op == either && depth > 0 => {
                return [a, b]
                    .map(|it| self.unless_any(it, wanted, depth - 1))
                    .concat();
            }
            _ if self.analysis.shape(condition).is_uniform() => {
                let holds = self.first(condition);
                match wanted {
                    true => holds,
                    false => return vec![self.fork(holds)],
                }
            }
            Some(op)
                if let Some((order, rising, bound)) = self.as_bound(op)
                    && matches!(order, CompareOp::Gt | CompareOp::Ge) == wanted
                    && self.analysis.lane_bits(rising).is_some() =>
            {
                let (last, limit) = (
                    self.lane(rising, self.analysis.width - 1),
                    self.first(bound),
                );
                let holds = self.compare(order, self.function.scalar(rising), last, limit);
                match wanted {
                    true => holds,
                    false => return vec![self.fork(holds)],
                }
            }
            _ => self.bits(condition, wanted, depth),
        };
        let (none, any) = (self.fork(some), self.current());
        self.pos.goto_bottom(none);
        vec![any]
    }

    pub(super) fn has_bound(&self, condition: Value, depth: u32) -> bool {
        match self.definitions[condition.index()] {
            Some(&Op::Unary(UnaryOp::Not, a)) => self.has_bound(a, depth),
            Some(&Op::Binary(BinaryOp::And | BinaryOp::Or, a, b)) => {
                depth > 0 && [a, b].iter().any(|&it| self.has_bound(it, depth - 1))
            }
            op => op.and_then(|op| self.as_bound(op)).is_some(),
        }
    }

    /// `op` as an ordering of a value that rises from lane to lane, and a uniform one.
    fn as_bound(&self, op: &Op) -> Option<(CompareOp, Value, Value)> {
        use CompareOp as C;
        let &Op::Compare(order @ (C::Lt | C::Le | C::Gt | C::Ge), a, b) = op else {
            return None;
        };
        let reversed = match order {
            C::Lt => C::Gt,
            C::Le => C::Ge,
            C::Gt => C::Lt,
            _ => C::Le,
        };
        match [a, b].map(|it| self.analysis.shape(it).stride()) {
            [Some(1..), Some(0)] => Some((order, a, b)),
            [Some(0), Some(1..)] => Some((reversed, b, a)),
            _ => None,
        }
    }

    /// Most gangs lie wholly on one side of a bound, which their first and last lanes show.
    fn bits_of_bound(
        &mut self,
        (order, rising, bound): (CompareOp, Value, Value),
        wanted: bool,
    ) -> Reg {
        let ty = self.function.scalar(rising);
        let (below, holds_below) = match order {
            CompareOp::Lt | CompareOp::Le => (order, true),
            CompareOp::Ge => (CompareOp::Lt, false),
            _ => (CompareOp::Le, false),
        };
        let none = self.int(types::I32, 0);
        let (if_below, if_above) = match holds_below == wanted {
            true => (self.full, none),
            false => (none, self.full),
        };
        let (first, last) = (
            self.first(rising),
            self.lane(rising, self.analysis.width - 1),
        );
        let (limit, mut mixed, mut edges) = (self.first(bound), Vec::new(), Vec::new());
        if self.analysis.lane_bits(rising).is_none() {
            let does_not_wrap = self.compare(CompareOp::Lt, ty, first, last);
            mixed.push(self.fork(does_not_wrap));
        }
        let is_below = self.compare(below, ty, last, limit);
        let rest = self.fork(is_below);
        edges.push(self.open(smallvec![if_below]));
        self.pos.goto_bottom(rest);
        let straddles = self.compare(below, ty, first, limit);
        let above = self.fork(straddles);
        mixed.push(self.current());
        self.pos.goto_bottom(above);
        edges.push(self.open(smallvec![if_above]));
        mixed
            .iter()
            .for_each(|&it| self.pos.func.layout.set_cold(it));
        edges.push(self.within(mixed[0], true, |this| {
            this.gather(mixed);
            let regs = this.compare_vectors(below, rising, bound);
            let bits = this.pack_bits(&regs);
            let bits = this.pos.ins().bxor(bits, if_above);
            this.open(smallvec![bits])
        }));
        self.merge(edges).expect("there are edges")[0]
    }

    /// A bit for each lane of a varying `bool`.
    fn pack_bits(&mut self, regs: &[Reg]) -> Reg {
        let mut regs = Regs::from(regs);
        while regs.len() > 1 {
            let pack = |pair: &[Reg]| self.pos.ins().snarrow(pair[0], pair[1]);
            regs = regs.chunks(2).map(pack).collect();
        }
        self.pos.ins().vhigh_bits(types::I32, regs[0])
    }

    /// The varying `bool` that holds in the lanes of `bits`.
    pub(super) fn unpack_bits(&mut self, bits: Reg) -> Regs {
        let (all, count) = (
            self.pos.ins().splat(types::I32X4, bits),
            self.vectors(Scalar::Bool),
        );
        let part = |part: usize| {
            let own = self.lanes_constant(types::I32X4, |lane| 1 << (4 * part as i64 + lane));
            let masked = self.pos.ins().band(all, own);
            self.pos.ins().icmp(IntCC::Equal, masked, own)
        };
        (0..count).map(part).collect()
    }

    /// A varying `bool` in lanes as wide as those of `like`.
    pub(super) fn widen_mask(&mut self, mask: &[Reg], like: &[Reg]) -> Regs {
        if mask.len() == like.len() {
            return mask.into();
        }
        let halves = |&reg: &Reg| {
            [[0, 0, 1, 1], [2, 2, 3, 3]].map(|half| self.shuffle(types::I64X2, [reg; 2], 4, &half))
        };
        mask.iter().flat_map(halves).collect()
    }

    /// `yes` in the lanes of the varying `bool` that is `mask`, and `no` in the others.
    pub(super) fn blend(&mut self, mask: &[Reg], yes: &[Reg], no: &[Reg]) -> Regs {
        let mask = self.widen_mask(mask, yes);
        (0..yes.len())
            .map(|at| self.blend_one(mask[at], yes[at], no[at]))
            .collect()
    }

    /// The same for one vector, and a mask with lanes of its width.
    pub(super) fn blend_one(&mut self, mask: Reg, yes: Reg, no: Reg) -> Reg {
        let ty = self.type_of(yes);
        let [mask, yes, no] = [mask, yes, no].map(|it| self.reinterpret(ty.as_int(), it));
        let chosen = match self.host.is_x86() {
            true => self.pos.ins().blendv(mask, yes, no),
            false => self.pos.ins().bitselect(mask, yes, no),
        };
        self.reinterpret(ty, chosen)
    }

    /// `value` in the active lanes, and the constant `otherwise` in the others.
    pub(super) fn where_active(&mut self, regs: &[Reg], ty: Scalar, otherwise: i64) -> Regs {
        // After a bounds check, all lanes are nearly always still active.
        let Some(is_full) = self.test_full() else {
            return regs.into();
        };
        self.either(
            &[is_full],
            |_| regs.into(),
            |this| this.masked(regs, ty, otherwise),
        )
    }

    fn masked(&mut self, regs: &[Reg], ty: Scalar, otherwise: i64) -> Regs {
        let active = self.unpack_bits(self.mask);
        if otherwise == 0 {
            let active = self.widen_mask(&active, regs);
            return (regs.iter().zip(active))
                .map(|(&a, b)| self.pos.ins().band(a, b))
                .collect();
        }
        let other = self.int(super::lanes::vector_type(ty), otherwise);
        self.blend(&active, regs, &Regs::from_elem(other, regs.len()))
    }
}
