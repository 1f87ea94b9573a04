//! Kernels with far longer tables, and far more checks, arguments and variants, than usual.

use lanefold::prelude::*;
use lanefold_runtime::hooks;

use crate::support::*;

const fn squares<const N: usize>() -> [(u8, u64); N] {
    let (mut table, mut i) = ([(0, 0); N], 0);
    while i < N {
        table[i] = (i as u8, (i * i) as u64);
        i += 1;
    }
    table
}

static SQUARES: [(u8, u64); 50_000] = squares();

#[kernel]
fn look_up(at: &[u32], y: &mut [u64]) {
    let i = global_linear_id();
    let (low, square) = SQUARES[at[i] as usize];
    y[i] = square + u64::from(low);
}

#[test]
fn a_long_table_is_not_part_of_the_module() {
    each_device(|device| {
        let at = [0u32, 1, 255, 256, 32_768, 49_999];
        let (indices, mut y) = (device.upload(&at)?, device.zeros(6)?);
        device.launch(6, look_up(&indices, &mut y))?;
        assert_eq!(
            y.to_vec()?,
            at.map(|i| u64::from(i).pow(2) + u64::from(i % 256))
        );
        let listing = device.plan(6, &look_up(&indices, &mut y))?.disassemble();
        assert!(listing.lines().count() < 1000);
        Ok(())
    });
}

#[device]
fn follow_1(k: u32, next: &[u32]) -> u32 {
    next[k as usize]
}

macro_rules! times_4 {
    ($($outer:ident $inner:ident;)*) => {$(
        #[device]
        fn $outer(k: u32, next: &[u32]) -> u32 {
            $inner($inner($inner($inner(k, next), next), next), next)
        }
    )*};
}

times_4! {
    follow_4 follow_1;
    follow_16 follow_4;
    follow_64 follow_16;
    follow_256 follow_64;
    follow_1024 follow_256;
    follow_4096 follow_1024;
}

/// It has checks in a row, in a loop, and with messages of other lengths.
#[kernel]
fn follow_many(next: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    let mut k = follow_16(y[i], next);
    assert!(k != 1016, "{} and {} at {i}", -1.5f32, -3i8);
    for _ in 0..next[0] {
        k = follow_16(k, next);
    }
    assert!(k != 1132);
    y[i] = k;
}

#[test]
fn checks_that_share_a_record_keep_their_own_messages() {
    each_device(|device| {
        let next = device.upload(&Vec::from_iter(1..=2000u32))?;
        let run = |start: u32| {
            let mut y = device.upload(&[0, 5, start])?;
            device.launch(3, follow_many(&next, &mut y))?;
            y.to_vec()
        };
        assert_eq!(run(9)?, [32, 37, 41]);
        assert_error(run(3000), &["the len is 2000 but the index is 3000"]);
        assert_error(run(1000), &["-1.5 and -3 at 2"]);
        assert_error(run(1980), &["the len is 2000 but the index is 2000"]);
        assert_error(run(1100), &["k != 1132"]);
        Ok(())
    });
}

#[kernel]
fn follow_too_many(next: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    y[i] = follow_4096(y[i], next);
}

#[kernel]
fn pick<const N: usize>(weights: [u32; N], y: &mut [u32]) {
    let i = global_linear_id();
    y[i] = weights[y[i] as usize];
}

#[test]
fn a_kernel_past_a_limit_is_refused_before_a_driver_compiles_it() {
    each_driver(|device| {
        let (next, mut y) = (device.upload(&[0u32])?, device.upload(&[199u32])?);
        device.launch(
            1,
            pick::<200>(std::array::from_fn(|i| 2 * i as u32), &mut y),
        )?;
        assert_eq!(y.to_vec()?, [398]);
        let compiled = hooks::variants_compiled(device);
        let result = device.launch(1, pick([1; 2100], &mut y));
        assert_error(result, &["numbers from its arguments", "2048", "buffer"]);
        let result = device.launch(1, follow_too_many(&next, &mut y));
        assert_error(result, &["checks", "2048"]);
        assert_eq!(hooks::variants_compiled(device), compiled);
        Ok(())
    });
}

#[kernel]
fn add(#[specialize] amount: u32, y: &mut [u32]) {
    y[global_linear_id()] += amount;
}

#[test]
fn a_device_keeps_a_bounded_number_of_variants() {
    each_fresh_device(|device| {
        if device.info().driver == "Portable Computing Language" {
            announce("Left out on PoCL, which would take a minute: compiling 140 variants.");
            return Ok(());
        }
        let mut y = device.zeros::<u32>(1)?;
        for amount in (1..=140).chain([1]) {
            device.launch(1, add(amount, &mut y))?;
            assert!(hooks::variants_compiled(&device) <= 128);
        }
        assert_eq!(y.to_vec()?, [140 * 141 / 2 + 1]);
        Ok(())
    });
}
