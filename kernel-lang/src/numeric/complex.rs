//! `Complex` of the `num-complex` crate: its layout, operators and common methods.
//!
//! Each result has the roundings and the special cases of that crate's own.

use num_complex::Complex;
use num_traits::{NumAssign, One as _, Zero as _};

use crate::ops::{DeviceOne, DevicePartialEq, DeviceZero};
use crate::quote::Fact;
use crate::types::{Decoder, Field, LayoutKind, Shaped, TypeLayout, TypeShape, VariantShape};
use crate::{DeviceType, device};

const SHAPE: &TypeShape = &TypeShape::builtin(&[VariantShape::new("Complex", &["re", "im"], 0)]);

impl<T> Shaped for Complex<T> {
    const SHAPE: &'static TypeShape = SHAPE;
}

// SAFETY: num-complex declares it `repr(C)`, with these two fields.
unsafe impl<T: DeviceType> DeviceType for Complex<T> {
    const __TYPE: &'static TypeLayout = &TypeLayout::of::<Self>(LayoutKind::Struct(
        SHAPE,
        &[Field::of::<T>(0), Field::of::<T>(size_of::<T>())],
    ));

    fn __leaves(&self, out: &mut impl FnMut(u64)) {
        self.re.__leaves(out);
        self.im.__leaves(out);
    }

    fn __decode(bytes: &[u8]) -> Self {
        let mut fields = Decoder::of::<Self>(bytes);
        Self::new(fields.field(), fields.field())
    }
}

impl<T: DevicePartialEq> DevicePartialEq for Complex<T> {
    const DEVICE_EQ: Fact = Fact::Parts(&[T::DEVICE_EQ, T::DEVICE_EQ]);
}

#[device(foreign = ComplexConstructor)]
impl<T> Complex<T> {
    fn new(re: T, im: T) -> Complex<T> {
        Complex { re, im }
    }
}

#[device(foreign = ComplexMethods)]
impl<T: num_traits::Float> Complex<T> {
    fn i() -> Complex<T> {
        Complex::new(T::zero(), T::one())
    }

    fn cis(phase: T) -> Complex<T> {
        let (sine, cosine) = phase.sin_cos();
        Complex::new(cosine, sine)
    }

    fn from_polar(radius: T, phase: T) -> Complex<T> {
        Complex::cis(phase).scale(radius)
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn conj(&self) -> Complex<T> {
        Complex::new(self.re, -self.im)
    }

    fn scale(&self, factor: T) -> Complex<T> {
        Complex::new(self.re * factor, self.im * factor)
    }

    fn unscale(&self, divisor: T) -> Complex<T> {
        Complex::new(self.re / divisor, self.im / divisor)
    }

    fn inv(&self) -> Complex<T> {
        self.conj().unscale(self.norm_sqr())
    }

    fn powu(&self, exponent: u32) -> Complex<T> {
        let (mut product, mut square) = (None, *self);
        for bit in 0..32 - exponent.leading_zeros() {
            if exponent >> bit & 1 == 1 {
                product = Some(product.map_or(square, |earlier| earlier * square));
            }
            square = square * square;
        }
        product.unwrap_or(Complex::new(T::one(), T::zero()))
    }

    fn powi(&self, exponent: i32) -> Complex<T> {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }

    fn powf(self, exponent: T) -> Complex<T> {
        match exponent.is_zero() {
            true => Complex::new(T::one(), T::zero()),
            false => Complex::from_polar(self.norm().powf(exponent), self.arg() * exponent),
        }
    }

    fn powc(self, exponent: Complex<T>) -> Complex<T> {
        match exponent.is_zero() {
            true => Complex::new(T::one(), T::zero()),
            false => (exponent * self.ln()).exp(),
        }
    }

    fn exp(self) -> Complex<T> {
        let (re, im) = (self.re, self.im);
        if re == T::neg_infinity() && !im.is_finite() {
            Complex::new(T::zero(), T::zero())
        } else if re == T::infinity() && !im.is_finite() {
            Complex::new(re, T::nan())
        } else if (re == T::infinity() || re.is_nan()) && im.is_zero() {
            self
        } else {
            Complex::from_polar(re.exp(), im)
        }
    }

    fn ln(self) -> Complex<T> {
        Complex::new(self.norm().ln(), self.arg())
    }

    fn sqrt(self) -> Complex<T> {
        let (re, im, two) = (self.re, self.im, T::one() + T::one());
        if im.is_zero() && re.is_sign_positive() {
            Complex::new(re.sqrt(), im)
        } else if im.is_zero() {
            Complex::new(T::zero(), (-re).sqrt().copysign(im))
        } else if re.is_zero() {
            let part = (im.abs() / two).sqrt();
            Complex::new(part, part.copysign(im))
        } else {
            Complex::from_polar(self.norm().sqrt(), self.arg() / two)
        }
    }

    fn sin(self) -> Complex<T> {
        let (sine, cosine) = self.re.sin_cos();
        Complex::new(sine * self.im.cosh(), cosine * self.im.sinh())
    }

    fn cos(self) -> Complex<T> {
        let (sine, cosine) = self.re.sin_cos();
        Complex::new(cosine * self.im.cosh(), -sine * self.im.sinh())
    }

    fn tan(self) -> Complex<T> {
        let double = self + self;
        let (sine, cosine) = double.re.sin_cos();
        Complex::new(sine, double.im.sinh()).unscale(cosine + double.im.cosh())
    }

    fn sinh(self) -> Complex<T> {
        swapped(swapped(self).sin())
    }

    fn cosh(self) -> Complex<T> {
        swapped(self).cos().conj()
    }

    fn tanh(self) -> Complex<T> {
        swapped(swapped(self).tan())
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }

    fn is_infinite(self) -> bool {
        !self.is_finite() & !self.is_nan()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }
}

#[device]
fn swapped<T: num_traits::Float>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.im, z.re)
}

