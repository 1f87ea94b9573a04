//! The `ndarray` feature.

use ndarray::{Array2, Array3, ShapeBuilder, s};

use crate::support::{assert_error, each_device};

#[test]
fn arrays_of_any_layout_go_up_and_come_back_in_row_major_order() {
    each_device(|device| {
        let cube = Array3::from_shape_fn((3, 4, 5), |(i, j, k)| (100 * i + 10 * j + k) as u32);
        let layouts = [
            cube.view(),
            cube.t(),
            cube.slice(s![..;-1, 1..;2, ..]),
            cube.slice(s![.., 0..0, ..]),
        ];
        for array in layouts {
            let buffer = device.upload_array(&array)?;
            assert_eq!(buffer.to_vec()?, array.iter().copied().collect::<Vec<_>>());
            assert_eq!(buffer.to_array(array.dim())?, array);
            let mut columns = Array3::zeros(array.dim().f());
            buffer.read_array(&mut columns)?;
            assert_eq!(columns, array);
        }

        let mut buffer = device.zeros::<i32>(5)?;
        buffer
            .slice_mut(1..)?
            .write_array(&ndarray::array![[1, 3], [2, 4]].t())?;
        let mut wide = Array2::from_elem((2, 4), -1);
        buffer
            .slice(1..)?
            .read_array(&mut wide.slice_mut(s![.., ..;2]))?;
        assert_eq!(wide, ndarray::array![[1, -1, 2, -1], [3, -1, 4, -1]]);
        assert_error(buffer.read_array(&mut wide), &["expected 5", "found 8"]);
        assert_error(buffer.write_array(&wide.t()), &["expected 5", "found 8"]);
        assert_error(buffer.to_array([2, 2]), &["expected 5", "found 4"]);
        Ok(())
    });
}
