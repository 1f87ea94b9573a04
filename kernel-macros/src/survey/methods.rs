//! Finds the methods that have no companion functions, and that could hide one that has.

use std::path::PathBuf;

use lanefold_tree::ShadowingCandidate;
use proc_macro2::Span;
use syn::Ident;
use syn::ext::IdentExt;

use super::outline::{FileOutline, ImplOrTrait, MacroCall, TypeDefinition};
use super::{CrateSurvey, file_of};
use crate::names::mirror;

/// `start`, and all that `next` leads to from it.
pub(super) fn reachable<'s, I: Iterator<Item = &'s str>>(
    start: &'s str,
    next: impl Fn(&'s str) -> I,
) -> Vec<&'s str> {
    let (mut found, mut done) = (vec![start], 0);
    while let Some(&name) = found.get(done) {
        for name in next(name) {
            if !found.contains(&name) {
                found.push(name);
            }
        }
        done += 1;
    }
    found
}

impl CrateSurvey {
    fn blocks(&self) -> impl Iterator<Item = &ImplOrTrait> {
        self.outlines().flat_map(|outline| &outline.blocks)
    }

    fn calls_of<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s MacroCall> {
        let calls = self.outlines().flat_map(|outline| &outline.calls);
        calls.filter(move |call| call.name == name)
    }

    /// What `word` may stand for in `block`: itself, or for `$` any word that its macro is given.
    fn meanings<'s>(&'s self, block: &'s ImplOrTrait, word: &'s str) -> Vec<&'s str> {
        let Some(rules) = block.rules.as_deref().filter(|_| word == "$") else {
            return vec![word];
        };
        let callers = |name: &'s str| self.calls_of(name).filter_map(|call| call.rules.as_deref());
        reachable(rules, callers)
            .into_iter()
            .flat_map(|name| self.calls_of(name))
            .flat_map(|call| call.words.iter().map(String::as_str))
            .collect()
    }

    /// Each `type b = a` and each `use a as b`.
    fn synonyms(&self) -> impl Iterator<Item = (&str, &str)> {
        self.outlines()
            .flat_map(|outline| outline.aliases.iter().chain(&outline.renames))
            .map(|(from, to)| (from.as_str(), to.as_str()))
    }

    /// The impls of the type that is defined as `name`. Of several types with one name, each gets
    /// only the impls that stand beside it.
    fn impls_of(&self, name: &Ident) -> Vec<&ImplOrTrait> {
        let (wanted, file) = (name.unraw().to_string(), file_of(name.span()));
        let is_named = |definition: &&TypeDefinition| definition.name == wanted;
        let types = self.outlines().flat_map(|outline| &outline.types);
        let alone = types.filter(is_named).count() <= 1;
        let names = reachable(&wanted, |name| {
            (self.synonyms()).filter_map(move |(from, to)| (from == name).then_some(to))
        });
        let mut impls = Vec::new();
        for (path, outline) in &self.files {
            let here = |definition: &&TypeDefinition| {
                Some(path) == file.as_ref() && definition.line == name.span().unwrap().line()
            };
            let scope = outline
                .types
                .iter()
                .filter(is_named)
                .find(here)
                .map(|definition| definition.scope);
            let belongs = |block: &&ImplOrTrait| {
                (alone || Some(block.scope) == scope)
                    && (self.meanings(block, &block.ty).iter()).any(|ty| names.contains(ty))
            };
            impls.extend(outline.blocks.iter().filter(belongs));
        }
        impls
    }

    /// The methods of the type `name` that may have no companion functions. Those of std's traits
    /// are left out, as a kernel either refuses them or has the host's result.
    pub fn unmarked_methods(&self, name: &Ident) -> Vec<&str> {
        let is_std = |name: &str| {
            mirror(name).is_some()
                || ["Clone", "Default", "Iterator", "IntoIterator"].contains(&name)
        };
        let (mut marked, mut unmarked) = (Vec::new(), Vec::new());
        for block in self.impls_of(name) {
            let methods = (block.methods.iter())
                .filter(|method| method.depth.is_some())
                .flat_map(|method| self.meanings(block, &method.name));
            match block.of_trait.as_deref() {
                None if block.marked => marked.extend(methods),
                // An impl of a marked trait does not compile without its mark.
                Some(name) if block.uncertain || is_std(name) => {}
                _ => unmarked.extend(methods),
            }
        }
        // A marked inherent method hides it, or belongs to other generic arguments.
        unmarked.retain(|method| !marked.contains(method));
        unmarked.sort_unstable();
        unmarked.dedup();
        unmarked
    }

    /// The methods of this name in the crate's unmarked traits that may be in scope at the call.
    pub fn shadowing_candidates(&self, method: &Ident) -> Vec<ShadowingCandidate> {
        let mut candidates = Vec::new();
        for (path, outline) in &self.files {
            let is_unmarked = |block: &&ImplOrTrait| block.ty.is_empty() && !block.uncertain;
            for definition in outline.blocks.iter().filter(is_unmarked) {
                let found = (definition.methods.iter()).find(|own| *method == own.name);
                let (Some(own), Some(of_trait)) =
                    (found.and_then(|own| own.depth), &definition.of_trait)
                else {
                    continue;
                };
                let caller = file_of(method.span()).or_else(|| file_of(Span::call_site()));
                let may_see = |(file, outline): &(PathBuf, FileOutline)| {
                    Some(file) == caller.as_ref()
                        && (file == path || outline.has_glob || outline.names.contains(of_trait))
                };
                if self.files.iter().any(may_see) {
                    candidates.extend(self.holders(of_trait).map(|(ty, depth)| {
                        ShadowingCandidate {
                            of_trait: of_trait.clone(),
                            ty: ty.to_owned(),
                            depth: depth + own,
                        }
                    }));
                }
            }
        }
        candidates
    }

    /// The types that have the trait `name`, each with the references before it.
    fn holders<'s>(&'s self, name: &'s str) -> impl Iterator<Item = (&'s str, usize)> {
        let is_impl = move |block: &&ImplOrTrait| {
            !block.ty.is_empty() && block.of_trait.as_deref() == Some(name)
        };
        let earlier = |name: &'s str| {
            (self.synonyms()).filter_map(move |(from, to)| (to == name).then_some(from))
        };
        self.blocks().filter(is_impl).flat_map(move |block| {
            (self.meanings(block, &block.ty).into_iter())
                .flat_map(move |ty| reachable(ty, earlier))
                .map(|ty| (ty, block.depth))
        })
    }
}
