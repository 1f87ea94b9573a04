//! Turns a `break` out of a scope into plain branches, where no code has to be copied.
//!
//! Most scopes come from the `return`s of inlined functions. The code that follows a conditional
//! `break` moves into the other arm, and the `break` becomes a `yield`. Value numbering then
//! inlines the scope, and can often turn the branch into a `Select`.
//!
//! ```text
//! %r: u32 = scope L0 {        =>  %r: u32 = scope L0 {
//!   if %none {                      %s: u32 = if %none {
//!     break L0 %zero                  yield %zero
//!   }                               } else {
//!   %less: u32 = sub %n %one          %less: u32 = sub %n %one
//!   yield %less                       yield %less
//! }                                 }
//!                                   yield %s
//!                                 }
//! ```

use lanefold_ir::{Block, Exit, Function, Inst, Label, Op, Type, Value, Values};

/// How much deeper this may nest a scope's code.
const DEPTH: usize = 16;

/// Rewrites each scope that qualifies, so that no exit names it and value numbering inlines it.
pub(super) fn remove(function: &mut Function) {
    let mut body = function.take_body();
    body.visit_blocks_mut(&mut |block| {
        for inst in &mut block.insts {
            if let Op::Scope { label, body } = &mut inst.op
                && can_nest(&body.insts, *label, &mut { DEPTH })
            {
                let types: Vec<Type> = inst.results.iter().map(|&v| function.ty(v)).collect();
                nest(function, body, *label, &types);
            }
        }
    });
    function.body = body;
}

/// Whether an exit in `block`, or nested in it, passes `test`.
pub(super) fn has_exit(block: &Block, test: &impl Fn(&Exit) -> bool) -> bool {
    let nested = |inst: &Inst| inst.op.blocks().iter().any(|b| has_exit(b, test));
    test(&block.exit) || block.insts.iter().any(nested)
}

fn first_break(insts: &[Inst], label: Label) -> Option<usize> {
    let breaks = |exit: &Exit| matches!(exit, Exit::Break(target, _) if *target == label);
    insts
        .iter()
        .position(|inst| inst.op.blocks().iter().any(|b| has_exit(b, &breaks)))
}

fn yields(block: &Block) -> bool {
    matches!(block.exit, Exit::Yield(_))
}

/// Whether the breaks to `label` can be removed without copying code. At most one arm of an `If`
/// that holds a break may fall through, unless nothing follows the `If`.
fn can_nest(insts: &[Inst], label: Label, depth: &mut usize) -> bool {
    let Some(at) = first_break(insts, label) else {
        return true;
    };
    let (
        Op::If {
            then, otherwise, ..
        },
        rest,
    ) = (&insts[at].op, &insts[at + 1..])
    else {
        return false;
    };
    if *depth == 0 || (yields(then) && yields(otherwise) && !rest.is_empty()) {
        return false;
    }
    *depth -= 1;
    // The rest joins the end of an arm, where it would follow that arm's own breaks.
    let arm_can = |arm: &Block, depth: &mut usize| match yields(arm) && !rest.is_empty() {
        true => first_break(&arm.insts, label).is_none(),
        false => can_nest(&arm.insts, label, depth),
    };
    arm_can(then, depth) && arm_can(otherwise, depth) && can_nest(rest, label, depth)
}

/// Makes `block`, whose yield gives the scope's results, yield in place of each break.
fn nest(function: &mut Function, block: &mut Block, label: Label, types: &[Type]) {
    if let Exit::Break(target, values) = &mut block.exit
        && *target == label
    {
        block.exit = Exit::Yield(std::mem::take(values));
    }
    let Some(at) = first_break(&block.insts, label) else {
        return;
    };
    let mut rest = block.insts.split_off(at + 1);
    let results: Values = types.iter().map(|&ty| function.add_value(ty)).collect();
    let exit = std::mem::replace(&mut block.exit, Exit::Yield(results.clone()));
    let branch = &mut block.insts[at];
    let old_results = std::mem::replace(&mut branch.results, results);
    for arm in branch.op.blocks_mut() {
        if let Exit::Yield(values) = &arm.exit {
            let mut tail = Block::empty(exit.clone());
            tail.insts = std::mem::take(&mut rest);
            if !values.is_empty() {
                let place = |value: Value| old_results.iter().position(|&old| old == value);
                tail.map_uses(&mut |value| place(value).map_or(value, |at| values[at]));
            }
            arm.insts.append(&mut tail.insts);
            arm.exit = tail.exit;
        }
        nest(function, arm, label, types);
    }
}
