//! The methods of slices and arrays.

use std::ops::RangeBounds;
use std::slice::{
    ArrayWindows, Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex, Split,
    Windows,
};

use lanefold_ir::{BinaryOp, CompareOp, Value};

use super::retyped;
use crate::device;
use crate::lower::{Adaptor, Flow, Lowering, Regrouping, Val};

#[device(foreign = SliceMethods)]
impl<T> [T] {
    #[intrinsic(len)]
    fn len(&self) -> usize {}

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[intrinsic(iter)]
    fn iter(&self) -> Iter<'_, T> {}

    #[intrinsic(iter)]
    fn iter_mut(&mut self) -> IterMut<'_, T> {}

    #[intrinsic(get)]
    fn get<I: SliceIndex<[T]>>(&self, index: I) -> Option<&I::Output> {}

    #[intrinsic(get)]
    fn get_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> Option<&mut I::Output> {}

    fn first(&self) -> Option<&T> {
        if let [first, ..] = self {
            Some(first)
        } else {
            None
        }
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        if let [first, ..] = self {
            Some(first)
        } else {
            None
        }
    }

    fn last(&self) -> Option<&T> {
        if let [.., last] = self {
            Some(last)
        } else {
            None
        }
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        if let [.., last] = self {
            Some(last)
        } else {
            None
        }
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        if let [first, rest @ ..] = self {
            Some((first, rest))
        } else {
            None
        }
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        if let [rest @ .., last] = self {
            Some((last, rest))
        } else {
            None
        }
    }

    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        retyped(self.split_first())
    }

    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        retyped(self.split_last())
    }

    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        retyped(self.get(..N))
    }

    fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) {
        assert!(N != 0, "chunk size must be non-zero");
        (in_chunks(self), &self[self.len() / N * N..])
    }

    fn as_chunks_mut<const N: usize>(&mut self) -> (&mut [[T; N]], &mut [T]) {
        retyped(self.as_chunks::<N>())
    }

    fn as_rchunks<const N: usize>(&self) -> (&[T], &[[T; N]]) {
        assert!(N != 0, "chunk size must be non-zero");
        let (rest, whole) = self.split_at(self.len() % N);
        (rest, in_chunks(whole))
    }

    fn as_rchunks_mut<const N: usize>(&mut self) -> (&mut [T], &mut [[T; N]]) {
        retyped(self.as_rchunks::<N>())
    }

    fn split<F: FnMut(&T) -> bool>(&self, mut is_separator: F) -> Split<'_, T, F> {
        let mut rest = Some(self);
        retyped(std::iter::from_fn(move || {
            let all = rest?;
            let len = all.iter().position(&mut is_separator).unwrap_or(all.len());
            rest = all.get(len + 1..);
            Some(&all[..len])
        }))
    }

    fn split_at(&self, mid: usize) -> (&[T], &[T]) {
        assert!(mid <= self.len(), "mid > len");
        (&self[..mid], &self[mid..])
    }

    fn split_at_checked(&self, mid: usize) -> Option<(&[T], &[T])> {
        self.get(..mid).zip(self.get(mid..))
    }

    fn split_at_mut(&mut self, mid: usize) -> (&mut [T], &mut [T]) {
        assert!(mid <= self.len(), "mid > len");
        (&mut self[..mid], &mut self[mid..])
    }

    #[intrinsic(|cx, args| chunks(cx, args, false))]
    fn chunks(&self, size: usize) -> Chunks<'_, T> {}

    #[intrinsic(|cx, args| chunks(cx, args, false))]
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {}

    #[intrinsic(|cx, args| chunks(cx, args, true))]
    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {}

    #[intrinsic(|cx, args| chunks(cx, args, true))]
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {}

    #[intrinsic(windows)]
    fn windows(&self, size: usize) -> Windows<'_, T> {}

    fn array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
        retyped(self.windows(N))
    }

    fn swap(&mut self, a: usize, b: usize) {
        std::mem::swap(&mut self[a], &mut self[b]);
    }

    fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            self.swap(index, self.len() - 1 - index);
        }
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        self.fill_with(|| value.clone());
    }

    fn fill_with<F: FnMut() -> T>(&mut self, mut make: F) {
        for element in self {
            *element = make();
        }
    }

    fn rotate_left(&mut self, mid: usize) {
        assert!(mid <= self.len());
        self[..mid].reverse();
        self[mid..].reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, k: usize) {
        assert!(k <= self.len());
        self.rotate_left(self.len() - k);
    }

    fn copy_within<R: RangeBounds<usize>>(&mut self, source: R, to: usize) {
        let (from, end, inclusive) = bounds(source, self.len());
        let end = if inclusive {
            self[..=end].len()
        } else {
            self[..end].len()
        };
        let count = self[from..end].len();
        assert!(to <= self.len() - count, "dest is out of bounds");
        for step in 0..count {
            let offset = if to < from { step } else { count - 1 - step };
            self[to + offset] = self[from + offset];
        }
    }

    fn swap_with_slice(&mut self, other: &mut [T]) {
        assert!(
            self.len() == other.len(),
            "destination and source slices have different lengths"
        );
        for (a, b) in self.iter_mut().zip(other) {
            std::mem::swap(a, b);
        }
    }

    fn clone_from_slice(&mut self, source: &[T])
    where
        T: Clone,
    {
        assert!(
            self.len() == source.len(),
            "destination and source slices have different lengths"
        );
        for (to, from) in self.iter_mut().zip(source) {
            *to = from.clone();
        }
    }

    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        assert!(
            self.len() == source.len(),
            "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
            source.len(),
            self.len()
        );
        for (to, from) in self.iter_mut().zip(source) {
            *to = *from;
        }
    }

    fn contains(&self, wanted: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *wanted)
    }

    fn starts_with(&self, prefix: &[T]) -> bool
    where
        T: PartialEq,
    {
        prefix.len() <= self.len() && *prefix == self[..prefix.len()]
    }

    fn ends_with(&self, suffix: &[T]) -> bool
    where
        T: PartialEq,
    {
        suffix.len() <= self.len() && *suffix == self[self.len() - suffix.len()..]
    }
}

