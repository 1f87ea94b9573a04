//! Finds out which faults a driver has that lanefold was not tested with.
//!
//! A *reproducer* is a few lines of IR that a driver with one known fault gets wrong. When such a
//! driver is first opened, it runs those of the workarounds that the table does not give it, and
//! the interpreter says what is right. It then also gets the workaround of each that it failed.
//! Reproducers never take a workaround away, since one spelling cannot show that a fault is gone.
//!
//! `cases/` holds the reproducers, `kernel.rs` joins them into a few kernels, and `run.rs` runs
//! those. The outcome is kept for the process, and in the disk cache.

mod cases;
#[cfg(feature = "fault-injection")]
pub(crate) mod fault_injection;
mod kernel;
mod run;

use std::sync::Mutex;

use lanefold_plan::Profile;
use lanefold_plan::drivers::{self, WorkaroundKind};

pub use run::Verdict;

use crate::backend::Adapter;
use crate::cache::DiskCache;
use crate::catalog::{self, CatalogEntry};
use crate::process::{exit::Compiling, gate};
use crate::shared::lock;
use crate::{Device, Result};
use kernel::Reproducer;

/// A reproducer, and the workaround for its fault.
type Case = (WorkaroundKind, &'static Reproducer);

/// `entry`, with the workarounds that its reproducers call for if its driver is not a tested one.
/// The caller has passed the gate.
pub(crate) fn examined(entry: &'static CatalogEntry) -> &'static CatalogEntry {
    static EXAMINED: Mutex<Vec<&'static CatalogEntry>> = Mutex::new(Vec::new());
    let Some(adapter) = entry.adapter else {
        return entry;
    };
    let profile = adapter.profile.clone();
    #[cfg(feature = "fault-injection")]
    let profile = fault_injection::disguised(profile);
    if drivers::is_tested(&profile) {
        return entry;
    }
    let mut examined = lock(&EXAMINED);
    if let Some(known) = (examined.iter()).find(|it| it.info.selector == entry.info.selector) {
        return known;
    }
    let mut profile = profile;
    profile.findings.shown = faults(adapter, &profile);
    // Like the catalog's own entries, it lives as long as the process.
    let entry = Box::leak(Box::new(CatalogEntry {
        info: entry.info.clone().with_driver_of(&profile),
        adapter: Some(Box::leak(Box::new(Adapter {
            profile,
            vendor: adapter.vendor.clone(),
            driver_vendor: adapter.driver_vendor.clone(),
            opener: adapter.opener.clone(),
            ..*adapter
        }))),
    }));
    examined.push(entry);
    entry
}

/// The reproducers that the device has the types for.
fn cases_for(profile: &Profile) -> impl Iterator<Item = Case> {
    let of = |kind| cases::of(kind).iter().map(move |it| (kind, it));
    let all = drivers::all_workarounds().into_iter().flat_map(of);
    all.filter(|(_, it)| it.fits(profile.features))
}

/// The workarounds that the driver needs beyond those of `profile`, each with the reason.
fn faults(adapter: &Adapter, profile: &Profile) -> Vec<(WorkaroundKind, &'static str)> {
    let given = drivers::of(profile).workarounds;
    let is_open = |case: &Case| given.iter().all(|it| it.0 != case.0);
    let cases: Vec<Case> = cases_for(profile).filter(is_open).collect();
    let mut disk = DiskCache::new(format!("{profile:?}"));
    let key = disk.key(format!("{given:?} {cases:?}").as_bytes(), "reproducers");
    // One byte for each case, which is 1 if it failed.
    let cached = disk.load(&key).filter(|it| it.len() == cases.len());
    let failed = cached.unwrap_or_else(|| {
        let verdicts = run::all(adapter, profile, &cases);
        for ((kind, _), verdict) in cases.iter().zip(&verdicts) {
            log::debug!("a reproducer of {kind:?}: {verdict:?}");
        }
        // One that could not run counts as failed, since a needless workaround costs only time.
        // The next process tries again.
        let failed = Vec::from_iter(verdicts.iter().map(|it| u8::from(*it != Verdict::Right)));
        if !verdicts.iter().any(|it| matches!(it, Verdict::NotRun(_))) {
            disk.store(&key, &failed);
        }
        failed
    });
    let faults = cases.iter().zip(failed).filter(|(_, failed)| *failed != 0);
    faults.map(|((kind, it), _)| (*kind, it.fault)).collect()
}

/// The names of the workarounds that have reproducers.
pub fn reproducible_workarounds() -> Vec<String> {
    let kinds = drivers::all_workarounds().into_iter();
    let kinds = kinds.filter(|&kind| !cases::of(kind).is_empty());
    kinds.map(|kind| format!("{kind:?}")).collect()
}

/// Runs the reproducers of one workaround, with all the device's workarounds on, and gives each
/// one's fault and verdict. It leaves out those whose types the device lacks, and all on `checker`.
pub fn reproduce(device: &Device, workaround: &str) -> Result<Vec<(&'static str, Verdict)>> {
    let profile = device.context().profile.clone();
    reproduce_with(device, &profile, workaround)
}

fn reproduce_with(
    device: &Device,
    profile: &Profile,
    workaround: &str,
) -> Result<Vec<(&'static str, Verdict)>> {
    let Some(adapter) = catalog::find(&device.info().selector)?.adapter else {
        return Ok(Vec::new());
    };
    let _inside = gate::enter(device.shared.generation).map_err(|why| why.error(device))?;
    let _compiling = Compiling::start();
    let is_named = |(kind, _): &Case| format!("{kind:?}") == workaround;
    let cases: Vec<Case> = cases_for(profile).filter(is_named).collect();
    let faults = cases.iter().map(|(_, it)| it.fault);
    Ok(faults.zip(run::all(adapter, profile, &cases)).collect())
}
