//! Makes an unknown function or method one error, in a body that no plain copy can gate.
//!
//! A closure cannot be copied into a function of its own, and a trait's default method has no return
//! type that rustc would look into. Such a body is typed once more beside its dead copy, with each
//! call noted by a marker. rustc merges the errors in it with those of the original.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Item, parse_quote};

use crate::names::{hidden, is_unknown_function};

/// The markers so far.
struct Watch(Vec<Ident>);

impl VisitMut for Watch {
    fn visit_item_mut(&mut self, _: &mut Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}
    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let watched: bool = match &*expr {
            Expr::MethodCall(_) => true,
            Expr::Call(call) => {
                matches!(&*call.func, Expr::Path(path) if path.path.get_ident().is_some_and(is_unknown_function))
            }
            _ => false,
        };
        if watched {
            let marker: Ident = hidden(&format!("seen{}", self.0.len()));
            *expr = parse_quote!(#marker.seen(#expr).0);
            self.0.push(marker);
        }
    }
}

/// Statements that type `body` in the closure that `closure` makes of it, and then bind the gate's
/// verdict to the variable that is given too.
pub fn watched(
    plumbing: &TokenStream,
    mut body: Expr,
    closure: impl FnOnce(TokenStream) -> TokenStream,
) -> (TokenStream, Ident) {
    let (mut watch, verdict): (Watch, Ident) = (Watch(Vec::new()), hidden("verdict"));
    watch.visit_expr_mut(&mut body);
    let (markers, quiet): (&[Ident], TokenStream) = (&watch.0, crate::names::quiet());
    let closure: Option<TokenStream> =
        (!markers.is_empty()).then(|| closure(body.into_token_stream()));
    let closure = closure.iter();
    let statement: TokenStream = quote! {
        #quiet
        let #verdict = {
            #(let #markers = #plumbing::Marker::new();)*
            #(let _ = #closure;)*
            #plumbing::verdict((#(#markers,)*))
        };
    };
    (statement, verdict)
}
