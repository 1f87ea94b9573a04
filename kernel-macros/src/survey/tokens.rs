//! Turns a source file into tokens that `syn` can parse.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// The name that replaces a metavariable such as `$ty`.
pub const METAVARIABLE: &str = "__metavariable";
/// The name that replaces a metavariable in a repetition such as `$($word)*`.
pub const REPEATED: &str = "__repeated";

/// The tokens of `source`, or none if it is not Rust.
///
/// Tokens that a macro lexes have no positions. So the number of the line is written after each
/// `struct`, `enum` and `impl`, which in a comment or a string does no harm.
pub fn lex(source: &str) -> TokenStream {
    let mut text = source.to_owned();
    for keyword in ["struct", "enum", "impl"] {
        let (mut numbered, mut line) = (String::with_capacity(text.len()), 1);
        let mut pieces = text.split(keyword).peekable();
        while let Some(piece) = pieces.next() {
            numbered.push_str(piece);
            line += piece.matches('\n').count();
            let Some(next) = pieces.peek() else { break };
            numbered.push_str(keyword);
            if !piece.ends_with(|c: char| c.is_alphanumeric() || "_$#".contains(c))
                && next.starts_with(|c: char| c.is_whitespace() || c == '<')
            {
                numbered.push_str(&format!(" {line} "));
            }
        }
        text = numbered;
    }
    text.parse().unwrap_or_default()
}

pub fn is_punct(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}

pub fn is_braced(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// The rules of a `macro_rules!` as ordinary syntax: each repetition is written out once, and each
/// metavariable is replaced by `name`.
pub fn without_metavariables(rules: TokenStream, name: &str) -> TokenStream {
    let (mut rules, mut out) = (rules.into_iter(), Vec::new());
    while let Some(token) = rules.next() {
        match token {
            token if is_punct(&token, '$') => match rules.next() {
                Some(TokenTree::Group(repetition)) => {
                    out.extend(without_metavariables(repetition.stream(), REPEATED));
                    rules.find(|token| "*+?".chars().any(|sign| is_punct(token, sign)));
                }
                Some(TokenTree::Ident(word)) if word == "crate" => out.push(word.into()),
                _ => out.push(Ident::new(name, token.span()).into()),
            },
            TokenTree::Group(group) => {
                let inside = without_metavariables(group.stream(), name);
                out.push(Group::new(group.delimiter(), inside).into());
            }
            token => out.push(token),
        }
    }
    out.into_iter().collect()
}
