//! Lowers checks and prints to the stores that the host reads, in the format of
//! [`lanefold_ir::report`].
//!
//! ```text
//! check site0 %in_bounds %i        %failed: bool = not %in_bounds
//!                             =>   if %failed {
//!                                    ...claim the failure record, and store the item and %i...
//!                                    return
//!                                  }
//! ```

use lanefold_ir::report::{MAX_ARGS, PRINT_BYTES};
use smallvec::smallvec;

use lanefold_ir::{
    AtomicOp, Axis, BinaryOp, Binding, Builder, CompareOp, Exit, Function, Id, Location, Memory,
    MemoryId, MemoryOrder, Op, Scalar, SiteId, Space, Value, Values,
};

/// A panic's message shows more than a failure record holds.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{location}: this panic's message shows {count} numbers, but the limit is {MAX_ARGS}")]
pub struct TooManyArguments {
    /// The panic.
    pub location: Location,
    /// How many it shows.
    pub count: usize,
}

/// Turns each `Check` into `if !holds { record; return }`, and each `Print` into stores. The record
/// reads `Id::Global(Axis::Linear)`, so ids are expanded afterwards.
pub fn lower_checks(function: &mut Function) -> Result<(), TooManyArguments> {
    let mut outcome = Ok(());
    function.rewrite(|b, inst| {
        match inst.op {
            Op::Check { holds, site, args } => {
                let fail = |b: &mut Builder<'_>| {
                    let item = b.id(Id::Global(Axis::Linear));
                    if let Err(error) = record_failure(b, site, item, &args) {
                        outcome = Err(error);
                    }
                    Exit::Return
                };
                let failed = b.unary(lanefold_ir::UnaryOp::Not, holds);
                b.if_else(failed, fail, |_| Exit::Yield(Values::new()));
            }
            Op::Print { site, args } => print(b, site, &args),
            _ => b.insts.push(inst),
        }
        None
    });
    outcome
}

/// Appends the code that fills the failure record, unless another item has. The item goes on.
pub(crate) fn record_failure(
    b: &mut Builder<'_>,
    site: SiteId,
    item: Value,
    args: &[Value],
) -> Result<(), TooManyArguments> {
    if args.len() > MAX_ARGS {
        return Err(TooManyArguments {
            location: b.function[site].location,
            count: args.len(),
        });
    }
    let record = memory(b.function, Binding::Failure, "failure");
    let zero = b.constant(Scalar::U32, 0);
    let claim = b.constant(Scalar::U32, u64::from(site.0) + 1);
    // The record may be in host memory, where a load costs far less than an exchange.
    let seen = atomic(b, AtomicOp::Load, record, 0, smallvec![]);
    let unclaimed = b.compare(CompareOp::Eq, seen, zero);
    b.when(unclaimed, |b| {
        let before = atomic(
            b,
            AtomicOp::CompareExchange,
            record,
            0,
            smallvec![zero, claim],
        );
        let first = b.compare(CompareOp::Eq, before, zero);
        b.when(first, |b| store_words(b, record, zero, item, args));
    });
    Ok(())
}

fn print(b: &mut Builder<'_>, site: SiteId, args: &[Value]) {
    let buffer = memory(b.function, Binding::Print, "print");
    let words = args.len() as u64 + 1;
    let limit = (PRINT_BYTES as u64 / 8).saturating_sub(words);
    // Nothing is claimed from a full buffer, so the count cannot wrap round.
    let used = atomic(b, AtomicOp::Load, buffer, 0, smallvec![]);
    let has_room = b.compare_with(CompareOp::Lt, used, limit);
    let claim = |b: &mut Builder<'_>| {
        let words = b.constant(Scalar::U32, words);
        Exit::Yield(smallvec![atomic(
            b,
            AtomicOp::Add,
            buffer,
            0,
            smallvec![words]
        )])
    };
    let start = b.if_else(has_room, claim, |_| Exit::Yield(smallvec![used]))[0];
    let fits = b.compare_with(CompareOp::Lt, start, limit);
    let write = |b: &mut Builder<'_>| {
        let head = (args.len() as u64) << 32 | (u64::from(site.0) + 1);
        let head = b.constant(Scalar::U64, head);
        store_words(b, buffer, start, head, args);
        Exit::Yield(Values::new())
    };
    b.if_else(fits, write, |b| {
        let one = b.constant(Scalar::U32, 1);
        atomic(b, AtomicOp::Add, buffer, 1, smallvec![one]);
        Exit::Yield(Values::new())
    });
}

fn memory(function: &mut Function, binding: Binding, name: &str) -> MemoryId {
    let space = Space::Global {
        binding,
        writable: true,
    };
    match function
        .memories
        .iter()
        .rposition(|memory| memory.space == space)
    {
        Some(index) => MemoryId(index as u32),
        None => function.add_memory(Memory {
            name: name.into(),
            space,
        }),
    }
}

fn atomic(
    b: &mut Builder<'_>,
    op: AtomicOp,
    memory: MemoryId,
    index: u64,
    operands: Values,
) -> Value {
    let index = b.constant(Scalar::U32, index);
    let order = MemoryOrder::Relaxed;
    b.value(
        Scalar::U32,
        Op::Atomic {
            op,
            memory,
            index,
            operands,
            order,
        },
    )
}

/// Stores `head` and then `args` in the words after `start`.
fn store_words(b: &mut Builder<'_>, memory: MemoryId, start: Value, head: Value, args: &[Value]) {
    for (offset, &value) in (1..).zip([head].iter().chain(args)) {
        let bits = match b.scalar(value) {
            Scalar::Bool => value,
            ty => b.bitcast(ty.unsigned(), value),
        };
        let word = b.cast(Scalar::U64, bits);
        let index = b.binary_with(BinaryOp::Add, start, offset);
        b.store(memory, index, word);
    }
}
