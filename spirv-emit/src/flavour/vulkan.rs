//! Vulkan: arguments in push constants, and buffers by their device addresses.

use lanefold_ir::Builtin;
use lanefold_ir::target::{Feature, MAX_DISPLACEMENT, pushed_words};
use lanefold_ir::{Function, Inst, Memory, Param, ParamId, Scalar, Space, Value};
use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryAccess,
    MemoryModel, MemorySemantics, Op, StorageClass, Word,
};

use super::Environment;
use super::{Flavour, Inputs, Span, unpack};
use crate::assembler::{Assembler, text};
use crate::writer::Writer;

/// The float controls: what the device must offer, the width, and what asks for it.
#[rustfmt::skip]
const FLOAT_CONTROLS: [(Feature, Scalar, Capability, ExecutionMode); 6] = [
    (Feature::KeepSpecialsF32, Scalar::F32, Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
    (Feature::KeepSpecialsF64, Scalar::F64, Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
    (Feature::KeepDenormalsF32, Scalar::F32, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
    (Feature::KeepDenormalsF64, Scalar::F64, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
    (Feature::RoundToEvenF32, Scalar::F32, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
    (Feature::RoundToEvenF64, Scalar::F64, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
];

/// The ways to ask that a subgroup comes back together after a branch, with the stronger first.
#[rustfmt::skip]
const RECONVERGENCE: [(Feature, &str, ExecutionMode); 2] = [
    (Feature::Reconvergence, "SPV_KHR_maximal_reconvergence", ExecutionMode::MaximallyReconvergesKHR),
    (Feature::SubgroupUniformFlow, "SPV_KHR_subgroup_uniform_control_flow", ExecutionMode::SubgroupUniformControlFlowKHR),
];

/// What the driver is told about a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BufferAccess {
    ReadOnly,
    Plain,
    /// Other items must see its writes, and there is no memory model to say when.
    Coherent,
}

#[derive(Default)]
pub(crate) struct VulkanFlavour {
    inputs: Inputs,
    group_size: [Word; 3],
    /// The push constant variable.
    arguments: Word,
    /// The position of the first parameter among the words.
    first_param: usize,
    /// How many words are pushed.
    pushed: usize,
    /// The block that wraps each type in a buffer, since only a member can be decorated.
    cells: FxHashMap<(Word, BufferAccess), Word>,
    /// The array of any length of each type.
    arrays: FxHashMap<Word, Word>,
}

/// Narrow parameters are read as 32 bits, so that they need no feature.
fn carrier(param: &Param) -> Scalar {
    if param.ty.bits() < 32 {
        Scalar::U32
    } else {
        param.ty
    }
}

impl VulkanFlavour {
    /// Reads argument word `at` as a `ty`.
    fn word(&mut self, out: &mut Assembler, at: usize, ty: Scalar) -> Word {
        let pushed = if at < self.pushed { ty } else { Scalar::U64 };
        let pointee = out.scalar(pushed);
        let pointer = out.pointer(StorageClass::PushConstant, pointee);
        let member = out.u32(at.min(self.pushed) as u32);
        let pointer = out.typed(Op::AccessChain, pointer, &[self.arguments, member]);
        let word = out.op(Op::Load, pushed, &[pointer]);
        if at < self.pushed {
            return word;
        }
        let offset = out.constant(Scalar::U64, 8 * (at - self.pushed) as u64);
        let pointee = out.scalar(ty);
        let pointer = self.point_at(out, word, offset, pointee, BufferAccess::ReadOnly);
        out.op(Op::Load, ty, &[pointer, MemoryAccess::ALIGNED.bits(), 8])
    }

    /// A pointer to `offset` bytes past `base`. They are added as integers, because the offset of
    /// an access chain may wrap at 4 GiB.
    fn point_at(
        &mut self,
        out: &mut Assembler,
        base: Word,
        offset: Word,
        pointee: Word,
        access: BufferAccess,
    ) -> Word {
        let address = out.op(Op::IAdd, Scalar::U64, &[base, offset]);
        let cell = *self.cells.entry((pointee, access)).or_insert_with(|| {
            let cell = out.new_type(Op::TypeStruct, &[pointee]);
            let (name, decorations): (&str, &[Decoration]) = match access {
                BufferAccess::ReadOnly => {
                    ("ReadOnly", &[Decoration::NonWritable, Decoration::Restrict])
                }
                BufferAccess::Plain => ("Writable", &[]),
                BufferAccess::Coherent => ("Coherent", &[Decoration::Coherent]),
            };
            out.name(cell, name);
            out.decorate(cell, Decoration::Block, &[]);
            out.decorate_member(cell, 0, Decoration::Offset, &[0]);
            for &decoration in decorations {
                out.decorate_member(cell, 0, decoration, &[]);
            }
            out.pointer(Self::GLOBAL, cell)
        });
        let cell = out.typed(Op::ConvertUToPtr, cell, &[address]);
        let (pointer, first) = (out.pointer(Self::GLOBAL, pointee), out.u32(0));
        out.typed(Op::AccessChain, pointer, &[cell, first])
    }

    fn declare_group_size(&mut self, out: &mut Assembler, default: [u32; 3]) {
        let u32 = out.scalar(Scalar::U32);
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let id = out.global(Op::SpecConstant, u32, &[default[axis]]);
            out.decorate(id, Decoration::SpecId, &[axis as Word]);
            self.group_size[axis] = id;
            out.name(id, &format!("group_size.{name}"));
        }
        let vector = out.vector(Scalar::U32, 3);
        let size = out.global(Op::SpecConstantComposite, vector, &self.group_size);
        out.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as Word]);
    }

    fn declare_arguments(
        &mut self,
        out: &mut Assembler,
        mut words: Vec<(&str, Scalar)>,
        room: u32,
    ) {
        self.pushed = pushed_words(words.len(), room);
        if self.pushed < words.len() {
            words.truncate(self.pushed);
            words.push(("rest", Scalar::U64));
        }
        let types: Vec<Word> = words.iter().map(|word| out.scalar(word.1)).collect();
        let block = out.new_type(Op::TypeStruct, &types);
        out.name(block, "Arguments");
        out.decorate(block, Decoration::Block, &[]);
        for (member, (name, _)) in (0..).zip(words) {
            out.name_member(block, member, name);
            out.decorate_member(block, member, Decoration::Offset, &[8 * member]);
        }
        self.arguments = out.variable(StorageClass::PushConstant, block, None);
        out.name(self.arguments, "arguments");
    }
}

/// An address and an offset in bytes, whose sum is the address of an element of `size` bytes.
///
/// A GPU's load adds a 64-bit base, an unsigned 32-bit register and a constant. The register's part
/// alone may be below 0, so a bias moves from the constant to it.
fn byte_offset(
    writer: &mut Writer<'_, VulkanFlavour>,
    base: Word,
    index: Value,
    size: u32,
) -> (Word, Word) {
    let scale = |out: &mut Assembler, ty: Scalar, index: Word| {
        if size == 1 {
            return index;
        }
        let size = out.constant(ty, size.into());
        out.op(Op::IMul, ty, &[index, size])
    };
    let from = writer.scalar(index).unsigned();
    if from != Scalar::U32 || !writer.options.short_buffers {
        let index = writer.out.resize(writer.id(index), from, Scalar::U64);
        return (base, scale(&mut writer.out, Scalar::U64, index));
    }
    let (index, by) = (writer.displacements.get(&index).copied()).unwrap_or((index, 0));
    let (index, out) = (writer.id(index), &mut writer.out);
    let bias = 8 * MAX_DISPLACEMENT;
    let (offset, more) = (scale(out, Scalar::U32, index), out.u32(bias));
    let offset = out.op(Op::IAdd, Scalar::U32, &[offset, more]);
    let offset = out.resize(offset, Scalar::U32, Scalar::U64);
    let address = out.op(Op::IAdd, Scalar::U64, &[base, offset]);
    let rest = i64::from(by) * i64::from(size) - i64::from(bias);
    (address, out.constant(Scalar::U64, rest as u64))
}

fn uses(function: &Function, ty: Scalar) -> bool {
    let defines = &mut |inst: &Inst| {
        inst.results
            .iter()
            .any(|&value| function.scalar(value) == ty)
    };
    function.body.any(defines)
}

impl Flavour for VulkanFlavour {
    const ENVIRONMENT: Environment = Environment::Shader;
    const INSTRUCTIONS: &str = "GLSL.std.450";
    const GLOBAL: StorageClass = StorageClass::PhysicalStorageBuffer;
    const GLOBAL_SEMANTICS: MemorySemantics = MemorySemantics::UNIFORM_MEMORY;
    const CONSTANT: StorageClass = StorageClass::Private;
    const INDEX: Scalar = Scalar::U32;

    fn signature(writer: &mut Writer<'_, Self>) -> Vec<Word> {
        writer.out.version = 5;
        writer.out.capability(Capability::Shader);
        writer
            .out
            .capability(Capability::PhysicalStorageBufferAddresses);
        Vec::new()
    }

    fn begin(writer: &mut Writer<'_, Self>, _: Vec<Word>, used: &[bool]) {
        let function = writer.function;
        let size = writer.options.group_size.unwrap_or([1; 3]);
        writer.flavour.declare_group_size(&mut writer.out, size);
        let is_global = |&at: &usize| matches!(function.memories[at].space, Space::Global { .. });
        let globals: Vec<usize> = (0..function.memories.len()).filter(is_global).collect();
        let addresses = globals
            .iter()
            .map(|&at| (&*function.memories[at].name, Scalar::U64));
        let params = function
            .params
            .iter()
            .map(|param| (&*param.name, carrier(param)));
        let words: Vec<(&str, Scalar)> = addresses.chain(params).collect();
        if !words.is_empty() {
            let room = writer.options.push_constant_bytes;
            writer
                .flavour
                .declare_arguments(&mut writer.out, words, room);
        }
        writer.flavour.first_param = globals.len();
        for (word, at) in globals.into_iter().enumerate() {
            if used[at] {
                let base = writer.flavour.word(&mut writer.out, word, Scalar::U64);
                writer.name(base, &function.memories[at].name);
                writer.memories[at] = Some(base);
            }
        }
    }

    fn finish(writer: &mut Writer<'_, Self>, entry: Word, name: &str) {
        let mut model = MemoryModel::GLSL450;
        if writer.has_memory_model() {
            model = MemoryModel::Vulkan;
            writer.out.capability(Capability::VulkanMemoryModel);
        }
        let out = &mut writer.out;
        let addressing = AddressingModel::PhysicalStorageBuffer64 as Word;
        out.header
            .put(Op::MemoryModel, &[addressing, model as Word]);
        let mut interface = text(name);
        interface.extend(out.variables.iter().map(|variable| variable.1));
        out.header.put_both(
            Op::EntryPoint,
            &[ExecutionModel::GLCompute as Word, entry],
            &interface,
        );
        let size = writer.options.group_size.unwrap_or([1; 3]);
        out.header.put_both(
            Op::ExecutionMode,
            &[entry, ExecutionMode::LocalSize as Word],
            &size,
        );
        for ty in [Scalar::F32, Scalar::F64] {
            if writer.function.attributes.fast_math || !uses(writer.function, ty) {
                continue;
            }
            for (feature, width, capability, mode) in FLOAT_CONTROLS {
                if width == ty && writer.options.features.has(feature) {
                    out.capability(capability);
                    out.header
                        .put(Op::ExecutionMode, &[entry, mode as Word, ty.bits()]);
                }
            }
        }
        let offered = RECONVERGENCE
            .iter()
            .find(|way| writer.options.features.has(way.0));
        if let (true, Some(&(_, extension, mode))) = (writer.sharing.uses_subgroups, offered) {
            out.extension(extension);
            out.header.put(Op::ExecutionMode, &[entry, mode as Word]);
        }
    }

    fn param(writer: &mut Writer<'_, Self>, param: ParamId) -> Word {
        let info = &writer.function[param];
        let at = writer.flavour.first_param + param.index();
        let word = writer.flavour.word(&mut writer.out, at, carrier(info));
        let id = unpack(&mut writer.out, word, carrier(info), info.ty);
        writer.name(id, &info.name);
        id
    }

    fn builtin(writer: &mut Writer<'_, Self>, builtin: Builtin, ty: Scalar) -> Word {
        let Builtin::GroupSize(axis) = builtin else {
            return writer
                .flavour
                .inputs
                .read::<Self>(&mut writer.out, builtin, ty);
        };
        let size = writer.flavour.group_size[usize::from(axis)];
        writer.out.resize(size, Scalar::U32, ty)
    }

    fn locate_global(
        writer: &mut Writer<'_, Self>,
        memory: &Memory,
        base: Word,
        index: Value,
        ty: Scalar,
        span: Span,
    ) -> Word {
        // A writable buffer is never `Restrict`: each access makes a pointer of its own to it.
        let access = if memory.space.is_read_only() {
            BufferAccess::ReadOnly
        } else if writer.sharing.orders && !writer.has_memory_model() {
            BufferAccess::Coherent
        } else {
            BufferAccess::Plain
        };
        let (base, offset) = byte_offset(writer, base, index, ty.bytes());
        let out = &mut writer.out;
        let pointee = out.vector(ty, span.components());
        if span != Span::Array {
            return writer.flavour.point_at(out, base, offset, pointee, access);
        }
        let array = *writer.flavour.arrays.entry(pointee).or_insert_with(|| {
            let array = out.new_type(Op::TypeRuntimeArray, &[pointee]);
            out.decorate(array, Decoration::ArrayStride, &[ty.bytes()]);
            array
        });
        let array = writer.flavour.point_at(out, base, offset, array, access);
        let (pointer, first) = (out.pointer(Self::GLOBAL, pointee), out.u32(0));
        out.typed(Op::AccessChain, pointer, &[array, first])
    }

    fn mark_float(writer: &mut Writer<'_, Self>, id: Word) {
        if !writer.function.attributes.fast_math {
            writer.out.decorate(id, Decoration::NoContraction, &[]);
        }
    }
}
