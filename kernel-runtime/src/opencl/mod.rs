//! The OpenCL back end: one context for each device, and in-order queues.
//!
//! Commands go straight to the loader's functions, because the wrappers in `opencl3` make an event
//! for each, which costs as much as a small launch.

mod channel;
mod conformance;
mod probe;
mod program;
mod queue;
pub mod raw;
mod svm;
mod unregistered;

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl3::OpenClRuntime;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{self as codes, ClError};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_NON_BLOCKING, cl_mem};

pub(crate) use probe::enumerate_adapters;

use crate::backend::{
    BackendDevice, Batch, BoundDispatch, Channel, ChannelOpener, Compiler, CompilerOutput,
    DeviceMemory, DevicePointer, DriverError, HostAccess, MemoryBlock, Opener, Placement, Program,
    QueueId, Timeline,
};
use crate::hooks::stages_transfers;
use crate::loading::{LlvmHint, resolve_clash};
use crate::slab::Slab;
use channel::{HostMemory, OpenClChannel};
use program::{BuildOptions, Compiled, Programs};
use queue::Queue;
use svm::SvmBuffer;

#[derive(Clone)]
struct OpenClOpener {
    api: &'static OpenClRuntime,
    device: Device,
    options: BuildOptions,
    is_cpu: bool,
    /// Whether its memory is across a bus, so that transfers gain from pinned memory.
    is_discrete: bool,
    /// Whether its blocks are in shared virtual memory.
    uses_svm: bool,
    /// Whether `clFinish` can return long before the marker of the same commands completes.
    prefers_finish: bool,
    /// A user's context, to use in place of a new one.
    borrowed: Option<Arc<Context>>,
}

/// A device in its context.
#[derive(Clone)]
struct Setting {
    opener: OpenClOpener,
    context: Arc<Context>,
}

impl Setting {
    fn new_queue(&self, properties: u64) -> Result<CommandQueue, DriverError> {
        // This is the form that OpenCL 1.2 has.
        #[allow(deprecated)]
        // SAFETY: the context holds the device.
        unsafe { CommandQueue::create(&self.context, self.opener.device.id(), properties) }
            .map_err(driver_error("clCreateCommandQueue"))
    }
}

enum Block {
    Device(Buffer<u8>),
    Svm(SvmBuffer),
    Readback(HostMemory),
}

impl Block {
    fn handle(&self) -> cl_mem {
        match self {
            Self::Device(buffer) | Self::Svm(SvmBuffer { buffer, .. }) => buffer.get(),
            Self::Readback(_) => unreachable!("it serves only as the destination of a copy"),
        }
    }
}

struct OpenClDevice {
    queues: Vec<Queue>,
    programs: Slab<Compiled>,
    blocks: Slab<Block>,
    setting: Setting,
}

/// Names the call that gave an error.
fn driver_error(call: &'static str) -> impl Fn(ClError) -> DriverError {
    move |ClError(code)| {
        let message = format!("{call} gave {} ({code})", codes::error_text(code));
        match code {
            codes::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | codes::CL_OUT_OF_HOST_MEMORY
            | codes::CL_INVALID_BUFFER_SIZE => DriverError::NoMemory(message),
            codes::CL_INVALID_COMMAND_QUEUE | codes::CL_DEVICE_NOT_AVAILABLE => {
                DriverError::Lost(message)
            }
            _ => DriverError::Other(message),
        }
    }
}

fn lost(call: &'static str) -> impl Fn(ClError) -> DriverError {
    move |error| DriverError::Lost(driver_error(call)(error).to_string())
}

/// Takes what a function of the loader returns, which is `None` if the loader lacks it.
fn check(call: &'static str, status: Option<i32>) -> Result<(), DriverError> {
    match status.unwrap_or(codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
        codes::CL_SUCCESS => Ok(()),
        code => Err(driver_error(call)(ClError(code))),
    }
}

