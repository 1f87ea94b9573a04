//! Every atomic operation on every element type, in buffers and in shared memory.

use lanefold::prelude::*;

use crate::support::*;

const ITEMS: usize = 96;

/// Cell 5 is a counter kept by `fetch_update`, and 6 is won by one `compare_exchange`.
#[device]
fn update<T: AtomicElement + std::ops::Add<Output = T>>(
    cells: &[Atomic<T>],
    v: T,
    zero: T,
    one: T,
) {
    cells[0].fetch_add(v, Relaxed);
    cells[1].fetch_sub(v, AcqRel);
    cells[2].fetch_min(v, Acquire);
    cells[3].fetch_max(v, SeqCst);
    cells[0].fetch_add(cells[4].swap(one, Release), Relaxed);
    let _ = cells[5].fetch_update(Relaxed, Relaxed, |old| Some(old + one));
    if cells[6]
        .compare_exchange(zero, one, AcqRel, Acquire)
        .is_ok()
    {
        cells[7].fetch_add(one, Relaxed);
    }
}

/// The first 8 cells get every item's updates, and the next 8 the first group's, by shared memory.
#[kernel(group = 32)]
fn contend<T: AtomicElement + std::ops::Add<Output = T>>(
    #[specialize] in_buffer: bool,
    x: &[T],
    zero: T,
    one: T,
    cells: &[Atomic<T>],
) {
    let (local, l) = (shared::<[Atomic<T>; 8]>(), local_linear_id());
    if in_buffer {
        update(cells, x[global_linear_id()], zero, one);
    }
    update(local, x[global_linear_id()], zero, one);
    barrier();
    if group_linear_id() == 0 && l < 8 {
        cells[8 + l].store(local[l].load(Acquire), Release);
    }
}

macro_rules! arithmetic {
    ($($name:ident: $ty:ty, $scale:expr;)*) => {$(
        #[test]
        fn $name() {
            let x: Vec<$ty> = (0..ITEMS as i64).map(|i| ((i * 37 % 101 - 50) * $scale) as $ty).collect();
            let (zero, one) = (0 as $ty, 1 as $ty);
            let model = |x: &[$ty]| {
                let (sum, n) = (x.iter().fold(zero, |a, b| a + b), x.len() as $ty);
                let min = x.iter().fold(zero, |a, &b| a.min(b));
                let max = x.iter().fold(zero, |a, &b| a.max(b));
                [sum + (n - one), zero - sum, min, max, one, n, one, one]
            };
            each_device(|device| {
                let is_wide = size_of::<$ty>() == 8;
                if is_wide && !has_atomic64(device) || stringify!($ty) == "f64" && !has_f64(device) {
                    return Ok(());
                }
                let (in_buffer, mut cells) = (orders_groups(device), device.zeros::<$ty>(16)?);
                device.launch(ITEMS, contend(in_buffer, &device.upload(&x)?, zero, one, &mut cells))?;
                let first = if in_buffer { model(&x) } else { [zero; 8] };
                assert_eq!(cells.to_vec()?, [first, model(&x[..32])].concat());
                Ok(())
            });
        }
    )*};
}

arithmetic! {
    on_u32: u32, 1;
    on_i32: i32, 1;
    on_u64: u64, 1 << 33;
    on_i64: i64, 1 << 33;
    on_f32: f32, 1;
    on_f64: f64, 1 << 33;
}

#[kernel(group = 32)]
fn bits_and_sums(
    #[specialize] has_wide: bool,
    narrow: &View<Atomic<i32>, 2>,
    wide: &[Atomic<u64>],
    floats: &[Atomic<f32>],
) {
    let i = global_linear_id();
    narrow[[0, 0]].fetch_and(!(1 << (i % 8)), Relaxed);
    narrow[[0, 1]].fetch_or(1 << (i % 8), Relaxed);
    narrow[[1, 0]].fetch_xor(i as i32, Relaxed);
    narrow[[1, 1]].fetch_nand(-1, Relaxed);
    if has_wide {
        wide[0].fetch_or(1 << (i % 64), Relaxed);
    }
    // Alone in its memory, so that it can be the native instruction.
    let sum = shared::<Atomic<f32>>();
    sum.fetch_add(0.5, Relaxed);
    floats[0].fetch_max(if i == 3 { 2.0 } else { f32::NAN }, Relaxed);
    // Bits are compared: -0 is not 0, and a NaN is itself.
    if i == 0 {
        assert!(
            floats[1]
                .compare_exchange(0.0, 1.0, Relaxed, Relaxed)
                .is_err()
        );
        assert!(
            floats[2]
                .compare_exchange(f32::NAN, 1.0, Relaxed, Relaxed)
                .is_ok()
        );
    }
    barrier();
    if local_linear_id() == 0 {
        floats[3].fetch_add(sum.fetch_sub(1.0, Relaxed), Relaxed);
    }
}

