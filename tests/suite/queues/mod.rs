//! Waiting and not waiting: several queues, `Pending`, and commands that are not lanefold's.

pub mod model;
mod overlap;
mod pending;
mod raw;
mod several;

use lanefold::prelude::*;

use crate::host::kernels::churn;
use crate::support::Outcome;

/// Gives `act` a queue that is busy with unrelated work, and asserts that the work outlasts it. Whatever
/// the device's speed and the machine's load, more work takes longer, so it tries with ever more.
#[track_caller]
fn while_busy<S>(
    queue: &Device,
    mut before: impl FnMut() -> lanefold::Result<S>,
    mut act: impl FnMut(S) -> Outcome,
) -> Outcome {
    let mut busy = queue.zeros::<u32>(64)?;
    for doublings in 0..10 {
        let state = before()?;
        for _ in 0..4 << doublings {
            queue.launch(64, churn(50_000, &mut busy))?;
        }
        let end = queue.event()?;
        act(state)?;
        let was_busy = !end.is_done();
        end.wait()?;
        // The first rounds compile.
        if was_busy && doublings > 1 {
            return Ok(());
        }
    }
    anyhow::bail!("it waited for the unrelated work")
}

/// Whether a launch can pass that of another queue. lavapipe has one queue, which ours share.
fn queues_overlap(device: &Device) -> bool {
    let has_one = device.info().backend == Backend::Vulkan && device.info().kind == DeviceKind::Cpu;
    if has_one {
        crate::support::announce(&format!("{device} has one queue, so none passes another"));
    }
    !has_one
}
