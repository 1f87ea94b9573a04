use lanefold::prelude::*;

macro_rules! matches {
    ($value:expr, $other:expr) => {
        $value != $other
    };
}

#[kernel]
fn own(y: &mut [bool]) {
    y[0] = matches!(y[1], true);
}

mod other {
    pub(crate) use std::assert_ne as assert_eq;
}

#[kernel]
fn by_path(y: &[u32]) {
    other::assert_eq!(y[0], 1);
}

fn main() {}
