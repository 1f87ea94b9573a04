//! Device code from another crate.

use gpu::prelude::*;
use lanefold_downstream::{
    adding, last_heavy, norms, raise, square as squared, square_all, stepper, Norm, Vector, Weight,
};

#[derive(Clone, Copy, DeviceType)]
struct Side(u32);

#[device]
impl Norm for Side {
    fn norm(&self) -> u32 {
        squared(self.0)
    }
}

#[test]
fn kernels_functions_and_traits_cross_crates() -> gpu::Result<()> {
    let device = Device::open("checker")?;
    let x = device.upload(&[Vector { parts: [1, 0] }, Vector { parts: [2, 4] }])?;
    let mut y = device.zeros(2)?;
    device.launch(2, norms(&x, Weight::Times(2), adding(1), &mut y))?;
    raise(&mut y, 1)?;
    assert_eq!(y.to_vec()?, [10, 52]);
    launch!(device, 2, |i| {
        y[i] = Side(y[i]).weighed(Weight::Plain) + x[i].parts().max().unwrap_or(0);
    })?;
    assert_eq!(y.to_vec()?, [101, 2708]);
    square_all(&mut y, 20_000)?;
    assert_eq!(y.to_vec()?, [20_000, 2708 * 2708]);
    launch!(device, 1, |_| {
        let mut step = stepper();
        y[1] = step(y[1]).0;
        y[0] = u32::from(step(0).1 == 0);
    })?;
    assert_eq!(y.to_vec()?, [1, 2709]);
    let (weights, mut last) = (
        device.upload(&[Weight::Times(3), Weight::Plain])?,
        device.zeros(1)?,
    );
    device.launch(1, last_heavy(&weights, &mut last))?;
    assert_eq!(last.to_vec()?, [Some(Weight::Times(3))]);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Total(u32);

lanefold_downstream::adding_max!(Total);

#[test]
fn a_method_that_another_crates_macro_writes_is_refused() -> gpu::Result<()> {
    let mut y = Device::open("checker")?.zeros::<u32>(1)?;
    let launched = launch!(y.device(), 1, |_| y[0] = Total(1).max(Total(2)).0);
    assert!(launched.is_err_and(|error| error.to_string().contains("`Total` has a method `max`")));
    Ok(())
}

#[test]
fn a_variant_that_another_crate_renames_keeps_its_meaning() -> gpu::Result<()> {
    use lanefold_downstream::mirrored::{Down, Up};
    use lanefold_downstream::Way;

    let mut y = Device::open("checker")?.upload(&[Way::Up(1), Way::Down(2)])?;
    launch!(y.device(), 2, |i| {
        y[i] = match y[i] {
            Up(n) => Up(n + 10),
            Down(n) => Down(n + 20),
        };
    })?;
    assert_eq!(y.to_vec()?, [Way::Up(21), Way::Down(12)]);
    Ok(())
}
