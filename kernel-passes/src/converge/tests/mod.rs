//! The passes on IR: interpreted before against after, and the shape of what they leave.

mod random;
mod shapes;

use super::{Avoid, Lanes, Machine, lower};
use crate::optimize;
use lanefold_interpret::{Bytes, Launch, Outcome, Shape, run};
use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_ir::{Function, validate};

const GROUPS: usize = 2;

fn machine(items: u32, width: u32, native: Option<u32>) -> Machine {
    Machine {
        dialect: Dialect::OpenCl,
        features: Features::ALL,
        size: [items, 1, 1],
        lanes: Some(Lanes { width, native }),
        parallel: false,
        lone_loops: false,
        avoid: Avoid::default(),
    }
}

/// What the kernel writes to buffer 0, on subgroups of `width`.
fn interpret(function: &Function, items: u32, width: u32, n: u64) -> (Vec<u8>, Outcome) {
    let mut out = vec![0; 4 * GROUPS * items as usize];
    let table: Vec<u8> = (0..32).collect();
    let shape = Shape::Grid {
        count: [GROUPS as u64, 1, 1],
        size: [items.into(), 1, 1],
    };
    let scalars = [n];
    let mut launch = Launch::new(
        shape,
        &scalars,
        vec![Bytes::Write(&mut out), Bytes::Read(&table)],
    );
    launch.subgroup_width = width;
    launch.iteration_limit = 1_000_000;
    let outcome = run(function, launch).unwrap_or_else(|fault| panic!("{fault}\n{function}"));
    (out, outcome)
}

/// Lowers `before`, and checks that it computes the same with no race.
fn lowered(before: &Function, machine: &Machine, n: u64) -> Function {
    let lanes = machine.lanes.unwrap();
    let mut after = before.clone();
    lower(&mut after, machine);
    validate(&after, lanefold_ir::Stage::Any)
        .unwrap_or_else(|error| panic!("{error}\n{before}\n{after}"));
    let (expected, _) = interpret(before, machine.items(), lanes.width, n);
    let (found, outcome) = interpret(&after, machine.items(), lanes.step(), n);
    assert_eq!(outcome.hazard, None, "{machine:?}\n{before}\n{after}");
    assert!(found == expected, "{machine:?}\n{before}\n{after}");
    after
}

#[test]
fn random_kernels_compute_the_same() {
    let scale: u64 = std::env::var("LANEFOLD_TEST_SCALE").map_or(1, |text| text.parse().unwrap());
    let machines = [
        machine(12, 4, Some(4)),
        machine(16, 4, Some(8)),
        machine(12, 4, None),
        machine(16, 8, Some(8)),
        machine(8, 8, None),
        machine(64, 32, Some(32)),
        machine(64, 64, Some(64)),
    ];
    for seed in 0..210 * scale {
        let mut machine = machines[seed as usize % machines.len()];
        machine.parallel = seed % 2 == 0;
        machine.lone_loops = seed % 4 > 1;
        machine.avoid.integer_reductions = seed % 5 < 2;
        machine.avoid.conditional_barriers = seed % 4 == 1;
        machine.features = Features::ALL.with(Feature::SubgroupClustered, seed % 3 != 0);
        let mut kernel = random::kernel(seed, machine.lanes.unwrap().width, machine.items());
        kernel.name = format!("seed{seed}");
        match seed % 5 {
            0 => optimize::construct_ssa(&mut kernel),
            _ => optimize::simplify(&mut kernel),
        }
        lowered(&kernel, &machine, seed % 11);
    }
}
