//! What the planner, the back ends and the runtime must agree on.
//!
//! On OpenCL a kernel takes a `global uchar *` for each global memory in order. Then come its
//! 64-bit words, as [`ArgumentPacking`] says: each global memory's byte offset, and each `U64` parameter. Last is
//! each other parameter as its own scalar, a `bool` as a `uchar`.
//!
//! On Vulkan it takes 8-byte words: each global memory's address, and then each parameter's bits.
//! [`pushed_words`] says how many are push constants. The group size is given by specialisation
//! constants 0, 1 and 2.

use super::{Dialect, Features};
use crate::{Binding, Function, Inst, Memory, MemoryOrder, Native, Op, Scalar, Space};

/// The bound on a constant that a back end takes out of an index, to put it in the instruction.
pub const MAX_DISPLACEMENT: u32 = 1 << 19;

/// The most bytes of a buffer whose offsets fit 32 bits, with room for a displacement either way.
pub const SHORT_BUFFER_BYTES: u64 = (1 << 32) - 16 * MAX_DISPLACEMENT as u64;

/// What a back end is told about the device and the dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EmitOptions {
    /// The language to write.
    pub dialect: Dialect,
    /// What the device has. OpenCL always has the narrow integers, whatever this says.
    pub features: Features,
    /// The group size of every dispatch, if it is known. On Vulkan it is only the default of the
    /// specialisation constants.
    pub group_size: Option<[u32; 3]>,
    /// The subgroup size that an OpenCL module requires. On Vulkan the pipeline requires it.
    pub subgroup_size: Option<u32>,
    /// Whether to rely on no buffer having more than [`SHORT_BUFFER_BYTES`].
    pub short_buffers: bool,
    /// The room for push constants on Vulkan.
    pub push_constant_bytes: u32,
    /// Whether an OpenCL kernel's words share arguments.
    pub packs_words: bool,
}

impl EmitOptions {
    /// For a device with `features` and the least room for push constants.
    pub const fn new(dialect: Dialect, features: Features) -> Self {
        Self {
            dialect,
            features,
            group_size: None,
            subgroup_size: None,
            short_buffers: false,
            push_constant_bytes: 128,
            packs_words: true,
        }
    }
}

/// How many of a Vulkan kernel's `words` are pushed. If it is fewer than all, one more word is
/// pushed after them: the address of the rest.
pub const fn pushed_words(words: usize, push_constant_bytes: u32) -> usize {
    let room = push_constant_bytes as usize / 8;
    if words <= room { words } else { room - 1 }
}

/// How the 64-bit words of an OpenCL kernel lie in its arguments, each a `ulong` or a vector of them.
#[derive(Clone, Copy, Debug)]
pub struct ArgumentPacking {
    /// How many global memories it takes. Their offsets are the first words.
    pub buffers: usize,
    words: usize,
    /// The words in each argument but the last.
    width: usize,
}

impl ArgumentPacking {
    /// That of `function`.
    pub fn of(function: &Function, options: &EmitOptions) -> Self {
        let is_global = |memory: &&Memory| matches!(memory.space, Space::Global { .. });
        let buffers = function.memories.iter().filter(is_global).count();
        let params = (function.params.iter()).filter(|param| Self::holds(param.ty));
        Self {
            buffers,
            words: buffers + params.count(),
            width: if options.packs_words { 16 } else { 1 },
        }
    }

    /// Whether a parameter of this type is one of the words.
    pub fn holds(param: Scalar) -> bool {
        param == Scalar::U64
    }

    /// The length of each argument, in words.
    pub fn lengths(self) -> impl Iterator<Item = usize> {
        let len = move |first: usize| (self.words - first).min(self.width).next_power_of_two();
        (0..self.words).step_by(self.width).map(len)
    }

    /// Which of those arguments holds a word, and in which component if it is a vector.
    pub fn locate(self, word: usize) -> (usize, Option<usize>) {
        let argument = word / self.width;
        let is_vector = self.lengths().nth(argument) != Some(1);
        (argument, is_vector.then_some(word % self.width))
    }
}

