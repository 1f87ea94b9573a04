//! The types and helpers that generated functions use.

// Which of them are used depends on the seeds.
#![allow(dead_code)]

use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType, PartialEq)]
pub struct Pair {
    pub a: i16,
    pub b: u64,
}

#[derive(Clone, Copy, DeviceType)]
pub struct Nest {
    pub pair: Pair,
    pub x: f32,
    pub bytes: [u8; 3],
    pub on: bool,
}

#[derive(Clone, Copy, DeviceType, PartialEq)]
pub enum Shape {
    Dot,
    Line(i32),
    Rect { w: u8, h: i64 },
    Both(Pair, bool),
}

#[derive(Clone, Copy, DeviceType, PartialEq)]
#[repr(i8)]
pub enum Level {
    Low = -3,
    Middle,
    High = 100,
}

pub const TABLE: [i32; 5] = [7, -1, i32::MAX, 0, i32::MIN];

#[device]
impl Pair {
    pub fn bump(&mut self, by: u64) -> i16 {
        self.b += by;
        self.a ^= self.b as i16;
        self.a
    }
}

#[device]
impl std::ops::Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            a: self.a + other.a,
            b: self.b * 3 + other.b,
        }
    }
}

/// A value that can be folded into a hash.
#[device]
pub trait Seen: DeviceType + Copy {
    fn word(self) -> u64;
}

macro_rules! seen_by_cast {
    ($($ty:ty)*) => {$(
        #[device]
        impl Seen for $ty {
            fn word(self) -> u64 {
                self as u64
            }
        }
    )*};
}
seen_by_cast!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize bool Level);

#[device]
impl Seen for f32 {
    fn word(self) -> u64 {
        if self.is_nan() {
            1
        } else {
            self.to_bits() as u64
        }
    }
}

#[device]
impl Seen for f64 {
    fn word(self) -> u64 {
        if self.is_nan() { 1 } else { self.to_bits() }
    }
}

#[device]
impl Seen for Pair {
    fn word(self) -> u64 {
        mix(self.a.word(), self.b)
    }
}

#[device]
impl Seen for Nest {
    fn word(self) -> u64 {
        ((self.pair, self.x), (self.bytes, self.on)).word()
    }
}

#[device]
impl Seen for Shape {
    fn word(self) -> u64 {
        match self {
            Self::Dot => 1,
            Self::Line(n) => mix(2, n.word()),
            Self::Rect { w, h } => mix(3, (w, h).word()),
            Self::Both(pair, on) => mix(4, (pair, on).word()),
        }
    }
}

#[device]
impl<T: Seen> Seen for Option<T> {
    fn word(self) -> u64 {
        match self {
            Some(value) => mix(5, value.word()),
            None => 6,
        }
    }
}

#[device]
impl<A: Seen, B: Seen> Seen for (A, B) {
    fn word(self) -> u64 {
        mix(self.0.word(), self.1.word())
    }
}

#[device]
impl<T: Seen, const N: usize> Seen for [T; N] {
    fn word(self) -> u64 {
        let mut hash = 7;
        for element in self {
            hash = mix(hash, element.word());
        }
        hash
    }
}

#[device]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ hash >> 29) * 0x0100_0193 + word + 1
}

/// Folds `value` into `hash`, so that both it and the order of evaluation show.
#[device]
pub fn see<T: Seen>(value: T, hash: &mut u64) -> T {
    *hash = mix(*hash, value.word());
    value
}

#[device]
pub fn put<T: Seen>(value: T, place: &mut T) -> T {
    let old = *place;
    *place = value;
    old
}

#[device]
pub fn twice<T: Seen>(value: T, f: impl Fn(T) -> T) -> T {
    f(f(value))
}

// Devices may flush denormals, so a product that is on its way there becomes a zero of its sign.

#[device]
pub fn tame_f32(x: f32) -> f32 {
    if x.abs() < 1e-12 { x * 0.0 } else { x }
}

#[device]
pub fn tame_f64(x: f64) -> f64 {
    if x.abs() < 1e-12 { x * 0.0 } else { x }
}

/// The value of the item `distance` further on in the work-group, by way of shared memory.
#[device]
pub fn exchange(value: u64, distance: usize) -> u64 {
    let words = shared_slice::<u64>(local_linear_range());
    words[local_linear_id()] = value;
    barrier();
    words[(local_linear_id() + distance) % local_linear_range()]
}

/// A few generated functions, which one kernel runs. `x` has the bits of their float.
#[device]
pub trait Batch {
    fn call(function: usize, a: u64, b: u64, c: u64, x: u64, h: &mut u64);
}
