//! What a lanefold kernel can name, and its lowering to IR. Use it through the `lanefold` crate.
//!
//! The macros write a function's syntax tree (`lanefold_tree`) and have rustc infer its types. This
//! crate turns the two into IR, and holds all that a kernel can call.
//!
//! # Layers
//!
//! A module imports only from those above it in this table. The files within one layer may import one
//! another.
//!
//! | Module | Job |
//! |---|---|
//! | `types` | the types that cross between host and device, and their layout |
//! | `lower` | lowering a tree and its facts to IR |
//! | `quote` | the types through which the macros' output has rustc infer those facts |
//! | `signature`, `source` | a kernel as the runtime holds it |
//! | `view`, `ops`, `library`, `numeric`, `ids`, `items`, `groups`, `maths` | what a kernel can call |
//!
//! The comment of `lower` says how to add a function or a method to the last layer.

// So that the macros' output means the same here, and in this crate's tests.
extern crate self as lanefold_lang;

pub mod groups;
pub mod ids;
mod items;
mod library;
mod lower;
pub mod maths;
pub mod numeric;
pub mod ops;

pub mod quote;
mod signature;
mod source;

pub mod types;
mod view;

pub use lanefold_macros::{DeviceType, callee, device};
pub use lower::{LowerError, ParamKind, ParamLeaf, Parameter};
pub use signature::{BufferSignature, Lowered};
pub use source::Source;
pub use types::DeviceType;
pub use view::{HostElements, View};

/// What the macros' output names.
#[doc(hidden)]
pub mod __private {
    pub use std::any::{type_name, type_name_of_val};

    pub use lanefold_macros::device;

    pub use lanefold_ir::{Attributes, Function, IndexOrder, Scalar};

    pub use crate::groups::{commutes, half_count, map_halves};
    pub use crate::items::{InnerRange, ItemIndex, as_item, interleaved, item_index};
    pub use crate::library::{
        DeviceClone, DeviceDefault, DeviceIntoIterator, DeviceIterator, SliceMethods, functions,
    };
    pub use crate::lower::{GroupSize, QuotedFunction};
    pub use crate::ops::*;

    pub use crate::quote::*;
    pub use crate::signature::kernel;
    pub use crate::source::source;

    pub use crate::types::{
        Decoder, DeviceType, Field, InherentMethods, LayoutKind, Origin, PrivateField, Shaped,
        TypeLayout, TypeShape, VariantShape, c_fields, c_payload_offset, lay_out,
    };
    pub use crate::{LowerError, ParamKind, Parameter, Source};

    /// The macros that a kernel knows. If a name means any other too, rustc finds it ambiguous.
    pub mod only_the_macros_of_std {
        pub use std::{
            assert, assert_eq, assert_ne, dbg, debug_assert, debug_assert_eq, debug_assert_ne,
            eprintln, matches, println, todo, unimplemented, unreachable,
        };
    }

    /// The traits that are in scope in the copy of every body. The mirror traits of `std::ops` are
    /// not, as their traits may not be in scope on the host.
    pub mod companions {
        pub use crate::library::companions::*;
        #[allow(unused_imports)]
        pub use crate::numeric::companions::*;
        pub use crate::ops::{
            DeviceAsMut as _, DeviceAsRef as _, DeviceFrom as _, DeviceInto as _, DeviceOrd as _,
            DevicePartialEq as _, DevicePartialOrd as _, DeviceProduct as _, DeviceSum as _,
            DeviceTryFrom as _, DeviceTryInto as _,
        };
        pub use crate::quote::{AsFloat as _, AsInt as _, AsItIs as _};
        pub use crate::quote::{BehindNewtype as _, FirstOfNewtype as _, FirstTried as _};
        pub use crate::quote::{BodyFailed as _, BodyPassed as _, Receive as _};
        pub use crate::quote::{Matched as _, NotConcrete as _, NothingToCheck as _};
    }
}
