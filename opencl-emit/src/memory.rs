//! Buffers and arrays, plain and atomic access to them, barriers and fences.

use std::fmt::Write;

use lanefold_ir::Native;
use lanefold_ir::emit::EmitError;
use lanefold_ir::{
    AtomicOp, Constant, Function, Inst, Memory, MemoryId, MemoryOrder, Op, Scalar, Space, Value,
};

use crate::syntax::{Expression, type_name};
use crate::writer::SourceWriter;

const BOTH_SPACES: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";

/// Defines the fences that order memory across work-groups. OpenCL C 1.2 promises none, so its
/// branch is right only on a driver whose one-way fences are known to reach that far.
pub(crate) const DEVICE_FENCES: &str = "\
#if __OPENCL_C_VERSION__ == 200 || (__OPENCL_C_VERSION__ >= 300 && defined(__opencl_c_atomic_scope_device))
#define DEVICE_RELEASE() atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device)
#define DEVICE_ACQUIRE() atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device)
#else
#define DEVICE_RELEASE() write_mem_fence(CLK_GLOBAL_MEM_FENCE)
#define DEVICE_ACQUIRE() read_mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
";

/// How a memory is declared.
pub(crate) struct Array {
    name: String,
    /// The address space, and `const` if it applies.
    qualifiers: &'static str,
    /// The declared element. A buffer that is accessed as several types has none.
    element: Option<Scalar>,
}

/// The types as which each memory is accessed.
fn access_types(function: &Function) -> Vec<Vec<Scalar>> {
    let mut types = vec![Vec::new(); function.memories.len()];
    function.body.visit(&mut |inst| {
        if let (Some(memory), Some(ty)) = (inst.op.memory(), function.access_type(inst))
            && !types[memory.index()].contains(&ty)
        {
            types[memory.index()].push(ty);
        }
    });
    types
}

