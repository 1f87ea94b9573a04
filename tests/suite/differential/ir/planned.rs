//! Plans a random kernel for a made-up device, and interprets the dispatches of that plan.

use std::sync::Arc;

use lanefold_interpret::{LaunchInputs, LaunchShape};
use lanefold_ir::report;
use lanefold_ir::target::{Dialect, Feature};
use lanefold_plan::{BufferFacts, Pass, Passes, PlanError, Planner, Profile, Subgroups};

use super::super::random::Random;
use super::case::{Case, Ran, run};

/// Devices that between them take each way through the planner. Each has one compute unit, so that
/// a launch which is quick to interpret fills it.
pub fn profiles() -> Vec<(&'static str, Profile)> {
    let (gpu, cpu) = (Profile::vulkan(), Profile::opencl());
    let mut narrow = gpu.clone();
    narrow.subgroups = Subgroups {
        default_size: 8,
        sizes: vec![8],
        max_per_group: 32,
        products: Vec::new(),
    };
    narrow.limits.group_count = [2; 3];
    let mut bare = cpu.clone();
    bare.dialect = Dialect::OpenClC;
    bare.features = bare.features.with(Feature::Subgroups, false);
    bare.subgroups = Subgroups::default();
    let mut pocl = cpu.clone();
    pocl.identity.driver = "Portable Computing Language".into();
    pocl.identity.version = "7.1".into();
    let mut nvidia = [gpu.clone(), gpu.clone()];
    (nvidia[1].dialect, nvidia[1].features) = (bare.dialect, bare.features);
    nvidia[1].subgroups = Subgroups::default();
    let [vulkan, opencl] = nvidia.map(|mut profile| {
        profile.identity.driver = "NVIDIA".into();
        profile
    });
    let mut lavapipe = narrow.clone();
    lavapipe.identity.driver_id = Some(13);
    lavapipe.identity.version = "22.3".into();
    let mut all = vec![
        ("a GPU", gpu),
        ("a GPU with 8 lanes and a tiny grid", narrow),
        ("a CPU", cpu),
        ("a CPU with no subgroups", bare),
        ("a CPU with PoCL's workarounds", pocl),
        ("a GPU with the workarounds of NVIDIA's Vulkan", vulkan),
        ("a GPU with the workarounds of NVIDIA's OpenCL", opencl),
        ("a device with the workarounds of lavapipe 22.3", lavapipe),
    ];
    for (_, profile) in &mut all {
        profile.limits.compute_units = 1;
    }
    all
}

pub fn interpret_plan(case: &Case, profile: &Profile) -> anyhow::Result<Ran> {
    let (mut buffers, scalars) = (case.contents(), &case.scalars);
    let facts = Vec::from_iter(case.buffers.iter().map(|data| BufferFacts {
        bytes: data.bound.len() as u64,
        address: data.bound.start as u64,
    }));
    let addresses = Vec::from_iter(facts.iter().map(|buffer| buffer.address));
    // Half the cases run with some passes switched off.
    let mut random = Random(case.seed << 16);
    let chance = random.pick(&[0, 0, 20, 70]);
    let off = Pass::ALL.into_iter().filter(|_| random.percent(chance));
    let (kernel, profile) = (Arc::new(case.kernel.clone()), Arc::new(profile.clone()));
    let mut planner = Planner::with_passes(
        kernel,
        profile,
        off.fold(Passes::default(), Passes::without),
    )?;
    // The cache must not offer a plan that was made for other arguments.
    for _ in 0..random.below(3).min(scalars.len()) {
        let (mut other, at) = (scalars.clone(), random.below(scalars.len()));
        other[at] = random.pick(&[1, other[at].wrapping_add(1)]) & case.kernel.params[at].ty.mask();
        match planner.plan(&case.range(), &other, &facts) {
            // Another stride may lay a view's rows over one another.
            Ok(_) | Err(PlanError::Race(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let mut record = [0; report::FAILURE_BYTES];
    let mut failures = Vec::new();
    for dispatch in planner.plan(&case.range(), scalars, &facts)?.dispatches() {
        let kernel = &dispatch.variant.function;
        lanefold_ir::validate(kernel, lanefold_ir::Stage::Any)?;
        let params: Vec<u64> = dispatch.params(scalars).map(|param| param.bits).collect();
        let shape = LaunchShape::Grid {
            count: dispatch.grid.map(u64::from),
            size: dispatch.group.map(u64::from),
        };
        let mut launch = LaunchInputs::new(shape, &params, case.bind(&mut buffers));
        launch.addresses = &addresses;
        launch.failure = &mut record;
        launch.iteration_limit = 1_000_000 + 1000 * case.items();
        launch.subgroup_width = dispatch.variant.subgroup_size.unwrap_or(32);
        run(kernel, launch)?;
        if let (Some(failure), []) = (report::decode_failure(&record), &*failures) {
            failures.push(kernel[failure.site].render(&failure.args));
        }
    }
    Ok(Ran { buffers, failures })
}
