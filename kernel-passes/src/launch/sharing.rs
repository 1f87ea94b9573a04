//! Finds what neighbouring items have in common, which decides whether coarsening can run them
//! through one loop together, and what that saves.
//!
//! Items that differ only along index 0 share the counter, the exit and the second load here:
//!
//! ```text
//! %i: u64 = id global.index.0         ; varies
//! loop L0 %zero (%k: u64) {
//!   %done: bool = ge %k %n
//!   if %done {
//!     break L0
//!   }
//!   %at: u64 = add %i %k              ; varies
//!   %sample: f32 = load @signal %at   ; varies
//!   %tap: f32 = load @taps %k
//!   ...
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::optimize::{contains, inputs};
use lanefold_ir::{Axis, Block, Exit, Function, Id, Inst, Label, Op, Value, Values};

/// The most values that each item may keep in registers in a loop that it shares.
const REGISTERS: usize = 24;

/// The values that differ between items along one index.
struct Sharing<'a> {
    function: &'a Function,
    axis: u8,
    varying: FxHashSet<Value>,
    /// For each label, the results that a `Break` gives and the parameters that a `Continue` does.
    labels: FxHashMap<Label, [Values; 2]>,
}

/// Whether several items can run `inst` only by taking the same way through it.
pub(super) fn is_jammed(inst: &Inst) -> bool {
    let (mut own, mut leaves) = (Vec::new(), false);
    if let Op::Scope { label, .. } = inst.op {
        own.push(label);
    }
    for block in inst.op.blocks() {
        block.visit_blocks(&mut |block| {
            for inst in &block.insts {
                if let Op::Scope { label, .. } = inst.op {
                    own.push(label);
                }
            }
            if let Exit::Break(to, _) | Exit::Continue(to, _) = &block.exit {
                leaves |= !own.contains(to);
            }
        });
    }
    leaves || contains(inst, |op| matches!(op, Op::Loop { .. }))
}

/// The values of `body`, which belongs to `function`, that differ between items along `axis`.
pub(super) fn varying(function: &Function, body: &Block, axis: u8) -> FxHashSet<Value> {
    let mut sharing = Sharing {
        function,
        axis,
        varying: FxHashSet::default(),
        labels: FxHashMap::default(),
    };
    loop {
        let before = sharing.varying.len();
        sharing.block(body, &[]);
        if sharing.varying.len() == before {
            return sharing.varying;
        }
    }
}

/// Whether items along `axis` take the same way through the kernel's loops, share a good part of
/// the loads there, and fit the registers together.
pub(super) fn pays_along(function: &Function, axis: u8) -> bool {
    let varying = varying(function, &function.body, axis);
    let (mut shared, mut own, mut fits) = (0, 0, true);
    function.body.visit(&mut |inst| match &inst.op {
        Op::If { condition, .. } => fits &= !varying.contains(condition) || !is_jammed(inst),
        Op::Loop { body, .. } => {
            let mut kept: FxHashSet<Value> = inputs(inst).into_iter().collect();
            body.visit(&mut |inst| {
                if let Op::Load { .. } = inst.op {
                    kept.extend(&inst.results);
                    *if varying.contains(&inst.results[0]) {
                        &mut own
                    } else {
                        &mut shared
                    } += 1;
                }
            });
            kept.extend(&body.params);
            fits &= kept.intersection(&varying).count() <= REGISTERS;
        }
        _ => {}
    });
    fits && shared > 0 && 2 * shared >= own
}

impl Sharing<'_> {
    fn pass(&mut self, given: &[Value], receivers: &[Value]) {
        for (value, &receiver) in given.iter().zip(receivers) {
            if self.varying.contains(value) {
                self.varying.insert(receiver);
            }
        }
    }

    fn block(&mut self, block: &Block, yields: &[Value]) {
        for inst in &block.insts {
            let varies = match &inst.op {
                Op::Id(Id::Global(Axis::Index(axis))) => *axis == self.axis,
                Op::Id(id) => !id.is_uniform(),
                Op::Load { memory, .. } if !self.function[*memory].space.is_read_only() => true,
                Op::Atomic { .. } => true,
                Op::Loop { label, init, body } => {
                    (self.labels).insert(*label, [inst.results.clone(), body.params.clone()]);
                    self.pass(init, &body.params);
                    false
                }
                // Each item runs a scope with no loop on its own, and may leave it by another exit.
                Op::Scope { label, .. } => {
                    (self.labels).insert(*label, [inst.results.clone(), Values::new()]);
                    !is_jammed(inst)
                }
                op => op.operands().iter().any(|it| self.varying.contains(it)),
            };
            if varies {
                self.varying.extend(&inst.results);
            }
            for nested in inst.op.blocks() {
                self.block(nested, &inst.results);
            }
        }
        let receivers = match &block.exit {
            Exit::Break(label, _) => self.labels[label][0].clone(),
            Exit::Continue(label, _) => self.labels[label][1].clone(),
            _ => yields.into(),
        };
        self.pass(block.exit.values(), &receivers);
    }
}
