//! Replaces the paths that a closure captures by the variables that stand for them.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Ident;

/// Where `path` and then `rest` stand, `name` takes the place of `path`.
pub(super) struct Replacement {
    pub path: TokenStream,
    pub rest: TokenStream,
    pub name: Ident,
}

fn spelled(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => "(".to_owned(),
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{".to_owned(),
        token => token.to_string().replace(char::is_whitespace, ""),
    }
}

/// Applies the longest of `replacements` that fits at each place.
pub(super) fn substitute(tokens: TokenStream, replacements: &[Replacement]) -> TokenStream {
    if replacements.is_empty() {
        return tokens;
    }
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let words: Vec<String> = tokens.iter().map(spelled).collect();
    let (mut output, mut at) = (TokenStream::new(), 0);
    while at < tokens.len() {
        let after_dot = at > 0 && words[at - 1] == "." && !(at > 1 && words[at - 2] == ".");
        let length = |replacement: &Replacement| {
            let whole = replacement
                .path
                .clone()
                .into_iter()
                .chain(replacement.rest.clone());
            let whole: Vec<String> = whole.map(|token| spelled(&token)).collect();
            let later = words[at..].strip_prefix(&whole[..])?;
            let ends_in_field = matches!(&whole[..], [.., dot, _] if dot == ".");
            let goes_on = matches!(later, [a, b, ..] if a == ":" && b == ":")
                || (ends_in_field && later.first().is_some_and(|next| next == "("));
            (!after_dot && !goes_on).then_some(whole.len())
        };
        let longest = (replacements.iter())
            .filter_map(|replacement| Some((length(replacement)?, replacement)))
            .max_by_key(|(len, _)| *len);
        let (token, len) = match (longest, &tokens[at]) {
            (Some((_, replacement)), token) => {
                let mut name = replacement.name.clone();
                name.set_span(name.span().located_at(token.span()));
                (name.into(), replacement.path.clone().into_iter().count())
            }
            (None, TokenTree::Group(group)) => {
                let mut replaced =
                    Group::new(group.delimiter(), substitute(group.stream(), replacements));
                replaced.set_span(group.span());
                (replaced.into(), 1)
            }
            (None, token) => (token.clone(), 1),
        };
        output.extend([token]);
        at += len;
    }
    output
}
