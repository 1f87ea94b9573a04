//! What one source file declares: its modules, types, traits, impls, imports and calls of macros.

use std::collections::HashSet;

use super::words::words;

/// A struct or an enum.
pub struct Definition {
    pub name: String,
    pub line: usize,
    /// The number of the block that it stands in.
    pub scope: usize,
}

/// A function of an impl or of a trait.
pub struct Method {
    /// Its name, or `$` if a macro fills that in.
    pub name: String,
    /// How many references its `self` has, if it has one.
    pub depth: Option<usize>,
}

/// An `impl` block, or the definition of a trait.
#[derive(Default)]
pub struct Block {
    /// The last segment of its type's path, or one of `[]`, `[;]` and `()`. It is `_` for a type
    /// parameter, `$` for what a macro fills in, and empty in a trait's definition.
    pub ty: String,
    /// How many references come before that.
    pub depth: usize,
    pub of_trait: Option<String>,
    pub line: usize,
    pub scope: usize,
    /// Whether `#[device]` is written above it.
    pub marked: bool,
    /// Whether an attribute or a macro around it may mark it or remove it.
    pub uncertain: bool,
    /// The `macro_rules!` that it stands in.
    pub rules: Option<String>,
    pub methods: Vec<Method>,
}

/// A name that a `use` binds, or `*`.
pub struct Import {
    pub name: String,
    /// The first word of its path.
    pub root: String,
    pub scope: usize,
}

/// A call of a macro.
pub struct Call {
    pub name: String,
    /// The `macro_rules!` that it stands in.
    pub rules: Option<String>,
    pub words: Vec<String>,
}

#[derive(Default)]
pub struct Outline {
    /// The modules that are in files of their own.
    pub modules: Vec<String>,
    /// The files that `#[path]` and `include!` name.
    pub files: Vec<String>,
    pub types: Vec<Definition>,
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
    pub imports: Vec<Import>,
    /// The names of the functions that have `#[device]` above them.
    pub marked_functions: HashSet<String>,
    /// The names of its functions, and all that its imports mention.
    pub names: HashSet<String>,
    /// Whether it imports all of a module that may be this crate's.
    pub has_glob: bool,
    /// Each `use a as b`, as `(a, b)`.
    pub renames: Vec<(String, String)>,
    /// Each `type b = a`, as `(a, b)`.
    pub aliases: Vec<(String, String)>,
}

/// A pair of brackets that is open.
#[derive(Clone, Copy, Default)]
struct Open<'s> {
    scope: usize,
    rules: Option<&'s str>,
    /// The call that it is in.
    call: Option<usize>,
    /// The block whose body it is.
    body_of: Option<usize>,
}

/// Each word with the number of brackets around it. A bracket is outside itself.
fn nested<'s>(words: &[&'s str]) -> impl Iterator<Item = (&'s str, isize)> {
    words.iter().scan(0, |depth, &word| {
        *depth -= isize::from(matches!(word, ">" | ")" | "]"));
        let own = *depth;
        *depth += isize::from(matches!(word, "<" | "(" | "["));
        Some((word, own))
    })
}

/// How many of `words` come before the first of `ends` that is outside all brackets.
fn until(words: &[&str], ends: &[&str]) -> Option<usize> {
    nested(words)
        .take_while(|&(_, depth)| depth >= 0)
        .position(|(word, depth)| depth == 0 && ends.contains(&word))
}

/// The references that the type `words` starts with, and its word as [`Block::ty`] has it.
fn type_of<'s>(words: &[&'s str]) -> Option<(usize, &'s str)> {
    let outside = || nested(words).filter(|&(_, depth)| depth == 0);
    let depth = outside().filter(|&(word, _)| word == "&").count();
    let outside: Vec<&str> = outside().map(|(word, _)| word).collect();
    let word = match outside.strip_suffix(&["<", ">"]).unwrap_or(&outside) {
        [.., "]"] if nested(words).any(|inner| inner == (";", 1)) => "[;]",
        [.., "]"] => "[]",
        [.., ")"] => "()",
        [.., "$", _] => "$",
        other => other.last()?,
    };
    Some((depth, word))
}

