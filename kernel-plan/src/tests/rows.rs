//! However a CPU's rows are cut, each item has its effect once, and only those that fail stop.

use lanefold_ir::{Scalar, parse};
use lanefold_passes::launch::{Rows, Work};

use super::*;
use crate::drivers::WorkaroundKind;

/// A kernel over rows that lie 1000 apart. `body` has the item's element in `%at`.
fn kernel(body: &str) -> Function {
    let text = format!(
        "fn rows
        rank 2
        param $len: u64 extent
        memory @x: global 0
        memory @y: global 1 mut
        {{
          %i: u64 = id global.index.0
          %j: u64 = id global.index.1
          %pitch: u64 = const 1000
          %row: u64 = mul %i %pitch
          %at: u64 = add %row %j
          %len: u64 = param $len
          {body}
          return
        }}"
    );
    parse(&text).unwrap()
}

fn one_core(kernel: &Function) -> Planner {
    let mut profile = weakly_vectorising_cpu();
    profile.limits.compute_units = 1;
    planner(kernel, &profile, Passes::default())
}

#[test]
fn strips_cover_rows_of_every_length() {
    let bodies = [
        "%v: T = load @x %at
         store @y %at %v",
        "%v: T = load @x %at
         %old: T = load @y %at
         %sum: T = add %v %old
         store @y %at %sum",
        "%v: T = load @x %at
         %half: T = const 100
         %low: bool = lt %v %half
         if %low {
           store @y %at %v
         } else {
         }",
    ];
    let buffers = [7, 5].map(|by| Vec::from_iter((0..12_000).map(|n| (n * n / by) as u8)));
    for (body, ty) in bodies.iter().flat_map(|body| [(body, "u8"), (body, "u32")]) {
        let kernel = kernel(&body.replace('T', ty));
        let mut planner = one_core(&kernel);
        for len in (2..35).chain([511, 512, 513]) {
            let whole = NdRange::new([1..3, 2..2 + len]);
            for range in [whole, whole.group([2, 19])] {
                let plan = planner.plan(&range, &[0], &facts(&buffers)).unwrap();
                let cut = matches!(plan.details.tiling.work, Work::Loops(Rows::StripMined(_)));
                assert!(cut, "{plan}");
                assert_agrees(&kernel, plan, &[0], &buffers);
            }
        }
    }
}

/// The index is checked against `$len`, and then only stored, so that a length may be huge.
#[test]
fn versioning_passes_no_index_that_fails_its_check() {
    let edges = |bits: u32| [(1u64 << bits) - 1, 1 << bits];
    let lens = [7, 31, 32].into_iter().flat_map(edges);
    for ty in [
        Scalar::I8,
        Scalar::U16,
        Scalar::I32,
        Scalar::U32,
        Scalar::U64,
    ] {
        let kernel = kernel(&format!(
            "%k: {ty} = load @x %j
             %index: u64 = cast %k
             %holds: bool = lt %index %len
             check site0 %holds
             store @y %at %index"
        ));
        let mut planner = one_core(&kernel);
        let mut versioned = 0;
        for (case, len) in lens.clone().chain([u64::MAX]).enumerate() {
            // One odd index in each launch, since the rest of its row is checked item by item.
            for odd in [len, u64::MAX, 1 << (ty.bits() - 1)] {
                let index = |j| {
                    if j == 33 + 9 * case {
                        odd
                    } else {
                        j as u64 % 100 + 1
                    }
                };
                let bytes = |j| index(j).to_le_bytes()[..ty.bytes() as usize].to_vec();
                let buffers = [(0..700).flat_map(bytes).collect(), vec![0; 8 * 3000]];
                let plan = planner.plan(&[3, 700].into(), &[len], &facts(&buffers));
                let plan = plan.unwrap();
                versioned += usize::from(plan.details.tiling.work == Work::Loops(Rows::Versioned));
                assert_agrees(&kernel, plan, &[len], &buffers);
            }
        }
        assert!(
            versioned >= 6,
            "{versioned} launches of {ty} were versioned"
        );
    }
}

#[test]
fn a_short_kernel_that_updates_atomically_runs_alone_unless_cores_are_many_or_loops_limited() {
    let kernel = kernel(
        "%v: u32 = load @x %at
         %bins: u64 = const 7
         %bin: u64 = rem %at %bins
         %old: u32 = atomic add relaxed @y %bin %v",
    );
    let buffers = [Vec::from_iter((0..80_000).map(|n| n as u8)), vec![1; 28]];
    let mut limited = weakly_vectorising_cpu();
    limited.findings.shown = [(WorkaroundKind::GuardLoops, "a fault")].into();
    for (mut profile, cores, is_serial) in [
        (weakly_vectorising_cpu(), 2, true),
        (weakly_vectorising_cpu(), 16, true),
        (weakly_vectorising_cpu(), 256, false),
        (limited, 2, false),
    ] {
        profile.limits.compute_units = cores;
        let mut planner = planner(&kernel, &profile, Passes::default());
        let plan = planner.plan(&[20, 999].into(), &[0], &facts(&buffers));
        let plan = plan.unwrap();
        let dispatch = &plan.dispatches()[0];
        let has_atomic = dispatch.variant.function.to_string().contains("atomic");
        assert_eq!(dispatch.grid == [1; 3], is_serial, "{plan}");
        assert_eq!(has_atomic, !is_serial);
        assert_agrees(&kernel, plan, &[0], &buffers);
    }
}
