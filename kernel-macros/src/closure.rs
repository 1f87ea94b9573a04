//! `launch!` and `device_fn!`: closures whose free names are captured from the host.
//!
//! Each capture gives a marker of its type in the kernel. The tree's closure holds only markers, so
//! it has no size, and it inherits the generic parameters of the function around it.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ExprClosure, Ident, Pat, Token, Type, parse_quote};

use crate::body::{BodySource, HostCapture, Translation, translate, unwrapped};
use crate::function::{callee, report};
use crate::names::{hidden, quiet, support};
use crate::refuse;
use crate::watch::watched;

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

/// The statements that capture, and for each capture the variables of its reference and its marker.
struct Captured {
    statements: TokenStream,
    references: Vec<Ident>,
    markers: Vec<Ident>,
}

fn capture(support: &TokenStream, captures: &[HostCapture]) -> Captured {
    let variables = |name: &str| {
        (0..captures.len())
            .map(|at| hidden(&format!("{name}{at}")))
            .collect()
    };
    let (references, markers): (Vec<Ident>, Vec<Ident>) =
        (variables("captured"), variables("kind"));
    let call = |capture: &HostCapture| {
        let name = if capture.written {
            "capture_as_writable_device_memory"
        } else {
            "capture_for_the_device"
        };
        let method = Ident::new(name, capture.root.span());
        quote_spanned!(capture.root.span()=> #capture.#method())
    };
    let calls = captures.iter().map(call);
    Captured {
        statements: quote! {
            #[allow(unused_imports)]
            use #support::{Capture as _, CaptureMut as _};
            #(let (#references, #markers) = #calls;)*
        },
        references,
        markers,
    }
}

/// Replaces each captured field path in `tokens` by the variable that stands for it.
fn substitute(tokens: TokenStream, captures: &[HostCapture]) -> TokenStream {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let spelled: Vec<String> = tokens
        .iter()
        .map(|token| match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => {
                "(".to_owned()
            }
            TokenTree::Group(_) => String::new(),
            token => token.to_string(),
        })
        .collect();
    let (mut output, mut at) = (TokenStream::new(), 0);
    while at < tokens.len() {
        let after_dot = at > 0 && spelled[at - 1] == "." && !(at > 1 && spelled[at - 2] == ".");
        let length = |capture: &HostCapture| {
            let path: Vec<String> = capture
                .to_token_stream()
                .into_iter()
                .map(|token| token.to_string())
                .collect();
            let rest = spelled[at..].strip_prefix(&path[..])?;
            let goes_on = matches!(rest, [a, b, ..] if a == ":" && b == ":")
                || (path.len() > 1 && rest.first().is_some_and(|next| next == "("));
            (!after_dot && !goes_on).then_some(path.len())
        };
        let candidates = captures
            .iter()
            .filter(|capture| capture.name != capture.root && capture.root == spelled[at]);
        let longest = candidates
            .filter_map(|capture| Some((length(capture)?, capture)))
            .max_by_key(|(len, _)| *len);
        let (token, len) = match (longest, &tokens[at]) {
            (Some((len, capture)), token) => {
                let mut name = capture.name.clone();
                name.set_span(name.span().located_at(token.span()));
                (name.into(), len)
            }
            (None, TokenTree::Group(group)) => {
                let mut replaced =
                    Group::new(group.delimiter(), substitute(group.stream(), captures));
                replaced.set_span(group.span());
                (replaced.into(), 1)
            }
            (None, token) => (token.clone(), 1),
        };
        output.extend([token]);
        at += len;
    }
    output
}

