use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(&'static f32);

fn main() {}
