//! Legalised code must give `eval`'s result, and on the way use nothing that is undefined.

use super::legalize;
use crate::hardware::Dialect;
use crate::{
    BinaryOp, Block, Builder, CompareOp, Constant, Exit, Function, MathOp, Op, Scalar, UnaryOp,
    Value, eval, parse, validate,
};

const DIALECTS: [Dialect; 3] = [Dialect::Vulkan, Dialect::OpenCl, Dialect::OpenClC];

fn types(keep: fn(Scalar) -> bool) -> impl Iterator<Item = Scalar> {
    Scalar::ALL.into_iter().filter(move |&ty| keep(ty))
}

/// Each power of two that matters to some width, its neighbours, and their negatives.
fn edges(ty: Scalar) -> Vec<Constant> {
    let mut bits = vec![0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210];
    let powers = [0, 1, 3, 5, 6, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64];
    if ty.is_float() {
        let others = [
            0.0,
            0.5,
            1.5,
            2.5,
            127.5,
            255.5,
            3e9,
            f64::INFINITY,
            f64::NAN,
        ];
        for x in powers.map(|n| 2f64.powi(n)).into_iter().chain(others) {
            let x = Constant::float(ty, x).bits;
            for near in [x.saturating_sub(1), x, x + 1] {
                bits.extend([near, near ^ 1 << (ty.bits() - 1)]);
            }
        }
    } else {
        for x in powers.map(|n| (1u128 << n) as u64) {
            bits.extend(
                [x.wrapping_sub(1), x, x + 1]
                    .into_iter()
                    .flat_map(|x| [x, !x]),
            );
        }
    }
    bits.iter_mut().for_each(|bits| *bits &= ty.mask());
    bits.sort_unstable();
    bits.dedup();
    bits.into_iter()
        .map(|bits| Constant::new(ty, bits))
        .collect()
}

/// Whether the dialect's own instruction gives Rust's result for these operands.
fn is_native(op: &Op, ty: Scalar, args: &[Constant], dialect: Dialect) -> bool {
    let vulkan = dialect == Dialect::Vulkan;
    let from = args.first().map_or(ty, |arg| arg.ty);
    match *op {
        Op::Unary(UnaryOp::Neg | UnaryOp::Not, _) => true,
        Op::Unary(UnaryOp::ReverseBits, _) => vulkan && from == Scalar::U32,
        Op::Unary(UnaryOp::TrailingZeros, _) if dialect == Dialect::OpenClC => false,
        Op::Unary(..) => from == Scalar::U32 || (from == Scalar::U64 && !vulkan),
        Op::Binary(BinaryOp::Shl | BinaryOp::Shr, ..) => args[1].bits < ty.bits().into(),
        Op::Binary(BinaryOp::MulHigh, ..) => !vulkan && ty.bits() == 64,
        Op::Binary(BinaryOp::Rem, ..) => !(vulkan && ty.is_signed()),
        Op::Binary(BinaryOp::Min | BinaryOp::Max, ..) => ty.is_int() || (ty.is_float() && !vulkan),
        Op::Compare(op, ..) => from != Scalar::Bool || matches!(op, CompareOp::Eq | CompareOp::Ne),
        Op::Cast(_) if from.is_float() && ty.is_int() => {
            let ((min, max), x) = (ty.range(), args[0].to_float());
            ty.bits() >= 32 && x.is_finite() && (min..=max).contains(&(x as i128))
        }
        Op::Cast(_) => from != Scalar::Bool && (ty.is_int() || from.bits() >= 32),
        Op::Math(MathOp::Round, _) => !vulkan,
        _ => true,
    }
}

/// Runs a routine with no loops. With a dialect, every step must be native to it.
fn run(function: &Function, args: &[Constant], dialect: Option<Dialect>) -> Option<Constant> {
    let mut values = vec![None; function.values.len()];
    for (param, &arg) in function.body.params.iter().zip(args) {
        values[param.index()] = Some(arg);
    }
    run_block(function, &function.body, &mut values, dialect)
}

