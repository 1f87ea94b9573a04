//! Loop-invariant code motion, for what a driver dare not move: loads, checks, divisions and float
//! functions. An element that a loop keeps updating is also promoted to a register.
//!
//! Only what the first iteration is sure to reach is moved, and it goes behind copies of that
//! iteration's exit tests. So nothing runs that would not have run.
//!
//! ```text
//! loop L0 %zero (%k: u64) {     =>  %v: f32 = if %runs {     ; 0 < %n
//!   %done: bool = ge %k %n            %first: f32 = load @x %i
//!   if %done {                        yield %first
//!     break L0                      } else {
//!   }                                 yield %unused
//!   %v: f32 = load @x %i            }
//!   ...                             loop L0 %zero (%k: u64) {
//! }                                   ...
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::motion::{Mobility, contains, definitions, inputs, mobility};
use lanefold_ir::{
    BinaryOp, Block, Builder, Constant, Exit, Function, Label, MemoryId, Op, Scalar, Space, Type,
    Value, Values, Var,
};

/// The most values that one loop may keep in registers in this way.
const REGISTERS: usize = 64;

/// Each round moves code out of one level of nesting.
const ROUNDS: usize = 3;

/// The function must be simplified, and is left so.
pub fn hoist(function: &mut Function) {
    for _ in 0..ROUNDS {
        if !hoist_once(function) {
            break;
        }
        super::simplify(function);
    }
}

/// Returns whether anything moved.
fn hoist_once(function: &mut Function) -> bool {
    let (constants, mut has_moved) = (function.constants(), false);
    function.rewrite(|b, mut inst| {
        let mut promoted = Vec::new();
        if let Op::Loop { label, init, body } = &mut inst.op {
            let head = Head::of(b.function, &constants, *label, body);
            if !head.hoisted.is_empty() || !head.elements.is_empty() {
                (promoted, has_moved) = (head.hoist(b, init, body), true);
            }
        }
        b.insts.push(inst);
        for Promoted { memory, vars } in promoted {
            let [value, index, is_stored] = vars.map(|var| b.get(var));
            b.when(is_stored, |b| b.store(memory, index, value));
        }
        None
    });
    has_moved
}

/// An element of memory that lives in a variable while a loop runs.
struct Promoted {
    memory: MemoryId,
    /// Its value, its index, and whether the loop stores to it.
    vars: [Var; 3],
}

/// The start of a loop's body, as positions in it.
#[derive(Default)]
struct Head {
    /// What is copied in front of the loop.
    copied: Vec<usize>,
    /// Those of the copies that leave.
    exits: Vec<usize>,
    /// Those that the loop then does without.
    hoisted: Vec<usize>,
    /// The memories whose one element is promoted, each with its type and its index's.
    elements: Vec<(MemoryId, [Scalar; 2])>,
}

impl Head {
    fn of(function: &Function, constants: &[Option<Constant>], label: Label, body: &Block) -> Self {
        let mut changing = definitions(body);
        // The values that cannot be computed ahead of the first iteration.
        let mut unknown = changing.clone();
        unknown.retain(|value| !body.params.contains(value));
        let (mut head, mut has_effects, mut registers) = (Self::default(), false, 0);
        let mut loads: Vec<(usize, MemoryId)> = Vec::new();
        for (at, inst) in body.insts.iter().enumerate() {
            let inputs = inputs(inst);
            let avoids = |set: &FxHashSet<Value>| !inputs.iter().any(|value| set.contains(value));
            let kind = mobility(function, constants, label, inst);
            let is_invariant = avoids(&changing) && registers < REGISTERS;
            match kind {
                Mobility::Free | Mobility::Guarded if is_invariant => {
                    if kind == Mobility::Guarded || contains(inst, is_costly) {
                        head.hoisted.push(at);
                        registers += inst.results.len();
                    }
                    inst.results.iter().for_each(|it| _ = changing.remove(it));
                }
                Mobility::Free if avoids(&unknown) => {}
                Mobility::Free | Mobility::Guarded => continue,
                Mobility::Check(_) if is_invariant && !has_effects => head.hoisted.push(at),
                Mobility::Exit(condition) if !unknown.contains(&condition) => head.exits.push(at),
                Mobility::Fixed => {
                    has_effects = true;
                    match inst.op {
                        Op::Load { memory, .. } if avoids(&changing) => loads.push((at, memory)),
                        Op::Store { memory, index, .. }
                            if !changing.contains(&index)
                                && head.elements.iter().all(|it| it.0 != memory)
                                && let Some(ty) = one_element(function, label, body, memory) =>
                        {
                            head.elements.push((memory, [ty, function.scalar(index)]));
                            let own = loads.iter().filter(|load| load.1 == memory);
                            head.copied
                                .extend(own.map(|load| load.0).take(1).chain([at]));
                        }
                        _ => {}
                    }
                    continue;
                }
                _ => break,
            }
            inst.results.iter().for_each(|it| _ = unknown.remove(it));
            head.copied.push(at);
        }
        head.copied.sort_unstable();
        head
    }

