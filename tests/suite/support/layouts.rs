//! Seeded random views, and the same parts of ndarray's arrays.

use std::ops::Range;

use lanefold::prelude::*;
use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD, Slice};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::scaled;

/// An array's shape, a permutation of its axes, and then a box.
#[derive(Clone, Debug)]
pub struct Layout<const N: usize> {
    shape: [usize; N],
    axes: [usize; N],
    ranges: [Range<usize>; N],
}

/// `count` layouts with extents up to `longest`, and then one that is empty.
pub fn layouts<const N: usize>(count: usize, longest: usize) -> Vec<Layout<N>> {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut below = |n: usize| rng.next_u32() as usize % n;
    let mut all = Vec::new();
    for _ in 0..=scaled(count) {
        let shape = [(); N].map(|()| 2 + below(longest - 1));
        let mut axes = std::array::from_fn(|axis| axis);
        (1..N).for_each(|axis| axes.swap(axis, below(axis + 1)));
        let ranges = axes.map(|axis| below(2)..(shape[axis] - below(2)).max(2));
        all.push(Layout::new(shape, axes, ranges));
    }
    all.last_mut().unwrap().ranges[below(N)] = 1..1;
    all
}

impl<const N: usize> Layout<N> {
    pub fn new(shape: [usize; N], axes: [usize; N], ranges: [Range<usize>; N]) -> Self {
        Self {
            shape,
            axes,
            ranges,
        }
    }

    /// A matrix or a batch of them, stored by rows or by columns, after a margin on the last two axes.
    fn matrices(shape: [usize; N], by_columns: bool, margin: usize) -> Self {
        let mut axes = std::array::from_fn(|axis| axis);
        if by_columns {
            axes.swap(N - 2, N - 1);
        }
        let start = |axis: usize| if axis + 2 < N { 0 } else { margin };
        let ranges = std::array::from_fn(|axis| start(axis)..start(axis) + shape[axis]);
        Self::new(axes.map(|axis| start(axis) + shape[axis]), axes, ranges)
    }

    /// The layouts of the three matrices of a product, and arrays of small integers for them.
    pub fn operands(
        shapes: [[usize; N]; 3],
        by_columns: bool,
        margin: usize,
    ) -> ([Self; 3], [ArrayD<i32>; 3]) {
        let layouts = shapes.map(|shape| Self::matrices(shape, by_columns, margin));
        let array =
            |(k, period): (usize, usize)| layouts[k].array(|i| (i * i / 3 % period) as i32 - 5);
        let arrays = [(0, 23), (1, 19), (2, 7)].map(array);
        (layouts, arrays)
    }

    /// The whole array, with `element` of each position.
    pub fn array<T>(&self, element: impl FnMut(usize) -> T) -> ArrayD<T> {
        let elements = (0..self.shape.iter().product()).map(element).collect();
        ArrayD::from_shape_vec(&self.shape[..], elements).unwrap()
    }

    pub fn upload<T: DeviceType>(
        &self,
        device: &Device,
        array: &ArrayD<T>,
    ) -> lanefold::Result<NdBuffer<T, N>> {
        (device.upload(array.as_slice().unwrap())?).into_shape(self.shape)
    }

    pub fn of<'a, T>(&self, array: &'a ArrayD<T>) -> ArrayViewD<'a, T> {
        let mut view = array.view().permuted_axes(&self.axes[..]);
        view.slice_each_axis_inplace(|it| Slice::from(self.ranges[it.axis.0].clone()));
        view
    }

    pub fn of_mut<'a, T>(&self, array: &'a mut ArrayD<T>) -> ArrayViewMutD<'a, T> {
        let mut view = array.view_mut().permuted_axes(&self.axes[..]);
        view.slice_each_axis_inplace(|it| Slice::from(self.ranges[it.axis.0].clone()));
        view
    }

    pub fn view<'a, T: DeviceType>(&self, array: &'a NdBuffer<T, N>) -> BufferView<'a, T, N> {
        let view = array.view().permuted(self.axes).unwrap();
        view.slice(self.ranges.clone()).unwrap()
    }

    pub fn view_mut<'a, T: DeviceType>(
        &self,
        array: &'a mut NdBuffer<T, N>,
    ) -> BufferViewMut<'a, T, N> {
        let view = array.view_mut().permuted(self.axes).unwrap();
        view.slice(self.ranges.clone()).unwrap()
    }
}

/// Calls `test::<N>(..)` for each rank from 1 to 5, until one fails.
macro_rules! for_ranks {
    ($test:ident($($argument:expr),*)) => {
        $test::<1>($($argument),*)
            .and_then(|()| $test::<2>($($argument),*))
            .and_then(|()| $test::<3>($($argument),*))
            .and_then(|()| $test::<4>($($argument),*))
            .and_then(|()| $test::<5>($($argument),*))
    };
}

pub(crate) use for_ranks;
