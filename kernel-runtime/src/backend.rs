//! What a back end provides. Pooling, failures, caching and timing are built on it, in `queue`.
//!
//! Commands run in the order given, and each sees what those before it wrote. A method may return
//! before its command has run, unless it says otherwise.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;

use lanefold_plan::{Code, Dispatch, Profile, Variant};

use crate::cache::DiskCache;

/// An allocation. It is a handle into its back end's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block(pub usize);

/// Every block starts at a multiple of this, and its size is one.
pub(crate) const BLOCK_ALIGNMENT: u64 = 256;

/// The most commands between two waits, which bounds the memory that queued work holds.
pub(crate) const MAX_PENDING: usize = 4096;

/// So many queued items are worth a call that makes the driver start on them.
pub(crate) const ITEMS_WORTH_STARTING: u64 = 1 << 20;

/// The number of items in a dispatch.
pub(crate) fn items(dispatch: &Dispatch) -> u64 {
    let factors = dispatch.grid.iter().chain(&dispatch.group);
    factors.fold(1, |product, &n| product.saturating_mul(n.into()))
}

/// A byte of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub block: Block,
    pub offset: u64,
}

impl Place {
    pub fn start(block: Block) -> Self {
        Self { block, offset: 0 }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// A variant that the driver has compiled. It is a handle into its back end's table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    pub index: usize,
    /// The most items in one of its groups.
    pub group_items: u64,
    /// The driver has compiled its subgroups wrongly, so it must not run.
    pub lacks_subgroups: bool,
}

/// What a [`Compiler`] made. Only its own back end knows the type.
pub(crate) type Built = Box<dyn Any + Send>;

/// The method of [`Memory`] that is about to be called.
#[derive(Clone, Copy)]
pub(crate) enum Next {
    Wait,
    /// A read of so many bytes.
    Read(Place, usize),
    /// A write of so many bytes.
    Write(Place, usize),
}

/// Waits for a device from any thread, while others give it commands.
pub(crate) trait Waiter: Send + Sync {
    fn wait(&self, ticket: u64) -> Result<(), Fault>;
}

/// Commands that can be waited for without the device's lock. The device must stay open meanwhile.
pub(crate) struct Fence {
    pub waiter: Arc<dyn Waiter>,
    /// Which commands, in the waiter's own terms.
    pub ticket: u64,
}

impl Fence {
    pub fn wait(self) -> Result<(), Fault> {
        self.waiter.wait(self.ticket)
    }
}

/// What a driver said, before the device's name is added.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    NoMemory(String),
    #[error("{0}")]
    Compile(String),
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    Other(String),
}

/// The memory of a device. Callers keep every access inside its block, and none is empty.
pub(crate) trait Memory: Send {
    /// A block with any contents.
    fn allocate(&mut self, bytes: u64) -> Result<Block, Fault>;

    /// Frees a block that no unfinished command uses.
    fn free(&mut self, block: Block);

    /// Copies from the host. `data` is not used after this returns.
    fn write(&mut self, to: Place, data: &[u8]) -> Result<(), Fault>;

    /// Copies to the host and waits. On success all of `out` is initialised.
    fn read(&mut self, from: Place, out: &mut [MaybeUninit<u8>]) -> Result<(), Fault>;

    /// Repeats `word`. The offset and `bytes` are multiples of 4.
    fn fill(&mut self, to: Place, bytes: u64, word: [u8; 4]) -> Result<(), Fault>;

    /// Copies between ranges that do not overlap.
    fn copy(&mut self, from: Place, to: Place, bytes: u64) -> Result<(), Fault>;

    /// Waits for every command.
    fn wait(&mut self) -> Result<(), Fault>;

    /// Starts the earlier commands that `next` would wait for, if there are any.
    fn fence(&mut self, next: Next) -> Result<Option<Fence>, Fault>;

    /// Starts to time commands.
    fn start_clock(&mut self) -> Result<(), Fault>;

    /// Ends the span that `start_clock` began.
    fn stop_clock(&mut self) -> Result<(), Fault>;

    /// The nanoseconds of each span since the last call, which follows a `wait`.
    fn take_spans(&mut self) -> Result<Vec<u64>, Fault>;
}

/// Compiles for a device, while other threads give it commands.
pub(crate) trait Compiler: Send {
    /// Compiles `code` as the body of `variant`.
    fn compile(
        &self,
        variant: &Variant,
        code: &Code,
        group: [u32; 3],
        cache: &mut DiskCache,
    ) -> Result<Built, Fault>;
}

/// A device that runs compiled variants.
pub(crate) trait Driver: Memory + Any {
    /// Whether a program serves one group size only.
    fn compiles_group_size(&self) -> bool;

    fn compiler(&self) -> Box<dyn Compiler>;

    /// Keeps what its own compiler made, until the device closes.
    fn adopt(&mut self, built: Built) -> Program;

    /// Runs one dispatch, with one place for each of its variant's bindings. `joined` is true
    /// for each dispatch of a launch but the first: those are independent, and need no barrier
    /// between them. If this returns any error but a loss, the dispatch does not run.
    ///
    /// # Safety
    /// `program` is the dispatch's variant, which stays inside the blocks at `places` when it is
    /// given these scalars.
    unsafe fn dispatch(
        &mut self,
        program: Program,
        dispatch: &Dispatch,
        places: &[Place],
        scalars: &[u64],
        joined: bool,
    ) -> Result<(), Fault>;
}

/// A device that a driver offers.
pub(crate) struct Adapter {
    pub profile: Profile,
    /// Who made the device.
    pub vendor: String,
    /// Who made the driver, if it says.
    pub driver_vendor: String,
    /// Whether it shares the host's memory.
    pub integrated: bool,
    pub memory_bytes: u64,
    /// The size of the largest block.
    pub block_bytes: u64,
    pub open: Box<dyn Fn() -> Result<Box<dyn Driver>, Fault> + Send + Sync>,
}

/// What a back end found.
#[derive(Default)]
pub(crate) struct Survey {
    pub adapters: Vec<Adapter>,
    /// Why there is no loader or no driver, or why a device was left out.
    pub absences: Vec<String>,
}

/// A back end's blocks.
pub(crate) struct Blocks<T> {
    entries: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            vacant: Vec::new(),
        }
    }
}

impl<T> Blocks<T> {
    pub fn insert(&mut self, entry: T) -> Block {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        self.entries[index] = Some(entry);
        Block(index)
    }

    pub fn remove(&mut self, block: Block) -> T {
        self.vacant.push(block.0);
        self.entries[block.0].take().expect("the block is live")
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.vacant.clear();
        self.entries.drain(..).flatten()
    }
}

impl<T> std::ops::Index<Block> for Blocks<T> {
    type Output = T;

    fn index(&self, block: Block) -> &T {
        self.entries[block.0].as_ref().expect("the block is live")
    }
}

impl<T> std::ops::IndexMut<Block> for Blocks<T> {
    fn index_mut(&mut self, block: Block) -> &mut T {
        self.entries[block.0].as_mut().expect("the block is live")
    }
}
