//! Buffers with their memory, which is suballocated from a few large allocations.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, AllocatorDebugSettings, MemoryLocation};

use super::{LogicalDevice, driver_error};
use crate::backend::{BLOCK_ALIGNMENT, DriverError, MemoryBlock, Owner};
use crate::hooks::stages_transfers;
use crate::slab::Slab;

pub(super) struct HeapBuffer {
    pub handle: vk::Buffer,
    pub address: u64,
    memory: Allocation,
    /// The exposed address of its memory, if the host uses it where it lies.
    pub mapped: Option<usize>,
    /// It has one if it is a user's, and is then not destroyed.
    owner: Option<Owner>,
}

/// Owns a device's buffers. It is dropped only when the device is idle.
pub(super) struct Heap {
    pub blocks: Slab<HeapBuffer>,
    allocator: Allocator,
    device: Arc<LogicalDevice>,
}

fn refusal(error: AllocationError) -> DriverError {
    match error {
        AllocationError::OutOfMemory => DriverError::NoMemory(error.to_string()),
        _ => DriverError::Other(error.to_string()),
    }
}

impl Heap {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self, DriverError> {
        let physical = &device.physical;
        let description = AllocatorCreateDesc {
            instance: ash::Instance::clone(&physical.instance),
            device: ash::Device::clone(device),
            physical_device: physical.handle,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(16 << 20, 4 << 20)
                .with_max_device_memblock_size(256 << 20),
        };
        Ok(Self {
            blocks: Slab::default(),
            allocator: Allocator::new(&description).map_err(refusal)?,
            device: device.clone(),
        })
    }

    pub fn allocate(
        &mut self,
        bytes: u64,
        location: MemoryLocation,
    ) -> Result<MemoryBlock, DriverError> {
        type Usage = vk::BufferUsageFlags;
        let info = vk::BufferCreateInfo::default().size(bytes).usage(
            Usage::STORAGE_BUFFER
                | Usage::SHADER_DEVICE_ADDRESS
                | Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | self.device.buffer_usage,
        );
        let info = self.device.shared_by_queues(info);
        // SAFETY: the size is not 0, and is within the device's limit.
        let handle = unsafe { self.device.create_buffer(&info, None) }
            .map_err(driver_error("vkCreateBuffer"))?;
        let block = MemoryBlock(self.blocks.insert(HeapBuffer {
            handle,
            address: 0,
            memory: Allocation::default(),
            mapped: None,
            owner: None,
        }));
        (self.bind_memory(block, bytes, location)).inspect_err(|_| self.free(block))?;
        Ok(block)
    }

    /// A block in a user's buffer, which has this address.
    pub fn import(&mut self, handle: vk::Buffer, address: u64, owner: Owner) -> MemoryBlock {
        MemoryBlock(self.blocks.insert(HeapBuffer {
            handle,
            address,
            memory: Allocation::default(),
            mapped: None,
            owner: Some(owner),
        }))
    }

    /// Gives a new buffer its memory.
    fn bind_memory(
        &mut self,
        block: MemoryBlock,
        bytes: u64,
        location: MemoryLocation,
    ) -> Result<(), DriverError> {
        let handle = self.blocks[block].handle;
        // SAFETY: the buffer is live.
        let mut requirements = unsafe { self.device.get_buffer_memory_requirements(handle) };
        requirements.alignment = requirements.alignment.max(BLOCK_ALIGNMENT);
        // The host reads device memory slowly, but a few words sooner than the device copies them.
        let types = requirements.memory_type_bits & self.device.physical.mapped_types;
        let window = (bytes <= BLOCK_ALIGNMENT && location == MemoryLocation::GpuOnly)
            .then(|| {
                self.find_memory(
                    requirements.memory_type_bits(types),
                    MemoryLocation::CpuToGpu,
                )
                .ok()
            })
            .flatten();
        let is_small = window.is_some();
        let memory = window.map_or_else(|| self.find_memory(requirements, location), Ok);
        let memory = memory.map_err(refusal)?;
        let cached = vk::MemoryPropertyFlags::HOST_CACHED | vk::MemoryPropertyFlags::HOST_COHERENT;
        let is_quick = is_small || memory.memory_properties().contains(cached);
        let is_in_place = location != MemoryLocation::GpuOnly || is_quick && !stages_transfers();
        let buffer = &mut self.blocks[block];
        buffer.mapped =
            (memory.mapped_ptr().filter(|_| is_in_place)).map(|it| it.as_ptr().expose_provenance());
        buffer.memory = memory;
        // SAFETY: the memory meets the buffer's requirements, and is no other buffer's.
        unsafe {
            (self.device)
                .bind_buffer_memory(
                    buffer.handle,
                    buffer.memory.memory(),
                    buffer.memory.offset(),
                )
                .map_err(driver_error("vkBindBufferMemory"))?;
            let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
            buffer.address = self.device.get_buffer_device_address(&info);
        }
        Ok(())
    }

    /// Memory that only the device uses comes from the first of its heaps that has room.
    fn find_memory(
        &mut self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
    ) -> Result<Allocation, AllocationError> {
        let mut allocate = |location: MemoryLocation, types: u32| {
            self.allocator.allocate(&AllocationCreateDesc {
                name: "",
                requirements: requirements.memory_type_bits(requirements.memory_type_bits & types),
                location,
                linear: true,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            })
        };
        if location != MemoryLocation::GpuOnly {
            return allocate(location, u32::MAX);
        }
        let mut refusal = AllocationError::NoCompatibleMemoryTypeFound;
        for heap in &self.device.physical.heaps {
            match allocate(MemoryLocation::Unknown, heap.types) {
                Err(AllocationError::NoCompatibleMemoryTypeFound) => {}
                Err(AllocationError::OutOfMemory) => refusal = AllocationError::OutOfMemory,
                outcome => return outcome,
            }
        }
        Err(refusal)
    }

    /// Frees a block that no unfinished command uses.
    pub fn free(&mut self, block: MemoryBlock) {
        let buffer = self.blocks.remove(block);
        self.destroy(buffer);
    }

    fn destroy(&mut self, buffer: HeapBuffer) {
        if buffer.owner.is_some() {
            return;
        }
        // SAFETY: no unfinished command uses it.
        unsafe { self.device.destroy_buffer(buffer.handle, None) };
        if let Err(error) = self.allocator.free(buffer.memory) {
            log::warn!("cannot free device memory: {error}");
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for buffer in std::mem::take(&mut self.blocks).drain() {
            self.destroy(buffer);
        }
    }
}
