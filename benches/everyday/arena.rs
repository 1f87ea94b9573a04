//! Runs one kernel and its peer, checks both, and keeps the ratios for the summary.

use std::cell::RefCell;

use anyhow::{Context, Result};
use lanefold::prelude::*;

use crate::problem::{Element, Problem};
use crate::support::cuda::{Cuda, Launch, Memory, Module};
use crate::support::{
    Contender, Goal, Row, alone, fastest, in_turn, is_gpu, on_device, on_host, print_alone,
    print_summary,
};

/// A kernel's name, and the function that measures it.
pub type Work = (&'static str, fn(&Arena) -> Result<()>);

/// Defines each kernel in the module `exact`, and again with `fast_math` in `fast`. `WORK` lists
/// the functions of the same names, which measure them.
macro_rules! kernels {
    ($(#[kernel$(($($option:tt)*))?] fn $name:ident $parameters:tt $body:block)*) => {
        pub const WORK: &[crate::arena::Work] = &[$((stringify!($name), $name)),*];

        mod exact {
            use super::*;
            $(#[kernel$(($($option)*))?] pub fn $name $parameters $body)*
        }

        mod fast {
            use super::*;
            $(#[kernel(fast_math, $($($option)*)?)] pub fn $name $parameters $body)*
        }
    };
}

/// Measures a kernel that takes these vectors, then these scalars, and last its output.
macro_rules! compare {
    ($arena:ident, $name:ident($($vector:ident),*; $($scalar:ident),*), $problem:expr) => {{
        let problem = $problem;
        $(let $vector = $arena.upload(&$vector)?;)*
        let words = [$($vector.address(),)* $(crate::arena::Scalar::word($scalar),)*];
        $arena.compare(stringify!($name), &problem, &words, |range, is_fast, out| match is_fast {
            false => $arena.device.launch(range, exact::$name($(&$vector.ours,)* $($scalar,)* out)),
            true => $arena.device.launch(range, fast::$name($(&$vector.ours,)* $($scalar,)* out)),
        })
    }};
}

/// An argument that CUDA takes in the low bytes of a word. Its indices have 32 bits.
pub trait Scalar {
    fn word(self) -> u64;
}

impl Scalar for usize {
    fn word(self) -> u64 {
        self as u64
    }
}

impl Scalar for f32 {
    fn word(self) -> u64 {
        self.to_bits().into()
    }
}

/// The same data for both sides.
pub struct Input<'a, T: DeviceType> {
    pub ours: Buffer<T>,
    theirs: Option<Memory<'a>>,
}

impl<T: DeviceType> Input<'_, T> {
    pub fn address(&self) -> u64 {
        self.theirs.as_ref().map_or(0, |memory| memory.address)
    }
}

enum Peer {
    None,
    Rayon,
    /// With its modules for the default maths and for `--use_fast_math`.
    Cuda(Cuda, [Module; 2]),
}

/// A device and its peer.
pub struct Arena<'a> {
    pub device: &'a Device,
    peer: Peer,
    /// Each kernel's time over its peer's, without and with `fast_math`.
    ratios: RefCell<[Vec<(&'static str, f64)>; 2]>,
}

impl<'a> Arena<'a> {
    pub fn new(device: &'a Device, is_alone: bool, cuda_source: &str) -> Result<Self> {
        let peer = if is_alone {
            Peer::None
        } else if !is_gpu(device) {
            Peer::Rayon
        } else if device.info().name.contains("NVIDIA") {
            let cuda = Cuda::open()?;
            let exact = cuda.build("everyday.cu", cuda_source, &[])?;
            let fast = cuda.build("everyday-fast.cu", cuda_source, &["--use_fast_math"])?;
            (exact.zip(fast)).map_or(Peer::None, |modules| Peer::Cuda(cuda, modules.into()))
        } else {
            eprintln!("Left out: the times of CUDA, which need an NVIDIA GPU.");
            Peer::None
        };
        Ok(Self {
            device,
            peer,
            ratios: RefCell::default(),
        })
    }

    /// The size for this kind of device.
    pub fn size(&self, gpu: usize, cpu: usize) -> usize {
        if is_gpu(self.device) { gpu } else { cpu }
    }

    pub fn upload<T: DeviceType>(&self, data: &[T]) -> Result<Input<'_, T>> {
        let theirs = match &self.peer {
            Peer::Cuda(cuda, _) => Some(cuda.upload(data)?),
            _ => None,
        };
        let ours = self.device.upload(data)?;
        Ok(Input { ours, theirs })
    }

    /// `launch` takes the range, whether to use `fast_math`, and the output. `words` are CUDA's
    /// arguments between the extents and the output.
    pub fn compare<T: Element>(
        &self,
        name: &'static str,
        problem: &Problem<impl Fn(usize, &mut [T]) + Sync>,
        words: &[u64],
        launch: impl Fn(NdRange, bool, &mut Buffer<T>) -> lanefold::Result<()>,
    ) -> Result<()> {
        let modes = if let Peer::Cuda(..) = self.peer { 2 } else { 1 };
        for is_fast in [false, true].into_iter().take(modes) {
            let work = title(name, is_fast);
            let mut out = self.device.zeros(problem.len)?;
            launch(problem.shape.range(), is_fast, &mut out).context(work.clone())?;
            problem.check(&work, &out.to_vec()?)?;
            let ours = || launch(problem.shape.range(), is_fast, &mut out);
            let ours: Contender = &mut on_device(self.device, ours);
            let seconds = match &self.peer {
                Peer::None => {
                    print_alone(self.device, &work, alone(ours)?);
                    continue;
                }
                Peer::Rayon => {
                    let mut out = vec![T::zeroed(); problem.len];
                    let host = || problem.run_on_rayon(std::hint::black_box(&mut out));
                    in_turn([ours, &mut on_host(host)])?
                }
                Peer::Cuda(cuda, modules) => {
                    let module = modules[usize::from(is_fast)];
                    let (best, _out) = best_in_cuda(cuda, module, name, problem, words)?;
                    in_turn([ours, &mut |runs| cuda.time(&best, runs)])?
                }
            };
            self.ratios.borrow_mut()[usize::from(is_fast)].push((name, seconds[0] / seconds[1]));
            let row = Row {
                work: &work,
                against: self.against(is_fast),
                seconds,
                goal: self.goals(is_fast)[1].map_or(Goal::None, Goal::TimeAtMost),
            };
            row.print(self.device);
        }
        Ok(())
    }

    fn against(&self, is_fast: bool) -> &'static str {
        match self.peer {
            Peer::Cuda(..) if is_fast => "CUDA, --use_fast_math",
            Peer::Cuda(..) => "CUDA",
            _ if cfg!(target_feature = "avx2") => "rayon, with AVX2",
            _ => "rayon, without AVX2",
        }
    }

    /// The most that the geometric mean and the worst ratio should be.
    fn goals(&self, is_fast: bool) -> [Option<f64>; 2] {
        match (is_gpu(self.device), self.device.info().backend, is_fast) {
            (true, Backend::Vulkan, false) => [Some(1.0), Some(1.3)],
            (true, Backend::Vulkan, true) => [Some(1.0), None],
            (true, _, false) => [Some(1.1), Some(1.6)],
            (false, Backend::Cpu, _) => [Some(0.5), Some(1.3)],
            (false, ..) if self.device.info().driver.starts_with("Portable") => [None, Some(1.3)],
            _ => [None, None],
        }
    }

    pub fn print_summary(&self) {
        for (ratios, is_fast) in self.ratios.borrow().iter().zip([false, true]) {
            let Some(&(name, worst)) = ratios.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let logarithms: f64 = ratios.iter().map(|ratio| ratio.1.ln()).sum();
            let mean = (logarithms / ratios.len() as f64).exp();
            let rows = [
                (format!("mean of {}", ratios.len()), mean),
                (format!("worst, {name}"), worst),
            ];
            for ((what, ratio), most) in rows.into_iter().zip(self.goals(is_fast)) {
                let work = title(&what, is_fast);
                print_summary(self.device, &work, self.against(is_fast), ratio, most);
            }
        }
    }
}

fn title(name: &str, is_fast: bool) -> String {
    format!("everyday {name}{}", if is_fast { ", fast" } else { "" })
}

/// The fastest block size for the kernel `name`, with its result checked, and its output.
fn best_in_cuda<'a, T: Element>(
    cuda: &'a Cuda,
    module: Module,
    name: &str,
    problem: &Problem<impl Fn(usize, &mut [T]) + Sync>,
    words: &[u64],
) -> Result<(Launch, Memory<'a>)> {
    let kernel = cuda.kernel(module, name)?;
    let largest = cuda.largest_block(kernel)?;
    let scratch = cuda.zeros(problem.len * size_of::<T>())?;
    let launch = |(grid, block): ([u32; 2], [u32; 2])| Launch {
        kernel,
        grid,
        block,
        arguments: [&problem.shape.extents(), words, &[scratch.address]].concat(),
    };
    let mut launches: Vec<Launch> = problem.shape.grids().into_iter().map(launch).collect();
    launches.retain(|launch| launch.block[0] * launch.block[1] <= largest);
    let mut best = fastest(launches, |launch, runs| cuda.time(launch, runs))?;
    // Some kernels add to their output, so the check needs a new one.
    let out = cuda.zeros(problem.len * size_of::<T>())?;
    best.arguments.pop();
    best.arguments.push(out.address);
    cuda.time(&best, 1)?;
    problem.check(&format!("CUDA's {name}"), &out.to_vec()?)?;
    Ok((best, out))
}
