//! What a method's receiver is where the call is written, before any generic type is filled in.
//!
//! On the host, a method of std on a concrete type comes before a trait's of that name, and on a type
//! parameter the trait's is the only one. Companions of both kinds are in traits, so the copy must tell
//! the two cases apart. The traits here do that: rustc takes a number's if its bound is known to hold,
//! and else borrows the receiver to reach the last.

use std::marker::PhantomData;

use super::dead;

/// A receiver. The flags say which numbers have a method of the call's name in std.
pub struct Receiving<'r, T: ?Sized, const FLOATS: bool, const SIGNED: bool, const UNSIGNED: bool>(
    PhantomData<&'r T>,
);

/// Makes a `Receiving`. As a method call, it gives no second error for a receiver that has one.
pub trait Receive {
    /// This receiver, with its flags.
    fn __receiving<const F: bool, const S: bool, const U: bool>(
        &self,
    ) -> Receiving<'_, Self, F, S, U> {
        Receiving(PhantomData)
    }
}

impl<T: ?Sized> Receive for T {}

/// Has the companion functions of the methods of the number `T`, and those of no other trait.
/// `#[inherent(..)]` on a trait of the library writes them, and again under the methods' own names
/// for paths.
pub struct Number<T, Family>(PhantomData<(T, Family)>);

/// The family of `f32` and `f64`.
pub struct Floats;

/// The family of the integers.
pub struct Ints;

/// A number whose flag is set.
pub trait Among<Family, const FLOATS: bool, const SIGNED: bool, const UNSIGNED: bool> {}

macro_rules! numbers {
    ($family:ident, $floats:tt $signed:tt $unsigned:tt: $($ty:ty)*) => {$(
        impl<const A: bool, const B: bool> Among<$family, $floats, $signed, $unsigned> for $ty {}
    )*};
}

numbers!(Floats, true A B: f32 f64);
numbers!(Ints, A true B: i8 i16 i32 i64 i128 isize);
numbers!(Ints, A B true: u8 u16 u32 u64 u128 usize);

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident::$method:ident -> $result:ty, for $holder:ty where T: [$($bound:tt)*];)*) => {$(
        $(#[$doc])*
        pub trait $name: Sized {
            /// What it gives.
            type Choice;

            $(#[$doc])*
            fn $method(self) -> Self::Choice {
                dead()
            }
        }

        impl<'r, T: $($bound)*, const F: bool, const S: bool, const U: bool> $name for $holder {
            type Choice = $result;
        }
    )*};
}

choices! {
    /// A float, with std's methods alone.
    AsFloat::with_std_first -> &'r Number<T, Floats>,
        for Receiving<'r, T, F, S, U> where T: [Among<Floats, F, S, U>];
    /// An integer, with std's methods alone.
    AsInt::with_std_first -> &'r Number<T, Ints>,
        for Receiving<'r, T, F, S, U> where T: [Among<Ints, F, S, U>];
    /// Any other receiver, as it is.
    AsItIs::with_std_first -> &'r T,
        for &Receiving<'r, T, F, S, U> where T: [?Sized];
}
