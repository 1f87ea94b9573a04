//! Legalised code must give `eval`'s result, and on the way use nothing that is undefined.

use super::legalize;
use lanefold_ir::target::Dialect;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Constant, Exit, Function, MathOp, Op, Scalar, UnaryOp,
    Value, eval, parse, validate,
};

const DIALECTS: [Dialect; 3] = [Dialect::Vulkan, Dialect::OpenCl, Dialect::OpenClC];

pub(crate) fn types(keep: fn(Scalar) -> bool) -> impl Iterator<Item = Scalar> {
    Scalar::ALL.into_iter().filter(move |&ty| keep(ty))
}

/// Each power of two that matters to some width, its neighbours, and their negatives.
pub(crate) fn edges(ty: Scalar) -> Vec<Constant> {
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
pub(crate) fn run(
    function: &Function,
    args: &[Constant],
    dialect: Option<Dialect>,
) -> Option<Constant> {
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
        let ty = function.scalar(inst.results[0]);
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
    let params = b.fresh(&vec![ty.into(); arity]);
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
        validate(&after, lanefold_ir::Stage::Any).unwrap();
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
    validate(&function, lanefold_ir::Stage::Any).unwrap();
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
fn an_exit_from_two_loops_takes_two_steps() {
    let text = "{
        %n: u32 = param $n
        %found: u32 = loop L0 {
            loop L1 {
                %v: u32 = load @y %n
                %hit: bool = eq %v %n
                if %hit { break L0 %v }
                %low: bool = lt %v %n
                if %low { break L1 }
                continue L1
            }
            store @y %n %n
            continue L0
        }
        store @y %found %found
        return }";
    insta::assert_snapshot!(crate::optimize::tests::after(super::flatten_exits, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = const 0
      %2: u32 = const 1
      %3: u32 = loop L0 {
        %4: u32, %5: u32 = loop L1 {
          %6: u32 = load @y %0
          %7: bool = eq %0 %6
          if %7 {
            break L1 %6 %2
          }
          %8: bool = lt %6 %0
          if %8 {
            break L1 %1 %1
          }
          continue L1
        }
        %9: bool = eq %5 %2
        if %9 {
          break L0 %4
        }
        store @y %0 %0
        continue L0
      }
      store @y %3 %3
      return
    }
    ");
}
