//! Evaluates the checks that stay ahead of the work.
//!
//! A check is a branch in the innermost loop, and no compiler vectorises past it. So a row is
//! *screened*, a stretch at a time: one loop only evaluates the checks, and if all hold a second runs
//! the kernel without them. Both vectorise. From a stretch that may fail, the row runs checked.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Tile, fold};
use crate::launch::ids::Ids;
use lanefold_ir::{
    BinaryOp, Block, Builder, CompareOp, Exit, Function, Inst, Label, Op, Scalar, Space, UnaryOp,
    Value, Values,
};

/// How many items are screened at a time. So few that a core screens the next stretch while it still
/// waits for this one's loads.
pub const STRETCH: u64 = 32;

/// The most screening loops, each for checks on what the checks before it allow to be loaded.
const MAX_SCREENS: usize = 3;

/// The longest kernel that is worth its copies.
const MAX_SIZE: usize = 400;

/// Whether the kernel has checks, and all of them can be evaluated ahead of its effects.
pub fn can_screen(function: &Function) -> bool {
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
        && screens(&function.body).len() <= MAX_SCREENS
}

fn is_check(inst: &Inst) -> bool {
    matches!(inst.op, Op::Check { .. })
}

/// The instructions whose checks each screen evaluates. Nothing in one depends on its own checks.
fn screens(body: &Block) -> Vec<Range<usize>> {
    let mut screens: Vec<Range<usize>> = Vec::new();
    let mut open = false;
    for (place, inst) in body.insts.iter().enumerate() {
        match (&inst.op, screens.last_mut()) {
            (Op::Check { .. }, Some(screen)) if open => screen.end = place + 1,
            (Op::Check { .. }, _) => {
                screens.push(place..place + 1);
                open = true;
            }
            (Op::Load { .. } | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..), _) => open = false,
            _ => {}
        }
    }
    screens
}

/// Runs the items of `row`. `checked` is `unlowered` with its checks lowered.
pub(super) fn run(
    b: &mut Builder<'_>,
    ids: &mut Ids<'_>,
    row: Tile<'_>,
    unlowered: &Block,
    checked: &Block,
) {
    let [first, end] = row.spans[0];
    let mut unchecked = unlowered.clone();
    unchecked.insts.retain(|inst| !is_check(inst));
    let index = ids.layout.index;
    let stretch = |b: &mut Builder<'_>, label: Label, from: &[Value]| {
        let stop = Exit::Break(label, Values::from_slice(from));
        let next = b.binary_with(BinaryOp::Add, from[0], STRETCH);
        let partial = b.compare(CompareOp::Gt, next, end);
        b.exit_if(partial, stop.clone());
        for screen in screens(unlowered) {
            let doubtful = may_fail(b, ids, row, from[0], unlowered, screen);
            b.exit_if(doubtful, stop.clone());
        }
        row.run_fixed(b, ids, from[0], STRETCH, &unchecked);
        Exit::Continue(label, Values::from_slice(&[next]))
    };
    let rest = b.repeat(&[first], &[index.into()], stretch)[0];
    row.run_rest(b, ids, rest, checked);
}

/// Whether an item of the stretch at `first` may fail a check in `screen`, given that none fails an
/// earlier one.
fn may_fail(
    b: &mut Builder<'_>,
    ids: &mut Ids<'_>,
    row: Tile<'_>,
    first: Value,
    unlowered: &Block,
    screen: Range<usize>,
) -> Value {
    let span = [0, STRETCH].map(|bound| b.constant(ids.layout.index, bound));
    let none = b.constant(Scalar::U32, 0);
    let turn = |b: &mut Builder<'_>, number: Value, doubts: &[Value]| {
        let position = b.binary(BinaryOp::Add, first, number);
        let place = row.at(b, position);
        let mut body = b.copy_block(unlowered, &mut FxHashMap::default());
        body.insts.truncate(screen.end);
        let body = ids.bind(b, &place, body);
        let own = body.insts.iter().rev().filter_map(condition);
        let count = unlowered.insts[screen].iter().filter_map(condition).count();
        let conditions: Values = own.take(count).collect();
        let computes = |inst: &Inst| !inst.results.is_empty();
        b.insts.extend(body.insts.into_iter().filter(computes));
        let add = |doubts: Value, holds: Value| {
            let sure = narrowed(b, holds).unwrap_or(holds);
            let doubt = b.unary(UnaryOp::Not, sure);
            let doubt = b.cast(Scalar::U32, doubt);
            b.binary(BinaryOp::Or, doubts, doubt)
        };
        Values::from_slice(&[conditions.into_iter().fold(doubts[0], add)])
    };
    let doubts = fold(b, span, 1, &[none], turn)[0];
    b.compare_with(CompareOp::Ne, doubts, 0)
}

fn condition(inst: &Inst) -> Option<Value> {
    match inst.op {
        Op::Check { holds, .. } => Some(holds),
        _ => None,
    }
}

/// A comparison in 32 bits that implies `holds`, if that is `index as usize < len` for an index of
/// at most 32 bits. A vector then holds twice as many, and they need no widening.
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
