//! Runs a random kernel on a real device.
//!
//! A device knows a kernel by the address of the function that lowers it, so there is a table of
//! such functions, each handing out one kernel from a list.

use std::sync::Mutex;

use lanefold::Error;
use lanefold::prelude::*;
use lanefold_ir::{Function, Role, Scalar};
use lanefold_lang::{LowerError, Source};
use lanefold_runtime::plumbing::Call;

use super::case::{Case, Ran};
use super::data::Data;

static KERNELS: Mutex<Vec<Function>> = Mutex::new(Vec::new());

type Lower = fn() -> Result<Function, LowerError>;

fn lower<const ROW: usize, const COLUMN: usize>() -> Result<Function, LowerError> {
    Ok(kernel(32 * ROW + COLUMN))
}

fn kernel(number: usize) -> Function {
    KERNELS.lock().unwrap()[number].clone()
}

macro_rules! table {
    ($($n:literal)*) => {
        const fn row<const ROW: usize>() -> [Lower; 32] {
            [$(lower::<ROW, $n>),*]
        }
        static TABLE: [[Lower; 32]; 32] = [$(row::<$n>()),*];
    };
}
table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

fn source(kernel: Function) -> anyhow::Result<Source> {
    let mut kernels = KERNELS.lock().unwrap();
    let Some(&lower) = TABLE.as_flattened().get(kernels.len()) else {
        anyhow::bail!("one process runs 1024 generated kernels: go on with LANEFOLD_TEST_SEED");
    };
    kernels.push(kernel);
    // SAFETY: the generators check each access against the length that its case passes.
    Ok(unsafe { Source::from_ir("generated", lower) })
}

pub fn launch(case: &Case, device: &Device) -> anyhow::Result<Ran> {
    let upload = |data: &Data| device.upload(&data.bytes);
    let mut buffers = case
        .buffers
        .iter()
        .map(upload)
        .collect::<Result<Vec<_>, _>>()?;
    let mut parts = Vec::new();
    let mut kernel = case.kernel.clone();
    for (buffer, data) in buffers.iter_mut().zip(&*case.buffers) {
        parts.push(buffer.slice_mut(data.bound.clone())?);
        // Binding a slice passes its length.
        kernel.add_param("bytes", Scalar::U64, Role::Value);
    }
    let mut call = Call::new(source(kernel)?);
    case.scalars.iter().for_each(|&bits| call.scalar(bits));
    for (part, data) in parts.iter_mut().zip(&*case.buffers) {
        match data.writable {
            true => call.slice(part.as_slice_mut()),
            false => call.slice(BufferSliceMut::as_slice(part)),
        }
    }
    device.launch(case.range(), call)?;
    // A read of each written buffer reports a failure too.
    let mut written = (buffers.iter().zip(&*case.buffers)).filter(|(_, data)| data.writable);
    let failures = match device.sync() {
        Ok(()) => Vec::new(),
        Err(Error::Kernel(failure)) if written.all(|(buffer, _)| buffer.to_vec().is_err()) => {
            (buffers.iter().zip(&*case.buffers))
                .filter(|(_, data)| data.writable)
                .for_each(|(buffer, _)| buffer.clear_failure());
            vec![failure.to_string()]
        }
        Err(error) => return Err(error.into()),
    };
    let buffers = buffers
        .iter()
        .map(|buffer| buffer.to_vec())
        .collect::<Result<_, _>>()?;
    Ok(Ran { buffers, failures })
}
