//! Arrays, and plain and atomic access to memory.

use lanefold_ir::emit::EmitError;
use lanefold_ir::target::{Feature, entry_name};
use lanefold_ir::{AtomicOp, Memory, MemoryId, MemoryOrder, Scalar, Space, Value};
use spirv::{Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word};

use crate::arithmetic::by_kind;
use crate::assembler::within;
use crate::flavour::Environment::{Kernel, Shader};
use crate::flavour::{Flavour, Span};
use crate::writer::Writer;

/// A longer table is split into rows of this length, since one instruction lists a whole row.
const ROW: usize = 1 << 15;

impl<F: Flavour> Writer<'_, F> {
    /// Declares each shared, private and constant memory that is used.
    pub fn declare_arrays(&mut self, used: &[bool]) -> Result<(), EmitError> {
        for (at, memory) in self.function.memories.iter().enumerate() {
            let (Some(element), true) = (memory.space.element(), used[at]) else {
                continue;
            };
            let (ty, init) = match memory.space {
                Space::Shared {
                    len: Some(len),
                    zeroed: false,
                    ..
                }
                | Space::Private { len, .. } => {
                    within("elements in one array", len, i32::MAX as u64)?;
                    let element = self.out.scalar(element);
                    (self.out.array(element, len.max(1) as u32), None)
                }
                Space::Constant { ref data, .. } => {
                    let (ty, table) = self.table(element, data);
                    (ty, Some(table))
                }
                _ => unreachable!("shared memory is sized and zeroed by now"),
            };
            let class = Self::class(memory);
            let id = self.out.variable(class, ty, init);
            if class == StorageClass::UniformConstant {
                self.out.decorate(id, Decoration::Constant, &[]);
            }
            if F::ENVIRONMENT == Shader || class == StorageClass::Function {
                self.name(id, &memory.name);
            } else {
                // The name becomes a symbol, which must not be that of a library function.
                let entry = entry_name(self.function, self.options.dialect);
                self.name(id, &format!("{entry}.{}.{at}", memory.name));
            }
            self.memories[at] = Some(id);
        }
        Ok(())
    }

    /// The type and the value of a constant table.
    fn table(&mut self, element: Scalar, data: &[u64]) -> (Word, Word) {
        let constant = |&bits: &u64| self.out.constant(element, bits);
        let mut items: Vec<Word> = data.iter().map(constant).collect();
        let mut item = self.out.scalar(element);
        if items.len() > ROW || items.is_empty() {
            let padded = items.len().next_multiple_of(ROW).max(1);
            items.resize(padded, self.out.constant(element, 0));
        }
        if items.len() > ROW {
            item = self.out.array(item, ROW as u32);
            let row = |row: &[Word]| self.out.global(Op::ConstantComposite, item, row);
            items = items.chunks(ROW).map(row).collect();
        }
        let ty = self.out.array(item, items.len() as u32);
        (ty, self.out.global(Op::ConstantComposite, ty, &items))
    }

    fn class(memory: &Memory) -> StorageClass {
        match memory.space {
            Space::Global { .. } => F::GLOBAL,
            Space::Shared { .. } => StorageClass::Workgroup,
            Space::Private { .. } => StorageClass::Function,
            Space::Constant { .. } => F::CONSTANT,
        }
    }

    /// A pointer to values of the type `ty`.
    pub fn locate(
        &mut self,
        (memory, index): (MemoryId, Value),
        ty: Scalar,
        span: Span,
    ) -> Option<Word> {
        let base = self.memories[memory.index()]?;
        let info = &self.function[memory];
        let Some(element) = info.space.element() else {
            return Some(F::locate_global(self, info, base, index, ty, span));
        };
        let (from, index) = (self.scalar(index).unsigned(), self.id(index));
        let element = self.out.scalar(element);
        if element != self.out.vector(ty, span.components()) {
            return None;
        }
        let index = self.out.resize(index, from, F::INDEX);
        let mut path = vec![base, index];
        if matches!(&info.space, Space::Constant { data, .. } if data.len() > ROW) {
            let shift = self.out.constant(F::INDEX, ROW.ilog2().into());
            let mask = self.out.constant(F::INDEX, ROW as u64 - 1);
            path[1] = self
                .out
                .op(Op::ShiftRightLogical, F::INDEX, &[index, shift]);
            path.push(self.out.op(Op::BitwiseAnd, F::INDEX, &[index, mask]));
        }
        let pointer = self.out.pointer(Self::class(info), element);
        if F::ENVIRONMENT == Shader {
            return Some(self.out.typed(Op::AccessChain, pointer, &path));
        }
        path.insert(1, self.out.constant(F::INDEX, 0));
        Some(self.out.typed(Op::InBoundsPtrAccessChain, pointer, &path))
    }

    /// The memory operands of a plain access to `bytes` bytes.
    pub fn access(&self, memory: MemoryId, bytes: u32, volatile: bool) -> Vec<Word> {
        let space = &self.function[memory].space;
        let aligned = F::ENVIRONMENT == Kernel || matches!(space, Space::Global { .. });
        let is_shared = !space.is_read_only() && !matches!(space, Space::Private { .. });
        let mut flags = MemoryAccess::NONE;
        flags.set(MemoryAccess::VOLATILE, volatile);
        flags.set(MemoryAccess::ALIGNED, aligned);
        flags.set(
            MemoryAccess::NON_PRIVATE_POINTER,
            is_shared && self.has_memory_model(),
        );
        let count = usize::from(!flags.is_empty()) + usize::from(aligned);
        [flags.bits(), bytes][..count].to_vec()
    }

    pub fn load(
        &mut self,
        memory: MemoryId,
        index: Value,
        volatile: bool,
        results: &[Value],
    ) -> Option<()> {
        let (ty, len) = (self.scalar(*results.first()?), results.len());
        let mut operands = self.access(memory, ty.bytes() * len as u32, volatile);
        operands.insert(0, self.locate((memory, index), ty, Span::Vector(len))?);
        let whole = self.out.vector(ty, len);
        let whole = self.out.typed(Op::Load, whole, &operands);
        for (at, &result) in results.iter().enumerate() {
            let part = match len {
                1 => whole,
                _ => self.out.op(Op::CompositeExtract, ty, &[whole, at as Word]),
            };
            self.bind(result, part);
        }
        Some(())
    }

    pub fn store(&mut self, memory: MemoryId, index: Value, values: &[Value]) -> Option<()> {
        let (ty, len) = (self.scalar(*values.first()?), values.len());
        let pointer = self.locate((memory, index), ty, Span::Vector(len))?;
        let mut whole = self.id(values[0]);
        if len > 1 {
            let vector = self.out.vector(ty, len);
            whole = self
                .out
                .typed(Op::CompositeConstruct, vector, &self.ids(values));
        }
        let access = self.access(memory, ty.bytes() * len as u32, false);
        self.out
            .code
            .put_both(Op::Store, &[pointer, whole], &access);
        Some(())
    }

    pub fn atomic(
        &mut self,
        op: AtomicOp,
        place: (MemoryId, Value),
        operands: &[Value],
        order: MemoryOrder,
        results: &[Value],
    ) -> Option<()> {
        let ty = self.scalar(*results.first().or(operands.first())?);
        let native = match op {
            AtomicOp::Load => Op::AtomicLoad,
            AtomicOp::Store => Op::AtomicStore,
            AtomicOp::Swap => Op::AtomicExchange,
            AtomicOp::Add => by_kind(ty, Op::AtomicFAddEXT, Op::AtomicIAdd, Op::AtomicIAdd),
            _ if ty.is_float() => return None,
            AtomicOp::CompareExchange => Op::AtomicCompareExchange,
            AtomicOp::Sub => Op::AtomicISub,
            AtomicOp::Min if ty.is_signed() => Op::AtomicSMin,
            AtomicOp::Min => Op::AtomicUMin,
            AtomicOp::Max if ty.is_signed() => Op::AtomicSMax,
            AtomicOp::Max => Op::AtomicUMax,
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
        };
        if native == Op::AtomicFAddEXT {
            self.out.extension("SPV_EXT_shader_atomic_float_add");
        }
        let scope = match self.function[place.0].space {
            Space::Shared { .. } => Scope::Workgroup,
            _ => self.device_scope(),
        };
        // A load cannot release and a store cannot acquire. A failed exchange is a load.
        let acquires = order.acquires() && op != AtomicOp::Store;
        let releases = order.releases() && op != AtomicOp::Load;
        if (acquires || releases) && !self.options.features.has(Feature::OrderedAtomics) {
            if releases {
                self.fence(MemoryOrder::Release);
            }
            self.atomic(op, place, operands, MemoryOrder::Relaxed, results)?;
            if acquires {
                self.fence(MemoryOrder::Acquire);
            }
            return Some(());
        }
        let mut words = vec![
            self.locate(place, ty, Span::Vector(1))?,
            self.out.u32(scope as Word),
            self.semantics(acquires, releases),
        ];
        if op == AtomicOp::CompareExchange {
            words.push(self.semantics(acquires, false));
        }
        // An exchange lists the new value before the expected one.
        words.extend(operands.iter().rev().map(|&value| self.id(value)));
        if op == AtomicOp::Store {
            self.out.code.put(native, &words);
        } else {
            let before = self.out.op(native, ty, &words);
            self.bind(*results.first()?, before);
        }
        Some(())
    }

    pub fn fence(&mut self, order: MemoryOrder) {
        if order != MemoryOrder::Relaxed {
            // A kernel that needs the wider scope has been refused where there is none.
            let scope = match self.options.features.has(Feature::DeviceFences) {
                true => self.device_scope(),
                false => Scope::Workgroup,
            };
            let scope = self.out.u32(scope as Word);
            let semantics = self.semantics(order.acquires(), order.releases());
            self.out.code.put(Op::MemoryBarrier, &[scope, semantics]);
        }
    }

    /// Under Vulkan's memory model, `Device` would need one more feature and gain nothing.
    fn device_scope(&self) -> Scope {
        if self.has_memory_model() {
            Scope::QueueFamily
        } else {
            Scope::Device
        }
    }

    /// The constant that orders global and shared memory in the given directions.
    pub fn semantics(&mut self, acquires: bool, releases: bool) -> Word {
        self.semantics_over(acquires, releases, true)
    }

    /// The same for shared memory, and perhaps for `buffers`.
    pub fn semantics_over(&mut self, acquires: bool, releases: bool, buffers: bool) -> Word {
        let mut flags = match (acquires, releases) {
            (false, false) => return self.out.u32(0),
            (true, false) => MemorySemantics::ACQUIRE,
            (false, true) => MemorySemantics::RELEASE,
            (true, true) => MemorySemantics::ACQUIRE_RELEASE,
        };
        flags |= MemorySemantics::WORKGROUP_MEMORY;
        flags.set(F::GLOBAL_SEMANTICS, buffers);
        flags.set(
            MemorySemantics::MAKE_VISIBLE,
            acquires && self.has_memory_model(),
        );
        flags.set(
            MemorySemantics::MAKE_AVAILABLE,
            releases && self.has_memory_model(),
        );
        self.out.u32(flags.bits())
    }

    /// Whether the module follows Vulkan's memory model, which only matters if it orders accesses.
    pub fn has_memory_model(&self) -> bool {
        F::ENVIRONMENT == Shader
            && self.sharing.orders
            && self.options.features.has(Feature::MemoryModel)
    }
}
