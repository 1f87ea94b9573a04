//! What subgroups report, and the types that their operations carry.

use half::f16;
use lanefold::prelude::*;

use crate::support::*;

#[device]
fn report(out: &mut [[usize; 6]]) {
    let sg = subgroup();
    out[global_linear_id()] = [
        sg.local_range(),
        sg.max_local_range(),
        sg.group_range(),
        sg.group_id(),
        sg.local_id(),
        sg.reduce(1, |a, b| a + b),
    ];
}

#[kernel]
fn report_default(out: &mut [[usize; 6]]) {
    report(out);
}

#[kernel(subgroup_size = 8)]
fn report_eight(out: &mut [[usize; 6]]) {
    report(out);
}

#[test]
fn two_subgroups_in_each_of_two_groups_know_their_places() {
    each_device(|device| {
        let mut out = device.zeros::<[usize; 6]>(256)?;
        device.launch(1, report_default(&mut out))?;
        let w = out.to_vec()?[0][1];
        device.launch(NdRange::groups(2, 2 * w), report_default(&mut out))?;
        let expected: Vec<_> = (0..4 * w).map(|i| [w, w, 2, i / w % 2, i % w, w]).collect();
        assert_eq!(out.to_vec()?[..4 * w], expected);
        Ok(())
    });
}

#[test]
fn a_partial_subgroup_counts_its_own_lanes() {
    each_device(|device| {
        let mut out = device.zeros::<[usize; 6]>(20)?;
        device.launch(NdRange::groups(1, 20), report_eight(&mut out))?;
        let size = |i: usize| [8, 8, 4][i / 8];
        let expected: Vec<_> = (0..20)
            .map(|i| [size(i), 8, 3, i / 8, i % 8, size(i)])
            .collect();
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    });
}

#[kernel(subgroup_size = 32)]
fn report_chunks(out: &mut [[[usize; 4]; 3]]) {
    let (quad, half) = (
        subgroup().chunked_partition::<4>(),
        subgroup().chunked_partition::<16>(),
    );
    let (inner, fragment) = (half.chunked_partition::<4>(), Fragment::from(quad));
    out[global_linear_id()] = [ids(quad), ids(inner), ids(fragment)];
}

#[device]
fn ids(g: impl Group) -> [usize; 4] {
    [g.local_id(), g.local_range(), g.group_id(), g.group_range()]
}

