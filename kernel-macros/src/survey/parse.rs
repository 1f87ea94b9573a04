//! Makes the [`FileOutline`] of a source file.
//!
//! Items may stand in function bodies, in the arguments of macros and in `macro_rules!`, where a
//! parse of the whole file would not look. So this walks the token trees for the keywords that start
//! items, and has `syn` parse only the header of each. No expression is parsed, which keeps it fast.

use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Generics, ItemImpl, ItemType, ItemUse, Receiver, Type, UseTree};

use super::files::{path_attribute, text_of};
use super::outline::{FileOutline, ImplOrTrait, Import, MacroCall, MethodHeader, TypeDefinition};
use super::tokens::{METAVARIABLE, REPEATED, is_braced, is_punct, lex, without_metavariables};
use crate::names::{is_among, unwrapped_type};

/// A file with none of these words, such as a generated table, adds nothing to a survey.
const KEYWORDS: [&str; 9] = [
    "fn", "use", "mod", "impl", "trait", "struct", "enum", "type", "!",
];

/// What encloses a run of tokens.
#[derive(Clone, Copy, Default)]
struct Enclosing<'s> {
    /// The `macro_rules!` that it is in.
    rules: Option<&'s str>,
    /// The call of a macro that it is in.
    call: Option<usize>,
    /// The impl or the trait whose body it is.
    body_of: Option<usize>,
    /// The folder of the inline modules around it.
    folder: Option<&'s Path>,
    /// Whether it is the body of a `#[device]` module.
    is_marked: bool,
}

impl Enclosing<'_> {
    /// The path of a file or a folder that is named here.
    fn below(&self, name: String) -> PathBuf {
        self.folder.unwrap_or(Path::new("")).join(name)
    }
}

/// What the attributes of an item say. See [`ImplOrTrait`].
#[derive(Clone, Copy, Default)]
struct Marks {
    marked: bool,
    uncertain: bool,
    derives_clone: bool,
}

/// A name as the outline has it: `$` if a macro fills it in.
fn name_of(name: &Ident) -> String {
    match name.unraw().to_string() {
        name if name == METAVARIABLE || name == REPEATED => "$".to_owned(),
        name => name,
    }
}

/// The word for `ty`, as [`ImplOrTrait::ty`] has it.
fn type_of(ty: &Type) -> Option<String> {
    Some(match unwrapped_type(ty) {
        Type::Reference(to) => type_of(&to.elem)?,
        Type::Path(ty) => name_of(&ty.path.segments.last()?.ident),
        _ => "[]".to_owned(),
    })
}

/// Whether an attribute derives `Clone`, also under `cfg_attr`.
fn derives_clone(words: &[TokenTree]) -> bool {
    words.windows(2).any(|pair| match pair {
        [TokenTree::Ident(name), TokenTree::Group(list)] => {
            let list: Vec<_> = list.stream().into_iter().collect();
            let is_clone = |word: &TokenTree| word.to_string() == "Clone";
            (name == "derive" && list.iter().any(is_clone))
                || (name == "cfg_attr" && derives_clone(&list))
        }
        _ => false,
    })
}

/// The tokens before the first `;`, `where` or body.
fn header(tokens: &[TokenTree]) -> TokenStream {
    let ends = |token: &TokenTree| {
        is_punct(token, ';')
            || is_braced(token)
            || matches!(token, TokenTree::Ident(word) if word == "where")
    };
    let mut depth = 0;
    let inside = |&(at, token): &(usize, &TokenTree)| {
        // Braces between angle brackets hold a constant. The `>` of `->` closes nothing.
        let closes = is_punct(token, '>') && !(at > 0 && is_punct(&tokens[at - 1], '-'));
        depth += i32::from(is_punct(token, '<')) - i32::from(closes);
        !ends(token) || (depth > 0 && is_braced(token))
    };
    let tokens = tokens.iter().enumerate().take_while(inside);
    tokens.map(|(_, token)| token.clone()).collect()
}

/// The impl with this header.
fn impl_of(header: TokenStream) -> Option<ImplOrTrait> {
    let Ok(item) = syn::parse2::<ItemImpl>(quote!(impl #header {})) else {
        // Metavariables stand for more than names here, so it may be any type that the macro is given.
        let text = header.to_string();
        let is_filled_in = text.contains(METAVARIABLE) || text.contains(REPEATED);
        return is_filled_in.then(|| ImplOrTrait {
            ty: "$".to_owned(),
            ..ImplOrTrait::default()
        });
    };
    let ty = type_of(&item.self_ty)?;
    let is_param = item.generics.type_params().any(|param| param.ident == ty);
    let of_trait = item
        .trait_
        .as_ref()
        .and_then(|(path, _)| path.segments.last());
    Some(ImplOrTrait {
        ty: if is_param { "_".to_owned() } else { ty },
        of_trait: of_trait.map(|last| name_of(&last.ident)),
        ..ImplOrTrait::default()
    })
}

/// Parses what follows `fn`.
fn method(input: ParseStream<'_>) -> syn::Result<MethodHeader> {
    let name = name_of(&input.parse()?);
    let generics: Generics = input.parse()?;
    let params;
    syn::parenthesized!(params in input);
    params.call(syn::Attribute::parse_outer)?;
    let takes_self = params.parse::<Receiver>().is_ok();
    let rest = params.parse::<TokenStream>()?.to_string();
    input.parse::<TokenStream>()?;
    Ok(MethodHeader {
        name,
        takes_self,
        is_generic: generics.params.len() > generics.lifetimes().count()
            || rest
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| word == "impl"),
        gives_self: false,
    })
}