    /// Appends the copies, and rewrites the body to use what they leave in variables.
    fn hoist(&self, b: &mut Builder<'_>, init: &[Value], body: &mut Block) -> Vec<Promoted> {
        let promote = |&(memory, [ty, index]): &(MemoryId, [Scalar; 2])| {
            let vars = [ty, index, Scalar::Bool].map(|ty| cleared(b, ty.into()));
            Promoted { memory, vars }
        };
        let promoted: Vec<Promoted> = self.elements.iter().map(promote).collect();
        let vars_of = |memory: MemoryId| Some(promoted.iter().find(|it| it.memory == memory)?.vars);
        let mut map = FxHashMap::default();
        let mut first = b.copy_block(body, &mut map);
        let given: FxHashMap<Value, Value> = first.params.drain(..).zip(init.to_vec()).collect();
        first.map_uses(&mut |value| *given.get(&value).unwrap_or(&value));
        let results = self.hoisted.iter().flat_map(|&at| &body.insts[at].results);
        let vars: Vec<(Value, Var)> = results.map(|&it| (it, cleared(b, b.ty(it)))).collect();
        b.scope(&[], |b, label| {
            for &at in &self.copied {
                let inst = &first.insts[at];
                b.location = inst.location;
                match inst.op {
                    Op::If { condition, .. } if self.exits.contains(&at) => {
                        b.exit_if(condition, Exit::Break(label, Values::new()));
                    }
                    Op::Store { memory, index, .. } => {
                        let [_, place, is_stored] = vars_of(memory).expect("it is promoted");
                        let yes = b.bool(true);
                        b.set(place, index);
                        b.set(is_stored, yes);
                    }
                    _ => b.insts.push(inst.clone()),
                }
                if let Op::Load { memory, .. } = inst.op
                    && let Some([value, ..]) = vars_of(memory)
                {
                    b.set(value, inst.results[0]);
                }
                for (value, var) in vars
                    .iter()
                    .filter(|it| body.insts[at].results.contains(&it.0))
                {
                    b.set(*var, map[value]);
                }
            }
            Exit::Yield(Values::new())
        });
        for (value, var) in vars {
            b.define(Values::from_slice(&[value]), Op::Get(var));
        }
        let mut positions = 0..;
        (body.insts).retain(|_| {
            positions
                .next()
                .is_some_and(|at| !self.hoisted.contains(&at))
        });
        body.visit_mut(&mut |inst| {
            if let Some([value, ..]) = inst.op.memory().and_then(vars_of) {
                inst.op = match &inst.op {
                    Op::Store { values, .. } => Op::Set(value, values[0]),
                    _ => Op::Get(value),
                };
            }
        });
        promoted
    }
}

/// A new variable, set to zero here so that no value is carried round an outer loop.
fn cleared(b: &mut Builder<'_>, ty: Type) -> Var {
    let (var, zero) = (b.function.add_var(ty), b.zero(ty));
    b.set(var, zero);
    var
}

fn is_costly(op: &Op) -> bool {
    matches!(
        op,
        Op::Math(..) | Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)
    )
}

/// The type of the one element of `memory` that the loop accesses, if nothing could tell that it is
/// stored only once, after the loop.
fn one_element(
    function: &Function,
    label: Label,
    body: &Block,
    memory: MemoryId,
) -> Option<Scalar> {
    let (mut accesses, mut labels) = (Vec::new(), vec![label]);
    let mut is_seen = matches!(function[memory].space, Space::Private { .. });
    body.visit(&mut |inst| match inst.op {
        Op::Loop { label, .. } | Op::Scope { label, .. } => labels.push(label),
        Op::Check { .. } | Op::Atomic { .. } | Op::Fence(_) | Op::Collective(_) => is_seen = true,
        Op::Load { index, .. } | Op::Store { index, .. } if inst.op.memory() == Some(memory) => {
            is_seen |= matches!(inst.op, Op::Load { volatile: true, .. });
            accesses.push((index, function.access_type(inst)));
        }
        _ => {}
    });
    body.visit_blocks(&mut |block| match &block.exit {
        Exit::Break(to, _) | Exit::Continue(to, _) => is_seen |= !labels.contains(to),
        exit => is_seen |= *exit == Exit::Return,
    });
    // A load in a branch could come before the first store, and would find no value.
    let mut own =
        (body.insts.iter()).filter(|inst| contains(inst, |op| op.memory() == Some(memory)));
    is_seen |= own.next()?.op.memory().is_none();
    accesses.dedup();
    match accesses[..] {
        [(_, ty)] if !is_seen => ty,
        _ => None,
    }
}
