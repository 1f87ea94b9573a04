//! The lines that kernels have printed, which wait for a `sync` or a read.

use lanefold_ir::message::Site;

use crate::process::console;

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

    pub(super) fn flush(&mut self) {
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
