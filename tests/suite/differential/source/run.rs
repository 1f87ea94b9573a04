//! Runs batches of generated functions on the host and on a device, and compares them.

use std::cell::RefCell;
use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::bail;
use lanefold::prelude::*;
use lanefold::{Error, KernelFailure};

use super::super::random::Random;
use super::library::{Batch, mix};
use crate::support::has_f64;

/// How many inputs each function gets. With collectives, they make one work-group.
const INPUTS: usize = 44;
const ALL: usize = usize::MAX;

type Input = [u64; 4];
/// An item's hash, and whether it reached the end: 0 if not, and otherwise 1 or its subgroup width.
type Output = [u64; 2];

/// Half the batches keep the hash in a local, and half in the buffer, where a panic leaves it.
#[device]
fn call<B: Batch>(function: usize, local: bool, [a, b, c, x]: Input, out: &mut Output) {
    let mut hash = 0;
    if local {
        B::call(function, a, b, c, x, &mut hash);
    } else {
        B::call(function, a, b, c, x, &mut out[0]);
    }
    *out = [mix(out[0], hash), 1];
}

#[kernel]
fn plain<B: Batch, const LOCAL: bool>(only: usize, input: &[Input], out: &mut [Output]) {
    let i = global_linear_id();
    if only == ALL || only == i {
        call::<B>(i / INPUTS, LOCAL, input[i], &mut out[i]);
    }
}

/// The third input of all items that run `function` in step.
#[device]
fn common(function: usize) -> u64 {
    mix(function as u64 + 3, 0x9e37_79b9) >> (function % 3 * 16)
}

/// A work-group runs one function and shares an input, so a driver may keep values once for all lanes.
#[kernel]
fn in_step<B: Batch, const LOCAL: bool>(only: usize, input: &[Input], out: &mut [Output]) {
    let (i, function) = (global_linear_id(), group_linear_id());
    if only == ALL || only == i {
        let [a, b, _, x] = input[i];
        call::<B>(function, LOCAL, [a, b, common(function), x], &mut out[i]);
    }
}

#[kernel]
fn in_groups<B: Batch, const LOCAL: bool>(input: &[Input], out: &mut [Output]) {
    let i = global_linear_id();
    let width = subgroup().max_local_range() as u64;
    call::<B>(group_linear_id(), LOCAL, input[i], &mut out[i]);
    out[i][1] = width;
}

type Launch = fn(&Device, usize, &Buffer<Input>, &mut Buffer<Output>) -> lanefold::Result<()>;

/// One batch.
pub struct Entry {
    first: u64,
    functions: usize,
    /// Whether its functions may use `f64`.
    wide: bool,
    host: fn(usize, Input, &mut Output),
    launch: Launch,
}

/// What the host makes of one function and one input.
pub struct Expected {
    out: Output,
    pub panic: Option<Panic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Panic {
    message: String,
    /// `None` inside std.
    line: Option<u32>,
}

impl Entry {
    pub const fn plain<B: Batch, const LOCAL: bool>(
        first: u64,
        functions: usize,
        wide: bool,
    ) -> Self {
        Self {
            first,
            functions,
            wide,
            host: |function, input, out| call::<B>(function, LOCAL, input, out),
            launch: |device, only, input, out| {
                device.launch(input.len(), plain::<B, LOCAL>(only, input, out))
            },
        }
    }

    pub const fn in_step<B: Batch, const LOCAL: bool>(
        first: u64,
        functions: usize,
        wide: bool,
    ) -> Self {
        Self {
            first,
            functions,
            wide,
            host: |function, [a, b, _, x], out| {
                call::<B>(function, LOCAL, [a, b, common(function), x], out)
            },
            launch: |device, only, input, out| {
                let range = NdRange::new(input.len()).group(INPUTS);
                device.launch(range, in_step::<B, LOCAL>(only, input, out))
            },
        }
    }

    pub const fn in_groups<B: Batch, const LOCAL: bool>(
        first: u64,
        functions: usize,
        wide: bool,
    ) -> Self {
        Self {
            first,
            functions,
            wide,
            host: |_, _, _| unreachable!("the host has no groups"),
            launch: |device, _, input, out| {
                let range = NdRange::new(input.len()).group(INPUTS);
                device.launch(range, in_groups::<B, LOCAL>(input, out))
            },
        }
    }

    fn inputs(&self) -> Vec<Input> {
        let mut random = Random(self.first);
        let input = |_| {
            [
                random.word(),
                random.word(),
                random.word(),
                match self.wide {
                    true => random.float().to_bits(),
                    false => (random.float() as f32).to_bits().into(),
                },
            ]
        };
        (0..self.functions * INPUTS).map(input).collect()
    }

