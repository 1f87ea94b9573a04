//! What ties a kernel's IR to the arguments that it may be launched with.
//!
//! The IR checks each index against a length that is one of its scalar parameters. Safe code can
//! call all that the macros' output calls, so a launch must be able to tell that those scalars came
//! with the buffers, and that the IR is what lowering made.

use lanefold_ir::{Attributes, Function};

use crate::lower::{self, Callee, LowerError, ParamLeaf, Parameter};
use crate::types::{Field, LayoutKind, TypeLayout};

/// A kernel's IR, which safe code can neither make nor change.
pub struct Lowered {
    function: Function,
    buffers: Option<Vec<BufferSignature>>,
}

/// A buffer as a kernel takes it, or as a call binds it.
#[derive(Clone, Copy, Debug)]
pub struct BufferSignature {
    /// The type of its elements.
    pub element: &'static TypeLayout,
    /// Where its length, or its shape and strides, start among the scalars, and how many they are.
    pub scalars: (usize, usize),
}

impl Lowered {
    pub(crate) fn without_signatures(function: Function) -> Self {
        let buffers = None;
        Self { function, buffers }
    }

    /// The IR, and the signature of each buffer unless the IR was built by hand.
    pub fn into_parts(self) -> (Function, Option<Vec<BufferSignature>>) {
        (self.function, self.buffers)
    }
}

/// Lowers the kernel `body`, which takes `parameters`.
pub fn kernel(
    attributes: Attributes,
    parameters: &[Parameter],
    body: Callee,
) -> Result<Lowered, LowerError> {
    let function = lower::kernel(attributes, parameters, body)?;
    let (mut first, mut buffers) = (0, Vec::new());
    let mut count = |leaf: ParamLeaf| match leaf {
        ParamLeaf::Scalar => first += 1,
        ParamLeaf::Buffer { element, scalars } => {
            let scalars = (first, scalars);
            buffers.push(BufferSignature { element, scalars });
            first += scalars.1;
        }
    };
    parameters.iter().for_each(|it| it.kind.leaves(&mut count));
    let buffers = Some(buffers);
    Ok(Lowered { function, buffers })
}

/// Elements are equal if they have the same scalars at the same offsets, whatever their names.
impl PartialEq for BufferSignature {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.scalars == other.scalars && lie_alike(self.element, other.element)
    }
}

fn lie_alike(a: &TypeLayout, b: &TypeLayout) -> bool {
    use LayoutKind::{Array, Enum, Scalar, Struct, Tuple};
    fn all<T>(a: &[T], b: &[T], alike: impl Fn(&T, &T) -> bool) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
    }
    let field = |a: &Field, b: &Field| a.offset == b.offset && lie_alike(a.ty, b.ty);
    let parts = || match (&a.kind, &b.kind) {
        (Scalar(a), Scalar(b)) => a == b,
        (Array(a, m), Array(b, n)) => m == n && lie_alike(a, b),
        (Tuple(a), Tuple(b)) | (Struct(_, a), Struct(_, b)) => all(a, b, field),
        (
            Enum {
                tag: s,
                variants: a,
                ..
            },
            Enum {
                tag: t,
                variants: b,
                ..
            },
        ) => s == t && all(a, b, |a, b| all(a, b, field)),
        _ => false,
    };
    // One constant may lie at several addresses.
    std::ptr::eq(a, b) || (a.size, a.align) == (b.size, b.align) && parts()
}
