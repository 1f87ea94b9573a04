//! Views name the elements that `ndarray` would, and never leave their buffer.

use lanefold::prelude::*;

use crate::support::{assert_error, each_device, open};

#[kernel]
fn assign(from: &View<u32, 2>, to: &mut View<u32, 2>) {
    let at = global_id::<2>();
    to[at] = from[at];
}

#[test]
fn kernels_see_permuted_sliced_and_indexed_views() {
    each_device(|device| {
        let source = device.upload(&(0..61).collect::<Vec<u32>>())?;
        let cube = source.slice(1..)?.view([3, 4, 5])?;
        let part = cube
            .permuted([2, 0, 1])?
            .slice([1..4, 1..3, 0..4])?
            .index_axis(2, 3)?;
        assert_eq!((part.shape(), part.strides()), ([3, 2], [1, 20]));

        let mut target = device.zeros::<u32>(12)?;
        let mut inner = target
            .view_mut([3, 4])?
            .slice([1..3, 1..4])?
            .permuted([1, 0])?;
        device.launch(inner.shape(), assign(&part, &mut inner))?;
        assert_eq!(target.to_vec()?, [0, 0, 0, 0, 0, 37, 38, 39, 0, 57, 58, 59]);
        Ok(())
    });
}

#[test]
fn two_halves_of_one_buffer_are_separate_arguments() {
    each_device(|device| {
        let mut buffer = device.upload(&[1u32, 2, 3, 4, 9, 0, 0, 0, 0])?;
        let (front, back) = buffer.split_at_mut(5)?;
        let mut to = back.into_view_mut([2, 2])?.permuted([1, 0])?;
        device.launch([2, 2], assign(&front.view([2, 2])?, &mut to))?;
        assert_eq!(buffer.to_vec()?, [1, 2, 3, 4, 9, 1, 3, 2, 4]);
        Ok(())
    });
}

#[test]
fn an_index_past_a_view_fails_even_where_the_buffer_goes_on() {
    each_device(|device| {
        let from = device.upload(&[5u32; 9])?;
        let mut to = device.zeros::<u32>(9)?;
        let mut narrow = to.view_mut([3, 3])?.slice([0..3, 0..2])?;
        device.launch([3, 3], assign(&from.view([3, 3])?, &mut narrow))?;
        assert_error(to.to_vec(), &["the len is 2 but the index is 2"]);
        to.clear_failure();
        assert_eq!(to.to_vec()?, [5, 5, 0, 5, 5, 0, 5, 5, 0]);
        Ok(())
    });
}

#[test]
fn bad_views_name_their_numbers() {
    let mut buffer = open("checker").zeros::<f32>(12).unwrap();
    assert_error(buffer.view([4, 4]), &["[4, 4]", "needs 16", "has 12"]);
    assert_error(
        buffer.view_mut([1 << 32, 1 << 32]),
        &["more than", "has 12"],
    );
    assert_error(
        buffer.slice(1..).unwrap().view([3, 4]),
        &["needs 12", "has 11"],
    );
    let view = buffer.view([3, 4]).unwrap();
    assert_error(view.permuted([0, 0]), &["[0, 0]", "permutation"]);
    assert_error(view.permuted([1, 2]), &["[1, 2]", "permutation"]);
    assert_error(view.slice([0..3, 2..5]), &["2..5", "axis 1", "len is 4"]);
    assert_error(view.index_axis(2, 0), &["axis 2", "rank 2"]);
    assert_error(view.index_axis(0, 3), &["len is 3 but the index is 3"]);
}

#[test]
fn empty_views_stay_empty_whatever_their_other_extents() -> lanefold::Result<()> {
    let buffer = open("checker").zeros::<u64>(6)?;
    let huge = buffer.view([usize::MAX, 0, usize::MAX])?;
    assert_eq!(huge.index_axis(0, usize::MAX - 1)?.shape(), [0, usize::MAX]);
    assert_eq!(
        huge.slice([7.., 0.., 9..])?.shape(),
        [usize::MAX - 7, 0, usize::MAX - 9]
    );
    let corner = buffer.view([2, 3])?.slice([2..2, 0..3])?;
    assert_eq!(corner.index_axis(1, 2)?.shape(), [0]);
    Ok(())
}
