//! Finds a type's impls and their methods.

use syn::Ident;
use syn::ext::IdentExt;

use super::outline::{FileOutline, ImplOrTrait, MacroCall, TypeDefinition};
use super::{CrateSurvey, file_of};

/// `start`, and all that `next` leads to from it.
fn reachable<'s, I: Iterator<Item = &'s str>>(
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

    /// `name`, and each other name that a `type` or a `use` gives to a type of that name.
    fn names_of<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
        reachable(name, |name| {
            (self.synonyms()).filter_map(move |(from, to)| (from == name).then_some(to))
        })
    }

    /// The type that is defined as `name`, and its file.
    fn definition(&self, name: &Ident) -> Option<(&FileOutline, &TypeDefinition)> {
        let (wanted, file) = (name.unraw().to_string(), file_of(name.span())?);
        let (_, outline) = self.files.iter().find(|(path, _)| *path == file)?;
        let is_here = |definition: &&TypeDefinition| {
            definition.name == wanted && definition.line == name.span().unwrap().line()
        };
        Some((outline, outline.types.iter().find(is_here)?))
    }

    /// The impls of the type that is defined as `name`. Of several types with one name, each gets
    /// only the impls that stand beside it.
    fn impls_of(&self, name: &Ident) -> Vec<&ImplOrTrait> {
        let types = self.outlines().flat_map(|outline| &outline.types);
        let alone = types.filter(|other| name.unraw() == other.name).count() <= 1;
        let definition = self.definition(name);
        let is_beside = |block: &ImplOrTrait| {
            definition.is_some_and(|(outline, definition)| {
                block.scope == definition.scope
                    && (outline.blocks.iter()).any(|own| std::ptr::eq(own, block))
            })
        };
        (self
            .impls_for(name)
            .filter(|block| alone || is_beside(block)))
        .collect()
    }

    /// The inherent methods of the type `name` that may have no companion functions.
    pub fn unmarked_methods(&self, name: &Ident) -> Vec<&str> {
        let is_unmarked = |block: &&ImplOrTrait| block.of_trait.is_none() && !block.marked;
        let mut unmarked = Vec::new();
        for block in self.impls_of(name).into_iter().filter(is_unmarked) {
            let methods = block.methods.iter().filter(|method| method.takes_self);
            unmarked.extend(methods.flat_map(|method| self.meanings(block, &method.name)));
        }
        unmarked.sort_unstable();
        unmarked.dedup();
        unmarked
    }

    /// The impls of every type that may be called `name`.
    fn impls_for(&self, name: &Ident) -> impl Iterator<Item = &ImplOrTrait> {
        let name = name.unraw().to_string();
        let names: Vec<String> = self
            .names_of(&name)
            .into_iter()
            .map(str::to_owned)
            .collect();
        self.blocks().filter(move |block| {
            (self.meanings(block, &block.ty).iter()).any(|ty| names.iter().any(|name| name == ty))
        })
    }

    /// Whether a type called `name` may have an impl of the trait `of_trait`.
    pub fn implements(&self, name: &Ident, of_trait: &str) -> bool {
        self.impls_for(name).any(|block| {
            (block.of_trait.iter()).any(|own| self.meanings(block, own).contains(&of_trait))
        })
    }

    /// Whether a type called `name` may have an inherent function `method` that is generic.
    pub fn has_generic_method(&self, name: &Ident, method: &str) -> bool {
        let mut inherent = self
            .impls_for(name)
            .filter(|block| block.of_trait.is_none());
        inherent.any(|block| {
            (block.methods.iter())
                .any(|own| own.is_generic && self.meanings(block, &own.name).contains(&method))
        })
    }

    /// The methods that are not generic, of the marked traits called `name`.
    pub fn methods_of_trait(&self, name: &str) -> impl Iterator<Item = &str> {
        let defines = move |block: &&ImplOrTrait| {
            block.ty.is_empty() && block.marked && block.of_trait.as_deref() == Some(name)
        };
        (self.blocks().filter(defines))
            .flat_map(|block| &block.methods)
            .filter(|method| method.takes_self && !method.is_generic && method.name != "$")
            .map(|method| method.name.as_str())
    }

    /// The same of each trait that has an impl for a type called `name`, or a blanket impl.
    pub fn methods_from_marked_traits(&self, name: &Ident) -> impl Iterator<Item = &str> {
        (self.impls_for(name))
            .chain(self.blocks().filter(|block| block.ty == "_"))
            .filter_map(|block| block.of_trait.as_deref())
            .flat_map(|of_trait| self.methods_of_trait(of_trait))
    }

    /// Whether a trait or an impl of the crate may have a method of this name.
    pub fn defines_method(&self, name: &Ident) -> bool {
        let name = name.to_string();
        self.blocks()
            .any(|block| (block.methods.iter()).any(|own| own.name == name || own.name == "$"))
    }

    /// Whether the crate has a `type` of this name.
    pub fn is_alias(&self, name: &Ident) -> bool {
        (self.outlines().flat_map(|outline| &outline.aliases)).any(|(_, alias)| name == alias)
    }

    /// Whether the type that is defined as `name` derives `Clone`, or has one that only copies.
    pub fn clones_by_field(&self, name: &Ident) -> bool {
        let is_clone = |block: &&ImplOrTrait| block.of_trait.as_deref() == Some("Clone");
        let own: Vec<_> = self.impls_of(name).into_iter().filter(is_clone).collect();
        match own[..] {
            [] => (self.definition(name)).is_some_and(|(_, definition)| definition.derives_clone),
            _ => (own.iter()).all(|block| matches!(&block.methods[..], [only] if only.gives_self)),
        }
    }
}
