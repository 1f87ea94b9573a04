//! Keeps the precedence of a `macro_rules!` fragment.
//!
//! `$e` arrives in an invisible group, which rustc ignores in a procedural macro's output. With
//! `a + b` for `$e`, the user's `$e * 2` would come back as `a + b * 2`.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::Expr;

/// Puts parentheses around each fragment that could come apart.
pub fn parenthesize(tokens: TokenStream) -> TokenStream {
    changed(tokens.clone()).unwrap_or(tokens)
}

/// The new tokens, if any differ. Groups that are rebuilt lose their spacing.
fn changed(tokens: TokenStream) -> Option<TokenStream> {
    let (mut tokens, mut any): (Vec<TokenTree>, bool) = (tokens.into_iter().collect(), false);
    for at in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[at] else {
            continue;
        };
        let loose =
            group.delimiter() == Delimiter::None && is_loose(&group.stream(), tokens.get(at + 1));
        let (delimiter, inner, span) = match changed(group.stream()) {
            // Lints pass over parentheses that a macro wrote.
            inner if loose => (
                Delimiter::Parenthesis,
                inner.unwrap_or_else(|| group.stream()),
                Span::call_site().located_at(group.span()),
            ),
            Some(inner) => (group.delimiter(), inner, group.span()),
            None => continue,
        };
        let mut rebuilt = Group::new(delimiter, inner);
        rebuilt.set_span(span);
        (tokens[at], any) = (rebuilt.into(), true);
    }
    any.then(|| tokens.into_iter().collect())
}

fn is_loose(fragment: &TokenStream, next: Option<&TokenTree>) -> bool {
    let postfix = match next {
        Some(TokenTree::Punct(punct)) => matches!(punct.as_char(), '.' | '?'),
        Some(TokenTree::Group(group)) => matches!(
            group.delimiter(),
            Delimiter::Bracket | Delimiter::Parenthesis
        ),
        _ => false,
    };
    match syn::parse2::<Expr>(fragment.clone()) {
        Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => true,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::Closure(_)) => postfix,
        _ => false,
    }
}
