use lanefold::prelude::*;

macro_rules! twice {
    ($x:expr) => {
        $x + $x
    };
}

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = twice!(x[i]);
}

fn main() {}
