//! The properties of a kernel that the planner needs, and that are the same for every launch.

use std::ops::Range;

use lanefold_ir::{Function, Id, MathOp, MemoryId, Op, Param, Role, Scalar, Space};
use lanefold_passes::launch::{self, Slice};
use lanefold_passes::workarounds;

/// The most instructions in a kernel that counts as easily vectorised.
const MAX_EASY_SIZE: usize = 200;

/// The most stores in such a kernel. A loop vectoriser has crashed on 32 that interleave.
const MAX_EASY_STORES: usize = 4;

/// What holds for every launch of a kernel.
#[derive(Debug)]
pub(crate) struct KernelProperties {
    /// Its items work together, through collectives or shared memory.
    pub cooperative: bool,
    /// It is cooperative, or asks for a local or a group id.
    pub sees_groups: bool,
    /// It is short, with few stores, no loop and no call of the maths library. Any driver for a CPU
    /// vectorises a loop around it.
    pub easily_vectorised: bool,
    /// It has a maths function that is not one instruction.
    pub calls_maths: bool,
    /// Its instructions for each atomic update that every item makes, if it has any and no loop.
    pub size_per_update: Option<u64>,
    /// Nothing in it is a call of a driver's library, or can be made one.
    pub free_of_calls: bool,
    /// The parameters that a plan depends on.
    pub key: Vec<usize>,
    /// The other 64-bit integer parameters. A plan depends only on whether each is small.
    pub wide: Vec<usize>,
    /// The parameters that are compiled in.
    pub specialized: Vec<usize>,
    /// The parameters that hold the strides of each view.
    pub views: Vec<Range<usize>>,
}

impl KernelProperties {
    pub fn of(kernel: &Function) -> Self {
        let (mut cooperative, mut group_ids, mut loops, mut calls_maths) =
            (kernel.attributes.has_tiles, false, false, false);
        kernel.body.visit(&mut |inst| match inst.op {
            Op::Id(Id::SubgroupWidth | Id::SubgroupMembers) | Op::Collective(_) => {
                cooperative = true
            }
            Op::Id(id) => group_ids |= id.sees_groups(),
            Op::Loop { .. } => loops = true,
            Op::Math(op, _) => calls_maths |= !is_instruction(op),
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
        let is_wide = |index: &usize| matches!(kernel.params[*index].ty, Scalar::U64 | Scalar::I64);
        let mut wide = Slice::whole(kernel).params(kernel);
        wide.retain(|index| is_wide(index) && !key.contains(index));
        Self {
            wide,
            cooperative,
            sees_groups: cooperative || group_ids,
            calls_maths,
            size_per_update: (kernel.body.size())
                .checked_div(launch::unconditional_updates(kernel))
                .filter(|_| !loops && !calls_maths)
                .map(|size| size as u64),
            easily_vectorised: !loops
                && !calls_maths
                && kernel.body.size() <= MAX_EASY_SIZE
                && stores <= MAX_EASY_STORES,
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

/// Finds each view's strides, which are consecutive parameters. A view's extents separate its
/// strides from those of the view before.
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
