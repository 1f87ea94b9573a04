//! Hashes, a search and a dynamic programme.

use anyhow::Result;
use lanefold::prelude::*;

use crate::arena::Arena;
use crate::data::{generate, random};
use crate::problem::line;

kernels! {
    #[kernel]
    fn sha256(blocks: &[[u32; 16]], out: &mut [[u32; 8]]) {
        let i = global_linear_id();
        out[i] = compress(&blocks[i]);
    }

    #[kernel]
    fn crc32(bytes: &[u8], len: usize, out: &mut [u32]) {
        let i = global_linear_id();
        out[i] = checksum(&bytes[i * len..(i + 1) * len]);
    }

    #[kernel]
    fn search(sorted: &[u32], keys: &[u32], len: usize, out: &mut [u32]) {
        let i = global_linear_id();
        out[i] = lower_bound(sorted, len, keys[i]);
    }

    #[kernel]
    fn edit_distance(a: &[u8], b: &[u8], len: usize, out: &mut [u32]) {
        let i = global_linear_id();
        out[i] = levenshtein(a, b, len, i);
    }
}

/// The first 32 bits of the fraction of the `degree`th root of each of the first primes, which is
/// how FIPS 180-4 defines its constants.
const fn roots_of_primes<const N: usize>(degree: u32) -> [u32; N] {
    let (mut roots, mut found, mut prime) = ([0; N], 0, 2u128);
    while found < N {
        let mut divisor = 2;
        while prime % divisor != 0 {
            divisor += 1;
        }
        if divisor == prime {
            let (mut root, mut bit) = (0u128, 1 << 35);
            while bit > 0 {
                if (root | bit).pow(degree) <= prime << (32 * degree) {
                    root |= bit;
                }
                bit >>= 1;
            }
            roots[found] = root as u32;
            found += 1;
        }
        prime += 1;
    }
    roots
}

const INITIAL: [u32; 8] = roots_of_primes(2);
static ROUND_CONSTANTS: [u32; 64] = roots_of_primes(3);

/// SHA-256 of one block.
#[device]
fn compress(block: &[u32; 16]) -> [u32; 8] {
    let mut w = [0u32; 64];
    w[..16].copy_from_slice(block);
    for t in 16..64 {
        let (x, y) = (w[t - 15], w[t - 2]);
        let s0 = x.rotate_right(7) ^ x.rotate_right(18) ^ x >> 3;
        let s1 = y.rotate_right(17) ^ y.rotate_right(19) ^ y >> 10;
        w[t] = (w[t - 16].wrapping_add(s0)).wrapping_add(w[t - 7].wrapping_add(s1));
    }
    let mut state = INITIAL;
    for t in 0..64 {
        let [a, b, c, d, e, f, g, h] = state;
        let s1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let s0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let t1 = h.wrapping_add(s1).wrapping_add(e & f ^ !e & g);
        let t1 = t1.wrapping_add(ROUND_CONSTANTS[t]).wrapping_add(w[t]);
        let t2 = s0.wrapping_add(a & b ^ a & c ^ b & c);
        state = [t1.wrapping_add(t2), a, b, c, d.wrapping_add(t1), e, f, g];
    }
    for k in 0..8 {
        state[k] = state[k].wrapping_add(INITIAL[k]);
    }
    state
}

fn sha256(arena: &Arena) -> Result<()> {
    let n = arena.size(1 << 22, 1 << 15);
    let blocks: Vec<[u32; 16]> = generate(n, |i| std::array::from_fn(|k| random(1, i * 16 + k)));
    compare!(arena, sha256(blocks;), line(n, |i| compress(&blocks[i])).exact())
}

static CRC_TABLE: [u32; 256] = {
    let (mut table, mut step) = ([0; 256], 0);
    while step < 256 * 8 {
        let byte = step / 8;
        let crc = if step % 8 == 0 {
            byte as u32
        } else {
            table[byte]
        };
        table[byte] = crc >> 1 ^ if crc & 1 == 1 { 0xedb8_8320 } else { 0 };
        step += 1;
    }
    table
};

#[device]
fn checksum(message: &[u8]) -> u32 {
    let mut crc = u32::MAX;
    for &byte in message {
        crc = CRC_TABLE[(crc as u8 ^ byte) as usize] ^ crc >> 8;
    }
    !crc
}

fn crc32(arena: &Arena) -> Result<()> {
    let (n, len) = (arena.size(1 << 20, 1 << 15), 100);
    let bytes = generate(n * len, |i| random(1, i) as u8);
    let problem = line(n, |i| checksum(&bytes[i * len..(i + 1) * len]));
    compare!(arena, crc32(bytes; len), problem.exact())
}

#[device]
fn lower_bound(sorted: &[u32], len: usize, key: u32) -> u32 {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low as u32
}

fn search(arena: &Arena) -> Result<()> {
    let (n, len) = (arena.size(1 << 24, 1 << 17), 100_000);
    let (mut sorted, keys) = (
        generate(len, |i| random(1, i)),
        generate(n, |i| random(2, i)),
    );
    sorted.sort_unstable();
    let problem = line(n, |i| lower_bound(&sorted, len, keys[i]));
    compare!(arena, search(sorted, keys; len), problem.exact())
}

/// The distance between the `i`th strings of `a` and `b`, which have up to 63 letters.
#[device]
fn levenshtein(a: &[u8], b: &[u8], len: usize, i: usize) -> u32 {
    let mut row = [0u32; 64];
    for (j, cell) in row[..=len].iter_mut().enumerate() {
        *cell = j as u32;
    }
    for k in 1..=len {
        let mut diagonal = row[0];
        row[0] = k as u32;
        for j in 1..=len {
            let change = diagonal + (a[i * len + k - 1] != b[i * len + j - 1]) as u32;
            diagonal = row[j];
            row[j] = change.min(row[j] + 1).min(row[j - 1] + 1);
        }
    }
    row[len]
}

fn edit_distance(arena: &Arena) -> Result<()> {
    let (n, len) = (arena.size(1 << 19, 1 << 12), 44);
    let [a, b] = [1, 2].map(|seed| generate(n * len, |i| b'a' + (random(seed, i) % 4) as u8));
    compare!(arena, edit_distance(a, b; len), line(n, |i| levenshtein(&a, &b, len, i)).exact())
}
