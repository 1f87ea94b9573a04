//! Closures in kernels, `launch!` and `device_fn!`.

use std::ops::Add;

use lanefold::ops::DeviceAdd;
use lanefold::prelude::*;

use crate::support::each_device;

#[device]
fn repeat(times: u32, mut action: impl FnMut(u32)) {
    for i in 0..times {
        action(i);
    }
}

#[device]
fn twice<F: Fn(u32) -> u32>(f: F, n: u32) -> u32 {
    f(f(n))
}

#[device]
fn counter(mut count: u32) -> impl FnMut() -> u32 {
    move || {
        count += 2;
        count
    }
}

#[device]
fn double(n: u32) -> u32 {
    n * 2
}

cases! { in_kernels:
    fn captures_by_reference(a, b) -> u32 {
        let mut total = 0;
        repeat(a, |i| {
            if i == b { return; }
            repeat(i, |j| total += i * j);
        });
        total
    }
    fn moved_captures_are_copies(a, b) -> [u32; 4] {
        let mut n = a;
        let mut next = move || { n += b; n };
        n += 100;
        next();
        let mut other = next;
        [next(), next(), other(), n]
    }
    fn returned_closures_keep_state(a, b) -> [u32; 3] {
        let mut next = counter(a);
        repeat(b, |_| { next(); });
        std::array::from_fn(|_| next())
    }
    fn parameters_get_their_types_from_the_callee(a, b) -> [u32; 4] {
        let parts = [[a, b], [twice(|n| n.count_ones(), a), 3]];
        std::array::from_fn(|k| parts[k / 2][k % 2])
    }
    fn nested_calls_are_not_recursion(a, b) -> u32 {
        twice(|x| twice(|y| y + x + b, x), a) + twice(double, b)
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Settings {
    scale: f32,
    offsets: [f32; 2],
}

struct Solver {
    device: Device,
    settings: Settings,
    u: Buffer<f32>,
    v: Buffer<f32>,
}

impl Solver {
    fn step(&mut self) -> lanefold::Result<()> {
        launch!(self.device, self.u.len(), |i| {
            assert!(self.settings.scale > 0.0);
            self.v[i] = self.u[i] * self.settings.scale + self.settings.offsets[i % 2];
        })
    }
}

fn add_to<T: DeviceType + Add<Output = T> + DeviceAdd>(
    y: &mut Buffer<T>,
    amount: &T,
) -> lanefold::Result<()> {
    launch!(y.device(), 1..y.len(), |i| y[i] = y[i] + amount)
}

#[device]
fn clear(row: &mut [f32], at: usize) {
    row[at] = 0.0;
}

#[test]
fn launch_captures_fields_references_and_views() {
    each_device(|device| {
        let mut solver = Solver {
            device: device.clone(),
            settings: Settings {
                scale: 2.0,
                offsets: [0.5, 0.25],
            },
            u: device.upload(&[1.0, 2.0, 3.0, 4.0])?,
            v: device.zeros(4)?,
        };
        solver.step()?;
        add_to(&mut solver.v, &10.0)?;
        assert_eq!(solver.v.to_vec()?, [2.5, 14.25, 16.5, 18.25]);

        let (from, mut to) = (solver.v.view([2, 2])?, solver.u.view_mut([2, 2])?);
        let half = 0.5;
        launch!(device, [2, 2], |[i, j]| to[[j, i]] =
            from[[i, j]] * half * from.shape()[0] as f32)?;
        let mut u = solver.u;
        launch!(device, 1, |i| clear(&mut u, i))?;
        assert_eq!(u.to_vec()?, [0.0, 16.5, 14.25, 18.25]);
        Ok(())
    });
}

#[kernel]
fn combine<T: DeviceType, F>(x: &[T], y: &mut [T], op: F, keep: impl Fn(&T) -> bool)
where
    F: Fn(T, T) -> T,
{
    let i = global_linear_id();
    y[i] = x[..=i].iter().copied().filter(keep).fold(y[i], op);
}

fn shifted(op: impl DeviceFn<(u32, u32), u32>, by: u32) -> impl DeviceFn<(u32, u32), u32> {
    device_fn!(|a: u32, b: u32| (op)(a, b) + by)
}

#[test]
fn device_functions_capture_values_and_one_another() {
    each_device(|device| {
        let (x, mut y) = (device.upload(&[1u32, 2, 3])?, device.zeros(3)?);
        for (weight, expected) in [(10, [101, 101, 1113]), (1, [202, 202, 1317])] {
            let op = device_fn!(|a: u32, b: u32| a * weight + b);
            let odd = device_fn!(|n: &u32| n % 2 == 1);
            device.launch(3, combine(&x, &mut y, shifted(op, 100), odd))?;
            assert_eq!(y.to_vec()?, expected);
        }
        let add = device_fn!(|a: u32, b: u32| a + b);
        launch!(device, 3, |i| y[i] = (add)(x[i], 5))?;
        assert_eq!(y.to_vec()?, [6, 7, 8]);
        Ok(())
    });
}
