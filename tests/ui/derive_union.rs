use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
union P {
    a: u32,
}

fn main() {}
