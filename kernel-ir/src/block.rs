//! Instructions, and the blocks that hold them.

use smallvec::SmallVec;

use crate::{Label, Op, Value};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A line of Rust source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// As `file!()` gives it.
    pub file: &'static str,
    /// Counted from 1.
    pub line: u32,
}

impl Location {
    /// For code that comes from no line.
    pub const UNKNOWN: Self = Self { file: "", line: 0 };
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// An operation, and the values that it defines.
#[derive(Clone, Debug)]
pub struct Inst {
    /// The values that it defines.
    pub results: Values,
    /// What it does.
    pub op: Op,
    /// The line that it comes from.
    pub location: Location,
}

/// Instructions that run in order, and then one exit.
#[derive(Clone, Debug)]
pub struct Block {
    /// Values defined on entry. Only the body of a loop, a fold or a routine has any.
    pub params: Values,
    /// The instructions.
    pub insts: Vec<Inst>,
    /// Where control goes after them.
    pub exit: Exit,
}

impl Block {
    /// A block that only exits.
    pub fn empty(exit: Exit) -> Self {
        Self {
            params: Values::new(),
            insts: Vec::new(),
            exit,
        }
    }
}

/// How a block ends. `Break` and `Continue` may name any enclosing label, but not from a fold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Ends an arm of an `If`, a `Scope`, a fold or a routine, with its results. A loop's body
    /// never yields.
    Yield(Values),
    /// Leaves a `Loop` or a `Scope`, with its results.
    Break(Label, Values),
    /// Starts a loop's next iteration, with its body's parameters.
    Continue(Label, Values),
    /// Stops this item.
    Return,
    /// Control never gets here: a check before it always fails, or no path through the
    /// instruction before it comes out.
    Unreachable,
}