fn run_block(
    function: &Function,
    block: &Block,
    values: &mut [Option<Constant>],
    dialect: Option<Dialect>,
) -> Option<Constant> {
    for inst in &block.insts {
        let ty = function.ty(inst.results[0]);
        if let Op::If { condition, .. } = inst.op {
            let arm = inst.op.blocks()[usize::from(values[condition.index()]?.bits == 0)];
            values[inst.results[0].index()] = Some(run_block(function, arm, values, dialect)?);
            continue;
        }
        if let Op::Param(_) = inst.op {
            values[inst.results[0].index()] = Some(Constant::new(ty, 0));
            continue;
        }
        let operands: Vec<_> = inst
            .op
            .operands()
            .iter()
            .map(|v| values[v.index()].unwrap())
            .collect();
        let native = dialect.is_none_or(|dialect| is_native(&inst.op, ty, &operands, dialect));
        assert!(
            native,
            "{dialect:?}: {:?} on {operands:?} in\n{function}",
            inst.op
        );
        values[inst.results[0].index()] = Some(eval::op(&inst.op, ty, |v| values[v.index()])?);
    }
    values[block.exit.values()[0].index()]
}

/// Compares what `build` makes before and after the pass, on all edge values of `arity` operands.
fn check(ty: Scalar, arity: usize, build: impl Fn(&mut Builder, &[Value]) -> Value) {
    let mut before = Function::new("case");
    let mut b = Builder::new(&mut before);
    let params = b.fresh(&vec![ty; arity]);
    before.body = b.block(params.clone(), |b| {
        Exit::Yield([build(b, &params)][..].into())
    });
    let picks_a_zero = before
        .body
        .any(&mut |inst| matches!(inst.op, Op::Binary(BinaryOp::Min | BinaryOp::Max, ..)));
    let edges = edges(ty);
    for dialect in DIALECTS {
        let mut after = before.clone();
        legalize(&mut after, dialect);
        validate(&after).unwrap();
        for (&x, &y) in edges.iter().flat_map(|x| {
            edges[..if arity == 1 { 1 } else { edges.len() }]
                .iter()
                .map(move |y| (x, y))
        }) {
            let Some(want) = run(&before, &[x, y], None) else {
                assert!(y.bits == 0 || y.to_int() == -1, "only a division may trap");
                continue;
            };
            let got = run(&after, &[x, y], Some(dialect)).unwrap();
            let (a, b) = (want.to_float(), got.to_float());
            let alike =
                want.ty.is_float() && ((a.is_nan() && b.is_nan()) || (picks_a_zero && a == b));
            assert!(
                want == got || alike,
                "{dialect:?}: {x}, {y} gave {got}, not {want}, in\n{after}"
            );
        }
    }
}

#[test]
fn bit_operations_at_every_width() {
    use UnaryOp::*;
    for ty in types(Scalar::is_int) {
        for op in [ReverseBits, CountOnes, LeadingZeros, TrailingZeros] {
            check(ty, 1, |b, x| b.unary(op, x[0]));
        }
    }
}

#[test]
fn shifts_remainders_and_high_products_at_every_width() {
    use BinaryOp::*;
    for ty in types(Scalar::is_int) {
        for op in [Shl, Shr, Rem, MulHigh] {
            check(ty, 2, |b, x| b.binary(op, x[0], x[1]));
        }
        for amount in [0, 7, 9, 33, 64, u64::MAX] {
            check(ty, 1, |b, x| b.binary_with(Shr, x[0], amount));
        }
    }
}

#[test]
fn casts_between_all_types() {
    for from in Scalar::ALL {
        for to in types(|ty| ty != Scalar::Bool) {
            check(from, 1, |b, x| b.cast(to, x[0]));
        }
    }
}

#[test]
fn min_and_max_ignore_a_nan_on_either_side() {
    for ty in types(Scalar::is_float) {
        for op in [BinaryOp::Min, BinaryOp::Max] {
            check(ty, 2, |b, x| b.binary(op, x[0], x[1]));
            for bits in [2.0, f64::NAN].map(|x| Constant::float(ty, x).bits) {
                check(ty, 1, |b, x| b.binary_with(op, x[0], bits));
                check(ty, 1, |b, x| {
                    let constant = b.constant(ty, bits);
                    b.binary(op, constant, x[0])
                });
            }
        }
    }
}

