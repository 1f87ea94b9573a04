//! The methods of iterators. An adaptor is a record that `lower` knows how to advance, or is made
//! of those and [`retyped`].

use std::any::type_name;
use std::cmp::Ordering;
use std::iter::{
    self, Chain, Cloned, Copied, Cycle, Enumerate, Filter, FilterMap, FlatMap, Flatten, Fuse,
    Inspect, Map, MapWhile, Peekable, Product, Rev, Scan, Skip, SkipWhile, StepBy, Sum, Take,
    TakeWhile, Zip,
};

use lanefold_ir::CompareOp;

use super::options::OptionOrResult;
use super::{peekable, retyped};
use crate::device;
use crate::lower::{Adaptor, Flow, Lowering, Place, RecordKind, Val};
use crate::types::shapes;

macro_rules! adaptor {
    ($adaptor:ident) => {
        |cx, args| adapt(cx, Adaptor::$adaptor, args)
    };
}

/// The companion function of `IntoIterator`'s method.
#[device(foreign)]
pub trait DeviceIntoIterator: IntoIterator + Sized {
    #[intrinsic(|cx, args| cx.iterator(&args[0]))]
    fn into_iter(self) -> Self::IntoIter;
}

impl<I: IntoIterator> DeviceIntoIterator for I {}

/// The companion functions of the methods of `Iterator` and of the traits that extend it.
#[device(foreign)]
pub trait DeviceIterator: Iterator + Sized {
    #[intrinsic(|cx, args| cx.next(&Place::of(args[0].clone()), false))]
    fn next(&mut self) -> Option<Self::Item>;

    #[intrinsic(|cx, args| cx.next(&Place::of(args[0].clone()), true))]
    fn next_back(&mut self) -> Option<Self::Item>;

    #[intrinsic(|cx, args| cx.remaining(&Place::of(args[0].clone())).map(Val::Scalar))]
    fn len(&self) -> usize;

    fn by_ref(&mut self) -> &mut Self {
        self
    }

    #[intrinsic(adaptor!(Rev))]
    fn rev(self) -> Rev<Self>;

    #[intrinsic(|_, args| Ok(values(Adaptor::Copied, &args[0], type_name::<T>())))]
    fn copied<'a, T: Copy + 'a>(self) -> Copied<Self>
    where
        Self: Iterator<Item = &'a T>;

    #[intrinsic(|_, args| Ok(values(Adaptor::Cloned, &args[0], type_name::<T>())))]
    fn cloned<'a, T: Clone + 'a>(self) -> Cloned<Self>
    where
        Self: Iterator<Item = &'a T>;

    #[intrinsic(adaptor!(Map))]
    fn map<B, F: FnMut(Self::Item) -> B>(self, map: F) -> Map<Self, F>;

    #[intrinsic(adaptor!(Filter))]
    fn filter<P: FnMut(&Self::Item) -> bool>(self, test: P) -> Filter<Self, P>;

