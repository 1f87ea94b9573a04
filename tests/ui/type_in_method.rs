use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

#[device]
impl P {
    fn get(&self) -> f32 {
        self.0.squared() + 1
    }
}

fn main() {}
