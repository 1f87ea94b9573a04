//! The traits that a back end implements. `schedule` orders commands on top of them, and `context`
//! adds memory pooling, failure tracking, caching and timing.
//!
//! A device has any number of in-order queues: commands run in the order given, and each sees what
//! those before it wrote. A queue's commands are divided into *batches*, which are numbered from 1.
//! A command need not start before its batch is submitted, and only a whole batch can be waited for.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use lanefold_plan::{BufferFacts, Dispatch, ModuleCode, Profile, Variant};

use crate::cache::DiskCache;

/// One allocation of device memory, as an index into its back end's [`Slab`](crate::slab::Slab).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryBlock(pub usize);

/// Every block starts at a multiple of this, and its size is one.
pub(crate) const BLOCK_ALIGNMENT: u64 = 256;

/// The most commands of a queue between two times that it is idle, which bounds the memory that
/// queued work holds.
pub(crate) const MAX_PENDING: usize = 4096;

/// The most batches of a queue that are submitted and unfinished, give or take one command's.
pub(crate) const MAX_IN_FLIGHT: usize = 256;

/// The most bytes of a write that is copied aside and queued, so that the host need not wait.
pub(crate) const QUEUED_WRITE_BYTES: usize = 64 << 10;

/// The most bytes that a [`Channel`] carries at once.
pub(crate) const CHUNK_BYTES: usize = 4 << 20;

/// The alignment of memory that is pinned, which is the most that a driver asks for.
pub(crate) const PAGE_BYTES: usize = 64 << 10;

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
    /// Whether it has a loop, so that its time may depend on its arguments.
    pub loops: bool,
}

impl Program {
    /// One that the driver says nothing more about.
    pub fn new(index: usize) -> Self {
        Self {
            index,
            group_items: u64::MAX,
            lacks_subgroups: false,
            loops: false,
        }
    }
}

/// What a [`Compiler`] made. Only its own back end knows the type.
pub(crate) type CompilerOutput = Box<dyn Any + Send>;

/// One of a device's queues, which are numbered in the order in which they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct QueueId(pub usize);

impl QueueId {
    /// The one that a device opens with.
    pub const MAIN: Self = Self(0);
}

/// Where a command goes.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub queue: QueueId,
    /// Whether it is independent of the commands since the last one that was not, and so needs no
    /// barrier.
    pub overlaps: bool,
}

impl Placement {
    /// The same queue, for a command that must follow all before it.
    pub fn in_order(self) -> Self {
        Self {
            overlaps: false,
            ..self
        }
    }
}

/// A batch of a queue, with all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Batch {
    pub queue: QueueId,
    pub number: u64,
}

/// Who waits for a batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waiting {
    /// A call of the user's, which should return as soon as it can.
    Foreground,
    /// A `Pending`, which should keep no core busy.
    Background,
}

/// Follows a queue's batches from any thread, while others give it commands. The device must stay
/// open meanwhile.
pub(crate) trait Timeline: Send + Sync {
    /// A number up to which every submitted batch has finished.
    fn finished(&self) -> Result<u64, DriverError>;

    /// Waits for a batch that has been submitted.
    fn wait(&self, batch: u64, waiting: Waiting) -> Result<(), DriverError>;
}

/// How the host reaches a block without the device's lock.
#[derive(Clone, Copy)]
pub(crate) enum HostAccess {
    /// In place, at this exposed address.
    Mapped(usize),
    /// Through a [`Channel`], which knows the block by this handle of the driver's.
    Channel(u64),
}

/// Carries bytes between the host and a device's blocks, beside the work in its queues. Each call
/// returns once its bytes have arrived.
pub(crate) trait Channel: Send {
    /// # Safety
    /// The range is at most a chunk and lies in a live block, and no unfinished command writes it.
    unsafe fn read(
        &mut self,
        block: u64,
        offset: u64,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError>;

    /// # Safety
    /// As for `read`, and no unfinished command reads the range either.
    unsafe fn write(&mut self, block: u64, offset: u64, data: &[u8]) -> Result<(), DriverError>;
}

pub(crate) type ChannelOpener =
    Box<dyn Fn() -> Result<Box<dyn Channel>, DriverError> + Send + Sync>;

/// Whatever keeps a handle valid that the user has lent to lanefold.
pub(crate) type Owner = Box<dyn Any + Send + Sync>;

/// An error from a driver. The context adds the device's name, and makes an [`crate::Error`] of it.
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

/// The memory of a device, and the queues that work on it. Callers keep every access inside its
/// block, and none is empty.
pub(crate) trait DeviceMemory: Any + Send {
    /// A block with any contents.
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError>;

