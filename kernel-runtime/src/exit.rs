//! Finishes queued work before the process exits.
//!
//! A driver whose threads still run while `exit` destroys its statics crashes. Exit handlers run
//! latest first, and a driver's compiler adds its own as it goes, on threads of its own. So ours is
//! added again after each compilation. A thread that has compiled also waits as it ends, which for
//! the thread that calls `exit` is before any handler.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crate::device::lock;
use crate::queue::Queue;

/// A device's id, and its queue.
type Watched = (u64, Weak<Mutex<Queue>>);

static OPEN: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

/// Remembers a queue for as long as it lives.
pub(crate) fn watch(device: u64, queue: &Arc<Mutex<Queue>>) {
    let mut open: MutexGuard<'_, Vec<Watched>> = lock(&OPEN);
    open.retain(|(_, queue): &Watched| queue.strong_count() > 0);
    open.push((device, Arc::downgrade(queue)));
    come_first();
}

/// Puts our handler before all that have been added so far.
pub(crate) fn come_first() {
    extern "C" fn finish() {
        each_queue(|_: u64| true, Queue::close);
    }
    // SAFETY: the handler may run any number of times.
    unsafe { libc::atexit(finish) };
}

/// Notes that this thread has given a device's driver something to compile.
pub(crate) fn compiling(device: u64) {
    struct Devices(Vec<u64>);

    impl Drop for Devices {
        fn drop(&mut self) {
            each_queue(|id: u64| self.0.contains(&id), Queue::finish_compiling);
        }
    }

    thread_local!(static DEVICES: RefCell<Devices> = const { RefCell::new(Devices(Vec::new())) });
    let _ = DEVICES.try_with(|devices: &RefCell<Devices>| {
        let ids: &mut Vec<u64> = &mut devices.borrow_mut().0;
        if !ids.contains(&device) {
            ids.push(device);
        }
    });
    come_first();
}

fn each_queue(wanted: impl Fn(u64) -> bool, action: fn(&mut Queue)) {
    let pick = |(id, queue): &Watched| wanted(*id).then(|| queue.upgrade())?;
    let open: Vec<Arc<Mutex<Queue>>> = lock(&OPEN).iter().filter_map(pick).collect();
    for queue in open {
        action(&mut lock(&queue));
    }
}