/// Calls a `clEnqueue` function, given the arguments between its queue and its list of events.
macro_rules! enqueue {
    ($queue:expr, $call:ident($($argument:expr),*)) => {
        $queue.enqueue(
            stringify!($call),
            |api, queue, event| {
                api.$call(queue, $($argument,)* 0, null(), event)
            },
        )
    };
}

impl Opener for OpenClOpener {
    fn open(&self) -> Result<Box<dyn BackendDevice>, DriverError> {
        // SAFETY: a device lives as long as its platform.
        unsafe { resolve_clash(LlvmHint::Object(self.device.id().cast())) }?;
        let create = || Context::from_device(&self.device).map(Arc::new);
        let context = self.borrowed.clone().map_or_else(create, Ok);
        let mut opener = self.clone();
        opener.is_discrete |= stages_transfers();
        opener.uses_svm &= !opener.is_discrete;
        Ok(Box::new(OpenClDevice {
            queues: Vec::new(),
            programs: Slab::default(),
            blocks: Slab::default(),
            setting: Setting {
                opener,
                context: context.map_err(driver_error("clCreateContext"))?,
            },
        }))
    }
}

impl OpenClDevice {
    fn at(&self, pointer: DevicePointer) -> (cl_mem, usize) {
        (self.blocks[pointer.block].handle(), pointer.offset as usize)
    }
}

impl Drop for OpenClDevice {
    fn drop(&mut self) {
        if self.queues.iter().any(|queue| queue.finish().is_err()) {
            // The wrappers panic when a release fails, and the driver may still use the host's memory.
            std::mem::forget(std::mem::take(&mut self.programs));
            std::mem::forget(std::mem::take(&mut self.blocks));
            std::mem::forget(std::mem::take(&mut self.queues));
            std::mem::forget(self.setting.context.clone());
        }
    }
}

