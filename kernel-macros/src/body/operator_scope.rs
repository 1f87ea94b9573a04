//! Gives `a.add(b)` the companion function of std's `Add` exactly where the host has that trait in
//! scope.
//!
//! An import cannot depend on that, so a block that calls `add` declares a trait with the companion
//! function. Its impl holds only if a constant, which rustc evaluates in the block's scope, says so.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

use super::Translator;
use crate::names::{companion, operator_of};

impl Translator<'_> {
    /// Notes a call of a method, or of a type's function, by this name.
    pub(super) fn note_call(&mut self, name: &Ident) {
        self.operators.extend(operator_of(&name.to_string()));
    }

    /// `statements`, with the companion functions of the operators that have been called from the
    /// `first` on.
    pub(super) fn with_operator_traits(
        &self,
        first: usize,
        statements: TokenStream,
    ) -> TokenStream {
        let mut called: Vec<&(String, String)> = self.operators[first..].iter().collect();
        called.sort();
        called.dedup();
        if called.is_empty() {
            return statements;
        }
        let (probes, traits): (TokenStream, TokenStream) = called
            .into_iter()
            .map(|(name, method)| operator_trait(self.support, name, method))
            .unzip();
        // The probes must not see these traits.
        quote!(#probes { #traits #statements })
    }
}

/// The probe and the trait for std's trait `name`.
fn operator_trait(support: &TokenStream, name: &str, method: &str) -> (TokenStream, TokenStream) {
    let [std, mirror, own, lacks] =
        ["", "Device", "__StdOperator", "__LACKS_"].map(|prefix| format_ident!("{prefix}{name}"));
    let method = Ident::new(method, Span::call_site());
    let companion = companion(&method);
    let right = Vec::from_iter((!matches!(name, "Neg" | "Not")).then(|| quote!(__R)));
    let (this, output) = match name.ends_with("Assign") {
        true => (quote!(&mut Self), quote!(())),
        false => (
            quote!(Self),
            quote!(<Self as ::core::ops::#std<#(#right)*>>::Output),
        ),
    };
    let unit = right.first().map(|_| quote!(()));
    let value = right.first().map(|_| quote!(#support::any()));
    let probe = quote! {
        const #lacks: bool = #support::lacks_companion(
            &|| (#support::ScopeProbe.#method(#unit), #support::ScopeProbe.#companion(#unit))
        );
    };
    let definition = quote! {
        trait #own<#(#right)*>: ::core::ops::#std<#(#right)*> + ::core::marker::Sized {
            fn #companion(self: #this, #(_: #right)*) -> #support::Quoted<#output, impl #support::Known, false, #this>
            where
                Self: #support::#mirror<#(#right)*>,
            {
                <Self as #support::#method::Method<#(#right)*>>::#companion(self, #value)
            }
        }

        impl<__L: ::core::ops::#std<#(#right)*> + #support::OperatorIsInScope<#lacks>, #(#right)*> #own<#(#right)*> for __L {}
    };
    (probe, definition)
}
