use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

impl P {
    #[device]
    fn get(self) -> f32 {
        self.0
    }
}

fn main() {}
