//! Random calls on three queues from several threads, beside a model that makes each at once.
//!
//! A thread locks the buffers that a call uses, as a program would, and changes their models under the
//! same locks. So the models follow one order of the calls.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread;

use lanefold::{Error, prelude::*};
use lanefold_runtime::{hooks, plumbing::PinnedBytes};

use crate::differential::random::{Random, first_seed};
use crate::host::kernels::store;
use crate::support::{Outcome, each_device, in_child, scaled};

/// One that is read in place, an odd one, and one whose writes are too large to be queued.
const LENGTHS: [usize; 3] = [64, 1001, 17_000];
const BUFFERS: usize = 7;
const ITEMS: usize = 64;

#[device]
fn blend(rounds: u32, x: u32, mut y: u32) -> u32 {
    for _ in 0..rounds {
        y = (y ^ (y >> 5)).wrapping_mul(31).wrapping_add(x);
    }
    y
}

#[kernel]
fn mix(rounds: u32, x: &[u32], y: &mut [u32]) {
    let i = global_linear_id();
    y[i] = blend(rounds, x[i], y[i]);
}

/// A failure is known by the index that was out of bounds.
type Failure = usize;

struct Pair {
    buffer: Buffer<u32>,
    values: Vec<u32>,
    /// The cause of its mark, and which elements have been replaced since.
    mark: Option<(Failure, Vec<bool>)>,
}

impl Pair {
    fn new(queue: &Device, random: &mut Random) -> lanefold::Result<Self> {
        let (len, first) = (random.pick(&LENGTHS), random.bits() as u32 >> 1);
        let (buffer, values) = if random.percent(50) {
            (queue.zeros(len)?, vec![0; len])
        } else {
            let values = Vec::from_iter(first..first + len as u32);
            (queue.upload(&values)?, values)
        };
        Ok(Self {
            buffer,
            values,
            mark: None,
        })
    }

    fn failure(&self) -> Option<Failure> {
        self.mark.as_ref().map(|mark| mark.0)
    }

    fn fail(&mut self, cause: Option<Failure>) {
        if let Some(cause) = cause {
            self.mark = Some((
                self.failure().unwrap_or(cause),
                vec![false; self.values.len()],
            ));
        }
    }

    fn replace(&mut self, start: usize, values: &[u32]) {
        self.values[start..][..values.len()].copy_from_slice(values);
        if let Some((_, replaced)) = &mut self.mark {
            replaced[start..][..values.len()].fill(true);
        }
        self.mark.take_if(|mark| !mark.1.contains(&false));
    }

    fn read(&self, start: usize, len: usize) -> Result<Vec<u32>, Failure> {
        (self.failure()).map_or_else(|| Ok(self.values[start..][..len].to_vec()), Err)
    }
}

/// The index that a failure names.
fn failure_of(error: Error) -> Failure {
    let Error::Kernel(failure) = error else {
        panic!("{error}");
    };
    failure.message.rsplit(' ').next().unwrap().parse().unwrap()
}

struct World {
    queues: [Device; 3],
    pairs: Vec<RwLock<Pair>>,
    /// For each queue, how many launches have failed, less those that a `sync` has counted.
    unsynced: [AtomicU64; 3],
    failures: AtomicU64,
}

impl World {
    fn two(&self, random: &mut Random) -> (RwLockReadGuard<'_, Pair>, RwLockWriteGuard<'_, Pair>) {
        let from = random.below(BUFFERS);
        let to = (from + random.between(1, BUFFERS - 1)) % BUFFERS;
        let (read, write) = (
            || self.pairs[from].read().unwrap(),
            || self.pairs[to].write().unwrap(),
        );
        if from < to {
            (read(), write())
        } else {
            let to = write();
            (read(), to)
        }
    }

    fn sync(&self, queue: usize) {
        match self.queues[queue].sync() {
            Err(Error::Kernel(failure)) => {
                self.unsynced[queue].fetch_sub(1 + failure.later_failures, Relaxed);
            }
            outcome => outcome.unwrap(),
        }
    }

