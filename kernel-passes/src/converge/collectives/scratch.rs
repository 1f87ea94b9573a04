//! The shared memory through which items exchange values, as rows of 32-bit words.

use super::CollectiveLowering;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Memory, MemoryId, Native, Op, Scalar, Space, Value, Values,
};

/// A table in the scratch memory, with a slot for each item or subgroup.
#[derive(Clone)]
pub(super) struct Table {
    memory: MemoryId,
    start: u32,
    slots: u32,
    types: Vec<Scalar>,
}

impl Table {
    fn end(&self) -> u32 {
        let words = self.types.iter().map(|ty| ty.bits().div_ceil(32));
        self.start + self.slots * words.sum::<u32>()
    }

    fn reserve(self, b: &mut Builder<'_>) -> Self {
        if let Space::Shared { len, .. } = &mut b.function[self.memory].space {
            *len = Some(self.end().into()).max(*len);
        }
        self
    }

    /// Another table, to use at the same time as this one.
    pub fn followed_by(&self, b: &mut Builder<'_>, slots: u32, types: &[Scalar]) -> Self {
        let table = Self {
            memory: self.memory,
            start: self.end(),
            slots,
            types: types.to_vec(),
        };
        table.reserve(b)
    }

    fn index(&self, b: &mut Builder<'_>, row: u32, slot: Value) -> Value {
        b.binary_with(BinaryOp::Add, slot, (self.start + row * self.slots).into())
    }

    pub fn store(&self, b: &mut Builder<'_>, slot: Value, values: &[Value]) {
        for (row, word) in (0..).zip(to_words(b, values)) {
            let index = self.index(b, row, slot);
            b.store(self.memory, index, word);
        }
    }

    pub fn load(&self, b: &mut Builder<'_>, slot: Value) -> Values {
        let load = |row: u32| {
            let index = self.index(b, row, slot);
            b.load(Scalar::U32, self.memory, index)
        };
        let words: Values = (0..(self.end() - self.start) / self.slots)
            .map(load)
            .collect();
        from_words(b, &self.types, &words)
    }
}

impl CollectiveLowering<'_> {
    /// A table to write, once no item reads the last one.
    pub(super) fn table(&mut self, b: &mut Builder<'_>, slots: u32, types: &[Scalar]) -> Table {
        if self.busy {
            self.barrier(b);
        }
        let add = || shared_words(b, "scratch", 1, false);
        let table = Table {
            memory: *self.scratch.get_or_insert_with(add),
            start: 0,
            slots,
            types: types.to_vec(),
        };
        table.reserve(b)
    }

    /// Lets every item read what the others have written to a table.
    pub(super) fn publish(&mut self, b: &mut Builder<'_>) {
        self.barrier(b);
        self.busy = true;
    }

    pub(super) fn barrier(&mut self, b: &mut Builder<'_>) {
        b.effect(Op::Native(Native::GroupBarrier, Values::new()));
        self.busy = false;
    }
}

pub(super) fn shared_words(b: &mut Builder<'_>, name: &str, len: u64, zeroed: bool) -> MemoryId {
    b.function.add_memory(Memory {
        name: name.to_owned(),
        space: Space::Shared {
            element: Scalar::U32,
            len: Some(len),
            zeroed,
        },
    })
}

/// The bits of `values`, as one `U32` for each or two.
pub(super) fn to_words(b: &mut Builder<'_>, values: &[Value]) -> Values {
    let mut words = Values::new();
    for &value in values {
        let ty = b.scalar(value);
        let bits = match ty.is_float() {
            true => b.bitcast(ty.unsigned(), value),
            false => value,
        };
        words.push(b.cast(Scalar::U32, bits));
        if ty.bits() == 64 {
            let high = b.binary_with(BinaryOp::Shr, bits, 32);
            words.push(b.cast(Scalar::U32, high));
        }
    }
    words
}

/// The inverse of [`to_words`].
pub(super) fn from_words(b: &mut Builder<'_>, types: &[Scalar], mut words: &[Value]) -> Values {
    let rebuild = |&ty: &Scalar| {
        let own: &[Value];
        (own, words) = words.split_at(ty.bits().div_ceil(32) as usize);
        let mut bits = own[0];
        if let [low, high] = *own {
            let low = b.cast(Scalar::U64, low);
            let high = b.cast(Scalar::U64, high);
            let high = b.binary_with(BinaryOp::Shl, high, 32);
            bits = b.binary(BinaryOp::Or, low, high);
        }
        match ty {
            Scalar::Bool => b.compare_with(CompareOp::Ne, bits, 0),
            Scalar::F32 | Scalar::F64 => b.bitcast(ty, bits),
            _ => b.cast(ty, bits),
        }
    };
    types.iter().map(rebuild).collect()
}
