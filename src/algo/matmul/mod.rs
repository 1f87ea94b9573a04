//! The matrix product.
//!
//! Every kernel here takes both operands alike: indexed by their own axis of the result, and then along
//! the sum. At rank 3 a batch's index comes first.

mod cooperative;
mod serial;
mod tiled;
mod vector;

use std::any::Any;
use std::array::from_fn;
use std::ops::{Add, Mul};

use half::{bf16, f16};

use super::accumulator::Accumulator;
use super::{cooperates, expect_shape, suits_blocks, was_queued};
use crate::Result;
use crate::ops::{DeviceAdd, DeviceMul};
use crate::prelude::*;

/// Sets `c` to the product of `a` and `b`: `[m, k]` times `[k, n]` gives `[m, n]`.
///
/// It is [`gemm`] with no factors, so the elements need only `+` and `*`.
pub fn matmul<T>(
    a: &impl AsView<T, 2>,
    b: &impl AsView<T, 2>,
    c: &mut impl AsViewMut<T, 2>,
) -> Result<()>
where
    T: DeviceType + Default + Add<Output = T> + DeviceAdd + Mul<Output = T> + DeviceMul,
{
    Product::new(a.as_view(), b.as_view(), c.as_view_mut(), None, None)?.compute()
}

/// Sets `c` to `alpha a b + beta c`: `[m, k]` times `[k, n]` gives `[m, n]`. At rank 3, the first axis
/// counts separate products.
///
/// The views may have any strides. `c` has the type of `a` and `b`, or is `f32` for `f16` and `bf16`, `f64` for
/// `f32`, `i32` for `i8` or `u32` for `u8`. The sums are made in that type, but never in a 16-bit float: those are
/// added in `f32` and rounded once. If `beta` is zero, `c` is not read, so it may hold NaNs.
///
/// Each sum starts from `C::default()`, which must be zero. Floats are computed as under `fast_math`, so that a
/// product and its sum may be fused. The 16-bit floats and the 8-bit integers use a GPU's tensor cores.
pub fn gemm<T: DeviceType, C, const N: usize>(
    alpha: C,
    a: &impl AsView<T, N>,
    b: &impl AsView<T, N>,
    beta: C,
    c: &mut impl AsViewMut<C, N>,
) -> Result<()>
where
    C: Accumulator<T> + PartialEq + Add<Output = C> + DeviceAdd + Mul<Output = C> + DeviceMul,
{
    const {
        assert!(
            N == 2 || N == 3,
            "`gemm` takes views of rank 2, or batches of rank 3"
        )
    }
    let beta = (beta != C::default()).then_some(beta);
    Product::new(a.as_view(), b.as_view(), c.as_view_mut(), Some(alpha), beta)?.compute()
}

/// What the kernels add in, for factors of type `T` and a result of type `C`.
#[device]
trait Adds<T, C>: Accumulator<T> + Accumulator<C> + Add<Output = Self> + Mul<Output = Self> {}

#[device]
impl<T, C, A: Accumulator<T> + Accumulator<C> + Add<Output = A> + Mul<Output = A>> Adds<T, C>
    for A
{
}

/// The factors of a result's two terms. Without `alpha` the first is the plain sum, and without `beta` there is no second.
#[derive(Clone, Copy, DeviceType)]
struct Scaling<C> {
    alpha: Option<C>,
    beta: Option<C>,
}

#[device]
impl<C: DeviceType> Scaling<C> {
    fn write<A: Accumulator<C> + Add<Output = A> + Mul<Output = A>>(self, sum: A, element: &mut C) {
        let mut total = self.alpha.map_or(sum, |alpha| A::from_element(alpha) * sum);
        if let Some(beta) = self.beta {
            total = total + A::from_element(beta) * A::from_element(*element);
        }
        *element = A::into_element(total);
    }
}

/// Operands whose shapes agree.
struct Product<'a, T, C, const N: usize> {
    a: BufferView<'a, T, N>,
    b: BufferView<'a, T, N>,
    c: BufferViewMut<'a, C, N>,
    scaling: Scaling<C>,
}

/// The order of axes that transposes each matrix.
fn transposed<const N: usize>() -> [usize; N] {
    index(0, N - 1, N - 2)
}

/// The index of an element of a matrix, or of one in a batch.
#[device]
fn index<const N: usize>(batch: usize, row: usize, column: usize) -> [usize; N] {
    from_fn(|axis| [batch, row, column][axis + 3 - N])
}

/// The size of the batch, and the rows and columns of each matrix.
#[device]
fn extents<const N: usize>(shape: [usize; N]) -> [usize; 3] {
    [
        if N == 3 { shape[0] } else { 1 },
        shape[N - 2],
        shape[N - 1],
    ]
}

/// Whether an operand's neighbours in memory are those along the sum.
fn is_k_contiguous<T: DeviceType, const N: usize>(operand: BufferView<'_, T, N>) -> bool {
    operand.strides()[N - 1] <= operand.strides()[N - 2]
}

