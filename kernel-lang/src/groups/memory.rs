//! Memory that the items of a work-group share.

use super::atomic::{Atomic, AtomicElement};
use super::only_in_kernels;
use crate::lower::{Flow, Lowering, Val};
use crate::{DeviceType, device};

/// What shared memory can hold: any [`DeviceType`], and [`Atomic`]s or arrays of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be kept in shared memory",
    note = "it holds any `DeviceType`, and `Atomic`s or arrays of them with up to three dimensions"
)]
pub trait Shareable: sealed::Stored {}

impl<T: sealed::Stored> Shareable for T {}

mod sealed {
    /// Has the layout of a plain type.
    pub trait Stored: 'static {
        /// That type.
        type __Plain: crate::DeviceType;
    }
}

impl<T: DeviceType> sealed::Stored for T {
    type __Plain = T;
}

impl<T: AtomicElement> sealed::Stored for Atomic<T> {
    type __Plain = T;
}

impl<T: AtomicElement, const A: usize> sealed::Stored for [Atomic<T>; A] {
    type __Plain = [T; A];
}

impl<T: AtomicElement, const A: usize, const B: usize> sealed::Stored for [[Atomic<T>; A]; B] {
    type __Plain = [[T; A]; B];
}

impl<T: AtomicElement, const A: usize, const B: usize, const C: usize> sealed::Stored
    for [[[Atomic<T>; A]; B]; C]
{
    type __Plain = [[[T; A]; B]; C];
}

/// A `T` for each work-group, which starts zeroed.
///
/// Each inlined call has its own memory, and none may be inside a loop. Put a
/// [`barrier`](super::kinds::barrier) between one item's write and another's read.
#[device]
#[intrinsic(allocate::<T>)]
#[must_use]
pub fn shared<T: Shareable>() -> &'static mut T {
    only_in_kernels("shared")
}

/// As [`shared`], for `len` elements. `len` must be made of constants, specialised values and the
/// group's size.
#[device]
#[intrinsic(allocate::<T>)]
#[must_use]
pub fn shared_slice<T: Shareable>(len: usize) -> &'static mut [T] {
    only_in_kernels(&format!("shared_slice({len})"))
}

fn allocate<T: Shareable>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    if cx.in_loop() {
        return Err(
            cx.error("shared memory cannot be allocated inside a loop; move the call before it")
        );
    }
    let len = args.first().map(|len| cx.scalar(len)).transpose()?;
    let ty = <T::__Plain as DeviceType>::__TYPE;
    cx.shared(ty, len)
}
