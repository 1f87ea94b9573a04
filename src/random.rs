//! Random numbers in kernels and on the host, from Philox4x32-10.
//!
//! The generator is that of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
//! It computes each block of four words from a key and a counter, so an item needs no stored state. It is
//! not for cryptography.
//!
//! ```
//! use lanefold::{prelude::*, random::Rng};
//!
//! let device = Device::best()?;
//! let mut x = device.zeros::<f32>(1000)?;
//! launch!(device, 1000, |i| x[i] = Rng::new(42, i as u64).uniform())?;
//! assert_eq!(x.to_vec()?[7], Rng::new(42, 7).uniform::<f32>());
//! # Ok::<(), lanefold::Error>(())
//! ```

use crate::prelude::*;

const ROUNDS: usize = 10;
const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
/// What each round adds to the key.
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// One stream of random numbers. It can be kept in a buffer, to go on in a later launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
#[repr(C)]
pub struct Rng {
    seed: u64,
    stream: u64,
    /// The number of the next block.
    block: u64,
    /// What is left of the last block, and how many words that is.
    words: [u32; 3],
    left: u32,
}

#[device]
fn philox(mut key: [u32; 2], mut words: [u32; 4]) -> [u32; 4] {
    for _ in 0..ROUNDS {
        let (low, high) = MULTIPLIERS[0].carrying_mul(words[0], 0);
        let (other_low, other_high) = MULTIPLIERS[1].carrying_mul(words[2], 0);
        words = [
            other_high ^ words[1] ^ key[0],
            other_low,
            high ^ words[3] ^ key[1],
            low,
        ];
        key = [
            key[0].wrapping_add(KEY_STEPS[0]),
            key[1].wrapping_add(KEY_STEPS[1]),
        ];
    }
    words
}

#[device]
fn halves(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}

#[device]
impl Rng {
    /// The start of a stream. Each pair of a seed and a stream gives numbers that are independent of
    /// every other pair's, so give each item its own stream.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self {
            seed,
            stream,
            block: 0,
            words: [0; 3],
            left: 0,
        }
    }

    /// Moves to the start of any block of four words, at no cost.
    pub fn seek(&mut self, block: u64) {
        (self.block, self.words, self.left) = (block, [0; 3], 0);
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        if self.left > 0 {
            let [first, second, third] = self.words;
            (self.words, self.left) = ([second, third, 0], self.left - 1);
            return first;
        }
        let ([a, b], [c, d]) = (halves(self.block), halves(self.stream));
        let [first, second, third, fourth] = philox(halves(self.seed), [a, b, c, d]);
        (self.words, self.left) = ([second, third, fourth], 3);
        self.block = self.block.wrapping_add(1);
        first
    }

    /// The next two words, with the first as the low half.
    pub fn next_u64(&mut self) -> u64 {
        let low = self.next_u32();
        u64::from(low) | u64::from(self.next_u32()) << 32
    }

    /// An integer in `0..n`, each as likely as any other. The same `n` gives the same in any type.
    ///
    /// # Panics
    /// If `n` is not in `1..=u64::MAX`.
    pub fn below<T: Int>(&mut self, n: T) -> T {
        let wide = n.to_u64();
        assert!(
            n > T::ZERO && T::from_u64(wide) == n,
            "`below` needs a bound from 1 to `u64::MAX`"
        );
        // Lemire's method: the high half of a product, unless the low half shows that it is one too many.
        if T::BITS <= 32 || wide <= u64::from(u32::MAX) {
            let n = wide as u32;
            loop {
                let (low, high) = self.next_u32().carrying_mul(n, 0);
                if low >= n || low >= n.wrapping_neg() % n {
                    return T::from_u64(u64::from(high));
                }
            }
        }
        loop {
            let (low, high) = self.next_u64().carrying_mul(wide, 0);
            if low >= wide || low >= wide.wrapping_neg() % wide {
                return T::from_u64(high);
            }
        }
    }

    /// A float in `0..1`, from evenly spaced values with all the digits that `T` has just below 1. It
    /// takes two words for `f64`, and otherwise one.
    pub fn uniform<T: Float>(&mut self) -> T {
        if T::Bits::BITS > 32 {
            return T::from_f64((self.next_u64() >> 11) as f64 * (f64::EPSILON / 2.0));
        }
        let fine = (self.next_u32() >> 8) as f32 * (f32::EPSILON / 2.0);
        if T::Bits::BITS == 32 {
            return T::from_f32(fine);
        }
        // To round would sometimes give 1.
        let step = T::EPSILON.to_f32() * 0.5;
        T::from_f32((fine / step).floor() * step)
    }

    /// A float from the normal distribution with mean 0 and variance 1, by Box and Muller's method. It
    /// takes four words for `f64` and reaches 9.4, and otherwise takes two and reaches 6.7.
    pub fn normal<T: Float>(&mut self) -> T {
        if T::Bits::BITS > 32 {
            let size = (self.next_u64() as f64 + 0.5) * (1.0 / (1_u128 << 64) as f64);
            return T::from_f64(box_muller(size, self.uniform()));
        }
        let size = (self.next_u32() as f32 + 0.5) * (1.0 / (1_u64 << 32) as f32);
        T::from_f32(box_muller(size, self.uniform()))
    }
}

/// `size` is uniform and above 0.
#[device]
fn box_muller<T: Float>(size: T, turn: T) -> T {
    (T::from_f32(-2.0) * size.ln()).abs().sqrt() * (T::TAU * turn).cos()
}
