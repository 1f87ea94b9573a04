//! Hides the indices of stores to private arrays, for a driver that loses an array's initial value.
//!
//! Its optimiser turns neighbouring stores of one repeated byte, or a loop of them, into a call of
//! `memset`. Its vectoriser then makes a copy of the array for each lane, and fills only one. With
//! hidden indices no two stores are known to be neighbours.
//!
//! ```text
//! store @a %i %v  =>  %j: u32 = xor %i %zero   ; hidden
//!                     store @a %j %v
//! ```

use super::optimization_barrier::hide;
use lanefold_ir::{Function, Op, Space};

/// Hides every such index, since the driver may find any value to be a repeated byte.
pub fn hide_private_fills(function: &mut Function) {
    function.rewrite(|b, mut inst| {
        if let Op::Store { memory, index, .. } = &mut inst.op
            && matches!(b.function[*memory].space, Space::Private { .. })
        {
            *index = hide(b, *index);
        }
        b.insts.push(inst);
        None
    });
}
