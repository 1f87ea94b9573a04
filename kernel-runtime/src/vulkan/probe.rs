//! Finds the Vulkan devices, and asks each what it can do.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{ext, khr, vk};
use lanefold_ir::target::{Dialect, Feature as F, Features};
use lanefold_plan::{Identity, Limits, Processor, Profile};

use super::compute_units::ComputeUnits;
use super::fma::{self, FmaFeatures};
use super::instance;
use super::matrices::{self, Bfloat16Features};
use super::memory_types::{buffer_heaps, mapped_types};
use super::physical::{PhysicalDevice, compute_family};
use super::subgroups::SubgroupAnswers;
use crate::backend::{Adapter, AdapterList, PAGE_BYTES};

/// The most bytes of push constants that are used.
const MAX_PUSH_BYTES: u32 = 256;

/// The devices of every driver.
pub(crate) fn enumerate_adapters() -> AdapterList {
    let mut found = AdapterList::default();
    let (entry, instance) = match instance::create() {
        Ok((entry, instance)) => (entry, Arc::new(instance.clone())),
        Err(reason) => {
            found.absences.push(reason);
            return found;
        }
    };
    // SAFETY: the instance is live.
    let handles = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
    if handles.is_empty() {
        (found.absences).push("no driver: the loader lists no device".to_owned());
    }
    for handle in handles {
        match Answers::ask(&instance, handle).and_then(|it| it.adapter(entry)) {
            Ok(adapter) => found.adapters.push(adapter),
            Err(reason) => found.absences.push(reason),
        }
    }
    found
}

/// A device of any instance, or why lanefold cannot use it.
pub(super) fn physical_device(
    instance: &ash::Instance,
    handle: vk::PhysicalDevice,
) -> Result<PhysicalDevice, String> {
    Answers::ask(&Arc::new(instance.clone()), handle)?.physical()
}

