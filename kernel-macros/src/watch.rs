//! Makes an unknown function, method or operator one error in a `launch!` or a `device_fn!`.
//!
//! The gate needs a plain copy in a function of its own, which a closure cannot have. Its body is
//! instead typed once more, with each call and operator noted by a marker. rustc merges the errors
//! in that with those of the original.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, Ident, Item, UnOp};

use crate::names::{hidden, is_unknown_function, quiet};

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
        let watched = match &*expr {
            Expr::MethodCall(_) => true,
            Expr::Binary(binary) => !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
            Expr::Unary(unary) => {
                !matches!(unary.op, UnOp::Deref(_)) && !matches!(*unary.expr, Expr::Lit(_))
            }
            Expr::Call(call) => {
                matches!(&*call.func, Expr::Path(path) if path.path.get_ident().is_some_and(is_unknown_function))
            }
            _ => false,
        };
        if !watched {
            return;
        }
        // It starts and ends where the call does, so that an error about it reads the same.
        let tokens = expr.to_token_stream();
        let mut spans = tokens.clone().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        let last = spans.last().unwrap_or(first);
        let marker = Ident::new(&format!("__seen{}", self.0.len()), first);
        *expr = Expr::Verbatim(quote_spanned!(last=> #marker.seen(#tokens).0));
        self.0.push(marker);
    }
}

/// Statements that type `body` in the closure that `closure` makes of it, and then bind the gate's
/// verdict to the variable that is given too.
pub fn watched(
    support: &TokenStream,
    mut body: Expr,
    closure: impl FnOnce(TokenStream) -> TokenStream,
) -> (TokenStream, Ident) {
    let (mut watch, verdict) = (Watch(Vec::new()), hidden("verdict"));
    watch.visit_expr_mut(&mut body);
    let (markers, quiet): (&[Ident], TokenStream) = (&watch.0, quiet());
    let closure = (!markers.is_empty()).then(|| closure(body.into_token_stream()));
    let closure = closure.iter();
    let statement = quote! {
        #quiet
        let #verdict = {
            #(let #markers = #support::Marker::new();)*
            #(let _ = #closure;)*
            #support::verdict((#(#markers,)*))
        };
    };
    (statement, verdict)
}
