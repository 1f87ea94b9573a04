//! `random::Rng`.

use half::{bf16, f16};
use lanefold::special::erfc;
use lanefold::{prelude::*, random::Rng};

use crate::support::{Outcome, assert_error, each_device, each_driver, with_widest_float};

/// From `kat_vectors` of Random123: a counter, a key, and their block.
const KNOWN: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    (
        [0; 4],
        [0; 2],
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
    ),
    (
        [u32::MAX; 4],
        [u32::MAX; 2],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
    ),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

#[test]
fn philox_gives_the_known_answers() {
    let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let starts = KNOWN.map(|([a, b, c, d], [low, high], _)| {
        let mut rng = Rng::new(join(low, high), join(c, d));
        rng.seek(join(a, b));
        rng
    });
    let blocks = KNOWN.map(|known| known.2);
    assert_eq!(
        starts.map(|mut rng| [(); 4].map(|()| rng.next_u32())),
        blocks
    );
    let (mut rng, mut second) = (Rng::new(0, 0), Rng::new(0, 0));
    second.seek(1);
    let words = [(); 3].map(|()| rng.next_u64());
    assert_eq!(
        words,
        [0xe169c58d_6627e8d5, 0x9b00dbd8_bc57ac4c, second.next_u64()]
    );
    each_device(|device| {
        let (mut states, mut found) = (device.upload(&starts)?, device.zeros::<[u32; 4]>(3)?);
        // Each launch goes on where the last one stopped.
        for word in 0..4 {
            launch!(device, 3, |i| found[i][word] =
                Rng::next_u32(&mut states[i]))?;
        }
        assert_eq!(found.to_vec()?, blocks);
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Draws<T> {
    die: i8,
    index: usize,
    large: u64,
    floats: (T, f16, bf16),
}

#[device]
fn draw<T: Float>(stream: usize) -> Draws<T> {
    let mut rng = Rng::new(0x1234_5678_9abc, stream as u64);
    Draws {
        die: rng.below(6),
        // These two reject a quarter of their words.
        index: rng.below(3 << 30),
        large: rng.below(3 << 62),
        floats: (rng.uniform(), rng.uniform(), rng.uniform()),
    }
}

fn same_bits<T: Float>(device: &Device) -> Outcome {
    let mut draws = device.zeros::<Draws<T>>(500)?;
    launch!(device, 500, |i| draws[i] = draw(i))?;
    assert_eq!(draws.to_vec()?, Vec::from_iter((0..500).map(draw)));
    Ok(())
}

#[test]
fn integers_and_uniform_floats_have_the_hosts_bits() {
    each_device(|device| {
        with_widest_float!(same_bits(device))?;
        let mut n = device.upload(&[0i32])?;
        launch!(device, 1, |i| n[i] = Rng::new(0, 0).below(n[i]))?;
        assert_error(n.to_vec(), &["`below` needs a bound"]);
        Ok(())
    });
}

/// Asserts that `bins`, which should be equally likely among 64, pass Pearson's test at the 0.1% level.
#[track_caller]
fn assert_even(bins: impl IntoIterator<Item = usize>) {
    let mut counts = [0.0; 64];
    bins.into_iter().for_each(|bin| counts[bin] += 1.0);
    let expected = counts.iter().sum::<f64>() / 64.0;
    let statistic: f64 = counts
        .iter()
        .map(|count| (count - expected).powi(2) / expected)
        .sum();
    assert!(
        (32.0..107.0).contains(&statistic),
        "chi squared is {statistic}"
    );
}

const SAMPLES: usize = 1 << 17;

#[test]
fn below_and_uniform_are_even() {
    let mut rng = Rng::new(1, 2);
    assert_even((0..SAMPLES).map(|_| rng.below(64)));
    // Without rejection, multiples of 3 would be twice as likely as the rest.
    assert_even(
        (0..SAMPLES)
            .map(|_| rng.below(3usize << 30) % 192)
            .filter(|&it| it < 64),
    );
    assert_even(
        (0..SAMPLES)
            .map(|_| rng.below(3usize << 62) % 192)
            .filter(|&it| it < 64),
    );
    assert_even((0..SAMPLES).map(|_| (rng.uniform::<bf16>().to_f32() * 64.0) as usize));
    assert_even((0..SAMPLES).map(|_| (rng.uniform::<f16>().to_f32() * 64.0) as usize));
    assert_even((0..SAMPLES).map(|k| (Rng::new(k as u64, 0).uniform::<f64>() * 64.0) as usize));
}

fn normals<T: Float>(device: &Device) -> Outcome {
    let mut samples = device.zeros::<[T; 2]>(SAMPLES)?;
    launch!(device, SAMPLES, |i| {
        let mut rng = Rng::new(3, i as u64);
        samples[i] = [rng.normal(), rng.normal()];
    })?;
    let samples = Vec::from_iter(
        samples
            .to_vec()?
            .into_iter()
            .map(|pair| pair.map(T::to_f64)),
    );
    let share_above = |x: f64| 0.5 * erfc(x * f64::FRAC_1_SQRT_2);
    assert_even(
        samples
            .as_flattened()
            .iter()
            .map(|&x| (share_above(x) * 64.0) as usize),
    );
    assert_even(
        samples
            .iter()
            .map(|pair| pair.map(|x| (share_above(x) * 8.0) as usize))
            .map(|[a, b]| 8 * a + b),
    );
    let far = samples
        .as_flattened()
        .iter()
        .filter(|it| it.abs() > 3.5)
        .count();
    assert!(
        (85..160).contains(&far),
        "{far} lie beyond 3.5, where 122 should"
    );
    Ok(())
}

#[test]
fn normal_has_its_distribution_and_independent_draws() {
    each_driver(|device| normals::<f32>(device).and(with_widest_float!(normals(device))));
}
