//! The language: each case is a `#[device]` function, whose result on the host is the reference.

// The cases write out what lints would shorten, since the long form is what they test.
#![allow(clippy::all)]

/// A test that runs its functions in one kernel, for all pairs of small numbers, and compares each
/// result with the host's. A device with no `f64` leaves out the functions that name it.
macro_rules! cases {
    ($test:ident: $(fn $name:ident($a:ident, $b:ident) -> $result:ty $body:block)*) => {
        mod $test {
            use super::*;

            $(#[device] fn $name($a: u32, $b: u32) -> $result $body)*

            #[derive(Clone, Copy, DeviceType)]
            struct Results { $($name: $result),* }

            #[derive(Clone, Copy, DeviceType)]
            struct Wanted { $($name: bool),* }

            #[kernel]
            fn run(#[specialize] wanted: Wanted, inputs: &[(u32, u32)], results: &mut [Results]) {
                let i = global_linear_id();
                let (a, b) = inputs[i];
                $(if wanted.$name { results[i].$name = $name(a, b); })*
            }

            #[test]
            fn agree_with_the_host() {
                let inputs: Vec<(u32, u32)> = (0..144).map(|i| (i / 12, i % 12)).collect();
                crate::support::each_device(|device| {
                    let runs = |text: &str| !text.contains("f64") || crate::support::has_f64(device);
                    let wanted = Wanted { $($name: runs(stringify!($result $body))),* };
                    let mut results = device.zeros::<Results>(inputs.len())?;
                    device.launch(inputs.len(), run(wanted, &device.upload(&inputs)?, &mut results))?;
                    for (&(a, b), found) in inputs.iter().zip(results.to_vec()?) {
                        $(if wanted.$name {
                            assert_eq!(found.$name, $name(a, b), "{}({a}, {b})", stringify!($name));
                        })*
                    }
                    anyhow::Ok(())
                });
            }
        }
    };
}

/// On every device the closure's launch must fail with these words, and name this file.
macro_rules! refused {
    (|$y:ident| $body:expr, $($part:expr),*) => {{
        crate::support::each_device(|device| {
            #[allow(unused_mut)]
            let mut $y = device.zeros::<u32>(1)?;
            crate::support::assert_error(launch!(device, 1, |_| $body), &[file!(), $($part),*]);
            anyhow::Ok(())
        });
    }};
}

mod aggregates;
mod arguments;
mod clones;
mod closures;
mod coercions;
mod conditional;
mod control;
mod conventions;
mod data;
mod fidelity;
mod hidden_methods;
mod items;
mod iterators;
mod library;
mod limits;
mod names;
mod newtypes;
mod oddities;
mod panics;
mod references;
mod reported;
mod returns;
mod variants;
