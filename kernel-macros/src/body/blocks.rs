//! Blocks and their statements.

use lanefold_tree::{self as tree, ExprKind};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Block, Expr, Ident, Item, Pat, Stmt, Token};

use super::{GROUP, Translated, Translator, declared_from};
use crate::names::{hidden, is_mark};

/// How many slots a run of statements gathers before it declares them itself. rustc's time is
/// quadratic in the slots that are declared and not yet used, so the runs are gathered in turn.
const SLOTS_AHEAD: usize = 16;

/// The names that code outside constants mentions.
#[derive(Default)]
struct Mentions(Vec<Ident>);

impl Visit<'_> for Mentions {
    fn visit_ident(&mut self, name: &Ident) {
        self.0.push(name.clone());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let args = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        (args.iter().flatten()).for_each(|arg| self.visit_expr(arg));
    }

    fn visit_expr_const(&mut self, _: &syn::ExprConst) {}
    fn visit_item_const(&mut self, _: &syn::ItemConst) {}
    fn visit_item_static(&mut self, _: &syn::ItemStatic) {}
}

/// The functions of `block` that its statements use, directly or not. The copy marks them `#[device]`.
/// One that only a constant uses runs on the host, and may hold what a kernel cannot.
fn used_functions(block: &Block) -> Vec<Ident> {
    let (mut waiting, mut mentions) = (Vec::new(), Mentions::default());
    for stmt in &block.stmts {
        if let Stmt::Item(Item::Fn(function)) = stmt {
            waiting.push(function);
        }
    }
    if waiting.is_empty() {
        return Vec::new();
    }
    let others = block
        .stmts
        .iter()
        .filter(|stmt| !matches!(stmt, Stmt::Item(Item::Fn(_))));
    others.for_each(|stmt| mentions.visit_stmt(stmt));
    let mut used = Vec::new();
    while let Some(at) = waiting
        .iter()
        .position(|it| mentions.0.contains(&it.sig.ident))
    {
        let function = waiting.swap_remove(at);
        mentions.visit_block(&function.block);
        used.push(function.sig.ident.clone());
    }
    used
}

fn statement(expr: Translated) -> Translated<tree::Stmt> {
    Translated {
        tree: tree::Stmt::Expr(expr.tree),
        copy: expr.copy,
    }
}

