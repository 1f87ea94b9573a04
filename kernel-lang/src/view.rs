//! The strided view, as a kernel sees it.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::device;
use crate::lower::{Flow, Lowering, Val};

/// An `N`-dimensional strided view of device memory, indexed as `v[[i, j]]`.
///
/// A kernel takes `&View<T, N>` or `&mut View<T, N>`. None exists on the host.
pub struct View<T, const N: usize> {
    never: Infallible,
    elements: PhantomData<T>,
}

#[device]
impl<T, const N: usize> View<T, N> {
    /// The extent along each axis.
    #[intrinsic(shape)]
    pub fn shape(&self) -> [usize; N] {
        match self.never {}
    }
}

impl<T, const N: usize> Index<[usize; N]> for View<T, N> {
    type Output = T;

    fn index(&self, _: [usize; N]) -> &T {
        match self.never {}
    }
}

impl<T, const N: usize> IndexMut<[usize; N]> for View<T, N> {
    fn index_mut(&mut self, _: [usize; N]) -> &mut T {
        match self.never {}
    }
}

fn shape(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let view = cx.target(&args[0])?;
    Ok(Val::array(cx.extents(&view)?.into_iter().map(Val::Scalar)))
}
