//! The data race detector. It keeps *shadow memory*, in which each element records the accesses
//! that a later one could conflict with.
//!
//! Those are its last plain write, and the reads and atomic accesses since. Where only work-group
//! barriers order accesses, two of each kind stand for all: no later access can be ordered after
//! two unordered items and not after the rest. Otherwise the rest are kept too.

use rustc_hash::FxHashMap;

use crate::geometry::LOCAL_BITS;
use crate::order::{Order, Time};
use crate::{AccessKind, BufferBytes};
use lanefold_ir::Native;
use lanefold_ir::{
    Binding, CollectiveOp, Function, Location, MemoryId, MemoryOrder, Op, Space, Team,
};

/// The most unordered accesses of one kind that an element remembers beyond the first two.
const CROWD: usize = 1024;

/// One instruction's access, for any item.
#[derive(Debug)]
pub(super) struct Touch {
    pub kind: AccessKind,
    pub location: Location,
    pub memory: MemoryId,
    /// The size of an element, how many are accessed, and the size of the memory.
    pub size: usize,
    pub count: usize,
    pub bytes: usize,
}

/// What the accesses of one instruction have in common between two ticks of the clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    pub kind: AccessKind,
    pub location: Location,
    pub group: u64,
    time: Time,
}

/// An access in one word: its stamp's number counted from 1, above its item. Zero is none.
type Mark = u64;

/// Two accesses that race.
#[derive(Debug)]
pub(super) struct Conflict {
    pub earlier: Stamp,
    pub earlier_item: usize,
    pub item: usize,
    pub offset: usize,
}

/// The accesses of one kind to one memory.
#[derive(Debug, Default)]
struct Marks {
    /// One for each cell of plain writes, and two for the other kinds. Empty until needed.
    first: Vec<Mark>,
    rest: FxHashMap<usize, Vec<Mark>>,
}

/// The accesses to one memory.
#[derive(Debug, Default)]
struct Shadow {
    /// The size of its narrowest access.
    cell: usize,
    /// The most marks that a cell can come to have in [`Marks::first`], over all kinds.
    most_marks: usize,
    /// By [`AccessKind`].
    marks: [Marks; 4],
}

/// The race detector.
#[derive(Debug)]
pub(super) struct Races {
    pub order: Order,
    /// `None` for a memory on which no two accesses can conflict.
    shadows: Vec<Option<Shadow>>,
    /// Whether anything but a work-group barrier orders accesses.
    fine: bool,
    stamps: Vec<Stamp>,
    /// The last stamp of each line and kind.
    latest: FxHashMap<(Location, AccessKind), usize>,
}

impl Races {
    /// A detector, if `function` has anything to race on.
    pub fn new(function: &Function, items: usize) -> Option<Self> {
        let mut cells = vec![8; function.memories.len()];
        let mut kinds = vec![[false; 4]; function.memories.len()];
        let mut fine = false;
        function.body.visit(&mut |inst| {
            fine |= orders_finely(&inst.op);
            let (kind, value) = match &inst.op {
                Op::Load { .. } => (AccessKind::Read, inst.results.first()),
                Op::Store { values, .. } => (AccessKind::Write, values.first()),
                Op::Atomic { operands, .. } => (
                    AccessKind::AtomicWrite,
                    operands.first().or(inst.results.first()),
                ),
                _ => return,
            };
            if let (Some(memory), Some(&value)) = (inst.op.memory(), value) {
                let cell = &mut cells[memory.index()];
                *cell = (*cell).min(function.scalar(value).bytes() as usize);
                kinds[memory.index()][kind as usize] = true;
            }
        });
        let shadow = |k: usize| {
            let has = |kind: AccessKind| kinds[k][kind as usize];
            let conflicts =
                has(AccessKind::Write) || has(AccessKind::Read) && has(AccessKind::AtomicWrite);
            // An atomic operation may only read.
            let may_have = |&kind: &AccessKind| match kind {
                AccessKind::AtomicRead => has(AccessKind::AtomicWrite),
                _ => has(kind),
            };
            let private = matches!(function.memories[k].space, Space::Private { .. });
            (conflicts && !private).then(|| Shadow {
                cell: cells[k],
                most_marks: ([
                    AccessKind::Read,
                    AccessKind::Write,
                    AccessKind::AtomicRead,
                    AccessKind::AtomicWrite,
                ]
                .into_iter()
                .filter(may_have)
                .map(width))
                .sum(),
                ..Shadow::default()
            })
        };
        let shadows: Vec<Option<Shadow>> = (0..cells.len()).map(shadow).collect();
        shadows.iter().any(Option::is_some).then(|| Self {
            order: Order::new(items),
            shadows,
            fine,
            stamps: Vec::new(),
            latest: FxHashMap::default(),
        })
    }

