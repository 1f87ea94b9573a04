//! What a lanefold kernel can name, and its lowering to IR.

pub mod groups;
pub mod maths;
pub mod numeric;
mod parameter;
mod source;
pub mod types;
mod view;

pub use parameter::ParamKind;
pub use source::{LowerError, Source};
pub use types::DeviceType;
pub use view::View;
