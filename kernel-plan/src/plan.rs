//! What a launch does, for the runtime to carry out and for people to read.

use std::fmt;
use std::sync::{Arc, OnceLock};

use lanefold_ir::Function;
use lanefold_ir::target::{Dialect, EmitOptions};
use lanefold_passes::legalize;

use crate::context::PlanContext;
use crate::dispatches::Dispatches;
use crate::evidence::Evidence;
use crate::tiling::Tiling;
use crate::{Dims, Dispatch, Mapping, ModuleCode, Shape};

/// What a launch would do. Its `Display` gives the reasons.
#[derive(Clone)]
pub struct Plan {
    pub(crate) details: Arc<PlanDetails>,
    /// The device chose the group size, though the planner was given it.
    pub(crate) device_chose: bool,
}

pub(crate) struct PlanDetails {
    pub context: Arc<PlanContext>,
    pub shape: Shape,
    /// The rows and columns that run in place of a range of one dimension.
    pub rows: Option<Dims>,
    pub group: Vec<usize>,
    pub tiling: Tiling,
    /// An empty range has none.
    pub evidence: Option<Evidence>,
    pub dispatches: Dispatches,
    /// The SPIR-V of a variant that is compiled as OpenCL C, once somebody asks for it.
    pub spirv: OnceLock<Vec<u32>>,
}

impl Plan {
    /// How the range is laid on the hardware, once its dimensions are merged.
    pub fn mapping(&self) -> Mapping {
        self.details.tiling.mapping
    }

    /// The group size, by index of the range. Merged indices have theirs on the fastest.
    pub fn group_size(&self) -> &[usize] {
        &self.details.group
    }

    /// The module that runs the range, or its interior if the edges run apart. It is empty for an
    /// empty range. On `cpu`, and for a driver that takes OpenCL C, it is the same code as SPIR-V.
    pub fn spirv(&self) -> &[u32] {
        let Some(dispatch) = self.dispatches().first() else {
            return &[];
        };
        let variant = &dispatch.variant;
        let emit = |function: &Function| {
            let options = EmitOptions {
                dialect: Dialect::OpenCl,
                ..variant.options
            };
            let words = lanefold_spirv::emit(function, &options);
            words.unwrap_or_default()
        };
        match &variant.code {
            ModuleCode::Spirv(words) => words,
            ModuleCode::OpenClC(_) => self.details.spirv.get_or_init(|| emit(&variant.function)),
            ModuleCode::Ir => self.details.spirv.get_or_init(|| {
                let mut function = variant.function.clone();
                legalize::legalize(&mut function, Dialect::OpenCl);
                legalize::flatten_exits(&mut function);
                emit(&function)
            }),
        }
    }

    /// [`spirv`](Self::spirv) as text, with the Rust names and source lines.
    pub fn disassemble(&self) -> String {
        match self.spirv() {
            [] => String::new(),
            words => lanefold_spirv::disassemble(words),
        }
    }

    /// Has the explanation say that the device chose the group size, and not the range.
    #[doc(hidden)]
    pub fn credit_group_to_device(&mut self) {
        self.device_chose = true;
    }

    /// Whether the kernel or the range says anything about groups or the mapping.
    #[doc(hidden)]
    pub fn depends_on_groups(&self) -> bool {
        let PlanDetails { context, shape, .. } = &*self.details;
        context.properties.sees_groups || shape.group.is_some() || shape.mapping.is_some()
    }

    /// Whether an item may panic or print.
    #[doc(hidden)]
    pub fn may_report(&self) -> bool {
        (self.dispatches().iter()).any(|it| it.variant.can_fail() || it.variant.prints())
    }

    /// Whether another plan of the launch can give the same bits. A driver may compute `fast_math` in its own
    /// way in each variant, and one that vectorises loops has two versions of each maths function.
    #[doc(hidden)]
    pub fn is_interchangeable(&self) -> bool {
        let context = &self.details.context;
        !context.kernel.attributes.fast_math
            && (context.is_simt() || !context.properties.calls_maths)
    }

    /// Whether such an `other` plan does, which takes the same functions of constants to be folded in both.
    #[doc(hidden)]
    pub fn rounds_as(&self, other: &Self) -> bool {
        let folded = |plan: &Self| {
            (plan.dispatches().first()).map(|it| it.variant.function.folded_functions)
        };
        folded(self) == folded(other)
    }

    /// The first id and the extent along each index.
    #[doc(hidden)]
    pub fn range(&self) -> [&[u64]; 2] {
        [&self.details.shape.start, &self.details.shape.extents]
    }

    /// The calls of the driver, in order. An empty range has none.
    #[doc(hidden)]
    pub fn dispatches(&self) -> &[Dispatch] {
        &self.details.dispatches.all
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Plan")
            .field("kernel", &self.details.context.kernel.name)
            .field("mapping", &self.mapping())
            .field("group_size", &self.group_size())
            .finish_non_exhaustive()
    }
}
