//! Memory of the host that a device reaches directly.

use std::ops::{Deref, DerefMut};

use super::transfer;
use crate::backend::{Owner, PAGE_BYTES};
use crate::context::Request;
use crate::{Device, Result};

/// Bytes that its device's buffers `read` into and `write` from with no copy by the host, where the driver
/// can pin them. They are ordinary memory, so MPI or a file can use them too.
pub struct PinnedBytes {
    pin: Option<Owner>,
    device: Device,
    /// It has room to align them, and never grows.
    memory: Vec<u8>,
    start: usize,
    len: usize,
}

impl PinnedBytes {
    /// So many zeros.
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        let pages = len.div_ceil(PAGE_BYTES);
        let room = (pages + 1).saturating_mul(PAGE_BYTES);
        let mut memory = transfer::reserve::<u8>(room)?;
        memory.resize(room, 0);
        let address = memory.as_mut_ptr().expose_provenance();
        let first = address.next_multiple_of(PAGE_BYTES);
        let pin = device.shared.run(Request::Nothing, |context| {
            let memory = context.scheduler.engine.memory();
            // SAFETY: those are whole pages of the vector, which is dropped after the pin.
            Ok((pages > 0).then(|| unsafe { memory.pin(first..first + pages * PAGE_BYTES) }))
        })?;
        Ok(Self {
            pin: pin.flatten(),
            device: device.clone(),
            memory,
            start: first - address,
            len,
        })
    }

    /// Whether the driver has pinned them.
    pub fn is_pinned(&self) -> bool {
        self.pin.is_some()
    }
}

/// In a forked child and during exit, the driver's objects are left as they are.
impl Drop for PinnedBytes {
    fn drop(&mut self) {
        match self.device.shared.enter() {
            Ok(_inside) => self.pin = None,
            Err(_) => std::mem::forget((self.pin.take(), std::mem::take(&mut self.memory))),
        }
    }
}

impl Deref for PinnedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for PinnedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..][..self.len]
    }
}
