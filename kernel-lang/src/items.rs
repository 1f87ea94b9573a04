//! What `launch!` and `reduce!` need of ids, beyond the functions that users call.

use std::marker::PhantomData;

use lanefold_ir::{Id, MAX_RANK, Value};

use crate::ids::{by_index, outside_a_kernel};
use crate::lower::{Definition, Flow, InnerItem, Lowering, Place, RecordKind, Val};
use crate::{DeviceType, device};

/// The type of a `launch!` closure's parameter.
pub trait ItemIndex {
    /// The rank, if it is an array.
    const RANK: Option<usize>;
}

impl ItemIndex for usize {
    const RANK: Option<usize> = None;
}

impl<const N: usize> ItemIndex for [usize; N] {
    const RANK: Option<usize> = Some(N);
}

/// The item's global id, as an `I`.
#[device]
#[intrinsic(|cx, _| {
    let ids = by_index(cx, I::RANK.unwrap_or(1), Id::Global)?;
    match (I::RANK, &ids) {
        (None, Val::Array(only)) => Ok(only[0].clone()),
        _ => Ok(ids),
    }
})]
pub fn item_index<I: ItemIndex>(_: PhantomData<I>) -> I {
    outside_a_kernel("global_id")
}

/// The items of a range that is not the launch's. The lists have the fastest index first.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct InnerRange {
    /// The first id along each index.
    pub start: [usize; MAX_RANK],
    /// The extent along each index.
    pub extents: [usize; MAX_RANK],
    /// The number of items.
    pub items: usize,
}

/// Calls `body` as an item of `range`, so that it sees that item's global ids, and a panic names
/// them. `position` is the linear id, and its quotient and remainder by the fastest extent.
#[device]
#[intrinsic(lower_as_item)]
pub fn as_item<T>(_range: &InnerRange, _position: [usize; 3], _body: impl Fn() -> T) -> T {
    outside_a_kernel("as_item")
}

fn lower_as_item(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    fn numbers<const N: usize>(cx: &mut Lowering<'_>, array: Val) -> Flow<[Value; N]> {
        let mut numbers = [cx.usize(0); N];
        for (number, element) in numbers.iter_mut().zip(cx.elements(&Place::of(array), N)?) {
            *number = cx.scalar(&element)?;
        }
        Ok(numbers)
    }
    let [start, extents, items] = [0, 1, 2].map(|field| cx.field(&args[0], field));
    let [linear, row, column] = numbers(cx, args[1].clone())?;
    let item = InnerItem {
        start: numbers(cx, start?)?,
        extents: numbers(cx, extents?)?,
        items: cx.scalar(&items?)?,
        linear,
        row,
        column,
    };
    // To those who profile it, the kernel is the closure.
    if let Place::Value(Val::Record(RecordKind::Function(code), _)) = cx.target(&args[2])?
        && let Definition::Quoted(text, _) = code().definition
    {
        (cx.b.function.name, cx.b.function.location) = (text.name.to_owned(), text.location);
    }
    let outer = cx.item.replace(item);
    let value = cx.call(&args[2], Vec::new());
    cx.item = outer;
    value
}

/// Calls `body` with each number below `N`, a power of two. Like the items of a launch, the calls
/// are not ordered among themselves.
#[device]
#[intrinsic(|cx, args| cx.interleave(N, &args[0]).map(|()| Val::unit()))]
pub fn interleaved<const N: usize, F: FnMut(usize)>(body: F) {
    (0..N).for_each(body);
}
