//! Where an item is in its launch.

use lanefold_ir::{Axis, Id, MAX_RANK};

use crate::device;
use crate::lower::{Flow, Lowering, Val};

macro_rules! ids {
    ($($(#[$doc:meta])* $by_index:ident, $(#[$linear_doc:meta])* $linear:ident: $id:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        /// On the host, where there is no launch.
        #[device]
        #[intrinsic(|cx, _| by_index(cx, N, Id::$id))]
        #[track_caller]
        pub fn $by_index<const N: usize>() -> [usize; N] {
            outside_a_kernel(stringify!($by_index))
        }

        $(#[$linear_doc])*
        ///
        /// # Panics
        /// On the host, where there is no launch.
        #[device]
        #[intrinsic(|cx, _| Ok(Val::Scalar(cx.id(Id::$id(Axis::Linear), 1))))]
        #[track_caller]
        pub fn $linear() -> usize {
            outside_a_kernel(stringify!($linear))
        }
    )*};
}

ids! {
    /// The item's index in the range, which includes the range's offset.
    global_id,
    /// The item's position among the range's `n` items, in `0..n`.
    global_linear_id: Global;

    /// The item's index in its work-group.
    local_id,
    /// The item's position in its work-group.
    local_linear_id: Local;

    /// The index of the item's work-group.
    group_id,
    /// The position of the item's work-group.
    group_linear_id: Group;

    /// The extents of the range.
    global_range,
    /// The number of items in the range.
    global_linear_range: GlobalRange;

    /// The full shape of a work-group, also in one at the edge.
    local_range,
    /// The number of items in a full work-group.
    local_linear_range: LocalRange;

    /// The number of work-groups along each index.
    group_range,
    /// The number of work-groups.
    group_linear_range: GroupRange;
}

#[track_caller]
pub(crate) fn outside_a_kernel(name: &str) -> ! {
    panic!("`{name}` was called on the host; it has a value only inside a kernel")
}

pub(crate) fn by_index(cx: &mut Lowering<'_>, rank: usize, id: fn(Axis) -> Id) -> Flow<Val> {
    let Ok(axes @ 1..) = u8::try_from(rank) else {
        return Err(cx.error(format!("a range cannot have rank {rank}")));
    };
    let earlier = match cx.item {
        Some(_) => rank.min(MAX_RANK),
        None => *cx.b.function.attributes.rank.get_or_insert(rank),
    };
    if earlier != rank {
        return Err(cx.error(format!(
            "this asks for ids of rank {rank}, but the kernel also asks for ids of rank {earlier}"
        )));
    }
    Ok(Val::array((0..axes).map(|axis| {
        Val::Scalar(cx.id(id(Axis::Index(axis)), rank))
    })))
}
