//! Chooses how a kernel's groups run on a device: the subgroup width, and whether the driver's
//! subgroups or shared memory carry it.

use lanefold_ir::Builtin;
use lanefold_ir::target::Feature;
use lanefold_ir::{Builder, Function, Op, Scalar, Value};
use lanefold_passes::converge::{self, Avoid, CollectiveUsage, GroupConfig, Lanes};

use crate::context::PlanContext;
use crate::drivers::Driver;
use crate::{Processor, Profile};

/// The width where the driver has no subgroups that we can use.
const EMULATED_WIDTH: u32 = 32;
/// The width where the driver offers several and prefers none.
const FLEXIBLE_WIDTH: u32 = 16;
/// A mask has 64 bits.
const MAX_WIDTH: u32 = 64;

/// How one kernel's groups run on one device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupSetup {
    config: GroupConfig,
    max_items: u64,
}

impl GroupSetup {
    /// Chooses for a kernel whose ids are not yet expanded. `items` is the group's size, if the
    /// kernel or the launch gives one: a group that the driver's subgroups cannot fill is emulated.
    /// With `emulated` every group is, at the same width.
    pub fn choose(context: &PlanContext, items: Option<u64>, emulated: bool) -> Self {
        let (kernel, profile, driver): (&Function, &Profile, &Driver) =
            (&context.kernel, &context.profile, &context.driver);
        let uses = CollectiveUsage::of(kernel);
        // Cooperative matrices cannot be emulated, so a group that is too large for them is an error.
        let items = items.filter(|_| kernel.matrices.is_empty());
        let gpu = profile.processor == Processor::Gpu;
        let lanes = (uses.lanes || kernel.attributes.has_tiles || gpu && uses.work_group_folds)
            .then(|| choose_lanes(kernel, profile, driver, uses, items))
            .map(|lanes| Lanes {
                native: lanes.native.filter(|_| !emulated),
                ..lanes
            });
        let max_items = match lanes {
            Some(Lanes {
                native: Some(size), ..
            }) => native_capacity(profile, size),
            Some(_) => profile.limits.group_items.min(profile.limits.group_size[0]),
            None => profile.limits.group_items,
        };
        let config = GroupConfig {
            dialect: profile.dialect,
            features: driver.features,
            size: [1; 3],
            lanes,
            parallel: gpu,
            serialize_on_item_zero: driver.masked_items_pay_for_loops,
            avoid: driver.avoid,
        };
        let step: u64 = lanes.map_or(1, Lanes::step).into();
        Self {
            config,
            max_items: max_items / step * step,
        }
    }

    /// The same, for a driver on which collectives must avoid other things.
    pub fn avoiding(mut self, avoid: Avoid) -> Self {
        self.config.avoid = avoid;
        self
    }

    /// The subgroup width, if the kernel uses subgroups. It then runs as 1-D hardware groups of
    /// [`hardware_items`](Self::hardware_items), in which the items past the group's are masked
    /// off.
    pub fn width(&self) -> Option<u32> {
        self.config.lanes.map(|lanes| lanes.width)
    }

    /// The size to require of the driver's subgroups, which must also be full.
    pub fn required_size(&self) -> Option<u32> {
        self.config.lanes?.native
    }

    /// The most items that a group may hold.
    pub fn max_items(&self) -> u64 {
        self.max_items
    }

    /// How many hardware items run a group of `items`.
    pub fn hardware_items(&self, items: u64) -> u64 {
        items.next_multiple_of(self.config.lanes.map_or(1, Lanes::step).into())
    }

    /// The local linear id in a 1-D hardware group. On a CPU it stays as wide as the driver's
    /// own, or the vectoriser no longer sees that neighbouring items have neighbouring ids.
    pub fn local_linear_id(&self, b: &mut Builder<'_>) -> Value {
        if self.config.parallel || self.config.dialect.capabilities().simt {
            return self.config.position(b);
        }
        b.value(Scalar::U64, Op::Builtin(Builtin::LocalId(0)))
    }

    /// Replaces collectives and zeroed shared memory with what the device has, for hardware groups
    /// of `size`, which matters only if the kernel has either.
    pub fn lower(&self, kernel: &mut Function, size: [u32; 3]) {
        let config = GroupConfig {
            size,
            ..self.config
        };
        converge::lower(kernel, &config);
    }
}

/// The sizes of the driver's subgroups that can carry a kernel's.
pub(crate) fn usable_sizes(profile: &Profile) -> impl Iterator<Item = u32> {
    const NEEDED: [Feature; 4] = [
        Feature::Subgroups,
        Feature::SubgroupVote,
        Feature::SubgroupBallot,
        Feature::SubgroupShuffle,
    ];
    let offered = NEEDED.iter().all(|&f| profile.features.has(f));
    let sizes = profile.subgroups.sizes.iter().copied();
    sizes.filter(move |&size| offered && size.is_power_of_two() && size <= MAX_WIDTH)
}

/// The subgroup width of a kernel that asks for none.
pub fn default_width(profile: &Profile) -> u32 {
    let wanted = match profile.subgroups.default_size {
        0 => FLEXIBLE_WIDTH,
        size => size,
    };
    let nearest = usable_sizes(profile).min_by_key(|size| size.abs_diff(wanted));
    nearest.unwrap_or(EMULATED_WIDTH)
}

fn choose_lanes(
    kernel: &Function,
    profile: &Profile,
    driver: &Driver,
    uses: CollectiveUsage,
    items: Option<u64>,
) -> Lanes {
    let width = kernel.attributes.subgroup_width(default_width(profile));
    let fastest = match (driver.slow_wide_subgroups, uses.shuffles) {
        (false, _) => MAX_WIDTH,
        (true, false) => 2 * FLEXIBLE_WIDTH,
        (true, true) => FLEXIBLE_WIDTH,
    };
    let fits = |&size: &u32| {
        (width..=fastest).contains(&size) && items.unwrap_or(0) <= native_capacity(profile, size)
    };
    Lanes {
        width,
        native: usable_sizes(profile).filter(fits).min(),
    }
}

/// The most items in a group of a kernel that requires subgroups of `size`.
fn native_capacity(profile: &Profile, size: u32) -> u64 {
    let items = profile.limits.group_items.min(profile.limits.group_size[0]);
    match profile.dialect.capabilities().limits_subgroup_count {
        true => items.min(u64::from(size) * u64::from(profile.subgroups.max_per_group)),
        false => items,
    }
}