#[test]
fn a_short_parent_has_only_the_chunks_that_hold_items() {
    each_device(|device| {
        for size in [16, 3, 54] {
            let mut out = device.zeros(size)?;
            device.launch(NdRange::groups(1, size), report_chunks(&mut out))?;
            let items: Vec<usize> = (0..size).collect();
            let in_parents = |width: usize| -> Vec<[usize; 4]> {
                let mut ids = Vec::new();
                for parent in items.chunks(width) {
                    for (id, chunk) in parent.chunks(4).enumerate() {
                        ids.extend(
                            (0..chunk.len())
                                .map(|lane| [lane, chunk.len(), id, parent.chunks(4).len()]),
                        );
                    }
                }
                ids
            };
            let (outer, inner) = (in_parents(32), in_parents(16));
            let expected: Vec<_> = (0..size).map(|i| [outer[i], inner[i], outer[i]]).collect();
            assert_eq!(out.to_vec()?, expected, "in a group of {size}");
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Everything<T> {
    signed: (i8, i16, i32, i64),
    unsigned: (u8, u16, u32, u64),
    floats: (f16, f32, T),
    flags: [bool; 2],
}

#[kernel(group = 32, subgroup_size = 8)]
fn move_values<T: Float>(
    x: &[Everything<T>],
    reversed: &mut [Everything<T>],
    swapped: &mut [Everything<T>],
) {
    let (sg, i) = (subgroup(), global_linear_id());
    reversed[i] = sg.shuffle(x[i], 7 - sg.local_id());
    swapped[i] = sg.shuffle_xor(x[i], 1);
    let odd = if i % 2 == 1 { Some(i) } else { None };
    assert!(sg.shuffle_xor(odd, 1) == if i % 2 == 0 { Some(i + 1) } else { None });
}

fn carries_every_type<T: Float>(device: &Device) -> Outcome {
    let x: Vec<Everything<T>> = (1..=64u64)
        .map(|i| {
            let n = i.wrapping_mul(0x9E37_79B9_7F4A_7C15);
            Everything {
                signed: (n as i8, n as i16, n as i32, n as i64),
                unsigned: (n as u8, n as u16, n as u32, n),
                floats: (
                    f16::from_f32(i as f32 / -3.0),
                    n as f32,
                    T::from_f64(n as f64 / 7.0),
                ),
                flags: [i % 2 == 0, i % 3 == 0],
            }
        })
        .collect();
    let (mut reversed, mut swapped) = (device.zeros(64)?, device.zeros(64)?);
    device.launch(
        64,
        move_values(&device.upload(&x)?, &mut reversed, &mut swapped),
    )?;
    assert_eq!(
        reversed.to_vec()?,
        (0..64).map(|i| x[i ^ 7]).collect::<Vec<_>>()
    );
    assert_eq!(
        swapped.to_vec()?,
        (0..64).map(|i| x[i ^ 1]).collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
fn shuffles_carry_every_type() {
    each_device(|device| with_widest_float!(carries_every_type(device)));
}

#[kernel(group = [4, 4], subgroup_size = 16)]
fn transpose(a: &mut View<u32, 2>) {
    let [y, x] = local_id();
    a[[y, x]] = subgroup().shuffle(a[[y, x]], x * 4 + y);
}

#[test]
fn one_shuffle_transposes_a_square_group() {
    each_device(|device| {
        let mut a = device.upload(&(0..16).collect::<Vec<u32>>())?;
        device.launch([4, 4], transpose(&mut a.view_mut([4, 4])?))?;
        assert_eq!(
            a.to_vec()?,
            (0..16).map(|k| k % 4 * 4 + k / 4).collect::<Vec<u32>>()
        );
        Ok(())
    });
}

#[kernel]
fn wide_chunk(out: &mut [usize]) {
    let chunk = subgroup().chunked_partition::<64>();
    out[global_linear_id()] = chunk.reduce(subgroup().max_local_range(), |a, b| a + b);
}

#[test]
fn the_width_holds_the_largest_chunk() {
    each_device(|device| {
        let mut out = device.zeros::<usize>(100)?;
        device.launch(NdRange::new(100).group(128), wide_chunk(&mut out))?;
        assert_eq!(
            out.to_vec()?,
            [[64 * 64; 64].as_slice(), &[64 * 36; 36]].concat()
        );
        Ok(())
    });
}

const QUAD: usize = 4;

#[kernel(group = 16, subgroup_size = W)]
fn named_sizes<const W: usize>(out: &mut [[usize; 4]]) {
    let whole = subgroup().chunked_partition::<W>();
    let quad = whole.chunked_partition::<QUAD>();
    let pair = quad.chunked_partition::<{ QUAD / 2 }>();
    let one: Chunk<1> = pair.chunked_partition::<_>();
    out[global_linear_id()] = [count(whole), count(quad), count(pair), count(one)];
}

#[device]
fn count<G: Group>(g: G) -> usize {
    g.reduce(1, |a, b| a + b) + g.exclusive_scan(1, 0, |a, b| a + b) - g.local_id()
}

#[test]
fn sizes_may_be_constants_and_parameters() {
    each_device(|device| {
        let mut out = device.zeros(16)?;
        device.launch(16, named_sizes::<8>(&mut out))?;
        assert_eq!(out.to_vec()?, [[8, 4, 2, 1]; 16]);
        Ok(())
    });
}

type Totals<T> = ([f32; 6], i8, u16, i64, bool, T);

/// The operators that a driver has an instruction for, among the lanes that `takes_part`.
#[kernel(group = 64)]
fn simple_folds<T: Float>(
    x: &[f32],
    takes_part: &[bool],
    out: &mut [Totals<T>],
    width: &mut [usize],
) {
    let (sg, i) = (subgroup(), global_linear_id());
    let v = x[i];
    width[i] = sg.max_local_range();
    if takes_part[i] {
        let floats = [
            sg.reduce(v, |a, b| a + b),
            sg.reduce(v, f32::min),
            sg.inclusive_scan(v, f32::max),
            sg.inclusive_scan(v, |a, b| a + b),
            sg.exclusive_scan(v, -0.0, |a, b| a + b),
            sg.chunked_partition::<4>().reduce(v, |a, b| a + b),
        ];
        out[i] = (
            floats,
            sg.exclusive_scan((i * 37) as i8, 100, i8::min),
            sg.inclusive_scan(i as u16 | 1, |a, b| a * b),
            sg.reduce((i as i64 - 40) << 35, i64::max),
            sg.inclusive_scan(i % 5 == 0, |a, b| a ^ b),
            sg.reduce(T::from_f32(i as f32), |a, b| a + b),
        );
    }
}

/// Whether folds by the simple operators match the host, NaN, infinity and the sign of zero too.
fn folds_exactly<T: Float>(device: &Device) -> anyhow::Result<Result<(), String>> {
    let value = |i: usize| match i / 64 {
        0 => i as f32 - 20.5,
        1 => -0.0,
        2 => f32::NAN,
        _ => [f32::NAN, 3.0, f32::INFINITY, f32::NAN, -1.0][i % 5],
    };
    let x: Vec<f32> = (0..512).map(|i| value(i % 256)).collect();
    let takes_part: Vec<bool> = (0..512).map(|i| i < 256 || i % 3 != 0).collect();
    let (mut out, mut width) = (device.zeros::<Totals<T>>(512)?, device.zeros(512)?);
    let inputs = (device.upload(&x)?, device.upload(&takes_part)?);
    device.launch(
        512,
        simple_folds(&inputs.0, &inputs.1, &mut out, &mut width),
    )?;
    let (out, w) = (out.to_vec()?, width.to_vec()?[0]);
    for i in (0..512).filter(|&i| takes_part[i]) {
        let members = |from: usize, to: usize| (from..to).filter(|&k| takes_part[k]);
        let floats = |from, to| members(from, to).map(|k| x[k]);
        let (start, end) = (i / w * w, i / w * w + w);
        let expected: Totals<T> = (
            [
                floats(start, end).fold(-0.0, |a, b| a + b),
                floats(start, end).fold(f32::NAN, f32::min),
                floats(start, i + 1).fold(f32::NAN, f32::max),
                floats(start, i + 1).fold(-0.0, |a, b| a + b),
                floats(start, i).fold(-0.0, |a, b| a + b),
                floats(i / 4 * 4, i / 4 * 4 + 4).fold(-0.0, |a, b| a + b),
            ],
            members(start, i).map(|k| (k * 37) as i8).fold(100, i8::min),
            members(start, i + 1).fold(1, |a: u16, k| a.wrapping_mul(k as u16 | 1)),
            members(start, end)
                .map(|k| (k as i64 - 40) << 35)
                .fold(i64::MIN, i64::max),
            members(start, i + 1).fold(false, |a, k| a ^ (k % 5 == 0)),
            T::from_f64(members(start, end).map(|k| k as f64).sum()),
        );
        // As text, NaN equals itself and -0 differs from 0.
        if format!("{:?}", out[i]) != format!("{expected:?}") {
            return Ok(Err(format!("item {i}: {:?}, not {expected:?}", out[i])));
        }
    }
    Ok(Ok(()))
}

/// The same kernel has 8-bit arithmetic on which a compiler has crashed.
pub fn narrow_folds_hold(device: &Device) -> anyhow::Result<bool> {
    Ok(folds_exactly::<f32>(device)?.is_ok())
}

#[test]
fn simple_operators_keep_special_values() {
    each_device(|device| with_widest_float!(folds_exactly(device))?.map_err(anyhow::Error::msg));
}

#[device]
fn three_folds<G: Group, T: DeviceType>(
    g: G,
    v: [T; 3],
    add: impl Fn(T, T) -> T,
    min: impl Fn(T, T) -> T,
    max: impl Fn(T, T) -> T,
) -> [T; 3] {
    [
        g.reduce(v[0], add),
        g.reduce(v[1], min),
        g.reduce(v[2], max),
    ]
}

macro_rules! folds_of {
    ($($name:ident: $ty:ty),*) => {$(
        /// Folds over the subgroup, and then over a tangle.
        #[kernel]
        fn $name(x: &mut [[$ty; 3]]) {
            let i = global_linear_id();
            let v = x[i];
            x[i] = three_folds(subgroup(), v, |a, b| a + b, <$ty>::min, |a, b| a.max(b));
            if v[0] > v[1] {
                let tangle = subgroup().entangle();
                x[i] = three_folds(tangle, v, |a, b| b + a, |a, b| b.min(a), <$ty>::max);
            }
        }
    )*};
}

folds_of!(unsigned_folds: u32, signed_folds: i64, float_folds: f32);

/// The subgroup instructions of a plan that has no loop and no shared memory, in order.
fn group_instructions(plan: Plan) -> String {
    let text = plan.disassemble();
    let slow = ["OpLoopMerge", "OpTypePointer Workgroup"];
    assert!(!slow.iter().any(|word| text.contains(word)), "{text}");
    let words = text.split_whitespace();
    let names: Vec<&str> = words
        .filter_map(|word| word.strip_prefix("OpGroupNonUniform"))
        .collect();
    names.join(" ")
}

#[test]
fn on_a_gpu_a_simple_reduction_is_one_instruction() {
    with_every_pass(|| {
        validated(|| {
            let (device, gpu) = (open("checker"), Target::vulkan());
            let plan = gpu.plan(256, &unsigned_folds(&mut device.zeros(256)?))?;
            assert_eq!(group_instructions(plan), "IAdd UMin UMax IAdd UMin UMax");
            let plan = gpu.plan(256, &signed_folds(&mut device.zeros(256)?))?;
            assert_eq!(group_instructions(plan), "IAdd SMin SMax IAdd SMin SMax");
            // Vulkan does not promise to keep -0 and NaN, so a result of 0 or infinity is voted on.
            let plan = gpu.plan(256, &float_folds(&mut device.zeros(256)?))?;
            let floats = "FAdd Any FMin Any FMax Any";
            assert_eq!(group_instructions(plan), format!("{floats} {floats}"));
            Ok(())
        });
    });
}

#[kernel(group = 32, subgroup_size = 8)]
fn wait_in_turn(out: &mut [usize]) {
    let (cells, sg, l) = (shared::<[usize; 32]>(), subgroup(), local_linear_id());
    let mut held = l;
    for _ in 0..out[l] {
        cells[l] = held;
        sg.barrier();
        held = cells[l / 8 * 8 + (l + 1) % 8];
        sg.barrier();
    }
    out[l] = held + 1;
}

/// Whether each subgroup can pass its own number of barriers, rotating values at each.
pub fn waits_alone(device: &Device) -> anyhow::Result<bool> {
    let rounds = |l: usize| [2, 0, 3, 1][l / 8];
    let mut out = device.upload(&(0..32).map(rounds).collect::<Vec<_>>())?;
    device.launch(32, wait_in_turn(&mut out))?;
    Ok(out
        .to_vec()?
        .into_iter()
        .eq((0..32).map(|l| l / 8 * 8 + (l + rounds(l)) % 8 + 1)))
}

#[test]
fn a_subgroup_waits_only_for_itself() {
    each_device(|device| {
        assert!(waits_alone(device)?);
        Ok(())
    });
}

/// Each step reads what a neighbour wrote, with only the making of a group in between.
#[kernel(group = 32, subgroup_size = 8)]
fn pass_along(out: &mut [usize]) {
    let (cells, sg, l) = (shared::<[[usize; 32]; 3]>(), subgroup(), local_linear_id());
    cells[0][l] = l;
    let chunk = sg.chunked_partition::<4>();
    cells[1][l] = cells[0][l ^ 4];
    let _ = chunk.binary_partition(l % 2 == 0);
    if l % 2 == 0 {
        cells[2][l] = cells[1][l ^ 1];
        let _ = sg.entangle();
        out[l / 2] = cells[2][l ^ 2];
    }
}

#[test]
fn making_a_group_synchronises_its_callers() {
    each_device(|device| {
        let mut out = device.zeros::<usize>(16)?;
        device.launch(32, pass_along(&mut out))?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..16).map(|k| (2 * k) ^ 7)));
        Ok(())
    });
}

/// A vectoriser may give up on a loop with no exit, even one that no item enters.
#[kernel(group = 16, subgroup_size = 8)]
fn unvectorised(x: &[u32], count: &[Atomic<u32>], out: &mut [[u32; 3]]) {
    let (cells, sg, l) = (shared::<[u32; 16]>(), subgroup(), local_linear_id());
    if x[l] == u32::MAX {
        loop {
            count[0].fetch_add(1, Relaxed);
        }
    }
    cells[l] = x[l];
    sg.barrier();
    out[l] = [
        cells[l ^ 1],
        sg.reduce(x[l], |a, b| a + b),
        sg.ballot(x[l].is_multiple_of(3)).count() as u32,
    ];
}

/// Whether subgroups work in that kernel, at its first launch and at the next.
pub fn works_unvectorised(device: &Device) -> anyhow::Result<bool> {
    let (x, mut count) = (device.upload(&Vec::from_iter(0..16))?, device.zeros(1)?);
    let expected = Vec::from_iter((0..16).map(|l| [l ^ 1, 28 + l / 8 * 64, 3]));
    for _ in 0..2 {
        let mut out = device.zeros(16)?;
        device.launch(16, unvectorised(&x, &mut count, &mut out))?;
        if out.to_vec()? != expected {
            return Ok(false);
        }
    }
    Ok(true)
}

#[test]
fn subgroups_work_in_a_kernel_that_is_not_vectorised() {
    each_device(|device| {
        assert!(works_unvectorised(device)?);
        Ok(())
    });
}

/// Emulation, which also works, must not become the rule where the driver has subgroups.
#[test]
fn a_vectorised_kernel_keeps_the_drivers_subgroups() {
    each_device(|device| {
        if super::workarounds::has(device, "EmulateUnvectorised") {
            let (range, mut out) = (NdRange::groups(1, 20), device.zeros(20)?);
            device.launch(range, report_eight(&mut out))?;
            let text = device.plan(range, &report_eight(&mut out))?.disassemble();
            assert!(text.contains("OpGroupIAdd"), "{text}");
        }
        Ok(())
    });
}
