//! Plans carried out by the interpreter, on made-up devices. That reaches what no driver at hand
//! does: coarsening, wide accesses and tiny grid limits.

mod accesses;
mod ids;
mod limits;
mod rows;

use std::collections::HashSet;
use std::sync::Arc;

use lanefold_interpret::{self as interpret, BufferBytes, LaunchInputs, LaunchShape};
use lanefold_ir::{Binding, Function, Memory, MemoryId, Space, report};
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::{BufferFacts, Dispatch, NdRange, Passes, Plan, Planner, Profile, Shape};

fn seeded(seed: u64) -> TestRng {
    let bytes = [seed, !seed, 3, 5].map(u64::to_le_bytes).concat();
    TestRng::from_seed(RngAlgorithm::ChaCha, &bytes)
}

fn scaled(count: u64) -> u64 {
    let scale = std::env::var("LANEFOLD_TEST_SCALE").map_or(1.0, |text| text.parse().unwrap());
    (count as f64 * f64::max(scale, 1.0)) as u64
}

/// A CPU whose driver gets its rows versioned and strip-mined.
fn weakly_vectorising_cpu() -> Profile {
    let mut profile = Profile::opencl();
    profile.identity.driver = "Portable Computing Language".into();
    profile
}

/// A GPU and a CPU, each also with limits that small ranges reach.
fn profiles() -> [Profile; 4] {
    let cramped = |mut profile: Profile| {
        profile.limits.group_count = [5, 3, 4];
        profile.limits.group_size[2] = 2;
        profile.limits.compute_units = 1;
        profile
    };
    let mut small_gpu = Profile::vulkan();
    small_gpu.limits.compute_units = 1;
    [
        small_gpu,
        cramped(Profile::vulkan()),
        Profile::opencl(),
        cramped(weakly_vectorising_cpu()),
    ]
}

fn planner(kernel: &Function, profile: &Profile, passes: Passes) -> Planner {
    Planner::with_passes(Arc::new(kernel.clone()), Arc::new(profile.clone()), passes).unwrap()
}

fn buffer(function: &mut Function, writable: bool) -> MemoryId {
    let binding = Binding::Argument(function.memories.len());
    function.add_memory(Memory {
        name: "buffer".into(),
        space: Space::Global { binding, writable },
    })
}

/// A range whose rank is known only at run time.
fn range(start: &[usize], extents: &[usize], group: Option<&[usize]>) -> NdRange {
    fn of<const N: usize>(start: &[usize], extents: &[usize], group: Option<&[usize]>) -> NdRange {
        let range = NdRange::new(std::array::from_fn::<_, N, _>(|k| {
            start[k]..start[k] + extents[k]
        }));
        group.map_or(range, |group| {
            range.group(<[usize; N]>::try_from(group).unwrap())
        })
    }
    let ranks = [
        of::<1>, of::<2>, of::<3>, of::<4>, of::<5>, of::<6>, of::<7>, of::<8>,
    ];
    ranks[extents.len() - 1](start, extents, group)
}

fn facts(buffers: &[Vec<u8>]) -> Vec<BufferFacts> {
    let each = |bytes: &Vec<u8>| BufferFacts {
        bytes: bytes.len() as u64,
        address: 0,
    };
    buffers.iter().map(each).collect()
}

fn borrow(buffers: &mut [Vec<u8>]) -> Vec<BufferBytes<'_>> {
    buffers
        .iter_mut()
        .map(|bytes| BufferBytes::Write(bytes))
        .collect()
}

/// Runs each dispatch as a driver would, and returns whether an item failed.
fn carry_out(plan: &Plan, scalars: &[u64], buffers: &mut [Vec<u8>]) -> bool {
    let mut failure = [0; report::FAILURE_BYTES];
    for dispatch in plan.dispatches() {
        let limits = &plan.details.context.profile.limits;
        for axis in 0..3 {
            assert!(
                u64::from(dispatch.grid[axis]) <= limits.group_count[axis],
                "{plan}"
            );
            assert!(
                u64::from(dispatch.group[axis]) <= limits.group_size[axis],
                "{plan}"
            );
        }
        let grid = LaunchShape::Grid {
            count: dispatch.grid.map(u64::from),
            size: dispatch.group.map(u64::from),
        };
        let params = Vec::from_iter(dispatch.params(scalars).map(|param| param.bits));
        let mut launch = LaunchInputs::new(grid, &params, borrow(buffers));
        launch.failure = &mut failure;
        launch.find_races = false;
        if let Err(fault) = interpret::run(&dispatch.variant.function, launch) {
            panic!("{fault}\n{plan}\n{}", dispatch.variant.function);
        }
    }
    report::decode_failure(&failure).is_some()
}

/// Checks that `plan` leaves the buffers as the kernel does before any pass.
fn assert_agrees(kernel: &Function, plan: &Plan, scalars: &[u64], buffers: &[Vec<u8>]) {
    let Shape { start, extents, .. } = &plan.details.shape;
    let items = LaunchShape::Range {
        offset: start.to_vec(),
        extent: extents.to_vec(),
        group: plan.group_size().iter().map(|&size| size as u64).collect(),
    };
    let (mut expected, mut found) = (buffers.to_vec(), buffers.to_vec());
    let mut launch = LaunchInputs::new(items, scalars, borrow(&mut expected));
    launch.find_races = false;
    let fails = interpret::run(kernel, launch).unwrap().failed_items > 0;
    assert_eq!(carry_out(plan, scalars, &mut found), fails, "{plan}");
    assert!(found == expected, "{plan}\n{kernel}\n{scalars:?}");
}

/// A planner whose faster variants are never compiled, so that launches fall back whenever they can.
struct SlowCompiler {
    planner: Planner,
    compiled: HashSet<(u64, [u32; 3])>,
}

impl SlowCompiler {
    fn new(kernel: &Function, profile: &Profile) -> Self {
        let planner = planner(kernel, profile, Passes::default());
        Self {
            planner,
            compiled: HashSet::new(),
        }
    }

    /// Checks the launch's fallback, and says whether it has one.
    fn falls_back(
        &mut self,
        kernel: &Function,
        range: &NdRange,
        scalars: &[u64],
        buffers: &[Vec<u8>],
    ) -> bool {
        let facts = facts(buffers);
        let plan = self.planner.plan(range, scalars, &facts).unwrap().clone();
        let key = |dispatch: &Dispatch| (dispatch.variant.id, dispatch.group);
        let is_compiled = |dispatch: &Dispatch| self.compiled.contains(&key(dispatch));
        if plan.dispatches().iter().all(is_compiled) {
            return false;
        }
        let Some(fallback) = (self.planner).fallback(&plan, (range, scalars, &facts), &is_compiled)
        else {
            self.compiled.extend(plan.dispatches().iter().map(key));
            return false;
        };
        assert!(fallback.dispatches().iter().all(is_compiled));
        assert!(
            fallback.group_size() == plan.group_size()
                || !plan.details.context.properties.sees_groups
        );
        assert_agrees(kernel, &fallback, scalars, buffers);
        true
    }
}
