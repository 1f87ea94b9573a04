use lanefold::prelude::*;

fn make() -> impl DeviceFn<(f32,), f32> {
    device_fn!(|a: f32| a * 2)
}

fn main() {}
