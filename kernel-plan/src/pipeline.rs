//! The order of the passes, from a proved kernel to a module.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use lanefold_ir::hardware::{self, Dialect, Options};
use lanefold_ir::launch::{self, Input, Layout, Run};
use lanefold_ir::report::{self};
use lanefold_ir::{
    Binding, Builder, Function, Memory, Op, ParamId, Scalar, Space, legalize, passes,
};
use lanefold_lang::maths;
use smallvec::SmallVec;

use crate::context::{Context, tidy, validate};
use crate::drivers::Workaround;
use crate::groups::Setup;
use crate::variant::Source;
use crate::{Code, PlanError, Variant};

/// The limit of [`Workaround::ShallowBranches`]. It leaves the driver a few levels of its own.
const NESTING: usize = 76;

static WATCHER: OnceLock<fn(&str, &[u32])> = OnceLock::new();

/// Has `watcher` see the kernel's name and the words of each SPIR-V module, as it is emitted. Only
/// the first call counts.
pub fn watch_modules(watcher: fn(kernel: &str, spirv: &[u32])) {
    WATCHER.get_or_init(|| watcher);
}

/// What tells one variant of a proved kernel from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recipe {
    pub layout: Layout,
    /// The parameters that are compiled in as 1.
    pub unit_strides: SmallVec<[usize; 4]>,
    /// The accesses of one item that are joined.
    pub runs: Vec<Run>,
    /// The hardware group, if it is compiled in.
    pub size: Option<[u32; 3]>,
    pub subgroup_size: Option<u32>,
}

pub(crate) fn compile(
    context: &Context,
    setup: &Setup,
    mut function: Function,
    recipe: &Recipe,
) -> Result<Variant, PlanError> {
    static IDS: AtomicU64 = AtomicU64::new(0);
    let profile = &context.profile;
    // Pruning drops it, unless a workaround reads it.
    let zero = legalize::zero_param(&mut function);
    let own = function.params.len();
    let inputs = lower(context, setup, &mut function, recipe)?;
    let source = |param: ParamId| match param.index().checked_sub(own) {
        Some(added) => Source::Input(inputs[added]),
        None if param == zero => Source::Zero,
        None => Source::Scalar(param.index()),
    };
    let sources: Vec<Source> = passes::prune(&mut function)
        .into_iter()
        .map(source)
        .collect();
    validate("pruning", &function)?;
    let shared = bytes(&function, |space| match *space {
        Space::Shared { len, .. } => len,
        _ => None,
    });
    if shared > profile.limits.shared_bytes {
        return Err(PlanError::SharedMemory {
            needed: shared,
            limit: profile.limits.shared_bytes,
        });
    }
    let options = Options {
        group_size: recipe.size,
        subgroup_size: recipe.subgroup_size,
        push_constant_bytes: profile.limits.argument_bytes,
        packs_words: context.driver.dear_arguments,
        ..Options::new(profile.dialect, profile.features)
    };
    let binding = |memory: &Memory| match memory.space {
        Space::Global { binding, .. } => Some(binding),
        _ => None,
    };
    let bindings: Vec<Binding> = function.memories.iter().filter_map(binding).collect();
    Ok(Variant {
        id: IDS.fetch_add(1, Ordering::Relaxed),
        code: emit(&function, &options)?,
        entry: hardware::entry_name(&function, profile.dialect),
        bindings,
        params: function.params.iter().map(|param| param.ty).collect(),
        subgroup_size: recipe.subgroup_size,
        log_must_say: recipe.subgroup_size.and(context.driver.vectorised),
        function,
        options,
        sources,
    })
}

/// Leaves only what a back end takes, and gives what each added parameter holds.
fn lower(
    context: &Context,
    setup: &Setup,
    function: &mut Function,
    recipe: &Recipe,
) -> Result<Vec<Input>, PlanError> {
    launch::substitute(function, |op| match op {
        Op::Param(param) if recipe.unit_strides.contains(&param.index()) => Some(1),
        _ => None,
    });
    launch::join_runs(function, &recipe.runs);
    let lane = |b: &mut Builder<'_>| setup.local_linear_id(b);
    let mut inputs =
        launch::expand(function, &recipe.layout, lane).map_err(|error| PlanError::Message {
            location: error.location,
            count: error.count,
            limit: report::MAX_ARGS,
        })?;
    validate("expanding ids", function)?;
    inline_maths(context, function);
    validate("inlining maths", function)?;
    tidy(function, context.passes)?;
    setup.lower(function, recipe.size.unwrap_or([1; 3]));
    validate("lowering groups", function)?;
    if context.driver.needs(Workaround::GuardLoops) {
        legalize::guard_loops(function, |b| {
            launch::global_linear_id(b, &recipe.layout, &mut inputs, lane)
        });
        validate("guarding loops", function)?;
    }
    if context.prefers_narrow() {
        launch::narrow_indices(function, recipe.layout.index == Scalar::U32);
        validate("narrowing indices", function)?;
    }
    context
        .driver
        .legalize(function, context.profile.dialect, &recipe.layout.work);
    validate("legalising", function)?;
    tidy(function, context.passes)?;
    let is_shallow = context.driver.needs(Workaround::ShallowBranches);
    // Flattening adds exits of its own.
    if is_shallow && legalize::nesting(function) > NESTING / 3 {
        legalize::gather_exits(function);
    }
    passes::flatten_exits(function);
    validate("flattening exits", function)?;
    tidy(function, context.passes)?;
    if context.driver.needs(Workaround::IdleExits) {
        legalize::add_idle_exits(function);
        validate("adding idle exits", function)?;
    }
    match is_shallow.then(|| legalize::nesting(function)) {
        Some(depth) if depth > NESTING => Err(PlanError::Nesting {
            depth,
            limit: NESTING,
        }),
        _ => Ok(inputs),
    }
}

/// Puts lanefold's float functions in place of those that the driver cannot be trusted with.
fn inline_maths(context: &Context, function: &mut Function) {
    let fast_math = function.attributes.fast_math;
    function.rewrite(|b, inst| {
        let routine = match inst.results[..] {
            [result] => {
                maths::replacement(&inst.op, b.ty(result), context.driver.arithmetic, fast_math)
            }
            _ => None,
        };
        if let Some(routine) = routine {
            return Some(b.inline(routine, &inst.op.operands()));
        }
        b.insts.push(inst);
        None
    });
}

fn emit(function: &Function, options: &Options) -> Result<Code, PlanError> {
    if options.dialect == Dialect::OpenClC {
        return Ok(Code::OpenClC(lanefold_opencl_c::emit(function, options)?));
    }
    let words = lanefold_spirv::emit(function, options)?;
    if let Some(watcher) = WATCHER.get() {
        watcher(&function.name, &words);
    }
    Ok(Code::Spirv(words))
}

/// The total size of the arrays to which `len` gives a length.
pub(crate) fn bytes(function: &Function, len: impl Fn(&Space) -> Option<u64>) -> u64 {
    let size = |memory: &Memory| {
        let element: u64 = memory.space.element()?.bytes().into();
        Some(len(&memory.space)?.saturating_mul(element))
    };
    let sizes = function.memories.iter().filter_map(size);
    sizes.fold(0, u64::saturating_add)
}
