//! What crosses to a kernel: values of every shape, and buffers in the host's layout.

use lanefold::prelude::*;

use crate::support::{Outcome, assert_error, each_device, open, with_widest_float};

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C, u16)]
enum Command<T> {
    Scale { by: T, round: bool } = 7,
    Wait = 0,
    Move([i8; 3], char),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(align(16))]
struct Aligned(u8, [u16; 2]);

#[kernel]
fn pick<T: Float>(
    choices: [Option<Command<T>>; 5],
    (fallback, pad): (Command<T>, Aligned),
    all: &mut [(Command<T>, Aligned)],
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

fn enums_cross<T: Float>(device: &Device) -> Outcome {
    let (scale, step) = (
        Command::Scale {
            by: T::from_f64(0.1),
            round: true,
        },
        Command::Move([1, 2, 3], 'é'),
    );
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
}

#[test]
fn enums_cross_by_value_and_in_buffers() {
    each_device(|device| with_widest_float!(enums_cross(device)));
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u8)]
enum Cell {
    Empty,
    Full(Option<bool>, [Option<char>; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Sparse<T> {
    mark: u8,
    cell: Option<Cell>,
    deep: (Option<Option<T>>, Aligned),
}

#[device]
fn revise<T: Float>(sparse: &mut Sparse<T>, flag: &mut Option<bool>) {
    match &mut sparse.cell {
        Some(Cell::Full(own, letters)) => {
            std::mem::swap(own, flag);
            letters.swap(0, 1);
        }
        Some(Cell::Empty) => sparse.cell = None,
        None => sparse.cell = Some(Cell::Full(flag.take(), [None, Some('z')])),
    }
    sparse.deep.0 = sparse
        .deep
        .0
        .map_or(Some(None), |inner| Some(inner.map(|x| x + x)));
    sparse.mark += sparse.deep.1.0;
}

fn options_are_held<T: Float>(device: &Device) -> Outcome {
    let cells = [
        None,
        Some(Cell::Empty),
        Some(Cell::Full(Some(false), [Some('é'), None])),
    ];
    let sparse = |i: usize| Sparse {
        mark: i as u8,
        cell: cells[i % 3],
        deep: (
            [None, Some(None), Some(Some(T::from_f32(0.5)))][i / 3 % 3],
            Aligned(7, [1, 2]),
        ),
    };
    let (mut all, mut flags) = ((0..11).map(sparse).collect::<Vec<_>>(), vec![None; 11]);
    let (mut x, mut y) = (device.upload(&all)?, device.zeros::<Option<bool>>(11)?);
    assert_eq!(y.to_vec()?, flags);
    y.slice_mut(3..8)?.fill(Some(true))?;
    flags[3..8].fill(Some(true));
    x.slice_mut(9..11)?.fill(sparse(8))?;
    all[9..].fill(sparse(8));

    let (mut xs, mut ys) = (x.slice_mut(1..11)?, y.slice_mut(1..11)?);
    launch!(device, 10, |i| revise(&mut xs[i], &mut ys[i]))?;
    (1..11).for_each(|i| revise(&mut all[i], &mut flags[i]));
    assert_eq!((x.to_vec()?, y.to_vec()?), (all, flags));
    Ok(())
}

#[test]
fn options_are_held_in_buffers() {
    each_device(|device| with_widest_float!(options_are_held(device)));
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
    assert_error(device.zeros::<Result<u32, u8>>(1), &["Result", "repr"]);
    let never = device.zeros::<Option<NeverZero>>(1).unwrap();
    assert!(never.to_vec().unwrap()[0].is_none());
}
