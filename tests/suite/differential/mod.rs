//! Generated programs, which must give the same results however they are run.

mod ir;
mod random;
mod source;
