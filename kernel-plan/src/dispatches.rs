//! Turns a tiling into dispatches: finds the variant that each needs, and computes the parameters
//! to pass to it.

use std::sync::Arc;

use lanefold_ir::{Function, MATRIX_ALIGNMENT, Scalar, Space, Value};
use lanefold_passes::launch::{self, Divisor, Items, LaunchParam, Layout, Pack, Reciprocal, Work};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::context::PlanContext;
use crate::cover::TileBox;
use crate::groups::GroupSetup;
use crate::kernel_cache::{Proved, VariantUse};
use crate::pipeline::VariantKey;
use crate::tiling::Tiling;
use crate::variant::{ParamSource, ParamValue};
use crate::{BufferFacts, Dispatch, Pass, PlanError, Variant};

/// The most dispatches in a launch.
const MAX_DISPATCHES: u64 = 1 << 20;

/// Ids in 32 bits stay below this, which leaves room for padding and for dividing them.
const NARROW_IDS: u64 = 1 << 31;

/// One launch whose tiling has been chosen.
pub(crate) struct TiledLaunch<'a> {
    pub context: &'a PlanContext,
    pub groups: &'a GroupSetup,
    pub items: Items<'a>,
    pub tiling: &'a Tiling,
    pub buffers: &'a [BufferFacts],
    /// Whether some arguments are known only to lie in a range. Then nothing is compiled.
    pub is_ranged: bool,
}

/// What a launch runs.
#[derive(Debug, Default)]
pub(crate) struct Dispatches {
    pub all: Vec<Dispatch>,
    /// How many boxes of tiles they cover: the whole range, or its interior and its edges.
    pub regions: usize,
    /// Whether the first of those is masked.
    pub masked: bool,
    /// Whether ids and buffer indices have 32 bits.
    pub narrow: bool,
    /// The parameters that are compiled in as 1.
    pub unit_strides: SmallVec<[usize; 4]>,
    /// How many packs of one item's loads and stores are vectorised.
    pub packs: usize,
    /// That of the first dispatch's variant.
    pub key: Option<VariantKey>,
}

impl Dispatches {
    fn new(all: Vec<Dispatch>, regions: usize, key: VariantKey) -> Self {
        Self {
            all,
            regions,
            masked: key.layout.masked,
            narrow: key.layout.index == Scalar::U32,
            unit_strides: key.unit_strides.clone(),
            packs: key.packs.len(),
            key: Some(key),
        }
    }
}

