//! No mapping, split or optimisation changes an id.

use lanefold_ir::{
    AtomicOp, Axis, BinaryOp, Builder, Collective, CollectiveOp, Exit, Function, Id, IndexOrder,
    MemoryOrder, Op, Scalar, Team,
};
use proptest::prelude::*;

use super::*;
use crate::{Mapping, Pass};

#[derive(Clone, Copy, PartialEq)]
enum Sees {
    Items,
    Groups,
    Barrier,
    Subgroups,
}

/// Adds a hash of each item's ids to its own element, so that a second visit shows too.
fn kernel(rank: usize, order: IndexOrder, sees: Sees) -> Function {
    let mut function = Function::new("ids");
    function.attributes.rank = Some(rank);
    function.attributes.order = order;
    let memory = buffer(&mut function, true);
    let kinds = [
        Id::Global,
        Id::GlobalRange,
        Id::Local,
        Id::Group,
        Id::LocalRange,
        Id::GroupRange,
    ];
    let kinds = &kinds[..if sees == Sees::Items { 2 } else { 6 }];
    let axes = (0..rank as u8).map(Axis::Index).chain([Axis::Linear]);
    let mut ids = Vec::from_iter(axes.flat_map(|axis| kinds.iter().map(move |kind| kind(axis))));
    let mut b = Builder::new(&mut function);
    match sees {
        Sees::Items => {}
        Sees::Groups => ids.push(Id::GroupMembers),
        Sees::Barrier => {
            let (team, op) = (Team::WorkGroup, CollectiveOp::Barrier);
            b.effect(Op::Collective(Box::new(Collective { team, op })));
            ids.push(Id::GroupMembers);
        }
        Sees::Subgroups => ids.extend([Id::SubgroupWidth, Id::SubgroupMembers]),
    }
    let mut hash = b.constant(Scalar::U64, 1);
    for id in ids {
        let (scaled, id) = (
            b.binary_with(BinaryOp::Mul, hash, 0x9e37_79b9_7f4a_7c15),
            b.id(id),
        );
        hash = b.binary(BinaryOp::Xor, scaled, id);
    }
    let op = Op::Atomic {
        op: AtomicOp::Add,
        memory,
        index: b.id(Id::Global(Axis::Linear)),
        operands: [hash].into_iter().collect(),
        order: MemoryOrder::Relaxed,
    };
    b.value(Scalar::U64, op);
    function.body = b.finish(Exit::Return);
    function.attributes.subgroup_size = (sees == Sees::Subgroups).then_some(32);
    function
}

/// `rank` numbers whose product is at most `room`.
fn factors(rng: &mut TestRng, rank: usize, mut room: usize) -> Vec<usize> {
    let mut all = vec![1; rank];
    for _ in 0..2 * rank {
        let factor = rng.random_range(1..=room.min(2 + 80 / (rank * rank)));
        all[rng.random_range(0..rank)] *= factor;
        room /= factor;
    }
    all
}

#[test]
fn every_item_runs_once_with_its_ids() {
    let mut seen = std::collections::HashSet::new();
    for seed in 0..scaled(256) {
        let rng = &mut seeded(seed);
        let rank = seed as usize % 8 + 1;
        let order = [IndexOrder::RowMajor, IndexOrder::ColumnMajor][rng.random_range(0..2)];
        let sees =
            [Sees::Items, Sees::Groups, Sees::Barrier, Sees::Subgroups][seed as usize / 8 % 4];
        let kernel = kernel(rank, order, sees);
        let mut profile = profiles()[seed as usize / 32 % 4].clone();
        profile.subgroups.sizes = vec![32];
        let extents = factors(rng, rank, if seed % 5 == 0 { 4000 } else { 200 });
        let items: usize = extents.iter().product();
        let start = match rng.random_range(0..4) {
            0 => factors(rng, rank, 1000),
            1 => extents.iter().map(|extent| usize::MAX - extent).collect(),
            _ => vec![0; rank],
        };
        let mut group = factors(rng, rank, 24);
        if rng.random() {
            order
                .fastest_first(rank)
                .skip(3)
                .for_each(|axis| group[axis] = 1);
        }
        let mut range = range(&start, &extents, rng.random::<bool>().then_some(&group));
        let forced =
            [Mapping::Direct, Mapping::Folded, Mapping::Linear].get(rng.random_range(0..6));
        if let Some(forced) = forced.map(|&mapping| range.mapping(mapping)) {
            range = Shape::new(&forced, &kernel.attributes).map_or(range, |_| forced);
        }
        let off = Pass::ALL.get(rng.random_range(0..=Pass::ALL.len()));
        let passes = off.map_or(Passes::default(), |&pass| Passes::default().without(pass));
        let buffers = [vec![0; items * 8]];
        let mut planner = planner(&kernel, &profile, passes);
        let plan = planner.plan(&range, &[], &facts(&buffers)).unwrap();
        assert_agrees(&kernel, plan, &[], &buffers);
        seen.insert((plan.mapping(), plan.dispatches().len() > 1));
    }
    assert_eq!(seen.len(), 6, "{seen:?}");
}

#[test]
fn an_earlier_variant_gives_every_item_its_ids() {
    let mut fallbacks = [0; 4];
    for seed in 0..scaled(48) {
        let (rng, rank) = (&mut seeded(seed), seed as usize % 3 + 1);
        let sees = [Sees::Items, Sees::Groups, Sees::Barrier, Sees::Subgroups][seed as usize % 4];
        let kernel = kernel(rank, IndexOrder::RowMajor, sees);
        let mut profile = profiles()[seed as usize / 12 % 4].clone();
        profile.subgroups.sizes = vec![32];
        let (mut compiler, group) = (SlowCompiler::new(&kernel, &profile), factors(rng, rank, 8));
        for _ in 0..12 {
            let room = [30, 300, 5000][rng.random_range(0..3)];
            let (extents, start) = (factors(rng, rank, room), [rng.random_range(0..2); 3]);
            let range = range(&start, &extents, rng.random::<bool>().then_some(&group));
            let buffers = [vec![0; extents.iter().product::<usize>() * 8]];
            fallbacks[sees as usize] +=
                u32::from(compiler.falls_back(&kernel, &range, &[], &buffers));
        }
    }
    assert!(fallbacks.iter().all(|&count| count >= 5), "{fallbacks:?}");
}

#[test]
fn random_shapes_compile_at_most_12_modules() {
    for profile in [
        Profile::vulkan(),
        Profile::opencl(),
        weakly_vectorising_cpu(),
    ] {
        for (rank, sees) in (1..=4)
            .flat_map(|rank| [Sees::Items, Sees::Groups, Sees::Barrier].map(|sees| (rank, sees)))
        {
            let mut planner = planner(
                &kernel(rank, IndexOrder::RowMajor, sees),
                &profile,
                Passes::default(),
            );
            let (rng, mut modules) = (&mut seeded(1), std::collections::HashSet::new());
            for _ in 0..200 {
                let extents = Vec::from_iter(
                    (0..rank).map(|_| rng.random_range(1..=[3000, 1000, 100, 40][rank - 1])),
                );
                let range = range(&[0; 4], &extents, None);
                let plan = planner
                    .plan(&range, &[], &[BufferFacts::default()])
                    .unwrap();
                modules.extend(plan.dispatches().iter().map(|dispatch| dispatch.variant.id));
            }
            assert!(
                modules.len() <= 12,
                "{} modules at rank {rank}, {}",
                modules.len(),
                sees as u8
            );
        }
    }
}
