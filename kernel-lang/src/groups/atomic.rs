//! Atomic access to buffers and shared memory, with std's names.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use lanefold_ir::{AtomicOp, CompareOp, MemoryOrder, Op, Scalar, Values};

use super::only_in_kernels;
use crate::lower::{Flow, Lowering, Val};
use crate::numeric::Int;
use crate::{DeviceType, device};

/// The types that an [`Atomic`] can hold: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`.
#[diagnostic::on_unimplemented(
    message = "there is no `Atomic<{Self}>`",
    note = "atomics hold `u32`, `i32`, `u64`, `i64`, `f32` or `f64`"
)]
pub trait AtomicElement: DeviceType + sealed::Element {}

mod sealed {
    /// A type that devices access atomically.
    pub trait Element {
        /// It, in the IR.
        const __SCALAR: lanefold_ir::Scalar;
    }
}

macro_rules! elements {
    ($($ty:ty: $scalar:ident),*) => {$(
        impl sealed::Element for $ty {
            const __SCALAR: Scalar = Scalar::$scalar;
        }

        impl AtomicElement for $ty {}
    )*};
}

elements!(u32: U32, i32: I32, u64: U64, i64: I64, f32: F32, f64: F64);

/// An element that many items may change at once. None exists on the host.
///
/// A kernel that takes `&[Atomic<T>]` is passed a buffer of plain `T` by `&mut`. Accesses are atomic
/// across the device for a buffer, and across the work-group for shared memory. `SeqCst` acts as
/// `AcqRel`. Integers wrap, and every `fetch_` method gives the value that was there before.
#[derive(Debug)]
pub struct Atomic<T> {
    never: Infallible,
    element: PhantomData<T>,
}

#[device]
impl<T: AtomicElement> Atomic<T> {
    /// Reads the value.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Load, args))]
    pub fn load(&self, order: Ordering) -> T {
        self.absent(order)
    }

    /// Writes `value`.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Store, args))]
    pub fn store(&self, value: T, order: Ordering) {
        self.absent((value, order))
    }

    /// Writes `value`, and gives what it replaced.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Swap, args))]
    pub fn swap(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Writes `new` if the value has the bits of `current`.
    ///
    /// # Errors
    /// The value that was there, if it was another.
    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let (old, swapped) = exchange(self, current, new, success, failure);
        if swapped { Ok(old) } else { Err(old) }
    }

    /// The same as [`compare_exchange`](Self::compare_exchange).
    ///
    /// # Errors
    /// The value that was there, if it was another.
    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    /// Adds `value`.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Add, args))]
    pub fn fetch_add(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Subtracts `value`.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Sub, args))]
    pub fn fetch_sub(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Keeps the lesser. As in `f32::min`, a NaN loses.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Min, args))]
    pub fn fetch_min(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Keeps the greater. As in `f32::max`, a NaN loses.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Max, args))]
    pub fn fetch_max(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Replaces the value with what `f` makes of it, trying again if another item gets in between.
    ///
    /// # Errors
    /// The value for which `f` gave `None`.
    pub fn fetch_update<F: FnMut(T) -> Option<T>>(
        &self,
        set_order: Ordering,
        fetch_order: Ordering,
        mut f: F,
    ) -> Result<T, T> {
        let mut seen = self.load(fetch_order);
        while let Some(new) = f(seen) {
            let (old, swapped) = exchange(self, seen, new, set_order, fetch_order);
            if swapped {
                return Ok(old);
            }
            seen = old;
        }
        Err(seen)
    }
}

#[device]
impl<T: AtomicElement + Int> Atomic<T> {
    /// Keeps the bits that are also in `value`.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::And, args))]
    pub fn fetch_and(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Sets the bits of `value`.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Or, args))]
    pub fn fetch_or(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Flips the bits of `value`.
    #[intrinsic(|cx, args| access::<T>(cx, AtomicOp::Xor, args))]
    pub fn fetch_xor(&self, value: T, order: Ordering) -> T {
        self.absent((value, order))
    }

    /// Keeps the complement of the bits that are also in `value`.
    pub fn fetch_nand(&self, value: T, order: Ordering) -> T {
        match self.fetch_update(order, Ordering::Relaxed, |old| Some(!(old & value))) {
            Ok(old) | Err(old) => old,
        }
    }
}

impl<T> Atomic<T> {
    /// The host's body of a method.
    fn absent<Args>(&self, _: Args) -> ! {
        match self.never {}
    }
}

