//! Says how far an instruction of a loop's body may be moved, for the passes that move them.

use rustc_hash::FxHashSet;

use lanefold_ir::{BinaryOp, Block, Constant, Exit, Function, Inst, Label, Op, Value, Values};

/// What keeps an instruction in its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mobility {
    /// Nothing but its inputs.
    Free,
    /// It has no effect, but is safe only behind the exits and checks before it. It reads read-only
    /// memory, or divides.
    Guarded,
    /// It leaves the loop if this condition holds, and otherwise does nothing.
    Exit(Value),
    /// It is a check of this condition.
    Check(Value),
    /// It has an effect, or reads memory that may change. Control comes out of it.
    Fixed,
    /// The same, but it holds a check.
    MayFail,
    /// Control may not come out of it, or it involves other items.
    Barrier,
}

/// Classifies an instruction of the loop `label`, in a simplified function that has `constants`.
pub(super) fn mobility(
    function: &Function,
    constants: &[Option<Constant>],
    label: Label,
    inst: &Inst,
) -> Mobility {
    let is_safe_divisor = |divisor: Value| {
        let constant = constants.get(divisor.index()).copied().flatten();
        function.scalar(divisor).is_float() || constant.is_some_and(|it| it.to_int() > 0)
    };
    match &inst.op {
        &Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if !is_safe_divisor(by) => {
            Mobility::Guarded
        }
        op if op.is_pure() => Mobility::Free,
        Op::Load { memory, .. } if function[*memory].space.is_read_only() => Mobility::Guarded,
        &Op::Check { holds, .. } => Mobility::Check(holds),
        Op::Atomic { order, .. } if order.acquires() || order.releases() => Mobility::Barrier,
        Op::Load { .. } | Op::Store { .. } | Op::Atomic { .. } => Mobility::Fixed,
        Op::If {
            condition,
            then,
            otherwise,
        } => {
            let yields = |arm: &Block| matches!(arm.exit, Exit::Yield(_));
            let mut repeats = false;
            then.visit_blocks(&mut |block| {
                repeats |= matches!(block.exit, Exit::Continue(to, _) if to == label);
            });
            if !yields(then) && !repeats && yields(otherwise) {
                let is_idle = otherwise.insts.is_empty() && inst.results.is_empty();
                return if is_idle {
                    Mobility::Exit(*condition)
                } else {
                    Mobility::Barrier
                };
            }
            if !yields(then) || !yields(otherwise) {
                return Mobility::Barrier;
            }
            let nested = then.insts.iter().chain(&otherwise.insts);
            let ranks = [
                Mobility::Free,
                Mobility::Guarded,
                Mobility::Fixed,
                Mobility::MayFail,
            ];
            let rank = |inst: &Inst| match mobility(function, constants, label, inst) {
                Mobility::Check(_) => Some(ranks.len() - 1),
                own => ranks.iter().position(|&rank| rank == own),
            };
            let most = nested
                .map(rank)
                .try_fold(0, |most, rank| Some(rank?.max(most)));
            most.map_or(Mobility::Barrier, |most| ranks[most])
        }
        _ => Mobility::Barrier,
    }
}

/// The values that `inst` uses, in its nested blocks too, and does not define.
pub(crate) fn inputs(inst: &Inst) -> Values {
    let mut used = inst.op.operands();
    for block in inst.op.blocks() {
        let own = definitions(block);
        block.visit_blocks(&mut |block| {
            let operands = block.insts.iter().flat_map(|inst| inst.op.operands());
            let all = operands.chain(block.exit.values().iter().copied());
            used.extend(all.filter(|value| !own.contains(value)));
        });
    }
    used
}

/// The values that `block` defines, in its nested blocks too.
pub(super) fn definitions(block: &Block) -> FxHashSet<Value> {
    let mut defined = FxHashSet::default();
    block.visit_blocks(&mut |block| {
        defined.extend(&block.params);
        defined.extend(block.insts.iter().flat_map(|inst| &inst.results));
    });
    defined
}

/// Whether `test` holds for `inst`, or for anything nested in it.
pub(crate) fn contains(inst: &Inst, test: impl Fn(&Op) -> bool) -> bool {
    let nested = |block: &&Block| block.any(&mut |inst| test(&inst.op));
    test(&inst.op) || inst.op.blocks().iter().any(nested)
}
