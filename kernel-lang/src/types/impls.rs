//! [`DeviceType`] and [`Shaped`] for the types of std and `half`.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::num::NonZero;
use std::sync::atomic;

use half::{bf16, f16};
use lanefold_ir::Scalar;

use super::{
    Decoder, DeviceType, Field, LayoutKind, Shaped, TypeLayout, TypeShape, c_fields, lay_out,
    shapes,
};

const _: () = assert!(
    usize::BITS == 64 && cfg!(target_endian = "little"),
    "lanefold needs a 64-bit, little-endian host"
);

macro_rules! leaf_types {
    ($($ty:ty: $kind:expr, $bits:expr;)*) => {$(
        // SAFETY: the type is one scalar of that size.
        unsafe impl DeviceType for $ty {
            const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>($kind);

            #[inline]
            fn __leaves(&self, out: &mut impl FnMut(u64)) {
                out($bits(*self) as u64);
            }
        }
    )*};
}

leaf_types! {
    bool: LayoutKind::Scalar(Scalar::Bool), u8::from;
    u8: LayoutKind::Scalar(Scalar::U8), u8::from;
    u16: LayoutKind::Scalar(Scalar::U16), u16::from;
    u32: LayoutKind::Scalar(Scalar::U32), u32::from;
    u64: LayoutKind::Scalar(Scalar::U64), u64::from;
    usize: LayoutKind::Scalar(Scalar::U64), usize::from;
    i8: LayoutKind::Scalar(Scalar::I8), i8::cast_unsigned;
    i16: LayoutKind::Scalar(Scalar::I16), i16::cast_unsigned;
    i32: LayoutKind::Scalar(Scalar::I32), i32::cast_unsigned;
    i64: LayoutKind::Scalar(Scalar::I64), i64::cast_unsigned;
    isize: LayoutKind::Scalar(Scalar::I64), isize::cast_unsigned;
    f32: LayoutKind::Scalar(Scalar::F32), f32::to_bits;
    f64: LayoutKind::Scalar(Scalar::F64), f64::to_bits;
    char: LayoutKind::Struct(shapes::CHAR, &[Field::of::<u32>(0)]), u32::from;
    f16: LayoutKind::Struct(shapes::F16, &[Field::of::<u16>(0)]), f16::to_bits;
    bf16: LayoutKind::Struct(shapes::BF16, &[Field::of::<u16>(0)]), bf16::to_bits;
}

macro_rules! wide_integers {
    ($($ty:ident $shape:ident $high:ident;)*) => {$(
        // SAFETY: the host is little-endian. The high word is listed first, so that the order of the
        // fields is that of the numbers.
        unsafe impl DeviceType for $ty {
            const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>(LayoutKind::Struct(
                shapes::$shape,
                &[Field::of::<$high>(8), Field::of::<u64>(0)],
            ));

            #[inline]
            fn __leaves(&self, out: &mut impl FnMut(u64)) {
                out((*self >> 64) as u64);
                out(*self as u64);
            }
        }
    )*};
}

wide_integers! {
    u128 U128 u64;
    i128 I128 i64;
}

macro_rules! nonzero_integers {
    ($($ty:ty)*) => {$(
        // SAFETY: std gives it the layout of its integer.
        unsafe impl DeviceType for NonZero<$ty> {
            const __TYPE: &'static TypeLayout = &TypeLayout {
                is_nonzero: true,
                ..*<$ty>::__TYPE
            };

            #[inline]
            fn __leaves(&self, out: &mut impl FnMut(u64)) {
                self.get().__leaves(out);
            }
        }
    )*};
}

nonzero_integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

// SAFETY: an array's elements lie one after another.
unsafe impl<T: DeviceType, const N: usize> DeviceType for [T; N] {
    const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>(LayoutKind::Array(T::__TYPE, N));

    fn __leaves(&self, out: &mut impl FnMut(u64)) {
        self.iter().for_each(|element| element.__leaves(out));
    }

