//! The planner of one kernel on one device: the steps of planning, and the cache before them.

mod fallback;

use std::collections::hash_map::Entry;
use std::ops::RangeInclusive;
use std::sync::Arc;

use lanefold_ir::Function;
use lanefold_passes::launch::{Items, ParamRange, RaceSuspects};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::context::PlanContext;
use crate::dispatches::{Dispatches, TiledLaunch};
use crate::evidence::Evidence;
use crate::groups::GroupSetup;
use crate::kernel_cache::{Constants, Specialised};
use crate::merge::Dimensions;
use crate::pipeline::VariantKey;
use crate::plan::PlanDetails;
use crate::ranged::{self, RangedPlans};
use crate::rows::RowForm;
use crate::shape::{check_size, product};
use crate::tiling::{Tiler, Tiling};
use crate::{
    BufferFacts, Dims, NdRange, Pass, Passes, Plan, PlanError, Profile, Shape, pipeline, tiles,
};

/// How many dispatches the cached plans may hold before they are all forgotten. The variants stay.
const CACHED_DISPATCHES: usize = 1024;

/// How many compiled forms of one kernel a device keeps. With one more it forgets them all, so the
/// ones that are still in use are compiled again once in that many.
pub const MAX_VARIANTS: usize = 128;

/// The alignment of the widest access.
const WIDE_BYTES: u64 = 16;

/// The values of a parameter that count as small. They leave room for sums in 31 bits.
const SMALL: RangeInclusive<u64> = 0..=1 << 30;

fn group_of(plan: &Plan) -> Dims {
    plan.group_size().iter().map(|&n| n as u64).collect()
}

/// What is known of a launch before it is tiled.
struct Known {
    shape: Shape,
    /// The kernel's form over rows, and its range, if those suit the launch.
    rows: Option<(Arc<PlanContext>, Shape)>,
    groups: GroupSetup,
    /// The most items in a tuned group.
    limit: u64,
    params: Vec<Option<u64>>,
    ranges: Vec<ParamRange>,
}

/// Plans the launches of one kernel on one device.
#[derive(Debug)]
pub struct Planner {
    context: Arc<PlanContext>,
    rows: Option<RowForm>,
    specialised: FxHashMap<Constants, Specialised>,
    /// The driver's limit on a group of this kernel.
    group_limit: u64,
    /// The driver's subgroups do not work in this kernel.
    emulated: bool,
    /// All that the current launch's plan depends on. It is kept for its allocation.
    key: Vec<u64>,
    places: FxHashMap<Box<[u64]>, usize>,
    ranged: RangedPlans,
    plans: Vec<(Plan, RaceSuspects)>,
    dispatches: usize,
    /// The last fallback that was found, with the key of its launch.
    fallback: Option<(Vec<u64>, Plan)>,
}

impl Planner {
    /// Takes the kernel as it was lowered.
    pub fn new(kernel: Arc<Function>, profile: Arc<Profile>) -> Result<Self, PlanError> {
        Self::with_passes(kernel, profile, Passes::from_environment()?)
    }

    /// As [`new`](Self::new), whatever `LANEFOLD_DISABLE` says.
    pub fn with_passes(
        kernel: Arc<Function>,
        profile: Arc<Profile>,
        passes: Passes,
    ) -> Result<Self, PlanError> {
        let mut kernel = Arc::unwrap_or_clone(kernel);
        pipeline::optimize(&mut kernel, passes)?;
        tiles::expand(&mut kernel, &profile, passes)?;
        let context = Arc::new(PlanContext::new(kernel, profile, passes));
        Ok(Self {
            rows: RowForm::of(&context)?,
            context,
            specialised: FxHashMap::default(),
            group_limit: u64::MAX,
            emulated: false,
            key: Vec::new(),
            places: FxHashMap::default(),
            ranged: RangedPlans::default(),
            plans: Vec::new(),
            dispatches: 0,
            fallback: None,
        })
    }

    /// The plan for a launch. One that is cached costs no allocation.
    pub fn plan(
        &mut self,
        range: &NdRange,
        scalars: &[u64],
        buffers: &[BufferFacts],
    ) -> Result<&Plan, PlanError> {
        let first_param = self.write_key(range, scalars, buffers);
        let place = self.places.get(&self.key[..]).copied();
        if let Some(place) = place.or_else(|| self.ranged.find(&self.key)) {
            let (plan, suspects) = &mut self.plans[place];
            suspects.check(&self.context.kernel, scalars)?;
            return Ok(plan);
        }
        let versions: usize = self.specialised.values().map(Specialised::versions).sum();
        if versions > MAX_VARIANTS {
            self.specialised.clear();
            self.forget();
        }
        let (plan, params) = match self.make(range, scalars, buffers, &[]) {
            Err(PlanError::Stack { .. }) if self.give_up_interchange() => {
                self.make(range, scalars, buffers, &[])
            }
            made => made,
        }?;
        let mut suspects = self.suspects(&plan, &params);
        suspects.check(&self.context.kernel, scalars)?;
        if self.dispatches >= CACHED_DISPATCHES {
            self.forget();
        }
        self.widen(&plan, range, scalars, buffers, first_param);
        self.places.insert(self.key[..].into(), self.plans.len());
        Ok(self.keep(plan, suspects))
    }

