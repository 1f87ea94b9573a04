//! How many multiprocessors a GPU has, which Vulkan leaves to each maker's extension.

use std::ffi::CStr;

use ash::{amd, arm, nv, vk};

/// The answers of those extensions. Those of one that the device lacks are zero.
#[derive(Default)]
pub(super) struct ComputeUnits {
    nv: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCorePropertiesAMD<'static>,
    amd2: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
    arm: vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM<'static>,
}

impl ComputeUnits {
    /// Adds to a query the questions of each extension that the device `has`.
    pub fn extend<'a>(
        &'a mut self,
        mut query: vk::PhysicalDeviceProperties2<'a>,
        has: impl Fn(&CStr) -> bool,
    ) -> vk::PhysicalDeviceProperties2<'a> {
        if has(nv::shader_sm_builtins::NAME) {
            query = query.push_next(&mut self.nv);
        }
        if has(amd::shader_core_properties::NAME) {
            query = query.push_next(&mut self.amd);
        }
        if has(amd::shader_core_properties2::NAME) {
            query = query.push_next(&mut self.amd2);
        }
        if has(arm::shader_core_builtins::NAME) {
            query = query.push_next(&mut self.arm);
        }
        query
    }

    /// Their number, or 0 if the driver does not say.
    pub fn count(&self) -> u32 {
        let arrays = self.amd.shader_engine_count * self.amd.shader_arrays_per_engine_count;
        let counts = [
            self.nv.shader_sm_count,
            self.amd2.active_compute_unit_count,
            // This counts units that are switched off too.
            arrays * self.amd.compute_units_per_shader_array,
            self.arm.shader_core_count,
        ];
        counts.into_iter().find(|&count| count > 0).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_exact_answer_counts() {
        let mut units = ComputeUnits::default();
        assert_eq!(units.count(), 0);
        units.amd = (units.amd.shader_engine_count(4))
            .shader_arrays_per_engine_count(2)
            .compute_units_per_shader_array(10);
        assert_eq!(units.count(), 80);
        units.amd2.active_compute_unit_count = 72;
        assert_eq!(units.count(), 72);
        let mut units = ComputeUnits::default();
        units.nv.shader_sm_count = 132;
        assert_eq!(units.count(), 132);
    }
}
