//! Finds what a closure captures from the host, and how it uses each capture.

use lanefold_tree::{self as tree, ExprKind};
use quote::ToTokens;
use syn::{BinOp, Expr, ExprMethodCall, Ident, Member};

use super::scope::{Access, IndexedPath};
use super::{Translated, Translator, unwrapped};
use crate::names::{Case, case, is_among};

/// What `expr` takes fields of, and those fields.
fn without_fields(mut expr: &Expr) -> (&Expr, Vec<Member>) {
    let mut fields = Vec::new();
    while let Expr::Field(field) = expr {
        fields.insert(0, field.member.clone());
        expr = &field.base;
    }
    (expr, fields)
}

/// Whether `call` looks like one of `Atomic`'s. Slices have a `swap` too, and any type may have a `load`.
fn is_atomic(call: &ExprMethodCall) -> bool {
    let name = call.method.to_string();
    let names_ordering = matches!(call.args.last().map(unwrapped), Some(Expr::Path(last))
        if last.path.segments.last().is_some_and(|it| is_among(&it.ident, "Relaxed Acquire Release AcqRel SeqCst")));
    match is_among(&name, "load store swap") {
        true => names_ordering,
        false => {
            (name.starts_with("fetch_") || name.starts_with("compare_exchange"))
                && call.args.len() >= 2
        }
    }
}

impl Translator<'_> {
    /// The variable and the fields of `expr`, if it is a field path of the host.
    fn host_path<'e>(&self, expr: &'e Expr) -> Option<(&'e Ident, Vec<Member>)> {
        let (Expr::Path(path), fields) = without_fields(expr) else {
            return None;
        };
        let root = path.path.get_ident().filter(|_| path.qself.is_none())?;
        let is_free = case(root) == Case::Lower && self.scopes.find(root).is_none();
        (self.scopes.capturing && is_free).then_some((root, fields))
    }

    /// Whether the host can compute `index` before the launch.
    fn is_host_index(&self, index: &Expr) -> bool {
        match unwrapped(index) {
            Expr::Lit(_) => true,
            Expr::Cast(cast) => self.is_host_index(&cast.expr),
            Expr::Binary(binary) => {
                use BinOp::{Add, Div, Mul, Rem, Sub};
                matches!(binary.op, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_))
                    && self.is_host_index(&binary.left)
                    && self.is_host_index(&binary.right)
            }
            index => self.host_path(index).is_some(),
        }
    }

    /// Translates `expr` if it is a field path of the host, or such a path with an index that the
    /// host can compute and perhaps more fields.
    pub(super) fn captured(&mut self, expr: &Expr, written: bool) -> Option<Translated> {
        if let Some((root, fields)) = self.host_path(expr) {
            let is_whole = !self.is_in_path;
            let capture = self.scopes.capture(root, fields);
            capture.is_used_whole |= is_whole;
            if written {
                capture.access = capture.access.max(Access::Writing);
            }
            let (local, name) = (capture.local, capture.name.to_token_stream());
            return Some(self.node(root.span(), ExprKind::Local(local), name));
        }
        let (Expr::Index(indexed), fields) = without_fields(expr) else {
            return None;
        };
        let (root, before) = self.host_path(&indexed.expr)?;
        if self.is_in_path || !self.is_host_index(&indexed.index) {
            return None;
        }
        let index = (*indexed.index).clone();
        (self.scopes.capture(root, before).paths).push(IndexedPath { index, fields });
        self.is_in_path = true;
        let translated = self.translate(expr, written);
        self.is_in_path = false;
        Some(translated)
    }

    /// Notes a capture that has a variable as its index.
    pub(super) fn note_index(&mut self, base: &tree::Expr, index: &tree::Expr) {
        if let (ExprKind::Local(base), ExprKind::Local(index)) = (&base.kind, &index.kind)
            && let Some(capture) = self.scopes.captures.iter_mut().find(|it| it.local == *base)
        {
            capture.indexed_by.push(*index);
        }
    }

    /// Makes a capture atomic if `call` is an atomic method of one of its elements.
    pub(super) fn note_atomic(&mut self, call: &ExprMethodCall) {
        let mut place = unwrapped(&call.receiver);
        if !is_atomic(call) || !matches!(place, Expr::Index(_)) {
            return;
        }
        while let (Expr::Index(indexed), _) = without_fields(place) {
            place = unwrapped(&indexed.expr);
        }
        if let Some((root, fields)) = self.host_path(place) {
            self.scopes.capture(root, fields).access = Access::Atomically;
        }
    }
}
