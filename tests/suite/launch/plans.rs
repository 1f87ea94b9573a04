//! What the planner chooses, and what the modules then hold.

use std::collections::HashSet;

use lanefold::prelude::*;
use lanefold_ir::Builtin;
use lanefold_ir::{BinaryOp, Op};
use proptest::prelude::*;

use super::ids::by_rows;
use super::{planned, said, seeded};
use crate::support::*;

#[kernel]
pub fn scale<const N: usize>(s: f32, src: &View<f32, N>, dst: &mut View<f32, N>) {
    let i: [usize; N] = global_id();
    dst[i] = s * src[i];
}

#[kernel]
pub fn stencil(u: &View<f32, 3>, out: &mut View<f32, 3>) {
    let [i, j, c] = global_id();
    out[[i, j, c]] = u[[i - 1, j, c]] + u[[i + 1, j, c]] + u[[i, j - 1, c]] + u[[i, j + 1, c]];
}

/// How many steps of a division the module has, and how many of those are of anything but the
/// group's z id. Dividing by a reciprocal ends in a shift, so shifts count.
fn divisions(plan: &Plan) -> (usize, usize) {
    let (mut from_z, mut all, mut others) = (HashSet::new(), 0, 0);
    plan.dispatches()[0]
        .variant
        .function
        .body
        .visit(&mut |inst| {
            let derived = match inst.op {
                Op::Builtin(id) => id == Builtin::GroupId(2),
                ref op => op.is_pure() && op.operands().iter().all(|value| from_z.contains(value)),
            };
            from_z.extend(inst.results.iter().copied().filter(|_| derived));
            if let Op::Binary(
                BinaryOp::Div | BinaryOp::Rem | BinaryOp::MulHigh | BinaryOp::Shr,
                ..,
            ) = inst.op
            {
                all += 1;
                others += usize::from(!derived);
            }
        });
    (all, others)
}

#[test]
fn a_kernel_that_stores_its_ids_folds_and_divides_only_the_groups_z() {
    each_driver(|device| {
        let mut out = device.zeros::<usize>(2 * 5 * 3 * 7 * 9 * 37)?;
        let mut plans = vec![
            device.plan([8, 16, 128, 128], &by_rows::<4>(&mut out))?,
            device.plan([1536, 8, 8, 8], &by_rows::<4>(&mut out))?,
        ];
        let small = device.plan([2, 5, 3, 7, 9], &by_rows::<5>(&mut out))?;
        match device.info().kind {
            DeviceKind::Gpu => assert_eq!(small.mapping(), Mapping::Linear, "{small}"),
            _ => plans.push(small),
        }
        for plan in plans {
            assert_eq!(plan.mapping(), Mapping::Folded, "{plan}");
            assert!(
                matches!(divisions(&plan), (1.., 0)),
                "{}",
                plan.disassemble()
            );
        }
        let plan = device.plan([3, 7, 9], &by_rows::<3>(&mut out))?;
        assert_eq!(
            (plan.mapping(), divisions(&plan)),
            (Mapping::Direct, (0, 0))
        );
        let text = plan.disassemble();
        assert!(
            ["Div", "UMod", "Rem", "mul_hi"]
                .iter()
                .all(|op| !text.contains(op)),
            "{text}"
        );
        let linear = NdRange::new([3, 7, 9]).mapping(Mapping::Linear);
        assert!(divisions(&device.plan(linear, &by_rows::<3>(&mut out))?).1 > 0);
        Ok(())
    });
}

#[test]
fn a_plan_says_who_chose_the_group() {
    validated(|| {
        let checker = open("checker");
        let mut out = checker.zeros::<usize>(128)?;
        let call = by_rows::<1>(&mut out);
        for (range, line) in [
            (NdRange::new(128), "[64], chosen by the device"),
            (NdRange::new(128).group(64), "[64], given by the range"),
        ] {
            let plan = checker.plan(range, &call)?;
            assert!(plan.to_string().contains(line), "{plan}");
        }
        Ok(())
    });
}

