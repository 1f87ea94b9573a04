//! Arrays and views of every rank to 5, permuted and sliced at random, against ndarray.

use lanefold::{Error, prelude::*};
use ndarray::{ArrayD, Axis, Slice};

use crate::support::{Layout, assert_error, each_device, for_ranks, layouts, open};

fn transfers<const N: usize>(device: &Device) -> anyhow::Result<()> {
    for layout in layouts::<N>(3, 5) {
        let mut host = layout.array(|i| i as u32);
        let mut a = layout.upload(device, &host)?;
        let (part, len) = (layout.of(&host), layout.of(&host).len());
        assert_eq!(layout.view(&a).shape(), part.shape(), "{layout:?}");
        assert_eq!(layout.view(&a).to_vec()?, in_order(&part), "{layout:?}");

        let mut copy = NdBuffer::zeros(device, layout.view(&a).shape())?;
        copy.copy_from(&layout.view(&a))?;
        let mut read = vec![0; len];
        copy.read(&mut read)?;
        assert_eq!(read, in_order(&part), "{layout:?}");

        let data = Vec::from_iter((0..len as u32).map(|i| 1000 + i));
        layout.view_mut(&mut a).write(&data)?;
        (layout.of_mut(&mut host).iter_mut().zip(&data)).for_each(|(to, from)| *to = *from);
        assert_eq!(a.to_vec()?, in_order(&host), "{layout:?}");

        let axis = len % N;
        let mid = layout.view(&a).shape()[axis] / 2;
        let (mut low, mut high) = layout.view_mut(&mut a).split_at_mut(axis, mid)?;
        high.fill(7)?;
        low.fill(9)?;
        let (mut low, mut high) = layout.of_mut(&mut host).split_at(Axis(axis), mid);
        low.fill(9);
        high.fill(7);
        assert_eq!(a.into_flat().to_vec()?, in_order(&host), "{layout:?}");
    }
    Ok(())
}

fn in_order<T: Copy>(array: &ndarray::ArrayRefD<T>) -> Vec<T> {
    array.iter().copied().collect()
}

#[test]
fn transfers_go_in_row_major_order_of_the_indices() {
    each_device(|device| for_ranks!(transfers(device)));
}

#[test]
fn elements_of_any_size_are_copied_with_strides() {
    each_device(|device| {
        let layout = Layout::new([3, 4], [1, 0], [1..4, 0..2]);
        let host = layout.array(|i| [i as u8, 100 + i as u8, 200]);
        let mut a = layout.upload(device, &host)?;
        assert_eq!(layout.view(&a).to_vec()?, in_order(&layout.of(&host)));
        layout.view_mut(&mut a).fill([1, 2, 3])?;
        assert_eq!(a.to_vec()?.iter().filter(|it| **it == [1, 2, 3]).count(), 6);

        let host = layout.array(|i| (i % 3 > 0).then_some(i as u64));
        let a = layout.upload(device, &host)?;
        assert_eq!(layout.view(&a).to_vec()?, in_order(&layout.of(&host)));
        Ok(())
    });
}

#[test]
fn a_view_of_more_axes_than_a_range_has_is_copied_in_layers() -> anyhow::Result<()> {
    let layout = Layout::new(
        [2; 10],
        [9, 8, 7, 6, 5, 4, 3, 2, 1, 0],
        [(); 10].map(|()| 0..2),
    );
    let host = layout.array(|i| i as u16);
    let a = layout.upload(&open("checker"), &host)?;
    assert_eq!(layout.view(&a).to_vec()?, in_order(&layout.of(&host)));
    Ok(())
}

#[test]
fn ghost_cells_are_filled_by_copies_within() {
    each_device(|device| {
        let mut host = ArrayD::from_shape_fn(&[4, 5, 6][..], |at| at[0] * 100 + at[1] * 10 + at[2]);
        let mut a = device.upload(&in_order(&host))?.into_shape([4, 5, 6])?;
        for (axis, n) in [4, 5, 6].into_iter().enumerate() {
            let (mut from, mut to) = ([0..4, 0..5, 0..6], [0; 3]);
            (from[axis], to[axis]) = (1..2, n - 1);
            a.copy_within(from, to)?;
            let layer = host.slice_axis(Axis(axis), Slice::from(1..2)).to_owned();
            (host.slice_axis_mut(Axis(axis), Slice::from(n - 1..))).assign(&layer);
        }
        assert_eq!(a.to_vec()?, in_order(&host));
        Ok(())
    });
}

#[test]
fn the_left_and_right_halves_of_an_array_are_separate_arguments() {
    each_device(|device| {
        let mut a = device
            .upload(&[1u8, 2, 0, 0, 3, 4, 0, 0])?
            .into_shape([2, 4])?;
        let (mut left, mut right) = a.split_at_mut(1, 2)?;
        launch!(device, [2, 2], |at| {
            right[at] = left[at] * 10;
            left[at] += 1;
        })?;
        assert_eq!(a.to_vec()?, [2, 3, 10, 20, 4, 5, 30, 40]);
        Ok(())
    });
}

