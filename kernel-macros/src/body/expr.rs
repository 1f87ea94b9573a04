//! Expressions that neither branch nor call.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Ident, Lit, Member, RangeLimits, Stmt, Type, UnOp};

use super::{Out, Translator, list, text, trees};
use crate::names::{Case, case};
use crate::refuse;

const SUFFIXES: &str = "u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64";

/// The expression inside any parentheses.
pub(super) fn unwrapped(mut expr: &Expr) -> &Expr {
    loop {
        expr = match expr {
            Expr::Paren(inner) => &inner.expr,
            Expr::Group(inner) => &inner.expr,
            _ => return expr,
        };
    }
}

pub(super) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => text(name.unraw()),
        Member::Unnamed(index) => text(index.index),
    }
}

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

/// The tree of a literal's value, and its suffix if it is a number.
pub(super) fn literal_value(literal: &Lit, negative: bool) -> syn::Result<(String, Option<&str>)> {
    let sign: &str = if negative { "-" } else { "" };
    let digits = |digits: &str| match digits.strip_prefix('-') {
        Some(positive) if negative => positive.to_owned(),
        _ => format!("{sign}{digits}"),
    };
    let refused = |message: &str| Err(syn::Error::new(literal.span(), message));
    Ok(match literal {
        Lit::Int(int) if int.suffix().starts_with('f') => (
            format!("Float {}", text(digits(int.base10_digits()))),
            Some(int.suffix()),
        ),
        Lit::Int(int) => match digits(int.base10_digits()).parse::<i128>() {
            Ok(value) if !int.suffix().ends_with("128") => {
                (format!("Int {value} "), Some(int.suffix()))
            }
            _ => return refused("a kernel cannot use 128-bit integers; use two `u64`s"),
        },
        Lit::Float(float) => (
            format!("Float {}", text(digits(float.base10_digits()))),
            Some(float.suffix()),
        ),
        Lit::Byte(byte) => (format!("Int {} ", byte.value()), Some("u8")),
        Lit::Bool(value) => (format!("Bool {} ", value.value), None),
        Lit::Char(value) => (format!("Char {} ", u32::from(value.value())), None),
        Lit::Str(value) => (format!("Text {}", text(value.value())), None),
        _ => return refused("a kernel cannot use this kind of literal; write an array of bytes"),
    })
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

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Arithmetic,
    Assigning,
    Comparing,
}

