//! Creates a device with every feature that its profile promises, beside those that a caller wants.
//!
//! A chain may hold each structure once, and none of an extension beside that of the Vulkan version
//! which took it in. So lanefold uses only the extensions' structures, and adds its features to any
//! that the caller's chain already has.

use std::any::Any;
use std::ffi::{CStr, c_char};

use ash::{ext, khr, vk};
use lanefold_ir::target::Feature as F;

use super::driver_error;
use super::fma::{self, FmaFeatures};
use super::matrices::{BFLOAT16_NAME, Bfloat16Features};
use super::physical::PhysicalDevice;
use super::subgroups::SubgroupControl;
use crate::backend::DriverError;

type Link = *mut vk::BaseOutStructure<'static>;

/// The structures that extend a `VkDeviceCreateInfo`. Every link is valid and writable.
struct Chain {
    head: Link,
    added: Vec<*mut dyn Any>,
}

impl Chain {
    fn find(&self, tag: vk::StructureType) -> Option<Link> {
        let live = |link: Link| (!link.is_null()).then_some(link);
        // SAFETY: every link is valid.
        unsafe {
            std::iter::successors(live(self.head), |&link| live((*link).p_next))
                .find(|&link| (*link).s_type == tag)
        }
    }

    /// The chain's structure of this type, which is added if there is none.
    fn entry<T: vk::TaggedStructure + Default + 'static>(&mut self) -> &mut T {
        let link = self.find(T::STRUCTURE_TYPE).unwrap_or_else(|| {
            let new = Box::into_raw(Box::<T>::default());
            self.added.push(new);
            let link: Link = new.cast();
            // SAFETY: a tagged structure starts as `BaseOutStructure` does.
            unsafe { (*link).p_next = std::mem::replace(&mut self.head, link) };
            link
        });
        // SAFETY: the link is writable, and its tag says that it is a `T`.
        unsafe { &mut *link.cast() }
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        for added in self.added.drain(..) {
            // SAFETY: `entry` made it from a box.
            drop(unsafe { Box::from_raw(added) });
        }
    }
}

/// Turns on the fields of a chain's structure for which a condition holds.
macro_rules! require {
    ($chain:ident, $structure:ty { $($field:ident: $is_needed:expr),* $(,)? }) => {{
        let is_needed = $($is_needed)||*;
        if is_needed {
            let structure = $chain.entry::<$structure>();
            $(structure.$field |= vk::Bool32::from($is_needed);)*
        }
        is_needed
    }};
}

