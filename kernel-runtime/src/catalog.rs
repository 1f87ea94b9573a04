//! The devices of this machine, and how a selector picks one.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use lanefold_plan::drivers;

use crate::backend::Adapter;
use crate::loading::{adapter_list, is_loaded};
use crate::process::gate::{self, Generation};
use crate::process::headroom;
use crate::{Backend, DeviceInfo, DeviceKind, Error, Result, checker};

/// The back ends that have drivers.
const DRIVER_BACKENDS: [Backend; 2] = [Backend::OpenCl, Backend::Vulkan];
/// A number below this is an index. A larger one is a part of a name, such as a model's number.
const INDICES: usize = 100;
/// The most threads that a selector may ask of `cpu`.
const MAX_THREADS: usize = 1024;

/// A device that can be opened.
pub(crate) struct CatalogEntry {
    pub info: DeviceInfo,
    /// `None` for `checker`.
    pub adapter: Option<&'static Adapter>,
}

/// The devices of one back end. Its drivers are loaded at the first call.
pub(crate) fn entries(backend: Backend) -> Result<&'static [CatalogEntry]> {
    static ENTRIES: [OnceLock<Vec<CatalogEntry>>; 2] = [const { OnceLock::new() }; 2];
    let _inside = gate::enter(Generation::of_drivers()).map_err(|why| why.error(backend))?;
    if !is_loaded(backend) {
        headroom::check(headroom::TO_LOAD)?;
    }
    Ok(ENTRIES[backend as usize].get_or_init(|| {
        let entry = |(index, adapter): (usize, &'static Adapter)| CatalogEntry {
            info: DeviceInfo::of(backend, format!("{backend}:{index}"), adapter),
            adapter: Some(adapter),
        };
        let adapters = &adapter_list(backend).adapters;
        adapters.iter().enumerate().map(entry).collect()
    }))
}

/// `checker` at each width.
fn checkers() -> &'static [CatalogEntry] {
    static ENTRIES: OnceLock<Vec<CatalogEntry>> = OnceLock::new();
    let entry = |width: usize| CatalogEntry {
        info: checker::info(width),
        adapter: None,
    };
    ENTRIES.get_or_init(|| checker::WIDTHS.map(entry).into())
}

/// `cpu` on so many threads of its own, or else on rayon's pool. The error says why there is none.
#[cfg(feature = "cpu")]
fn cpu(threads: Option<NonZeroUsize>) -> Result<&'static CatalogEntry, String> {
    use std::collections::BTreeMap;
    use std::sync::Mutex;

    static ENTRIES: Mutex<BTreeMap<Option<NonZeroUsize>, &CatalogEntry>> =
        Mutex::new(BTreeMap::new());
    let mut entries = crate::shared::lock(&ENTRIES);
    if let Some(entry) = entries.get(&threads) {
        return Ok(entry);
    }
    let adapter = Box::leak(Box::new(crate::cpu::adapter(threads)?));
    let selector = threads.map_or("cpu".to_owned(), |threads| format!("cpu:{threads}"));
    let entry = Box::leak(Box::new(CatalogEntry {
        info: DeviceInfo::of(Backend::Cpu, selector, adapter),
        adapter: Some(adapter),
    }));
    Ok(entries.entry(threads).or_insert(entry))
}

#[cfg(not(feature = "cpu"))]
fn cpu(_: Option<NonZeroUsize>) -> Result<&'static CatalogEntry, String> {
    Err("lanefold was built without its `cpu` feature".to_owned())
}

/// The devices that have drivers. Vulkan's are loaded first, since an OpenCL driver may make its
/// symbols global, which leaves more of them to clash.
fn with_drivers() -> impl Iterator<Item = &'static CatalogEntry> {
    let vulkan = entries(Backend::Vulkan).unwrap_or_default();
    let opencl = entries(Backend::OpenCl).unwrap_or_default();
    opencl.iter().chain(vulkan)
}

/// Every device that this process can open, with `checker` once and last.
pub(crate) fn all() -> impl Iterator<Item = &'static CatalogEntry> {
    with_drivers().chain(cpu(None)).chain(&checkers()[..1])
}

