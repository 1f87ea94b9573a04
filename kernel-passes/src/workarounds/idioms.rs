//! Defeats the idiom recognition of a driver that then cannot compile the idiom, or gets it wrong.
//!
//! | Idiom | What is hidden |
//! |---|---|
//! | a three-way comparison; a saturating sum | each -1 that is chosen or passed on; a difference of two flags |
//! | a 64-bit subtraction that saturates | what is subtracted, and the result |
//! | a 64-bit sum or product that is compared, for a carry or a sign; `x + x` | what is compared; one `x` |
//! | a test of the lowest bit | the 1 of a mask; the 2 of a remainder |
//! | a product that is divided to see whether it overflowed | the product |
//! | a change to a float's sign bit, which as a float operation would not keep a NaN's bits | the bits |
//! | the low half of a float's conversion to 64 bits, which as a narrower one would saturate | which bits are low |
//! | `a & b` and `a \| b` of conditions that all lanes share, which as one instruction lose the second result | the second, by adding integers |
//!
//! For example, in a test of the lowest bit:
//!
//! ```text
//! %bit: u32 = and %x %one  =>  %h: u32 = xor %one %zero   ; hidden
//!                              %bit: u32 = and %x %h
//! ```

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::optimization_barrier::{hide, hide_selected_constants, opaque_zero};
use super::taint::{has_tainted_operand, taint};
use crate::optimize;
use lanefold_ir::{BinaryOp, Builtin, CompareOp, Constant, Function, Op, Scalar, UnaryOp, Value};

/// Rewrites a legalised kernel. The result is still legalised.
pub fn hide_idioms(function: &mut Function) {
    optimize::construct_ssa(function);
    hide_operations(function);
    unpair_conditions(function);
    hide_selected_constants(function, |constant| {
        constant.ty.is_int() && constant.bits == constant.ty.mask()
    });
}

/// What an idiom may be made from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IdiomPart {
    Other,
    Number(Constant),
    /// One of two constants.
    Flag,
    Product,
    /// A sum of 64-bit integers, or a shift, which may be `x + x`.
    WideSum,
}

fn has_64_bits(ty: Scalar) -> bool {
    matches!(ty, Scalar::U64 | Scalar::I64)
}

fn parts(function: &Function) -> Vec<IdiomPart> {
    let part = |constant: Option<Constant>| constant.map_or(IdiomPart::Other, IdiomPart::Number);
    let mut parts: Vec<IdiomPart> = function.constants().into_iter().map(part).collect();
    function.body.visit(&mut |inst| {
        let is_number = |value: Value| matches!(parts[value.index()], IdiomPart::Number(_));
        let part = match inst.op {
            Op::Select(_, yes, no) if is_number(yes) && is_number(no) => IdiomPart::Flag,
            Op::Binary(BinaryOp::Mul, ..) => IdiomPart::Product,
            Op::Binary(BinaryOp::Add | BinaryOp::Shl, x, _) if has_64_bits(function.scalar(x)) => {
                IdiomPart::WideSum
            }
            Op::Cast(x) | Op::Bitcast(x)
                if parts[x.index()] == IdiomPart::WideSum
                    && has_64_bits(function.scalar(inst.results[0])) =>
            {
                IdiomPart::WideSum
            }
            _ => return,
        };
        parts[inst.results[0].index()] = part;
    });
    parts
}