/// The impl whose words after `impl` these are.
fn impl_of(words: &[&str]) -> Option<Block> {
    let head: &[&str] = &words[..until(words, &["{", "where"])?];
    let (params, head): (&[&str], &[&str]) = match head {
        ["<", ..] => head.split_at(until(head, &[">"])? + 1),
        _ => (&[], head),
    };
    let (of_trait, ty) = match until(head, &["for"]) {
        Some(at) => (Some(type_of(&head[..at])?.1), &head[at + 1..]),
        None => (None, head),
    };
    let (depth, ty) = type_of(ty)?;
    let is_param = params
        .windows(3)
        .any(|words| matches!(words, ["<" | ",", name, ":" | "," | ">"] if *name == ty));
    Some(Block {
        ty: if is_param { "_" } else { ty }.to_owned(),
        depth,
        of_trait: of_trait.map(str::to_owned),
        ..Block::default()
    })
}

/// The function whose words after `fn` these are.
fn method_of(words: &[&str]) -> Option<Method> {
    let params = &words[until(words, &["("])? + 1..];
    let first = &params[..params.iter().position(|word| [",", ")"].contains(word))?];
    Some(Method {
        name: (*words.first()?).to_owned(),
        depth: first
            .contains(&"self")
            .then(|| usize::from(first.contains(&"&"))),
    })
}

/// Whether the item that follows `before` is marked `#[device]`, and whether it has an attribute
/// that may mark it or remove it.
fn attributes(mut before: &[&str]) -> (bool, bool) {
    const INERT: [&str; 5] = ["allow", "expect", "warn", "deny", "doc"];
    before = before.strip_suffix(&["const"]).unwrap_or(before);
    if let [rest @ .., "pub"] | [rest @ .., "pub", "(", _, ")"] = before {
        before = rest;
    }
    let (mut marked, mut uncertain) = (false, false);
    while let [.., "]"] = before
        && let Some(start) = before.iter().rposition(|&word| word == "#")
        && let ["#", "[", name, ..] = before[start..]
    {
        marked |= before.ends_with(&["device", "]"]);
        uncertain |= !INERT.contains(&name);
        before = &before[..start];
    }
    (marked, uncertain)
}

