use lanefold::prelude::*;

#[device]
trait Zero {
    fn zero() -> f32 {
        0.0
    }
}

impl Zero for u32 {
    fn zero() -> f32 {
        1.0
    }
}

fn main() {}
