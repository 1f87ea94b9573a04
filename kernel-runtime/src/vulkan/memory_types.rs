//! Which of a device's memory heaps hold its buffers.

use ash::vk;

/// One of Vulkan's memory heaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BufferHeap {
    /// A bit for each of its memory types that suits a buffer.
    pub types: u32,
    pub bytes: u64,
}

/// The heaps for buffers, in the order in which to fill them.
///
/// A discrete GPU reaches the host's memory too slowly to compute in it, and a second local heap is
/// only a window on the first. An integrated GPU may call as little as 256 MiB its own, and reaches
/// the rest of the same memory about as quickly.
pub(super) fn buffer_heaps(
    memory: &vk::PhysicalDeviceMemoryProperties,
    integrated: bool,
) -> Vec<BufferHeap> {
    type Flags = vk::MemoryPropertyFlags;
    let plain =
        Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    let largest = |local: bool| {
        let describe = |(index, heap): (u32, &vk::MemoryHeap)| {
            let types = ((0..).zip(memory.memory_types_as_slice()))
                .filter(|(_, it)| it.heap_index == index && plain.contains(it.property_flags))
                .fold(0, |types, (bit, _)| types | 1 << bit);
            let is_local = heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL);
            (is_local == local && types != 0).then_some(BufferHeap {
                types,
                bytes: heap.size,
            })
        };
        let heaps = (0..).zip(memory.memory_heaps_as_slice());
        heaps.filter_map(describe).max_by_key(|heap| heap.bytes)
    };
    let host = largest(false).filter(|_| integrated);
    largest(true).into_iter().chain(host).collect()
}

/// A bit for each type of the device's own memory that the host can also read.
pub(super) fn mapped_types(memory: &vk::PhysicalDeviceMemoryProperties) -> u32 {
    type Flags = vk::MemoryPropertyFlags;
    let wanted = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    ((0..).zip(memory.memory_types_as_slice()))
        .filter(|(_, it)| it.property_flags & !Flags::HOST_CACHED == wanted)
        .fold(0, |types, (bit, _)| types | 1 << bit)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The heaps of AMD's driver for Windows, in MiB: the device's, the host's, and the window.
    fn heaps(local: u64, integrated: bool) -> Vec<(u32, u64)> {
        type Flags = vk::MemoryPropertyFlags;
        let heap = |mebibytes: u64, flags| vk::MemoryHeap {
            size: mebibytes << 20,
            flags,
        };
        let (own, visible) = (
            vk::MemoryHeapFlags::DEVICE_LOCAL,
            Flags::HOST_VISIBLE | Flags::HOST_COHERENT,
        );
        let types = [
            (0, Flags::DEVICE_LOCAL),
            (1, visible),
            (2, Flags::DEVICE_LOCAL | visible),
            (1, visible | Flags::HOST_CACHED),
            (0, Flags::DEVICE_LOCAL | Flags::DEVICE_COHERENT_AMD),
        ];
        let memory = vk::PhysicalDeviceMemoryProperties::default()
            .memory_heaps(&[
                heap(local, own),
                heap(7900, vk::MemoryHeapFlags::empty()),
                heap(256, own),
            ])
            .memory_types(&types.map(|(heap_index, property_flags)| vk::MemoryType {
                property_flags,
                heap_index,
            }));
        let heaps = buffer_heaps(&memory, integrated);
        heaps.iter().map(|it| (it.types, it.bytes >> 20)).collect()
    }

    #[test]
    fn an_integrated_gpu_goes_on_in_the_hosts_memory() {
        assert_eq!(heaps(512, true), [(0b1, 512), (0b1010, 7900)]);
    }

    #[test]
    fn a_discrete_gpu_keeps_to_its_own() {
        assert_eq!(heaps(4096, false), [(0b1, 4096)]);
    }
}
