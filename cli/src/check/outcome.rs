//! What became of one case: as the report shows it, and as a worker sends it.

use std::{
    fmt::Debug,
    io::{self, Write},
};

/// Each text may have several lines.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// Why it cannot run on this device.
    Skipped(String),
    /// Where the first result differs, what was expected, and what came.
    Wrong(String),
    /// The error that a call returned.
    Error(String),
    /// How the worker ended, and the last that it printed.
    Crashed(String),
    /// How long it was given.
    Hung(String),
}

impl Outcome {
    pub fn wrong(at: &str, expected: &str, got: &str) -> Self {
        Self::Wrong(format!(
            "at        {at}\nexpected  {expected}\ngot       {got}"
        ))
    }

    /// Compares as text, in which the two zeros differ and all NaNs are alike. `at` describes an
    /// element.
    pub fn compare<T: Debug>(expected: &[T], got: &[T], at: impl Fn(usize) -> String) -> Self {
        let show = |all: &[T], index: usize| match all.get(index) {
            Some(value) => format!("{value:?}"),
            None => "nothing".to_owned(),
        };
        let differs = |&index: &usize| show(expected, index) != show(got, index);
        match (0..expected.len().max(got.len())).find(differs) {
            Some(index) => Self::wrong(&at(index), &show(expected, index), &show(got, index)),
            None => Self::Passed,
        }
    }

    /// Its word in the report, and its text.
    pub fn parts(&self) -> [&str; 2] {
        match self {
            Self::Passed => ["ok", ""],
            Self::Skipped(text) => ["skipped", text],
            Self::Wrong(text) => ["WRONG", text],
            Self::Error(text) => ["ERROR", text],
            Self::Crashed(text) => ["CRASHED", text],
            Self::Hung(text) => ["HUNG", text],
        }
    }

    /// The outcome with these [`parts`](Self::parts), of those that a worker can send.
    pub fn from_parts([word, text]: [String; 2]) -> Self {
        match word.as_str() {
            "ok" => Self::Passed,
            "skipped" => Self::Skipped(text),
            "WRONG" => Self::Wrong(text),
            _ => Self::Error(text),
        }
    }

    pub fn print(&self, name: &str, out: &mut dyn Write) -> io::Result<()> {
        let [word, text] = self.parts();
        writeln!(out, "{word:8} {name}")?;
        (text.lines()).try_for_each(|line| writeln!(out, "{:11}{line}", ""))
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome;

    #[test]
    fn zeros_and_lengths_differ_but_nans_do_not() {
        let compare = |a: &[f32], b: &[f32]| Outcome::compare(a, b, |at| at.to_string());
        assert_eq!(compare(&[f32::NAN], &[-f32::NAN]), Outcome::Passed);
        assert_eq!(
            compare(&[1.0, -0.0], &[1.0, 0.0]),
            Outcome::wrong("1", "-0.0", "0.0")
        );
        assert_eq!(compare(&[1.0], &[]), Outcome::wrong("0", "1.0", "nothing"));
    }
}
