//! The Vulkan and OpenCL handles of devices and buffers, for use with other libraries.
//!
//! Each back end's module gives the handles, takes a device or a buffer that was made elsewhere, and
//! has a `submit`, in which other code's commands take their place among lanefold's.

use std::any::Any;
use std::fmt;

use lanefold_lang::DeviceType;

use crate::backend::{DeviceMemory, DevicePointer, MemoryBlock, Opener};
use crate::catalog::{self, CatalogEntry};
use crate::context::Request;
use crate::memory::{BufferStorage, require_repr};
pub use crate::opencl::raw as opencl;
use crate::shared::DeviceState;
pub use crate::vulkan::raw as vulkan;
use crate::{AsSlice, Backend, Buffer, Device, Error, Result, backend::QueueId, schedule};

/// The bytes of a buffer or a slice. It borrows nothing, and keeps the memory from being freed or
/// reused, also after the buffer is dropped.
pub struct RawBuffer {
    storage: BufferStorage,
    pointer: DevicePointer,
    bytes: u64,
}

impl RawBuffer {
    /// It fails only if the device cannot be used.
    pub fn new<T: DeviceType>(slice: &(impl AsSlice<T> + ?Sized)) -> Result<Self> {
        let region = slice.as_slice().region;
        Ok(Self {
            storage: region.storage.share()?,
            pointer: region.pointer(),
            bytes: region.bytes,
        })
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// Where its bytes start in the driver's buffer.
    pub fn offset(&self) -> u64 {
        self.pointer.offset
    }

    /// How many bytes it has.
    pub fn size(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn block(&self) -> MemoryBlock {
        self.pointer.block
    }
}

impl fmt::Debug for RawBuffer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("RawBuffer")
            .field("offset", &self.offset())
            .field("size", &self.size())
            .field("device", self.device())
            .finish()
    }
}

/// How the commands of a `submit` use a buffer.
#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// They only read it.
    Read(&'a RawBuffer),
    /// They may read and write it.
    Write(&'a RawBuffer),
}

impl<'a> Access<'a> {
    fn parts(&self) -> (&'a RawBuffer, bool) {
        match *self {
            Self::Read(buffer) => (buffer, false),
            Self::Write(buffer) => (buffer, true),
        }
    }
}

pub(crate) fn invalid(reason: impl fmt::Display) -> Error {
    Error::InvalidHandle {
        reason: reason.to_string(),
    }
}

/// The device of one back end.
pub(crate) trait RawDevice: DeviceMemory + Sized {
    const BACKEND: Backend;

    fn check(device: &Device) -> Result<()> {
        let is_ours = device.info().backend == Self::BACKEND;
        let reason = || invalid(format!("{device} is not a device of {}", Self::BACKEND));
        is_ours.then_some(()).ok_or_else(reason)
    }

    fn of(memory: &mut dyn DeviceMemory) -> &mut Self {
        let memory: &mut dyn Any = memory;
        memory
            .downcast_mut()
            .expect("its back end has been checked")
    }

    fn inspect<T>(device: &Device, look: impl FnOnce(&Self) -> T) -> Result<T> {
        Self::check(device)?;
        device.shared.run(Request::Nothing, |context| {
            Ok(look(Self::of(context.scheduler.engine.memory())))
        })
    }

    fn submit<T>(
        device: &Device,
        accesses: &[Access<'_>],
        submit: impl FnOnce(&Self) -> T,
    ) -> Result<T> {
        Self::check(device)?;
        let accesses = accesses.iter().map(Access::parts);
        if let Some((buffer, _)) = accesses.clone().find(|it| it.0.device() != device) {
            return Err(Error::WrongDevice {
                what: "a buffer passed to `submit`".to_owned(),
                found: buffer.device().to_string(),
                expected: device.to_string(),
            });
        }
        let buffers = accesses.map(|(buffer, writes)| {
            let block = buffer.block();
            (
                buffer.storage.allocation.id,
                schedule::Access { block, writes },
            )
        });
        let (queue, blocks) = (device.queue, buffers.clone().map(|it| it.1));
        device
            .shared
            .run_on(Request::Room(queue), blocks, |context| {
                context.foreign_command(queue, buffers, |memory| submit(Self::of(memory)))
            })
    }

    /// A buffer of `len` elements in the block that `adopt` makes.
    fn import<T: DeviceType>(
        device: &Device,
        len: usize,
        adopt: impl FnOnce(&mut Self) -> MemoryBlock,
    ) -> Result<Buffer<T>> {
        const { require_repr::<T>() };
        Buffer::in_allocation(device, len, |_| {
            (device.shared).run(Request::Nothing, |it| {
                it.import(|memory| adopt(Self::of(memory)))
            })
        })
    }

    /// Opens the listed device whose opener `adapt` takes, with the opener that it makes of that.
    fn open<O: Opener, P: Opener>(adapt: impl Fn(&O) -> Option<P>) -> Result<Device> {
        let adapted = |entry: &'static CatalogEntry| {
            let opener: &dyn Any = entry.adapter?.opener.as_ref();
            Some((entry, adapt(opener.downcast_ref()?)?))
        };
        let unlisted = || invalid("the device is not one that `Device::list` gives");
        let entries = catalog::entries(Self::BACKEND)?;
        let (entry, opener) = entries.iter().find_map(adapted).ok_or_else(unlisted)?;
        let shared = DeviceState::open(entry, Some(&opener))?;
        Ok(Device::on_queue(shared, QueueId::MAIN))
    }
}
