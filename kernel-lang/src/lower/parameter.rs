//! What a kernel's parameter is made of.

use lanefold_ir::Role;

use super::Callee;
use crate::types::{DeviceType, TypeLayout, TypeShape};

/// How an argument reaches a kernel.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum ParamKind {
    /// Its leaves.
    Value(&'static TypeLayout),
    /// A buffer and a length.
    Slice {
        element: &'static TypeLayout,
        writable: bool,
    },
    /// A buffer, `rank` extents and `rank` strides.
    View {
        element: &'static TypeLayout,
        rank: usize,
        writable: bool,
    },
    /// A `device_fn!`: what it captures, which `code` takes before its arguments.
    Function {
        code: fn() -> Callee,
        captures: fn(visit: &mut dyn FnMut(ParamKind)),
    },
    /// So many of one kind.
    Array(&'static ParamKind, usize),
    Tuple(&'static [ParamKind]),
    Struct(&'static TypeShape, &'static [ParamKind]),
    /// A tag, and then the value, which is all zeros and empty buffers for `None`.
    Option(&'static ParamKind),
    /// Nothing. It is another name for the earlier parameter or capture at this position.
    Alias(usize),
}

/// What a call binds for a parameter.
#[derive(Clone, Copy, Debug)]
pub enum ParamLeaf {
    /// One scalar.
    Scalar,
    /// A buffer.
    Buffer {
        /// The type of its elements.
        element: &'static TypeLayout,
        /// How many scalars give its length, or its shape and strides.
        scalars: usize,
    },
}

/// A parameter of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub(crate) name: &'static str,
    pub(crate) kind: ParamKind,
    pub(crate) role: Role,
}

impl Parameter {
    /// The parameter `name`.
    pub const fn new(name: &'static str, kind: ParamKind, specialized: bool) -> Self {
        let role = if specialized {
            Role::Specialized
        } else {
            Role::Value
        };
        Self { name, kind, role }
    }
}

impl ParamKind {
    /// Gives what a call binds for it, in order.
    pub fn leaves(self, visit: &mut dyn FnMut(ParamLeaf)) {
        match self {
            Self::Value(ty) => ty.leaves(&mut |_| visit(ParamLeaf::Scalar)),
            Self::Slice { element, .. } => visit(ParamLeaf::Buffer {
                element,
                scalars: 1,
            }),
            Self::View { element, rank, .. } => visit(ParamLeaf::Buffer {
                element,
                scalars: 2 * rank,
            }),
            Self::Function { captures, .. } => captures(&mut |kind| kind.leaves(visit)),
            Self::Array(element, len) => (0..len).for_each(|_| element.leaves(visit)),
            Self::Tuple(fields) | Self::Struct(_, fields) => {
                fields.iter().for_each(|field| field.leaves(visit));
            }
            Self::Option(inner) => {
                visit(ParamLeaf::Scalar);
                inner.leaves(visit);
            }
            Self::Alias(_) => {}
        }
    }

    /// A `T`.
    pub const fn value<T: DeviceType>() -> Self {
        Self::Value(T::__TYPE)
    }

    /// A `&[T]` or a `&mut [T]`.
    pub const fn slice<T: DeviceType>(writable: bool) -> Self {
        let element = T::__TYPE;
        Self::Slice { element, writable }
    }

    /// A `&View<T, N>` or a `&mut View<T, N>`.
    pub const fn view<T: DeviceType, const N: usize>(writable: bool) -> Self {
        Self::View {
            element: T::__TYPE,
            rank: N,
            writable,
        }
    }
}

/// What `#[kernel(group = ..)]` takes.
#[diagnostic::on_unimplemented(
    message = "a group's size is a `usize` or an array of them, not `{Self}`"
)]
pub trait GroupSize {
    /// The extent along each index.
    fn extents(self) -> Vec<usize>;
}

impl GroupSize for usize {
    fn extents(self) -> Vec<usize> {
        vec![self]
    }
}

impl<const N: usize> GroupSize for [usize; N] {
    fn extents(self) -> Vec<usize> {
        self.to_vec()
    }
}
