//! Lowers quoted trees to IR, by running them on symbolic values.
//!
//! rustc has checked the types, so a [`Val`] only records its structure. Every call is inlined,
//! every aggregate is split, and a reference is a place known at compile time, or a choice among a
//! few. Constants fold on the way, and only the taken arm of a constant `if` is lowered.
//!
//! # Adding to the language
//!
//! - **Code that can be written in Rust** is a `#[device]` item, as a user's is. A panic in this
//!   crate's code is reported at the user's line.
//! - **An intrinsic** is a function of a `#[device]` item that is marked `#[intrinsic(lower)]`. Its
//!   body is for the host alone. `lower` is an [`Intrinsic`]: a path or a closure, with `Self` and
//!   the generic parameters in scope. `self` is its first argument.
//! - **A method of a foreign type** comes from a trait and impls marked `#[device(foreign)]`, which
//!   emit only the hidden siblings, so that users name std's own method. Export the trait from a
//!   `siblings` module. `#[device(foreign = Name)] impl Type` declares the trait as well, and
//!   `#[foreign]` marks one method of an ordinary item. On an operator's impl, `foreign` emits only
//!   the twin.
//! - **A routine**, for a pass to inline, is `routine(name, parameters, callee!(function::<T>))`.

mod access;
mod adaptor;
mod arms;
mod buffer;
mod call;
mod closure;
mod compare;
mod constant;
mod control;
mod entry;
mod expr;
mod format;
mod identity;
mod iterate;
mod operators;
mod pairing;
mod pattern;
mod remaining;
mod rivals;
mod routes;
mod scalars;
mod sequence;
mod storage;
mod value;

use std::rc::Rc;

use lanefold_ir::{Builder, Constant, Exit, Label, Location};
use rustc_hash::FxHashMap;

pub(crate) use adaptor::Adaptor;
pub use constant::Datum;
pub use entry::kernel;
pub(crate) use entry::routine;
pub(crate) use identity::references;
pub use value::Val;
pub(crate) use value::{Form, Place};

use crate::LowerError;
use crate::quote::Fact;
use crate::tree::{JumpId, LocalId, Text};
use storage::{NodeId, Storage};

/// How deep expressions and calls may nest, once all calls are inlined.
const MAX_DEPTH: usize = 2048;
/// How deep branches and loops may nest. Every pass recurses over them on the caller's stack.
const MAX_NESTING: usize = 128;
/// How many expressions a kernel may have, and how many values, once all calls are inlined.
const MAX_SIZE: usize = 1_000_000;

/// The lowering of a function that is not written in Rust.
pub type Intrinsic = fn(&mut Lowering<'_>, &[Val]) -> Flow<Val>;

/// A result, unless control never gets that far.
pub type Flow<T> = Result<T, Stop>;

/// Why lowering goes no further.
#[derive(Debug)]
pub enum Stop {
    /// Control leaves the current block.
    Exit(Exit),
    /// The code cannot run on a device.
    Error(Box<LowerError>),
}

/// What stops the lowering of code that no item can reach.
const UNREACHABLE: Stop = Stop::Exit(Exit::Unreachable);

/// The state of one kernel's lowering.
pub struct Lowering<'f> {
    /// Appends to the current block.
    pub(crate) b: Builder<'f>,
    /// The values that are constants, by index.
    known: Vec<Option<Constant>>,
    storage: Storage,
    tables: FxHashMap<Datum, NodeId>,
    /// The calls being inlined, outermost first.
    frames: Vec<Frame>,
    /// Whether any `Break` names each label, by index.
    left: Vec<bool>,
    depth: usize,
    nesting: usize,
    steps: usize,
}

/// One inlined call.
struct Frame {
    text: &'static Text,
    facts: Rc<[Fact]>,
    /// What tells a recursive call from one of another instantiation. Closures have none.
    instance: Option<&'static str>,
    locals: FxHashMap<LocalId, Place>,
    jumps: FxHashMap<JumpId, Jump>,
    /// Where `return` goes. In the kernel itself it stops the item.
    exit: Option<Jump>,
}

/// A loop or a scope, and where a jump out of it leaves its value.
#[derive(Clone, Copy)]
pub(crate) struct Jump {
    pub(crate) label: Label,
    result: NodeId,
}

impl Lowering<'_> {
    /// An error at the current line.
    pub(crate) fn error(&self, message: impl Into<String>) -> Stop {
        Stop::Error(Box::new(LowerError {
            location: self.b.location,
            message: message.into(),
        }))
    }

    /// The error for a value of a kind that the operation does not take. rustc accepted it, so a
    /// trait impl that the device cannot see is at work.
    fn unexpected(&self, wanted: &str) -> Stop {
        self.error(format!(
            "expected {wanted}; a kernel cannot use a type's own `Deref` or `IntoIterator`"
        ))
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("code is lowered in a frame")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code is lowered in a frame")
    }

    fn fact(&self, id: usize) -> Fact {
        self.frame().facts[id]
    }

    /// Lowers something at a line of the current function, within the limits on depth and size.
    fn at<T>(&mut self, line: u32, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = self.b.location;
        let start = self.frame().text.location;
        if start.line != 0 {
            self.b.location = Location {
                line: start.line + line,
                ..start
            };
        }
        self.step()?;
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!(
                "expressions and calls nest more than {MAX_DEPTH} deep here, once all calls are inlined"
            )));
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        self.b.location = outer;
        result
    }

    fn step(&mut self) -> Flow<()> {
        self.steps += 1;
        if self.steps.max(self.b.function.values.len()) > MAX_SIZE {
            return Err(self.error(format!(
                "the kernel has more than {MAX_SIZE} operations once all calls are inlined; \
                 turn repeated calls into a loop"
            )));
        }
        Ok(())
    }
}