/// A row is an operator on two complex numbers, on a complex and a real one, and on a real and a complex one.
macro_rules! operators {
    ($($op:ident $method:ident $assign:ident $update:ident $sign:tt |$a:ident, $b:ident| $both:expr, $right:expr, $left:expr;)*) => {$(
        operators!(@binary [T: num_traits::Float] $op $method $sign, Complex<T>, Complex<T>, Complex<T>, |$a, $b| $both);
        operators!(@binary [T: num_traits::Float] $op $method $sign, Complex<T>, T, Complex<T>, |$a, $b| $right);
        operators!(@binary [] $op $method $sign, f32, Complex<f32>, Complex<f32>, |$a, $b| $left);
        operators!(@binary [] $op $method $sign, f64, Complex<f64>, Complex<f64>, |$a, $b| $left);
        operators!(@assign $assign $update $sign, Complex<T>);
        operators!(@assign $assign $update $sign, T);
    )*};
    (@binary $generics:tt $op:ident $method:ident $sign:tt, $left:ty, $right:ty, $out:ty, |$a:ident, $b:ident| $body:expr) => {
        operators!(@one $generics $op $method, $left, $right, $out, |$a, $b| $body);
        operators!(@one $generics $op $method, $left, &$right, $out, |a, b| a $sign *b);
        operators!(@one $generics $op $method, &$left, $right, $out, |a, b| *a $sign b);
        operators!(@one $generics $op $method, &$left, &$right, $out, |a, b| *a $sign *b);
    };
    (@one [$($generics:tt)*] $op:ident $method:ident, $left:ty, $right:ty, $out:ty, |$a:ident, $b:ident| $body:expr) => {
        #[device(foreign)]
        impl<$($generics)*> $op<$right> for $left {
            type Output = $out;

            fn $method(self, $b: $right) -> $out {
                let $a = self;
                $body
            }
        }
    };
    (@assign $op:ident $method:ident $sign:tt, $right:ty) => {
        #[device(foreign)]
        impl<T: num_traits::Float + NumAssign> $op<$right> for Complex<T> {
            fn $method(&mut self, other: $right) {
                *self = *self $sign other;
            }
        }
    };
}

operators! {
    Add add AddAssign add_assign + |a, b|
        Complex::new(a.re + b.re, a.im + b.im),
        Complex::new(a.re + b, a.im),
        b + a;
    Sub sub SubAssign sub_assign - |a, b|
        Complex::new(a.re - b.re, a.im - b.im),
        Complex::new(a.re - b, a.im),
        Complex::new(a, 0.0) - b;
    Mul mul MulAssign mul_assign * |a, b|
        Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re),
        a.scale(b),
        b.scale(a);
    Div div DivAssign div_assign / |a, b|
        (a * b.conj()).unscale(b.norm_sqr()),
        a.unscale(b),
        Complex::new(a * b.re / b.norm_sqr(), 0.0 - a * b.im / b.norm_sqr());
}

#[device(foreign)]
impl<T: num_traits::Float> Neg for Complex<T> {
    type Output = Complex<T>;

    fn neg(self) -> Complex<T> {
        Complex::new(-self.re, -self.im)
    }
}

#[device(foreign)]
impl<T: num_traits::Float> From<T> for Complex<T> {
    fn from(re: T) -> Complex<T> {
        Complex::new(re, T::zero())
    }
}

#[device(foreign)]
impl<T: num_traits::Float> num_traits::Zero for Complex<T> {
    fn zero() -> Complex<T> {
        Complex::new(T::zero(), T::zero())
    }

    fn is_zero(&self) -> bool {
        self.re.is_zero() & self.im.is_zero()
    }
}

#[device(foreign)]
impl<T: num_traits::Float> num_traits::One for Complex<T> {
    fn one() -> Complex<T> {
        Complex::new(T::one(), T::zero())
    }
}

macro_rules! folds {
    ($($fold:ident $method:ident $identity:ident $sign:tt;)*) => {$(
        #[device(foreign)]
        impl<T: num_traits::Float> $fold for Complex<T> {
            fn $method<I: Iterator<Item = Complex<T>>>(numbers: I) -> Complex<T> {
                numbers.fold(Complex::$identity(), |total, number| total $sign number)
            }
        }

        #[device(foreign)]
        impl<'a, T: num_traits::Float> $fold<&'a Complex<T>> for Complex<T> {
            fn $method<I: Iterator<Item = &'a Complex<T>>>(numbers: I) -> Complex<T> {
                numbers.copied().$method()
            }
        }
    )*};
}

folds! {
    Sum sum zero +;
    Product product one *;
}
