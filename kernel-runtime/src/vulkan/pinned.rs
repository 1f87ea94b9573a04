//! Buffers over the host's own memory, by `VK_EXT_external_memory_host`.

use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use ash::{ext, vk};

use super::LogicalDevice;
use crate::shared::lock;

const HOST: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// It is listed in its device for as long as it lives. It is dropped only when no transfer uses it.
pub(super) struct PinnedBuffer {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    device: Arc<LogicalDevice>,
}

impl PinnedBuffer {
    /// # Safety
    /// The range is whole pages of exposed memory, which outlives the result.
    pub unsafe fn new(device: &Arc<LogicalDevice>, range: Range<usize>) -> Option<Self> {
        let physical = Some(&device.physical).filter(|it| it.imports_host_memory)?;
        let (start, size) = (with_exposed_provenance_mut(range.start), range.len() as u64);
        let mut pinned = Self {
            buffer: vk::Buffer::null(),
            memory: vk::DeviceMemory::null(),
            device: device.clone(),
        };
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST);
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = device.shared_by_queues(vk::BufferCreateInfo::default().size(size).usage(usage));
        let mut import =
            (vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST)).host_pointer(start);
        let mut allowed = vk::MemoryHostPointerPropertiesEXT::default();
        let functions = ext::external_memory_host::Device::new(&physical.instance, device);
        // SAFETY: the extension is enabled, the caller answers for the memory, and the type that is chosen
        // suits both it and the buffer. `drop` destroys whatever was made.
        unsafe {
            let ask = functions.fp().get_memory_host_pointer_properties_ext;
            ask(device.handle(), HOST, start, &mut allowed)
                .result()
                .ok()?;
            pinned.buffer = device
                .create_buffer(&info.push_next(&mut external), None)
                .ok()?;
            let needs = device.get_buffer_memory_requirements(pinned.buffer);
            let types = physical
                .instance
                .get_physical_device_memory_properties(physical.handle);
            let suits = |&index: &u32| {
                let flags = types.memory_types[index as usize].property_flags;
                (allowed.memory_type_bits & needs.memory_type_bits) >> index & 1 == 1
                    && flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
            };
            let index = (0..types.memory_type_count)
                .find(suits)
                .filter(|_| needs.size <= size)?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(size)
                .memory_type_index(index);
            pinned.memory = device
                .allocate_memory(&info.push_next(&mut import), None)
                .ok()?;
            device
                .bind_buffer_memory(pinned.buffer, pinned.memory, 0)
                .ok()?;
        }
        lock(&device.pinned).push((range, pinned.buffer));
        Some(pinned)
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        lock(&self.device.pinned).retain(|it| it.1 != self.buffer);
        // SAFETY: no transfer uses them, and destroying a null handle does nothing.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

impl LogicalDevice {
    /// The buffer and offset of some of the host's bytes, if they are pinned.
    pub(super) fn pinned_at<T>(&self, bytes: &[T]) -> Option<(vk::Buffer, u64)> {
        let start = bytes.as_ptr().expose_provenance();
        let holds =
            |range: &Range<usize>| range.start <= start && start + size_of_val(bytes) <= range.end;
        let pinned = lock(&self.pinned);
        let (range, buffer) = pinned.iter().find(|it| holds(&it.0))?;
        Some((*buffer, (start - range.start) as u64))
    }
}
