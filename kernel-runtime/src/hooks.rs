//! Ways in for lanefold's own tests and tools. None of this is a stable interface.

use std::sync::OnceLock;

use lanefold_ir::target::Feature;
use lanefold_lang::DeviceType;

use crate::{Backend, Buffer, Device, catalog};

static VALIDATION_WATCHER: OnceLock<fn(&str)> = OnceLock::new();

/// Turns on Vulkan's validation layer, synchronisation included, and gives `watcher` each message.
/// Call it before any device is listed or opened. Without the layer there is no Vulkan device.
pub fn watch_validation(watcher: fn(message: &str)) {
    let _ = VALIDATION_WATCHER.set(watcher);
}

pub(crate) fn validation_watcher() -> Option<fn(&str)> {
    VALIDATION_WATCHER.get().copied()
}

/// Why each back end has no device, or left one out. A reason starts with `no loader` or
/// `no driver` if that is what is missing.
pub fn absences() -> Vec<(Backend, String)> {
    catalog::absences()
}

/// From now on, keeps what the device's kernels print for [`take_prints`].
pub fn capture_prints(device: &Device) {
    device.queue().output.captured.get_or_insert_default();
}

/// What would have been printed since [`capture_prints`], which this ends.
pub fn take_prints(device: &Device) -> String {
    device.queue().output.captured.take().unwrap_or_default()
}

/// Acts as if the driver had reported the device lost.
pub fn lose_device(device: &Device) {
    device.queue().lose();
}

/// Gives the driver nonsense in place of the next variant that it compiles.
pub fn spoil_next_build(device: &Device) {
    device.queue().injected.spoiled_build = true;
}

/// Runs `interlude` in the middle of the next compilation, as if that took as long.
pub fn during_next_build(device: &Device, interlude: impl FnOnce() + Send + 'static) {
    device.queue().injected.during_build = Some(Box::new(interlude));
}

/// Acts as if the driver refused this dispatch, counted from 0, of the next launch.
pub fn refuse_dispatch(device: &Device, dispatch: usize) {
    device.queue().injected.refused_dispatch = Some(dispatch);
}

/// Plans later kernels as if the device had no `f64`.
pub fn remove_f64(device: &Device) {
    device.queue().remove_feature(Feature::Float64);
}

/// The same bytes as another type of the same size, as a data race could leave them.
pub fn reinterpret<T: DeviceType, U: DeviceType>(buffer: Buffer<T>) -> Buffer<U> {
    buffer.reinterpret()
}

/// The bytes that the device holds for live buffers, and for reuse.
pub fn memory_held(device: &Device) -> (u64, u64) {
    device.queue().memory_held()
}

/// How many variants the device's driver has compiled, or loaded from the disk cache.
pub fn variants_compiled(device: &Device) -> usize {
    device.queue().variants_compiled()
}
