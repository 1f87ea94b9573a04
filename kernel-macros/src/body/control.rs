//! Branches, loops and jumps.

use lanefold_tree::{Arm, Condition, ExprKind};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{BinOp, Block, Expr, Pat};

use super::coercions::References;
use super::variants::opened_with;
use super::{Translated, Translator};
use crate::names::hidden;

/// The parts of a chain of `&&`, if one is a `let`. Otherwise the whole.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    let (mut parts, mut rest): (Vec<&Expr>, &Expr) = (Vec::new(), condition);
    while let Expr::Binary(syn::ExprBinary {
        op: BinOp::And(_),
        left,
        right,
        ..
    }) = rest
    {
        parts.push(right);
        rest = left;
    }
    parts.push(rest);
    parts.reverse();
    match parts.iter().any(|part| matches!(part, Expr::Let(_))) {
        true => parts,
        false => vec![condition],
    }
}

impl Translator<'_> {
    pub(super) fn control(&mut self, expr: &Expr) -> Translated {
        match expr {
            Expr::Block(block) => self.labelled(block, None),
            Expr::If(chain) => self.if_chain(chain),
            Expr::Match(matching) => self.matching(matching),
            Expr::Loop(endless) => self.looping(
                endless.label.as_ref(),
                endless.loop_token.span,
                None,
                &endless.body,
            ),
            Expr::While(looping) => self.looping(
                looping.label.as_ref(),
                looping.while_token.span,
                Some(&looping.cond),
                &looping.body,
            ),
            Expr::ForLoop(looping) => self.for_loop(looping),
            Expr::Break(syn::ExprBreak {
                break_token,
                label,
                expr,
                ..
            }) => {
                let value = expr.as_deref().map(|value| self.expr(value));
                let Some(id) = self.scopes.target(label.as_ref()) else {
                    return self.give_up();
                };
                self.valued_jumps.extend(value.is_some().then_some(id));
                let copy = quote!((#break_token #label #value));
                self.node(
                    break_token.span,
                    ExprKind::Break(id, value.map(Translated::boxed)),
                    copy,
                )
            }
            Expr::Continue(syn::ExprContinue {
                continue_token,
                label,
                ..
            }) => match self.scopes.target(label.as_ref()) {
                Some(id) => self.node(
                    continue_token.span,
                    ExprKind::Continue(id),
                    quote!((#continue_token #label)),
                ),
                None => self.give_up(),
            },
            Expr::Return(syn::ExprReturn {
                return_token, expr, ..
            }) => {
                let value = expr.as_deref().map(|value| self.coerced(value));
                self.scopes.note_return();
                let copy = quote!((#return_token #value));
                self.node(
                    return_token.span,
                    ExprKind::Return(value.map(Translated::boxed)),
                    copy,
                )
            }
            Expr::Try(tried) => self.question_mark(tried),
            Expr::Let(_) | Expr::Infer(_) => self.give_up(),
            _ => self.refuse(expr, "a kernel cannot use this kind of expression"),
        }
    }

    /// The trees of a condition's parts, and its copy. It leaves its variables in scope, and adds to
    /// `opening` the statements that must start what it guards.
    fn conditions(
        &mut self,
        condition: &Expr,
        opening: &mut TokenStream,
    ) -> (Vec<Condition>, TokenStream) {
        let part = |part: &Expr| match part {
            Expr::Let(syn::ExprLet {
                let_token,
                pat,
                expr,
                ..
            }) => {
                let mut value = self.scrutinee(expr, [&**pat]);
                let pattern = self.refutable(pat);
                opening.extend(self.probe_variants((expr, &mut value.copy), &mut None));
                let copy = quote!(#let_token #pattern = #value);
                (Condition::Let(pattern.tree, value.tree), copy)
            }
            _ => {
                let test = self.expr(part);
                (Condition::Test(test.tree), test.copy)
            }
        };
        let (trees, copies): (Vec<_>, Vec<_>) = conjuncts(condition).into_iter().map(part).unzip();
        (trees, quote!(#(#copies)&&*))
    }

    fn if_chain(&mut self, first: &syn::ExprIf) -> Translated {
        let line = self.line(first.if_token.span);
        let (mut arms, mut copy) = (Vec::new(), TokenStream::new());
        let mut link = first;
        loop {
            let mark = self.scopes.open();
            let mut opening = TokenStream::new();
            let (conditions, condition) = self.conditions(&link.cond, &mut opening);
            let (if_token, then) = (link.if_token, self.block(&link.then_branch, None));
            self.scopes.close(mark);
            let block = opened_with(opening, then.copy);
            copy.extend(quote!(#if_token #condition #block));
            arms.push(Arm {
                conditions,
                body: then.tree,
            });
            let Some((else_token, otherwise)) = &link.else_branch else {
                break;
            };
            else_token.to_tokens(&mut copy);
            match &**otherwise {
                Expr::If(next) => link = next,
                otherwise => {
                    let otherwise = self.branch(otherwise);
                    copy.extend(quote!({ #otherwise }));
                    arms.push(Arm {
                        conditions: Vec::new(),
                        body: otherwise.tree,
                    });
                    break;
                }
            }
        }
        Self::node_at(line, ExprKind::If(arms), quote!((#copy)))
    }

    fn matching(&mut self, matching: &syn::ExprMatch) -> Translated {
        let (match_token, line) = (matching.match_token, self.line(matching.match_token.span));
        let mut scrutinee =
            self.scrutinee(&matching.expr, matching.arms.iter().map(|arm| &arm.pat));
        let mut slot = None;
        let arm = |arm: &syn::Arm| {
            let mark = self.scopes.open();
            let (pattern, guard): (&Pat, Option<&Expr>) = match &arm.pat {
                Pat::Guard(guarded) => (&guarded.pat, Some(&guarded.guard)),
                pattern => (pattern, None),
            };
            let Translated {
                tree,
                copy: pattern,
            } = self.refutable(pattern);
            let mut opening = self.probe_variants((&matching.expr, &mut scrutinee.copy), &mut slot);
            let mut conditions = vec![Condition::Matches(tree)];
            let guard = guard.map(|guard| {
                let (trees, copy) = self.conditions(guard, &mut opening);
                conditions.extend(trees);
                quote!(if #copy)
            });
            let body = self.branch(&arm.body);
            self.scopes.close(mark);
            let copy = opened_with(opening, body.copy);
            let copy = quote!(#pattern #guard => #copy,);
            (
                Arm {
                    conditions,
                    body: body.tree,
                },
                copy,
            )
        };
        let (arms, copies): (Vec<_>, Vec<_>) = matching.arms.iter().map(arm).unzip();
        let copy = quote_spanned!(match_token.span=> (#match_token #scrutinee { #(#copies)* }));
        Self::node_at(line, ExprKind::Match(scrutinee.boxed(), arms), copy)
    }

    fn looping(
        &mut self,
        label: Option<&syn::Label>,
        span: Span,
        condition: Option<&Expr>,
        body: &Block,
    ) -> Translated {
        let (line, mark) = (self.line(span), self.scopes.open());
        let id = self.scopes.enter_target(label, true);
        let mut opening = TokenStream::new();
        let (conditions, head) = match condition.map(|test| self.conditions(test, &mut opening)) {
            Some((trees, copy)) => (trees, quote_spanned!(span=> while #copy)),
            None => (Vec::new(), quote_spanned!(span=> loop)),
        };
        let body = self.block(body, None);
        self.scopes.leave_target();
        self.scopes.close(mark);
        let block = opened_with(opening, body.copy);
        let tree = ExprKind::Loop(id, conditions, Box::new(body.tree));
        Self::node_at(line, tree, quote!((#label #head #block)))
    }

    fn for_loop(&mut self, looping: &syn::ExprForLoop) -> Translated {
        let syn::ExprForLoop {
            label,
            for_token,
            in_token,
            ..
        } = looping;
        let line = self.line(for_token.span);
        let (iterable, mark) = (self.expr(&looping.expr), self.scopes.open());
        let id = self.scopes.enter_target(label.as_ref(), true);
        let mut opening = TokenStream::new();
        let pattern = self.parameter(&looping.pat, &mut opening);
        if let ExprKind::Range(..) = iterable.tree.kind {
            self.note_references(&looping.pat, References::None);
        }
        let mut body = self.block(&looping.body, None);
        body.copy = opened_with(opening, body.copy);
        self.scopes.leave_target();
        self.scopes.close(mark);
        let copy = quote!((#label #for_token #pattern #in_token #iterable #body));
        let tree = ExprKind::For(id, pattern.tree, iterable.boxed(), body.boxed());
        Self::node_at(line, tree, copy)
    }

    fn question_mark(&mut self, tried: &syn::ExprTry) -> Translated {
        let (span, operand) = (tried.question_token.span, self.expr(&tried.expr));
        let ((fact, slot), value) = (self.slot(span), hidden("value"));
        self.scopes.note_return();
        let copy = quote_spanned!(span=> (match #slot.tried(#operand) {
            ::core::option::Option::Some(#value) => #value,
            _ => return #slot.residual(),
        }));
        self.node(span, ExprKind::Try(fact, operand.boxed()), copy)
    }
}
