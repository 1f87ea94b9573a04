//! lanefold's intermediate representation: typed, structured SSA over scalars.
//!
//! Lowering inlines every call and splits every aggregate, so a [`Function`] is one tree of
//! [`Block`]s. It starts with abstract ids, checks and collectives that mean the same on every
//! device. Passes replace those with the operations of [`hardware`], which is all that a back end
//! has to know.

#![forbid(unsafe_code)]

mod block;
mod builder;
mod collective;
pub mod converge;
pub mod eval;
mod function;
pub mod hardware;
pub mod interpret;
pub mod launch;
pub mod legalize;
mod memory;
pub mod message;
mod op;
pub mod passes;
pub mod report;
mod scalar;
mod text;
mod validate;
mod walk;

pub use block::{Block, Exit, Inst, Location, Values};
pub use builder::Builder;
pub use collective::{Collective, CollectiveOp, Fold, Team};
pub use function::{
    Attributes, Function, IndexOrder, Label, MemoryId, Param, ParamId, Role, SiteId, Value,
    ValueInfo, Var,
};
pub use memory::{AtomicOp, Binding, Memory, MemoryOrder, Space};
pub use op::{Axis, BinaryOp, CompareOp, Id, MathOp, Op, UnaryOp};
pub use scalar::{Constant, Scalar};
pub use text::{ParseError, parse};
pub use validate::{Invalid, validate};