/// The module whose list in a `use` is still open after `words`.
fn enclosing<'s>(words: &[&'s str]) -> Option<&'s str> {
    let mut depth: isize = 0;
    let open = words.iter().rposition(|&word| {
        depth += isize::from(word == "}") - isize::from(word == "{");
        depth < 0
    })?;
    words.get(open.checked_sub(2)?).copied()
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let (words, lines): (Vec<&str>, Vec<usize>) = words(source).into_iter().unzip();
        let mut outline = Self::default();
        let (mut open, mut next_body) = (Vec::new(), None);
        for (at, &line) in lines.iter().enumerate() {
            let around: Open<'_> = open.last().copied().unwrap_or_default();
            let (before, rest) = words.split_at(at);
            if let Some(call) = around.call {
                outline.calls[call].words.push(rest[0].to_owned());
            }
            match rest {
                [bracket @ ("{" | "(" | "["), ..] => open.push(Open {
                    scope: at + 1,
                    body_of: next_body.take_if(|_| *bracket == "{"),
                    ..outline.enter(before, around)
                }),
                ["}" | ")" | "]", ..] => drop(open.pop()),
                ["struct" | "enum", name, ..] => outline.types.push(Definition {
                    name: (*name).to_owned(),
                    line,
                    scope: around.scope,
                }),
                ["fn", name, ..] => {
                    outline.names.insert((*name).to_owned());
                    if attributes(before).0 {
                        outline.marked_functions.insert((*name).to_owned());
                    }
                    if let Some(block) = around.body_of {
                        outline.blocks[block].methods.extend(method_of(&rest[1..]));
                    }
                }
                ["impl" | "trait", ..] => {
                    next_body = outline.block(before, rest, line, around).or(next_body)
                }
                _ => outline.declare(rest, around.scope),
            }
        }
        outline
    }

    /// What holds inside the bracket that follows `before`.
    fn enter<'s>(&mut self, before: &[&'s str], mut around: Open<'s>) -> Open<'s> {
        match *before {
            [.., "macro_rules", "!", name] => around.rules = Some(name),
            [.., name, "!"] => {
                around.call = Some(self.calls.len());
                self.calls.push(Call {
                    name: name.to_owned(),
                    rules: around.rules.map(str::to_owned),
                    words: Vec::new(),
                });
            }
            _ => {}
        }
        around
    }

    /// Notes the impl or the trait that `rest` starts with, and gives its position.
    fn block(
        &mut self,
        before: &[&str],
        rest: &[&str],
        line: usize,
        around: Open<'_>,
    ) -> Option<usize> {
        let head = match (before, rest) {
            (_, ["trait", name, ..]) => Block {
                of_trait: Some((*name).to_owned()),
                ..Block::default()
            },
            // After any other word, `impl` starts a type.
            ([] | [.., "{" | "}" | ";" | "]" | "*" | "+"] | [.., "$" | "!" | "=>", "("], _) => {
                impl_of(&rest[1..])?
            }
            _ => return None,
        };
        let (marked, uncertain) = attributes(before);
        self.blocks.push(Block {
            line,
            scope: around.scope,
            marked,
            uncertain: uncertain || around.call.is_some() || before.last() == Some(&"*"),
            rules: around.rules.map(str::to_owned),
            ..head
        });
        Some(self.blocks.len() - 1)
    }

    /// Notes the module, the file, the alias or the import that `words` starts with.
    fn declare(&mut self, words: &[&str], scope: usize) {
        match words {
            ["mod", name, ";", ..] => self.modules.push((*name).to_owned()),
            ["path", "=", file, ..] | ["include", "!", "(", file, ..]
                if file.ends_with(".rs\"") =>
            {
                self.files.push(file.trim_matches('"').to_owned());
            }
            ["type", name, ..] => {
                let item = &words[..until(words, &[";"]).unwrap_or(0)];
                let target = until(item, &["="]).and_then(|at| type_of(&item[at + 1..]));
                self.aliases
                    .extend(target.map(|(_, ty)| (ty.to_owned(), (*name).to_owned())));
            }
            ["use", rest @ ..] => self.import(rest, scope),
            _ => {}
        }
    }

    /// Notes the names in the words that follow `use`.
    fn import(&mut self, words: &[&str], scope: usize) {
        let len = words
            .iter()
            .take_while(|&&word| word != ";" && word != "<")
            .count();
        let words = &words[..len];
        self.has_glob |= words.contains(&"*") && !matches!(words[0], "lanefold" | "std" | "core");
        self.names.extend(words.iter().map(|&word| word.to_owned()));
        let root = words.iter().find(|&&word| word != "::");
        for at in 0..len {
            let name = match words[at..] {
                ["self"] | ["self", "," | "}", ..] => enclosing(&words[..at]),
                ["}" | ",", ..] => None,
                [name] | [name, "," | "}", ..] => Some(name),
                _ => None,
            };
            self.imports
                .extend(name.zip(root).map(|(name, root)| Import {
                    name: name.to_owned(),
                    root: (*root).to_owned(),
                    scope,
                }));
        }
        for window in words.windows(3) {
            if let [from, "as", to] = *window {
                self.renames.push((from.to_owned(), to.to_owned()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_have_their_types_marks_and_methods() {
        let outline = Outline::of(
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
            let methods = block
                .methods
                .iter()
                .map(|m| format!(" {} {:?}", m.name, m.depth));
            format!(
                "{}{} {:?} {} {} {:?}{}",
                "&".repeat(block.depth),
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
                r#"P None false false None max Some(0)"#,
                r#"&P Some("Tr") false false None get None"#,
                r#"P None true true None a Some(1)"#,
                r#"[] Some("Tr") false true None"#,
                r#"[;] Some("Tr") false true None"#,
                r#"$ None false false Some("many") $ Some(0)"#,
                r#" Some("Tr") true true None b Some(1)"#,
                r#"&_ Some("Tr") false false None"#,
            ]
        );
    }

    #[test]
    fn imports_bind_their_last_names() {
        let outline = Outline::of("use ::std::{fmt::{a::{B}, self}, hash::Hash as H}; use c::*;");
        let found: Vec<_> = (outline.imports.iter())
            .map(|import| format!("{} {}", import.root, import.name))
            .collect();
        assert_eq!(found, ["std B", "std fmt", "std H", "c *"]);
    }

    #[test]
    fn other_files_and_other_names_are_noted() {
        let outline = Outline::of(
            r#"mod m; #[path = "a/b.rs"] mod n; include!("c.rs"); use E::{A as B, C}; type Q<T> = m::P<[T; 1]>;"#,
        );
        assert_eq!(outline.modules, ["m", "n"]);
        assert_eq!(outline.files, ["a/b.rs", "c.rs"]);
        assert_eq!(outline.renames, [("A".to_owned(), "B".to_owned())]);
        assert_eq!(outline.aliases, [("P".to_owned(), "Q".to_owned())]);
    }
}
