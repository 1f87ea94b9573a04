//! A kernel's parameters.

use proc_macro2::Span;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Attribute, Error, FnArg, Ident, Pat, Type};

use crate::function::take_attribute;
use crate::passing::{Classifier, Passing, inside};

pub struct KernelParam {
    pub attributes: Vec<Attribute>,
    pub pattern: Pat,
    /// Its name in the host's function.
    pub name: Ident,
    /// Its name in plans and errors.
    pub label: String,
    /// Its type in the kernel.
    pub inside: Type,
    pub passing: Passing,
    pub is_specialized: bool,
}

impl KernelParam {
    pub fn new(
        classifier: &mut Classifier<'_>,
        position: usize,
        input: &FnArg,
    ) -> syn::Result<Self> {
        let FnArg::Typed(syn::PatType { attrs, pat, ty, .. }) = input else {
            return Err(Error::new_spanned(
                input,
                "a kernel cannot take `self`; make it a free function",
            ));
        };
        let mut attributes = attrs.clone();
        let specialize = take_attribute(&mut attributes, "specialize");
        let passing = classifier.passing(ty)?;
        if let (Some(attribute), Passing::Memory { .. }) = (&specialize, &passing) {
            return Err(Error::new_spanned(
                attribute,
                "`#[specialize]` goes on a value, not on memory",
            ));
        }
        // Lints leave this name alone, since the user's own is linted in the body.
        let name = match &**pat {
            Pat::Ident(name) => {
                let mut name = name.ident.clone();
                name.set_span(match passing {
                    // If the type cannot be passed, rustc then merges its error here with that of the type.
                    Passing::Named(_) => syn::spanned::Spanned::span(ty),
                    _ => name.span().resolved_at(Span::mixed_site()),
                });
                name
            }
            _ => format_ident!("argument{position}", span = Span::mixed_site()),
        };
        Ok(Self {
            attributes,
            pattern: (**pat).clone(),
            label: name.unraw().to_string(),
            name,
            inside: inside(ty),
            passing,
            is_specialized: specialize.is_some(),
        })
    }
}
