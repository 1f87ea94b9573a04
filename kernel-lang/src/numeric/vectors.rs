//! glam's `f32` vectors: their layout, operators and common methods.
//!
//! glam's own rounding depends on the host's instruction set. Where it does, these follow x86-64.

use std::ops::{Add, Div, Mul, Sub};

use glam::{Vec2, Vec3, Vec3A, Vec4};

use crate::lower::{Flow, Lowering, Val};
use crate::types::{Field, LayoutKind, Shaped, TypeLayout, TypeShape, VariantShape};
use crate::{DeviceType, device};

/// Lowers the reading of an `F`'s scalars as a `T`.
fn regroup<F: DeviceType, T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let lanes = cx.flatten(F::__TYPE, &args[0])?;
    Ok(cx.unflatten(T::__TYPE, &lanes))
}

#[device]
#[intrinsic(regroup::<[f32; N], V>)]
fn pack<V: Vector<N>, const N: usize>(lanes: [f32; N]) -> V {
    V::__PACK(lanes)
}

#[device]
#[intrinsic(regroup::<V, [f32; N]>)]
fn unpack<V: Vector<N>, const N: usize>(vector: V) -> [f32; N] {
    V::__UNPACK(vector)
}

/// `f` of each pair of lanes.
#[device]
fn zip<V: Vector<N>, const N: usize>(a: V, b: V, f: impl Fn(f32, f32) -> f32) -> V {
    let (a, b) = (unpack(a), unpack(b));
    pack(std::array::from_fn(|i| f(a[i], b[i])))
}

/// `f` over all lanes. Four go as two pairs, `step` apart.
#[device]
fn across<V: Vector<N>, const N: usize>(v: V, step: usize, f: impl Fn(f32, f32) -> f32) -> f32 {
    let v = unpack(v);
    match N {
        2 => f(v[0], v[1]),
        3 => f(f(v[0], v[1]), v[N - 1]),
        _ => f(f(v[0], v[step]), f(v[3 - step], v[N - 1])),
    }
}

/// The companion functions of the methods that all four vectors have.
#[device(foreign)]
pub trait Vector<const N: usize>:
    DeviceType
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f32, Output = Self>
    + Div<f32, Output = Self>
{
    /// glam's `from_array`.
    const __PACK: fn([f32; N]) -> Self;
    /// glam's `to_array`.
    const __UNPACK: fn(Self) -> [f32; N];

    fn from_array(lanes: [f32; N]) -> Self {
        pack(lanes)
    }

    fn to_array(&self) -> [f32; N] {
        unpack(*self)
    }

    fn splat(value: f32) -> Self {
        pack([value; N])
    }

    fn map(self, f: impl Fn(f32) -> f32) -> Self {
        pack(unpack(self).map(f))
    }

    fn abs(self) -> Self {
        self.map(f32::abs)
    }

    fn floor(self) -> Self {
        self.map(f32::floor)
    }

    fn ceil(self) -> Self {
        self.map(f32::ceil)
    }

    fn trunc(self) -> Self {
        self.map(f32::trunc)
    }

    fn fract(self) -> Self {
        self.map(f32::fract)
    }

    fn signum(self) -> Self {
        self.map(f32::signum)
    }

    fn recip(self) -> Self {
        self.map(f32::recip)
    }

    fn exp(self) -> Self {
        self.map(f32::exp)
    }

    fn powf(self, exponent: f32) -> Self {
        self.map(|x| x.powf(exponent))
    }

    fn min(self, other: Self) -> Self {
        zip(self, other, |a, b| if a < b { a } else { b })
    }

    fn max(self, other: Self) -> Self {
        zip(self, other, |a, b| if a > b { a } else { b })
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        self.max(min).min(max)
    }

    fn min_element(self) -> f32 {
        across(self, 1, f32::min)
    }

    fn max_element(self) -> f32 {
        across(self, 1, f32::max)
    }

    fn element_sum(self) -> f32 {
        across(self, 1, |a, b| a + b)
    }

    fn element_product(self) -> f32 {
        across(self, 1, |a, b| a * b)
    }

    fn is_finite(self) -> bool {
        unpack(self).iter().all(|x| x.is_finite())
    }

    fn is_nan(self) -> bool {
        unpack(self).iter().any(|x| x.is_nan())
    }

    fn dot(self, other: Self) -> f32 {
        across(self * other, 2, |a, b| a + b)
    }

    fn length_squared(self) -> f32 {
        self.dot(self)
    }

    fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    fn length_recip(self) -> f32 {
        self.length().recip()
    }

    fn distance_squared(self, other: Self) -> f32 {
        (self - other).length_squared()
    }

    fn distance(self, other: Self) -> f32 {
        (self - other).length()
    }

    fn normalize(self) -> Self {
        if const { size_of::<Self>() == 16 } {
            self / self.length()
        } else {
            self * self.length_recip()
        }
    }

    fn try_normalize(self) -> Option<Self> {
        let factor = self.length_recip();
        if factor.is_finite() && factor > 0.0 {
            Some(self * factor)
        } else {
            None
        }
    }

    fn normalize_or(self, fallback: Self) -> Self {
        self.try_normalize().unwrap_or(fallback)
    }

    fn normalize_or_zero(self) -> Self {
        self.normalize_or(pack([0.0; N]))
    }

    fn lerp(self, other: Self, share: f32) -> Self {
        self * (1.0 - share) + other * share
    }

    fn midpoint(self, other: Self) -> Self {
        (self + other) * 0.5
    }

    fn reflect(self, normal: Self) -> Self {
        self - normal * (2.0 * self.dot(normal))
    }
}

