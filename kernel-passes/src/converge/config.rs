//! The description of a device and a hardware group for which collectives are lowered.

use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_ir::{BinaryOp, Builder, Builtin, Op, Scalar, Value};

/// The device and the size of hardware group for which [`lower`](super::lower) generates code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupConfig {
    /// The language that the driver takes.
    pub dialect: Dialect,
    /// What the device has.
    pub features: Features,
    /// The hardware group. With `lanes` it is 1-D, and a multiple of [`Lanes::step`].
    pub size: [u32; 3],
    /// The subgroups, if the kernel has any.
    pub lanes: Option<Lanes>,
    /// Whether the items of a group run in parallel, so that a tree reduction is quicker than a
    /// loop in one item.
    pub parallel: bool,
    /// Whether item 0 runs the serial loops of every team. That is quicker on a driver where a loop
    /// under a branch costs every item its time, unless the branch selects item 0.
    pub serialize_on_item_zero: bool,
    /// What the driver gets wrong.
    pub avoid: Avoid,
}

/// Correct code that a driver miscompiles, and that collectives are therefore not lowered to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Avoid {
    /// A barrier under a branch, after a `Return`, or in a loop with several exits, even if all
    /// items go the same way.
    pub conditional_barriers: bool,
    /// A reduction of integers over a whole subgroup. A scan's last lane has the same value.
    pub integer_reductions: bool,
    /// A subgroup's sum of floats that are all -0. It may start from +0, as the APIs allow.
    pub negative_zero_sums: bool,
}

/// How the kernel's subgroups map to the driver's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    /// The width that the kernel sees.
    pub width: u32,
    /// The size of the driver's subgroups, each of which holds one or more of the kernel's. With
    /// `None` they go through shared memory.
    pub native: Option<u32>,
}

impl Lanes {
    /// How many lanes exchange values in one ballot or shuffle: the driver's subgroup size, or the
    /// kernel's if subgroups are emulated.
    pub fn step(self) -> u32 {
        self.native.unwrap_or(self.width)
    }
}

impl GroupConfig {
    /// How many items a hardware group holds.
    pub fn items(&self) -> u32 {
        self.size.iter().product()
    }

    /// The size of the driver's subgroups, if they are used.
    pub fn native(&self) -> Option<u32> {
        self.lanes?.native
    }

    /// Whether the driver's subgroup operations may sit in a branch that only a subgroup takes
    /// together. Vulkan by itself brings items back together only where a whole work-group does.
    pub fn subgroups_reconverge(&self) -> bool {
        self.native().is_some()
            && (self.dialect.capabilities().subgroups_reconverge
                || self.features.has(Feature::Reconvergence)
                || self.features.has(Feature::SubgroupUniformFlow))
    }

    /// This item's place in the hardware group, as a `U32`: its local linear id.
    pub fn position(&self, b: &mut Builder<'_>) -> Value {
        let read = |b: &mut Builder<'_>, id: Builtin| b.value(Scalar::U32, Op::Builtin(id));
        if let Some(size) = self.native()
            && !self.dialect.capabilities().lanes_follow_local_ids
        {
            let subgroup = read(b, Builtin::SubgroupId);
            let first = b.binary_with(BinaryOp::Mul, subgroup, size.into());
            let lane = read(b, Builtin::Lane);
            return b.binary(BinaryOp::Add, first, lane);
        }
        let mut position = read(b, Builtin::LocalId(0));
        let mut stride = self.size[0];
        for axis in [1, 2] {
            if self.size[axis] > 1 {
                let id = read(b, Builtin::LocalId(axis as u8));
                let offset = b.binary_with(BinaryOp::Mul, id, stride.into());
                position = b.binary(BinaryOp::Add, position, offset);
                stride *= self.size[axis];
            }
        }
        position
    }
}
