//! Scale and triad at 2^27 elements on a GPU, flat and in every shape grown to that size.

use std::cell::RefCell;

use anyhow::Result;
use lanefold::{Backend, prelude::*};

use crate::{
    Arena,
    support::{
        Bench, FACTOR, Goal, LONG_PERIOD, Row, SHORT_PERIOD, check, in_turn, input, inputs,
        on_device,
        process::Process,
        shapes::{RANK_5, SHAPES, name, scale, triad},
    },
};

const LEN: usize = 1 << 27;

pub fn measure(arena: &mut Arena) -> Result<()> {
    let Some(cuda) = &mut arena.cuda else {
        return Ok(());
    };
    let mut stream = Stream {
        bench: arena.bench,
        device: arena.device,
        cuda,
        memory: None,
        cubecl: None,
    };
    for work in ["scale", "triad"] {
        stream.measure(work, [LEN])?;
        for shape in SHAPES {
            stream.measure(work, shape)?;
        }
        stream.measure(work, RANK_5)?;
    }
    Ok(())
}

struct Stream<'a> {
    bench: &'a Bench,
    device: &'a Device,
    cuda: &'a mut Process,
    /// These two are set up by the first row that is wanted.
    memory: Option<Memory>,
    cubecl: Option<Process>,
}

struct Memory {
    a: Buffer<f32>,
    b: Buffer<f32>,
    dst: Buffer<f32>,
    host: Vec<f32>,
}

impl Stream<'_> {
    fn measure<const N: usize>(&mut self, kernel: &str, mut shape: [usize; N]) -> Result<()> {
        shape[0] = LEN / shape[1..].iter().product::<usize>();
        let work = format!("{kernel} {}", name(&shape));
        if !self.bench.wants(&work) {
            return Ok(());
        }
        let (device, len, is_triad) = (self.device, shape.iter().product(), kernel == "triad");
        let Memory { a, b, dst, host } = match &mut self.memory {
            Some(memory) => memory,
            empty => {
                if device.info().backend == Backend::Vulkan {
                    self.cubecl = Process::cubecl()?;
                }
                let host = inputs(LEN, LONG_PERIOD);
                let (a, b) = (
                    device.upload(&host)?,
                    device.upload(&inputs(LEN, SHORT_PERIOD))?,
                );
                empty.insert(Memory {
                    a,
                    b,
                    dst: device.zeros(LEN)?,
                    host,
                })
            }
        };
        dst.fill(0.0)?;
        let mut launch = || match is_triad {
            true => device.launch(
                shape,
                triad(
                    FACTOR,
                    &a.view(shape)?,
                    &b.view(shape)?,
                    &mut dst.view_mut(shape)?,
                ),
            ),
            false => device.launch(
                shape,
                scale(FACTOR, &a.view(shape)?, &mut dst.view_mut(shape)?),
            ),
        };
        let cuda = RefCell::new(&mut *self.cuda);
        let mut copy = |runs: u32| cuda.borrow_mut().time("copy", &[len], runs);
        let mut plain = |runs: u32| cuda.borrow_mut().time(kernel, &shape, runs);
        let ([ours, copy, plain], cubecl) = match &mut self.cubecl {
            Some(peer) => {
                let mut cubecl = |runs: u32| peer.time(kernel, &shape, runs);
                let [ours, copy, plain, cubecl] = in_turn([
                    &mut on_device(device, &mut launch),
                    &mut copy,
                    &mut plain,
                    &mut cubecl,
                ])?;
                ([ours, copy, plain], Some(cubecl))
            }
            None => (
                in_turn([&mut on_device(device, &mut launch), &mut copy, &mut plain])?,
                None,
            ),
        };
        // What an expert gets from the same memory shows how much is left to gain.
        let mut vectors = |runs: u32| cuda.borrow_mut().time("vector-triad", &shape, runs);
        let by_hand = (is_triad && N == 1)
            .then(|| in_turn([&mut on_device(device, launch), &mut vectors]))
            .transpose()?;
        dst.read(host)?;
        check(&work, &host[..len], |i| {
            FACTOR * input(i, LONG_PERIOD)
                + if is_triad {
                    input(i, SHORT_PERIOD)
                } else {
                    0.0
                }
        })?;

        let print = |against: &str, peer: f64, least: f64| {
            Row {
                work: &work,
                against,
                seconds: [ours, peer],
                goal: Goal::SpeedAtLeast(least),
            }
            .print(device);
        };
        // A triad moves three arrays where a copy moves two.
        print(
            "CUDA copy, same bytes",
            if is_triad { 1.5 * copy } else { copy },
            0.9,
        );
        print("plain CUDA", plain, 1.35);
        if let Some(cubecl) = cubecl {
            print("plain CubeCL", cubecl, 1.35);
        }
        if let Some(seconds) = by_hand {
            Row {
                work: &work,
                against: "best vectorised CUDA",
                seconds,
                goal: Goal::None,
            }
            .print(device);
        }
        Ok(())
    }
}
