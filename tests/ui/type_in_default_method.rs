use lanefold::prelude::*;

#[device]
trait Area {
    fn side(&self) -> f32;

    fn area(&self) -> f32 {
        self.side().squared()
    }

    fn whole(&self) -> u32 {
        self.side()
    }
}

fn main() {}