fn hide_operations(function: &mut Function) {
    let parts = parts(function);
    let part = |value: Value| parts[value.index()];
    let bits = |value: Value| match part(value) {
        IdiomPart::Number(constant) => Some(constant.bits),
        _ => None,
    };
    function.rewrite(|b, mut inst| {
        let ty = inst.results.first().map(|&value| b.scalar(value));
        let is_wide = ty.is_some_and(has_64_bits);
        let mut hides_result = false;
        match &mut inst.op {
            Op::Binary(BinaryOp::Rem, x, y)
                if ty.is_some_and(Scalar::is_unsigned) && bits(*y) == Some(2) =>
            {
                let one = b.constant(b.scalar(*x), 1);
                inst.op = Op::Binary(BinaryOp::And, *x, hide(b, one));
            }
            Op::Binary(op, x, y) if ty.is_some_and(Scalar::is_int) => {
                hides_result = is_wide
                    && match op {
                        BinaryOp::Sub => true,
                        BinaryOp::Add => bits(*y).is_some_and(|bits| bits >> 63 != 0),
                        _ => false,
                    };
                let target = match op {
                    _ if hides_result => Some(y),
                    BinaryOp::Add if is_wide && x == y => Some(y),
                    BinaryOp::Sub if [part(*x), part(*y)] == [IdiomPart::Flag; 2] => Some(y),
                    BinaryOp::And => [x, y].into_iter().find(|mask| bits(**mask) == Some(1)),
                    BinaryOp::Div if part(*x) == IdiomPart::Product && bits(*y).is_none() => {
                        Some(x)
                    }
                    _ => None,
                };
                if let Some(target) = target {
                    *target = hide(b, *target);
                }
            }
            Op::Compare(_, x, y) => {
                for operand in [x, y] {
                    if matches!(part(*operand), IdiomPart::WideSum | IdiomPart::Product)
                        && has_64_bits(b.scalar(*operand))
                    {
                        *operand = hide(b, *operand);
                    }
                }
            }
            Op::Bitcast(from) => hides_result = b.scalar(*from).is_float(),
            Op::Cast(from) if is_wide && b.scalar(*from).is_float() => {
                let whole = b.value(b.scalar(inst.results[0]), inst.op);
                let zero = opaque_zero(b);
                let zero = b.cast(b.scalar(whole), zero);
                return Some(smallvec![b.binary(BinaryOp::Shr, whole, zero)]);
            }
            _ => {}
        }
        if let (Some(ty), true) = (ty, hides_result) {
            let result = b.value(ty, inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}

/// Computes in integers each but the first of the logical operations on two uniform conditions.
fn unpair_conditions(function: &mut Function) {
    let varies = taint(function, |op, varies| match op {
        Op::Builtin(builtin) => matches!(
            builtin,
            Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::Lane
        ),
        Op::Load { index, .. } => varies[index.index()],
        _ => has_tainted_operand(op, varies),
    });
    let mut negated: FxHashMap<Value, Value> = FxHashMap::default();
    let mut first: FxHashMap<[Value; 2], (BinaryOp, Value, Value)> = FxHashMap::default();
    function.rewrite(|b, inst| {
        match inst.op {
            Op::Unary(UnaryOp::Not, x) => _ = negated.insert(inst.results[0], x),
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), x, y)
                if b.scalar(x) == Scalar::Bool && !varies[inst.results[0].index()] =>
            {
                let mut pair = [x, y].map(|it| *negated.get(&it).unwrap_or(&it));
                pair.sort_unstable_by_key(|it| it.index());
                if *first.entry(pair).or_insert((op, x, y)) != (op, x, y) {
                    let [no, yes] = [0, 1].map(|bits| b.constant(Scalar::U32, bits));
                    let [x, y] = [x, y].map(|it| b.select(it, yes, no));
                    let sum = b.binary(BinaryOp::Add, x, y);
                    let count = hide(b, sum);
                    return Some(smallvec![match op {
                        BinaryOp::And => b.compare_with(CompareOp::Eq, count, 2),
                        BinaryOp::Or => b.compare_with(CompareOp::Ne, count, 0),
                        _ => b.compare_with(CompareOp::Eq, count, 1),
                    }]);
                }
            }
            _ => {}
        }
        b.insts.push(inst);
        None
    });
}

#[cfg(test)]
mod tests {
    use lanefold_ir::{Stage, target::Dialect};

    #[test]
    fn only_uniform_conditions_are_unpaired_and_the_kernel_stays_legal() {
        for (id, sums) in [("group_id.0", 1), ("local_id.0", 0)] {
            let text = format!(
                "fn f param $n: u32 memory @y: global 0 mut {{
                %n: u32 = param $n
                %i: u32 = builtin {id}
                %a: bool = lt %i %n
                %b: bool = eq %i %n
                %both: bool = and %a %b
                %any: bool = or %a %b
                %v: u32 = select %both %i %n
                %w: u32 = select %any %v %i
                store @y %i %w
                return }}"
            );
            let mut function = lanefold_ir::parse(&text).unwrap();
            super::hide_idioms(&mut function);
            lanefold_ir::validate(&function, Stage::Legalized(Dialect::Vulkan)).unwrap();
            assert_eq!(function.to_string().matches("= add").count(), sums);
        }
    }
}