/// Gives `open` every device but `checker`, best first, until it takes one. No device is better
/// than a discrete GPU under Vulkan, so OpenCL is loaded only if there is none that it takes.
pub(crate) fn take_best<T>(
    mut open: impl FnMut(&'static CatalogEntry) -> Option<T>,
) -> Result<Option<T>> {
    let is_first_choice = |entry: &&CatalogEntry| {
        (entry.info.backend, entry.info.kind) == (Backend::Vulkan, DeviceKind::Gpu)
            && entry.adapter.is_some_and(|it| !it.profile.integrated)
    };
    let vulkan = match entries(Backend::Vulkan) {
        Err(error @ Error::DeviceLost { .. }) => return Err(error),
        found => (found.inspect_err(|error| log::warn!("{error}"))).unwrap_or_default(),
    };
    if let Some(taken) = vulkan.iter().filter(is_first_choice).find_map(&mut open) {
        return Ok(Some(taken));
    }
    let mut rest: Vec<_> = with_drivers().filter(|it| !is_first_choice(it)).collect();
    rest.extend(cpu(None));
    rest.sort_by_key(rank);
    Ok(rest.into_iter().find_map(open))
}

/// Why each back end has no device, or left one out.
pub(crate) fn absences() -> Vec<(Backend, String)> {
    let of = |backend: Backend| {
        absences_of(backend)
            .into_iter()
            .map(move |it| (backend, it))
    };
    let _ = with_drivers();
    let cpu = cpu(None).err().map(|why| (Backend::Cpu, why));
    DRIVER_BACKENDS
        .into_iter()
        .flat_map(of)
        .chain(cpu)
        .collect()
}

fn absences_of(backend: Backend) -> Vec<String> {
    match entries(backend) {
        Ok(_) => adapter_list(backend).absences.clone(),
        Err(why) => vec![why.to_string()],
    }
}

/// Sorts the better device first. On a GPU, Vulkan drivers offer more. On a CPU, `cpu` starts at
/// once, and OpenCL is faster than Vulkan.
fn rank(entry: &&CatalogEntry) -> impl Ord + use<> {
    let info = &entry.info;
    let gpu = info.kind == DeviceKind::Gpu;
    (
        !gpu,
        gpu && entry.adapter.is_some_and(|it| it.profile.integrated),
        info.backend != Backend::Cpu,
        gpu != (info.backend == Backend::Vulkan),
        !info.features.spirv,
    )
}

/// The device that `selector` names.
pub(crate) fn find(selector: &str) -> Result<&'static CatalogEntry> {
    let lower = selector.to_lowercase();
    let (backend, part) = lower.split_once(':').unwrap_or((&lower, ""));
    let (found, asked) = match (backend.trim(), part.trim()) {
        ("opencl", part) => (pick(entries(Backend::OpenCl)?, part), true),
        ("vulkan", part) => (pick(entries(Backend::Vulkan)?, part), true),
        ("cpu", "") => (cpu(None).ok(), true),
        ("cpu", threads) => {
            let threads =
                (threads.parse().ok()).filter(|it: &NonZeroUsize| it.get() <= MAX_THREADS);
            (threads.and_then(|it| cpu(Some(it)).ok()), true)
        }
        ("checker", "") => (checkers().first(), true),
        ("checker", width) => {
            let has_width = |it: &&CatalogEntry| it.info.subgroup_sizes[0].to_string() == width;
            (checkers().iter().find(has_width), true)
        }
        _ => (None, false),
    };
    found.ok_or_else(|| {
        // A selector that names no back end asks what there is.
        if !asked {
            let _ = with_drivers();
        }
        Error::NoSuchDevice {
            selector: selector.to_owned(),
            available: available(),
        }
    })
}

/// A line for each device of the back ends that are loaded, and for each reason why one is absent.
fn available() -> Vec<String> {
    let (mut devices, mut notes) = (Vec::new(), Vec::new());
    for backend in DRIVER_BACKENDS {
        let reasons = if is_loaded(backend) {
            let found = entries(backend).unwrap_or_default();
            devices.extend(found.iter().map(|entry| entry.info.to_string()));
            absences_of(backend)
        } else {
            vec!["not loaded; `cargo lanefold devices` lists its devices".to_owned()]
        };
        notes.extend(reasons.iter().map(|it| format!("({backend}: {it})")));
    }
    match cpu(None) {
        Ok(_) => devices.push(format!(
            "cpu, or cpu:N for 1 to {MAX_THREADS} threads of its own"
        )),
        Err(why) => notes.push(format!("(cpu: {why})")),
    }
    devices.push("checker, or checker:W for a subgroup width of 1, 2, 4, ... 64".to_owned());
    [devices, notes].concat()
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
