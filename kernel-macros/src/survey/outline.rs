//! What one source file declares: its modules, types, impls, functions and imports.

use std::collections::HashSet;

use super::words::words;

/// Attributes that neither mark an impl nor remove it.
const INERT: [&str; 5] = ["allow", "expect", "warn", "deny", "doc"];

/// A struct or an enum.
pub struct Definition {
    pub name: String,
    pub line: usize,
    /// The number of the block that it stands in.
    pub scope: usize,
}

/// An `impl` block.
pub struct Impl {
    /// The last segments of the paths of its type and of its trait.
    pub ty: String,
    pub of_trait: Option<String>,
    pub scope: usize,
    /// Whether no attribute or macro can have marked it `#[device]`.
    pub unmarked: bool,
    pub methods: Vec<String>,
}

#[derive(Default)]
pub struct Outline {
    /// The modules that are in files of their own.
    pub modules: Vec<String>,
    pub types: Vec<Definition>,
    pub impls: Vec<Impl>,
    /// The names of its functions, and all that its imports mention.
    pub names: HashSet<String>,
    /// Each `use a as b`, as `(a, b)`.
    pub renames: Vec<(String, String)>,
}

/// A pair of brackets that is open.
#[derive(Clone, Copy, Default)]
struct Open {
    scope: usize,
    in_macro: bool,
    /// The impl whose body it is.
    body_of: Option<usize>,
}

/// The type and the trait in the words between `impl` and its body.
fn head(words: &[&str]) -> Option<(String, Option<String>)> {
    let (mut depth, mut last, mut of_trait): (usize, Option<&str>, Option<&str>) = (0, None, None);
    for &word in words {
        match word {
            "<" | "(" | "[" => depth += 1,
            ">" | ")" | "]" => depth = depth.checked_sub(1)?,
            _ if depth > 0 => {}
            "{" | "where" => return Some((last?.to_owned(), of_trait.map(str::to_owned))),
            "for" => of_trait = last.take(),
            _ => last = Some(word),
        }
    }
    None
}

/// Whether the item that follows `before` has only attributes that change nothing.
fn is_bare(mut before: &[&str]) -> bool {
    while let [.., "]"] = before {
        let Some(start) = before.iter().rposition(|&word: &&str| word == "#") else {
            return false;
        };
        match before[start..] {
            ["#", "[", name, ..] if INERT.contains(&name) => before = &before[..start],
            ["#", "!", ..] => break,
            _ => return false,
        }
    }
    true
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let (words, lines): (Vec<&str>, Vec<usize>) = words(source).into_iter().unzip();
        let mut outline: Self = Self::default();
        let (mut open, mut next_body): (Vec<Open>, Option<usize>) = (Vec::new(), None);
        for (at, &line) in lines.iter().enumerate() {
            let around: Open = open.last().copied().unwrap_or_default();
            match words.split_at(at) {
                (before, [bracket @ ("{" | "(" | "["), ..]) => open.push(Open {
                    scope: at + 1,
                    in_macro: around.in_macro
                        || matches!(before, [.., "!"] | [.., "macro_rules", "!", _]),
                    body_of: next_body.take_if(|_: &mut usize| *bracket == "{"),
                }),
                (_, ["}" | ")" | "]", ..]) => drop(open.pop()),
                (_, ["mod", name, ";", ..]) => outline.modules.push((*name).to_owned()),
                (_, ["struct" | "enum", name, ..]) => outline.types.push(Definition {
                    name: (*name).to_owned(),
                    line,
                    scope: around.scope,
                }),
                (_, ["fn", name, ..]) => {
                    outline.names.insert((*name).to_owned());
                    if let Some(position) = around.body_of {
                        outline.impls[position].methods.push((*name).to_owned());
                    }
                }
                (_, ["use", rest @ ..]) => outline.import(rest),
                (before @ ([] | [.., "{" | "}" | ";" | "]"]), ["impl", rest @ ..]) => {
                    if let Some((ty, of_trait)) = head(rest) {
                        next_body = Some(outline.impls.len());
                        outline.impls.push(Impl {
                            ty,
                            of_trait,
                            scope: around.scope,
                            unmarked: !around.in_macro && is_bare(before),
                            methods: Vec::new(),
                        });
                    }
                }
                _ => {}
            }
        }
        outline
    }

    /// Notes the names in the words that follow `use`.
    fn import(&mut self, words: &[&str]) {
        let len: usize = words
            .iter()
            .take_while(|&&word: &&&str| word != ";" && word != "<")
            .count();
        self.names
            .extend(words[..len].iter().map(|&word: &&str| word.to_owned()));
        for window in words[..len].windows(3) {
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
    fn only_impls_that_nothing_can_have_marked_are_unmarked() {
        let outline = Outline::of(
            "#![allow(x)] impl<F: Fn() -> u8> a::P<F> where F: Copy { fn max(self) { fn inner() {} } }
            #[allow(y)] impl<'a> Tr<u8> for &'a P { const N: [u8; 1] = [1]; fn get() -> impl Q {} }
            #[gpu::device] #[allow(z)] impl P { fn a() {} }
            #[cfg(test)] impl P { fn b() {} }
            mark! { impl P { fn c() {} } }
            mod m; use E::{A as B, C};",
        );
        let found = outline.impls.iter().map(|found| {
            format!(
                "{} {:?} {} {:?}",
                found.ty, found.of_trait, found.unmarked, found.methods
            )
        });
        assert_eq!(
            found.collect::<Vec<_>>(),
            [
                r#"P None true ["max"]"#,
                r#"P Some("Tr") true ["get"]"#,
                r#"P None false ["a"]"#,
                r#"P None false ["b"]"#,
                r#"P None false ["c"]"#,
            ]
        );
        assert_eq!(outline.renames, [("A".to_owned(), "B".to_owned())]);
        assert_eq!(outline.modules, ["m"]);
    }
}
