//! The mirror traits of `AsRef`, `AsMut`, `Deref` and `DerefMut`.

use std::ops::{Deref, DerefMut};

use crate::device;
use crate::quote::{Callee, Fact};

const SAME: Fact = Fact::Callee(|| Callee::intrinsic(|_, args| Ok(args[0].clone())));

macro_rules! conversions {
    ($($mirror:ident $std:ident $constant:ident $method:ident $plain:ident $($mutable:ident)?;)*) => {$(
        #[doc = concat!("An [`", stringify!($std), "`] that a kernel can use.")]
        #[device(foreign)]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot borrow `{Self}` as `{T}`",
            note = "put `#[device]` on the `impl AsRef` or the `impl AsMut`"
        )]
        pub trait $mirror<T: ?Sized> {
            #[doc(hidden)]
            const $constant: Fact;

            plain!($plain(&$($mutable)? self));

            #[intrinsic(|cx, args| cx.call_fact(Self::$constant, args.to_vec()))]
            fn $method(&$($mutable)? self) -> &$($mutable)? T;
        }

        impl<T> $mirror<[T]> for [T] {
            const $constant: Fact = SAME;
        }

        impl<T, const N: usize> $mirror<[T]> for [T; N] {
            const $constant: Fact = SAME;
        }

        impl<S: $mirror<T> + ?Sized, T: ?Sized> $mirror<T> for &mut S {
            const $constant: Fact = S::$constant;
        }
    )*};
}

conversions! {
    DeviceAsRef AsRef DEVICE_AS_REF as_ref __plain_as_ref;
    DeviceAsMut AsMut DEVICE_AS_MUT as_mut __plain_as_mut mut;
}

impl<S: DeviceAsRef<T> + ?Sized, T: ?Sized> DeviceAsRef<T> for &S {
    const DEVICE_AS_REF: Fact = S::DEVICE_AS_REF;
}

/// A [`Deref`] that is marked `#[device]`. No bound names it.
#[doc(hidden)]
pub trait DeviceDeref: Deref {
    const DEVICE_DEREF: Fact;
    /// A hash of its body, with `mut` left out.
    const BODY: u64;

    plain!(__plain_deref(&self));
}

/// A [`DerefMut`] that is marked `#[device]`. A tree does not show which of the two a coercion calls,
/// so a kernel calls `deref` for both, and their bodies must be the same.
#[doc(hidden)]
pub trait DeviceDerefMut: DerefMut {
    const DEVICE_DEREF_MUT: Fact;
    /// As [`DeviceDeref::BODY`].
    const BODY: u64;

    plain!(__plain_deref_mut(&mut self));
}
