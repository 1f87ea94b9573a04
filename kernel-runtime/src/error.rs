//! Everything that can go wrong, with the cause and the numbers.

use std::fmt;

use lanefold_ir::Location;

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. After any error but [`Error::DeviceLost`], the device is still usable.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No device matches a selector.
    #[error("no device matches `{selector}`; there are:\n  {}", available.join("\n  "))]
    #[non_exhaustive]
    NoSuchDevice {
        /// The selector, as it was given.
        selector: String,
        /// A line for each device, and for each reason why one is absent.
        available: Vec<String>,
    },
    /// The device has no room for a buffer.
    #[error(
        "out of memory on {device}: cannot allocate {requested} bytes, with {in_use} of {total} \
         in use and at most {largest} in one buffer{}",
        if *on_host { "; the host limits the process's memory, and too little would be left" } else { "" }
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The device, as it displays.
        device: String,
        /// The bytes that were asked for.
        requested: u128,
        /// The bytes that live buffers hold.
        in_use: u64,
        /// The bytes that all buffers may hold.
        total: u64,
        /// The bytes that one buffer may hold.
        largest: u64,
        /// Whether the limit is the one that the host sets for the process, as `ulimit -v` does.
        on_host: bool,
    },
    /// The host has no room for a buffer's contents, or for a driver to start or to compile.
    #[error("out of memory on the host: cannot allocate {requested} bytes")]
    #[non_exhaustive]
    OutOfHostMemory {
        /// The bytes that were asked for.
        requested: u64,
    },
    /// A type cannot be the element of a buffer.
    #[error("a buffer cannot hold `{element}`: {reason}")]
    #[non_exhaustive]
    InvalidElement {
        /// The element type's name.
        element: &'static str,
        /// Why.
        reason: String,
    },
    /// A buffer holds bytes that are no value of its type, which takes a data race.
    #[error("element {index} read from the device is not a valid `{element}`: {reason}")]
    #[non_exhaustive]
    InvalidValue {
        /// The element type's name.
        element: &'static str,
        /// The first element that is invalid.
        index: usize,
        /// Why.
        reason: String,
    },
    /// Two lengths that must be equal are not. A library of kernels can return this too.
    #[error("the lengths differ: expected {expected} elements, but found {found}")]
    LengthMismatch {
        /// The length that the call needs.
        expected: usize,
        /// The length that it was given.
        found: usize,
    },
    /// Two shapes that must be equal are not. A library of kernels can return this too.
    #[error("the shapes differ: expected {expected:?}, but found {found:?}")]
    ShapeMismatch {
        /// The shape that the call needs.
        expected: Vec<usize>,
        /// The shape that it was given.
        found: Vec<usize>,
    },
    /// A range does not lie inside a buffer, or inside one axis of a view.
    #[error(
        "the range {start}..{end} is out of bounds{}: the len is {len}",
        axis.map(|axis| format!(" on axis {axis}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    RangeOutOfBounds {
        /// The range's first index.
        start: u128,
        /// The index after its last.
        end: u128,
        /// The length of the buffer or axis.
        len: usize,
        /// The axis, in a view.
        axis: Option<usize>,
    },
    /// An index does not lie inside one axis of a view.
    #[error("index out of bounds on axis {axis}: the len is {len} but the index is {index}")]
    #[non_exhaustive]
    IndexOutOfBounds {
        /// The axis.
        axis: usize,
        /// The index.
        index: usize,
        /// The length of the axis.
        len: usize,
    },
    /// A view has no such axis.
    #[error("there is no axis {axis} in a view of rank {rank}")]
    #[non_exhaustive]
    NoSuchAxis {
        /// The axis that was asked for.
        axis: usize,
        /// The view's rank.
        rank: usize,
    },
    /// A list of axes does not name each once.
    #[error("{axes:?} is not a permutation of the axes 0..{}", axes.len())]
    #[non_exhaustive]
    NotAPermutation {
        /// The list.
        axes: Vec<usize>,
    },
    /// A shape does not have just as many elements as the memory that it is for.
    #[error(
        "the shape {shape:?} has {} elements, but the data has {len}",
        product(shape)
    )]
    #[non_exhaustive]
    ShapeDoesNotFit {
        /// The shape.
        shape: Vec<usize>,
        /// The length of the buffer or slice.
        len: usize,
    },
    /// A view has more elements than its buffer.
    #[error(
        "a view of shape {shape:?} needs {} elements, but the buffer has {len}",
        product(shape)
    )]
    #[non_exhaustive]
    ViewTooLarge {
        /// The view's shape.
        shape: Vec<usize>,
        /// The length of the buffer or slice.
        len: usize,
    },
    /// Memory that a call would write is also another of its operands. Nothing was written.
    #[error("{first} overlaps {second}")]
    #[non_exhaustive]
    Overlap {
        /// One operand.
        first: String,
        /// The other.
        second: String,
    },
    /// The bytes of a buffer or a slice are not a whole number of aligned elements of another type.
    #[error(
        "cannot cast {bytes} bytes at offset {offset} to `{element}`, which has a size of {size} \
         and an alignment of {align}"
    )]
    #[non_exhaustive]
    InvalidCast {
        /// The other type's name.
        element: &'static str,
        /// Its size in bytes.
        size: usize,
        /// Its alignment in bytes.
        align: usize,
        /// How many bytes there are.
        bytes: u64,
        /// Where they start in their buffer.
        offset: u64,
    },
    /// A buffer belongs to another device. Each [`Device::open`](crate::Device::open) gives a new one.
    #[error(
        "{what} belongs to another device: it is on {found}, but is used on {expected}{}",
        if found == expected { ", which was opened separately" } else { "" }
    )]
    #[non_exhaustive]
    WrongDevice {
        /// Which buffer.
        what: String,
        /// The device that holds it.
        found: String,
        /// The device that it is used on.
        expected: String,
    },
    /// A function of [`raw`](crate::raw) cannot use a handle, or was given a device of another back end.
    #[error("cannot share handles: {reason}")]
    #[non_exhaustive]
    InvalidHandle {
        /// Why.
        reason: String,
    },
    /// A kernel uses something that cannot be compiled for any device.
    #[error("cannot compile `{kernel}`: {file}:{line}: {message}")]
    #[non_exhaustive]
    InvalidKernel {
        /// The kernel's name.
        kernel: String,
        /// The source file, as `file!()` gives it.
        file: &'static str,
        /// The line in that file.
        line: u32,
        /// What cannot be compiled.
        message: String,
    },
    /// A kernel cannot run over this range, or on this device. Nothing was written.
    #[error("cannot launch `{kernel}` on {device}: {reason}")]
    #[non_exhaustive]
    InvalidLaunch {
        /// The kernel's name.
        kernel: String,
        /// The device, as it displays.
        device: String,
        /// Why.
        reason: String,
    },
    /// The driver could not compile a kernel. Nothing was written.
    #[error("the driver of {device} could not compile `{kernel}`: {log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The device, as it displays.
        device: String,
        /// The driver's own words.
        log: String,
    },
    /// A work-item panicked, or `checker` found a race or a skipped barrier.
    #[error(transparent)]
    Kernel(Box<KernelFailure>),
    /// A call of the driver failed. If a buffer was left half written, its reads fail too.
    #[error("the driver of {device} failed: {message}")]
    #[non_exhaustive]
    Driver {
        /// The device, as it displays.
        device: String,
        /// What failed.
        message: String,
    },
    /// The device stopped working, or this process is a fork of the one that it belongs to. Its
    /// buffers are gone, and every later call gives this error.
    #[error("the device {device} was lost: {message}")]
    #[non_exhaustive]
    DeviceLost {
        /// The device, as it displays.
        device: String,
        /// How the loss showed.
        message: String,
    },
}

