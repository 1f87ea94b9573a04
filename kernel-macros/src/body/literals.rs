//! Literals and casts, which get their types from rustc.

use lanefold_tree::{ExprKind, Literal, LiteralType, UnaryOperator};
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, Stmt, Type, UnOp};

use super::expr::unwrapped;
use super::{Translated, Translator};
use crate::names::is_among;

const SUFFIXES: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64";

/// A literal, and whether it has a minus sign.
pub(super) fn signed_literal(expr: &Expr) -> Option<(&Lit, bool)> {
    match unwrapped(expr) {
        Expr::Lit(literal) => Some((&literal.lit, false)),
        Expr::Unary(syn::ExprUnary {
            op: UnOp::Neg(_),
            expr,
            ..
        }) => match unwrapped(expr) {
            Expr::Lit(literal) if matches!(literal.lit, Lit::Int(_) | Lit::Float(_)) => {
                Some((&literal.lit, true))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Whether a cast around `expr` gives its type to a literal.
fn ends_in_literal(mut expr: &Expr) -> bool {
    loop {
        expr = match unwrapped(expr) {
            Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => &unary.expr,
            Expr::Block(block) if let Some(Stmt::Expr(tail, None)) = block.block.stmts.last() => {
                tail
            }
            expr => return matches!(expr, Expr::Lit(_)),
        };
    }
}

/// The tree of a literal's value, and its suffix if it is a number.
pub(super) fn literal_value(literal: &Lit, negative: bool) -> syn::Result<(Literal, Option<&str>)> {
    let sign = if negative { "-" } else { "" };
    let digits = |digits: &str| match digits.strip_prefix('-') {
        Some(positive) if negative => positive.to_owned(),
        _ => format!("{sign}{digits}"),
    };
    let refused = |message: &str| Err(syn::Error::new(literal.span(), message));
    Ok(match literal {
        Lit::Int(int) if int.suffix().starts_with('f') => (
            Literal::Float(digits(int.base10_digits())),
            Some(int.suffix()),
        ),
        Lit::Int(int) => {
            let digits = digits(int.base10_digits());
            match digits
                .parse()
                .or_else(|_| digits.parse().map(u128::cast_signed))
            {
                Ok(value) => (Literal::Int(value), Some(int.suffix())),
                Err(_) => return refused("this integer is too large for any type"),
            }
        }
        Lit::Float(float) => (
            Literal::Float(digits(float.base10_digits())),
            Some(float.suffix()),
        ),
        Lit::Byte(byte) => (Literal::Int(byte.value().into()), Some("u8")),
        Lit::Bool(value) => (Literal::Bool(value.value), None),
        Lit::Char(value) => (Literal::Char(value.value().into()), None),
        Lit::Str(value) => (Literal::Text(value.value()), None),
        _ => return refused("a kernel cannot use this kind of literal; write an array of bytes"),
    })
}

impl Translator<'_> {
    /// A literal. `cast` is the fact of the cast that gives it its type.
    pub(super) fn literal(
        &mut self,
        literal: &Lit,
        negative: bool,
        cast: Option<usize>,
    ) -> Translated {
        let (value, suffix) = match literal_value(literal, negative) {
            Ok(parts) => parts,
            Err(error) => return self.fail(error),
        };
        let span = literal.span();
        let sign = negative.then(|| quote_spanned!(span=> -));
        let plain = quote_spanned!(span=> (#sign #literal));
        let (typing, copy) = match (suffix, cast) {
            (None, _) => (LiteralType::Own, plain),
            (Some(""), Some(fact)) => (LiteralType::Cast(fact), plain),
            (Some(""), None) => {
                let (fact, slot) = self.slot(span);
                (
                    LiteralType::Inferred(fact),
                    quote_spanned!(span=> #slot.typed #plain),
                )
            }
            (Some(suffix), _) if is_among(suffix, SUFFIXES) => {
                (LiteralType::Named(suffix.to_owned()), plain)
            }
            (Some(_), _) => return self.give_up(),
        };
        self.node(span, ExprKind::Literal(value, typing), copy)
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Translated {
        let (span, ty): (Span, &Type) = (cast.as_token.span, &cast.ty);
        self.check_type(ty);
        if let Type::Reference(_) = ty {
            let operand = self.branch(&cast.expr);
            let copy = quote_spanned!(span=> (#operand as #ty));
            return self.with_coercion(|| span, Translated { copy, ..operand });
        }
        let (fact, slot) = self.slot(span);
        let operand = match ends_in_literal(&cast.expr) {
            true => self.cast_literal(&cast.expr, fact),
            false => self.place(&cast.expr, false),
        };
        let copy = quote_spanned!(span=> #slot.typed(#operand as #ty));
        Self::node_at(
            operand.tree.line,
            ExprKind::Cast(fact, operand.boxed()),
            copy,
        )
    }

    /// What ends in a literal that takes its type from the cast around it, which a slot would hide.
    pub(super) fn cast_literal(&mut self, expr: &Expr, cast: usize) -> Translated {
        if let Some((literal, negative)) = signed_literal(expr) {
            return self.literal(literal, negative, Some(cast));
        }
        match unwrapped(expr) {
            Expr::Unary(syn::ExprUnary { op, expr, .. }) => {
                let operand = self.cast_literal(expr, cast);
                let operator = match op {
                    UnOp::Neg(_) => UnaryOperator::Neg,
                    _ => UnaryOperator::Not,
                };
                let copy = quote!((#op #operand));
                self.node(
                    op.span(),
                    ExprKind::Unary(operator, None, operand.boxed()),
                    copy,
                )
            }
            Expr::Block(block) => {
                self.deeper(|| block.span(), |this| this.labelled(block, Some(cast)))
            }
            _ => self.give_up(),
        }
    }
}
