//! Finds out whether a trait or a function is marked `#[device]`, where the source leaves no doubt.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Ident, Path};

use super::outline::{FileOutline, ImplOrTrait, Import};
use super::{CrateSurvey, file_of};
use crate::names::is_among;

/// Where a trait with no mark is defined.
#[derive(Clone, Copy)]
pub enum Unmarked {
    InStd,
    InThisCrate,
}

const STD: &str = "std core alloc";

impl CrateSurvey {
    /// Whether the crate has a `#[device]` free function of this name.
    pub fn marks_function(&self, name: &Ident) -> bool {
        let name = name.unraw().to_string();
        self.outlines()
            .any(|outline| outline.marked_functions.contains(&name))
    }

    /// Where the trait at `path` is, if it surely has no mark. `keyword` is that of its `impl`.
    pub fn unmarked_trait(path: &Path, keyword: Span) -> Option<Unmarked> {
        if path.segments.len() > 1 && is_among(&path.segments[0].ident, STD) {
            return Some(Unmarked::InStd);
        }
        Self::current()?.find_unmarked(path, keyword)?;
        // This is about to be an error, which must not rest on an IDE's stale survey.
        Self::forget();
        Self::current()?.find_unmarked(path, keyword)
    }

    fn find_unmarked(&self, path: &Path, keyword: Span) -> Option<Unmarked> {
        let (head, name) = (
            path.segments.first()?.ident.to_string(),
            path.segments.last()?.ident.to_string(),
        );
        let file = file_of(keyword)?;
        let (_, here) = (self.files.iter()).find(|(known, _)| *known == file)?;
        let is_this = |block: &&ImplOrTrait| {
            block.line == keyword.unwrap().line() && block.of_trait.as_ref() == Some(&name)
        };
        let scope = here.blocks.iter().rfind(is_this)?.scope;
        let imports =
            (here.imports.iter()).filter(|import| import.scope == scope && import.name == head);
        if every(imports, |import| is_among(&import.root, STD)) {
            return Some(Unmarked::InStd);
        }

        let defines =
            |block: &&ImplOrTrait| block.ty.is_empty() && block.of_trait.as_ref() == Some(&name);
        let is_unmarked = |block: &ImplOrTrait| !block.uncertain;
        let beside = (here.blocks.iter().filter(defines))
            .filter(|block| block.scope == scope && head == name);
        let anywhere = self.outlines().flat_map(|outline| &outline.blocks);
        (every(beside, is_unmarked)
            || ((head == name || self.is_inside(&head))
                && !self.may_import(&name)
                && every(anywhere.filter(defines), is_unmarked)))
        .then_some(Unmarked::InThisCrate)
    }

    /// Whether a path that starts with `root` stays in this crate.
    pub(super) fn is_inside(&self, root: &str) -> bool {
        let declares =
            |outline: &FileOutline| outline.modules.iter().any(|own| own.starts_with(root));
        is_among(root, "crate self super") || self.outlines().any(declares)
    }

    /// Whether `name` may somewhere stand for another crate's marked trait, or for a renamed one.
    fn may_import(&self, name: &str) -> bool {
        let brings = |import: &Import| {
            (import.name == name || import.name == "*")
                && !self.is_inside(&import.root)
                && !is_among(&import.root, STD)
                && import.root != "lanefold"
        };
        (self.outlines().flat_map(|outline| &outline.renames)).any(|(_, to)| to == name)
            || self
                .outlines()
                .any(|outline| outline.imports.iter().any(brings))
    }
}

/// Whether there are `items`, and all pass `test`.
fn every<T>(items: impl Iterator<Item = T>, test: impl Fn(T) -> bool) -> bool {
    items.map(test).min().unwrap_or(false)
}