/// The marks of the item whose keyword follows `before`, or `None` if no item can start there.
fn marks(mut before: &[TokenTree]) -> Option<Marks> {
    use TokenTree::{Group, Ident};
    let mut marks = Marks::default();
    loop {
        before = match before {
            [rest @ .., Ident(word)]
                if is_among(word, "pub const unsafe") || word == METAVARIABLE =>
            {
                rest
            }
            [rest @ .., Ident(word), Group(_)] if word == "pub" => rest,
            [rest @ .., Ident(word)] if word == REPEATED => {
                marks.uncertain = true;
                rest
            }
            [rest @ .., hash, Group(attribute)] if is_punct(hash, '#') => {
                let words: Vec<_> = attribute.stream().into_iter().collect();
                let is_inert = |first| is_among(first, "allow expect warn deny doc");
                marks.marked |= matches!(words.last(), Some(Ident(last)) if last == "device");
                marks.derives_clone |= derives_clone(&words);
                marks.uncertain |= !words.first().is_some_and(is_inert);
                rest
            }
            [] | [.., Group(_)] => return Some(marks),
            [.., last] => return is_punct(last, ';').then_some(marks),
        };
    }
}

/// The line that [`lex`] wrote at the start of `tokens`, and the tokens after it.
fn line_of(tokens: &[TokenTree]) -> (usize, &[TokenTree]) {
    match tokens {
        [TokenTree::Literal(line), rest @ ..] => (line.to_string().parse().unwrap_or(0), rest),
        _ => (0, tokens),
    }
}

impl FileOutline {
    pub fn of(source: &str) -> Self {
        let mut outline = Self::default();
        if KEYWORDS.iter().any(|keyword| source.contains(keyword)) {
            outline.walk(lex(source), Enclosing::default());
        }
        outline
    }

