//! Float functions for drivers that lack them or give them loosely.

mod rule;

pub use rule::{Arithmetic, Operation};

use lanefold_ir::{Function, Op, Scalar};

/// The routine to inline in place of `op`, whose result has the type `ty`.
pub fn replacement(
    _op: &Op,
    _ty: Scalar,
    _arithmetic: Arithmetic,
    _fast_math: bool,
) -> Option<&'static Function> {
    None
}
