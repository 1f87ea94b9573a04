//! Moving 1 GiB between ordinary host memory and a GPU, beside `cudaMemcpy`.

use anyhow::Result;
use lanefold::prelude::*;

use crate::{
    Arena,
    support::{
        Contender, Goal, LONG_PERIOD, Row, check, in_turn, input, inputs, on_device,
        process::Process,
    },
};

const LEN: usize = 1 << 28;

pub fn measure(
    Arena {
        bench,
        device,
        cuda,
        ..
    }: &mut Arena,
) -> Result<()> {
    let Some(cuda) = cuda
        .as_mut()
        .filter(|_: &&mut Process| bench.wants("upload and download 1 GiB"))
    else {
        return Ok(());
    };
    let mut compare = |direction: &str, ours: Contender| -> Result<()> {
        let seconds: [f64; 2] =
            in_turn([ours, &mut |runs: u32| cuda.time(direction, &[LEN], runs)])?;
        Row {
            work: &format!("{direction} 1 GiB"),
            against: "cudaMemcpy",
            seconds,
            goal: Goal::SpeedAtLeast(0.9),
        }
        .print(device);
        Ok(())
    };
    let mut host: Vec<f32> = inputs(LEN, LONG_PERIOD);
    let mut buffer: Buffer<f32> = device.zeros(LEN)?;
    compare("upload", &mut on_device(device, || buffer.write(&host)))?;
    host.fill(0.0);
    compare(
        "download",
        &mut on_device(device, || buffer.read(&mut host)),
    )?;
    check("the round trip", &host, |index: usize| {
        input(index, LONG_PERIOD)
    })
}