/// Gives the value before, and whether it had the bits of `current`.
#[device]
#[intrinsic(lower_exchange::<T>)]
fn exchange<T: AtomicElement>(
    at: &Atomic<T>,
    current: T,
    new: T,
    success: Ordering,
    failure: Ordering,
) -> (T, bool) {
    at.absent((current, new, success, failure))
}

/// Orders this item's accesses to buffers and shared memory, as std's `fence` does a thread's.
#[device]
#[intrinsic(lower_fence)]
pub fn fence(order: Ordering) {
    only_in_kernels(&format!("fence({order:?})"))
}

/// The ordering that `value` names, or `None` if it is the strongest or only known at run time.
fn ordering(cx: &Lowering<'_>, value: &Val) -> Option<MemoryOrder> {
    match cx.known_variant(value)? {
        "Relaxed" => Some(MemoryOrder::Relaxed),
        "Acquire" => Some(MemoryOrder::Acquire),
        "Release" => Some(MemoryOrder::Release),
        "AcqRel" => Some(MemoryOrder::AcqRel),
        _ => None,
    }
}

/// The ordering of an access that only reads or only writes, of which `most` is the strongest.
fn one_way(cx: &Lowering<'_>, value: &Val, most: MemoryOrder, what: &str) -> Flow<MemoryOrder> {
    match ordering(cx, value).unwrap_or(most) {
        order if order == most || order == MemoryOrder::Relaxed => Ok(order),
        order => Err(cx.error(format!("{what} cannot be `{order:?}`; use `{most:?}`"))),
    }
}

fn lower_fence(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let order = ordering(cx, &args[0]).unwrap_or(MemoryOrder::AcqRel);
    if order == MemoryOrder::Relaxed {
        return Err(cx.error("a fence cannot be `Relaxed`; use `Acquire`, `Release` or `AcqRel`"));
    }
    cx.b.effect(Op::Fence(order));
    Ok(Val::unit())
}

/// `args` are the atomic, the operands and the ordering.
fn access<T: AtomicElement>(cx: &mut Lowering<'_>, op: AtomicOp, args: &[Val]) -> Flow<Val> {
    let (named, args) = (&args[args.len() - 1], &args[..args.len() - 1]);
    let order = match op {
        AtomicOp::Load => one_way(cx, named, MemoryOrder::Acquire, "an atomic load")?,
        AtomicOp::Store => one_way(cx, named, MemoryOrder::Release, "an atomic store")?,
        _ => ordering(cx, named).unwrap_or(MemoryOrder::AcqRel),
    };
    emit(cx, T::__SCALAR, op, order, args)
}

fn lower_exchange<T: AtomicElement>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let failure = one_way(cx, &args[4], MemoryOrder::Acquire, "a failed exchange")?;
    let order = match (ordering(cx, &args[3]), failure) {
        (Some(MemoryOrder::Relaxed), _) => failure,
        (Some(MemoryOrder::Release), MemoryOrder::Acquire) | (None, _) => MemoryOrder::AcqRel,
        (Some(success), _) => success,
    };
    let old = emit(
        cx,
        T::__SCALAR,
        AtomicOp::CompareExchange,
        order,
        &args[..3],
    )?;
    let pair = [cx.scalar(&old)?, cx.scalar(&args[1])?];
    let [found, expected] = pair.map(|value| cx.b.bitcast(T::__SCALAR.unsigned(), value));
    let swapped = cx.b.compare(CompareOp::Eq, found, expected);
    Ok(Val::tuple([old, Val::Scalar(swapped)]))
}

fn emit(
    cx: &mut Lowering<'_>,
    ty: Scalar,
    op: AtomicOp,
    order: MemoryOrder,
    args: &[Val],
) -> Flow<Val> {
    let operands: Values = args[1..]
        .iter()
        .map(|arg| cx.scalar(arg))
        .collect::<Flow<_>>()?;
    let elsewhere = "an atomic must be in a buffer or in shared memory";
    cx.with_address(&args[0], elsewhere, |cx, memory, index| {
        let access = Op::Atomic {
            op,
            memory,
            index,
            operands: operands.clone(),
            order,
        };
        if op == AtomicOp::Store {
            cx.b.effect(access);
            return Ok(Val::unit());
        }
        Ok(Val::Scalar(cx.b.value(ty, access)))
    })
}