    /// Sets `key` for a launch, and gives the position of its first parameter.
    fn write_key(&mut self, range: &NdRange, scalars: &[u64], buffers: &[BufferFacts]) -> usize {
        self.key.clear();
        range.write_key(&mut self.key);
        let first_param = self.key.len();
        let scalar = |&index: &usize| scalars[index];
        self.key
            .extend(self.context.properties.key.iter().map(scalar));
        let is_small = |&index: &usize| u64::from(SMALL.contains(&scalars[index]));
        (self.key).extend(self.context.properties.wide.iter().map(is_small));
        if self.context.is_simt() {
            let class = |buffer: &BufferFacts| {
                buffer.address % WIDE_BYTES + WIDE_BYTES * u64::from(buffer.is_large())
            };
            self.key.extend(buffers.iter().map(class));
        }
        first_param
    }

    fn keep(&mut self, plan: Plan, suspects: RaceSuspects) -> &Plan {
        self.dispatches += plan.dispatches().len().max(1);
        &self.plans.push_mut((plan, suspects)).0
    }

    /// Also keeps a plan like `plan` for a range of the arguments that have just changed.
    fn widen(
        &mut self,
        plan: &Plan,
        range: &NdRange,
        scalars: &[u64],
        buffers: &[BufferFacts],
        first_param: usize,
    ) {
        let varying = self.ranged.varying(&self.context, &self.key, first_param);
        let param = |at: &usize| self.context.properties.key[at - first_param];
        let params: Vec<usize> = varying.iter().map(param).collect();
        if params.is_empty() {
            return;
        }
        let attempt = |ranges: &[ParamRange]| {
            let (ranged, params) = self.make(range, scalars, buffers, ranges).ok()?;
            let (kernel, details) = (&self.context.kernel, &ranged.details);
            let group = group_of(&ranged);
            let is_alike = ranged.dispatches() == plan.dispatches()
                && crate::races::are_ruled_out(kernel, &details.shape, &group, &params);
            is_alike.then_some(ranged)
        };
        let Some((ranges, plan)) = ranged::widest(&params, scalars, attempt) else {
            return self.ranged.note_failure();
        };
        self.ranged
            .insert(&self.key, &varying, &ranges, self.plans.len());
        self.keep(plan, RaceSuspects::default());
    }

    fn suspects(&self, plan: &Plan, params: &[Option<u64>]) -> RaceSuspects {
        let (context, shape) = (&self.context, &plan.details.shape);
        let given = shape.group.as_deref().map(product);
        let width = GroupSetup::choose(context, given, self.emulated).width();
        crate::races::suspects(&context.kernel, shape, &group_of(plan), width, params)
    }

    /// Lowers the limit on a group's items, when the driver says that a compiled variant takes
    /// fewer than the device does. Later plans keep to it, unless they are given a group.
    pub fn limit_group(&mut self, items: u64) {
        self.group_limit = self.group_limit.min(items);
        self.forget();
    }

    /// Has later plans do without the driver's subgroups, once a variant's build log lacks
    /// [`log_must_say`](crate::Variant::log_must_say).
    pub fn emulate_subgroups(&mut self) {
        self.emulated = true;
        self.forget();
    }

    fn forget(&mut self) {
        self.places.clear();
        self.ranged.clear();
        self.plans.clear();
        self.dispatches = 0;
        self.fallback = None;
    }

    /// What is known of a launch for any values of the parameters that are `ranged`.
    fn known(
        &self,
        range: &NdRange,
        scalars: &[u64],
        ranged: &[ParamRange],
    ) -> Result<Known, PlanError> {
        let context = &self.context;
        let shape = Shape::new(range, &context.kernel.attributes)?;
        let given = shape.group.as_deref().map(product);
        let groups = GroupSetup::choose(context, given, self.emulated);
        if let Some(width) = groups.width() {
            shape.check_tiles(&context.kernel.attributes, width)?;
        }
        let step = groups.hardware_items(1);
        // Some drivers say too few, so a size that the user gave is tried anyway.
        let limit = match given {
            Some(_) => groups.max_items(),
            None => groups
                .max_items()
                .min((self.group_limit / step).max(1) * step),
        };
        check_size(shape.group.as_deref().unwrap_or(&[1]), limit)?;
        let mut params = vec![None; scalars.len()];
        for &index in &context.properties.key {
            params[index] = Some(scalars[index]);
        }
        ranged.iter().for_each(|(index, _)| params[*index] = None);
        let wide = context.properties.wide.iter().copied();
        let small = wide.filter(|&index| SMALL.contains(&scalars[index]));
        let ranges = small.map(|index| (index, SMALL)).chain(ranged.to_vec());
        Ok(Known {
            rows: (self.rows.as_ref()).and_then(|rows| rows.for_launch(context, &shape, &params)),
            shape,
            groups,
            limit,
            params,
            ranges: ranges.collect(),
        })
    }

