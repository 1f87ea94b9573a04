//! Functions, methods, traits, generics and operators.

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use lanefold::prelude::*;

mod geometry {
    use lanefold::prelude::*;

    #[device]
    pub fn area(width: u32, height: u32) -> u32 {
        self::inner::product([width, height])
    }

    pub mod inner {
        #[lanefold::device]
        pub const fn product<const N: usize>(factors: [u32; N]) -> u32 {
            let (mut result, mut i) = (1, 0);
            while i < N {
                result *= factors[i];
                i += 1;
            }
            result
        }
    }
}

use geometry::area as surface;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Complex<T>(T, T);

#[device]
impl<T: Copy + Add<Output = T>> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[device]
impl<T: Copy + Add<Output = T>> AddAssign for Complex<T> {
    fn add_assign(&mut self, other: Self) {
        *self = self.add(other);
    }
}

#[device]
impl<T: Neg<Output = T>> Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Complex(-self.0, -self.1)
    }
}

#[device]
impl Mul<&Complex<i32>> for i32 {
    type Output = Complex<i32>;

    fn mul(self, z: &Complex<i32>) -> Complex<i32> {
        Complex(self * z.0, self * z.1)
    }
}

#[device]
impl Sum for Complex<i32> {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Complex(1000, 0), Add::add)
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Matrix<const N: usize>([[u32; N]; N]);

#[device]
impl<const N: usize> Index<(usize, usize)> for Matrix<N> {
    type Output = u32;

    fn index(&self, (row, column): (usize, usize)) -> &Self::Output {
        &self.0[column % N][row % N]
    }
}

#[device]
impl<const N: usize> IndexMut<(usize, usize)> for Matrix<N> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        &mut self.0[column % N][row % N]
    }
}

/// Equal and ordered by its last bits alone.
#[derive(Clone, Copy, Debug, Eq, DeviceType)]
struct Modular(u32);

#[device]
impl PartialEq for Modular {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 4 == other.0 % 4
    }
}

#[device]
impl PartialOrd for Modular {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[device]
impl Ord for Modular {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0 % 4).cmp(&(other.0 % 4))
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, DeviceType)]
struct Tagged(Modular, bool);

#[device]
trait Monoid: Copy {
    const IDENTITY: Self;

    fn combine(self, other: Self) -> Self;

    fn power(self, n: u32) -> Self {
        (0..n).fold(Self::IDENTITY, |total, _| total.combine(self))
    }

    fn of_all(items: &[Self]) -> Self {
        items.iter().copied().fold(Self::IDENTITY, Self::combine)
    }
}

#[device]
impl Monoid for u32 {
    const IDENTITY: Self = 1;

    fn combine(self, other: Self) -> Self {
        self * other % 1009
    }
}

#[device]
impl<A: Monoid, B: Monoid> Monoid for (A, B) {
    const IDENTITY: Self = (A::IDENTITY, B::IDENTITY);

    fn combine(self, other: Self) -> Self {
        (self.0.combine(other.0), Monoid::combine(other.1, self.1))
    }

    fn power(self, n: u32) -> Self {
        (self.0.power(n), <B as Monoid>::power(self.1, n + 1))
    }
}

#[device]
trait Depth {
    fn depth(self) -> u32;
}

#[device]
impl Depth for &u32 {
    fn depth(self) -> u32 {
        *self + 1
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Counter {
    count: u32,
}

#[device]
impl Counter {
    const STEP: u32 = 3;

    fn new() -> Self {
        Self { count: 0 }
    }

    fn tick(&mut self) -> u32 {
        self.count += Self::STEP;
        self.count
    }

    /// Has the name of a method of `Ord`, and of `Iterator`.
    fn min<T: Into<u32>>(mut self, other: T) -> u32 {
        self.tick() + other.into()
    }
}

#[device]
fn twice<T>(x: &T) -> T
where
    T: Copy + Add<Output = T>,
{
    *x + *x
}

/// Hides the prelude's function of this name.
#[device]
fn group_id(n: u32) -> u32 {
    n + 5
}

/// Has the name of a crate.
#[device]
fn log(n: u32) -> u32 {
    n / 2
}

cases! { calls:
    fn across_modules(a, b) -> u32 {
        const BONUS: u32 = 4;
        #[device]
        fn local(n: u32) -> u32 { n + BONUS }
        surface(a, b) + geometry::inner::product::<3>([a, b, BONUS]) + local(a) + group_id(b) + log(a)
    }
    fn operators(a, b) -> (Complex<i32>, Complex<f32>, Complex<i32>) {
        let mut z = Complex(a as i32, b as i32);
        z += -twice(&z) + 5 * &z;
        (z, twice(&Complex(a as f32, 0.5)), (0..b as i32).map(|n| n * &z).sum())
    }
    fn own_indexing(a, b) -> u32 {
        let mut m = Matrix([[1, 2, 3], [4, 5, 6], [7, 8, 9]]);
        m[(a as usize, b as usize)] *= 10;
        m[(b as usize, 1)] + m.0[0][1]
    }
    fn own_comparisons(a, b) -> ([bool; 4], u32) {
        let (x, y) = (Modular(a), Modular(b));
        let tests = [x == y, x < y, Some([x]) != Some([y]), Tagged(x, true) == Tagged(y, true)];
        (tests, x.max(y).0 * 20 + std::cmp::min(x, y).0)
    }
    fn traits(a, b) -> (u32, (u32, u32), (u32, u32), u32) {
        (a.power(b), (a, b).power(2), Monoid::of_all(&[(a, 2), (b, 3)]), a.depth() + (&&b).depth())
    }
    fn methods(a, b) -> (u32, u32) {
        let mut counter = Counter::new();
        for _ in 0..a { Counter::tick(&mut counter); }
        (counter.clone().min(b as u8), counter.count + Counter::new().tick() + b.clamp(2, 9))
    }
}
