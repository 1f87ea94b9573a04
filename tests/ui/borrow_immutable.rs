use lanefold::prelude::*;

#[device]
fn next(n: u32) -> u32 {
    n += 1;
    n
}

fn main() {}