impl SourceWriter<'_> {
    /// Declares each memory that is used, and gives the kernel's arguments for the global ones.
    pub fn declare_memories(&mut self) -> Result<Vec<String>, EmitError> {
        let sharing = self.sharing;
        let mut arguments = Vec::new();
        let mut punned = Vec::new();
        for (memory, types) in self
            .function
            .memories
            .iter()
            .zip(access_types(self.function))
        {
            let mut array = Array {
                name: self.names.fresh(&memory.name),
                qualifiers: match memory.space {
                    Space::Global { writable: true, .. } => "global",
                    Space::Global { .. } => "global const",
                    Space::Shared { .. } => "local",
                    Space::Private { .. } => "private",
                    Space::Constant { .. } => "constant",
                },
                element: memory
                    .space
                    .element()
                    .or(types.first().copied().filter(|_| types.len() == 1)),
            };
            if let Space::Global { .. } = memory.space {
                let Array {
                    name, qualifiers, ..
                } = &array;
                let restrict = if sharing.is_unaliased(memory) {
                    "restrict "
                } else {
                    ""
                };
                arguments.push(format!("{qualifiers} uchar *{restrict}{name}_buffer"));
                punned.extend(types.iter().filter(|_| types.len() > 1));
            }
            if !types.is_empty() {
                self.declare_array(memory, &mut array, arguments.len())?;
            }
            self.arrays.push(array);
        }
        // An enum's variants share their bytes, which C's aliasing rules would not expect.
        for ty in Scalar::ALL.into_iter().filter(|ty| punned.contains(ty)) {
            let ty = type_name(ty);
            let _ = writeln!(
                self.preamble,
                "typedef {ty} __attribute__((may_alias)) any_{ty};"
            );
        }
        Ok(arguments)
    }

    /// `globals` counts the global memories up to and with this one.
    fn declare_array(
        &mut self,
        memory: &Memory,
        array: &mut Array,
        globals: usize,
    ) -> Result<(), EmitError> {
        let (name, qualifiers): (&str, &str) = (&array.name, array.qualifiers);
        let ty = type_name(array.element.unwrap_or(Scalar::U8));
        match memory.space {
            Space::Global { .. } => {
                let offset = self.word(globals - 1);
                self.line(format_args!(
                    "{qualifiers} {ty} *{name} = ({qualifiers} {ty} *)({name}_buffer + {offset});"
                ));
            }
            Space::Shared {
                len: Some(len),
                zeroed: false,
                ..
            }
            | Space::Private { len, .. } => {
                self.line(format_args!("{qualifiers} {ty} {name}[{}];", len.max(1)));
            }
            Space::Shared { .. } => unreachable!("shared memory is sized and zeroed by now"),
            Space::Constant {
                mut element,
                ref data,
            } => {
                // No constant expression gives a NaN's bits, so such a table holds integers.
                let is_special = |&bits: &u64| !Constant::new(element, bits).to_float().is_finite();
                if element.is_float() && data.iter().any(is_special) {
                    element = element.unsigned();
                }
                array.element = Some(element);
                let data: &[u64] = if data.is_empty() { &[0] } else { data };
                let _ = write!(
                    self.preamble,
                    "constant {} {name}[] = {{",
                    type_name(element)
                );
                for (at, &bits) in data.iter().enumerate() {
                    let gap = if at % 8 == 0 { "\n    " } else { " " };
                    let literal = Expression::literal(Constant::new(element, bits));
                    self.preamble.extend([gap, &literal.text, ","]);
                }
                self.preamble += "\n};\n";
            }
        }
        Ok(())
    }

    /// The element of type `ty` at `index`.
    fn element(&self, memory: MemoryId, index: Value, ty: Scalar) -> String {
        let Array {
            name,
            qualifiers,
            element,
        } = &self.arrays[memory.index()];
        let is_buffer = matches!(self.function[memory].space, Space::Global { .. });
        // With fewer than 2^31 elements, the part that varies is exact as an `int`. Added in 64 bits,
        // the constant can then go in the instruction.
        let index = match self.displacements.get(&index) {
            Some(&(base, by)) if is_buffer && ty.bytes() > 1 => {
                format!("{} + {by}L", self.get(base).cast(Scalar::I32))
            }
            _ => self.get(index).text.clone(),
        };
        match element {
            Some(_) => format!("{name}[{index}]"),
            None => format!("(({qualifiers} any_{} *){name})[{index}]", type_name(ty)),
        }
    }

    /// `len` elements from `index`, as something to read or assign.
    fn place(
        &self,
        memory: MemoryId,
        index: Value,
        ty: Scalar,
        len: usize,
        volatile: bool,
    ) -> String {
        let array = &self.arrays[memory.index()];
        let element = self.element(memory, index, ty);
        if len == 1 && !volatile {
            return element;
        }
        let volatile = if volatile { "volatile " } else { "" };
        let any = if array.element.is_none() && len == 1 {
            "any_"
        } else {
            ""
        };
        let ty = vector_name(array.element.unwrap_or(ty), len);
        format!("*({volatile}{} {any}{ty} *)&{element}", array.qualifiers)
    }

    /// Writes an instruction that is neither pure nor holds a block.
    pub fn write_effect(&mut self, inst: &Inst) -> Option<()> {
        let ty = self.function.access_type(inst);
        match inst.op {
            Op::Load {
                memory,
                index,
                volatile,
            } => self.load(memory, index, volatile, &inst.results),
            Op::Store {
                memory,
                index,
                ref values,
            } => {
                let parts: Vec<&Expression> = values.iter().map(|&value| self.get(value)).collect();
                let whole = match parts[..] {
                    [one] => one.clone(),
                    _ => Expression::call(&format!("({})", vector_name(ty?, parts.len())), &parts),
                };
                let place = self.place(memory, index, ty?, values.len(), false);
                self.line(format_args!("{place} = {};", whole.text));
            }
            Op::Atomic {
                op,
                memory,
                index,
                ref operands,
                order,
            } => {
                self.release(order);
                let place = self.place(memory, index, ty?, 1, true);
                self.atomic(op, ty?, &place, operands, &inst.results)?;
                self.acquire(order);
            }
            Op::Fence(order) => {
                self.release(order);
                self.acquire(order);
            }
            Op::Native(Native::GroupBarrier, _) => {
                self.line(format_args!("barrier({BOTH_SPACES});"))
            }
            _ => return None,
        }
        Some(())
    }

    fn load(&mut self, memory: MemoryId, index: Value, volatile: bool, results: &[Value]) {
        let ty = self.scalar(results[0]);
        let mut whole = Expression::tight(self.place(memory, index, ty, results.len(), volatile));
        if let [result] = *results {
            if self.arrays[memory.index()]
                .element
                .is_some_and(|element| element != ty)
            {
                whole = whole.bitcast(ty);
            }
            return self.declare(result, Some(&whole));
        }
        let name = self.names.fresh("wide");
        self.line(format_args!(
            "{} {name} = {whole};",
            vector_name(ty, results.len())
        ));
        for (at, result) in results.iter().enumerate() {
            self.values[result.index()] = Expression::tight(format!("{name}.s{at}"));
        }
    }

    /// OpenCL 1.2 has no atomic load or store. An aligned volatile access does the same.
    fn atomic(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        place: &str,
        operands: &[Value],
        results: &[Value],
    ) -> Option<()> {
        let name = match op {
            AtomicOp::Load => {
                self.declare(*results.first()?, Some(&Expression::tight(place)));
                return Some(());
            }
            AtomicOp::Store => {
                self.line(format!("{place} = {};", self.get(*operands.first()?).text));
                return Some(());
            }
            AtomicOp::Add if ty.is_float() => {
                return self.add_float(place, *operands.first()?, *results.first()?);
            }
            _ if ty.is_float() => return None,
            AtomicOp::Swap => "xchg",
            AtomicOp::CompareExchange => "cmpxchg",
            AtomicOp::Add => "add",
            AtomicOp::Sub => "sub",
            AtomicOp::Min => "min",
            AtomicOp::Max => "max",
            AtomicOp::And => "and",
            AtomicOp::Or => "or",
            AtomicOp::Xor => "xor",
        };
        let pointer = Expression::tight(place.strip_prefix('*')?);
        let mut arguments = vec![&pointer];
        arguments.extend(operands.iter().map(|&value| self.get(value)));
        let family = if ty.bits() == 64 { "atom" } else { "atomic" };
        let call = Expression::call(&format!("{family}_{name}"), &arguments);
        self.declare(*results.first()?, Some(&call));
        Some(())
    }

    /// OpenCL C 1.2 cannot add floats atomically. Only NVIDIA's driver is said to have the feature,
    /// and it takes inline PTX.
    fn add_float(&mut self, place: &str, operand: Value, result: Value) -> Option<()> {
        let ty = self.scalar(result);
        let register = if ty == Scalar::F32 { 'f' } else { 'd' };
        self.declare(result, None);
        let (old, new) = (
            self.get(result).text.clone(),
            self.get(operand).text.clone(),
        );
        let pointer = place.strip_prefix('*')?;
        self.line(format_args!(
            "asm volatile(\"atom.global.add.{ty} %0, [%1], %2;\" : \"={register}\"({old}) \
             : \"l\"({pointer}), \"{register}\"({new}) : \"memory\");"
        ));
        Some(())
    }

    /// A fence for the work-group, and one for the device if another group can tell.
    fn fence(&mut self, way: &str) {
        self.line(format_args!("mem_fence({BOTH_SPACES});"));
        if self.sharing.orders_groups {
            self.line(format_args!("DEVICE_{way}();"));
        }
    }

    fn release(&mut self, order: MemoryOrder) {
        if order.releases() {
            self.fence("RELEASE");
        }
    }

    fn acquire(&mut self, order: MemoryOrder) {
        if order.acquires() {
            self.fence("ACQUIRE");
        }
    }
}

fn vector_name(ty: Scalar, len: usize) -> String {
    match len {
        1 => type_name(ty).to_owned(),
        _ => format!("{}{len}", type_name(ty)),
    }
}
