use lanefold::prelude::*;

#[allow(non_upper_case_globals)]
const limit: usize = 3;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    if let limit = i {
        y[i] = x[i];
    }
}

fn main() {}
