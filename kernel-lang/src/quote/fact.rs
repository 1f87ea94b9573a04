//! What rustc has found out about a body.

use std::rc::Rc;

use crate::DeviceType;
use crate::lower::{Datum, Intrinsic};
use crate::tree::Text;
use crate::types::{Shape, Type};

/// One thing that a tree needs and that its syntax does not say.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// Several facts, which are numbered one after another.
    Group(&'static [Fact]),
    /// The type of a literal or of a cast.
    Type(&'static Type),
    /// A 128-bit integer type.
    TooWide,
    /// The name of a type.
    Name(fn() -> &'static str),
    /// The name of a receiver's type, and whether the call's author knew it to be one of std's.
    Receiver(fn() -> &'static str, bool),
    /// The length of an array.
    Len(usize),
    /// What a constructor makes.
    Shape(&'static Shape),
    /// The value of a constant.
    Constant(fn() -> Datum),
    /// The target of a call.
    Callee(fn() -> Callee),
    /// The names of the function and of the sibling that a path means, and the sibling's fact.
    Paired(fn() -> [&'static str; 2], &'static Fact),
    /// An operator such as `+=`.
    Assignment {
        /// What it does.
        operator: &'static Fact,
        /// The name of the right operand's type.
        right: fn() -> &'static str,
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

/// A type that stands for a fact.
pub trait Known {
    /// The fact.
    const FACT: Fact;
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
    Quoted(&'static Text, Fact),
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
    pub(super) fn new(definition: Definition, instance: &'static str) -> Self {
        Self {
            definition,
            instance,
            receiver: Receiver::Value,
            owner: "",
            home: Home::Library,
        }
    }

    /// A function that `lower` builds.
    pub fn intrinsic(lower: Intrinsic) -> Self {
        Self::new(Definition::Intrinsic(lower), "")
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
}

/// A number, `bool` or `char`.
pub trait Primitive {
    /// Its type.
    const TYPE: Fact;
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(
        impl Primitive for $ty {
            const TYPE: Fact = Fact::Type(<$ty as DeviceType>::__TYPE);
        }
    )*};
}

primitives!(bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl Primitive for u128 {
    const TYPE: Fact = Fact::TooWide;
}

impl Primitive for i128 {
    const TYPE: Fact = Fact::TooWide;
}

/// The type of a constant that a kernel can use.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use a constant of type `{Self}`",
    label = "not a `DeviceType`",
    note = "add `#[derive(Clone, Copy, DeviceType)]` to a struct or an enum, or the bound `DeviceType` to a type parameter"
)]
pub trait Constant {
    /// The value, as data.
    fn datum(&self) -> Datum;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> Constant for T {
    fn datum(&self) -> Datum {
        Datum::of(self)
    }
}

impl<T: DeviceType> Constant for &[T] {
    fn datum(&self) -> Datum {
        Datum::Ref(Box::new(Datum::Array(self.iter().map(Datum::of).collect())))
    }
}

impl<T: DeviceType, const N: usize> Constant for &[T; N] {
    fn datum(&self) -> Datum {
        self.as_slice().datum()
    }
}

impl Constant for &'static str {
    fn datum(&self) -> Datum {
        Datum::Text(self)
    }
}
