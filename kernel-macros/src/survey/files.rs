//! The paths that `include!` and `#[path]` give.

use proc_macro2::TokenTree;
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Token};

use super::tokens::{is_braced, is_punct};

/// The text that a string, `concat!` or `env!` gives.
pub fn text_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        Expr::Macro(syn::ExprMacro { mac, .. }) => {
            let args = mac
                .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
                .ok()?;
            match mac.path.segments.last()?.ident.to_string().as_str() {
                "concat" => args.iter().map(text_of).collect(),
                "env" => std::env::var(text_of(args.first()?)?).ok(),
                _ => None,
            }
        }
        _ => None,
    }
}

/// The `#[path]` of the item whose keyword follows `before`.
pub fn path_attribute(mut before: &[TokenTree]) -> Option<String> {
    while let [rest @ .., last] = before
        && !is_punct(last, ';')
        && !is_braced(last)
    {
        if let TokenTree::Group(attribute) = last
            && let Ok(syn::Meta::NameValue(pair)) = syn::parse2(attribute.stream())
            && pair.path.is_ident("path")
            && let Some(path) = text_of(&pair.value)
        {
            return Some(path);
        }
        before = rest;
    }
    None
}
