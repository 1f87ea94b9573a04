//! `#[derive(KernelArg)]`: a struct's `bind`, and the struct that this gives.
//!
//! That one has the same fields, each in the type that the host stores. So `launch!` can capture a
//! field of it, as it does any other field path.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, DeriveInput, Error, Field, Fields, GenericParam, Generics, Ident, Member, Type,
    parse_quote,
};

use super::DerivedType;
use crate::function::report;
use crate::names::{hidden, is_mark, quiet, support};
use crate::passing::{
    Classifier, HostType, Passing, Static, bounds_of, inline_function_bounds, inside,
};
use crate::refuse;

pub fn expand(item: TokenStream) -> syn::Result<TokenStream> {
    let (support, item): (TokenStream, DeriveInput) = (support(), syn::parse2(item)?);
    let input = DerivedType::new(&support, &item)?;
    if input.is_enum {
        let message =
            "only a struct can be a `KernelArg`; for memory that may be missing, use an `Option`";
        return Err(Error::new(item.ident.span(), message));
    }
    let mut errors = Vec::new();
    (input.fields()).for_each(|field| refuse::Types(&mut errors).visit_type(&field.ty));
    // A `#[device]` below the derive has yet to run, and makes the type known to kernels itself.
    let known = (!item.attrs.iter().any(is_mark)).then(|| input.marked(&input.derives()));
    let binding = match errors.is_empty() {
        true => binding(&support, &item, input.variants[0].fields),
        false => Ok(report(errors)),
    };
    let binding = binding.unwrap_or_else(Error::into_compile_error);
    Ok(quote!(#known #binding))
}

/// The struct with its lifetimes as `'static` and its closures as function pointers, the generic
/// parameters that are left, and the types of its fields in those.
fn without_lifetimes(item: &DeriveInput, fields: &Fields) -> (Type, Generics, Vec<Type>) {
    let (name, arguments) = (&item.ident, item.generics.split_for_impl().1);
    let mut own: Type = parse_quote!(#name #arguments);
    let mut types: Vec<Type> = fields.iter().map(|field| field.ty.clone()).collect();
    let mut generics = item.generics.clone();
    inline_function_bounds(&mut generics, types.iter_mut().chain([&mut own]));
    let params = std::mem::take(&mut generics.params).into_iter();
    generics.params = (params.filter(|it| !matches!(it, GenericParam::Lifetime(_)))).collect();
    for param in &mut generics.params {
        match param {
            GenericParam::Type(param) => param.default = None,
            GenericParam::Const(param) => param.default = None,
            GenericParam::Lifetime(_) => {}
        }
    }
    Static.visit_generics_mut(&mut generics);
    own = inside(&own);
    (types.iter_mut().chain([&mut own])).for_each(|ty| Static.visit_type_mut(ty));
    (own, generics, types)
}

fn binding(support: &TokenStream, item: &DeriveInput, fields: &Fields) -> syn::Result<TokenStream> {
    let (own, mut generics, types) = without_lifetimes(item, fields);
    let classified = generics.clone();
    let mut classifier = Classifier::new(support, &classified);
    let passings = types.iter().map(|ty| classifier.passing(ty));
    let passings: Vec<Passing> = passings.collect::<syn::Result<_>>()?;
    let mut required = Vec::new();
    passings
        .iter()
        .for_each(|it| it.requirements(support, &mut required));
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.extend(required);
    // The same goes for a parameter with no bound that only another struct uses.
    for param in classified.type_params() {
        let name = &param.ident;
        predicates.push(
            match bounds_of(&classified, name).is_some_and(|it| it.is_empty()) {
                true => parse_quote!(#name: #support::DeviceType),
                false => parse_quote!(#name: 'static),
            },
        );
    }

    let added: Vec<GenericParam> = (classifier.added.iter())
        .map(|(name, bound)| parse_quote!(#name: #bound))
        .collect();
    let mut with_call = generics.clone();
    with_call.params.insert(0, parse_quote!('__call));
    with_call.params.extend(added.iter().cloned());
    let (own_params, _, where_clause) = generics.split_for_impl();
    let (params, arguments, _) = with_call.split_for_impl();

    let members: Vec<Member> = fields.members().collect();
    let name_of = |member: &Member| match member {
        Member::Named(name) => Ident::new_raw(
            name.to_string().trim_start_matches("r#"),
            Span::mixed_site(),
        ),
        Member::Unnamed(index) => hidden(&format!("field{}", index.index)),
    };
    let names: Vec<Ident> = members.iter().map(name_of).collect();
    let each = |make: &dyn Fn(&Passing, &Ident) -> TokenStream| -> Vec<TokenStream> {
        let pairs = passings.iter().zip(&names);
        pairs.map(|(passing, name)| make(passing, name)).collect()
    };
    let call = hidden("call");
    let passed = each(&|it, _| it.host(support, HostType::Named));
    let stored = each(&|it, _| it.host(support, HostType::Stored));
    let kinds = each(&|it, _| it.kind(support));
    let conversions = each(&|it, name| it.store(support, name));
    let bindings = each(&|it, name| it.bind(support, name, &call));

    let bound = format_ident!("Bound{}", item.ident);
    let visibilities = fields.iter().map(|Field { vis, .. }| vis);
    let phantom = quote!(::core::marker::PhantomData<(&'__call (), fn() -> #own)>);
    let (last, body) = match fields {
        Fields::Unnamed(_) => (
            Member::from(fields.len()).into_token_stream(),
            quote!((#(#visibilities #stored,)* #phantom) #where_clause;),
        ),
        _ => (
            quote!(__borrow),
            quote!(#where_clause { #(#visibilities #members: #stored,)* __borrow: #phantom }),
        ),
    };
    // The lifetime keeps rustc from refusing a bound that is plainly false.
    let predicates = where_clause.iter().flat_map(|it| it.predicates.iter());
    let copied = quote!(where #(#predicates,)* #(for<'__copy> #stored: ::core::marker::Copy,)*);
    let by_name = added.is_empty().then(|| {
        let any = with_any_lifetimes(item, &generics);
        let (any_params, name, any_arguments) = (any.split_for_impl().0, &item.ident, item.generics.split_for_impl().1);
        let any_clause = &any.where_clause;
        quote! {
            impl #any_params #support::KernelArg for #name #any_arguments #any_clause {
                type __Itself = Self;
                type __Host<'__call> = #bound #arguments;

                const __KIND: #support::ParamKind = <Self::__Host<'static> as #support::Argument>::KIND;

                fn __bind<'__call>(host: Self::__Host<'__call>, call: &mut #support::Call<'__call>) {
                    #support::Argument::bind(host, call);
                }
            }
        }
    });
    let (visibility, quiet) = (&item.vis, quiet());
    let documentation: Attribute = parse_quote! {
        /// Binds the host's arguments for its fields, in order, to pass to a kernel.
    };
    Ok(quote! {
        #quiet
        const _: () = {
            #visibility struct #bound #params #body

            impl #own_params #own #where_clause {
                #documentation
                #visibility fn bind<'__call, #(#added),*>(#(#names: #passed),*) -> #bound #arguments {
                    #bound { #(#members: #conversions,)* #last: ::core::marker::PhantomData }
                }
            }

            impl #params #support::Argument for #bound #arguments #where_clause {
                type Inside = #own;

                const KIND: #support::ParamKind =
                    #support::ParamKind::Struct(<#own as #support::Shaped>::SHAPE, &[#(#kinds),*]);

                fn bind<'__bound>(self, #call: &mut #support::Call<'__bound>) where Self: '__bound {
                    let Self { #(#members: #names,)* .. } = self;
                    #(#bindings)*
                }
            }

            impl #params ::core::clone::Clone for #bound #arguments #copied {
                fn clone(&self) -> Self { *self }
            }
            impl #params ::core::marker::Copy for #bound #arguments #copied {}
            impl #params #support::BoundStruct for #bound #arguments #where_clause {}
            #by_name
        };
    })
}

/// `generics`, with the lifetimes of `item` and all its bounds put back.
fn with_any_lifetimes(item: &DeriveInput, generics: &Generics) -> Generics {
    let mut all = item.generics.clone();
    let predicates = generics
        .where_clause
        .iter()
        .flat_map(|it| it.predicates.clone());
    all.make_where_clause().predicates.extend(predicates);
    all
}
