//! The host's side: devices, buffers, the queue, failures, and holding up under load.

mod allocations;
#[cfg(feature = "ndarray")]
mod arrays;
mod binding;
mod buffers;
mod devices;
mod exit;
mod failures;
#[cfg(unix)]
mod fork;
mod holding_up;
pub mod kernels;
mod launches;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod loading;
mod preparing;
mod process;
mod refusals;
mod shapes;
mod sharing;
mod surface;
mod two_devices;
mod views;

#[cfg(not(target_os = "linux"))]
#[test]
fn what_this_system_leaves_out() {
    use crate::support::announce;
    announce("the tests of memory's growth, of its limit and of loading drivers need Linux");
    if cfg!(not(unix)) {
        announce("the tests of `fork`, of handlers at `exit` and of permissions need Unix");
    }
}