/// As `Display`, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// What stopped one work-item.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "kernel `{kernel}` failed at {file}:{line}, in work-item {item:?}: {message}{}",
    match later_failures {
        0 => String::new(),
        1 => " (1 later launch failed too)".to_owned(),
        more => format!(" ({more} later launches failed too)"),
    }
)]
#[non_exhaustive]
pub struct KernelFailure {
    /// The kernel's name.
    pub kernel: String,
    /// The source file, as `file!()` gives it.
    pub file: &'static str,
    /// The line in that file.
    pub line: u32,
    /// The global id of one item that failed.
    pub item: Vec<usize>,
    /// Rust's own message.
    pub message: String,
    /// How many more launches failed before the `sync` that returned this.
    pub later_failures: u64,
}

impl KernelFailure {
    pub(crate) fn new(kernel: &str, location: Location, item: &[u64], message: String) -> Self {
        Self {
            kernel: kernel.to_owned(),
            file: location.file,
            line: location.line,
            item: item.iter().map(|&id| id as usize).collect(),
            message,
            later_failures: 0,
        }
    }
}

impl From<KernelFailure> for Error {
    fn from(failure: KernelFailure) -> Self {
        Self::Kernel(Box::new(failure))
    }
}

fn product(shape: &[usize]) -> String {
    let times = |product: usize, &extent: &usize| product.checked_mul(extent);
    match shape.iter().try_fold(1, times) {
        Some(product) => product.to_string(),
        None => format!("more than {}", usize::MAX),
    }
}
