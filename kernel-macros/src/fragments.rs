//! Keeps the precedence of a `macro_rules!` fragment.
//!
//! `$e` arrives in an invisible group, which rustc ignores in a procedural macro's output. With
//! `a + b` for `$e`, the user's `$e * 2` would come back as `a + b * 2`.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::Expr;

/// Puts parentheses around each fragment that could come apart.
pub fn parenthesize(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut output: Vec<TokenTree> = Vec::new();
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = token else {
            output.push(token);
            continue;
        };
        let inner: TokenStream = parenthesize(group.stream());
        let loose: bool = group.delimiter() == Delimiter::None && is_loose(&inner, tokens.peek());
        let mut rebuilt: Group = Group::new(if loose { Delimiter::Parenthesis } else { group.delimiter() }, inner);
        // Lints pass over parentheses that a macro wrote.
        rebuilt.set_span(if loose { Span::call_site().located_at(group.span()) } else { group.span() });
        output.push(rebuilt.into());
    }
    output.into_iter().collect()
}

fn is_loose(fragment: &TokenStream, next: Option<&TokenTree>) -> bool {
    let postfix: bool = match next {
        Some(TokenTree::Punct(punct)) => matches!(punct.as_char(), '.' | '?'),
        Some(TokenTree::Group(group)) => matches!(group.delimiter(), Delimiter::Bracket | Delimiter::Parenthesis),
        _ => false,
    };
    match syn::parse2::<Expr>(fragment.clone()) {
        Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => true,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::Closure(_)) => postfix,
        _ => false,
    }
}
