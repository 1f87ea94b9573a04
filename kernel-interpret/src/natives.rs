//! A driver's group instructions, as strict as the strictest driver, to test passes with no driver.

use crate::arithmetic::combine;
use crate::collectives::{find, runs};
use crate::interpreter::Interpreter;
use crate::{InterpretError, POISON};
use lanefold_ir::{BinaryOp, Constant, Inst, Scalar, Value};
use lanefold_ir::{LaneSpan, Native};

impl Interpreter<'_, '_> {
    pub(super) fn native(
        &mut self,
        inst: &Inst,
        native: Native,
        operands: &[Value],
        items: &[usize],
    ) -> Result<(), InterpretError> {
        if native == Native::GroupBarrier {
            self.require_all(inst, native, items, self.geometry.items)?;
            self.group_barrier(inst.location, items);
            return Ok(());
        }
        let width = self.geometry.native_width;
        for lanes in runs(items, width) {
            let ballot = |interpreter: &Self| interpreter.ballot(operands[0], lanes, width);
            match native {
                Native::GroupBarrier | Native::SubgroupBarrier => {
                    self.require_all(inst, native, lanes, width)?;
                    self.lane_barrier(lanes);
                }
                Native::Matrix(_) => return Err(InterpretError::not_plain()),
                Native::Ballot => self.give(inst, lanes, &[ballot(self)]),
                Native::Any => self.give(inst, lanes, &[(ballot(self) != 0).into()]),
                Native::Shuffle | Native::ShuffleXor => {
                    let poison = POISON & self.function.scalar(operands[0]).mask();
                    for &item in lanes {
                        let mut lane = self.registers.get(operands[1], item);
                        if native == Native::ShuffleXor {
                            lane ^= (item % width) as u64;
                        }
                        let read = |source: usize| self.registers.get(operands[0], source);
                        let bits = find(lanes, width, lane).map_or(poison, read);
                        self.give(inst, &[item], &[bits]);
                    }
                }
                Native::Combine { op, span } => {
                    self.require_all(inst, native, lanes, width)?;
                    self.combine_lanes(inst, op, span, operands[0], lanes)?;
                }
            }
        }
        Ok(())
    }

    /// Requires `items` to be the whole of their aligned run of `length`.
    fn require_all(
        &self,
        inst: &Inst,
        native: Native,
        items: &[usize],
        length: usize,
    ) -> Result<(), InterpretError> {
        let first = items[0] / length * length;
        let all = length.min(self.geometry.items - first);
        if items.len() == all {
            return Ok(());
        }
        let what = format!(
            "is one of only {} of {all} at a native {native:?}",
            items.len()
        );
        Err(self.fault(inst.location, items[0], what))
    }

    fn combine_lanes(
        &mut self,
        inst: &Inst,
        op: BinaryOp,
        span: LaneSpan,
        value: Value,
        lanes: &[usize],
    ) -> Result<(), InterpretError> {
        let ty = self.function.scalar(value);
        let width = self.geometry.native_width;
        let length = match span {
            LaneSpan::Cluster(length) => length as usize,
            _ => width,
        };
        let (Some(identity), true) = (identity(op, ty), (1..=width).contains(&length)) else {
            let what = format!("combines by {op:?} over {span:?} in a subgroup of {width}");
            return Err(self.fault(inst.location, lanes[0], what));
        };
        for run in runs(lanes, length) {
            let mut total = None;
            for &item in run {
                let (before, own) = (total, self.registers.get(value, item));
                total = before.map_or(Some(own), |before| combine(op, ty, before, own));
                let scanned = if span == LaneSpan::Exclusive {
                    before
                } else {
                    total
                };
                self.give(inst, &[item], &[scanned.unwrap_or(identity)]);
            }
            if matches!(span, LaneSpan::Reduce | LaneSpan::Cluster(_)) {
                self.give(inst, run, &[total.unwrap_or(identity)]);
            }
        }
        Ok(())
    }
}

/// What an exclusive scan by `op` starts from.
fn identity(op: BinaryOp, ty: Scalar) -> Option<u64> {
    let number = |float: f64, int: i128| match ty.is_float() {
        true => Constant::float(ty, float).bits,
        false => int as u64 & ty.mask(),
    };
    match op {
        BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor => Some(0),
        BinaryOp::Mul => Some(number(1.0, 1)),
        BinaryOp::Min => Some(number(f64::INFINITY, ty.range().1)),
        BinaryOp::Max => Some(number(f64::NEG_INFINITY, ty.range().0)),
        BinaryOp::And => Some(ty.mask()),
        _ => None,
    }
}
