//! Patterns. Spelling tells a variable from a constant or a variant, and the copy is written so
//! that a wrong guess does not compile.

use lanefold_tree::{BindingMode, Literal, Pattern, PatternValue};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Pat, RangeLimits, Token};

use super::coercions::References;
use super::expr::{member_name, unwrapped};
use super::literals::{literal_value, signed_literal};
use super::scope::TypeFact;
use super::{Translated, Translator, trees};
use crate::names::{Case, case, hidden};

/// What a pattern is in.
#[derive(Clone, Copy)]
struct PatternContext {
    /// Where its variables start in the scope.
    mark: usize,
    /// Whether it may fail to match. If not, any name on its own is a variable.
    refutable: bool,
    /// Whether it may fail to match, or is an alternative.
    is_choice: bool,
    under_reference: bool,
}

fn out(copy: impl ToTokens, tree: Pattern) -> Translated<Pattern> {
    Translated {
        tree,
        copy: copy.into_token_stream(),
    }
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(name) => name
            .subpat
            .as_ref()
            .is_some_and(|(_, inner)| is_rest(inner)),
        pattern => matches!(pattern, Pat::Rest(_)),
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
                is_choice: false,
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
                is_choice: true,
                under_reference: false,
            },
        )
    }

    /// The parts of a tuple or a slice. `enclose` makes the whole from a list of such parts.
    fn patterns(
        &mut self,
        patterns: &Punctuated<Pat, Token![,]>,
        context: PatternContext,
        enclose: impl Fn(TokenStream) -> TokenStream,
    ) -> Vec<Translated<Pattern>> {
        let alone = |at: usize, part: &TokenStream| {
            let parts = patterns
                .iter()
                .enumerate()
                .map(|(other, pattern)| match other == at {
                    true => quote!(#part,),
                    false if is_rest(pattern) => quote!(..,),
                    false => quote!(_,),
                });
            enclose(parts.collect())
        };
        (patterns.iter().enumerate())
            .map(|(at, pattern)| self.part(pattern, context, |part| alone(at, part)))
            .collect()
    }

    /// A part of a pattern. `enclose` makes a whole that matches that part alone, for its probes.
    fn part(
        &mut self,
        pattern: &Pat,
        context: PatternContext,
        enclose: impl Fn(&TokenStream) -> TokenStream,
    ) -> Translated<Pattern> {
        let first = self.variant_probes.len();
        let part = self.pattern(pattern, context);
        for probe in &mut self.variant_probes[first..] {
            probe.pattern = enclose(&probe.pattern);
        }
        part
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
                self.note_references(pat, References::of(ty));
                out(quote!(#inner: #ty), inner.tree)
            }
            Pat::Reference(syn::PatReference {
                and_token,
                mutability,
                pat,
                ..
            }) => {
                let context = PatternContext {
                    under_reference: true,
                    ..context
                };
                let inner = self.part(pat, context, |part| quote!(#and_token #mutability (#part)));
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
            Pat::Path(path) => self.unit_pattern(path, context),
            Pat::Range(range) => {
                let [start, end] =
                    [&range.start, &range.end].map(|bound| self.bound(bound.as_deref()?));
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                out(range, Pattern::Range(start, end, inclusive))
            }
            Pat::Or(or) => {
                let context = PatternContext {
                    is_choice: true,
                    ..context
                };
                let cases: Vec<_> = (or.cases.iter())
                    .map(|case| self.pattern(case, context))
                    .collect();
                out(quote!((#(#cases)|*)), Pattern::Or(trees(cases)))
            }
            Pat::Tuple(tuple) => {
                let fields = self.patterns(&tuple.elems, context, |parts| quote!((#parts)));
                out(quote!((#(#fields,)*)), Pattern::Tuple(trees(fields)))
            }
            Pat::Slice(slice) => {
                let elements = self.patterns(&slice.elems, context, |parts| quote!([#parts]));
                out(quote!([#(#elements),*]), Pattern::Slice(trees(elements)))
            }
            Pat::TupleStruct(syn::PatTupleStruct {
                qself: None,
                path,
                elems,
                ..
            }) => {
                let fields = self.patterns(elems, context, |parts| quote!(#path(#parts)));
                out(
                    quote!(#path(#(#fields),*)),
                    Pattern::TupleStruct(
                        self.pattern_path(path, Some(elems.len()), context.is_choice),
                        trees(fields),
                    ),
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
                    let inner =
                        self.part(pat, context, |part| quote!(#path { #member: #part, .. }));
                    (quote!(#member: #inner,), (member_name(member), inner.tree))
                };
                let (copies, fields): (Vec<TokenStream>, Vec<_>) = fields.iter().map(field).unzip();
                let tree = Pattern::Struct(
                    self.pattern_path(path, None, context.is_choice),
                    fields,
                    rest.is_some(),
                );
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
            return self.unit_pattern(&syn::parse_quote!(#ident), context);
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
    fn unit_pattern(
        &mut self,
        path: &syn::ExprPath,
        context: PatternContext,
    ) -> Translated<Pattern> {
        match path.path.segments.last() {
            Some(last) if path.qself.is_none() && case(&last.ident) == Case::Camel => out(
                quote!(#path {}),
                Pattern::Struct(
                    self.pattern_path(&path.path, None, context.is_choice),
                    Vec::new(),
                    false,
                ),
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
