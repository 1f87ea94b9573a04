//! The happens-before relation of Rust's atomics: which earlier accesses are ordered before what an
//! item does now.
//!
//! One clock ticks at every synchronisation. Most questions are settled by the time of the last
//! work-group barrier. For the rest, each item has a sparse *vector clock*: for a few sources, the
//! time before which their accesses happen before its own. The item is said to have *heard* from a
//! source up to that time. An acquire records only the release sequence that it read, and the
//! sequence records who released into it, so a counter that every item updates costs the same for
//! each.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use lanefold_ir::{MemoryId, MemoryOrder};

/// A reading of the clock.
pub(super) type Time = u64;

/// An atomic: its memory and its byte offset.
pub(super) type AtomicAddress = (MemoryId, usize);

/// A source of accesses, which has one entry in a vector clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ClockOwner {
    Item(u64, usize),
    Group(u64),
    /// Whoever released into the sequence with this number.
    Sequence(usize),
}

/// For each source, the time before which its accesses happen before ours.
type VectorClock = FxHashMap<ClockOwner, Time>;

/// What an item passes on by a release.
#[derive(Clone, Debug)]
struct Release {
    own: Time,
    barrier: Time,
    heard: Rc<VectorClock>,
}

/// How far a sequence has heard from one source: when it did, and up to what time. Both ascend.
type History = SmallVec<[(Time, Time); 1]>;

/// A release, and the updates of that atomic that follow it.
#[derive(Debug, Default)]
struct ReleaseSequence {
    histories: FxHashMap<ClockOwner, History>,
    /// The other sequences among its sources.
    sequences: Vec<usize>,
}

impl ReleaseSequence {
    fn add(&mut self, source: ClockOwner, now: Time, until: Time) {
        let history = self.histories.entry(source).or_default();
        if let (ClockOwner::Sequence(other), true) = (source, history.is_empty()) {
            self.sequences.push(other);
        }
        if history.last().is_none_or(|last| last.1 < until) {
            history.push((now, until));
        }
    }

    /// How far it had heard from `source` before `time`.
    fn heard(&self, source: ClockOwner, time: Time) -> Time {
        let Some(history) = self.histories.get(&source) else {
            return 0;
        };
        let known = history.partition_point(|entry| entry.0 < time);
        history[..known].last().map_or(0, |entry| entry.1)
    }
}

/// What one item of the current group has synchronised with.
#[derive(Clone, Debug, Default)]
struct ItemClocks {
    heard: Rc<VectorClock>,
    /// What its relaxed reads would let it hear after an acquire fence.
    unfenced: VectorClock,
    /// Its last release fence, which its relaxed writes pass on.
    fenced: Option<Release>,
}

/// The happens-before relation, as the current group sees it.
#[derive(Debug)]
pub(super) struct Order {
    pub now: Time,
    pub group: u64,
    /// When the group's last barrier was.
    pub barrier: Time,
    items: Vec<ItemClocks>,
    /// Whether any of `items` may differ from its initial state.
    used: bool,
    sequences: Vec<ReleaseSequence>,
    /// The sequence that each atomic's value belongs to.
    heads: FxHashMap<AtomicAddress, usize>,
}

impl Order {
    pub fn new(items: usize) -> Self {
        Self {
            now: 0,
            group: 0,
            barrier: 0,
            items: vec![ItemClocks::default(); items],
            used: false,
            sequences: Vec::new(),
            heads: FxHashMap::default(),
        }
    }

    /// Goes on to `group`, whose `is_shared` memories are new.
    pub fn start(&mut self, group: u64, is_shared: impl Fn(MemoryId) -> bool) {
        self.group = group;
        self.barrier = self.tick();
        if std::mem::take(&mut self.used) {
            self.items.fill(ItemClocks::default());
            self.heads.retain(|place, _| !is_shared(place.0));
        }
    }

    fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    /// Whether an access by `other` of `group` at `time` happens before what `item` does now.
    pub fn precedes(&self, (group, other, time): (u64, usize, Time), item: usize) -> bool {
        if group == self.group && (other == item || time < self.barrier) {
            return true;
        }
        let heard = &self.items[item].heard;
        let sources = [ClockOwner::Item(group, other), ClockOwner::Group(group)];
        if heard.get(&sources[0]).is_some_and(|&until| time < until) {
            return true;
        }
        let sequence = |(source, &until): (&ClockOwner, &Time)| match *source {
            ClockOwner::Sequence(number) => Some((number, until)),
            _ => None,
        };
        let mut open: Vec<(usize, Time)> = heard.iter().filter_map(sequence).collect();
        let mut searched: FxHashMap<usize, Time> = FxHashMap::default();
        while let Some((number, until)) = open.pop() {
            let latest = searched.entry(number).or_insert(time);
            if until <= *latest {
                continue;
            }
            *latest = until;
            let sequence = &self.sequences[number];
            let covers = |&source: &ClockOwner| time < sequence.heard(source, until);
            if sources.iter().any(covers) {
                return true;
            }
            let earlier = |&next: &usize| (next, sequence.heard(ClockOwner::Sequence(next), until));
            open.extend(sequence.sequences.iter().map(earlier));
        }
        false
    }

    /// The join of the vector clocks of `items`.
    fn pooled(&self, items: impl Iterator<Item = usize>) -> VectorClock {
        let mut pool = VectorClock::default();
        let mut last = None;
        for item in items {
            let heard = &self.items[item].heard;
            if !last.is_some_and(|last| Rc::ptr_eq(last, heard)) {
                merge(&mut pool, heard);
            }
            last = Some(heard);
        }
        pool
    }

    /// A barrier of the whole group. Items that have stopped did so before it.
    pub fn group_barrier(&mut self) {
        self.barrier = self.tick();
        if self.used {
            let mut pool = self.pooled(0..self.items.len());
            pool.retain(|source, _| matches!(source, ClockOwner::Sequence(_)));
            let pool = Rc::new(pool);
            for item in &mut self.items {
                item.heard = Rc::clone(&pool);
            }
        }
    }

    /// A barrier among `items` alone.
    pub fn lane_barrier(&mut self, items: &[usize]) {
        self.used = true;
        let now = self.tick();
        let mut pool = self.pooled(items.iter().copied());
        for &item in items {
            pool.insert(ClockOwner::Item(self.group, item), now);
        }
        let pool = Rc::new(pool);
        for &item in items {
            self.items[item].heard = Rc::clone(&pool);
        }
    }

    fn release(&mut self, item: usize) -> Release {
        Release {
            own: self.tick(),
            barrier: self.barrier,
            heard: Rc::clone(&self.items[item].heard),
        }
    }

    pub fn fence(&mut self, order: MemoryOrder, items: &[usize]) {
        self.used = true;
        for &item in items {
            let ItemClocks {
                heard, unfenced, ..
            } = &mut self.items[item];
            if order.acquires() && !unfenced.is_empty() {
                merge(Rc::make_mut(heard), &std::mem::take(unfenced));
            }
            if order.releases() {
                self.items[item].fenced = Some(self.release(item));
            }
        }
    }

    /// `item` reads an atomic.
    pub fn read(&mut self, place: AtomicAddress, order: MemoryOrder, item: usize) {
        let Some(&number) = self.heads.get(&place) else {
            return;
        };
        self.used = true;
        let now = self.tick();
        let item = &mut self.items[item];
        let heard = if order.acquires() {
            Rc::make_mut(&mut item.heard)
        } else {
            &mut item.unfenced
        };
        heard.insert(ClockOwner::Sequence(number), now);
    }

    /// An atomic is about to be written without being read, which ends its release sequence.
    pub fn overwrite(&mut self, place: AtomicAddress) {
        self.heads.remove(&place);
    }

    /// `item` writes an atomic.
    pub fn write(&mut self, place: AtomicAddress, order: MemoryOrder, item: usize) {
        let release = match &self.items[item].fenced {
            _ if order.releases() => self.release(item),
            Some(fenced) => fenced.clone(),
            None => return,
        };
        self.used = true;
        let now = self.tick();
        let number = *self.heads.entry(place).or_insert_with(|| {
            self.sequences.push(ReleaseSequence::default());
            self.sequences.len() - 1
        });
        let sequence = &mut self.sequences[number];
        sequence.add(ClockOwner::Item(self.group, item), now, release.own);
        sequence.add(ClockOwner::Group(self.group), now, release.barrier);
        for (&source, &until) in release.heard.iter() {
            if source != ClockOwner::Sequence(number) {
                sequence.add(source, now, until);
            }
        }
    }
}

fn merge(into: &mut VectorClock, from: &VectorClock) {
    for (&source, &until) in from {
        let known = into.entry(source).or_insert(0);
        *known = until.max(*known);
    }
}