/// Statements that give each capture its type in the kernel: for the user's code, and for the dead
/// copy, where they pass the gate.
fn shadows(support: &TokenStream, captures: &[HostCapture], markers: &[Ident]) -> [TokenStream; 2] {
    let gate = hidden("open");
    let (mut plain, mut gated): (TokenStream, TokenStream) = Default::default();
    for (HostCapture { name, written, .. }, marker) in captures.iter().zip(markers) {
        let mutability = written.then(|| quote!(mut));
        let value = quote!(#support::inside(#marker));
        plain.extend(quote!(#[allow(unused_mut, clippy::all, clippy::pedantic)] let #mutability #name = #value;));
        gated.extend(quote!(let #mutability #name = #gate.pass(#value);));
    }
    [plain, gated]
}

/// Where a closure starts and ends. If a macro wraps a body that it was given, that is the body.
fn extent(closure: &ExprClosure) -> [Span; 2] {
    let given = unwrapped(&closure.body);
    let tokens: Vec<TokenTree> = given.to_token_stream().into_iter().collect();
    let end = match tokens.last() {
        Some(TokenTree::Group(group)) => group.span_close(),
        other => other.map_or_else(Span::call_site, TokenTree::span),
    };
    match tokens.first() {
        Some(first) if !std::ptr::eq(given, &*closure.body) => [first.span(), end],
        _ => [closure.inputs_begin.span, end],
    }
}

fn translated(
    support: &TokenStream,
    name: &str,
    closure: &ExprClosure,
    params: Vec<Pat>,
    body: &Block,
) -> Translation {
    let source = BodySource {
        name: name.to_owned(),
        extent: extent(closure),
        params,
        types: &[],
        is_operator: false,
        body,
        own: None,
        captures: true,
        track_caller: false,
    };
    translate(support, &source)
}

/// The statement that binds a `launch!` closure's parameter.
fn index_binding(support: &TokenStream, closure: &ExprClosure) -> syn::Result<TokenStream> {
    let param = match closure.inputs.iter().collect::<Vec<&Pat>>()[..] {
        [] | [Pat::Wild(_)] => return Ok(TokenStream::new()),
        [param] => param,
        _ => {
            let message = "the closure takes one parameter: `|i|` over a plain range, or `|[i, j]|` over an N-d one";
            return Err(Error::new_spanned(&closure.inputs, message));
        }
    };
    let is_array = match param {
        Pat::Type(typed) => matches!(*typed.ty, Type::Array(_)),
        param => matches!(param, Pat::Slice(_)),
    };
    Ok(match is_array {
        true => quote!(let #param = #support::global_id();),
        false => quote!(let #param = #support::global_id::<1>()[0usize];),
    })
}

pub fn launch(input: TokenStream) -> syn::Result<TokenStream> {
    const EXAMPLE: &str = "launch!(device, n, |i| y[i] = x[i])";
    let parse = |input: ParseStream<'_>| {
        input.parse_terminated(<Expr as syn::parse::Parse>::parse, Token![,])
    };
    let args: Vec<Expr> = parse.parse2(input)?.into_iter().collect();
    let Ok([device, range, closure]) = <[Expr; 3]>::try_from(args) else {
        return Err(Error::new(
            Span::call_site(),
            format!("`launch!` takes a device, a range and a closure, as in `{EXAMPLE}`"),
        ));
    };
    let (support, closure) = (support(), closure_of(closure, EXAMPLE)?);
    let (index, user_body): (TokenStream, &Expr) =
        (index_binding(&support, &closure)?, &closure.body);
    let body = syn::parse2(quote!({ #index (#user_body) }))?;
    let mut translation = translated(&support, "launch!", &closure, Vec::new(), &body);
    if !translation.errors.is_empty() {
        let errors = report(translation.errors);
        return Ok(quote!({ #errors #support::any::<#support::Result<()>>() }));
    }
    let captures = std::mem::take(&mut translation.captures);
    let Captured {
        statements,
        references,
        markers,
    } = capture(&support, &captures);
    let [shadows, gated] = shadows(&support, &captures, &markers);
    let plain = substitute(user_body.to_token_stream(), &captures);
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

    let names = captures
        .iter()
        .map(|capture| capture.to_token_stream().to_string().replace(' ', ""));
    let (call, source, target, extent) = (
        hidden("call"),
        hidden("source"),
        hidden("device"),
        hidden("range"),
    );
    // A device that is computed, as `y.device()` is, may borrow what the closure writes.
    let device = match device {
        Expr::Path(_) | Expr::Field(_) | Expr::Reference(_) => {
            quote_spanned!(device.span()=> &#device)
        }
        _ => quote!(&<#support::Device as ::core::clone::Clone>::clone(&#device)),
    };
    let bind =
        |(capture, (reference, marker)): (&HostCapture, (&Ident, &Ident))| match capture.written {
            true => quote!(#support::bind_mut(#reference, #marker, &mut #call);),
            false => quote!(#support::bind(#reference, #marker, &mut #call);),
        };
    let (bindings, quiet) = (
        captures
            .iter()
            .zip(references.iter().zip(&markers))
            .map(bind),
        quiet(),
    );
    Ok(quote!({
        #[allow(clippy::needless_borrow, clippy::borrow_deref_ref)]
        let #target: &#support::Device = #device;
        let #extent = #range;
        #statements
        let _ = move || -> () { #shadows #index #plain };
        #watch
        #quiet
        let #source = #support::source("launch!", move || {
            let parameters = [#(#support::parameter(#names, #markers)),*];
            #support::kernel(::core::default::Default::default(), &parameters, #definition)
        });
        #[allow(unused_mut)]
        let mut #call = #support::Call::new(#source);
        #(#bindings)*
        #target.launch(#extent, #call)
    }))
}

pub fn device_fn(input: TokenStream) -> syn::Result<TokenStream> {
    let (support, closure) = (
        support(),
        closure_of(syn::parse2(input)?, "device_fn!(|a: f32, b: f32| a + b)")?,
    );
    let ExprClosure {
        inputs,
        output,
        body: user_body,
        ..
    } = &closure;
    let body = parse_quote!({ (#user_body) });
    let mut translation = translated(
        &support,
        "device_fn!",
        &closure,
        inputs.iter().cloned().collect(),
        &body,
    );
    let captures = std::mem::take(&mut translation.captures);
    if let Some(capture) = captures.iter().find(|capture| capture.written) {
        return Err(Error::new(
            capture.root.span(),
            "a `device_fn!` cannot change what it captures; return the new value",
        ));
    }
    let Captured {
        statements,
        references,
        markers,
    } = capture(&support, &captures);
    let [shadows, gated] = shadows(&support, &captures, &markers);
    let plain = substitute(user_body.to_token_stream(), &captures);

    let (signature, code, gate) = (hidden("signature"), hidden("code"), hidden("open"));
    let args: Vec<Ident> = (0..inputs.len())
        .map(|at| hidden(&format!("argument{at}")))
        .collect();
    let (patterns, holes) = (translation.params.clone(), inputs.iter().map(|_| quote!(_)));
    let originals = inputs.iter();
    let closure = |body: TokenStream| {
        quote!(#signature.returning(|| {
            #support::dead();
            #shadows
            let (#(#args,)*) = #support::Open.get(#signature.arguments());
            #(let #originals = #args;)*
            #body
        }))
    };
    let (watch, verdict) = watched(&support, syn::parse2(plain.clone())?, closure);
    let bound = quote! {
        #gated
        let (#(#args,)*) = #gate.get(#signature.arguments());
        #(let #patterns = #gate.pass(#args);)*
    };
    let definition = callee(
        &support,
        translation,
        &TokenStream::new(),
        (quote!(#verdict), bound),
        quote!(#signature.returning),
    );
    // The shadows come first, so that a parameter can hide a captured name.
    let quiet = quiet();
    Ok(quote!({
        #statements
        let #signature = #support::Signature::<(#(#holes,)*), _>::of(move || { #shadows move |#inputs| #output { #plain } });
        #watch
        #quiet
        let #code = move || #definition;
        #support::DeviceClosure::new(#signature, (#((*#references, #markers),)*), #code)
    }))
}
