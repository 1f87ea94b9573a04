//! The OpenCL back end: one context and one in-order queue for each device.
//!
//! Commands go straight to the loader's functions, because the wrappers in `opencl3` make an event
//! for each, which costs as much as a small launch.

mod conformance;
mod probe;
mod program;
mod unregistered;

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl3::OpenClRuntime;
use lanefold_plan::{BufferFacts, Dispatch};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{self as codes, ClError};
use opencl3::event::Event;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_event, cl_mem};

pub(crate) use probe::enumerate_adapters;

use crate::backend::{
    BackendDevice, Compiler, CompilerOutput, DeviceMemory, DevicePointer, DriverError, Fence,
    ITEMS_WORTH_STARTING, MemoryBlock, NextAccess, Program, Waiter, items,
};
use crate::loading::{LlvmHint, resolve_clash};
use crate::slab::Slab;
use program::{BuildOptions, Compiled, Programs};

/// A write up to this size is copied to a staging area, so that it does not wait for the queue.
const SMALL_WRITE: usize = 64 << 10;
/// The room for such copies.
const STAGING_BYTES: usize = 1 << 20;

/// The plain queue and the timed one, since timing slows every command of a queue. At most one of
/// the two holds unfinished commands.
struct Queues([CommandQueue; 2]);

impl Waiter for Queues {
    /// Commands that cannot be waited for have an unknown effect, so any error loses the device.
    fn wait(&self, queue: u64) -> Result<(), DriverError> {
        self.0[queue as usize].finish().map_err(lost("clFinish"))
    }
}

struct OpenClDevice {
    api: &'static OpenClRuntime,
    programs: Slab<Compiled>,
    blocks: Slab<Buffer<u8>>,
    queues: Arc<Queues>,
    /// Whether the timed queue is the one in use.
    on_timed_queue: bool,
    /// Whether a command may be unfinished.
    busy: bool,
    clock_runs: bool,
    /// The events of each span.
    spans: Vec<Vec<Event>>,
    /// The data of queued writes. It never grows past its first capacity, so it never moves.
    staging: Vec<u8>,
    /// Items queued since the driver was last told to start.
    unflushed: u64,
    /// A CPU's driver stores one pattern at a time. A GPU's is fastest with one word.
    longest_pattern: u64,
    options: BuildOptions,
    context: Arc<Context>,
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
    ($device:ident, $call:ident($($argument:expr),*)) => {
        $device.enqueue(
            stringify!($call),
            |api, queue, event| {
                api.$call(queue, $($argument,)* 0, null(), event)
            },
        )
    };
}

impl OpenClDevice {
    fn open(
        api: &'static OpenClRuntime,
        device: Device,
        options: BuildOptions,
        cpu: bool,
    ) -> Result<Self, DriverError> {
        // SAFETY: a device lives as long as its platform.
        unsafe { resolve_clash(LlvmHint::Object(device.id().cast())) }?;
        let context = Context::from_device(&device).map_err(driver_error("clCreateContext"))?;
        let queue = |properties: u64| {
            // This is the form that OpenCL 1.2 has.
            #[allow(deprecated)]
            CommandQueue::create_default(&context, properties)
                .map_err(driver_error("clCreateCommandQueue"))
        };
        Ok(Self {
            api,
            programs: Slab::default(),
            blocks: Slab::default(),
            queues: Arc::new(Queues([queue(0)?, queue(CL_QUEUE_PROFILING_ENABLE)?])),
            on_timed_queue: false,
            busy: false,
            clock_runs: false,
            spans: Vec::new(),
            staging: Vec::with_capacity(STAGING_BYTES),
            unflushed: 0,
            longest_pattern: if cpu { 128 } else { 4 },
            options,
            context: Arc::new(context),
        })
    }

    fn queue(&self) -> &CommandQueue {
        &self.queues.0[usize::from(self.on_timed_queue)]
    }

    fn at(&self, pointer: DevicePointer) -> (cl_mem, usize) {
        (self.blocks[pointer.block].get(), pointer.offset as usize)
    }

    /// Queues one command, which `call` does given the queue and where to put its event.
    ///
    /// # Safety
    /// `call` passes the driver valid objects, and host memory that outlives the command.
    unsafe fn enqueue(
        &mut self,
        name: &'static str,
        call: impl FnOnce(&OpenClRuntime, cl_command_queue, *mut cl_event) -> Option<i32>,
    ) -> Result<(), DriverError> {
        if self.clock_runs != self.on_timed_queue {
            self.finish()?;
            self.on_timed_queue = self.clock_runs;
        }
        self.busy = true;
        let queue = self.queue().get();
        match self.spans.last_mut().filter(|_| self.clock_runs) {
            None => check(name, call(self.api, queue, null_mut())),
            Some(span) => {
                let mut event = null_mut();
                check(name, call(self.api, queue, &raw mut event))?;
                span.push(Event::new(event));
                Ok(())
            }
        }
    }

    fn finish(&mut self) -> Result<(), DriverError> {
        (self.busy, self.unflushed) = (false, 0);
        self.queues.wait(self.on_timed_queue.into())
    }
}

impl Drop for OpenClDevice {
    fn drop(&mut self) {
        if self.finish().is_err() {
            // The wrappers panic when a release fails, and the driver may still read `staging`.
            std::mem::forget(std::mem::take(&mut self.programs));
            std::mem::forget(std::mem::take(&mut self.blocks));
            std::mem::forget(std::mem::take(&mut self.staging));
            std::mem::forget(std::mem::take(&mut self.spans));
            std::mem::forget((self.queues.clone(), self.context.clone()));
        }
    }
}

