//! Patterns. Spelling tells a variable from a constant or a variant, and the copy is written so
//! that a wrong guess does not compile.

use lanefold_tree::{BindingMode, Literal, Pattern, PatternValue};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Pat, Path, RangeLimits};

use super::expr::{member_name, unwrapped};
use super::literals::{literal_value, signed_literal};
use super::scope::TypeFact;
use super::{Translated, Translator, trees};
use crate::names::{Case, case, hidden, is_type};

/// What a pattern is in.
#[derive(Clone, Copy)]
struct PatternContext {
    /// Where its variables start in the scope.
    mark: usize,
    /// Whether it may fail to match. If not, any name on its own is a variable.
    refutable: bool,
    under_reference: bool,
}

fn out(copy: impl ToTokens, tree: Pattern) -> Translated<Pattern> {
    Translated {
        tree,
        copy: copy.into_token_stream(),
    }
}

/// Finds out whether a pattern has a `ref mut`.
struct RefMut(bool);

impl Visit<'_> for RefMut {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        self.0 |= name.by_ref.is_some() && name.mutability.is_some();
        visit::visit_pat_ident(self, name);
    }

    fn visit_expr(&mut self, _: &Expr) {}
}

impl Translator<'_> {
    /// The name that `path` gives a variant, and each that `use` may have renamed to it, with spaces
    /// between them.
    pub(super) fn variant_names(&self, path: &Path) -> String {
        let mut segments = path.segments.iter().rev();
        let name = segments
            .next()
            .map_or_else(String::new, |last| last.ident.unraw().to_string());
        let through_type = segments.next().is_some_and(|holder| is_type(&holder.ident));
        match &self.survey {
            Some(survey) if !through_type => survey.before_renaming(&name).join(" "),
            _ => name,
        }
    }

    /// The expression that `patterns` are matched against, which `ref mut` in one borrows mutably.
    pub(super) fn scrutinee<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pat>,
    ) -> Translated {
        let mut finder = RefMut(false);
        patterns
            .into_iter()
            .for_each(|pattern| finder.visit_pat(pattern));
        if finder.0 {
            self.place(expr, true)
        } else {
            self.expr(expr)
        }
    }

    pub(super) fn irrefutable(&mut self, pattern: &Pat) -> Translated<Pattern> {
        let mark = self.scopes.open();
        self.pattern(
            pattern,
            PatternContext {
                mark,
                refutable: false,
                under_reference: false,
            },
        )
    }

    pub(super) fn refutable(&mut self, pattern: &Pat) -> Translated<Pattern> {
        let mark = self.scopes.open();
        self.pattern(
            pattern,
            PatternContext {
                mark,
                refutable: true,
                under_reference: false,
            },
        )
    }

    fn patterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        context: PatternContext,
    ) -> Vec<Translated<Pattern>> {
        patterns
            .into_iter()
            .map(|pattern| self.pattern(pattern, context))
            .collect()
    }

    fn pattern(&mut self, pattern: &Pat, context: PatternContext) -> Translated<Pattern> {
        self.within_depth(
            || pattern.span(),
            |this| this.translate_pattern(pattern, context),
        )
        .unwrap_or_else(|| out(quote!(_), Pattern::Wild))
    }

    fn translate_pattern(&mut self, pattern: &Pat, context: PatternContext) -> Translated<Pattern> {
        match pattern {
            Pat::Wild(wild) => out(wild.underscore_token, Pattern::Wild),
            Pat::Rest(rest) => out(rest.dot2_token, Pattern::Rest),
            Pat::Ident(name) => self.name(name, context),
            Pat::Paren(inner) => {
                let inner = self.pattern(&inner.pat, context);
                out(quote!((#inner)), inner.tree)
            }
            Pat::Type(syn::PatType { pat, ty, .. }) => {
                self.check_type(ty);
                let inner = self.pattern(pat, context);
                self.declared(pat, ty);
                out(quote!(#inner: #ty), inner.tree)
            }
            Pat::Reference(syn::PatReference {
                and_token,
                mutability,
                pat,
                ..
            }) => {
                let inner = self.pattern(
                    pat,
                    PatternContext {
                        under_reference: true,
                        ..context
                    },
                );
                out(
                    quote!(#and_token #mutability (#inner)),
                    Pattern::Reference(Box::new(inner.tree)),
                )
            }
            Pat::Lit(syn::ExprLit {
                lit: Lit::ByteStr(bytes),
                ..
            }) => {
                let equal =
                    |byte: u8| Pattern::Equal(PatternValue::Literal(Literal::Int(byte.into())));
                out(
                    bytes,
                    Pattern::Slice(bytes.value().into_iter().map(equal).collect()),
                )
            }
            Pat::Lit(literal) => {
                let bound = self.bound(&Expr::Lit(literal.clone()));
                out(literal, bound.map_or(Pattern::Wild, Pattern::Equal))
            }
            Pat::Path(path) => self.unit_pattern(path),
            Pat::Range(range) => {
                let [start, end] =
                    [&range.start, &range.end].map(|bound| self.bound(bound.as_deref()?));
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                out(range, Pattern::Range(start, end, inclusive))
            }
            Pat::Or(or) => {
                let cases = self.patterns(&or.cases, context);
                out(quote!((#(#cases)|*)), Pattern::Or(trees(cases)))
            }
            Pat::Tuple(tuple) => {
                let fields = self.patterns(&tuple.elems, context);
                out(quote!((#(#fields,)*)), Pattern::Tuple(trees(fields)))
            }
            Pat::Slice(slice) => {
                let elements = self.patterns(&slice.elems, context);
                out(quote!([#(#elements),*]), Pattern::Slice(trees(elements)))
            }
            Pat::TupleStruct(syn::PatTupleStruct {
                qself: None,
                path,
                elems,
                ..
            }) => {
                let fields = self.patterns(elems, context);
                out(
                    quote!(#path(#(#fields),*)),
                    Pattern::TupleStruct(self.variant_names(path), trees(fields)),
                )
            }
            Pat::Struct(syn::PatStruct {
                qself: None,
                path,
                fields,
                rest,
                ..
            }) => {
                let field = |syn::FieldPat { member, pat, .. }: &syn::FieldPat| {
                    let inner = self.pattern(pat, context);
                    (quote!(#member: #inner,), (member_name(member), inner.tree))
                };
                let (copies, fields): (Vec<TokenStream>, Vec<_>) = fields.iter().map(field).unzip();
                let tree = Pattern::Struct(self.variant_names(path), fields, rest.is_some());
                out(quote!(#path { #(#copies)* #rest }), tree)
            }
            _ => {
                self.refuse(pattern, "a kernel cannot use this kind of pattern");
                out(quote!(_), Pattern::Wild)
            }
        }
    }

    fn name(&mut self, pattern: &syn::PatIdent, context: PatternContext) -> Translated<Pattern> {
        let syn::PatIdent {
            by_ref,
            mutability,
            ident,
            subpat,
            ..
        } = pattern;
        let alone = by_ref.is_none() && mutability.is_none() && subpat.is_none();
        if alone && context.refutable && case(ident) != Case::Lower {
            return self.unit_pattern(&syn::parse_quote!(#ident));
        }
        let local = self.scopes.define(
            ident,
            mutability.is_some() && by_ref.is_none(),
            context.mark,
        );
        if context.under_reference {
            *self.scopes.typed(local) = TypeFact::AtFirstUse;
        }
        let binding = match (by_ref, mutability) {
            (None, _) => BindingMode::Value,
            (Some(_), None) => BindingMode::Ref,
            (Some(_), Some(_)) => BindingMode::RefMut,
        };
        let inner = match subpat {
            Some((_, inner)) => self.pattern(inner, context),
            None => out(quote!(_), Pattern::Wild),
        };
        let name = if ident == "self" {
            hidden("self")
        } else {
            ident.clone()
        };
        out(
            quote!(#by_ref #mutability #name @ #inner),
            Pattern::Bind(local, binding, Box::new(inner.tree)),
        )
    }

    /// A constant, or a struct or a variant with no fields.
    fn unit_pattern(&mut self, path: &syn::ExprPath) -> Translated<Pattern> {
        match path.path.segments.last() {
            Some(last) if path.qself.is_none() && case(&last.ident) == Case::Camel => out(
                quote!(#path {}),
                Pattern::Struct(self.variant_names(&path.path), Vec::new(), false),
            ),
            _ => out(
                path,
                self.bound(&Expr::Path(path.clone()))
                    .map_or(Pattern::Wild, Pattern::Equal),
            ),
        }
    }

    /// A literal or a constant in a pattern, unless it is refused.
    fn bound(&mut self, bound: &Expr) -> Option<PatternValue> {
        match signed_literal(bound) {
            Some((literal @ Lit::Str(_), _)) => {
                self.refuse(
                    literal,
                    "a kernel cannot match strings; match an enum or a number",
                );
                None
            }
            Some((literal, negative)) => match literal_value(literal, negative) {
                Ok((value, _)) => Some(PatternValue::Literal(value)),
                Err(error) => {
                    self.fail(error);
                    None
                }
            },
            None => {
                let span = bound.span();
                let (fact, constant) = (self.facts, self.constant(span, unwrapped(bound)));
                self.pattern_facts.push(quote!(#constant;));
                Some(PatternValue::Constant(fact))
            }
        }
    }
}