#[device(foreign = NestedSliceMethods)]
impl<T, const N: usize> [[T; N]] {
    #[intrinsic(|cx, args| regroup(cx, Regrouping::Flattened(N), args))]
    fn as_flattened(&self) -> &[T] {}

    #[intrinsic(|cx, args| regroup(cx, Regrouping::Flattened(N), args))]
    fn as_flattened_mut(&mut self) -> &mut [T] {}
}

/// As many whole arrays as `slice` holds.
#[device]
#[intrinsic(|cx, args| regroup(cx, Regrouping::Chunks(N), args))]
fn in_chunks<T, const N: usize>(_slice: &[T]) -> &[[T; N]] {
    unreachable!("only companions call it")
}

fn regroup(cx: &mut Lowering<'_>, how: Regrouping, args: &[Val]) -> Flow<Val> {
    let slice = cx.target(&args[0])?;
    cx.regrouped(&slice, how).map(Val::reference)
}

#[device(foreign = ExactMethods)]
impl<'s, T> ChunksExact<'s, T> {
    #[intrinsic(remainder)]
    fn remainder(&self) -> &'s [T] {}
}

#[device(foreign = ExactMutMethods)]
impl<'s, T> ChunksExactMut<'s, T> {
    #[intrinsic(remainder)]
    fn into_remainder(self) -> &'s mut [T] {}
}

#[device(foreign = ArrayMethods)]
impl<T, const N: usize> [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut map: F) -> [U; N] {
        std::array::from_fn(|index| map(self[index]))
    }

    fn each_ref(&self) -> [&T; N] {
        std::array::from_fn(|index| &self[index])
    }

    fn each_mut(&mut self) -> [&mut T; N] {
        std::array::from_fn(|index| &mut self[index])
    }

    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
}

