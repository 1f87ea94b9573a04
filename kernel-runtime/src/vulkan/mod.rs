//! The Vulkan back end: device-local buffers passed by address, and commands sent in batches.

mod clock;
mod compute_units;
mod fma;
mod heap;
mod instance;
mod memory_types;
mod pacing;
mod physical;
mod pipelines;
mod probe;
mod staging;
mod stream;
mod subgroups;

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use ash::vk;
use gpu_allocator::MemoryLocation;
use lanefold_ir::target::pushed_words;
use lanefold_plan::{BufferFacts, Dispatch};

pub(crate) use probe::enumerate_adapters;

use crate::backend::{
    BackendDevice, Compiler, CompilerOutput, DeviceMemory, DevicePointer, DriverError, Fence,
    MemoryBlock, NextAccess, Program, items,
};
use crate::loading::{LlvmHint, resolve_clash};
use crate::shared::lock;
use crate::slab::Slab;
use clock::Clock;
use heap::Heap;
use pacing::CostClass;
use physical::PhysicalDevice;
use pipelines::{Pipeline, PipelineLayout};
use staging::StagingBuffer;
use stream::{PipelineStage, Stream};

/// A write up to this size is recorded inline in the command buffer, and needs no staging.
const INLINE_WRITE: usize = 16 << 10;
/// The room for the arguments that do not fit in push constants, which one command can write.
const SPILL_BYTES: usize = 64 << 10;
/// The most bytes in one fill or copy, since some drivers count them in 32 bits.
const LARGEST_TRANSFER: u64 = 1 << 30;

/// Held while a device is made or destroyed, which some drivers cannot do on two threads at once.
static LIFECYCLE: Mutex<()> = Mutex::new(());

/// A logical device. Everything made from it holds it, so it is destroyed last.
struct LogicalDevice(ash::Device);

impl LogicalDevice {
    fn new(physical: &PhysicalDevice) -> Result<Self, DriverError> {
        let _alone = lock(&LIFECYCLE);
        physical.create_device().map(Self)
    }
}

impl std::ops::Deref for LogicalDevice {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.0
    }
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        let _alone = lock(&LIFECYCLE);
        // SAFETY: all its objects are gone.
        unsafe { self.0.destroy_device(None) };
    }
}

struct VulkanDevice {
    /// First, because dropping it waits until the device is done with the rest.
    stream: Stream,
    heap: Heap,
    pipelines: Slab<Pipeline>,
    layout: Arc<PipelineLayout>,
    clock: Option<Clock>,
    staging_buffers: Vec<StagingBuffer>,
    /// The range that has been prefetched into the first staging buffer, ahead of a read.
    prefetched: Option<(DevicePointer, usize)>,
    /// Holds the arguments that do not fit in push constants.
    spill: MemoryBlock,
    /// The arguments of the dispatch being recorded.
    words: Vec<u64>,
    physical: PhysicalDevice,
    device: Arc<LogicalDevice>,
}

/// Names the call that gave an error.
fn driver_error(call: &'static str) -> impl Fn(vk::Result) -> DriverError {
    move |error| {
        let message = format!("{call} gave {error:?}");
        match error {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                DriverError::NoMemory(message)
            }
            vk::Result::ERROR_DEVICE_LOST => DriverError::Lost(message),
            _ => DriverError::Other(message),
        }
    }
}

/// Whether a write can be recorded inline, with `vkCmdUpdateBuffer`.
fn is_inline(to: DevicePointer, len: usize) -> bool {
    len <= INLINE_WRITE && (to.offset | len as u64).is_multiple_of(4)
}

/// The start and length of each piece of a fill or copy.
fn pieces(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let starts = (0..bytes).step_by(LARGEST_TRANSFER as usize);
    starts.map(move |start| (start, LARGEST_TRANSFER.min(bytes - start)))
}

/// A dispatch's time depends on its items, and if it `loops`, on the integers that may bound them.
fn cost_class(program: Program, loops: bool, dispatch: &Dispatch, scalars: &[u64]) -> CostClass {
    let params = loops
        .then(|| dispatch.params(scalars))
        .into_iter()
        .flatten();
    let integers = params.filter(|param| !param.ty.is_float());
    let bounds = integers.map(|param| param.to_int().unsigned_abs() as u64);
    CostClass::new(program.index, bounds.chain([items(dispatch)]))
}

