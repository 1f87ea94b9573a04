//! Compiles variants to pipelines, through the disk cache. All share one layout: push constants.

use std::ffi::CString;
use std::sync::Arc;

use ash::vk;
use lanefold_plan::{ModuleCode, Variant};

use super::subgroups::SubgroupControl;
use super::{LogicalDevice, driver_error};
use crate::backend::{Compiler, CompilerOutput, DriverError};
use crate::cache::DiskCache;

/// The layout that all of a device's pipelines share. It also serves as the device's compiler.
pub(super) struct PipelineLayout {
    pub handle: vk::PipelineLayout,
    device: Arc<LogicalDevice>,
}

/// A compute pipeline. It is dropped only when no unfinished command uses it.
pub(super) struct Pipeline {
    pub handle: vk::Pipeline,
    layout: Arc<PipelineLayout>,
}

fn refusal(call: &'static str) -> impl Fn(vk::Result) -> DriverError {
    move |error| match driver_error(call)(error) {
        lost @ DriverError::Lost(_) => lost,
        other => DriverError::Compile(other.to_string()),
    }
}

impl PipelineLayout {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self, DriverError> {
        let pushed = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(device.physical.push_bytes)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&pushed);
        Ok(Self {
            // SAFETY: the range is within the device's limit.
            handle: unsafe { device.create_pipeline_layout(&info, None) }
                .map_err(driver_error("vkCreatePipelineLayout"))?,
            device: device.clone(),
        })
    }

    fn create(
        &self,
        module: vk::ShaderModule,
        cache: vk::PipelineCache,
        variant: &Variant,
        group: [u32; 3],
    ) -> Result<vk::Pipeline, DriverError> {
        let entry = CString::new(variant.entry.as_str()).unwrap_or_default();
        let axes = [0, 1, 2].map(|axis| vk::SpecializationMapEntry {
            constant_id: axis,
            offset: 4 * axis,
            size: 4,
        });
        let constants = vk::SpecializationInfo::default()
            .map_entries(&axes)
            .data(bytemuck::cast_slice(&group));
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&entry)
            .specialization_info(&constants);
        let mut width = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(size) = variant.subgroup_size {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            if self.device.physical.subgroup_control == SubgroupControl::Sized {
                width.required_subgroup_size = size;
                stage = stage.push_next(&mut width);
            }
        }
        let info = (vk::ComputePipelineCreateInfo::default().stage(stage)).layout(self.handle);
        // SAFETY: the planner keeps the group and the module within what the device has enabled.
        match unsafe { self.device.create_compute_pipelines(cache, &[info], None) } {
            Ok(pipelines) => Ok(pipelines[0]),
            Err((_, error)) => Err(refusal("vkCreateComputePipelines")(error)),
        }
    }
}

impl Compiler for Arc<PipelineLayout> {
    fn compile(
        &self,
        variant: &Variant,
        code: &ModuleCode,
        group: [u32; 3],
        disk: &mut DiskCache,
    ) -> Result<CompilerOutput, DriverError> {
        let ModuleCode::Spirv(words) = code else {
            return Err(DriverError::Compile("Vulkan takes only SPIR-V".to_owned()));
        };
        let options = format!("{group:?} {:?}", variant.subgroup_size);
        let key = disk.key(bytemuck::cast_slice(words), &options);
        let stored = disk.load(&key).unwrap_or_default();
        let cache = vk::PipelineCacheCreateInfo::default().initial_data(&stored);
        let module = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the module is valid SPIR-V, and the data is what this driver gave, intact. Both
        // objects may be destroyed once the pipeline is made. A null cache is no cache.
        let handle = unsafe {
            let module = (self.device.create_shader_module(&module, None))
                .map_err(refusal("vkCreateShaderModule"))?;
            let cache = (self.device.create_pipeline_cache(&cache, None)).unwrap_or_default();
            let made = self.create(module, cache, variant, group);
            if made.is_ok()
                && disk.is_on()
                && cache != vk::PipelineCache::null()
                && let Ok(data) = self.device.get_pipeline_cache_data(cache)
                && data != stored
            {
                disk.store(&key, &data);
            }
            self.device.destroy_pipeline_cache(cache, None);
            self.device.destroy_shader_module(module, None);
            made?
        };
        Ok(Box::new(Pipeline {
            handle,
            layout: self.clone(),
        }))
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: no unfinished command uses it.
        unsafe { self.layout.device.destroy_pipeline(self.handle, None) };
    }
}

impl Drop for PipelineLayout {
    fn drop(&mut self) {
        // SAFETY: its pipelines are gone, and so are the batches that were recorded with it.
        unsafe { self.device.destroy_pipeline_layout(self.handle, None) };
    }
}
