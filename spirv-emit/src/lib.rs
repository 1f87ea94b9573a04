//! Writes lanefold IR as SPIR-V, for OpenCL and for Vulkan.
//!
//! One writer handles values, control flow and group operations. A flavour supplies what the two
//! environments do differently: the entry point, arguments, ids, and pointers to global memory.

#![forbid(unsafe_code)]

mod arithmetic;
mod assembler;
mod control;
mod decode;
mod disassemble;
mod flavour;
mod groups;
mod maths;
mod matrices;
mod memory;
mod validator;
mod writer;

pub use disassemble::disassemble;
pub use validator::{environment, spirv_val};

use lanefold_ir::Function;
use lanefold_ir::emit::EmitError;
use lanefold_ir::target::{Api, EmitOptions};

use crate::flavour::{OpenClFlavour, VulkanFlavour};
use crate::writer::Writer;

/// Writes a legalised kernel as a module. One that was not legalised for Vulkan gets the OpenCL flavour.
pub fn emit(function: &Function, options: &EmitOptions) -> Result<Vec<u32>, EmitError> {
    let needs = lanefold_ir::emit::check(function, options)?;
    match options.dialect.capabilities().api {
        Api::Vulkan => Writer::<VulkanFlavour>::new(function, options).write(needs),
        Api::OpenCl | Api::Host => Writer::<OpenClFlavour>::new(function, options).write(needs),
    }
}

#[cfg(test)]
mod tests;