    #[intrinsic(adaptor!(FilterMap))]
    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, map: F) -> FilterMap<Self, F>;

    #[intrinsic(adaptor!(FlatMap))]
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, map: F) -> FlatMap<Self, U, F>;

    #[intrinsic(adaptor!(TakeWhile))]
    fn take_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> TakeWhile<Self, P>;

    #[intrinsic(adaptor!(SkipWhile))]
    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> SkipWhile<Self, P>;

    #[intrinsic(adaptor!(Enumerate))]
    fn enumerate(self) -> Enumerate<Self>;

    #[intrinsic(adaptor!(Take))]
    fn take(self, count: usize) -> Take<Self>;

    #[intrinsic(adaptor!(Skip))]
    fn skip(self, count: usize) -> Skip<Self>;

    #[intrinsic(step_by)]
    fn step_by(self, step: usize) -> StepBy<Self>;

    #[intrinsic(|cx, args| cx.zipped(&args[0], &args[1]))]
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter>;

    #[intrinsic(adaptor!(Chain))]
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter>;

    #[intrinsic(adaptor!(Fuse))]
    fn fuse(self) -> Fuse<Self>;

    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoIterator,
    {
        retyped(self.flat_map(|part| part))
    }

    #[intrinsic(adaptor!(Inspect))]
    fn inspect<F: FnMut(&Self::Item)>(self, visit: F) -> Inspect<Self, F>;

    fn map_while<B, P: FnMut(Self::Item) -> Option<B>>(mut self, mut map: P) -> MapWhile<Self, P> {
        retyped(iter::from_fn(move || map(self.next()?)))
    }

    fn scan<S, B, F>(self, mut state: S, mut step: F) -> Scan<Self, S, F>
    where
        F: FnMut(&mut S, Self::Item) -> Option<B>,
    {
        retyped(self.map_while(move |item| step(&mut state, item)))
    }

    fn cycle(self) -> Cycle<Self>
    where
        Self: Clone,
    {
        let mut round = self.clone();
        retyped(iter::from_fn(move || {
            round.next().or_else(|| {
                round = self;
                round.next()
            })
        }))
    }

    fn peekable(self) -> Peekable<Self> {
        retyped(peekable::Peekable {
            inner: self,
            ahead: None,
        })
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, mut combine: F) -> B {
        let mut total = init;
        for item in folded(self) {
            total = combine(total, item);
        }
        total
    }

    fn reduce<F>(mut self, combine: F) -> Option<Self::Item>
    where
        F: FnMut(Self::Item, Self::Item) -> Self::Item,
    {
        let first = self.next()?;
        Some(self.fold(first, combine))
    }

    fn for_each<F: FnMut(Self::Item)>(self, mut visit: F) {
        for item in folded(self) {
            visit(item);
        }
    }

    fn try_fold<B, F, R>(&mut self, mut total: B, mut combine: F) -> R
    where
        F: FnMut(B, Self::Item) -> R,
        R: OptionOrResult<Output = B>,
    {
        for item in self {
            match combine(total, item).success() {
                Ok(next) => total = next,
                Err(failure) => return failure,
            }
        }
        R::succeed(total)
    }

    fn try_for_each<F, R>(&mut self, mut visit: F) -> R
    where
        F: FnMut(Self::Item) -> R,
        R: OptionOrResult<Output = ()>,
    {
        self.try_fold((), |(), item| visit(item))
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, init: B, combine: F) -> B
    where
        Self: DoubleEndedIterator,
    {
        self.rev().fold(init, combine)
    }

    fn sum<S: Sum<Self::Item>>(self) -> S {
        S::sum(self)
    }

    fn product<P: Product<Self::Item>>(self) -> P {
        P::product(self)
    }

    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }

    fn last(self) -> Option<Self::Item> {
        self.fold(None, |_, item| Some(item))
    }

    fn nth(&mut self, position: usize) -> Option<Self::Item> {
        self.skip(position).next()
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, map: F) -> Option<B> {
        self.filter_map(map).next()
    }

    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, test: P) -> Option<Self::Item> {
        self.filter(test).next()
    }

    fn position<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize> {
        for (position, item) in self.enumerate() {
            if test(item) {
                return Some(position);
            }
        }
        None
    }

    fn nth_back(&mut self, position: usize) -> Option<Self::Item>
    where
        Self: DoubleEndedIterator,
    {
        self.rev().nth(position)
    }

    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, test: P) -> Option<Self::Item>
    where
        Self: DoubleEndedIterator,
    {
        self.rev().find(test)
    }

    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, test: P) -> Option<usize>
    where
        Self: DoubleEndedIterator,
    {
        Some(self.len() - 1 - self.rev().position(test)?)
    }

    fn eq<I: IntoIterator>(mut self, other: I) -> bool
    where
        Self::Item: PartialEq<I::Item>,
    {
        let mut other = other.into_iter();
        self.all(|a| other.next().is_some_and(|b| a == b)) && other.next().is_none()
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        for item in self {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        !self.any(|item| !test(item))
    }

    fn min_by<F>(self, mut order: F) -> Option<Self::Item>
    where
        F: FnMut(&Self::Item, &Self::Item) -> Ordering,
    {
        self.reduce(|a, b| if order(&a, &b).is_gt() { b } else { a })
    }

    fn max_by<F>(self, mut order: F) -> Option<Self::Item>
    where
        F: FnMut(&Self::Item, &Self::Item) -> Ordering,
    {
        self.reduce(|a, b| if order(&a, &b).is_gt() { a } else { b })
    }

    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.min_by(|a, b| Ord::cmp(a, b))
    }

    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        self.max_by(|a, b| Ord::cmp(a, b))
    }

    fn min_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, mut key: F) -> Option<Self::Item> {
        let keyed = self.map(|item| (key(&item), item));
        Some(keyed.min_by(|a, b| Ord::cmp(&a.0, &b.0))?.1)
    }

    fn max_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, mut key: F) -> Option<Self::Item> {
        let keyed = self.map(|item| (key(&item), item));
        Some(keyed.max_by(|a, b| Ord::cmp(&a.0, &b.0))?.1)
    }
}

impl<I: Iterator> DeviceIterator for I {}

/// `iterator`, for a caller that runs it to its end.
#[device]
#[intrinsic(|cx, args| cx.folded(&args[0]))]
fn folded<I>(iterator: I) -> I {
    iterator
}

/// The adaptor whose first fields are `args`.
fn adapt(cx: &mut Lowering<'_>, adaptor: Adaptor, args: &[Val]) -> Flow<Val> {
    let mut fields = args.to_vec();
    match adaptor {
        Adaptor::Chain => {
            fields[1] = cx.iterator(&args[1])?;
            fields.resize(4, Val::Scalar(cx.bool(false)));
        }
        Adaptor::Enumerate | Adaptor::StepBy => fields.push(Val::Scalar(cx.usize(0))),
        Adaptor::TakeWhile | Adaptor::SkipWhile | Adaptor::Fuse => {
            fields.push(Val::Scalar(cx.bool(false)))
        }
        Adaptor::FlatMap => {
            fields[0] = cx.fused(args[0].clone());
            fields.push(cx.variant(shapes::OPTION, 0, []));
        }
        _ => {}
    }
    Ok(Val::iterator(adaptor, fields))
}

/// `copied` or `cloned`. Only the type `item` says how many references lead to one.
fn values(adaptor: Adaptor, inner: &Val, item: &'static str) -> Val {
    Val::iterator(
        adaptor,
        [
            inner.clone(),
            Val::Record(RecordKind::Text(item), [].into()),
        ],
    )
}

fn step_by(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let step = cx.scalar(&args[1])?;
    let holds = cx.compare_with(CompareOp::Ne, step, 0);
    cx.check(holds, "assertion failed: step != 0")?;
    match &args[0] {
        Val::Record(RecordKind::Struct(shape), ends) if *shape == shapes::RANGE => {
            let rest = [Val::Scalar(cx.bool(false)), Val::Scalar(step)];
            Ok(Val::iterator(
                Adaptor::Stride,
                ends.iter().cloned().chain(rest),
            ))
        }
        _ => adapt(cx, Adaptor::StepBy, args),
    }
}
