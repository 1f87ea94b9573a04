//! Runs hand-written GLSL on the same device as lanefold, through the raw API.
//!
//! A shader gets buffer addresses and other arguments as 8-byte push constants. Nothing checks its
//! accesses. Its objects live until the process exits.

use std::{ffi::CStr, fs::File, path::PathBuf, time::Instant};

use anyhow::{Context, Result};
use ash::vk;
use bytemuck::Pod;
use lanefold::{Backend, DeviceInfo};

/// A logical device and a queue of the peer's own.
pub struct Vulkan {
    device: ash::Device,
    memory_types: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
}

/// Device-local memory of the peer.
pub struct Buffer {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    bytes: u64,
    pub address: u64,
}

impl Vulkan {
    /// The peer for `device`, or `None` if that is no Vulkan device.
    pub fn beside(device: &lanefold::Device) -> Result<Option<Self>> {
        let info = device.info();
        if info.backend != Backend::Vulkan {
            return Ok(None);
        }
        // SAFETY: each call gets live handles, and structures that outlive it. The loader stays open.
        unsafe {
            let entry: &ash::Entry = Box::leak(Box::new(ash::Entry::load()?));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let is_ours = |physical: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(*physical);
                properties
                    .device_name_as_c_str()
                    .is_ok_and(|name| name.to_string_lossy() == info.name)
            };
            let physical = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_ours)
                .context("no such Vulkan device")?;
            let family = instance
                .get_physical_device_queue_family_properties(physical)
                .iter()
                .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
                .context("no compute queue")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let features = vk::PhysicalDeviceFeatures::default().shader_int64(true);
            let has_matrices = info.features.f16_tensor_cores;
            let mut storage = vk::PhysicalDeviceVulkan11Features::default()
                .storage_buffer16_bit_access(has_matrices);
            let mut addresses = vk::PhysicalDeviceVulkan12Features::default()
                .buffer_device_address(true)
                .shader_float16(has_matrices)
                .vulkan_memory_model(has_matrices);
            let mut matrices =
                vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
            let extensions = [ash::khr::cooperative_matrix::NAME.as_ptr()];
            let mut wanted = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&features)
                .push_next(&mut storage)
                .push_next(&mut addresses);
            if has_matrices {
                wanted = wanted
                    .enabled_extension_names(&extensions)
                    .push_next(&mut matrices);
            }
            let device = instance.create_device(physical, &wanted, None)?;
            let pool = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default()
                    .queue_family_index(family)
                    .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER),
                None,
            )?;
            let one = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let constants = [vk::PushConstantRange::default()
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
                .size(128)];
            let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
            Ok(Some(Self {
                memory_types: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(family, 0),
                commands: device.allocate_command_buffers(&one)?[0],
                layout: device.create_pipeline_layout(&layout, None)?,
                device,
            }))
        }
    }

    /// The pipeline of a GLSL shader, with `name` ending in `.comp`. `None` without glslangValidator.
    pub fn build(&self, name: &str, source: &str) -> Result<Option<vk::Pipeline>> {
        let built = super::process::build(
            name,
            source,
            "glslangValidator",
            &["--target-env", "vulkan1.2"],
        )?;
        let Some(path) = built else {
            return Ok(None);
        };
        let words = ash::util::read_spv(&mut File::open(path)?)?;
        // SAFETY: the module comes from the reference compiler, and the handles are live.
        unsafe {
            let module = self
                .device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let wanted = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(self.layout);
            match self
                .device
                .create_compute_pipelines(vk::PipelineCache::null(), &[wanted], None)
            {
                Ok(pipelines) => Ok(Some(pipelines[0])),
                Err((_, error)) => Err(error.into()),
            }
        }
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let source = bytemuck::cast_slice(values);
        let buffer = self.allocate(source.len() as u64, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        self.staged(buffer.bytes, |staging, mapped| {
            mapped.copy_from_slice(source);
            self.copy(staging, &buffer)
        })?;
        Ok(buffer)
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); buffer.bytes as usize / size_of::<T>()];
        self.staged(buffer.bytes, |staging, mapped| {
            self.copy(buffer, staging)?;
            bytemuck::cast_slice_mut(&mut values).copy_from_slice(mapped);
            Ok(())
        })?;
        Ok(values)
    }

    /// Seconds for each of `runs` dispatches in one command buffer, with a barrier after each.
    pub fn time(
        &self,
        pipeline: vk::Pipeline,
        words: &[u64],
        [x, y, z]: [u32; 3],
        runs: u32,
    ) -> Result<f64> {
        let start = Instant::now();
        // SAFETY: the command buffer is recording, and the pipeline has this layout.
        self.submit(|| unsafe {
            let (stage, constants) = (vk::ShaderStageFlags::COMPUTE, bytemuck::cast_slice(words));
            self.device
                .cmd_bind_pipeline(self.commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            for _ in 0..runs {
                self.device
                    .cmd_push_constants(self.commands, self.layout, stage, 0, constants);
                self.device.cmd_dispatch(self.commands, x, y, z);
                let access = vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE;
                self.barrier(vk::PipelineStageFlags::COMPUTE_SHADER, access);
            }
        })?;
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }

    fn allocate(&self, bytes: u64, flags: vk::MemoryPropertyFlags) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        // SAFETY: the handles are live, and the memory meets the buffer's requirements.
        unsafe {
            let buffer = self.device.create_buffer(
                &vk::BufferCreateInfo::default().size(bytes).usage(usage),
                None,
            )?;
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let suits = |&index: &u32| {
                needs.memory_type_bits >> index & 1 == 1
                    && self.memory_types.memory_types[index as usize]
                        .property_flags
                        .contains(flags)
            };
            let kind = (0..self.memory_types.memory_type_count)
                .find(suits)
                .context("no suitable memory")?;
            let mut addressed = vk::MemoryAllocateFlagsInfo::default()
                .flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let wanted = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(kind)
                .push_next(&mut addressed);
            let memory = self.device.allocate_memory(&wanted, None)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            let address = self
                .device
                .get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
            Ok(Buffer {
                buffer,
                memory,
                bytes,
                address,
            })
        }
    }

    /// Lends `transfer` a buffer in host memory, and its bytes.
    fn staged(
        &self,
        bytes: u64,
        transfer: impl FnOnce(&Buffer, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        use vk::MemoryPropertyFlags as Flags;
        let staging = self.allocate(
            bytes,
            Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED,
        )?;
        // SAFETY: the mapping has `bytes` bytes, and every submission has ended before it is freed.
        unsafe {
            let mapped = self
                .device
                .map_memory(staging.memory, 0, bytes, vk::MemoryMapFlags::empty())?
                .cast();
            transfer(
                &staging,
                std::slice::from_raw_parts_mut(mapped, bytes as usize),
            )?;
            self.device.destroy_buffer(staging.buffer, None);
            self.device.free_memory(staging.memory, None);
        }
        Ok(())
    }

    fn copy(&self, from: &Buffer, to: &Buffer) -> Result<()> {
        let stages = vk::PipelineStageFlags::ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        // SAFETY: the command buffer is recording, and the buffers have one size.
        self.submit(|| unsafe {
            self.barrier(stages, access);
            self.device.cmd_copy_buffer(
                self.commands,
                from.buffer,
                to.buffer,
                &[vk::BufferCopy::default().size(to.bytes)],
            );
            self.barrier(stages, access);
        })
    }

    fn barrier(&self, stages: vk::PipelineStageFlags, access: vk::AccessFlags) {
        let all = [vk::MemoryBarrier::default()
            .src_access_mask(access)
            .dst_access_mask(access)];
        // SAFETY: only `submit`'s closures call this, while the command buffer is recording.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                stages,
                stages,
                vk::DependencyFlags::empty(),
                &all,
                &[],
                &[],
            )
        }
    }

    /// Runs what `record` records, and waits for it.
    fn submit(&self, record: impl FnOnce()) -> Result<()> {
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the last submission has ended, so the command buffer is free.
        unsafe {
            self.device.begin_command_buffer(self.commands, &once)?;
            record();
            self.device.end_command_buffer(self.commands)?;
            let commands = [self.commands];
            self.device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            Ok(self.device.queue_wait_idle(self.queue)?)
        }
    }
}
