//! Hides remainders, from a driver whose compile time doubles with each one in a chain.
//!
//! A ring buffer's `head = (head + 1) % n` makes such a chain once its loop is unrolled, which the
//! driver may do itself. A remainder by a power of two is a mask, and stays.
//!
//! ```text
//! %r: u64 = rem %x %n  =>  %r: u64 = rem %x %n
//!                          %z: u64 = cast %zero
//!                          %h: u64 = xor %r %z   ; hidden
//! ```

use super::optimization_barrier::hide_results;
use lanefold_ir::{BinaryOp, Function, Op};

/// Hides the result of each remainder of integers.
pub fn hide_remainders(function: &mut Function) {
    let constants = function.constants();
    hide_results(function, |b, inst| {
        let Op::Binary(BinaryOp::Rem, _, divisor) = inst.op else {
            return false;
        };
        let constant = constants.get(divisor.index()).copied().flatten();
        b.scalar(divisor).is_int() && !constant.is_some_and(|it| it.bits.is_power_of_two())
    });
}
