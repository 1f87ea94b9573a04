//! The worst error of each float function on each device. `--nocapture` shows the table.

use lanefold::prelude::*;

use super::inputs::operands;
use super::oracle::{COUNT, FUNCTIONS, Worst, evaluate, expected};
use crate::support::*;

#[kernel]
fn every_function<T: Float>(operands: &[[T; 3]], results: &mut [[T; COUNT]]) {
    let i = global_linear_id();
    results[i] = evaluate(operands[i]);
}

fn on_device<T: Float>(device: &Device, rows: &[[T; 3]]) -> lanefold::Result<Vec<[T; COUNT]>> {
    let mut results = device.zeros::<[T; COUNT]>(rows.len())?;
    device.launch(
        rows.len(),
        every_function(&device.upload(rows)?, &mut results),
    )?;
    results.to_vec()
}

/// Whether `info()` lets the device flush `T`'s denormals.
pub fn may_flush<T>(device: &Device) -> bool {
    let features = &device.info().features;
    if size_of::<T>() == 8 {
        features.flushes_f64_denormals
    } else {
        features.flushes_f32_denormals
    }
}

fn measure<T: Float>() {
    let rows = operands::<T>(scaled(6000));
    let exact: Vec<_> = rows.iter().map(|&row| expected(row)).collect();
    each_driver(|device| {
        if size_of::<T>() == 8 && !has_f64(device) {
            return Ok(());
        }
        let results = on_device(device, &rows)?;
        let flushes = may_flush::<T>(device);

        let mut worst = [Worst::<T>::default(); COUNT];
        for ((&row, found), exact) in rows.iter().zip(&results).zip(&exact) {
            for (i, entry) in FUNCTIONS.iter().enumerate() {
                worst[i].note(entry, row, found[i], exact[i], flushes);
            }
        }
        let line = FUNCTIONS
            .iter()
            .zip(&worst)
            .map(|(f, w)| format!("{} {:.2}", f.name, w.ulps));
        println!(
            "{} on {}: denormals {}; {}",
            std::any::type_name::<T>(),
            device.info().name,
            if flushes { "may flush" } else { "are kept" },
            line.collect::<Vec<_>>().join("; "),
        );
        let faults: Vec<_> = FUNCTIONS
            .iter()
            .zip(&worst)
            .filter_map(|(f, w)| w.fault(f))
            .collect();
        anyhow::ensure!(faults.is_empty(), "{faults:#?}");
        Ok(())
    });
}

#[test]
fn f32_functions_keep_their_bounds() {
    measure::<f32>();
}

#[test]
fn f64_functions_keep_their_bounds() {
    measure::<f64>();
}

#[test]
fn the_checker_gives_the_bits_of_std() -> Outcome {
    fn compare<T: Float>(device: &Device) -> Outcome {
        let rows = operands::<T>(100);
        for (row, found) in rows.iter().zip(on_device(device, &rows)?) {
            for ((entry, found), host) in FUNCTIONS.iter().zip(found).zip(evaluate(*row)) {
                let same = found.to_bits() == host.to_bits() || (found.is_nan() && host.is_nan());
                assert!(same, "{} of {row:?} is {found:?}, not {host:?}", entry.name);
            }
        }
        Ok(())
    }
    let device = open("checker");
    compare::<f32>(&device)?;
    compare::<f64>(&device)
}

#[kernel(fast_math)]
fn every_function_fast<T: Float>(operands: &[[T; 3]], results: &mut [[T; COUNT]]) {
    let i = global_linear_id();
    results[i] = evaluate(operands[i]);
}

#[test]
fn fast_math_has_every_function_and_stays_near() {
    fn compare<T: Float>(device: &Device, tolerance: f64) -> Outcome {
        let rows = [
            [0.3, 0.7, 2.0],
            [0.9, 2.1, -0.4],
            [1.3, 0.4, 0.1],
            [2.6, 1.1, 5.0],
        ];
        let rows = rows.map(|row| row.map(T::from_f64));
        let mut results = device.zeros::<[T; COUNT]>(rows.len())?;
        device.launch(
            rows.len(),
            every_function_fast(&device.upload(&rows)?, &mut results),
        )?;
        for (row, found) in rows.into_iter().zip(results.to_vec()?) {
            for ((entry, found), exact) in FUNCTIONS.iter().zip(found).zip(expected(row)) {
                let near = (found.to_f64() - exact).abs() <= tolerance * exact.abs().max(1.0);
                assert!(
                    near || exact.is_nan(),
                    "{} of {row:?} is {found:?}",
                    entry.name
                );
            }
        }
        Ok(())
    }
    each_device(|device| {
        compare::<f32>(device, 1e-3)?;
        if !has_f64(device) {
            return Ok(());
        }
        compare::<f64>(device, 1e-12)
    });
}
