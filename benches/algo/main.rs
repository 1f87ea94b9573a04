//! `lanefold::algo` against NVIDIA's libraries on a GPU, and against Rust's own on a CPU.

#[path = "../support/mod.rs"]
mod support;

mod host;
mod reductions;

use std::time::Instant;

use anyhow::Result;
use lanefold::{algo, prelude::*};
use rayon::prelude::*;

use support::{
    Bench, Contender, Goal, LONG_PERIOD, Row, SHORT_PERIOD, check, in_turn, input, inputs, is_gpu,
    on_device, on_host, process::Process, random_indices,
};

/// A device, and its peer if it is a GPU.
struct Arena<'a> {
    device: &'a Device,
    cuda: Option<Process>,
}

type Measure = fn(&mut Arena) -> Result<()>;

fn main() -> Result<()> {
    let bench = Bench::from_arguments()?;
    let works: [(&str, Measure); 5] = [
        ("sum", sum),
        ("scan", scan),
        ("sort", sort),
        ("transpose", transpose),
        ("matmul", matmul),
    ];
    let on_gpu: [(&str, Measure); 4] = [
        ("reduce!", reductions::norm),
        ("fused", reductions::fused),
        ("reduce_axis", reductions::axes),
        ("struct", reductions::struct_of_views),
    ];
    bench.each_device(|device| {
        let cuda = match device.info().name.contains("NVIDIA") {
            true => Process::cuda(
                "algo.cu",
                include_str!("../peers/cuda/algo.cu"),
                &["-lcublas"],
            )?,
            false => None,
        };
        if is_gpu(device) && cuda.is_none() {
            eprintln!("Left out: the algorithms on {device}, whose peers need CUDA.");
            return Ok(());
        }
        let more = if cuda.is_some() { &on_gpu[..] } else { &[] };
        let mut arena = Arena { device, cuda };
        for (name, measure) in works.iter().chain(more) {
            if bench.wants(name) {
                measure(&mut arena)?;
            }
        }
        Ok(())
    })
}

impl Arena<'_> {
    fn size(&self, on_gpu: usize, on_cpu: usize) -> usize {
        if self.cuda.is_some() { on_gpu } else { on_cpu }
    }

    /// Times `ours` against the peer for this kind of device. Each peer has a name and a goal.
    fn compare(
        &mut self,
        work: &str,
        ours: Contender,
        gpu: (&str, f64, &str, usize),
        cpu: (&str, f64, Contender),
    ) -> Result<()> {
        let (against, least, seconds) = match &mut self.cuda {
            Some(cuda) => (
                gpu.0,
                gpu.1,
                in_turn([ours, &mut |runs| cuda.time(gpu.2, &[gpu.3], runs)])?,
            ),
            None => (cpu.0, cpu.1, in_turn([ours, cpu.2])?),
        };
        let goal = Goal::SpeedAtLeast(least);
        Row {
            work,
            against,
            seconds,
            goal,
        }
        .print(self.device);
        Ok(())
    }

    /// Checks what the peer computed on the host, if it ran.
    fn check_host(&self, found: &[f32], expected: impl Fn(usize) -> f32) -> Result<()> {
        if self.cuda.is_some() {
            Ok(())
        } else {
            check("the peer", found, expected)
        }
    }
}

/// Small whole numbers, each followed by its negative, so that sums are exact in any grouping.
fn balanced(i: usize, period: usize) -> f32 {
    let size = (i / 2 % period % 7 + 1) as f32;
    if i % 2 == 1 { -size } else { size }
}

fn balanced_inputs(len: usize, period: usize) -> Vec<f32> {
    (0..len)
        .into_par_iter()
        .map(|i| balanced(i, period))
        .collect()
}

fn sum(arena: &mut Arena) -> Result<()> {
    let (device, len) = (arena.device, arena.size(1 << 27, 1 << 24));
    let mut values = balanced_inputs(len, LONG_PERIOD);
    // A sum of zero would prove little.
    values
        .iter_mut()
        .step_by(1 << 10)
        .for_each(|value| *value += 1.0);
    let (x, mut out) = (device.upload(&values)?, device.zeros(1)?);
    let mut total: f32 = 0.0;
    arena.compare(
        &format!("sum 2^{}", len.ilog2()),
        &mut on_device(device, || algo::sum_into(&x, &mut out)),
        ("CUB", 0.95, "sum", len),
        ("rayon", 1.0, &mut on_host(|| total = host::sum(&values))),
    )?;
    let expected = |_: usize| (len >> 10) as f32;
    arena.check_host(&[total], expected)?;
    check("sum", &out.to_vec()?, expected)
}

