//! Loads, stores and atomics, each with its bounds checked.

use crate::arithmetic::combine;
use crate::interpreter::Interpreter;
use crate::races::Touch;
use crate::{
    AccessKind, BufferBytes, Hazard, InterpretError, LaunchInputs, POISON, RacingAccess, Spot,
};
use lanefold_ir::{
    AtomicOp, Binding, Function, Inst, Memory, MemoryId, MemoryOrder, Op, Scalar, Space, Value,
};

/// The most elements that the shared and private memories of one group may have in all.
const MOST_ELEMENTS: u64 = 1 << 28;

/// The contents of one memory.
#[derive(Debug)]
enum Store<'m> {
    Global(BufferBytes<'m>),
    /// A word for each element. Item `i` has `len` of them, from `i * stride`.
    Words {
        words: Vec<u64>,
        len: u64,
        stride: usize,
    },
}

/// The contents of every memory, as one work-group sees them.
#[derive(Debug)]
pub(super) struct Memories<'m> {
    stores: Vec<Store<'m>>,
    elements: u64,
    addresses: &'m [u64],
}

impl<'m> Memories<'m> {
    pub fn new(
        function: &Function,
        items: usize,
        launch: LaunchInputs<'m>,
    ) -> Result<Self, InterpretError> {
        let mut buffers: Vec<Option<BufferBytes<'m>>> =
            launch.buffers.into_iter().map(Some).collect();
        let mut failure = Some(BufferBytes::Write(launch.failure));
        let mut print = Some(BufferBytes::Write(launch.print));
        let mut memories = Self {
            stores: Vec::new(),
            elements: 0,
            addresses: launch.addresses,
        };
        let table = |data: &[u64]| Store::Words {
            words: data.to_vec(),
            len: data.len() as u64,
            stride: 0,
        };
        for memory in &function.memories {
            let store = match memory.space {
                Space::Global { binding, .. } => {
                    let store = match binding {
                        Binding::Argument(i) => {
                            buffers.get_mut(i).and_then(Option::take).map(Store::Global)
                        }
                        Binding::Failure => failure.take().map(Store::Global),
                        Binding::Print => print.take().map(Store::Global),
                        Binding::Table(i) => function.tables.get(i).map(|it| table(&it.data)),
                    };
                    let missing =
                        || InterpretError::Launch(format!("`{}` has no buffer", memory.name));
                    store.ok_or_else(missing)?
                }
                Space::Shared { len, .. } => memories.reserve(memory, len.unwrap_or(0), 1)?,
                Space::Private { len, .. } => memories.reserve(memory, len, items)?,
                Space::Constant { ref data, .. } => table(data),
            };
            memories.stores.push(store);
        }
        Ok(memories)
    }

    /// Makes `copies` arrays of `len` elements.
    fn reserve(
        &mut self,
        memory: &Memory,
        len: u64,
        copies: usize,
    ) -> Result<Store<'m>, InterpretError> {
        let total = len.saturating_mul(copies as u64);
        self.elements = self.elements.saturating_add(total);
        if self.elements > MOST_ELEMENTS {
            return Err(InterpretError::Launch(format!(
                "with `{}`, a work-group's arrays have {} elements, and the limit is {MOST_ELEMENTS}",
                memory.name, self.elements
            )));
        }
        Ok(Store::Words {
            words: vec![initial(&memory.space).unwrap_or(0); total as usize],
            len,
            stride: if copies > 1 { len as usize } else { 0 },
        })
    }

    /// Gives a new group its own shared and private memory.
    pub fn reset(&mut self, function: &Function) {
        for (store, memory) in self.stores.iter_mut().zip(&function.memories) {
            if let (Store::Words { words, .. }, Some(bits)) = (store, initial(&memory.space)) {
                words.fill(bits);
            }
        }
    }

    /// The address that a memory would have on a device.
    fn address(&self, space: &Space) -> u64 {
        match *space {
            Space::Global {
                binding: Binding::Argument(i),
                ..
            } => *self.addresses.get(i).unwrap_or(&0),
            _ => 0,
        }
    }

    /// How many elements of type `ty` a memory has.
    fn len(&self, memory: MemoryId, ty: Scalar) -> u64 {
        match &self.stores[memory.index()] {
            Store::Global(bytes) => bytes.len() as u64 / u64::from(ty.bytes()),
            Store::Words { len, .. } => *len,
        }
    }
}

