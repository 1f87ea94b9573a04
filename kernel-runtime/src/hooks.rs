//! Entry points for lanefold's own tests and tools. None of this is a stable interface.
//!
//! The hooks that make a device fail exist only with the `fault-injection` feature.

use std::sync::OnceLock;

use crate::context::Autotuning;
#[cfg(feature = "fault-injection")]
pub use crate::context::fault_injection::*;
#[cfg(feature = "fault-injection")]
pub use crate::reproducers::fault_injection::*;
pub use crate::reproducers::{Verdict, reproduce, reproducible_workarounds};
use crate::{Backend, Device, catalog};

static VALIDATION_WATCHER: OnceLock<fn(&str)> = OnceLock::new();

/// Turns on Vulkan's validation layer, synchronisation included, and gives `watcher` each message.
/// Call it before any device is listed or opened. Without the layer there is no Vulkan device.
pub fn watch_validation(watcher: fn(message: &str)) {
    let _ = VALIDATION_WATCHER.set(watcher);
}

pub(crate) fn validation_watcher() -> Option<fn(&str)> {
    VALIDATION_WATCHER.get().copied()
}

/// Whether a test has asked that all data go through staging memory.
pub(crate) fn stages_transfers() -> bool {
    #[cfg(feature = "fault-injection")]
    return STAGES_TRANSFERS.load(std::sync::atomic::Ordering::Relaxed);
    #[cfg(not(feature = "fault-injection"))]
    false
}

/// Why each back end has no device, or left one out. A reason starts with `no loader` or
/// `no driver` if that is what is missing.
pub fn absences() -> Vec<(Backend, String)> {
    catalog::absences()
}

/// From now on, keeps what the device's kernels print for [`take_prints`].
pub fn capture_prints(device: &Device) {
    device.context().output.captured.get_or_insert_default();
}

/// What would have been printed since [`capture_prints`], which this ends.
pub fn take_prints(device: &Device) -> String {
    device.context().output.captured.take().unwrap_or_default()
}

/// The bytes that the device holds for live buffers, and for reuse.
pub fn memory_held(device: &Device) -> (u64, u64) {
    device.context().memory_held()
}

/// Whether a command is waiting for lanefold to submit it.
pub fn has_unsubmitted_work(device: &Device) -> bool {
    device.context().scheduler.has_open_batch()
}

/// How many of the queue's commands have had to wait for those before them.
pub fn barriers(device: &Device) -> u64 {
    device.context().scheduler.barriers(device.queue)
}

/// Has each launch wait for the variant that was planned for it, and run no other.
pub fn run_as_planned(device: &Device) {
    let mut context = device.context();
    (context.falls_back, context.autotuning) = (false, Autotuning::Off);
}

/// Has the device autotune its kernels, whatever its kind and however small they are.
pub fn autotune(device: &Device) {
    device.context().autotuning = Autotuning::All;
}

/// Keeps the device from starting to compile in the background, or lets it again.
pub fn pause_compiling(device: &Device, is_paused: bool) {
    device.context().compiler.pause(is_paused);
}

/// How many launches have run with a variant that a later one may improve on.
pub fn provisional_launches(device: &Device) -> u64 {
    device.context().provisional_launches
}

/// How many variants the device's driver has compiled, or loaded from the disk cache.
pub fn variants_compiled(device: &Device) -> usize {
    device.context().variants_compiled()
}
