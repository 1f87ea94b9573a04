//! Branches, loops and jumps.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{BinOp, Block, Expr, Pat};

use super::{Out, Translator, list, trees};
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
    pub(super) fn control(&mut self, expr: &Expr) -> Out {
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
                let tree = format!("Break {id} {}", trees(&value));
                self.node(break_token.span, tree, quote!((#break_token #label #value)))
            }
            Expr::Continue(syn::ExprContinue {
                continue_token,
                label,
                ..
            }) => match self.scopes.target(label.as_ref()) {
                Some(id) => self.node(
                    continue_token.span,
                    format_args!("Continue {id} "),
                    quote!((#continue_token #label)),
                ),
                None => self.give_up(),
            },
            Expr::Return(syn::ExprReturn {
                return_token, expr, ..
            }) => {
                let value = expr.as_deref().map(|value| self.expr(value));
                self.scopes.note_return();
                self.node(
                    return_token.span,
                    format_args!("Return {}", trees(&value)),
                    quote!((#return_token #value)),
                )
            }
            Expr::Try(tried) => self.question_mark(tried),
            Expr::Let(_) | Expr::Infer(_) => self.give_up(),
            _ => self.refuse(expr, "a kernel cannot use this kind of expression"),
        }
    }

    /// The trees of a condition's parts, and its copy. It leaves its variables in scope.
    fn conditions(&mut self, condition: &Expr) -> (Vec<String>, TokenStream) {
        let part = |part: &Expr| match part {
            Expr::Let(syn::ExprLet {
                let_token,
                pat,
                expr,
                ..
            }) => {
                let value = self.scrutinee(expr, [&**pat]);
                let pattern = self.refutable(pat);
                (
                    format!("Let {}{}", pattern.tree, value.tree),
                    quote!(#let_token #pattern = #value),
                )
            }
            _ => {
                let test = self.expr(part);
                (format!("Test {}", test.tree), test.copy)
            }
        };
        let (trees, copies): (Vec<String>, Vec<TokenStream>) =
            conjuncts(condition).into_iter().map(part).unzip();
        (trees, quote!(#(#copies)&&*))
    }

    fn if_chain(&mut self, first: &syn::ExprIf) -> Out {
        let line = self.line(first.if_token.span);
        let (mut arms, mut copy) = (Vec::new(), TokenStream::new());
        let mut link = first;
        loop {
            let mark = self.scopes.open();
            let (conditions, condition) = self.conditions(&link.cond);
            let (if_token, then) = (link.if_token, self.block(&link.then_branch, None));
            self.scopes.close(mark);
            arms.push(list(conditions) + &then.tree);
            copy.extend(quote!(#if_token #condition #then));
            let Some((else_token, otherwise)) = &link.else_branch else {
                break;
            };
            else_token.to_tokens(&mut copy);
            match &**otherwise {
                Expr::If(next) => link = next,
                otherwise => {
                    let otherwise = self.expr(otherwise);
                    arms.push(format!("0 {}", otherwise.tree));
                    copy.extend(quote!({ #otherwise }));
                    break;
                }
            }
        }
        Self::node_at(line, format_args!("If {}", list(arms)), quote!((#copy)))
    }

    fn matching(&mut self, matching: &syn::ExprMatch) -> Out {
        let (match_token, line) = (matching.match_token, self.line(matching.match_token.span));
        let scrutinee = self.scrutinee(&matching.expr, matching.arms.iter().map(|arm| &arm.pat));
        let arm = |arm: &syn::Arm| {
            let mark = self.scopes.open();
            let (pattern, guard): (&Pat, Option<&Expr>) = match &arm.pat {
                Pat::Guard(guarded) => (&guarded.pat, Some(&guarded.guard)),
                pattern => (pattern, None),
            };
            let pattern = self.refutable(pattern);
            let mut conditions = vec![format!("Matches {}", pattern.tree)];
            let guard = guard.map(|guard| {
                let (trees, copy) = self.conditions(guard);
                conditions.extend(trees);
                quote!(if #copy)
            });
            let body = self.expr(&arm.body);
            self.scopes.close(mark);
            (
                list(conditions) + &body.tree,
                quote!(#pattern #guard => #body,),
            )
        };
        let (arms, copies): (Vec<String>, Vec<TokenStream>) = matching.arms.iter().map(arm).unzip();
        let copy = quote_spanned!(match_token.span=> (#match_token #scrutinee { #(#copies)* }));
        Self::node_at(
            line,
            format_args!("Match {}{}", scrutinee.tree, list(arms)),
            copy,
        )
    }

    fn looping(
        &mut self,
        label: Option<&syn::Label>,
        span: Span,
        condition: Option<&Expr>,
        body: &Block,
    ) -> Out {
        let (line, mark) = (self.line(span), self.scopes.open());
        let id = self.scopes.enter_target(label, true);
        let (conditions, head) = match condition.map(|test| self.conditions(test)) {
            Some((trees, copy)) => (trees, quote_spanned!(span=> while #copy)),
            None => (Vec::new(), quote_spanned!(span=> loop)),
        };
        let body = self.block(body, None);
        self.scopes.leave_target();
        self.scopes.close(mark);
        let tree = format!("Loop {id} {}{}", list(conditions), body.tree);
        Self::node_at(line, tree, quote!((#label #head #body)))
    }

    fn for_loop(&mut self, looping: &syn::ExprForLoop) -> Out {
        let syn::ExprForLoop {
            label,
            for_token,
            in_token,
            ..
        } = looping;
        let line = self.line(for_token.span);
        let (iterable, mark) = (self.expr(&looping.expr), self.scopes.open());
        let id = self.scopes.enter_target(label.as_ref(), true);
        let (pattern, body) = (
            self.irrefutable(&looping.pat),
            self.block(&looping.body, None),
        );
        self.scopes.leave_target();
        self.scopes.close(mark);
        let tree = format!("For {id} {}{}{}", pattern.tree, iterable.tree, body.tree);
        Self::node_at(
            line,
            tree,
            quote!((#label #for_token #pattern #in_token #iterable #body)),
        )
    }

    fn question_mark(&mut self, tried: &syn::ExprTry) -> Out {
        let (span, operand) = (tried.question_token.span, self.expr(&tried.expr));
        let ((fact, slot), value) = (self.slot(span), hidden("value"));
        self.scopes.note_return();
        let copy = quote_spanned!(span=> (match #slot.tried(#operand) {
            ::core::option::Option::Some(#value) => #value,
            _ => return #slot.residual(),
        }));
        self.node(span, format_args!("Try {fact} {}", operand.tree), copy)
    }
}
