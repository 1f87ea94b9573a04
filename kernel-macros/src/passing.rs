//! How a kernel's parameter, or a field of a `KernelArg`, gets from the host to the kernel.
//!
//! Its written type shows all but whether a path names plain data or a `KernelArg`, which the trait
//! of that name settles. A parameter has three types: the one in the kernel, the one that the host
//! passes, and the one in which a struct's `bind` stores it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, Expr, GenericArgument, Generics, Ident, PathArguments, ReturnType, Token, Type,
    TypeParamBound, WherePredicate, parse_quote,
};

use crate::names::{hidden, is_primitive, respanned, unwrapped_type};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The way in which one type is passed.
pub enum Passing {
    /// A number or a type parameter, which is surely a `DeviceType`.
    Value(Type),
    /// Any other path, which is a `KernelArg`.
    Named(Type),
    Memory {
        element: Type,
        /// That of a view.
        rank: Option<Box<GenericArgument>>,
        writable: bool,
    },
    /// A closure, or a struct whose type the host cannot name. On the host it has a type parameter
    /// with this bound.
    Generic {
        name: Ident,
        bound: TokenStream,
        is_function: bool,
    },
    Array(Box<Passing>, Box<Expr>),
    Tuple(Vec<Passing>),
    Option(Box<Passing>),
}

/// Classifies the types of one signature or struct.
pub struct Classifier<'c> {
    support: &'c TokenStream,
    generics: &'c Generics,
    /// The name and the bound of each [`Passing::Generic`] so far.
    pub added: Vec<(Ident, TokenStream)>,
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

/// All the bounds of the type parameter `name`.
pub fn bounds_of(generics: &Generics, name: &Ident) -> Option<Bounds> {
    let param = generics.type_params().find(|param| param.ident == *name)?;
    let predicates = generics.where_clause.iter().flat_map(|it| &it.predicates);
    let later = predicates.filter_map(|predicate| bounds_in(predicate, name));
    Some(
        param
            .bounds
            .iter()
            .chain(later.flatten())
            .cloned()
            .collect(),
    )
}

fn bounds_in<'p>(predicate: &'p WherePredicate, name: &Ident) -> Option<&'p Bounds> {
    match predicate {
        WherePredicate::Type(predicate) if name_of(&predicate.bounded_ty) == Some(name) => {
            Some(&predicate.bounds)
        }
        _ => None,
    }
}