#[test]
fn a_wrong_shape_or_an_overlap_names_its_numbers_and_writes_nothing() -> anyhow::Result<()> {
    let device = open("checker");
    let data = Vec::from_iter(0..12u32);
    assert_error(
        device.upload(&data)?.into_shape([5, 2]),
        &["[5, 2]", "10", "12"],
    );
    assert_error(
        NdBuffer::<u8, 2>::zeros(&device, [1 << 40, 1 << 40]),
        &["more than"],
    );
    assert_error(HostView::new(&data, [4, 4]), &["[4, 4]", "16", "12"]);
    let mut a = device.upload(&data)?.into_shape([3, 4])?;
    let other = NdBuffer::zeros(&device, [4, 3])?;
    assert_error(a.copy_from(&other), &["[3, 4]", "[4, 3]"]);
    assert_error(
        a.view_mut().permuted([1, 0])?.write(&[0; 11]),
        &["12", "11"],
    );
    assert_error(a.view().permuted([1, 0])?.read(&mut [0; 13]), &["12", "13"]);
    assert_error(a.split_at(2, 0), &["axis 2", "rank 2"]);
    assert_error(a.split_at_mut(1, 5), &["0..5", "axis 1", "len is 4"]);
    assert_error(
        a.copy_within([0..2, 0..2], [2, 0]),
        &["2..4", "axis 0", "len is 3"],
    );
    let overlap = a.copy_within([0..2, 0..2], [1, 1]);
    assert!(matches!(overlap, Err(Error::Overlap { .. })));
    assert_error(overlap, &["[0..2, 0..2]", "[1..3, 1..3]"]);
    assert_eq!(a.to_vec()?, data);
    Ok(())
}

#[test]
fn a_failure_follows_strided_copies_until_all_is_overwritten() {
    each_device(|device| {
        let mut a = NdBuffer::<u32, 2>::zeros(device, [2, 3])?;
        let mut b = NdBuffer::<u32, 2>::zeros(device, [3, 2])?;
        launch!(device, [3, 3], |at| a[at] = 1)?;
        b.copy_from(&a.view().permuted([1, 0])?)?;
        b.view_mut().slice([0..3, 0..1])?.fill(5)?;
        assert_error(b.view().permuted([1, 0])?.to_vec(), &["out of bounds"]);
        b.view_mut().permuted([1, 0])?.write(&[1, 2, 3, 4, 5, 6])?;
        assert_eq!(b.to_vec()?, [1, 4, 2, 5, 3, 6]);
        Ok(())
    });
}

#[test]
fn bytes_are_cast_to_other_plain_types() {
    each_device(|device| {
        let weights = [1.5f32, -2.0, 0.25];
        let bytes = device.upload::<u8>(bytemuck::cast_slice(&weights))?;
        assert_eq!(bytes.slice(4..)?.cast::<f32>()?.to_vec()?, weights[1..]);
        assert_error(
            bytes.slice(2..6)?.cast::<f32>(),
            &["offset 2", "alignment of 4"],
        );
        assert_error(bytes.slice(..)?.cast::<u64>(), &["12 bytes", "size of 8"]);
        assert_error(bytes.slice(..)?.cast::<bool>(), &["`bool`"]);
        assert_eq!(bytes.cast::<[f32; 3]>()?.to_vec()?, [weights]);
        Ok(())
    });
}

/// Uses each method that a view has in a kernel.
#[device]
fn describe(v: &View<u32, 3>, axis: usize, i: usize, out: &mut View<u32, 2>) {
    let layer = v.index_axis(axis, i);
    let mut line = layer.index_axis(0, 0);
    if i > 0 {
        line = layer.index_axis(1, 1);
    }
    let own = out.index_axis_mut(0, i);
    own[[0]] = line.iter().rev().fold(0, |all, x| all * 3 + x);
    own[[1]] = layer.get([i, 2]).map_or(99, |x| *x);
    for (k, place) in own.iter_mut().enumerate().skip(2) {
        *place = (k + line.iter().len() + layer.shape()[1]) as u32;
    }
    if let Some(last) = own.get_mut([3]) {
        *last += 1;
    }
}

#[test]
fn the_methods_of_a_view_give_the_hosts_results() {
    let data = Vec::from_iter(0..24u32);
    each_device(|device| {
        let v = device.upload(&data)?.into_shape([2, 3, 4])?;
        for (axis, n) in v.shape().into_iter().enumerate() {
            let mut expected = vec![0; n * 4];
            let mut on_host = HostViewMut::new(&mut expected, [n, 4])?;
            let input = HostView::new(&data, [2, 3, 4])?;
            (0..n).for_each(|i| describe(&input, axis, i, &mut on_host));
            drop(on_host);
            let mut out = NdBuffer::zeros(device, [n, 4])?;
            launch!(device, n, |i| describe(v, axis, i, &mut out))?;
            assert_eq!(out.to_vec()?, expected);
            assert_eq!(expected[..2], [[102, 2], [102, 2], [84, 8]][axis]);
        }
        let mut out = NdBuffer::zeros(device, [5, 4])?;
        for (axis, n, message) in [(3, 1, "no axis 3 in a view of rank 3"), (2, 5, "len is 4")] {
            launch!(device, n, |i| describe(v, axis, i, &mut out))?;
            assert_error(device.sync(), &[message]);
        }
        Ok(())
    });
}

#[test]
#[should_panic = "the len is 3 but the index is 3"]
fn a_host_view_checks_each_index_against_its_own_extent() {
    let view = HostView::new(&[0u8; 6], [2, 3]).unwrap();
    std::hint::black_box(view[[0, 3]]);
}