impl DeviceMemory for OpenClDevice {
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        let (context, size) = (&self.setting.context, bytes as usize);
        let block = if self.setting.opener.uses_svm {
            Block::Svm(SvmBuffer::new(context, size)?)
        } else {
            // SAFETY: there is no host pointer.
            let made = unsafe { Buffer::create(context, CL_MEM_READ_WRITE, size, null_mut()) };
            Block::Device(made.map_err(driver_error("clCreateBuffer"))?)
        };
        Ok(MemoryBlock(self.blocks.insert(block)))
    }

    fn allocate_readback(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        let memory = HostMemory::new(&self.setting, bytes as usize)?;
        Ok(MemoryBlock(self.blocks.insert(Block::Readback(memory))))
    }

    fn free(&mut self, block: MemoryBlock) {
        self.blocks.remove(block);
        // The next block may get the same handle.
        self.programs
            .iter_mut()
            .for_each(Compiled::forget_arguments);
    }

    fn host_access(&mut self, block: MemoryBlock) -> HostAccess {
        match &self.blocks[block] {
            Block::Device(buffer) => HostAccess::Channel(buffer.get().expose_provenance() as u64),
            Block::Svm(buffer) => HostAccess::Mapped(buffer.address()),
            Block::Readback(memory) => HostAccess::Mapped(memory.address),
        }
    }

    fn channel_opener(&self) -> Option<ChannelOpener> {
        let setting = self.setting.clone();
        Some(Box::new(move || {
            Ok(Box::new(OpenClChannel::open(&setting)?) as Box<dyn Channel>)
        }))
    }

    fn add_queue(&mut self) -> Result<Arc<dyn Timeline>, DriverError> {
        Ok(self
            .queues
            .push_mut(Queue::new(&self.setting)?)
            .markers
            .clone())
    }

    fn submits_slowly(&self) -> bool {
        true
    }

    fn submit(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.queues[queue.0].submit()
    }

    fn follow(&mut self, queue: QueueId, other: Batch) -> Result<(), DriverError> {
        let marker = self.queues[other.queue.0].markers.of(other.number)?;
        marker.map_or(Ok(()), |event| self.queues[queue.0].wait_for(&event))
    }

    fn write(&mut self, at: Placement, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        let ((block, offset), len) = (self.at(to), data.len());
        let queue = &mut self.queues[at.queue.0];
        let source = queue.keep(data).cast();
        // SAFETY: the queue keeps that copy until the batch has finished.
        unsafe {
            enqueue!(
                queue,
                clEnqueueWriteBuffer(block, CL_NON_BLOCKING, offset, len, source)
            )
        }
    }

    fn fill(
        &mut self,
        at: Placement,
        to: DevicePointer,
        bytes: u64,
        word: [u8; 4],
    ) -> Result<(), DriverError> {
        let (block, offset) = self.at(to);
        // A CPU's driver stores one pattern at a time. A GPU's is fastest with one word.
        let (pattern, longest) = ([word; 32], if self.setting.opener.is_cpu { 128 } else { 4 });
        let width = 1 << (to.offset | bytes | longest).trailing_zeros();
        let (pattern, len) = (pattern.as_ptr().cast(), bytes as usize);
        let queue = &mut self.queues[at.queue.0];
        // SAFETY: the driver copies the pattern before the call returns.
        unsafe {
            enqueue!(
                queue,
                clEnqueueFillBuffer(block, pattern, width, offset, len)
            )
        }
    }

    fn copy(
        &mut self,
        at: Placement,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let ((from, read_at), write_at) = (self.at(from), to.offset as usize);
        let (queue, len) = (&mut self.queues[at.queue.0], bytes as usize);
        // SAFETY: both blocks are live while a command uses them, and the ranges lie inside them.
        unsafe {
            match &self.blocks[to.block] {
                Block::Device(to) | Block::Svm(SvmBuffer { buffer: to, .. }) => {
                    enqueue!(
                        queue,
                        clEnqueueCopyBuffer(from, to.get(), read_at, write_at, len)
                    )
                }
                Block::Readback(to) => {
                    let to = to.start().add(write_at).cast();
                    enqueue!(
                        queue,
                        clEnqueueReadBuffer(from, CL_NON_BLOCKING, read_at, len, to)
                    )
                }
            }
        }
    }

    fn start_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.queues[queue.0].start_clock(&self.setting)
    }

    fn stop_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.queues[queue.0].stop_clock();
        Ok(())
    }

    fn take_spans(&mut self, queue: QueueId) -> Result<Vec<u64>, DriverError> {
        self.queues[queue.0].take_spans()
    }
}

impl BackendDevice for OpenClDevice {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        self
    }

    fn compiles_group_size(&self) -> bool {
        false
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(Programs {
            context: self.setting.context.clone(),
            options: self.setting.opener.options,
        })
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        let compiled: Box<Compiled> = built.downcast().expect("its own compiler made it");
        Program {
            lacks_subgroups: compiled.lacks_subgroups,
            group_items: compiled.group_items,
            ..Program::new(self.programs.insert(*compiled))
        }
    }

    fn release(&mut self, program: Program) {
        self.programs.remove(program);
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
        let compiled = &mut self.programs[program];
        let block = |pointer: &DevicePointer| (self.blocks[pointer.block].handle(), pointer.offset);
        compiled.bind(
            self.setting.opener.api,
            pointers.iter().map(block),
            dispatch.params(scalars),
        )?;
        let kernel = compiled.kernel();
        let local = dispatch.group.map(|n| n as usize);
        let global = [0, 1, 2].map(|k| dispatch.grid[k] as usize * local[k]);
        let axes = (global.iter().rposition(|&n| n > 1)).unwrap_or(0) as u32 + 1;
        let (global, local) = (global.as_ptr(), local.as_ptr());
        let queue = &mut self.queues[at.queue.0];
        // SAFETY: every argument is set, and the caller vouches for what the kernel does.
        unsafe {
            enqueue!(
                queue,
                clEnqueueNDRangeKernel(kernel, axes, null(), global, local)
            )
        }
    }
}
