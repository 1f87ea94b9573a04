//! Lets a test leave out the part that needs what a device lacks, and says so.

use std::collections::HashSet;
use std::sync::{LazyLock, Mutex};
use std::thread;

use lanefold::Device;
use lanefold_ir::target::Feature;
use lanefold_runtime::hooks;

use super::announce;

/// Whether the device has `feature`. If not, the run says that the calling test leaves out a part.
pub fn offers(device: &Device, feature: Feature) -> bool {
    static SAID: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
    let has = hooks::has_feature(device, feature);
    if !has {
        let thread = thread::current();
        let test = thread.name().unwrap_or("a test");
        let line = format!("{test} leaves out what needs {feature:?}, which {device} lacks");
        if SAID.lock().unwrap().insert(line.clone()) {
            announce(&line);
        }
    }
    has
}

/// [`offers`] for `f64`.
pub fn has_f64(device: &Device) -> bool {
    offers(device, Feature::Float64)
}

/// [`offers`] for 64-bit atomics, in buffers and in shared memory.
pub fn has_atomic64(device: &Device) -> bool {
    offers(device, Feature::GlobalAtomic64) && offers(device, Feature::SharedAtomic64)
}

/// [`offers`] for acquiring what another work-group releases.
pub fn orders_groups(device: &Device) -> bool {
    offers(device, Feature::DeviceFences)
}

/// Calls `test::<f64>(device)`, or `test::<f32>(device)` if the device has no `f64`.
macro_rules! with_widest_float {
    ($test:ident($device:expr)) => {
        match crate::support::has_f64($device) {
            true => $test::<f64>($device),
            false => $test::<f32>($device),
        }
    };
}

pub(crate) use with_widest_float;
