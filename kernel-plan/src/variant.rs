//! What the runtime gets: compiled variants of a kernel, and dispatches of them.

use std::sync::Arc;

use lanefold_ir::target::EmitOptions;
use lanefold_ir::{Binding, Constant, Function, Scalar};
use lanefold_passes::launch::LaunchParam;

/// The code of a variant, in the form that the device takes.
#[derive(Clone, Debug)]
pub enum ModuleCode {
    /// A SPIR-V module.
    Spirv(Vec<u32>),
    /// OpenCL C source.
    OpenClC(String),
    /// The variant's [`function`](Variant::function) as it is.
    Ir,
}

/// One compiled form of a kernel. It serves every launch whose plan has the same structure.
#[derive(Debug)]
pub struct Variant {
    /// Unique in the process.
    pub id: u64,
    /// The module.
    pub code: ModuleCode,
    /// The name of its entry point.
    pub entry: String,
    /// What to pass for each global memory, in order.
    pub bindings: Vec<Binding>,
    /// The type of each parameter, in order.
    pub params: Vec<Scalar>,
    /// The subgroup width that it must run at, in whole subgroups.
    pub subgroup_size: Option<u32>,
    /// What the driver's build log must say, or its subgroups do not work.
    pub log_must_say: Option<&'static str>,
    /// Whether to believe the driver's limit on the items in one of its groups.
    pub trusts_group_limit: bool,
    /// The IR that was emitted. Its sites decode failures and prints.
    pub function: Function,
    /// What it was emitted with.
    pub options: EmitOptions,
    /// The bytes of values that the driver keeps on its stack for each item, beside its arrays.
    pub(crate) saved_bytes: u64,
    /// Where each parameter comes from.
    pub(crate) sources: Vec<ParamSource>,
}

impl Variant {
    /// Whether it needs a failure record.
    pub fn can_fail(&self) -> bool {
        self.bindings.contains(&Binding::Failure)
    }

    /// Whether it needs the print buffer.
    pub fn prints(&self) -> bool {
        self.bindings.contains(&Binding::Print)
    }
}

/// Where a variant's parameter comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParamSource {
    /// The call's scalar with this number.
    Scalar(usize),
    /// The plan.
    LaunchParam(LaunchParam),
    /// Nowhere: it is 0.
    Zero,
}

/// Where a dispatch gets a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParamValue {
    /// The call's scalar with this number.
    Scalar(usize),
    /// A number that the plan worked out.
    Fixed(u64),
}

/// One call of the driver. The dispatches of a launch cover distinct items, so they need no barrier
/// between them, and they share one failure record.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// What to run.
    pub variant: Arc<Variant>,
    /// How many groups along x, y and z. None is 0, and there is no global offset.
    pub grid: [u32; 3],
    /// The size of a group along x, y and z.
    pub group: [u32; 3],
    pub(crate) words: Vec<ParamValue>,
}

impl PartialEq for Dispatch {
    fn eq(&self, other: &Self) -> bool {
        (self.variant.id, self.grid, self.group, &self.words)
            == (other.variant.id, other.grid, other.group, &other.words)
    }
}

impl Dispatch {
    /// The variant's parameters in order, given the scalars that the call binds.
    pub fn params<'a>(&'a self, scalars: &'a [u64]) -> impl ExactSizeIterator<Item = Constant> {
        let each = |(&word, &ty): (&ParamValue, &Scalar)| Constant {
            ty,
            bits: match word {
                ParamValue::Scalar(index) => scalars[index],
                ParamValue::Fixed(bits) => bits,
            },
        };
        self.words.iter().zip(&self.variant.params).map(each)
    }
}
