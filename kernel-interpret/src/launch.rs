//! What the interpreter is asked to run.

use std::cell::Cell;

/// The items of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchShape {
    /// A range as the user gives it, by index, in the kernel's index order. Its three fastest
    /// indices stand for x, y and z.
    Range {
        /// The first global id.
        offset: Vec<u64>,
        /// How many items there are.
        extent: Vec<u64>,
        /// The group size, which need not divide the extent.
        group: Vec<u64>,
    },
    /// A dispatch of whole groups as a driver gets it, by x, y and z.
    Grid {
        /// How many groups there are.
        count: [u64; 3],
        /// The group size.
        size: [u64; 3],
    },
}

impl LaunchShape {
    /// A range that starts at zero.
    pub fn range(extent: &[u64], group: &[u64]) -> Self {
        Self::Range {
            offset: vec![0; extent.len()],
            extent: extent.to_vec(),
            group: group.to_vec(),
        }
    }
}

/// The bytes of a global memory, in the host's byte order and at any alignment.
#[derive(Debug)]
pub enum BufferBytes<'a> {
    /// For a memory that the kernel does not write.
    Read(&'a [u8]),
    /// For any memory.
    Write(&'a mut [u8]),
    /// For any memory, also one whose elements lie between those of another.
    Shared(&'a [Cell<u8>]),
}

impl BufferBytes<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Read(bytes) => bytes.len(),
            Self::Write(bytes) => bytes.len(),
            Self::Shared(bytes) => bytes.len(),
        }
    }
}

/// One launch. Make it with [`LaunchInputs::new`], and then set the fields that differ.
#[derive(Debug)]
#[non_exhaustive]
pub struct LaunchInputs<'a> {
    /// The items.
    pub shape: LaunchShape,
    /// The bits of each parameter.
    pub scalars: &'a [u64],
    /// The memory of each [`Binding::Argument`](lanefold_ir::Binding::Argument), by its number.
    pub buffers: Vec<BufferBytes<'a>>,
    /// The address that each of those would have on a device, or none if all are aligned.
    pub addresses: &'a [u64],
    /// The memory of [`Binding::Failure`](lanefold_ir::Binding::Failure), once checks are lowered.
    pub failure: &'a mut [u8],
    /// The memory of [`Binding::Print`](lanefold_ir::Binding::Print), once prints are lowered.
    pub print: &'a mut [u8],
    /// The device's subgroup width, a power of two up to 64. Built-ins and native instructions use
    /// it as it is. Ids and collectives use the kernel's own width if it has one, and otherwise at
    /// least its largest chunk.
    pub subgroup_width: u32,
    /// Whether to look for data races, which takes 24 bytes for each element read and written.
    pub find_races: bool,
    /// How many prints to keep.
    pub print_limit: usize,
    /// How many loop iterations to run, counting one for a whole group, before giving up.
    pub iteration_limit: u64,
}

impl<'a> LaunchInputs<'a> {
    /// A launch with subgroups of 32, that looks for races and has no limits.
    pub fn new(shape: LaunchShape, scalars: &'a [u64], buffers: Vec<BufferBytes<'a>>) -> Self {
        Self {
            shape,
            scalars,
            buffers,
            addresses: &[],
            failure: &mut [],
            print: &mut [],
            subgroup_width: 32,
            find_races: true,
            print_limit: usize::MAX,
            iteration_limit: u64::MAX,
        }
    }
}
