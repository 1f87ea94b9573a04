//! Moving 1 GiB between ordinary host memory and a GPU, beside `cudaMemcpy`.

use anyhow::Result;

use crate::{
    Arena,
    support::{Contender, Goal, LONG_PERIOD, Row, check, in_turn, input, inputs, on_device},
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
        .filter(|_| bench.wants("upload and download 1 GiB"))
    else {
        return Ok(());
    };
    let mut compare = |direction: &str, ours: Contender| -> Result<()> {
        let seconds = in_turn([ours, &mut |runs| cuda.time(direction, &[LEN], runs)])?;
        Row {
            work: &format!("{direction} 1 GiB"),
            against: "cudaMemcpy",
            seconds,
            goal: Goal::SpeedAtLeast(0.9),
        }
        .print(device);
        Ok(())
    };
    let mut host = inputs(LEN, LONG_PERIOD);
    let mut buffer = device.zeros(LEN)?;
    compare("upload", &mut on_device(device, || buffer.write(&host)))?;
    host.fill(0.0);
    compare(
        "download",
        &mut on_device(device, || buffer.read(&mut host)),
    )?;
    check("the round trip", &host, |index| input(index, LONG_PERIOD))
}
