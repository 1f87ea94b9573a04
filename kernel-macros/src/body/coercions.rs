//! Asks rustc for the type of each value that a deref coercion may have read through.
//!
//! A coercion from `&mut &T` to `&T` reads the inner reference, which may then be pointed elsewhere. A
//! tree shows no coercions. So at each coercion site a value that may be a reference to a reference passes
//! through a slot, whose parameter takes the type that is expected there. Where rustc instead finds one
//! type for several branches or elements, their whole expression passes through one.

use lanefold_tree::{self as tree, ExprKind, Literal};
use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, Pat, Type};

use super::expr::unwrapped;
use super::{Translated, Translator};
use crate::names::{is_primitive, unwrapped_type};

/// The most references that a type starts with, as far as syntax shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum References {
    None,
    One,
    Several,
}

impl References {
    fn borrowed(self) -> Self {
        match self {
            Self::None => Self::One,
            _ => Self::Several,
        }
    }

    pub(super) fn of(ty: &Type) -> Self {
        match unwrapped_type(ty) {
            Type::Reference(reference) => Self::of(&reference.elem).borrowed(),
            Type::Array(_) | Type::Slice(_) | Type::Tuple(_) => Self::None,
            Type::Path(path) if path.path.get_ident().is_some_and(is_primitive) => Self::None,
            _ => Self::Several,
        }
    }
}

fn wrap(expr: &mut tree::Expr, kind: impl FnOnce(Box<tree::Expr>) -> ExprKind) {
    let inner = tree::Expr {
        line: expr.line,
        kind: std::mem::replace(&mut expr.kind, ExprKind::Discard),
    };
    expr.kind = kind(Box::new(inner));
}

/// The elements of `[a, b]` or of `&[a, b]`.
fn elements(expr: &mut tree::Expr) -> &mut [tree::Expr] {
    match &mut expr.kind {
        ExprKind::Array(elements) => elements,
        ExprKind::Borrow(_, array) if matches!(array.kind, ExprKind::Array(_)) => elements(array),
        _ => &mut [],
    }
}

impl Translator<'_> {
    pub(super) fn references(&self, expr: &tree::Expr) -> References {
        let broken_with_value = |id| match self.valued_jumps.contains(id) {
            true => References::Several,
            false => References::None,
        };
        match &expr.kind {
            ExprKind::Local(local) => self.scopes.references(*local),
            ExprKind::Literal(Literal::Text(_), _) | ExprKind::Constant(_) => References::One,
            ExprKind::Index(.., index) if matches!(index.kind, ExprKind::Range(..)) => {
                References::None
            }
            ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Deref(..)
            | ExprKind::Call(..)
            | ExprKind::Method(..)
            | ExprKind::Apply(..)
            | ExprKind::Try(..)
            | ExprKind::Coerced(..) => References::Several,
            ExprKind::Borrow(_, target) => self.references(target).borrowed(),
            ExprKind::Block(_, Some(tail)) => self.references(tail),
            ExprKind::If(arms) if arms.last().is_some_and(|arm| !arm.conditions.is_empty()) => {
                References::None
            }
            ExprKind::If(arms) | ExprKind::Match(_, arms) => (arms.iter())
                .map(|arm| self.references(&arm.body))
                .fold(References::None, References::max),
            ExprKind::Labelled(id, body) => self.references(body).max(broken_with_value(id)),
            ExprKind::Loop(id, ..) => broken_with_value(id),
            _ => References::None,
        }
    }

    /// Notes what the value of `pattern`, which has just been translated, starts with.
    pub(super) fn note_references(&mut self, pattern: &Pat, references: References) {
        if let Pat::Ident(name) = pattern
            && name.by_ref.is_none()
            && let Some(local) = self.scopes.find(&name.ident).flatten()
        {
            self.scopes.set_references(local, references);
        }
    }

    /// An expression at a coercion site.
    pub(super) fn coerced(&mut self, expr: &Expr) -> Translated {
        let value = self.expr(expr);
        self.with_coercion(|| expr.span(), value)
    }

    /// `value`, with the type that is expected of it if that may differ from its own.
    pub(super) fn with_coercion(
        &mut self,
        span: impl FnOnce() -> Span,
        mut value: Translated,
    ) -> Translated {
        let is_done = matches!(value.tree.kind, ExprKind::Coerced(..));
        if !is_done && self.references(&value.tree) == References::Several {
            let fact = self.pass_through_slot(span(), &mut value);
            wrap(&mut value.tree, |value| ExprKind::Coerced(fact, value));
        }
        value
    }

    /// An array or a borrow of one, with its elements' type if that may differ from an element's own.
    pub(super) fn with_element_coercions(
        &mut self,
        span: Span,
        mut array: Translated,
    ) -> Translated {
        let may_differ = |element: &tree::Expr| self.references(element) == References::Several;
        if elements(&mut array.tree).iter().any(may_differ) {
            let fact = self.pass_through_slot(span, &mut array);
            for element in elements(&mut array.tree) {
                wrap(element, |element| ExprKind::CoercedElement(fact, element));
            }
        }
        array
    }

    /// A part of the left side of a destructuring assignment, to whose type its value is coerced.
    pub(super) fn with_own_type(&mut self, span: Span, mut place: Translated) -> Translated {
        if self.references(&place.tree) != References::None {
            let (fact, slot) = self.slot(span);
            place.copy = quote_spanned!(span=> (*#slot.named(&#place)));
            wrap(&mut place.tree, |place| ExprKind::Coerced(fact, place));
        }
        place
    }

    /// A statement, an arm or an `else`. If it has a value, what it is in has a slot for the type.
    pub(super) fn branch(&mut self, expr: &Expr) -> Translated {
        match unwrapped(expr) {
            inner @ (Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::Loop(_)) => {
                self.deeper(|| expr.span(), |this| this.control(inner))
            }
            _ => self.expr(expr),
        }
    }

    fn pass_through_slot(&mut self, span: Span, value: &mut Translated) -> usize {
        let (fact, slot) = self.slot(span);
        value.copy = quote_spanned!(span=> #slot.coerced(#value));
        fact
    }
}
