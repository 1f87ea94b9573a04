//! Definite initialisation analysis: proves that a kernel writes each element of a shared memory
//! before it reads it, so that the memory need not be zeroed.
//!
//! It is an abstract interpretation of one work-group, with all items in lockstep, which knows only
//! constants and local ids. Where a condition is unknown it takes both arms, and keeps what both
//! have written. It runs on predicated code, in which the stores of a missing or stopped item are
//! under an unknown condition. With four items and `@s: shared u32 4`, it finds:
//!
//! ```text
//! %i: u32 = builtin local_id.0
//! store @s %i %v         ; element i is visible to item i
//! native group_barrier   ; every element is visible to every item
//! %w: u32 = load @s %j   ; so this is initialised, whatever %j is
//! ```

use std::rc::Rc;

use super::GroupConfig;
use lanefold_ir::{
    AtomicOp, Block, Constant, Exit, Function, Inst, Label, MemoryId, Op, Value, eval,
};
use lanefold_ir::{Builtin, MatrixOp, Native};

/// How many operations of single items the proof may spend.
const FUEL: usize = 2_000_000;

/// Whether no item can read an element of `memory` that nobody has written for it.
pub(super) fn is_written_before_read(
    function: &Function,
    config: &GroupConfig,
    memory: MemoryId,
    len: u64,
) -> bool {
    let reads = &mut |inst: &Inst| {
        inst.op.memory() == Some(memory) && (!inst.results.is_empty() || loads_matrix(&inst.op))
    };
    if !function.body.any(reads) {
        return true;
    }
    if len > FUEL as u64 {
        return false;
    }
    let mut interpreter = AbstractInterpreter {
        function,
        config,
        memory,
        values: vec![None; function.values.len()],
        seen: vec![VisibleTo::Nobody; len as usize].into(),
        frames: Vec::new(),
        fuel: FUEL,
    };
    let everyone = vec![true; config.items() as usize];
    interpreter.block(&function.body, everyone).err() != Some(Verdict::Unproved)
}

fn loads_matrix(op: &Op) -> bool {
    matches!(op.matrix(), Some((MatrixOp::Load(..), _)))
}

/// Which items are sure to see an element as written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum VisibleTo {
    Nobody,
    Item(u32),
    Subgroup(u32),
    Everyone,
}

/// Why the interpretation ends early.
#[derive(PartialEq, Eq)]
enum Verdict {
    /// All of the memory is written, on every path.
    Proved,
    Unproved,
}

/// Which items may be here.
type ItemMask = Vec<bool>;
/// A value's bits in each item, or one entry for all.
type ItemValues = Option<Rc<[u64]>>;

/// The items that have reached a join point, and the values that they pass to it.
struct Arrivals {
    items: ItemMask,
    values: Vec<Option<Vec<u64>>>,
}

/// An enclosing construct. An `If` has no label.
struct OpenConstruct {
    label: Option<Label>,
    ends: Arrivals,
    repeats: Arrivals,
    /// It is an `If` whose condition is unknown.
    unknown_condition: bool,
    /// An item may or may not have skipped a part of it.
    unsure: bool,
}

struct AbstractInterpreter<'f> {
    function: &'f Function,
    config: &'f GroupConfig,
    memory: MemoryId,
    values: Vec<ItemValues>,
    /// It is copied on write, since each open construct keeps its state from before.
    seen: Rc<[VisibleTo]>,
    frames: Vec<OpenConstruct>,
    fuel: usize,
}

fn at(bits: &[u64], item: usize) -> u64 {
    bits[if bits.len() == 1 { 0 } else { item }]
}

fn each(items: &ItemMask) -> impl Iterator<Item = usize> {
    (0..items.len()).filter(|&item| items[item])
}

impl Arrivals {
    fn new(items: usize, values: usize) -> Self {
        Self {
            items: vec![false; items],
            values: vec![Some(vec![0; items]); values],
        }
    }

    fn add(&mut self, items: &ItemMask, values: &[Value], known: &[ItemValues]) {
        for (merged, value) in self.values.iter_mut().zip(values) {
            let both = merged.take().zip(known[value.index()].as_ref());
            *merged = both.and_then(|(mut bits, new)| {
                for item in each(items) {
                    if self.items[item] && bits[item] != at(new, item) {
                        return None;
                    }
                    bits[item] = at(new, item);
                }
                Some(bits)
            });
        }
        each(items).for_each(|item| self.items[item] = true);
    }
}

