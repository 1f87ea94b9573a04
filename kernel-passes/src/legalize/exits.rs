//! Lowers multi-level exits to the single-level `break` and `continue` of C and structured SPIR-V.
//!
//! A scope becomes a loop that runs once. An exit that names an outer loop records its destination
//! in a variable and breaks the innermost loop, and a test after that loop passes it on. The
//! variables are then promoted to values.
//!
//! ```text
//! loop L0 {               =>  loop L0 {
//!   loop L1 {                   %to: u32 = loop L1 {
//!     if %c { break L0 }          if %c { break L1 %one }
//!     break L1                    break L1 %zero
//!   }                           }
//!   continue L0                 %leaves: bool = eq %to %one
//! }                             if %leaves { break L0 }
//!                               continue L0
//!                             }
//! ```

use rustc_hash::FxHashMap;

use lanefold_ir::{
    Block, Builder, CompareOp, Exit, Function, Inst, Label, Op, Scalar, Type, Value, Values, Var,
};

/// Afterwards there is no `Scope` and no variable, and each `Break` and `Continue` names the
/// innermost loop. `simplify` keeps it so.
pub fn flatten_exits(function: &mut Function) {
    let mut body = function.take_body();
    let mut flattener = Flattener::default();
    flattener.block(&mut Builder::new(function), &mut body);
    function.body = body;
    crate::optimize::construct_ssa(function);
}

/// Where an exit goes: a label, and whether it continues.
type Destination = (Label, bool);

struct Enclosing {
    label: Label,
    results: Vec<Type>,
    /// Which of `escapes` is under way, counted from 1.
    escape: Option<Var>,
    escapes: Vec<Destination>,
}

#[derive(Default)]
struct Flattener {
    loops: Vec<Enclosing>,
    /// The variables that carry values to each destination.
    payloads: FxHashMap<Destination, Vec<Var>>,
}

impl Flattener {
    fn block(&mut self, b: &mut Builder<'_>, block: &mut Block) {
        let Block {
            params,
            insts,
            exit,
        } = std::mem::replace(block, Block::empty(Exit::Return));
        *block = b.block(params, |b| {
            for inst in insts {
                b.location = inst.location;
                self.inst(b, inst);
            }
            self.exit(b, exit)
        });
    }

    fn inst(&mut self, b: &mut Builder<'_>, mut inst: Inst) {
        if let Op::Scope { label, mut body } = inst.op {
            if let Exit::Yield(values) = body.exit {
                body.exit = Exit::Break(label, values);
            }
            inst.op = Op::Loop {
                label,
                init: Values::new(),
                body,
            };
        }
        let Op::Loop { label, body, .. } = &mut inst.op else {
            for block in inst.op.blocks_mut() {
                self.block(b, block);
            }
            return b.insts.push(inst);
        };
        self.loops.push(Enclosing {
            label: *label,
            results: b.types(&inst.results),
            escape: None,
            escapes: Vec::new(),
        });
        self.block(b, body);
        let Some(Enclosing {
            escape: Some(escape),
            escapes,
            ..
        }) = self.loops.pop()
        else {
            return b.insts.push(inst);
        };
        // Clearing these keeps the outer loops from carrying them.
        let payloads = escapes.iter().flat_map(|to| &self.payloads[to]);
        for &var in payloads.chain([&escape]) {
            let zero = b.zero(b.function[var].ty);
            b.set(var, zero);
        }
        b.insts.push(inst);
        let escape = b.get(escape);
        for (number, (label, continues)) in (1..).zip(escapes) {
            let taken = b.compare_with(CompareOp::Eq, escape, number);
            let go_on = |b: &mut Builder<'_>| {
                let payload = self.payloads[&(label, continues)].iter();
                let values: Values = payload.map(|&var| b.get(var)).collect();
                let exit = if continues {
                    Exit::Continue
                } else {
                    Exit::Break
                };
                self.exit(b, exit(label, values))
            };
            b.if_else(taken, go_on, |_| Exit::Yield(Values::new()));
        }
    }

    fn exit(&mut self, b: &mut Builder<'_>, exit: Exit) -> Exit {
        let (Exit::Break(label, values) | Exit::Continue(label, values), Some(inner)) =
            (&exit, self.loops.last_mut())
        else {
            return exit;
        };
        if *label == inner.label {
            return exit;
        }
        let destination = (*label, matches!(exit, Exit::Continue(..)));
        let payload = self.payloads.entry(destination).or_insert_with(|| {
            let var = |&value: &Value| b.function.add_var(b.function.ty(value));
            values.iter().map(var).collect()
        });
        for (&var, &value) in payload.iter().zip(values) {
            b.set(var, value);
        }
        let known = inner.escapes.iter().position(|&d| d == destination);
        let index = known.unwrap_or_else(|| {
            inner.escapes.push(destination);
            inner.escapes.len() - 1
        });
        let escape = *inner
            .escape
            .get_or_insert_with(|| b.function.add_var(Scalar::U32));
        let number = b.constant(Scalar::U32, index as u64 + 1);
        b.set(escape, number);
        let unused = inner.results.iter().map(|&ty| b.zero(ty));
        Exit::Break(inner.label, unused.collect())
    }
}
