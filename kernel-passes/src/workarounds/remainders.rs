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

use smallvec::smallvec;

use super::optimization_barrier::hide;
use lanefold_ir::{BinaryOp, Function, Op};

/// Hides the result of each remainder of integers.
pub fn hide_remainders(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, inst| {
        if let Op::Binary(BinaryOp::Rem, _, divisor) = inst.op
            && b.scalar(divisor).is_int()
            && !(constants.get(divisor.index()).copied().flatten())
                .is_some_and(|it| it.bits.is_power_of_two())
        {
            let result = b.value(b.scalar(divisor), inst.op);
            return Some(smallvec![hide(b, result)]);
        }
        b.insts.push(inst);
        None
    });
}
