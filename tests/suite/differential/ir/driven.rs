//! Runs a random kernel on a real device.
//!
//! A device knows a kernel by the address of the function that lowers it, so there is a table of
//! such functions, each handing out one kernel from a list.

use std::sync::Mutex;

use lanefold::Device;
use lanefold_ir::Function;
use lanefold_lang::{LowerError, Source};
use lanefold_runtime::plumbing::Call;

use super::case::{Case, Ran};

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

fn source(kernel: &Function) -> anyhow::Result<Source> {
    let mut kernels = KERNELS.lock().unwrap();
    let Some(&lower) = TABLE.as_flattened().get(kernels.len()) else {
        anyhow::bail!("one process runs 1024 generated kernels: go on with LANEFOLD_TEST_SEED");
    };
    kernels.push(kernel.clone());
    Ok(Source::new("generated", lower))
}

pub fn launch(case: &Case, device: &Device) -> anyhow::Result<Ran> {
    let input = device.upload(&case.input)?;
    let mut out = device.zeros::<u64>(case.out_words())?;
    let mut call = Call::new(source(&case.kernel)?);
    call.scalar(case.k);
    call.slice(&input);
    call.slice_mut(&mut out);
    device.launch(case.range(), call)?;
    let failures = match device.sync() {
        Ok(()) => Vec::new(),
        // The first read after a failure reports it again.
        Err(lanefold::Error::Kernel(failure)) if out.to_vec().is_err() => vec![failure.to_string()],
        Err(error) => return Err(error.into()),
    };
    let out = out.to_vec()?;
    Ok(Ran { out, failures })
}
