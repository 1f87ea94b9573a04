//! One kernel's plan and SPIR-V under each mapping, for both targets. It needs no driver.

use anyhow::{Result, ensure};
use lanefold::prelude::*;

#[kernel]
fn scale<const N: usize>(s: f32, src: &View<f32, N>, dst: &mut View<f32, N>) {
    let i = global_id();
    dst[i] = s * src[i];
}

fn main() -> Result<()> {
    for (name, target) in [("Vulkan", Target::vulkan()), ("OpenCL", Target::opencl())] {
        // `Direct` maps each axis to the device's x, y or z, so it takes at most three.
        show(name, &target, [12, 8, 32], Mapping::Direct)?;
        show(name, &target, [3, 4, 8, 32], Mapping::Folded)?;
        show(name, &target, [3, 4, 8, 32], Mapping::Linear)?;
    }
    Ok(())
}

fn show<const N: usize>(
    name: &str,
    target: &Target,
    shape: [usize; N],
    mapping: Mapping,
) -> Result<()> {
    // A plan needs only the sizes of its arguments, so they can live in host memory.
    let checker = Device::open("checker")?;
    let src = NdBuffer::zeros(&checker, shape)?;
    let mut dst = NdBuffer::zeros(&checker, shape)?;

    let range = NdRange::new(shape).mapping(mapping);
    let plan = target.plan(range, &scale(2.0, &src, &mut dst))?;
    let listing = plan.disassemble();
    println!("==== {name}, {shape:?}, {mapping} ====\n{plan}\n\n{listing}");

    ensure!(plan.mapping() == mapping, "the plan is {}", plan.mapping());
    ensure!(listing.contains("OpFMul"), "the module does not multiply");
    Ok(())
}
