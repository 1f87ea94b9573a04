//! Finds how integers depend on the lane, to recognise the subgroup ids and lanes that kernels
//! compute from a local or global id.
//!
//! A division by the subgroup size drops the lane, and a remainder keeps only the lane. With
//! subgroups of 32 that follow the local ids:
//!
//! ```text
//! %i: u32 = builtin local_id.0   ; consecutive across the lanes
//! %g: u32 = shr %i %five         ; uniform in the subgroup
//! %l: u32 = and %i %thirty_one   ; the lane: `use_lane_builtin` makes it `builtin lane`
//! ```

use super::GroupConfig;
use lanefold_ir::Builtin;
use lanefold_ir::target::Dialect;
use lanefold_ir::{
    Axis, BinaryOp, Block, CollectiveOp, Constant, Function, Id, Op, Scalar, Team, Value, Values,
};

/// How a value depends on the lane, for subgroups of S lanes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum LaneDependence {
    #[default]
    Unknown,
    /// It is the same in all lanes.
    Uniform,
    /// It is the same in all lanes, and a multiple of S.
    Multiple,
    /// It is such a multiple plus the lane.
    Consecutive,
    /// It is the result of a ballot of the kernel's subgroup.
    Ballot,
}

/// Takes each lane from the driver's own built-in, whose value a vectoriser knows.
pub fn use_lane_builtin(function: &mut Function, config: &GroupConfig) {
    let Some(size) = config.native().map(u64::from) else {
        return;
    };
    let constants = super::constants(function, &function.body);
    let facts = LaneFacts::of(function, &function.body, &constants, config);
    function.rewrite(|b, mut inst| {
        if let Op::Binary(op, id, by) = &mut inst.op
            && let (true, Some(by)) = (facts.is_consecutive(*id), constants[by.index()])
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

pub(super) struct LaneFacts(Vec<LaneDependence>);

impl LaneFacts {
    pub fn of(
        function: &Function,
        body: &Block,
        constants: &[Option<Constant>],
        config: &GroupConfig,
    ) -> Self {
        let mut facts = Self(vec![LaneDependence::Unknown; function.values.len()]);
        body.visit(&mut |inst| {
            let [result] = inst.results[..] else { return };
            facts.0[result.index()] = match (&inst.op, config.native()) {
                (Op::Collective(collective), _) => match (collective.team, &collective.op) {
                    (Team::Subgroup, CollectiveOp::Ballot(_)) => LaneDependence::Ballot,
                    _ => LaneDependence::Unknown,
                },
                (op, Some(size)) if function.scalar(result).is_unsigned() => {
                    facts.dependence(op, constants, size.into(), config.dialect)
                }
                _ => LaneDependence::Unknown,
            };
        });
        facts
    }

    pub fn is_consecutive(&self, value: Value) -> bool {
        self.0[value.index()] == LaneDependence::Consecutive
    }

    pub fn ignores_lane(&self, value: Value) -> bool {
        matches!(
            self.0[value.index()],
            LaneDependence::Uniform | LaneDependence::Multiple
        )
    }

    pub fn is_ballot(&self, value: Value) -> bool {
        self.0[value.index()] == LaneDependence::Ballot
    }

    fn dependence(
        &self,
        op: &Op,
        constants: &[Option<Constant>],
        size: u64,
        dialect: Dialect,
    ) -> LaneDependence {
        use BinaryOp as B;
        use LaneDependence::{Consecutive, Multiple, Uniform, Unknown};
        match *op {
            Op::Const(constant) if constant.bits.is_multiple_of(size) => Multiple,
            Op::Const(_) | Op::Param(_) => Uniform,
            Op::Builtin(Builtin::Lane) | Op::Id(Id::Local(Axis::Linear)) => Consecutive,
            Op::Id(id) if id.is_uniform() || matches!(id, Id::Group(_)) => Uniform,
            Op::Builtin(Builtin::LocalId(0) | Builtin::GlobalId(0)) => {
                match dialect.capabilities().lanes_follow_local_ids {
                    true => Consecutive,
                    false => Unknown,
                }
            }
            Op::Builtin(Builtin::LocalId(_) | Builtin::GlobalId(_)) => Unknown,
            Op::Builtin(_) => Uniform,
            Op::Cast(a) if self.ignores_lane(a) || self.is_consecutive(a) => self.0[a.index()],
            Op::Binary(op, a, b) => {
                let right = constants[b.index()].map(|c| c.bits);
                let drops_lane = |shift: u64| shift < 8 && 1 << shift >= size;
                match (op, self.0[a.index()], self.0[b.index()]) {
                    (B::Add | B::Or, Consecutive, Multiple) => Consecutive,
                    (B::Add | B::Or, Multiple, Consecutive) => Consecutive,
                    (B::Add | B::Or, Multiple, Multiple) => Multiple,
                    (B::Mul, Uniform | Multiple, Multiple) | (B::Mul, Multiple, Uniform) => {
                        Multiple
                    }
                    (B::Shl, Uniform | Multiple, _) if right.is_some_and(drops_lane) => Multiple,
                    (B::Shr, Consecutive, _) if right.is_some_and(drops_lane) => Uniform,
                    (B::Div, Consecutive, Multiple) if right.is_some_and(|n| n != 0) => Uniform,
                    (B::And, Consecutive, Multiple) => Multiple,
                    (B::Add | B::Sub | B::Mul, Uniform | Multiple, Uniform | Multiple) => Uniform,
                    _ => Unknown,
                }
            }
            _ => Unknown,
        }
    }
}