impl VulkanDevice {
    fn open(physical: PhysicalDevice) -> Result<Self, DriverError> {
        // SAFETY: the handle is the instance's, and the hint is no object.
        unsafe {
            let properties = (physical.instance).get_physical_device_properties(physical.handle);
            let name = properties.device_name_as_c_str().unwrap_or_default();
            resolve_clash(LlvmHint::DeviceName(&name.to_string_lossy()))?;
        }
        let device = Arc::new(LogicalDevice::new(&physical)?);
        let mut heap = Heap::new(&device, &physical)?;
        let mut vulkan = Self {
            stream: Stream::new(&device, &physical)?,
            spill: heap.allocate(SPILL_BYTES as u64, MemoryLocation::GpuOnly)?,
            heap,
            pipelines: Slab::default(),
            layout: Arc::new(PipelineLayout::new(&device, &physical)?),
            prefetched: None,
            clock: None,
            staging_buffers: Vec::new(),
            words: Vec::new(),
            physical,
            device,
        };
        // Made now, so that buffers can still be read when memory has run out.
        vulkan.prepare_staging(1)?;
        Ok(vulkan)
    }

    fn handle(&self, pointer: DevicePointer) -> vk::Buffer {
        self.heap.blocks[pointer.block].handle
    }

    /// Ends a command. A timed span stays in one batch, so that it holds none of the host's time.
    fn end_command(&mut self) -> Result<(), DriverError> {
        if self.clock.as_ref().is_some_and(Clock::is_running) {
            return Ok(());
        }
        self.stream.submit_if_due()
    }

    /// Moves the arguments after the first `pushed` to device memory, and passes their address.
    fn spill(&mut self, pushed: usize) -> Result<(), DriverError> {
        let rest = bytemuck::cast_slice(&self.words[pushed..]);
        if rest.len() > SPILL_BYTES {
            return Err(DriverError::Other(format!(
                "a kernel takes {} scalars, but the limit is {}",
                self.words.len(),
                pushed + SPILL_BYTES / 8
            )));
        }
        let spill = &self.heap.blocks[self.spill];
        let batch = self.stream.batch_after_barrier(PipelineStage::Transfer)?;
        // SAFETY: the batch is being recorded, and the words fit.
        unsafe { self.device.cmd_update_buffer(batch, spill.handle, 0, rest) };
        self.words.truncate(pushed);
        self.words.push(spill.address);
        Ok(())
    }

    fn write_timestamp(&mut self) -> Result<(), DriverError> {
        let clock = match &mut self.clock {
            Some(clock) => clock,
            none => none.insert(Clock::new(&self.device, self.physical.clock)?),
        };
        clock.write_timestamp(self.stream.batch()?);
        self.end_command()
    }
}

