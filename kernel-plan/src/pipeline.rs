//! Every pass, in the order in which it runs. A workaround that rewrites the kernel enters here, and
//! nowhere else.
//!
//! [`optimize`] runs on the kernel as the front end made it, and again once its specialised arguments
//! are compiled in. The bounds proof then removes checks, and [`clean_up`] follows it. [`lower`]
//! makes one variant of the proved kernel. `kernel_cache.rs` caches the result of each step.

use lanefold_ir::target::Feature;
use lanefold_ir::{Builder, Builtin, Function, Label, Op, Scalar, Stage, report};
use lanefold_lang::maths;
use lanefold_passes::launch::{self, LaunchParam, Layout, Pack, Rows, Work};
use lanefold_passes::{legalize, workarounds as w};
use smallvec::SmallVec;

use crate::context::PlanContext;
use crate::drivers::WorkaroundKind as W;
use crate::groups::GroupSetup;
use crate::pass_manager::PassManager;
use crate::{Pass, Passes, PlanError};

/// The key of the cache of variants: all that tells one variant of a proved kernel from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VariantKey {
    pub layout: Layout,
    /// The parameters that are compiled in as 1.
    pub unit_strides: SmallVec<[usize; 4]>,
    /// Parameters that are strides, each with an earlier one that takes its place.
    pub shared_strides: SmallVec<[[u32; 2]; 4]>,
    /// The packs of loads and stores to vectorise.
    pub packs: Vec<Pack>,
    /// The buffers whose addresses do not suit cooperative matrices, if the kernel has those.
    pub misaligned: SmallVec<[usize; 2]>,
    /// The hardware group, if it is compiled in.
    pub size: Option<[u32; 3]>,
    pub subgroup_size: Option<u32>,
}

/// Runs the optimisations that need nothing of a launch.
pub(crate) fn optimize(function: &mut Function, switches: Passes) -> Result<(), PlanError> {
    let mut p = PassManager::new(function, switches, &[]);
    p.simplify();
    p.optimize(Pass::Unroll, lanefold_passes::optimize::unroll);
    p.finish()
}

/// Removes what only the checks that were proved had used, and optimises the loops that they leave.
pub(crate) fn clean_up(context: &PlanContext, function: &mut Function) -> Result<(), PlanError> {
    let mut p = PassManager::new(function, context.passes, &[]);
    p.simplify();
    if context.is_gpu() {
        p.optimize(Pass::Meld, lanefold_passes::optimize::meld);
    }
    if context.is_gpu() || context.is_host() {
        p.optimize(Pass::Hoist, lanefold_passes::optimize::hoist);
    }
    if context.is_gpu() {
        p.optimize(Pass::Batch, lanefold_passes::optimize::batch_loads);
    }
    if context.interchanges() {
        p.optimize(Pass::Interchange, |f| {
            lanefold_passes::optimize::interchange(f, context.driver.barriers_copy)
        });
    }
    p.finish()
}

