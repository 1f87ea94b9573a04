use lanefold::prelude::*;

#[kernel(subgroup_size = 24)]
fn k() {}

fn main() {}
