//! The siblings of std's free functions. The macros list these names, and fall back on them.
//!
//! Like all foreign code they are not borrow-checked, so they may read what they could not move.

use std::iter::Zip;

use lanefold_ir::Value;

use crate::device;
use crate::lower::{Flow, Lowering, Val};

#[device(foreign = std::mem::swap::<T>)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device(foreign = std::mem::replace::<T>)]
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old: T = *place;
    *place = value;
    old
}

#[device(foreign = std::mem::take::<T>)]
pub fn take<T: Default>(place: &mut T) -> T {
    std::mem::replace(place, T::default())
}

#[device(foreign = std::mem::drop::<T>)]
pub fn drop<T>(value: T) {}

#[device(foreign = std::convert::identity::<T>)]
pub fn identity<T>(value: T) -> T {
    value
}

#[device(foreign = std::mem::size_of::<T>)]
pub fn size_of<T>() -> usize {
    const { std::mem::size_of::<T>() }
}

#[device(foreign = std::mem::align_of::<T>)]
pub fn align_of<T>() -> usize {
    const { std::mem::align_of::<T>() }
}

#[device(foreign = std::cmp::min::<T>)]
pub fn min<T: Ord>(a: T, b: T) -> T {
    a.min(b)
}

#[device(foreign = std::cmp::max::<T>)]
pub fn max<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

#[device(foreign = std::iter::zip::<A, B>)]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    a.into_iter().zip(b)
}

#[device(foreign = std::array::from_fn::<T, N, F>)]
#[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| generate(cx, N, &args[0]))]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(element: F) -> [T; N] {}

fn generate(cx: &mut Lowering<'_>, len: usize, element: &Val) -> Flow<Val> {
    let element: Val = cx.callable(element)?;
    cx.array_from(len, |cx: &mut Lowering<'_>, index: Value| {
        cx.call(&element, vec![Val::Scalar(index)])
    })
}