    /// A plan for any values of the parameters that are `ranged`, and the parameters that it knew.
    fn make(
        &mut self,
        range: &NdRange,
        scalars: &[u64],
        buffers: &[BufferFacts],
        ranged: &[ParamRange],
    ) -> Result<(Plan, Vec<Option<u64>>), PlanError> {
        let Known {
            shape,
            rows,
            groups,
            mut limit,
            params,
            ranges,
        } = self.known(range, scalars, ranged)?;
        let (planned, planned_shape) =
            rows.unwrap_or_else(|| (Arc::clone(&self.context), shape.clone()));
        // A tuned group shrinks until its memory fits.
        loop {
            let tiler = Tiler {
                context: &planned,
                groups: &groups,
                shape: &planned_shape,
                limit,
            };
            match self.attempt(tiler, &params, &ranges, !ranged.is_empty(), buffers) {
                Err(PlanError::SharedMemory { .. } | PlanError::Stack { .. })
                    if shape.group.is_none() && limit > 1 =>
                {
                    limit /= 2;
                }
                outcome => {
                    let (tiling, evidence, dispatches) = outcome?;
                    let plan = self.finish(&shape, &planned_shape, tiling, evidence, dispatches);
                    return Ok((plan, params));
                }
            }
        }
    }

    /// Says whether it was on. The barriers that it adds keep more values on the driver's stack.
    fn give_up_interchange(&mut self) -> bool {
        let PlanContext {
            kernel,
            profile,
            passes,
            ..
        } = &*self.context;
        let was_on = self.context.interchanges();
        if was_on {
            let passes = passes.without(Pass::Interchange);
            self.context = Arc::new(PlanContext::new(
                kernel.clone(),
                Arc::clone(profile),
                passes,
            ));
            self.specialised.clear();
            self.forget();
        }
        was_on
    }

    fn attempt(
        &mut self,
        tiler: Tiler<'_>,
        params: &[Option<u64>],
        ranges: &[ParamRange],
        is_ranged: bool,
        buffers: &[BufferFacts],
    ) -> Result<(Tiling, Option<Evidence>, Dispatches), PlanError> {
        let Tiler { context, shape, .. } = tiler;
        let order = context.kernel.attributes.order;
        let extents = match shape.items {
            0 => Dims::from_elem(1, shape.rank()),
            _ => shape.extents.clone(),
        };
        // The proof needs the group size if the kernel can see it. Otherwise the tiling may still
        // change after the proof.
        let tiling = tiler.tile(Dimensions::unmerged(&extents, order), None);
        if shape.items == 0 {
            return Ok((tiling, None, Dispatches::default()));
        }
        let group = tiling.dimensions.scatter(&tiling.group, shape.rank());
        let items = Items {
            start: &shape.start,
            extents: &extents,
            group: &group,
            order,
            params,
        };
        let proved = self
            .specialised(tiler, items)?
            .prove(context, items, ranges, !is_ranged)?;
        let tiling = tiler.refine(tiling, proved, items, buffers);
        let launch = TiledLaunch {
            context,
            groups: tiler.groups,
            items,
            tiling: &tiling,
            buffers,
            is_ranged,
        };
        let mut dispatches = launch.dispatches(proved)?;
        let keep = |key: VariantKey| Evidence::new(tiler, proved, key, items, ranges);
        let evidence = dispatches.key.take().map(keep);
        Ok((tiling, evidence, dispatches))
    }

    fn specialised(
        &mut self,
        tiler: Tiler<'_>,
        items: Items<'_>,
    ) -> Result<&mut Specialised, PlanError> {
        let constants = Constants::of(&self.context, tiler, items);
        Ok(match self.specialised.entry(constants) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let specialised = Specialised::new(tiler.context, entry.key())?;
                entry.insert(specialised)
            }
        })
    }

    fn finish(
        &self,
        shape: &Shape,
        planned: &Shape,
        tiling: Tiling,
        evidence: Option<Evidence>,
        dispatches: Dispatches,
    ) -> Plan {
        let rows = (planned.rank() > shape.rank()).then(|| planned.extents.clone());
        let group = match rows {
            Some(_) => smallvec![product(&tiling.group)],
            None => tiling.dimensions.scatter(&tiling.group, shape.rank()),
        };
        let details = PlanDetails {
            context: Arc::clone(&self.context),
            shape: shape.clone(),
            rows,
            group: group.iter().map(|&size| size as usize).collect(),
            tiling,
            evidence,
            dispatches,
            spirv: Default::default(),
        };
        Plan {
            details: Arc::new(details),
            device_chose: false,
        }
    }
}
