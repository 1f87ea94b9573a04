//! The mirror traits of the traits in `std::ops`.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops;
use std::slice::SliceIndex;

use lanefold_ir::{BinaryOp, UnaryOp};

use super::scope::probe;
use crate::View;
use crate::lower::{Lowering, Val};
use crate::quote::{Callee, Fact, Known, Operator, Primitive, Quoted, Receiver, Slot, forward};

/// A primitive or a reference to one, which is what std's own operators take.
#[doc(hidden)]
pub trait Operand {
    const IS_REFERENCE: bool;
}

impl<T: Primitive> Operand for T {
    const IS_REFERENCE: bool = false;
}

macro_rules! references {
    ($($ty:ty)*) => {$(
        impl Operand for &$ty {
            const IS_REFERENCE: bool = true;
        }
    )*};
}

references!(bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// An operator that is called as a method, such as `a.add(b)`.
#[doc(hidden)]
pub struct Called<O>(PhantomData<O>);

/// Tells `a += b` on numbers from the same in generic code, which evaluates in another order.
///
/// `How` is the type of a literal. Each mirror trait has `Assigned<R, u8>` above it, and rustc
/// prefers a bound to the impls. With no bound both impls apply, and the literal falls back to
/// `i32`.
#[doc(hidden)]
pub trait Assigned<R, How> {}

impl<L: ?Sized, R> Assigned<R, u8> for L {}
impl<L: ?Sized, R> Assigned<R, i32> for L {}

macro_rules! mirror {
    ($mirror:ident: $std:ident $(<$right:ident>)? $(+ $above:path)?, $constant:ident, $marker:ident, $method:ident { $($companion:tt)* } $($plain:tt)*) => {
        #[doc = concat!("A [`", stringify!($std), "`](ops::", stringify!($std), ") that a kernel can use.")]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot use this operator on `{Self}`",
            label = "its impl is not marked `#[device]`",
            note = "put `#[device]` on the operator's `impl`"
        )]
        pub trait $mirror $(<$right = Self>)?: ops::$std $(<$right>)? + $method::Method $(<$right>)? $(+ $above)? {
            #[doc(hidden)]
            const $constant: Fact;

            /// Whether the operator is built in, and its right operand is a reference.
            #[doc(hidden)]
            const __RIGHT_IS_REFERENCE: bool = false;

            $($plain)*
        }

        #[doc(hidden)]
        pub mod $method {
            use super::*;

            /// Has the companion function. A bound on the mirror trait brings it into scope, and an
            /// import does not.
            pub trait Method $(<$right>)?: ops::$std $(<$right>)? + Sized {
                $($companion)*
            }

            impl<L: ops::$std $(<$right>, $right)?> Method $(<$right>)? for L {}
        }

        #[diagnostic::do_not_recommend]
        impl<L: Operand + ops::$std $(<$right>, $right: Operand)?> $mirror $(<$right>)? for L {
            const $constant: Fact = Fact::Builtin;
            $(const __RIGHT_IS_REFERENCE: bool = $right::IS_REFERENCE;)?
        }

        #[doc(hidden)]
        pub struct $marker;
    };
}

