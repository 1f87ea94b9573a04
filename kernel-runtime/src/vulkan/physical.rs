//! A device that a driver offers, and which of its queues lanefold uses.

use std::sync::Arc;

use ash::vk;
use lanefold_ir::target::Features;

use super::memory_types::BufferHeap;
use super::subgroups::SubgroupControl;

/// The most queues that are asked for, to compute and to transfer. Each slows the opening of a device.
const COMPUTE_QUEUES: u32 = 4;
const TRANSFER_QUEUES: u32 = 2;

/// What is the same for one device and driver in every instance.
pub(super) type DeviceUuid = [[u8; vk::UUID_SIZE]; 2];

/// A physical device, with the properties that are needed to open and use it.
#[derive(Clone)]
pub(super) struct PhysicalDevice {
    pub instance: Arc<ash::Instance>,
    pub handle: vk::PhysicalDevice,
    pub uuid: DeviceUuid,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub is_gpu: bool,
    pub push_bytes: u32,
    pub subgroup_control: SubgroupControl,
    /// Whether it has `VK_KHR_portability_subset`, which must then be enabled.
    pub portability_subset: bool,
    /// Whether it has `VK_EXT_external_memory_host`, for pages of our size.
    pub imports_host_memory: bool,
    pub heaps: Vec<BufferHeap>,
    /// The types of its own memory that the host can also read.
    pub mapped_types: u32,
    /// The nanoseconds of one tick of a timestamp.
    pub timestamp_period: f32,
    pub features: Features,
}

/// The index of the best family of queues that can compute.
///
/// One that cannot draw leaves the display's queue free, and some systems allow its batches more
/// time. `Device::time` needs timestamps, which count first.
pub(super) fn compute_family(families: &[vk::QueueFamilyProperties]) -> Option<usize> {
    let has = |index: usize, flag| families[index].queue_flags.contains(flag);
    (0..families.len())
        .filter(|&index| has(index, vk::QueueFlags::COMPUTE))
        .min_by_key(|&index| {
            let lacks_clock = families[index].timestamp_valid_bits == 0;
            (lacks_clock, has(index, vk::QueueFlags::GRAPHICS))
        })
}

/// The index of a family that only transfers, which is a copy engine that works beside the rest.
fn transfer_family(families: &[vk::QueueFamilyProperties]) -> Option<usize> {
    let only_transfers = |family: &vk::QueueFamilyProperties| {
        family.queue_flags & !vk::QueueFlags::SPARSE_BINDING == vk::QueueFlags::TRANSFER
    };
    families.iter().position(only_transfers)
}

/// The families to use and the number of queues of each: first the one that computes.
pub(super) fn queue_counts(families: &[vk::QueueFamilyProperties]) -> Vec<(u32, u32)> {
    let wanted = [
        (compute_family(families), COMPUTE_QUEUES),
        (transfer_family(families), TRANSFER_QUEUES),
    ];
    let count = |(family, most): (Option<usize>, u32)| {
        family.map(|index| (index as u32, families[index].queue_count.min(most)))
    };
    wanted.into_iter().filter_map(count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_only_computes_is_preferred_if_it_has_a_clock() {
        type Flags = vk::QueueFlags;
        let family = |flags, bits| {
            (vk::QueueFamilyProperties::default().queue_flags(flags)).timestamp_valid_bits(bits)
        };
        let general = family(Flags::GRAPHICS | Flags::COMPUTE, 64);
        let copies = family(Flags::TRANSFER, 64);
        let with = |other| compute_family(&[general, copies, other]);
        assert_eq!(with(family(Flags::COMPUTE, 64)), Some(2));
        assert_eq!(with(family(Flags::COMPUTE, 0)), Some(0));
        assert_eq!(with(general), Some(0));
        assert_eq!(compute_family(&[copies]), None);
    }

    #[test]
    fn transfers_get_a_family_that_does_nothing_else() {
        type Flags = vk::QueueFlags;
        let family = |flags, count| {
            let flags = flags | Flags::TRANSFER | Flags::SPARSE_BINDING;
            (vk::QueueFamilyProperties::default().queue_flags(flags)).queue_count(count)
        };
        let general = family(Flags::GRAPHICS | Flags::COMPUTE, 16);
        let (video, copies) = (
            family(Flags::VIDEO_DECODE_KHR, 5),
            family(Flags::empty(), 1),
        );
        assert_eq!(queue_counts(&[general, video, copies]), [(0, 4), (2, 1)]);
        assert_eq!(queue_counts(&[general, video]), [(0, 4)]);
    }
}
