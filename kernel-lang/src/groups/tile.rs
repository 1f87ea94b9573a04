//! A matrix that a subgroup holds together.

use std::marker::PhantomData;

use half::{bf16, f16};
use lanefold_ir::{CollectiveOp, Element, MemoryId, Scalar, TileOp, TileType, Type, Value, Values};

use super::collective::{push, width};
use super::kinds::{Subgroup, lane};
use super::only_in_kernels;
use crate::lower::{Flow, Lowering, Val};
use crate::{DeviceType, View, device};

/// The most elements of a tile.
const MAX_ELEMENTS: usize = 128 * 128;

mod sealed {
    pub trait Element: crate::DeviceType + Default {
        const __ELEMENT: lanefold_ir::Element;
    }

    pub trait Matrix<T> {
        /// The length of its rows, if it is made of arrays.
        const __COLUMNS: Option<usize>;
    }
}

/// What a [`Tile`] can hold: `f16`, `bf16`, `f32`, `f64`, `i8`, `u8`, `i32` or `u32`.
pub trait TileElement: sealed::Element {
    /// The type in which its products are added: `f32` for the 16-bit floats, `i32` for `i8`, `u32` for `u8`,
    /// and otherwise the type itself.
    type Sum: TileElement;
}

macro_rules! elements {
    ($($ty:ty: $element:expr, $sum:ty;)*) => {$(
        impl sealed::Element for $ty {
            const __ELEMENT: Element = $element;
        }

        impl TileElement for $ty {
            type Sum = $sum;
        }
    )*};
}

elements! {
    f16: Element::F16, f32;
    bf16: Element::Bf16, f32;
    f32: Element::Number(Scalar::F32), f32;
    f64: Element::Number(Scalar::F64), f64;
    i8: Element::Number(Scalar::I8), i32;
    u8: Element::Number(Scalar::U8), u32;
    i32: Element::Number(Scalar::I32), i32;
    u32: Element::Number(Scalar::U32), u32;
}

/// What a [`Tile`] is loaded from and stored to: a view of rank 2, or an array or a slice of rows in shared
/// memory or in a buffer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a matrix of `{T}`",
    note = "pass a reference to a `View<{T}, 2>`, or to an array or a slice of arrays"
)]
pub trait TileMemory<T>: sealed::Matrix<T> {}

impl<T, M: sealed::Matrix<T> + ?Sized> TileMemory<T> for M {}

impl<T> sealed::Matrix<T> for View<T, 2> {
    const __COLUMNS: Option<usize> = None;
}

impl<T, const C: usize> sealed::Matrix<T> for [[T; C]] {
    const __COLUMNS: Option<usize> = Some(C);
}

impl<T, const R: usize, const C: usize> sealed::Matrix<T> for [[T; C]; R] {
    const __COLUMNS: Option<usize> = Some(C);
}

/// A matrix of `R` rows and `C` columns, which the lanes of a subgroup hold together. Its products use
/// the device's tensor cores where there are any.
///
/// Every lane must make each call, with the same arguments, or the call panics. The launch must be made
/// of whole groups, whose size it gives, and that size must be a multiple of the subgroup's.
#[device]
#[derive(Clone, Copy)]
pub struct Tile<T, const R: usize, const C: usize> {
    handle: u32,
    element: PhantomData<T>,
}

#[device]
impl<T: TileElement, const R: usize, const C: usize> Tile<T, R, C> {
    fn of(handle: u32) -> Self {
        Self {
            handle,
            element: PhantomData,
        }
    }

    /// A tile whose every element is `value`.
    #[must_use]
    pub fn splat(value: T) -> Self {
        Self::of(splat::<T, R, C>(value))
    }

    /// The elements of `matrix` from the row and the column `at` on, with zeros past its edges.
    #[must_use]
    pub fn load<M: TileMemory<T> + ?Sized>(matrix: &M, at: [usize; 2]) -> Self {
        Self::of(load::<T, M, R, C>(matrix, at))
    }

    /// Writes the tile to `matrix` from the row and the column `at` on, as far as its edges.
    pub fn store<M: TileMemory<T> + ?Sized>(self, matrix: &mut M, at: [usize; 2]) {
        store::<T, M, R, C>(matrix, at, self.handle);
    }

    /// The matrix product of this tile and `factor`, plus `addend`.
    #[must_use]
    pub fn mul_add<const N: usize>(
        self,
        factor: Tile<T, C, N>,
        addend: Tile<T::Sum, R, N>,
    ) -> Tile<T::Sum, R, N> {
        Tile::of(mul_add::<T, R, C, N>(
            self.handle,
            factor.handle,
            addend.handle,
        ))
    }

    /// The tile of `f` of each element. One lane calls `f` for each, so `f` must not use a group.
    #[must_use]
    pub fn map<U: TileElement>(self, f: impl Fn(T) -> U) -> Tile<U, R, C> {
        let (from, to) = (copy::<T, R, C>(self.handle), splat::<U, R, C>(U::default()));
        for slot in 0..(R * C).div_ceil(width()) {
            if (R * C).is_multiple_of(width()) || slot * width() + lane() < R * C {
                set::<U, R, C>(to, slot, f(get::<T, R, C>(from, slot)));
            }
        }
        Tile::of(copy::<U, R, C>(to))
    }
}

