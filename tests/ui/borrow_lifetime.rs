use lanefold::prelude::*;

#[kernel]
fn k(mut a: &mut [f32], b: &mut [f32]) {
    a[0] = 1.0;
    a = b;
    a[0] = 2.0;
}

fn main() {}
