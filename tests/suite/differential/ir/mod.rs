//! Random kernels written straight as IR, with the interpreter on the untouched kernel as the
//! reference. They need no rustc, so many run each second.

mod case;
mod data;
mod driven;
mod generate;
mod groups;
mod planned;
mod short;
mod shrink;
mod values;

use lanefold::{Device, DeviceKind};
use lanefold_ir::target::Dialect;
use lanefold_ir::{Function, Op, ParamId, Scalar};
use lanefold_passes::{launch, legalize, optimize, workarounds};

use super::random::{Random, first_seed};
use crate::support::{each_driver, has_f64, scaled};
use case::Case;

/// `count` cases of about `size` statements.
fn cases(count: usize, size: usize, collectives: bool) -> impl Iterator<Item = Case> {
    (first_seed()..)
        .take(scaled(count))
        .map(move |seed| Case::new(seed, size, collectives))
}

#[test]
fn each_general_pass_keeps_the_meaning() {
    type Step = fn(&mut Function);
    let steps: [(&str, Step); 9] = [
        ("construct_ssa", optimize::construct_ssa),
        ("simplify", optimize::simplify),
        ("unroll", |kernel| {
            optimize::simplify(kernel);
            optimize::unroll(kernel);
        }),
        ("flatten_exits", legalize::flatten_exits),
        ("legalize for Vulkan", |kernel| {
            legalize::legalize(kernel, Dialect::Vulkan)
        }),
        ("legalize for OpenCL", |kernel| {
            legalize::legalize(kernel, Dialect::OpenCl)
        }),
        ("legalize for OpenCL C", |kernel| {
            legalize::legalize(kernel, Dialect::OpenClC)
        }),
        ("the workarounds", |kernel| {
            workarounds::expand_wide_divisions(kernel);
            workarounds::mask_private_indices(kernel);
            workarounds::hide_idioms(kernel);
            workarounds::hide_id_factors(kernel);
            workarounds::hide_float_comparisons(kernel);
            workarounds::keep_loops_scalar(kernel);
            workarounds::unpair_loops(kernel);
            workarounds::gather_exits(kernel);
            launch::substitute(kernel, |op| {
                matches!(op, Op::Param(ParamId(3))).then_some(0)
            });
            kernel.params.truncate(3);
        }),
        ("all in turn", |kernel| {
            optimize::simplify(kernel);
            optimize::unroll(kernel);
            legalize::legalize(kernel, Dialect::Vulkan);
            legalize::flatten_exits(kernel);
            optimize::simplify(kernel);
        }),
    ];
    for case in cases(20, 25, false).chain(cases(20, 25, true)) {
        for (name, step) in steps {
            case.compare(name, 1000, |case| {
                let mut kernel = case.kernel.clone();
                step(&mut kernel);
                case.interpret(&kernel, 8)
            });
        }
    }
}

fn compare_plans(collectives: bool) {
    let profiles = planned::profiles();
    for case in cases(40, 25, collectives) {
        let (name, profile) = Random(case.seed << 8).pick(&profiles);
        case.compare(name, 1000, |case| planned::interpret_plan(case, &profile));
    }
}

#[test]
fn plans_keep_the_meaning_of_plain_kernels() {
    compare_plans(false);
}

#[test]
fn plans_keep_the_meaning_of_collectives_under_any_control_flow() {
    compare_plans(true);
}

fn widest_float(device: &Device) -> Scalar {
    if has_f64(device) {
        Scalar::F64
    } else {
        Scalar::F32
    }
}

fn compare_drivers(count: usize, collectives: bool) {
    each_driver(|device| {
        for seed in (first_seed()..).take(scaled(count)) {
            let case = Case::with_floats(seed, 25, collectives, widest_float(device));
            case.compare("a driver", 200, |case| driven::launch(case, device));
        }
        Ok(())
    });
}

#[test]
fn drivers_agree_on_plain_kernels() {
    // Seed 6 has a `bool` on a nested loop's back edge, which has crashed NVIDIA's Vulkan compiler.
    compare_drivers(7, false);
}

#[test]
fn drivers_agree_on_collectives_under_any_control_flow() {
    compare_drivers(4, true);
}

/// `count` short kernels, for a device with this many compute units.
fn short_cases(count: usize, units: u64, widest: Scalar) -> impl Iterator<Item = Case> {
    (first_seed()..)
        .take(scaled(count))
        .map(move |seed| short::case(seed, 2048 * units, widest))
}

#[test]
fn plans_keep_the_meaning_of_short_kernels() {
    let profiles = planned::profiles();
    for case in short_cases(96, 1, Scalar::F64) {
        let (name, profile) = Random(case.seed << 8).pick(&profiles);
        case.compare(name, 300, |case| planned::interpret_plan(case, &profile));
    }
}

#[test]
fn drivers_agree_on_short_kernels() {
    each_driver(|device| {
        let guess = if device.info().kind == DeviceKind::Gpu {
            128
        } else {
            8
        };
        let units = device.info().limits.compute_units.unwrap_or(guess);
        for case in short_cases(10, units as u64, widest_float(device)) {
            case.compare("a driver", 60, |case| driven::launch(case, device));
        }
        Ok(())
    });
}

#[test]
fn drivers_agree_on_small_expressions() {
    each_driver(|device| {
        for case in (first_seed()..)
            .take(scaled(3))
            .map(|seed| short::expressions::case(seed, widest_float(device)))
        {
            case.compare("a driver", 200, |case| driven::launch(case, device));
        }
        Ok(())
    });
}

/// Kernels whose items all stop early would agree on anything.
#[test]
fn most_items_store_a_result_and_some_fail() {
    let (mut stored, mut items, mut failing) = (0, 0, 0);
    for seed in 0..40 {
        let case = Case::new(seed, 25, seed % 2 == 0);
        let ran = case.interpret(&case.kernel, 8).unwrap();
        let hashes = &ran.out()[1 + generate::COUNTERS as usize..];
        stored += hashes.iter().filter(|&&hash| hash != 0).count();
        items += hashes.len();
        failing += usize::from(!ran.failures.is_empty());
    }
    assert!(stored * 4 > items * 3, "{stored} of {items} items");
    assert!((8..32).contains(&failing), "{failing} of 40 kernels");
}

/// Kernels that once went wrong, shrunk, each with the seed of its launch.
#[test]
fn drivers_agree_on_the_faults_found() {
    let found = [
        (113, false, include_str!("found/nested_loops.ir")),
        (
            98,
            false,
            include_str!("found/value_leaves_an_inner_loop.ir"),
        ),
        (103, true, include_str!("found/barriers_in_one_arm.ir")),
        (111, true, include_str!("found/lane_barrier_in_a_loop.ir")),
    ];
    each_driver(|device| {
        for (seed, collectives, text) in found {
            let case = Case {
                kernel: match text.contains("f64") && !has_f64(device) {
                    true => lanefold_ir::parse(&text.replace("f64", "f32"))?,
                    false => lanefold_ir::parse(text)?,
                },
                ..Case::new(seed, 0, collectives)
            };
            case.compare("a driver", 0, |case| driven::launch(case, device));
        }
        Ok(())
    });
}
