//! Runs one generated kernel on the host and on a device, and compares them.

use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, bail, ensure};
use lanefold::Error;
use lanefold::prelude::*;

use crate::random::Random;
use crate::write::ROW;

/// A generated kernel.
pub struct Case {
    pub seed: u64,
    pub compare: fn(&Device) -> Result<Agreement>,
}

/// How a device agreed with the host.
#[derive(Clone, Copy, Debug)]
pub enum Agreement {
    Results,
    Panic,
    /// The kernel uses `f64`, which the device lacks.
    LeftOut,
}

/// The type of a generated kernel's elements.
pub trait Element: DeviceType + Debug + Default + PartialEq + From<u8> {}

impl<T: DeviceType + Debug + Default + PartialEq + From<u8>> Element for T {}

type Body<T> = fn(usize, usize, usize, &[T], &[u32], &mut [T; ROW]);
type Launch<T> = fn(&Device, NdRange, &mut Arguments<T>) -> lanefold::Result<()>;

pub struct Arguments<T: DeviceType> {
    pub n: usize,
    pub k: usize,
    pub x: Buffer<T>,
    pub at: Buffer<u32>,
    pub out: Buffer<[T; ROW]>,
}

/// Launches the kernel with one set of extents, on two sets of data.
pub fn compare<T: Element>(
    device: &Device,
    seed: u64,
    body: Body<T>,
    launch: Launch<T>,
) -> Result<Agreement> {
    let mut random = Random(!seed);
    let (items, group) = random.pick(&[
        (1, 0),
        (7, 0),
        (64, 0),
        (64, 16),
        (100, 0),
        (100, 32),
        (257, 0),
    ]);
    let range = match group {
        0 => NdRange::new(items),
        size => NdRange::new(items).group(size),
    };
    let (n, len) = (
        random.pick(&[0, 1, 5, 16, 23]),
        random.pick(&[1, 4, 9, 16, 33, 64]),
    );
    let k = random.pick(&[1, 2, 7, 1_000_000_000]);
    let mut agreement = Agreement::Results;
    for spread in [4, 60] {
        let x = Vec::from_iter((0..len).map(|_| T::from(random.below(spread) as u8)));
        let at = Vec::from_iter((0..items).map(|_| random.below(16) as u32));
        let mut wanted = vec![[T::default(); ROW]; items];
        let on_host = |(i, out)| panic_of(|| body(i, n, k, &x, &at, out));
        let panics = Vec::from_iter(wanted.iter_mut().enumerate().map(on_host));
        let mut arguments = Arguments {
            n,
            k,
            x: device.upload(&x)?,
            at: device.upload(&at)?,
            out: device.zeros(items)?,
        };
        let inputs = format!("over {range:?}, with n = {n}, k = {k}, x = {x:?}");
        match launch(device, range, &mut arguments).and_then(|()| device.sync()) {
            Err(Error::Kernel(failure)) => {
                let host = &panics[failure.item[0]];
                let agrees = host.as_ref() == Some(&failure.message);
                ensure!(agrees, "{failure}, but the host gives {host:?}, {inputs}");
                agreement = Agreement::Panic;
                continue;
            }
            Err(Error::InvalidLaunch { reason, .. }) if reason.contains("f64") => {
                return Ok(Agreement::LeftOut);
            }
            outcome => outcome?,
        }
        if let Some(message) = panics.iter().flatten().next() {
            bail!("only the host panics, with `{message}`, {inputs}");
        }
        for (i, (got, wanted)) in arguments.out.to_vec()?.iter().zip(&wanted).enumerate() {
            let agrees = got
                .iter()
                .zip(wanted)
                .all(|(a, b)| a == b || is_nan(a) && is_nan(b));
            ensure!(agrees, "item {i} gives {got:?}, not {wanted:?}, {inputs}");
        }
    }
    Ok(agreement)
}

fn is_nan<T: PartialEq>(value: &T) -> bool {
    value.ne(value)
}

/// The message of the panic of `code`, if it has one.
fn panic_of(code: impl FnOnce()) -> Option<String> {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let payload = panic::catch_unwind(AssertUnwindSafe(code)).err();
    panic::set_hook(usual);
    payload.map(|payload| match payload.downcast::<String>() {
        Ok(text) => *text,
        Err(other) => other.downcast_ref::<&str>().unwrap_or(&"").to_string(),
    })
}
