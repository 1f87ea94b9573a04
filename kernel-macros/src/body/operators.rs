//! Operators and assignments. They stay operators in the copy, which keeps rustc's rules for them.

use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Ident, UnOp};

use super::{Out, Translator, trees};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Arithmetic,
    Assigning,
    Comparing,
}

/// The operator's name in the tree, the method of its slot, and what kind it is.
fn operator(op: &BinOp) -> Option<(&'static str, &'static str, Kind)> {
    use Kind::{Arithmetic, Assigning, Comparing};
    Some(match op {
        BinOp::Add(_) => ("Add", "add", Arithmetic),
        BinOp::Sub(_) => ("Sub", "sub", Arithmetic),
        BinOp::Mul(_) => ("Mul", "mul", Arithmetic),
        BinOp::Div(_) => ("Div", "div", Arithmetic),
        BinOp::Rem(_) => ("Rem", "rem", Arithmetic),
        BinOp::BitAnd(_) => ("And", "bitand", Arithmetic),
        BinOp::BitOr(_) => ("Or", "bitor", Arithmetic),
        BinOp::BitXor(_) => ("Xor", "bitxor", Arithmetic),
        BinOp::Shl(_) => ("Shl", "shl", Arithmetic),
        BinOp::Shr(_) => ("Shr", "shr", Arithmetic),
        BinOp::AddAssign(_) => ("Add", "add_assign", Assigning),
        BinOp::SubAssign(_) => ("Sub", "sub_assign", Assigning),
        BinOp::MulAssign(_) => ("Mul", "mul_assign", Assigning),
        BinOp::DivAssign(_) => ("Div", "div_assign", Assigning),
        BinOp::RemAssign(_) => ("Rem", "rem_assign", Assigning),
        BinOp::BitAndAssign(_) => ("And", "bitand_assign", Assigning),
        BinOp::BitOrAssign(_) => ("Or", "bitor_assign", Assigning),
        BinOp::BitXorAssign(_) => ("Xor", "bitxor_assign", Assigning),
        BinOp::ShlAssign(_) => ("Shl", "shl_assign", Assigning),
        BinOp::ShrAssign(_) => ("Shr", "shr_assign", Assigning),
        BinOp::Eq(_) => ("Eq", "equality", Comparing),
        BinOp::Ne(_) => ("Ne", "equality", Comparing),
        BinOp::Lt(_) => ("Lt", "order", Comparing),
        BinOp::Le(_) => ("Le", "order", Comparing),
        BinOp::Gt(_) => ("Gt", "order", Comparing),
        BinOp::Ge(_) => ("Ge", "order", Comparing),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary, written: bool) -> Out {
        let span = unary.op.span();
        let operand = self.place(&unary.expr, written && matches!(unary.op, UnOp::Deref(_)));
        let (fact, slot) = self.slot(span);
        let (tree, copy) = match unary.op {
            UnOp::Deref(_) => (
                format!("Deref {fact}"),
                quote_spanned!(span=> (**#slot.named(&#operand))),
            ),
            UnOp::Neg(_) => (
                format!("Unary Neg 1 {fact}"),
                quote_spanned!(span=> (-*#slot.neg(&#operand))),
            ),
            _ => (
                format!("Unary Not 1 {fact}"),
                quote_spanned!(span=> (!*#slot.not(&#operand))),
            ),
        };
        self.node(span, format_args!("{tree} {}", operand.tree), copy)
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Out {
        let (op, span) = (&binary.op, binary.op.span());
        let operator = operator(op);
        let left = self.place(
            &binary.left,
            matches!(operator, Some((_, _, Kind::Assigning))),
        );
        let right = self.place(&binary.right, false);
        let Some((name, method, kind)) = operator else {
            let name = if matches!(op, BinOp::And(_)) {
                "And"
            } else {
                "Or"
            };
            let tree = format!("{name} {}{}", left.tree, right.tree);
            return Self::node_at(left.line, tree, quote_spanned!(span=> (#left #op #right)));
        };
        let (fact, slot) = self.slot(span);
        let method = Ident::new(method, span);
        let (node, copy) = match kind {
            Kind::Arithmetic => (
                "Binary",
                quote_spanned!(span=> (#slot.left(#left) #op #slot.#method(#right))),
            ),
            Kind::Assigning => {
                // The literal tells generic code apart. To a lone variable that makes no difference.
                let how = match binary.left.as_ref() {
                    Expr::Path(_) => quote!(0u8),
                    _ => quote!(0),
                };
                (
                    "CompoundAssign",
                    quote_spanned!(span=> (*#slot.place(&#left) #op #slot.#method(#right, #how))),
                )
            }
            Kind::Comparing => (
                "Compare",
                quote_spanned!(span=> (*#slot.place(&#left) #op *#slot.#method(&#right))),
            ),
        };
        Self::node_at(
            left.line,
            format_args!("{node} {name} {fact} {}{}", left.tree, right.tree),
            copy,
        )
    }

    pub(super) fn assign(&mut self, assign: &syn::ExprAssign) -> Out {
        let (to, value) = (
            self.assignee(&assign.left),
            self.place(&assign.right, false),
        );
        let value = self.coerced(&assign.right, value);
        let copy = quote_spanned!(assign.eq_token.span=> (#to = #value));
        Self::node_at(
            to.line,
            format_args!("Assign {}{}", to.tree, value.tree),
            copy,
        )
    }

    fn assignee(&mut self, expr: &Expr) -> Out {
        match expr {
            Expr::Infer(wild) => self.node(wild.span(), "Discard ", wild.to_token_stream()),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let parts: Vec<Out> = elems.iter().map(|part| self.assignee(part)).collect();
                let (name, copy) = match expr {
                    Expr::Tuple(_) => ("Tuple", quote!((#(#parts,)*))),
                    _ => ("Array", quote!([#(#parts),*])),
                };
                self.node(expr.span(), format_args!("{name} {}", trees(&parts)), copy)
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => self.refuse(
                expr,
                "in a kernel, an assignment can take apart only whole tuples and arrays; use `let`",
            ),
            _ => self.place(expr, true),
        }
    }
}
