//! Structs, enums, arrays, tables, `Option` and `Result`.

use std::cmp::Ordering;

use lanefold::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Point {
    x: u32,
    y: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceType)]
#[repr(u8)]
enum Shape {
    Empty,
    Dot(Point),
    Line {
        from: Point,
        length: u64,
        bold: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceType)]
#[repr(i16)]
enum Level {
    High = 300,
    Low = -2,
    Lower,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
enum Either<L, R> {
    Left(L),
    Right(R),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Small(u32);

#[device]
impl From<u32> for Small {
    fn from(n: u32) -> Self {
        Self(n + 1)
    }
}

const SQUARES: [u32; 12] = [0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121];
const PRIMES: &[u8] = &[2, 3, 5, 7, 11, 13];
const ORIGIN: Point = Point { x: 0, y: 0 };
static SHAPES: [Shape; 5] = [
    Shape::Empty,
    Shape::Dot(Point { x: 1, y: 2 }),
    Shape::Line {
        from: ORIGIN,
        length: 1 << 40,
        bold: true,
    },
    Shape::Dot(ORIGIN),
    Shape::Empty,
];

#[device]
fn shape(a: u32, b: u32) -> Shape {
    match a % 3 {
        0 => Shape::Empty,
        1 => Shape::Dot(Point { y: b, x: a }),
        _ => Shape::Line {
            bold: b > 5,
            from: Point {
                x: b,
                ..Default::default()
            },
            length: a.into(),
        },
    }
}

#[device]
fn even(n: u32) -> Result<u32, u32> {
    if n % 2 == 0 { Ok(n) } else { Err(n) }
}

#[device]
fn sum_of_evens(a: u32, b: u32) -> Result<u32, Small> {
    Ok(even(a)? + even(b)?)
}

#[device]
fn prime_product(a: u32, b: u32) -> Option<u32> {
    Some(u32::from(*PRIMES.get(a as usize)?) * *PRIMES.get(b as usize..)?.first()? as u32)
}

cases! { aggregates:
    fn enums_are_stored(a, b) -> (Shape, Either<u8, f64>, Level) {
        let level = [Level::High, Level::Low, Level::Lower, Level::Zero][b as usize % 4];
        (shape(a, b), if a < b { Either::Left(a as u8) } else { Either::Right(b as f64) }, level)
    }
    fn enums_change_in_place(a, b) -> Shape {
        let mut shape = shape(a, b);
        match &mut shape {
            Shape::Dot(Point { x, .. }) | Shape::Line { from: Point { y: x, .. }, bold: true, .. } => *x += 50,
            Shape::Line { length, .. } => *length <<= 33,
            empty => *empty = SHAPES[b as usize % 5],
        }
        shape
    }
    fn discriminants(a, _b) -> (i32, bool) {
        let level = if a < 4 { Level::High } else if a < 8 { Level::Lower } else { Level::Zero };
        (level as i32, level > Level::Zero)
    }
    fn derived_comparisons(a, b) -> [bool; 6] {
        let (p, q) = (Point { x: a / 4, y: b }, Point { x: b / 4, y: a });
        let (s, t) = (shape(a, b), shape(b, a));
        [p == q, p < q, p.max(q) == p, s != t, s <= t, matches!(p, ORIGIN)]
    }
    fn std_comparisons(a, b) -> ([bool; 4], Ordering) {
        let nan = if a == 0 { f32::NAN } else { 1.0 };
        let slices = SQUARES[..a as usize] < SQUARES[..b as usize];
        ([(a, nan) >= (b, 1.0), Some(a) > None, [a, b] == [b, a], slices], a.cmp(&b).reverse())
    }
    fn tables(a, b) -> (u32, u8, Shape) {
        let local = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [0, 0, 0], [5, 5, 5]];
        (SQUARES[a as usize] + local[a as usize % 5][b as usize % 3], PRIMES[b as usize / 2], SHAPES[a as usize % 5])
    }
    fn arrays_are_values(a, b) -> ([[u32; 3]; 2], u32) {
        let mut grid = [[a; 3]; 2];
        let before = grid;
        grid[a as usize % 2][b as usize % 3] = 77;
        grid[0] = grid[1].map(|n| n + 1);
        (grid, before[a as usize % 2][b as usize % 3])
    }
    fn long_arrays(a, b) -> u32 {
        let mut counts = [a; 300];
        counts[b as usize * 20] += 5;
        let copy = counts;
        counts[40] = 1000;
        let ramp: [u32; 260] = std::array::from_fn(|i| i as u32 * b + copy[i]);
        ramp[a as usize * 20] + counts[b as usize * 4]
    }
    fn arrays_of_options(a, b) -> u32 {
        let mut slots = [None; 6];
        for i in 0..a {
            let slot = &mut slots[(i * b) as usize % 6];
            *slot = Some(match *slot { Some((n, _)) => (n + i, true), None => (i, false) });
        }
        slots.iter().map(|slot| slot.map_or(1, |(n, again)| n * 2 + again as u32)).sum()
    }
    fn a_variant_appears_late_in_a_loop(a, b) -> u32 {
        let (mut best, mut previous) = (None, None);
        for i in 0..a {
            if let Some(p) = previous && best.is_none_or(|best| p > best) { best = previous; }
            previous = Some(i * b % 7);
        }
        best.unwrap_or(99)
    }
    fn question_marks(a, b) -> (u32, u32) {
        let sum = match sum_of_evens(a, b) { Ok(n) => n, Err(Small(n)) => n + 100 };
        (sum, prime_product(a, b).unwrap_or_default())
    }
    fn option_methods(a, b) -> [u32; 4] {
        let (mut x, y) = (even(a).ok(), even(b).err());
        let first = x.filter(|n| *n > 2).or(y).and_then(|n| even(n / 2).ok()).map(Some).unwrap_or(None);
        let both = x.zip(y).map_or_else(|| 7, |(p, q)| p * q);
        let old = x.take().xor(y).ok_or(5u32).map_err(|e| e + 1).unwrap_or_else(|e| e);
        [first.unwrap_or(1), both, old, *x.get_or_insert(b)]
    }
    fn renamed_variants(a, _b) -> u32 {
        use Option::{None as Nothing, Some as Just};
        match if a > 4 { Just(a) } else { Nothing } { Just(n) => n, Nothing => 1 }
    }
}
