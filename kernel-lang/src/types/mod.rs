//! The types that cross between host and device, and their layout.

mod bytes;
mod convert;
mod impls;
mod layout;
mod shape;

pub use bytes::{InvalidValue, as_bytes, as_bytes_mut, read_bytes, write_bytes, zeroed};
pub use convert::Decoder;
pub use layout::{Field, LayoutKind, TypeLayout, Unstorable, c_fields, c_payload_offset, lay_out};
pub use shape::{InherentMethods, Origin, PrivateField, Shaped, TypeShape, VariantShape, shapes};

/// Plain data that a kernel can take by value, and that a buffer can hold.
///
/// Numbers, `bool`, `char`, and arrays, tuples, `Option`s and `Result`s of such types have it.
/// Derive it for a struct or an enum. In a buffer, an enum other than `Option` needs an explicit `repr`.
///
/// # Safety
/// Only the derive may implement it: buffers trust the layout that it describes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a device",
    label = "not a `DeviceType`",
    note = "add `#[derive(Clone, Copy, DeviceType)]` to a struct or an enum, or the bound `DeviceType` to a type parameter",
    note = "a struct of slices or views can be a kernel's parameter with `#[derive(KernelArg)]` instead"
)]
pub unsafe trait DeviceType: Copy + Send + Sync + 'static {
    // The hidden items start with `__`, so that they never meet those of a user's trait.

    /// The layout.
    #[doc(hidden)]
    const __TYPE: &'static TypeLayout;

    /// Gives the zero-extended bits of each scalar, in the order of [`TypeLayout::leaves`].
    #[doc(hidden)]
    fn __leaves(&self, out: &mut impl FnMut(u64));

    /// The value that a buffer holds in `bytes`, which are valid. A type that may hold an `Option`
    /// overrides it.
    #[doc(hidden)]
    fn __decode(bytes: &[u8]) -> Self {
        bytes::copy_of(bytes)
    }
}
