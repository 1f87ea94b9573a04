//! Buffers with their memory, which is suballocated from a few large allocations.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, AllocatorDebugSettings, MemoryLocation};

use super::memory_types::BufferHeap;
use super::physical::PhysicalDevice;
use super::{LogicalDevice, driver_error};
use crate::backend::{BLOCK_ALIGNMENT, DriverError, MemoryBlock};
use crate::slab::Slab;

pub(super) struct HeapBuffer {
    pub handle: vk::Buffer,
    pub address: u64,
    pub memory: Allocation,
    /// Whether the host reads it where it lies.
    pub is_read_in_place: bool,
}

/// Owns a device's buffers. It is dropped only when the device is idle.
pub(super) struct Heap {
    pub blocks: Slab<HeapBuffer>,
    allocator: Allocator,
    heaps: Vec<BufferHeap>,
    mapped_types: u32,
    device: Arc<LogicalDevice>,
}

fn refusal(error: AllocationError) -> DriverError {
    match error {
        AllocationError::OutOfMemory => DriverError::NoMemory(error.to_string()),
        _ => DriverError::Other(error.to_string()),
    }
}

impl Heap {
    pub fn new(
        device: &Arc<LogicalDevice>,
        physical: &PhysicalDevice,
    ) -> Result<Self, DriverError> {
        let description = AllocatorCreateDesc {
            instance: physical.instance.clone(),
            device: device.0.clone(),
            physical_device: physical.handle,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(16 << 20, 4 << 20)
                .with_max_device_memblock_size(256 << 20),
        };
        Ok(Self {
            blocks: Slab::default(),
            allocator: Allocator::new(&description).map_err(refusal)?,
            heaps: physical.heaps.clone(),
            mapped_types: physical.mapped_types,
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
                | Usage::TRANSFER_DST,
        );
        // SAFETY: the size is not 0, and is within the device's limit.
        let handle = unsafe { self.device.create_buffer(&info, None) }
            .map_err(driver_error("vkCreateBuffer"))?;
        let block = MemoryBlock(self.blocks.insert(HeapBuffer {
            handle,
            address: 0,
            memory: Allocation::default(),
            is_read_in_place: false,
        }));
        (self.bind_memory(block, bytes, location)).inspect_err(|_| self.free(block))?;
        Ok(block)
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
        let mapped =
            requirements.memory_type_bits(requirements.memory_type_bits & self.mapped_types);
        let mapped = (bytes <= BLOCK_ALIGNMENT && location == MemoryLocation::GpuOnly)
            .then(|| self.find_memory(mapped, MemoryLocation::CpuToGpu).ok())
            .flatten();
        let is_read_in_place = mapped.is_some();
        let memory = mapped.map_or_else(|| self.find_memory(requirements, location), Ok);
        let buffer = &mut self.blocks[block];
        (buffer.memory, buffer.is_read_in_place) = (memory.map_err(refusal)?, is_read_in_place);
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
        for heap in &self.heaps {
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
