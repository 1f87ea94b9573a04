//! Asks rustc for the types around a deref coercion from `&mut &T` to `&T`.
//!
//! A tree shows no coercions, so such a value still leads through the variable that holds the `&T`.
//! That variable may then change, and the result must not. Asking everywhere would slow rustc down,
//! so this asks where a declared type shows that it may matter.

use lanefold_tree::{self as tree, ExprKind};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, Pat, Type};

use super::scope::TypeFact;
use super::{Translated, Translator};

/// Whether a reference is `&mut`, and its target.
fn reference(ty: &Type) -> Option<(bool, &Type)> {
    match ty {
        Type::Reference(reference) => Some((reference.mutability.is_some(), &reference.elem)),
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            reference(elem)
        }
        _ => None,
    }
}

impl Translator<'_> {
    /// Notes the type that is declared for `pattern`, which has just been translated.
    pub(super) fn declared(&mut self, pattern: &Pat, ty: &Type) {
        let (
            Pat::Ident(syn::PatIdent {
                ident,
                by_ref: None,
                ..
            }),
            Some((mutable, target)),
        ) = (pattern, reference(ty))
        else {
            return;
        };
        let typed = match (mutable, reference(target)) {
            _ if ident == "self" => return,
            (false, _) => TypeFact::AtFirstUse,
            (true, Some(_)) => TypeFact::AtEachMove,
            (true, None) => return,
        };
        if let Some(local) = self.scopes.find(ident).flatten() {
            *self.scopes.typed(local) = typed;
        }
    }

    /// `value`, which is the translation of `expr`, reborrowed as the type that is expected of it.
    pub(super) fn coerced(&mut self, expr: &Expr, value: Translated) -> Translated {
        let local = match expr {
            Expr::Path(path) => self.local(path),
            _ => None,
        };
        if local.is_none_or(|local| *self.scopes.typed(local) != TypeFact::AtEachMove) {
            return value;
        }
        let span = expr.span();
        let (fact, slot) = self.slot(span);
        let copy = quote_spanned!(span=> #slot.coerced(#value));
        let line = value.tree.line;
        let target = tree::Expr {
            line,
            kind: ExprKind::Deref(fact, value.boxed()),
        };
        Self::node_at(line, ExprKind::Borrow(true, Box::new(target)), copy)
    }
}
