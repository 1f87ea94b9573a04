//! Kinds of driver that the test machine lacks, made from those that it has.

#[cfg(target_os = "linux")]
mod discovery;
mod optional;
