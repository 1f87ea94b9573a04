use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

impl std::ops::Add for P {
    type Output = P;

    fn add(self, other: P) -> P {
        P(self.0 + other.0)
    }
}

#[kernel]
fn k(x: &[f32], y: &mut [f32]) {
    let i = global_linear_id();
    y[i] = (P(x[i]) + P(1.0)).0;
}

fn main() {}
