//! Writes lanefold IR as SPIR-V, for OpenCL and for Vulkan.
//!
//! One writer handles values, control flow and group operations. A flavour supplies what the two
//! environments do differently: the entry point, arguments, ids, and pointers to global memory.

#![forbid(unsafe_code)]

mod arithmetic;
mod assembler;
mod control;
mod disassemble;
mod flavour;
mod groups;
mod maths;
mod memory;
mod writer;

pub use disassemble::disassemble;

use lanefold_ir::Function;
use lanefold_ir::hardware::{self, Dialect, EmitError, Features, Options};
use rspirv::spirv::{Capability, Op};

use crate::flavour::{OpenCl, Vulkan};
use crate::writer::Writer;

/// Writes a legalised kernel as a module. A dialect other than Vulkan's gets the OpenCL flavour.
pub fn emit(function: &Function, options: &Options) -> Result<Vec<u32>, EmitError> {
    let needs: Features = hardware::needs(function, options)?;
    match options.dialect {
        Dialect::Vulkan => Writer::<Vulkan>::new(function, options).write(needs),
        Dialect::OpenCl | Dialect::OpenClC => Writer::<OpenCl>::new(function, options).write(needs),
    }
}

/// The `--target-env` under which `spirv-val` checks a module from [`emit`]. Its OpenCL
/// environments stop at SPIR-V 1.2 and know nothing of OpenCL's atomic extensions, so a module past
/// them gets the general rules.
pub fn environment(module: &[u32]) -> &'static str {
    let declares = |capability: Capability| {
        let pairs = module.get(5..).unwrap_or_default().chunks_exact(2);
        pairs
            .take_while(|pair: &&[u32]| pair[0] & 0xffff == Op::Capability as u32)
            .any(|pair: &[u32]| pair[1] == capability as u32)
    };
    let extended: [Capability; 3] = [
        Capability::Int64Atomics,
        Capability::AtomicFloat32AddEXT,
        Capability::AtomicFloat64AddEXT,
    ];
    if !declares(Capability::Kernel) {
        "vulkan1.2"
    } else if module[1] > 0x1_0200 || extended.into_iter().any(declares) {
        "spv1.3"
    } else {
        "opencl2.2"
    }
}

#[cfg(test)]
mod tests;
