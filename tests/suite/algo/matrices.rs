//! Transposition and the product, on views that are plain, transposed and cut from larger ones.

use lanefold::{algo, prelude::*};
use proptest::prelude::Rng;

use super::rng;
use crate::support::*;

/// A matrix inside a larger one, stored by rows or by columns.
struct Matrix {
    shape: [usize; 2],
    by_columns: bool,
    margin: usize,
    host: Vec<i32>,
    buffer: Buffer<i32>,
}

impl Matrix {
    fn new(
        device: &Device,
        shape: [usize; 2],
        by_columns: bool,
        margin: usize,
    ) -> lanefold::Result<Self> {
        let mut rng = rng();
        let host: Vec<i32> = (0..(shape[0] + margin) * (shape[1] + margin))
            .map(|_| rng.next_u32() as i32)
            .collect();
        let buffer = device.upload(&host)?;
        Ok(Self {
            shape,
            by_columns,
            margin,
            host,
            buffer,
        })
    }

    fn axes(&self) -> [usize; 2] {
        if self.by_columns { [1, 0] } else { [0, 1] }
    }

    fn index(&self, at: [usize; 2]) -> usize {
        let [slow, fast] = self.axes();
        (at[slow] + self.margin) * (self.shape[fast] + self.margin) + at[fast] + self.margin
    }

    fn get(&self, at: [usize; 2]) -> i32 {
        self.host[self.index(at)]
    }

    fn view(&mut self) -> lanefold::Result<BufferViewMut<'_, i32, 2>> {
        let (axes, margin) = (self.axes(), self.margin);
        let stored = axes.map(|axis| self.shape[axis] + margin);
        self.buffer
            .view_mut(stored)?
            .slice([margin.., margin..])?
            .permuted(axes)
    }

    /// Also checks that the margin is untouched.
    fn assert_holds(&self, element: impl Fn(usize, usize) -> i32) {
        let mut expected = self.host.clone();
        for i in 0..self.shape[0] {
            (0..self.shape[1]).for_each(|j| expected[self.index([i, j])] = element(i, j));
        }
        assert!(
            self.buffer.to_vec().unwrap() == expected,
            "{:?}",
            self.shape
        );
    }
}

#[test]
fn transposition_of_any_strides() {
    each_device(|device| {
        for (case, [m, n]) in [[128, 64], [70, 131], [65, 3], [1, 90], [0, 4]]
            .into_iter()
            .enumerate()
        {
            let mut a = Matrix::new(device, [m, n], case & 2 != 0, case % 2)?;
            let mut b = Matrix::new(device, [n, m], case == 2 || case == 4, case)?;
            algo::transpose(&a.view()?, &mut b.view()?)?;
            b.assert_holds(|j, i| a.get([i, j]));
        }
        Ok(())
    });
}

#[test]
fn products_of_any_strides() {
    each_device(|device| {
        for (case, [m, k, n]) in [
            [128, 16, 128],
            [131, 19, 5],
            [3, 1, 130],
            [2, 0, 3],
            [0, 2, 2],
        ]
        .into_iter()
        .enumerate()
        {
            let mut a = Matrix::new(device, [m, k], case == 1, case % 2)?;
            let mut b = Matrix::new(device, [k, n], case == 1, case % 2)?;
            let mut c = Matrix::new(device, [m, n], case == 2, case)?;
            algo::matmul(&a.view()?, &b.view()?, &mut c.view()?)?;
            c.assert_holds(|i, j| (0..k).fold(0, |sum, p| sum + a.get([i, p]) * b.get([p, j])));
        }
        Ok(())
    });
}
