//! One instantiation of a kernel, as the runtime holds it.

use std::hash::{Hash, Hasher};

use lanefold_ir::Function;

use crate::lower::LowerError;
use crate::quote::conjure;
use crate::signature::Lowered;

/// A kernel with all its generic arguments, as a key for caches.
///
/// Equal sources lower to the same function. One instantiation may have a few unequal sources.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    name: &'static str,
    lower: Lower,
}

#[derive(Clone, Copy, Debug)]
enum Lower {
    Quoted(fn() -> Result<Lowered, LowerError>),
    Ir(fn() -> Result<Function, LowerError>),
}

impl Source {
    /// The kernel `name`, which `lower` builds.
    #[inline]
    pub const fn new(name: &'static str, lower: fn() -> Result<Lowered, LowerError>) -> Self {
        let lower = Lower::Quoted(lower);
        Self { name, lower }
    }

    /// The kernel `name`, whose IR `build` makes by hand.
    ///
    /// # Safety
    /// In each launch, every access that the IR does not check is aligned and inside its memory.
    pub const unsafe fn from_ir(
        name: &'static str,
        build: fn() -> Result<Function, LowerError>,
    ) -> Self {
        let lower = Lower::Ir(build);
        Self { name, lower }
    }

    /// The kernel's name.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The same kernel under another name.
    #[must_use]
    pub const fn renamed(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Builds the kernel's IR.
    pub fn lower(self) -> Result<Lowered, LowerError> {
        match self.lower {
            Lower::Quoted(lower) => lower(),
            Lower::Ir(build) => build().map(Lowered::without_signatures),
        }
    }

    #[inline]
    fn address(self) -> usize {
        match self.lower {
            Lower::Quoted(lower) => lower as usize,
            Lower::Ir(build) => build as usize,
        }
    }
}

/// The kernel `name`, which a closure that holds only markers builds.
pub fn source<F: Copy + Fn() -> Result<Lowered, LowerError>>(
    name: &'static str,
    _lower: F,
) -> Source {
    Source::new(name, || conjure::<F>()())
}

/// Functions share an address only if their code is the same.
impl PartialEq for Source {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Source {}

impl Hash for Source {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.address());
    }
}
