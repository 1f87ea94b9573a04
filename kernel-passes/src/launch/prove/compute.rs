//! The transfer functions: what is known of a result, given what is known of its operands.
//!
//! ```text
//! %i: u64 = id global.index.0     ; 0..=99
//! %a: u64 = mul %i %four          ; 0..=396, and equal to 4 * %i
//! %b: u64 = div %a %eight         ; 0..=49, and %a - 8 * %b is in 0..=7
//! ```

use super::Prover;
use super::assume::opposite;
use super::interval::Interval;
use crate::launch::affine::Affine;
use lanefold_ir::MAX_RANK;
use lanefold_ir::{Axis, BinaryOp, Constant, Id, Op, Scalar, Space, UnaryOp, Value, eval};

/// An interval, and maybe a congruent affine expression.
type Bounds = (Interval, Option<Affine>);

/// The number of symbolic values for ids, two for each index. They are numbered after the
/// function's own values, and are followed by an iteration counter for each label.
pub(super) const ID_VALUES: usize = 2 * MAX_RANK;

impl Prover<'_> {
    /// Gives the values behind the ids their ranges.
    pub(super) fn define_ids(&mut self) {
        let items = self.items;
        for axis in 0..items.rank() {
            let [group, local] = self.id_values(axis);
            let members = self.tile(axis).min(items.extents[axis]);
            let groups = items.extents[axis].div_ceil(self.tile(axis));
            self.state.define(group, below(groups), None);
            self.state.define(local, below(members), None);
            let position = self.position(axis);
            self.state.constrain(position, below(items.extents[axis]));
        }
    }

    /// The group's and the local id along `axis`.
    fn id_values(&self, axis: usize) -> [Value; 2] {
        let first = self.function.values.len() + 2 * axis;
        [Value(first as u32), Value(first as u32 + 1)]
    }

    /// The group size along `axis`. A kernel that cannot see it is analysed as one group.
    fn tile(&self, axis: usize) -> u64 {
        match self.sees_groups {
            true => self.items.group[axis],
            false => self.items.extents[axis],
        }
    }

    /// The global id along `axis`, less the range's start.
    fn position(&self, axis: usize) -> Affine {
        let [group, local] = self.id_values(axis).map(Affine::of);
        let tile: i128 = self.tile(axis).into();
        local.plus(if self.sees_groups { tile } else { 0 }, &group)
    }

    fn id(&self, id: Id) -> Bounds {
        let items = self.items;
        if let Some(extent) = items.extent(id) {
            return constant(extent.into());
        }
        let (axis, extent): (Axis, fn(Axis) -> Id) = match id {
            Id::Global(axis) => (axis, Id::GlobalRange),
            Id::Local(axis) => (axis, Id::LocalRange),
            Id::Group(axis) => (axis, Id::GroupRange),
            Id::GroupMembers => {
                let most: u64 = items.group.iter().product();
                return (Interval::new(1, most.into()), None);
            }
            _ => return (Interval::of(Scalar::U64), None),
        };
        let count = |axis: Axis| items.extent(extent(axis)).expect("it is an extent");
        let along = |index: usize| match id {
            Id::Global(_) => self.position(index),
            Id::Group(_) => Affine::of(self.id_values(index)[0]),
            _ => Affine::of(self.id_values(index)[1]),
        };
        let affine = match axis {
            Axis::Index(index) => along(index.into()),
            Axis::Linear => items
                .pitches(|index| count(Axis::Index(index as u8)))
                .fold(Affine::default(), |sum, (index, pitch)| {
                    sum.plus(pitch.into(), &along(index))
                }),
        };
        let start = match id {
            Id::Global(Axis::Index(index)) => items.start[usize::from(index)].into(),
            _ => 0,
        };
        let range = Interval::new(start, start + i128::from(count(axis)) - 1);
        (range, Some(affine.offset(start)))
    }

    /// Defines the result of an operation that holds no block.
    pub(super) fn compute(&mut self, op: &Op, result: Value) {
        let ty = self.state.scalar(result);
        if ty.is_float() {
            return;
        }
        let unknown = (Interval::of(ty), None);
        let (range, affine) = match *op {
            Op::Const(value) => constant(value.to_int()),
            Op::Param(param) => match self.items.params[param.index()] {
                Some(bits) => constant(Constant::new(ty, bits).to_int()),
                None => match self.param_ranges.iter().find(|it| it.0 == param.index()) {
                    Some((_, all)) => (
                        Interval::new((*all.start()).into(), (*all.end()).into()),
                        None,
                    ),
                    None => unknown,
                },
            },
            Op::Id(id) => self.id(id),
            Op::Unary(UnaryOp::ToHalf, _) => (Interval::of(Scalar::U16), None),
            Op::Unary(op, a) => self.unary(op, ty, a),
            Op::Binary(op, a, b) => self.binary(op, ty, a, b),
            Op::Compare(op, a, b) if !self.state.scalar(a).is_float() => {
                let fails = self.can_relate(opposite(op), a, b);
                let holds = !fails || self.can_relate(op, a, b);
                (Interval::new((!fails).into(), holds.into()), None)
            }
            Op::Select(condition, yes, no) => self.select(condition, yes, no).unwrap_or(unknown),
            Op::Cast(a) | Op::Bitcast(a) if !self.state.scalar(a).is_float() => {
                let affine = match self.state.scalar(a).bits() < ty.bits() {
                    true => self.state.exact(a),
                    false => self.state.get(a).affine.clone(),
                };
                (self.state.range(a).wrap(ty), Some(affine))
            }
            Op::Load { memory, .. } => match &self.function[memory].space {
                Space::Constant { data, .. } => {
                    let each = |&bits: &u64| Interval::point(Constant::new(ty, bits).to_int());
                    let all = data.iter().map(each).reduce(Interval::join);
                    (all.unwrap_or(unknown.0), None)
                }
                _ => unknown,
            },
            _ => unknown,
        };
        self.state
            .define(result, range, affine.filter(|_| ty.is_int()));
        if ty.is_int() {
            self.learn(op, result);
        }
    }

    fn unary(&self, op: UnaryOp, ty: Scalar, a: Value) -> Bounds {
        let range = self.state.range(a);
        if let Some(known) = range.single() {
            let known = Constant::new(self.state.scalar(a), known as u64);
            return constant(eval::unary(op, known).to_int());
        }
        let minus = |offset: i128| {
            let range = Interval::new(offset - range.hi, offset - range.lo);
            let affine = self.state.get(a).affine.times(-1).offset(offset);
            (range.wrap(ty), Some(affine))
        };
        match op {
            UnaryOp::Neg => minus(0),
            UnaryOp::Not => minus(-1),
            UnaryOp::ReverseBits | UnaryOp::FromHalf | UnaryOp::ToHalf => (Interval::of(ty), None),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                let most = self.state.scalar(a).bits() - u32::from(range.lo > 0);
                let most = most + u32::from(range.lo > 0 && op == UnaryOp::CountOnes);
                (Interval::new(0, most.into()), None)
            }
        }
    }

    fn binary(&self, op: BinaryOp, ty: Scalar, a: Value, b: Value) -> Bounds {
        let (left, right) = (self.state.range(a), self.state.range(b));
        let (first, second) = (&self.state.get(a).affine, &self.state.get(b).affine);
        let known = |range: Interval| Some(Constant::new(ty, range.single()? as u64));
        let folded = known(left)
            .and_then(|left| eval::binary(op, left, known(right)?))
            .map(Constant::to_int);
        let affine = match (op, left.single(), right.single()) {
            (BinaryOp::Add, ..) => Some(first.clone().plus(1, second)),
            (BinaryOp::Sub, ..) => Some(first.clone().plus(-1, second)),
            (BinaryOp::Mul, _, Some(factor)) if second.terms.is_empty() || folded.is_none() => {
                Some(first.times(factor))
            }
            (BinaryOp::Mul, Some(factor), _) => Some(second.times(factor)),
            (BinaryOp::Shl, _, Some(amount)) => {
                Some(first.times(1 << (amount & i128::from(ty.bits() - 1))))
            }
            (BinaryOp::Min, ..) if left.hi < right.lo => Some(first.clone()),
            (BinaryOp::Min, ..) if right.hi < left.lo => Some(second.clone()),
            _ => folded.map(Affine::constant),
        };
        let range = folded.map_or_else(|| Interval::binary(op, ty, left, right), Interval::point);
        (range, affine)
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Option<Bounds> {
        let [first, second] = [(true, yes), (false, no)]
            .map(|(truth, arm)| self.supposing(condition, truth, |this| this.state.range(arm)));
        let only = |range: Interval, arm: Value| (range, Some(self.state.get(arm).affine.clone()));
        match (first, second) {
            (Some(first), Some(second)) => Some((first.join(second), None)),
            (Some(first), None) => Some(only(first, yes)),
            (None, second) => Some(only(second?, no)),
        }
    }

    /// Records the relations between its operands and a result that is not affine in them.
    fn learn(&mut self, op: &Op, result: Value) {
        let &Op::Binary(op, a, b) = op else { return };
        if self.state.get(result).affine != Affine::of(result) {
            return;
        }
        let natural = |value: Value| self.state.range(value).lo >= 0;
        let above: Interval = Interval::new(0, u64::MAX.into());
        let divisor = match (op, self.state.range(b).single()) {
            (BinaryOp::Div, Some(divisor @ 1..)) => Some(divisor),
            (BinaryOp::Shr, Some(amount @ 0..)) if amount < self.state.scalar(a).bits().into() => {
                Some(1 << amount)
            }
            _ => None,
        };
        // Each is an operand, a multiple of the result, and where the first less the second lies.
        let relations: &[(Value, i128, Interval)] = match (op, divisor) {
            (_, Some(divisor)) if natural(a) => &[(a, divisor, below(divisor as u64))],
            (BinaryOp::Min, _) => &[(a, 1, above), (b, 1, above)],
            (BinaryOp::Max, _) => {
                let under = Interval::new(-above.hi, 0);
                &[(a, 1, under), (b, 1, under)]
            }
            (BinaryOp::And | BinaryOp::Rem, _) if natural(a) && natural(b) => {
                let gap = Interval::new((op == BinaryOp::Rem).into(), above.hi);
                &[(a, 1, above), (b, 1, gap)]
            }
            _ => &[],
        };
        for &(operand, multiple, range) in relations {
            let affine = self
                .state
                .exact(operand)
                .plus(-multiple, &Affine::of(result));
            self.state.constrain(affine, range);
        }
    }
}

fn constant(value: i128) -> Bounds {
    (Interval::point(value), Some(Affine::constant(value)))
}

fn below(count: u64) -> Interval {
    Interval::new(0, i128::from(count) - 1)
}
