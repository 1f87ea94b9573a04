use lanefold::prelude::*;

#[device]
fn odd(v: u32) -> u32 {
    subgroup().chunked_partition::<3>().shuffle(v, 0)
}

#[kernel]
fn wide(y: &mut [u32]) {
    y[0] = subgroup().chunked_partition::<128>().shuffle(1, 0);
}

#[kernel]
fn nested(y: &mut [u32]) {
    y[0] = subgroup().chunked_partition::<4>().chunked_partition::<8>().shuffle(1, 0);
}

fn main() {}