fn len(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let slice = cx.target(&args[0])?;
    cx.len(&slice).map(Val::Scalar)
}

fn iter(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    cx.iterator(&args[0])
}

fn get(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let slice = cx.target(&args[0])?;
    let len = cx.len(&slice)?;
    let (exists, start, count) = match args[1] {
        Val::Scalar(index) => (cx.compare(CompareOp::Lt, index, len), index, None),
        _ => {
            let (start, end, inclusive) = cx.bounds(&args[1], len)?;
            let within = cx.compare(
                if inclusive {
                    CompareOp::Lt
                } else {
                    CompareOp::Le
                },
                end,
                len,
            );
            let end = cx.binary_with(BinaryOp::Add, end, inclusive.into());
            let ordered = cx.compare(CompareOp::Le, start, end);
            (
                cx.binary(BinaryOp::And, within, ordered),
                start,
                Some(cx.binary(BinaryOp::Sub, end, start)),
            )
        }
    };
    cx.option(exists, |cx| {
        let part = match count {
            Some(count) => cx.subslice(&slice, start, count),
            None => cx.element(&slice, start),
        };
        part.map(Val::reference)
    })
}

/// The start and the end of a range over `len` elements, and whether it includes the end.
#[device]
#[intrinsic(|cx, args| {
    let len = cx.scalar(&args[1])?;
    let (start, end, inclusive) = cx.bounds(&args[0], len)?;
    Ok(Val::tuple([start, end, cx.bool(inclusive)].map(Val::Scalar)))
})]
fn bounds<R>(_range: R, _len: usize) -> (usize, usize, bool) {
    unreachable!("only companions call it")
}

/// The elements that `chunks_exact` leaves out.
fn remainder(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let (slice, size) = (cx.field(&args[0], 2)?, cx.field(&args[0], 3)?);
    let (slice, size) = (cx.target(&slice)?, cx.scalar(&size)?);
    let len = cx.len(&slice)?;
    let count = cx.binary(BinaryOp::Rem, len, size);
    let start = cx.binary(BinaryOp::Sub, len, count);
    cx.subslice(&slice, start, count).map(Val::reference)
}

/// The slice's length and the size among `args`, which must not be 0.
fn sized(cx: &mut Lowering<'_>, args: &[Val], message: &str) -> Flow<(Value, Value)> {
    let (slice, size) = (cx.target(&args[0])?, cx.scalar(&args[1])?);
    let holds = cx.compare_with(CompareOp::Ne, size, 0);
    cx.check(holds, message)?;
    Ok((cx.len(&slice)?, size))
}

fn pieces(
    cx: &mut Lowering<'_>,
    adaptor: Adaptor,
    slice: &Val,
    end: Value,
    size: Value,
) -> Flow<Val> {
    let slice = Val::reference(cx.target(slice)?);
    Ok(Val::iterator(
        adaptor,
        [
            Val::Scalar(cx.usize(0)),
            Val::Scalar(end),
            slice,
            Val::Scalar(size),
        ],
    ))
}

fn chunks(cx: &mut Lowering<'_>, args: &[Val], exact: bool) -> Flow<Val> {
    let (mut end, size) = sized(cx, args, "chunk size must be non-zero")?;
    if exact {
        let rest = cx.binary(BinaryOp::Rem, end, size);
        end = cx.binary(BinaryOp::Sub, end, rest);
    }
    pieces(cx, Adaptor::Chunks, &args[0], end, size)
}

fn windows(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let (len, size) = sized(cx, args, "window size must be non-zero")?;
    let overlap = cx.binary_with(BinaryOp::Sub, size, 1);
    let end = cx.saturating_sub(len, overlap);
    pieces(cx, Adaptor::Windows, &args[0], end, size)
}
