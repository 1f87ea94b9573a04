//! Every `f32` through each float function, judged on the device by the same function in `f64`.
//!
//! `accuracy` shows that the `f64` functions are right to far more digits than this needs.

use lanefold::prelude::*;

use super::accuracy::may_flush;
use super::oracle::{COUNT, FUNCTIONS, evaluate, is_excused, ulps};
use crate::support::*;

/// The inputs of one item, and of one launch.
const RUN: usize = 1 << 10;
const BATCH: usize = 1 << 26;

/// Operands whose first has these bits. The others are scrambled, and every other second is moderate.
#[device]
fn operands(bits: u32) -> [f32; 3] {
    let scrambled = (bits ^ bits >> 15).wrapping_mul(0x2c1b_3c6d);
    let moderate = scrambled as i32 as f32 / (1 << 26) as f32;
    let second = if bits & 1 == 0 {
        f32::from_bits(scrambled)
    } else {
        moderate
    };
    [
        f32::from_bits(bits),
        second,
        f32::from_bits(scrambled.rotate_left(13)),
    ]
}

/// Keeps each function's worst error in the high half of a word, and the input in the low half.
#[kernel]
fn judge(step: u32, #[specialize] arities: [usize; COUNT], flushes: bool, worst: &[Atomic<u64>]) {
    let [item] = global_id();
    for k in 0..RUN {
        let bits = (item * RUN + k) as u32 * step;
        let row = operands(bits);
        let (found, exact) = (evaluate(row), evaluate(row.map(f64::from)));
        for i in 0..COUNT {
            let error = ulps(found[i], exact[i]) as f32;
            let word = (error.to_bits() as u64) << 32 | bits as u64;
            let excused = flushes && is_excused(&row[..arities[i]], found[i], exact[i]);
            if error > 0.49 && !excused && word > worst[i].load(Relaxed) {
                worst[i].fetch_max(word, Relaxed);
            }
        }
    }
}

#[test]
fn every_f32_keeps_the_bounds() {
    let arities = std::array::from_fn(|i| FUNCTIONS[i].operation.arity());
    each_driver(|device| {
        if !has_f64(device) || !has_atomic64(device) {
            return Ok(());
        }
        let count = match (device.info().kind, scaled(1)) {
            (DeviceKind::Gpu, _) => 1 << 32,
            (_, 1) => {
                announce(&format!(
                    "{device}: the sweep of `f32` needs a GPU or LANEFOLD_TEST_SCALE, and is left out"
                ));
                return Ok(());
            }
            (_, scale) => (scale << 16).min(1 << 32),
        };
        // An odd step gives distinct inputs, however few, all over the domain.
        let step = if count == 1 << 32 { 1 } else { 0x9e37_79b1 };
        let mut worst = device.zeros::<u64>(COUNT)?;
        for start in (0..count).step_by(BATCH) {
            let items = start / RUN..count.min(start + BATCH) / RUN;
            let call = judge(step, arities, may_flush::<f32>(device), &mut worst);
            device.launch(items, call)?;
            device.sync()?;
        }
        let (mut line, mut faults) = (Vec::new(), Vec::new());
        for (entry, word) in FUNCTIONS.iter().zip(worst.to_vec()?) {
            let (error, row) = (f32::from_bits((word >> 32) as u32), operands(word as u32));
            line.push(format!("{} {error:.2}", entry.name));
            // A result with the host's bits is within half a ULP.
            if f64::from(error) > entry.bound.max(0.5) {
                faults.push(format!("{} of {row:?}: {error:.2} ULP", entry.name));
            }
        }
        println!("{count} of f32 on {device}: {}", line.join("; "));
        anyhow::ensure!(faults.is_empty(), "{faults:#?}");
        Ok(())
    });
}
