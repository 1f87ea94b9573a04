//! Lowers syntax trees to IR by symbolic execution.
//!
//! The input is a [`QuotedFunction`], which holds a tree, and the [`Fact`]s that rustc has inferred for
//! one instantiation of it. rustc has checked the types, so a [`Val`] only records its structure. Every
//! call is inlined, every aggregate is split into scalars, and a reference is a place known at compile
//! time, or a choice among a few. Constants fold on the way, and only the taken arm of a constant `if`
//! is lowered.
//!
//! Of the rest of the crate, this module imports only `types`, and the routines of `numeric::wide`. `quote` imports this module, to make
//! facts. Most files here are parts of the one type [`Lowering`], and call one another.
//!
//! # Adding a function or a method that kernels can call
//!
//! First write it, in `library`, `numeric`, `ids` or `groups`:
//!
//! - **Code that can be written in Rust** is a `#[device]` item, as a user's is. A panic in this
//!   crate's code is reported at the user's line.
//! - **An intrinsic** is a function of a `#[device]` item that is marked `#[intrinsic(lower)]`. Its
//!   body is for the host alone. `lower` is an [`Intrinsic`]: a path or a closure, with `Self` and
//!   the generic parameters in scope. `self` is its first argument.
//! - **A method of a foreign type** comes from a trait and impls marked `#[device(foreign)]`, which
//!   emit only the hidden companion functions, so that users name std's own method.
//!   `#[device(foreign = Name)] impl Type` declares the trait as well, and `#[foreign]` marks one
//!   method of an ordinary item. On an operator's impl, `foreign` emits only the mirror trait's impl.
//! - **A free function of std** goes in `library/functions.rs`, marked `#[device(foreign = its::path)]`.
//! - **A routine**, for a pass to inline, is `routine(name, parameters, callee!(function::<T>))`.
//!
//! Then register it. The macros see no types, so they know some functions by name. Paths that start
//! with `macros/` are in `kernel-macros/src/`.
//!
//! | If it is | Also add it to |
//! |---|---|
//! | in a new trait of foreign methods | the `companions` module in `library/mod.rs` or `numeric/mod.rs` |
//! | an inherent method of std's numbers, in a trait marked `#[inherent(..)]` | `FLOATS`, `INTS`, `SIGNED` or `UNSIGNED` in `macros/std_methods.rs` if it takes `self` by value, and else `family_with` there |
//! | a method of slices that takes `&mut self`, with no `_mut` in its name | `MUTATING` in `macros/body/methods.rs` |
//! | a free function of std | `STD_FUNCTIONS` in `macros/body/calls.rs` |
//! | a free function in lanefold's prelude | `PRELUDE` in `macros/names.rs`, and `groups::prelude` or `numeric::prelude` unless it is in `ids` |
//! | a method of a type from a new crate | `COVERED` in `lower/identity.rs`, `Concrete` in `quote/lookup.rs`, and the types of a blanket impl in `macros/inherent_methods.rs` |
//! | an iterator with a new kind of state | [`Adaptor`], and the matches on it in `adaptor.rs`, `iterate.rs`, `remaining.rs` and `zip.rs` |
//! | a method of a struct or an enum of std that is new to kernels | `shapes` in `types/shape.rs`, and the type's impls in `types/impls.rs` |
//!
//! A name that is in `HOST_ONLY` in `macros/std_methods.rs` may stay there. Last, list the function in
//! `docs/language.md` or `docs/maths.md`, and compare it with the host in `tests/suite/language/` or
//! `tests/suite/numeric/`.

mod access;
mod adaptor;
mod arguments;
mod arms;
mod assumptions;
mod buffer;
mod call;
mod closure;
mod compare;
mod constant;
mod control;
mod deref;
mod entry;
mod error;
mod expr;
mod fact;
mod format;
mod function;
mod identity;
mod item;
mod iterate;
mod operators;
mod parameter;
mod pattern;
mod remaining;
mod routes;
mod scalars;
mod sequence;
mod shadowing;
mod storage;
mod type_names;
mod value;
mod views;
mod wide;
mod zip;

use std::rc::Rc;

use lanefold_ir::{Builder, Constant, Exit, Label, Location};
use lanefold_tree::{JumpId, LocalId};
use rustc_hash::FxHashMap;

pub(crate) use adaptor::Adaptor;
pub use constant::Datum;
pub use entry::kernel;
pub(crate) use entry::routine;
pub use error::LowerError;
pub use fact::{Callee, Definition, Fact, Home, Receiver};
pub use function::QuotedFunction;
pub(crate) use item::InnerItem;
pub use parameter::{GroupSize, ParamKind, ParamLeaf, Parameter};
pub(crate) use type_names::{constructor_path, references};
pub use value::Val;
pub(crate) use value::{Place, RecordKind, Regrouping};

use storage::{NodeId, Variables};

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
    storage: Variables,
    tables: FxHashMap<Datum, NodeId>,
    /// The calls being inlined, outermost first.
    frames: Vec<CallFrame>,
    /// Whether any `Break` names each label, by index.
    left: Vec<bool>,
    /// The item that the current code runs as, if that is not the launch's own.
    pub(crate) item: Option<InnerItem>,
    depth: usize,
    nesting: usize,
    steps: usize,
}

/// One inlined call.
struct CallFrame {
    text: &'static QuotedFunction,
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
            "expected {wanted}; a kernel cannot use a type's own `IntoIterator`, or a `Deref` that is not marked `#[device]`"
        ))
    }

    fn frame(&self) -> &CallFrame {
        self.frames.last().expect("code is lowered in a frame")
    }

    fn frame_mut(&mut self) -> &mut CallFrame {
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