    fn walk(&mut self, tokens: TokenStream, around: Enclosing<'_>) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        self.scopes += 1;
        let (scope, mut next_body) = (self.scopes, None);
        for (at, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..at], &tokens[at + 1..]);
            match token {
                TokenTree::Group(group) => {
                    // Braces in generic arguments are followed by `>` or `,`, and a body is not.
                    let is_argument = after.first().is_some_and(|next| {
                        is_punct(next, '>') || (is_punct(next, ',') && around.call.is_none())
                    });
                    let body_of = next_body
                        .take_if(|_| group.delimiter() == Delimiter::Brace && !is_argument);
                    let is_marked = matches!(before, [earlier @ .., TokenTree::Ident(word), _]
                        if word == "mod" && (around.is_marked || marks(earlier).is_some_and(|it| it.marked)));
                    self.enter(
                        group,
                        before,
                        Enclosing {
                            body_of,
                            is_marked,
                            ..around
                        },
                    );
                }
                TokenTree::Ident(word) => {
                    let word = word.to_string();
                    if word == "impl" || word == "trait" {
                        next_body = self
                            .block(&word, before, after, scope, around)
                            .or(next_body);
                    } else {
                        self.declare(&word, before, after, scope, around);
                    }
                    if let Some(call) = around.call {
                        self.calls[call].words.push(word);
                    }
                }
                _ => {}
            }
        }
    }

    /// Walks a group, which may be the rules of a macro or the arguments of one.
    fn enter(&mut self, group: &Group, before: &[TokenTree], around: Enclosing<'_>) {
        match before {
            [.., TokenTree::Ident(keyword), _, TokenTree::Ident(name)]
                if keyword == "macro_rules" =>
            {
                let (name, rules) = (
                    name_of(name),
                    without_metavariables(group.stream(), METAVARIABLE),
                );
                self.walk(
                    rules,
                    Enclosing {
                        rules: Some(&name),
                        ..around
                    },
                );
            }
            [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => {
                if name == "include" {
                    let file = syn::parse2(group.stream()).ok();
                    self.files
                        .extend(file.as_ref().and_then(text_of).map(PathBuf::from));
                }
                let call = Some(self.calls.len());
                self.calls.push(MacroCall {
                    name: name_of(name),
                    rules: around.rules.map(str::to_owned),
                    words: Vec::new(),
                });
                self.walk(group.stream(), Enclosing { call, ..around });
            }
            [rest @ .., TokenTree::Ident(keyword), TokenTree::Ident(name)] if keyword == "mod" => {
                let folder = around.below(path_attribute(rest).unwrap_or_else(|| name_of(name)));
                let folder = Some(folder.as_path());
                self.walk(group.stream(), Enclosing { folder, ..around });
            }
            _ => self.walk(group.stream(), around),
        }
    }

    /// Notes the impl or the trait that starts at `keyword`, and gives its position.
    fn block(
        &mut self,
        keyword: &str,
        before: &[TokenTree],
        after: &[TokenTree],
        scope: usize,
        around: Enclosing<'_>,
    ) -> Option<usize> {
        let (line, after) = line_of(after);
        let (head, marks) = match (keyword, after) {
            ("trait", [TokenTree::Ident(name), ..]) => (
                ImplOrTrait {
                    of_trait: Some(name_of(name)),
                    ..ImplOrTrait::default()
                },
                marks(before).unwrap_or_default(),
            ),
            // Where no item can start, `impl` starts a type.
            ("impl", _) if let Some(marks) = marks(before) => (impl_of(header(after))?, marks),
            _ => return None,
        };
        self.blocks.push(ImplOrTrait {
            line,
            scope,
            marked: marks.marked || around.is_marked,
            uncertain: marks.uncertain || around.is_marked || around.call.is_some(),
            rules: around.rules.map(str::to_owned),
            ..head
        });
        Some(self.blocks.len() - 1)
    }

    /// Notes any other item that starts at `keyword`.
    fn declare(
        &mut self,
        keyword: &str,
        before: &[TokenTree],
        after: &[TokenTree],
        scope: usize,
        around: Enclosing<'_>,
    ) {
        match (keyword, after) {
            ("struct" | "enum", _) if let (line, [TokenTree::Ident(name), ..]) = line_of(after) => {
                self.types.push(TypeDefinition {
                    name: name_of(name),
                    line,
                    scope,
                    derives_clone: marks(before).is_some_and(|marks| marks.derives_clone),
                });
            }
            ("fn", [TokenTree::Ident(name), ..]) => {
                self.names.insert(name_of(name));
                if marks(before).is_some_and(|marks| marks.marked || around.is_marked) {
                    self.marked_functions.insert(name_of(name));
                }
                if let Some(block) = around.body_of
                    && let Ok(mut method) = method.parse2(header(after))
                {
                    let is_copy =
                        |body: &TokenTree| body.to_string().replace([' ', '\n'], "") == "{*self}";
                    method.gives_self = method.name == "clone"
                        && after
                            .iter()
                            .find(|token| is_braced(token))
                            .is_some_and(is_copy);
                    self.blocks[block].methods.push(method);
                }
            }
            ("mod", [TokenTree::Ident(name), end, ..]) if is_punct(end, ';') => {
                self.modules.push(around.below(name_of(name)))
            }
            ("path", [equals, file, ..]) if is_punct(equals, '=') => {
                let name = syn::parse2::<syn::LitStr>(quote!(#file)).map(|name| name.value());
                let name = name.ok().filter(|name| name.ends_with(".rs"));
                self.files.extend(name.map(|name| around.below(name)));
            }
            ("type", _) => {
                let header = header(after);
                if let Ok(alias) = syn::parse2::<ItemType>(quote!(type #header;))
                    && let Some(ty) = type_of(&alias.ty)
                {
                    self.aliases.push((ty, name_of(&alias.ident)));
                }
            }
            ("use", _) => {
                let tree = after.iter().take_while(|token| !is_punct(token, ';'));
                if let Ok(item) = syn::parse2::<ItemUse>(quote!(use #(#tree)*;)) {
                    self.import(&item.tree, &[], scope);
                }
            }
            _ => {}
        }
    }

    /// Notes the names in the part of a `use` that follows `path`.
    fn import(&mut self, tree: &UseTree, path: &[String], scope: usize) {
        let (from, name) = match tree {
            UseTree::Path(step) => {
                self.names.insert(name_of(&step.ident));
                return self.import(&step.tree, &[path, &[name_of(&step.ident)]].concat(), scope);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.import(tree, path, scope));
            }
            UseTree::Glob(_) => ("*".to_owned(), "*".to_owned()),
            UseTree::Name(last) => match path.last() {
                Some(module) if last.ident == "self" => (module.clone(), module.clone()),
                _ => (name_of(&last.ident), name_of(&last.ident)),
            },
            UseTree::Rename(last) => {
                let names = (name_of(&last.ident), name_of(&last.rename));
                self.renames.push(names.clone());
                names
            }
        };
        let root = path.first().unwrap_or(&from).clone();
        self.names.extend([from, name.clone()]);
        self.imports.push(Import { name, root, scope });
    }
}
