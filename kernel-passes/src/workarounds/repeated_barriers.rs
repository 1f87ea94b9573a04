//! Hides only once a value that several workarounds have each hidden.
//!
//! Two XORs with the opaque zero cancel, whatever that zero is, and a driver's optimiser knows it.
//! A driver that needs two workarounds for one operand would otherwise get neither.
//!
//! ```text
//! %a: u32 = xor %x %zero   =>  %a: u32 = xor %x %zero
//! %b: u32 = xor %a %zero       %r: u32 = mul %a %y
//! %r: u32 = mul %b %y
//! ```

use smallvec::smallvec;

use super::taint::taint;
use lanefold_ir::{BinaryOp, Function, Op, Role, Value};

/// Drops each optimisation barrier whose operand comes straight from one that hides as much. It
/// must run before the function is next simplified.
pub fn merge_repeated_barriers(function: &mut Function) {
    // The forms of the opaque zero that `add_dependence` makes.
    let is_zero = taint(function, |op, is_zero| match *op {
        Op::Param(param) => function.params[param.index()].role == Role::Zero,
        Op::Cast(x) | Op::Binary(BinaryOp::Shl, x, _) => is_zero[x.index()],
        Op::Binary(BinaryOp::Or, x, y) => is_zero[x.index()] && is_zero[y.index()],
        _ => false,
    });
    // Only the form for an `f64` hides the high half of 64 bits.
    let is_spread = taint(function, |op, _| matches!(op, Op::Binary(BinaryOp::Or, ..)));
    // For a value that a barrier gave, whether that barrier's zero was spread.
    let mut hidden: Vec<Option<bool>> = vec![None; function.values.len()];
    let mut repeated: Vec<Option<Value>> = vec![None; function.values.len()];
    function.body.visit(&mut |inst| match inst.op {
        Op::Bitcast(x) => hidden[inst.results[0].index()] = hidden[x.index()],
        Op::Binary(BinaryOp::Xor, x, zero) if is_zero[zero.index()] => {
            let (result, spread) = (inst.results[0].index(), Some(is_spread[zero.index()]));
            repeated[result] = (hidden[x.index()] >= spread).then_some(x);
            hidden[result] = hidden[x.index()].max(spread);
        }
        _ => {}
    });
    if repeated.iter().any(Option::is_some) {
        function.rewrite(|b, inst| {
            let once = inst.results.first().and_then(|it| repeated[it.index()]);
            if once.is_none() {
                b.insts.push(inst);
            }
            once.map(|value| smallvec![value])
        });
    }
}

#[cfg(test)]
mod tests {
    use lanefold_ir::{Stage, parse, validate};

    use crate::workarounds as w;

    #[test]
    fn an_operand_is_hidden_once_by_any_number_of_workarounds() {
        for ty in ["f32", "f64"] {
            for count in 1..=3 {
                let mut function = parse(&format!(
                    "fn f memory @x: global 0 mut {{
                    %i: u64 = const 0
                    %x: {ty} = load @x %i
                    %two: {ty} = const 2
                    %r: {ty} = div %x %two
                    store @x %i %r
                    return }}"
                ))
                .unwrap();
                (0..count).for_each(|_| w::hide_zeros(&mut function));
                super::merge_repeated_barriers(&mut function);
                validate(&function, Stage::Any).unwrap();
                assert_eq!(function.to_string().matches("xor").count(), 1, "{function}");
            }
        }
    }
}
