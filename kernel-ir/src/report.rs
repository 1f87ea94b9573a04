//! How a device reports a failed check or a printed line, and how the host reads it.
//!
//! Both are little-endian 8-byte words in global memory. An argument is one word: its bits,
//! zero-extended.
//!
//! | Memory | First word | Then |
//! |---|---|---|
//! | failure record | 0, or the site plus 1 in the low half | the item's global linear id; the arguments |
//! | print buffer | words claimed in the low half, lines dropped in the high | for each line: the site plus 1 in the low half and the number of arguments in the high; the arguments |
//!
//! Site ids belong to one kernel, so a print buffer holds the lines of one kernel.

use smallvec::smallvec;

use crate::{
    AtomicOp, Axis, BinaryOp, Binding, Builder, CompareOp, Exit, Function, Id, Location, Memory,
    MemoryId, MemoryOrder, Op, Scalar, SiteId, Space, Value, Values,
};

/// The size of a failure record. Only its first four bytes need to start as zero.
pub const FAILURE_BYTES: usize = 512;

/// The size of a print buffer, which starts zeroed.
pub const PRINT_BYTES: usize = 1 << 20;

/// The most scalars that a panic's message can show.
pub const MAX_ARGS: usize = FAILURE_BYTES / 8 - 2;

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
pub fn lower(function: &mut Function) -> Result<(), TooManyArguments> {
    lower_with(function, |b| b.id(Id::Global(Axis::Linear)))
}

/// As [`lower`], with `item` to compute the global linear id, as a `U64`.
pub fn lower_with(
    function: &mut Function,
    mut item: impl FnMut(&mut Builder<'_>) -> Value,
) -> Result<(), TooManyArguments> {
    let mut outcome = Ok(());
    function.rewrite(|b, inst| {
        match inst.op {
            Op::Check { holds, site, args } => {
                let fail = |b: &mut Builder<'_>| {
                    let item = item(b);
                    if let Err(error) = record_failure(b, site, item, &args) {
                        outcome = Err(error);
                    }
                    Exit::Return
                };
                let failed = b.unary(crate::UnaryOp::Not, holds);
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
pub fn record_failure(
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
        let bits = match b.ty(value) {
            Scalar::Bool => value,
            ty => b.bitcast(ty.unsigned(), value),
        };
        let word = b.cast(Scalar::U64, bits);
        let index = b.binary_with(BinaryOp::Add, start, offset);
        b.store(memory, index, word);
    }
}

/// A check that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Which check.
    pub site: SiteId,
    /// The global linear id of an item that failed it.
    pub item: u64,
    /// The site's arguments, and after them whatever else the record held.
    pub args: Vec<u64>,
}

/// Reads a failure record.
pub fn decode_failure(record: &[u8]) -> Option<Failure> {
    let mut words = words(record);
    Some(Failure {
        site: SiteId((words.next()? as u32).checked_sub(1)?),
        item: words.next()?,
        args: words.collect(),
    })
}

/// What a print buffer holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prints {
    /// The site and the arguments of each line.
    pub lines: Vec<(SiteId, Vec<u64>)>,
    /// How many lines did not fit.
    pub dropped: u32,
}

/// Reads a print buffer.
pub fn decode_prints(buffer: &[u8]) -> Prints {
    let mut words = words(buffer);
    let mut prints = Prints {
        lines: Vec::new(),
        dropped: (words.next().unwrap_or(0) >> 32) as u32,
    };
    while let Some(head) = words.next().filter(|&head| head as u32 != 0) {
        let args: Vec<u64> = words.by_ref().take((head >> 32) as usize).collect();
        prints.lines.push((SiteId(head as u32 - 1), args));
    }
    prints
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes
        .as_chunks::<8>()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word))
}