macro_rules! binary {
    ($($op:ident: $mirror:ident $std:ident $constant:ident $marker:ident $method:ident $companion:ident $plain:ident,
        $assign_mirror:ident $assign_std:ident $assign_constant:ident $assign_marker:ident
        $assign_method:ident $assign_companion:ident $assign_plain:ident;)*) => {$(
        mirror!($mirror: $std<R>, $constant, $marker, $method {
            fn $companion(self, _: R) -> Quoted<Self::Output, Called<Operator<$marker, Self, R>>, false, Self> {
                forward()
            }
        } plain!($plain(self, _: R)););

        impl<L: $mirror<R>, R> Known for Called<Operator<$marker, L, R>> {
            const FACT: Fact = Fact::Callee(|| {
                let lower = |cx: &mut Lowering<'_>, args: &[Val]| {
                    cx.binary_operator(BinaryOp::$op, L::$constant, args[0].clone(), args[1].clone())
                };
                Callee::intrinsic(lower).of(Receiver::Value, type_name::<L>())
            });
        }

        mirror!($assign_mirror: $assign_std<R> + Assigned<R, u8>, $assign_constant, $assign_marker, $assign_method {
            fn $assign_companion(&mut self, _: R) -> Quoted<(), Called<Operator<$assign_marker, Self, R>>, false, &mut Self> {
                forward()
            }
        } plain!($assign_plain(&mut self, _: R)););

        impl<L: $assign_mirror<R>, R> Known for Called<Operator<$assign_marker, L, R>> {
            const FACT: Fact = Fact::Callee(|| {
                let lower = |cx: &mut Lowering<'_>, args: &[Val]| {
                    let place = cx.target(&args[0])?;
                    cx.assign_operator(BinaryOp::$op, L::$assign_constant, place, args[1].clone())
                };
                Callee::intrinsic(lower).of(Receiver::Mutable, type_name::<L>())
            });
        }

        right_operand!($mirror, $constant, $marker, $method);
        probe!($std $method $companion (self) with () => Output);
        probe!($assign_std $assign_method $assign_companion (&mut self) with ());

        impl<L: $assign_mirror<R>, R, How> Known for Operator<($assign_marker, How), L, R> {
            const FACT: Fact = Fact::Assignment {
                operator: &L::$assign_constant,
                right_is_reference: <L as $assign_mirror<R>>::__RIGHT_IS_REFERENCE,
                generic: size_of::<How>() == size_of::<u8>(),
            };
        }

        impl<L, R, How> Slot<Operator<($assign_marker, How), L, R>> {
            /// The right operand, and the literal for [`Assigned`].
            pub fn $assign_method(self, value: R, _: How) -> R
            where
                L: $assign_mirror<R> + Assigned<R, How>,
            {
                value
            }
        }
    )*};
}

macro_rules! right_operand {
    ($mirror:ident, $constant:ident, $marker:ident, $method:ident) => {
        impl<L: $mirror<R> + ?Sized, R> Known for Operator<$marker, L, R> {
            const FACT: Fact = L::$constant;
        }

        impl<L: ?Sized, R> Slot<Operator<$marker, L, R>> {
            /// The right operand.
            #[allow(clippy::should_implement_trait)]
            pub fn $method(self, value: R) -> R
            where
                L: $mirror<R>,
            {
                value
            }
        }
    };
}

binary! {
    Add: DeviceAdd Add DEVICE_ADD Plus add add_marked_as_device __plain_add,
        DeviceAddAssign AddAssign DEVICE_ADD_ASSIGN PlusEq
        add_assign add_assign_marked_as_device __plain_add_assign;
    Sub: DeviceSub Sub DEVICE_SUB Minus sub sub_marked_as_device __plain_sub,
        DeviceSubAssign SubAssign DEVICE_SUB_ASSIGN MinusEq
        sub_assign sub_assign_marked_as_device __plain_sub_assign;
    Mul: DeviceMul Mul DEVICE_MUL Star mul mul_marked_as_device __plain_mul,
        DeviceMulAssign MulAssign DEVICE_MUL_ASSIGN StarEq
        mul_assign mul_assign_marked_as_device __plain_mul_assign;
    Div: DeviceDiv Div DEVICE_DIV Slash div div_marked_as_device __plain_div,
        DeviceDivAssign DivAssign DEVICE_DIV_ASSIGN SlashEq
        div_assign div_assign_marked_as_device __plain_div_assign;
    Rem: DeviceRem Rem DEVICE_REM Percent rem rem_marked_as_device __plain_rem,
        DeviceRemAssign RemAssign DEVICE_REM_ASSIGN PercentEq
        rem_assign rem_assign_marked_as_device __plain_rem_assign;
    And: DeviceBitAnd BitAnd DEVICE_BITAND And bitand bitand_marked_as_device __plain_bitand,
        DeviceBitAndAssign BitAndAssign DEVICE_BITAND_ASSIGN AndEq
        bitand_assign bitand_assign_marked_as_device __plain_bitand_assign;
    Or: DeviceBitOr BitOr DEVICE_BITOR Or bitor bitor_marked_as_device __plain_bitor,
        DeviceBitOrAssign BitOrAssign DEVICE_BITOR_ASSIGN OrEq
        bitor_assign bitor_assign_marked_as_device __plain_bitor_assign;
    Xor: DeviceBitXor BitXor DEVICE_BITXOR Caret bitxor bitxor_marked_as_device __plain_bitxor,
        DeviceBitXorAssign BitXorAssign DEVICE_BITXOR_ASSIGN CaretEq
        bitxor_assign bitxor_assign_marked_as_device __plain_bitxor_assign;
    Shl: DeviceShl Shl DEVICE_SHL Left shl shl_marked_as_device __plain_shl,
        DeviceShlAssign ShlAssign DEVICE_SHL_ASSIGN LeftEq
        shl_assign shl_assign_marked_as_device __plain_shl_assign;
    Shr: DeviceShr Shr DEVICE_SHR Right shr shr_marked_as_device __plain_shr,
        DeviceShrAssign ShrAssign DEVICE_SHR_ASSIGN RightEq
        shr_assign shr_assign_marked_as_device __plain_shr_assign;
}

