//! Loads, stores and barriers. A load of what the item itself has stored gives that value, and is no
//! access to record.

use super::{Access, Output, Tracer};
use crate::launch::races::terms::{Address, Kind, TRUE, Term};
use lanefold_ir::{Constant, Inst, MemoryId, Scalar, Space, Value};

/// The item's own last store to an address.
pub(super) struct OwnStore {
    output: Output,
    ty: Scalar,
    access: Option<usize>,
}

impl<'a> Tracer<'a> {
    /// Gives `None` if the barrier may pass on an order that another item has from an atomic.
    pub(super) fn pass_barrier(&mut self, is_counted: bool) -> Option<()> {
        self.barriers = self.barriers.filter(|_| is_counted).map(|count| count + 1);
        let is_private =
            |memory: MemoryId| matches!(self.kernel[memory].space, Space::Private { .. });
        self.own_stores
            .retain(|address, _| is_private(address.memory));
        (!self.survey.synchronizes).then_some(())
    }

    fn address(&self, memory: MemoryId, index: Value, ty: Scalar) -> Option<Address> {
        let Term::Known(index) = self.term(index) else {
            return None;
        };
        let offset = index.bits.checked_mul(ty.bytes().into())?;
        Some(Address { memory, offset })
    }

    /// Gives the access's number, if its buffer is one to watch.
    fn record(
        &mut self,
        inst: &'a Inst,
        address: Address,
        predicate: Term,
        stored: Option<Term>,
    ) -> Option<usize> {
        if !self.survey.watched.contains(&address.memory) || self.terms.on_data(predicate) {
            return None;
        }
        self.accesses.push(Access {
            inst,
            item: self.items.len() - 1,
            address,
            predicate,
            barriers: self.barriers,
            stored,
            overwritten: false,
        });
        Some(self.accesses.len() - 1)
    }

    pub(super) fn load(
        &mut self,
        inst: &'a Inst,
        memory: MemoryId,
        index: Value,
        predicate: Term,
    ) -> Term {
        let ty = self.kernel.scalar(inst.results[0]);
        let Some(address) = self.address(memory, index, ty) else {
            return self.terms.unknown_from(self.term(index), ty);
        };
        let kind = match &self.kernel[memory].space {
            Space::Constant { data, .. } => {
                match data.get((address.offset / u64::from(ty.bytes())) as usize) {
                    Some(&bits) => return Term::Known(Constant::new(ty, bits)),
                    None => Kind::Unknown,
                }
            }
            space if space.is_read_only() => Kind::Input(address),
            _ => match self.own_stores.get(&address) {
                Some(own) if own.ty == ty && [TRUE, predicate].contains(&own.output.predicate) => {
                    return own.output.value;
                }
                _ => {
                    (self.record(inst, address, predicate, None)).map_or(Kind::Unknown, Kind::Read)
                }
            },
        };
        self.terms.leaf(kind, ty)
    }

    pub(super) fn store(
        &mut self,
        inst: &'a Inst,
        memory: MemoryId,
        index: Value,
        value: Value,
        predicate: Term,
    ) {
        let ty = self.kernel.scalar(value);
        let value = self.term(value);
        let output = Output { predicate, value };
        let is_buffer = match self.kernel[memory].space {
            Space::Global { .. } => true,
            Space::Private { .. } => false,
            _ => return,
        };
        if is_buffer && !self.terms.on_data(predicate) {
            self.outputs.push(output);
        }
        let Some(address) = self.address(memory, index, ty) else {
            return self.own_stores.retain(|it, _| it.memory != memory);
        };
        // An enum's variants lay fields of different sizes over one another.
        if is_buffer && self.survey.mixed.contains(&memory) {
            let end = address.offset.saturating_add(ty.bytes().into());
            for offset in address.offset.saturating_sub(7)..end {
                let other = Address { memory, offset };
                let reaches = |own: &OwnStore| offset + u64::from(own.ty.bytes()) > address.offset;
                if other != address && self.own_stores.get(&other).is_some_and(reaches) {
                    self.own_stores.remove(&other);
                }
            }
        }
        let access = self.record(inst, address, predicate, Some(value));
        let own = OwnStore { output, ty, access };
        if let Some(earlier) = self.own_stores.insert(address, own)
            && let Some(earlier) = earlier.access
        {
            self.accesses[earlier].overwritten = true;
        }
    }
}