/// What each element holds when a group starts, for the spaces that a group has to itself.
fn initial(space: &Space) -> Option<u64> {
    match *space {
        Space::Shared { zeroed: true, .. } => Some(0),
        Space::Shared { element, .. } | Space::Private { element, .. } => {
            Some(POISON & element.mask())
        }
        Space::Global { .. } | Space::Constant { .. } => None,
    }
}

impl Store<'_> {
    /// Reads the element of `size` bytes at `index`, which is in bounds.
    fn read(&self, item: usize, index: usize, size: usize) -> u64 {
        let bytes = match self {
            Self::Words { words, stride, .. } => return words[item * stride + index],
            Self::Global(bytes) => bytes,
        };
        let (mut bits, mut k) = (0, 0);
        while k < size {
            let byte = match bytes {
                BufferBytes::Read(bytes) => bytes[index * size + k],
                BufferBytes::Write(bytes) => bytes[index * size + k],
                BufferBytes::Shared(bytes) => bytes[index * size + k].get(),
            };
            bits |= (byte as u64) << shift(k, size);
            k += 1;
        }
        bits
    }

    /// Writes the element of `size` bytes at `index`, which is in bounds and writable.
    fn write(&mut self, item: usize, index: usize, size: usize, bits: u64) {
        let bytes = match self {
            Self::Words { words, stride, .. } => return words[item * *stride + index] = bits,
            Self::Global(bytes) => bytes,
        };
        let mut k = 0;
        while k < size {
            let byte = (bits >> shift(k, size)) as u8;
            match bytes {
                BufferBytes::Read(_) => {}
                BufferBytes::Write(bytes) => bytes[index * size + k] = byte,
                BufferBytes::Shared(bytes) => bytes[index * size + k].set(byte),
            }
            k += 1;
        }
    }
}

/// Where byte `k` of `size` goes in a word.
#[inline(always)]
const fn shift(k: usize, size: usize) -> usize {
    8 * if cfg!(target_endian = "little") {
        k
    } else {
        size - 1 - k
    }
}

impl Interpreter<'_, '_> {
    /// Runs an instruction that concerns memory.
    pub(super) fn access(&mut self, inst: &Inst, items: &[usize]) -> Result<(), InterpretError> {
        match inst.op {
            Op::Allocate { memory, len } => {
                self.allocate(memory, self.registers.get(len, items[0]))
            }
            Op::Load { memory, index, .. } => {
                self.transfer(inst, AccessKind::Read, memory, index, &inst.results, items)
            }
            Op::Store {
                memory,
                index,
                ref values,
            } => self.transfer(inst, AccessKind::Write, memory, index, values, items),
            Op::Atomic {
                op,
                memory,
                index,
                ref operands,
                order,
            } => self.atomic(inst, (op, order), memory, index, operands, items),
            Op::Fence(order) => {
                if let Some(races) = &mut self.races {
                    races.order.fence(order, items);
                }
                Ok(())
            }
            _ => Err(self.fault(inst.location, items[0], "meets an unknown instruction")),
        }
    }

    fn allocate(&mut self, memory: MemoryId, len: u64) -> Result<(), InterpretError> {
        if self.memories.len(memory, Scalar::U8) != len {
            let store = self.memories.reserve(&self.function[memory], len, 1)?;
            self.memories.stores[memory.index()] = store;
        }
        Ok(())
    }

    /// Checks that each of `items` may access `count` elements at `index`, and describes the access.
    fn admit(
        &self,
        inst: &Inst,
        kind: AccessKind,
        memory: MemoryId,
        index: Value,
        (ty, count): (Scalar, usize),
        items: &[usize],
    ) -> Result<Touch, InterpretError> {
        let Memory { name, space } = &self.function[memory];
        let writes = matches!(kind, AccessKind::Write | AccessKind::AtomicWrite);
        let store = &self.memories.stores[memory.index()];
        if writes && (space.is_read_only() || matches!(store, Store::Global(BufferBytes::Read(_))))
        {
            let what = format!("writes to `{name}`, which is read-only");
            return Err(self.fault(inst.location, items[0], what));
        }
        let len = self.memories.len(memory, ty);
        let end = (len + 1).saturating_sub(count as u64);
        let first = self.memories.address(space) / u64::from(ty.bytes());
        for &item in items {
            let index = self.registers.get(index, item);
            if index >= end {
                let what = format!(
                    "accesses {count} {ty} at index {index} of `{name}`, which holds {len}"
                );
                return Err(self.fault(inst.location, item, what));
            }
            if count > 1 && !(first + index).is_multiple_of(count as u64) {
                let what = format!("accesses {count} {ty} at the unaligned index {index}");
                return Err(self.fault(inst.location, item, what));
            }
        }
        let size = ty.bytes() as usize;
        Ok(Touch {
            kind,
            location: inst.location,
            memory,
            size,
            count,
            bytes: len as usize * size,
        })
    }

