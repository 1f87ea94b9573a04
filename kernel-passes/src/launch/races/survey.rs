//! What a kernel's code says about its races, before any item is run. For most kernels it says that
//! there are none.

use smallvec::SmallVec;

use crate::launch::{Items, StridedAccess, Strides};
use lanefold_ir::{Axis, Function, Id, MAX_RANK, MemoryId, MemoryOrder, Op, Scalar, Space, Value};

type Memories = SmallVec<[MemoryId; 4]>;

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The buffers that it stores to, but for those in which each item plainly keeps to elements of
    /// its own.
    pub watched: Memories,
    /// The memories that it accesses as several types.
    pub mixed: Memories,
    /// Whether an atomic or a fence may order some of its accesses.
    pub synchronizes: bool,
    /// Whether its items can tell what group they are in.
    pub sees_groups: bool,
}

/// How a kernel uses one memory.
#[derive(Clone, Default)]
struct Usage {
    stored: bool,
    /// The index and the type of its first access.
    first: Option<(Value, Scalar)>,
    indices_differ: bool,
    types_differ: bool,
}

impl Survey {
    pub fn of(kernel: &Function, items: Items<'_>) -> Self {
        let mut survey = Self::default();
        let mut usages: SmallVec<[Usage; 8]> = SmallVec::new();
        usages.resize(kernel.memories.len(), Usage::default());
        let mut own_ids = SmallVec::<[Value; 2]>::new();
        kernel.body.visit(&mut |inst| {
            let (memory, index, moved) = match inst.op {
                Op::Load { memory, index, .. } => (memory, index, inst.results[0]),
                Op::Store {
                    memory,
                    index,
                    ref values,
                } => (memory, index, values[0]),
                Op::Id(Id::Global(axis)) => {
                    let is_unique = axis == Axis::Linear || kernel.attributes.rank == Some(1);
                    return own_ids.extend(is_unique.then_some(inst.results[0]));
                }
                Op::Id(id) => return survey.sees_groups |= id.sees_groups(),
                Op::Collective(_) => return survey.sees_groups = true,
                ref op => return survey.synchronizes |= synchronizes(op),
            };
            let (usage, ty) = (&mut usages[memory.index()], kernel.scalar(moved));
            let first = usage.first.get_or_insert((index, ty));
            usage.indices_differ |= first.0 != index;
            usage.types_differ |= first.1 != ty;
            usage.stored |= matches!(inst.op, Op::Store { .. });
        });
        for (memory, usage) in (0..).map(MemoryId).zip(usages) {
            let is_own = usage.first.is_some_and(|it| own_ids.contains(&it.0))
                && !usage.indices_differ
                && !usage.types_differ;
            if usage.stored && !is_own && matches!(kernel[memory].space, Space::Global { .. }) {
                survey.watched.push(memory);
            }
            survey.mixed.extend(usage.types_differ.then_some(memory));
        }
        if !survey.watched.is_empty() {
            let accesses = Strides::all_accesses(kernel, items);
            survey.watched.retain(|&mut memory| {
                let own = accesses.iter().filter(|it| it.memory == memory);
                are_disjoint(own, items.extents) != Some(true)
            });
        }
        survey
    }
}

/// Whether no two items make `accesses` at one address, if all the addresses move alike with the ids.
fn are_disjoint<'a>(
    accesses: impl Iterator<Item = &'a StridedAccess>,
    extents: &[u64],
) -> Option<bool> {
    let (mut slopes, mut low, mut high) = (None, u64::MAX, 0);
    for access in accesses {
        let size = u64::from(access.ty.bytes());
        let own = access.slopes.map(|slope| slope.wrapping_mul(size));
        if *slopes.get_or_insert(own) != own {
            return None;
        }
        let start = access.base?.checked_mul(size)?;
        (low, high) = (low.min(start), high.max(start.checked_add(size)?));
    }
    let sizes = slopes?.map(|slope| slope.cast_signed().unsigned_abs());
    let mut axes: SmallVec<[_; MAX_RANK]> = sizes.into_iter().zip(extents).collect();
    axes.sort_unstable();
    // A step along each index must clear all the bytes that the smaller steps cover.
    let mut covered = high - low;
    for (step, &extent) in axes.into_iter().filter(|axis| *axis.1 > 1) {
        if step < covered {
            return Some(false);
        }
        covered = covered.saturating_add(step.saturating_mul(extent - 1));
    }
    Some(true)
}

/// Whether `op` can order the accesses of items in different groups.
pub(super) fn synchronizes(op: &Op) -> bool {
    match op {
        Op::Atomic { order, .. } => *order != MemoryOrder::Relaxed,
        op => matches!(op, Op::Fence(_)),
    }
}
