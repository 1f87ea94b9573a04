//! `#[kernel]`: a host function that binds arguments, with the kernel's body and its tree inside.

mod options;
mod params;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Error, FnArg, GenericParam, ItemFn, Pat, ReturnType, parse_quote};

use crate::body::{BodySource, translate};
use crate::bounds::Mirrors;
use crate::function::{callee, report, take_attribute, turbofish};
use crate::names::{hidden, quiet, support};
use crate::refuse;
use params::KernelParam;

/// The item as an ordinary function, for when it cannot be a kernel.
pub fn plain(item: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else {
        return item;
    };
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(typed) = input {
            take_attribute(&mut typed.attrs, "specialize");
        }
    }
    quote!(#[allow(dead_code)] #function)
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let support = support();
    let mut function = match syn::parse2(item.clone()) {
        Ok(syn::Item::Fn(function)) => function,
        Ok(_) => {
            return Err(Error::new(
                proc_macro2::Span::call_site(),
                "`#[kernel]` goes on a function",
            ));
        }
        Err(_) => return Ok(item),
    };
    let attributes = options::attributes(&support, options, &function.block)?;
    if let Some(error) = refuse::signature(&function.sig)
        .into_iter()
        .reduce(|mut all, next| {
            all.combine(next);
            all
        })
    {
        return Err(error);
    }
    if let ReturnType::Type(_, ty) = &function.sig.output
        && !matches!(&**ty, syn::Type::Tuple(unit) if unit.elems.is_empty())
    {
        return Err(Error::new_spanned(
            ty,
            "a kernel returns nothing; write its results to a `&mut` parameter",
        ));
    }
    params::inline_function_bounds(&mut function.sig);
    Mirrors(&support).visit_generics_mut(&mut function.sig.generics);
    let param = |(position, input): (usize, &FnArg)| KernelParam::new(&support, position, input);
    let params: Vec<KernelParam> = function
        .sig
        .inputs
        .iter()
        .enumerate()
        .map(param)
        .collect::<syn::Result<_>>()?;

    let ItemFn {
        attrs,
        vis,
        sig,
        block,
        ..
    } = &function;
    let (name, generics, quiet) = (&sig.ident, &sig.generics, quiet());
    let (where_clause, turbofish) = (&generics.where_clause, turbofish(generics));
    let source = BodySource {
        name: name.to_string(),
        extent: [name.span(), block.brace_token.span.close()],
        params: params
            .iter()
            .map(|param| param.pattern.clone())
            .collect::<Vec<Pat>>(),
        types: &[],
        is_operator: false,
        body: block,
        own: None,
        captures: false,
        track_caller: false,
    };
    let mut translation = translate(&support, &source);
    let errors = report(std::mem::take(&mut translation.errors));
    translation.broken |= !errors.is_empty();

    let gate = hidden("open");
    let (patterns, types) = (
        &translation.params,
        params.iter().map(|param| &param.inside),
    );
    let inputs = quote!(#(let #patterns: #types = #gate.any();)*);
    let open = quote!(#support::Gate(__plain #turbofish(&())).open());
    let body = callee(
        &support,
        translation,
        &quote!(-> ()),
        (open, inputs),
        TokenStream::new(),
    );

    let plain_inputs = params.iter().map(
        |KernelParam {
             attributes,
             pattern,
             inside,
             ..
         }| quote!(#(#attributes)* #pattern: #inside),
    );
    let closure = quote!(|#(#plain_inputs),*| -> () #block);
    let host_inputs = params
        .iter()
        .map(|KernelParam { name, host, .. }| quote!(#name: #host));
    let functions: Vec<&KernelParam> = params
        .iter()
        .filter(|param| param.function.is_some())
        .collect();
    let mut source_generics = generics.clone();
    source_generics
        .params
        .extend(functions.iter().filter_map(|param| param.function.clone()));
    let (function_types, function_args) = (
        functions.iter().filter_map(|param| match &param.function {
            Some(GenericParam::Type(ty)) => Some(&ty.ident),
            _ => None,
        }),
        functions.iter().map(|param| &param.name),
    );
    let mut source_turbofish: syn::AngleBracketedGenericArguments = syn::parse2(turbofish.clone())?;
    source_turbofish.args.extend(
        functions
            .iter()
            .map(|_| -> syn::GenericArgument { parse_quote!(_) }),
    );
    let descriptions = params.iter().map(|param| &param.description);
    let checks: TokenStream = params.iter().map(|param| param.check.clone()).collect();
    let bindings = params.iter().map(|param| &param.binding);

    let mut host_generics = generics.clone();
    host_generics.params.insert(0, parse_quote!('__call));
    let (call, label) = (hidden("call"), name.to_string());
    Ok(quote! {
        #errors
        #(#attrs)*
        #[allow(clippy::too_many_arguments, clippy::needless_lifetimes, clippy::elidable_lifetime_names)]
        #vis fn #name #host_generics(#(#host_inputs),*) -> #support::Call<'__call> #where_clause {
            #[allow(clippy::extra_unused_type_parameters, clippy::extra_unused_lifetimes, clippy::unused_unit)]
            fn __plain #generics(_: &()) -> impl ::core::marker::Sized #where_clause {
                let _ = #closure;
                #support::UNSENDABLE
            }

            #quiet
            fn __source #source_generics(#(_: &#function_types),*) -> #support::Source #where_clause {
                let _ = __plain #turbofish;
                #checks
                #support::Source::new(#label, || #support::kernel(#attributes, &[#(#descriptions),*], #body))
            }

            #checks
            #[allow(unused_mut)]
            let mut #call = #support::Call::new(__source #source_turbofish(#(&#function_args),*));
            #(#call.#bindings;)*
            #call
        }
    })
}
