//! The traits that a back end implements. `queue` builds memory pooling, failure tracking, caching
//! and timing on top of them.
//!
//! A device behaves as an in-order queue: commands run in the order given, and each sees what
//! those before it wrote. A method may return before its command has run, unless it says otherwise.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;

use lanefold_plan::{BufferFacts, Dispatch, ModuleCode, Profile, Variant};

use crate::cache::DiskCache;

/// One allocation of device memory, as an index into its back end's [`Slab`](crate::slab::Slab).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryBlock(pub usize);

/// Every block starts at a multiple of this, and its size is one.
pub(crate) const BLOCK_ALIGNMENT: u64 = 256;

/// The most commands between two waits, which bounds the memory that queued work holds.
pub(crate) const MAX_PENDING: usize = 4096;

/// Once this many work-items are queued, it pays to flush them so that the driver starts.
pub(crate) const ITEMS_WORTH_STARTING: u64 = 1 << 20;

/// The number of items in a dispatch.
pub(crate) fn items(dispatch: &Dispatch) -> u64 {
    let factors = dispatch.grid.iter().chain(&dispatch.group);
    factors.fold(1, |product, &n| product.saturating_mul(n.into()))
}

/// A pointer to device memory: a block, and an offset in bytes from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DevicePointer {
    pub block: MemoryBlock,
    pub offset: u64,
}

impl DevicePointer {
    pub fn start(block: MemoryBlock) -> Self {
        Self { block, offset: 0 }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// A variant that the driver has compiled. It is a handle into its back end's slab.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    pub index: usize,
    /// The most items in one of its groups.
    pub group_items: u64,
    /// The driver has compiled its subgroups wrongly, so it must not run.
    pub lacks_subgroups: bool,
}

/// What a [`Compiler`] made. Only its own back end knows the type.
pub(crate) type CompilerOutput = Box<dyn Any + Send>;

/// The method of [`DeviceMemory`] that is about to be called, and that may block.
#[derive(Clone, Copy)]
pub(crate) enum NextAccess {
    Wait,
    /// A read of so many bytes.
    Read(DevicePointer, usize),
    /// A write of so many bytes.
    Write(DevicePointer, usize),
}

/// Waits for a device from any thread, while others give it commands.
pub(crate) trait Waiter: Send + Sync {
    fn wait(&self, value: u64) -> Result<(), DriverError>;
}

/// Commands that can be waited for without the device's lock. The device must stay open meanwhile.
pub(crate) struct Fence {
    pub waiter: Arc<dyn Waiter>,
    /// The fence value, which tells the waiter what to wait for. On Vulkan it is a value of the
    /// timeline semaphore, and on OpenCL the index of a command queue.
    pub value: u64,
}

impl Fence {
    pub fn wait(self) -> Result<(), DriverError> {
        self.waiter.wait(self.value)
    }
}

/// An error from a driver. The queue adds the device's name, and makes an [`crate::Error`] of it.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum DriverError {
    #[error("{0}")]
    NoMemory(String),
    /// A block would leave the driver too little of the host's memory.
    #[error("the process is near its limit of memory")]
    NoHeadroom,
    #[error("{0}")]
    Compile(String),
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    Other(String),
}

/// The memory of a device. Callers keep every access inside its block, and none is empty.
pub(crate) trait DeviceMemory: Send {
    /// A block with any contents.
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError>;

    /// Frees a block that no unfinished command uses.
    fn free(&mut self, block: MemoryBlock);

    /// Copies from the host. `data` is not used after this returns.
    fn write(&mut self, to: DevicePointer, data: &[u8]) -> Result<(), DriverError>;

    /// Copies to the host and waits. On success all of `out` is initialised.
    fn read(&mut self, from: DevicePointer, out: &mut [MaybeUninit<u8>])
    -> Result<(), DriverError>;

    /// Repeats `word`. The offset and `bytes` are multiples of 4.
    fn fill(&mut self, to: DevicePointer, bytes: u64, word: [u8; 4]) -> Result<(), DriverError>;

    /// Copies between ranges that do not overlap.
    fn copy(
        &mut self,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError>;

    /// Waits for every command.
    fn wait(&mut self) -> Result<(), DriverError>;

    /// Submits the earlier commands that `next` would wait for, and returns a fence for them, or
    /// `None` if it would not wait.
    fn fence(&mut self, next: NextAccess) -> Result<Option<Fence>, DriverError>;

    /// Starts to time commands.
    fn start_clock(&mut self) -> Result<(), DriverError>;

    /// Ends the span that `start_clock` began.
    fn stop_clock(&mut self) -> Result<(), DriverError>;

    /// The nanoseconds of each span since the last call, which follows a `wait`.
    fn take_spans(&mut self) -> Result<Vec<u64>, DriverError>;
}

/// Compiles for a device, while other threads give it commands.
pub(crate) trait Compiler: Send {
    /// Compiles `code` as the body of `variant`.
    fn compile(
        &self,
        variant: &Variant,
        code: &ModuleCode,
        group: [u32; 3],
        cache: &mut DiskCache,
    ) -> Result<CompilerOutput, DriverError>;
}

/// A device that runs compiled variants.
pub(crate) trait BackendDevice: DeviceMemory + Any {
    /// Whether a program serves one group size only.
    fn compiles_group_size(&self) -> bool;

    fn compiler(&self) -> Box<dyn Compiler>;

    /// Takes ownership of what its own compiler made, until `release` or until the device closes.
    fn adopt(&mut self, built: CompilerOutput) -> Program;

    /// Frees a program that no unfinished command uses.
    fn release(&mut self, program: Program);

    /// Runs one dispatch, with one pointer for each of its variant's bindings. `continues_launch`
    /// is true for each dispatch of a launch but the first: those are independent, and need no
    /// barrier between them. If this returns any error but a loss, the dispatch does not run.
    ///
    /// # Safety
    /// `program` is the dispatch's variant, which stays inside the blocks at `pointers` when it is
    /// given these scalars. `buffers` are true of the call's buffers.
    unsafe fn dispatch(
        &mut self,
        program: Program,
        dispatch: &Dispatch,
        pointers: &[DevicePointer],
        scalars: &[u64],
        buffers: &[BufferFacts],
        continues_launch: bool,
    ) -> Result<(), DriverError>;
}

/// A device that a driver offers.
pub(crate) struct Adapter {
    pub profile: Profile,
    /// Who made the device.
    pub vendor: String,
    /// Who made the driver, if it says.
    pub driver_vendor: String,
    pub memory_bytes: u64,
    /// The size of the largest block.
    pub block_bytes: u64,
    pub open: Box<dyn Fn() -> Result<Box<dyn BackendDevice>, DriverError> + Send + Sync>,
}

/// The devices that a back end found.
#[derive(Default)]
pub(crate) struct AdapterList {
    pub adapters: Vec<Adapter>,
    /// Why there is no loader or no driver, or why a device was left out.
    pub absences: Vec<String>,
}