#[device]
#[intrinsic(|cx, args| simple::<T>(cx, TileOp::Splat(shape::<T, R, C>()), args))]
fn splat<T: TileElement, const R: usize, const C: usize>(_value: T) -> u32 {
    only_in_kernels("Tile::splat")
}

#[device]
#[intrinsic(|cx, args| access(cx, M::__COLUMNS, args, |memory| TileOp::Load(shape::<T, R, C>(), memory)))]
fn load<T: TileElement, M: TileMemory<T> + ?Sized, const R: usize, const C: usize>(
    _matrix: &M,
    _at: [usize; 2],
) -> u32 {
    only_in_kernels("Tile::load")
}

#[device]
#[intrinsic(|cx, args| access(cx, M::__COLUMNS, args, |memory| TileOp::Store(shape::<T, R, C>(), memory)))]
fn store<T: TileElement, M: TileMemory<T> + ?Sized, const R: usize, const C: usize>(
    _matrix: &mut M,
    _at: [usize; 2],
    _tile: u32,
) {
    only_in_kernels("Tile::store")
}

#[device]
#[intrinsic(|cx, args| {
    let types = [shape::<T, R, K>(), shape::<T, K, N>(), shape::<T::Sum, R, N>()];
    simple::<T>(cx, TileOp::MulAdd(types), args)
})]
#[allow(clippy::extra_unused_type_parameters, reason = "its intrinsic uses it")]
fn mul_add<T: TileElement, const R: usize, const K: usize, const N: usize>(
    _a: u32,
    _b: u32,
    _c: u32,
) -> u32 {
    only_in_kernels("Tile::mul_add")
}

#[device]
#[intrinsic(|cx, args| simple::<T>(cx, TileOp::Copy(shape::<T, R, C>()), args))]
#[allow(clippy::extra_unused_type_parameters, reason = "its intrinsic uses it")]
fn copy<T: TileElement, const R: usize, const C: usize>(_tile: u32) -> u32 {
    only_in_kernels("Tile::map")
}

#[device]
#[intrinsic(|cx, args| simple::<T>(cx, TileOp::Get(shape::<T, R, C>()), args))]
fn get<T: TileElement, const R: usize, const C: usize>(_tile: u32, _slot: usize) -> T {
    only_in_kernels("Tile::map")
}

#[device]
#[intrinsic(|cx, args| simple::<T>(cx, TileOp::Set(shape::<T, R, C>()), args))]
fn set<T: TileElement, const R: usize, const C: usize>(_tile: u32, _slot: usize, _value: T) {
    only_in_kernels("Tile::map")
}

fn shape<T: TileElement, const R: usize, const C: usize>() -> TileType {
    const {
        assert!(
            R > 0 && C > 0 && R * C <= MAX_ELEMENTS,
            "a `Tile` has from 1 to 16,384 elements"
        );
    }
    TileType {
        element: T::__ELEMENT,
        rows: R as u32,
        columns: C as u32,
    }
}

/// Appends `op`, and gives its result if it has one.
fn append(cx: &mut Lowering<'_>, op: TileOp, operands: Values) -> Flow<Values> {
    cx.b.function.attributes.has_tiles = true;
    let result: Option<Type> = match op {
        TileOp::Get(ty) => Some(ty.element.scalar().into()),
        _ => op.output().map(|_| Scalar::U32.into()),
    };
    push::<Subgroup>(
        cx,
        &Val::unit(),
        result.as_slice(),
        CollectiveOp::Tile(op, operands),
    )
}

fn handle_or_unit(results: &[Value]) -> Val {
    results
        .first()
        .map_or(Val::unit(), |&handle| Val::Scalar(handle))
}

/// Lowers an operation that has no memory. An element that it takes is its last argument.
fn simple<T: DeviceType>(cx: &mut Lowering<'_>, op: TileOp, args: &[Val]) -> Flow<Val> {
    let (numbers, element) =
        args.split_at(args.len() - usize::from(matches!(op, TileOp::Splat(_) | TileOp::Set(_))));
    let mut operands: Values = numbers
        .iter()
        .map(|it| cx.scalar(it))
        .collect::<Flow<_>>()?;
    for element in element {
        operands.extend(cx.flatten(T::__TYPE, element)?);
    }
    let results = append(cx, op, operands)?;
    Ok(match op {
        TileOp::Get(_) => cx.unflatten(T::__TYPE, &results),
        _ => handle_or_unit(&results),
    })
}

/// `args` are a matrix, a place in it, and the tile of a store.
fn access(
    cx: &mut Lowering<'_>,
    columns: Option<usize>,
    args: &[Val],
    op: impl Fn(MemoryId) -> TileOp,
) -> Flow<Val> {
    let at = cx.flatten(<[usize; 2]>::__TYPE, &args[1])?;
    let tile = args.get(2).map(|tile| cx.scalar(tile)).transpose()?;
    cx.with_matrix(&args[0], columns, |cx, memory, layout| {
        let operands = tile
            .into_iter()
            .chain(layout)
            .chain(at.iter().copied())
            .collect();
        Ok(handle_or_unit(&append(cx, op(memory), operands)?))
    })
}