#[test]
fn the_mapping_follows_the_group_and_the_devices_threshold() {
    validated(|| {
        let mut out = open("checker").zeros::<usize>(1)?;
        let mut mapping = |range: NdRange| {
            Target::vulkan()
                .plan(range, &by_rows::<4>(&mut out))
                .map(|plan| plan.mapping())
        };
        assert_eq!(mapping([500, 8, 8, 8].into())?, Mapping::Folded);
        assert_eq!(mapping([500, 4, 4, 4].into())?, Mapping::Linear);
        assert_eq!(
            mapping(NdRange::new([500, 2, 2, 2]).group([1, 2, 2, 2]))?,
            Mapping::Folded
        );
        assert_eq!(
            mapping(NdRange::new([500, 8, 8, 8]).group([2, 2, 2, 2]))?,
            Mapping::Linear
        );
        Ok(())
    });
}

#[test]
fn the_index_width_follows_the_device_and_the_size() {
    planned(|| {
        let mut out = open("checker").zeros::<usize>(1)?;
        let mut width = |target: Target, slowest: usize| {
            let plan = target.plan([slowest, 1, 1, 1], &by_rows::<4>(&mut out));
            plan.map(|plan| said(&plan, "indices")[..6].to_owned())
        };
        assert_eq!(width(Target::vulkan(), 2_147_483_647)?, "32-bit");
        assert_eq!(width(Target::vulkan(), 2_147_483_649)?, "64-bit");
        assert_eq!(width(Target::opencl(), 2_147_483_649)?, "64-bit");
        assert_eq!(width(Target::opencl(), 10)?, "64-bit");
        Ok(())
    });
}

#[test]
fn dimensions_merge_as_far_as_the_accesses_allow() {
    planned(|| {
        let device = open("checker");
        let (x, mut y) = (device.zeros::<f32>(1 << 20)?, device.zeros::<f32>(1 << 20)?);
        let shape = [16, 32, 64, 32];
        for target in [Target::opencl(), Target::vulkan()] {
            let plan = target.plan(shape, &scale(2.0, &x.view(shape)?, &mut y.view_mut(shape)?))?;
            assert!(
                said(&plan, "merged").starts_with("into [1, 1, 1, 1048576]"),
                "{plan}"
            );
            assert!(
                said(&plan, "indices").contains("compiled in as 1"),
                "{plan}"
            );
            assert_eq!(plan.mapping(), Mapping::Direct);

            let part = [16, 32, 60, 32];
            let plan = target.plan(part, &scale(2.0, &x.view(shape)?, &mut y.view_mut(part)?))?;
            assert!(
                said(&plan, "merged").starts_with("into [1, 512, 1, 1920]"),
                "{plan}"
            );

            let field = [100, 100, 3];
            let plan = target.plan(
                [1..99, 1..99, 0..3],
                &stencil(&x.view(field)?, &mut y.view_mut(field)?),
            )?;
            assert!(
                said(&plan, "merged").starts_with("into [98, 1, 294]"),
                "{plan}"
            );
        }
        let plan =
            Target::vulkan().plan(shape, &scale(2.0, &x.view(shape)?, &mut y.view_mut(shape)?))?;
        assert!(said(&plan, "work").contains("2 wide accesses"), "{plan}");
        Ok(())
    });
}

#[test]
fn the_disassembly_shows_rust_names_and_lines() {
    validated(|| {
        let device = open("checker");
        let (x, mut y) = (device.zeros::<f32>(4)?, device.zeros::<f32>(4)?);
        for target in [Target::opencl(), Target::vulkan()] {
            let plan = target.plan(4, &scale(2.0, &x.view([4])?, &mut y.view_mut([4])?))?;
            let text = plan.disassemble();
            assert!(
                ["src", "dst", "plans.rs"]
                    .iter()
                    .all(|part| text.contains(part)),
                "{text}"
            );
            assert_eq!(plan.spirv()[0], 0x0723_0203);
        }
        Ok(())
    });
}

