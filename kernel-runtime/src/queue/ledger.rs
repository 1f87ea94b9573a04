//! Which buffers hold the results of a failed launch.
//!
//! Whether a launch failed is known only after a wait. Until then the ledger notes what each later
//! command reads and writes, and then replays those notes to pass marks on. While nothing can have
//! failed it notes nothing.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::KernelFailure;

#[derive(Clone, Copy)]
enum Note {
    /// A command starts. It may have a failure record.
    Command(Option<usize>),
    /// It reads this buffer. Its reads come before its writes.
    Reads(u64),
    Writes(u64),
    /// Nothing that this buffer held is left.
    Cleared(u64),
}

#[derive(Default)]
pub(super) struct Ledger {
    notes: Vec<Note>,
    marks: FxHashMap<u64, Arc<KernelFailure>>,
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
        let reads = buffers.clone().map(|(id, _): (u64, bool)| Note::Reads(id));
        let writes = buffers.filter_map(|(id, on): (u64, bool)| on.then_some(Note::Writes(id)));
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

    /// Brings the marks up to date, given the failures by record. A buffer keeps the first cause.
    pub fn settle(&mut self, mut failure: impl FnMut(usize) -> Option<KernelFailure>) {
        let mut own: Option<Arc<KernelFailure>> = None;
        let mut inherited: Option<Arc<KernelFailure>> = None;
        for note in self.notes.drain(..) {
            match note {
                Note::Command(record) => {
                    inherited = None;
                    own = record.and_then(&mut failure).map(Arc::new);
                    match (&own, &mut self.unreported) {
                        (None, _) => {}
                        (Some(_), Some(first)) => first.later_failures += 1,
                        (Some(own), none) => *none = Some(KernelFailure::clone(own)),
                    }
                }
                Note::Reads(id) => inherited = inherited.or_else(|| self.marks.get(&id).cloned()),
                Note::Writes(id) => {
                    if let Some(cause) = inherited.as_ref().or(own.as_ref()) {
                        self.marks.entry(id).or_insert_with(|| cause.clone());
                    }
                }
                Note::Cleared(id) => drop(self.marks.remove(&id)),
            }
        }
    }

    /// Clears a buffer's mark, and returns its cause.
    pub fn take_mark(&mut self, buffer: u64) -> Option<KernelFailure> {
        self.marks.remove(&buffer).map(Arc::unwrap_or_clone)
    }

    /// The first failure since the last call.
    pub fn take_unreported(&mut self) -> Option<KernelFailure> {
        self.unreported.take()
    }
}
