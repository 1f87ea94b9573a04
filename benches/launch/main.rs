//! A safe `dst[i] = s * src[i]` over views of many shapes, beside unchecked OpenCL C.
//!
//! Each shape runs as planned, forced Folded and forced Linear. The peers are a 3-d kernel over the
//! same items and a flat one, each with the fastest of several group sizes. A device without OpenCL
//! has no such peer, so there the mappings are compared with lanefold's own flat launch.

#[path = "../support/mod.rs"]
mod support;

use std::cell::RefCell;

use anyhow::Result;
use lanefold::prelude::*;
use opencl3::program::Program;

use support::{
    Bench, FACTOR, Goal, LONG_PERIOD, Row, check, in_turn, input, inputs, is_gpu, on_device,
    opencl::{self, Argument, Launch, OpenCl},
    shapes::{RAGGED, RANK_5, SHAPES, name, scale},
};

/// The flat peer has no edge mask, so its buffers are padded to its largest group.
const LARGEST_GROUP: usize = 4096;

fn main() -> Result<()> {
    let bench = Bench::from_arguments()?;
    bench.each_device(|device| {
        let peer = OpenCl::beside(device)?.map(Peer::new).transpose()?;
        for (index, shape) in SHAPES.into_iter().enumerate() {
            let goal = match index {
                ..4 => Goal::TimeAtMost(1.15),
                _ if shape == RAGGED => Goal::TimeAtMost(1.5),
                _ => Goal::None,
            };
            measure(&bench, device, peer.as_ref(), shape, goal)?;
        }
        measure(&bench, device, peer.as_ref(), RANK_5, Goal::None)
    })
}

fn expected(index: usize) -> f32 {
    FACTOR * input(index, LONG_PERIOD)
}

/// Prints the rows of one shape. `cube_goal` is the goal against the 3-d kernel.
fn measure<const N: usize>(
    bench: &Bench,
    device: &Device,
    peer: Option<&Peer>,
    shape: [usize; N],
    cube_goal: Goal,
) -> Result<()> {
    let work = format!("scale {}", name(&shape));
    if !bench.wants(&work) {
        return Ok(());
    }
    let len: usize = shape.iter().product();
    let src = device.upload(&inputs(len, LONG_PERIOD))?;
    // All mappings write one buffer, since where a buffer lies changes the time.
    let dst = RefCell::new(device.zeros::<f32>(len)?);
    let launch = |range: NdRange| {
        device.launch(
            range,
            scale(
                FACTOR,
                &src.view(shape)?,
                &mut dst.borrow_mut().view_mut(shape)?,
            ),
        )
    };
    let whole = NdRange::new(shape);
    let ranges = [
        whole,
        whole.mapping(Mapping::Folded),
        whole.mapping(Mapping::Linear),
    ];
    for range in ranges {
        dst.borrow_mut().fill(0.0)?;
        launch(range)?;
        check(&format!("{range:?}"), &dst.borrow().to_vec()?, expected)?;
    }
    let [mut tuned, mut folded, mut linear] =
        ranges.map(|range| on_device(device, move || launch(range)));
    let print = |variant: &str, against: &str, seconds: [f64; 2], goal: Goal| {
        let goal = if is_gpu(device) { Goal::None } else { goal };
        Row {
            work: &format!("{work}{variant}"),
            against,
            seconds,
            goal,
        }
        .print(device);
    };

    let (against, [tuned, folded, linear, base]) = match peer {
        Some(peer) => {
            let (cube, flat) = (peer.cube(&shape)?, peer.flat(len)?);
            // A ragged shape is held to the cost for each item of an even one, if that is less.
            let even = (shape[..] == RAGGED)
                .then(|| peer.cube(&SHAPES[0]))
                .transpose()?;
            let items = len as f64 / SHAPES[0].iter().product::<usize>() as f64;
            let [tuned, folded, linear, cube, flat] = in_turn([
                &mut tuned,
                &mut folded,
                &mut linear,
                &mut |runs| match &even {
                    Some(even) => Ok(peer
                        .api
                        .time(&cube, runs)?
                        .min(items * peer.api.time(even, runs)?)),
                    None => peer.api.time(&cube, runs),
                },
                &mut |runs| peer.api.time(&flat, runs),
            ])?;
            print("", "flat OpenCL C", [tuned, flat], Goal::TimeAtMost(1.15));
            print("", "3-d OpenCL C", [tuned, cube], cube_goal);
            ("3-d OpenCL C", [tuned, folded, linear, cube])
        }
        None => {
            let flat = || {
                device.launch(
                    len,
                    scale(
                        FACTOR,
                        &src.view([len])?,
                        &mut dst.borrow_mut().view_mut([len])?,
                    ),
                )
            };
            (
                "lanefold, flat",
                in_turn([
                    &mut tuned,
                    &mut folded,
                    &mut linear,
                    &mut on_device(device, flat),
                ])?,
            )
        }
    };
    if peer.is_none() {
        print("", against, [tuned, base], Goal::None);
    }
    print(" Folded", against, [folded, base], Goal::None);
    print(" Linear", against, [linear, base], Goal::None);
    Ok(())
}

/// The hand-written kernels, with buffers that hold the largest shape.
struct Peer {
    api: OpenCl,
    program: Program,
    src: opencl::Buffer<f32>,
    dst: opencl::Buffer<f32>,
}

impl Peer {
    fn new(api: OpenCl) -> Result<Self> {
        let len = RAGGED
            .iter()
            .product::<usize>()
            .next_multiple_of(LARGEST_GROUP);
        Ok(Self {
            program: api.build(include_str!("../peers/opencl/scale.cl"), "")?,
            src: api.upload(&inputs(len, LONG_PERIOD))?,
            dst: api.upload(&vec![0.0; len])?,
            api,
        })
    }

    fn flat(&self, len: usize) -> Result<Launch<'_>> {
        let padded = |group: usize| (vec![len.next_multiple_of(group)], vec![group]);
        self.fastest(
            "flat",
            len,
            vec![
                (vec![len], vec![]),
                padded(256),
                padded(1024),
                padded(LARGEST_GROUP),
            ],
        )
    }

    fn cube(&self, shape: &[usize]) -> Result<Launch<'_>> {
        let len: usize = shape.iter().product();
        let (x, y) = (shape[shape.len() - 1], shape[shape.len() - 2]);
        let global = [x, y, len / (x * y)];
        // Groups take whole rows, then whole planes, up to a number of items.
        let group = |mut room: usize| {
            let take = |&extent: &usize| {
                let size = (1..=room.min(extent))
                    .rfind(|&size| extent.is_multiple_of(size))
                    .unwrap_or(1);
                room = if size == extent { room / size } else { 1 };
                size
            };
            global.iter().map(take).collect()
        };
        let mut groups = vec![vec![], group(256), group(1024), group(LARGEST_GROUP)];
        groups.dedup();
        self.fastest(
            "cube",
            len,
            groups
                .into_iter()
                .map(|group| (global.to_vec(), group))
                .collect(),
        )
    }

    /// The fastest of `sizes`, which are global and local, with its result checked.
    fn fastest(
        &self,
        kernel: &str,
        len: usize,
        sizes: Vec<(Vec<usize>, Vec<usize>)>,
    ) -> Result<Launch<'_>> {
        let arguments = [
            Argument::value(FACTOR),
            self.src.argument(),
            self.dst.argument(),
        ];
        let best =
            self.api.fastest(
                self.api
                    .variants(&self.program, kernel, &arguments, &sizes)?,
            )?;
        check(kernel, &self.api.result(&best, &self.dst)?[..len], expected)?;
        Ok(best)
    }
}