#[test]
fn two_hundred_random_shapes_compile_at_most_12_modules() {
    each_driver(|device| {
        let (x, mut y) = (device.zeros::<f32>(1 << 22)?, device.zeros::<f32>(1 << 22)?);
        let (rng, mut modules) = (&mut seeded(5), [HashSet::new(), HashSet::new()]);
        for _ in 0..200 {
            let shape = [0; 4].map(|_| {
                let most = [2, 8, 45][rng.random_range(0..3)];
                rng.random_range(1..=most)
            });
            let field = [shape[0] * shape[1] + 2, shape[2] + 2, shape[3]];
            let inside = [1..field[0] - 1, 1..field[1] - 1, 0..field[2]];
            let plans = [
                device.plan(shape, &scale(2.0, &x.view(shape)?, &mut y.view_mut(shape)?))?,
                device.plan(inside, &stencil(&x.view(field)?, &mut y.view_mut(field)?))?,
            ];
            for (modules, plan) in modules.iter_mut().zip(plans) {
                modules.extend(plan.dispatches().iter().map(|dispatch| dispatch.variant.id));
            }
        }
        assert!(
            modules.iter().all(|modules| modules.len() <= 12),
            "{modules:?}"
        );
        Ok(())
    });
}

#[kernel]
fn doubtful(at: &[u32], scale: f32, v: &View<u32, 2>, y: &mut [u32]) {
    let i = global_linear_id();
    let k = at[i] as usize;
    y[k] = v[[0, i + 1]];
    y[(i as f32 * scale) as usize] /= at[i];
}

#[test]
fn a_plan_says_why_each_check_stays() -> anyhow::Result<()> {
    let device = crate::support::open("checker");
    let (at, v) = (device.zeros(8)?, NdBuffer::zeros(&device, [1, 8])?);
    let text = (device.plan(8, &doubtful(&at, 1.0, &v, &mut device.zeros(5)?))?).to_string();
    for reason in [
        "the index `k` into `y` must be below 5, and depends on the contents of `at`",
        "the index on axis 1 of `v` must be below 8, and is only known to be in 1..=8",
        "the index into `y` must be below 5, and depends on a float",
        "\"attempt to divide by zero\" may happen: it depends on the contents of `at`",
    ] {
        assert!(text.contains(reason), "{reason}\n{text}");
    }
    Ok(())
}

#[kernel]
fn local_array(x: &[u32], y: &mut [u32]) {
    let (i, mut table) = (global_linear_id(), [0; 16]);
    table[x[i] as usize % 16] = x[i];
    y[i] = table[i % 16];
}

#[kernel]
fn plain_copy(x: &[u32], y: &mut [u32]) {
    y[global_linear_id()] = x[global_linear_id()];
}

#[test]
fn a_plan_lists_only_the_workarounds_that_changed_its_kernel() {
    crate::support::each_driver(|device| {
        let (x, mut y) = (device.zeros(64)?, device.zeros(64)?);
        let needs_it = (device.info().workarounds.iter()).any(|it| it.name == "HideFills");
        let text = device.plan(64, &local_array(&x, &mut y))?.to_string();
        assert_eq!(text.contains("driver   HideFills"), needs_it, "{text}");
        let text = device.plan(64, &plain_copy(&x, &mut y))?.to_string();
        // Where the items run as a loop, rusticl's two workarounds for loops do change the kernel.
        let is_for_loops = |line: &str| line.contains("GuardLoops") || line.contains("IdleExits");
        let listed = text.lines().filter(|line| line.starts_with("  driver"));
        let others = listed.filter(|line| !(text.contains("loops over") && is_for_loops(line)));
        assert!(
            others.count() <= 1 && !text.contains("WidenIntegers"),
            "{text}"
        );
        Ok(())
    });
}
