//! The cooperative kernels of the benchmarks, which run at sizes that only drivers take.

#[path = "../../../benches/groups/kernels.rs"]
mod kernels;

use crate::support::{Outcome, open};

#[test]
fn nothing_is_reported() -> Outcome {
    let device = open("checker");
    let values: Vec<f32> = (1..=1024).map(|i| i as f32).collect();
    let x = device.upload(&values)?;
    macro_rules! sums {
        ($($kernel:ident: $run:literal),*) => {$(
            let mut out = device.zeros(1024 / $run)?;
            device.launch(1024, kernels::$kernel(&x, &mut out))?;
            let sums: Vec<f32> = values.chunks($run).map(|run| run.iter().sum()).collect();
            assert_eq!(out.to_vec()?, sums);
        )*};
    }
    sums!(tree_sum: 256, group_sum: 256, wide_sum: 64, subgroup_sum: 32, tangle_sum: 32, custom_sum: 32);

    let (shape, mut out) = ([32, 32], device.zeros(1024)?);
    device.launch(
        shape,
        kernels::transpose(&x.view(shape)?, &mut out.view_mut(shape)?),
    )?;
    let columns = (0..1024).map(|k| values[k % 32 * 32 + k / 32]);
    assert_eq!(out.to_vec()?, Vec::from_iter(columns));
    Ok(())
}
