//! What a `#[device]` impl of `Deref` or `DerefMut` needs beside its mirror trait's.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Block, ItemImpl, Type, parse_quote};

use super::head;
use crate::names::unwrapped_type;
use crate::survey::CrateSurvey;

/// The same for a `deref` and a `deref_mut` that differ only in `mut`.
pub(super) fn body_hash(body: &Block) -> u64 {
    fn add(tokens: TokenStream, hasher: &mut DefaultHasher) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => add(group.stream(), hasher),
                TokenTree::Ident(word) if word == "mut" => {}
                TokenTree::Ident(word) if word == "as_mut" => "as_ref".hash(hasher),
                TokenTree::Ident(word) => word.to_string().replace("_mut", "").hash(hasher),
                token => token.to_string().hash(hasher),
            }
        }
    }
    let mut hasher = DefaultHasher::new();
    add(body.to_token_stream(), &mut hasher);
    hasher.finish()
}

/// If `of_trait` is one of the two, the impls that let a kernel index the type and call methods as it
/// would its target.
pub(super) fn forwarding(support: &TokenStream, of_trait: &str, block: &ItemImpl) -> TokenStream {
    let (Some(suffix), Type::Path(ty)) = (
        of_trait.strip_prefix("Deref"),
        unwrapped_type(&block.self_ty),
    ) else {
        return TokenStream::new();
    };
    let mut output = TokenStream::new();
    if suffix.is_empty() {
        let mut lasting = block.clone();
        (lasting.generics.make_where_clause().predicates).push(parse_quote!(Self: 'static));
        let head = head(support, &lasting, Some(&parse_quote!(#support::Newtype)));
        output.extend(quote!(#head { type Own = Self; }));
    }
    // rustc looks no further than a type that has an `Index` of its own.
    let name = &ty.path.segments[ty.path.segments.len() - 1].ident;
    if !CrateSurvey::current().is_some_and(|survey| survey.implements(name, "Index")) {
        let (mirror, mut block) = (format_ident!("DeviceIndex{suffix}"), block.clone());
        let constant = format_ident!(
            "DEVICE_INDEX{}",
            if suffix.is_empty() { "" } else { "_MUT" }
        );
        let target = quote!(<Self as ::core::ops::Deref>::Target);
        block.generics.params.push(parse_quote!(__Index));
        (block.generics.make_where_clause().predicates)
            .push(parse_quote!(#target: #support::#mirror<__Index>));
        let head = head(
            support,
            &block,
            Some(&parse_quote!(#support::#mirror<__Index>)),
        );
        output.extend(quote!(#head { const #constant: #support::Fact = <#target as #support::#mirror<__Index>>::#constant; }));
    }
    output
}
