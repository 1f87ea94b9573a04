//! Where the values and variables of a work-group are kept.
//!
//! Each has a row with a word for every item, and blocks that are not nested share rows. A value
//! that is trivially uniform in the group has one word, and is computed once.

use smallvec::SmallVec;

use lanefold_ir::Builtin;
use lanefold_ir::{Block, Function, Id, Op, Value, Var};

/// The place of one value: item `i` has the word `base + (i & mask)`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Register {
    pub base: usize,
    pub mask: usize,
}

/// The bits of each of a few values.
pub(super) type Words = SmallVec<[u64; 4]>;

/// The values and variables of every item in a work-group.
#[derive(Debug)]
pub(super) struct Registers {
    /// Variables, then the values that have one word, then rows.
    pub words: Vec<u64>,
    slots: Vec<Register>,
    items: usize,
    variables: usize,
}

impl Registers {
    pub fn new(function: &Function, items: usize) -> Self {
        let mut registers = Self {
            words: Vec::new(),
            slots: vec![Register::default(); function.values.len()],
            items,
            variables: function.vars.len() * items,
        };
        let rows = registers.variables + function.values.len();
        registers.words = vec![0; registers.place(&function.body, rows)];
        registers
    }

    /// Gives the values of `block` rows from word `next` on, and returns where they end.
    fn place(&mut self, block: &Block, mut next: usize) -> usize {
        let mut end = 0;
        self.give_rows(&block.params, &mut next);
        for inst in &block.insts {
            if self.is_uniform(&inst.op) {
                for result in &inst.results {
                    self.slots[result.index()].base = self.variables + result.index();
                }
            } else {
                self.give_rows(&inst.results, &mut next);
            }
            for nested in inst.op.blocks() {
                end = end.max(self.place(nested, next));
            }
        }
        end.max(next)
    }

    fn give_rows(&mut self, values: &[Value], next: &mut usize) {
        for value in values {
            self.slots[value.index()] = Register {
                base: *next,
                mask: usize::MAX,
            };
            *next += self.items;
        }
    }

    fn is_uniform(&self, op: &Op) -> bool {
        match op {
            Op::Id(id) => !matches!(id, Id::Global(_) | Id::Local(_) | Id::SubgroupMembers),
            Op::Builtin(builtin) => matches!(
                builtin,
                Builtin::GroupId(_) | Builtin::GroupSize(_) | Builtin::GroupCount(_)
            ),
            _ => {
                let mut uniform = op.is_pure();
                op.for_each_operand(|&value| uniform &= self.slot(value).mask == 0);
                uniform
            }
        }
    }

    /// Zeroes the variables, for a new group.
    pub fn reset(&mut self) {
        self.words[..self.variables].fill(0);
    }

    #[inline(always)]
    pub fn slot(&self, value: Value) -> Register {
        self.slots[value.0 as usize]
    }

    pub fn variable(&self, var: Var) -> Register {
        Register {
            base: var.index() * self.items,
            mask: usize::MAX,
        }
    }

    #[inline(always)]
    pub fn get(&self, value: Value, item: usize) -> u64 {
        let slot = self.slot(value);
        self.words[slot.base + (item & slot.mask)]
    }

    #[inline(always)]
    pub fn set(&mut self, value: Value, item: usize, bits: u64) {
        let slot = self.slot(value);
        self.words[slot.base + (item & slot.mask)] = bits;
    }

    pub fn get_all(&self, values: &[Value], item: usize) -> Words {
        let get = |&value: &Value| self.get(value, item);
        values.iter().map(get).collect()
    }

    pub fn set_all(&mut self, values: &[Value], item: usize, bits: &[u64]) {
        for (&value, &bits) in values.iter().zip(bits) {
            self.set(value, item, bits);
        }
    }

    /// Copies to a row, for each of `items`.
    pub fn copy(&mut self, to: Register, from: Register, items: &[usize]) {
        if from.mask != 0 && items.len() == self.items {
            let row = from.base..from.base + self.items;
            return self.words.copy_within(row, to.base);
        }
        let words = &mut self.words;
        for &item in items {
            words[to.base + item] = words[from.base + (item & from.mask)];
        }
    }

    /// Copies each of `from` to its partner in `to`, all at once: a loop may swap its parameters.
    pub fn assign(&mut self, to: &[Value], from: &[Value], items: &[usize]) {
        let overwritten = |k: usize| to[..k.min(to.len())].contains(&from[k]);
        if (1..from.len()).any(overwritten) {
            for &item in items {
                self.set_all(to, item, &self.get_all(from, item));
            }
        } else {
            for (&to, &from) in to.iter().zip(from) {
                self.copy(self.slot(to), self.slot(from), items);
            }
        }
    }
}
