//! One device, as both libraries have it.

use std::fmt;
use std::sync::Arc;

use lanefold::raw::vulkan::ash::{self, vk};
use lanefold::raw::{RawBuffer, vulkan};
use lanefold::{AsSlice, DeviceType};
use wgpu::BufferUsages;
use wgpu::hal::{self, api::Vulkan};

use crate::link::Link;
use crate::{Error, Instance, Result};

/// The family that wgpu uses.
const FAMILY: u32 = 0;
/// The most queues to ask for: the one that is shared, two more for lanefold, and one for its transfers.
const QUEUES: u32 = 4;

const READING: BufferUsages = (BufferUsages::VERTEX.union(BufferUsages::INDEX))
    .union(BufferUsages::UNIFORM)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::COPY_SRC);
const WRITING: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_DST);

/// A device that wgpu and lanefold both use. Clones share it.
#[derive(Clone)]
pub struct Gpu {
    instance: Instance,
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    compute: lanefold::Device,
    link: Arc<Link>,
}

/// Destroys the device once lanefold is done with it, which is after wgpu is.
struct Owner {
    device: ash::Device,
    _instance: Arc<hal::vulkan::Instance>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: both libraries have waited for their work, and destroyed their objects.
        unsafe { self.device.destroy_device(None) };
    }
}

