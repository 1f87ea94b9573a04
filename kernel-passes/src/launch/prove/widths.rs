//! Uses the proof's bounds to compute in 32 bits, and to subtract in place of a remainder.
//!
//! The low half of a sum or a product needs only the low halves of its operands, so
//! [`narrow_integers`](crate::launch::narrow_integers) narrows those with no proof. A comparison, a
//! division, a minimum or a conversion to a float needs the whole of each operand. Where the proof
//! shows that an operand fits 32 bits, it is truncated there, and its high half is left with no use.
//!
//! ```text
//! %more: bool = lt %i %n  =>  %i32: u32 = cast %i
//!                             %n32: u32 = cast %n
//!                             %more: bool = lt %i32 %n32
//! ```
//!
//! A bound holds only where its instruction runs. It is therefore written into the code at once,
//! before another pass can move that instruction.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Prover;
use super::interval::Interval;
use crate::launch::Slice;
use lanefold_ir::{BinaryOp, Builder, CompareOp, Function, Inst, Op, Scalar, SiteId, Value};

/// The operations that are worth doing in 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrowing {
    /// None.
    Nothing,
    /// Divisions and conversions to floats, for a processor with 64-bit registers.
    Costly,
    /// All of them.
    All,
}

/// What may be proved of one operand.
#[derive(Clone, Copy)]
enum Bound {
    /// It is a `u32`, widened.
    Unsigned,
    /// It is an `i32` other than `MIN`, widened.
    Signed,
    /// It is a dividend, above minus its positive divisor and below twice that.
    NearDivisor,
}

const BOUNDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Name {
    Result(Value),
    Check(SiteId),
}

/// The instructions whose operands' bounds are wanted, each with the number of its first bound.
#[derive(Clone, Debug, Default)]
pub(super) struct Widths {
    first: FxHashMap<Name, usize>,
    /// How many bounds there are in all.
    pub count: usize,
}

fn name(inst: &Inst) -> Option<Name> {
    match inst.op {
        Op::Check { site, .. } => Some(Name::Check(site)),
        _ => inst.results.first().map(|&result| Name::Result(result)),
    }
}

fn is_wide(ty: Scalar) -> bool {
    matches!(ty, Scalar::U64 | Scalar::I64)
}

impl Widths {
    /// Takes a kernel in which each check has a site of its own.
    pub fn of(function: &Function, slice: &Slice, narrowing: Narrowing) -> Self {
        use BinaryOp as B;
        let mut widths = Self::default();
        if narrowing == Narrowing::Nothing {
            return widths;
        }
        let (constants, all) = (function.constants(), narrowing == Narrowing::All);
        let wide = |value: &Value| is_wide(function.scalar(*value));
        function.body.visit(&mut |inst| {
            let is_wanted = match &inst.op {
                Op::Binary(B::Div | B::Rem, a, b) => {
                    let ty = function.scalar(*a);
                    wide(a) || ty.is_int() && ty.bits() == 32 && constants[b.index()].is_none()
                }
                Op::Cast(a) => wide(a) && function.scalar(inst.results[0]).is_float(),
                Op::Compare(_, a, _) | Op::Binary(B::Min | B::Max, a, _) => all && wide(a),
                // Outside the slice a shift is mostly part of a hash, whose bounds are accidents.
                Op::Binary(B::Shr, a, by) => {
                    let is_short = constants[by.index()].is_some_and(|by| by.bits < 32);
                    all && wide(a) && is_short && slice.has(inst.results[0])
                }
                Op::Check { args, .. } => all && args.iter().any(wide),
                _ => false,
            };
            if is_wanted && let Some(name) = name(inst) {
                widths.first.insert(name, widths.count);
                widths.count += BOUNDS * inst.op.operands().len();
            }
        });
        widths
    }

    /// The number of the first bound of `inst`, if it has any.
    fn first(&self, inst: &Inst) -> Option<usize> {
        self.first.get(&name(inst)?).copied()
    }

