use lanefold::prelude::*;

#[device]
struct Cursor<'a> {
    #[cfg(any())]
    steps: u32,
    data: &'a [u32],
}

#[device]
fn first(#[cfg(any())] skip: usize, data: &[u32]) -> u32 {
    data[0]
}

fn main() {}
