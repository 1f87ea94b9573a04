use lanefold::prelude::*;

#[device]
fn apply(f: fn(f32) -> f32) -> f32 {
    f(1.0)
}

fn main() {}
