use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

impl P {
    fn get(self) -> f32 {
        self.0
    }
}

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = P(x[i]).get();
}

fn main() {}
