//! The memory in which kernels print, and their lines, which wait for a `sync` or a read.

use std::sync::Arc;

use lanefold_ir::message::Site;
use lanefold_ir::report::{self, PRINT_BYTES};
use lanefold_ir::{Function, SiteId};
use lanefold_lang::Source;

use super::records::zeroed;
use crate::backend::{Batch, DevicePointer, DriverError, MemoryBlock, QueueId};
use crate::process::console;
use crate::schedule::{Access, Scheduler};

/// The most text that waits for a `sync`.
const OUTPUT_BYTES: usize = 16 << 20;

/// Text for standard output or standard error.
pub(crate) struct Line {
    text: String,
    is_stderr: bool,
}

impl Line {
    /// What `site` prints with these arguments.
    pub fn new(site: &Site, args: &[u64]) -> Self {
        Self {
            text: site.render(args) + "\n",
            is_stderr: site.is_stderr,
        }
    }
}

#[derive(Default)]
pub(crate) struct Output {
    /// Neighbouring lines for one stream are joined.
    lines: Vec<Line>,
    bytes: usize,
    dropped: u64,
    /// Where they go in place of both streams.
    pub captured: Option<String>,
}

impl Output {
    pub(super) fn add(&mut self, lines: impl Iterator<Item = Line>, dropped: u64) {
        self.dropped += dropped;
        for line in lines {
            if self.bytes >= OUTPUT_BYTES {
                self.dropped += 1;
                continue;
            }
            self.bytes += line.text.len();
            match self.lines.last_mut() {
                Some(last) if last.is_stderr == line.is_stderr => last.text += &line.text,
                _ => self.lines.push(line),
            }
        }
    }

    pub fn flush(&mut self) {
        if let dropped @ 1.. = std::mem::take(&mut self.dropped) {
            self.lines.push(Line {
                text: format!(
                    "lanefold: {dropped} lines were dropped: the print buffer was full\n"
                ),
                is_stderr: self.lines.last().is_some_and(|last| last.is_stderr),
            });
        }
        self.bytes = 0;
        for Line { text, is_stderr } in std::mem::take(&mut self.lines) {
            match &mut self.captured {
                Some(captured) => captured.push_str(&text),
                None if is_stderr => console::eprint(&text),
                None => console::print(&text),
            }
        }
    }
}

/// The one block that the launches of all queues print into.
#[derive(Default)]
pub(super) struct PrintBuffer {
    block: Option<MemoryBlock>,
    /// The kernel whose lines it may hold, and the queue that launched it last.
    printer: Option<(Source, Arc<Function>, QueueId)>,
}

impl PrintBuffer {
    /// Whether it may hold the lines of any other kernel than `source`.
    pub fn is_taken(&self, source: Source) -> bool {
        self.printer.as_ref().is_some_and(|it| it.0 != source)
    }

    /// The block, for a launch of a kernel that it is not taken from.
    pub fn take(
        &mut self,
        (source, kernel): (Source, Arc<Function>),
        queue: QueueId,
        scheduler: &mut Scheduler,
    ) -> Result<MemoryBlock, DriverError> {
        let block = zeroed(&mut self.block, PRINT_BYTES, queue, scheduler)?;
        self.printer = Some((source, kernel, queue));
        Ok(block)
    }

    /// The last batch that prints, if it is not known to have finished.
    #[inline]
    pub fn unfinished(&self, scheduler: &Scheduler) -> Option<Batch> {
        let block = self.block.filter(|_| self.printer.is_some())?;
        scheduler.unfinished(Access::read(block)).next()
    }

    /// Moves its lines to `output`, unless a launch may yet add more.
    pub fn collect(
        &mut self,
        scheduler: &mut Scheduler,
        output: &mut Output,
    ) -> Result<(), DriverError> {
        if self.unfinished(scheduler).is_some() {
            return Ok(());
        }
        let Some(((_, kernel, queue), block)) = self.printer.take().zip(self.block) else {
            return Ok(());
        };
        let mut bytes = Vec::new();
        // SAFETY: that is the whole block, and its last writer has finished.
        unsafe { scheduler.read_to_vec(DevicePointer::start(block), PRINT_BYTES, &mut bytes) }?;
        let prints = report::decode_prints(&bytes);
        let line = |(site, args): &(SiteId, Vec<u64>)| {
            Some(Line::new(kernel.sites.get(site.index())?, args))
        };
        output.add(prints.lines.iter().filter_map(line), prints.dropped.into());
        scheduler.zero(queue, block, PRINT_BYTES as u64)
    }
}
