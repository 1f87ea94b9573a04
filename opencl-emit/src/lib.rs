//! Writes lanefold IR as OpenCL C 1.2, for drivers that take no SPIR-V.
//!
//! The text is meant to be read: values keep their Rust names, those used once are folded into
//! expressions, and comments give the source lines. It has no subgroup operations.

#![forbid(unsafe_code)]

mod control;
mod expression;
mod memory;
mod syntax;
mod writer;

use lanefold_ir::Function;
use lanefold_ir::emit::EmitError;
use lanefold_ir::target::EmitOptions;

/// Writes a legalised kernel as a program.
pub fn emit(function: &Function, options: &EmitOptions) -> Result<String, EmitError> {
    let needs = lanefold_ir::emit::check(function, options)?;
    writer::SourceWriter::new(function, options).write(options, needs)
}

#[cfg(test)]
mod tests;
