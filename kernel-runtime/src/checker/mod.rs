//! The `checker` back end: buffers in the host's memory, and kernels run by the interpreter as they
//! were lowered, before any pass. Every command has finished when its method returns.

mod run;

use std::sync::Arc;
use std::time::Instant;

use lanefold_plan::Profile;

use crate::backend::{
    Batch, DeviceMemory, DevicePointer, DriverError, HostAccess, MemoryBlock, Placement, QueueId,
    Timeline, Waiting,
};
use crate::slab::Slab;
use crate::{Backend, DeviceFeatures, DeviceInfo, DeviceKind, DeviceLimits};

/// The subgroup widths, with the default first.
pub(crate) const WIDTHS: [usize; 7] = [32, 1, 2, 4, 8, 16, 64];
const GROUP_ITEMS: usize = 1024;
const SHARED_BYTES: u64 = 256 << 10;
/// Pages that are never written take no memory, so this can be more than the host has.
const MEMORY_BYTES: u64 = 64 << 30;

pub(crate) fn info(width: usize) -> DeviceInfo {
    DeviceInfo {
        selector: if width == WIDTHS[0] {
            "checker".to_owned()
        } else {
            format!("checker:{width}")
        },
        name: "checker".to_owned(),
        vendor: "lanefold".to_owned(),
        driver: "lanefold".to_owned(),
        driver_version: env!("CARGO_PKG_VERSION").to_owned(),
        backend: Backend::Checker,
        kind: DeviceKind::Checker,
        limits: DeviceLimits {
            memory_bytes: MEMORY_BYTES,
            buffer_bytes: MEMORY_BYTES,
            shared_bytes: SHARED_BYTES as usize,
            group_items: GROUP_ITEMS,
            compute_units: Some(1),
        },
        features: DeviceFeatures {
            f64: true,
            int8: true,
            int16: true,
            atomic64: true,
            f16_tensor_cores: false,
            bf16_tensor_cores: false,
            int8_tensor_cores: false,
            flushes_f32_denormals: false,
            flushes_f64_denormals: false,
            spirv: false,
        },
        subgroup_size: width,
        subgroup_sizes: vec![width],
        tested: true,
        __vectorizes_loops: false,
        workarounds: Vec::new(),
    }
}

/// What `plan` plans for: an OpenCL driver with the checker's limits.
pub(crate) fn profile(info: &DeviceInfo) -> Profile {
    let mut profile = Profile::opencl();
    profile.identity.device.clone_from(&info.selector);
    profile.limits.group_items = GROUP_ITEMS as u64;
    profile.limits.shared_bytes = SHARED_BYTES;
    profile
}

pub(crate) struct Checker {
    width: u32,
    blocks: Slab<Vec<u8>>,
    started: Instant,
    /// Those of each queue.
    spans: Vec<Vec<u64>>,
}

impl Checker {
    pub fn new(info: &DeviceInfo) -> Self {
        Self {
            width: info.subgroup_size as u32,
            blocks: Slab::default(),
            started: Instant::now(),
            spans: Vec::new(),
        }
    }

    fn bytes(&mut self, pointer: DevicePointer, len: usize) -> &mut [u8] {
        &mut self.blocks[pointer.block][pointer.offset as usize..][..len]
    }

    /// The address of `len` bytes. It makes no reference, so those to other bytes stay valid.
    fn address(&mut self, pointer: DevicePointer, len: u64) -> *mut u8 {
        let block = &mut self.blocks[pointer.block];
        assert!(pointer.offset + len <= block.len() as u64);
        block.as_mut_ptr().wrapping_add(pointer.offset as usize)
    }
}

/// The timeline of a queue whose commands finish as they are given.
struct Immediate;

impl Timeline for Immediate {
    fn finished(&self) -> Result<u64, DriverError> {
        Ok(u64::MAX)
    }

    fn wait(&self, _: u64, _: Waiting) -> Result<(), DriverError> {
        Ok(())
    }
}

impl DeviceMemory for Checker {
    /// Its blocks start zeroed.
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        match bytemuck::allocation::try_zeroed_vec(bytes as usize) {
            Ok(block) => Ok(MemoryBlock(self.blocks.insert(block))),
            Err(()) => Err(DriverError::NoMemory(
                "the host has no memory left".to_owned(),
            )),
        }
    }

    fn free(&mut self, block: MemoryBlock) {
        self.blocks.remove(block);
    }

    fn host_access(&mut self, block: MemoryBlock) -> HostAccess {
        HostAccess::Mapped(self.blocks[block].as_mut_ptr().expose_provenance())
    }

    fn add_queue(&mut self) -> Result<Arc<dyn Timeline>, DriverError> {
        self.spans.push(Vec::new());
        Ok(Arc::new(Immediate))
    }

    fn submits_slowly(&self) -> bool {
        false
    }

    fn submit(&mut self, _: QueueId) -> Result<(), DriverError> {
        Ok(())
    }

    fn follow(&mut self, _: QueueId, _: Batch) -> Result<(), DriverError> {
        Ok(())
    }

    fn write(&mut self, _: Placement, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        self.bytes(to, data.len()).copy_from_slice(data);
        Ok(())
    }

    fn fill(
        &mut self,
        _: Placement,
        to: DevicePointer,
        bytes: u64,
        word: [u8; 4],
    ) -> Result<(), DriverError> {
        self.bytes(to, bytes as usize).as_chunks_mut().0.fill(word);
        Ok(())
    }

    fn copy(
        &mut self,
        _: Placement,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let (from, to) = (self.address(from, bytes), self.address(to, bytes));
        // SAFETY: `address` has checked both ranges.
        unsafe { from.copy_to(to, bytes as usize) };
        Ok(())
    }

    fn start_clock(&mut self, _: QueueId) -> Result<(), DriverError> {
        self.started = Instant::now();
        Ok(())
    }

    fn stop_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.spans[queue.0].push(self.started.elapsed().as_nanos() as u64);
        Ok(())
    }

    fn take_spans(&mut self, queue: QueueId) -> Result<Vec<u64>, DriverError> {
        Ok(std::mem::take(&mut self.spans[queue.0]))
    }
}
