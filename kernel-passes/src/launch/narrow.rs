//! Index narrowing: computes indices in 32 bits, which is what a GPU's registers hold.
//!
//! An index that is used is in bounds. In a memory of at most 2^32 elements it therefore equals its
//! own low half, and the low half of a sum or a product needs only the low halves of the operands.
//! So this is exact whatever wraps on the way, and needs no proof.
//!
//! ```text
//! %a: u64 = mul %i %n   =>  %i32: u32 = cast %i
//! %b: u64 = add %a %j       %n32: u32 = cast %n
//! %x: f32 = load @x %b      %a: u32 = mul %i32 %n32
//!                           %j32: u32 = cast %j
//!                           %b: u32 = add %a %j32
//!                           %x: f32 = load @x %b
//! ```
//!
//! The 64-bit instructions stay for their other users, such as checks, and are removed as dead code
//! if there are none.

use rustc_hash::FxHashMap;

use lanefold_ir::{BinaryOp, Builder, Function, Op, Scalar, Space, Value};

/// Narrows the indices into every memory, but into buffers only if `buffers`.
pub fn narrow_indices(function: &mut Function, buffers: bool) {
    // Each 64-bit value whose low half is cheap to compute gets a 32-bit copy. Dead code
    // elimination drops the copies that go unused.
    let mut constants: FxHashMap<Value, u64> = FxHashMap::default();
    let mut narrowable = Vec::new();
    function.body.visit(&mut |inst| {
        use BinaryOp as B;
        let [result] = inst.results[..] else { return };
        if !matches!(function.scalar(result), Scalar::U64 | Scalar::I64) {
            return;
        }
        let cheap = match inst.op {
            Op::Const(constant) => constants.insert(result, constant.bits).is_none(),
            Op::Binary(B::Add | B::Sub | B::Mul | B::And | B::Or | B::Xor, ..) => true,
            Op::Binary(B::Shl, _, by) => constants.get(&by).is_some_and(|&by| by < 32),
            Op::Select(..) => true,
            Op::Cast(from) => !function.scalar(from).is_float(),
            _ => false,
        };
        narrowable.extend(cheap.then_some(result));
    });
    let low_half = |value: Value| (value, function.add_value(Scalar::U32));
    let low_halves: FxHashMap<Value, Value> = narrowable.into_iter().map(low_half).collect();
    let low = |b: &mut Builder<'_>, value: Value| match low_halves.get(&value) {
        Some(&low_half) => low_half,
        None => b.cast(Scalar::U32, value),
    };
    function.rewrite(|b, mut inst| {
        if let Op::Load { memory, index, .. }
        | Op::Store { memory, index, .. }
        | Op::Atomic { memory, index, .. } = &mut inst.op
            && (buffers || !matches!(b.function[*memory].space, Space::Global { .. }))
        {
            *index = low(b, *index);
        }
        if let Some(&low_half) = inst.results.first().and_then(|own| low_halves.get(own)) {
            let op = match inst.op {
                Op::Binary(op, x, y) => Op::Binary(op, low(b, x), low(b, y)),
                Op::Select(condition, x, y) => Op::Select(condition, low(b, x), low(b, y)),
                Op::Cast(from) => Op::Cast(low(b, from)),
                _ => Op::Const(lanefold_ir::Constant::new(
                    Scalar::U32,
                    constants[&inst.results[0]],
                )),
            };
            b.define([low_half].into_iter().collect(), op);
        }
        b.insts.push(inst);
        None
    });
}
