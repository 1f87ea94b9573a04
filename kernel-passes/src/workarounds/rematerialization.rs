//! Marks loads as volatile, for a driver that wrongly rematerialises them after a barrier.
//!
//! A driver that compiles a work-group into loops over its items splits the kernel at barriers,
//! into *regions*. It must save, for each item, every value that is live across a barrier, and may
//! compute it again instead. That is wrong for a load from memory that has changed since. So a load
//! becomes volatile if its value, or anything computed from it, is used in another region. Other
//! loads stay plain, so that the driver can vectorise them.
//!
//! ```text
//! %v: u32 = load @s %i  =>  %v: u32 = load_volatile @s %i
//! native group_barrier      native group_barrier
//! store @y %i %v            store @y %i %v
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::zeroed_arrays::zero_first;
use crate::optimize;
use lanefold_ir::{Block, Exit, Function, Inst, Label, Native, Op, Scalar, Value};

/// Rewrites a kernel whose collectives are lowered.
pub fn mark_loads_volatile(function: &mut Function) {
    let splits = &mut |inst: &Inst| is_barrier(inst) || matches!(inst.op, Op::Loop { .. });
    if !function.body.any(splits) {
        return;
    }
    optimize::construct_ssa(function);
    let count = function.values.len();
    let BarrierLiveness {
        mut crossing,
        sources,
        ..
    } = BarrierLiveness::of(function);
    let mut live_across = vec![false; count];
    while let Some(value) = crossing.pop() {
        if !std::mem::replace(&mut live_across[value.index()], true) {
            crossing.extend(&sources[value.index()]);
        }
    }
    function.body.visit_mut(&mut |inst| {
        if let Op::Load {
            memory, volatile, ..
        } = &mut inst.op
            && !function.memories[memory.index()].space.is_read_only()
        {
            *volatile |= inst.results.iter().any(|v| live_across[v.index()]);
        }
    });
    zero_volatile_arrays(function);
}

/// The bytes that such a driver may save for each item: those of every value that is used in
/// another region than its own. The function must have no variables.
pub fn bytes_across_barriers(function: &Function) -> u64 {
    let mut saved: FxHashSet<Value> = BarrierLiveness::of(function).crossing.into_iter().collect();
    function.body.visit(&mut |inst| match &inst.op {
        Op::Const(_) | Op::Param(_) => _ = saved.remove(&inst.results[0]),
        Op::Loop { body, .. } => saved.extend(&body.params),
        _ => {}
    });
    let bytes = |&value: &Value| u64::from(function.scalar(value).bytes());
    saved.iter().map(bytes).sum()
}

/// Copying an enum reads the fields of its other variants, which nothing may have written. The same
/// driver crashes on a volatile load of an array that has no store, so such arrays start zeroed.
fn zero_volatile_arrays(function: &mut Function) {
    let mut arrays = Vec::new();
    function.body.visit(&mut |inst| {
        if let Op::Load {
            memory,
            volatile: true,
            ..
        } = inst.op
        {
            arrays.push(memory);
        }
    });
    arrays.sort_unstable();
    arrays.dedup();
    zero_first(function, Scalar::U64, arrays);
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Native(Native::GroupBarrier, _))
}

struct BarrierLiveness<'f> {
    /// Counts the regions of code between barriers.
    region: u32,
    /// The region in which each value is defined.
    defined_in: Vec<u32>,
    /// What each value is computed from.
    sources: Vec<Vec<Value>>,
    crossing: Vec<Value>,
    /// The conditions of the enclosing `If`s.
    conditions: Vec<Value>,
    /// For each label: its results, and how many conditions are outside it.
    targets: FxHashMap<Label, (&'f [Value], usize)>,
}

impl<'f> BarrierLiveness<'f> {
    fn of(function: &'f Function) -> Self {
        let count = function.values.len();
        let mut liveness = Self {
            region: 0,
            defined_in: vec![0; count],
            sources: vec![Vec::new(); count],
            crossing: Vec::new(),
            conditions: Vec::new(),
            targets: FxHashMap::default(),
        };
        liveness.block(&function.body, &[]);
        liveness
    }

    fn read(&mut self, value: Value) {
        if self.defined_in[value.index()] != self.region {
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
        let start = self.region;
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
                self.region += 1;
                init.iter().for_each(|&value| self.read(value));
                for param in &body.params {
                    self.defined_in[param.index()] = self.region;
                }
            }
            _ => self.region += u32::from(is_barrier(inst)),
        }
        for block in inst.op.blocks() {
            self.block(block, &inst.results);
        }
        self.conditions.truncate(depth);
        // What a construct with several regions gives may come from any of them.
        for result in &inst.results {
            self.defined_in[result.index()] = start;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_volatile_array_is_written_before_it_is_read() {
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
