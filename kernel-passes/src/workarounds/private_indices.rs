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
//!
//! It also reads from a wrong address if only some elements of an array are ever written, as in an
//! array of enums. Such an array is therefore zeroed first.

use std::collections::{BTreeMap, BTreeSet};

use super::optimization_barrier::hide;
use super::taint::{has_tainted_operand, taint};
use super::zeroed_arrays::zero_first;
use lanefold_ir::{BinaryOp, Function, MemoryId, Op, Scalar, Space};

/// Keeps only the bits that an index in bounds can have. Constant indices stay as they are.
pub fn mask_private_indices(function: &mut Function) {
    zero_partly_written_arrays(function);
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

fn zero_partly_written_arrays(function: &mut Function) {
    let constants = function.constants();
    // The elements that are written, or `None` if some index is computed.
    let mut written: BTreeMap<MemoryId, Option<BTreeSet<u64>>> = BTreeMap::new();
    function.body.visit(&mut |inst| {
        if let Op::Store { memory, index, .. } = inst.op {
            match (
                written.entry(memory).or_insert(Some(BTreeSet::new())),
                constants[index.index()],
            ) {
                (Some(elements), Some(index)) => _ = elements.insert(index.bits),
                (elements, _) => *elements = None,
            }
        }
    });
    written.retain(
        |&memory, written| match (&function[memory].space, written) {
            (&Space::Private { len, .. }, Some(written)) => (written.len() as u64) < len,
            _ => false,
        },
    );
    zero_first(function, Scalar::U32, written.into_keys());
}
