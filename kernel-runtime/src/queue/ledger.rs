//! Which buffers hold the results of a failed launch.
//!
//! Whether a launch failed is known only after a wait. Until then the ledger notes what each later
//! command reads and writes, and then replays those notes to pass marks on. While nothing can have
//! failed it notes nothing.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::backend::MAX_PENDING;
use crate::{Error, KernelFailure};

enum Note {
    /// A command starts. It may have a failure record.
    Command(Option<usize>),
    /// It reads this buffer. Its reads come before its writes.
    Reads(u64),
    Writes(u64),
    /// Nothing that this buffer held is left.
    Cleared(u64),
    /// The driver took only a part of a command that writes this buffer.
    Spoiled(u64, Arc<Error>),
}

#[derive(Default)]
pub(super) struct Ledger {
    notes: Vec<Note>,
    marks: FxHashMap<u64, Arc<Error>>,
    /// What the next `sync` returns.
    unreported: Option<KernelFailure>,
}

impl Ledger {
    fn is_clean(&self) -> bool {
        self.notes.is_empty() && self.marks.is_empty()
    }

    /// Whether the marks are up to date.
    pub fn is_settled(&self) -> bool {
        self.notes.is_empty()
    }

    /// Notes a command, given each of its buffers and whether it can write it.
    pub fn command(
        &mut self,
        record: Option<usize>,
        buffers: impl Iterator<Item = (u64, bool)> + Clone,
    ) {
        if record.is_none() && self.is_clean() {
            return;
        }
        let reads = buffers.clone().map(|(id, _)| Note::Reads(id));
        let writes = buffers.filter_map(|(id, on)| on.then_some(Note::Writes(id)));
        // Room for a full queue of ordinary commands, so that later launches allocate nothing.
        (self.notes).reserve((8 * MAX_PENDING).saturating_sub(self.notes.len()));
        self.notes.push(Note::Command(record));
        self.notes.extend(reads.chain(writes));
    }

    /// Notes that a buffer was overwritten in full, or dropped.
    pub fn clear(&mut self, buffer: u64) {
        if self.notes.is_empty() {
            self.marks.remove(&buffer);
        } else {
            self.notes.push(Note::Cleared(buffer));
        }
    }

    /// Notes that a buffer holds a part of a result.
    pub fn spoil(&mut self, buffer: u64, cause: &Error) {
        (self.notes).push(Note::Spoiled(buffer, Arc::new(cause.clone())));
    }

    /// Brings the marks up to date, given the failures by record. A buffer keeps the first cause.
    pub fn settle(&mut self, mut failure: impl FnMut(usize) -> Option<KernelFailure>) {
        let mut own = None;
        let mut inherited = None;
        for note in self.notes.drain(..) {
            match note {
                Note::Command(record) => {
                    inherited = None;
                    let failure = record.and_then(&mut failure);
                    own = (failure.clone()).map(|it| Arc::new(it.into()));
                    match (failure, &mut self.unreported) {
                        (None, _) => {}
                        (Some(_), Some(first)) => first.later_failures += 1,
                        (failure, none) => *none = failure,
                    }
                }
                Note::Reads(id) => inherited = inherited.or_else(|| self.marks.get(&id).cloned()),
                Note::Writes(id) => {
                    if let Some(cause) = inherited.as_ref().or(own.as_ref()) {
                        self.marks.entry(id).or_insert_with(|| cause.clone());
                    }
                }
                Note::Cleared(id) => drop(self.marks.remove(&id)),
                Note::Spoiled(id, cause) => _ = self.marks.entry(id).or_insert(cause),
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
