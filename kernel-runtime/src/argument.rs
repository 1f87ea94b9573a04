//! What the host binds for a kernel's parameter.

use lanefold_lang::{DeviceType, ParamKind, View};

use crate::call::Call;
use crate::{BufferSlice, BufferSliceMut, BufferView, BufferViewMut};

/// A type that a kernel can take by value: a [`DeviceType`], or a struct with `#[derive(KernelArg)]`.
///
/// Such a struct may hold whatever a kernel's parameter can be. The host passes `Name::bind(..)` for it.
pub trait KernelArg {
    /// What the host passes for it.
    #[doc(hidden)]
    type __Host<'a>;

    /// `Self`. By way of this, each use of a type that has no impl is the same error, which rustc shows once.
    #[doc(hidden)]
    type __Itself: KernelArg;

    #[doc(hidden)]
    const __KIND: ParamKind;

    #[doc(hidden)]
    fn __bind<'a>(host: Self::__Host<'a>, call: &mut Call<'a>);
}

impl<T: DeviceType> KernelArg for T {
    type __Host<'a> = T;
    type __Itself = T;

    const __KIND: ParamKind = ParamKind::value::<T>();

    fn __bind(host: T, call: &mut Call<'_>) {
        call.value(&host);
    }
}

/// What the host holds for a parameter or a capture, with the memory that it borrows.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for this parameter",
    note = "for a struct with `#[derive(KernelArg)]`, pass the result of its `bind`"
)]
pub trait Argument {
    /// The type inside the kernel.
    type Inside;

    /// How it gets there.
    const KIND: ParamKind;

    /// Binds it.
    fn bind<'a>(self, call: &mut Call<'a>)
    where
        Self: 'a;
}

macro_rules! memory {
    ($($holder:ident<T $(, $rank:ident)?> as $inside:ty, $kind:ident($writable:literal) $(.$field:tt)?;)*) => {$(
        impl<T: DeviceType $(, const $rank: usize)?> Argument for $holder<'_, T $(, $rank)?> {
            type Inside = $inside;

            const KIND: ParamKind = ParamKind::$kind::<T $(, $rank)?>($writable);

            fn bind<'a>(self, call: &mut Call<'a>)
            where
                Self: 'a,
            {
                self$(.$field)?.bind_as($writable, call);
            }
        }
    )*};
}

memory! {
    BufferSlice<T> as &'static [T], slice(false);
    BufferSliceMut<T> as &'static mut [T], slice(true).0;
    BufferView<T, N> as &'static View<T, N>, view(false);
    BufferViewMut<T, N> as &'static mut View<T, N>, view(true).0;
}

impl<T: DeviceType> BufferSlice<'_, T> {
    pub(crate) fn bind_as(self, writable: bool, call: &mut Call<'_>) {
        call.memory::<T>(self.region, writable, &[self.len()], &[]);
    }
}

impl<T: DeviceType, const N: usize> BufferView<'_, T, N> {
    pub(crate) fn bind_as(self, writable: bool, call: &mut Call<'_>) {
        call.memory::<T>(self.region, writable, &self.shape(), &self.strides());
    }
}
