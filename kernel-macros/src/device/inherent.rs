//! `#[inherent(Floats)]` on a trait of the library, whose methods stand for std's own on numbers.
//!
//! A user's trait may have a method of the same name, and rustc would find the two companion
//! functions ambiguous. So `Number` gets each companion function as an inherent method, and as a
//! function for paths.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Ident, ItemTrait, Signature, Token, TraitItem, parse_quote};

use super::traits::RenameSelf;
use crate::function::DeviceFunction;
use crate::names::{companion, quiet};

pub(super) fn of_numbers(
    support: &TokenStream,
    families: &Attribute,
    definition: &ItemTrait,
) -> syn::Result<TokenStream> {
    let (own, arguments) = (&definition.ident, definition.generics.split_for_impl().1);
    let mut functions = TokenStream::new();
    for item in &definition.items {
        let TraitItem::Fn(method) = item else {
            continue;
        };
        let (name, mut signature) = (&method.sig.ident, method.sig.clone());
        let generics = &mut signature.generics;
        generics.params.extend(definition.generics.params.clone());
        (generics.make_where_clause().predicates).push(parse_quote!(__Self: #own #arguments));
        RenameSelf.visit_signature_mut(&mut signature);
        let (companion, values) = (
            companion(name),
            method.sig.inputs.iter().map(|_| quote!(#support::any())),
        );
        let body = quote!({ <__Self as #own #arguments>::#companion(#(#values),*).forwarded() });
        let mut declare = |signature: &Signature, name: &Ident| {
            let function = DeviceFunction::new(support, &mut Vec::new(), signature, None)?;
            let head = function.companion_signature(name).0;
            functions.extend(quote!(pub #head #body));
            syn::Result::Ok(())
        };
        if let Some(receiver) = method.sig.receiver() {
            declare(&signature, &companion)?;
            signature.inputs[0] = match receiver.kind {
                syn::ReceiverKind::Reference(..) => parse_quote!(_: &__Self),
                _ => parse_quote!(_: __Self),
            };
        }
        declare(&signature, name)?;
    }
    let (families, quiet): (Punctuated<Ident, Token![,]>, TokenStream) = (
        families.parse_args_with(Punctuated::parse_terminated)?,
        quiet(),
    );
    let of_family = |family: &Ident| quote!(#[doc(hidden)] #quiet impl<__Self> #support::Number<__Self, #support::#family> { #functions });
    Ok(families.iter().map(of_family).collect())
}
