use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

impl PartialEq for P {
    fn eq(&self, _: &P) -> bool {
        true
    }
}

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    if P(x[i]) == P(1.0) {
        y[i] = 0.0;
    }
}

fn main() {}
