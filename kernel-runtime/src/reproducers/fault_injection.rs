//! Lets a test pass a tested driver off as one that the table knows little of.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use lanefold_plan::{Profile, drivers};

use super::{Verdict, cases};
use crate::{Device, Result};

static DISGUISES: AtomicBool = AtomicBool::new(false);
pub(super) static MODULES: AtomicUsize = AtomicUsize::new(0);

/// Takes each driver that this process opens from now on for an untested one, to which the table
/// gives only the workarounds that have no reproducer.
pub fn pass_drivers_off_as_untested() {
    DISGUISES.store(true, Relaxed);
}

/// How many modules of reproducers this process has given to drivers.
pub fn reproducer_modules() -> usize {
    MODULES.load(Relaxed)
}

/// As [`reproduce`](super::reproduce), with only the workarounds that have no reproducer.
pub fn reproduce_unaided(
    device: &Device,
    workaround: &str,
) -> Result<Vec<(&'static str, Verdict)>> {
    let profile = unaided(Profile::clone(&device.context().profile));
    super::reproduce_with(device, &profile, workaround)
}

pub(super) fn disguised(profile: Profile) -> Profile {
    match DISGUISES.load(Relaxed) {
        true => unaided(profile),
        false => profile,
    }
}

fn unaided(mut profile: Profile) -> Profile {
    let mut doubted = drivers::all_workarounds();
    doubted.retain(|&kind| !cases::of(kind).is_empty());
    let shown = Vec::new();
    profile.findings = drivers::Findings { shown, doubted };
    profile
}
