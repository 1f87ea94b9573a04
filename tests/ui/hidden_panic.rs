use lanefold::prelude::*;

macro_rules! panic {
    ($message:literal) => {
        0
    };
}

#[kernel]
fn lenient(y: &mut [u32]) {
    y[0] = if y[1] > 0 { y[1] } else { panic!("zero") };
}

fn main() {}
