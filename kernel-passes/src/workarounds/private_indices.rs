//! Masks the indices of private arrays, for a driver that assumes that their arithmetic never
//! wraps.
//!
//! Its demanded-bits analysis sees that `2 * i` has no use for the top bit of `i`, and stops
//! computing that bit. A later step then tests `i` in place of `2 * i`, and picks the wrong
//! element. For an array of 6:
//!
//! ```text
//! %v: u32 = load @a %i  =>  %mask: u64 = const 7
//!                           %j: u64 = and %i %mask
//!                           %v: u32 = load @a %j
//! ```

use lanefold_ir::{BinaryOp, Function, Op, Space};

/// Keeps only the bits that an index in bounds can have. Constant indices stay as they are.
pub fn mask_private_indices(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. } | Op::Store { memory, index, .. } = &mut inst.op
            && let Space::Private { len, .. } = b.function[*memory].space
            && constants[index.index()].is_none()
        {
            *index = b.binary_with(BinaryOp::And, *index, len.next_power_of_two() - 1);
        }
        b.insts.push(inst);
        None
    });
}
