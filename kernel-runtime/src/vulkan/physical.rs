//! A device that a driver offers, and how to open it with just what its profile promises.

use ash::{ext, khr, vk};
use lanefold_ir::target::{Feature as F, Features};

use super::driver_error;
use super::fma::{self, FmaFeatures};
use super::memory_types::BufferHeap;
use super::subgroups::SubgroupControl;
use crate::backend::DriverError;

/// A physical device, with the properties that are needed to open and use it.
#[derive(Clone)]
pub(super) struct PhysicalDevice {
    pub instance: &'static ash::Instance,
    pub handle: vk::PhysicalDevice,
    /// The index of the queue family to use.
    pub family: u32,
    pub is_gpu: bool,
    pub push_bytes: u32,
    pub subgroup_control: SubgroupControl,
    /// Whether it has `VK_KHR_portability_subset`, which must then be enabled.
    pub portability_subset: bool,
    pub heaps: Vec<BufferHeap>,
    /// The types of its own memory that the host can also read.
    pub mapped_types: u32,
    /// The bits of a timestamp that count, and the nanoseconds of one tick.
    pub clock: (u32, f32),
    pub features: Features,
}

/// The index of the best family of queues that can compute.
///
/// One that cannot draw leaves the display's queue free, and some systems allow its batches more
/// time. `Device::time` needs timestamps, which count first.
pub(super) fn compute_family(families: &[vk::QueueFamilyProperties]) -> Option<usize> {
    let has = |index: usize, flag| families[index].queue_flags.contains(flag);
    (0..families.len())
        .filter(|&index| has(index, vk::QueueFlags::COMPUTE))
        .min_by_key(|&index| {
            let lacks_clock = families[index].timestamp_valid_bits == 0;
            (lacks_clock, has(index, vk::QueueFlags::GRAPHICS))
        })
}

impl PhysicalDevice {
    /// A device with one queue, and every feature that the profile promises.
    pub fn create_device(&self) -> Result<ash::Device, DriverError> {
        let has = |feature: F| self.features.has(feature);
        let v10 = vk::PhysicalDeviceFeatures::default()
            .shader_int64(true)
            .shader_int16(has(F::Int16))
            .shader_float64(has(F::Float64));
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default()
            .storage_buffer16_bit_access(has(F::Storage16));
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .timeline_semaphore(true)
            .host_query_reset(true)
            .shader_int8(has(F::Int8))
            .storage_buffer8_bit_access(has(F::Storage8))
            .shader_buffer_int64_atomics(has(F::GlobalAtomic64))
            .shader_shared_int64_atomics(has(F::SharedAtomic64))
            .shader_subgroup_extended_types(has(F::SubgroupInt64))
            .vulkan_memory_model(has(F::MemoryModel))
            .vulkan_memory_model_device_scope(has(F::MemoryModel));
        let mut control = vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
            .subgroup_size_control(self.subgroup_control == SubgroupControl::Sized)
            .compute_full_subgroups(true);
        let mut floats = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default()
            .shader_buffer_float32_atomic_add(has(F::GlobalAddF32))
            .shader_shared_float32_atomic_add(has(F::SharedAddF32))
            .shader_buffer_float64_atomic_add(has(F::GlobalAddF64))
            .shader_shared_float64_atomic_add(has(F::SharedAddF64));
        let mut reconvergence = vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR::default()
            .shader_maximal_reconvergence(true);
        let mut uniform_flow =
            vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR::default()
                .shader_subgroup_uniform_control_flow(true);
        let mut fused = FmaFeatures::new(true, has(F::Float64));
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&v10)
            .push_next(&mut v11)
            .push_next(&mut v12);
        let mut extensions = Vec::new();
        if self.portability_subset {
            extensions.push(khr::portability_subset::NAME.as_ptr());
        }
        if self.subgroup_control != SubgroupControl::None {
            extensions.push(ext::subgroup_size_control::NAME.as_ptr());
            info = info.push_next(&mut control);
        }
        let additions = [
            F::GlobalAddF32,
            F::SharedAddF32,
            F::GlobalAddF64,
            F::SharedAddF64,
        ];
        if additions.into_iter().any(has) {
            extensions.push(ext::shader_atomic_float::NAME.as_ptr());
            info = info.push_next(&mut floats);
        }
        if has(F::Reconvergence) {
            extensions.push(khr::shader_maximal_reconvergence::NAME.as_ptr());
            info = info.push_next(&mut reconvergence);
        }
        if has(F::SubgroupUniformFlow) {
            extensions.push(khr::shader_subgroup_uniform_control_flow::NAME.as_ptr());
            info = info.push_next(&mut uniform_flow);
        }
        if has(F::Fma) {
            extensions.push(fma::NAME.as_ptr());
            info = info.push_next(&mut fused);
        }
        info = info.enabled_extension_names(&extensions);
        // SAFETY: it asks only for what the device reported, or what Vulkan 1.2 promises.
        unsafe { self.instance.create_device(self.handle, &info, None) }
            .map_err(driver_error("vkCreateDevice"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_only_computes_is_preferred_if_it_has_a_clock() {
        type Flags = vk::QueueFlags;
        let family = |flags, bits| {
            (vk::QueueFamilyProperties::default().queue_flags(flags)).timestamp_valid_bits(bits)
        };
        let general = family(Flags::GRAPHICS | Flags::COMPUTE, 64);
        let copies = family(Flags::TRANSFER, 64);
        let with = |other| compute_family(&[general, copies, other]);
        assert_eq!(with(family(Flags::COMPUTE, 64)), Some(2));
        assert_eq!(with(family(Flags::COMPUTE, 0)), Some(0));
        assert_eq!(with(general), Some(0));
        assert_eq!(compute_family(&[copies]), None);
    }
}
