use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

#[device]
impl Iterator for P {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        None
    }
}

fn main() {}