impl Translator<'_> {
    /// A block. Its copy has braces and no parentheses. If it ends in a literal, `cast` is the fact
    /// of the cast that gives that its type.
    pub(super) fn block(&mut self, block: &Block, cast: Option<usize>) -> Translated {
        let (outer_locals, earlier) = (self.scopes.count(), self.mentioned.len());
        let first_call = self.operators.len();
        let (line, tree, [items, mut statements]) = self.statements(block, cast);
        let span = block.brace_token.span.join();
        let imports = block
            .stmts
            .iter()
            .any(|stmt| matches!(stmt, Stmt::Item(Item::Use(_))));
        if imports || self.depth == 0 {
            statements = self.with_operator_traits(first_call, statements);
        }
        if !imports {
            return Self::node_at(line, tree, quote_spanned!(span=> { #items #statements }));
        }
        // What a `use` imports cannot be seen, so rustc checks that it hides no variable.
        let mut outer: Vec<&(usize, Ident)> = self.mentioned[earlier..].iter().collect();
        outer.retain(|(local, name)| *local < outer_locals && name != "self");
        outer.sort_by_key(|(local, _)| *local);
        outer.dedup_by_key(|(local, _)| *local);
        let (support, mut before, mut inside) =
            (self.support, TokenStream::new(), TokenStream::new());
        for (local, name) in outer {
            let marker = hidden(&format!("outer{local}"));
            before.extend(quote!(let #marker = #support::Marker::of(&#name);));
            inside.extend(quote_spanned!(name.span()=> #marker.is(&#name);));
        }
        Self::node_at(
            line,
            tree,
            quote_spanned!(span=> { #before { #items #inside #statements } }),
        )
    }

    /// The line and the tree of what a block holds, and the copies of its items and of the rest.
    fn statements(
        &mut self,
        block: &Block,
        cast: Option<usize>,
    ) -> (u32, ExprKind, [TokenStream; 2]) {
        let span = block.brace_token.span.join();
        let (line, mark) = (self.line(span), self.scopes.open());
        let outer_facts = std::mem::take(&mut self.pattern_facts);
        let (outer_marked, used) = (self.marked.len(), used_functions(block));
        for stmt in &block.stmts {
            match stmt {
                Stmt::Item(Item::Fn(item)) => {
                    self.scopes.define_item(&item.sig.ident);
                    if item.attrs.iter().any(is_mark) || used.contains(&item.sig.ident) {
                        self.marked.push(item.sig.ident.clone());
                    }
                }
                Stmt::Item(Item::Const(item)) => self.scopes.define_item(&item.ident),
                Stmt::Item(Item::Static(item)) => self.scopes.define_item(&item.ident),
                _ => {}
            }
        }
        let (mut stmts, mut tail) = (Vec::new(), None);
        let (mut copy, mut run) = (Vec::new(), Vec::new());
        let (mut items, mut first_slot) = (TokenStream::new(), self.undeclared.len());
        // Where the latest runs start, among the undeclared and in the copy.
        let mut runs = (first_slot, 0);
        for (position, stmt) in block.stmts.iter().enumerate() {
            let is_last = position + 1 == block.stmts.len();
            let (out, ended) = match stmt {
                Stmt::Item(item) => {
                    if let Item::Fn(function) = item
                        && used.contains(&function.sig.ident)
                        && !function.attrs.iter().any(is_mark)
                    {
                        let support = self.support;
                        items.extend(quote!(#[#support::device]));
                    }
                    item.to_tokens(&mut items);
                    continue;
                }
                Stmt::Local(local) => (self.declaration(local), true),
                Stmt::Expr(tail, None) if is_last && let Some(cast) = cast => {
                    (statement(self.cast_literal(tail, cast)), false)
                }
                Stmt::Expr(expr, semicolon) => (statement(self.branch(expr)), semicolon.is_some()),
                Stmt::Macro(call) => (
                    statement(self.macro_call(&call.mac)),
                    call.semi_token.is_some(),
                ),
            };
            run.append(&mut self.pattern_facts);
            let Translated { tree, copy: code } = out;
            match tree {
                tree::Stmt::Expr(expr) if !ended && is_last => {
                    run.push(code);
                    tail = Some(Box::new(expr));
                }
                tree => {
                    // Without its semicolon a statement must be `()`, which may settle a type.
                    run.push(if ended {
                        quote!(#code;)
                    } else {
                        quote!(let () = #code;)
                    });
                    stmts.push(tree);
                }
            }
            if self.undeclared.len() - first_slot >= SLOTS_AHEAD {
                copy.push(self.declare(first_slot));
                copy.append(&mut run);
                first_slot += 1;
                if first_slot - runs.0 == GROUP {
                    copy.insert(runs.1, self.declare(runs.0));
                    first_slot = runs.0 + 1;
                    runs = (first_slot, copy.len());
                }
            }
        }
        self.pattern_facts = outer_facts;
        self.marked.truncate(outer_marked);
        self.scopes.close(mark);
        let tree = ExprKind::Block(stmts, tail);
        (line, tree, [items, quote!(#(#copy)* #(#run)*)])
    }

    /// The statement that declares what is undeclared from `first` on. A variable takes its place.
    fn declare(&mut self, first: usize) -> TokenStream {
        let slots = self.undeclared.split_off(first);
        let name = hidden(&format!("g{}_{first}_{}", self.facts, self.depth));
        self.undeclared.push(name.clone());
        declared_from(&slots, quote!(#name.group()))
    }

    /// A `let` statement.
    fn declaration(&mut self, local: &syn::Local) -> Translated<tree::Stmt> {
        let let_token = local.let_token;
        let Some(init) = &local.init else {
            let mark = self.scopes.open();
            let pattern = self.irrefutable(&local.pat);
            // With no value, no variant is chosen. The slots only need their types.
            let (nothing, mut value) = (Expr::Verbatim(quote!(#let_token)), quote!(__dead()));
            let probes = self.probe_variants((&nothing, &mut value), &mut None);
            let rest = (!probes.is_empty()).then(|| quote!(= #value; #probes));
            return Translated {
                tree: tree::Stmt::Declare(self.scopes.defined(mark)),
                copy: quote!(#let_token #pattern #rest),
            };
        };
        let mut value = self.scrutinee(&init.expr, [&local.pat]);
        if let Pat::Type(_) = local.pat {
            value = self.with_coercion(|| init.expr.span(), value);
        }
        let otherwise = init.diverge.as_ref().map(|(_, block)| self.branch(block));
        let pattern = if otherwise.is_some() {
            self.refutable(&local.pat)
        } else {
            self.irrefutable(&local.pat)
        };
        self.note_references(&local.pat, self.references(&value.tree));
        let probes = self.probe_variants((&init.expr, &mut value.copy), &mut None);
        let (diverge, end) = (otherwise.iter(), (!probes.is_empty()).then(|| quote!(;)));
        Translated {
            copy: quote!(#let_token #pattern = #value #(else { #diverge })* #end #probes),
            tree: tree::Stmt::Let(pattern.tree, value.tree, otherwise.map(Translated::boxed)),
        }
    }

    pub(super) fn labelled(&mut self, block: &syn::ExprBlock, cast: Option<usize>) -> Translated {
        let Some(label) = &block.label else {
            let body = self.block(&block.block, cast);
            return Translated {
                copy: quote!((#body)),
                ..body
            };
        };
        let id = self.scopes.enter_target(Some(label), false);
        let body = self.block(&block.block, cast);
        self.scopes.leave_target();
        let copy = quote!((#label #body));
        Self::node_at(body.tree.line, ExprKind::Labelled(id, body.boxed()), copy)
    }
}
