//! Operators and assignments. They stay operators in the copy, which keeps rustc's rules for them.

use lanefold_tree::{BinaryOperator, CompareOperator, ExprKind, UnaryOperator};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Ident, UnOp};

use super::{Translated, Translator, trees};

#[derive(Clone, Copy, PartialEq)]
enum OperatorKind {
    Arithmetic(BinaryOperator),
    Assigning(BinaryOperator),
    Comparing(CompareOperator),
}

/// The operator in the tree, and the method of its slot. `&&` and `||` have neither.
fn operator(op: &BinOp) -> Option<(OperatorKind, &'static str)> {
    use OperatorKind::{Arithmetic, Assigning, Comparing};
    Some(match op {
        BinOp::Add(_) => (Arithmetic(BinaryOperator::Add), "add"),
        BinOp::Sub(_) => (Arithmetic(BinaryOperator::Sub), "sub"),
        BinOp::Mul(_) => (Arithmetic(BinaryOperator::Mul), "mul"),
        BinOp::Div(_) => (Arithmetic(BinaryOperator::Div), "div"),
        BinOp::Rem(_) => (Arithmetic(BinaryOperator::Rem), "rem"),
        BinOp::BitAnd(_) => (Arithmetic(BinaryOperator::And), "bitand"),
        BinOp::BitOr(_) => (Arithmetic(BinaryOperator::Or), "bitor"),
        BinOp::BitXor(_) => (Arithmetic(BinaryOperator::Xor), "bitxor"),
        BinOp::Shl(_) => (Arithmetic(BinaryOperator::Shl), "shl"),
        BinOp::Shr(_) => (Arithmetic(BinaryOperator::Shr), "shr"),
        BinOp::AddAssign(_) => (Assigning(BinaryOperator::Add), "add_assign"),
        BinOp::SubAssign(_) => (Assigning(BinaryOperator::Sub), "sub_assign"),
        BinOp::MulAssign(_) => (Assigning(BinaryOperator::Mul), "mul_assign"),
        BinOp::DivAssign(_) => (Assigning(BinaryOperator::Div), "div_assign"),
        BinOp::RemAssign(_) => (Assigning(BinaryOperator::Rem), "rem_assign"),
        BinOp::BitAndAssign(_) => (Assigning(BinaryOperator::And), "bitand_assign"),
        BinOp::BitOrAssign(_) => (Assigning(BinaryOperator::Or), "bitor_assign"),
        BinOp::BitXorAssign(_) => (Assigning(BinaryOperator::Xor), "bitxor_assign"),
        BinOp::ShlAssign(_) => (Assigning(BinaryOperator::Shl), "shl_assign"),
        BinOp::ShrAssign(_) => (Assigning(BinaryOperator::Shr), "shr_assign"),
        BinOp::Eq(_) => (Comparing(CompareOperator::Eq), "equality"),
        BinOp::Ne(_) => (Comparing(CompareOperator::Ne), "equality"),
        BinOp::Lt(_) => (Comparing(CompareOperator::Lt), "order"),
        BinOp::Le(_) => (Comparing(CompareOperator::Le), "order"),
        BinOp::Gt(_) => (Comparing(CompareOperator::Gt), "order"),
        BinOp::Ge(_) => (Comparing(CompareOperator::Ge), "order"),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary, written: bool) -> Translated {
        let span = unary.op.span();
        let operand = self.place(&unary.expr, written && matches!(unary.op, UnOp::Deref(_)));
        let (fact, slot) = self.slot(span);
        let (copy, tree) = match unary.op {
            UnOp::Deref(_) => (
                quote_spanned!(span=> (**#slot.named(&#operand))),
                ExprKind::Deref(fact, operand.boxed()),
            ),
            UnOp::Neg(_) => (
                quote_spanned!(span=> (-*#slot.neg(&#operand))),
                ExprKind::Unary(UnaryOperator::Neg, Some(fact), operand.boxed()),
            ),
            _ => (
                quote_spanned!(span=> (!*#slot.not(&#operand))),
                ExprKind::Unary(UnaryOperator::Not, Some(fact), operand.boxed()),
            ),
        };
        self.node(span, tree, copy)
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Translated {
        let (op, span) = (&binary.op, binary.op.span());
        let operator = operator(op);
        let left = self.place(
            &binary.left,
            matches!(operator, Some((OperatorKind::Assigning(_), _))),
        );
        let right = self.place(&binary.right, false);
        let line = left.tree.line;
        let Some((kind, method)) = operator else {
            let copy = quote_spanned!(span=> (#left #op #right));
            let tree = match op {
                BinOp::And(_) => ExprKind::And(left.boxed(), right.boxed()),
                _ => ExprKind::Or(left.boxed(), right.boxed()),
            };
            return Self::node_at(line, tree, copy);
        };
        let (fact, slot) = self.slot(span);
        let method = Ident::new(method, span);
        let (copy, tree) = match kind {
            OperatorKind::Arithmetic(operator) => (
                quote_spanned!(span=> (#slot.left(#left) #op #slot.#method(#right))),
                ExprKind::Binary(operator, fact, left.boxed(), right.boxed()),
            ),
            OperatorKind::Assigning(operator) => {
                // The literal tells generic code apart. To a plain variable that makes no difference.
                let how = match binary.left.as_ref() {
                    Expr::Path(_) => quote!(0u8),
                    _ => quote!(0),
                };
                (
                    quote_spanned!(span=> (*#slot.place(&#left) #op #slot.#method(#right, #how))),
                    ExprKind::CompoundAssign(operator, fact, left.boxed(), right.boxed()),
                )
            }
            OperatorKind::Comparing(operator) => (
                quote_spanned!(span=> (*#slot.place(&#left) #op *#slot.#method(&#right))),
                ExprKind::Compare(operator, fact, left.boxed(), right.boxed()),
            ),
        };
        Self::node_at(line, tree, copy)
    }

    pub(super) fn assign(&mut self, assign: &syn::ExprAssign) -> Translated {
        let (to, value) = (
            self.assignee(&assign.left),
            self.place(&assign.right, false),
        );
        let value = self.with_coercion(|| assign.right.span(), value);
        let copy = quote_spanned!(assign.eq_token.span=> (#to = #value));
        Self::node_at(
            to.tree.line,
            ExprKind::Assign(to.boxed(), value.boxed()),
            copy,
        )
    }

    fn assignee(&mut self, expr: &Expr) -> Translated {
        match expr {
            Expr::Infer(wild) => self.node(wild.span(), ExprKind::Discard, wild.to_token_stream()),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let part = |part: &Expr| {
                    let place = self.assignee(part);
                    self.with_own_type(part.span(), place)
                };
                let parts: Vec<Translated> = elems.iter().map(part).collect();
                let (copy, tree) = match expr {
                    Expr::Tuple(_) => (quote!((#(#parts,)*)), ExprKind::Tuple(trees(parts))),
                    _ => (quote!([#(#parts),*]), ExprKind::Array(trees(parts))),
                };
                self.node(expr.span(), tree, copy)
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => self.refuse(
                expr,
                "in a kernel, an assignment can take apart only whole tuples and arrays; use `let`",
            ),
            _ => self.place(expr, true),
        }
    }
}
