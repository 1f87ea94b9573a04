//! Tracks which buffers hold the results of a failed launch. This is taint tracking.
//!
//! A failed launch *marks* each buffer that it can write, and a command that reads a marked buffer
//! marks what it can write in turn. A mark stays until every byte of the buffer has been
//! overwritten since it was last marked, or until the user clears it.
//!
//! Whether a launch failed is known only after a wait, so until then the tracker logs what each
//! command reads and writes. It then replays the log to propagate the marks. While nothing can have
//! failed, it logs nothing.
//!
//! Buffers are named by their ids, and launches by the numbers of their failure records.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::range_set::RangeSet;
use crate::backend::MAX_PENDING;
use crate::{Error, KernelFailure};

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

enum LogEntry {
    /// A command starts. It may have a failure record.
    Command(Option<usize>),
    /// It reads this buffer. Its reads come before its writes.
    Reads(u64),
    /// It can write this buffer.
    Writes(u64),
    Overwritten(Overwrite),
    /// The user accepts what this buffer holds.
    Cleared(u64),
    Dropped(u64),
    /// The driver took only a part of a command that writes this buffer.
    Incomplete(u64, Arc<Error>),
}

struct Mark {
    /// What a read of the buffer gives.
    cause: Arc<Error>,
    /// The bytes that have been replaced since the buffer was last marked.
    overwritten: RangeSet,
}

#[derive(Default)]
pub(super) struct FailureTracker {
    log: Vec<LogEntry>,
    marks: FxHashMap<u64, Mark>,
    /// What the next `sync` returns.
    unreported: Option<KernelFailure>,
    /// The failures that no `sync` has covered and no read has returned. That of a launch which
    /// used a marked buffer is left out, since it follows from an earlier one.
    unseen: Vec<Arc<Error>>,
}

impl FailureTracker {
    fn is_clean(&self) -> bool {
        self.log.is_empty() && self.marks.is_empty()
    }

    /// Whether the marks are up to date.
    pub fn is_up_to_date(&self) -> bool {
        self.log.is_empty()
    }

    /// Logs a command, given each of its buffers and whether it can write it.
    pub fn command(
        &mut self,
        record: Option<usize>,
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
        self.apply(LogEntry::Incomplete(buffer, Arc::new(cause.clone())));
    }

    /// Logs an entry that is no part of a command, and replays it at once if none waits before it.
    fn apply(&mut self, entry: LogEntry) {
        if self.is_clean() && !matches!(entry, LogEntry::Incomplete(..)) {
            return;
        }
        self.log.push(entry);
        if self.log.len() == 1 {
            self.propagate(|_| None);
        }
    }

    /// Brings the marks up to date, given the failures by record.
    pub fn propagate(&mut self, mut failure: impl FnMut(usize) -> Option<KernelFailure>) {
        let mut log = std::mem::take(&mut self.log);
        let mut entries = log.drain(..).peekable();
        // What the current command passes on to the buffers that it can write.
        let mut cause = None;
        while let Some(entry) = entries.next() {
            match entry {
                LogEntry::Command(record) => {
                    cause = None;
                    while let Some(&LogEntry::Reads(id)) = entries.peek() {
                        cause = cause.or_else(|| Some(self.marks.get(&id)?.cause.clone()));
                        entries.next();
                    }
                    if let Some(own) = record.and_then(&mut failure) {
                        cause = cause.or_else(|| Some(self.keep_unseen(own.clone())));
                        match &mut self.unreported {
                            Some(first) => first.later_failures += 1,
                            none => *none = Some(own),
                        }
                    }
                }
                LogEntry::Reads(_) => unreachable!("a command takes its reads"),
                LogEntry::Writes(id) => cause.iter().for_each(|cause| self.set_mark(id, cause)),
                LogEntry::Incomplete(id, cause) => self.set_mark(id, &cause),
                LogEntry::Overwritten(it) => {
                    if let Some(mark) = self.marks.get_mut(&it.buffer) {
                        mark.overwritten.insert(it.bytes);
                        if mark.overwritten.covers(0..it.size) {
                            self.marks.remove(&it.buffer);
                        }
                    }
                }
                LogEntry::Cleared(id) => {
                    self.see_failure(id);
                    self.marks.remove(&id);
                }
                LogEntry::Dropped(id) => drop(self.marks.remove(&id)),
            }
        }
        drop(entries);
        self.log = log;
    }

    /// A buffer that is marked again keeps its first cause, and must be overwritten anew.
    fn set_mark(&mut self, buffer: u64, cause: &Arc<Error>) {
        let first = self.marks.get(&buffer).map_or(cause, |mark| &mark.cause);
        let mark = Mark {
            cause: first.clone(),
            overwritten: RangeSet::default(),
        };
        self.marks.insert(buffer, mark);
    }

    fn keep_unseen(&mut self, failure: KernelFailure) -> Arc<Error> {
        let cause = Arc::new(Error::from(failure));
        if self.unseen.len() == self.unseen.capacity() {
            // A failure that marks no buffer can no longer be read, so the first few are enough.
            let mut unreadable = 0;
            self.unseen.retain(|other| {
                let marks_a_buffer = Arc::strong_count(other) > 1;
                unreadable += usize::from(!marks_a_buffer);
                marks_a_buffer || unreadable <= MAX_UNSEEN
            });
        }
        self.unseen.push(cause.clone());
        cause
    }

    /// The cause of a buffer's mark, which the user is taken to know of from now on.
    pub fn see_failure(&mut self, buffer: u64) -> Option<Error> {
        let cause = &self.marks.get(&buffer)?.cause;
        self.unseen.retain(|other| !Arc::ptr_eq(other, cause));
        Some(Error::clone(cause))
    }

    /// The first failure since the last call, which counts the rest.
    pub fn take_unreported(&mut self) -> Option<KernelFailure> {
        self.unseen.clear();
        self.unreported.take()
    }

    /// The first failures that no call has told the user of.
    pub fn take_unseen(&mut self) -> Vec<Arc<Error>> {
        self.unseen.truncate(MAX_UNSEEN);
        std::mem::take(&mut self.unseen)
    }
}
