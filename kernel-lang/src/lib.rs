//! What a lanefold kernel can name, and its lowering to IR.

pub mod groups;
pub mod maths;
pub mod numeric;
