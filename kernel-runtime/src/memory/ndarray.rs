//! Transfers to and from `ndarray` arrays of any layout. A buffer holds one in row-major order.

use lanefold_lang::DeviceType;
use ndarray::{Array, ArrayRef, Dimension, IntoDimension};

use super::transfer::reserve;
use crate::context::Contents;
use crate::{Buffer, BufferSlice, BufferSliceMut, Device, Error, Result};

impl Device {
    /// A buffer that holds the elements of `array` in row-major order, whatever its layout.
    pub fn upload_array<T: DeviceType, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Buffer<T>> {
        let mut buffer = Buffer::new(self, array.len(), Contents::FromHost)?;
        buffer.write_array(array)?;
        Ok(buffer)
    }
}

fn expect_len(expected: usize, shape: &[usize]) -> Result<()> {
    let found = (shape.iter()).fold(1, |all: usize, &n: &usize| all.saturating_mul(n));
    (found == expected)
        .then_some(())
        .ok_or(Error::LengthMismatch { expected, found })
}

macro_rules! reading {
    ($($holder:ty),*) => {$(
        impl<T: DeviceType> $holder {
            /// Reads the elements, in row-major order, into `out`, which has as many in any layout.
            pub fn read_array<D: Dimension>(&self, out: &mut ArrayRef<T, D>) -> Result<()> {
                match out.as_slice_mut() {
                    Some(elements) => self.read(elements),
                    None => self.to_array(out.raw_dim()).map(|all| out.assign(&all)),
                }
            }

            /// Reads the elements as a row-major array of `shape`, which holds as many.
            pub fn to_array<S: IntoDimension>(&self, shape: S) -> Result<Array<T, S::Dim>> {
                let shape = shape.into_dimension();
                let (expected, found) = (self.len(), shape.slice().to_vec());
                expect_len(expected, &found)?;
                Array::from_shape_vec(shape, self.to_vec()?)
                    .or(Err(Error::ShapeMismatch { expected: vec![expected], found }))
            }
        }
    )*};
}

macro_rules! writing {
    ($($holder:ty),*) => {$(
        impl<T: DeviceType> $holder {
            /// Replaces the elements with those of `array`, in row-major order.
            pub fn write_array<D: Dimension>(&mut self, array: &ArrayRef<T, D>) -> Result<()> {
                expect_len(Self::len(self), array.shape())?;
                match array.as_slice() {
                    Some(elements) => self.write(elements),
                    None => {
                        let mut elements = reserve(array.len())?;
                        elements.extend(array.iter().copied());
                        self.write(&elements)
                    }
                }
            }
        }
    )*};
}

reading!(Buffer<T>, BufferSlice<'_, T>, BufferSliceMut<'_, T>);
writing!(Buffer<T>, BufferSliceMut<'_, T>);
