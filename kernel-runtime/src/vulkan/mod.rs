//! The Vulkan back end: device-local buffers passed by address, and commands sent in batches.

mod channel;
mod clock;
mod compute_units;
mod fma;
mod heap;
mod instance;
mod logical;
mod matrices;
mod memory_types;
mod physical;
mod pinned;
mod pipelines;
mod probe;
pub mod raw;
mod requirements;
mod stream;
mod subgroups;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk::{self, Handle};
use gpu_allocator::MemoryLocation;
use lanefold_ir::target::pushed_words;

pub(crate) use probe::enumerate_adapters;

use crate::backend::{
    BackendDevice, Batch, BoundDispatch, Channel, ChannelOpener, Compiler, CompilerOutput,
    DeviceMemory, DevicePointer, DriverError, HostAccess, MemoryBlock, Opener, Owner, Placement,
    Program, QUEUED_WRITE_BYTES, QueueId, Timeline,
};
use crate::loading::{LlvmHint, resolve_clash};
use crate::slab::Slab;
use channel::StagedChannel;
use clock::Clock;
use heap::Heap;
use logical::LogicalDevice;
use physical::PhysicalDevice;
use pinned::PinnedBuffer;
use pipelines::{Pipeline, PipelineLayout};
use stream::{PipelineStage, Stream};

/// The most bytes that one `vkCmdUpdateBuffer` can write.
const INLINE_BYTES: usize = 64 << 10;
const _: () = assert!(QUEUED_WRITE_BYTES <= INLINE_BYTES);
/// The most bytes in one fill or copy, since some drivers count them in 32 bits.
const LARGEST_TRANSFER: u64 = 1 << 30;

struct Queue {
    stream: Stream,
    clock: Option<Clock>,
    /// Holds the arguments that do not fit in push constants, and writes that are not aligned.
    spill: MemoryBlock,
}

struct VulkanDevice {
    queues: Vec<Queue>,
    heap: Heap,
    pipelines: Slab<Pipeline>,
    layout: Arc<PipelineLayout>,
    /// The arguments of the dispatch being recorded.
    words: Vec<u64>,
    device: Arc<LogicalDevice>,
}

/// One queue may wait for another's semaphore, so all must be idle before any is destroyed.
impl Drop for VulkanDevice {
    fn drop(&mut self) {
        for queue in &self.queues {
            let _ = queue.stream.wait();
        }
    }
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

/// The start and length of each piece of a fill or copy.
fn pieces(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let starts = (0..bytes).step_by(LARGEST_TRANSFER as usize);
    starts.map(move |start| (start, LARGEST_TRANSFER.min(bytes - start)))
}

impl PhysicalDevice {
    /// Mends the driver's bindings, if another's copy of LLVM has taken them.
    fn resolve_clash(&self) -> Result<(), DriverError> {
        // SAFETY: the handle is the instance's, and the hint is no object.
        unsafe {
            let properties = self.instance.get_physical_device_properties(self.handle);
            let name = properties.device_name_as_c_str().unwrap_or_default();
            resolve_clash(LlvmHint::DeviceName(&name.to_string_lossy()))
        }
    }
}

impl Opener for PhysicalDevice {
    fn open(&self) -> Result<Box<dyn BackendDevice>, DriverError> {
        self.resolve_clash()?;
        VulkanDevice::on(Arc::new(LogicalDevice::create(self.clone())?))
    }
}

impl VulkanDevice {
    fn on(device: Arc<LogicalDevice>) -> Result<Box<dyn BackendDevice>, DriverError> {
        Ok(Box::new(Self {
            queues: Vec::new(),
            heap: Heap::new(&device)?,
            pipelines: Slab::default(),
            layout: Arc::new(PipelineLayout::new(&device)?),
            words: Vec::new(),
            device,
        }))
    }

    fn handle(&self, pointer: DevicePointer) -> vk::Buffer {
        self.heap.blocks[pointer.block].handle
    }

    /// Where to record a command. One that is timed must not start before its first timestamp.
    fn batch(
        &mut self,
        at: Placement,
        stage: PipelineStage,
    ) -> Result<vk::CommandBuffer, DriverError> {
        let queue = &mut self.queues[at.queue.0];
        let starts_span = queue.clock.as_mut().is_some_and(Clock::take_start);
        queue.stream.batch_for(stage, at.overlaps && !starts_span)
    }

    /// Moves the arguments after the first `pushed` to device memory, and passes their address.
    fn spill(&mut self, at: Placement, pushed: usize) -> Result<(), DriverError> {
        if size_of_val(&self.words[pushed..]) > INLINE_BYTES {
            return Err(DriverError::Other(format!(
                "a kernel takes {} scalars, but the limit is {}",
                self.words.len(),
                pushed + INLINE_BYTES / 8
            )));
        }
        let batch = self.batch(at.in_order(), PipelineStage::Transfer)?;
        let spill = &self.heap.blocks[self.queues[at.queue.0].spill];
        let rest = bytemuck::cast_slice(&self.words[pushed..]);
        // SAFETY: the batch is being recorded, and the words fit.
        unsafe { self.device.cmd_update_buffer(batch, spill.handle, 0, rest) };
        self.words.truncate(pushed);
        self.words.push(spill.address);
        Ok(())
    }

