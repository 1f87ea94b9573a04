//! The types that cross between host and device, and their layout.

mod bytes;
mod impls;
mod layout;
mod shape;

pub use bytes::{InvalidValue, as_bytes, as_bytes_mut, read_bytes, write_bytes};
pub use layout::{Field, Kind, Type, Unstorable, c_fields, c_payload_offset};
pub use shape::{Shape, Shaped, Variant, shapes};

/// Plain data that a kernel can take by value, and that a buffer can hold in the host's layout.
///
/// Numbers, `bool`, `char`, and arrays, tuples, `Option`s and `Result`s of such types have it.
/// Derive it for a struct or an enum. An enum in a buffer needs an explicit `repr`.
///
/// # Safety
/// Only the derive may implement it: buffers trust the layout that it describes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a device",
    label = "not a `DeviceType`",
    note = "add `#[derive(Clone, Copy, DeviceType)]` to a struct or an enum, or the bound `DeviceType` to a type parameter"
)]
pub unsafe trait DeviceType: Copy + Send + Sync + 'static {
    /// The layout.
    #[doc(hidden)]
    const TYPE: &'static Type;

    /// Gives the zero-extended bits of each scalar, in the order of [`Type::leaves`].
    #[doc(hidden)]
    fn leaves(&self, out: &mut impl FnMut(u64));
}
