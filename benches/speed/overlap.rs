//! What goes on beside a launch: a download, a read of another buffer, a wait, and other launches.

use std::cell::RefCell;
use std::time::Instant;

use anyhow::{Result, ensure};
use lanefold::prelude::*;

use crate::{
    Arena,
    support::{Goal, Row, check, in_turn, is_gpu, on_device},
};

/// The steps of one run, so that its first launch and last download count for little.
const STEPS: u32 = 32;

/// Adds 1 to each element, in a time that follows `rounds`. With `zero` at 0 the loop changes nothing.
#[kernel]
fn step(rounds: u32, zero: u32, field: &mut [u32]) {
    let i = global_linear_id();
    let mut state = field[i];
    for _ in 0..rounds {
        state = (state ^ (state >> 7)).wrapping_mul(0x9e37_79b9);
    }
    field[i] += 1 + (state & zero);
}

pub fn measure(arena: &mut Arena) -> Result<()> {
    downloads(arena)?;
    beside_other_work(arena)?;
    independent(arena)
}

fn seconds<T>(work: impl FnOnce() -> lanefold::Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// The rounds for which a step over `field` takes about `wanted` seconds.
fn rounds_for(field: &mut Buffer<u32>, wanted: f64) -> Result<u32> {
    let (device, mut rounds) = (field.device().clone(), 16.0_f64);
    for _ in 0..8 {
        let launch = || device.launch(field.len(), step(rounds as u32, 0, field));
        let took = on_device(&device, launch)(1)?;
        rounds = (rounds * (wanted / took).min(8.0)).max(1.0);
    }
    Ok(rounds as u32)
}

fn downloads(Arena { bench, device, .. }: &mut Arena) -> Result<()> {
    let (device, len): (&Device, usize) = (device, if is_gpu(device) { 1 << 24 } else { 1 << 20 });
    for (name, share) in [("half", 0.5), ("once", 1.0), ("twice", 2.0)] {
        let work = format!(
            "download {} MiB a step that takes {name} its time",
            len >> 18
        );
        if !bench.wants(&work) {
            continue;
        }
        let field = RefCell::new(device.upload(&Vec::from_iter(0..len as u32))?);
        let mut download = on_device(device, || field.borrow().to_vec().map(drop));
        download(STEPS)?;
        let wanted = share * download(STEPS)?;
        let rounds = rounds_for(&mut field.borrow_mut(), wanted)?;
        let launch = || device.launch(len, step(rounds, 0, &mut *field.borrow_mut()));
        let mut both = |runs: u32| {
            let first = field.borrow().slice(..1)?.to_vec()?[0];
            let (start, mut last, mut previous) = (Instant::now(), Vec::new(), None);
            for done in 0..=runs * STEPS {
                let next =
                    (done < runs * STEPS).then(|| launch().and(field.borrow().to_vec_async()));
                if let Some(pending) = std::mem::replace(&mut previous, next.transpose()?) {
                    last = pending.wait()?;
                    ensure!(last[0] == first + done, "a download is of another step");
                }
            }
            let each = start.elapsed().as_secs_f64() / f64::from(runs * STEPS);
            check(&work, &last, |i| i as u32 + first + runs * STEPS).map(|()| each)
        };
        let [both, compute, download] = in_turn([
            &mut both,
            &mut |runs| on_device(device, launch)(runs * STEPS),
            &mut |runs| download(runs * STEPS),
        ])?;
        Row {
            work: &work,
            against: if compute > download {
                "the step alone"
            } else {
                "the download alone"
            },
            seconds: [both, compute.max(download)],
            goal: if is_gpu(device) {
                Goal::TimeAtMost(1.15)
            } else {
                Goal::None
            },
        }
        .print(device);
    }
    Ok(())
}

/// The processor time of all of this process's threads.
#[cfg(unix)]
fn processor_seconds() -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is valid.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The worst of a few times, each at the start of a second of launches that fill the device.
fn beside_other_work(Arena { bench, device, .. }: &mut Arena) -> Result<()> {
    const LEN: usize = 1 << 20;
    type Read = fn(&Buffer<u32>) -> lanefold::Result<Vec<u32>>;
    let reads: [(&str, Read); 3] = [
        ("`to_vec`", |x| x.to_vec()),
        ("`to_vec_async`", |x| x.to_vec_async()?.wait()),
        ("a strided `to_vec`", |x| {
            x.view([LEN / 2, 2])?.index_axis(1, 0)?.to_vec()
        }),
    ];
    let len = if is_gpu(device) { 1 << 24 } else { 1 << 18 };
    for launches in [1, 1000] {
        let behind = format!("behind a second of work in {launches} launches");
        if !bench.wants(&behind) {
            continue;
        }
        let mut busy = device.upload(&Vec::from_iter(0..len as u32))?;
        let rounds = rounds_for(&mut busy, 1.0 / f64::from(launches))?;
        let mut keep_busy =
            || (0..launches).try_for_each(|_| device.launch(len, step(rounds, 0, &mut busy)));
        let print = |work: &str, seconds: [f64; 2], goal: Goal| {
            let (work, against) = (&format!("{work} {behind}"), "that work");
            Row {
                work,
                against,
                seconds,
                goal,
            }
            .print(device);
        };
        for (name, read) in reads {
            let mut x = device.upload(&[0; LEN])?;
            read(&x)?;
            let mut worst = [0.0, 1.0];
            for round in 1..4 {
                device.launch(LEN, step(0, 0, &mut x))?;
                keep_busy()?;
                let start = Instant::now();
                let (values, took) = (read(&x)?, start.elapsed().as_secs_f64());
                check(name, &values, |_| round)?;
                device.sync()?;
                let all = start.elapsed().as_secs_f64();
                if took / all > worst[0] / worst[1] {
                    worst = [took, all];
                }
            }
            print(&format!("{name} of 4 MiB"), worst, Goal::TimeAtMost(0.05));
        }
        #[cfg(unix)]
        if is_gpu(device) {
            keep_busy()?;
            let (runtime, before) = (
                tokio::runtime::Builder::new_current_thread().build()?,
                processor_seconds(),
            );
            let ((), all) = seconds(|| runtime.block_on(device.event()?))?;
            print(
                "processor time of an `await`",
                [processor_seconds() - before, all],
                Goal::None,
            );
        }
    }
    Ok(())
}

fn independent(Arena { bench, device, .. }: &mut Arena) -> Result<()> {
    const LEN: usize = 1 << 12;
    let work = "16 small launches on 16 buffers";
    if !bench.wants(work) {
        return Ok(());
    }
    let buffers = (0..17).map(|_| device.zeros::<u32>(LEN));
    let mut buffers: Vec<Buffer<u32>> = buffers.collect::<Result<_, _>>()?;
    let (one, many) = buffers.split_first_mut().expect("there are 17");
    let mut counts = [0; 2];
    let [apart, together] = &mut counts;
    let seconds = in_turn([
        &mut on_device(device, || {
            *apart += 1;
            (many.iter_mut()).try_for_each(|it| device.launch(LEN, step(1000, 0, it)))
        }),
        &mut on_device(device, || {
            *together += 16;
            (0..16).try_for_each(|_| device.launch(LEN, step(1000, 0, one)))
        }),
    ])?;
    check(work, &many[15].to_vec()?, |_| counts[0])?;
    check(work, &one.to_vec()?, |_| counts[1])?;
    Row {
        work,
        against: "on one buffer",
        seconds,
        goal: Goal::None,
    }
    .print(device);
    Ok(())
}
