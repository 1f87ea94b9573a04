//! What the planner needs to know of a kernel, whatever the launch.

use std::ops::Range;

use lanefold_ir::{Function, Id, MathOp, MemoryId, Op, Param, Role, Space};
use lanefold_passes::launch::Slice;
use lanefold_passes::workarounds;

/// The longest kernel that counts as light.
const LIGHT_SIZE: usize = 200;

/// The most stores in one. A loop vectoriser has crashed on 32 that interleave.
const LIGHT_STORES: usize = 4;

/// What holds for every launch of a kernel.
#[derive(Debug)]
pub(crate) struct Facts {
    /// Its items work together, through collectives or shared memory.
    pub cooperative: bool,
    /// It is cooperative, or asks for a local or a group id.
    pub sees_groups: bool,
    /// It is short, with few stores, no loop and no call of the maths library. Any driver for a CPU
    /// vectorises a loop around it.
    pub light: bool,
    /// Nothing in it is a call of a driver's library, or can be made one.
    pub free_of_calls: bool,
    /// The parameters that a plan depends on.
    pub key: Vec<usize>,
    /// Those that are compiled in.
    pub specialized: Vec<usize>,
    /// The parameters that hold the strides of each view.
    pub views: Vec<Range<usize>>,
}

impl Facts {
    pub fn of(kernel: &Function) -> Self {
        let (mut cooperative, mut group_ids, mut heavy) = (false, false, false);
        kernel.body.visit(&mut |inst| match inst.op {
            Op::Id(Id::SubgroupWidth | Id::SubgroupMembers) | Op::Collective(_) => {
                cooperative = true
            }
            Op::Id(id) => group_ids |= id.sees_groups(),
            Op::Loop { .. } => heavy = true,
            Op::Math(op, _) => heavy |= !is_instruction(op),
            _ => {
                let shared =
                    |memory: MemoryId| matches!(kernel[memory].space, Space::Shared { .. });
                cooperative |= inst.op.memory().is_some_and(shared);
            }
        });
        let mut stores = 0;
        kernel
            .body
            .visit(&mut |inst| stores += usize::from(matches!(inst.op, Op::Store { .. })));
        let has_role = |index: usize, role: Role| kernel.params[index].role == role;
        let specialized: Vec<usize> = (0..kernel.params.len())
            .filter(|&index| has_role(index, Role::Specialized))
            .collect();
        let mut key = Slice::of(kernel).params(kernel);
        key.retain(|index| !specialized.contains(index));
        key.extend(&specialized);
        Self {
            cooperative,
            sees_groups: cooperative || group_ids,
            light: !heavy && kernel.body.size() <= LIGHT_SIZE && stores <= LIGHT_STORES,
            free_of_calls: workarounds::is_free_of_calls(kernel),
            key,
            specialized,
            views: views(&kernel.params),
        }
    }
}

fn is_instruction(op: MathOp) -> bool {
    use MathOp as M;
    matches!(
        op,
        M::Abs | M::Floor | M::Ceil | M::Trunc | M::RoundTiesEven | M::MulAdd | M::Sqrt
    )
}

/// Each run of strides. A view's extents part it from the one before.
fn views(params: &[Param]) -> Vec<Range<usize>> {
    let mut views = Vec::new();
    let mut start = 0;
    for run in params.chunk_by(|a, b| a.role == b.role) {
        if run[0].role == Role::Stride {
            views.push(start..start + run.len());
        }
        start += run.len();
    }
    views
}
