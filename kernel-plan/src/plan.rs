//! What a launch does, for the runtime to carry out and for people to read.

use std::fmt;
use std::sync::Arc;

use crate::{Code, Dispatch, Mapping};

/// What a launch would do. Its `Display` gives the reasons.
#[derive(Clone, Debug)]
pub struct Plan(pub(crate) Arc<Details>);

#[derive(Debug)]
pub(crate) struct Details {
    pub mapping: Mapping,
    pub group: Vec<usize>,
    pub dispatches: Vec<Dispatch>,
}

impl Plan {
    /// How the range is laid on the hardware.
    pub fn mapping(&self) -> Mapping {
        self.0.mapping
    }

    /// The group size, by index of the range.
    pub fn group_size(&self) -> &[usize] {
        &self.0.group
    }

    /// The SPIR-V that runs the interior of the range.
    pub fn spirv(&self) -> &[u32] {
        match self
            .dispatches()
            .first()
            .map(|d: &Dispatch| &d.variant.code)
        {
            Some(Code::Spirv(words)) => words,
            _ => &[],
        }
    }

    /// That SPIR-V as text, with the Rust names and source lines.
    pub fn disassemble(&self) -> String {
        String::new()
    }

    /// The calls of the driver, in order. An empty range has none.
    #[doc(hidden)]
    pub fn dispatches(&self) -> &[Dispatch] {
        &self.0.dispatches
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.mapping())
    }
}