    fn write_timestamp(&mut self, queue: QueueId) -> Result<(), DriverError> {
        let Queue { stream, clock, .. } = &mut self.queues[queue.0];
        let clock = match clock {
            Some(clock) => clock,
            none => none.insert(Clock::new(&self.device)?),
        };
        clock.write_timestamp(stream.batch()?);
        Ok(())
    }
}

impl DeviceMemory for VulkanDevice {
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        self.heap.allocate(bytes, MemoryLocation::GpuOnly)
    }

    fn allocate_readback(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        self.heap.allocate(bytes, MemoryLocation::GpuToCpu)
    }

    fn free(&mut self, block: MemoryBlock) {
        self.heap.free(block);
    }

    fn host_access(&mut self, block: MemoryBlock) -> HostAccess {
        let buffer = &self.heap.blocks[block];
        (buffer.mapped).map_or(
            HostAccess::Channel(buffer.handle.as_raw()),
            HostAccess::Mapped,
        )
    }

    fn channel_opener(&self) -> Option<ChannelOpener> {
        let (device, opened) = (self.device.clone(), AtomicUsize::new(0));
        Some(Box::new(move || {
            let queue = device.transfer_queue(opened.fetch_add(1, Ordering::Relaxed));
            Ok(Box::new(StagedChannel::open(&device, queue)?) as Box<dyn Channel>)
        }))
    }

    unsafe fn pin(&mut self, range: Range<usize>) -> Option<Owner> {
        // SAFETY: the caller has promised the same.
        Some(Box::new(unsafe { PinnedBuffer::new(&self.device, range) }?))
    }

    fn add_queue(&mut self) -> Result<Arc<dyn Timeline>, DriverError> {
        let driver_queue = self.device.compute_queue(QueueId(self.queues.len()));
        let queue = Queue {
            stream: Stream::new(&self.device, driver_queue)?,
            clock: None,
            spill: self.allocate(INLINE_BYTES as u64)?,
        };
        Ok(self.queues.push_mut(queue).stream.timeline.clone())
    }

    fn submits_slowly(&self) -> bool {
        true
    }

    fn submit(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.queues[queue.0].stream.submit()
    }

    fn follow(&mut self, queue: QueueId, other: Batch) -> Result<(), DriverError> {
        let timeline = self.queues[other.queue.0].stream.timeline.clone();
        self.queues[queue.0].stream.follow(&timeline, other.number);
        Ok(())
    }

    fn barrier(&mut self, queue: QueueId) -> Result<(), DriverError> {
        let stream = &mut self.queues[queue.0].stream;
        stream.batch_for(PipelineStage::Any, false).map(drop)
    }

    fn write(&mut self, at: Placement, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        if !(to.offset | data.len() as u64).is_multiple_of(4) {
            let spill = DevicePointer::start(self.queues[at.queue.0].spill);
            let mut padded = data.to_vec();
            padded.resize(data.len().next_multiple_of(4), 0);
            self.write(at.in_order(), spill, &padded)?;
            return self.copy(at.in_order(), spill, to, data.len() as u64);
        }
        let batch = self.batch(at, PipelineStage::Transfer)?;
        // SAFETY: the batch is being recorded, and the range is aligned and in its buffer.
        unsafe { (self.device).cmd_update_buffer(batch, self.handle(to), to.offset, data) };
        Ok(())
    }

    fn fill(
        &mut self,
        at: Placement,
        to: DevicePointer,
        bytes: u64,
        word: [u8; 4],
    ) -> Result<(), DriverError> {
        let batch = self.batch(at, PipelineStage::Transfer)?;
        let (buffer, word) = (self.handle(to), u32::from_ne_bytes(word));
        for (start, len) in pieces(bytes) {
            // SAFETY: the batch is being recorded, and the range is aligned and in its buffer.
            unsafe { (self.device).cmd_fill_buffer(batch, buffer, to.offset + start, len, word) };
        }
        Ok(())
    }

    fn copy(
        &mut self,
        at: Placement,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let batch = self.batch(at, PipelineStage::Transfer)?;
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
        Ok(())
    }

    fn start_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.write_timestamp(queue)
    }

    fn stop_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.write_timestamp(queue)
    }

    fn take_spans(&mut self, queue: QueueId) -> Result<Vec<u64>, DriverError> {
        (self.queues[queue.0].clock.as_mut()).map_or(Ok(Vec::new()), Clock::take_spans)
    }
}

impl BackendDevice for VulkanDevice {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        self
    }

    fn compiles_group_size(&self) -> bool {
        true
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(self.layout.clone())
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        let pipeline = built.downcast().expect("its own compiler made it");
        Program::new(self.pipelines.insert(*pipeline))
    }

    fn release(&mut self, program: Program) {
        self.pipelines.remove(program);
    }

    unsafe fn dispatch(
        &mut self,
        at: Placement,
        BoundDispatch {
            program,
            dispatch,
            pointers,
            scalars,
            ..
        }: BoundDispatch<'_>,
    ) -> Result<(), DriverError> {
        let address =
            |pointer: &DevicePointer| self.heap.blocks[pointer.block].address + pointer.offset;
        self.words.clear();
        self.words.extend(pointers.iter().map(address));
        (self.words).extend(dispatch.params(scalars).map(|param| param.bits));
        let pushed = pushed_words(self.words.len(), self.device.physical.push_bytes);
        if pushed < self.words.len() {
            self.spill(at, pushed)?;
        }
        let batch = self.batch(at, PipelineStage::Compute)?;
        (self.queues[at.queue.0].stream).bind(batch, self.pipelines[program].handle);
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
        Ok(())
    }
}
