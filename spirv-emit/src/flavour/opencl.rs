//! OpenCL: a kernel with typed arguments, and pointer arithmetic that CPU drivers can vectorise.

use lanefold_ir::Builtin;
use lanefold_ir::target::ArgumentPacking;
use lanefold_ir::{Memory, Param, ParamId, Scalar, Space, Value};
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FPFastMathMode,
    FunctionParameterAttribute, MemoryModel, MemorySemantics, Op, StorageClass, Word,
};

use super::Environment;
use super::{Flavour, Inputs, Span, unpack};
use crate::assembler::{Assembler, text};
use crate::writer::Writer;

#[derive(Default)]
pub(crate) struct OpenClFlavour {
    inputs: Inputs,
    /// The value that carries each parameter.
    params: Vec<Word>,
}

/// `bool` cannot be an argument.
fn carrier(param: &Param) -> Scalar {
    if param.ty == Scalar::Bool {
        Scalar::U8
    } else {
        param.ty
    }
}

fn byte_pointer(writer: &mut Writer<'_, OpenClFlavour>) -> Word {
    let byte = writer.out.scalar(Scalar::U8);
    writer.out.pointer(OpenClFlavour::GLOBAL, byte)
}

impl Flavour for OpenClFlavour {
    const ENVIRONMENT: Environment = Environment::Kernel;
    const INSTRUCTIONS: &str = "OpenCL.std";
    const GLOBAL: StorageClass = StorageClass::CrossWorkgroup;
    const GLOBAL_SEMANTICS: MemorySemantics = MemorySemantics::CROSS_WORKGROUP_MEMORY;
    const CONSTANT: StorageClass = StorageClass::UniformConstant;
    const INDEX: Scalar = Scalar::U64;

    fn signature(writer: &mut Writer<'_, Self>) -> Vec<Word> {
        writer.out.capability(Capability::Addresses);
        writer.out.capability(Capability::Kernel);
        let packing = ArgumentPacking::of(writer.function, writer.options);
        let mut types: Vec<Word> = (0..packing.buffers).map(|_| byte_pointer(writer)).collect();
        for len in packing.lengths() {
            if len > 4 {
                writer.out.capability(Capability::Vector16);
            }
            types.push(writer.out.vector(Scalar::U64, len));
        }
        for param in &writer.function.params {
            if !ArgumentPacking::holds(param.ty) {
                types.push(writer.out.scalar(carrier(param)));
            }
        }
        types
    }

    fn begin(writer: &mut Writer<'_, Self>, arguments: Vec<Word>, used: &[bool]) {
        let packing = ArgumentPacking::of(writer.function, writer.options);
        let (pointers, rest) = arguments.split_at(packing.buffers);
        let (vectors, scalars) = rest.split_at(packing.lengths().count());
        let word = |out: &mut Assembler, at: usize| match packing.locate(at) {
            (argument, None) => vectors[argument],
            (argument, Some(lane)) => {
                let operands = [vectors[argument], lane as Word];
                out.op(Op::CompositeExtract, Scalar::U64, &operands)
            }
        };
        let mut taken = 0;
        for (at, memory) in writer.function.memories.iter().enumerate() {
            let Space::Global { writable, .. } = &memory.space else {
                continue;
            };
            let (buffer, offset) = (pointers[taken], word(&mut writer.out, taken));
            taken += 1;
            writer.name(buffer, &format!("{}.buffer", memory.name));
            writer.name(offset, &format!("{}.offset", memory.name));
            for (attribute, holds) in [
                (
                    FunctionParameterAttribute::NoAlias,
                    writer.sharing.is_unaliased(memory),
                ),
                (FunctionParameterAttribute::NoWrite, !writable),
            ] {
                if holds {
                    writer
                        .out
                        .decorate(buffer, Decoration::FuncParamAttr, &[attribute as Word]);
                }
            }
            if used[at] {
                let ty = byte_pointer(writer);
                let base = writer
                    .out
                    .typed(Op::InBoundsPtrAccessChain, ty, &[buffer, offset]);
                writer.name(base, &memory.name);
                writer.memories[at] = Some(base);
            }
        }
        let mut scalars = scalars.iter();
        for param in &writer.function.params {
            let id = if ArgumentPacking::holds(param.ty) {
                taken += 1;
                word(&mut writer.out, taken - 1)
            } else {
                *scalars.next().expect("the signature has it")
            };
            writer.name(id, &param.name);
            writer.flavour.params.push(id);
        }
    }

    fn finish(writer: &mut Writer<'_, Self>, entry: Word, name: &str) {
        let mut interface = text(name);
        for &(class, id) in &writer.out.variables {
            if class == StorageClass::Input {
                interface.push(id);
            }
        }
        let header = &mut writer.out.header;
        let model = [
            AddressingModel::Physical64 as Word,
            MemoryModel::OpenCL as Word,
        ];
        header.put(Op::MemoryModel, &model);
        header.put_both(
            Op::EntryPoint,
            &[ExecutionModel::Kernel as Word, entry],
            &interface,
        );
        let mut mode = |mode: ExecutionMode, operands: &[Word]| {
            header.put_both(Op::ExecutionMode, &[entry, mode as Word], operands);
        };
        if !writer.function.attributes.fast_math {
            mode(ExecutionMode::ContractionOff, &[]);
        }
        if let Some(size) = writer.options.group_size {
            mode(ExecutionMode::LocalSize, &size);
        }
        if let Some(size) = writer.options.subgroup_size {
            mode(ExecutionMode::SubgroupSize, &[size]);
            writer.out.capability(Capability::SubgroupDispatch);
            writer.out.version = writer.out.version.max(1);
        }
    }

    fn param(writer: &mut Writer<'_, Self>, param: ParamId) -> Word {
        let (info, id) = (
            &writer.function[param],
            writer.flavour.params[param.index()],
        );
        unpack(&mut writer.out, id, carrier(info), info.ty)
    }

    fn builtin(writer: &mut Writer<'_, Self>, builtin: Builtin, ty: Scalar) -> Word {
        writer
            .flavour
            .inputs
            .read::<Self>(&mut writer.out, builtin, ty)
    }

    fn locate_global(
        writer: &mut Writer<'_, Self>,
        _: &Memory,
        base: Word,
        index: Value,
        ty: Scalar,
        span: Span,
    ) -> Word {
        let len = span.components();
        let (from, index) = (writer.scalar(index).unsigned(), writer.id(index));
        let index = writer.out.resize(index, from, Scalar::U64);
        let element = writer.out.scalar(ty);
        let element = writer.out.pointer(Self::GLOBAL, element);
        let mut pointer = base;
        if ty.bytes() > 1 {
            pointer = writer.out.typed(Op::Bitcast, element, &[pointer]);
        }
        pointer = writer
            .out
            .typed(Op::InBoundsPtrAccessChain, element, &[pointer, index]);
        if len > 1 {
            let vector = writer.out.vector(ty, len);
            let vector = writer.out.pointer(Self::GLOBAL, vector);
            pointer = writer.out.typed(Op::Bitcast, vector, &[pointer]);
        }
        pointer
    }

    /// Never `NotNaN` or `NotInf`: a NaN would then make a checked index undefined.
    fn mark_float(writer: &mut Writer<'_, Self>, id: Word) {
        if writer.function.attributes.fast_math {
            let mode = FPFastMathMode::NSZ | FPFastMathMode::ALLOW_RECIP;
            writer
                .out
                .decorate(id, Decoration::FPFastMathMode, &[mode.bits()]);
        }
    }
}
