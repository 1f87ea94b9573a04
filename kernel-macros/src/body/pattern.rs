//! Patterns. Spelling tells a variable from a constant or a variant, and the copy is written so
//! that a wrong guess does not compile.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Pat, Path, RangeLimits};

use super::expr::{member_name, unwrapped};
use super::literals::{literal_value, signed_literal};
use super::scope::Typed;
use super::{Out, Translator, list, text, trees};
use crate::names::{Case, case, hidden, is_type};

/// What a pattern is in.
#[derive(Clone, Copy)]
struct Context {
    /// Where its variables start in the scope.
    mark: usize,
    /// Whether it may fail to match. If not, any lone name is a variable.
    refutable: bool,
    under_reference: bool,
}

fn out(tree: impl Into<String>, copy: impl ToTokens) -> Out {
    Out {
        tree: tree.into(),
        copy: copy.into_token_stream(),
        line: 0,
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
    /// The tree of the name that `path` gives a variant, and of each that `use` may have made it from.
    pub(super) fn variant_names(&self, path: &Path) -> String {
        let mut segments = path.segments.iter().rev();
        let name = segments
            .next()
            .map_or_else(String::new, |last| last.ident.unraw().to_string());
        let through_type = segments.next().is_some_and(|holder| is_type(&holder.ident));
        match &self.survey {
            Some(survey) if !through_type => text(survey.before_renaming(&name).join(" ")),
            _ => text(name),
        }
    }

    /// The expression that `patterns` are matched against, which `ref mut` in one borrows mutably.
    pub(super) fn scrutinee<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pat>,
    ) -> Out {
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

    pub(super) fn irrefutable(&mut self, pattern: &Pat) -> Out {
        let mark = self.scopes.open();
        self.pattern(
            pattern,
            Context {
                mark,
                refutable: false,
                under_reference: false,
            },
        )
    }

    pub(super) fn refutable(&mut self, pattern: &Pat) -> Out {
        let mark = self.scopes.open();
        self.pattern(
            pattern,
            Context {
                mark,
                refutable: true,
                under_reference: false,
            },
        )
    }

    fn patterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pat>,
        context: Context,
    ) -> Vec<Out> {
        patterns
            .into_iter()
            .map(|pattern| self.pattern(pattern, context))
            .collect()
    }

    fn pattern(&mut self, pattern: &Pat, context: Context) -> Out {
        self.deeper(
            || pattern.span(),
            |this| this.translate_pattern(pattern, context),
        )
    }

    fn translate_pattern(&mut self, pattern: &Pat, context: Context) -> Out {
        match pattern {
            Pat::Wild(wild) => out("Wild ", wild.underscore_token),
            Pat::Rest(rest) => out("Rest ", rest.dot2_token),
            Pat::Ident(name) => self.name(name, context),
            Pat::Paren(inner) => {
                let inner = self.pattern(&inner.pat, context);
                out(&inner.tree, quote!((#inner)))
            }
            Pat::Type(syn::PatType { pat, ty, .. }) => {
                self.check_type(ty);
                let inner = self.pattern(pat, context);
                self.declared(pat, ty);
                out(&inner.tree, quote!(#inner: #ty))
            }
            Pat::Reference(syn::PatReference {
                and_token,
                mutability,
                pat,
                ..
            }) => {
                let inner = self.pattern(
                    pat,
                    Context {
                        under_reference: true,
                        ..context
                    },
                );
                out(
                    format!("Reference {}", inner.tree),
                    quote!(#and_token #mutability (#inner)),
                )
            }
            Pat::Lit(syn::ExprLit {
                lit: Lit::ByteStr(bytes),
                ..
            }) => {
                let equal = |byte: u8| format!("Equal Literal Int {byte} ");
                out(
                    format!("Slice {}", list(bytes.value().into_iter().map(equal))),
                    bytes,
                )
            }
            Pat::Lit(literal) => {
                let bound = self.bound(&Expr::Lit(literal.clone()));
                out(format!("Equal {bound}"), literal)
            }
            Pat::Path(path) => self.unit_pattern(path),
            Pat::Range(range) => {
                let [start, end] = [&range.start, &range.end]
                    .map(|bound| list(bound.as_deref().map(|bound| self.bound(bound))));
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                out(format!("Range {start}{end}{inclusive} "), range)
            }
            Pat::Or(or) => {
                let cases = self.patterns(&or.cases, context);
                out(format!("Or {}", trees(&cases)), quote!((#(#cases)|*)))
            }
            Pat::Tuple(tuple) => {
                let fields = self.patterns(&tuple.elems, context);
                out(format!("Tuple {}", trees(&fields)), quote!((#(#fields,)*)))
            }
            Pat::Slice(slice) => {
                let elements = self.patterns(&slice.elems, context);
                out(
                    format!("Slice {}", trees(&elements)),
                    quote!([#(#elements),*]),
                )
            }
            Pat::TupleStruct(syn::PatTupleStruct {
                qself: None,
                path,
                elems,
                ..
            }) => {
                let fields = self.patterns(elems, context);
                out(
                    format!("TupleStruct {}{}", self.variant_names(path), trees(&fields)),
                    quote!(#path(#(#fields),*)),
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
                    (member_name(member) + &inner.tree, quote!(#member: #inner,))
                };
                let (fields, copies): (Vec<String>, Vec<TokenStream>) =
                    fields.iter().map(field).unzip();
                let tree = format!(
                    "Struct {}{}{} ",
                    self.variant_names(path),
                    list(fields),
                    rest.is_some()
                );
                out(tree, quote!(#path { #(#copies)* #rest }))
            }
            _ => self.refuse(pattern, "a kernel cannot use this kind of pattern"),
        }
    }

    fn name(&mut self, pattern: &syn::PatIdent, context: Context) -> Out {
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
            *self.scopes.typed(local) = Typed::AtFirstUse;
        }
        let binding = match (by_ref, mutability) {
            (None, _) => "Value",
            (Some(_), None) => "Ref",
            (Some(_), Some(_)) => "RefMut",
        };
        let inner = match subpat {
            Some((_, inner)) => self.pattern(inner, context),
            None => out("Wild ", quote!(_)),
        };
        let name = if ident == "self" {
            hidden("self")
        } else {
            ident.clone()
        };
        out(
            format!("Bind {local} {binding} {}", inner.tree),
            quote!(#by_ref #mutability #name @ #inner),
        )
    }

    /// A constant, or a struct or a variant with no fields.
    fn unit_pattern(&mut self, path: &syn::ExprPath) -> Out {
        match path.path.segments.last() {
            Some(last) if path.qself.is_none() && case(&last.ident) == Case::Camel => out(
                format!("Struct {}0 false ", self.variant_names(&path.path)),
                quote!(#path {}),
            ),
            _ => out(
                format!("Equal {}", self.bound(&Expr::Path(path.clone()))),
                path,
            ),
        }
    }

    /// The tree of a literal or a constant.
    fn bound(&mut self, bound: &Expr) -> String {
        match signed_literal(bound) {
            Some((literal @ Lit::Str(_), _)) => {
                self.refuse(
                    literal,
                    "a kernel cannot match strings; match an enum or a number",
                )
                .tree
            }
            Some((literal, negative)) => match literal_value(literal, negative) {
                Ok((value, _)) => format!("Literal {value}"),
                Err(error) => self.fail(error).tree,
            },
            None => {
                let span = bound.span();
                let (fact, constant) = (self.facts, self.constant(span, unwrapped(bound)));
                self.pattern_facts.push(quote!(#constant;));
                format!("Constant {fact} ")
            }
        }
    }
}
