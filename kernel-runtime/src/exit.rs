//! Finishes queued work before the process exits.
//!
//! A driver whose threads still run while `exit` destroys its statics crashes. Exit handlers run
//! latest first, and a driver's compiler adds its own as it goes, on threads of its own. So ours is
//! added again after each compilation. A thread that has compiled also waits as it ends, which for
//! the thread that calls `exit` is before any handler.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crate::device::lock;
use crate::queue::Queue;

static OPEN: Mutex<Vec<Weak<Mutex<Queue>>>> = Mutex::new(Vec::new());

/// Remembers a queue for as long as it lives.
pub(crate) fn watch(queue: &Arc<Mutex<Queue>>) {
    let mut open: MutexGuard<'_, Vec<Weak<Mutex<Queue>>>> = lock(&OPEN);
    open.retain(|queue: &Weak<Mutex<Queue>>| queue.strong_count() > 0);
    open.push(Arc::downgrade(queue));
    come_first();
}

/// Puts our handler before all that have been added so far.
pub(crate) fn come_first() {
    extern "C" fn finish() {
        each_queue(Queue::close);
    }
    // SAFETY: the handler may run any number of times.
    unsafe { libc::atexit(finish) };
}

/// Notes that this thread has given a driver something to compile.
pub(crate) fn compiling() {
    struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {
            each_queue(Queue::finish_compiling);
        }
    }

    thread_local!(static GUARD: Guard = const { Guard });
    let _ = GUARD.try_with(|_: &Guard| ());
    come_first();
}

fn each_queue(action: fn(&mut Queue)) {
    let open: Vec<Arc<Mutex<Queue>>> = lock(&OPEN).iter().filter_map(Weak::upgrade).collect();
    for queue in open {
        action(&mut lock(&queue));
    }
}
