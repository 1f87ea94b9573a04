//! Merging, coarsening and widening change no result, whatever the strides.

use lanefold_ir::message::Site;
use lanefold_ir::{
    Axis, BinaryOp, Builder, CompareOp, Exit, Function, Id, Location, Op, Role, Scalar, Value,
};
use lanefold_passes::launch::{Rows, Work};
use proptest::prelude::*;

use super::*;
use crate::Pass;

const RANK: usize = 4;

/// `y[view] += x[view] + extra`, where each view has a length, an offset and strides.
fn kernel(ty: Scalar, extra: u32) -> Function {
    let mut function = Function::new("views");
    function.attributes.rank = Some(RANK);
    let (x, y) = (buffer(&mut function, false), buffer(&mut function, true));
    let site = function.add_site(Site::text(Location::UNKNOWN, "out of bounds"));
    let mut b = Builder::new(&mut function);
    let check = |b: &mut Builder<'_>, index: Value, len: Value| {
        let (holds, args) = (b.compare(CompareOp::Lt, index, len), Default::default());
        b.effect(Op::Check { holds, site, args });
    };
    let [(from, len), (to, _)] = [0, 1].map(|_| {
        let mut param = |role| b.function.add_param("p", Scalar::U64, role);
        let [len, offset] = [Role::Extent; 2].map(&mut param);
        let strides = [Role::Stride; RANK].map(param);
        let mut index = b.param(offset);
        for (axis, stride) in (0..).zip(strides) {
            let (id, stride) = (b.id(Id::Global(Axis::Index(axis))), b.param(stride));
            let step = b.binary(BinaryOp::Mul, id, stride);
            index = b.binary(BinaryOp::Add, index, step);
        }
        let len = b.param(len);
        check(&mut b, index, len);
        (index, len)
    });
    let mut value = b.load(ty, x, from);
    match extra {
        // An id that is put to use.
        0..4 => {
            let id = b.id(Id::Global(Axis::Index(extra as u8)));
            let id = b.cast(ty, id);
            value = b.binary(BinaryOp::Add, value, id);
        }
        // A gather that some items fail, or leave early.
        4 | 5 => {
            let index = b.cast(Scalar::U64, value);
            let index = b.binary_with(BinaryOp::And, index, 255);
            if extra == 4 {
                let few = b.binary_with(BinaryOp::Min, len, 250);
                check(&mut b, index, few);
            } else {
                let skips = b.compare_with(CompareOp::Gt, index, 240);
                b.exit_if(skips, Exit::Return);
            }
            value = b.load(ty, x, index);
        }
        _ => {}
    }
    let old = b.load(ty, y, to);
    let sum = b.binary(BinaryOp::Add, old, value);
    b.store(y, to, sum);
    function.body = b.finish(Exit::Return);
    function
}

/// The scalars of a view that holds the range, perhaps with gaps or its axes in another order.
fn view(rng: &mut TestRng, ends: &[usize]) -> Vec<u64> {
    let mut axes = [3, 2, 1, 0];
    if rng.random_bool(0.15) {
        axes.swap(rng.random_range(0..RANK), rng.random_range(0..RANK));
    }
    let (mut strides, mut pitch) = ([0; RANK], 1);
    for axis in axes {
        strides[axis] = pitch;
        pitch *= ends[axis] as u64 + [1, 4, 0][rng.random_range(0..12).min(2)];
    }
    let offset = [1, 2, 4, 0][rng.random_range(0..10).min(3)];
    let short = if rng.random_bool(0.1) { 9 } else { 0 };
    [&[(offset + pitch - short).max(256), offset], &strides[..]].concat()
}

/// A range of at least so many items, with the scalars and the bytes of two views.
fn launch(rng: &mut TestRng, ty: Scalar, items: usize) -> (NdRange, Vec<u64>, [Vec<u8>; 2]) {
    let mut extents = [0; RANK].map(|_| [1, 1, 2, 3, 4, 8, 33][rng.random_range(0..7)]);
    let long = rng.random_range(0..RANK);
    extents[long] = 1;
    extents[long] = items.div_ceil(extents.iter().product());
    let start = [0; RANK].map(|_| usize::from(rng.random_bool(0.1)));
    let ends = Vec::from_iter((0..RANK).map(|axis| start[axis] + extents[axis]));
    let views = [view(rng, &ends), view(rng, &ends)];
    let bytes = |view: &Vec<u64>| {
        (0..view[0] * u64::from(ty.bytes()))
            .map(|n| (n * n / 7) as u8)
            .collect()
    };
    (
        range(&start, &extents, None),
        views.concat(),
        views.each_ref().map(bytes),
    )
}