    /// Rewrites the instructions, given which bounds hold.
    pub fn apply(&self, function: &mut Function, proved: &[bool]) {
        if !proved.contains(&true) {
            return;
        }
        let constants = function.constants();
        function.rewrite(|b, mut inst| {
            if let Some(first) = self.first(&inst) {
                let holds = |operand: usize, bound: Bound| {
                    proved[first + BOUNDS * operand + bound as usize]
                };
                let wraps_once = holds(0, Bound::NearDivisor)
                    && matches!(inst.op, Op::Binary(_, _, by) if constants[by.index()].is_none());
                if let Some(value) = narrow(b, &mut inst, holds, wraps_once) {
                    return Some(smallvec![value]);
                }
            }
            b.insts.push(inst);
            None
        });
    }
}

/// Appends what replaces `inst`, or else changes its operands.
fn narrow(
    b: &mut Builder<'_>,
    inst: &mut Inst,
    holds: impl Fn(usize, Bound) -> bool,
    wraps_once: bool,
) -> Option<Value> {
    let operands = inst.op.operands();
    let all = |bound: Bound| (0..operands.len()).all(|operand| holds(operand, bound));
    let own = b.scalar(operands[0]);
    // Sign extension keeps the order of unsigned numbers too, but not their quotients.
    let orders = matches!(
        inst.op,
        Op::Compare(..) | Op::Binary(BinaryOp::Min | BinaryOp::Max, ..)
    );
    // The type to compute in, and the one that the result is extended from.
    let (inner, extended) = match inst.op {
        Op::Check { .. } => (own, own),
        _ if all(Bound::Unsigned) => (Scalar::U32, Scalar::U32),
        _ if all(Bound::Signed) && own.is_signed() => (Scalar::I32, Scalar::I32),
        _ if all(Bound::Signed) && orders => (Scalar::U32, Scalar::I32),
        _ => (own, own),
    };
    let mut operand = 0;
    inst.op.for_each_operand_mut(|value| {
        let ty = b.scalar(*value);
        let low = match (
            holds(operand, Bound::Unsigned),
            holds(operand, Bound::Signed),
        ) {
            _ if inner != own => inner,
            (true, _) if is_wide(ty) => Scalar::U32,
            (_, true) if is_wide(ty) => Scalar::I32,
            _ => ty,
        };
        let low = b.cast(low, *value);
        *value = if inner == own { b.cast(ty, low) } else { low };
        operand += 1;
    });
    let Op::Binary(op, x, y) = inst.op else {
        return None;
    };
    let result = if wraps_once {
        let (is_past, less) = (
            b.compare(CompareOp::Ge, x, y),
            b.binary(BinaryOp::Sub, x, y),
        );
        b.select(is_past, less, x)
    } else {
        b.binary(op, x, y)
    };
    let result = b.cast(extended, result);
    Some(b.cast(own, result))
}

impl Prover<'_> {
    /// Notes the bounds that the operands of `inst` break here.
    pub(super) fn measure_operands(&mut self, inst: &Inst) {
        let Some(first) = self.widths.first(inst) else {
            return;
        };
        let signed = Interval::new(-i128::from(i32::MAX), i32::MAX.into());
        let mut holding: SmallVec<[bool; 8]> = SmallVec::new();
        for operand in inst.op.operands() {
            let range = self.state.range(operand);
            // An unsigned number that may have wrapped below 0 has its type's whole range.
            let unwrapped = (self.state.bound(&self.state.get(operand).affine, 1))
                .filter(|_| is_wide(self.state.scalar(operand)));
            holding.extend([
                range.within(Interval::of(Scalar::U32)),
                range.within(signed) || unwrapped.is_some_and(|it| it.within(signed)),
                false,
            ]);
        }
        if let Op::Binary(BinaryOp::Rem, a, b) = inst.op {
            let (a, least) = (self.state.range(a), self.state.range(b).lo);
            holding[Bound::NearDivisor as usize] = -least < a.lo && a.hi < 2 * least;
        }
        let start = self.may_fail.len() - self.widths.count + first;
        for (may_fail, holds) in self.may_fail[start..].iter_mut().zip(holding) {
            *may_fail |= !holds;
        }
    }
}
