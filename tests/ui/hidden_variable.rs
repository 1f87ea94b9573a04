use lanefold::prelude::*;

#[device]
fn pick(max: impl Fn(u32, u32) -> u32) -> u32 {
    let first = max(1, 2);
    {
        use std::cmp::*;
        max(first, 3)
    }
}

fn main() {}
