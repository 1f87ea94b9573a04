use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = unsafe { *x.get_unchecked(i) };
}

fn main() {}
