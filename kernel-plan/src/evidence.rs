//! What a plan keeps so that it can explain its checks and its workarounds when it is asked.

use std::sync::Arc;

use lanefold_ir::{BinaryOp, Function, Location, Op};
use lanefold_passes::launch::{Items, ParamRange, Proof, ProofObligations};
use lanefold_passes::workarounds;

use crate::context::PlanContext;
use crate::drivers::{self, WorkaroundKind};
use crate::groups::GroupSetup;
use crate::kernel_cache::Proved;
use crate::pipeline::{self, VariantKey};
use crate::tiling::Tiler;
use crate::{Dims, Variant};

/// The inputs of a launch's proof, and of its first variant.
pub(crate) struct Evidence {
    obligations: Arc<ProofObligations>,
    proof: Arc<Proof>,
    proved: Arc<Function>,
    groups: GroupSetup,
    key: VariantKey,
    /// The start, the extents and the group size.
    range: [Dims; 3],
    params: Vec<Option<u64>>,
    ranges: Vec<ParamRange>,
}

impl Evidence {
    pub fn new(
        tiler: Tiler<'_>,
        proved: &Proved,
        key: VariantKey,
        items: Items<'_>,
        ranges: &[ParamRange],
    ) -> Self {
        Self {
            obligations: Arc::clone(&proved.obligations),
            proof: Arc::clone(&proved.proof),
            proved: Arc::clone(&proved.function),
            groups: *tiler.groups,
            key,
            range: [items.start, items.extents, items.group].map(Dims::from),
            params: items.params.to_vec(),
            ranges: ranges.to_vec(),
        }
    }

    /// The line of each check, and why it stays if it does.
    pub fn checks(&self) -> Vec<(Location, Option<String>)> {
        let [start, extents, group] = &self.range;
        let items = Items {
            start,
            extents,
            group,
            order: self.proved.attributes.order,
            params: &self.params,
        };
        (self.obligations).explain(&self.proof.checks, items, &self.ranges)
    }

    /// How many of the kernel's own comparisons were removed.
    pub fn guards(&self) -> usize {
        self.proof.guards.iter().filter(|&&gone| gone).count()
    }

    /// The workarounds that changed `variant`.
    pub fn workarounds(&self, context: &PlanContext, variant: &Variant) -> Vec<WorkaroundKind> {
        let lower = |context: &PlanContext,
                     groups: &GroupSetup,
                     changed: Option<&mut Vec<WorkaroundKind>>| {
            let mut function = (*self.proved).clone();
            workarounds::zero_param(&mut function);
            let endless = &self.proof.endless;
            let lowered =
                pipeline::lower(context, groups, &mut function, endless, &self.key, changed);
            lowered.ok().map(|_| function.to_string())
        };
        let mut changed = Vec::new();
        let text = lower(context, &self.groups, Some(&mut changed));
        // These are no passes of their own, and change what another pass does.
        let has_maths = self.proved.body.any(&mut |it| {
            matches!(
                it.op,
                Op::Math(..) | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)
            )
        });
        for &(kind, _) in &context.driver.workarounds {
            let may_matter = match kind {
                WorkaroundKind::StraightBarriers | WorkaroundKind::ScanIntegers => {
                    context.properties.cooperative
                }
                WorkaroundKind::EmulateMulAdd => has_maths,
                _ => false,
            };
            if may_matter {
                let mut other = PlanContext::new(
                    context.kernel.clone(),
                    context.profile.clone(),
                    context.passes,
                );
                other.driver = drivers::without(&context.profile, kind);
                let groups = self.groups.avoiding(other.driver.avoid);
                changed.extend((lower(&other, &groups, None) != text).then_some(kind));
            }
        }
        changed.extend(
            variant
                .log_must_say
                .map(|_| WorkaroundKind::EmulateUnvectorised),
        );
        changed
    }
}
