//! Brings the drivers to rest before the process's exit destroys their statics.
//!
//! A driver that is still running then crashes. So lanefold's exit handler closes the
//! [gate](super::gate), and waits for the threads inside and for queued work. If that takes too
//! long, it ends the process itself, and the drivers' handlers never run.
//!
//! Handlers run latest first, so ours must be the latest. A driver adds its own as it loads and as
//! it compiles, so ours is added again after each of those. For an exit in the middle of one, it is
//! also added by a thread-local destructor, since `exit` runs those of its thread before any
//! handler. The main thread has that destructor, and so has each thread that has used a device.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError::Disconnected};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{console, gate};
use crate::shared::{DeviceState, lock};

/// How long an exit waits for work, when its status is 0 or is not known.
const PATIENCE: Duration = Duration::from_secs(5);
/// The same for any other status, with which a program gives up.
const PATIENCE_ON_FAILURE: Duration = Duration::from_secs(1);

static OPEN: Mutex<Vec<Weak<DeviceState>>> = Mutex::new(Vec::new());
/// Whether the handler has been registered.
static IN_USE: AtomicBool = AtomicBool::new(false);
/// How many [`Compiling`]s there are.
static COMPILING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREAD_END: ThreadEnd = const { ThreadEnd { is_main: Cell::new(false) } };
    /// Whether this thread's [`ThreadEnd`] has been dropped.
    static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
}

/// Remembers a device for as long as it lives.
pub(crate) fn watch(device: &Arc<DeviceState>) {
    register_first_handler();
    let mut open = lock(&OPEN);
    open.retain(|device| device.strong_count() > 0);
    open.push(Arc::downgrade(device));
}

/// Keeps other threads from the list of devices.
#[cfg(unix)]
pub(super) fn hold() -> impl Sized {
    lock(&OPEN)
}

fn register_first_handler() {
    if !IN_USE.swap(true, SeqCst) {
        system::stay_loaded();
        system::register_handler();
    }
}

/// Held while a driver may add exit handlers: while it loads, opens a device or compiles.
pub(crate) struct Compiling(());

impl Compiling {
    pub fn start() -> Self {
        COMPILING.fetch_add(1, SeqCst);
        register_first_handler();
        Self(())
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        system::register_handler();
        COMPILING.fetch_sub(1, SeqCst);
    }
}

/// Runs `start`, in which a driver loads or opens a device. It adds thousands of handlers then, so
/// another thread adds ours among them, for an exit by a thread that has no [`ThreadEnd`].
pub(crate) fn while_starting<T>(start: impl FnOnce() -> T) -> T {
    let _starting = Compiling::start();
    // The channel holds nothing, so the loader's lock is taken only once the thread is running.
    let (running, is_running) = mpsc::sync_channel(0);
    let keep_up = move || {
        while is_running.recv_timeout(Duration::from_micros(200)) != Err(Disconnected) {
            system::register_handler();
        }
    };
    thread::scope(|scope| {
        let running = running;
        if thread::Builder::new().spawn_scoped(scope, keep_up).is_ok() {
            let _ = running.send(());
        }
        start()
    })
}

/// Makes the handler the latest as its thread ends, which may be because it has called `exit`.
struct ThreadEnd {
    is_main: Cell<bool>,
}

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        HAS_ENDED.set(true);
        // Each handler takes memory, and a program may start any number of threads.
        if IN_USE.load(SeqCst) && (self.is_main.get() || COMPILING.load(SeqCst) > 0) {
            system::register_handler();
        }
    }
}

/// Gives this thread its [`ThreadEnd`]. Windows needs none: it stops every other thread before a
/// library's destructors run.
#[inline]
pub(super) fn watch_thread() {
    if cfg!(unix) {
        let _ = THREAD_END.try_with(|_| ());
    }
}

/// Runs before `main`, whose thread may leave all use of devices to others.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_MAIN_THREAD: extern "C" fn() = {
    extern "C" fn watch_main_thread() {
        THREAD_END.with(|end| end.is_main.set(true));
    }
    watch_main_thread
};

/// The exit handler. `status` is known only where [`system::end_process`] can use it.
fn at_exit(status: Option<i32>) {
    if gate::is_closed() {
        return;
    }
    let patience = match status {
        None | Some(0) => PATIENCE,
        Some(_) => PATIENCE_ON_FAILURE,
    };
    let deadline = Instant::now() + patience;
    gate::close(deadline + PATIENCE);
    if gate::has_inherited_drivers() {
        // Their handlers would wait for threads that only the parent has.
        close_devices(deadline);
        return system::end_process(status);
    }
    // Some of the compiler's handlers may have run before this one, and then it must not go on.
    let is_late = status.is_some() && !HAS_ENDED.get() && COMPILING.load(SeqCst) > 0;
    if is_late || !close_devices(deadline) {
        console::warn("the process is exiting before its devices have finished their work");
        system::end_process(status);
    }
}

/// Waits for every device's work and prints what is left to print. It returns whether all is at
/// rest by the deadline. A driver's wait cannot be interrupted, so each is on a thread of its own.
fn close_devices(deadline: Instant) -> bool {
    let mut devices: Vec<_> = lock(&OPEN).iter().filter_map(Weak::upgrade).collect();
    devices.retain(|device| device.generation.is_current());
    let close = |device: Arc<DeviceState>| {
        // It is never dropped, so that the thread does not come to the gate.
        let device: &DeviceState = Box::leak(Box::new(device));
        thread::Builder::new().spawn(|| device.close()).ok()
    };
    let closing: Vec<_> = devices.into_iter().map(close).collect();
    while !(gate::is_empty() && closing.iter().flatten().all(JoinHandle::is_finished)) {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    closing.iter().all(Option::is_some)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        /// Its address names this program or library among those that register exit handlers.
        static __dso_handle: u8;
        fn __cxa_finalize(owner: *const u8);
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    pub fn register_handler() {
        extern "C" fn handler(status: c_int, _: *mut c_void) {
            super::at_exit(Some(status));
        }
        // SAFETY: the handler may run any number of times, and `stay_loaded` keeps its code.
        unsafe { on_exit(handler, null_mut()) };
    }

    /// If lanefold is in a shared library, keeps `dlclose` from unloading it.
    pub fn stay_loaded() {
        // SAFETY: the structure holds only pointers, which may be null. `dladdr` fills it with the
        // name of a file that is loaded, and these flags load nothing.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr((&raw const __dso_handle).cast(), &mut found) != 0 {
                let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
                libc::dlopen(found.dli_fname, flags);
            }
        }
    }

    /// Runs the program's own exit handlers, flushes C's streams, and ends the process. The
    /// handlers of shared libraries do not run.
    pub fn end_process(status: Option<i32>) {
        let Some(status) = status else { return };
        // SAFETY: `exit` is under way, and would have done these next. No handler runs twice.
        unsafe {
            __cxa_finalize(&raw const __dso_handle);
            libc::fflush(null_mut());
            libc::_exit(status);
        }
    }
}

/// Other systems do not tell a handler the status, so there it can only let the exit go on.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    pub fn register_handler() {
        extern "C" fn handler() {
            super::at_exit(None);
        }
        // SAFETY: the handler may run any number of times.
        unsafe { libc::atexit(handler) };
    }

    pub fn stay_loaded() {}

    pub fn end_process(_: Option<i32>) {}
}