#[test]
fn strided_kernels_give_the_same_results_however_they_are_tiled() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..scaled(100) {
        let rng = &mut seeded(seed);
        let ty = [Scalar::U8, Scalar::U32, Scalar::U64][seed as usize % 3];
        let kernel = kernel(ty, rng.random_range(0..10));
        let (mut range, scalars, buffers) = launch(rng, ty, 2100);
        let profile = &profiles()[[0, 3, 1, 0, 3][seed as usize % 5]];
        if seed % 4 == 1 {
            range = range.mapping(crate::Mapping::Folded);
        }
        let check = |passes| {
            let mut planner = planner(&kernel, profile, passes);
            let plan = planner.plan(&range, &scalars, &facts(&buffers)).unwrap();
            assert_agrees(&kernel, plan, &scalars, &buffers);
            plan.clone()
        };
        if seed % 2 == 0 {
            check(Passes::default().without(Pass::ALL[seed as usize / 2 % Pass::ALL.len()]));
        }
        let plan = check(Passes::default());
        seen.insert(format!(
            "{} dimensions",
            plan.details.tiling.dimensions.axes.len()
        ));
        seen.insert(String::from(match &plan.details.tiling.work {
            Work::Neighbours { wide, .. } if wide.is_empty() => "neighbours",
            Work::Neighbours { .. } => "wide",
            Work::Strided => "strided",
            Work::Loops(Rows::Versioned) => "versioned",
            Work::Loops(_) => "loops",
            _ => "one",
        }));
    }
    assert_eq!(seen.len(), 10, "{seen:?}");
}

#[test]
fn an_earlier_variant_runs_only_the_launches_that_it_suits() {
    let mut fallbacks = [0; 4];
    for seed in 0..scaled(24) {
        let (rng, profile) = (&mut seeded(seed), seed as usize % 4);
        let ty = [Scalar::U8, Scalar::U32, Scalar::U64][seed as usize % 3];
        let kernel = kernel(ty, rng.random_range(0..10));
        let mut compiler = SlowCompiler::new(&kernel, &profiles()[profile]);
        for _ in 0..24 {
            let items = [40, 2100][rng.random_range(0..2)];
            let (range, scalars, buffers) = launch(rng, ty, items);
            fallbacks[profile] +=
                u32::from(compiler.falls_back(&kernel, &range, &scalars, &buffers));
        }
    }
    assert!(fallbacks.iter().all(|&count| count >= 5), "{fallbacks:?}");
}

#[test]
fn an_access_is_wide_only_where_it_is_aligned() {
    let mut planner = planner(
        &kernel(Scalar::U32, 9),
        &Profile::vulkan(),
        Passes::default(),
    );
    let mut is_wide = |address: u64, offset: u64| {
        let view = [1 << 21, offset, 1 << 15, 1 << 10, 1 << 5, 1];
        let buffers = [BufferFacts {
            bytes: 4 << 21,
            address,
        }; 2];
        let plan = planner
            .plan(&[32; 4].into(), &[view, view].concat(), &buffers)
            .unwrap();
        matches!(plan.details.tiling.work, Work::Neighbours { .. })
    };
    assert!(is_wide(256, 0) && is_wide(260, 3));
    assert!(!is_wide(260, 0) && !is_wide(256, 2));
}

/// Loads and stores near `i * pitch + k`, in a random order, in a loop that steps `k`.
fn neighbours(rng: &mut TestRng, ty: Scalar) -> Function {
    let mut function = Function::new("neighbours");
    let memories = [buffer(&mut function, false), buffer(&mut function, true)];
    let params = [0; 3].map(|_| function.add_param("p", Scalar::U64, Role::Value));
    let mut b = Builder::new(&mut function);
    let [pitch, step, other] = params.map(|param| b.param(param));
    let i = b.id(Id::Global(Axis::Linear));
    let (row, zero) = (
        b.binary(BinaryOp::Mul, i, pitch),
        b.constant(Scalar::U64, 0),
    );
    b.repeat(&[zero], &[], |b, label, k| {
        let near = b.binary(BinaryOp::Add, row, k[0]);
        let aliased = b.binary(BinaryOp::Add, row, other);
        let mut sum = b.constant(ty, 1);
        for _ in 0..24 {
            let base = if rng.random_bool(0.04) { aliased } else { near };
            let index = b.binary_with(BinaryOp::Add, base, rng.random_range(0..6));
            match memories.get(rng.random_range(0..3)) {
                Some(&memory) => {
                    let (loaded, scaled) = (
                        b.load(ty, memory, index),
                        b.binary_with(BinaryOp::Mul, sum, 3),
                    );
                    sum = b.binary(BinaryOp::Add, scaled, loaded);
                }
                None => b.store(memories[1], index, sum),
            }
        }
        let next = b.binary(BinaryOp::Add, k[0], step);
        let done = b.compare_with(CompareOp::Gt, next, 8);
        b.exit_if(done, Exit::Break(label, Default::default()));
        Exit::Continue(label, [next].into_iter().collect())
    });
    function.body = b.finish(Exit::Return);
    function
}

#[test]
fn joining_an_items_accesses_keeps_their_order_and_alignment() {
    let mut joined = 0;
    for seed in 0..scaled(120) {
        let rng = &mut seeded(seed);
        let kernel = neighbours(
            rng,
            [Scalar::U8, Scalar::U32, Scalar::U64][seed as usize % 3],
        );
        let scalars =
            [[16, 16, 17, 18], [4, 4, 3, 6], [0, 1, 4, 8]].map(|all| all[rng.random_range(0..4)]);
        let buffers = [7, 5].map(|by| Vec::from_iter((0..512).map(|n| (n * n / by) as u8)));
        let mut planner = planner(&kernel, &Profile::vulkan(), Passes::default());
        let plan = planner.plan(&3.into(), &scalars, &facts(&buffers)).unwrap();
        assert_agrees(&kernel, plan, &scalars, &buffers);
        joined += plan.details.dispatches.packs;
    }
    assert!(joined > 60, "{joined}");
}
