//! What one source file declares: its modules, types, traits, impls, imports and calls of macros.
//! `parse` fills it in.

use std::collections::HashSet;
use std::path::PathBuf;

/// A struct or an enum.
pub struct TypeDefinition {
    pub name: String,
    pub line: usize,
    /// The number of the block that it stands in.
    pub scope: usize,
    pub derives_clone: bool,
}

/// A function of an impl or of a trait.
pub struct MethodHeader {
    /// Its name, or `$` if a macro fills that in.
    pub name: String,
    pub takes_self: bool,
    /// Whether it has a type or a constant as a parameter.
    pub is_generic: bool,
    /// Whether it is a `clone` whose whole body is `*self`.
    pub gives_self: bool,
}

/// An `impl` block, or the definition of a trait.
#[derive(Default)]
pub struct ImplOrTrait {
    /// The last segment of its type's path, after any references, or `[]` if it has none. It is `_` for a type
    /// parameter, `$` for what a macro fills in, and empty in a trait's definition.
    pub ty: String,
    pub of_trait: Option<String>,
    pub line: usize,
    pub scope: usize,
    /// Whether `#[device]` is written above it.
    pub marked: bool,
    /// Whether an attribute or a macro around it may mark it or remove it.
    pub uncertain: bool,
    /// The `macro_rules!` that it stands in.
    pub rules: Option<String>,
    pub methods: Vec<MethodHeader>,
}

/// A name that a `use` binds, or `*`.
pub struct Import {
    pub name: String,
    /// The first word of its path.
    pub root: String,
    pub scope: usize,
}

/// A call of a macro.
pub struct MacroCall {
    pub name: String,
    /// The `macro_rules!` that it stands in.
    pub rules: Option<String>,
    pub words: Vec<String>,
}

#[derive(Default)]
pub struct FileOutline {
    /// How many pairs of brackets it has. Each is a scope, and they are numbered in order.
    pub scopes: usize,
    /// The modules that are in files of their own, each below the inline modules around it.
    pub modules: Vec<PathBuf>,
    /// The files that `#[path]` and `include!` name.
    pub files: Vec<PathBuf>,
    pub types: Vec<TypeDefinition>,
    pub blocks: Vec<ImplOrTrait>,
    pub calls: Vec<MacroCall>,
    pub imports: Vec<Import>,
    /// The names of the functions that have `#[device]` above them.
    pub marked_functions: HashSet<String>,
    /// The names of its functions, and all that its imports mention.
    pub names: HashSet<String>,
    /// Each `use a as b`, as `(a, b)`.
    pub renames: Vec<(String, String)>,
    /// Each `type b = a`, as `(a, b)`.
    pub aliases: Vec<(String, String)>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_have_their_types_marks_and_methods() {
        let outline = FileOutline::of(
            "#![allow(x)] impl<F: Fn() -> u8> a::P<F> where F: Copy { fn max(self) { fn inner() {} } }
            #[allow(y)] impl<'a> Tr<u8> for &'a P { const N: [u8; 1] = [1]; fn get() -> impl Q {} }
            #[gpu::device] #[allow(z)] impl P { fn a<G: Fn(u8)>(&mut self, _: &u8) {} }
            #[cfg(test)] impl<T> Tr for [[T; 2]] {}
            mark! { impl<T: Copy, const N: usize> Tr for [T; N] {} }
            macro_rules! many { ($($t:ty)*) => {$(impl $t { fn $name(self, _: &u8) {} })*} }
            #[device] pub(crate) trait Tr<T>: Sized { fn b(self: &Self); }
            impl<A, B: ?Sized> Tr<A> for &B {}",
        );
        let found = outline.blocks.iter().map(|block| {
            let methods = block.methods.iter().map(|m| {
                format!(
                    " {} {:?}",
                    m.name,
                    [m.takes_self, m.is_generic].map(u8::from)
                )
            });
            format!(
                "{} {:?} {} {} {:?}{}",
                block.ty,
                block.of_trait,
                block.marked,
                block.uncertain,
                block.rules,
                methods.collect::<String>()
            )
        });
        assert_eq!(
            found.collect::<Vec<_>>(),
            [
                r#"P None false false None max [1, 0]"#,
                r#"P Some("Tr") false false None get [0, 0]"#,
                r#"P None true true None a [1, 1]"#,
                r#"[] Some("Tr") false true None"#,
                r#"[] Some("Tr") false true None"#,
                r#"$ None false false Some("many") $ [1, 0]"#,
                r#" Some("Tr") true true None b [1, 0]"#,
                r#"_ Some("Tr") false false None"#,
            ]
        );
    }

    #[test]
    fn imports_bind_their_last_names() {
        let outline =
            FileOutline::of("use ::std::{fmt::{a::{B}, self}, hash::Hash as H}; use c::*;");
        let found: Vec<_> = (outline.imports.iter())
            .map(|import| format!("{} {}", import.root, import.name))
            .collect();
        assert_eq!(found, ["std B", "std fmt", "std H", "c *"]);
    }

    #[test]
    fn files_are_found_through_inline_modules_and_macros() {
        let outline = FileOutline::of(
            r#"mod a { pub mod b { mod c; } #[path = "d.rs"] mod e; include!("f.in"); }
            #[path = "g"] mod h { mod i; }
            include!(concat!(env!("CARGO_PKG_NAME"), "/j", ".rs"));"#,
        );
        assert_eq!(outline.modules, ["a/b/c", "a/e", "g/i"].map(PathBuf::from));
        let files = ["a/d.rs", "f.in", "lanefold-macros/j.rs"];
        assert_eq!(outline.files, files.map(PathBuf::from));
    }

    #[test]
    fn other_files_and_other_names_are_noted() {
        let outline = FileOutline::of(
            r#"mod m; #[path = "a/b.rs"] mod n; include!("c.rs"); use E::{A as B, C}; type Q<T> = m::P<[T; 1]>;"#,
        );
        assert_eq!(outline.modules, ["m", "n"].map(PathBuf::from));
        assert_eq!(outline.files, ["a/b.rs", "c.rs"].map(PathBuf::from));
        assert_eq!(outline.renames, [("A".to_owned(), "B".to_owned())]);
        assert_eq!(outline.aliases, [("P".to_owned(), "Q".to_owned())]);
    }
}