    fn describe(&self, item: usize) -> String {
        let (function, [a, b, c, x]) = (self.first + (item / INPUTS) as u64, self.inputs()[item]);
        let x = match self.wide {
            true => f64::from_bits(x),
            false => f32::from_bits(x as u32).into(),
        };
        format!("function {function} on ({a}, {b}, {c}, {x:?})")
    }

    /// Runs every item, or `only` one.
    fn run(
        &self,
        device: &Device,
        only: usize,
    ) -> anyhow::Result<(Vec<Output>, Option<Box<KernelFailure>>)> {
        let input = device.upload(&self.inputs())?;
        let mut out = device.zeros(input.len())?;
        (self.launch)(device, only, &input, &mut out)?;
        let failure = match device.sync() {
            Ok(()) => None,
            // A read reports the failure too.
            Err(Error::Kernel(failure)) if out.to_vec().is_err() => {
                out.clear_failure();
                Some(failure)
            }
            Err(error) => return Err(error.into()),
        };
        Ok((out.to_vec()?, failure))
    }

    fn compare(&self, got: &[Output], wanted: &[Output]) -> anyhow::Result<()> {
        let wrong: Vec<usize> = (0..got.len()).filter(|&i| got[i] != wanted[i]).collect();
        let describe = |items: &[usize]| {
            let (i, count) = (items[0], items.len());
            format!(
                "{} gives {:x?}, not {:x?} ({count} inputs differ)",
                self.describe(i),
                got[i],
                wanted[i]
            )
        };
        let faults: Vec<String> = wrong
            .chunk_by(|a, b| a / INPUTS == b / INPUTS)
            .map(describe)
            .collect();
        anyhow::ensure!(faults.is_empty(), faults.join("\n"));
        Ok(())
    }

    pub fn on_host(&self) -> Vec<Expected> {
        let each = |(item, input)| {
            let mut out = [0; 2];
            let panic = catch(|| (self.host)(item / INPUTS, input, &mut out));
            Expected { out, panic }
        };
        self.inputs().into_iter().enumerate().map(each).collect()
    }

    /// Compares every result with the host's, and then each distinct panic's words and line.
    pub fn agrees_with_host(&self, device: &Device, expected: &[Expected]) -> anyhow::Result<()> {
        if self.wide && !has_f64(device) {
            return Ok(());
        }
        let (got, failure) = self.run(device, ALL)?;
        self.compare(&got, &Vec::from_iter(expected.iter().map(|item| item.out)))?;
        if let (Some(failure), true) = (&failure, expected.iter().all(|item| item.panic.is_none()))
        {
            bail!("the host does not panic, but {failure}");
        }
        let mut seen = HashSet::new();
        for (item, panic) in expected
            .iter()
            .enumerate()
            .filter_map(|(i, e)| Some((i, e.panic.as_ref()?)))
        {
            if !seen.insert((panic.line, panic.message.replace(char::is_numeric, ""))) {
                continue;
            }
            let failure = self.run(device, item)?.1;
            let agrees = failure.as_ref().is_some_and(|failure| {
                failure.message == panic.message
                    && panic.line.is_none_or(|line| line == failure.line)
                    && failure.item == [item]
            });
            anyhow::ensure!(
                agrees,
                "{} gives {failure:?}, not {panic:?}",
                self.describe(item)
            );
        }
        Ok(())
    }

    /// Compares every result with that of `checker` at the same subgroup width.
    pub fn agrees_with_checker(&self, device: &Device) -> anyhow::Result<()> {
        if self.wide && !has_f64(device) {
            return Ok(());
        }
        let (got, failure) = self.run(device, ALL)?;
        let width = got
            .iter()
            .map(|out| out[1])
            .find(|&width| width > 0)
            .unwrap_or(32);
        let (wanted, reference) =
            self.run(&crate::support::open(&format!("checker:{width}")), ALL)?;
        self.compare(&got, &wanted)?;
        let panics = wanted.iter().any(|out| out[1] == 0);
        anyhow::ensure!(
            failure.is_some() == panics && reference.is_some() == panics,
            "the batch from {} gives {failure:?}, and {reference:?} on checker",
            self.first
        );
        Ok(())
    }
}

thread_local! {
    /// `Some` while this thread expects a panic, which it then holds.
    static CAUGHT: RefCell<Option<Option<Panic>>> = const { RefCell::new(None) };
}

/// Runs `code`, and gives its panic without printing it.
fn catch(code: impl FnOnce()) -> Option<Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            CAUGHT.with_borrow_mut(|caught| match caught {
                None => usual(info),
                Some(slot) => {
                    let ours = info
                        .location()
                        .filter(|at| at.file().contains("differential"));
                    *slot = Some(Panic {
                        message: info.payload_as_str().unwrap_or_default().into(),
                        line: ours.map(|at| at.line()),
                    });
                }
            })
        }));
    });
    CAUGHT.set(Some(None));
    let _ = panic::catch_unwind(AssertUnwindSafe(code));
    CAUGHT.take().flatten()
}