macro_rules! operators {
    ($ty:ident: $($op:ident $method:ident $assign:ident $assign_method:ident $sign:tt,)*) => {$(
        operators!(@binary $op $method, $ty, $ty, $ty, |a, b| zip(a, b, |a, b| a $sign b));
        operators!(@binary $op $method, $ty, f32, $ty, |a, b| a $sign $ty::splat(b));
        operators!(@binary $op $method, f32, $ty, $ty, |a, b| $ty::splat(a) $sign b);
        operators!(@assign $assign $assign_method $sign, $ty, $ty);
        operators!(@assign $assign $assign_method $sign, $ty, f32);
    )*};
    (@binary $op:ident $method:ident, $left:ty, $right:ty, $out:ty, |$a:ident, $b:ident| $body:expr) => {
        #[device(foreign)]
        impl $op<$right> for $left {
            type Output = $out;

            fn $method(self, $b: $right) -> $out {
                let $a = self;
                $body
            }
        }
    };
    (@assign $op:ident $method:ident $sign:tt, $left:ty, $right:ty) => {
        #[device(foreign)]
        impl $op<$right> for $left {
            fn $method(&mut self, other: $right) {
                *self = *self $sign other;
            }
        }
    };
}

macro_rules! vectors {
    ($($ty:ident $count:literal $methods:ident [$($lane:ident $offset:literal),*] { $($own:tt)* })*) => {$(
        impl Shaped for $ty {
            const SHAPE: &'static TypeShape =
                &TypeShape::builtin(&[VariantShape::new(stringify!($ty), &[$(stringify!($lane)),*], 0)]);
        }

        // SAFETY: glam lays the lanes out in order from the start, with and without SIMD.
        unsafe impl DeviceType for $ty {
            const __TYPE: &'static TypeLayout =
                &TypeLayout::of::<Self>(LayoutKind::Struct(Self::SHAPE, &[$(Field::of::<f32>($offset)),*]));

            fn __leaves(&self, out: &mut impl FnMut(u64)) {
                self.to_array().__leaves(out);
            }
        }

        #[device(foreign)]
        impl Vector<$count> for $ty {
            const __PACK: fn([f32; $count]) -> Self = $ty::from_array;
            const __UNPACK: fn(Self) -> [f32; $count] = |vector: Self| vector.to_array();
        }

        #[device(foreign = $methods)]
        impl $ty {
            fn new($($lane: f32),*) -> $ty {
                pack([$($lane),*])
            }

            $($own)*
        }

        operators! { $ty:
            Add add AddAssign add_assign +,
            Sub sub SubAssign sub_assign -,
            Mul mul MulAssign mul_assign *,
            Div div DivAssign div_assign /,
        }

        #[device(foreign)]
        impl Neg for $ty {
            type Output = $ty;

            fn neg(self) -> $ty {
                self.map(|x| -x)
            }
        }

        #[device(foreign)]
        impl PartialEq for $ty {
            fn eq(&self, other: &$ty) -> bool {
                $((self.$lane == other.$lane))&*
            }
        }

        conversions! {
            [f32; $count] => $ty: |lanes| pack(lanes);
            $ty => [f32; $count]: |vector| unpack(vector);
        }
    )*};
}

#[device]
fn cross<V: Vector<3>>(a: V, b: V) -> V {
    let ([a, b, c], [x, y, z]) = (unpack(a), unpack(b));
    pack([b * z - y * c, c * x - z * a, a * y - x * b])
}

vectors! {
    Vec2 2 Vec2Methods [x 0, y 4] {
        fn extend(self, z: f32) -> Vec3 { Vec3::new(self.x, self.y, z) }
        fn perp(self) -> Vec2 { Vec2::new(-self.y, self.x) }
        fn perp_dot(self, other: Vec2) -> f32 { self.x * other.y - self.y * other.x }
    }
    Vec3 3 Vec3Methods [x 0, y 4, z 8] {
        fn extend(self, w: f32) -> Vec4 { Vec4::new(self.x, self.y, self.z, w) }
        fn truncate(self) -> Vec2 { Vec2::new(self.x, self.y) }
        fn cross(self, other: Vec3) -> Vec3 { cross(self, other) }
    }
    Vec3A 3 Vec3AMethods [x 0, y 4, z 8] {
        fn extend(self, w: f32) -> Vec4 { Vec4::new(self.x, self.y, self.z, w) }
        fn truncate(self) -> Vec2 { Vec2::new(self.x, self.y) }
        fn cross(self, other: Vec3A) -> Vec3A { cross(self, other) }
    }
    Vec4 4 Vec4Methods [x 0, y 4, z 8, w 12] {
        fn truncate(self) -> Vec3 { Vec3::new(self.x, self.y, self.z) }
    }
}

conversions! {
    Vec3 => Vec3A: |vector| pack(unpack(vector));
    Vec3A => Vec3: |vector| pack(unpack(vector));
}
