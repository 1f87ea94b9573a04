//! Compiles lanefold IR to the host's machine code, with Cranelift.
//!
//! The code runs whole work-groups on one thread. It takes a group's items a *gang* at a time: up to
//! 16 neighbours along x, one in each lane of a few 128-bit vectors. A *mask* has a bit for each lane
//! that is active, and no code runs while the mask is empty.
//!
//! | Module | Job |
//! |---|---|
//! | `analysis` | finds how each value varies across a gang, where lanes part, and the best width |
//! | `translate` | writes Cranelift's IR (CLIF) for the loops over groups and gangs, and the kernel in them |
//! | `clif` | cleans that up, and splits the loop over gangs at each barrier |
//! | `reduction` | lets threads fill private copies of a buffer that is only accumulated into |
//! | `machine` | has Cranelift compile it, and makes the result executable |
//!
//! Cranelift's own optimiser is off. The kernel is optimised already, and that optimiser would move
//! arithmetic away from the loads that feed it, which fills the registers.

mod analysis;
mod clif;
mod machine;
mod reduction;
mod translate;

use std::ops::Range;

use lanefold_ir::target::EmitOptions;
use lanefold_ir::{Function, MemoryId};

use analysis::Analysis;
use analysis::reductions::Update;
pub use machine::Host;
use machine::{Code, Entry};
pub use reduction::Reduction;
use translate::translate;

/// The most bytes that one group's local arrays and saved values may take.
pub const MAX_SCRATCH_BYTES: u64 = 256 << 20;

/// Why there is no machine code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The host's processor is not one that the code could run on.
    #[error("{0}")]
    Unsupported(String),
    /// The kernel's local arrays are too large.
    #[error(
        "its local arrays take {needed} bytes for {items} items, and the limit is {MAX_SCRATCH_BYTES}"
    )]
    Locals {
        /// How many items keep their arrays at the same time.
        items: u64,
        /// The bytes that they take.
        needed: u64,
    },
    /// Cranelift refused the code, which is a fault in lanefold.
    #[error("{0}")]
    Cranelift(String),
    /// The system gave no executable memory.
    #[error("the system gave no executable memory: {0}")]
    Memory(String),
}

/// The unit of the memory in which a thread keeps its group's arrays.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct CacheLine(pub [u8; 64]);

/// A kernel's machine code, for one size of group.
pub struct Program {
    code: Code,
    /// The constant tables, whose addresses are in the code.
    _tables: Vec<Vec<u64>>,
    frame_bytes: u64,
    scratch_bytes: u64,
    item_cost: Option<u64>,
    reductions: Vec<Reduction>,
}

/// A kernel's code as text.
#[derive(Clone, Debug)]
pub struct Listing {
    /// How many items run at a time.
    pub width: u32,
    /// The machine's instructions.
    pub assembly: String,
}

impl Host {
    /// Compiles a kernel that has passed [`lanefold_ir::emit::check`], for groups of `group` items.
    pub fn compile(
        &self,
        function: &Function,
        options: &EmitOptions,
        group: [u32; 3],
    ) -> Result<Program, Error> {
        let analysis = Analysis::at_best_width(function, group);
        let translation = translate(self, function, options, &analysis)?;
        let reduction = |(&memory, &update): (&MemoryId, &Update)| {
            Reduction::new(self, function, options, memory, update)
        };
        Ok(Program {
            reductions: (analysis.reductions.iter().map(reduction)).collect::<Result<_, _>>()?,
            code: self.load(translation.clif)?,
            _tables: translation.tables,
            frame_bytes: translation.frame_bytes,
            scratch_bytes: translation.scratch_bytes,
            item_cost: analysis.item_cost(function),
        })
    }

    /// What [`compile`](Self::compile) would make, for people to read.
    pub fn list(
        &self,
        function: &Function,
        options: &EmitOptions,
        group: [u32; 3],
    ) -> Result<Listing, Error> {
        let analysis = Analysis::at_best_width(function, group);
        let translation = translate(self, function, options, &analysis)?;
        Ok(Listing {
            width: analysis.width,
            assembly: self.disassemble(translation.clif)?,
        })
    }
}

impl Program {
    /// The length of the scratch memory that [`run`](Self::run) needs.
    pub fn scratch_lines(&self) -> usize {
        (self.scratch_bytes as usize).div_ceil(size_of::<CacheLine>())
    }

    /// The bytes of the thread's stack that it uses.
    pub fn stack_bytes(&self) -> usize {
        self.code.stack_bytes
    }

    /// Roughly how many instructions an item takes, unless the kernel has a loop.
    pub fn item_cost(&self) -> Option<u64> {
        self.item_cost
    }

    /// The buffers that it only accumulates into.
    pub fn reductions(&self) -> &[Reduction] {
        &self.reductions
    }

    /// Runs some of the groups of `grid`, which are numbered with x fastest. `words` are the address
    /// of each global memory with the bytes that may be read there, and then the bits of each parameter.
    ///
    /// # Safety
    /// With these words and this grid, the kernel stays inside the memory at those addresses. The
    /// thread has [`stack_bytes`](Self::stack_bytes) of its stack left. If `is_exclusive`, no other
    /// thread is using the buffers of the [`reductions`](Self::reductions).
    pub unsafe fn run(
        &self,
        words: &[u64],
        grid: &[u32; 3],
        groups: Range<u64>,
        is_exclusive: bool,
        scratch: &mut [CacheLine],
    ) {
        assert!(scratch.len() >= self.scratch_lines());
        if groups.is_empty() {
            return;
        }
        let [columns, rows, _] = grid.map(u64::from);
        let (x, row) = (groups.start % columns, groups.start / columns);
        let entry = Entry {
            words: words.as_ptr(),
            frame_bytes: self.frame_bytes,
            groups: groups.end - groups.start,
            first: [x as u32, (row % rows) as u32, (row / rows) as u32],
            grid: *grid,
            is_exclusive: is_exclusive.into(),
        };
        // SAFETY: the caller answers for the buffers and the stack, and `scratch` is long enough.
        unsafe { self.code.call(&entry, scratch.as_mut_ptr()) };
    }
}
