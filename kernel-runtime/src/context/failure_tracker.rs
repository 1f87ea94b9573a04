//! Tracks which buffers hold the results of a failed launch. This is taint tracking.
//!
//! A failed launch *marks* each buffer that it can write, and a command that reads a marked buffer
//! marks what it can write in turn. A mark stays until every byte of the buffer has been
//! overwritten since it was last marked, or until the user clears it.
//!
//! Whether a launch failed is known only once it has finished, so until then the tracker logs what
//! each command reads and writes, in the order of the calls on all queues. It then replays the log
//! to propagate the marks. While nothing can have failed, it logs nothing.
//!
//! Buffers are named by their ids, and launches by their failure records.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::range_set::RangeSet;
use crate::backend::{MAX_PENDING, QueueId};
use crate::{Error, KernelFailure};

/// The most entries of the log. It grows so long only behind a slow launch on another queue.
const MAX_LOG: usize = 32 * MAX_PENDING;
/// The most failures that are printed when the device closes.
const MAX_UNSEEN: usize = 16;

/// Bytes of a buffer that a write, a fill or a copy replaces.
#[derive(Clone, Debug)]
pub(crate) struct Overwrite {
    pub buffer: u64,
    pub bytes: Range<u64>,
    /// The size of the whole buffer.
    pub size: u64,
}

/// The failure record of a launch, numbered among those of its queue.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Record(QueueId, u64);

/// Why a buffer is marked.
pub(crate) struct Cause {
    error: Error,
    /// Whether a call has returned it.
    is_seen: AtomicBool,
    /// Whether a `sync` has covered its launch.
    is_synced: Arc<AtomicBool>,
}

impl Cause {
    fn new(error: Error, is_synced: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self {
            error,
            is_seen: AtomicBool::new(false),
            is_synced,
        })
    }

    /// The error, which the user is taken to know of from now on.
    pub fn see(&self) -> Error {
        self.is_seen.store(true, Relaxed);
        self.error.clone()
    }

    fn is_known(&self) -> bool {
        self.is_seen.load(Relaxed) || self.is_synced.load(Relaxed)
    }
}

/// The first failure of a queue since its last `sync`, with the number of its record.
type FirstFailure = Arc<OnceLock<(u64, Arc<Cause>)>>;

/// What a `sync` would have returned at some point of a queue.
pub(crate) struct Checkpoint {
    first: FirstFailure,
    /// How many records there were then.
    records: u64,
}

impl Checkpoint {
    /// The failure, once the records of the launches before that point have been resolved.
    pub fn failure(&self) -> Option<Arc<Cause>> {
        let (number, cause) = self.first.get()?;
        (*number < self.records).then(|| cause.clone())
    }
}

#[derive(Default)]
struct QueueFailures {
    /// How many records it has had, and how many of those are resolved.
    records: u64,
    resolved: u64,
    /// What its next `sync` returns.
    unreported: Option<KernelFailure>,
    first: FirstFailure,
    is_synced: Arc<AtomicBool>,
}

enum LogEntry {
    /// A command starts.
    Command(Option<Record>),
    /// It reads this buffer. Its reads come before its writes.
    Reads(u64),
    /// It can write this buffer.
    Writes(u64),
    Overwritten(Overwrite),
    /// The user accepts what this buffer holds.
    Cleared(u64),
    Dropped(u64),
    /// The driver took only a part of a command that writes this buffer.
    Incomplete(u64, Arc<Cause>),
}

#[derive(Clone)]
struct Mark {
    /// What a read of the buffer gives.
    cause: Arc<Cause>,
    /// The bytes that have been replaced since the buffer was last marked.
    overwritten: RangeSet,
}

