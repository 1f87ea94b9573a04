//! How values lie in registers, and moving between a scalar, a vector and its lanes.
//!
//! An integer of 8 or 16 bits is kept extended to 32. A `bool` is 0 or 1 in a scalar, and all zeros
//! or all ones in a lane of 32 bits. A varying value of 64 bits takes twice as many vectors as others.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, types};
use lanefold_ir::{Constant, Scalar, Value};
use smallvec::{SmallVec, smallvec};

use super::memory::Address;
use super::{FLAGS, Reg, Regs, Translator};

/// A staging slot holds any varying value, so that a loop can take its lanes in turn.
const SLOT_BYTES: i32 = 128;
/// There is a slot for an index, and one for each value of the widest access.
pub(super) const STAGING_BYTES: i32 = 5 * SLOT_BYTES;

pub(super) fn scalar_type(ty: Scalar) -> Type {
    match ty {
        Scalar::Bool => types::I8,
        _ => vector_type(ty).lane_type(),
    }
}

pub(super) fn vector_type(ty: Scalar) -> Type {
    match ty {
        Scalar::F32 => types::F32X4,
        Scalar::F64 => types::F64X2,
        Scalar::U64 | Scalar::I64 => types::I64X2,
        _ => types::I32X4,
    }
}

impl Translator<'_> {
    /// How many vectors a varying value takes.
    pub(super) fn vectors(&self, ty: Scalar) -> usize {
        (self.analysis.width / vector_type(ty).lane_count()) as usize
    }

    /// The types of the registers of `value`.
    pub(super) fn types_of(&self, value: Value) -> SmallVec<[Type; 8]> {
        let ty = self.function.scalar(value);
        match self.analysis.shape(value).is_linear() {
            true => smallvec![scalar_type(ty)],
            false => smallvec![vector_type(ty); self.vectors(ty)],
        }
    }

    /// A scalar with the low bits of `bits`, or a vector with them in each lane.
    pub(super) fn int(&mut self, ty: Type, bits: i64) -> Reg {
        let bits = bits as u64 & u64::MAX >> (64 - ty.lane_bits());
        match ty {
            _ if ty.is_vector() => self.lanes_constant(ty, |_| bits as i64),
            types::F32 => self.pos.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.pos.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.pos.ins().iconst(ty, bits as i64),
        }
    }

    /// A float, or a vector of it.
    pub(super) fn float(&mut self, ty: Type, value: f64) -> Reg {
        let bits = match ty.lane_bits() {
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.int(ty, bits as i64)
    }

    pub(super) fn lanes_constant(&mut self, ty: Type, bits: impl Fn(i64) -> i64) -> Reg {
        let size = ty.lane_bits() as usize / 8;
        let lane = |lane: u32| bits(lane.into()).to_le_bytes().into_iter().take(size);
        let bytes: Vec<u8> = (0..ty.lane_count()).flat_map(lane).collect();
        let handle = self.pos.func.dfg.constants.insert(bytes.into());
        self.pos.ins().vconst(ty, handle)
    }

    pub(super) fn constant(&mut self, ty: Type, constant: Constant) -> Reg {
        let bits = constant.to_int() as i64;
        let is_mask = constant.ty == Scalar::Bool && ty.is_vector();
        self.int(ty, if is_mask { -bits } else { bits })
    }

    /// The same bits as another type.
    pub(super) fn reinterpret(&mut self, ty: Type, reg: Reg) -> Reg {
        if self.type_of(reg) == ty {
            return reg;
        }
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        self.pos.ins().bitcast(ty, flags, reg)
    }

    /// A vector of type `ty`, made of pieces of `size` bytes, which are numbered through `a` and then `b`.
    pub(super) fn shuffle(&mut self, ty: Type, [a, b]: [Reg; 2], size: u8, pieces: &[u8]) -> Reg {
        let piece = |&piece: &u8| piece * size..(piece + 1) * size;
        let bytes: Vec<u8> = pieces.iter().cycle().flat_map(piece).take(16).collect();
        let immediates = &mut self.pos.func.dfg.immediates;
        // Equal shuffles must have equal handles, to be numbered alike.
        let known = (immediates.iter()).find(|it| it.1.as_slice() == bytes);
        let handle = (known.map(|it| it.0)).unwrap_or_else(|| immediates.push(bytes.into()));
        let [a, b] = [a, b].map(|reg| self.reinterpret(types::I8X16, reg));
        let shuffled = self.pos.ins().shuffle(a, b, handle);
        self.reinterpret(ty, shuffled)
    }

    /// `value` in the first lane, whether or not that is active.
    pub(super) fn first(&mut self, value: Value) -> Reg {
        self.lane(value, 0)
    }

    /// `value` in one lane. If it is varying, it is not a `bool`.
    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Reg {
        let regs = self.values[value.index()].clone();
        match self.analysis.shape(value).stride() {
            Some(stride) => self.plus(regs[0], stride * i64::from(lane)),
            None => self.extract(&regs, lane),
        }
    }

    pub(super) fn extract(&mut self, regs: &[Reg], lane: u32) -> Reg {
        let lanes = self.type_of(regs[0]).lane_count();
        (self.pos.ins()).extractlane(regs[(lane / lanes) as usize], (lane % lanes) as u8)
    }

    /// An integer or a vector of them, plus a constant.
    pub(super) fn plus(&mut self, reg: Reg, number: i64) -> Reg {
        if number == 0 {
            return reg;
        }
        let number = self.int(self.type_of(reg), number);
        self.pos.ins().iadd(reg, number)
    }

    /// `value` in vectors, whatever its shape.
    pub(super) fn vector(&mut self, value: Value) -> Regs {
        let (ty, regs) = (self.function.scalar(value), &self.values[value.index()]);
        match (
            self.analysis.constants[value.index()],
            self.analysis.shape(value).stride(),
        ) {
            (Some(constant), _) => {
                smallvec![self.constant(vector_type(ty), constant); self.vectors(ty)]
            }
            (_, Some(stride)) => self.spread(ty, regs[0], stride),
            (_, None) => regs.clone(),
        }
    }

    /// The vectors of a linear value.
    pub(super) fn spread(&mut self, ty: Scalar, mut first: Reg, stride: i64) -> Regs {
        if ty == Scalar::Bool {
            first = self.pos.ins().bmask(types::I32, first);
        }
        let (count, ty) = (self.vectors(ty), vector_type(ty));
        let all = self.pos.ins().splat(ty, first);
        if stride == 0 {
            return smallvec![all; count];
        }
        let part = |part: usize| {
            let before = part as i64 * i64::from(ty.lane_count());
            let steps = self.lanes_constant(ty, |lane| (before + lane) * stride);
            self.pos.ins().iadd(all, steps)
        };
        (0..count).map(part).collect()
    }

    /// The registers of `value`, for a `receiver` that may vary more than it does.
    pub(super) fn shaped_as(&mut self, value: Value, receiver: Value) -> Regs {
        match self.analysis.shape(receiver).is_linear() {
            true => self.values[value.index()].clone(),
            false => self.vector(value),
        }
    }

    /// The vectors whose lanes `make` gives.
    pub(super) fn assemble(
        &mut self,
        ty: Scalar,
        mut make: impl FnMut(&mut Self, u32) -> Reg,
    ) -> Regs {
        let (ty, mut regs) = (vector_type(ty), Regs::new());
        for lane in 0..self.analysis.width {
            let (scalar, place) = (make(self, lane), lane % ty.lane_count());
            let vector = match (place > 0).then(|| regs.pop()).flatten() {
                Some(vector) => self.pos.ins().insertlane(vector, scalar, place as u8),
                None => self.pos.ins().scalar_to_vector(ty, scalar),
            };
            regs.push(vector);
        }
        regs
    }

    /// A loop over the active lanes, in order. `body` gets the lane's number as an `I32`.
    pub(super) fn each_lane(&mut self, body: impl FnOnce(&mut Self, Reg)) {
        self.repeat(self.mask, |this, left| {
            let lane = this.pos.ins().ctz(left);
            body(this, lane);
            let below = this.plus(left, -1);
            let left = this.pos.ins().band(left, below);
            (left, left)
        });
    }

    pub(super) fn slot(&self, slot: usize) -> Address {
        Address::at(self.scratch, slot as i32 * SLOT_BYTES)
    }

    /// Makes `value` ready for [`staged`](Self::staged).
    pub(super) fn stage(&mut self, value: Value, slot: usize) {
        if !self.analysis.shape(value).is_linear() {
            let regs = self.vector(value);
            self.store_vectors(&regs, self.slot(slot));
        }
    }

    /// `value` in the lane that a loop has reached.
    pub(super) fn staged(&mut self, value: Value, slot: usize, lane: Reg) -> Reg {
        let ty = scalar_type(self.function.scalar(value));
        match self.analysis.shape(value).stride() {
            Some(0) => self.first(value),
            Some(stride) => {
                let (first, stride) = (self.first(value), self.int(ty, stride));
                let lane = match ty {
                    types::I64 => self.pos.ins().uextend(ty, lane),
                    _ => lane,
                };
                let offset = self.pos.ins().imul(lane, stride);
                self.pos.ins().iadd(first, offset)
            }
            None => {
                let at = self.indexed(self.slot(slot), lane, ty.bytes());
                self.pos.ins().load(ty, FLAGS, at.base, at.offset)
            }
        }
    }

    /// Puts one lane's result in a slot, from which [`load_vectors`](Self::load_vectors) takes them all.
    pub(super) fn unstage(&mut self, scalar: Reg, slot: usize, lane: Reg) {
        let at = self.indexed(self.slot(slot), lane, self.type_of(scalar).bytes());
        self.pos.ins().store(FLAGS, scalar, at.base, at.offset);
    }
}