#[test]
fn bit_operations_and_special_floats() {
    each_device(|device| {
        let mut narrow = device.upload(&[-1, 0x100, 0, 5])?;
        let (has_wide, mut wide) = (has_atomic64(device), device.zeros::<u64>(1)?);
        let mut floats = device.upload(&[f32::NAN, -0.0, f32::NAN, 0.0])?;
        device.launch(
            95,
            bits_and_sums(
                has_wide,
                &mut narrow.view_mut([2, 2])?,
                &mut wide,
                &mut floats,
            ),
        )?;
        assert_eq!(
            narrow.to_vec()?,
            [!0xFF, 0x1FF, (0..95).fold(0, |a, b| a ^ b), !5]
        );
        assert_eq!(wide.to_vec()?, [if has_wide { u64::MAX } else { 0 }]);
        assert_eq!(floats.to_vec()?, [2.0, 0.0, 1.0, 47.5]);
        Ok(())
    });
}

/// The last group to finish adds up what the others wrote with plain stores.
#[kernel(group = 16)]
fn last_group_sums(parts: &mut [u32], done: &[Atomic<u32>], total: &mut [u32]) {
    if local_linear_id() == 0 {
        parts[group_linear_id()] = group_linear_id() as u32 + 1;
        fence(Release);
        if done[0].fetch_add(1, Relaxed) as usize == group_linear_range() - 1 {
            fence(Acquire);
            for part in parts.iter() {
                total[0] += *part;
            }
        }
    }
}

#[test]
fn fences_order_plain_accesses_between_groups() {
    each_device(|device| {
        if !orders_groups(device) {
            return Ok(());
        }
        let (mut parts, mut done) = (device.zeros::<u32>(1000)?, device.zeros::<u32>(1)?);
        let mut total = device.zeros::<u32>(1)?;
        device.launch(16_000, last_group_sums(&mut parts, &mut done, &mut total))?;
        assert_eq!(total.to_vec()?, [500_500]);
        Ok(())
    });
}

/// Each run of 8 items counts a different number of times, in each way that orders.
#[kernel(group = 32)]
fn count_unevenly(
    #[specialize] in_buffer: bool,
    rounds: &[u32],
    all: &[Atomic<u32>],
    out: &mut [[u32; 4]],
) {
    let (counts, l) = (shared::<[Atomic<u32>; 4]>(), local_linear_id());
    for _ in 0..rounds[l / 8] {
        counts[0].fetch_add(1, AcqRel);
    }
    barrier();
    out[l][0] = counts[0].load(Relaxed);
    for _ in 0..rounds[l / 8] {
        counts[1].fetch_add(1, Release);
        counts[1].load(Acquire);
    }
    barrier();
    out[l][1] = counts[1].load(Relaxed);
    for _ in 0..rounds[l / 8] {
        fence(AcqRel);
        counts[2].fetch_add(1, Relaxed);
    }
    barrier();
    out[l][2] = counts[2].load(Relaxed);
    for _ in 0..rounds[l / 8] {
        if in_buffer {
            all[0].fetch_add(1, AcqRel);
        }
        counts[3].fetch_add(1, Relaxed);
    }
    barrier();
    out[l][3] = counts[3].load(Relaxed);
}

/// Whether a barrier waits for items that have more ordered accesses and fences to get through.
pub fn orders_without_waiting(device: &Device) -> anyhow::Result<bool> {
    let (mut all, mut out) = (device.zeros(1)?, device.zeros(32)?);
    let rounds = device.upload(&[1, 5, 0, 9])?;
    device.launch(
        32,
        count_unevenly(orders_groups(device), &rounds, &mut all, &mut out),
    )?;
    Ok(out.to_vec()? == [[120; 4]; 32])
}

#[test]
fn an_ordering_is_not_a_barrier() {
    each_device(|device| {
        assert!(orders_without_waiting(device)?);
        Ok(())
    });
}

/// A CPU's driver gets these as plain loops, which it must neither crash on nor regroup.
#[test]
fn short_kernels_of_updates_give_what_some_order_does() {
    #[kernel]
    fn lower(x: &[i32], cells: &[Atomic<i32>]) {
        let i = global_linear_id();
        cells[i * 2].fetch_min(x[i], Relaxed);
    }

    #[kernel]
    fn add_up(x: &[f32], total: &[Atomic<f32>]) {
        total[0].fetch_add(x[global_linear_id()], Relaxed);
    }

    each_device(|device| {
        let host = Vec::from_iter((0..1003).map(|i| i * 37 % 101 - 50));
        let (x, mut cells) = (device.upload(&host)?, device.upload(&[7; 2006])?);
        device.launch(1003, lower(&x, &mut cells))?;
        let expected = host.iter().flat_map(|&x| [x.min(7), 7]);
        assert!(cells.to_vec()?.into_iter().eq(expected));

        // Each 1 is lost when it is added alone.
        let (ones, mut total) = (
            device.upload(&[1.0; 1003])?,
            device.upload(&[16_777_216.0])?,
        );
        device.launch(1003, add_up(&ones, &mut total))?;
        assert_eq!(total.to_vec()?, [16_777_216.0]);
        Ok(())
    });
}