    /// A load into `values`, or a store from them.
    fn transfer(
        &mut self,
        inst: &Inst,
        kind: AccessKind,
        memory: MemoryId,
        index: Value,
        values: &[Value],
        items: &[usize],
    ) -> Result<(), InterpretError> {
        let shape = (self.function.scalar(values[0]), values.len());
        let touch = self.admit(inst, kind, memory, index, shape, items)?;
        self.watch(&touch, index, items);
        let store = &mut self.memories.stores[memory.index()];
        let reads = kind == AccessKind::Read;
        for (k, &value) in values.iter().enumerate() {
            for &item in items {
                let index = self.registers.get(index, item) as usize + k;
                if reads {
                    self.registers
                        .set(value, item, store.read(item, index, touch.size));
                } else {
                    store.write(item, index, touch.size, self.registers.get(value, item));
                }
            }
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        inst: &Inst,
        (op, order): (AtomicOp, MemoryOrder),
        memory: MemoryId,
        index: Value,
        operands: &[Value],
        items: &[usize],
    ) -> Result<(), InterpretError> {
        let ty = self
            .function
            .scalar(*operands.first().unwrap_or_else(|| &inst.results[0]));
        let kind = match op {
            AtomicOp::Load => AccessKind::AtomicRead,
            _ => AccessKind::AtomicWrite,
        };
        let mut touch = self.admit(inst, kind, memory, index, (ty, 1), items)?;
        for &item in items {
            let at = self.registers.get(index, item) as usize;
            let store = &mut self.memories.stores[memory.index()];
            let old = store.read(item, at, touch.size);
            let new = updated(op, ty, old, &self.registers.get_all(operands, item));
            touch.kind = AccessKind::AtomicRead;
            if let Some(new) = new {
                store.write(item, at, touch.size, new);
                touch.kind = AccessKind::AtomicWrite;
            }
            if let Some(&result) = inst.results.first() {
                self.registers.set(result, item, old);
            }
            let place = (memory, at * touch.size);
            if let Some(races) = &mut self.races {
                match op {
                    AtomicOp::Store => races.order.overwrite(place),
                    _ => races.order.read(place, order, item),
                }
            }
            self.watch(&touch, index, &[item]);
            if let (Some(races), Some(_)) = (&mut self.races, new) {
                races.order.write(place, order, item);
            }
        }
        Ok(())
    }

    /// Tells the race detector of an access.
    fn watch(&mut self, touch: &Touch, index: Value, items: &[usize]) {
        let Some(races) = &mut self.races else { return };
        let registers = &self.registers;
        let index = |item: usize| registers.get(index, item) as usize;
        let Err(conflict) = races.record(touch, items, index) else {
            return;
        };
        self.report(Hazard::Race {
            memory: self.function[touch.memory].name.clone(),
            spot: match self.function[touch.memory].space {
                Space::Global { .. } => Spot::Byte(conflict.offset),
                _ => Spot::Element(conflict.offset / touch.size),
            },
            first: RacingAccess {
                kind: conflict.earlier.kind,
                location: conflict.earlier.location,
                item: self
                    .geometry
                    .global_id(conflict.earlier.group, conflict.earlier_item),
            },
            second: RacingAccess {
                kind: touch.kind,
                location: touch.location,
                item: self.geometry.global_id(self.group, conflict.item),
            },
            same_group: conflict.earlier.group == self.group,
        });
    }
}

/// What an atomic operation writes over `old`, if it writes.
fn updated(op: AtomicOp, ty: Scalar, old: u64, operands: &[u64]) -> Option<u64> {
    match op {
        AtomicOp::Load => None,
        AtomicOp::Store | AtomicOp::Swap => Some(operands[0]),
        AtomicOp::CompareExchange => (old == operands[0]).then_some(operands[1]),
        _ => combine(op.arithmetic()?, ty, old, operands[0]),
    }
}
