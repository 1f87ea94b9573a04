//! `#[kernel]`: a host function that binds arguments, with the kernel's body and its tree inside.

mod options;
mod params;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Error, FnArg, ItemFn, Pat, ReturnType, parse_quote};

use crate::body::{BodySource, translate};
use crate::bounds::Mirrors;
use crate::function::{callee, report, take_attribute, turbofish};
use crate::names::{hidden, quiet, support};
use crate::passing::{Classifier, HostType, Passing, inline_function_bounds};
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
    let types = function
        .sig
        .inputs
        .iter_mut()
        .filter_map(|input| match input {
            FnArg::Typed(typed) => Some(&mut *typed.ty),
            FnArg::Receiver(_) => None,
        });
    inline_function_bounds(&mut function.sig.generics, types);
    Mirrors(&support).visit_generics_mut(&mut function.sig.generics);
    let mut classifier = Classifier::new(&support, &function.sig.generics);
    let param = |(at, input): (usize, &FnArg)| KernelParam::new(&mut classifier, at, input);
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
    let host_inputs = params.iter().map(|KernelParam { name, passing, .. }| {
        let host = passing.host(&support, HostType::Anonymous);
        quote!(#name: #host)
    });

    // `__source` gets the types of closures from references to the arguments that hold them.
    let is_generic =
        |param: &&KernelParam| !(param.passing).all(&|it| !matches!(it, Passing::Generic { .. }));
    let generic_args: Vec<_> = params
        .iter()
        .filter(is_generic)
        .map(|it| &it.name)
        .collect();
    let generic_types = (params.iter().filter(is_generic))
        .map(|param| param.passing.host(&support, HostType::Named));
    let mut host_generics = generics.clone();
    host_generics.params.insert(0, parse_quote!('__call));
    let mut source_generics = host_generics.clone();
    let mut source_turbofish: syn::AngleBracketedGenericArguments = syn::parse2(turbofish.clone())?;
    for (name, bound) in &classifier.added {
        source_generics.params.push(parse_quote!(#name: #bound));
        source_turbofish.args.push(parse_quote!(_));
    }
    let descriptions = params.iter().map(|param| {
        let (label, is_specialized) = (&param.label, param.is_specialized);
        let kind = param.passing.kind(&support);
        quote!(#support::Parameter::new(#label, #kind, #is_specialized))
    });
    let checks: TokenStream = (params.iter().map(|it| it.passing.checks(&support))).collect();

    let [call, bound, closures] = ["call", "bound", "closures"].map(hidden);
    let bindings = params.iter().map(|KernelParam { name, passing, .. }| {
        let (stored, bind) = (
            passing.store(&support, name),
            passing.bind(&support, name, &call),
        );
        quote!(let #name = #stored; #bind)
    });
    let mut output = quote!(Call<'__call>);
    let mut binding = quote! {
        let mut #bound = #support::Call::new(__source #source_turbofish(#(&#generic_args),*));
        let #call = &mut #bound;
        #(#bindings)*
        #bound
    };
    // The types of closures cannot be named in the signature, so what they borrow is not part of
    // `'__call`. The result has a type that mentions them instead.
    if !generic_args.is_empty() {
        let names: Vec<_> = params.iter().map(|param| &param.name).collect();
        let types = (params.iter()).map(|param| param.passing.host(&support, HostType::Named));
        let mut generics = source_generics.clone();
        for (name, _) in &classifier.added {
            (generics.make_where_clause().predicates).push(parse_quote!(#name: '__call));
        }
        let where_clause = &generics.where_clause;
        output = quote!(Borrowing<'__call, impl ::core::marker::Sized>);
        binding = quote! {
            fn __bind #generics(#(#names: #types),*) -> #support::Call<'__call> #where_clause { #binding }
            let #closures = #support::Marker::of(&(#(#support::Marker::of(&#generic_args),)*));
            let #bound = __bind #source_turbofish(#(#names),*);
            unsafe { #bound.borrowing(#closures) }
        };
    }
    let label = name.to_string();
    Ok(quote! {
        #errors
        #(#attrs)*
        #[allow(clippy::too_many_arguments, clippy::needless_lifetimes, clippy::elidable_lifetime_names, clippy::type_complexity)]
        #vis fn #name #host_generics(#(#host_inputs),*) -> #support::#output #where_clause {
            #[allow(clippy::extra_unused_type_parameters, clippy::extra_unused_lifetimes, clippy::unused_unit)]
            fn __plain #generics(_: &()) -> impl ::core::marker::Sized #where_clause {
                let _ = #closure;
                #support::UNSENDABLE
            }

            #quiet
            fn __source #source_generics(#(_: &#generic_types),*) -> #support::Source #where_clause {
                let _ = __plain #turbofish;
                #checks
                #support::Source::new(#label, || #support::kernel(#attributes, &[#(#descriptions),*], #body))
            }

            #checks
            #quiet
            { #binding }
        }
    })
}