/// The name of the entry point. OpenCL's is the kernel's, so that a driver's profiler shows it,
/// with a suffix that keeps it apart from keywords and built-in functions.
pub fn entry_name(function: &Function, dialect: Dialect) -> String {
    if !dialect.capabilities().named_entry_point {
        return "main".to_owned();
    }
    let words = function.name.split(|c: char| !c.is_ascii_alphanumeric());
    let mut name = String::new();
    for word in words.filter(|word| !word.is_empty()) {
        name.extend([word, "_"]);
    }
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, "a_");
    }
    name.truncate(48);
    name + "kernel"
}

impl Function {
    /// The type that a load, a store or an atomic access moves.
    pub fn access_type(&self, inst: &Inst) -> Option<Scalar> {
        let value = match &inst.op {
            Op::Load { .. } => inst.results.first()?,
            Op::Store { values, .. } => values.first()?,
            Op::Atomic { operands, .. } => inst.results.first().or(operands.first())?,
            _ => return None,
        };
        Some(self.scalar(*value))
    }

    /// The order of a fence, or of an atomic access to one of the user's buffers.
    pub fn order_across_groups(&self, inst: &Inst) -> Option<MemoryOrder> {
        match inst.op {
            Op::Fence(order) => Some(order),
            Op::Atomic { memory, order, .. } => {
                let is_buffer = matches!(self[memory].space, Space::Global { .. });
                (is_buffer && !is_report(&self[memory])).then_some(order)
            }
            _ => None,
        }
    }
}

/// How the items of a kernel may see one another's writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Synchronization {
    /// It has a barrier, a fence or an atomic access that orders plain accesses.
    pub orders: bool,
    /// One work-group may acquire what another releases, through an atomic in the user's memory.
    pub orders_groups: bool,
    /// It orders accesses, or has a subgroup operation or any atomic access to the user's memory.
    pub cooperates: bool,
    /// It has a subgroup operation.
    pub uses_subgroups: bool,
    /// A barrier has to order buffers too, which on a GPU costs far more than shared memory alone.
    pub barriers_order_buffers: bool,
}

impl Synchronization {
    /// Looks through `function`.
    pub fn of(function: &Function) -> Self {
        let mut sharing = Self::default();
        let (mut acquires, mut releases, mut signals) = (false, false, false);
        function.body.visit(&mut |inst| {
            if let Some(order) = function.order_across_groups(inst) {
                acquires |= order.acquires();
                releases |= order.releases();
                signals |= matches!(inst.op, Op::Atomic { .. });
            }
        });
        sharing.orders_groups = acquires && releases && signals;
        function.body.visit(&mut |inst| match inst.op {
            Op::Fence(_) | Op::Native(Native::GroupBarrier, _) => sharing.orders = true,
            Op::Native(native, _) => {
                // SPIR-V has cooperative matrices only under the memory model.
                sharing.orders |= matches!(native, Native::SubgroupBarrier | Native::Matrix(_));
                sharing.uses_subgroups = true;
            }
            Op::Atomic { memory, order, .. } => {
                sharing.orders |= order != MemoryOrder::Relaxed;
                sharing.cooperates |= !is_report(&function[memory]);
            }
            _ => {}
        });
        sharing.barriers_order_buffers = crate::barriers::order_buffers(function);
        sharing.cooperates |= sharing.orders || sharing.uses_subgroups;
        sharing
    }

    /// Whether a driver may be told that nothing else changes `memory`. The borrows prove that
    /// arguments do not overlap, but all items share a `&mut`.
    pub fn is_unaliased(self, memory: &Memory) -> bool {
        memory.space.is_read_only() || !(self.cooperates || is_report(memory))
    }
}

fn is_report(memory: &Memory) -> bool {
    matches!(
        memory.space,
        Space::Global {
            binding: Binding::Failure | Binding::Print,
            ..
        }
    )
}
