//! Finds the OpenCL devices, and asks each what it can do.

use std::sync::Arc;

use cl3::OpenClRuntime;
use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_plan::{Identity, Limits, Processor, Profile, Subgroups};
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM,
    Device,
};
use opencl3::error_codes::ClError;
use opencl3::platform::{Platform, get_platforms};

use super::conformance::Conformance;
use super::program::BuildOptions;
use super::{OpenClOpener, svm, unregistered};
use crate::backend::{Adapter, AdapterList};

/// The query for the subgroup widths that a kernel may require.
const REQUIRABLE_SUBGROUP_SIZES: u32 = 0x4108;

/// Why a device is left out.
#[derive(Debug, thiserror::Error)]
enum Unfit {
    #[error("it {0}")]
    Lacks(&'static str),
    #[error("a query gave {0}")]
    Query(#[from] ClError),
}

/// The devices of every platform. One that does not answer hides no other.
pub(crate) fn enumerate_adapters() -> AdapterList {
    let mut found = AdapterList::default();
    let api = match cl3::load_library() {
        Ok(api) => api,
        Err(error) => {
            found.absences.push(format!("no loader: {error}"));
            return found;
        }
    };
    let mut platforms = get_platforms().unwrap_or_default();
    match unregistered::platform(&platforms) {
        Ok(platform) => platforms.extend(platform),
        Err(reason) => found.absences.push(reason),
    }
    if platforms.is_empty() {
        (found.absences).push("no driver: the loader lists no platform".to_owned());
    }
    for platform in platforms {
        let name = platform.name().unwrap_or_default();
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        if ids.is_empty() {
            (found.absences).push(format!("the platform {name} has no device"));
        }
        for device in ids.into_iter().map(Device::new) {
            match adapter(api, platform, device) {
                Ok(adapter) => found.adapters.push(adapter),
                Err(unfit) => found.absences.push(format!(
                    "{} of {name} is left out: {unfit}",
                    device.name().unwrap_or_default()
                )),
            }
        }
    }
    found
}

fn adapter(
    api: &'static OpenClRuntime,
    platform: Platform,
    device: Device,
) -> Result<Adapter, Unfit> {
    let needs = [
        (device.available()?, "is not available"),
        (device.compiler_available()?, "has no compiler"),
        (device.address_bits()? == 64, "has no 64-bit addresses"),
        (device.endian_little()?, "is big-endian"),
    ];
    if let Some(&(_, lack)) = needs.iter().find(|(met, _)| !met) {
        return Err(Unfit::Lacks(lack));
    }
    let conformance = Conformance::ask(device)?;
    if let Some(lack) = conformance.lack() {
        return Err(Unfit::Lacks(lack));
    }
    let profile = profile(platform, device, &conformance)?;
    let options = BuildOptions {
        always: if profile.exact_division {
            "-cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            ""
        },
        device_fences: conformance.standard_with_device_fences(),
    };
    let is_cpu = profile.processor == Processor::Cpu;
    let opener = OpenClOpener {
        api,
        device,
        options,
        is_cpu,
        is_discrete: !is_cpu && !profile.integrated,
        uses_svm: is_cpu && svm::is_offered(device),
        prefers_finish: lanefold_plan::drivers::of(&profile).events_complete_in_order,
        borrowed: None,
    };
    Ok(Adapter {
        profile,
        vendor: device.vendor()?,
        driver_vendor: platform.vendor()?,
        memory_bytes: device.global_mem_size()?,
        block_bytes: device.max_mem_alloc_size()?,
        opener: Arc::new(opener),
    })
}

fn profile(
    platform: Platform,
    device: Device,
    conformance: &Conformance,
) -> Result<Profile, ClError> {
    // The list reads like `SPIR-V_1.0 SPIR-V_1.1`.
    let languages = device.il_version().unwrap_or_default();
    let versions = languages.split_whitespace();
    let spirv = (versions.filter_map(|name| name.strip_prefix("SPIR-V_1.")?.parse().ok())).max();
    let spirv = spirv.filter(|_| conformance.may_take_spirv());
    let features = features(device, conformance, spirv)?;
    let sizes = device.max_work_item_sizes()?;
    Ok(Profile {
        dialect: spirv.map_or(Dialect::OpenClC, |_| Dialect::OpenCl),
        processor: match device.dev_type()? & CL_DEVICE_TYPE_CPU {
            0 => Processor::Gpu,
            _ => Processor::Cpu,
        },
        integrated: device.host_unified_memory().unwrap_or(false),
        findings: Default::default(),
        identity: Identity {
            driver: platform.name()?,
            driver_id: None,
            version: device.driver_version()?,
            platform_version: platform.version()?,
            device: device.name()?.trim().to_owned(),
            vendor_id: device.vendor_id()?,
        },
        limits: Limits {
            group_items: device.max_work_group_size()? as u64,
            group_size: [0, 1, 2].map(|k| sizes.get(k).map_or(1, |&n| n as u64)),
            group_count: [u64::MAX; 3],
            shared_bytes: device.local_mem_size()?,
            argument_bytes: u32::try_from(device.max_parameter_size()?).unwrap_or(u32::MAX),
            thread_stack_bytes: crate::process::stack::default_bytes(),
            compute_units: device.max_compute_units()?,
        },
        features,
        subgroups: if features.has(Feature::Subgroups) {
            subgroups(device)
        } else {
            Subgroups::default()
        },
        exact_division: device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
    })
}

/// `spirv` is the minor number of the newest SPIR-V that the driver takes.
fn features(
    device: Device,
    conformance: &Conformance,
    spirv: Option<u32>,
) -> Result<Features, ClError> {
    use Feature as F;
    let has = |name: &str| conformance.has_extension(name);
    let subgroups = spirv >= Some(1) && device.max_num_sub_groups().unwrap_or(0) > 0;
    let lanes = |name: &str| subgroups && spirv >= Some(3) && has(name);
    let double = has("cl_khr_fp64");
    let atomic64 = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
    let offered = [
        (F::Int8, true),
        (F::Int16, true),
        (F::Storage8, true),
        (F::Storage16, true),
        (F::Float64, double),
        (F::GlobalAtomic64, atomic64),
        (F::SharedAtomic64, atomic64),
        (F::Subgroups, subgroups),
        (F::SubgroupInt64, subgroups),
        (F::SubgroupVote, lanes("cl_khr_subgroup_non_uniform_vote")),
        (F::SubgroupBallot, lanes("cl_khr_subgroup_ballot")),
        (F::SubgroupShuffle, lanes("cl_khr_subgroup_shuffle")),
        (
            F::SubgroupArithmetic,
            lanes("cl_khr_subgroup_non_uniform_arithmetic"),
        ),
        (
            F::SubgroupClustered,
            lanes("cl_khr_subgroup_clustered_reduce"),
        ),
        (F::DeviceFences, conformance.has_device_fences()),
        (F::OrderedAtomics, conformance.has_ordered_atomics()),
        (F::KeepSpecialsF32, true),
        (F::KeepSpecialsF64, double),
        (
            F::KeepDenormalsF32,
            device.single_fp_config()? & CL_FP_DENORM != 0,
        ),
        (F::KeepDenormalsF64, double),
        (F::RoundToEvenF32, true),
        (F::RoundToEvenF64, double),
    ];
    let add = |set: Features, (feature, on): (Feature, bool)| set.with(feature, on);
    Ok(offered.into_iter().fold(Features::NONE, add))
}

fn subgroups(device: Device) -> Subgroups {
    let listed = (device.get_data(REQUIRABLE_SUBGROUP_SIZES)).unwrap_or_default();
    let mut sizes: Vec<u32> = (listed.as_chunks().0.iter())
        .filter_map(|&bytes| u32::try_from(u64::from_ne_bytes(bytes)).ok())
        .filter(|size| size.is_power_of_two())
        .collect();
    sizes.sort_unstable();
    Subgroups {
        default_size: 0,
        sizes,
        max_per_group: device.max_num_sub_groups().unwrap_or(0),
        products: Vec::new(),
    }
}
