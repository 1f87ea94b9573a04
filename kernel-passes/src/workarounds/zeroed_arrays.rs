//! Zeroes private arrays first, for drivers that mishandle elements which nothing has written.

use lanefold_ir::{Builder, Function, MemoryId, Scalar, Space};

/// Starts the kernel with a loop, counted in `index`, that zeroes each private one of `memories`.
pub(super) fn zero_first(
    function: &mut Function,
    index: Scalar,
    memories: impl IntoIterator<Item = MemoryId>,
) {
    let mut b = Builder::new(function);
    for memory in memories {
        if let Space::Private { element, len } = b.function[memory].space {
            let zero = b.constant(element, 0);
            b.count(index, len, 1, |b, index| b.store(memory, index, zero));
        }
    }
    let zeroing = b.insts;
    function.body.insts.splice(0..0, zeroing);
}
