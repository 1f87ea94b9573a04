//! Chooses how a kernel's tiles are held on a device, and has them expanded before anything is planned.

use std::sync::Arc;

use lanefold_ir::Function;
use lanefold_ir::target::Feature;
use lanefold_passes::tiles::{self, NativeProduct};

use crate::groups::{default_width, usable_sizes};
use crate::pass_manager::PassManager;
use crate::{Pass, Passes, PlanError, Profile, pipeline};

/// Takes a kernel that has been through [`pipeline::optimize`], and leaves it so.
pub(crate) fn expand(
    kernel: &mut Function,
    profile: &Profile,
    passes: Passes,
) -> Result<(), PlanError> {
    if !kernel.attributes.has_tiles {
        return Ok(());
    }
    let width = kernel.attributes.subgroup_width(default_width(profile));
    let is_native = passes.has(Pass::Matrices) && width == default_width(profile);
    let products = if is_native {
        native_products(profile)
    } else {
        &[]
    };
    expand_with(kernel, width, products, passes)
}

/// The products that tensor cores compute for a kernel with the default subgroup width.
pub fn native_products(profile: &Profile) -> &[NativeProduct] {
    let has = |feature: Feature| profile.features.has(feature);
    // A subgroup whose tile is at an edge takes a branch of its own.
    let is_usable = usable_sizes(profile).any(|size| size == profile.subgroups.default_size)
        && (has(Feature::Reconvergence) || has(Feature::SubgroupUniformFlow));
    if is_usable {
        &profile.subgroups.products
    } else {
        &[]
    }
}

/// A kernel as it was lowered, with any tiles in plain code for a device that prefers subgroups of `width`.
pub fn with_plain_tiles(kernel: &Arc<Function>, width: u32) -> Result<Arc<Function>, PlanError> {
    if !kernel.attributes.has_tiles {
        return Ok(Arc::clone(kernel));
    }
    let (mut plain, passes) = (Function::clone(kernel), Passes::from_environment()?);
    pipeline::optimize(&mut plain, passes)?;
    expand_with(
        &mut plain,
        kernel.attributes.subgroup_width(width),
        &[],
        passes,
    )?;
    Ok(Arc::new(plain))
}

fn expand_with(
    kernel: &mut Function,
    width: u32,
    products: &[NativeProduct],
    passes: Passes,
) -> Result<(), PlanError> {
    let mut p = PassManager::new(kernel, passes, &[]);
    p.run("expanding tiles", |f| tiles::expand(f, width, products));
    p.finish()?;
    pipeline::optimize(kernel, passes)
}
