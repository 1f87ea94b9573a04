//! Scale and triad as plain CubeCL kernels, one element for each item, on Vulkan.
//!
//! It serves the benchmarks through the line protocol of `benches/support/process.rs`. The first
//! request for a problem picks the fastest group size and checks the result.

use std::{error::Error, io::stdin, time::Instant};

use cubecl::{Device, calculate_cube_count_elemwise, future::block_on, prelude::*, server::Handle};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FACTOR: f32 = 2.0;

#[cube(launch)]
fn scale(s: f32, a: &[f32], out: &mut [f32]) {
    if ABSOLUTE_POS < out.len() {
        out[ABSOLUTE_POS] = s * a[ABSOLUTE_POS];
    }
}

#[cube(launch)]
fn triad(s: f32, a: &[f32], b: &[f32], out: &mut [f32]) {
    if ABSOLUTE_POS < out.len() {
        out[ABSOLUTE_POS] = b[ABSOLUTE_POS] + s * a[ABSOLUTE_POS];
    }
}

/// Where this item's element lies. All the tensors of a launch share it, as they share a layout.
#[cube]
fn offset(tensor: &Tensor<f32>, #[comptime] rank: usize) -> usize {
    let mut rest: usize = ABSOLUTE_POS;
    let mut at = 0usize;
    #[unroll]
    for k in 1..rank {
        let extent: usize = tensor.shape(rank - k);
        at += (rest % extent) * tensor.stride(rank - k);
        rest /= extent;
    }
    at + rest * tensor.stride(0)
}

#[cube(launch)]
fn scale_shaped(s: f32, a: &Tensor<f32>, out: &mut Tensor<f32>, #[comptime] rank: usize) {
    if ABSOLUTE_POS < out.len() {
        let at: usize = offset(a, rank);
        out[at] = s * a[at];
    }
}

#[cube(launch)]
fn triad_shaped(
    s: f32,
    a: &Tensor<f32>,
    b: &Tensor<f32>,
    out: &mut Tensor<f32>,
    #[comptime] rank: usize,
) {
    if ABSOLUTE_POS < out.len() {
        let at: usize = offset(a, rank);
        out[at] = b[at] + s * a[at];
    }
}

/// Small whole numbers, so that the result is exact whether or not the driver fuses.
fn input(index: usize, period: usize) -> f32 {
    (index % period + 1) as f32
}

/// Two inputs, kept from one problem to the next because filling them is slow.
struct Inputs {
    len: usize,
    a: Handle,
    b: Handle,
}

impl Inputs {
    fn new(client: &Client, len: usize) -> Self {
        let upload = |period: usize| -> Handle {
            let values: Vec<f32> = (0..len).map(|i: usize| input(i, period)).collect();
            client.create_from_slice(f32::as_bytes(&values))
        };
        Self {
            len,
            a: upload(1021),
            b: upload(509),
        }
    }
}

struct Problem {
    is_triad: bool,
    shape: Vec<usize>,
    out: Handle,
    group: u32,
}

impl Problem {
    fn new(client: &Client, inputs: &Inputs, is_triad: bool, shape: Vec<usize>) -> Result<Self> {
        let len: usize = shape.iter().product();
        let mut problem: Self = Self {
            is_triad,
            shape,
            out: client.empty(4 * len),
            group: 0,
        };
        let mut best: (f64, u32) = (f64::INFINITY, 0);
        for group in [128, 256, 512, 1024] {
            problem.group = group;
            problem.time(client, inputs, 1)?;
            let seconds: f64 = problem.time(client, inputs, 8)?;
            if seconds < best.0 {
                best = (seconds, group);
            }
        }
        problem.group = best.1;
        let bytes: cubecl::bytes::Bytes = client.read_one(problem.out.clone())?;
        for (i, &found) in f32::from_bytes(&bytes)[..len].iter().enumerate() {
            let added: f32 = if is_triad { input(i, 509) } else { 0.0 };
            if found != added + FACTOR * input(i, 1021) {
                return Err(format!("element {i} is wrong: {found}").into());
            }
        }
        Ok(problem)
    }

    /// Seconds for each of `launches` queued launches, by the host's clock.
    fn time(&self, client: &Client, inputs: &Inputs, launches: u32) -> Result<f64> {
        let start: Instant = Instant::now();
        for _ in 0..launches {
            self.launch(client, inputs);
        }
        block_on(client.sync())?;
        Ok(start.elapsed().as_secs_f64() / f64::from(launches))
    }

    fn launch(&self, client: &Client, Inputs { a, b, .. }: &Inputs) {
        let (len, rank): (usize, usize) = (self.shape.iter().product(), self.shape.len());
        let group: CubeDim = CubeDim::new_1d(self.group);
        let count: CubeCount = calculate_cube_count_elemwise(client, len, group);
        // SAFETY: every buffer holds at least `len` elements.
        let flat = |buffer: &Handle| unsafe { BufferArg::from_raw_parts(buffer.clone(), len) };
        let strides: Vec<usize> = (1..=rank)
            .map(|k: usize| self.shape[k..].iter().product())
            .collect();
        // SAFETY: as above, and the strides are those of a dense array of `len` elements.
        let shaped = |buffer: &Handle| unsafe {
            TensorArg::from_raw_parts(
                buffer.clone(),
                strides.clone().into(),
                self.shape.clone().into(),
            )
        };
        let out: &Handle = &self.out;
        match (self.is_triad, rank) {
            (false, 1) => scale::launch(client, count, group, FACTOR, flat(a), flat(out)),
            (true, 1) => triad::launch(client, count, group, FACTOR, flat(a), flat(b), flat(out)),
            (false, _) => {
                scale_shaped::launch(client, count, group, FACTOR, shaped(a), shaped(out), rank)
            }
            (true, _) => triad_shaped::launch(
                client,
                count,
                group,
                FACTOR,
                shaped(a),
                shaped(b),
                shaped(out),
                rank,
            ),
        }
    }
}

fn main() -> Result<()> {
    let client: Client = Device::vulkan(Default::default())?.client();
    if !client.name().contains("spirv") {
        return Err(format!("CubeCL chose {}, not its SPIR-V compiler", client.name()).into());
    }
    let mut inputs: Inputs = Inputs::new(&client, 1);
    let mut last: Option<Problem> = None;
    for line in stdin().lines() {
        let line: String = line?;
        let words: Vec<&str> = line.split_whitespace().collect();
        let [launches, work @ ("scale" | "triad"), extents @ ..] = words.as_slice() else {
            return Err(format!("unknown request: {line}").into());
        };
        let shape: Vec<usize> = extents
            .iter()
            .map(|word: &&str| word.parse())
            .collect::<std::result::Result<_, _>>()?;
        let (is_triad, len): (bool, usize) = (*work == "triad", shape.iter().product());
        if len > inputs.len {
            inputs = Inputs::new(&client, len + len / 64);
        }
        let problem: Problem = match last.take() {
            Some(same) if same.is_triad == is_triad && same.shape == shape => same,
            _ => Problem::new(&client, &inputs, is_triad, shape)?,
        };
        println!("{:e}", problem.time(&client, &inputs, launches.parse()?)?);
        last = Some(problem);
    }
    Ok(())
}
