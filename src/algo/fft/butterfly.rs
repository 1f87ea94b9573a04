//! Transforms of a few elements, in registers.

use std::array::from_fn;
use std::f64::consts::FRAC_1_SQRT_2;

use num_complex::Complex;

use super::roots::literal;
use crate::prelude::*;

/// The greatest radix.
pub(super) const WIDEST: usize = 16;

/// The cosine and sine of `2π k / n` for `k` up to `n / 2`, where `n` is 3, 5 and 7.
const THIRDS: [[f64; 2]; 2] = [[1.0, 0.0], [-0.5, 0.866_025_403_784_438_6]];
const FIFTHS: [[f64; 2]; 3] = [
    [1.0, 0.0],
    [0.309_016_994_374_947_45, 0.951_056_516_295_153_5],
    [-0.809_016_994_374_947_5, 0.587_785_252_292_473_1],
];
const SEVENTHS: [[f64; 2]; 4] = [
    [1.0, 0.0],
    [0.623_489_801_858_733_5, 0.781_831_482_468_029_8],
    [-0.222_520_933_956_314_4, 0.974_927_912_181_823_6],
    [-0.900_968_867_902_419_1, 0.433_883_739_117_558_1],
];
/// The same of π/8.
const SIXTEENTH: [f64; 2] = [0.923_879_532_511_286_7, 0.382_683_432_365_089_8];

/// Transforms the first `radix` elements.
#[device]
pub(super) fn transform<T: num_traits::Float>(radix: usize, x: &mut [Complex<T>; WIDEST]) {
    match radix {
        2 => on_first(x, two),
        3 => on_first::<T, 3>(x, |x| odd(x, THIRDS)),
        4 => on_first(x, four),
        5 => on_first::<T, 5>(x, |x| odd(x, FIFTHS)),
        7 => on_first::<T, 7>(x, |x| odd(x, SEVENTHS)),
        8 => on_first::<T, 8>(x, |x| times_four(x, two)),
        _ => *x = times_four(*x, four),
    }
}

#[device]
fn on_first<T: num_traits::Float, const R: usize>(
    x: &mut [Complex<T>; WIDEST],
    transform: impl Fn([Complex<T>; R]) -> [Complex<T>; R],
) {
    let result = transform(from_fn(|r| x[r]));
    x[..R].copy_from_slice(&result);
}

/// `z * -i`.
#[device]
fn quarter_turn<T: num_traits::Float>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.im, -z.re)
}

/// `z * exp(-2πi k / 16)`, for `k` up to 11.
#[device]
fn turned<T: num_traits::Float>(z: Complex<T>, k: usize) -> Complex<T> {
    let [cosine, sine] = SIXTEENTH.map(literal::<T>);
    let z = match k % 4 {
        0 => z,
        1 => z * Complex::new(cosine, -sine),
        2 => (z + quarter_turn(z)).scale(literal(FRAC_1_SQRT_2)),
        _ => z * Complex::new(sine, -cosine),
    };
    match k / 4 {
        0 => z,
        1 => quarter_turn(z),
        _ => -z,
    }
}

#[device]
fn two<T: num_traits::Float>([a, b]: [Complex<T>; 2]) -> [Complex<T>; 2] {
    [a + b, a - b]
}

#[device]
fn four<T: num_traits::Float>([a, b, c, d]: [Complex<T>; 4]) -> [Complex<T>; 4] {
    let ([even, even_rest], [odd, odd_rest]) = (two([a, c]), two([b, d]));
    let odd_rest = quarter_turn(odd_rest);
    [
        even + odd,
        even_rest + odd_rest,
        even - odd,
        even_rest - odd_rest,
    ]
}

/// A transform of `R = 4 * M` elements, from those of 4 and of `M`.
#[device]
fn times_four<T: num_traits::Float, const R: usize, const M: usize>(
    x: [Complex<T>; R],
    inner: impl Fn([Complex<T>; M]) -> [Complex<T>; M],
) -> [Complex<T>; R] {
    let columns: [[Complex<T>; 4]; M] = from_fn(|j| four(from_fn(|r| x[j + M * r])));
    let rows: [[Complex<T>; M]; 4] =
        from_fn(|k| inner(from_fn(|j| turned(columns[j][k], j * k * WIDEST / R))));
    from_fn(|k| rows[k % 4][k / 4])
}

/// A transform of odd length. Elements `r` and `R - r` share their cosines and, but for the sign, their sines.
#[device]
fn odd<T: num_traits::Float, const R: usize, const HALF: usize>(
    x: [Complex<T>; R],
    circle: [[f64; 2]; HALF],
) -> [Complex<T>; R] {
    let mut y = [x[0]; R];
    for r in 1..HALF {
        y[0] = y[0] + (x[r] + x[R - r]);
    }
    for k in 1..HALF {
        let term = |r: usize| {
            let turns = r * k % R;
            let [cosine, sine] = circle[turns.min(R - turns)].map(literal::<T>);
            let sine = if turns < HALF { sine } else { -sine };
            ((x[r] + x[R - r]) * cosine, (x[r] - x[R - r]) * sine)
        };
        let (even, odd) = (2..HALF)
            .map(term)
            .fold(term(1), |a, b| (a.0 + b.0, a.1 + b.1));
        [y[k], y[R - k]] = two([x[0] + even, quarter_turn(odd)]);
    }
    y
}
