//! Tracks which buffers hold the results of a failed launch. This is taint tracking.
//!
//! A failed launch *marks* each buffer that it can write, and a command that reads a marked buffer
//! marks what it can write in turn. Whether a launch failed is known only after a wait, so until
//! then the tracker logs what each command reads and writes. It then replays the log to propagate
//! the marks. While nothing can have failed, it logs nothing.
//!
//! Buffers are named by their ids, and launches by the numbers of their failure records.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::backend::MAX_PENDING;
use crate::{Error, KernelFailure};

enum LogEntry {
    /// A command starts. It may have a failure record.
    Command(Option<usize>),
    /// It reads this buffer. Its reads come before its writes.
    Reads(u64),
    /// It can write this buffer.
    Writes(u64),
    /// Nothing that this buffer held is left.
    Cleared(u64),
    /// The driver took only a part of a command that writes this buffer.
    Incomplete(u64, Arc<Error>),
}

#[derive(Default)]
pub(super) struct FailureTracker {
    log: Vec<LogEntry>,
    /// The error that each marked buffer gives when it is read.
    marks: FxHashMap<u64, Arc<Error>>,
    /// What the next `sync` returns.
    unreported: Option<KernelFailure>,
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

    /// Removes the mark of a buffer that was overwritten in full, or dropped.
    pub fn clear(&mut self, buffer: u64) {
        if self.log.is_empty() {
            self.marks.remove(&buffer);
        } else {
            self.log.push(LogEntry::Cleared(buffer));
        }
    }

    /// Marks a buffer that holds only a part of a result.
    pub fn mark(&mut self, buffer: u64, cause: &Error) {
        (self.log).push(LogEntry::Incomplete(buffer, Arc::new(cause.clone())));
    }

    /// Brings the marks up to date, given the failures by record. A buffer keeps the first cause.
    pub fn propagate(&mut self, mut failure: impl FnMut(usize) -> Option<KernelFailure>) {
        let mut own = None;
        let mut inherited = None;
        for entry in self.log.drain(..) {
            match entry {
                LogEntry::Command(record) => {
                    inherited = None;
                    let failure = record.and_then(&mut failure);
                    own = (failure.clone()).map(|it| Arc::new(it.into()));
                    match (failure, &mut self.unreported) {
                        (None, _) => {}
                        (Some(_), Some(first)) => first.later_failures += 1,
                        (failure, none) => *none = failure,
                    }
                }
                LogEntry::Reads(id) => {
                    inherited = inherited.or_else(|| self.marks.get(&id).cloned())
                }
                LogEntry::Writes(id) => {
                    if let Some(cause) = inherited.as_ref().or(own.as_ref()) {
                        self.marks.entry(id).or_insert_with(|| cause.clone());
                    }
                }
                LogEntry::Cleared(id) => drop(self.marks.remove(&id)),
                LogEntry::Incomplete(id, cause) => _ = self.marks.entry(id).or_insert(cause),
            }
        }
    }

    /// Clears a buffer's mark, and returns its cause.
    pub fn take_mark(&mut self, buffer: u64) -> Option<Error> {
        self.marks.remove(&buffer).map(Arc::unwrap_or_clone)
    }

    /// The first failure since the last call.
    pub fn take_unreported(&mut self) -> Option<KernelFailure> {
        self.unreported.take()
    }
}
