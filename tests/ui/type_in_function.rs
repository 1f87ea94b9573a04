use lanefold::prelude::*;

#[device]
fn half_of(n: u32) -> f32 {
    n / 2
}

fn main() {}
