//! Finishes queued work before the process exits.
//!
//! A driver whose threads still run while `exit` destroys its statics crashes. Exit handlers run
//! latest first, and a driver's compiler adds its own as it goes, on threads of its own. So ours is
//! added again after each compilation. A thread that has compiled also waits as it ends, which for
//! the thread that calls `exit` is before any handler.

use std::cell::RefCell;
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crate::shared::{DeviceState, lock};

static OPEN: Mutex<Vec<Weak<DeviceState>>> = Mutex::new(Vec::new());
/// The process that opened them. A forked child has none of the drivers' threads to wait for.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Remembers a device for as long as it lives.
pub(crate) fn watch(device: &Arc<DeviceState>) {
    let mut open = lock(&OPEN);
    let inherited = OWNER.swap(process::id(), Ordering::Relaxed) != process::id();
    open.retain(|device| !inherited && device.strong_count() > 0);
    open.push(Arc::downgrade(device));
    register_handler();
}

/// Registers the exit handler again, so that it runs before all those registered so far.
pub(crate) fn register_handler() {
    extern "C" fn finish() {
        open_devices().for_each(|device| device.close());
    }
    // SAFETY: the handler may run any number of times.
    unsafe { libc::atexit(finish) };
}

/// Notes that this thread has given a device's driver something to compile.
pub(crate) fn compiling(device: u64) {
    struct Devices(Vec<u64>);

    impl Drop for Devices {
        fn drop(&mut self) {
            (open_devices().filter(|device| self.0.contains(&device.id)))
                .for_each(|device| device.finish_compiling());
        }
    }

    thread_local!(static DEVICES: RefCell<Devices> = const { RefCell::new(Devices(Vec::new())) });
    let _ = DEVICES.try_with(|devices| {
        let ids = &mut devices.borrow_mut().0;
        if !ids.contains(&device) {
            ids.push(device);
        }
    });
    register_handler();
}

fn open_devices() -> impl Iterator<Item = Arc<DeviceState>> {
    let is_owner = OWNER.load(Ordering::Relaxed) == process::id();
    let open = is_owner.then(|| lock(&OPEN).clone());
    (open.into_iter().flatten()).filter_map(|device| device.upgrade())
}
