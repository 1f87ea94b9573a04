use lanefold::prelude::*;

#[kernel]
fn k(y: &mut [bool]) {
    y[0] = y[1] + y[2];
}

fn main() {}
