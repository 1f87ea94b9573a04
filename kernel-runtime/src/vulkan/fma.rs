//! `VK_KHR_shader_fma`, a multiply-add that rounds once. It is newer than `ash`.

use std::ffi::{CStr, c_void};

use ash::vk;

pub(super) const NAME: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
#[repr(C)]
pub(super) struct FmaFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    float16: vk::Bool32,
    pub float32: vk::Bool32,
    pub float64: vk::Bool32,
}

impl Default for FmaFeatures {
    fn default() -> Self {
        Self {
            s_type: <Self as vk::TaggedStructure>::STRUCTURE_TYPE,
            p_next: std::ptr::null_mut(),
            float16: vk::FALSE,
            float32: vk::FALSE,
            float64: vk::FALSE,
        }
    }
}

// SAFETY: it has the layout of the structure that its `s_type` names, which extends this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for FmaFeatures {}
// SAFETY: as above.
unsafe impl vk::TaggedStructure for FmaFeatures {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_579_000);
}