impl DeviceMemory for OpenClDevice {
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        let size = bytes as usize;
        // SAFETY: there is no host pointer.
        let made = unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, size, null_mut()) };
        let buffer = made.map_err(driver_error("clCreateBuffer"))?;
        Ok(MemoryBlock(self.blocks.insert(buffer)))
    }

    fn free(&mut self, block: MemoryBlock) {
        self.blocks.remove(block);
        // The next block may get the same handle.
        self.programs
            .iter_mut()
            .for_each(Compiled::forget_arguments);
    }

    fn write(&mut self, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        let (mut source, mut blocking) = (data.as_ptr(), CL_BLOCKING);
        if data.len() <= SMALL_WRITE {
            if self.staging.len() + data.len() > STAGING_BYTES {
                self.wait()?;
            }
            let start = self.staging.len();
            self.staging.extend_from_slice(data);
            (source, blocking) = (self.staging.as_ptr().wrapping_add(start), CL_NON_BLOCKING);
        }
        let (block, offset) = self.at(to);
        let (source, len) = (source.cast(), data.len());
        // SAFETY: the call blocks, or reads `staging`, which is kept until the next wait.
        unsafe {
            enqueue!(
                self,
                clEnqueueWriteBuffer(block, blocking, offset, len, source)
            )
        }
    }

    fn read(
        &mut self,
        from: DevicePointer,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        let (block, offset) = self.at(from);
        let (to, len) = (out.as_mut_ptr().cast(), out.len());
        // SAFETY: the call blocks until it has written `out`.
        let read = unsafe {
            enqueue!(
                self,
                clEnqueueReadBuffer(block, CL_BLOCKING, offset, len, to)
            )
        };
        read.or_else(|cause| self.finish().and(Err(cause)))
    }

    fn fill(&mut self, to: DevicePointer, bytes: u64, word: [u8; 4]) -> Result<(), DriverError> {
        let (block, offset) = self.at(to);
        let pattern = [word; 32];
        let width = 1 << (to.offset | bytes | self.longest_pattern).trailing_zeros();
        let (pattern, len) = (pattern.as_ptr().cast(), bytes as usize);
        // SAFETY: the driver copies the pattern before the call returns.
        unsafe {
            enqueue!(
                self,
                clEnqueueFillBuffer(block, pattern, width, offset, len)
            )
        }
    }

    fn copy(
        &mut self,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let (from, read_at) = self.at(from);
        let (to, write_at) = self.at(to);
        let len = bytes as usize;
        // SAFETY: both blocks are live.
        unsafe { enqueue!(self, clEnqueueCopyBuffer(from, to, read_at, write_at, len)) }
    }

    fn wait(&mut self) -> Result<(), DriverError> {
        self.finish()?;
        self.staging.clear();
        Ok(())
    }

    fn fence(&mut self, next: NextAccess) -> Result<Option<Fence>, DriverError> {
        let can_stage =
            |len: usize| len <= SMALL_WRITE && self.staging.len() + len <= STAGING_BYTES;
        let waits = self.busy && !matches!(next, NextAccess::Write(_, len) if can_stage(len));
        Ok(waits.then(|| Fence {
            waiter: self.queues.clone(),
            value: self.on_timed_queue.into(),
        }))
    }

    fn start_clock(&mut self) -> Result<(), DriverError> {
        self.clock_runs = true;
        self.spans.push(Vec::new());
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<(), DriverError> {
        self.clock_runs = false;
        Ok(())
    }

    fn take_spans(&mut self) -> Result<Vec<u64>, DriverError> {
        let duration = |event: &Event| {
            let start = event.profiling_command_start()?;
            Ok(event.profiling_command_end()?.saturating_sub(start))
        };
        let total = |span: Vec<Event>| span.iter().map(duration).sum::<Result<u64, ClError>>();
        let totals: Result<Vec<u64>, ClError> = self.spans.drain(..).map(total).collect();
        totals.map_err(driver_error("clGetEventProfilingInfo"))
    }
}

impl BackendDevice for OpenClDevice {
    fn compiles_group_size(&self) -> bool {
        false
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(Programs {
            context: self.context.clone(),
            options: self.options,
        })
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        let compiled: Box<Compiled> = built.downcast().expect("its own compiler made it");
        Program {
            lacks_subgroups: compiled.lacks_subgroups,
            group_items: compiled.group_items,
            index: self.programs.insert(*compiled),
        }
    }

    fn release(&mut self, program: Program) {
        self.programs.remove(program);
    }

    unsafe fn dispatch(
        &mut self,
        program: Program,
        dispatch: &Dispatch,
        pointers: &[DevicePointer],
        scalars: &[u64],
        _: &[BufferFacts],
        _: bool,
    ) -> Result<(), DriverError> {
        let compiled = &mut self.programs[program];
        let block = |pointer: &DevicePointer| (self.blocks[pointer.block].get(), pointer.offset);
        compiled.bind(
            self.api,
            pointers.iter().map(block),
            dispatch.params(scalars),
        )?;
        let kernel = compiled.kernel();
        let local = dispatch.group.map(|n| n as usize);
        let global = [0, 1, 2].map(|k| dispatch.grid[k] as usize * local[k]);
        let axes = (global.iter().rposition(|&n| n > 1)).unwrap_or(0) as u32 + 1;
        let (global, local) = (global.as_ptr(), local.as_ptr());
        // SAFETY: every argument is set, and the caller vouches for what the kernel does.
        unsafe {
            enqueue!(
                self,
                clEnqueueNDRangeKernel(kernel, axes, null(), global, local)
            )?;
        }
        self.unflushed = self.unflushed.saturating_add(items(dispatch));
        if self.unflushed >= ITEMS_WORTH_STARTING {
            self.unflushed = 0;
            self.queue().flush().map_err(lost("clFlush"))?;
        }
        Ok(())
    }
}