/// What a replay of the log comes upon, for a caller that keeps its result.
enum Finding<'a> {
    /// A launch failed, and used no marked buffer.
    Origin(&'a Arc<Cause>),
    /// The user cleared a mark.
    Accepted(&'a Cause),
}

#[derive(Clone, Default)]
struct Marks(FxHashMap<u64, Mark>);

impl Marks {
    /// Takes a launch to have passed unless it is among `failures`.
    fn replay(
        &mut self,
        log: &[LogEntry],
        failures: &FxHashMap<Record, Arc<Cause>>,
        mut found: impl FnMut(Finding<'_>),
    ) {
        if self.0.is_empty() && failures.is_empty() {
            let is_incomplete = |entry: &LogEntry| matches!(entry, LogEntry::Incomplete(..));
            if !log.iter().any(is_incomplete) {
                return;
            }
        }
        let mut entries = log.iter().peekable();
        // What the current command passes on to the buffers that it can write.
        let mut cause = None;
        while let Some(entry) = entries.next() {
            match entry {
                LogEntry::Command(record) => {
                    cause = None;
                    while let Some(LogEntry::Reads(id)) = entries.peek() {
                        cause = cause.or_else(|| Some(self.0.get(id)?.cause.clone()));
                        entries.next();
                    }
                    let own = record.and_then(|it| failures.get(&it));
                    cause = cause.or_else(|| own.inspect(|it| found(Finding::Origin(it))).cloned());
                }
                LogEntry::Reads(_) => unreachable!("a command takes its reads"),
                LogEntry::Writes(id) => cause.iter().for_each(|cause| self.set(*id, cause)),
                LogEntry::Incomplete(id, cause) => self.set(*id, cause),
                LogEntry::Overwritten(it) => {
                    if let Some(mark) = self.0.get_mut(&it.buffer) {
                        mark.overwritten.insert(it.bytes.clone());
                        if mark.overwritten.covers(0..it.size) {
                            self.0.remove(&it.buffer);
                        }
                    }
                }
                LogEntry::Cleared(id) => {
                    (self.0.remove(id)).inspect(|mark| found(Finding::Accepted(&mark.cause)));
                }
                LogEntry::Dropped(id) => drop(self.0.remove(id)),
            }
        }
    }

    /// A buffer that is marked again keeps its first cause, and must be overwritten anew.
    fn set(&mut self, buffer: u64, cause: &Arc<Cause>) {
        let first = self.0.get(&buffer).map_or(cause, |mark| &mark.cause);
        let mark = Mark {
            cause: first.clone(),
            overwritten: RangeSet::default(),
        };
        self.0.insert(buffer, mark);
    }
}

#[derive(Default)]
pub(super) struct FailureTracker {
    /// The marks as they were before the first entry of the log.
    marks: Marks,
    log: Vec<LogEntry>,
    /// The launches of the log that are known to have failed.
    failures: FxHashMap<Record, Arc<Cause>>,
    queues: Vec<QueueFailures>,
    /// The failures that may be unknown to the user. That of a launch which used a marked buffer is
    /// left out, since it follows from an earlier one.
    unseen: Vec<Arc<Cause>>,
}

impl FailureTracker {
    pub fn add_queue(&mut self) {
        self.queues.push(QueueFailures::default());
    }

    fn is_clean(&self) -> bool {
        self.log.is_empty() && self.marks.0.is_empty()
    }

    /// Whether the log must be shortened before it takes more.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.log.len() >= MAX_LOG
    }

    /// Numbers the record of a launch that can fail.
    pub fn new_record(&mut self, queue: QueueId) -> Record {
        let records = &mut self.queues[queue.0].records;
        *records += 1;
        Record(queue, *records - 1)
    }

    /// Takes what the first unresolved record of a queue holds.
    pub fn resolve(&mut self, queue: QueueId, failure: Option<KernelFailure>) {
        let own = &mut self.queues[queue.0];
        let number = own.resolved;
        own.resolved += 1;
        let Some(failure) = failure else { return };
        let cause = Cause::new(failure.clone().into(), own.is_synced.clone());
        own.first.get_or_init(|| (number, cause.clone()));
        self.failures.insert(Record(queue, number), cause);
        match &mut own.unreported {
            Some(first) => first.later_failures += 1,
            none => *none = Some(failure),
        }
    }

    /// Logs a command, given each of its buffers and whether it can write it.
    pub fn command(
        &mut self,
        record: Option<Record>,
        buffers: impl Iterator<Item = (u64, bool)> + Clone,
    ) {
        if record.is_none() && self.is_clean() {
            return;
        }
        let reads = buffers.clone().map(|(id, _)| LogEntry::Reads(id));
        let writes = buffers.filter_map(|(id, on)| on.then_some(LogEntry::Writes(id)));
        // Room for a full queue of ordinary commands, so that later launches allocate nothing.
        (self.log).reserve((8 * MAX_PENDING).saturating_sub(self.log.len()));
        self.log.push(LogEntry::Command(record));
        self.log.extend(reads.chain(writes));
    }

    /// Logs a copy. Unlike a launch, it is known not to read what it writes.
    pub fn copy(&mut self, from: u64, to: Overwrite) {
        let accesses = [LogEntry::Reads(from), LogEntry::Writes(to.buffer)];
        self.overwrite(to);
        if !self.is_clean() {
            self.log.push(LogEntry::Command(None));
            self.log.extend(accesses);
        }
    }

    /// Notes bytes that were replaced with the host's data.
    pub fn overwrite(&mut self, overwrite: Overwrite) {
        self.apply(LogEntry::Overwritten(overwrite));
    }

    /// Removes the mark that the commands so far give a buffer.
    pub fn clear(&mut self, buffer: u64) {
        self.apply(LogEntry::Cleared(buffer));
    }

    /// Forgets a buffer that was dropped.
    pub fn forget(&mut self, buffer: u64) {
        self.apply(LogEntry::Dropped(buffer));
    }

    /// Marks a buffer that holds only a part of a result.
    pub fn mark(&mut self, buffer: u64, cause: &Error) {
        let cause = Cause::new(cause.clone(), Arc::default());
        self.apply(LogEntry::Incomplete(buffer, cause));
    }

    /// Logs an entry that is no part of a command, and replays it at once if none waits before it.
    fn apply(&mut self, entry: LogEntry) {
        if self.is_clean() && !matches!(entry, LogEntry::Incomplete(..)) {
            return;
        }
        self.log.push(entry);
        if self.log.len() == 1 {
            self.propagate();
        }
    }

    /// Replays and removes the log, up to the first launch whose record is not resolved.
    pub fn propagate(&mut self) {
        let is_unresolved = |entry: &LogEntry| match *entry {
            LogEntry::Command(Some(Record(queue, number))) => {
                number >= self.queues[queue.0].resolved
            }
            _ => false,
        };
        let len = (self.log.iter().position(is_unresolved)).unwrap_or(self.log.len());
        let keep = |finding: Finding<'_>| match finding {
            Finding::Origin(cause) => keep_unseen(&mut self.unseen, cause),
            Finding::Accepted(cause) => cause.is_seen.store(true, Relaxed),
        };
        self.marks.replay(&self.log[..len], &self.failures, keep);
        for entry in self.log.drain(..len) {
            if let LogEntry::Command(Some(record)) = entry
                && !self.failures.is_empty()
            {
                self.failures.remove(&record);
            }
        }
    }

    /// The cause of a buffer's mark. The launches that it depends on are resolved. Others may not
    /// be, and whether those fail makes no difference to it.
    pub fn cause(&self, buffer: u64) -> Option<Arc<Cause>> {
        if self.log.is_empty() {
            return self.marks.0.get(&buffer).map(|mark| mark.cause.clone());
        }
        let mut marks = self.marks.clone();
        marks.replay(&self.log, &self.failures, |_| {});
        marks.0.remove(&buffer).map(|mark| mark.cause)
    }

    pub fn checkpoint(&self, queue: QueueId) -> Checkpoint {
        let own = &self.queues[queue.0];
        Checkpoint {
            first: own.first.clone(),
            records: own.records,
        }
    }

    /// The first failure of a queue since the last call, which counts the rest.
    pub fn take_unreported(&mut self, queue: QueueId) -> Option<KernelFailure> {
        let own = &mut self.queues[queue.0];
        let failure = own.unreported.take()?;
        own.is_synced.store(true, Relaxed);
        self.reset(queue);
        Some(failure)
    }

    /// Keeps the failures that a queue has had from its later `sync`s.
    pub fn reset(&mut self, queue: QueueId) {
        let own = &mut self.queues[queue.0];
        (own.unreported, own.first, own.is_synced) = Default::default();
    }

    /// The first failures that no call has told the user of.
    pub fn take_unseen(&mut self) -> Vec<Error> {
        let unseen = self.unseen.drain(..).filter(|cause| !cause.is_known());
        unseen.take(MAX_UNSEEN).map(|cause| cause.see()).collect()
    }
}

fn keep_unseen(unseen: &mut Vec<Arc<Cause>>, cause: &Arc<Cause>) {
    if unseen.len() == unseen.capacity() {
        // A failure that marks no buffer can no longer be read, so the first few are enough.
        let mut unreadable = 0;
        unseen.retain(|other| {
            let marks_a_buffer = Arc::strong_count(other) > 1;
            unreadable += usize::from(!marks_a_buffer && !other.is_known());
            !other.is_known() && (marks_a_buffer || unreadable <= MAX_UNSEEN)
        });
    }
    unseen.push(cause.clone());
}
