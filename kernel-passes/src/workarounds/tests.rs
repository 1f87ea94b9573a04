//! Workarounds keep the results of what they rewrite.

use lanefold_ir::target::Dialect;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Exit, Function, Op, Scalar, UnaryOp, Value, parse,
    validate,
};

use crate::legalize::legalize;
use crate::legalize::tests::{edges, run, types};

#[test]
fn every_path_of_a_kernel_with_a_loop_ends_at_the_guard() {
    let guarded = |body: &str| {
        let mut function = parse(&format!(
            "fn f\nparam $p: bool\n{{\n%p: bool = param $p\n{body}\n}}"
        ))
        .unwrap();
        super::guard_loops(&mut function, |b| b.constant(Scalar::U64, 0));
        validate(&function, lanefold_ir::Stage::Any).unwrap();
        function
    };
    assert!(guarded("return").sites.is_empty());
    let function = guarded("loop L0 {\nif %p {\nreturn\n}\ncontinue L0\n}\nunreachable");
    assert_eq!(function.to_string().matches("return").count(), 1);
    assert!(
        function.sites[0]
            .render(&[])
            .contains("ended this kernel's loops early")
    );
}

#[test]
fn widened_integers_keep_their_results_and_leave_no_narrow_value() {
    use BinaryOp::*;
    for ty in types(|ty| ty.is_int() && ty.bits() < 32) {
        for op in [
            Add, Sub, Mul, MulHigh, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr,
        ] {
            let mut before = Function::new("case");
            let mut b = Builder::new(&mut before);
            let params = b.fresh(&[Scalar::U64.into(); 2]);
            before.body = b.block(params.clone(), |b| {
                let (x, y) = (b.cast(ty, params[0]), b.cast(ty, params[1]));
                let (x, y) = (b.unary(UnaryOp::Neg, x), b.unary(UnaryOp::Not, y));
                let z = b.binary(op, x, y);
                let (less, z) = (
                    b.compare_with(CompareOp::Lt, z, 0x9090),
                    b.bitcast(ty.unsigned(), z),
                );
                let z = b.cast(ty, z);
                let picked = b.select(less, x, z);
                Exit::Yield([b.cast(Scalar::U64, picked)][..].into())
            });
            let mut after = before.clone();
            legalize(&mut after, Dialect::Vulkan);
            super::widen_narrow_integers(&mut after);
            validate(&after, lanefold_ir::Stage::Any).unwrap();
            assert!(
                !after
                    .body
                    .any(&mut |inst| matches!(after.scalar(inst.results[0]).bits(), 8 | 16))
            );
            let edges: Vec<_> = edges(ty)
                .iter()
                .map(|x| Constant::new(Scalar::U64, x.bits))
                .collect();
            for args in edges
                .iter()
                .flat_map(|&x| edges.iter().map(move |&y| [x, y]))
            {
                if let Some(want) = run(&before, &args, None) {
                    assert_eq!(
                        run(&after, &args, Some(Dialect::Vulkan)),
                        Some(want),
                        "{op:?} {ty} {args:?}"
                    );
                }
            }
        }
    }
}

/// Runs `division` on every pair, before and after the pass.
fn divides(ty: Scalar, pairs: &[[u64; 2]], division: impl Fn(&mut Builder, &[Value]) -> Value) {
    let mut before = Function::new("case");
    let mut b = Builder::new(&mut before);
    let params = b.fresh(&[ty.into(); 2]);
    before.body = b.block(params.clone(), |b| {
        Exit::Yield([division(b, &params)][..].into())
    });
    let mut after = before.clone();
    super::expand_wide_divisions(&mut after);
    validate(&after, lanefold_ir::Stage::Any).unwrap();
    assert!(!after.body.any(&mut |inst| {
        matches!(inst.op, Op::Binary(BinaryOp::Div | BinaryOp::Rem, x, _) if after.scalar(x).bits() == 64)
    }));
    for pair in pairs {
        let args = pair.map(|bits| Constant::new(ty, bits));
        if let Some(want) = run(&before, &args, None) {
            assert_eq!(
                run(&after, &args, None),
                Some(want),
                "{args:?} in\n{before}"
            );
        }
    }
}

#[test]
fn wide_divisions_become_exact_products() {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state ^ state >> 32) >> (state >> 58)
    };
    let edges = Vec::from_iter(edges(Scalar::U64).iter().map(|edge| edge.bits));
    let divisors = Vec::from_iter(edges.iter().copied().chain((0..40).map(|_| random())));
    // An estimate is furthest out for the largest dividends, and shows most at a multiple.
    let pairs_of = |d: u64| {
        let last = u64::MAX - u64::MAX % d.max(1);
        let near = [last, last - 1, last / 2, d.wrapping_sub(1), d];
        Vec::from_iter(edges.iter().step_by(7).chain(&near).map(|&n| [n, d]))
    };
    let mut all = Vec::from_iter(divisors.iter().flat_map(|&d| pairs_of(d)));
    all.extend((0..2000).flat_map(|_| pairs_of(random()).into_iter().rev().skip(3).take(2)));
    for (ty, op) in [Scalar::U64, Scalar::I64]
        .into_iter()
        .flat_map(|ty| [(ty, BinaryOp::Div), (ty, BinaryOp::Rem)])
    {
        divides(ty, &all, |b, x| b.binary(op, x[0], x[1]));
        for &d in &divisors {
            divides(ty, &pairs_of(d), |b, x| b.binary_with(op, x[0], d));
        }
    }
}

#[test]
fn hidden_idioms_keep_their_results() {
    use BinaryOp::*;
    for ty in [Scalar::U32, Scalar::U64, Scalar::I64] {
        let mut before = Function::new("case");
        let mut b = Builder::new(&mut before);
        let params = b.fresh(&[ty.into(); 2]);
        before.body = b.block(params.clone(), |b| {
            let (x, y) = (params[0], b.binary_with(Or, params[1], 4));
            let (product, minus_one) = (b.binary(Mul, x, y), b.constant(ty, u64::MAX));
            let (odd, rest) = (b.binary_with(And, x, 1), b.binary_with(Rem, y, 2));
            let (quotient, less) = (b.binary(Div, product, y), b.compare(CompareOp::Lt, x, y));
            let [yes, no] = [minus_one, odd].map(|value| Exit::Yield([value][..].into()));
            let picked = b.if_else(less, |_| yes, |_| no)[0];
            let (sum, difference) = (b.binary(Add, picked, rest), b.binary(Sub, quotient, x));
            Exit::Yield([b.binary(Xor, sum, difference)][..].into())
        });
        let mut after = before.clone();
        super::hide_idioms(&mut after);
        validate(&after, lanefold_ir::Stage::Any).unwrap();
        assert!(after.to_string().matches("param $zero").count() > 3);
        for args in edges(ty)
            .windows(2)
            .flat_map(|w| [[w[0], w[1]], [w[1], w[0]]])
        {
            assert_eq!(run(&after, &args, None), run(&before, &args, None));
        }
    }
}
