//! Makes a [`Variant`] of a proved kernel: runs the pipeline, checks the device's limits, and emits.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use lanefold_ir::target::{self, Dialect, EmitOptions};
use lanefold_ir::{Binding, Function, Label, Memory, ParamId, Scalar, Space};
use lanefold_passes::{optimize, workarounds};

use crate::context::PlanContext;
use crate::groups::GroupSetup;
use crate::pipeline::{self, VariantKey};
use crate::variant::ParamSource;
use crate::{ModuleCode, PlanError, Variant, size};

static WATCHER: OnceLock<fn(&str, &[u32])> = OnceLock::new();

/// Has `watcher` see the kernel's name and the words of each SPIR-V module, as it is emitted. Only
/// the first call counts.
pub fn watch_modules(watcher: fn(kernel: &str, spirv: &[u32])) {
    WATCHER.get_or_init(|| watcher);
}

pub(crate) fn compile(
    context: &PlanContext,
    groups: &GroupSetup,
    mut function: Function,
    endless: &[Label],
    key: &VariantKey,
) -> Result<Variant, PlanError> {
    static IDS: AtomicU64 = AtomicU64::new(0);
    size::check(&function)?;
    let profile = &context.profile;
    // Dead parameter elimination drops this again, unless a workaround reads it.
    let zero = workarounds::zero_param(&mut function);
    let own = function.params.len();
    let inputs = pipeline::lower(context, groups, &mut function, endless, key, None)?;
    if let Some(limit) = context.driver.max_nesting
        && let depth = workarounds::nesting(&function)
        && depth > limit
    {
        return Err(PlanError::Nesting { depth, limit });
    }
    let source = |param: ParamId| match param.index().checked_sub(own) {
        Some(added) => ParamSource::LaunchParam(inputs[added]),
        None if param == zero => ParamSource::Zero,
        None => ParamSource::Scalar(param.index()),
    };
    let sources: Vec<ParamSource> = optimize::remove_dead_params(&mut function)
        .into_iter()
        .map(source)
        .collect();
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
    let options = EmitOptions {
        group_size: key.size,
        subgroup_size: key.subgroup_size,
        short_buffers: key.layout.index == Scalar::U32 && (context.is_gpu() || context.is_host()),
        push_constant_bytes: profile.limits.argument_bytes,
        packs_words: context.driver.allocates_per_argument,
        ..EmitOptions::new(profile.dialect, context.driver.features)
    };
    let binding = |memory: &Memory| match memory.space {
        Space::Global { binding, .. } => Some(binding),
        _ => None,
    };
    let bindings: Vec<Binding> = function.memories.iter().filter_map(binding).collect();
    let saved_bytes = match context.driver.stack_bytes {
        Some(_) => workarounds::bytes_across_barriers(&function),
        None => 0,
    };
    Ok(Variant {
        id: IDS.fetch_add(1, Ordering::Relaxed),
        code: emit(&function, &options)?,
        entry: target::entry_name(&function, profile.dialect),
        bindings,
        params: function.params.iter().map(|param| param.ty).collect(),
        subgroup_size: key.subgroup_size,
        log_must_say: key.subgroup_size.and(context.driver.vectorised),
        trusts_group_limit: !context.driver.understates_group_limit,
        saved_bytes,
        function,
        options,
        sources,
    })
}

fn emit(function: &Function, options: &EmitOptions) -> Result<ModuleCode, PlanError> {
    Ok(match options.dialect {
        Dialect::Host => {
            lanefold_ir::emit::check(function, options)?;
            ModuleCode::Ir
        }
        Dialect::OpenClC => ModuleCode::OpenClC(lanefold_opencl_c::emit(function, options)?),
        Dialect::Vulkan | Dialect::OpenCl => {
            let words = lanefold_spirv::emit(function, options)?;
            if let Some(watcher) = WATCHER.get() {
                watcher(&function.name, &words);
            }
            ModuleCode::Spirv(words)
        }
    })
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
