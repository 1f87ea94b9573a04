//! On `cpu`, no lane reads or writes outside a buffer, even one that is masked off.
//!
//! Each buffer lies between two pages that cannot be touched. Every kernel runs on a slice at the
//! buffer's start and on one at its end, so that an access past either edge kills the process.
#![cfg(all(target_os = "linux", feature = "cpu"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use lanefold::prelude::*;

/// The size of a guard, and of each buffer. It is a multiple of every page size.
const BYTES: usize = 1 << 20;

static GUARDED: AtomicUsize = AtomicUsize::new(0);

struct Guards;

#[global_allocator]
static ALLOCATOR: Guards = Guards;

fn is_buffer(layout: Layout) -> bool {
    layout.size() == BYTES && layout.align() > 64
}

// SAFETY: a buffer gets pages of its own, which are aligned enough, and the rest goes to `System`.
unsafe impl GlobalAlloc for Guards {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !is_buffer(layout) {
            // SAFETY: the caller has promised the same.
            return unsafe { System.alloc(layout) };
        }
        GUARDED.fetch_add(1, Ordering::Relaxed);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: it makes a new mapping, and opens the middle of it.
        unsafe {
            let all = libc::mmap(ptr::null_mut(), 3 * BYTES, libc::PROT_NONE, flags, -1, 0);
            let middle = all.wrapping_add(BYTES);
            match libc::mprotect(middle, BYTES, libc::PROT_READ | libc::PROT_WRITE) {
                0 => middle.cast(),
                _ => ptr::null_mut(),
            }
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: each gets back what it gave.
        unsafe {
            match is_buffer(layout) {
                true => _ = libc::munmap(start.sub(BYTES).cast(), 3 * BYTES),
                false => System.dealloc(start, layout),
            }
        }
    }
}

/// Runs `y[i] = $element` for the items where `$condition` holds, and compares with the host.
macro_rules! check {
    ($device:ident, $ty:ty, |$x:ident, $i:ident, $n:ident| $reads:expr, $condition:expr, $element:expr) => {{
        let all = BYTES / size_of::<$ty>();
        let values = Vec::from_iter((0..all).map(|i| (i * 37 % 101) as $ty));
        let (input, mut output) = ($device.upload(&values)?, $device.zeros::<$ty>(all)?);
        for $n in (1..=35usize).chain([255, 257, 4099, 20_001]) {
            let reads: usize = $reads;
            for (from, to) in [(0, 0), (all - reads, all - $n)] {
                let ($x, mut y) = (
                    input.slice(from..from + reads)?,
                    output.slice_mut(to..to + $n)?,
                );
                y.fill(1 as $ty)?;
                launch!($device, $n, |$i| if $condition {
                    y[$i] = $element;
                })?;
                let $x = &values[from..from + reads];
                let expected = (0..$n).map(|$i| if $condition { $element } else { 1 as $ty });
                assert_eq!(
                    y.to_vec()?,
                    Vec::from_iter(expected),
                    "{} of {}",
                    stringify!($element),
                    $n
                );
            }
        }
    }};
}

#[test]
fn no_access_leaves_its_buffer() -> Result<()> {
    let device = Device::open("cpu")?;
    macro_rules! each_type {
        ($($ty:ty)*) => {$(
            check!(device, $ty, |x, i, n| n, true, x[i]);
            check!(device, $ty, |x, i, n| n, true, x[n - 1 - i]);
            check!(device, $ty, |x, i, n| n, i % 3 != 1, x[i]);
            check!(device, $ty, |x, i, n| n, i >= 3 && i + 2 < n, x[i - 3] + x[i + 2]);
            check!(device, $ty, |x, i, n| n, i > 0, x[n - i]);
            check!(device, $ty, |x, i, n| 2 * n - 1, true, x[2 * i]);
            check!(device, $ty, |x, i, n| 4 * n, true, x[4 * i].max(x[4 * i + 1]) + x[4 * i + 2].min(x[4 * i + 3]));
            check!(device, $ty, |x, i, n| n, true, x[(i + 1) % n] + x[i.saturating_sub(2)]);
            check!(device, $ty, |x, i, n| n, (x[i] as usize) < n, x[x[i] as usize]);
            check!(device, $ty, |x, i, n| n, true, x[i..n.min(i + 40)].iter().fold(0 as $ty, |most, &x| most.max(x)));
        )*};
    }
    each_type!(u8 u16 f32 u64);
    assert!(GUARDED.load(Ordering::Relaxed) >= 2, "no buffer had guards");
    Ok(())
}
