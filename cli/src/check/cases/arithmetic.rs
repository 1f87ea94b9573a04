//! Arithmetic at the edges of each type.

use lanefold::{Result, prelude::*};

use super::{Outcome, with_feature};

/// Compares the device with the host on every pair of values. Groups of 19 leave a CPU some items
/// that fill no vector.
macro_rules! on_pairs {
    ($device:ident, $values:expr, |$x:ident, $y:ident: $ty:ty| -> $result:ty $body:block) => {{
        #[device]
        fn compute($x: $ty, $y: $ty) -> $result $body

        #[kernel]
        fn apply(pairs: &[[$ty; 2]], out: &mut [$result]) {
            let i = global_linear_id();
            out[i] = compute(pairs[i][0], pairs[i][1]);
        }

        let pairs = $values.map(|x| $values.map(|y| [x, y])).concat();
        let mut out = $device.zeros(pairs.len())?;
        let range = NdRange::new(pairs.len()).group(19);
        $device.launch(range, apply(&$device.upload(&pairs)?, &mut out))?;
        let expected = Vec::from_iter(pairs.iter().map(|&[x, y]| compute(x, y)));
        let at = |i: usize| format!("x = {:?} and y = {:?}", pairs[i][0], pairs[i][1]);
        Ok(Outcome::compare(&expected, &out.to_vec()?, at))
    }};
}

macro_rules! integers {
    ($device:ident, $signed:ident, $unsigned:ident) => {
        on_pairs!(
            $device,
            [
                $signed::MIN,
                -100,
                -1,
                0,
                1,
                7,
                $signed::MAX / 3,
                $signed::MAX
            ],
            |x, y: $signed| -> [$signed; 10] {
                [
                    x.wrapping_mul(y),
                    x.wrapping_div(y | 1),
                    x.wrapping_rem(y | 1),
                    (x as $unsigned / (y as $unsigned | 1)) as $signed,
                    x.saturating_add(y),
                    (x as $unsigned).saturating_sub(y as $unsigned) as $signed,
                    x.wrapping_shr(y as u32),
                    x.rotate_left(y as u32),
                    (x.leading_zeros() + y.count_ones()) as $signed,
                    x.wrapping_abs().min(y),
                ]
            }
        )
    };
}

macro_rules! floats {
    ($device:ident, $float:ident) => {
        on_pairs!(
            $device,
            [0.0, -0.0, 0.1, -2.5, 7e9, $float::INFINITY, $float::NAN],
            |x, y: $float| -> [$float; 9] {
                [
                    x + y,
                    x * y,
                    x / y,
                    x.sqrt(),
                    x.mul_add(y, 0.3),
                    x.floor(),
                    x.round(),
                    x as i32 as $float,
                    x as u64 as $float,
                ]
            }
        )
    };
}

pub fn words(device: &Device) -> Result<Outcome> {
    integers!(device, i32, u32)
}

pub fn wide_words(device: &Device) -> Result<Outcome> {
    integers!(device, i64, u64)
}

pub fn narrow_words(device: &Device) -> Result<Outcome> {
    let feature = |it: &lanefold::DeviceFeatures| it.int8 && it.int16;
    with_feature(device, ("such integers", feature), |device| {
        on_pairs!(
            device,
            [i16::MIN, -128, -1, 0, 127, i16::MAX],
            |x, y: i16| -> [i16; 4] {
                [
                    x.wrapping_mul(y) >> 1,
                    x.saturating_sub(y),
                    (x as i8).wrapping_neg() as i16,
                    (x as u8).wrapping_add(y as u8) as i16,
                ]
            }
        )
    })
}

pub fn complements(device: &Device) -> Result<Outcome> {
    on_pairs!(device, [0, 5, 1 << 29, 0x9e37_79b9, u32::MAX], |x,
                                                               y: u32|
     -> u32 {
        y.wrapping_sub(x.min(y ^ 0x2545_f491)).wrapping_sub(1)
    })
}

pub fn singles(device: &Device) -> Result<Outcome> {
    floats!(device, f32)
}

pub fn doubles(device: &Device) -> Result<Outcome> {
    with_feature(device, ("f64", |it| it.f64), |device| floats!(device, f64))
}
