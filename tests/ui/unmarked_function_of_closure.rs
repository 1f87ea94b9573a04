use lanefold::prelude::*;

fn apply(f: impl Fn(u32) -> u32) -> u32 {
    f(1)
}

#[kernel]
fn k(y: &mut [u32]) {
    y[0] = apply(|n| n.count_ones());
}

fn main() {}
