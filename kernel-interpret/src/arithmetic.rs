//! Pure operations. Their meaning is [`eval`]'s; the commonest have a short cut on raw words.

use crate::InterpretError;
use crate::interpreter::Interpreter;
use crate::registers::Registers;
use lanefold_ir::{BinaryOp, CompareOp, Constant, Function, Inst, Op, Scalar, Value, eval};

/// `op` on the bits of two values of type `ty`, unless it traps.
pub(super) fn combine(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    let result = eval::binary(op, Constant::new(ty, a), Constant::new(ty, b))?;
    Some(result.bits)
}

impl Interpreter<'_, '_> {
    /// Runs a pure instruction.
    pub(super) fn compute(&mut self, inst: &Inst, items: &[usize]) -> Result<(), InterpretError> {
        let function = self.function;
        let result = inst.results[0];
        let ty = function.scalar(result);
        let uniform = self.registers.slot(result).mask == 0;
        let items = if uniform { &items[..1] } else { items };
        if short_cut(function, &mut self.registers, &inst.op, result, items) {
            return Ok(());
        }
        for &item in items {
            let operand = |value: Value| {
                Some(Constant {
                    ty: function.scalar(value),
                    bits: self.registers.get(value, item),
                })
            };
            let bits = match inst.op {
                Op::Param(param) => self.scalars[param.index()],
                Op::Builtin(builtin) => self.geometry.builtin(builtin, self.group, item),
                Op::Id(id) => {
                    let bits = self.geometry.id(id, self.group, &self.members, item);
                    bits.ok_or_else(|| {
                        InterpretError::Launch(format!("{id:?} is past the range's rank"))
                    })?
                }
                ref op => match eval::op(op, ty, operand) {
                    Some(constant) => constant.bits,
                    None => return Err(self.trap(inst, item)),
                },
            };
            self.registers.set(result, item, bits & ty.mask());
        }
        Ok(())
    }

    fn trap(&self, inst: &Inst, item: usize) -> InterpretError {
        let show = |&value: &Value| {
            Constant::new(self.function.scalar(value), self.registers.get(value, item)).to_string()
        };
        let operands: Vec<String> = inst.op.operands().iter().map(show).collect();
        let what = format!("traps in {:?} on {}", inst.op, operands.join(" and "));
        self.fault(inst.location, item, what)
    }
}

/// Runs `op` if it has a short cut. These loops call nothing, so they are quick unoptimised too.
fn short_cut(
    function: &Function,
    registers: &mut Registers,
    op: &Op,
    result: Value,
    items: &[usize],
) -> bool {
    let (a, b) = match *op {
        Op::Binary(_, a, b) | Op::Compare(_, a, b) => (a, b),
        Op::Cast(a) | Op::Bitcast(a) => (a, a),
        _ => return false,
    };
    let (from, to) = (function.scalar(a), function.scalar(result));
    let [a, b, result] = [a, b, result].map(|value| registers.slot(value));
    let words = &mut registers.words;
    let mask = to.mask();
    // Flipping the sign bit puts signed numbers in the order of their bits.
    let sign = u64::from(from.is_signed()) << (from.bits() - 1);
    let amount = u64::from(from.bits() - 1);
    macro_rules! each {
        (|$x:ident, $y:ident| $bits:expr) => {{
            let mut next = 0;
            while next < items.len() {
                let item = items[next];
                let $x = words[a.base + (item & a.mask)];
                let $y = words[b.base + (item & b.mask)];
                words[result.base + (item & result.mask)] = $bits as u64 & mask;
                next += 1;
            }
        }};
    }
    macro_rules! float {
        ($op:tt) => {
            if from == Scalar::F32 {
                each!(|x, y| (f32::from_bits(x as u32) $op f32::from_bits(y as u32)).to_bits())
            } else {
                each!(|x, y| (f64::from_bits(x) $op f64::from_bits(y)).to_bits())
            }
        };
    }
    match (op, from.is_float()) {
        (Op::Bitcast(_), _) => each!(|x, _y| x),
        (Op::Cast(_), false) if !to.is_float() => each!(|x, _y| (x ^ sign).wrapping_sub(sign)),
        (Op::Binary(BinaryOp::Add, ..), true) => float!(+),
        (Op::Binary(BinaryOp::Sub, ..), true) => float!(-),
        (Op::Binary(BinaryOp::Mul, ..), true) => float!(*),
        (Op::Binary(op, ..), false) => match op {
            BinaryOp::Add => each!(|x, y| x.wrapping_add(y)),
            BinaryOp::Sub => each!(|x, y| x.wrapping_sub(y)),
            BinaryOp::Mul => each!(|x, y| x.wrapping_mul(y)),
            BinaryOp::And => each!(|x, y| (x & y)),
            BinaryOp::Or => each!(|x, y| (x | y)),
            BinaryOp::Xor => each!(|x, y| (x ^ y)),
            BinaryOp::Shl => each!(|x, y| (x << (y & amount))),
            BinaryOp::Shr if sign == 0 => each!(|x, y| (x >> (y & amount))),
            _ => return false,
        },
        (Op::Compare(op, ..), false) => match op {
            CompareOp::Eq => each!(|x, y| (x == y)),
            CompareOp::Ne => each!(|x, y| (x != y)),
            CompareOp::Lt => each!(|x, y| (x ^ sign < y ^ sign)),
            CompareOp::Le => each!(|x, y| (x ^ sign <= y ^ sign)),
            CompareOp::Gt => each!(|x, y| (x ^ sign > y ^ sign)),
            CompareOp::Ge => each!(|x, y| (x ^ sign >= y ^ sign)),
        },
        _ => return false,
    }
    true
}