fn scan(arena: &mut Arena) -> Result<()> {
    let (device, len) = (arena.device, arena.size(1 << 27, 1 << 24));
    let (values, mut sums) = (balanced_inputs(len, LONG_PERIOD), vec![0.0; len]);
    let (x, mut out) = (device.upload(&values)?, device.zeros(len)?);
    let add = device_fn!(|a: f32, b: f32| a + b);
    arena.compare(
        &format!("inclusive scan 2^{}", len.ilog2()),
        &mut on_device(device, || algo::inclusive_scan(&x, &mut out, add)),
        ("CUB", 0.95, "scan", len),
        (
            "a sequential loop",
            1.0,
            &mut on_host(|| host::scan(&values, &mut sums)),
        ),
    )?;
    let expected = |i: usize| values[i].max(0.0);
    arena.check_host(&sums, expected)?;
    check("scan", &out.to_vec()?, expected)
}

/// Both sorts here work in place, so each run restores the keys first, off the clock.
fn sort(arena: &mut Arena) -> Result<()> {
    let (device, len) = (arena.device, arena.size(1 << 26, 1 << 22));
    let values = random_indices(len, 1 << 32);
    let (x, mut keys) = (device.upload(&values)?, device.zeros(len)?);
    let mut ours = |runs: u32| {
        let mut seconds: f64 = 0.0;
        for _ in 0..runs {
            keys.copy_from(&x)?;
            device.sync()?;
            seconds += on_device(device, || algo::sort(&mut keys))(1)?;
        }
        Ok(seconds / f64::from(runs))
    };
    let mut sorted = values.clone();
    let mut peer = |runs: u32| {
        let once = |_: u32| {
            sorted.copy_from_slice(&values);
            let start = Instant::now();
            sorted.par_sort_unstable();
            start.elapsed().as_secs_f64()
        };
        Ok((0..runs).map(once).sum::<f64>() / f64::from(runs))
    };
    arena.compare(
        &format!("sort 2^{}", len.ilog2()),
        &mut ours,
        ("CUB", 0.75, "sort", len),
        ("par_sort_unstable", 1.0, &mut peer),
    )?;
    sorted.par_sort_unstable();
    check("sort", &keys.to_vec()?, |i| sorted[i])
}

fn transpose(arena: &mut Arena) -> Result<()> {
    const N: usize = 8192;
    let device = arena.device;
    let (values, mut turned) = (inputs(N * N, LONG_PERIOD), vec![0.0; N * N]);
    let (a, mut b) = (device.upload(&values)?, device.zeros(N * N)?);
    let block = match arena.cuda {
        Some(_) => N,
        None => support::fastest(vec![16, 32, 64, 128], |&block, runs| {
            on_host(|| host::transpose(&values, &mut turned, N, block))(runs)
        })?,
    };
    arena.compare(
        &format!("transpose {N}^2"),
        &mut on_device(device, || {
            algo::transpose(&a.view([N, N])?, &mut b.view_mut([N, N])?)
        }),
        ("CUDA copy", 0.9, "copy", N * N),
        (
            "a blocked rayon loop",
            1.0,
            &mut on_host(|| host::transpose(&values, &mut turned, N, block)),
        ),
    )?;
    let expected = |i: usize| input(i % N * N + i / N, LONG_PERIOD);
    arena.check_host(&turned, expected)?;
    check("transpose", &b.to_vec()?, expected)
}

fn matmul(arena: &mut Arena) -> Result<()> {
    let (device, n) = (arena.device, arena.size(4096, 1024));
    let (left, right) = (
        balanced_inputs(n * n, LONG_PERIOD),
        balanced_inputs(n * n, SHORT_PERIOD),
    );
    let (a, b, mut c) = (
        device.upload(&left)?,
        device.upload(&right)?,
        device.zeros(n * n)?,
    );
    let mut product = vec![0.0; n * n];
    arena.compare(
        &format!("matmul {n}^3"),
        &mut on_device(device, || {
            algo::matmul(&a.view([n, n])?, &b.view([n, n])?, &mut c.view_mut([n, n])?)
        }),
        ("cuBLAS SGEMM", 0.85, "matmul", n),
        (
            "matrixmultiply",
            0.5,
            &mut on_host(|| host::matmul(&left, &right, &mut product, n)),
        ),
    )?;
    host::matmul(&left, &right, &mut product, n);
    check("matmul", &c.to_vec()?, |i| product[i])
}
