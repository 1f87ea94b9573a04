//! Kernels with barriers and subgroups beside their hand-written peers: OpenCL C on an OpenCL
//! device, and GLSL on a Vulkan one. The rows with no goal say what emulation and divergence cost.
//! The peers of `cpu` are the same kernels on PoCL.

#[path = "../support/mod.rs"]
mod support;

mod kernels;

use anyhow::Result;
use lanefold::prelude::*;
use support::{
    Bench, Contender, Goal, LONG_PERIOD, Row, check, in_turn, input, inputs, is_gpu, on_device,
    opencl::{Argument, OpenCl},
    pocl,
    vulkan::Vulkan,
};

type Run = fn(&Device, &Buffer<f32>, &mut Buffer<f32>) -> lanefold::Result<()>;

/// What a kernel computes.
#[derive(Clone, Copy, PartialEq)]
enum Task {
    /// The sum of each run of this many elements.
    Sums(usize),
    Transpose,
}

/// A hand-written kernel, by its name in the peers' sources.
#[derive(Clone, Copy)]
struct Peer(&'static str, Task);

const TREE: Peer = Peer("tree_sum", Task::Sums(256));
const TILES: Peer = Peer("transpose", Task::Transpose);
const LANES: Peer = Peer("subgroup_sum", Task::Sums(32));
const NO_DEARER: Goal = Goal::TimeAtMost(1.15);

macro_rules! flat {
    ($kernel:ident) => {
        |device, x, out| device.launch(x.len(), kernels::$kernel(x, out))
    };
}

const ROWS: [(&str, Run, Task, Peer, Goal); 7] = [
    ("tree sum", flat!(tree_sum), TREE.1, TREE, NO_DEARER),
    ("tiled transpose", transpose, TILES.1, TILES, NO_DEARER),
    (
        "subgroup sum",
        flat!(subgroup_sum),
        LANES.1,
        LANES,
        NO_DEARER,
    ),
    (
        "subgroup sum, 64 lanes",
        flat!(wide_sum),
        Task::Sums(64),
        LANES,
        Goal::None,
    ),
    (
        "subgroup sum, in a tangle",
        flat!(tangle_sum),
        LANES.1,
        LANES,
        Goal::None,
    ),
    (
        "subgroup sum, own operator",
        flat!(custom_sum),
        LANES.1,
        LANES,
        Goal::None,
    ),
    (
        "work-group reduce",
        flat!(group_sum),
        TREE.1,
        TREE,
        Goal::None,
    ),
];

fn transpose(device: &Device, x: &Buffer<f32>, out: &mut Buffer<f32>) -> lanefold::Result<()> {
    let shape = [x.len().isqrt(); 2];
    device.launch(
        shape,
        kernels::transpose(&x.view(shape)?, &mut out.view_mut(shape)?),
    )
}

impl Task {
    fn outputs(self, len: usize) -> usize {
        match self {
            Self::Sums(run) => len / run,
            Self::Transpose => len,
        }
    }

    fn check(self, who: &str, found: &[f32]) -> Result<()> {
        let n = found.len().isqrt();
        let x = |i: usize| input(i, LONG_PERIOD);
        check(who, found, |k| match self {
            Self::Sums(run) => (k * run..(k + 1) * run).map(x).sum(),
            Self::Transpose => x(k % n * n + k / n),
        })
    }

    /// The global and the local size, fastest dimension first.
    fn sizes(self, len: usize) -> ([usize; 2], [usize; 2]) {
        match self {
            Self::Sums(_) => ([len, 1], [256, 1]),
            Self::Transpose => ([len.isqrt(); 2], [16, 16]),
        }
    }
}

/// Times `ours` beside the peer in OpenCL C, unless the driver has no subgroups for it.
fn beside_opencl(api: &OpenCl, peer: Peer, x: &[f32], ours: Contender) -> Result<Option<[f64; 2]>> {
    let source = include_str!("../peers/opencl/groups.cl");
    let program = if peer.0 == LANES.0 {
        match api.build(source, "-cl-std=CL3.0 -DSUBGROUPS") {
            Ok(program) => program,
            Err(_) => return Ok(None),
        }
    } else {
        api.build(source, "")?
    };
    let input = api.upload(x)?;
    let out = api.upload(&vec![0.0; peer.1.outputs(x.len())])?;
    let mut arguments = vec![input.argument(), out.argument()];
    arguments.extend((peer.1 == Task::Transpose).then(|| Argument::value(x.len().isqrt() as u64)));
    let (global, local) = peer.1.sizes(x.len());
    let launch = api.prepare(&program, peer.0, &arguments, &global, &local)?;
    peer.1.check(peer.0, &api.result(&launch, &out)?)?;
    in_turn([ours, &mut |runs| api.time(&launch, runs)]).map(Some)
}

/// Times `ours` beside the peer in GLSL, unless there is no compiler, or subgroups are not of 32.
fn beside_glsl(
    api: &Vulkan,
    device: &Device,
    peer: Peer,
    x: &[f32],
    ours: Contender,
) -> Result<Option<[f64; 2]>> {
    let text = include_str!("../peers/glsl/groups.comp");
    let source = format!("#version 460\n#define {}\n{text}", peer.0);
    let Some(pipeline) = api.build(&format!("{}.comp", peer.0), &source)? else {
        return Ok(None);
    };
    if peer.0 == LANES.0 && device.info().subgroup_sizes != [32] {
        return Ok(None);
    }
    let input = api.upload(x)?;
    let out = api.upload(&vec![0.0f32; peer.1.outputs(x.len())])?;
    let words = [input.address, out.address, x.len().isqrt() as u64];
    let (global, local) = peer.1.sizes(x.len());
    let grid = [
        (global[0] / local[0]) as u32,
        (global[1] / local[1]) as u32,
        1,
    ];
    let seconds = in_turn([ours, &mut |runs| api.time(pipeline, &words, grid, runs)])?;
    peer.1.check(peer.0, &api.read(&out)?)?;
    Ok(Some(seconds))
}

/// Times `ours` beside the same kernel on another device.
fn beside_itself(
    other: &Device,
    run: Run,
    task: Task,
    x: &[f32],
    ours: Contender,
) -> Result<[f64; 2]> {
    let (input, mut out) = (other.upload(x)?, other.zeros(task.outputs(x.len()))?);
    let seconds = in_turn([ours, &mut on_device(other, || run(other, &input, &mut out))])?;
    task.check("the peer", &out.to_vec()?)?;
    Ok(seconds)
}

fn measure(bench: &Bench, device: &Device) -> Result<()> {
    let len = if is_gpu(device) { 1 << 26 } else { 1 << 20 };
    let values = inputs(len, LONG_PERIOD);
    let x = device.upload(&values)?;
    let peers = match device.info().backend {
        Backend::Cpu => (None, None, pocl()),
        _ => (OpenCl::beside(device)?, Vulkan::beside(device)?, None),
    };
    for (name, run, task, peer, mut goal) in ROWS {
        let work = format!("{name} 2^{}", len.ilog2());
        if !bench.wants(&work) {
            continue;
        }
        let mut out = device.zeros(task.outputs(len))?;
        let (against, seconds) = {
            let ours: Contender = &mut on_device(device, || run(device, &x, &mut out));
            let by_hand = |language: &str| format!("{language} {}", peer.0);
            match &peers {
                (Some(api), ..) => (
                    by_hand("OpenCL C"),
                    beside_opencl(api, peer, &values, ours)?,
                ),
                (_, Some(api), _) => (
                    by_hand("GLSL"),
                    beside_glsl(api, device, peer, &values, ours)?,
                ),
                (.., Some(pocl)) => {
                    if let Goal::TimeAtMost(most) = &mut goal {
                        *most = 1.0;
                    }
                    let seconds = beside_itself(pocl, run, task, &values, ours)?;
                    ("the same on PoCL".to_owned(), Some(seconds))
                }
                _ => (String::new(), None),
            }
        };
        let Some(seconds) = seconds else {
            eprintln!("Left out: {work}, whose peer cannot be built for this device.");
            continue;
        };
        task.check(&work, &out.to_vec()?)?;
        let row = Row {
            work: &work,
            against: &against,
            seconds,
            goal,
        };
        row.print(device);
    }
    Ok(())
}

fn main() -> Result<()> {
    let bench = Bench::from_arguments()?;
    bench.each_device(|device| measure(&bench, device))
}
