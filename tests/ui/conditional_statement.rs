use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    #[cfg(test)]
    let i = 0;
    y[i] = x[i];
}

fn main() {}