fn name_of(ty: &Type) -> Option<&Ident> {
    match unwrapped_type(ty) {
        Type::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// Replaces each type for which `replacement` gives one.
struct Replace<F>(F);

impl<F: FnMut(&Type) -> Option<Type>> VisitMut for Replace<F> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match self.0(ty) {
            Some(replacement) => *ty = replacement,
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Takes each `F: Fn(..)` out of `generics`, and writes `impl Fn(..)` for it in `types`.
pub fn inline_function_bounds<'t>(
    generics: &mut Generics,
    types: impl IntoIterator<Item = &'t mut Type>,
) {
    let function = |param: &syn::TypeParam| {
        let bounds = bounds_of(generics, &param.ident)?;
        function_bound(&bounds)?;
        Some((param.ident.clone(), bounds))
    };
    let functions: Vec<(Ident, Bounds)> = generics.type_params().filter_map(function).collect();
    let mut inline = Replace(|ty: &Type| {
        let (_, bounds) = functions.iter().find(|it| Some(&it.0) == name_of(ty))?;
        Some(parse_quote!(impl #bounds))
    });
    types.into_iter().for_each(|ty| inline.visit_type_mut(ty));
    for (name, _) in &functions {
        let params = std::mem::take(&mut generics.params).into_iter();
        let is_it =
            |it: &syn::GenericParam| matches!(it, syn::GenericParam::Type(it) if it.ident == *name);
        generics.params = params.filter(|param| !is_it(param)).collect();
        if let Some(clause) = &mut generics.where_clause {
            let predicates = std::mem::take(&mut clause.predicates).into_iter();
            clause.predicates = (predicates.filter(|it| bounds_in(it, name).is_none())).collect();
        }
    }
}

/// What the body sees in place of an `impl Trait`.
fn concrete(ty: &Type) -> Option<Type> {
    let Type::ImplTrait(ty) = ty else {
        return None;
    };
    if let Some((_, signature)) = function_bound(&ty.bounds) {
        let (inputs, output) = (&signature.inputs, &signature.output);
        return Some(parse_quote!(fn(#inputs) #output));
    }
    ty.bounds.iter().find_map(|bound| {
        let bound = syn::parse2(bound.to_token_stream()).ok()?;
        match (arguments_of(&bound, "AsRef"), arguments_of(&bound, "AsMut")) {
            (Some(target), _) => Some(parse_quote!(&#(#target)*)),
            (_, Some(target)) => Some(parse_quote!(&mut #(#target)*)),
            _ => None,
        }
    })
}

/// The type that the body sees for a parameter of type `ty`.
pub fn inside(ty: &Type) -> Type {
    let mut inside = ty.clone();
    Replace(concrete).visit_type_mut(&mut inside);
    inside
}

/// Gives every reference the lifetime `'static`, as a bound cannot elide one.
pub struct Static;

impl VisitMut for Static {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
}

impl<'c> Classifier<'c> {
    pub fn new(support: &'c TokenStream, generics: &'c Generics) -> Self {
        Self {
            support,
            generics,
            added: Vec::new(),
        }
    }

    pub fn passing(&mut self, ty: &Type) -> syn::Result<Passing> {
        let passing = match (unwrapped_type(ty), arguments_of(ty, "Option").as_deref()) {
            (Type::Reference(reference), _) => return memory(reference),
            (Type::ImplTrait(bounds), _) => return self.impl_trait(bounds),
            (Type::Array(array), _) => Passing::Array(
                Box::new(self.passing(&array.elem)?),
                Box::new(array.len.clone()),
            ),
            (Type::Tuple(tuple), _) => {
                let fields = tuple.elems.iter().map(|field| self.passing(field));
                Passing::Tuple(fields.collect::<syn::Result<_>>()?)
            }
            (_, Some([GenericArgument::Type(inner)])) => {
                Passing::Option(Box::new(self.passing(inner)?))
            }
            _ => return Ok(self.path(ty)),
        };
        let is_plain = passing.all(&|leaf| matches!(leaf, Passing::Value(_)));
        Ok(match is_plain {
            true => Passing::Value(ty.clone()),
            false => passing,
        })
    }

    fn path(&mut self, ty: &Type) -> Passing {
        let is_kernel_arg = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(bound) if bound.path.segments.last().is_some_and(|last| last.ident == "KernelArg"));
        let bounds = name_of(ty).and_then(|name| bounds_of(self.generics, name));
        let mut inside = inside(ty);
        let has_closure = inside.to_token_stream().to_string() != ty.to_token_stream().to_string();
        if has_closure || bounds.iter().flatten().any(is_kernel_arg) {
            Static.visit_type_mut(&mut inside);
            let support = self.support;
            return self.generic(quote!(#support::Argument<Inside = #inside>), false);
        }
        match bounds.is_some() || name_of(ty).is_some_and(is_primitive) {
            true => Passing::Value(ty.clone()),
            false => Passing::Named(ty.clone()),
        }
    }

    fn impl_trait(&mut self, ty: &syn::TypeImplTrait) -> syn::Result<Passing> {
        let Some((_, signature)) = function_bound(&ty.bounds) else {
            let message = "a kernel takes `impl Trait` only for `impl Fn(..)` and `impl AsRef<[T]>`; use a generic parameter with the bound `DeviceType`";
            let slice = concrete(&Type::ImplTrait(ty.clone()));
            return self.passing(&slice.ok_or_else(|| Error::new_spanned(ty, message))?);
        };
        let result = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, result) => (**result).clone(),
        };
        let (support, inputs) = (self.support, signature.inputs.iter().map(|it| &it.ty));
        let mut bound = parse_quote!(#support::DeviceFn<(#(#inputs,)*), #result>);
        Static.visit_path_mut(&mut bound);
        Ok(self.generic(bound.into_token_stream(), true))
    }

    fn generic(&mut self, bound: TokenStream, is_function: bool) -> Passing {
        let name = format_ident!("__F{}", self.added.len());
        self.added.push((name.clone(), bound.clone()));
        Passing::Generic {
            name,
            bound,
            is_function,
        }
    }
}

fn memory(reference: &syn::TypeReference) -> syn::Result<Passing> {
    let view = arguments_of(&reference.elem, "View");
    let (element, rank) = match (unwrapped_type(&reference.elem), view.as_deref()) {
        (Type::Slice(slice), _) => (&*slice.elem, None),
        (_, Some([GenericArgument::Type(element), rank])) => {
            (element, Some(Box::new((*rank).clone())))
        }
        _ => {
            let message = "a kernel's reference parameter must be a slice or a `View`; pass anything else by value";
            return Err(Error::new_spanned(reference, message));
        }
    };
    let (element, is_atomic) = stored(element);
    Ok(Passing::Memory {
        element: element.clone(),
        rank,
        writable: is_atomic || reference.mutability.is_some(),
    })
}

/// Which type of a parameter on the host is meant.
#[derive(Clone, Copy, PartialEq)]
pub enum HostType {
    /// What the caller passes, with `impl Trait` for each added type parameter.
    Anonymous,
    /// The same, with those by name.
    Named,
    /// What a struct's `bind` keeps.
    Stored,
}

impl Passing {
    /// Whether `test` holds for each part that has no parts itself.
    pub fn all(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::Array(inner, _) | Self::Option(inner) => inner.all(test),
            Self::Tuple(fields) => fields.iter().all(|field| field.all(test)),
            leaf => test(leaf),
        }
    }

    /// Its type on the host, which borrows for `'__call`.
    pub fn host(&self, support: &TokenStream, which: HostType) -> TokenStream {
        let of = |inner: &Self| inner.host(support, which);
        match self {
            Self::Value(ty) => ty.to_token_stream(),
            Self::Named(ty) => {
                let as_argument = as_kernel_arg(support, ty);
                quote_spanned!(ty.span()=> #as_argument::__Host<'__call>)
            }
            Self::Memory {
                element,
                rank,
                writable,
            } => {
                let shape = if rank.is_some() { "View" } else { "Slice" };
                let suffix = if *writable { "Mut" } else { "" };
                let (rank, mutability) = (rank.iter(), writable.then(|| quote!(mut)));
                if which == HostType::Stored {
                    let holder = format_ident!("Buffer{shape}{suffix}");
                    return quote!(#support::#holder<'__call, #element #(, #rank)*>);
                }
                let bound = format_ident!("As{shape}{suffix}");
                quote!(&'__call #mutability (impl #support::#bound<#element #(, #rank)*> + ?::core::marker::Sized))
            }
            Self::Generic { bound, .. } if which == HostType::Anonymous => quote!(impl #bound),
            Self::Generic { name, .. } => name.to_token_stream(),
            Self::Array(element, len) => {
                let element = of(element);
                quote!([#element; #len])
            }
            Self::Tuple(fields) => {
                let fields = fields.iter().map(of);
                quote!((#(#fields,)*))
            }
            Self::Option(inner) => {
                let inner = of(inner);
                quote!(::core::option::Option<#inner>)
            }
        }
    }

    /// An expression for its `ParamKind`.
    pub fn kind(&self, support: &TokenStream) -> TokenStream {
        let of = |inner: &Self| inner.kind(support);
        match self {
            Self::Value(ty) => quote_spanned!(ty.span()=> #support::ParamKind::value::<#ty>()),
            Self::Named(ty) => {
                let as_argument = as_kernel_arg(support, ty);
                quote_spanned!(ty.span()=> #as_argument::__KIND)
            }
            Self::Memory {
                element,
                rank: Some(rank),
                writable,
            } => quote!(#support::ParamKind::view::<#element, #rank>(#writable)),
            Self::Memory {
                element, writable, ..
            } => quote!(#support::ParamKind::slice::<#element>(#writable)),
            Self::Generic {
                name,
                bound,
                is_function: true,
            } => quote!(<#name as #bound>::__KIND),
            Self::Generic { name, .. } => quote!(<#name as #support::Argument>::KIND),
            Self::Array(element, len) => {
                let element = of(element);
                quote!(#support::ParamKind::Array(const { &#element }, #len))
            }
            Self::Tuple(fields) => {
                let fields = fields.iter().map(of);
                quote!(#support::ParamKind::Tuple(const { &[#(#fields),*] }))
            }
            Self::Option(inner) => {
                let inner = of(inner);
                quote!(#support::ParamKind::Option(const { &#inner }))
            }
        }
    }

    /// An expression that turns what the caller passes into what is stored.
    pub fn store(&self, support: &TokenStream, value: &Ident) -> TokenStream {
        let part = hidden("part");
        match self {
            Self::Memory {
                element,
                rank,
                writable,
            } => {
                let (bound, method) = match (rank.is_some(), writable) {
                    (false, false) => ("AsSlice", "as_slice"),
                    (false, true) => ("AsSliceMut", "as_slice_mut"),
                    (true, false) => ("AsView", "as_view"),
                    (true, true) => ("AsViewMut", "as_view_mut"),
                };
                let (bound, method, rank) = (
                    format_ident!("{bound}"),
                    format_ident!("{method}"),
                    rank.iter(),
                );
                quote!(#support::#bound::<#element #(, #rank)*>::#method(#value))
            }
            Self::Array(inner, _) | Self::Option(inner) => {
                let stored = inner.store(support, &part);
                quote!(#value.map(|#part| #stored))
            }
            Self::Tuple(fields) => {
                let parts = parts(fields.len());
                let stored = (fields.iter().zip(&parts)).map(|(it, part)| it.store(support, part));
                quote!({ let (#(#parts,)*) = #value; (#(#stored,)*) })
            }
            Self::Value(_) | Self::Named(_) | Self::Generic { .. } => value.to_token_stream(),
        }
    }

    /// Statements that bind a stored `value`. `call` is a `&mut Call`.
    pub fn bind(&self, support: &TokenStream, value: &Ident, call: &Ident) -> TokenStream {
        let part = hidden("part");
        match self {
            Self::Value(ty) => quote!(#call.value::<#ty>(&#value);),
            Self::Named(ty) => {
                let as_argument = as_kernel_arg(support, ty);
                quote_spanned!(ty.span()=> #as_argument::__bind(#value, #call);)
            }
            Self::Memory { element, rank, .. } => {
                let (method, rank) = match rank {
                    Some(rank) => (quote_spanned!(element.span()=> view), Some(rank)),
                    None => (quote_spanned!(element.span()=> slice), None),
                };
                let rank = rank.iter();
                quote_spanned!(element.span()=> #call.#method::<#element #(, #rank)*>(::core::convert::identity(#value));)
            }
            Self::Generic {
                is_function: true, ..
            } => quote!(#call.function(#value);),
            Self::Generic { .. } => quote!(#support::Argument::bind(#value, #call);),
            Self::Array(element, _) => {
                let bind = element.bind(support, &part, call);
                quote!(for #part in #value { #bind })
            }
            Self::Tuple(fields) => {
                let parts = parts(fields.len());
                let bind = |(field, part): (&Self, &Ident)| field.bind(support, part, call);
                let binds = fields.iter().zip(&parts).map(bind);
                quote!({ let (#(#parts,)*) = #value; #(#binds)* })
            }
            Self::Option(inner) => {
                let (bind, kind) = (inner.bind(support, &part, call), inner.kind(support));
                quote!(match #value {
                    ::core::option::Option::Some(#part) => { #call.scalar(1); #bind }
                    ::core::option::Option::None => #call.none(#kind),
                })
            }
        }
    }

    /// Adds the bounds under which it can be passed.
    pub fn requirements(&self, support: &TokenStream, out: &mut Vec<WherePredicate>) {
        let ty = match self {
            Self::Value(ty) | Self::Memory { element: ty, .. } => ty,
            Self::Array(inner, _) | Self::Option(inner) => return inner.requirements(support, out),
            Self::Tuple(fields) => {
                return fields.iter().for_each(|it| it.requirements(support, out));
            }
            // A bound on a named type would hide what its impl says that the host passes.
            Self::Named(_) | Self::Generic { .. } => return,
        };
        let bound = respanned(&quote!(#support::DeviceType), ty.span());
        out.push(parse_quote!(#ty: #bound));
    }

    /// Statements that require each value and element in it to be a `DeviceType`.
    pub fn checks(&self, support: &TokenStream) -> TokenStream {
        match self {
            Self::Value(ty) | Self::Memory { element: ty, .. } => {
                quote_spanned!(ty.span()=> #support::passed_to_a_kernel::<#ty>();)
            }
            Self::Array(inner, _) | Self::Option(inner) => inner.checks(support),
            Self::Tuple(fields) => fields.iter().map(|field| field.checks(support)).collect(),
            Self::Named(_) | Self::Generic { .. } => TokenStream::new(),
        }
    }
}

fn parts(count: usize) -> Vec<Ident> {
    (0..count).map(|at| hidden(&format!("part{at}"))).collect()
}

/// `<ty as KernelArg>`, all at the span of `ty`, so that rustc merges its errors.
fn as_kernel_arg(support: &TokenStream, ty: &Type) -> TokenStream {
    let support = respanned(support, ty.span());
    quote_spanned!(ty.span()=> <<#ty as #support::KernelArg>::__Itself as #support::KernelArg>)
}
