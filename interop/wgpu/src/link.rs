//! Makes each of wgpu's uses of its Vulkan queue a command of lanefold's queue.
//!
//! The two libraries share one `VkQueue`, since a device may have no other. Vulkan lets only one thread
//! use a queue at a time, and wgpu has no lock that lanefold could take. But wgpu loads Vulkan's
//! functions through `vkGetDeviceProcAddr`. So it is given [`get_device_proc_addr`], which replaces the
//! four that use the queue with ones that go through `lanefold::raw::vulkan::submit`. That takes the
//! lock, and orders the submission among the launches that use the shared buffers.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use lanefold::Device;
use lanefold::raw::vulkan::ash::{self, khr, vk};
use lanefold::raw::{Access, RawBuffer, vulkan};

/// The loader's own function, and what keeps its library loaded.
static LOADER: OnceLock<(vk::PFN_vkGetDeviceProcAddr, ash::Entry)> = OnceLock::new();
/// Every device that wgpu has open with lanefold.
static LINKS: Mutex<Vec<Arc<Link>>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One device, with the driver's own functions.
pub(crate) struct Link {
    compute: Device,
    device: ash::Device,
    swapchain: khr::swapchain::Device,
    queue: vk::Queue,
    /// The buffers that wgpu has, and whether it can write each.
    shared: Mutex<Vec<(Weak<RawBuffer>, bool)>>,
}

impl Link {
    /// From now until [`remove`](Self::remove), functions that are loaded for `device` go through
    /// `compute`, whose main queue is `queue`.
    pub fn add(
        compute: &Device,
        instance: &ash::Instance,
        device: &ash::Device,
        queue: vk::Queue,
    ) -> Arc<Self> {
        let link = Arc::new(Self {
            compute: compute.clone(),
            device: device.clone(),
            swapchain: khr::swapchain::Device::new(instance, device),
            queue,
            shared: Mutex::default(),
        });
        lock(&LINKS).push(link.clone());
        link
    }

    pub fn remove(self: Arc<Self>) {
        lock(&LINKS).retain(|other| !Arc::ptr_eq(other, &self));
    }

    fn find(is_wanted: impl Fn(&Self) -> bool) -> Option<Arc<Self>> {
        lock(&LINKS).iter().find(|it| is_wanted(it)).cloned()
    }

    /// Takes every later submission to use `buffer`, for as long as that lives.
    pub fn share(&self, buffer: &Arc<RawBuffer>, writes: bool) {
        let mut shared = lock(&self.shared);
        shared.retain(|it| it.0.strong_count() > 0);
        shared.push((Arc::downgrade(buffer), writes));
    }

    fn buffers(&self) -> Vec<(Arc<RawBuffer>, bool)> {
        let shared = lock(&self.shared);
        (shared.iter().filter_map(|it| Some((it.0.upgrade()?, it.1)))).collect()
    }

    /// # Safety
    /// `call` is valid Vulkan, and uses no buffer of lanefold's beyond what `accesses` says.
    unsafe fn on_queue(
        &self,
        accesses: &[Access<'_>],
        call: impl FnOnce() -> vk::Result,
    ) -> vk::Result {
        // SAFETY: the caller answers for the commands, and `call` uses nothing of lanefold's.
        unsafe { vulkan::submit(&self.compute, accesses, |_| call()) }
            .unwrap_or(vk::Result::ERROR_DEVICE_LOST)
    }
}

/// Runs `call` for the link that has `queue`.
fn with_link(queue: vk::Queue, call: impl FnOnce(&Link) -> vk::Result) -> vk::Result {
    Link::find(|it| it.queue == queue).map_or(vk::Result::ERROR_DEVICE_LOST, |it| call(&it))
}

unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    submits: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    with_link(queue, |link| {
        let (buffers, real) = (link.buffers(), link.device.fp_v1_0().queue_submit);
        let accesses = Vec::from_iter(buffers.iter().map(|(buffer, writes)| match writes {
            true => Access::Write(buffer),
            false => Access::Read(buffer),
        }));
        // SAFETY: the arguments are wgpu's, which checks that it uses a buffer only as it was shared.
        unsafe { link.on_queue(&accesses, || real(queue, count, submits, fence)) }
    })
}

unsafe extern "system" fn queue_present(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR<'_>,
) -> vk::Result {
    // SAFETY: the arguments are wgpu's, and it uses no buffer.
    with_link(queue, |link| unsafe {
        link.on_queue(&[], || (link.swapchain.fp().queue_present_khr)(queue, info))
    })
}

unsafe extern "system" fn queue_wait_idle(queue: vk::Queue) -> vk::Result {
    // SAFETY: the queue is the device's, and it uses no buffer.
    with_link(queue, |link| unsafe {
        link.on_queue(&[], || (link.device.fp_v1_0().queue_wait_idle)(queue))
    })
}

/// wgpu waits only for its own work, and the other queues are lanefold's.
unsafe extern "system" fn device_wait_idle(device: vk::Device) -> vk::Result {
    let link = Link::find(|it| it.device.handle() == device);
    // SAFETY: the queue is the device's.
    link.map_or(vk::Result::ERROR_DEVICE_LOST, |it| unsafe {
        queue_wait_idle(it.queue)
    })
}

/// Gives the loader's functions, except for the four of a device that has a [`Link`].
unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are wgpu's, and each function is returned for its own name.
    unsafe {
        let real = (LOADER.get()?.0)(device, name)?;
        let ours = match CStr::from_ptr(name).to_bytes() {
            b"vkQueueSubmit" => queue_submit as vk::PFN_vkQueueSubmit as *const (),
            b"vkQueuePresentKHR" => queue_present as vk::PFN_vkQueuePresentKHR as *const (),
            b"vkQueueWaitIdle" => queue_wait_idle as vk::PFN_vkQueueWaitIdle as *const (),
            b"vkDeviceWaitIdle" => device_wait_idle as vk::PFN_vkDeviceWaitIdle as *const (),
            _ => return Some(real),
        };
        match Link::find(|it| it.device.handle() == device) {
            Some(_) => transmute::<*const (), vk::PFN_vkVoidFunction>(ours),
            None => Some(real),
        }
    }
}

/// The same instance, with [`get_device_proc_addr`] in place of the loader's.
pub(crate) fn intercept(entry: &ash::Entry, instance: &ash::Instance) -> ash::Instance {
    let mut functions = instance.fp_v1_0().clone();
    LOADER.get_or_init(|| (functions.get_device_proc_addr, entry.clone()));
    functions.get_device_proc_addr = get_device_proc_addr;
    let (v1_1, v1_3) = (instance.fp_v1_1().clone(), instance.fp_v1_3().clone());
    ash::Instance::from_parts_1_3(instance.handle(), functions, v1_1, v1_3)
}
