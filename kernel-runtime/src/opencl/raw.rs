//! The handles of OpenCL, as its C interface has them.

use std::sync::Arc;

use lanefold_lang::DeviceType;
use opencl3::context::Context;
use opencl3::memory::{self, CL_MEM_CONTEXT, CL_MEM_SIZE};
pub use opencl3::types::{cl_command_queue, cl_context, cl_device_id, cl_mem};

use super::{Block, OpenClDevice, OpenClOpener};
use crate::backend::{BLOCK_ALIGNMENT, MemoryBlock};
use crate::raw::{Access, RawBuffer, RawDevice, invalid};
use crate::{Backend, Buffer, Device, Result};

impl RawDevice for OpenClDevice {
    const BACKEND: Backend = Backend::OpenCl;
}

/// A device's handles. They are valid for as long as the device is open.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DeviceHandles {
    /// The context.
    pub context: cl_context,
    /// The device.
    pub device: cl_device_id,
}

/// The handles of an OpenCL device. They are not retained for the caller.
pub fn device_handles(device: &Device) -> Result<DeviceHandles> {
    OpenClDevice::inspect(device, |it| DeviceHandles {
        context: it.setting.context.get(),
        device: it.setting.opener.device.id(),
    })
}

/// The buffer whose bytes from [`RawBuffer::offset`] on are those of `buffer`. It is valid for as long
/// as `buffer` lives, and is not retained for the caller.
pub fn buffer_handle(buffer: &RawBuffer) -> Result<cl_mem> {
    OpenClDevice::inspect(buffer.device(), |it| it.blocks[buffer.block()].handle())
}

/// Calls `submit` with the driver's in-order queue. What it enqueues runs as a launch on `device` would
/// that had these buffers, and a failure of one buffer passes to those that it writes.
///
/// # Safety
/// The commands use lanefold's buffers only as `accesses` says, and are valid OpenCL. `submit` keeps
/// no copy of the queue, and neither uses nor drops a device or a buffer of lanefold's.
pub unsafe fn submit<T>(
    device: &Device,
    accesses: &[Access<'_>],
    submit: impl FnOnce(cl_command_queue) -> T,
) -> Result<T> {
    OpenClDevice::submit(device, accesses, |it| {
        submit(it.queues[device.queue.0].current().get())
    })
}

/// Opens a device in the caller's context, which it retains. It makes queues of its own.
///
/// # Safety
/// `context` is valid, and `device` is its only device.
pub unsafe fn device_from_handles(context: cl_context, device: cl_device_id) -> Result<Device> {
    // SAFETY: the caller says that it is valid.
    unsafe { cl3::context::retain_context(context) }
        .map_err(|code| invalid(format!("clRetainContext gave {code}")))?;
    let context = Arc::new(Context::new(context, &[device]));
    OpenClDevice::open(|listed: &OpenClOpener| {
        (listed.device.id() == device).then(|| OpenClOpener {
            borrowed: Some(context.clone()),
            ..listed.clone()
        })
    })
}

/// The first `len` elements of the caller's buffer, which it retains. Its size must be at least that of
/// the elements, rounded up to a multiple of 256 bytes.
///
/// # Safety
/// The buffer is valid and initialised, and kernels and the host may read and write it. It is no part
/// of another buffer, and does not use memory of the caller's. No earlier command that uses it is
/// unfinished, and later ones are given inside [`submit`].
pub unsafe fn buffer_from_handle<T: DeviceType>(
    device: &Device,
    buffer: cl_mem,
    len: usize,
) -> Result<Buffer<T>> {
    let failed = |code: i32| invalid(format!("OpenCL refuses the buffer with {code}"));
    let ask = |name: u32| memory::get_mem_object_info(buffer, name).map_err(failed);
    if ask(CL_MEM_CONTEXT)?.to_ptr() != device_handles(device)?.context as isize {
        return Err(invalid(format!(
            "the buffer is not in the context of {device}"
        )));
    }
    let size = ask(CL_MEM_SIZE)?.to_size();
    let needed = (len as u128 * T::__TYPE.size as u128).next_multiple_of(BLOCK_ALIGNMENT.into());
    if (size as u128) < needed {
        return Err(invalid(format!(
            "the buffer has {size} bytes, but {len} elements need {needed}"
        )));
    }
    // SAFETY: the caller says that it is valid.
    unsafe { memory::retain_mem_object(buffer) }.map_err(failed)?;
    let block = Block::Device(memory::Buffer::new(buffer));
    OpenClDevice::import(device, len, |it| MemoryBlock(it.blocks.insert(block)))
}