impl TiledLaunch<'_> {
    pub fn dispatches(&self, proved: &mut Proved) -> Result<Dispatches, PlanError> {
        let regions = self.regions();
        let mut key = self.variant_key(&proved.function);
        let (mut all, mut first) = (Vec::new(), None);
        for (place, region) in regions.iter().enumerate() {
            let piece = region.piece(&key.layout, self.tiling.size, &self.context.profile.limits);
            let needed = region.pieces(&piece);
            if needed > MAX_DISPATCHES {
                return Err(PlanError::TooManyDispatches {
                    extents: self.items.extents.to_vec(),
                    needed,
                    limit: MAX_DISPATCHES,
                });
            }
            key.layout.masked = region.ragged;
            // An edge and a whole ragged range share their module.
            key.layout.tile_offset = needed > 1 || place > 0 || region.ragged && self.can_split();
            let variant = proved.variant(
                self.context,
                self.groups,
                &key,
                self.tiling,
                !self.is_ranged,
            )?;
            first.get_or_insert_with(|| key.clone());
            self.check_stack(&variant)?;
            let divisors = self.divisors(&variant, &proved.function)?;
            let each = |number: u64| {
                self.dispatch(
                    &variant,
                    &key.layout,
                    &region.nth(&piece, number),
                    &divisors,
                )
            };
            all.extend((0..needed).map(each));
        }
        let key = first.expect("there is a region");
        Ok(Dispatches::new(all, regions.len(), key))
    }

    /// The one dispatch of an earlier variant of `function`, if that is right for this launch. It may
    /// lack what this launch's own would have compiled in.
    pub fn with_variant(&self, function: &Function, earlier: &VariantUse) -> Option<Dispatches> {
        let (own, key) = (self.variant_key(function), &earlier.key);
        let (layout, params) = (&key.layout, self.items.params);
        let whole = TileBox::whole(&self.tiling.tiled_extents(), &self.tiling.tile);
        let general = Layout {
            index: if layout.index == Scalar::U64 {
                layout.index
            } else {
                own.layout.index
            },
            offset: layout.offset || own.layout.offset,
            tile_offset: layout.tile_offset,
            masked: layout.masked || whole.ragged && !self.tiling.loops(),
            ..own.layout
        };
        let are_equal = |pair: &[u32; 2]| {
            let [one, other] = pair.map(|param| params[param as usize]);
            one.is_some() && one == other
        };
        let piece = whole.piece(layout, self.tiling.size, &self.context.profile.limits);
        let serves = *layout == general
            && (key.size, key.subgroup_size) == (own.size, own.subgroup_size)
            && key
                .unit_strides
                .iter()
                .all(|&param| params[param] == Some(1))
            && key.shared_strides.iter().all(are_equal)
            && own.misaligned.iter().all(|it| key.misaligned.contains(it))
            && (key.packs.is_empty() || key.packs == own.packs)
            && whole.pieces(&piece) == 1;
        serves.then(|| self.check_stack(&earlier.variant).ok())??;
        let divisors = self.divisors(&earlier.variant, function).ok()?;
        let dispatch = self.dispatch(&earlier.variant, layout, &whole, &divisors);
        Some(Dispatches::new(vec![dispatch], 1, key.clone()))
    }

    /// Whether a mask costs enough to be worth avoiding. Around a collective it always does.
    fn can_split(&self) -> bool {
        let free = self.context.is_gpu() || self.context.driver.free_masks;
        self.context.passes.has(Pass::Split) && (self.context.properties.cooperative || !free)
    }

    fn regions(&self) -> Vec<TileBox> {
        let extents = self.tiling.tiled_extents();
        let mut whole = TileBox::whole(&extents, &self.tiling.tile);
        let large = self.context.is_filled_by(extents.iter().product());
        // A row of one item has nothing to vectorise, and a mask keeps its loops as they are.
        let repays = large && self.tiling.size[0] > 1;
        // On `cpu`, the edges of rows cost less under a mask than in a second pass over memory.
        if self.tiling.loops() {
            whole.ragged = false;
        } else if !self.can_split() || !repays && !self.context.properties.cooperative {
            whole.ragged = true;
        } else if let Some(regions) = TileBox::interior_and_edges(&extents, &self.tiling.tile)
            && large
            && !(self.context.is_host() && extents.len() > 1)
        {
            return regions;
        }
        vec![whole]
    }

    fn variant_key(&self, function: &Function) -> VariantKey {
        let tiling = self.tiling;
        let fixed = self.context.properties.cooperative || matches!(tiling.work, Work::Lane { .. });
        let layout = Layout {
            rank: self.items.rank(),
            axes: tiling.dimensions.axes.clone(),
            grid_mapping: tiling.grid_mapping,
            work: tiling.work.clone(),
            group: fixed.then(|| tiling.group.clone()),
            index: if self.is_narrow() {
                Scalar::U32
            } else {
                Scalar::U64
            },
            offset: self.items.start.iter().any(|&start| start != 0),
            tile_offset: false,
            masked: false,
        };
        VariantKey {
            layout,
            unit_strides: self.unit_strides(),
            shared_strides: self.shared_strides(),
            packs: self.packs(function),
            misaligned: self.misaligned(function),
            size: (fixed || tiling.loops()).then_some(tiling.size),
            subgroup_size: self.groups.required_size(),
        }
    }

    /// The packs to vectorise within one item. There are none if the accesses of neighbouring items
    /// are joined instead.
    fn packs(&self, function: &Function) -> Vec<Pack> {
        let taken = matches!(&self.tiling.work, Work::Neighbours { wide, .. } if !wide.is_empty());
        if taken || !self.context.is_simt() || !self.context.passes.has(Pass::Widen) {
            return Vec::new();
        }
        let address = |buffer: usize| self.buffers[buffer].address;
        launch::find_packs(function, self.items, !self.context.is_host(), &address)
    }

    fn misaligned(&self, function: &Function) -> SmallVec<[usize; 2]> {
        let is_misaligned = |&buffer: &usize| {
            !function.matrices.is_empty()
                && !(self.buffers[buffer].address).is_multiple_of(MATRIX_ALIGNMENT)
        };
        (0..self.buffers.len()).filter(is_misaligned).collect()
    }

    fn is_narrow(&self) -> bool {
        let fits = |(start, extent): (&u64, &u64)| start + extent <= NARROW_IDS;
        self.context.prefers_narrow()
            && self.items.extents.iter().product::<u64>() < NARROW_IDS
            && self.items.start.iter().zip(self.items.extents).all(fits)
            && !self.buffers.iter().any(|buffer| buffer.is_large())
    }

    /// Picks at most one stride of each view to compile in as 1. An extent of 1 makes other strides
    /// 1 by accident, so it prefers the stride of the index on x, and otherwise takes the last that
    /// is 1.
    fn unit_strides(&self) -> SmallVec<[usize; 4]> {
        let is_unit = |&param: &usize| {
            self.items.params[param] == Some(1) && self.context.passes.has(Pass::Strides)
        };
        let choose = |view: &std::ops::Range<usize>| {
            let on_x = view.start + usize::from(self.tiling.dimensions.axes[0]);
            let on_x = (view.len() == self.items.rank()).then_some(on_x);
            on_x.filter(is_unit).or_else(|| view.clone().rfind(is_unit))
        };
        self.context
            .properties
            .views
            .iter()
            .filter_map(choose)
            .collect()
    }

    /// Views whose strides are all equal use those of the first of them, so that an element's offset is
    /// computed once for all.
    fn shared_strides(&self) -> SmallVec<[[u32; 2]; 4]> {
        let mut shared = SmallVec::new();
        if !self.context.passes.has(Pass::Strides) {
            return shared;
        }
        let views = &self.context.properties.views;
        let strides = |view: &std::ops::Range<usize>| &self.items.params[view.clone()];
        for (at, view) in views.iter().enumerate() {
            if view.len() > 1
                && !strides(view).contains(&None)
                && let Some(first) = views[..at].iter().find(|it| strides(it) == strides(view))
            {
                let pairs = view.clone().zip(first.clone());
                shared.extend(pairs.map(|(own, earlier)| [own as u32, earlier as u32]));
            }
        }
        shared
    }

    /// A driver for a CPU keeps the private arrays of a whole hardware group on one thread's stack,
    /// and with them the values that are live across a barrier.
    fn check_stack(&self, variant: &Variant) -> Result<(), PlanError> {
        let each = crate::compile::bytes(&variant.function, |space| match *space {
            Space::Private { len, .. } => Some(len),
            _ => None,
        });
        if let Some(limit) = self.context.driver.item_bytes
            && each > limit
        {
            return Err(PlanError::Locals {
                needed: each,
                limit,
            });
        }
        let items: u64 = self.tiling.size.iter().product::<u32>().into();
        let needed = (each.saturating_add(variant.saved_bytes)).saturating_mul(items);
        match self.context.driver.stack_bytes {
            Some(limit) if needed > limit => Err(PlanError::Stack {
                items,
                needed,
                limit,
            }),
            _ => Ok(()),
        }
    }

    /// The size and the type of each value of `function` that `variant` divides by multiplying.
    fn divisors(
        &self,
        variant: &Variant,
        function: &Function,
    ) -> Result<FxHashMap<Value, (u64, Scalar)>, PlanError> {
        let (mut divisors, mut values) = (FxHashMap::default(), None);
        for source in &variant.sources {
            if let ParamSource::LaunchParam(LaunchParam::Multiplier(of) | LaunchParam::Shift(of)) =
                *source
                && let Divisor::Kernel(value) = of
            {
                let values =
                    values.get_or_insert_with(|| launch::uniform_values(function, self.items));
                // No item gets as far as dividing by zero, or by what itself divides by zero.
                let size = match values.get(&value) {
                    Some(divisor) => divisor.to_int().unsigned_abs().max(1) as u64,
                    None if self.is_ranged => return Err(PlanError::NotCompiled),
                    None => 1,
                };
                divisors.insert(value, (size, function.scalar(value).unsigned()));
            }
        }
        Ok(divisors)
    }

    fn dispatch(
        &self,
        variant: &Arc<Variant>,
        layout: &Layout,
        region: &TileBox,
        divisors: &FxHashMap<Value, (u64, Scalar)>,
    ) -> Dispatch {
        let divisor = |of: Divisor| match of {
            Divisor::Items(dimension) => (self.tiling.dimensions.extents[dimension], layout.index),
            Divisor::Tiles(dimension) => (region.count[dimension], Scalar::U32),
            Divisor::Kernel(value) => divisors[&value],
        };
        let reciprocal = |of: Divisor| Reciprocal::new(divisor(of).0, divisor(of).1);
        let input = |input: LaunchParam| match input {
            LaunchParam::Start(axis) => self.items.start[axis],
            LaunchParam::Range(id) => self.items.extent(id).expect("it is an extent"),
            LaunchParam::Tile(dimension) => self.tiling.tile[dimension],
            LaunchParam::First(dimension) => region.first[dimension],
            LaunchParam::Value(of) => divisor(of).0,
            LaunchParam::Multiplier(of) => reciprocal(of).multiplier,
            LaunchParam::Shift(of) => reciprocal(of).shift,
        };
        let word = |source: &ParamSource| match *source {
            ParamSource::Scalar(index) => ParamValue::Scalar(index),
            ParamSource::LaunchParam(which) => ParamValue::Fixed(input(which)),
            ParamSource::Zero => ParamValue::Fixed(0),
        };
        Dispatch {
            variant: Arc::clone(variant),
            grid: region.grid(layout),
            group: self.tiling.size,
            words: variant.sources.iter().map(word).collect(),
        }
    }
}
