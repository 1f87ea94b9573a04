use lanefold::prelude::*;

#[kernel(threads = 64)]
fn k() {}

fn main() {}
