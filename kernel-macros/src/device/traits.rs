//! `#[device]` on a trait, and on an impl of one: of the user's own, or of std's by way of its
//! mirror trait.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, Generics, Ident, ImplItem, ItemImpl, ItemTrait, Path, TraitItem, Type, Visibility,
    parse_quote,
};

use super::inherent::of_numbers;
use super::{Mode, head, method_site, methods, plain_name};
use crate::bounds::{Mirrors, mirror_path};
use crate::function::{DefinitionSite, DeviceFunction, report, take_attribute};
use crate::inherent_methods::beside_impl;
use crate::names::{Mirror, companion, in_library, mirror, quiet, std_name};
use crate::survey::{CrateSurvey, Unmarked};

/// A required item, so that an impl without `#[device]` cannot override a method on the host alone.
/// Its value gives the inherent methods that hide the impl's.
fn marker(support: &TokenStream, value: Option<TokenStream>) -> TokenStream {
    let (value, quiet) = (value.iter(), quiet());
    quote!(#[doc(hidden)] #quiet const IMPL_MUST_BE_MARKED_DEVICE: #support::InherentMethods #(= #value)*;)
}

pub(super) fn trait_impl(
    support: &TokenStream,
    mode: &Mode,
    mut block: ItemImpl,
) -> syn::Result<TokenStream> {
    let foreign = matches!(mode, Mode::Foreign(_));
    let Some((path, _)) = block.trait_.clone() else {
        return Ok(block.into_token_stream());
    };
    let name = std_name(&path, path.segments.len()).unwrap_or_default();
    let carried = |name: &str, method: &str| Mirror {
        name: format_ident!("{name}"),
        method: Some(method.to_owned()),
    };
    let mirror = match name.as_str() {
        "Into" | "TryInto" => None,
        // A bound needs no mirror trait for these, as a value carries the method.
        "Iterator" => Some(carried("DeviceNext", "next")),
        "Deref" => Some(carried("DeviceDeref", "deref")),
        "DerefMut" => Some(carried("DeviceDerefMut", "deref_mut")),
        name => mirror(name),
    };
    let mut output = report(unseen_methods(&block, mirror.as_ref()));
    if let Some(mirror) = mirror {
        output.extend(super::deref::forwarding(support, &name, &block));
        output.extend(mirror_impl(support, &mirror, &path, block, foreign)?);
        return Ok(output);
    }
    let advice = match name.as_str() {
        "Into" => "implement `From` instead",
        "Clone" | "Copy" | "Default" | "Eq" => return Ok(block.into_token_stream()),
        "TryInto" => "implement `TryFrom` instead",
        "IntoIterator" => "give the type a `#[device]` method that returns the iterator",
        "DoubleEndedIterator" | "ExactSizeIterator" | "Extend" | "FromIterator" => {
            "give the type a `#[device]` method instead"
        }
        "Drop" => "nothing is dropped on a device",
        _ => "",
    };
    if !advice.is_empty() {
        return Err(Error::new_spanned(
            path,
            format!("a kernel cannot use a type's own `{name}`; {advice}"),
        ));
    }
    refuse_unmarked(&path, block.impl_token.span)?;
    let inherent = beside_impl(
        support,
        &block,
        &path.segments[path.segments.len() - 1].ident,
    );
    let mut companions = methods(support, &mut block, foreign)?;
    companions.extend((!foreign).then(|| marker(support, Some(inherent))));
    Mirrors(support).visit_generics_mut(&mut block.generics);
    block.items.push(ImplItem::Verbatim(companions));
    block.to_tokens(&mut output);
    Ok(output)
}

/// Refuses the impl of a trait that has no companion functions, as rustc would give an error for
/// each.
fn refuse_unmarked(path: &Path, keyword: Span) -> syn::Result<()> {
    let (Some(place), Some(last)) = (
        CrateSurvey::unmarked_trait(path, keyword),
        path.segments.last(),
    ) else {
        return Ok(());
    };
    let name = &last.ident;
    let message = match place {
        Unmarked::InStd => {
            format!("a kernel cannot use a type's own `{name}`; remove `#[device]` from this impl")
        }
        Unmarked::InThisCrate => format!(
            "the trait `{name}` is not marked `#[device]`; mark it too, or remove the mark from this impl"
        ),
    };
    Err(Error::new_spanned(path, message))
}

/// An error for each item of a trait's impl that may override a method on the host alone.
fn unseen_methods(block: &ItemImpl, mirror: Option<&Mirror>) -> Vec<Error> {
    let required = mirror.and_then(|mirror| mirror.method.as_deref());
    let error = |item: &ImplItem| match (item, required) {
        (ImplItem::Macro(call), _) => Some(Error::new_spanned(
            &call.mac.path,
            "a kernel cannot see the items that a macro writes here; put the macro around the whole `impl`",
        )),
        (ImplItem::Fn(method), Some("next")) if method.sig.ident == "size_hint" => None,
        (ImplItem::Fn(method), Some(required)) if method.sig.ident != required => {
            let name = &method.sig.ident;
            let message = format!(
                "a kernel computes `{name}` as std's default does; remove it, and keep `{required}`"
            );
            Some(Error::new(name.span(), message))
        }
        _ => None,
    };
    block.items.iter().filter_map(error).collect()
}

/// Says which trait `Self::Output` belongs to, as a mirror trait may not have std's trait above it.
struct QualifyOutput(Path);

impl VisitMut for QualifyOutput {
    fn visit_path_mut(&mut self, _: &mut Path) {}

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let path = &self.0;
        match ty.to_token_stream().to_string().replace(' ', "").as_str() {
            "Self::Output" => *ty = parse_quote!(<Self as #path>::Output),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

fn mirror_impl(
    support: &TokenStream,
    mirror: &Mirror,
    path: &Path,
    mut block: ItemImpl,
    foreign: bool,
) -> syn::Result<TokenStream> {
    let last = path.segments.len() - 1;
    let mirror_path = mirror_path(support, &mirror.name, path, last);
    let head = head(support, &block, Some(&mirror_path));
    let mut items = TokenStream::new();
    match &mirror.method {
        None => items = methods(support, &mut block, false)?,
        Some(name) => {
            for item in &mut block.items {
                if let ImplItem::Fn(method) = item
                    && method.sig.ident == name
                {
                    let (mut signature, body) = (method.sig.clone(), &method.block);
                    if name.starts_with("index") {
                        let arguments = &path.segments[last].arguments;
                        QualifyOutput(parse_quote!(::core::ops::Index #arguments))
                            .visit_signature_mut(&mut signature);
                    }
                    let mut function =
                        DeviceFunction::new(support, &mut method.attrs, &signature, Some(body))?;
                    function.is_operator = !in_library();
                    let plain = plain_name(&method.sig.ident);
                    let plain_copy = function.plain_copy(&plain);
                    let plain = plain_copy
                        .is_some()
                        .then(|| quote!(<Self as #mirror_path>::#plain));
                    let definition = function.definition(plain.as_ref());
                    let constant = format_ident!("DEVICE_{}", name.to_uppercase());
                    let conditions = &function.conditions;
                    if name.starts_with("deref") {
                        let hash = super::deref::body_hash(body);
                        items.extend(quote!(const BODY: u64 = #hash;));
                    }
                    items.extend(quote! {
                        #plain_copy
                        #(#conditions)*
                        const #constant: #support::Fact = #support::Fact::Callee(|| #definition);
                    });
                }
            }
        }
    }
    let original = (!foreign).then_some(block);
    Ok(quote!(#original #head { #items }))
}

/// The site of a trait's method. rustc looks into a default's return type only through an impl that
/// is known not to override it, so the plain copy is in a trait of its own, with one blanket impl.
fn default_site(definition: &ItemTrait, function: &DeviceFunction<'_>) -> DefinitionSite {
    let name = &function.signature.ident;
    let mut site = method_site(function.support, &quote!(Self), name, false);
    let Some(plain_copy) = function.plain_copy(&format_ident!("__plain")) else {
        return site;
    };
    let (mut generics, own) = (definition.generics.clone(), &definition.ident);
    Mirrors(function.support).visit_generics_mut(&mut generics);
    let (parameters, arguments, where_clause) = generics.split_for_impl();
    let mut blanket: Generics = parse_quote!(#parameters);
    blanket
        .params
        .push(parse_quote!(__Self: #own #arguments + ?::core::marker::Sized));
    let mut bounds = where_clause.cloned();
    bounds
        .iter_mut()
        .for_each(|bounds| RenameSelf.visit_where_clause_mut(bounds));
    site.inherent = Some(quote!(<Self as #own #arguments>::IMPL_MUST_BE_MARKED_DEVICE));
    site.plain = Some(quote!(<Self as __Plain #arguments>::__plain));
    site.items = quote! {
        trait __Plain #parameters: #own #arguments #where_clause { #plain_copy }
        impl #blanket __Plain #arguments for __Self #bounds {}
    };
    site
}

/// Puts the parameter `__Self` in the place of `Self`.
pub(super) struct RenameSelf;

impl VisitMut for RenameSelf {
    fn visit_ident_mut(&mut self, name: &mut Ident) {
        if name == "Self" {
            *name = format_ident!("__Self");
        }
    }
}

pub(super) fn definition_of_trait(
    support: &TokenStream,
    mode: &Mode,
    mut definition: ItemTrait,
) -> syn::Result<TokenStream> {
    let foreign = matches!(mode, Mode::Foreign(_));
    let mut companions = if foreign {
        TokenStream::new()
    } else {
        marker(support, None)
    };
    let inherent = in_library()
        .then(|| take_attribute(&mut definition.attrs, "inherent"))
        .flatten()
        .map(|families| of_numbers(support, &families, &definition))
        .transpose()?;
    // Of the library's traits, only one that users implement needs what their impls refer to.
    let is_implementable =
        in_library() && take_attribute(&mut definition.attrs, "implementable").is_some();
    let mut constants = Vec::new();
    for mut item in std::mem::take(&mut definition.items) {
        match &mut item {
            TraitItem::Fn(method) => {
                let foreign = foreign
                    || (in_library() && take_attribute(&mut method.attrs, "foreign").is_some());
                let function = DeviceFunction::new(
                    support,
                    &mut method.attrs,
                    &method.sig,
                    method.default.as_ref(),
                )?;
                let mut site = default_site(&definition, &function);
                if is_implementable || !in_library() {
                    let own = &definition.ident;
                    site.inherent
                        .get_or_insert_with(|| quote!(<Self as #own>::IMPL_MUST_BE_MARKED_DEVICE));
                    companions.extend(function.plain_method(&plain_name(&method.sig.ident), true));
                }
                companions.extend(function.companion(
                    Visibility::Inherited,
                    &companion(&method.sig.ident),
                    &site,
                ));
                if foreign {
                    continue;
                }
            }
            TraitItem::Type(associated) => Mirrors(support).visit_trait_item_type_mut(associated),
            TraitItem::Const(constant) => {
                constants.push(constant.ty.to_token_stream().to_string().replace(' ', ""))
            }
            _ => {}
        }
        definition.items.push(item);
    }
    // A constant is evaluated on the host, so its type must be able to cross.
    let crosses: syn::TypeParamBound =
        syn::parse2(quote_spanned!(definition.ident.span()=> #support::DeviceType))?;
    for item in &mut definition.items {
        if let TraitItem::Type(associated) = item
            && constants.contains(&format!("Self::{}", associated.ident))
        {
            associated.bounds.push(crosses.clone());
        }
    }
    Mirrors(support).extend(&mut definition.supertraits);
    definition
        .supertraits
        .extend(constants.contains(&"Self".to_owned()).then_some(crosses));
    Mirrors(support).visit_generics_mut(&mut definition.generics);
    definition.items.push(TraitItem::Verbatim(companions));
    Ok(quote!(#definition #inherent))
}
