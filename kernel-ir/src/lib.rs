//! lanefold's intermediate representation: typed, structured SSA.
//!
//! Lowering inlines every call and splits every aggregate, so a [`Function`] is one tree of
//! [`Block`]s. It starts with abstract ids, checks and collectives that mean the same on every
//! device. The passes of `lanefold-passes` replace those, one [`Stage`] after another, with what a
//! [`target`] has, which is all that a back end has to know.

#![forbid(unsafe_code)]

pub mod barriers;
mod block;
mod builder;
mod collective;
mod copy;
pub mod emit;
pub mod eval;
mod function;
mod memory;
pub mod message;
mod native;
mod op;
pub mod report;
pub mod target;
mod text;
mod tile;
mod types;
mod validate;
mod walk;

pub use block::{Block, Exit, Inst, Location, Values};
pub use builder::Builder;
pub use collective::{Collective, CollectiveOp, Fold, Team};
pub use function::{
    Attributes, Function, IndexOrder, Label, MAX_RANK, MatrixId, MemoryId, Param, ParamId, Role,
    SiteId, Value, ValueInfo, Var,
};
pub use memory::{AtomicOp, Binding, Memory, MemoryOrder, Space, Table};
pub use native::{Builtin, LaneSpan, Native};
pub use op::{Axis, BinaryOp, CompareOp, Id, MathOp, Op, UnaryOp};
pub use text::{ParseError, parse};
pub use tile::{Element, MATRIX_ALIGNMENT, MatrixArray, MatrixOp, MatrixUse, TileOp, TileType};
pub use types::{Constant, Scalar, Type};
pub use validate::{Invalid, Stage, validate};