impl AbstractInterpreter<'_> {
    fn spend(&mut self, fuel: usize) -> Result<(), Verdict> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Verdict::Unproved)?;
        Ok(())
    }

    fn seen_mut(&mut self) -> Result<&mut [VisibleTo], Verdict> {
        if Rc::strong_count(&self.seen) > 1 {
            self.spend(self.seen.len() / 8)?;
        }
        Ok(Rc::make_mut(&mut self.seen))
    }

    fn receive(&mut self, receivers: &[Value], arrivals: Arrivals) -> ItemMask {
        for (receiver, bits) in receivers.iter().zip(arrivals.values) {
            let known = |bits: Vec<u64>| match bits.iter().all(|&b| b == bits[0]) {
                true => Rc::from(&bits[..1]),
                false => Rc::from(bits),
            };
            self.values[receiver.index()] = bits.map(known);
        }
        arrivals.items
    }

    fn block(&mut self, block: &Block, mut items: ItemMask) -> Result<(), Verdict> {
        for inst in &block.insts {
            if !items.contains(&true) {
                return Ok(());
            }
            self.spend(1)?;
            match inst.op {
                Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } => {
                    items = self.construct(inst, items)?;
                }
                Op::Native(Native::GroupBarrier, _) => self.barrier()?,
                Op::Native(Native::SubgroupBarrier, _) => self.subgroup_barrier(&items)?,
                _ if inst.op.memory() == Some(self.memory) => self.access(&inst.op, &items)?,
                _ => self.compute(inst)?,
            }
        }
        let depth = match block.exit {
            Exit::Yield(_) => self.frames.len().checked_sub(1),
            Exit::Break(label, _) | Exit::Continue(label, _) => {
                (self.frames.iter()).rposition(|frame| frame.label == Some(label))
            }
            Exit::Return | Exit::Unreachable => None,
        };
        if let (Some(depth), true) = (depth, items.contains(&true)) {
            let unsure = |frame: &OpenConstruct| frame.unknown_condition || frame.unsure;
            let uncertain = self.frames[depth + 1..].iter().any(unsure);
            let frame = &mut self.frames[depth];
            frame.unsure |= uncertain;
            let arrivals = match block.exit {
                Exit::Continue(..) => &mut frame.repeats,
                _ => &mut frame.ends,
            };
            arrivals.add(&items, block.exit.values(), &self.values);
        }
        Ok(())
    }

    fn construct(&mut self, inst: &Inst, items: ItemMask) -> Result<ItemMask, Verdict> {
        let count = items.len();
        self.spend(count / 8)?;
        let before = self.seen.clone();
        self.frames.push(OpenConstruct {
            label: match inst.op {
                Op::Scope { label, .. } | Op::Loop { label, .. } => Some(label),
                _ => None,
            },
            ends: Arrivals::new(count, inst.results.len()),
            repeats: Arrivals::new(count, inst.op.operands().len()),
            unknown_condition: false,
            unsure: false,
        });
        let depth = self.frames.len() - 1;
        match &inst.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => self.branch(*condition, [then, otherwise], items, &before)?,
            Op::Loop { init, body, .. } => {
                self.frames[depth].repeats.add(&items, init, &self.values);
                while !self.frames[depth].unsure && self.frames[depth].repeats.items.contains(&true)
                {
                    self.spend(count / 8)?;
                    let next = Arrivals::new(count, init.len());
                    let now = std::mem::replace(&mut self.frames[depth].repeats, next);
                    let here = self.receive(&body.params, now);
                    self.block(body, here)?;
                }
                // One pass with nothing known of the parameters stands for every iteration.
                if self.frames[depth].unsure {
                    self.seen.clone_from(&before);
                    for param in &body.params {
                        self.values[param.index()] = None;
                    }
                    self.block(body, items)?;
                }
            }
            _ => self.block(inst.op.blocks()[0], items)?,
        }
        let frame = self.frames.pop().ok_or(Verdict::Unproved)?;
        if frame.unsure {
            self.seen = before;
        }
        Ok(self.receive(&inst.results, frame.ends))
    }

    fn branch(
        &mut self,
        condition: Value,
        arms: [&Block; 2],
        items: ItemMask,
        before: &Rc<[VisibleTo]>,
    ) -> Result<(), Verdict> {
        if let Some(bits) = self.values[condition.index()].clone() {
            for (arm, wanted) in arms.into_iter().zip([1, 0]) {
                let takes = |item: usize| items[item] && at(&bits, item) == wanted;
                self.block(arm, (0..items.len()).map(takes).collect())?;
            }
            return Ok(());
        }
        let depth = self.frames.len() - 1;
        self.frames[depth].unknown_condition = true;
        self.block(arms[0], items.clone())?;
        let first = std::mem::replace(&mut self.seen, before.clone());
        self.block(arms[1], items)?;
        if Rc::ptr_eq(&first, before) {
            self.seen = first;
        } else if !Rc::ptr_eq(&self.seen, before) {
            for ((seen, first), before) in self.seen_mut()?.iter_mut().zip(&*first).zip(&**before) {
                if seen != first {
                    *seen = *before;
                }
            }
        }
        Ok(())
    }

    fn barrier(&mut self) -> Result<(), Verdict> {
        self.spend(self.seen.len() / 8)?;
        for seen in self
            .seen_mut()?
            .iter_mut()
            .filter(|s| **s != VisibleTo::Nobody)
        {
            *seen = VisibleTo::Everyone;
        }
        match self.frames.is_empty() && !self.seen.contains(&VisibleTo::Nobody) {
            true => Err(Verdict::Proved),
            false => Ok(()),
        }
    }

    fn subgroup_barrier(&mut self, items: &ItemMask) -> Result<(), Verdict> {
        self.spend(self.seen.len() / 8)?;
        let native = self.config.native();
        for seen in self.seen_mut()? {
            if let (VisibleTo::Item(item), Some(size)) = (*seen, native)
                && items[item as usize]
            {
                *seen = VisibleTo::Subgroup(item / size);
            }
        }
        Ok(())
    }

    fn access(&mut self, op: &Op, items: &ItemMask) -> Result<(), Verdict> {
        self.spend(items.len())?;
        let (index, writes) = match *op {
            Op::Store { index, .. } => (Some(index), true),
            Op::Atomic { op, index, .. } => (Some(index), op == AtomicOp::Store),
            Op::Load { index, .. } => (Some(index), false),
            _ if loads_matrix(op) => (None, false),
            _ => return Ok(()),
        };
        let Some(indices) = index.and_then(|index| self.values[index.index()].clone()) else {
            let safe = writes || self.seen.iter().all(|s| *s == VisibleTo::Everyone);
            return if safe { Ok(()) } else { Err(Verdict::Unproved) };
        };
        let native = self.config.native();
        let subgroup = |item: u32| native.map(|size| item / size);
        for item in each(items) {
            // An index out of bounds is on a path that an unknown condition opened, and that no
            // item takes.
            let index = at(&indices, item) as usize;
            let Some(&seen) = self.seen.get(index) else {
                continue;
            };
            match seen {
                VisibleTo::Nobody if writes => {
                    self.seen_mut()?[index] = VisibleTo::Item(item as u32)
                }
                VisibleTo::Everyone => {}
                VisibleTo::Item(writer) if writer == item as u32 => {}
                VisibleTo::Subgroup(writers) if Some(writers) == subgroup(item as u32) => {}
                _ if writes => {}
                _ => return Err(Verdict::Unproved),
            }
        }
        Ok(())
    }

    fn compute(&mut self, inst: &Inst) -> Result<(), Verdict> {
        let &[result] = &inst.results[..] else {
            return Ok(());
        };
        let mut count = inst.op.is_pure().then_some(1);
        inst.op.for_each_operand(|operand| {
            let known = self.values[operand.index()].as_ref();
            count = count.zip(known).map(|(n, bits)| n.max(bits.len()));
        });
        self.spend(count.unwrap_or(0))?;
        let evaluate = |item: usize| {
            let operand = |value: Value| {
                let bits = self.values[value.index()].as_ref()?;
                Some(Constant::new(self.function.scalar(value), at(bits, item)))
            };
            Some(eval::op(&inst.op, self.function.scalar(result), operand)?.bits)
        };
        self.values[result.index()] = match inst.op {
            Op::Builtin(id) => (0..self.config.items()).map(|i| self.id(id, i)).collect(),
            _ if self.function.scalar(result).is_float() => None,
            _ => count.and_then(|count| (0..count).map(evaluate).collect()),
        };
        Ok(())
    }

    /// The id of the item at `position`, if it is the same in every group.
    fn id(&self, id: Builtin, position: u32) -> Option<u64> {
        let (size, native) = (self.config.size, self.config.native());
        let value = match id {
            Builtin::SubgroupId => position / native?,
            Builtin::Lane => position % native?,
            Builtin::GroupSize(axis) => size[usize::from(axis)],
            Builtin::LocalId(axis) => {
                let stride: u32 = size[..usize::from(axis)].iter().product();
                position / stride % size[usize::from(axis)]
            }
            _ => return None,
        };
        Some(value.into())
    }
}