impl Gpu {
    /// The fastest adapter, with all its limits and no optional feature. To draw in a window or to choose
    /// otherwise, start with an [`Instance`].
    pub fn best() -> Result<Self> {
        let instance = Instance::new(wgpu::InstanceFlags::from_env_or_default())?;
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter =
            pollster::block_on(instance.request_adapter(&options)).map_err(Error::open)?;
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        };
        instance.open(&adapter, &descriptor)
    }

    pub(crate) fn open(
        instance: &Instance,
        adapter: &wgpu::Adapter,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Result<Self> {
        let (features, limits) = (descriptor.required_features, &descriptor.required_limits);
        check_request(adapter, descriptor)?;
        let real = instance.owner.shared_instance().raw_instance();
        // SAFETY: nothing of it is destroyed.
        let hal = unsafe { adapter.as_hal::<Vulkan>() }
            .filter(|it| it.shared_instance().raw_instance().handle() == real.handle())
            .ok_or_else(|| Error::open("the adapter is another instance's"))?;
        if hal.shared_instance().instance_api_version() < vk::API_VERSION_1_2 {
            return Err(Error::open("the Vulkan loader is older than 1.2"));
        }
        let physical_device = hal.raw_physical_device();
        // SAFETY: the device is the instance's.
        let families = unsafe { real.get_physical_device_queue_family_properties(physical_device) };
        let queue_count = families[FAMILY as usize].queue_count.min(QUEUES);
        let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(FAMILY);
        let queues = [queue.queue_priorities(&[1.0; QUEUES as usize][..queue_count as usize])];
        let extensions = hal.required_device_extensions(features);
        let names = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
        let info = (vk::DeviceCreateInfo::default().queue_create_infos(&queues))
            .enabled_extension_names(&names);
        let mut wanted = hal.physical_device_features(&extensions, features);
        // SAFETY: it asks for what wgpu would, which the adapter has, and for queues that it has.
        let raw = unsafe {
            vulkan::create_device(real, physical_device, wanted.add_to_device_create(info))
        }?;
        let lent = vulkan::LentDevice {
            instance: real,
            physical_device,
            device: &raw,
            queue_family: FAMILY,
            queue_count,
            buffer_usage: vk::BufferUsageFlags::VERTEX_BUFFER
                | vk::BufferUsageFlags::INDEX_BUFFER
                | vk::BufferUsageFlags::UNIFORM_BUFFER
                | vk::BufferUsageFlags::INDIRECT_BUFFER,
        };
        let owner = Owner {
            device: raw.clone(),
            _instance: instance.owner.clone(),
        };
        // SAFETY: `owner` keeps the handles, and the link puts each of wgpu's uses of the queue inside
        // `submit`. The link also keeps lanefold's device, and so `owner`, until wgpu's is dropped.
        unsafe {
            let compute = vulkan::device_from_handles(lent, owner)?;
            let link = Link::add(&compute, real, &raw, raw.get_device_queue(FAMILY, 0));
            let intercepted =
                ash::Device::load(hal.shared_instance().raw_instance().fp_v1_0(), raw.handle());
            let (kept, hints) = (link.clone(), &descriptor.memory_hints);
            let unlink = Some(Box::new(move || kept.remove()) as _);
            let opened = hal.device_from_raw(
                intercepted,
                unlink,
                &extensions,
                features,
                limits,
                hints,
                FAMILY,
                0,
            );
            let opened = opened
                .inspect_err(|_| link.clone().remove())
                .map_err(Error::open)?;
            let (device, queue) = adapter
                .create_device_from_hal(opened, descriptor)
                .map_err(Error::open)?;
            Ok(Self {
                instance: instance.clone(),
                adapter: adapter.clone(),
                device,
                queue,
                compute,
                link,
            })
        }
    }

    /// lanefold's device.
    pub fn compute(&self) -> &lanefold::Device {
        &self.compute
    }

    /// wgpu's device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// wgpu's queue. Each submission takes its place in the queue of [`compute`](Self::compute).
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// The adapter that was opened.
    pub fn adapter(&self) -> &wgpu::Adapter {
        &self.adapter
    }

    /// The adapter's instance.
    pub fn instance(&self) -> &Instance {
        &self.instance
    }

    /// A wgpu buffer in the memory of a lanefold buffer, or of its first elements. Either may outlive the
    /// other.
    ///
    /// `usage` may hold `VERTEX`, `INDEX`, `UNIFORM`, `INDIRECT`, `COPY_SRC`, `STORAGE` and `COPY_DST`.
    /// From now on each of wgpu's submissions counts as reading the buffer, and with either of the last
    /// two as writing it.
    pub fn share<T: DeviceType>(
        &self,
        buffer: &(impl AsSlice<T> + ?Sized),
        usage: BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let raw = Arc::new(RawBuffer::new(buffer)?);
        let (size, largest) = (raw.size(), self.device.limits().max_buffer_size);
        let refusal = if raw.device() != &self.compute {
            Some(format!(
                "it is on {}, and was not made by `Gpu::compute`",
                raw.device()
            ))
        } else if usage.is_empty() || !(READING | WRITING).contains(usage) {
            Some(format!(
                "its usages must be among {:?}, but are {usage:?}",
                READING | WRITING
            ))
        } else if raw.offset() > 0 {
            Some(format!(
                "the slice starts at byte {}, and not where its buffer does",
                raw.offset()
            ))
        } else if !(1..=largest).contains(&size) {
            Some(format!(
                "it has {size} bytes, but wgpu's device takes 1 to {largest}"
            ))
        } else {
            None
        };
        if let Some(reason) = refusal {
            return Err(Error::Share { reason });
        }
        let handle = vulkan::buffer_handle(&raw)?;
        self.link.share(&raw, usage.intersects(WRITING));
        let descriptor = wgpu::BufferDescriptor {
            label: Some("lanefold"),
            size,
            usage,
            mapped_at_creation: false,
        };
        // SAFETY: it is this device's, with those usages and at least that size. It is initialised, and
        // the callback keeps it.
        Ok(unsafe {
            let buffer =
                hal::vulkan::Buffer::from_raw_externally_owned(handle, Box::new(move || drop(raw)));
            self.device
                .create_buffer_from_hal::<Vulkan>(buffer, &descriptor)
        })
    }
}

/// What `request_device` checks, and opening a device by its handle does not.
fn check_request(adapter: &wgpu::Adapter, descriptor: &wgpu::DeviceDescriptor<'_>) -> Result<()> {
    let lacking = descriptor.required_features - adapter.features();
    if !lacking.is_empty() {
        return Err(Error::open(format!("the adapter lacks {lacking}")));
    }
    let experimental = descriptor.required_features & wgpu::Features::all_experimental_mask();
    if !experimental.is_empty() && !descriptor.experimental_features.is_enabled() {
        return Err(Error::open(format!(
            "{experimental} is experimental, which the descriptor does not allow"
        )));
    }
    let mut outcome = Ok(());
    let refuse = |name: &str, wanted: u64, limit: u64| {
        outcome = Err(Error::open(format!(
            "`{name}` cannot be {wanted}: the adapter's is {limit}"
        )));
    };
    (descriptor.required_limits).check_limits_with_fail_fn(&adapter.limits(), true, refuse);
    outcome
}

impl fmt::Debug for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Gpu({})", self.compute)
    }
}
