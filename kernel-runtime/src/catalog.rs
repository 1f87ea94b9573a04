//! The devices of this machine, and how a selector picks one.

use std::sync::OnceLock;

use lanefold_plan::drivers;

use crate::backend::Adapter;
use crate::loading::survey;
use crate::{Backend, DeviceInfo, DeviceKind, Error, Result, checker};

/// The back ends that have drivers.
const DRIVEN: [Backend; 2] = [Backend::OpenCl, Backend::Vulkan];
/// A number below this is an index. A larger one is a part of a name, such as a model's number.
const INDICES: usize = 100;

/// A device that can be opened.
pub(crate) struct Entry {
    pub info: DeviceInfo,
    /// `None` for `checker`.
    pub adapter: Option<&'static Adapter>,
}

/// The devices of one back end. Its drivers are loaded at the first call.
fn entries(backend: Backend) -> &'static [Entry] {
    static ENTRIES: [OnceLock<Vec<Entry>>; 3] = [const { OnceLock::new() }; 3];
    ENTRIES[backend as usize].get_or_init(|| {
        if backend == Backend::Checker {
            let entry = |width: usize| Entry {
                info: checker::info(width),
                adapter: None,
            };
            return checker::WIDTHS.map(entry).into();
        }
        let entry = |(index, adapter): (usize, &'static Adapter)| Entry {
            info: DeviceInfo::of(backend, index, adapter),
            adapter: Some(adapter),
        };
        let adapters = &survey(backend).adapters;
        adapters.iter().enumerate().map(entry).collect()
    })
}

/// Every device, with `checker` once and last.
pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    let checker = &entries(Backend::Checker)[..1];
    DRIVEN.into_iter().flat_map(entries).chain(checker)
}

/// Why each back end has no device, or left one out.
pub(crate) fn absences() -> Vec<(Backend, String)> {
    let of = |backend: Backend| {
        let reasons = &survey(backend).absences;
        reasons.iter().map(move |reason| (backend, reason.clone()))
    };
    DRIVEN.into_iter().flat_map(of).collect()
}

/// Sorts the better device first. On a GPU, Vulkan drivers offer more; on a CPU, OpenCL is faster.
pub(crate) fn rank(entry: &&Entry) -> impl Ord + use<> {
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
pub(crate) fn find(selector: &str) -> Result<&'static Entry> {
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
        let line = |entry: &Entry| match entry.adapter {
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
fn pick<'a>(entries: &'a [Entry], part: &str) -> Option<&'a Entry> {
    if let Ok(index @ ..INDICES) = part.parse::<usize>() {
        return entries.get(index);
    }
    let best = |names: fn(&Entry) -> String| {
        let matches = |entry: &&Entry| names(entry).to_lowercase().contains(part);
        entries.iter().filter(matches).min_by_key(rank)
    };
    best(|Entry { info, adapter }: &Entry| {
        let mut names: Vec<&str> = vec![&info.driver, &info.driver_version];
        if let Some(adapter) = adapter {
            names.push(&adapter.driver_vendor);
            names.extend(drivers::of(&adapter.profile).aliases);
        }
        names.join("\n")
    })
    .or_else(|| best(|entry| format!("{}\n{}", entry.info.name, entry.info.vendor)))
}
