//! Atomic accesses, which lanes make in turn. One thread runs a whole group, so those to shared memory
//! are plain loads and stores. So are those to the buffer of a reduction, if the thread has it to itself.

use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, MemFlagsData};
use lanefold_ir::{AtomicOp, CompareOp, Inst, MemoryOrder, Op, Scalar, Space};

use super::lanes::scalar_type;
use super::memory::Address;
use super::{Reg, Regs, Translator};

impl Translator<'_> {
    pub(super) fn atomic(&mut self, inst: &Inst) {
        let memory = inst.op.memory().expect("it is an access");
        if !self.analysis.reductions.contains_key(&memory) {
            let is_shared = matches!(self.function[memory].space, Space::Shared { .. });
            return self.in_turn(inst, is_shared);
        }
        let tests = Regs::from_iter([self.is_exclusive].into_iter().chain(self.test_full()));
        let unrolled = |this: &mut Self| {
            this.accumulate(inst);
            Regs::new()
        };
        let way = |is_plain: bool| {
            move |this: &mut Self| {
                this.in_turn(inst, is_plain);
                Regs::new()
            }
        };
        self.either(&tests, unrolled, |this| {
            this.either(&[this.is_exclusive], way(true), way(false))
        });
    }

    /// A plain update by every lane, whose result is not used.
    fn accumulate(&mut self, inst: &Inst) {
        let Op::Atomic {
            op,
            memory,
            index,
            ref operands,
            ..
        } = inst.op
        else {
            unreachable!("it is an atomic access");
        };
        let ty = self.function.scalar(operands[0]);
        let access = self.access(memory, index, ty, 1);
        for lane in 0..self.analysis.width {
            let [index, operand] = [access.index, operands[0]].map(|it| self.lane(it, lane));
            let at = self.address(&access, index);
            self.plain(op, ty, at, &[operand]);
        }
    }

    fn in_turn(&mut self, inst: &Inst, is_plain: bool) {
        let Op::Atomic {
            op,
            memory,
            index,
            ref operands,
            order,
        } = inst.op
        else {
            unreachable!("it is an atomic access");
        };
        let ty = self.function.access_type(inst).expect("it moves a value");
        let access = self.access(memory, index, ty, 1);
        let one = |this: &mut Self, at: Address, regs: &[Reg]| match is_plain {
            true => this.plain(op, ty, at, regs),
            false => this.indivisible(op, ty, at, regs, order),
        };
        let result = inst.results.first().copied();
        if self.analysis.width == 1 || result.is_some_and(|it| self.analysis.shape(it).is_uniform())
        {
            let first = self.first(access.index);
            let at = self.address(&access, first);
            let regs: Regs = operands.iter().map(|&it| self.first(it)).collect();
            let old = one(self, at, &regs);
            return self.bind(&inst.results, old.as_slice());
        }
        for (slot, &value) in [access.index].iter().chain(operands).enumerate() {
            self.stage(value, slot);
        }
        let results = 1 + operands.len();
        self.each_lane(|this, lane| {
            let at = this.staged_address(&access, lane);
            let regs: Regs = ((1..).zip(operands))
                .map(|(slot, &it)| this.staged(it, slot, lane))
                .collect();
            if let (Some(old), Some(_)) = (one(this, at, &regs), result) {
                this.unstage(old, results, lane);
            }
        });
        if let Some(result) = result {
            self.values[result.index()] = self.load_vectors(ty, self.slot(results));
        }
    }

    /// What `op` leaves in place of `old`.
    fn updated(&mut self, op: AtomicOp, ty: Scalar, old: Reg, regs: &[Reg]) -> Reg {
        match (op, op.arithmetic()) {
            (_, Some(op)) => self.binary(op, ty, old, regs[0]),
            (AtomicOp::Load, _) => old,
            (AtomicOp::CompareExchange, _) => {
                let matches = self.compare(CompareOp::Eq, ty, old, regs[0]);
                self.pos.ins().select(matches, regs[1], old)
            }
            _ => regs[0],
        }
    }

    fn plain(&mut self, op: AtomicOp, ty: Scalar, at: Address, regs: &[Reg]) -> Option<Reg> {
        let old = self.load_scalar(ty, at);
        let new = self.updated(op, ty, old, regs);
        self.store_scalar(ty, new, at);
        Some(old)
    }

    fn indivisible(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        at: Address,
        regs: &[Reg],
        order: MemoryOrder,
    ) -> Option<Reg> {
        let (flags, bits) = (MemFlagsData::trusted(), scalar_type(ty).as_int());
        let pointer = self.plus(at.base, at.offset.into());
        let operation = match (op, ty.is_signed()) {
            (AtomicOp::Store, _) => {
                match order {
                    MemoryOrder::Relaxed => self.store_scalar(ty, regs[0], at),
                    _ => _ = self.pos.ins().atomic_store(flags, regs[0], pointer),
                }
                return None;
            }
            (AtomicOp::Load, _) => return Some(self.pos.ins().atomic_load(bits, flags, pointer)),
            (AtomicOp::CompareExchange, _) => {
                return Some(self.pos.ins().atomic_cas(flags, pointer, regs[0], regs[1]));
            }
            _ if ty.is_float() => return Some(self.retry(op, ty, pointer, regs)),
            (AtomicOp::Swap, _) => AtomicRmwOp::Xchg,
            (AtomicOp::Add, _) => AtomicRmwOp::Add,
            (AtomicOp::Sub, _) => AtomicRmwOp::Sub,
            (AtomicOp::Min, true) => AtomicRmwOp::Smin,
            (AtomicOp::Min, false) => AtomicRmwOp::Umin,
            (AtomicOp::Max, true) => AtomicRmwOp::Smax,
            (AtomicOp::Max, false) => AtomicRmwOp::Umax,
            (AtomicOp::And, _) => AtomicRmwOp::And,
            (AtomicOp::Or, _) => AtomicRmwOp::Or,
            (AtomicOp::Xor, _) => AtomicRmwOp::Xor,
        };
        Some((self.pos.ins()).atomic_rmw(bits, flags, operation, pointer, regs[0]))
    }

    /// Float arithmetic, by comparing and swapping bits until no other thread has come between. The IR's
    /// own loop for this would hide that a buffer is only accumulated into.
    fn retry(&mut self, op: AtomicOp, ty: Scalar, pointer: Reg, regs: &[Reg]) -> Reg {
        let (flags, float) = (MemFlagsData::trusted(), scalar_type(ty));
        let mut found = self.pos.ins().atomic_load(float.as_int(), flags, pointer);
        self.repeat(found, |this, expected| {
            let old = this.reinterpret(float, expected);
            let new = this.updated(op, ty, old, regs);
            let new = this.reinterpret(float.as_int(), new);
            found = this.pos.ins().atomic_cas(flags, pointer, expected, new);
            (
                found,
                this.compare(CompareOp::Ne, ty.unsigned(), found, expected),
            )
        });
        self.reinterpret(float, found)
    }
}
