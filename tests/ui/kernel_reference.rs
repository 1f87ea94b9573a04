use lanefold::prelude::*;

#[kernel]
fn k(total: &mut f32) {
    *total = 0.0;
}

fn main() {}
