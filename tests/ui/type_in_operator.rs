use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(f32);

#[device]
impl std::ops::Neg for P {
    type Output = P;

    fn neg(self) -> Self::Output {
        P(self.0.negated())
    }
}

fn main() {}
