//! Has rustc say which variant a path means, where a `use` may have renamed one to it.
//!
//! A constructor passes through its slot. A pattern cannot, so its scrutinee is matched once more, by a
//! *probe* that binds only the part in question. `lanefold_lang::quote::constructors` has the rest.

use lanefold_tree::{Pattern, PatternPath};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat, Path};

use super::expr::unwrapped;
use super::{Translated, Translator};
use crate::names::{hidden, in_library, is_type};

/// The most fields for which a constructor can pass through a slot as a function.
const MAX_FIELDS: usize = 24;

/// A pattern that binds one struct or variant, and the statement that gives that to its slot.
pub(super) struct VariantProbe {
    pub pattern: TokenStream,
    statement: TokenStream,
}

pub(super) fn last_name(path: &Path) -> String {
    let last = path.segments.last();
    last.map_or_else(String::new, |last| last.ident.unraw().to_string())
}

fn may_be_renamed(path: &Path) -> bool {
    let holder = path.segments.iter().rev().nth(1);
    !(in_library() || path.is_ident("Self") || holder.is_some_and(|holder| is_type(&holder.ident)))
}

/// `value`, which `path` constructs, through its `slot`. A tuple's has `arity` fields.
pub(super) fn constructed(
    slot: &Ident,
    path: &Path,
    arity: Option<usize>,
    value: TokenStream,
) -> TokenStream {
    let (span, matched) = (slot.span(), hidden("matched"));
    match arity {
        _ if !may_be_renamed(path) => quote_spanned!(span=> #slot.constructed(#value)),
        Some(..=MAX_FIELDS) => quote_spanned!(span=> #slot.made_by(#value, #path)),
        _ => quote_spanned!(span=> #slot.matched_by(#value, |#matched| match #matched {
            #path { .. } => true,
            _ => false,
        })),
    }
}

impl Translator<'_> {
    /// The path of a pattern. If `is_choice`, the pattern's type may have other variants to match.
    pub(super) fn pattern_path(
        &mut self,
        path: &Path,
        arity: Option<usize>,
        is_choice: bool,
    ) -> PatternPath {
        let fact = (is_choice && may_be_renamed(path)).then(|| {
            let ((fact, slot), part) = (self.slot(path.span()), hidden("part"));
            let value = quote_spanned!(slot.span()=> #part.__matched());
            self.variant_probes.push(VariantProbe {
                statement: constructed(&slot, path, arity, value),
                pattern: quote!(#part),
            });
            fact
        });
        let name = last_name(path);
        PatternPath { name, fact }
    }

    /// Statements that run the probes of the pattern that has just been translated. `slot` is the one that
    /// the `scrutinee` of `expr` passes through, from the first such pattern on.
    pub(super) fn probe_variants(
        &mut self,
        (expr, scrutinee): (&Expr, &mut TokenStream),
        slot: &mut Option<Ident>,
    ) -> TokenStream {
        if self.variant_probes.is_empty() {
            return TokenStream::new();
        }
        let slot = slot.get_or_insert_with(|| {
            let (span, slot) = (expr.span(), self.slot(expr.span()).1);
            // Only these may have no size. Behind a reference, a pattern could not omit an empty variant.
            *scrutinee = match unwrapped(expr) {
                Expr::Index(_) | Expr::Unary(_) => {
                    quote_spanned!(span=> (*#slot.named(&#scrutinee)))
                }
                _ => quote_spanned!(span=> #slot.coerced(#scrutinee)),
            };
            slot
        });
        let run = |VariantProbe { pattern, statement }| quote!(if let #pattern = *#slot.again() { #statement; });
        self.variant_probes.drain(..).map(run).collect()
    }

    /// The pattern of a parameter or of a `for`. `opening` gets the statements that must start the body.
    pub(super) fn parameter(
        &mut self,
        pattern: &Pat,
        opening: &mut TokenStream,
    ) -> Translated<Pattern> {
        let mut out = self.irrefutable(pattern);
        if !self.variant_probes.is_empty() {
            let whole = hidden(&format!("whole{}", self.facts));
            let (mut value, expr) = (quote!(#whole), Expr::Verbatim(quote!(#whole)));
            let probes = self.probe_variants((&expr, &mut value), &mut None);
            opening.extend(quote!(let #out = #value; #probes));
            out.copy = match pattern {
                Pat::Type(syn::PatType { ty, .. }) => quote!(#whole: #ty),
                _ => quote!(#whole),
            };
        }
        out
    }
}

/// `body`, after the statements `opening` if there are any.
pub(super) fn opened_with(opening: TokenStream, body: TokenStream) -> TokenStream {
    match opening.is_empty() {
        true => body,
        false => quote!({ #opening #body }),
    }
}
