use lanefold::prelude::*;

#[device]
trait Area {
    fn side(&self) -> f32;
}

#[device]
impl Area for u32 {
    fn side(&self) -> f32 {
        *self * 2.0
    }
}

fn main() {}
