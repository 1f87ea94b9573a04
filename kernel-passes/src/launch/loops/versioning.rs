//! Loop versioning: evaluates the checks that could not be proved ahead of the work, and runs a
//! version of the loop without them where they all hold.
//!
//! A check is an exit from the innermost loop, and drivers do not vectorise such a loop. So a row
//! is strip-mined into *strips* of [`VERSIONED_STRIP`] items. For each strip, a *test loop* only
//! evaluates the checks' conditions, and if all hold a second loop runs the kernel without its
//! checks. Both loops vectorise. From the first strip that may fail or is not whole, the rest of
//! the row runs in the checked version. With the loops' counters and exit tests left out:
//!
//! ```text
//! loop L0 {  ; the row                 =>  loop L0 {                 ; each strip
//!   %k: u64 = load @keys %i                  %any: u32 = loop L1 {   ; the test loop
//!   %ok: bool = lt %k %len                     %k: u64 = load @keys %i
//!   check site0 %ok                            %ok: bool = lt %k %len
//!   store @y %k %x                             ...or together each `not %ok`...
//! }                                          }
//!                                            %failed: bool = ne %any %zero
//!                                            if %failed {
//!                                              break L0
//!                                            }
//!                                            loop L2 {               ; the unchecked version
//!                                              %j: u64 = load @keys %i
//!                                              store @y %j %x
//!                                            }
//!                                          }
//!                                          ...the rest of the row, with its checks...
//! ```
//!
//! A load or a division may be safe only once an earlier check has held. The checks that follow it
//! then get a test loop of their own.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Tile, fold};
use crate::launch::ids::IdBuilder;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, Label, Op, Scalar, Space, UnaryOp,
    Value, Values,
};

/// The number of items in a strip. It is so small that a core tests the next strip while it still
/// waits for the loads of this one.
pub const VERSIONED_STRIP: u64 = 32;

/// The most test loops. Each evaluates checks on values that the earlier checks made safe to load.
const MAX_TEST_LOOPS: usize = 3;

/// The longest kernel that is worth its copies.
const MAX_SIZE: usize = 400;

/// Whether the kernel has checks, and all of them can be evaluated ahead of its effects.
pub fn can_version(function: &Function) -> bool {
    let insts = &function.body.insts;
    let Some(last) = insts.iter().rposition(is_check) else {
        return false;
    };
    // A load from writable memory that feeds a check is volatile, so the others may be repeated.
    let repeatable = |inst: &Inst| match inst.op {
        Op::Load { volatile: true, .. } => false,
        Op::Load { memory, .. } | Op::Store { memory, .. } => {
            !matches!(function[memory].space, Space::Private { .. })
        }
        ref op => op.is_pure() || is_check(inst),
    };
    let mut checks = 0;
    let hinders = function.body.any(&mut |inst| {
        checks += usize::from(is_check(inst));
        matches!(inst.op, Op::Loop { .. } | Op::Print { .. })
    });
    !hinders
        && checks == insts.iter().filter(|inst| is_check(inst)).count()
        && function.body.exit == Exit::Return
        && function.body.size() <= MAX_SIZE
        && insts[..last].iter().all(repeatable)
        && test_ranges(&function.body).len() <= MAX_TEST_LOOPS
}

fn is_check(inst: &Inst) -> bool {
    matches!(inst.op, Op::Check { .. })
}

/// For each test loop, the range of instructions whose checks it evaluates. Nothing in a range
/// depends on that range's own checks having held.
fn test_ranges(body: &Block) -> Vec<Range<usize>> {
    let mut test_ranges: Vec<Range<usize>> = Vec::new();
    let mut open = false;
    for (at, inst) in body.insts.iter().enumerate() {
        match (&inst.op, test_ranges.last_mut()) {
            (Op::Check { .. }, Some(range)) if open => range.end = at + 1,
            (Op::Check { .. }, _) => {
                test_ranges.push(at..at + 1);
                open = true;
            }
            (Op::Load { .. } | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..), _) => open = false,
            _ => {}
        }
    }
    test_ranges
}

