//! The handles of Vulkan, as [`ash`] has them.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub use ash;
use ash::vk;
use lanefold_lang::DeviceType;

use super::logical::LogicalDevice;
use super::physical::PhysicalDevice;
use super::{VulkanDevice, probe};
use crate::backend::{BLOCK_ALIGNMENT, BackendDevice, DriverError, Opener};
use crate::raw::{Access, RawBuffer, RawDevice, invalid};
use crate::shared::lock;
use crate::{Backend, Buffer, Device, Result};

impl RawDevice for VulkanDevice {
    const BACKEND: Backend = Backend::Vulkan;
}

/// A device's handles. They are valid for as long as the device is open.
#[derive(Clone)]
#[non_exhaustive]
pub struct DeviceHandles {
    /// The instance.
    pub instance: ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The logical device.
    pub device: ash::Device,
    /// The families of the queues that lanefold uses. The first is that of [`submit`]'s queue.
    pub queue_families: Vec<u32>,
}

impl fmt::Debug for DeviceHandles {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("DeviceHandles")
            .field("device", &self.device.handle())
            .field("queue_families", &self.queue_families)
            .finish_non_exhaustive()
    }
}

/// The handles of a Vulkan device. Do not destroy them, and use its queues only inside [`submit`].
pub fn device_handles(device: &Device) -> Result<DeviceHandles> {
    VulkanDevice::inspect(device, |it| DeviceHandles {
        instance: ash::Instance::clone(&it.device.physical.instance),
        physical_device: it.device.physical.handle,
        device: ash::Device::clone(&it.device),
        queue_families: it.device.families.clone(),
    })
}

/// The buffer whose bytes from [`RawBuffer::offset`] on are those of `buffer`. It is valid for as long
/// as `buffer` lives. It is a storage buffer with a device address, and can be copied to and from.
pub fn buffer_handle(buffer: &RawBuffer) -> Result<vk::Buffer> {
    VulkanDevice::inspect(buffer.device(), |it| it.heap.blocks[buffer.block()].handle)
}

/// Calls `submit` with the driver's queue, which no other thread uses meanwhile. What it submits runs
/// as a launch on `device` would that had these buffers. It needs no barrier before or after it, and
/// a failure of one buffer passes to those that it writes.
///
/// # Safety
/// The commands use lanefold's buffers only as `accesses` says, and are valid Vulkan. `submit` keeps
/// no copy of the queue, and neither uses nor drops a device or a buffer of lanefold's.
pub unsafe fn submit<T>(
    device: &Device,
    accesses: &[Access<'_>],
    submit: impl FnOnce(vk::Queue) -> T,
) -> Result<T> {
    VulkanDevice::submit(device, accesses, |it| {
        submit(*lock(&it.queues[device.queue.0].stream.queue.handle))
    })
}

/// `vkCreateDevice`, with the features and extensions that lanefold needs added to those of `info`.
/// The caller owns the result, and can lend it to [`device_from_handles`].
///
/// The chain of `info` must name features by their own structures, and not by those for Vulkan 1.1
/// to 1.3.
///
/// # Safety
/// The arguments are valid for `vkCreateDevice`, and the instance was made for Vulkan 1.2 or later.
/// The structures in the chain of `info` may be written.
pub unsafe fn create_device(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
    info: vk::DeviceCreateInfo<'_>,
) -> Result<ash::Device> {
    let physical = probe::physical_device(instance, physical_device).map_err(invalid)?;
    // SAFETY: the caller has promised the same.
    unsafe { physical.create_device(info) }.map_err(invalid)
}

/// A device that [`create_device`] has made, and how lanefold may use it.
#[derive(Clone, Copy)]
pub struct LentDevice<'a> {
    /// The instance.
    pub instance: &'a ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The logical device.
    pub device: &'a ash::Device,
    /// A family that can compute.
    pub queue_family: u32,
    /// How many of its queues are lanefold's, from the first. That is the main queue, and with more,
    /// transfers and the work of other queues can overlap its work.
    pub queue_count: u32,
    /// What other code will use lanefold's buffers for, such as vertices.
    pub buffer_usage: vk::BufferUsageFlags,
}

impl Opener for Arc<LogicalDevice> {
    fn open(&self) -> Result<Box<dyn BackendDevice>, DriverError> {
        self.physical.resolve_clash()?;
        VulkanDevice::on(self.clone())
    }
}

/// Opens a device on the caller's handles. lanefold destroys none of them, and drops `owner` once it
/// is done with them.
///
/// # Safety
/// The handles are valid until `owner` is dropped, and the device was made by [`create_device`] with
/// those queues. Until then other code uses those queues only inside [`submit`], and does not call
/// `vkDeviceWaitIdle`.
pub unsafe fn device_from_handles(
    lent: LentDevice<'_>,
    owner: impl Any + Send + Sync,
) -> Result<Device> {
    let physical = probe::physical_device(lent.instance, lent.physical_device).map_err(invalid)?;
    let (family, count) = (lent.queue_family, lent.queue_count);
    let suits = |it: &vk::QueueFamilyProperties| {
        it.queue_flags.contains(vk::QueueFlags::COMPUTE) && (1..=it.queue_count).contains(&count)
    };
    if !physical.families.get(family as usize).is_some_and(suits) {
        return Err(invalid(format!(
            "the family {family} does not have {count} queues that can compute"
        )));
    }
    let (handle, owner) = (lent.device.clone(), Some(Box::new(owner) as _));
    // SAFETY: the caller has promised the same.
    let logical = Arc::new(unsafe {
        LogicalDevice::new(
            handle,
            physical,
            &[(family, count)],
            lent.buffer_usage,
            owner,
        )
    });
    VulkanDevice::open(|listed: &PhysicalDevice| {
        (listed.uuid == logical.physical.uuid).then(|| logical.clone())
    })
}

/// The first `len` elements of the caller's buffer, whose address must be a multiple of 256. lanefold
/// does not destroy it, and drops `owner` once the buffer is dropped and its commands have finished.
///
/// # Safety
/// - The buffer is `device`'s, is bound to initialised memory, and is valid until `owner` is dropped.
///   Dropping `owner` neither uses nor drops a device or a buffer of lanefold's.
/// - Its size is at least that of the elements, rounded up to a multiple of 256 bytes.
/// - It has the usages of [`buffer_handle`], and every family of [`DeviceHandles`] may use it.
/// - No earlier command that uses it is unfinished, and later ones are given inside [`submit`].
pub unsafe fn buffer_from_handle<T: DeviceType>(
    device: &Device,
    buffer: vk::Buffer,
    len: usize,
    owner: impl Any + Send + Sync,
) -> Result<Buffer<T>> {
    let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
    // SAFETY: the caller says that it is the device's, and has an address.
    let address = VulkanDevice::inspect(device, |it| unsafe {
        it.device.get_buffer_device_address(&info)
    })?;
    if !address.is_multiple_of(BLOCK_ALIGNMENT) {
        return Err(invalid(format!(
            "the buffer's address {address:#x} is not a multiple of {BLOCK_ALIGNMENT}"
        )));
    }
    VulkanDevice::import(device, len, |it| {
        it.heap.import(buffer, address, Box::new(owner))
    })
}
