//! Finds out which traits the file that calls a macro may have in scope.

use proc_macro2::Span;

use super::outline::{FileOutline, Import, MacroCall};
use super::{CrateSurvey, file_of};
use crate::names::{crate_name_here, is_among};

/// The macros of std and of lanefold that write no items of their own.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne cfg column concat dbg debug_assert \
    debug_assert_eq debug_assert_ne device_fn env eprint eprintln file format format_args \
    include_bytes include_str launch line matches panic print println stringify todo unimplemented \
    unreachable vec write writeln";

impl CrateSurvey {
    fn caller(&self) -> Option<&FileOutline> {
        let caller = file_of(Span::call_site())?;
        let (_, outline) = self.files.iter().find(|(file, _)| *file == caller)?;
        Some(outline)
    }

    /// Whether the file imports all of lanefold's prelude.
    pub fn caller_has_prelude(&self) -> bool {
        let lanefold = crate_name_here();
        let is_prelude = |import: &Import| import.name == "*" && import.root == lanefold;
        (self.caller()).is_some_and(|caller| caller.imports.iter().any(is_prelude))
    }

    /// Whether the file imports `name` from one of the crates in the list `roots`.
    pub fn caller_imports(&self, name: &str, roots: &str) -> bool {
        let is_it = |import: &Import| import.name == name && is_among(&import.root, roots);
        (self.caller()).is_some_and(|caller| caller.imports.iter().any(is_it))
    }

    /// Whether each trait in scope in the file is std's, lanefold's or one that the survey has seen.
    pub fn caller_is_self_contained(&self) -> bool {
        let lanefold = crate_name_here();
        let is_own = |import: &Import| self.is_inside(&import.root);
        // Only `std::io` has traits with the names of methods that kernels can call on the same types.
        let is_plain = |outline: &FileOutline| {
            let is_known = |import: &Import| {
                is_own(import)
                    || import.root == lanefold
                    || is_among(&import.root, "std core alloc")
            };
            let is_plain = |call: &MacroCall| is_among(&call.name, PLAIN_MACROS);
            !outline.names.contains("io")
                && outline.imports.iter().all(is_known)
                && outline.calls.iter().all(is_plain)
        };
        let Some(caller) = self.caller().filter(|caller| is_plain(caller)) else {
            return false;
        };
        // What another file has imported may come along, unless it is a type or a function of this crate.
        let is_no_trait = |import: &Import| {
            let defines = |outline: &FileOutline| {
                outline.marked_functions.contains(&import.name)
                    || outline.types.iter().any(|ty| ty.name == import.name)
            };
            self.outlines().any(defines)
        };
        // An included file has the imports of the file around it.
        let includes =
            |outline: &FileOutline| outline.calls.iter().any(|call| call.name == "include");
        (caller
            .imports
            .iter()
            .filter(|import| is_own(import))
            .all(is_no_trait)
            && !self.outlines().any(includes))
            || self.outlines().all(is_plain)
    }
}
