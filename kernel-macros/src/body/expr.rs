//! Expressions that neither branch nor call.

use lanefold_tree::ExprKind;
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, Member, RangeLimits};

use super::literals::signed_literal;
use super::variants::{constructed, last_name};
use super::{Translated, Translator, trees};
use crate::names::{Case, case};
use crate::refuse;

/// The expression inside any parentheses.
pub fn unwrapped(mut expr: &Expr) -> &Expr {
    loop {
        expr = match expr {
            Expr::Paren(inner) => &inner.expr,
            Expr::Group(inner) => &inner.expr,
            _ => return expr,
        };
    }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

impl Translator<'_> {
    /// An expression. Its copy can be an operand of anything.
    pub(super) fn expr(&mut self, expr: &Expr) -> Translated {
        self.deeper(|| expr.span(), |this| this.translate(expr, false))
    }

    /// Arguments or fields, each of which is at a coercion site.
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Vec<Translated> {
        exprs.into_iter().map(|expr| self.coerced(expr)).collect()
    }

    /// An expression that is no function, and that is assigned to or borrowed mutably if `written`.
    pub(super) fn place(&mut self, expr: &Expr, written: bool) -> Translated {
        // An unknown name is a constant or a mistake, and as a constant it gives one error.
        if let Expr::Path(syn::ExprPath {
            qself: None, path, ..
        }) = expr
            && let Some(name) = path.get_ident()
            && case(name) == Case::Lower
            && name != "self"
            && !self.scopes.capturing
            && self.scopes.find(name).flatten().is_none()
        {
            return self.constant(name.span(), name);
        }
        self.deeper(|| expr.span(), |this| this.translate(expr, written))
    }

    pub(super) fn translate(&mut self, expr: &Expr, written: bool) -> Translated {
        if let Some(out) = self.captured(expr, written) {
            return out;
        }
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.deeper(|| expr.span(), |this| this.translate(expr, written))
            }
            Expr::Lit(syn::ExprLit {
                lit: Lit::ByteStr(bytes),
                ..
            }) => self.constant(bytes.span(), bytes),
            Expr::Lit(literal) => self.literal(&literal.lit, false, None),
            Expr::Path(path) => self.path(path),
            Expr::Const(block) => self.constant(block.const_token.span, block),
            Expr::Tuple(tuple) => self.tuple(tuple),
            Expr::Array(array) => {
                let out = self.array(array);
                self.with_element_coercions(array.bracket_token.span.join(), out)
            }
            Expr::Repeat(repeat) => self.repeat(repeat),
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Range(range) => self.range(range),
            Expr::Field(field) => self.field(field, written),
            Expr::Index(index) => self.index(index, written),
            Expr::Reference(reference) => {
                let out = self.reference(reference);
                self.with_element_coercions(reference.and_token.span, out)
            }
            Expr::Unary(unary) => match signed_literal(expr) {
                Some((literal, negative)) => self.literal(literal, negative, None),
                None => self.unary(unary, written),
            },
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Async(block) => self.refuse(block.async_token, refuse::ASYNC),
            Expr::Await(wait) => self.refuse(wait.await_token, refuse::ASYNC),
            Expr::Unsafe(block) => self.refuse(block.unsafe_token, refuse::UNSAFE),
            Expr::RawAddr(_) => self.refuse(expr, refuse::POINTER),
            Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::Loop(_) => {
                let out = self.control(expr);
                self.with_coercion(|| expr.span(), out)
            }
            _ => self.control(expr),
        }
    }

    /// An expression that the host evaluates.
    pub(super) fn constant(&mut self, span: Span, value: impl ToTokens) -> Translated {
        let (fact, slot) = self.slot(span);
        self.node(
            span,
            ExprKind::Constant(fact),
            quote_spanned!(span=> #slot.constant(|| #value)),
        )
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple) -> Translated {
        let (span, fields) = (tuple.paren_token.span.join(), self.exprs(&tuple.elems));
        let copy = quote_spanned!(span=> (#(#fields,)*));
        self.node(span, ExprKind::Tuple(trees(fields)), copy)
    }

    fn array(&mut self, array: &syn::ExprArray) -> Translated {
        let span = array.bracket_token.span.join();
        let elements: Vec<_> = (array.elems.iter())
            .map(|element| self.expr(element))
            .collect();
        let copy = quote_spanned!(span=> [#(#elements),*]);
        self.node(span, ExprKind::Array(trees(elements)), copy)
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat) -> Translated {
        let (span, len): (Span, &Expr) = (repeat.bracket_token.span.join(), &repeat.len);
        let element = self.coerced(&repeat.expr);
        let (fact, slot) = self.slot(span);
        let copy = quote_spanned!(span=> #slot.repeated([#element; #len]));
        self.node(span, ExprKind::Repeat(element.boxed(), fact), copy)
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Translated {
        let field = |field: &syn::FieldValue| (field.member.clone(), self.coerced(&field.expr));
        let fields: Vec<(Member, Translated)> = literal.fields.iter().map(field).collect();
        let base = literal.rest.as_deref().map(|base| self.expr(base));
        self.construct(&literal.path, None, fields, base)
    }

    /// A struct or a variant. Its copy has braces, which only a constructor accepts. One that is
    /// called has an `arity`.
    pub(super) fn construct(
        &mut self,
        path: &syn::Path,
        arity: Option<usize>,
        fields: Vec<(Member, Translated)>,
        base: Option<Translated>,
    ) -> Translated {
        let Some(syn::PathSegment { ident: name, .. }) = path.segments.last() else {
            return self.give_up();
        };
        let (fact, slot) = self.slot(name.span());
        let copies = fields
            .iter()
            .map(|(member, value)| quote!(#member: #value,));
        let rest = base.iter();
        let value = quote_spanned!(name.span()=> #path { #(#copies)* #(..#rest)* });
        let copy = constructed(&slot, path, arity, value);
        let fields = fields
            .into_iter()
            .map(|(member, value)| (member_name(&member), value.tree));
        let tree = ExprKind::Construct(
            fact,
            last_name(path),
            fields.collect(),
            base.map(Translated::boxed),
        );
        self.node(name.span(), tree, copy)
    }

    fn range(&mut self, range: &syn::ExprRange) -> Translated {
        let [start, end] = [&range.start, &range.end]
            .map(|bound| bound.as_deref().map(|bound| self.place(bound, false)));
        let (limits, inclusive) = (
            &range.limits,
            matches!(range.limits, RangeLimits::Closed(_)),
        );
        let copy = quote_spanned!(limits.span()=> (#start #limits #end));
        let tree = ExprKind::Range(
            start.map(Translated::boxed),
            end.map(Translated::boxed),
            inclusive,
        );
        self.node(limits.span(), tree, copy)
    }

    fn field(&mut self, field: &syn::ExprField, written: bool) -> Translated {
        let (base, member) = (self.place(&field.base, written), &field.member);
        let (fact, slot) = self.slot(member.span());
        let copy = quote_spanned!(member.span()=> ((*#slot.named(&#base)).#member));
        Self::node_at(
            base.tree.line,
            ExprKind::Field(fact, base.boxed(), member_name(member)),
            copy,
        )
    }

    fn index(&mut self, index: &syn::ExprIndex, written: bool) -> Translated {
        let span = index.bracket_token.span.join();
        let base = self.place(&index.expr, written);
        let index = match &*index.index {
            Expr::Array(indices) => self.deeper(|| span, |this| this.array(indices)),
            index => self.place(index, false),
        };
        self.note_index(&base.tree, &index.tree);
        let (fact, slot) = self.slot(span);
        let method = Ident::new(if written { "index_mut" } else { "index" }, span);
        let copy = quote_spanned!(span=> (*#slot.place(&#base))[#slot.#method(#index)]);
        Self::node_at(
            base.tree.line,
            ExprKind::Index(fact, written, base.boxed(), index.boxed()),
            copy,
        )
    }

    fn reference(&mut self, reference: &syn::ExprReference) -> Translated {
        let (span, mutability) = (reference.and_token.span, reference.mutability);
        // What is expected of a borrow is only a hint for its operand, which a slot would enforce.
        let operand = match (unwrapped(&reference.expr), mutability) {
            (Expr::Array(array), _) => self.deeper(|| span, |this| this.array(array)),
            (Expr::Reference(inner), _) => self.deeper(|| span, |this| this.reference(inner)),
            (operand, Some(_)) => self.place(operand, true),
            (operand, None) => self.expr(operand),
        };
        let copy = quote_spanned!(span=> (&#mutability #operand));
        self.node(
            span,
            ExprKind::Borrow(mutability.is_some(), operand.boxed()),
            copy,
        )
    }
}
