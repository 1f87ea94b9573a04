//! A logical device with its queues: one that lanefold makes, or one that a user lends it.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use ash::vk;

use super::physical::{PhysicalDevice, queue_counts};
use super::stream::DriverQueue;
use crate::backend::{DriverError, Owner, QueueId};
use crate::shared::lock;

/// Held while a device is made or destroyed, which some drivers cannot do on two threads at once.
pub(super) fn lifecycle() -> MutexGuard<'static, ()> {
    static LIFECYCLE: Mutex<()> = Mutex::new(());
    lock(&LIFECYCLE)
}

/// Everything made from it holds it, so it is destroyed last.
pub(super) struct LogicalDevice {
    handle: ash::Device,
    pub physical: PhysicalDevice,
    /// Those of its queues, with the one that computes first.
    pub families: Vec<u32>,
    compute: Vec<Arc<DriverQueue>>,
    transfer: Vec<Arc<DriverQueue>>,
    /// What its buffers are for, beside lanefold's own uses.
    pub buffer_usage: vk::BufferUsageFlags,
    /// The host's memory that has a buffer over it.
    pub pinned: Mutex<Vec<(Range<usize>, vk::Buffer)>>,
    /// It has one if it is a user's, and is then not destroyed.
    owner: Option<Owner>,
}

impl LogicalDevice {
    pub fn create(physical: PhysicalDevice) -> Result<Self, DriverError> {
        let counts = queue_counts(&physical.families);
        let priorities = [1.0; 16];
        let describe = |&(family, count): &(u32, u32)| {
            (vk::DeviceQueueCreateInfo::default().queue_family_index(family))
                .queue_priorities(&priorities[..count as usize])
        };
        let queues = Vec::from_iter(counts.iter().map(describe));
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        // SAFETY: the device has those queues, and is then made with them.
        unsafe {
            let handle = physical.create_device(info)?;
            Ok(Self::new(
                handle,
                physical,
                &counts,
                Default::default(),
                None,
            ))
        }
    }

    /// # Safety
    /// The device has the features of `create_device`, and so many queues of each family. The first
    /// of those families computes.
    pub unsafe fn new(
        handle: ash::Device,
        physical: PhysicalDevice,
        counts: &[(u32, u32)],
        buffer_usage: vk::BufferUsageFlags,
        owner: Option<Owner>,
    ) -> Self {
        let queues = |&(family, count): &(u32, u32)| {
            let queue = |index: u32| DriverQueue {
                family,
                // SAFETY: the caller says that there is one.
                handle: Mutex::new(unsafe { handle.get_device_queue(family, index) }),
            };
            Vec::from_iter((0..count).map(queue).map(Arc::new))
        };
        let mut compute = queues(&counts[0]);
        let spare = || match compute.len() {
            1 => compute.clone(),
            len => compute.split_off(len - 1),
        };
        Self {
            transfer: counts.get(1).map_or_else(spare, queues),
            compute,
            families: counts.iter().map(|it| it.0).collect(),
            handle,
            physical,
            buffer_usage,
            pinned: Mutex::default(),
            owner,
        }
    }

    /// The main queue has the first to itself, if there are others.
    pub fn compute_queue(&self, QueueId(id): QueueId) -> &Arc<DriverQueue> {
        match self.compute.len() {
            len @ 2.. if id > 0 => &self.compute[1 + (id - 1) % (len - 1)],
            _ => &self.compute[0],
        }
    }

    /// Lets the queues of every family use a buffer.
    pub fn shared_by_queues<'a>(
        &'a self,
        info: vk::BufferCreateInfo<'a>,
    ) -> vk::BufferCreateInfo<'a> {
        match &self.families[..] {
            [_] => info,
            families => {
                (info.sharing_mode(vk::SharingMode::CONCURRENT)).queue_family_indices(families)
            }
        }
    }

    pub fn transfer_queue(&self, channel: usize) -> &Arc<DriverQueue> {
        &self.transfer[channel % self.transfer.len()]
    }
}

impl std::ops::Deref for LogicalDevice {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.handle
    }
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        if self.owner.is_none() {
            let _alone = lifecycle();
            // SAFETY: all its objects are gone, and each stream has waited for its work.
            unsafe {
                let _ = self.handle.device_wait_idle();
                self.handle.destroy_device(None);
            }
        }
    }
}
