//! What rustc has inferred about one instantiation of a body, which lowering reads beside the tree.
//!
//! `quote` makes these values. They are defined here because a fact can hold an [`Intrinsic`], which
//! is a piece of lowering.

use std::rc::Rc;

use super::{Datum, Intrinsic, QuotedFunction, Val};
use crate::types::{InherentMethods, TypeLayout, TypeShape};

/// One thing that a tree needs and that its syntax does not say.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// Several facts, which are numbered one after another.
    Group(&'static [Fact]),
    /// The type of a literal or of a cast.
    Type(&'static TypeLayout),
    /// The name of a type.
    Name(fn() -> &'static str),
    /// The target of a method call, and the name of the receiver's type if that is concrete where the
    /// call is written.
    Method(&'static Fact, Option<fn() -> &'static str>),
    /// The length of an array.
    Len(usize),
    /// What a constructor makes and, unless its spelling says so, which variants it may be.
    Shape(&'static TypeShape, Option<fn() -> Vec<usize>>),
    /// The value of a constant.
    Constant(fn() -> Datum),
    /// The target of a call.
    Callee(fn() -> Callee),
    /// The names of the function and of the companion function that a path means, and the companion
    /// function's fact.
    Paired(fn() -> [&'static str; 2], &'static Fact),
    /// An operator such as `+=`.
    Assignment {
        /// What it does.
        operator: &'static Fact,
        /// Whether it is built in, and its right operand is a reference.
        right_is_reference: bool,
        /// Whether rustc knew it only from a bound.
        generic: bool,
    },
    /// An operator of the language itself.
    Builtin,
    /// A comparison that goes part by part.
    Parts(&'static [Fact]),
}

impl Fact {
    /// The facts of a function, by number.
    pub(crate) fn flatten(self) -> Rc<[Self]> {
        let (mut facts, mut pending) = (Vec::new(), vec![self]);
        while let Some(fact) = pending.pop() {
            match fact {
                Self::Group(group) => pending.extend(group.iter().rev()),
                fact => facts.push(fact),
            }
        }
        facts.into()
    }
}

/// One instantiation of a function.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    pub(crate) definition: Definition,
    /// A name that has its generic arguments.
    pub(crate) instance: &'static str,
    pub(crate) receiver: Receiver,
    /// The name of `Self` for a method, and its own path for a free function.
    pub(crate) owner: &'static str,
    pub(crate) home: Home,
    /// What rustc finds beside the impl that it belongs to, under the names of the trait's methods.
    pub(crate) inherent: InherentMethods,
}

/// Where a function is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// In this crate.
    Library,
    /// In a user's trait, or in an impl of one.
    Trait,
    /// In a user's module, or in an impl of no trait.
    Own,
}

/// What a function does.
#[derive(Clone, Copy, Debug)]
pub enum Definition {
    /// A tree, and its facts.
    Quoted(&'static QuotedFunction, Fact),
    /// Code that builds IR.
    Intrinsic(Intrinsic),
}

/// How a function takes `self`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    /// It is a free function.
    Free,
    /// As `self`, or not at all.
    Value,
    /// As `&self`.
    Shared,
    /// As `&mut self`.
    Mutable,
}

impl Callee {
    pub(crate) fn new(definition: Definition, instance: &'static str) -> Self {
        Self {
            definition,
            instance,
            receiver: Receiver::Value,
            owner: "",
            home: Home::Library,
            inherent: Vec::new,
        }
    }

    /// A function that `lower` builds.
    pub fn intrinsic(lower: Intrinsic) -> Self {
        Self::new(Definition::Intrinsic(lower), "")
    }

    /// A function from a reference to a tuple of one, to a reference to its field.
    pub fn only_field() -> Self {
        Self::intrinsic(|cx, args| {
            let tuple = cx.target(&args[0])?;
            cx.project(&tuple, 0, 0).map(Val::reference)
        })
    }

    /// Says how it takes `self`, and what it belongs to.
    pub fn of(self, receiver: Receiver, owner: &'static str) -> Self {
        Self {
            receiver,
            owner,
            ..self
        }
    }

    /// Says where a user defined it.
    pub fn at(self, home: Home) -> Self {
        Self { home, ..self }
    }

    /// Says which inherent methods may hide it.
    pub fn beside(self, inherent: InherentMethods) -> Self {
        Self { inherent, ..self }
    }
}
