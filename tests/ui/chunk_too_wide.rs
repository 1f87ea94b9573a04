use lanefold::prelude::*;

#[kernel(subgroup_size = 8)]
fn k(y: &mut [u32]) {
    y[0] = subgroup().chunked_partition::<16>().shuffle(1, 0);
}

fn main() {}
