//! The methods of slices and arrays.

use std::slice::{
    Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex, Windows,
};

use lanefold_ir::{BinaryOp, CompareOp, Value};

use crate::device;
use crate::lower::{Adaptor, Flow, Lowering, Place, Val};
use crate::types::shapes;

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

    fn split_at(&self, mid: usize) -> (&[T], &[T]) {
        assert!(mid <= self.len(), "mid > len");
        (&self[..mid], &self[mid..])
    }

    fn split_at_mut(&mut self, mid: usize) -> (&mut [T], &mut [T]) {
        assert!(mid <= self.len(), "mid > len");
        (&mut self[..mid], &mut self[mid..])
    }

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| chunks(cx, args, false))]
    fn chunks(&self, size: usize) -> Chunks<'_, T> {}

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| chunks(cx, args, false))]
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {}

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| chunks(cx, args, true))]
    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {}

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| chunks(cx, args, true))]
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {}

    #[intrinsic(windows)]
    fn windows(&self, size: usize) -> Windows<'_, T> {}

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
        T: Copy,
    {
        for element in self {
            *element = value;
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
        self.iter().any(|element: &T| *element == *wanted)
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let (mut low, mut high): (usize, usize) = (0, self.len());
        while low < high {
            let middle: usize = low + (high - low) / 2;
            if is_before(&self[middle]) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}

#[device(foreign = ArrayMethods)]
impl<T, const N: usize> [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut map: F) -> [U; N] {
        std::array::from_fn(|index: usize| map(self[index]))
    }

    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
}

fn len(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let slice: Place = cx.target(&args[0])?;
    cx.len(&slice).map(Val::Scalar)
}

fn iter(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    cx.iterator(&args[0])
}

fn get(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let slice: Place = cx.target(&args[0])?;
    let len: Value = cx.len(&slice)?;
    let (exists, start, count): (Value, Value, Option<Value>) = match args[1] {
        Val::Scalar(index) => (cx.compare(CompareOp::Lt, index, len), index, None),
        _ => {
            let (start, end, inclusive): (Value, Value, bool) = cx.bounds(&args[1], len)?;
            let within: Value = cx.compare(
                if inclusive {
                    CompareOp::Lt
                } else {
                    CompareOp::Le
                },
                end,
                len,
            );
            let end: Value = cx.binary_with(BinaryOp::Add, end, inclusive.into());
            let ordered: Value = cx.compare(CompareOp::Le, start, end);
            (
                cx.binary(BinaryOp::And, within, ordered),
                start,
                Some(cx.binary(BinaryOp::Sub, end, start)),
            )
        }
    };
    let some = |cx: &mut Lowering<'_>| {
        let part: Place = match count {
            Some(count) => cx.subslice(&slice, start, count)?,
            None => cx.element(&slice, start)?,
        };
        Ok(cx.variant(shapes::OPTION, 1, [Val::reference(part)]))
    };
    cx.branch(exists, some, |cx: &mut Lowering<'_>| {
        Ok(cx.variant(shapes::OPTION, 0, []))
    })
}

/// The slice's length and the size among `args`, which must not be 0.
fn sized(cx: &mut Lowering<'_>, args: &[Val], message: &str) -> Flow<(Value, Value)> {
    let (slice, size): (Place, Value) = (cx.target(&args[0])?, cx.scalar(&args[1])?);
    let holds: Value = cx.compare_with(CompareOp::Ne, size, 0);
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
    let slice: Val = Val::reference(cx.target(slice)?);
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
    let (mut end, size): (Value, Value) = sized(cx, args, "chunk size must be non-zero")?;
    if exact {
        let rest: Value = cx.binary(BinaryOp::Rem, end, size);
        end = cx.binary(BinaryOp::Sub, end, rest);
    }
    pieces(cx, Adaptor::Chunks, &args[0], end, size)
}

fn windows(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let (len, size): (Value, Value) = sized(cx, args, "window size must be non-zero")?;
    let overlap: Value = cx.binary_with(BinaryOp::Sub, size, 1);
    let end: Value = cx.saturating_sub(len, overlap);
    pieces(cx, Adaptor::Windows, &args[0], end, size)
}
