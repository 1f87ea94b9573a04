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
//!
//! The code that fills the record is far longer than a check, and a driver's compile time grows
//! faster than the code. So a kernel with many checks has one copy, after a scope around its body.
//! A check that fails breaks out of that scope, with its site and its arguments.
//!
//! So does a kernel with a check in nested loops. A driver may otherwise leave the record's atomics
//! inside them, take them for a spin lock, and stop bringing a subgroup's lanes back together.

use lanefold_ir::report::{MAX_ARGS, PRINT_BYTES};
use smallvec::smallvec;

use lanefold_ir::{
    AtomicOp, Axis, BinaryOp, Binding, Block, Builder, CompareOp, Exit, Function, Id, Label,
    Location, Memory, MemoryId, MemoryOrder, Op, Scalar, SiteId, Space, UnaryOp, Value, Values,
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

/// From this many checks on, they share the code that fills the failure record.
const SHARED_FROM: usize = 32;

/// Turns each `Check` into `if !holds { record; return }`, and each `Print` into stores. The record
/// reads `Id::Global(Axis::Linear)`, so ids are expanded afterwards.
pub fn lower_checks(function: &mut Function) -> Result<(), TooManyArguments> {
    let mut checks = Vec::new();
    function.body.visit(&mut |inst| {
        if let Op::Check { site, args, .. } = &inst.op {
            checks.push((args.len(), *site));
        }
    });
    let most = checks.iter().max().copied();
    if let Some((count, site)) = most.filter(|most| most.0 > MAX_ARGS) {
        let location = function[site].location;
        return Err(TooManyArguments { location, count });
    }
    if let Some((count, _)) =
        most.filter(|_| checks.len() >= SHARED_FROM || has_check_within(&function.body, 2))
    {
        share_record(function, count);
    }
    function.rewrite(|b, inst| {
        match inst.op {
            Op::Check { holds, site, args } => unless(b, holds, |b| {
                let item = b.id(Id::Global(Axis::Linear));
                record_failure(b, site, item, &args);
                Exit::Return
            }),
            Op::Print { site, args } => print(b, site, &args),
            _ => b.insts.push(inst),
        }
        None
    });
    Ok(())
}

/// Whether `block` has a check inside at least so many loops.
fn has_check_within(block: &Block, loops: usize) -> bool {
    block.insts.iter().any(|inst| match &inst.op {
        Op::Check { .. } => loops == 0,
        Op::Loop { body, .. } => has_check_within(body, loops.saturating_sub(1)),
        op => op
            .blocks()
            .iter()
            .any(|block| has_check_within(block, loops)),
    })
}

fn unless(b: &mut Builder<'_>, holds: Value, fail: impl FnOnce(&mut Builder<'_>) -> Exit) {
    let failed = b.unary(UnaryOp::Not, holds);
    b.if_else(failed, fail, |_| Exit::Yield(Values::new()));
}

/// Lowers the checks, which have at most `count` arguments, to exits that lead to one record.
fn share_record(function: &mut Function, count: usize) {
    let (label, mut body) = (function.add_label(), function.take_body());
    let mut b = Builder::new(function);
    break_on_failure(&mut b, &mut body, label, count);
    let mut types = vec![Scalar::U64.into(); 1 + count];
    types[0] = Scalar::U32.into();
    let body = Box::new(body);
    let failure = b.push(&types, Op::Scope { label, body });
    let item = b.id(Id::Global(Axis::Linear));
    claim_record(&mut b, failure[0], item, &failure[1..]);
    function.body = b.finish(Exit::Return);
}

/// No exit may leave a collective's fold, so the checks there stay.
fn break_on_failure(b: &mut Builder<'_>, block: &mut Block, label: Label, count: usize) {
    let insts = std::mem::take(&mut block.insts);
    let lowered = b.block(Values::new(), |b| {
        for mut inst in insts {
            b.location = inst.location;
            match &mut inst.op {
                Op::Check { holds, site, args } => {
                    unless(b, *holds, |b| {
                        let mut values: Values = smallvec![site_code(b, *site)];
                        values.extend(args.iter().map(|&arg| word(b, arg)));
                        values.resize(1 + count, b.constant(Scalar::U64, 0));
                        Exit::Break(label, values)
                    });
                    continue;
                }
                Op::Collective(_) => {}
                op => (op.blocks_mut().into_iter())
                    .for_each(|inner| break_on_failure(b, inner, label, count)),
            }
            b.insts.push(inst);
        }
        Exit::Unreachable
    });
    block.insts = lowered.insts;
}

/// What the record's first word holds for `site`.
fn site_code(b: &mut Builder<'_>, site: SiteId) -> Value {
    b.constant(Scalar::U32, u64::from(site.0) + 1)
}

/// Appends the code that fills the failure record, unless another item has. The item goes on.
pub(crate) fn record_failure(b: &mut Builder<'_>, site: SiteId, item: Value, args: &[Value]) {
    let code = site_code(b, site);
    claim_record(b, code, item, args);
}

fn claim_record(b: &mut Builder<'_>, claim: Value, item: Value, args: &[Value]) {
    let record = memory(b.function, Binding::Failure, "failure");
    let zero = b.constant(Scalar::U32, 0);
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
        let word = word(b, value);
        let index = b.binary_with(BinaryOp::Add, start, offset);
        b.store(memory, index, word);
    }
}

/// The bits of `value`, zero-extended.
fn word(b: &mut Builder<'_>, value: Value) -> Value {
    let bits = match b.scalar(value) {
        Scalar::Bool => value,
        ty => b.bitcast(ty.unsigned(), value),
    };
    b.cast(Scalar::U64, bits)
}