impl PhysicalDevice {
    /// Adds to `chain`, and gives the extensions that are needed.
    fn require(&self, chain: &mut Chain) -> impl Iterator<Item = &'static CStr> + use<> {
        let (has, control) = (|it: F| self.features.has(it), self.subgroup_control);
        require!(
            chain,
            vk::PhysicalDeviceBufferDeviceAddressFeatures {
                buffer_device_address: true
            }
        );
        require!(
            chain,
            vk::PhysicalDeviceTimelineSemaphoreFeatures {
                timeline_semaphore: true
            }
        );
        require!(
            chain,
            vk::PhysicalDeviceHostQueryResetFeatures {
                host_query_reset: true
            }
        );
        require!(
            chain,
            vk::PhysicalDeviceShaderFloat16Int8Features {
                shader_int8: has(F::Int8),
                shader_float16: has(F::Matrices),
            }
        );
        require!(
            chain,
            vk::PhysicalDevice8BitStorageFeatures {
                storage_buffer8_bit_access: has(F::Storage8)
            }
        );
        require!(
            chain,
            vk::PhysicalDevice16BitStorageFeatures {
                storage_buffer16_bit_access: has(F::Storage16)
            }
        );
        require!(
            chain,
            vk::PhysicalDeviceShaderAtomicInt64Features {
                shader_buffer_int64_atomics: has(F::GlobalAtomic64),
                shader_shared_int64_atomics: has(F::SharedAtomic64),
            }
        );
        require!(
            chain,
            vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures {
                shader_subgroup_extended_types: has(F::SubgroupInt64),
            }
        );
        require!(
            chain,
            vk::PhysicalDeviceVulkanMemoryModelFeatures {
                vulkan_memory_model: has(F::MemoryModel),
                vulkan_memory_model_device_scope: has(F::MemoryModel),
            }
        );
        let widths = require!(
            chain,
            vk::PhysicalDeviceSubgroupSizeControlFeatures {
                subgroup_size_control: control == SubgroupControl::Sized,
                compute_full_subgroups: control != SubgroupControl::None,
            }
        );
        let additions = require!(
            chain,
            vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT {
                shader_buffer_float32_atomic_add: has(F::GlobalAddF32),
                shader_shared_float32_atomic_add: has(F::SharedAddF32),
                shader_buffer_float64_atomic_add: has(F::GlobalAddF64),
                shader_shared_float64_atomic_add: has(F::SharedAddF64),
            }
        );
        let reconverges = require!(
            chain,
            vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR {
                shader_maximal_reconvergence: has(F::Reconvergence),
            }
        );
        let uniform_flow = require!(
            chain,
            vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR {
                shader_subgroup_uniform_control_flow: has(F::SubgroupUniformFlow),
            }
        );
        let fuses = require!(
            chain,
            FmaFeatures {
                float32: has(F::Fma),
                float64: has(F::Fma) && has(F::Float64),
            }
        );
        let multiplies = require!(
            chain,
            vk::PhysicalDeviceCooperativeMatrixFeaturesKHR {
                cooperative_matrix: has(F::Matrices)
            }
        );
        let bfloat16 = require!(
            chain,
            Bfloat16Features {
                scalars: has(F::Bf16Matrices),
                matrices: has(F::Bf16Matrices),
            }
        );
        let extensions = [
            (multiplies, khr::cooperative_matrix::NAME),
            (bfloat16, BFLOAT16_NAME),
            (self.portability_subset, khr::portability_subset::NAME),
            (widths, ext::subgroup_size_control::NAME),
            (additions, ext::shader_atomic_float::NAME),
            (reconverges, khr::shader_maximal_reconvergence::NAME),
            (
                uniform_flow,
                khr::shader_subgroup_uniform_control_flow::NAME,
            ),
            (fuses, fma::NAME),
            (self.imports_host_memory, ext::external_memory_host::NAME),
        ];
        (extensions.into_iter()).filter_map(|(is_needed, name)| is_needed.then_some(name))
    }

    /// A device with all that `info` asks for, and all that lanefold needs.
    ///
    /// # Safety
    /// `info` is valid for `vkCreateDevice`, and the structures of its chain may be written.
    pub unsafe fn create_device(
        &self,
        info: vk::DeviceCreateInfo<'_>,
    ) -> Result<ash::Device, DriverError> {
        type Tag = vk::StructureType;
        let mut chain = Chain {
            head: info.p_next.cast_mut().cast(),
            added: Vec::new(),
        };
        let versions = [
            Tag::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
            Tag::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
            Tag::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        ];
        if let Some(tag) = versions.into_iter().find(|&tag| chain.find(tag).is_some()) {
            return Err(DriverError::Other(format!(
                "lanefold cannot add its features beside {tag:?}: use the structure of each feature"
            )));
        }
        let core = &mut chain.entry::<vk::PhysicalDeviceFeatures2>().features;
        // SAFETY: the caller says that it is valid.
        *core = unsafe { info.p_enabled_features.as_ref() }.map_or(*core, |given| *given);
        core.shader_int64 = vk::TRUE;
        core.shader_int16 |= vk::Bool32::from(self.features.has(F::Int16));
        core.shader_float64 |= vk::Bool32::from(self.features.has(F::Float64));
        // SAFETY: likewise, it has so many names.
        let name = |k: usize| unsafe { CStr::from_ptr(*info.pp_enabled_extension_names.add(k)) };
        let given = (0..info.enabled_extension_count as usize).map(name);
        let mut extensions: Vec<&CStr> = self.require(&mut chain).chain(given).collect();
        extensions.sort_unstable();
        extensions.dedup();
        let extensions: Vec<*const c_char> = extensions.into_iter().map(CStr::as_ptr).collect();
        let info = vk::DeviceCreateInfo {
            p_next: chain.head.cast(),
            p_enabled_features: std::ptr::null(),
            ..info.enabled_extension_names(&extensions)
        };
        let _alone = super::logical::lifecycle();
        // SAFETY: it adds only what the device reported, or what Vulkan 1.2 promises.
        unsafe { self.instance.create_device(self.handle, &info, None) }
            .map_err(driver_error("vkCreateDevice"))
    }
}
