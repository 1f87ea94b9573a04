use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct Side(u32);

#[device]
trait Size {
    fn size(&self) -> u32 {
        1
    }
}

#[device]
impl Size for Side {}

impl Side {
    fn size(self) -> u32 {
        self.0
    }
}

#[kernel]
fn measure(side: Side, y: &mut [u32]) {
    y[0] = side.size();
}

fn main() {}
