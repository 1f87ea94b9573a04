//! The symbolic values that lowering computes with, and the places that hold them.

use std::rc::Rc;

use lanefold_ir::{MemoryId, Value};
use lanefold_tree::Closure;

use super::adaptor::Adaptor;
use super::storage::NodeId;
use super::{Callee, Fact, QuotedFunction};
use crate::types::{TypeLayout, TypeShape};

/// The longest array that stays in values. A longer one is put in memory, to be indexed there.
pub(super) const SHORT_ARRAY: usize = 4;

/// The fields of a struct, a tuple or a variant, or the elements of an array.
pub type Parts = Rc<[Val]>;

/// A Rust value.
#[derive(Clone, Debug)]
pub enum Val {
    /// A number or a `bool`.
    Scalar(Value),
    /// Something with a fixed list of fields.
    Record(RecordKind, Parts),
    /// An array, element by element.
    Array(Parts),
    /// `[element; len]`.
    Repeat(Rc<Val>, usize),
    /// An array in memory that does not change.
    Stored(Address),
    /// The position of the variant as a `U32`, and the fields of each variant that it can be.
    Enum(&'static TypeShape, Value, Rc<[Option<Parts>]>),
    /// `&` or `&mut`.
    ///
    /// The tree shows the deref coercions that pass a `&mut`. After another there may be more references
    /// than the type has, and whatever uses a value looks through those.
    Ref(Rc<Place>),
}

/// What kind of thing a record is.
#[derive(Clone, Debug)]
pub enum RecordKind {
    /// A tuple.
    Tuple,
    /// A struct.
    Struct(&'static TypeShape),
    /// A closure, whose fields are its captures.
    Closure(Rc<ClosureCode>),
    /// A function item.
    Function(fn() -> Callee),
    /// A string literal.
    Text(&'static str),
    /// An iterator of std.
    Iterator(Adaptor),
}

/// The code of a closure, and the function around it.
#[derive(Debug)]
pub struct ClosureCode {
    pub(super) closure: &'static Closure,
    pub(super) text: &'static QuotedFunction,
    pub(super) facts: Rc<[Fact]>,
}

impl PartialEq for RecordKind {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tuple, Self::Tuple) => true,
            (Self::Struct(a), Self::Struct(b)) => a.name == b.name,
            (Self::Closure(a), Self::Closure(b)) => std::ptr::eq(a.closure, b.closure),
            (Self::Function(a), Self::Function(b)) => {
                // Intrinsics have no names, and one function may have several addresses.
                std::ptr::fn_addr_eq(*a, *b)
                    || (a().instance == b().instance && !a().instance.is_empty())
            }
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Iterator(a), Self::Iterator(b)) => a == b,
            _ => false,
        }
    }
}

impl Val {
    /// `()`.
    pub(crate) fn unit() -> Self {
        Self::tuple([])
    }

    /// A tuple.
    pub(crate) fn tuple(fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Record(RecordKind::Tuple, fields.into_iter().collect())
    }

    /// A struct, with its fields in their declared order.
    pub(crate) fn record(
        shape: &'static TypeShape,
        fields: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self::Record(RecordKind::Struct(shape), fields.into_iter().collect())
    }

    /// An array.
    pub(crate) fn array(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Array(elements.into_iter().collect())
    }

    pub(crate) fn reference(place: Place) -> Self {
        Self::Ref(Rc::new(place))
    }

    pub(super) fn is_unit(&self) -> bool {
        matches!(self, Self::Record(RecordKind::Tuple, fields) if fields.is_empty())
    }

    /// Whether it holds an array that belongs in memory.
    pub(super) fn has_long_array(&self) -> bool {
        let any = |parts: &Parts| parts.iter().any(Self::has_long_array);
        match self {
            Self::Scalar(_) | Self::Stored(_) | Self::Ref(_) => false,
            Self::Record(_, fields) => any(fields),
            Self::Array(elements) => elements.len() > SHORT_ARRAY || any(elements),
            Self::Repeat(element, _) => element.has_long_array(),
            Self::Enum(_, _, variants) => variants.iter().flatten().any(any),
        }
    }
}

/// Something that can be read, and perhaps written.
#[derive(Clone, Debug)]
pub enum Place {
    /// A temporary or a variable that never changes.
    Value(Val),
    /// A variable or memory.
    At(Address),
    /// Some elements of an array or of a buffer.
    Slice {
        of: Rc<Place>,
        start: Value,
        len: Value,
    },
    /// The elements of a slice in groups, or those of its arrays in one list. Only a `Slice` has one.
    Regrouped(Rc<Place>, Regrouping),
    /// A view of a buffer: where it starts, and its extents followed by its strides.
    View(Address, Rc<[Value]>),
    /// The option that a `U32` or `U64` selects. No other variant has one of these inside it.
    Choice(Value, Rc<[Place]>),
}

/// How a slice is seen as one of another element, which is or was an array of this length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regrouping {
    Chunks(usize),
    Flattened(usize),
}

impl Place {
    /// The place that holds `value`.
    pub(crate) fn of(value: Val) -> Self {
        match value {
            Val::Stored(address) => Self::At(address),
            value => Self::Value(value),
        }
    }
}

/// A position in a region.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub(super) region: StorageRegion,
    /// Which of a node's instances, if it is inside an array. In a buffer it counts in units of the
    /// type's alignment.
    pub(super) index: Option<Value>,
}

/// The part of an address that is known at compile time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StorageRegion {
    /// A part of a variable, of shared memory or of a table.
    Node(NodeId),
    /// A value of this type in a buffer.
    Buffer(MemoryId, &'static TypeLayout),
    /// A whole buffer, with elements of this type.
    Argument(MemoryId, &'static TypeLayout),
}

impl Address {
    pub(super) fn of(node: NodeId, index: Option<Value>) -> Self {
        Self {
            region: StorageRegion::Node(node),
            index,
        }
    }
}
