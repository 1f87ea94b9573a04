//! A cached launch allocates nothing. This sets the allocator of the whole suite, to count.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use lanefold::prelude::*;

use super::kernels::{add, store};
use crate::support::each_driver;

thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: as above.
        unsafe { System.realloc(old, layout, size) }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(old, layout) }
    }
}

#[kernel]
fn assign(from: &View<u32, 2>, to: &mut View<u32, 2>) {
    let at = global_id::<2>();
    to[at] = from[at];
}

#[test]
fn cached_launches_and_reused_buffers_allocate_nothing() {
    each_driver(|device| {
        device.sync()?;
        let at = device.upload(&[3])?;
        let (x, mut y) = (device.upload(&[1; 64])?, device.zeros::<u32>(64)?);
        let mut round = |base: u32| -> lanefold::Result<u64> {
            let before = COUNT.get();
            for k in base..base + 1000 {
                device.launch(64, add(k, &mut device.zeros(64)?))?;
                device.launch([8, 8], assign(&x.view([8, 8])?, &mut y.view_mut([8, 8])?))?;
                launch!(device, 64, |i| y[i] += k)?;
                device.launch(1, store(&at, k, &mut y))?;
            }
            let count = COUNT.get() - before;
            device.sync().map(|()| count)
        };
        // A round has more commands than can be pending, so the queue also settles inside it.
        round(0)?;
        assert_eq!(round(1000)?, 0);
        assert_eq!(y.to_vec()?[3], 1999);
        Ok(())
    });
}
