//! Runs a launch with a variant that was made for an earlier one, while its own is being compiled.
//!
//! The earlier variant must rely on nothing that is untrue of this launch. It may keep checks, masks
//! and strides that this launch could do without, and may give each hardware item less to do.

use std::sync::Arc;

use lanefold_passes::launch::{Items, Rows, Work};

use super::{Known, Planner};
use crate::cover::TileBox;
use crate::dispatches::TiledLaunch;
use crate::evidence::Evidence;
use crate::kernel_cache::Constants;
use crate::merge::Dimensions;
use crate::shape::product;
use crate::tiling::{Tiler, Tiling};
use crate::tune::GROUP;
use crate::{BufferFacts, Dispatch, NdRange, Plan};

impl Planner {
    /// A slower plan with the same results as `plan`, whose dispatch `is_compiled`. `plan` is the
    /// one for this range and these arguments.
    pub fn fallback(
        &mut self,
        plan: &Plan,
        (range, scalars, buffers): (&NdRange, &[u64], &[BufferFacts]),
        is_compiled: &dyn Fn(&Dispatch) -> bool,
    ) -> Option<Plan> {
        self.write_key(range, scalars, buffers);
        if let Some((key, found)) = &self.fallback
            && *key == self.key
            && found.dispatches().iter().all(is_compiled)
        {
            return Some(found.clone());
        }
        let known = (plan.is_interchangeable()).then(|| self.known(range, scalars, &[]).ok())??;
        let flat = (Arc::clone(&self.context), known.shape.clone());
        let found = known
            .rows
            .iter()
            .chain([&flat])
            .find_map(|(context, shape)| {
                let tiler = Tiler {
                    context,
                    groups: &known.groups,
                    shape,
                    limit: known.limit,
                };
                self.search(plan, tiler, &known, buffers, is_compiled)
                    .filter(|found| found.rounds_as(plan))
            })?;
        self.fallback = Some((self.key.clone(), found.clone()));
        Some(found)
    }

    /// Looks among the variants of one form of the kernel.
    fn search(
        &self,
        plan: &Plan,
        tiler: Tiler<'_>,
        known: &Known,
        buffers: &[BufferFacts],
        is_compiled: &dyn Fn(&Dispatch) -> bool,
    ) -> Option<Plan> {
        let Tiler {
            context,
            shape,
            groups,
            ..
        } = tiler;
        let order = context.kernel.attributes.order;
        let unmerged = match tiler.is_free() {
            true => tiler.tile(Dimensions::unmerged(&shape.extents, order), None),
            false => plan.details.tiling.clone(),
        };
        let items = Items {
            start: &shape.start,
            extents: &shape.extents,
            group: &unmerged.dimensions.scatter(&unmerged.group, shape.rank()),
            order,
            params: &known.params,
        };
        let specialised = (self.specialised).get(&Constants::of(&self.context, tiler, items))?;
        for proved in specialised.serving(context, items, &known.ranges) {
            let own = tiler.refine(unmerged.clone(), proved, items, buffers);
            for (earlier, own) in
                (proved.uses.iter().rev()).flat_map(|it| [(it, &own), (it, &unmerged)])
            {
                let Some(tiling) = adapted(tiler, own, &earlier.tiling) else {
                    continue;
                };
                let launch = TiledLaunch {
                    context,
                    groups,
                    items,
                    tiling: &tiling,
                    buffers,
                    is_ranged: false,
                };
                if let Some(dispatches) = launch.with_variant(&proved.function, earlier)
                    && dispatches.all.iter().all(is_compiled)
                {
                    let evidence =
                        Evidence::new(tiler, proved, earlier.key.clone(), items, &known.ranges);
                    return Some(self.finish(
                        &known.shape,
                        shape,
                        tiling,
                        Some(evidence),
                        dispatches,
                    ));
                }
            }
        }
        None
    }
}

/// The dimensions of `own`, which is a tiling of this launch, cut as an `earlier` launch's were.
fn adapted(tiler: Tiler<'_>, own: &Tiling, earlier: &Tiling) -> Option<Tiling> {
    // Any other work may rely on the extents, or on the alignment of a buffer.
    let suits_any = matches!(earlier.work, Work::One | Work::Loops(Rows::Plain));
    if own.dimensions.axes != earlier.dimensions.axes
        || own.loops() != earlier.loops()
        || !(suits_any || earlier.work == own.work)
    {
        return None;
    }
    let tiling = match own.loops() {
        true => Tiling {
            work: earlier.work.clone(),
            ..own.clone()
        },
        false => Tiling {
            dimensions: own.dimensions.clone(),
            ..earlier.clone()
        },
    };
    if !tiler.is_free() {
        let is_alike = (&tiling.group, tiling.grid_mapping) == (&own.group, own.grid_mapping);
        return is_alike.then_some(tiling);
    }
    let tiles = product(&TileBox::whole(&tiling.tiled_extents(), &tiling.tile).count);
    let padded = tiles.saturating_mul(product(&tiling.tile));
    (tiling.loops() || padded / 2 <= tiler.shape.items.max(GROUP * GROUP)).then_some(tiling)
}
