//! Recognises a subgroup's id and a lane, which kernels compute from a local or global id: by a
//! division that drops the lane, and by a remainder that keeps only the lane.

use super::Machine;
use lanefold_ir::Builtin;
use lanefold_ir::target::Dialect;
use lanefold_ir::{
    BinaryOp, Block, CollectiveOp, Constant, Function, Op, Scalar, Team, Value, Values,
};

/// How a value depends on the lane, for subgroups of S lanes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Form {
    #[default]
    Unknown,
    /// It is the same in all lanes.
    Same,
    /// It is the same in all lanes, and a multiple of S.
    Multiple,
    /// It is such a multiple plus the lane.
    Counting,
    /// It is the result of a ballot of the kernel's subgroup.
    Ballot,
}

/// Takes each lane from the driver's own built-in, whose value a vectoriser knows.
pub fn name_lanes(function: &mut Function, machine: &Machine) {
    let Some(size) = machine.native().map(u64::from) else {
        return;
    };
    let constants = super::constants(function, &function.body);
    let facts = LaneFacts::of(function, &function.body, &constants, machine);
    function.rewrite(|b, mut inst| {
        if let Op::Binary(op, id, by) = &mut inst.op
            && let (true, Some(by)) = (facts.counts_lanes(*id), constants[by.index()])
            && match op {
                BinaryOp::And => by.bits < size,
                BinaryOp::Rem => size.is_multiple_of(by.bits),
                _ => false,
            }
        {
            let lane = b.value(Scalar::U32, Op::Builtin(Builtin::Lane));
            *id = b.cast(by.ty, lane);
            if by.bits + u64::from(*op == BinaryOp::And) == size {
                return Some(Values::from_slice(&[*id]));
            }
        }
        b.insts.push(inst);
        None
    });
}

pub(super) struct LaneFacts(Vec<Form>);

impl LaneFacts {
    pub fn of(
        function: &Function,
        body: &Block,
        constants: &[Option<Constant>],
        machine: &Machine,
    ) -> Self {
        let mut facts = Self(vec![Form::Unknown; function.values.len()]);
        body.visit(&mut |inst| {
            let [result] = inst.results[..] else { return };
            facts.0[result.index()] = match (&inst.op, machine.native()) {
                (Op::Collective(collective), _) => match (collective.team, &collective.op) {
                    (Team::Subgroup, CollectiveOp::Ballot(_)) => Form::Ballot,
                    _ => Form::Unknown,
                },
                (op, Some(size)) if function.scalar(result).is_unsigned() => {
                    facts.form(op, constants, size.into(), machine.dialect)
                }
                _ => Form::Unknown,
            };
        });
        facts
    }

    pub fn counts_lanes(&self, value: Value) -> bool {
        self.0[value.index()] == Form::Counting
    }

    pub fn ignores_lane(&self, value: Value) -> bool {
        matches!(self.0[value.index()], Form::Same | Form::Multiple)
    }

    pub fn is_ballot(&self, value: Value) -> bool {
        self.0[value.index()] == Form::Ballot
    }

    fn form(&self, op: &Op, constants: &[Option<Constant>], size: u64, dialect: Dialect) -> Form {
        use BinaryOp as B;
        use Form::{Counting, Multiple, Same, Unknown};
        match *op {
            Op::Const(constant) if constant.bits.is_multiple_of(size) => Multiple,
            Op::Const(_) | Op::Param(_) => Same,
            Op::Builtin(Builtin::Lane) => Counting,
            Op::Builtin(Builtin::LocalId(0) | Builtin::GlobalId(0)) => {
                match dialect.capabilities().lanes_follow_local_ids {
                    true => Counting,
                    false => Unknown,
                }
            }
            Op::Builtin(Builtin::LocalId(_) | Builtin::GlobalId(_)) => Unknown,
            Op::Builtin(_) => Same,
            Op::Cast(a) if self.ignores_lane(a) || self.counts_lanes(a) => self.0[a.index()],
            Op::Binary(op, a, b) => {
                let right = constants[b.index()].map(|c| c.bits);
                let drops_lane = |shift: u64| shift < 8 && 1 << shift >= size;
                match (op, self.0[a.index()], self.0[b.index()]) {
                    (B::Add | B::Or, Counting, Multiple) => Counting,
                    (B::Add | B::Or, Multiple, Counting) => Counting,
                    (B::Add | B::Or, Multiple, Multiple) => Multiple,
                    (B::Mul, Same | Multiple, Multiple) | (B::Mul, Multiple, Same) => Multiple,
                    (B::Shl, Same | Multiple, _) if right.is_some_and(drops_lane) => Multiple,
                    (B::Shr, Counting, _) if right.is_some_and(drops_lane) => Same,
                    (B::Div, Counting, Multiple) if right.is_some_and(|n| n != 0) => Same,
                    (B::And, Counting, Multiple) => Multiple,
                    (B::Add | B::Sub | B::Mul, Same | Multiple, Same | Multiple) => Same,
                    _ => Unknown,
                }
            }
            _ => Unknown,
        }
    }
}
