//! The companion functions of std's free functions. The macros list these names, and fall back on
//! them.
//!
//! Like all foreign code they are not borrow-checked, so they may read what they could not move.

use std::iter::{Empty, FromFn, Once, Repeat, RepeatN, RepeatWith, Successors, Zip};

use super::retyped;
use crate::device;
use crate::lower::{Adaptor, Flow, Lowering, Place, Val};

#[device(foreign = std::mem::swap::<T>)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device(foreign = std::mem::replace::<T>)]
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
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

#[device(foreign = std::iter::once::<T>)]
pub fn once<T>(item: T) -> Once<T> {
    retyped(Some(item).into_iter())
}

#[device(foreign = std::iter::empty::<T>)]
pub fn empty<T>() -> Empty<T> {
    retyped(None::<T>.into_iter())
}

#[device(foreign = std::iter::repeat::<T>)]
#[intrinsic(|cx, args| {
    Ok(Val::iterator(Adaptor::Repeat, [cx.clone_of(&Place::of(args[0].clone()))?]))
})]
pub fn repeat<T: Clone>(item: T) -> Repeat<T> {}

#[device(foreign = std::iter::repeat_n::<T>)]
pub fn repeat_n<T: Clone>(item: T, count: usize) -> RepeatN<T> {
    retyped(std::iter::repeat(item).take(count))
}

#[device(foreign = std::iter::repeat_with::<T, F>)]
pub fn repeat_with<T, F: FnMut() -> T>(mut make: F) -> RepeatWith<F> {
    retyped(std::iter::repeat(()).map(move |()| make()))
}

#[device(foreign = std::iter::from_fn::<T, F>)]
#[intrinsic(|_, args| Ok(Val::iterator(Adaptor::FromFn, args.to_vec())))]
pub fn iter_from_fn<T, F: FnMut() -> Option<T>>(next: F) -> FromFn<F> {}

#[device(foreign = std::iter::successors::<T, F>)]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(
    mut coming: Option<T>,
    mut after: F,
) -> Successors<T, F> {
    retyped(std::iter::from_fn(move || {
        let item = coming?;
        coming = after(&item);
        Some(item)
    }))
}

#[device(foreign = std::array::from_fn::<T, N, F>)]
#[intrinsic(|cx, args| generate(cx, N, &args[0]))]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(element: F) -> [T; N] {}

fn generate(cx: &mut Lowering<'_>, len: usize, element: &Val) -> Flow<Val> {
    let element = cx.callable(element)?;
    cx.array_from(len, |cx, index| cx.call(&element, vec![Val::Scalar(index)]))
}