impl<'a, T: DeviceType, C: DeviceType, const N: usize> Product<'a, T, C, N> {
    fn new(
        a: BufferView<'a, T, N>,
        b: BufferView<'a, T, N>,
        c: BufferViewMut<'a, C, N>,
        alpha: Option<C>,
        beta: Option<C>,
    ) -> Result<Self> {
        let ([batch, m, k], [.., n]) = (extents(a.shape()), extents(b.shape()));
        expect_shape(&index::<N>(batch, k, n), &b.shape())?;
        expect_shape(&index::<N>(batch, m, n), &c.shape())?;
        Ok(Self {
            a,
            b: b.permuted(transposed())?,
            c,
            scaling: Scaling { alpha, beta },
        })
    }

    /// Generic code cannot name other types for some `T`. It can ask [`Any`] whether a function of those types
    /// is one of its own. The constants keep a program from compiling those that cannot be.
    fn compute(self) -> Result<()>
    where
        C: Adds<T, C>,
    {
        type Compute<T, C, const N: usize> = for<'a> fn(Product<'a, T, C, N>) -> Result<()>;
        let mut chosen: Compute<T, C, N> = |it| it.without_tiles::<C>();
        macro_rules! with_tiles {
            ($($factor:ident $result:ident $feature:ident;)*) => {$(
                if const { size_of::<T>() == size_of::<$factor>() && size_of::<C>() == size_of::<$result>() } {
                    let own: Compute<$factor, $result, N> = |mut it| {
                        if it.suits_tiles(it.a.device().info().features.$feature) && was_queued(tiled::multiply(&mut it))? {
                            return Ok(());
                        }
                        it.without_tiles::<<$factor as TileElement>::Sum>()
                    };
                    chosen = *(&own as &dyn Any).downcast_ref().unwrap_or(&chosen);
                }
            )*};
        }
        with_tiles! {
            f16 f16 f16_tensor_cores;
            f16 f32 f16_tensor_cores;
            bf16 bf16 bf16_tensor_cores;
            bf16 f32 bf16_tensor_cores;
            i8 i32 int8_tensor_cores;
            u8 u32 int8_tensor_cores;
        }
        chosen(self)
    }

    /// A CPU's driver only emulates tensor cores, and takes minutes to compile this many of their
    /// instructions. `checker` checks what a GPU would run.
    fn suits_tiles(&self, has_tensor_cores: bool) -> bool {
        let DeviceInfo {
            kind,
            subgroup_size,
            ..
        } = *self.a.device().info();
        !extents(self.c.shape())[1..].contains(&1)
            && self.a.shape()[N - 1] > 0
            && subgroup_size >= tiled::FEWEST_LANES
            && (kind == DeviceKind::Checker || (kind == DeviceKind::Gpu && has_tensor_cores))
    }

    /// Each item keeps a block of the result in registers, if the elements are small.
    fn without_tiles<A: Adds<T, C>>(mut self) -> Result<()> {
        let (device, [_, m, n]) = (self.a.device(), extents(self.c.shape()));
        let is_small = size_of::<A>() <= 16;
        if ((m == 1 || n == 1)
            && is_small
            && was_queued(vector::multiply::<T, A, C, N>(&mut self))?)
            || (cooperates(device, cooperative::shared_bytes::<A>())
                && was_queued(cooperative::multiply::<T, A, C, N>(&mut self))?)
            || (suits_blocks::<A>(device) && was_queued(serial::multiply::<T, A, C, N>(&mut self))?)
        {
            return Ok(());
        }
        let Self {
            a,
            b,
            mut c,
            scaling,
        } = self;
        device.launch(
            extents(c.shape()),
            by_element(&a, &b, A::default(), scaling, &mut c),
        )
    }
}

#[kernel(fast_math)]
fn by_element<T: DeviceType, A: Adds<T, C>, C: DeviceType, const N: usize>(
    a: &View<T, N>,
    b: &View<T, N>,
    zero: A,
    scaling: Scaling<C>,
    c: &mut View<C, N>,
) {
    let [batch, i, j] = global_id();
    let product =
        |k: usize| A::from_element(a[index(batch, i, k)]) * A::from_element(b[index(batch, j, k)]);
    let sum = (0..a.shape()[N - 1]).fold(zero, |sum, k| sum + product(k));
    scaling.write(sum, &mut c[index(batch, i, j)]);
}

/// An element of an operand, or `zero` outside it.
#[device]
fn padded<T: DeviceType, A: Accumulator<T>, const N: usize>(
    operand: &View<T, N>,
    [batch, i, k]: [usize; 3],
    zero: A,
) -> A {
    let [_, extent, depth] = extents(operand.shape());
    if i < extent && k < depth {
        A::from_element(operand[index(batch, i, k)])
    } else {
        zero
    }
}