    fn run(&self, seed: u64, calls: usize) -> lanefold::Result<()> {
        let random = &mut Random(seed);
        let mut downloads = Vec::new();
        for call in 0..calls {
            let which = random.below(3);
            let (queue, pair) = (&self.queues[which], &self.pairs[random.below(BUFFERS)]);
            // A part of so many elements, or often all of them.
            let part = |random: &mut Random, len: usize| match random.percent(50) {
                true => (0, len),
                false => {
                    let start = random.below(len);
                    (start, random.below(len - start + 1))
                }
            };
            match random.below(100) {
                0..35 => {
                    let (x, mut y) = self.two(random);
                    let rounds = if random.percent(3) { 400 } else { 1 };
                    queue.launch(ITEMS, mix(rounds, &x.buffer, &mut y.buffer))?;
                    (0..ITEMS).for_each(|i| y.values[i] = blend(rounds, x.values[i], y.values[i]));
                    let cause = x.failure().or(y.failure());
                    y.fail(cause);
                }
                35..47 => {
                    let (x, mut y) = self.two(random);
                    let (start, len) = part(random, x.values.len().min(y.values.len()));
                    (y.buffer.slice_mut(..len)?).copy_from(&x.buffer.slice(start..start + len)?)?;
                    y.replace(0, &x.values[start..][..len]);
                    y.fail(x.failure());
                }
                47..62 => {
                    let (mut y, value) = (pair.write().unwrap(), random.bits() as u32);
                    let (start, len) = part(random, y.values.len());
                    let (values, mut slice) =
                        (vec![value; len], y.buffer.slice_mut(start..start + len)?);
                    match random.percent(50) {
                        true => slice.fill(value)?,
                        false => slice.write(&values)?,
                    }
                    y.replace(start, &values);
                }
                62..68 => {
                    let (mut y, fails) = (pair.write().unwrap(), random.percent(25));
                    let mut index = random.below(y.values.len());
                    if fails {
                        index = 100_000 + self.failures.fetch_add(1, Relaxed) as usize;
                        self.unsynced[which].fetch_add(1, Relaxed);
                    }
                    queue.launch(1, store(&queue.upload(&[index])?, 9, &mut y.buffer))?;
                    y.values.get_mut(index).into_iter().for_each(|it| *it = 9);
                    let cause = y.failure().or(fails.then_some(index));
                    y.fail(cause);
                }
                68..88 => {
                    let x = pair.read().unwrap();
                    let (start, len) = part(random, x.values.len());
                    let (slice, expected) =
                        (x.buffer.slice(start..start + len)?, x.read(start, len));
                    if random.percent(60) {
                        let found = slice.to_vec().map_err(failure_of);
                        assert!(found == expected, "seed {seed}, call {call}");
                    } else {
                        downloads.push((slice.to_vec_async()?, expected, call));
                    }
                }
                88..94 => *pair.write().unwrap() = Pair::new(queue, random)?,
                94..97 => {
                    let mut y = pair.write().unwrap();
                    y.buffer.clear_failure();
                    y.mark = None;
                }
                97 => drop(queue.event()?),
                98 => drop(queue.event()?.wait().map_err(failure_of)),
                _ => self.sync(which),
            }
            while downloads.len() > if call + 1 < calls { 3 } else { 0 } {
                let (pending, expected, call) =
                    downloads.swap_remove(random.below(downloads.len()));
                if random.percent(75) {
                    let found = pending.wait().map_err(failure_of);
                    assert!(
                        found == expected,
                        "seed {seed}, the download of call {call}"
                    );
                }
            }
        }
        Ok(())
    }
}

/// Makes so many calls in all.
pub fn check(device: &Device, seed: u64, threads: u64, calls: usize) -> Outcome {
    let random = &mut Random(seed);
    let pairs = (0..BUFFERS).map(|_| Pair::new(device, random).map(RwLock::new));
    let world = &World {
        queues: [device.clone(), device.new_queue()?, device.new_queue()?],
        pairs: pairs.collect::<Result<_, _>>()?,
        unsynced: Default::default(),
        failures: AtomicU64::new(0),
    };
    thread::scope(|scope| {
        for seed in (0..threads).map(|_| random.bits()) {
            scope.spawn(move || world.run(seed, calls / threads as usize).unwrap());
        }
    });
    for pair in &world.pairs {
        let pair = pair.read().unwrap();
        assert!(pair.buffer.to_vec().map_err(failure_of) == pair.read(0, pair.values.len()));
    }
    (0..3).for_each(|queue| world.sync(queue));
    assert_eq!(world.unsynced.each_ref().map(|it| it.load(Relaxed)), [0; 3]);
    assert!(world.failures.load(Relaxed) > 0);
    Ok(())
}

fn on_one_thread_and_on_four(device: &Device) -> Outcome {
    check(device, first_seed(), 1, scaled(1500))?;
    check(device, first_seed() + 1, 4, scaled(3000))
}

#[test]
fn random_calls_on_three_queues_give_what_they_would_in_order() {
    each_device(on_one_thread_and_on_four);
}

#[test]
fn so_they_do_when_transfers_are_staged_as_on_a_gpu() {
    in_child("staged", &[], || {
        hooks::stage_transfers();
        each_device(|device| {
            let data = Vec::from_iter((0..9_000_001u32).map(|k| (k % 251) as u8));
            assert!(device.upload(&data)?.slice(3..)?.to_vec()? == data[3..]);
            let mut pinned = PinnedBytes::new(device, 5_000_000)?;
            assert_eq!(pinned.is_pinned(), device.info().backend == Backend::Vulkan);
            device
                .upload(&data)?
                .slice(7..4_999_007)?
                .read(&mut pinned[1000..])?;
            assert!(device.upload(&pinned[1001..])?.to_vec()? == data[8..4_999_007]);
            on_one_thread_and_on_four(device)
        });
        Ok(())
    });
}
