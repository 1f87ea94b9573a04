//! One instantiation of a kernel, as the runtime holds it.

use std::hash::{Hash, Hasher};

use lanefold_ir::Function;

use crate::lower::LowerError;
use crate::quote::conjure;

/// A kernel with all its generic arguments, as a key for caches.
///
/// Equal sources lower to the same function. One instantiation may have a few unequal sources.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    name: &'static str,
    lower: fn() -> Result<Function, LowerError>,
}

impl Source {
    /// The kernel `name`, which `lower` builds.
    #[inline]
    pub const fn new(name: &'static str, lower: fn() -> Result<Function, LowerError>) -> Self {
        Self { name, lower }
    }

    /// The kernel's name.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// Builds the kernel's IR.
    pub fn lower(self) -> Result<Function, LowerError> {
        (self.lower)()
    }
}

/// The kernel `name`, which a closure that holds only markers builds.
pub fn source<F: Copy + Fn() -> Result<Function, LowerError>>(
    name: &'static str,
    _lower: F,
) -> Source {
    Source::new(name, || conjure::<F>()())
}

/// Functions share an address only if their code is the same.
impl PartialEq for Source {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.lower, other.lower)
    }
}

impl Eq for Source {}

impl Hash for Source {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.lower as usize);
    }
}