/// Runs the items of `row`. `checked` is `unlowered` with its checks lowered.
pub(super) fn run(
    b: &mut Builder<'_>,
    ids: &mut IdBuilder<'_>,
    row: Tile<'_>,
    unlowered: &Block,
    checked: &Block,
) {
    let [first, end] = row.spans[0];
    let mut unchecked = unlowered.clone();
    unchecked.insts.retain(|inst| !is_check(inst));
    let index = ids.layout.index;
    let strip = |b: &mut Builder<'_>, label: Label, from: &[Value]| {
        let stop = Exit::Break(label, Values::from_slice(from));
        let next = b.binary_with(BinaryOp::Add, from[0], VERSIONED_STRIP);
        let partial = b.compare(CompareOp::Gt, next, end);
        b.exit_if(partial, stop.clone());
        for range in test_ranges(unlowered) {
            let needs_checks = may_fail(b, ids, row, from[0], unlowered, range);
            b.exit_if(needs_checks, stop.clone());
        }
        row.run_fixed(b, ids, from[0], VERSIONED_STRIP, &unchecked);
        Exit::Continue(label, Values::from_slice(&[next]))
    };
    let rest = b.repeat(&[first], &[index.into()], strip)[0];
    row.run_rest(b, ids, rest, checked);
}

/// Appends a test loop. Its result says whether an item of the strip at `first` may fail a check in
/// `range`, given that none fails an earlier check.
fn may_fail(
    b: &mut Builder<'_>,
    ids: &mut IdBuilder<'_>,
    row: Tile<'_>,
    first: Value,
    unlowered: &Block,
    range: Range<usize>,
) -> Value {
    let span = [0, VERSIONED_STRIP].map(|bound| b.constant(ids.layout.index, bound));
    let none = b.constant(Scalar::U32, 0);
    let iteration = |b: &mut Builder<'_>, number: Value, failures: &[Value]| {
        let position = b.binary(BinaryOp::Add, first, number);
        let coords = row.at(b, position);
        let mut body = b.copy_block(unlowered, &mut FxHashMap::default());
        body.insts.truncate(range.end);
        let body = ids.bind(b, &coords, body);
        let own = body.insts.iter().rev().filter_map(condition);
        let count = unlowered.insts[range].iter().filter_map(condition).count();
        let conditions: Values = own.take(count).collect();
        let computes = |inst: &Inst| !inst.results.is_empty();
        b.insts.extend(body.insts.into_iter().filter(computes));
        let add = |failures: Value, holds: Value| {
            let sure = narrowed(b, holds).unwrap_or(holds);
            let failure = b.unary(UnaryOp::Not, sure);
            let failure = b.cast(Scalar::U32, failure);
            b.binary(BinaryOp::Or, failures, failure)
        };
        Values::from_slice(&[conditions.into_iter().fold(failures[0], add)])
    };
    let failures = fold(b, span, 1, &[none], iteration)[0];
    b.compare_with(CompareOp::Ne, failures, 0)
}

fn condition(inst: &Inst) -> Option<Value> {
    match inst.op {
        Op::Check { holds, .. } => Some(holds),
        _ => None,
    }
}

/// A comparison in 32 bits that implies `holds`, if that is `index as usize < len` for an index of
/// at most 32 bits. A vector then holds twice as many indices, and they need no extension.
fn narrowed(b: &mut Builder<'_>, holds: Value) -> Option<Value> {
    let definition = |value: Value| {
        let defines = |inst: &&Inst| inst.results[..] == [value];
        b.insts.iter().rfind(defines).map(|inst| &inst.op)
    };
    let Op::Compare(CompareOp::Lt, wide, len) = *definition(holds)? else {
        return None;
    };
    let Op::Cast(index) = *definition(wide)? else {
        return None;
    };
    let ty = b.scalar(index);
    if b.scalar(wide) != Scalar::U64 || !ty.is_int() || ty.bits() > 32 {
        return None;
    }
    // A negative index has its top bit set, and so is not below the limit either.
    let most = u64::from(u32::MAX) >> u32::from(ty.range().0 < 0);
    let limit = b.binary_with(BinaryOp::Min, len, most);
    let [index, limit] = [index, limit].map(|n| b.cast(Scalar::U32, n));
    Some(b.compare(CompareOp::Lt, index, limit))
}
