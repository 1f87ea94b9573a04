use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct P(std::time::Duration);

fn main() {}
