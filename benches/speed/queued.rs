//! What a queued launch costs, beside the bare call of the same API.

use anyhow::Result;
use lanefold::prelude::*;

use crate::{
    Arena,
    support::{Goal, Row, check, in_turn, on_device, vulkan::Vulkan},
};

const WORK: &str = "queued launch";
/// One group.
const ITEMS: usize = 64;

#[kernel]
fn count(counts: &mut [u32]) {
    counts[global_linear_id()] += 1;
}

pub fn measure(
    Arena {
        bench,
        device,
        opencl,
        ..
    }: &mut Arena,
) -> Result<()> {
    if !bench.wants(WORK) {
        return Ok(());
    }
    if let (Some(api), Backend::OpenCl) = (opencl, device.info().backend) {
        let program = api.build(include_str!("../peers/opencl/count.cl"), "")?;
        let counts = api.upload(&[0; ITEMS])?;
        let launch = api.prepare(&program, "count", &[counts.argument()], &[ITEMS], &[ITEMS])?;
        compare(
            device,
            "clEnqueueNDRangeKernel",
            |runs| api.time(&launch, runs),
            || api.read(&counts),
        )?;
    }
    if let Some(api) = Vulkan::beside(device)?
        && let Some(pipeline) = api.build("count.comp", include_str!("../peers/glsl/count.comp"))?
    {
        let counts = api.upload(&[0u32; ITEMS])?;
        let time = |runs: u32| api.time(pipeline, &[counts.address], [1; 3], runs);
        compare(device, "vkCmdDispatch, barrier", time, || api.read(&counts))?;
    }
    Ok(())
}

/// Both sides must end with each count at the number of their launches.
fn compare(
    device: &Device,
    against: &str,
    time: impl Fn(u32) -> Result<f64>,
    read: impl Fn() -> Result<Vec<u32>>,
) -> Result<()> {
    let mut counts = device.zeros(ITEMS)?;
    let (mut our_launches, mut peer_launches) = (0, 0);
    let ours = || {
        our_launches += 1;
        device.launch(ITEMS, count(&mut counts))
    };
    let mut peer = |runs: u32| {
        peer_launches += runs;
        time(runs)
    };
    let seconds = in_turn([&mut on_device(device, ours), &mut peer])?;
    check(WORK, &counts.to_vec()?, |_| our_launches)?;
    check(against, &read()?, |_| peer_launches)?;
    Row {
        work: WORK,
        against,
        seconds,
        goal: Goal::TimeAtMost(1.25),
    }
    .print(device);
    Ok(())
}
