//! A kernel's parameters: what each is inside the kernel, and what the host passes for it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, FnArg, GenericArgument, GenericParam, Ident, Pat, PathArguments, ReturnType,
    Signature, Token, Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::function::take_attribute;
use crate::names::unwrapped_type;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

pub struct KernelParam {
    pub attributes: Vec<Attribute>,
    pub pattern: Pat,
    /// Its name in the host's function.
    pub name: Ident,
    /// Its type in the kernel, and on the host.
    pub inside: TokenStream,
    pub host: TokenStream,
    /// The generic parameter that stands for it, if it is a `DeviceFn`.
    pub function: Option<GenericParam>,
    /// An expression for its `Parameter`.
    pub description: TokenStream,
    /// A statement that requires what it holds to be a `DeviceType`.
    pub check: TokenStream,
    /// The call of a method of `Call` that binds it.
    pub binding: TokenStream,
}

/// The generic arguments of `ty`, if its name is `name`.
fn arguments_of<'t>(ty: &'t Type, name: &str) -> Option<Vec<&'t GenericArgument>> {
    let Type::Path(path) = unwrapped_type(ty) else {
        return None;
    };
    match path
        .path
        .segments
        .last()
        .filter(|last| last.ident == name)?
        .arguments
    {
        PathArguments::AngleBracketed(ref list) => Some(list.args.iter().collect()),
        _ => None,
    }
}

/// The type that the host's memory holds, and whether the kernel sees it as atomics.
fn stored(element: &Type) -> (&Type, bool) {
    match arguments_of(element, "Atomic").as_deref() {
        Some([GenericArgument::Type(plain)]) => (plain, true),
        _ => (element, false),
    }
}

/// The name and the signature of the `Fn` trait among `bounds`.
fn function_bound(bounds: &Bounds) -> Option<(&Ident, &syn::ParenthesizedGenericArguments)> {
    bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => match bound.path.segments.last()? {
            syn::PathSegment {
                ident,
                arguments: PathArguments::Parenthesized(signature),
            } => Some((ident, signature)),
            _ => None,
        },
        _ => None,
    })
}

/// Rewrites `<F: Fn(..)>(f: F)` as `(f: impl Fn(..))`.
pub fn inline_function_bounds(signature: &mut Signature) {
    let is = |ty: &Type, name: &Ident| matches!(unwrapped_type(ty), Type::Path(path) if path.path.is_ident(name));
    let predicates = signature
        .generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let predicates: Vec<WherePredicate> = predicates.cloned().collect();
    for param in signature
        .generics
        .type_params()
        .cloned()
        .collect::<Vec<syn::TypeParam>>()
    {
        let about = |predicate: &WherePredicate| match predicate {
            WherePredicate::Type(predicate) if is(&predicate.bounded_ty, &param.ident) => {
                Some(predicate.bounds.clone())
            }
            _ => None,
        };
        let bounds: Bounds = param
            .bounds
            .iter()
            .cloned()
            .chain(predicates.iter().filter_map(about).flatten())
            .collect();
        if function_bound(&bounds).is_none() {
            continue;
        }
        for input in &mut signature.inputs {
            if let FnArg::Typed(typed) = input
                && is(&typed.ty, &param.ident)
            {
                *typed.ty = parse_quote!(impl #bounds);
            }
        }
        let other = |other: &GenericParam| !matches!(other, GenericParam::Type(other) if other.ident == param.ident);
        signature.generics.params = std::mem::take(&mut signature.generics.params)
            .into_iter()
            .filter(other)
            .collect();
        if let Some(clause) = &mut signature.generics.where_clause {
            let other = |predicate: &WherePredicate| about(predicate).is_none();
            clause.predicates = std::mem::take(&mut clause.predicates)
                .into_iter()
                .filter(other)
                .collect();
        }
    }
}

/// Gives every reference the lifetime `'static`, as `DeviceFn`'s arguments cannot elide one.
struct Static;

impl VisitMut for Static {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        visit_mut::visit_type_reference_mut(self, reference);
    }
}

