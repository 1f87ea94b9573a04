//! The methods of `Option` and `Result`.

use std::fmt::Debug;
use std::option::{Iter, IterMut};

use super::retyped;
use crate::device;
use crate::lower::{Flow, Lowering, Place, Val};

const NONE: &str = "called `Option::unwrap()` on a `None` value";
const ERR: &str = "called `Result::unwrap()` on an `Err` value";

#[device(foreign = OptionMethods)]
impl<T> Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(&self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    #[intrinsic(|cx, args| unwrap(cx, args, 1, NONE))]
    fn unwrap(self) -> T {}

    #[intrinsic(|cx, args| unwrap(cx, args, 1, ""))]
    fn expect(self, message: &str) -> T {}

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self {
            value
        } else {
            default
        }
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = self {
            value
        } else {
            default()
        }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.unwrap_or(T::default())
    }

    fn map<U, F: FnOnce(T) -> U>(self, map: F) -> Option<U> {
        Some(map(self?))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, map: F) -> U {
        if let Some(value) = self {
            map(value)
        } else {
            default
        }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, map: F) -> U {
        if let Some(value) = self {
            map(value)
        } else {
            default()
        }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, next: F) -> Option<U> {
        self.map_or(None, next)
    }

    fn filter<P: FnOnce(&T) -> bool>(self, test: P) -> Option<T> {
        match self {
            Some(value) if test(&value) => Some(value),
            _ => None,
        }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn xor(self, other: Option<T>) -> Option<T> {
        if self.is_some() != other.is_some() {
            self.or(other)
        } else {
            None
        }
    }

    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self {
            Ok(value)
        } else {
            Err(error)
        }
    }

    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        if let Some(value) = self {
            Ok(value)
        } else {
            Err(error())
        }
    }

    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn take(&mut self) -> Option<T> {
        std::mem::replace(self, None)
    }

    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        *self = self.or(Some(value));
        self.as_mut().unwrap()
    }

    fn get_or_insert_with<F: FnOnce() -> T>(&mut self, make: F) -> &mut T {
        if self.is_none() {
            *self = Some(make());
        }
        self.as_mut().unwrap()
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    #[intrinsic(|cx, args| cx.iterator(&args[0]))]
    fn iter(&self) -> Iter<'_, T> {}

    #[intrinsic(|cx, args| cx.iterator(&args[0]))]
    fn iter_mut(&mut self) -> IterMut<'_, T> {}
}

#[device(foreign = NestedOptionMethods)]
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[device(foreign = OptionOfRefMethods)]
impl<T: Clone> Option<&T> {
    fn copied(self) -> Option<T> {
        Some(*self?)
    }

    fn cloned(self) -> Option<T> {
        Some(self?.clone())
    }
}

#[device(foreign = OptionOfMutMethods)]
impl<T: ?Sized> Option<&mut T> {
    fn copied(self) -> Option<T>
    where
        T: Copy,
    {
        Some(*self?)
    }

    fn cloned(self) -> Option<T>
    where
        T: Clone,
    {
        Some(T::clone(self?))
    }

    fn as_deref(&self) -> Option<&T> {
        retyped(*self)
    }

    fn as_deref_mut(&mut self) -> Option<&mut T> {
        retyped(*self)
    }
}

#[device(foreign = ResultMethods)]
impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self {
            Some(value)
        } else {
            None
        }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self {
            Some(error)
        } else {
            None
        }
    }

    #[intrinsic(|cx, args| unwrap(cx, args, 0, ERR))]
    fn unwrap(self) -> T
    where
        E: Debug,
    {
    }

    #[intrinsic(|cx, args| unwrap(cx, args, 0, ""))]
    fn expect(self, message: &str) -> T
    where
        E: Debug,
    {
    }

    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }

    fn unwrap_or_else<F: FnOnce(E) -> T>(self, default: F) -> T {
        match self {
            Ok(value) => value,
            Err(error) => default(error),
        }
    }

    fn map<U, F: FnOnce(T) -> U>(self, map: F) -> Result<U, E> {
        Ok(map(self?))
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, map: F) -> U {
        self.ok().map_or(default, map)
    }

    fn map_err<F, O: FnOnce(E) -> F>(self, map: O) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(map(error)),
        }
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, next: F) -> Result<U, E> {
        next(self?)
    }

    fn or<F>(self, other: Result<T, F>) -> Result<T, F> {
        self.or_else(|_| other)
    }

    fn or_else<F, O: FnOnce(E) -> Result<T, F>>(self, other: O) -> Result<T, F> {
        self.map_or_else(other, Ok)
    }

    fn map_or_else<U, D: FnOnce(E) -> U, F: FnOnce(T) -> U>(self, default: D, map: F) -> U {
        match self {
            Ok(value) => map(value),
            Err(error) => default(error),
        }
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }
}

/// What `try_fold` can stop at.
#[device]
#[diagnostic::on_unimplemented(
    message = "in a kernel, this closure must give an `Option` or a `Result`"
)]
pub trait OptionOrResult: Sized {
    type Output;

    fn succeed(value: Self::Output) -> Self;

    /// The value inside, or else the failure.
    fn success(self) -> Result<Self::Output, Self>;
}

#[device]
impl<T> OptionOrResult for Option<T> {
    type Output = T;

    fn succeed(value: T) -> Self {
        Some(value)
    }

    fn success(self) -> Result<T, Self> {
        self.ok_or(None)
    }
}

#[device]
impl<T, E> OptionOrResult for Result<T, E> {
    type Output = T;

    fn succeed(value: T) -> Self {
        Ok(value)
    }

    fn success(self) -> Result<T, Self> {
        self.map_err(Err)
    }
}

/// The field of the variant at `wanted`. Any other panics with `text`, the message among `args`,
/// and its own field.
fn unwrap(cx: &mut Lowering<'_>, args: &[Val], wanted: usize, text: &str) -> Flow<Val> {
    let whole = Place::of(args[0].clone());
    let holds = cx.is_variant(&whole, wanted)?;
    cx.require(holds, |cx, message| {
        message.text(text);
        if let Some(own) = args.get(1) {
            cx.show(&Place::of(own.clone()), "", message)?;
        }
        if wanted == 0 {
            let error = cx.project(&whole, 1, 0)?;
            message.text(": ");
            cx.show(&error, "?", message)?;
        }
        Ok(())
    })?;
    let value = cx.project(&whole, wanted, 0)?;
    cx.read(&value)
}
