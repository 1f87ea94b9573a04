//! Paths, calls and closures.

use std::rc::Rc;

use lanefold_tree::{Callable, Closure, ExprKind};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit::Visit;
use syn::{
    Expr, ExprPath, Ident, Member, Path, PathArguments, PathSegment, ReturnType, Type, parse_quote,
};

use super::expr::unwrapped;
use super::scope::{ClosureScope, TypeFact};
use super::{Translated, Translator, trees};
use crate::bounds::mirror_path;
use crate::names::{
    Case, case, companion, hidden, in_library, is_among, is_dependency, is_in_prelude, is_type,
    is_unknown_function, mirror, operator_of, std_name, support, unwrapped_type,
};
use crate::refuse;
use crate::std_methods::family_with;
use crate::survey::CrateSurvey;

/// The free functions of std that `lanefold_lang::library::functions` has companion functions for.
const STD_FUNCTIONS: &str = "swap replace take drop size_of align_of from_fn min max identity zip \
    once empty repeat repeat_n repeat_with successors";

/// `wrap(function, companion function)`, with paths for the function at `path` and for its
/// companion function. `own` is what `Self` stands for, and `is_marked` says that a free function
/// is known to have a companion function.
fn with_companion(
    support: &TokenStream,
    path: &ExprPath,
    own: Option<&Type>,
    is_marked: bool,
    wrap: impl FnOnce(TokenStream, TokenStream) -> TokenStream,
) -> TokenStream {
    let len = path.path.segments.len();
    let PathSegment {
        ident: name,
        arguments,
    } = &path.path.segments[len - 1];
    if path.qself.is_some() || (len > 1 && is_type(&path.path.segments[len - 2].ident)) {
        let companion = companion_in_std(support, path, own)
            .unwrap_or_else(|| associated_companion(support, path).into_token_stream());
        return wrap(path.to_token_stream(), companion);
    }
    // A free function's companion function is on a struct of the same name. rustc cannot import one
    // that hides a crate, a glob's name or an outer block's, so a struct that is known of is named
    // directly.
    let mut import = path.path.clone();
    import.segments[len - 1].arguments = PathArguments::None;
    if is_marked || (len == 1 && (is_in_prelude(name) || is_dependency(name))) {
        return wrap(
            path.to_token_stream(),
            quote_spanned!(name.span()=> #import::marked_as_device #arguments),
        );
    }
    // The inner `use` hides the outer one only if there is such a struct.
    let fallback = match is_among(name, STD_FUNCTIONS) {
        _ if name == "from_fn" && len > 1 && path.path.segments[len - 2].ident == "iter" => {
            quote!(#support::functions::iter_from_fn)
        }
        true => quote!(#support::functions::#name),
        false => quote!(#support::FunctionNotMarkedAsDevice),
    };
    let wrapped = wrap(
        quote_spanned!(name.span()=> __Callee #arguments),
        quote_spanned!(name.span()=> __Callee::marked_as_device #arguments),
    );
    // An unknown name is reported where it is called. With a macro of that name, `use` is silent.
    let silencer =
        (len == 1 && is_unknown_function(name)).then(|| quote!(use ::core::concat as #name;));
    quote_spanned!(name.span()=> ({ use #fallback as __Callee; #silencer { use #import as __Callee; #wrapped } }))
}

/// The companion function of a function of std on a number or a slice, by a path that no trait in
/// scope can claim.
fn companion_in_std(
    support: &TokenStream,
    path: &ExprPath,
    own: Option<&Type>,
) -> Option<TokenStream> {
    let segments: Vec<&PathSegment> = path.path.segments.iter().collect();
    let (written, last): (Type, &PathSegment) = match (&path.qself, &segments[..]) {
        (Some(qself), [last]) => ((*qself.ty).clone(), last),
        (None, [holder, last]) => (parse_quote!(#holder), last),
        _ => return None,
    };
    let ty = match unwrapped_type(&written) {
        Type::Path(path) if path.path.is_ident("Self") => unwrapped_type(own?),
        ty => ty,
    };
    let PathSegment {
        ident: name,
        arguments,
    } = last;
    if matches!(ty, Type::Slice(_)) && is_among(name, "len is_empty get get_mut iter iter_mut") {
        let companion = companion(name);
        return Some(quote!(<#written as #support::SliceMethods<_>>::#companion #arguments));
    }
    let family = format_ident!("{}", family_with(ty, name)?);
    (!in_library()).then(|| quote!(#support::Number::<#written, #support::#family>::#last))
}

fn associated_companion(support: &TokenStream, path: &ExprPath) -> ExprPath {
    let mut path = path.clone();
    let last = path.path.segments.len() - 1;
    let method = path.path.segments[last].ident.to_string();
    path.path.segments[last].ident = companion(&path.path.segments[last].ident);
    let holder = |name: String| match (name.as_str(), method.as_str()) {
        ("Default", "default") | ("Clone", "clone") | ("Iterator" | "IntoIterator", _) => {
            Some(format_ident!("Device{name}"))
        }
        ("PartialEq" | "PartialOrd" | "Ord", _) | ("Sum", "sum") | ("Product", "product") => {
            Some(mirror(&name)?.name)
        }
        _ if name.starts_with("num_traits::") => Some(mirror(&name)?.name),
        _ => mirror(&name)
            .filter(|mirror| mirror.method.as_ref() == Some(&method))
            .map(|mirror| mirror.name),
    };
    if let Some(holder) = std_name(&path.path, last).and_then(holder) {
        let (name, method) = (format_ident!("{method}"), path.path.segments[last].clone());
        path.path = match operator_of(&name.to_string()) {
            Some(_) => mirror_path(
                &quote!(#support::#name),
                &format_ident!("Method"),
                &path.path,
                last - 1,
            ),
            None => mirror_path(support, &holder, &path.path, last - 1),
        };
        if let Some(qself) = &mut path.qself {
            qself.position = path.path.segments.len();
        }
        path.path.segments.push(method);
    }
    path
}

fn is_closure(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::Reference(reference) => is_closure(&reference.expr),
        Expr::Block(block) => {
            matches!(block.block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if is_closure(tail))
        }
        expr => matches!(expr, Expr::Closure(_)),
    }
}

/// Expands `callee!(path)`.
pub fn callee(path: TokenStream) -> syn::Result<TokenStream> {
    let (support, path) = (support(), syn::parse2(path)?);
    let fact = with_companion(
        &support,
        &path,
        None,
        false,
        |function, companion| quote!(#support::callee(#function, #companion)),
    );
    Ok(quote!({ #[allow(unused)] let fact = { use #support::companions::*; #fact }; fact }))
}

impl Translator<'_> {
    pub(super) fn local(&mut self, path: &ExprPath) -> Option<usize> {
        self.scopes
            .find(path.path.get_ident().filter(|_| path.qself.is_none())?)?
    }

    /// A path that is not called.
    pub(super) fn path(&mut self, path: &ExprPath) -> Translated {
        let Some(PathSegment { ident: name, .. }) = path.path.segments.last() else {
            return self.give_up();
        };
        let span = name.span();
        if let Some(local) = self.local(path) {
            self.scopes.mention(local);
            self.mentioned.push((local, name.clone()));
            let name = if self.scopes.name_of(local) == "self" {
                hidden("self")
            } else {
                name.clone()
            };
            let mut copy = name.into_token_stream();
            if *self.scopes.typed(local) == TypeFact::AtFirstUse {
                let (fact, slot) = self.slot(span);
                *self.scopes.typed(local) = TypeFact::By(fact);
                copy = quote_spanned!(span=> (*#slot.named(&#copy)));
            }
            return self.node(span, ExprKind::Local(local), copy);
        }
        match case(name) {
            Case::Upper => self.constant(span, path),
            Case::Camel if name == "Some" || name == "Ok" || name == "Err" => {
                let value = hidden("value");
                self.expr(&parse_quote!(|#value| #path(#value)))
            }
            Case::Camel => {
                let (fact, slot) = self.slot(span);
                self.node(
                    span,
                    ExprKind::Constant(fact),
                    quote_spanned!(span=> #slot.unit(|| #path)),
                )
            }
            Case::Lower if name == "self" => self.give_up(),
            Case::Lower => {
                let (fact, copy) = self.function(path, None);
                self.node(span, ExprKind::Function(fact), copy)
            }
        }
    }

    /// The fact of the function at `path`, and the copy of its call with `args`, or of its value.
    /// The flag says that an argument is a closure.
    fn function(
        &mut self,
        path: &ExprPath,
        args: Option<(&[Translated], bool)>,
    ) -> (usize, TokenStream) {
        let len = path.path.segments.len();
        let name = &path.path.segments[len - 1].ident;
        let own_box = len == 2
            && path.path.segments[0].ident == "Box"
            && args.is_some_and(|(args, _)| args.len() != 1);
        if refuse::allocates(&path.path, len - 1) && !own_box {
            self.refuse(path, refuse::HEAP);
        } else {
            refuse::Types(&mut self.errors).visit_expr_path(path);
        }
        if len > 1 || path.qself.is_some() {
            self.note_call(name);
        }
        let (fact, slot) = self.slot(name.span());
        let span = name.span();
        // An unknown function closes the gate, which then silences its stand-in.
        let (gate, unknown) = (hidden("open"), len == 1 && is_unknown_function(name));
        let item = hidden("function");
        let pair = |function: TokenStream, companion: TokenStream| {
            let Some((args, has_closure)) = args else {
                return quote_spanned!(span=> #slot.path::<_>(#function, #companion));
            };
            let holes = args.iter().map(|_| quote!(_));
            let path = quote_spanned!(span=> #slot.path::<(#(#holes,)*)>);
            if !has_closure {
                return quote_spanned!(span=> #path(#function, #companion)(#(#args),*));
            }
            // A function that has been coerced, even to its own type, no longer tells a closure its
            // parameters' types. Behind a `&mut` it stays as it is.
            let called = match unknown {
                true => quote_spanned!(span=> #gate.pass(#item)),
                false => item.to_token_stream(),
            };
            quote_spanned!(span=> (match #function {
                ref mut #item => ((*#called)(#(#args),*), #path(*#item, #companion)).0,
            }))
        };
        let is_marked = self.is_marked(&path.path, name);
        (
            fact,
            with_companion(self.support, path, self.own, is_marked, pair),
        )
    }

    /// Whether the free function `name` at `path` is taken to be `#[device]`. If it is not after all,
    /// it is refused either way, but for one of std's: so only the body itself can vouch for those.
    fn is_marked(&self, path: &Path, name: &Ident) -> bool {
        let marks = |survey: &Rc<CrateSurvey>| survey.marks_function(name);
        (path.segments.len() == 1 && self.marked.contains(name))
            || (!is_among(name, STD_FUNCTIONS) && self.survey.as_ref().is_some_and(marks))
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall) -> Translated {
        let span = call.paren_token.span.join();
        let mut callee: &Expr = &call.func;
        while let Expr::Group(group) = callee {
            callee = &group.expr;
        }
        if let Expr::Path(path) = callee
            && let (None, Some(last)) = (self.local(path), path.path.segments.last())
        {
            let args = self.exprs(&call.args);
            if case(&last.ident) != Case::Lower {
                let field = |(index, value): (usize, Translated)| {
                    (
                        Member::Unnamed(syn::Index {
                            index: index as u32,
                            span,
                        }),
                        value,
                    )
                };
                let fields: Vec<(Member, Translated)> =
                    args.into_iter().enumerate().map(field).collect();
                return self.construct(&path.path, Some(fields.len()), fields, None);
            }
            let (fact, copy) = self.function(path, Some((&args, call.args.iter().any(is_closure))));
            return self.node(last.ident.span(), ExprKind::Call(fact, trees(args)), copy);
        }
        let (callee, args) = (self.expr(callee), self.exprs(&call.args));
        let copy = quote_spanned!(span=> #callee(#(#args),*));
        Self::node_at(
            callee.tree.line,
            ExprKind::Apply(callee.boxed(), trees(args)),
            copy,
        )
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> Translated {
        if let Some(token) = closure.asyncness {
            return self.refuse(token, refuse::ASYNC);
        }
        let mark = self.scopes.open();
        self.scopes.enter_closure();
        let mut opening = quote!(__dead(););
        let params: Vec<_> = closure
            .inputs
            .iter()
            .map(|param| self.parameter(param, &mut opening))
            .collect();
        if let ReturnType::Type(_, ty) = &closure.output {
            self.check_type(ty);
        }
        let body = self.coerced(&closure.body);
        let ClosureScope {
            captures, returns, ..
        } = self.scopes.leave_closure();
        self.scopes.close(mark);

        let syn::ExprClosure {
            capture, output, ..
        } = closure;
        let span = closure.inputs_begin.span;
        let copy = quote_spanned!(span=> (#capture |#(#params),*| #output { #opening #body }));
        let closure = Closure {
            moves: capture.is_some(),
            captures,
            code: Callable {
                params: trees(params),
                returns,
                expr: body.tree,
            },
        };
        self.node(span, ExprKind::Closure(Box::new(closure)), copy)
    }
}
