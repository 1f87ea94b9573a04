//! Translates a closure of the host, and writes the statements that capture its free names.
//!
//! Each capture gives a marker of its type. The tree's closure holds only markers, so it has no size,
//! and it inherits the generic parameters of the function around it.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Error, ExprClosure, Ident, Member, Pat, Type};

use super::substitute::{Replacement, substitute};
use crate::body::{
    Access, BodySource, HostCapture, IndexedPath, Translation, member_name, translate, unwrapped,
};
use crate::names::{hidden, quiet};

/// A closure, translated.
pub(super) struct Capturing {
    pub translation: Translation,
    pub captures: Vec<HostCapture>,
    /// What errors and plans call each capture.
    pub labels: Vec<String>,
    /// The statements that capture.
    pub statements: TokenStream,
    /// The variables that hold each capture, and its marker.
    pub held: Vec<Ident>,
    pub markers: Vec<Ident>,
    /// The statement that binds the item's index, if the closure's parameter is that.
    pub index: TokenStream,
    /// The body, with a variable in place of each captured path.
    pub plain: TokenStream,
}

/// What the parameters of a closure are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Inputs {
    /// The item's index.
    Index,
    /// Arguments from the kernel that calls it.
    Arguments,
}

/// One of the paths of a capture that is only ever indexed by what the host can compute.
struct Pick {
    /// What stands for the capture in this path.
    name: Ident,
    root: TokenStream,
    /// The first word of `root`, for errors.
    span: Span,
    path: IndexedPath,
    /// The `name` of the root's first path, unless this is that.
    first: Option<Ident>,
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

/// The statement that binds a `launch!` closure's parameter. `typed_by` is a capture that gives its type.
fn index_binding(
    support: &TokenStream,
    closure: &ExprClosure,
    typed_by: Option<&Ident>,
) -> syn::Result<TokenStream> {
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
    Ok(match (is_array, typed_by) {
        (true, _) => quote!(let #param = #support::global_id();),
        (false, Some(index_type)) => quote!(let #param = #support::item_index(#index_type);),
        (false, None) => quote!(let #param = #support::global_id::<1>()[0usize];),
    })
}

/// The distinct paths of each capture that has no other use.
fn picks(captures: &[HostCapture]) -> Vec<Pick> {
    let mut picks: Vec<Pick> = Vec::new();
    for capture in captures.iter().filter(|it| !it.is_used_whole) {
        let start = picks.len();
        for path in &capture.paths {
            let text = |path: &IndexedPath| path.to_token_stream().to_string();
            if picks[start..].iter().all(|it| text(&it.path) != text(path)) {
                let last = capture
                    .fields
                    .last()
                    .map_or(capture.root.to_string(), member_name);
                let last = last.trim_start_matches("r#");
                picks.push(Pick {
                    name: hidden(&format!("path{}_{last}", picks.len())),
                    root: capture.to_token_stream(),
                    span: capture.root.span(),
                    path: path.clone(),
                    first: picks.get(start).map(|first| first.name.clone()),
                });
            }
        }
    }
    picks
}

fn access_type(support: &TokenStream, access: Access) -> TokenStream {
    match access {
        Access::Reading => quote!(#support::Reading),
        Access::Writing => quote!(#support::Writing),
        Access::Atomically => quote!(#support::Atomically),
    }
}

/// The call of the method that captures `path`, whose name starts with `verb`.
fn capture_call(
    support: &TokenStream,
    verb: &str,
    (path, span): (&TokenStream, Span),
    access: Access,
) -> TokenStream {
    if access == Access::Reading {
        let method = format_ident!(
            "{verb}_which_needs_a_device_type_or_device_memory",
            span = span
        );
        return quote_spanned!(span=> #path.#method());
    }
    let method = format_ident!(
        "{verb}_to_write_which_needs_mutable_device_memory",
        span = span
    );
    let access = access_type(support, access);
    quote_spanned!(span=> #path.#method::<#access>())
}

/// A struct named `name` with the one field `member`, and its impl of `FieldProxy`.
fn proxy(support: &TokenStream, name: &Ident, member: &Member) -> TokenStream {
    let body = match member {
        Member::Named(field) => quote!({ #field: T }),
        Member::Unnamed(index) => {
            let before = (0..index.index).map(|_| quote!(()));
            quote!((#(#before,)* T);)
        }
    };
    let (label, field, quiet) = (name.to_string(), member_name(member), quiet());
    quote! {
        #quiet struct #name<T> #body
        #quiet impl #support::FieldProxy for #name<()> {
            type Around<T> = #name<T>;

            const SHAPE: &'static #support::TypeShape =
                &#support::TypeShape::builtin(&[#support::VariantShape::new(#label, &[#field], 0)]);
        }
    }
}

impl Pick {
    /// The expression that captures it. `captures` has all of the closure's.
    fn capture(
        &self,
        support: &TokenStream,
        picks: &[Self],
        captures: &[HostCapture],
    ) -> TokenStream {
        let position = |name: &Ident| captures.iter().position(|it| it.root == *name);
        let access =
            |pick: &Self| position(&pick.name).map_or(Access::Reading, |at| captures[at].access);
        let first = self.first.as_ref().unwrap_or(&self.name);
        let root = format_ident!("{first}_root", span = Span::mixed_site());
        let (own, path, element) = (
            access_type(support, access(self)),
            &self.path,
            hidden("all"),
        );
        let follow = quote_spanned!(self.span=> |#element| &#element #path);
        let is_related = |pick: &&Self| pick.first.as_ref().unwrap_or(&pick.name) == first;
        let related = picks.iter().filter(is_related);
        let earliest = related
            .clone()
            .filter_map(|pick| position(&pick.name))
            .min();
        let (opening, reached) = match earliest.filter(|&at| Some(at) != position(&self.name)) {
            Some(earliest) => (
                None,
                quote_spanned!(self.span=> #root.later::<#own, #earliest, _>(#follow)),
            ),
            None => {
                let most = related.map(access).max().unwrap_or(Access::Reading);
                let whole = capture_call(support, "index", (&self.root, self.span), most);
                (
                    Some(quote!(let #root = #whole;)),
                    quote_spanned!(self.span=> #root.first::<#own, _>(#follow)),
                )
            }
        };
        let name =
            |at: usize| format_ident!("{}_{at}", self.name.to_string().replace("__path", "Path"));
        let proxies =
            (path.fields.iter().enumerate()).map(|(at, it)| proxy(support, &name(at), it));
        let names = (0..path.fields.len()).rev().map(name);
        let held = quote_spanned!(self.span=> #reached #(.through::<#names<()>>())* .finish());
        let name = format_ident!("{}_held", self.name, span = Span::mixed_site());
        quote!(#opening #(#proxies)* let #name = #held;)
    }
}

impl Capturing {
    pub fn new(
        support: &TokenStream,
        name: &str,
        closure: &ExprClosure,
        inputs: Inputs,
    ) -> syn::Result<Self> {
        let attempt = |body: &TokenStream, typed_by: Option<&Ident>| {
            let (index, params) = match inputs {
                Inputs::Index => (index_binding(support, closure, typed_by)?, Vec::new()),
                Inputs::Arguments => (TokenStream::new(), closure.inputs.iter().cloned().collect()),
            };
            let source = BodySource {
                name: name.to_owned(),
                extent: extent(closure),
                params,
                types: &[],
                is_operator: false,
                body: &syn::parse2(quote!({ #index (#body) }))?,
                own: None,
                captures: true,
                track_caller: false,
            };
            syn::Result::Ok((translate(support, &source), index))
        };
        // The first translation shows how the captures are used. The index is its first variable.
        let mut body = closure.body.to_token_stream();
        let (mut translation, mut index) = attempt(&body, None)?;
        let picks = picks(&translation.captures);
        let is_untyped =
            inputs == Inputs::Index && matches!(closure.inputs.first(), Some(Pat::Ident(_)));
        let indexed = (translation.captures.iter())
            .find(|capture| is_untyped && capture.indexed_by.contains(&0))
            .map(|capture| capture.to_token_stream().to_string());
        let index_type = indexed.as_ref().map(|_| hidden("index_type"));
        if !picks.is_empty() || index_type.is_some() {
            let replacement = |pick: &Pick| Replacement {
                path: pick.root.clone(),
                rest: pick.path.to_token_stream(),
                name: pick.name.clone(),
            };
            body = substitute(body, &Vec::from_iter(picks.iter().map(replacement)));
            (translation, index) = attempt(&body, index_type.as_ref())?;
        }

        let captures = std::mem::take(&mut translation.captures);
        let variables = |name: &str| {
            Vec::from_iter((0..captures.len()).map(|at| hidden(&format!("{name}{at}"))))
        };
        let (held, markers) = (variables("captured"), variables("kind"));
        let (mut statements, mut last, mut labels) =
            (TokenStream::new(), TokenStream::new(), Vec::new());
        for ((capture, held), marker) in captures.iter().zip(&held).zip(&markers) {
            let mut path = capture.to_token_stream();
            let mut list = &mut statements;
            let value = if let Some(pick) = picks.iter().find(|pick| pick.name == capture.root) {
                list.extend(pick.capture(support, &picks, &captures));
                path.clone_from(&pick.root);
                format_ident!("{}_held", pick.name, span = Span::mixed_site()).into_token_stream()
            } else if index_type.as_ref() == Some(&capture.root) {
                let is_it = |it: &HostCapture| Some(it.to_token_stream().to_string()) == indexed;
                let marker = captures.iter().position(is_it).map(|at| &markers[at]);
                list = &mut last;
                quote!(#support::index_type(#marker))
            } else {
                capture_call(
                    support,
                    "capture",
                    (&path, capture.root.span()),
                    capture.access,
                )
            };
            list.extend(quote!(let #held = #value; let #marker = #support::Marker::of(&#held);));
            labels.push(path.to_string().replace(' ', ""));
        }
        let renamed = captures
            .iter()
            .filter(|capture| capture.name != capture.root);
        let replacement = |capture: &HostCapture| Replacement {
            path: capture.to_token_stream(),
            rest: TokenStream::new(),
            name: capture.name.clone(),
        };
        Ok(Self {
            plain: substitute(body, &Vec::from_iter(renamed.map(replacement))),
            statements: quote!(#[allow(unused_imports)] use #support::capturing::*; #statements #last),
            translation,
            captures,
            labels,
            held,
            markers,
            index,
        })
    }

    /// Statements that give each capture its type in the kernel: for the user's code, and for the dead
    /// copy, where they pass the gate.
    pub fn shadows(&self, support: &TokenStream) -> [TokenStream; 2] {
        let gate = hidden("open");
        let (mut plain, mut gated): (TokenStream, TokenStream) = Default::default();
        for (HostCapture { name, access, .. }, marker) in self.captures.iter().zip(&self.markers) {
            let mutability = (*access == Access::Writing).then(|| quote!(mut));
            let value = quote!(#support::inside(#marker));
            plain.extend(quote!(#[allow(unused_mut, clippy::all, clippy::pedantic)] let #mutability #name = #value;));
            gated.extend(quote!(let #mutability #name = #gate.pass(#value);));
        }
        [plain, gated]
    }
}
