use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
#[repr(C, packed)]
struct P(u8, f32);

fn main() {}
