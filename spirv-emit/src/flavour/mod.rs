//! What OpenCL and Vulkan do differently.

mod opencl;
mod vulkan;

pub(crate) use opencl::OpenClFlavour;
pub(crate) use vulkan::VulkanFlavour;

use lanefold_ir::Builtin;
use lanefold_ir::{Memory, ParamId, Scalar, Value};
use spirv::{BuiltIn, Decoration, MemorySemantics, Op, StorageClass, Word};

use crate::assembler::Assembler;
use crate::writer::Writer;

/// SPIR-V's two kinds of execution environment, named after the capability that a module declares.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Environment {
    /// Structured control flow, logical pointers to variables, and the `GLSL.std.450` instructions.
    Shader,
    /// Any control-flow graph, physical pointers, linker symbols, and the `OpenCL.std` instructions.
    Kernel,
}

/// How much a pointer reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Span {
    /// So many neighbouring values, as one.
    Vector(usize),
    /// An element of an array, and so all that follow it.
    Array,
}

impl Span {
    /// How many values the type that is pointed to has.
    pub fn components(self) -> usize {
        match self {
            Self::Vector(len) => len,
            Self::Array => 1,
        }
    }
}

/// A client API that runs SPIR-V, and the state that writing for it needs.
pub(crate) trait Flavour: Default {
    /// Which half of SPIR-V its modules are written in.
    const ENVIRONMENT: Environment;
    /// The name of the extended instruction set.
    const INSTRUCTIONS: &str;
    /// Where buffers live.
    const GLOBAL: StorageClass;
    /// What a barrier calls them.
    const GLOBAL_SEMANTICS: MemorySemantics;
    /// Where constant tables live.
    const CONSTANT: StorageClass;
    /// The type of ids, and of indices into arrays.
    const INDEX: Scalar;

    /// Declares the capabilities of every module, and gives the entry point's parameter types.
    fn signature(writer: &mut Writer<'_, Self>) -> Vec<Word>;

    /// Finds where each global memory that is `used` starts.
    fn begin(writer: &mut Writer<'_, Self>, arguments: Vec<Word>, used: &[bool]);

    /// Declares the memory model, the entry point and its modes.
    fn finish(writer: &mut Writer<'_, Self>, entry: Word, name: &str);

    fn param(writer: &mut Writer<'_, Self>, param: ParamId) -> Word;

    fn builtin(writer: &mut Writer<'_, Self>, builtin: Builtin, ty: Scalar) -> Word;

    /// A pointer to values of the type `ty`, at a `U64` index from `base`.
    fn locate_global(
        writer: &mut Writer<'_, Self>,
        memory: &Memory,
        base: Word,
        index: Value,
        ty: Scalar,
        span: Span,
    ) -> Word;

    /// Says how freely the driver may treat the float operation `id`.
    fn mark_float(writer: &mut Writer<'_, Self>, id: Word);
}

/// The built-in variables of a module.
#[derive(Default)]
struct Inputs(Vec<(BuiltIn, Word)>);

impl Inputs {
    /// Reads `builtin` as a `ty`. Those with an axis are vectors of `F::INDEX`.
    fn read<F: Flavour>(&mut self, out: &mut Assembler, builtin: Builtin, ty: Scalar) -> Word {
        let (kind, axis) = match builtin {
            Builtin::GlobalId(axis) => (BuiltIn::GlobalInvocationId, Some(axis)),
            Builtin::LocalId(axis) => (BuiltIn::LocalInvocationId, Some(axis)),
            Builtin::GroupId(axis) => (BuiltIn::WorkgroupId, Some(axis)),
            Builtin::GroupSize(axis) => (BuiltIn::WorkgroupSize, Some(axis)),
            Builtin::GroupCount(axis) => (BuiltIn::NumWorkgroups, Some(axis)),
            Builtin::SubgroupId => (BuiltIn::SubgroupId, None),
            Builtin::Lane => (BuiltIn::SubgroupLocalInvocationId, None),
        };
        let (element, len) = axis.map_or((Scalar::U32, 1), |_| (F::INDEX, 3));
        let whole = out.vector(element, len);
        let known = self.0.iter().find(|input| input.0 == kind);
        let variable = known.map(|input| input.1).unwrap_or_else(|| {
            let variable = out.variable(StorageClass::Input, whole, None);
            out.decorate(variable, Decoration::BuiltIn, &[kind as Word]);
            if F::ENVIRONMENT == Environment::Shader {
                out.name(variable, &format!("{kind:?}"));
            } else {
                out.name(variable, &format!("__spirv_BuiltIn{kind:?}"));
                out.decorate(variable, Decoration::Constant, &[]);
            }
            self.0.push((kind, variable));
            variable
        });
        let mut id = out.typed(Op::Load, whole, &[variable]);
        if let Some(axis) = axis {
            id = out.op(Op::CompositeExtract, element, &[id, axis.into()]);
        }
        out.resize(id, element, ty)
    }
}

/// A parameter of the type `ty`, from the `carrier` that the host passes it in.
fn unpack(out: &mut Assembler, id: Word, carrier: Scalar, ty: Scalar) -> Word {
    if ty != Scalar::Bool {
        return out.resize(id, carrier, ty);
    }
    let zero = out.constant(carrier, 0);
    out.op(Op::INotEqual, ty, &[id, zero])
}
