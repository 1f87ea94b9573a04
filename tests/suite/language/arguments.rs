//! What crosses to a kernel: values of every shape, and buffers in the host's layout.

use lanefold::prelude::*;

use crate::support::{assert_error, each_device, open};

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C, u16)]
enum Command {
    Scale { by: f64, round: bool } = 7,
    Wait = 0,
    Move([i8; 3], char),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(align(16))]
struct Aligned(u8, [u16; 2]);

#[kernel]
fn pick(
    choices: [Option<Command>; 5],
    (fallback, pad): (Command, Aligned),
    all: &mut [(Command, Aligned)],
) {
    let i = global_linear_id();
    let (command, aligned) = &mut all[i];
    if let Command::Move(steps, _) = command {
        steps[i % 3] = -1;
    } else {
        *command = choices[i].unwrap_or(fallback);
    }
    aligned.1[i % 2] += pad.1[1];
}

#[test]
fn enums_cross_by_value_and_in_buffers() {
    let (scale, step) = (
        Command::Scale {
            by: 0.1,
            round: true,
        },
        Command::Move([1, 2, 3], 'é'),
    );
    each_device(|device| {
        let pad = Aligned(9, [1, 2]);
        let mut all = device.upload(&[
            (scale, pad),
            (step, pad),
            (Command::Wait, pad),
            (scale, pad),
        ])?;
        let choices = [Some(step), None, Some(scale), None, None];
        device.launch(4, pick(choices, (Command::Wait, pad), &mut all))?;
        let (even, odd) = (Aligned(9, [3, 2]), Aligned(9, [1, 4]));
        let moved = Command::Move([1, -1, 3], 'é');
        assert_eq!(
            all.to_vec()?,
            [
                (step, even),
                (moved, odd),
                (scale, even),
                (Command::Wait, odd)
            ]
        );
        Ok(())
    });
}

#[kernel]
fn power<const SCALE: u32>(#[specialize] n: u32, y: &mut [u32]) {
    let i = global_linear_id();
    y[i] = (0..n).fold(SCALE, |product, _| product * y[i]);
}

#[test]
fn a_specialised_value_is_compiled_in() {
    each_device(|device| {
        let mut y = device.upload(&[2u32, 3])?;
        device.launch(2, power::<1>(3, &mut y))?;
        device.launch(2, power::<10>(2, &mut y))?;
        assert_eq!(y.to_vec()?, [640, 7290]);
        Ok(())
    });
    let mut y = open("checker").zeros::<u32>(2).unwrap();
    let mut code = |n| {
        Target::vulkan()
            .plan(2, &power::<1>(n, &mut y))
            .unwrap()
            .spirv()
            .to_vec()
    };
    assert_ne!(code(2), code(3));
}

#[test]
fn a_buffer_refuses_enums_that_it_cannot_hold() {
    #[derive(Clone, Copy, Debug, DeviceType)]
    #[repr(u8)]
    enum NeverZero {
        One = 1,
    }

    let device = open("checker");
    assert_error(
        device.upload(&[NeverZero::One]),
        &["NeverZero", "discriminant 0"],
    );
    assert_error(device.zeros::<Option<u32>>(1), &["Option", "repr"]);
}