impl KernelParam {
    pub fn new(support: &TokenStream, position: usize, input: &FnArg) -> syn::Result<Self> {
        let FnArg::Typed(syn::PatType { attrs, pat, ty, .. }) = input else {
            return Err(Error::new_spanned(
                input,
                "a kernel cannot take `self`; make it a free function",
            ));
        };
        let mut attributes = attrs.clone();
        let specialize = take_attribute(&mut attributes, "specialize");
        let label = match &**pat {
            Pat::Ident(name) => name.ident.unraw().to_string(),
            _ => format!("argument{position}"),
        };
        // Lints leave this name alone, since the user's own is linted in the body.
        let name = match &**pat {
            Pat::Ident(name) => {
                let mut name = name.ident.clone();
                name.set_span(name.span().resolved_at(Span::mixed_site()));
                name
            }
            _ => format_ident!("argument{position}", span = Span::mixed_site()),
        };
        let span = ty.span();
        let (mut inside, mut function) = (quote!(#ty), None);
        let (host, kind, binding) = match unwrapped_type(ty) {
            Type::Reference(reference) => {
                if let Some(attribute) = &specialize {
                    return Err(Error::new_spanned(
                        attribute,
                        "`#[specialize]` goes on a value, not on memory",
                    ));
                }
                memory(support, &name, reference)?
            }
            Type::ImplTrait(bounds) => {
                let message = "a kernel takes `impl Trait` only for `impl Fn(..)`; use a generic parameter with the bound `DeviceType`";
                let (_, signature) = function_bound(&bounds.bounds)
                    .ok_or_else(|| Error::new_spanned(ty, message))?;
                let (inputs, output) = (&signature.inputs, &signature.output);
                inside = quote!(fn(#inputs) #output);
                let result = match output {
                    ReturnType::Default => parse_quote!(()),
                    ReturnType::Type(_, result) => (**result).clone(),
                };
                let inputs = inputs.iter().map(|input| &input.ty);
                let mut bound = parse_quote!(#support::DeviceFn<(#(#inputs,)*), #result>);
                Static.visit_path_mut(&mut bound);
                let generic = format_ident!("__F{position}");
                function = Some(parse_quote!(#generic: #bound));
                (
                    quote!(impl #bound),
                    quote!(<#generic as #bound>::__KIND),
                    quote!(function(&#name)),
                )
            }
            _ => (
                quote!(#ty),
                quote_spanned!(span=> #support::ParamKind::value::<#ty>()),
                quote!(value::<#ty>(&#name)),
            ),
        };
        let held: Option<&Type> = match unwrapped_type(ty) {
            Type::Reference(reference) => Some(stored(element_of(reference)?.0).0),
            Type::ImplTrait(_) => None,
            _ => Some(ty),
        };
        let check: TokenStream = held
            .into_iter()
            .map(|held| quote_spanned!(held.span()=> #support::passed_to_a_kernel::<#held>();))
            .collect();
        let specialized = specialize.is_some();
        Ok(Self {
            attributes,
            pattern: (**pat).clone(),
            name,
            inside,
            host,
            function,
            description: quote!(#support::Parameter::new(#label, #kind, #specialized)),
            check,
            binding,
        })
    }
}

/// The element of a slice or a view, and the view's rank.
fn element_of(reference: &syn::TypeReference) -> syn::Result<(&Type, Option<&GenericArgument>)> {
    Ok(
        match (
            unwrapped_type(&reference.elem),
            arguments_of(&reference.elem, "View").as_deref(),
        ) {
            (Type::Slice(slice), _) => (&slice.elem, None),
            (_, Some([GenericArgument::Type(element), rank])) => (element, Some(rank)),
            _ => {
                let message = "a kernel's reference parameter must be a slice or a `View`; pass anything else by value";
                return Err(Error::new_spanned(reference, message));
            }
        },
    )
}

/// The host's type, the kind and the binding of a slice or a view.
fn memory(
    support: &TokenStream,
    name: &Ident,
    reference: &syn::TypeReference,
) -> syn::Result<(TokenStream, TokenStream, TokenStream)> {
    let (element, rank) = element_of(reference)?;
    let (element, atomic) = stored(element);
    let writable = atomic || reference.mutability.is_some();
    let (shape, bound) = if rank.is_some() {
        ("view", "AsView")
    } else {
        ("slice", "AsSlice")
    };
    let (bound, method, mutability) = match writable {
        true => (
            format_ident!("{bound}Mut"),
            format_ident!("{shape}_mut"),
            Some(quote!(mut)),
        ),
        false => (format_ident!("{bound}"), format_ident!("{shape}"), None),
    };
    let (shape, rank) = (format_ident!("{shape}"), rank.iter());
    let arguments = quote!(<#element #(, #rank)*>);
    Ok((
        quote!(&'__call #mutability (impl #support::#bound #arguments + ?::core::marker::Sized)),
        quote!(#support::ParamKind::#shape::#arguments(#writable)),
        quote_spanned!(element.span()=> #method::#arguments(#name)),
    ))
}
