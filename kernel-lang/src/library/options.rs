//! The methods of `Option` and `Result`.

use std::fmt::Debug;

use lanefold_ir::Value;

use crate::device;
use crate::lower::{Flow, Lowering, Message, Place, Val};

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

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| unwrap(cx, args, 1, NONE))]
    fn unwrap(self) -> T {}

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| unwrap(cx, args, 1, ""))]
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
}

#[device(foreign = OptionOfRefMethods)]
impl<T: Copy> Option<&T> {
    fn copied(self) -> Option<T> {
        Some(*self?)
    }

    fn cloned(self) -> Option<T> {
        Some(*self?)
    }
}

#[device(foreign = OptionOfMutMethods)]
impl<T: Copy> Option<&mut T> {
    fn copied(self) -> Option<T> {
        Some(*self?)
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

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| unwrap(cx, args, 0, ERR))]
    fn unwrap(self) -> T
    where
        E: Debug,
    {
    }

    #[intrinsic(|cx: &mut Lowering<'_>, args: &[Val]| unwrap(cx, args, 0, ""))]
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
}

/// The field of the variant at `wanted`. Any other panics with `text`, the message among `args`,
/// and its own field.
fn unwrap(cx: &mut Lowering<'_>, args: &[Val], wanted: usize, text: &str) -> Flow<Val> {
    let whole: Place = Place::of(args[0].clone());
    let holds: Value = cx.is_variant(&whole, wanted)?;
    cx.require(holds, |cx: &mut Lowering<'_>, message: &mut Message| {
        message.text(text);
        if let Some(own) = args.get(1) {
            cx.show(&Place::of(own.clone()), "", message)?;
        }
        if wanted == 0 {
            let error: Place = cx.project(&whole, 1, 0)?;
            message.text(": ");
            cx.show(&error, "?", message)?;
        }
        Ok(())
    })?;
    let value: Place = cx.project(&whole, wanted, 0)?;
    cx.read(&value)
}
