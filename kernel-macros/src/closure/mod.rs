//! `launch!`, `device_fn!` and `reduce!`: closures whose free names are captured from the host.

mod capturing;
mod substitute;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprClosure, Ident, Token, parse_quote_spanned};

use crate::body::{Access, unwrapped};
use crate::function::{callee, report};
use crate::names::{hidden, quiet, support};
use crate::refuse;
use crate::watch::watched;
use capturing::{Capturing, Inputs};

fn closure_of(mut expr: Expr, example: &str) -> syn::Result<ExprClosure> {
    while let Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr {
        expr = *inner;
    }
    match expr {
        Expr::Closure(closure) => match closure.asyncness {
            Some(token) => Err(Error::new(token.span, refuse::ASYNC)),
            None => Ok(closure),
        },
        other => Err(Error::new_spanned(
            other,
            format!("write the closure here, as in `{example}`"),
        )),
    }
}

/// The `N` arguments of a macro, or the error `usage`.
fn arguments<const N: usize>(input: TokenStream, usage: &str) -> syn::Result<[Expr; N]> {
    let args = Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input)?;
    (Vec::from_iter(args).try_into()).map_err(|_| Error::new(Span::call_site(), usage))
}

/// Statements that evaluate a device and a range, and the variables that hold them.
fn target(support: &TokenStream, device: &Expr, range: &Expr) -> (TokenStream, [Ident; 2]) {
    let [target, extent] = ["device", "range"].map(hidden);
    // A device that is computed, as `y.device()` is, may borrow what the closure writes.
    let device = match device {
        Expr::Path(_) | Expr::Field(_) | Expr::Reference(_) => {
            quote_spanned!(device.span()=> &#device)
        }
        _ => quote!(&<#support::Device as ::core::clone::Clone>::clone(&#device)),
    };
    let statements = quote! {
        #[allow(clippy::needless_borrow, clippy::borrow_deref_ref)]
        let #target: &#support::Device = #device;
        let #extent = #range;
    };
    (statements, [target, extent])
}

pub fn launch(input: TokenStream) -> syn::Result<TokenStream> {
    const EXAMPLE: &str = "launch!(device, n, |i| y[i] = x[i])";
    let usage = format!("`launch!` takes a device, a range and a closure, as in `{EXAMPLE}`");
    let [device, range, closure] = arguments(input, &usage)?;
    let (support, closure) = (support(), closure_of(closure, EXAMPLE)?);
    let capturing = Capturing::new(&support, "launch!", &closure, Inputs::Index)?;
    let [shadows, gated] = capturing.shadows(&support);
    let Capturing {
        translation,
        labels,
        statements,
        held,
        markers,
        index,
        plain,
        ..
    } = capturing;
    if !translation.errors.is_empty() {
        let errors = report(translation.errors);
        return Ok(quote!({ #errors #support::any::<#support::Result<()>>() }));
    }
    let dead = quote!(#support::dead(););
    let (watch, verdict) = watched(
        &support,
        syn::parse2(plain.clone())?,
        |body| quote!(|| -> () { #dead #shadows #index #body }),
    );
    let definition = callee(
        &support,
        translation,
        &quote!(-> ()),
        (quote!(#verdict), gated),
        TokenStream::new(),
    );
    let (opening, [device, range]) = target(&support, &device, &range);
    let ([call, source], quiet) = (["call", "source"].map(hidden), quiet());
    // rustfmt may put braces around the body, and `&mut y` is how a closure asks to write.
    Ok(quote!({
        #opening
        #statements
        #[allow(unused_braces, clippy::needless_borrow)]
        let _ = move || -> () { #shadows #index #plain };
        #watch
        #quiet
        let #source = #support::source("launch!", move || {
            let parameters = [#(#support::parameter(#labels, #markers)),*];
            #support::kernel(::core::default::Default::default(), &parameters, #definition)
        });
        #[allow(unused_mut)]
        let mut #call = #support::Call::new(#source);
        #(#support::Argument::bind(#held, &mut #call);)*
        #device.launch(#range, #call)
    }))
}

pub fn device_fn(input: TokenStream) -> syn::Result<TokenStream> {
    let closure = closure_of(syn::parse2(input)?, "device_fn!(|a: f32, b: f32| a + b)")?;
    function(
        &support(),
        "device_fn!",
        &closure,
        Inputs::Arguments,
        |it| it,
    )
}

/// An expression for the `DeviceFn` of `closure`. `typed` wraps the host's copy of that, to tell
/// rustc its signature.
fn function(
    support: &TokenStream,
    name: &str,
    closure: &ExprClosure,
    inputs: Inputs,
    typed: impl FnOnce(TokenStream) -> TokenStream,
) -> syn::Result<TokenStream> {
    let capturing = Capturing::new(support, name, closure, inputs)?;
    let [shadows, gated] = capturing.shadows(support);
    let Capturing {
        translation,
        captures,
        statements,
        held,
        index,
        plain,
        ..
    } = capturing;
    let written = captures.iter().find(|it| it.access != Access::Reading);
    let params: Vec<_> = match (inputs, written) {
        (Inputs::Index, _) => Vec::new(),
        (Inputs::Arguments, None) => closure.inputs.iter().collect(),
        (Inputs::Arguments, Some(capture)) => {
            let message = "a `device_fn!` or an operator cannot change what it captures; return the new value";
            return Err(Error::new(capture.root.span(), message));
        }
    };
    let [signature, code, gate] = ["signature", "code", "open"].map(hidden);
    let args: Vec<Ident> = (0..params.len())
        .map(|at| hidden(&format!("argument{at}")))
        .collect();
    let (patterns, holes) = (translation.params.clone(), params.iter().map(|_| quote!(_)));
    let (watch, verdict) = watched(support, syn::parse2(plain.clone())?, |body| {
        quote!(#signature.returning(|| {
            #support::dead();
            #shadows
            #index
            let (#(#args,)*) = #support::Open.get(#signature.arguments());
            #(let #params = #args;)*
            #body
        }))
    });
    let bound = quote! {
        #gated
        let (#(#args,)*) = #gate.get(#signature.arguments());
        #(let #patterns = #gate.pass(#args);)*
    };
    let definition = callee(
        support,
        translation,
        &TokenStream::new(),
        (quote!(#verdict), bound),
        quote!(#signature.returning),
    );
    let (output, quiet) = (&closure.output, quiet());
    // The shadows come first, so that a parameter can hide a captured name. A closure that has none
    // takes them itself, since it may write.
    let host = match inputs {
        Inputs::Index => typed(quote!(move || #output { #shadows #index #plain })),
        Inputs::Arguments => {
            let closure = typed(quote!(move |#(#params),*| #output { #plain }));
            quote!(#shadows #closure)
        }
    };
    let list = (held.iter()).rfold(quote!(()), |rest, held| quote!((#held, #rest)));
    Ok(quote!({
        #statements
        #[allow(unused_braces, clippy::needless_borrow)]
        let #signature = #support::Signature::<(#(#holes,)*), _>::of(move || { #host });
        #watch
        #quiet
        let #code = move || #definition;
        #support::DeviceClosure::new(#signature, #list, #code)
    }))
}

pub fn reduce(input: TokenStream) -> syn::Result<TokenStream> {
    let usage = "`reduce!` takes a device, a range, an identity, an operator and a closure, \
        as in `reduce!(device, n, 0.0, |a, b| a + b, |i| x[i])`";
    let [device, range, identity, op, closure] = arguments(input, usage)?;
    reduction([device, range, identity, op, closure], None)
}

pub fn reduce_into(input: TokenStream) -> syn::Result<TokenStream> {
    let usage = "`reduce_into!` takes a device, a range, a buffer of one element, an identity, an \
        operator and a closure, as in `reduce_into!(device, n, &mut out, 0.0, |a, b| a + b, |i| x[i])`";
    let [device, range, out, identity, op, closure] = arguments(input, usage)?;
    reduction([device, range, identity, op, closure], Some(out))
}

fn reduction(
    [device, range, identity, op, closure]: [Expr; 5],
    out: Option<Expr>,
) -> syn::Result<TokenStream> {
    let support = support();
    let [first, total, operator, item, a, b] =
        ["identity", "total", "operator", "item", "a", "b"].map(hidden);
    let closure = closure_of(closure, "reduce!(device, n, 0.0, |a, b| a + b, |i| x[i])")?;
    let giving = |closure: TokenStream| quote!(#support::giving(#total, #closure));
    let closure = function(&support, "reduce!", &closure, Inputs::Index, giving)?;
    let op = match unwrapped(&op) {
        // A path such as `f32::max` cannot be a variable.
        Expr::Path(path) if path.path.segments.len() > 1 => {
            parse_quote_spanned!(path.span()=> |#a, #b| #path(#a, #b))
        }
        op => op.clone(),
    };
    let op = match op {
        Expr::Closure(_) => {
            let combining = |closure: TokenStream| quote!(#support::combining(#total, #closure));
            function(
                &support,
                "reduce!",
                &closure_of(op, "")?,
                Inputs::Arguments,
                combining,
            )?
        }
        op => quote!(#op),
    };
    let (opening, [device, range]) = target(&support, &device, &range);
    let (name, out) = match out {
        Some(out) => (quote!(reduce_into), Some(quote!(#out,))),
        None => (quote!(reduce), None),
    };
    Ok(quote!({
        #opening
        let #first = #identity;
        let #total = #support::Marker::of(&#first);
        let #item = #closure;
        let #operator = #op;
        #support::#name(#device, #range, #out #first, #operator, #item)
    }))
}
