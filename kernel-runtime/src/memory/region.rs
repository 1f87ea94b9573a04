//! Untyped device memory: a buffer's storage, and a range of bytes in it.

use std::any::type_name;
use std::ops::{Bound, Range, RangeBounds};

use lanefold_lang::DeviceType;

use crate::backend::{DevicePointer, QueueId};
use crate::context::{Allocation, Context, Overwrite, Request};
use crate::schedule::Access;
use crate::{Device, Error, Result};

/// What a buffer owns. It keeps its device open.
pub(crate) struct BufferStorage {
    pub device: Device,
    pub allocation: Allocation,
    /// The size of the buffer, which may be less than the allocation's.
    pub bytes: u64,
    /// Whether a read of it is under way for as long as this lives, so that nothing can write it.
    pub is_frozen: bool,
}

impl BufferStorage {
    /// Another owner of the same memory.
    pub fn share(&self) -> Result<Self> {
        self.device.shared.run(Request::Nothing, |context| {
            context.hold(self.allocation);
            Ok(Self {
                device: self.device.clone(),
                is_frozen: false,
                ..*self
            })
        })
    }

    /// Another owner, for which the contents stay as they are. Calls that would change them wait for it.
    pub fn freeze(&self) -> Result<Self> {
        let mut frozen = self.share()?;
        self.device.shared.begin_read(self.allocation.block)?;
        frozen.is_frozen = true;
        Ok(frozen)
    }
}

impl Drop for BufferStorage {
    fn drop(&mut self) {
        let (device, allocation) = (&self.device.shared, self.allocation);
        if self.is_frozen {
            device.end_read(allocation.block);
        }
        if let Ok(true) = device.run(Request::Nothing, |it| Ok(it.release(allocation))) {
            // A loss is kept, and so reported by the next call.
            let _ = device.run(Request::Frees, |it| it.settle(Request::Frees));
        }
    }
}

/// A range of bytes inside a buffer.
#[derive(Clone, Copy)]
pub(crate) struct BufferRegion<'a> {
    pub storage: &'a BufferStorage,
    offset: u64,
    pub bytes: u64,
}

impl<'a> BufferRegion<'a> {
    /// All of a buffer.
    pub fn whole(storage: &'a BufferStorage) -> Self {
        Self {
            storage,
            offset: 0,
            bytes: storage.bytes,
        }
    }

    /// The part that holds these elements. An empty one starts with its block, so that its address
    /// is always one of the device's.
    pub fn part<T: DeviceType>(self, elements: Range<usize>) -> Self {
        let size = T::__TYPE.size as u64;
        let skipped = elements.start as u64 * size;
        let bytes = elements.len() as u64 * size;
        assert!(skipped + bytes <= self.bytes, "a part lies in its whole");
        Self {
            storage: self.storage,
            offset: if bytes == 0 { 0 } else { self.offset + skipped },
            bytes,
        }
    }

    /// The part that starts `bytes` later, and goes on to its end.
    pub fn skip(self, bytes: u64) -> Self {
        self.part::<u8>(bytes as usize..self.bytes as usize)
    }

    /// How many elements it holds when its `T`s are read as `U`s.
    pub fn len_as<T: DeviceType, U: DeviceType>(self) -> Result<usize> {
        for (element, ty) in [(type_name::<T>(), T::__TYPE), (type_name::<U>(), U::__TYPE)] {
            if !ty.is_plain() {
                let reason = "`cast` needs types with no padding, for which all bytes are valid";
                let reason = reason.to_owned();
                return Err(Error::InvalidElement { element, reason });
            }
        }
        let (size, align) = (U::__TYPE.size, U::__TYPE.align);
        match self.bytes.checked_rem(size as u64) {
            Some(0) if self.offset.is_multiple_of(align as u64) => Ok(self.bytes as usize / size),
            _ => Err(Error::InvalidCast {
                element: type_name::<U>(),
                size,
                align,
                bytes: self.bytes,
                offset: self.offset,
            }),
        }
    }

    /// A pointer to its start.
    pub fn pointer(self) -> DevicePointer {
        DevicePointer::start(self.storage.allocation.block).plus(self.offset)
    }

    /// The id of its buffer, by which the failure tracker knows it.
    pub fn id(self) -> u64 {
        self.storage.allocation.id
    }

    /// The queue that made its buffer, and that the buffer's methods use.
    pub fn queue(self) -> QueueId {
        self.storage.device.queue
    }

    pub fn access(self, writes: bool) -> Access {
        let block = self.storage.allocation.block;
        Access { block, writes }
    }

    /// Gives the context to `command`, which changes the region. It may read `source`, of the same
    /// device.
    pub fn change(
        self,
        source: Option<BufferRegion<'_>>,
        command: impl FnOnce(&mut Context) -> Result<()>,
    ) -> Result<()> {
        let accesses = source.map(|it| it.access(false)).into_iter();
        let accesses = accesses.chain([self.access(true)]);
        (self.storage.device.shared).run_on(Request::Room(self.queue()), accesses, command)
    }

    /// What the failure tracker is told when all of it is replaced.
    pub fn overwrite(self) -> Overwrite {
        Overwrite {
            buffer: self.id(),
            bytes: self.offset..self.offset + self.bytes,
            size: self.storage.bytes,
        }
    }
}

/// The indices that `range` names among `len`.
pub(super) fn resolve(
    range: &impl RangeBounds<usize>,
    len: usize,
    axis: Option<usize>,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(Error::RangeOutOfBounds {
            start,
            end,
            len,
            axis,
        });
    }
    Ok(start as usize..end as usize)
}
