//! Moves 8- and 16-bit elements as 32-bit words. A vector has at most four components, so only words
//! fill a 16-byte access to a buffer. In shared memory, a driver joins accesses to words but not to
//! narrower elements.
//!
//! A shared memory whose accesses are all in packs becomes an array of words:
//!
//! ```text
//! memory @s: shared u16 8      memory @s: shared u32 4
//! store @s %i %a %b        =>  %j: u32 = shr %i %one
//!                              %w: u32 = or %a %b.shifted
//!                              store @s %j %w
//! ```

use rustc_hash::FxHashMap;

use lanefold_ir::{
    BinaryOp, Builder, CollectiveOp, Function, Inst, MemoryId, Op, Scalar, Space, Value, Values,
};

pub(super) const WORD_BYTES: u64 = 4;

/// The type of the elements of a shared memory that could become an array of words.
pub(super) fn narrow_element(function: &Function, memory: MemoryId) -> Option<Scalar> {
    match function[memory].space {
        Space::Shared { element, .. } if u64::from(element.bytes()) < WORD_BYTES => Some(element),
        _ => None,
    }
}

fn per_word(element: Scalar) -> usize {
    (WORD_BYTES / u64::from(element.bytes())) as usize
}

/// Rewrites accesses, which it must be given in program order.
pub(super) struct Words {
    /// The type that holds every index into a buffer.
    buffer_index: Scalar,
    /// The shared memories that have become arrays of words, and their earlier elements.
    shared: FxHashMap<MemoryId, Scalar>,
    /// The word that some elements were taken from, so that a copy need not take it apart.
    loaded: FxHashMap<Values, Value>,
}

impl Words {
    /// Changes the element type of each shared memory in `packed`.
    pub fn new(function: &mut Function, packed: &[MemoryId], buffer_index: Scalar) -> Self {
        let mut shared = FxHashMap::default();
        for &memory in packed {
            if let Some(narrow) = narrow_element(function, memory)
                && let Space::Shared { element, len, .. } =
                    &mut function.memories[memory.index()].space
            {
                *element = Scalar::U32;
                *len = len.map(|len| len.div_ceil(per_word(narrow) as u64));
                shared.insert(memory, narrow);
            }
        }
        Self {
            buffer_index,
            shared,
            loaded: FxHashMap::default(),
        }
    }

    /// Appends `inst`, or what replaces it.
    pub fn push(&mut self, b: &mut Builder<'_>, mut inst: Inst) {
        let Some(memory) = inst.op.memory() else {
            return b.insts.push(inst);
        };
        let narrow = self.shared.get(&memory).copied();
        b.location = inst.location;
        match (&mut inst.op, narrow) {
            (&mut Op::Load { index, .. }, _) if narrow.is_some() || inst.results.len() > 4 => {
                return self.load(b, memory, index, &inst.results);
            }
            (Op::Store { index, values, .. }, _) if narrow.is_some() || values.len() > 4 => {
                return self.store(b, memory, *index, values);
            }
            (Op::Collective(collective), Some(element)) => {
                if let CollectiveOp::Matrix(_, operands) = &mut collective.op {
                    // A matrix's first element and its stride count the memory's elements.
                    for operand in &mut operands[1..] {
                        *operand = self.in_words(b, memory, *operand, element);
                    }
                }
            }
            _ => {}
        }
        b.insts.push(inst);
    }

    fn in_words(
        &self,
        b: &mut Builder<'_>,
        memory: MemoryId,
        index: Value,
        element: Scalar,
    ) -> Value {
        let ty = match self.shared.contains_key(&memory) {
            true => Scalar::U32,
            false => self.buffer_index,
        };
        let index = b.cast(ty, index);
        let index = b.binary_with(BinaryOp::Shr, index, per_word(element).ilog2().into());
        b.cast(Scalar::U64, index)
    }

    fn load(&mut self, b: &mut Builder<'_>, memory: MemoryId, index: Value, results: &[Value]) {
        let element = b.scalar(results[0]);
        let (index, count) = (
            self.in_words(b, memory, index, element),
            results.len() / per_word(element),
        );
        let words: Values = if self.shared.contains_key(&memory) {
            let word = |k: usize| {
                let index = b.binary_with(BinaryOp::Add, index, k as u64);
                b.load(Scalar::U32, memory, index)
            };
            (0..count).map(word).collect()
        } else {
            let load = Op::Load {
                memory,
                index,
                volatile: false,
            };
            b.push(&vec![Scalar::U32.into(); count], load)
        };
        for (word, parts) in words.into_iter().zip(results.chunks(per_word(element))) {
            self.loaded.insert(parts.into(), word);
            for (place, &part) in (0..).zip(parts) {
                let low = b.binary_with(BinaryOp::Shr, word, place * u64::from(element.bits()));
                b.insts.push(Inst {
                    results: Values::from_slice(&[part]),
                    op: Op::Cast(low),
                    location: b.location,
                });
            }
        }
    }

    fn store(&self, b: &mut Builder<'_>, memory: MemoryId, index: Value, values: &[Value]) {
        let element = b.scalar(values[0]);
        let index = self.in_words(b, memory, index, element);
        let words = values.chunks(per_word(element));
        let values: Values = words.map(|parts| self.word(b, parts)).collect();
        if !self.shared.contains_key(&memory) {
            return b.effect(Op::Store {
                memory,
                index,
                values,
            });
        }
        for (k, word) in (0..).zip(values) {
            let index = b.binary_with(BinaryOp::Add, index, k);
            b.store(memory, index, word);
        }
    }

    fn word(&self, b: &mut Builder<'_>, parts: &[Value]) -> Value {
        if let Some(&word) = self.loaded.get(parts) {
            return word;
        }
        let (element, zero) = (b.scalar(parts[0]), b.constant(Scalar::U32, 0));
        (0..).zip(parts).fold(zero, |word, (place, &part)| {
            let bits = b.bitcast(element.unsigned(), part);
            let bits = b.cast(Scalar::U32, bits);
            let bits = b.binary_with(BinaryOp::Shl, bits, place * u64::from(element.bits()));
            b.binary(BinaryOp::Or, word, bits)
        })
    }
}