impl DeviceMemory for VulkanDevice {
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        self.heap.allocate(bytes, MemoryLocation::GpuOnly)
    }

    fn free(&mut self, block: MemoryBlock) {
        self.heap.free(block);
    }

    fn write(&mut self, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        if !is_inline(to, data.len()) {
            return self.upload(to, data);
        }
        let batch = self.stream.batch_after_barrier(PipelineStage::Transfer)?;
        // SAFETY: the batch is being recorded, and the range is aligned and in its buffer.
        unsafe { (self.device).cmd_update_buffer(batch, self.handle(to), to.offset, data) };
        self.end_command()
    }

    fn read(
        &mut self,
        from: DevicePointer,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        self.download(from, out)?;
        // The sooner a batch is seen to have finished, the better its time is known.
        self.stream.poll()
    }

    fn fill(&mut self, to: DevicePointer, bytes: u64, word: [u8; 4]) -> Result<(), DriverError> {
        let batch = self.stream.batch_after_barrier(PipelineStage::Transfer)?;
        let (buffer, word) = (self.handle(to), u32::from_ne_bytes(word));
        for (start, len) in pieces(bytes) {
            // SAFETY: the batch is being recorded, and the range is aligned and in its buffer.
            unsafe { (self.device).cmd_fill_buffer(batch, buffer, to.offset + start, len, word) };
        }
        self.stream
            .add_work(bytes / 4, CostClass::new("fill", [bytes]));
        self.end_command()
    }

    fn copy(
        &mut self,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let batch = self.stream.batch_after_barrier(PipelineStage::Transfer)?;
        let (source, target) = (self.handle(from), self.handle(to));
        for (start, size) in pieces(bytes) {
            let region = vk::BufferCopy {
                src_offset: from.offset + start,
                dst_offset: to.offset + start,
                size,
            };
            // SAFETY: the batch is being recorded, and the ranges are apart and in their buffers.
            unsafe { (self.device).cmd_copy_buffer(batch, source, target, &[region]) };
        }
        self.stream
            .add_work(bytes / 4, CostClass::new("copy", [bytes]));
        self.end_command()
    }

    fn wait(&mut self) -> Result<(), DriverError> {
        self.stream.wait()
    }

    fn fence(&mut self, next: NextAccess) -> Result<Option<Fence>, DriverError> {
        let batch = match next {
            _ if self.stream.is_idle() => return Ok(None),
            NextAccess::Write(to, len) if is_inline(to, len) => return Ok(None),
            NextAccess::Write(_, len) => self.before_upload(len)?,
            NextAccess::Read(from, len) => self.before_download(from, len)?,
            NextAccess::Wait => self.stream.submit()?,
        };
        Ok(Some(Fence {
            waiter: self.stream.timeline.clone(),
            value: batch,
        }))
    }

    fn start_clock(&mut self) -> Result<(), DriverError> {
        self.write_timestamp()
    }

    fn stop_clock(&mut self) -> Result<(), DriverError> {
        self.write_timestamp()
    }

    fn take_spans(&mut self) -> Result<Vec<u64>, DriverError> {
        self.clock
            .as_mut()
            .map_or(Ok(Vec::new()), Clock::take_spans)
    }
}

impl BackendDevice for VulkanDevice {
    fn compiles_group_size(&self) -> bool {
        true
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(self.layout.clone())
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        let pipeline = built.downcast().expect("its own compiler made it");
        Program {
            index: self.pipelines.insert(*pipeline),
            group_items: u64::MAX,
            lacks_subgroups: false,
        }
    }

    fn release(&mut self, program: Program) {
        self.pipelines.remove(program);
    }

    unsafe fn dispatch(
        &mut self,
        program: Program,
        dispatch: &Dispatch,
        pointers: &[DevicePointer],
        scalars: &[u64],
        _: &[BufferFacts],
        continues_launch: bool,
    ) -> Result<(), DriverError> {
        let address =
            |pointer: &DevicePointer| self.heap.blocks[pointer.block].address + pointer.offset;
        self.words.clear();
        self.words.extend(pointers.iter().map(address));
        (self.words).extend(dispatch.params(scalars).map(|param| param.bits));
        let pushed = pushed_words(self.words.len(), self.physical.push_bytes);
        let spills = pushed < self.words.len();
        if spills {
            self.spill(pushed)?;
        }
        let batch = if continues_launch && !spills {
            self.stream.batch()?
        } else {
            self.stream.batch_after_barrier(PipelineStage::Compute)?
        };
        self.stream.bind(batch, self.pipelines[program].handle);
        let (layout, [x, y, z]) = (self.layout.handle, dispatch.grid);
        let words = bytemuck::cast_slice(&self.words);
        // SAFETY: the batch is being recorded, the words fit the layout, the planner keeps the grid
        // within the limits, and the caller vouches for what the kernel does.
        unsafe {
            if !words.is_empty() {
                (self.device).cmd_push_constants(
                    batch,
                    layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    words,
                );
            }
            self.device.cmd_dispatch(batch, x, y, z);
        }
        let loops = self.pipelines[program].loops;
        (self.stream).add_work(
            items(dispatch),
            cost_class(program, loops, dispatch, scalars),
        );
        self.end_command()
    }
}
