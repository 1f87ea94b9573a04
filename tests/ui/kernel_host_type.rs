use lanefold::prelude::*;

#[derive(Clone, Copy)]
struct P(f32);

#[kernel]
fn k(p: P, y: &mut [f32]) {
    y[0] = p.0;
}

fn main() {}
