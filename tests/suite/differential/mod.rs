//! Generated programs, which must give the same results however they are run.

mod ir;
pub mod random;
mod source;
