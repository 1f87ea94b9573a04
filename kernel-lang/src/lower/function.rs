//! A function's syntax tree, as the macros leave it in a `static`.

use std::sync::OnceLock;

use lanefold_ir::Location;
use lanefold_tree::{Body, Pattern};

/// A function as the macros wrote it. Its tree is decoded when it is first lowered.
#[derive(Debug)]
pub struct QuotedFunction {
    pub(crate) name: &'static str,
    /// The path of the module that it is in.
    pub(crate) module: &'static str,
    /// Line 0 marks a function whose panics are reported at its caller's line.
    pub(crate) location: Location,
    encoded: &'static str,
    body: OnceLock<Body>,
}

impl QuotedFunction {
    /// The function `name`, which starts at `file:line`. `encoded` comes from [`Body::encode`].
    pub const fn new(
        name: &'static str,
        module: &'static str,
        file: &'static str,
        line: u32,
        encoded: &'static str,
    ) -> Self {
        Self {
            name,
            module,
            location: Location { file, line },
            encoded,
            body: OnceLock::new(),
        }
    }

    /// The name of the parameter at `position`, if that is a plain variable.
    pub(crate) fn parameter_name(&self, position: usize) -> &str {
        let body = self.body();
        match body.code.params.get(position) {
            Some(&Pattern::Bind(local, ..)) => &body.locals[local].name,
            _ => "_",
        }
    }

    pub(crate) fn body(&self) -> &Body {
        self.body.get_or_init(|| Body::decode(self.encoded))
    }
}