    /// Checks that the host has room for the marks of each buffer, so that no allocation can end
    /// the process half way through a launch.
    pub fn check_room(
        &self,
        function: &Function,
        buffers: &[BufferBytes<'_>],
    ) -> Result<(), String> {
        let mut trials = Vec::new();
        for (memory, shadow) in function.memories.iter().zip(&self.shadows) {
            if let Space::Global {
                binding: Binding::Argument(number),
                ..
            } = memory.space
                && let (Some(shadow), Some(bytes)) = (shadow, buffers.get(number))
            {
                let cells = bytes.len() / shadow.cell;
                for _ in 0..shadow.most_marks {
                    let trial: &mut Vec<Mark> = trials.push_mut(Vec::new());
                    trial.try_reserve_exact(cells).map_err(|_| {
                        let needed = cells * shadow.most_marks * size_of::<Mark>();
                        let name = &memory.name;
                        format!(
                            "the host lacks the {needed} bytes of memory to find races on `{name}`"
                        )
                    })?;
                }
            }
        }
        // An optimiser takes an allocation that is never used to succeed.
        std::hint::black_box(trials);
        Ok(())
    }

    /// Goes on to `group`.
    pub fn start(&mut self, function: &Function, group: u64) {
        let is_shared = |memory: MemoryId| matches!(function[memory].space, Space::Shared { .. });
        self.order.start(group, is_shared);
        for (k, shadow) in self.shadows.iter_mut().enumerate() {
            if let (Some(shadow), true) = (shadow, is_shared(MemoryId(k as u32))) {
                shadow.marks = Default::default();
            }
        }
    }

    /// The mark of item 0 for `touch`, now.
    fn stamp(&mut self, touch: &Touch) -> Mark {
        let latest = self.latest.entry((touch.location, touch.kind)).or_insert(0);
        if *latest == 0 || self.stamps[*latest - 1].time != self.order.now {
            self.stamps.push(Stamp {
                kind: touch.kind,
                location: touch.location,
                group: self.order.group,
                time: self.order.now,
            });
            *latest = self.stamps.len();
        }
        (*latest as Mark) << LOCAL_BITS
    }

    /// Records that each of `items` makes `touch` at its `index`.
    pub fn record(
        &mut self,
        touch: &Touch,
        items: &[usize],
        index: impl Fn(usize) -> usize,
    ) -> Result<(), Conflict> {
        let Some(mut shadow) = self.shadows[touch.memory.index()].take() else {
            return Ok(());
        };
        let stamp = self.stamp(touch);
        let own = &mut shadow.marks[touch.kind as usize].first;
        if own.is_empty() {
            let cells = touch.bytes / shadow.cell + 8;
            *own = vec![0; cells * width(touch.kind)];
        }
        let conflicting = conflicting(touch.kind);
        let scale = touch.size / shadow.cell;
        for k in 0..scale * touch.count {
            for &other in conflicting {
                let marks = &shadow.marks[other as usize];
                if marks.first.is_empty() {
                    continue;
                }
                for &item in items {
                    let cell = index(item) * scale + k;
                    self.compare(marks, width(other), cell, item, cell * shadow.cell)?;
                }
            }
            let writes = touch.kind == AccessKind::Write;
            // Whatever is ordered after a plain write is also ordered after the accesses before it,
            // so those can be forgotten.
            for marks in shadow.marks.iter_mut().filter(|_| writes) {
                if !marks.rest.is_empty() {
                    for &item in items {
                        marks.rest.remove(&(index(item) * scale + k));
                    }
                }
            }
            let marks = &mut shadow.marks[touch.kind as usize];
            for &item in items {
                let (cell, mark) = (index(item) * scale + k, stamp | item as Mark);
                if writes {
                    let last = std::mem::replace(&mut marks.first[cell], mark);
                    self.require_order(last, item, cell * shadow.cell)?;
                } else {
                    self.join(marks, cell, mark, item);
                }
            }
        }
        self.shadows[touch.memory.index()] = Some(shadow);
        Ok(())
    }

    #[inline(always)]
    fn unpack(&self, mark: Mark) -> (&Stamp, usize) {
        let stamp = &self.stamps[(mark >> LOCAL_BITS) as usize - 1];
        (stamp, mark as usize & ((1 << LOCAL_BITS) - 1))
    }

    #[inline(always)]
    fn require_order(&self, mark: Mark, item: usize, offset: usize) -> Result<(), Conflict> {
        if mark == 0 {
            return Ok(());
        }
        let (earlier, earlier_item) = self.unpack(mark);
        if self
            .order
            .precedes((earlier.group, earlier_item, earlier.time), item)
        {
            return Ok(());
        }
        Err(Conflict {
            earlier: *earlier,
            earlier_item,
            item,
            offset,
        })
    }

    /// Requires all that `marks` has for `cell` to happen before what `item` does now.
    fn compare(
        &self,
        marks: &Marks,
        width: usize,
        cell: usize,
        item: usize,
        offset: usize,
    ) -> Result<(), Conflict> {
        self.require_order(marks.first[cell * width], item, offset)?;
        if width == 2 {
            self.require_order(marks.first[cell * 2 + 1], item, offset)?;
        }
        if self.fine {
            for &mark in marks.rest.get(&cell).into_iter().flatten() {
                self.require_order(mark, item, offset)?;
            }
        }
        Ok(())
    }

    /// Adds an access that others of its kind do not conflict with, in place of one that it
    /// plainly follows if there is one.
    fn join(&self, marks: &mut Marks, cell: usize, mark: Mark, item: usize) {
        let follows = |old: Mark| {
            old == 0 || {
                let (stamp, other) = self.unpack(old);
                stamp.group == self.order.group
                    && (other == item || stamp.time < self.order.barrier)
            }
        };
        if follows(marks.first[2 * cell]) {
            marks.first[2 * cell] = mark;
        } else if follows(marks.first[2 * cell + 1]) {
            marks.first[2 * cell + 1] = mark;
        } else if self.fine {
            let rest = marks.rest.entry(cell).or_default();
            while rest.pop_if(|old| follows(*old)).is_some() {}
            if rest.len() < CROWD {
                rest.push(mark);
            }
        }
    }
}

/// How many marks of `kind` a cell has in [`Marks::first`].
fn width(kind: AccessKind) -> usize {
    if kind == AccessKind::Write { 1 } else { 2 }
}

/// The other kinds that `kind` conflicts with.
fn conflicting(kind: AccessKind) -> &'static [AccessKind] {
    use AccessKind::{AtomicRead, AtomicWrite, Read, Write};
    match kind {
        Read => &[Write, AtomicWrite],
        Write => &[Read, AtomicRead, AtomicWrite],
        AtomicRead => &[Write],
        AtomicWrite => &[Read, Write],
    }
}

/// Whether `op` can order some items' accesses and not others'.
fn orders_finely(op: &Op) -> bool {
    match op {
        Op::Atomic { order, .. } => *order != MemoryOrder::Relaxed,
        Op::Collective(collective) => {
            matches!(collective.op, CollectiveOp::Barrier) && collective.team != Team::WorkGroup
        }
        Op::Fence(_) | Op::Native(Native::SubgroupBarrier, _) => true,
        _ => false,
    }
}
