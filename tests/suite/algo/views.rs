//! Reductions and scans of views of every rank to 5, against ndarray.

use lanefold::{algo, prelude::*};
use ndarray::{ArrayViewD, Axis};

use super::{Affine, affine, compose};
use crate::support::{Layout, assert_error, each_device, for_ranks, layouts, open};

fn composing() -> impl DeviceFn<(Affine, Affine), Affine> {
    device_fn!(|f: Affine, g: Affine| compose(f, g))
}

fn element(i: usize) -> Affine {
    affine((i as u32).wrapping_mul(0x9e37_79b9))
}

fn wholes<const N: usize>(device: &Device) -> anyhow::Result<()> {
    for layout in layouts::<N>(2, 5) {
        let host = layout.array(element);
        let a = layout.upload(device, &host)?;
        let expected = layout.of(&host).iter().copied().fold((3, 1), compose);
        assert_eq!(
            algo::reduce(&layout.view(&a), (3, 1), composing())?,
            expected,
            "{layout:?}"
        );

        let host = layout.array(|i| i as u32);
        let a = layout.upload(device, &host)?;
        let (view, part) = (layout.view(&a), layout.of(&host));
        let mut dense = NdBuffer::zeros(device, view.shape())?;
        dense.copy_from(&view)?;
        let squares: u32 = part.iter().map(|x| x * x).sum();
        assert_eq!(
            (algo::dot(&dense, &view)?, algo::sum(&a)?),
            (squares, host.sum()),
            "{layout:?}"
        );
    }
    Ok(())
}

#[test]
fn a_view_is_reduced_in_row_major_order_of_its_indices() {
    each_device(|device| for_ranks!(wholes(device)));
}

fn check_axis<const N: usize>(
    device: &Device,
    layout: &Layout<N>,
    axis: usize,
) -> anyhow::Result<()> {
    let host = layout.array(element);
    let (a, part): (_, ArrayViewD<Affine>) = (layout.upload(device, &host)?, layout.of(&host));
    let x = layout.view(&a);
    let mut shape = x.shape();
    let mut out = NdBuffer::zeros(device, shape)?;
    algo::scan_axis(&x, axis, &mut out, composing())?;
    let mut expected = part.to_owned();
    expected.accumulate_axis_inplace(Axis(axis), |before, own| *own = compose(*before, *own));
    assert!(
        out.to_vec()?.iter().eq(&expected),
        "axis {axis} of {layout:?}"
    );

    shape[axis] = 1;
    let mut out = NdBuffer::zeros(device, shape)?;
    algo::reduce_axis(&x, axis, &mut out, (3, 1), composing())?;
    let expected = part.fold_axis(Axis(axis), (3, 1), |total, own| compose(*total, *own));
    assert!(
        out.to_vec()?.iter().eq(&expected),
        "axis {axis} of {layout:?}"
    );
    Ok(())
}

fn axes<const N: usize>(device: &Device) -> anyhow::Result<()> {
    (layouts::<N>(1, 5).iter()).try_for_each(|layout| check_axis(device, layout, N / 2))
}

#[test]
fn each_line_along_an_axis_is_reduced_and_scanned_in_order() {
    each_device(|device| {
        for_ranks!(axes(device))?;
        // Lines of several levels, along memory and across it, and lines of nothing.
        for (shape, axis) in [([2, 4200], 1), ([4200, 2], 0), ([2, 1], 1)] {
            let layout = Layout::new(shape, [0, 1], [0..shape[0], 1..shape[1]]);
            check_axis(device, &layout, axis)?;
        }
        Ok(())
    });
}

#[test]
fn a_wrong_axis_or_shape_names_its_numbers_and_writes_nothing() -> anyhow::Result<()> {
    let device = open("checker");
    let x = NdBuffer::<u32, 2>::zeros(&device, [2, 3])?;
    let mut out = device.upload(&[7u32; 6])?.into_shape([3, 2])?;
    let add = device_fn!(|a: u32, b: u32| a + b);
    assert_error(
        algo::reduce_axis(&x, 2, &mut out, 0, add),
        &["axis 2", "rank 2"],
    );
    assert_error(
        algo::reduce_axis(&x, 0, &mut out, 0, add),
        &["[1, 3]", "[3, 2]"],
    );
    assert_error(algo::scan_axis(&x, 0, &mut out, add), &["[2, 3]", "[3, 2]"]);
    assert_error(algo::dot(&x, &out), &["[2, 3]", "[3, 2]"]);
    assert_eq!(out.to_vec()?, [7; 6]);
    Ok(())
}
