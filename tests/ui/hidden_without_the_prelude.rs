use lanefold::kernel;

trait Fixed {
    fn to_f64(self) -> f64;
}

impl Fixed for u32 {
    fn to_f64(self) -> f64 {
        f64::from(self) / 65536.0
    }
}

#[kernel]
fn convert(x: u32, y: &mut [f64]) {
    y[0] = x.to_f64();
}

fn main() {}
