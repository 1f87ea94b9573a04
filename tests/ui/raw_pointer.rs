use lanefold::prelude::*;

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    let p = &x[i] as *const f32;
    y[i] = p.is_null() as u8 as f32;
}

fn main() {}