impl Translator<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Out {
        self.place(expr, false)
    }

    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Out> {
        exprs
            .into_iter()
            .map(|expr: &Expr| self.expr(expr))
            .collect()
    }

    /// An expression, which is assigned to or borrowed mutably if `written`. Its copy can be an
    /// operand of anything.
    pub(super) fn place(&mut self, expr: &Expr, written: bool) -> Out {
        self.deeper(
            || expr.span(),
            |this: &mut Self| this.translate(expr, written),
        )
    }

    fn translate(&mut self, expr: &Expr, written: bool) -> Out {
        if let Some(out) = self.captured(expr, written) {
            return out;
        }
        match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.place(expr, written)
            }
            Expr::Lit(syn::ExprLit {
                lit: Lit::ByteStr(bytes),
                ..
            }) => self.constant(bytes.span(), bytes),
            Expr::Lit(literal) => self.literal(&literal.lit, false, None),
            Expr::Path(path) => self.path(path),
            Expr::Const(block) => self.constant(block.const_token.span, block),
            Expr::Tuple(tuple) => self.tuple(tuple),
            Expr::Array(array) => self.array(array),
            Expr::Repeat(repeat) => self.repeat(repeat),
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Range(range) => self.range(range),
            Expr::Field(field) => self.field(field, written),
            Expr::Index(index) => self.index(index, written),
            Expr::Reference(reference) => self.reference(reference),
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
            _ => self.control(expr),
        }
    }

    /// A variable or a field path of the host, if `expr` is one.
    fn captured(&mut self, expr: &Expr, written: bool) -> Option<Out> {
        if !self.scopes.capturing {
            return None;
        }
        let (mut root, mut fields): (&Expr, Vec<Member>) = (expr, Vec::new());
        while let Expr::Field(field) = root {
            fields.insert(0, field.member.clone());
            root = &field.base;
        }
        let Expr::Path(syn::ExprPath {
            qself: None, path, ..
        }) = root
        else {
            return None;
        };
        let root: &Ident = path
            .get_ident()
            .filter(|name: &&Ident| case(name) == Case::Lower)?;
        if self.scopes.find(root).is_some() {
            return None;
        }
        let (local, name): (usize, Ident) = self.scopes.capture(root, fields, written);
        Some(self.node(
            root.span(),
            format_args!("Local {local} "),
            name.into_token_stream(),
        ))
    }

    /// A literal. `cast` is the fact of the cast that gives it its type.
    fn literal(&mut self, literal: &Lit, negative: bool, cast: Option<usize>) -> Out {
        let (value, suffix): (String, Option<&str>) = match literal_value(literal, negative) {
            Ok(parts) => parts,
            Err(error) => return self.fail(error),
        };
        let span: Span = literal.span();
        let sign: Option<TokenStream> = negative.then(|| quote_spanned!(span=> -));
        let plain: TokenStream = quote_spanned!(span=> (#sign #literal));
        let (typing, copy): (String, TokenStream) = match (suffix, cast) {
            (None, _) => ("Own ".to_owned(), plain),
            (Some(""), Some(fact)) => (format!("Cast {fact} "), plain),
            (Some(""), None) => {
                let (fact, slot): (usize, Ident) = self.slot(span);
                (
                    format!("Inferred {fact} "),
                    quote_spanned!(span=> #slot.typed #plain),
                )
            }
            (Some(suffix), _) if SUFFIXES.split(' ').any(|known: &str| known == suffix) => {
                (format!("Named {}", text(suffix)), plain)
            }
            (Some(_), _) => return self.give_up(),
        };
        self.node(span, format_args!("Literal {value}{typing}"), copy)
    }

    /// An expression that the host evaluates.
    pub(super) fn constant(&mut self, span: Span, value: impl ToTokens) -> Out {
        let (fact, slot): (usize, Ident) = self.slot(span);
        self.node(
            span,
            format_args!("Constant {fact} "),
            quote_spanned!(span=> #slot.constant(|| #value)),
        )
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple) -> Out {
        let (span, fields): (Span, Vec<Out>) =
            (tuple.paren_token.span.join(), self.exprs(&tuple.elems));
        self.node(
            span,
            format_args!("Tuple {}", trees(&fields)),
            quote_spanned!(span=> (#(#fields,)*)),
        )
    }

    fn array(&mut self, array: &syn::ExprArray) -> Out {
        let (span, elements): (Span, Vec<Out>) =
            (array.bracket_token.span.join(), self.exprs(&array.elems));
        self.node(
            span,
            format_args!("Array {}", trees(&elements)),
            quote_spanned!(span=> [#(#elements),*]),
        )
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat) -> Out {
        let (span, len): (Span, &Expr) = (repeat.bracket_token.span.join(), &repeat.len);
        let element: Out = self.expr(&repeat.expr);
        let (fact, slot): (usize, Ident) = self.slot(span);
        let copy: TokenStream = quote_spanned!(span=> #slot.repeated([#element; #len]));
        self.node(span, format_args!("Repeat {}{fact} ", element.tree), copy)
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Out {
        let field = |field: &syn::FieldValue| (field.member.clone(), self.expr(&field.expr));
        let fields: Vec<(Member, Out)> = literal.fields.iter().map(field).collect();
        let base: Option<Out> = literal.rest.as_deref().map(|base: &Expr| self.expr(base));
        self.construct(&literal.path, &fields, base)
    }

    /// A struct or a variant. Its copy has braces, which only a constructor accepts.
    pub(super) fn construct(
        &mut self,
        path: &syn::Path,
        fields: &[(Member, Out)],
        base: Option<Out>,
    ) -> Out {
        let Some(syn::PathSegment { ident: name, .. }) = path.segments.last() else {
            return self.give_up();
        };
        let (fact, slot): (usize, Ident) = self.slot(name.span());
        let field_trees = fields
            .iter()
            .map(|(member, value): &(Member, Out)| member_name(member) + &value.tree);
        let tree: String = format!(
            "Construct {fact} {}{}{}",
            text(name.unraw()),
            list(field_trees),
            trees(&base)
        );
        let copies = fields
            .iter()
            .map(|(member, value): &(Member, Out)| quote!(#member: #value,));
        let base = base.iter();
        let copy: TokenStream =
            quote_spanned!(name.span()=> #slot.constructed(#path { #(#copies)* #(..#base)* }));
        self.node(name.span(), tree, copy)
    }

    fn range(&mut self, range: &syn::ExprRange) -> Out {
        let [start, end]: [Option<Out>; 2] = [&range.start, &range.end]
            .map(|bound: &Option<Box<Expr>>| bound.as_deref().map(|bound: &Expr| self.expr(bound)));
        let (limits, inclusive): (&RangeLimits, bool) = (
            &range.limits,
            matches!(range.limits, RangeLimits::Closed(_)),
        );
        let tree: String = format!("Range {}{}{inclusive} ", trees(&start), trees(&end));
        self.node(
            limits.span(),
            tree,
            quote_spanned!(limits.span()=> (#start #limits #end)),
        )
    }

    fn field(&mut self, field: &syn::ExprField, written: bool) -> Out {
        let (base, member): (Out, &Member) = (self.place(&field.base, written), &field.member);
        let tree: String = format!("Field {}{}", base.tree, member_name(member));
        Self::node_at(
            base.line,
            tree,
            quote_spanned!(member.span()=> (#base.#member)),
        )
    }

    fn index(&mut self, index: &syn::ExprIndex, written: bool) -> Out {
        let span: Span = index.bracket_token.span.join();
        let (base, index): (Out, Out) = (self.place(&index.expr, written), self.expr(&index.index));
        let (fact, slot): (usize, Ident) = self.slot(span);
        let method: Ident = Ident::new(if written { "index_mut" } else { "index" }, span);
        let copy: TokenStream =
            quote_spanned!(span=> (*#slot.place(&#base))[#slot.#method(#index)]);
        Self::node_at(
            base.line,
            format_args!("Index {fact} {written} {}{}", base.tree, index.tree),
            copy,
        )
    }

    fn reference(&mut self, reference: &syn::ExprReference) -> Out {
        let (span, mutability): (Span, Option<syn::token::Mut>) =
            (reference.and_token.span, reference.mutability);
        let operand: Out = self.place(&reference.expr, mutability.is_some());
        let tree: String = format!("Borrow {} {}", mutability.is_some(), operand.tree);
        self.node(span, tree, quote_spanned!(span=> (&#mutability #operand)))
    }

    fn unary(&mut self, unary: &syn::ExprUnary, written: bool) -> Out {
        let span: Span = unary.op.span();
        let operand: Out = self.place(&unary.expr, written && matches!(unary.op, UnOp::Deref(_)));
        let (fact, slot): (usize, Ident) = self.slot(span);
        let (tree, copy): (String, TokenStream) = match unary.op {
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

    fn binary(&mut self, binary: &syn::ExprBinary) -> Out {
        let (op, span): (&BinOp, Span) = (&binary.op, binary.op.span());
        let operator: Option<(&str, &str, Kind)> = operator(op);
        let left: Out = self.place(
            &binary.left,
            matches!(operator, Some((_, _, Kind::Assigning))),
        );
        let right: Out = self.expr(&binary.right);
        let Some((name, method, kind)) = operator else {
            let name: &str = if matches!(op, BinOp::And(_)) {
                "And"
            } else {
                "Or"
            };
            let tree: String = format!("{name} {}{}", left.tree, right.tree);
            return Self::node_at(left.line, tree, quote_spanned!(span=> (#left #op #right)));
        };
        let (fact, slot): (usize, Ident) = self.slot(span);
        let method: Ident = Ident::new(method, span);
        let (node, copy): (&str, TokenStream) = match kind {
            Kind::Arithmetic => (
                "Binary",
                quote_spanned!(span=> (#slot.left(#left) #op #slot.#method(#right))),
            ),
            Kind::Assigning => (
                "CompoundAssign",
                quote_spanned!(span=> (*#slot.place(&#left) #op #slot.#method(#right))),
            ),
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

    fn cast(&mut self, cast: &syn::ExprCast) -> Out {
        let (span, ty): (Span, &Type) = (cast.as_token.span, &cast.ty);
        self.check_type(ty);
        if let Type::Reference(_) = ty {
            let operand: Out = self.expr(&cast.expr);
            let copy: TokenStream = quote_spanned!(span=> (#operand as #ty));
            return Out { copy, ..operand };
        }
        let (fact, slot): (usize, Ident) = self.slot(span);
        let operand: Out = self
            .cast_literal(&cast.expr, fact)
            .unwrap_or_else(|| self.expr(&cast.expr));
        let copy: TokenStream = quote_spanned!(span=> #slot.typed(#operand as #ty));
        Self::node_at(
            operand.line,
            format_args!("Cast {fact} {}", operand.tree),
            copy,
        )
    }

    /// A literal that takes its type from the cast around it, which a slot would hide.
    fn cast_literal(&mut self, expr: &Expr, cast: usize) -> Option<Out> {
        if let Some((literal, negative)) = signed_literal(expr) {
            return Some(self.literal(literal, negative, Some(cast)));
        }
        match unwrapped(expr) {
            Expr::Unary(syn::ExprUnary {
                op: op @ (UnOp::Neg(_) | UnOp::Not(_)),
                expr,
                ..
            }) => {
                let operand: Out = self.cast_literal(expr, cast)?;
                let name: &str = if matches!(op, UnOp::Neg(_)) {
                    "Neg"
                } else {
                    "Not"
                };
                Some(self.node(
                    op.span(),
                    format_args!("Unary {name} 0 {}", operand.tree),
                    quote!((#op #operand)),
                ))
            }
            Expr::Block(syn::ExprBlock {
                label: None, block, ..
            }) => match &block.stmts[..] {
                [Stmt::Expr(tail, None)] => self.cast_literal(tail, cast),
                _ => None,
            },
            _ => None,
        }
    }

    fn assign(&mut self, assign: &syn::ExprAssign) -> Out {
        let (to, value): (Out, Out) = (self.assignee(&assign.left), self.expr(&assign.right));
        let copy: TokenStream = quote_spanned!(assign.eq_token.span=> (#to = #value));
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
                let parts: Vec<Out> = elems
                    .iter()
                    .map(|part: &Expr| self.assignee(part))
                    .collect();
                let (name, copy): (&str, TokenStream) = match expr {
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
