//! The passes on IR: interpreted before against after, and the shape of what they leave.

mod random;
mod shapes;

use super::{Avoid, GroupConfig, Lanes, lower};
use crate::optimize;
use lanefold_interpret::{BufferBytes, LaunchInputs, LaunchShape, Outcome, run};
use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_ir::{Function, validate};

const GROUPS: usize = 2;

fn config(items: u32, width: u32, native: Option<u32>) -> GroupConfig {
    GroupConfig {
        dialect: Dialect::OpenCl,
        features: Features::ALL,
        size: [items, 1, 1],
        lanes: Some(Lanes { width, native }),
        parallel: false,
        serialize_on_item_zero: false,
        avoid: Avoid::default(),
    }
}

/// The same on Vulkan, with neither extension that brings a subgroup back together.
fn without_reconvergence(config: GroupConfig) -> GroupConfig {
    let features = config.features.with(Feature::Reconvergence, false);
    GroupConfig {
        dialect: Dialect::Vulkan,
        features: features.with(Feature::SubgroupUniformFlow, false),
        ..config
    }
}

/// What the kernel writes to buffer 0, on subgroups of `width`.
fn interpret(function: &Function, items: u32, width: u32, n: u64) -> (Vec<u8>, Outcome) {
    let mut out = vec![0; 4 * GROUPS * items as usize];
    let table: Vec<u8> = (0..32).collect();
    let shape = LaunchShape::Grid {
        count: [GROUPS as u64, 1, 1],
        size: [items.into(), 1, 1],
    };
    let scalars = [n];
    let mut launch = LaunchInputs::new(
        shape,
        &scalars,
        vec![BufferBytes::Write(&mut out), BufferBytes::Read(&table)],
    );
    launch.subgroup_width = width;
    launch.iteration_limit = 1_000_000;
    let outcome = run(function, launch).unwrap_or_else(|fault| panic!("{fault}\n{function}"));
    (out, outcome)
}

/// Lowers `before`, and checks that it computes the same with no race.
fn lowered(before: &Function, config: &GroupConfig, n: u64) -> Function {
    let lanes = config.lanes.unwrap();
    let mut after = before.clone();
    lower(&mut after, config);
    validate(&after, lanefold_ir::Stage::Any)
        .unwrap_or_else(|error| panic!("{error}\n{before}\n{after}"));
    let (expected, _) = interpret(before, config.items(), lanes.width, n);
    let (found, outcome) = interpret(&after, config.items(), lanes.step(), n);
    assert_eq!(outcome.hazard, None, "{config:?}\n{before}\n{after}");
    assert!(found == expected, "{config:?}\n{before}\n{after}");
    after
}

#[test]
fn random_kernels_compute_the_same() {
    let scale: u64 = std::env::var("LANEFOLD_TEST_SCALE").map_or(1, |text| text.parse().unwrap());
    let configs = [
        config(12, 4, Some(4)),
        config(16, 4, Some(8)),
        config(12, 4, None),
        config(16, 8, Some(8)),
        config(8, 8, None),
        config(64, 32, Some(32)),
        config(64, 64, Some(64)),
    ];
    for seed in 0..210 * scale {
        let mut config = configs[seed as usize % configs.len()];
        config.parallel = seed % 2 == 0;
        config.serialize_on_item_zero = seed % 4 > 1;
        config.avoid.integer_reductions = seed % 5 < 2;
        config.avoid.conditional_barriers = seed % 4 == 1;
        config.features = Features::ALL.with(Feature::SubgroupClustered, seed % 3 != 0);
        if seed % 11 < 3 {
            config = without_reconvergence(config);
        }
        let mut kernel = random::kernel(seed, config.lanes.unwrap().width, config.items());
        kernel.name = format!("seed{seed}");
        match seed % 5 {
            0 => optimize::construct_ssa(&mut kernel),
            _ => optimize::simplify(&mut kernel),
        }
        lowered(&kernel, &config, seed % 11);
    }
}
