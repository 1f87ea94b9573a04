//! A 4-d launch on each device found: its plan, its speed, and its result checked.

use anyhow::{Result, ensure};
use lanefold::prelude::*;

/// One element for each item, with every index checked.
#[kernel]
fn scale(s: f32, src: &View<f32, 4>, dst: &mut View<f32, 4>) {
    let i = global_id();
    dst[i] = s * src[i];
}

fn main() -> Result<()> {
    let mut failures = 0;
    for info in Device::list() {
        println!("{info}");
        if let Err(error) = tour(&info) {
            println!("  FAILED: {error:#}");
            failures += 1;
        }
        println!();
    }
    ensure!(
        failures == 0,
        "the tour failed on {failures} of the devices"
    );
    Ok(())
}

fn tour(info: &DeviceInfo) -> Result<()> {
    let device = Device::open(&info.selector)?;
    let (shape, launches) = match info.kind {
        DeviceKind::Gpu => ([256, 16, 128, 128], 20),
        DeviceKind::Cpu => ([8, 16, 128, 128], 20),
        // The checker interprets each item.
        _ => ([2, 4, 16, 16], 1),
    };
    let values: Vec<f32> = (1..=shape.iter().product()).map(|i| i as f32).collect();
    let src = device.upload(&values)?.into_shape(shape)?;
    let mut dst = NdBuffer::zeros(&device, shape)?;

    let plan = device.plan(shape, &scale(2.0, &src, &mut dst))?;
    for line in plan.to_string().lines() {
        println!("  {line}");
    }

    let mut launch = || device.launch(shape, scale(2.0, &src, &mut dst));
    launch()?; // The first launch compiles.
    let each = device.time(|| (0..launches).try_for_each(|_| launch()))? / launches;
    let bytes = 2 * size_of_val(values.as_slice());
    println!(
        "  {each:.1?} a launch, {:.2} GB/s",
        bytes as f64 / each.as_secs_f64() / 1e9
    );

    let expected: Vec<f32> = values.iter().map(|value| 2.0 * value).collect();
    ensure!(dst.to_vec()? == expected, "the result is wrong");
    println!("  all {} elements are right", values.len());
    Ok(())
}