/// Leaves only what a back end takes, and gives what each added parameter holds. `endless` names the
/// loops that are not proved to end. `changed` gets the workarounds that change the kernel, which is slow.
pub(crate) fn lower(
    context: &PlanContext,
    groups: &GroupSetup,
    function: &mut Function,
    endless: &[Label],
    key: &VariantKey,
    changed: Option<&mut Vec<W>>,
) -> Result<Vec<LaunchParam>, PlanError> {
    let (layout, dialect) = (&key.layout, context.profile.dialect);
    let lane = |b: &mut Builder<'_>| groups.local_linear_id(b);
    let (mut divisors, mut inputs) = (Vec::new(), Vec::new());
    let mut p = PassManager::new(function, context.passes, &context.driver.workarounds);
    p.changed = changed;

    p.run("keeping endless loops", |f| {
        #[cfg(feature = "fault-injection")]
        if crate::drivers::is_left_out("KeepEndlessLoops") {
            return;
        }
        launch::keep_endless_loops(f, endless)
    });
    if context.passes.has(Pass::Divide) {
        p.run("dividing by multiplying", |f| {
            divisors = launch::divide_by_multiplying(f, &context.properties.key)
        });
    }
    p.run("compiling strides in", |f| fix_strides(f, key));
    p.run("vectorising accesses", |f| {
        launch::vectorize_accesses(f, &key.packs, layout.index)
    });
    p.run("compiling alignments in", |f| {
        lanefold_passes::tiles::fix_alignments(f, &key.misaligned)
    });

    p.try_lower(Stage::Expanded, "expanding ids", |f| {
        inputs = launch::expand(f, layout, lane).map_err(too_many_arguments)?;
        Ok(())
    });
    p.run("moving tables to buffers", |f| {
        legalize::move_tables_to_buffers(f, dialect, context.profile.features)
    });
    // The copies of a coarsened kernel can share a function only while it is one instruction.
    if matches!(layout.work, Work::Strided | Work::Neighbours { .. }) {
        p.simplify();
    }
    p.run("inlining maths", |f| inline_maths(context, f));
    p.simplify();

    p.lower(Stage::Converged, "lowering collectives", |f| {
        groups.lower(f, key.size.unwrap_or([1; 3]))
    });
    p.work_around(W::FenceSubgroups, w::fence_subgroups);
    p.work_around(W::DropFences, w::drop_fences);
    p.work_around(W::FenceSharedAtomics, w::fence_shared_atomics);
    p.work_around(W::VolatileLoads, w::mark_loads_volatile);
    // It follows every pass that adds a loop.
    p.work_around(W::GuardLoops, |f| {
        w::guard_loops(f, |b| {
            launch::global_linear_id(b, layout, &mut inputs, lane)
        })
    });
    if context.prefers_narrow() {
        p.run("narrowing integers", |f| {
            launch::narrow_integers(f, layout.index == Scalar::U32)
        });
        p.simplify();
    }
    if context.is_gpu() {
        p.optimize(Pass::Offsets, launch::split_offsets);
    }
    if !context.driver.capabilities.optimizes_divisions {
        p.run("dividing by constants", launch::divide_by_constants);
    }
    // These see the operations as the kernel wrote them, and may add any.
    p.work_around(W::HideZeros, w::hide_zeros);
    p.work_around(W::HideZerosInQuotients, w::hide_zeros_in_quotients);
    p.work_around(W::HideBounds, w::hide_float_bounds);
    p.work_around(W::HideTruncations, w::hide_truncations);
    p.work_around(W::ExpandDivisions, w::expand_wide_divisions);

    p.lower(Stage::Legalized(dialect), "legalising", |f| {
        legalize::legalize(f, context.driver.capabilities)
    });
    // These see the operations as the driver will, and add only legal ones.
    p.work_around(W::WidenIntegers, w::widen_narrow_integers);
    p.work_around(W::HideNegations, w::hide_negations);
    p.work_around(W::HideSignExtensions, w::hide_sign_extensions);
    // The mask of an index can be an idiom, so it comes first.
    p.work_around(W::MaskIndices, w::mask_private_indices);
    p.work_around(W::VaryPrivateAccesses, w::vary_private_accesses);
    p.work_around(W::HideFills, w::hide_private_fills);
    p.work_around(W::VaryLoads, |f| {
        w::vary_buffer_loads(f, varying_id(context))
    });
    p.work_around(W::HideIdioms, w::hide_idioms);
    p.work_around(W::HideComparisons, w::hide_float_comparisons);
    p.work_around(W::HideArguments, w::hide_library_arguments);
    p.work_around(W::HideSigns, w::hide_signs);
    p.work_around(W::HideChoices, w::hide_float_choices);
    p.work_around(W::VaryCarried, w::vary_carried_values);
    p.work_around(W::HideRemainders, w::hide_remainders);
    p.work_around(W::UnpairLoops, w::unpair_loops);
    // Where these apply, items run as our own loops only in a kernel that has none of their faults.
    // Plain updates in place of atomic ones can bring those in.
    if !matches!(layout.work, Work::Loops(rows) if rows != Rows::Serial) {
        p.work_around(W::HideIdFactors, w::hide_id_factors);
        p.work_around(W::ScalarLoops, w::keep_loops_scalar);
        // A hidden bound would look like a call to the pass before.
        p.work_around(W::HideExtremes, w::hide_extremes);
    }
    p.run("merging repeated barriers", w::merge_repeated_barriers);
    p.simplify();
    // Simplifying would undo it, so flattening follows at once.
    p.work_around(W::ShallowBranches, w::gather_exits_if_deep);

    p.lower(Stage::Structured(dialect), "flattening exits", |f| {
        if !context.driver.capabilities.outer_exits {
            legalize::flatten_exits(f);
        }
    });
    p.simplify();
    p.work_around(W::IdleExits, w::add_idle_exits);
    p.finish().map(|()| [divisors, inputs].concat())
}

fn fix_strides(function: &mut Function, key: &VariantKey) {
    launch::substitute(function, |op| match op {
        Op::Param(param) if key.unit_strides.contains(&param.index()) => Some(1),
        _ => None,
    });
    function.body.visit_mut(&mut |inst| {
        if let Op::Param(param) = &mut inst.op
            && let Some([_, earlier]) = key.shared_strides.iter().find(|it| it[0] == param.0)
        {
            param.0 = *earlier;
        }
    });
}

/// A built-in that differs between items. A driver knows the local id in a group of one.
fn varying_id(context: &PlanContext) -> Builtin {
    match context.profile.features.has(Feature::Subgroups) {
        true => Builtin::Lane,
        false => Builtin::LocalId(0),
    }
}

fn too_many_arguments(error: launch::TooManyArguments) -> PlanError {
    PlanError::Message {
        location: error.location,
        count: error.count,
        limit: report::MAX_ARGS,
    }
}

/// Puts lanefold's float functions in place of those that the driver cannot be trusted with.
fn inline_maths(context: &PlanContext, function: &mut Function) {
    let fast_math = function.attributes.fast_math;
    function.rewrite(|b, inst| {
        let routine = match inst.results[..] {
            [result] => maths::replacement(
                &inst.op,
                b.scalar(result),
                context.driver.arithmetic,
                fast_math,
            ),
            _ => None,
        };
        if let Some(routine) = routine {
            return Some(b.inline(routine, &inst.op.operands()));
        }
        b.insts.push(inst);
        None
    });
}
