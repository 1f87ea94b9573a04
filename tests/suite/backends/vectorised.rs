//! What a driver's vectoriser reorders, gets wrong, or crashes on.

use lanefold::prelude::*;

use crate::support::*;

/// Passes one part of a pair to what is a call of OpenCL's library, or is made one.
#[device]
fn use_part<const WAY: usize>([a, b]: [f64; 2], [m, n]: [u32; 2]) -> [u32; 2] {
    match WAY {
        0 => [a.abs().to_bits() as u32, b.to_bits() as u32],
        1 => [if m < n { m } else { n }, n / 7],
        _ => [b as u32, m + n],
    }
}

#[kernel]
fn by_items<const WAY: usize>(x: &[[f64; 2]], n: &[[u32; 2]], out: &mut [[u32; 2]]) {
    let i = global_linear_id();
    out[i] = use_part::<WAY>(x[i], n[i]);
}

#[kernel]
fn in_a_loop<const WAY: usize>(x: &[[f64; 2]], n: &[[u32; 2]], out: &mut [[u32; 2]]) {
    for i in 0..out.len() {
        out[i] = use_part::<WAY>(x[i], n[i]);
    }
}

fn parts_are_used<const WAY: usize>(device: &Device) -> anyhow::Result<bool> {
    let host_x = Vec::from_iter((0..443).map(|i| [7.3 - i as f64, i as f64]));
    let host_n = Vec::from_iter((0..443).map(|i| [i, i * i % 500]));
    let (x, n) = (device.upload(&host_x)?, device.upload(&host_n)?);
    let (mut y, mut z) = (device.zeros(443)?, device.zeros(443)?);
    device.launch(443, by_items::<WAY>(&x, &n, &mut y))?;
    device.launch(1, in_a_loop::<WAY>(&x, &n, &mut z))?;
    let want = Vec::from_iter((0..443).map(|i| use_part::<WAY>(host_x[i], host_n[i])));
    Ok(y.to_vec()? == want && z.to_vec()? == want)
}

/// Whether the library's functions take the parts of pairs, in a kernel's own loop and in the one
/// that runs its items.
pub fn calls_take_parts_of_pairs(device: &Device) -> anyhow::Result<bool> {
    Ok(parts_are_used::<1>(device)?
        && (!has_f64(device) || parts_are_used::<0>(device)? && parts_are_used::<2>(device)?))
}

#[test]
fn parts_of_pairs_go_to_the_library() {
    each_device(|device| {
        assert!(calls_take_parts_of_pairs(device)?);
        Ok(())
    });
}

/// Folds row `i` of `x` in several ways: in a variable, in memory, and out of an outer block.
#[device]
fn fold_row(i: usize, len: usize, x: &[f32], out: &mut [f32; 6]) {
    let (mut sum, mut product, mut dot, mut steps) = (x[i], x[i], x[i], x[i]);
    (0..len).for_each(|j| sum += x[i * len + j]);
    (0..len).for_each(|j| product *= x[i * len + j]);
    (0..len).for_each(|j| dot -= x[i * len + j] * x[j]);
    (0..len).for_each(|_| steps += x[i]);
    *out = [sum, product, dot, steps, x[i], 0.0];
    for j in 0..len {
        out[4] += x[i * len + j];
    }
    out[5] = 'sum: {
        let (mut sum, mut j) = (x[i], 0);
        while j < len {
            sum += x[j];
            j += 1;
            if j == len {
                break 'sum sum;
            }
        }
        0.0
    };
}

/// Whether sums and products are the host's, bit for bit, also in the items that fill no vector.
pub fn floats_are_folded_in_order(device: &Device) -> anyhow::Result<bool> {
    const ITEMS: usize = 23;
    const LEN: usize = 300;
    #[kernel]
    fn fold_rows(len: usize, x: &[f32], out: &mut [[f32; 6]]) {
        let i = global_linear_id();
        fold_row(i, len, x, &mut out[i]);
    }
    let near_one = |i: usize| 0.9 + ((i as u32).wrapping_mul(0x9e37_79b9) >> 8) as f32 / 8e7;
    let x = Vec::from_iter((0..ITEMS * LEN).map(near_one));
    let (mut out, mut want) = (device.zeros(ITEMS)?, [[0.0; 6]; ITEMS]);
    let range = NdRange::new(ITEMS).group(ITEMS);
    device.launch(range, fold_rows(LEN, &device.upload(&x)?, &mut out))?;
    (0..ITEMS).for_each(|i| fold_row(i, LEN, &x, &mut want[i]));
    Ok(out.to_vec()? == want)
}

#[test]
fn a_loop_folds_floats_in_order() {
    each_device(|device| {
        assert!(floats_are_folded_in_order(device)?);
        Ok(())
    });
}

/// Whether each item gets its own multiple of its id, as an index and as a value.
pub fn multiples_of_ids_differ(device: &Device) -> anyhow::Result<[bool; 2]> {
    const N: usize = 500;
    #[device]
    fn backwards(i: usize, period: usize, x: &[[u16; 3]]) -> [u16; 3] {
        [x[x.len() - 1 - i][0], 0, x[(i + 2) % period % x.len()][0]]
    }
    #[device]
    fn fivefold(i: usize, period: usize, x: &[[u16; 3]]) -> u32 {
        i as u32 * 5 + x[(i + 2) % period % x.len()][0] as u32
    }
    // It keeps `i + 2` in 64 bits.
    let period = 1usize << 40;
    let host = Vec::from_iter((0..N as u16).map(|i| [i * 7, 1, 2]));
    let x = device.upload(&host)?;
    let (mut y, mut z) = (device.zeros::<[u16; 3]>(N)?, device.zeros::<u32>(N)?);
    launch!(device, N, |i| y[i] = backwards(i, period, x))?;
    launch!(device, N, |i| z[i] = fivefold(i, period, x))?;
    Ok([
        y.to_vec()? == Vec::from_iter((0..N).map(|i| backwards(i, period, &host))),
        z.to_vec()? == Vec::from_iter((0..N).map(|i| fivefold(i, period, &host))),
    ])
}

#[test]
fn items_get_their_own_multiples_of_ids() {
    each_device(|device| {
        assert_eq!(multiples_of_ids_differ(device)?, [true; 2]);
        Ok(())
    });
}
