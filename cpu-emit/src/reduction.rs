//! A buffer that a kernel only accumulates into, and the private copies of it that threads may fill.

use lanefold_ir::target::EmitOptions;
use lanefold_ir::{
    BinaryOp, Binding, Builder, Builtin, CompareOp, Exit, Function, Memory, MemoryId, Op, Scalar,
    Space,
};

use crate::analysis::reductions::{Update, always_reaches};
use crate::{CacheLine, Error, Host, Program};

/// A buffer whose only accesses are atomic updates of one kind, with results that are not used.
pub struct Reduction {
    /// Which of the kernel's words is its address. The next is its length in bytes.
    pub word: usize,
    /// Whether partial results may be joined. A sum of floats would then round as no order of the
    /// updates does, which only `fast_math` allows.
    pub regroups: bool,
    /// Whether every item updates it.
    pub is_dense: bool,
    update: Update,
    merge: Program,
}

impl Reduction {
    pub(crate) fn new(
        host: &Host,
        function: &Function,
        options: &EmitOptions,
        memory: MemoryId,
        update: Update,
    ) -> Result<Self, Error> {
        let is_global = |it: &&Memory| matches!(it.space, Space::Global { .. });
        let before = function.memories[..memory.index()].iter().filter(is_global);
        let rounds = update.ty.is_float() && update.op == BinaryOp::Add;
        Ok(Self {
            word: 2 * before.count(),
            regroups: !rounds || function.attributes.fast_math,
            is_dense: always_reaches(&function.body, memory),
            update,
            merge: host.compile(&merge_kernel(update), options, [1; 3])?,
        })
    }

    /// What each 8 bytes of a new copy hold.
    pub fn identity(&self) -> u64 {
        let bits = self.update.identity();
        bits | bits << (64 - self.update.ty.bits())
    }

    /// Joins `copy` to the buffer that `words` name. It leaves alone each element that no item
    /// updated, which may belong to another view.
    ///
    /// # Safety
    /// `copy` is as long as that buffer, which is under 4 GiB, and no other thread is using the buffer.
    pub unsafe fn merge(&self, copy: &[u64], words: &[u64]) {
        let (to, bytes) = (words[self.word], words[self.word + 1]);
        let from = copy.as_ptr().expose_provenance() as u64;
        let len = bytes / u64::from(self.update.ty.bytes());
        let scratch = &mut vec![CacheLine([0; 64]); self.merge.scratch_lines()];
        // SAFETY: there is one item for each element of both, and it needs next to no stack.
        unsafe {
            let words = [from, bytes, to, bytes];
            (self.merge).run(&words, &[len as u32, 1, 1], 0..len, true, scratch);
        }
    }
}

fn merge_kernel(update: Update) -> Function {
    let mut function = Function::new("merge");
    let [from, to] = [0, 1].map(|number| {
        function.add_memory(Memory {
            name: String::new(),
            space: Space::Global {
                binding: Binding::Argument(number),
                writable: true,
            },
        })
    });
    let mut b = Builder::new(&mut function);
    let at = b.value(Scalar::U32, Op::Builtin(Builtin::GroupId(0)));
    let bits = b.load(update.ty.unsigned(), from, at);
    let was_updated = b.compare_with(CompareOp::Ne, bits, update.identity());
    b.when(was_updated, |b| {
        let [old, own] = [to, from].map(|memory| b.load(update.ty, memory, at));
        let new = b.binary(update.op, old, own);
        b.store(to, at, new);
    });
    function.body = b.finish(Exit::Return);
    function
}
