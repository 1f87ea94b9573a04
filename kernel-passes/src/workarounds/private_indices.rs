//! Masks the indices of private arrays, for a driver that assumes that their arithmetic never
//! wraps.
//!
//! Its demanded-bits analysis sees that `2 * i` has no use for the top bit of `i`, and stops
//! computing that bit. A later step then tests `i` in place of `2 * i`, and picks the wrong
//! element. The mask covers the product by which the driver makes an address. It would drop the
//! mask of an index that it sees checked, so one that holds a product of ours is also hidden. For
//! an array of 6:
//!
//! ```text
//! %i: u32 = mul %row %two      %i: u32 = mul %row %two
//! %v: u32 = load @a %i     =>  %h: u32 = xor %i %zero   ; hidden
//!                              %j: u32 = and %h %seven
//!                              %v: u32 = load @a %j
//! ```

use super::optimization_barrier::hide;
use super::taint::{has_tainted_operand, taint};
use lanefold_ir::{BinaryOp, Function, Op, Space};

/// Keeps only the bits that an index in bounds can have. Constant indices stay as they are.
pub fn mask_private_indices(function: &mut Function) {
    let constants = function.constants();
    let has_product = taint(function, |op, tainted| match *op {
        Op::Binary(BinaryOp::Mul | BinaryOp::Shl, ..) => true,
        Op::Binary(BinaryOp::Add, x, y) if x == y => true,
        _ => has_tainted_operand(op, tainted),
    });
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. } | Op::Store { memory, index, .. } = &mut inst.op
            && let Space::Private { len, .. } = b.function[*memory].space
            && constants[index.index()].is_none()
        {
            if has_product[index.index()] {
                *index = hide(b, *index);
            }
            *index = b.binary_with(BinaryOp::And, *index, len.next_power_of_two() - 1);
        }
        b.insts.push(inst);
        None
    });
}