    /// A block that the host has mapped, and that serves only as the destination of `copy`.
    fn allocate_readback(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        self.allocate(bytes)
    }

    /// Frees a block that no unfinished command uses.
    fn free(&mut self, block: MemoryBlock);

    fn host_access(&mut self, block: MemoryBlock) -> HostAccess;

    /// `None` if the host has mapped every block.
    fn channel_opener(&self) -> Option<ChannelOpener> {
        None
    }

    /// Has channels reach the host's memory at `range` with no staging, until the result is dropped. It
    /// is `None` if the driver cannot.
    ///
    /// # Safety
    /// The range's ends are multiples of [`PAGE_BYTES`], and its memory is exposed and outlives the result.
    unsafe fn pin(&mut self, _range: Range<usize>) -> Option<Owner> {
        None
    }

    /// Adds a queue, which has the next id.
    fn add_queue(&mut self) -> Result<Arc<dyn Timeline>, DriverError>;

    /// Whether a submission takes long enough that commands should share one.
    fn submits_slowly(&self) -> bool;

    /// Ends the queue's open batch, which may be empty, and starts it.
    fn submit(&mut self, queue: QueueId) -> Result<(), DriverError>;

    /// Has the queue's later commands wait for a submitted batch of another.
    fn follow(&mut self, queue: QueueId, other: Batch) -> Result<(), DriverError>;

    /// Queues a command that does nothing. Commands that others give to the driver's queue, directly
    /// before or after it, are then in order with the rest.
    fn barrier(&mut self, _: QueueId) -> Result<(), DriverError> {
        Ok(())
    }

    /// Copies at most [`QUEUED_WRITE_BYTES`] from the host. `data` is not used after this returns.
    fn write(&mut self, at: Placement, to: DevicePointer, data: &[u8]) -> Result<(), DriverError>;

    /// Repeats `word`. The offset and `bytes` are multiples of 4.
    fn fill(
        &mut self,
        at: Placement,
        to: DevicePointer,
        bytes: u64,
        word: [u8; 4],
    ) -> Result<(), DriverError>;

    /// Copies between ranges that do not overlap.
    fn copy(
        &mut self,
        at: Placement,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError>;

    /// Starts to time a queue's commands.
    fn start_clock(&mut self, queue: QueueId) -> Result<(), DriverError>;

    /// Ends the span that `start_clock` began.
    fn stop_clock(&mut self, queue: QueueId) -> Result<(), DriverError>;

    /// The nanoseconds of each span since the last call. The queue is idle.
    fn take_spans(&mut self, queue: QueueId) -> Result<Vec<u64>, DriverError>;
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
pub(crate) trait BackendDevice: Any + Send {
    fn memory(&mut self) -> &mut dyn DeviceMemory;

    /// Whether a program serves one group size only.
    fn compiles_group_size(&self) -> bool;

    fn compiler(&self) -> Box<dyn Compiler>;

    /// Takes ownership of what its own compiler made, until `release` or until the device closes.
    fn adopt(&mut self, built: CompilerOutput) -> Program;

    /// Frees a program that no unfinished command uses.
    fn release(&mut self, program: Program);

    /// Queues one dispatch. If this returns any error but a loss, the dispatch does not run.
    ///
    /// # Safety
    /// The program is the dispatch's variant, which stays inside the blocks at the pointers when it
    /// is given these scalars. The facts are true of the call's buffers.
    unsafe fn dispatch(
        &mut self,
        at: Placement,
        bound: BoundDispatch<'_>,
    ) -> Result<(), DriverError>;
}

/// A dispatch with its arguments.
#[derive(Clone, Copy)]
pub(crate) struct BoundDispatch<'a> {
    pub program: Program,
    pub dispatch: &'a Dispatch,
    /// One for each binding of its variant.
    pub pointers: &'a [DevicePointer],
    pub scalars: &'a [u64],
    #[cfg_attr(not(feature = "cpu"), expect(dead_code))]
    pub buffers: &'a [BufferFacts],
}

/// Opens one device, any number of times. Only its own back end knows the type.
pub(crate) trait Opener: Any + Send + Sync {
    fn open(&self) -> Result<Box<dyn BackendDevice>, DriverError>;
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
    pub opener: Arc<dyn Opener>,
}

/// The devices that a back end found.
#[derive(Default)]
pub(crate) struct AdapterList {
    pub adapters: Vec<Adapter>,
    /// Why there is no loader or no driver, or why a device was left out.
    pub absences: Vec<String>,
}