    fn __decode(bytes: &[u8]) -> Self {
        let size = T::__TYPE.size;
        std::array::from_fn(|index| T::__decode(&bytes[index * size..][..size]))
    }
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt)*))*) => {$(
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<$($ty: DeviceType),*> DeviceType for ($($ty,)*) {
            const __TYPE: &'static TypeLayout =
                &TypeLayout::of::<Self>(LayoutKind::Tuple(&lay_out([$(Field::of::<$ty>(offset_of!(Self, $index))),*])));

            fn __leaves(&self, _out: &mut impl FnMut(u64)) {
                $(self.$index.__leaves(_out);)*
            }

            #[allow(clippy::unused_unit, reason = "one of the tuples is empty")]
            fn __decode(bytes: &[u8]) -> Self {
                let mut _fields = Decoder::of::<Self>(bytes);
                ($(_fields.field::<$ty>(),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}

impl<T: ?Sized> Shaped for PhantomData<T> {
    const SHAPE: &'static TypeShape = shapes::PHANTOM;
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> DeviceType for PhantomData<T> {
    const __TYPE: &'static TypeLayout =
        &TypeLayout::of::<Self>(LayoutKind::Struct(Self::SHAPE, &[]));

    fn __leaves(&self, _: &mut impl FnMut(u64)) {}
}

macro_rules! ranges {
    ($($ty:ident $shape:ident)*) => {$(
        impl<T> Shaped for std::ops::$ty<T> {
            const SHAPE: &'static TypeShape = shapes::$shape;
        }
    )*};
}

ranges!(Range RANGE RangeFrom RANGE_FROM RangeTo RANGE_TO RangeToInclusive RANGE_TO_INCLUSIVE);

fn leaves_or_zeros<T: DeviceType>(value: Option<&T>, out: &mut impl FnMut(u64)) {
    match value {
        Some(value) => value.__leaves(out),
        None => T::__TYPE.zero_leaves(out),
    }
}

impl<T> Shaped for Option<T> {
    const SHAPE: &'static TypeShape = shapes::OPTION;

    fn variant(&self) -> usize {
        self.is_some().into()
    }

    fn sample(position: usize) -> Option<Self> {
        (position == 0).then_some(None)
    }
}

// SAFETY: it claims nothing about the host's layout.
unsafe impl<T: DeviceType> DeviceType for Option<T> {
    const __TYPE: &'static TypeLayout = &TypeLayout {
        as_on_host: false,
        ..TypeLayout::packed(LayoutKind::Enum {
            shape: Self::SHAPE,
            tag: Some(Scalar::U8),
            variants: &[&[], &c_fields(1, [T::__TYPE])],
        })
    };

    fn __decode(bytes: &[u8]) -> Self {
        let mut fields = Decoder::of::<Self>(bytes);
        (fields.variant == 1).then(|| fields.field())
    }

    fn __leaves(&self, out: &mut impl FnMut(u64)) {
        out(self.variant() as u64);
        leaves_or_zeros(self.as_ref(), out);
    }
}

impl<T, E> Shaped for Result<T, E> {
    const SHAPE: &'static TypeShape = shapes::RESULT;

    fn variant(&self) -> usize {
        self.is_err().into()
    }
}

// SAFETY: with no tag, it claims no layout.
unsafe impl<T: DeviceType, E: DeviceType> DeviceType for Result<T, E> {
    const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>(LayoutKind::Enum {
        shape: Self::SHAPE,
        tag: None,
        variants: &[&[Field::of::<T>(0)], &[Field::of::<E>(0)]],
    });

    fn __leaves(&self, out: &mut impl FnMut(u64)) {
        out(self.variant() as u64);
        leaves_or_zeros(self.as_ref().ok(), out);
        leaves_or_zeros(self.as_ref().err(), out);
    }
}

impl Shaped for Ordering {
    const SHAPE: &'static TypeShape = shapes::ORDERING;

    fn variant(&self) -> usize {
        (*self as i8 + 1) as usize
    }

    fn sample(position: usize) -> Option<Self> {
        Some(position.cmp(&1))
    }
}

// SAFETY: std declares it `repr(i8)`.
unsafe impl DeviceType for Ordering {
    const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>(LayoutKind::Enum {
        shape: Self::SHAPE,
        tag: Some(Scalar::I8),
        variants: &[&[], &[], &[]],
    });

    fn __leaves(&self, out: &mut impl FnMut(u64)) {
        out(self.variant() as u64);
    }
}

impl Shaped for atomic::Ordering {
    const SHAPE: &'static TypeShape = shapes::MEMORY_ORDER;

    fn variant(&self) -> usize {
        match self {
            Self::Relaxed => 0,
            Self::Release => 1,
            Self::Acquire => 2,
            Self::AcqRel => 3,
            _ => 4,
        }
    }

    fn sample(position: usize) -> Option<Self> {
        use atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
        Some([Relaxed, Release, Acquire, AcqRel, SeqCst][position])
    }
}

// SAFETY: with no tag, it claims no layout.
unsafe impl DeviceType for atomic::Ordering {
    const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>(LayoutKind::Enum {
        shape: Self::SHAPE,
        tag: None,
        variants: &[&[], &[], &[], &[], &[]],
    });

    fn __leaves(&self, out: &mut impl FnMut(u64)) {
        out(self.variant() as u64);
    }
}