macro_rules! unary {
    ($($mirror:ident $std:ident $constant:ident $marker:ident $method:ident $companion:ident $plain:ident;)*) => {$(
        mirror!($mirror: $std, $constant, $marker, $method {
            fn $companion(self) -> Quoted<Self::Output, Called<Operator<$marker, Self, ()>>, false, Self> {
                forward()
            }
        } plain!($plain(self)););

        impl<L: $mirror> Known for Called<Operator<$marker, L, ()>> {
            const FACT: Fact = Fact::Callee(|| {
                let lower = |cx: &mut Lowering<'_>, args: &[Val]| {
                    cx.unary_operator(UnaryOp::$std, L::$constant, args[0].clone())
                };
                Callee::intrinsic(lower).of(Receiver::Value, type_name::<L>())
            });
        }

        probe!($std $method $companion (self) => Output);

        impl<L: $mirror> Known for Operator<$marker, L, ()> {
            const FACT: Fact = L::$constant;
        }

        impl<L> Slot<Operator<$marker, L, ()>> {
            /// The operand.
            pub fn $method(self, value: &L) -> &L
            where
                L: $mirror,
            {
                value
            }
        }
    )*};
}

unary! {
    DeviceNeg Neg DEVICE_NEG Negate neg neg_marked_as_device __plain_neg;
    DeviceNot Not DEVICE_NOT Bang not not_marked_as_device __plain_not;
}

macro_rules! indexing {
    ($($mirror:ident $std:ident $constant:ident $marker:ident $method:ident $plain:ident $($mutable:ident)?;)*) => {$(
        #[doc = concat!("An [`", stringify!($std), "`](ops::", stringify!($std), ") that a kernel can use.")]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot index `{Self}` by `{I}`",
            label = "the device does not know this `Index`",
            note = "put `#[device]` on the `impl Index` and the `impl IndexMut`"
        )]
        pub trait $mirror<I> {
            #[doc(hidden)]
            const $constant: Fact;

            plain!($plain(&$($mutable)? self, _: I));
        }

        impl<T, I: SliceIndex<[T]>> $mirror<I> for [T] {
            const $constant: Fact = Fact::Builtin;
        }

        impl<T, I: SliceIndex<[T]>, const N: usize> $mirror<I> for [T; N] {
            const $constant: Fact = Fact::Builtin;
        }

        impl<T, const N: usize> $mirror<[usize; N]> for View<T, N> {
            const $constant: Fact = Fact::Builtin;
        }

        impl<T: $mirror<I> + ?Sized, I> $mirror<I> for &T {
            const $constant: Fact = T::$constant;
        }

        impl<T: $mirror<I> + ?Sized, I> $mirror<I> for &mut T {
            const $constant: Fact = T::$constant;
        }

        #[doc(hidden)]
        pub struct $marker;

        right_operand!($mirror, $constant, $marker, $method);
    )*};
}

indexing! {
    DeviceIndex Index DEVICE_INDEX Brackets index __plain_index;
    DeviceIndexMut IndexMut DEVICE_INDEX_MUT BracketsMut index_mut __plain_index_mut mut;
}
