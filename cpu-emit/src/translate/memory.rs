//! Where each memory lies, and moving scalars and vectors to and from an address.

use cranelift_codegen::ir::{InstBuilder, types};
use lanefold_ir::{Scalar, Space, Table};

use super::lanes::{scalar_type, vector_type};
use super::{FLAGS, Reg, Regs, Translator};

/// A pointer, and a constant that goes in the instruction.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Reg,
    pub offset: i32,
}

impl Address {
    pub fn at(base: Reg, offset: i32) -> Self {
        Self { base, offset }
    }

    pub fn plus(self, bytes: i64) -> Self {
        let offset = i32::try_from(i64::from(self.offset) + bytes);
        Self::at(
            self.base,
            offset.expect("arrays, strides and displacements are limited"),
        )
    }
}

/// The bytes that a gang's copies of a local array take. Its lanes' elements are interleaved.
pub(super) fn private_bytes(space: &Space, width: u32) -> u64 {
    match *space {
        Space::Private { element, len } => len.saturating_mul((element.bytes() * width).into()),
        _ => 0,
    }
}

impl Translator<'_> {
    /// Finds each memory's start. A buffer's address and length are the next of `words`. That of a
    /// local array is an offset, since its frame is not yet known.
    pub(super) fn place_memories(&mut self, words: &mut Address) {
        let function = self.function;
        for memory in &function.memories {
            let mut length = None;
            let start = match &memory.space {
                Space::Global { .. } => {
                    let start = self.load_scalar(Scalar::U64, *words);
                    length = Some(self.load_scalar(Scalar::U64, words.plus(8)));
                    *words = words.plus(16);
                    Address::at(start, 0)
                }
                Space::Shared { element, len, .. } => {
                    let bytes = len.unwrap_or(0) * u64::from(element.bytes());
                    let after = self.frame.plus(bytes.next_multiple_of(64) as i64);
                    std::mem::replace(&mut self.frame, after)
                }
                Space::Constant { element, data } => {
                    let (element, data) = (*element, data.clone());
                    let table = bytemuck::pod_collect_to_vec(&Table { element, data }.bytes());
                    let start = self.int(types::I64, table.as_ptr() as i64);
                    self.tables.push(table);
                    Address::at(start, 0)
                }
                space @ Space::Private { .. } => {
                    let offset = self.frame_bytes as i32;
                    self.reserve(private_bytes(space, self.analysis.width));
                    Address::at(self.scratch, offset)
                }
            };
            self.memories.push(start);
            self.lengths.push(length);
        }
    }

    /// Takes room in the frame.
    pub(super) fn reserve(&mut self, bytes: u64) -> Address {
        let start = self.frame.plus(self.frame_bytes as i64);
        self.frame_bytes += bytes.next_multiple_of(16);
        start
    }

    /// The address of an element of `size` bytes, which is a power of two. `index` is unsigned.
    pub(super) fn indexed(&mut self, start: Address, mut index: Reg, size: u32) -> Address {
        if self.type_of(index) == types::I32 {
            index = self.pos.ins().uextend(types::I64, index);
        }
        if size > 1 {
            index = self.pos.ins().ishl_imm_u(index, i64::from(size.ilog2()));
        }
        Address::at(self.pos.ins().iadd(start.base, index), start.offset)
    }

    pub(super) fn load_scalar(&mut self, ty: Scalar, Address { base, offset }: Address) -> Reg {
        let (ins, to) = (self.pos.ins(), scalar_type(ty));
        match ty {
            Scalar::U8 => ins.uload8(to, FLAGS, base, offset),
            Scalar::I8 => ins.sload8(to, FLAGS, base, offset),
            Scalar::U16 => ins.uload16(to, FLAGS, base, offset),
            Scalar::I16 => ins.sload16(to, FLAGS, base, offset),
            _ => ins.load(to, FLAGS, base, offset),
        }
    }

    pub(super) fn store_scalar(&mut self, ty: Scalar, reg: Reg, Address { base, offset }: Address) {
        match ty.bytes() {
            1 => self.pos.ins().istore8(FLAGS, reg, base, offset),
            2 => self.pos.ins().istore16(FLAGS, reg, base, offset),
            _ => self.pos.ins().store(FLAGS, reg, base, offset),
        };
    }

    /// Loads a varying value as it lies in registers.
    pub(super) fn load_vectors(&mut self, ty: Scalar, at: Address) -> Regs {
        let count = self.vectors(ty) as i32;
        let part = |part: i32| {
            (self.pos.ins()).load(vector_type(ty), FLAGS, at.base, at.offset + 16 * part)
        };
        (0..count).map(part).collect()
    }

    pub(super) fn store_vectors(&mut self, regs: &[Reg], at: Address) {
        for (part, &reg) in (0..).zip(regs) {
            (self.pos.ins()).store(FLAGS, reg, at.base, at.offset + 16 * part);
        }
    }

    /// Loads one element for each lane, from consecutive addresses.
    pub(super) fn load_row(&mut self, ty: Scalar, at: Address) -> Regs {
        if ty.bytes() >= 4 {
            return self.load_vectors(ty, at);
        }
        let count = self.vectors(ty) as i64;
        let part = |part: i64| {
            let at = at.plus(4 * part * i64::from(ty.bytes()));
            match ty {
                Scalar::U16 => self.pos.ins().uload16x4(FLAGS, at.base, at.offset),
                Scalar::I16 => self.pos.ins().sload16x4(FLAGS, at.base, at.offset),
                _ => {
                    let word = self.load_scalar(Scalar::U32, at);
                    let bytes = self.pos.ins().scalar_to_vector(types::I32X4, word);
                    let bytes = self.reinterpret(types::I8X16, bytes);
                    let halves = self.widen(ty, bytes)[0];
                    self.widen(ty, halves)[0]
                }
            }
        };
        (0..count).map(part).collect()
    }

    /// Loads every second element of 4 bytes, and reads nothing past the last.
    pub(super) fn load_alternate(&mut self, ty: Scalar, at: Address) -> Regs {
        let (count, ty) = (self.vectors(ty) as i32, vector_type(ty));
        let part = |part: i32| {
            let load = |offset: i32| {
                (self.pos.ins()).load(ty, FLAGS, at.base, at.offset + 32 * part + offset)
            };
            let halves = [0, 12].map(load);
            self.shuffle(ty, halves, 4, &[0, 2, 5, 7])
        };
        (0..count).map(part).collect()
    }

    pub(super) fn store_row(&mut self, ty: Scalar, regs: &[Reg], at: Address) {
        let (packed, size, low_parts) = match ty.bytes() {
            1 => (Scalar::U32, 1, [0, 4, 8, 12]),
            2 => (Scalar::U64, 2, [0, 2, 4, 6]),
            _ => return self.store_vectors(regs, at),
        };
        for (part, &reg) in (0..).zip(regs) {
            let four = self.shuffle(vector_type(packed), [reg; 2], size, &low_parts);
            let four = self.extract(&[four], 0);
            self.store_scalar(packed, four, at.plus(part * i64::from(packed.bytes())));
        }
    }

    /// Exchanges the rows and the columns of four vectors of four lanes.
    pub(super) fn transpose(&mut self, [a, b, c, d]: [Reg; 4]) -> [Reg; 4] {
        let ty = self.type_of(a);
        let mut zip =
            |pair: [Reg; 2]| [[0, 4, 1, 5], [2, 6, 3, 7]].map(|it| self.shuffle(ty, pair, 4, &it));
        let ([ab_low, ab_high], [cd_low, cd_high]) = (zip([a, b]), zip([c, d]));
        let mut join = |pair: [Reg; 2]| [[0, 2], [1, 3]].map(|it| self.shuffle(ty, pair, 8, &it));
        let ([x, y], [z, w]) = (join([ab_low, cd_low]), join([ab_high, cd_high]));
        [x, y, z, w]
    }
}
