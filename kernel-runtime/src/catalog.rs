//! The devices of this machine, and how a selector picks one.

use std::sync::OnceLock;

use lanefold_plan::drivers;

use crate::backend::Adapter;
use crate::loading::adapter_list;
use crate::{Backend, DeviceInfo, DeviceKind, Error, Result, checker};

/// The back ends that have drivers.
const DRIVER_BACKENDS: [Backend; 2] = [Backend::OpenCl, Backend::Vulkan];
/// A number below this is an index. A larger one is a part of a name, such as a model's number.
const INDICES: usize = 100;

/// A device that can be opened.
pub(crate) struct CatalogEntry {
    pub info: DeviceInfo,
    /// `None` for `checker`.
    pub adapter: Option<&'static Adapter>,
}

/// The devices of one back end. Its drivers are loaded at the first call.
fn entries(backend: Backend) -> &'static [CatalogEntry] {
    static ENTRIES: [OnceLock<Vec<CatalogEntry>>; 3] = [const { OnceLock::new() }; 3];
    ENTRIES[backend as usize].get_or_init(|| {
        if backend == Backend::Checker {
            let entry = |width: usize| CatalogEntry {
                info: checker::info(width),
                adapter: None,
            };
            return checker::WIDTHS.map(entry).into();
        }
        let entry = |(index, adapter): (usize, &'static Adapter)| CatalogEntry {
            info: DeviceInfo::of(backend, index, adapter),
            adapter: Some(adapter),
        };
        let adapters = &adapter_list(backend).adapters;
        adapters.iter().enumerate().map(entry).collect()
    })
}

/// Every device, with `checker` once and last.
pub(crate) fn all() -> impl Iterator<Item = &'static CatalogEntry> {
    let checker = &entries(Backend::Checker)[..1];
    DRIVER_BACKENDS.into_iter().flat_map(entries).chain(checker)
}

/// Why each back end has no device, or left one out.
pub(crate) fn absences() -> Vec<(Backend, String)> {
    let of = |backend: Backend| {
        let reasons = &adapter_list(backend).absences;
        reasons.iter().map(move |reason| (backend, reason.clone()))
    };
    DRIVER_BACKENDS.into_iter().flat_map(of).collect()
}

/// Sorts the better device first. On a GPU, Vulkan drivers offer more; on a CPU, OpenCL is faster.
pub(crate) fn rank(entry: &&CatalogEntry) -> impl Ord + use<> {
    let info = &entry.info;
    let gpu = info.kind == DeviceKind::Gpu;
    (
        entry.adapter.is_none(),
        !gpu,
        gpu && entry.adapter.is_some_and(|it| it.integrated),
        gpu != (info.backend == Backend::Vulkan),
        !info.features.spirv,
    )
}

/// The device that `selector` names.
pub(crate) fn find(selector: &str) -> Result<&'static CatalogEntry> {
    let lower = selector.to_lowercase();
    let (backend, part) = lower.split_once(':').unwrap_or((&lower, ""));
    let found = match (backend.trim(), part.trim()) {
        ("opencl", part) => pick(entries(Backend::OpenCl), part),
        ("vulkan", part) => pick(entries(Backend::Vulkan), part),
        ("checker", "") => entries(Backend::Checker).first(),
        ("checker", width) => (entries(Backend::Checker).iter())
            .find(|entry| entry.info.subgroup_sizes[0].to_string() == width),
        _ => None,
    };
    found.ok_or_else(|| {
        let line = |entry: &CatalogEntry| match entry.adapter {
            Some(_) => entry.info.to_string(),
            None => "checker, or checker:W for a subgroup width of 1, 2, 4, ... 64".to_owned(),
        };
        let note = |(backend, reason): (Backend, String)| format!("({backend}: {reason})");
        Error::NoSuchDevice {
            selector: selector.to_owned(),
            available: (all().map(line).chain(absences().into_iter().map(note))).collect(),
        }
    })
}

/// A driver's names count before a device's, since several drivers may offer one processor.
fn pick<'a>(entries: &'a [CatalogEntry], part: &str) -> Option<&'a CatalogEntry> {
    if let Ok(index @ ..INDICES) = part.parse::<usize>() {
        return entries.get(index);
    }
    let best = |names: fn(&CatalogEntry) -> String| {
        let matches = |entry: &&CatalogEntry| names(entry).to_lowercase().contains(part);
        entries.iter().filter(matches).min_by_key(rank)
    };
    best(|CatalogEntry { info, adapter }: &CatalogEntry| {
        let mut names: Vec<&str> = vec![&info.driver, &info.driver_version];
        if let Some(adapter) = adapter {
            names.push(&adapter.driver_vendor);
            names.extend(drivers::of(&adapter.profile).aliases);
        }
        names.join("\n")
    })
    .or_else(|| best(|entry| format!("{}\n{}", entry.info.name, entry.info.vendor)))
}
