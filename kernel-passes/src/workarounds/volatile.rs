//! Marks as volatile each load whose value, or anything computed from it, is used past a barrier.
//!
//! A driver that turns a group into loops over its items must keep such values for each item, and
//! may compute them again instead. Other loads stay plain, so that it can vectorise them.

use rustc_hash::FxHashMap;

use crate::optimize;
use lanefold_ir::Native;
use lanefold_ir::{Block, Builder, Exit, Function, Inst, Label, Op, Scalar, Space, Value};

/// Rewrites a kernel whose collectives are lowered.
pub fn mark_loads_volatile(function: &mut Function) {
    let splits = &mut |inst: &Inst| is_barrier(inst) || matches!(inst.op, Op::Loop { .. });
    if !function.body.any(splits) {
        return;
    }
    optimize::construct_ssa(function);
    let count = function.values.len();
    let mut walk = Walk {
        stretch: 0,
        born: vec![0; count],
        sources: vec![Vec::new(); count],
        crossing: Vec::new(),
        conditions: Vec::new(),
        targets: FxHashMap::default(),
    };
    walk.block(&function.body, &[]);
    let Walk {
        mut crossing,
        sources,
        ..
    } = walk;
    let mut pinned = vec![false; count];
    while let Some(value) = crossing.pop() {
        if !std::mem::replace(&mut pinned[value.index()], true) {
            crossing.extend(&sources[value.index()]);
        }
    }
    function.body.visit_mut(&mut |inst| {
        if let Op::Load {
            memory, volatile, ..
        } = &mut inst.op
            && !function.memories[memory.index()].space.is_read_only()
        {
            *volatile |= inst.results.iter().any(|v| pinned[v.index()]);
        }
    });
    zero_pinned_arrays(function);
}

/// Copying an enum reads the fields of its other variants, which nothing may have written. The same
/// driver crashes on a volatile load of a local that has no store, so such arrays start zeroed.
fn zero_pinned_arrays(function: &mut Function) {
    let mut arrays = Vec::new();
    function.body.visit(&mut |inst| {
        if let Op::Load {
            memory,
            volatile: true,
            ..
        } = inst.op
            && let Space::Private { element, len } = function[memory].space
        {
            arrays.push((memory, element, len));
        }
    });
    arrays.sort_unstable();
    arrays.dedup();
    let mut b = Builder::new(function);
    for (memory, element, len) in arrays {
        let zero = b.constant(element, 0);
        b.count(Scalar::U64, len, 1, |b, index| b.store(memory, index, zero));
    }
    let zeroing = b.insts;
    function.body.insts.splice(0..0, zeroing);
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Native(Native::GroupBarrier, _))
}

struct Walk<'f> {
    /// Counts the stretches of code between barriers.
    stretch: u32,
    /// The stretch in which each value is defined.
    born: Vec<u32>,
    /// What each value is computed from.
    sources: Vec<Vec<Value>>,
    crossing: Vec<Value>,
    /// The conditions of the enclosing `If`s.
    conditions: Vec<Value>,
    /// For each label: its results, and how many conditions are outside it.
    targets: FxHashMap<Label, (&'f [Value], usize)>,
}

impl<'f> Walk<'f> {
    fn read(&mut self, value: Value) {
        if self.born[value.index()] != self.stretch {
            self.crossing.push(value);
        }
    }

    /// Records that `receivers` get `values`, on a path chosen by the conditions from `depth` on.
    fn pass(&mut self, values: &[Value], receivers: &[Value], depth: usize) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            self.read(value);
            self.sources[receiver.index()].push(value);
            self.sources[receiver.index()].extend(&self.conditions[depth..]);
        }
    }

    fn block(&mut self, block: &'f Block, results: &[Value]) {
        for inst in &block.insts {
            self.inst(inst);
        }
        match &block.exit {
            Exit::Yield(values) => self.pass(values, results, self.conditions.len()),
            Exit::Break(label, values) => {
                self.pass(values, self.targets[label].0, self.targets[label].1)
            }
            // A loop's parameters are kept in memory, and never computed again.
            Exit::Continue(_, values) => values.iter().for_each(|&value| self.read(value)),
            Exit::Return | Exit::Unreachable => {}
        }
    }

    fn inst(&mut self, inst: &'f Inst) {
        let start = self.stretch;
        for operand in inst.op.operands() {
            self.read(operand);
            for result in &inst.results {
                self.sources[result.index()].push(operand);
            }
        }
        let depth = self.conditions.len();
        match &inst.op {
            Op::If { condition, .. } => self.conditions.push(*condition),
            Op::Scope { label, .. } => {
                self.targets.insert(*label, (&inst.results, depth));
            }
            // Such a driver may put barriers of its own around any loop's body.
            Op::Loop { label, init, body } => {
                self.targets.insert(*label, (&inst.results, depth));
                self.stretch += 1;
                init.iter().for_each(|&value| self.read(value));
                for param in &body.params {
                    self.born[param.index()] = self.stretch;
                }
            }
            _ => self.stretch += u32::from(is_barrier(inst)),
        }
        for block in inst.op.blocks() {
            self.block(block, &inst.results);
        }
        self.conditions.truncate(depth);
        // What a construct with several stretches gives may come from any of them.
        for result in &inst.results {
            self.born[result.index()] = start;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pinned_array_is_written_before_it_is_read() {
        let text = "fn f memory @y: global 0 mut memory @a: private u8 3 {
            %i: u32 = builtin local_id.0
            %v: u8 = load @a %i
            native group_barrier
            store @y %i %v
            return }";
        let mut function = lanefold_ir::parse(text).unwrap();
        super::mark_loads_volatile(&mut function);
        lanefold_ir::validate(&function, lanefold_ir::Stage::Any).unwrap();
        let text = function.to_string();
        let at = |part| {
            text.find(part)
                .unwrap_or_else(|| panic!("no {part} in {text}"))
        };
        assert!(at("const 3") < at("store @a") && at("store @a") < at("load_volatile @a"));
    }
}
