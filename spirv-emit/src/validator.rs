//! Runs Khronos's `spirv-val` on a module, for tests.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use spirv::{Capability, ExecutionMode, Op};

/// Gives what `spirv-val` finds wrong with a module from [`emit`](crate::emit), if anything. It is
/// an error if the program cannot be run.
///
/// A `spirv-val` from before 2024 does not know maximal reconvergence, so it checks the module
/// without that one mode.
pub fn spirv_val(module: &[u32]) -> io::Result<Option<String>> {
    let mode = ExecutionMode::MaximallyReconvergesKHR as u32;
    let is_too_old = |fault: &String| fault.contains(&format!("execution mode operand: {mode}"));
    let fault = run(module)?;
    let is_mode =
        |words: &[u32]| words[0] == 3 << 16 | Op::ExecutionMode as u32 && words[2] == mode;
    match module.windows(3).position(is_mode) {
        Some(at) if fault.as_ref().is_some_and(is_too_old) => {
            run(&[&module[..at], &module[at + 3..]].concat())
        }
        _ => Ok(fault),
    }
}

fn run(module: &[u32]) -> io::Result<Option<String>> {
    let child = Command::new("spirv-val")
        .args(["--target-env", environment(module), "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let bytes: Vec<u8> = module.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let sent = child
        .stdin
        .as_ref()
        .map_or(Ok(()), |mut input| input.write_all(&bytes));
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Ok(Some(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    sent.map(|()| None)
}

/// The `--target-env` under which `spirv-val` checks a module from [`emit`](crate::emit). Its OpenCL
/// environments stop at SPIR-V 1.2 and know nothing of OpenCL's atomic extensions, so a module past
/// them gets the general rules.
pub fn environment(module: &[u32]) -> &'static str {
    let declares = |capability: Capability| {
        let pairs = module.get(5..).unwrap_or_default().chunks_exact(2);
        pairs
            .take_while(|pair| pair[0] & 0xffff == Op::Capability as u32)
            .any(|pair| pair[1] == capability as u32)
    };
    let extended = [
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