#[test]
fn halves_round_away_from_zero() {
    for ty in types(Scalar::is_float) {
        check(ty, 1, |b, x| b.value(ty, Op::Math(MathOp::Round, x.into())));
    }
}

#[test]
fn bools_are_ordered() {
    use CompareOp::*;
    for op in [Eq, Ne, Lt, Le, Gt, Ge] {
        check(Scalar::Bool, 2, |b, x| b.compare(op, x[0], x[1]));
    }
    for op in [BinaryOp::Min, BinaryOp::Max] {
        check(Scalar::Bool, 2, |b, x| b.binary(op, x[0], x[1]));
    }
}

#[test]
fn float_atomics_move_bits_unless_shared_memory_adds() {
    let mut function = parse(
        "fn atomics
        memory @buffer: global 0 mut
        memory @swapped: shared f32 4
        memory @summed: shared f32 4
        {
          %i: u32 = const 0
          %a: f32 = load @buffer %i
          %b: f32 = atomic compare_exchange relaxed @buffer %i %a %a
          store @swapped %i %b
          %c: f32 = atomic swap relaxed @swapped %i %b
          %d: f32 = atomic sub relaxed @summed %i %c
          atomic store relaxed @summed %i %d
          return
        }",
    )
    .unwrap();
    legalize(&mut function, Dialect::Vulkan);
    validate(&function).unwrap();
    insta::assert_snapshot!(function, @r"
    fn atomics
    memory @buffer: global 0 mut
    memory @swapped: shared u32 4
    memory @summed: shared f32 4
    {
      %0: u32 = const 0
      %1: f32 = load @buffer %0
      %2: u32 = bitcast %1
      %3: u32 = bitcast %1
      %4: u32 = atomic compare_exchange relaxed @buffer %0 %2 %3
      %5: f32 = bitcast %4
      %6: u32 = bitcast %5
      store @swapped %0 %6
      %7: u32 = bitcast %5
      %8: u32 = atomic swap relaxed @swapped %0 %7
      %9: f32 = bitcast %8
      %10: f32 = neg %9
      %11: f32 = atomic add relaxed @summed %0 %10
      atomic store relaxed @summed %0 %11
      return
    }
    ");
}

#[test]
fn every_path_of_a_kernel_with_a_loop_ends_at_the_guard() {
    let guarded = |body: &str| {
        let mut function = parse(&format!(
            "fn f\nparam $p: bool\n{{\n%p: bool = param $p\n{body}\n}}"
        ))
        .unwrap();
        super::guard_loops(&mut function, |b| b.constant(Scalar::U64, 0));
        validate(&function).unwrap();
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
            let params = b.fresh(&[Scalar::U64; 2]);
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
            validate(&after).unwrap();
            assert!(
                !after
                    .body
                    .any(&mut |inst| matches!(after.ty(inst.results[0]).bits(), 8 | 16))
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
    let params = b.fresh(&[ty; 2]);
    before.body = b.block(params.clone(), |b| {
        Exit::Yield([division(b, &params)][..].into())
    });
    let mut after = before.clone();
    super::expand_wide_divisions(&mut after);
    validate(&after).unwrap();
    assert!(!after.body.any(&mut |inst| {
        matches!(inst.op, Op::Binary(BinaryOp::Div | BinaryOp::Rem, x, _) if after.ty(x).bits() == 64)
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
        let params = b.fresh(&[ty; 2]);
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
        validate(&after).unwrap();
        assert!(after.to_string().matches("param $zero").count() > 3);
        for args in edges(ty)
            .windows(2)
            .flat_map(|w| [[w[0], w[1]], [w[1], w[0]]])
        {
            assert_eq!(run(&after, &args, None), run(&before, &args, None));
        }
    }
}