/// A driver's answers about one device. Those of an extension that it lacks are zero.
struct Answers {
    instance: Arc<ash::Instance>,
    handle: vk::PhysicalDevice,
    properties: vk::PhysicalDeviceProperties,
    properties11: vk::PhysicalDeviceVulkan11Properties<'static>,
    properties12: vk::PhysicalDeviceVulkan12Properties<'static>,
    widths: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    buffers: vk::PhysicalDeviceMaintenance4Properties<'static>,
    host_memory: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
    features: vk::PhysicalDeviceFeatures,
    features11: vk::PhysicalDeviceVulkan11Features<'static>,
    features12: vk::PhysicalDeviceVulkan12Features<'static>,
    control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    floats: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    uniform_flow: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
    fused: FmaFeatures,
    matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    bfloat16: Bfloat16Features,
    units: ComputeUnits,
    /// Whether the driver is built on another API, as MoltenVK is on Metal.
    portability_subset: bool,
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Answers {
    fn ask(instance: &Arc<ash::Instance>, handle: vk::PhysicalDevice) -> Result<Self, String> {
        let mut it = Self {
            instance: instance.clone(),
            handle,
            // SAFETY: the handle is the instance's.
            properties: unsafe { instance.get_physical_device_properties(handle) },
            properties11: Default::default(),
            properties12: Default::default(),
            widths: Default::default(),
            buffers: Default::default(),
            host_memory: Default::default(),
            features: Default::default(),
            features11: Default::default(),
            features12: Default::default(),
            control: Default::default(),
            floats: Default::default(),
            reconvergence: Default::default(),
            uniform_flow: Default::default(),
            fused: Default::default(),
            matrices: Default::default(),
            bfloat16: Default::default(),
            units: Default::default(),
            portability_subset: false,
        };
        it.require(
            it.properties.api_version >= vk::API_VERSION_1_2,
            "Vulkan 1.2",
        )?;
        // SAFETY: as above.
        let extensions =
            unsafe { instance.enumerate_device_extension_properties(handle) }.unwrap_or_default();
        let has =
            |name: &CStr| (extensions.iter()).any(|it| it.extension_name_as_c_str() == Ok(name));
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut it.properties11)
            .push_next(&mut it.properties12);
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut it.features11)
            .push_next(&mut it.features12);
        if has(ext::subgroup_size_control::NAME) {
            properties = properties.push_next(&mut it.widths);
            features = features.push_next(&mut it.control);
        }
        if has(khr::maintenance4::NAME) {
            properties = properties.push_next(&mut it.buffers);
        }
        if has(ext::shader_atomic_float::NAME) {
            features = features.push_next(&mut it.floats);
        }
        if has(khr::shader_maximal_reconvergence::NAME) {
            features = features.push_next(&mut it.reconvergence);
        }
        if has(khr::shader_subgroup_uniform_control_flow::NAME) {
            features = features.push_next(&mut it.uniform_flow);
        }
        if has(ext::external_memory_host::NAME) {
            properties = properties.push_next(&mut it.host_memory);
        }
        if has(fma::NAME) {
            features = features.push_next(&mut it.fused);
        }
        if has(khr::cooperative_matrix::NAME) {
            features = features.push_next(&mut it.matrices);
        }
        if has(matrices::BFLOAT16_NAME) {
            features = features.push_next(&mut it.bfloat16);
        }
        properties = it.units.extend(properties, has);
        it.portability_subset = has(khr::portability_subset::NAME);
        // SAFETY: the chains hold only structures that the device knows.
        unsafe {
            instance.get_physical_device_properties2(handle, &mut properties);
            instance.get_physical_device_features2(handle, &mut features);
        }
        it.features = features.features;
        Ok(it)
    }

    fn require(&self, met: bool, what: &str) -> Result<(), String> {
        let name = text(self.properties.device_name_as_c_str());
        (met.then_some(())).ok_or_else(|| format!("{name} is left out: it lacks {what}"))
    }

    fn physical(&self) -> Result<PhysicalDevice, String> {
        let (instance, handle) = (self.instance.clone(), self.handle);
        // SAFETY: the handle is the instance's.
        let families = unsafe { instance.get_physical_device_queue_family_properties(handle) };
        // SAFETY: as above.
        let memory = unsafe { instance.get_physical_device_memory_properties(handle) };
        self.require(compute_family(&families).is_some(), "a compute queue")?;
        self.require(self.features.shader_int64 != 0, "64-bit integers")?;
        self.require(
            self.features12.buffer_device_address != 0,
            "buffer device addresses",
        )?;
        let profile = self.profile();
        Ok(PhysicalDevice {
            instance,
            handle,
            uuid: [self.properties11.device_uuid, self.properties11.driver_uuid],
            families,
            is_gpu: profile.processor == Processor::Gpu,
            push_bytes: profile.limits.argument_bytes,
            subgroup_control: self.subgroups().control(),
            portability_subset: self.portability_subset,
            imports_host_memory: (PAGE_BYTES as u64)
                .is_multiple_of(self.host_memory.min_imported_host_pointer_alignment),
            heaps: buffer_heaps(&memory, profile.integrated),
            mapped_types: mapped_types(&memory),
            timestamp_period: self.properties.limits.timestamp_period,
            features: profile.features,
        })
    }

    fn adapter(&self, entry: &ash::Entry) -> Result<Adapter, String> {
        let (physical, mut profile) = (self.physical()?, self.profile());
        if profile.features.has(F::Matrices) {
            let has_bf16 = profile.features.has(F::Bf16Matrices);
            profile.subgroups.products =
                matrices::products(entry, &self.instance, self.handle, has_bf16);
        }
        let heap_bytes = physical.heaps.iter().map(|heap| heap.bytes);
        // An allocation past its limit is allowed, and succeeds on some GPUs. A buffer past its is
        // not.
        let allocation = self.properties11.max_memory_allocation_size;
        let block_bytes = match (self.buffers.max_buffer_size, profile.processor) {
            (0, _) => allocation,
            (buffer, Processor::Cpu) => buffer.min(allocation),
            (buffer, Processor::Gpu) => buffer,
        };
        Ok(Adapter {
            vendor: format!("{:#06x}", profile.identity.vendor_id),
            driver_vendor: format!("{:?}", self.properties12.driver_id),
            profile,
            memory_bytes: heap_bytes.clone().sum(),
            block_bytes: block_bytes.min(heap_bytes.max().unwrap_or(0)),
            opener: Arc::new(physical),
        })
    }

    fn subgroups(&self) -> SubgroupAnswers {
        SubgroupAnswers {
            default_size: self.properties11.subgroup_size,
            widths: self.widths,
            control: self.control,
            portability_subset: self.portability_subset,
            vendor_id: self.properties.vendor_id,
        }
    }

    fn profile(&self) -> Profile {
        let limits = &self.properties.limits;
        let cpu = self.properties.device_type == vk::PhysicalDeviceType::CPU;
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        Profile {
            dialect: Dialect::Vulkan,
            processor: if cpu { Processor::Cpu } else { Processor::Gpu },
            integrated: self.properties.device_type != vk::PhysicalDeviceType::DISCRETE_GPU,
            findings: Default::default(),
            identity: Identity {
                driver: text(self.properties12.driver_name_as_c_str()),
                driver_id: Some(self.properties12.driver_id.as_raw().cast_unsigned()),
                version: text(self.properties12.driver_info_as_c_str()),
                platform_version: format!("{:#x}", self.properties.driver_version),
                device: text(self.properties.device_name_as_c_str()),
                vendor_id: self.properties.vendor_id,
            },
            limits: Limits {
                group_items: limits.max_compute_work_group_invocations.into(),
                group_size: limits.max_compute_work_group_size.map(u64::from),
                group_count: limits.max_compute_work_group_count.map(u64::from),
                shared_bytes: limits.max_compute_shared_memory_size.into(),
                argument_bytes: limits.max_push_constants_size.min(MAX_PUSH_BYTES),
                thread_stack_bytes: u64::MAX,
                compute_units: if cpu {
                    cores as u32
                } else {
                    self.units.count()
                },
            },
            features: self.features(),
            subgroups: self.subgroups().subgroups(),
            exact_division: false,
        }
    }

    fn features(&self) -> Features {
        type Lanes = vk::SubgroupFeatureFlags;
        let Self {
            features: v10,
            features11: v11,
            features12: v12,
            properties12: modes,
            floats,
            ..
        } = self;
        let lanes = |operations: Lanes| {
            let stages = self.properties11.subgroup_supported_stages;
            let offered = self.properties11.subgroup_supported_operations;
            (stages.contains(vk::ShaderStageFlags::COMPUTE) && offered.contains(operations)).into()
        };
        // Where the widths cannot have different modes, a mode is used for both or for neither.
        let both = |rule: vk::ShaderFloatControlsIndependence, modes: [vk::Bool32; 2]| match rule {
            vk::ShaderFloatControlsIndependence::NONE => [modes[0] & modes[1]; 2],
            _ => modes,
        };
        let denormals = both(
            modes.denorm_behavior_independence,
            [
                modes.shader_denorm_preserve_float32,
                modes.shader_denorm_preserve_float64,
            ],
        );
        let rounding = both(
            modes.rounding_mode_independence,
            [
                modes.shader_rounding_mode_rte_float32,
                modes.shader_rounding_mode_rte_float64,
            ],
        );
        let fuses_f64 = self.fused.float64 != 0 || v10.shader_float64 == 0;
        let memory_model = v12.vulkan_memory_model & v12.vulkan_memory_model_device_scope;
        let matrices = self.matrices.cooperative_matrix & v12.shader_float16 & memory_model;
        let offered = [
            (F::Matrices, matrices),
            (
                F::Bf16Matrices,
                matrices & self.bfloat16.scalars & self.bfloat16.matrices,
            ),
            (F::Int8, v12.shader_int8),
            (F::Int16, v10.shader_int16),
            (F::Float64, v10.shader_float64),
            (F::Storage8, v12.storage_buffer8_bit_access),
            (F::Storage16, v11.storage_buffer16_bit_access),
            (F::GlobalAtomic64, v12.shader_buffer_int64_atomics),
            (F::SharedAtomic64, v12.shader_shared_int64_atomics),
            (F::GlobalAddF32, floats.shader_buffer_float32_atomic_add),
            (F::SharedAddF32, floats.shader_shared_float32_atomic_add),
            (F::GlobalAddF64, floats.shader_buffer_float64_atomic_add),
            (F::SharedAddF64, floats.shader_shared_float64_atomic_add),
            (F::Subgroups, lanes(Lanes::BASIC)),
            (F::SubgroupVote, lanes(Lanes::VOTE)),
            (F::SubgroupBallot, lanes(Lanes::BALLOT)),
            (F::SubgroupShuffle, lanes(Lanes::SHUFFLE)),
            (F::SubgroupArithmetic, lanes(Lanes::ARITHMETIC)),
            (F::SubgroupClustered, lanes(Lanes::CLUSTERED)),
            (F::SubgroupInt64, v12.shader_subgroup_extended_types),
            (
                F::Reconvergence,
                self.reconvergence.shader_maximal_reconvergence,
            ),
            (
                F::SubgroupUniformFlow,
                self.uniform_flow.shader_subgroup_uniform_control_flow,
            ),
            (F::Fma, (self.fused.float32 != 0 && fuses_f64).into()),
            (F::SignedProducts, (!self.portability_subset).into()),
            (F::DeviceFences, vk::TRUE),
            (F::OrderedAtomics, vk::TRUE),
            (F::MemoryModel, memory_model),
            (
                F::KeepSpecialsF32,
                modes.shader_signed_zero_inf_nan_preserve_float32,
            ),
            (
                F::KeepSpecialsF64,
                modes.shader_signed_zero_inf_nan_preserve_float64,
            ),
            (F::KeepDenormalsF32, denormals[0]),
            (F::KeepDenormalsF64, denormals[1]),
            (F::RoundToEvenF32, rounding[0]),
            (F::RoundToEvenF64, rounding[1]),
        ];
        let add = |set: Features, (feature, on): (F, vk::Bool32)| set.with(feature, on != 0);
        offered.into_iter().fold(Features::NONE, add)
    }
}
