//! The products of matrices that a device's tensor cores compute, from `VK_KHR_cooperative_matrix`.

use std::cmp::Reverse;
use std::ffi::{CStr, c_void};

use ash::{khr, vk};
use lanefold_ir::{Element, Scalar, TileType};
use lanefold_plan::NativeProduct;

pub(super) const BFLOAT16_NAME: &CStr = c"VK_KHR_shader_bfloat16";
const BFLOAT16: vk::ComponentTypeKHR = vk::ComponentTypeKHR::from_raw(1_000_141_000);

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`, which is newer than `ash`.
#[repr(C)]
pub(super) struct Bfloat16Features {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub scalars: vk::Bool32,
    dot_products: vk::Bool32,
    pub matrices: vk::Bool32,
}

impl Default for Bfloat16Features {
    fn default() -> Self {
        Self {
            s_type: <Self as vk::TaggedStructure>::STRUCTURE_TYPE,
            p_next: std::ptr::null_mut(),
            scalars: vk::FALSE,
            dot_products: vk::FALSE,
            matrices: vk::FALSE,
        }
    }
}

// SAFETY: it has the layout of the structure that its `s_type` names, which extends this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}
// SAFETY: as above.
unsafe impl vk::TaggedStructure for Bfloat16Features {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_141_000);
}

fn element(component: vk::ComponentTypeKHR, has_bf16: bool) -> Option<Element> {
    type Component = vk::ComponentTypeKHR;
    Some(match component {
        Component::FLOAT16 => Element::F16,
        BFLOAT16 if has_bf16 => Element::Bf16,
        Component::FLOAT32 => Element::Number(Scalar::F32),
        Component::SINT8 => Element::Number(Scalar::I8),
        Component::SINT32 => Element::Number(Scalar::I32),
        Component::UINT8 => Element::Number(Scalar::U8),
        Component::UINT32 => Element::Number(Scalar::U32),
        _ => return None,
    })
}

/// The subgroup products of a device that has the extension, with the largest first. Those of `f32` factors are
/// left out, since a driver may round the factors.
pub(super) fn products(
    entry: &ash::Entry,
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    has_bf16: bool,
) -> Vec<NativeProduct> {
    let extension = khr::cooperative_matrix::Instance::new(entry, instance);
    // SAFETY: the device is the instance's, and has the extension.
    let listed = unsafe { extension.get_physical_device_cooperative_matrix_properties(device) };
    let product = |it: &vk::CooperativeMatrixPropertiesKHR<'_>| {
        let (factor, sum) = (element(it.a_type, has_bf16)?, element(it.c_type, has_bf16)?);
        let (m, n, k) = (it.m_size, it.n_size, it.k_size);
        let is_plain = it.scope == vk::ScopeKHR::SUBGROUP
            && it.saturating_accumulation == vk::FALSE
            && (it.a_type, it.c_type) == (it.b_type, it.result_type)
            && [m, n, k].into_iter().all(u32::is_power_of_two);
        (is_plain && factor.scalar().bits() < sum.scalar().bits())
            .then(|| TileType::of_product(factor, sum, [m, k, n]))
    };
    let mut products: Vec<NativeProduct> = listed.iter().flatten().filter_map(product).collect();
    products.sort_by_key(|[a, b, _]| Reverse(a.size() * u64::from(b.columns)));
    products
}
