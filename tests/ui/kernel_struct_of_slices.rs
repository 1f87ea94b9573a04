use lanefold::prelude::*;

struct Pair<'a> {
    x: &'a [f32],
    y: &'a mut [f32],
}

#[kernel]
fn k(pair: Pair) {
    pair.y[0] = pair.x[0];
}

fn main() {}
