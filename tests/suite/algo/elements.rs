//! Elements and keys whose size decides how an algorithm works.

use std::cmp::Ordering;
use std::ops::{Add, Mul};

use half::f16;
use lanefold::{algo, prelude::*};
use proptest::prelude::Rng;

use super::rng;
use crate::support::*;

/// `N` bytes on the host, and at least twice as many on a device.
type Votes<const N: usize> = [Option<bool>; N];

fn votes<const N: usize>(len: usize) -> Vec<Votes<N>> {
    let mut rng = rng();
    let mut vote = |_| [None, Some(false), Some(true)][rng.next_u32() as usize % 3];
    (0..len).map(|_| std::array::from_fn(&mut vote)).collect()
}

#[device]
fn latest(mut earlier: Votes<30>, later: Votes<30>) -> Votes<30> {
    earlier[0] = later[0].or(earlier[0]);
    earlier
}

#[test]
fn elements_that_are_larger_on_a_device_than_on_the_host() {
    each_device(|device| {
        let values = votes::<7>(6 * 70);
        let (a, mut b) = (device.upload(&values)?, device.zeros(values.len())?);
        algo::transpose(&a.view([6, 70])?, &mut b.view_mut([70, 6])?)?;
        let expected = (0..values.len()).map(|i| values[i % 6 * 70 + i / 6]);
        assert!(b.to_vec()?.into_iter().eq(expected));

        let values = votes::<30>(300);
        let (x, mut out) = (device.upload(&values)?, device.zeros(values.len())?);
        let op = device_fn!(|a: Votes<30>, b: Votes<30>| latest(a, b));
        algo::exclusive_scan(&x, &mut out, values[7], op)?;
        let mut total = values[7];
        for (found, value) in out.to_vec()?.into_iter().zip(values) {
            assert_eq!(found, total);
            total = latest(total, value);
        }
        Ok(())
    });
}

/// A 2 by 2 matrix, whose products do not commute.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
struct Square([u64; 4]);

#[device]
impl Add for Square {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] + other.0[i]))
    }
}

#[device]
impl Mul for Square {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self(std::array::from_fn(|i| {
            a[i & 2] * b[i & 1] + a[i | 1] * b[i | 2]
        }))
    }
}

#[test]
fn a_product_of_large_elements_keeps_the_order_of_its_factors() {
    let mut rng = rng();
    let mut square = |_| Square([(); 4].map(|()| rng.next_u64()));
    let (a, b): (Vec<_>, Vec<_>) = (
        (0..5 * 3).map(&mut square).collect(),
        (0..3 * 7).map(&mut square).collect(),
    );
    let term = |i: usize, k: usize| a[i / 7 * 3 + k] * b[k * 7 + i % 7];
    let expected: Vec<_> = (0..5 * 7)
        .map(|i| term(i, 0) + term(i, 1) + term(i, 2))
        .collect();
    each_device(|device| {
        let (a, b, mut c) = (device.upload(&a)?, device.upload(&b)?, device.zeros(5 * 7)?);
        algo::matmul(&a.view([5, 3])?, &b.view([3, 7])?, &mut c.view_mut([5, 7])?)?;
        assert_eq!(c.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn keys_of_eight_bytes_sort_with_their_values() {
    let mut rng = rng();
    let mut keys: Vec<f64> = (0..2200).map(|_| f64::from_bits(rng.next_u64())).collect();
    keys.extend_from_within(..100);
    let places: Vec<u32> = (0..keys.len() as u32).collect();
    let mut order = places.clone();
    order.sort_by(|&i, &j| keys[i as usize].total_cmp(&keys[j as usize]));
    each_device(|device| {
        if !crate::support::has_f64(device) {
            return Ok(());
        }
        let (mut on_device, mut values) = (device.upload(&keys)?, device.upload(&places)?);
        algo::sort_by_key(&mut on_device, &mut values)?;
        assert!(values.to_vec()? == order);
        let sorted = on_device.to_vec()?.into_iter().map(f64::to_bits);
        assert!(sorted.eq(order.iter().map(|&i| keys[i as usize].to_bits())));
        Ok(())
    });
}

#[test]
fn bools_chars_and_halves_sort() {
    fn check<K: algo::SortKey>(
        device: &Device,
        key: fn(u32) -> K,
        order: fn(&K, &K) -> Ordering,
    ) -> Outcome {
        let mut rng = rng();
        let mut keys: Vec<K> = (0..500).map(|_| key(rng.next_u32())).collect();
        let mut on_device = device.upload(&keys)?;
        algo::sort(&mut on_device)?;
        keys.sort_by(order);
        let mut pairs = keys.iter().zip(on_device.to_vec()?);
        assert!(pairs.all(|(expected, found)| order(expected, &found).is_eq()));
        Ok(())
    }
    let letter = |bits| char::from_u32(bits % 0x12_0000).unwrap_or(char::MAX);
    each_device(|device| {
        check(device, |bits| bits > 1 << 31, bool::cmp)?;
        check(device, letter, char::cmp)?;
        check(device, |bits| f16::from_bits(bits as u16), f16::total_cmp)
    });
}
