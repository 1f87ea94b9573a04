//! Translates a body into its syntax tree and its dead copy.
//!
//! The tree is a [`lanefold_tree::Body`]. The *dead copy* is the same code once more, which rustc
//! type-checks and which never runs. In it, each thing whose type or target the tree needs passes
//! through a *slot* of `lanefold_lang::quote`, whose inferred type gives that *fact*. For `x * 2.0`:
//!
//! ```text
//! tree:  Binary(Mul, fact 1, Local(x), Literal(Float("2.0"), Inferred(fact 0)))
//! copy:  __slot1.left(x) * __slot1.mul(__slot0.typed(2.0))
//! ```
//!
//! Slots are numbered in the order in which they are made, and the patterns that declare them keep
//! that order.

mod blocks;
mod calls;
mod captures;
mod coercions;
mod control;
mod decoys;
mod expr;
mod literals;
mod macros;
mod methods;
mod operator_scope;
mod operators;
mod pattern;
mod scope;
mod variants;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::rc::Rc;

use lanefold_tree::{self as tree, BindingMode, Body, Callable, ExprKind, Pattern};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Block, Error, Ident, Pat, Type};

pub use calls::callee;
pub use expr::{member_name, unwrapped};
pub use scope::{Access, HostCapture, IndexedPath, hygiene_is_visible};

use crate::names::{hidden, in_library};
use crate::refuse;
use crate::survey::CrateSurvey;
use coercions::References;
use decoys::Decoys;
use scope::{Scopes, TypeFact};
use variants::{VariantProbe, opened_with};

/// The most facts in one tuple.
const GROUP: usize = 16;

/// One piece of syntax, translated: its tree, and its part of the dead copy.
struct Translated<T = tree::Expr> {
    tree: T,
    copy: TokenStream,
}

impl Translated {
    fn boxed(self) -> Box<tree::Expr> {
        Box::new(self.tree)
    }
}

fn trees<T>(outs: Vec<Translated<T>>) -> Vec<T> {
    outs.into_iter().map(|out| out.tree).collect()
}

impl<T> ToTokens for Translated<T> {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.copy.to_tokens(tokens);
    }
}

/// The file of a span, and the line where it ends. Outside the compiler there are none.
fn position(span: Span) -> (String, usize) {
    match proc_macro::is_available() {
        true => (span.unwrap().file(), span.unwrap().end().line()),
        false => (String::new(), 1),
    }
}

fn line_of(span: Span) -> usize {
    if proc_macro::is_available() {
        span.unwrap().line()
    } else {
        1
    }
}

/// A function or a closure to translate.
pub struct BodySource<'s> {
    pub name: String,
    /// Where it starts and ends.
    pub extent: [Span; 2],
    pub params: Vec<Pat>,
    /// The types of the parameters, if they are written.
    pub types: &'s [Type],
    /// Whether it is an operator's, whose operands the copy of a caller does not see coerced.
    pub is_operator: bool,
    pub body: &'s Block,
    /// What `Self` stands for, in an `impl`.
    pub own: Option<&'s Type>,
    /// Whether names that it does not define are captured variables.
    pub captures: bool,
    /// Whether its panics are reported at its caller's line.
    pub track_caller: bool,
}

/// A function or a closure, translated.
pub struct Translation {
    /// The `static` that holds its tree, named `__TEXT`, and the other items that its copy needs.
    pub items: TokenStream,
    /// The statements that declare its slots.
    pub slots: TokenStream,
    pub params: Vec<TokenStream>,
    pub body: TokenStream,
    /// What it captures, which it takes before its parameters.
    pub captures: Vec<HostCapture>,
    pub errors: Vec<Error>,
    /// Whether it has a fault that rustc reports, so that the copy must be left out.
    pub broken: bool,
}

/// The state of one body's translation.
struct Translator<'p> {
    support: &'p TokenStream,
    own: Option<&'p Type>,
    scopes: Scopes,
    /// The slots, and the groups of slots, that are still to be declared.
    undeclared: Vec<Ident>,
    facts: usize,
    /// Statements that give the constants in the current statement's patterns to their slots.
    pattern_facts: Vec<TokenStream>,
    /// Those of the pattern that is being translated.
    variant_probes: Vec<VariantProbe>,
    /// The loops and the blocks that a `break` gives a value.
    valued_jumps: Vec<usize>,
    decoys: Decoys,
    /// Each use of a variable so far.
    mentioned: Vec<(usize, Ident)>,
    /// The trait and the method of each operator that has been called by name.
    operators: Vec<(String, String)>,
    /// The `#[device]` functions that the open blocks define.
    marked: Vec<Ident>,
    /// Whether the current expression is part of an [`IndexedPath`].
    is_in_path: bool,
    survey: Option<Rc<CrateSurvey>>,
    lines: RangeInclusive<usize>,
    line: u32,
    depth: usize,
    errors: Vec<Error>,
    broken: bool,
}

pub fn translate(support: &TokenStream, source: &BodySource<'_>) -> Translation {
    let (file, last) = position(source.extent[1]);
    let first = match position(source.extent[0]) {
        (start, first) if start == file && first <= last => first,
        _ => line_of(source.body.brace_token.span.open()).min(last),
    };
    let mut this = Translator {
        support,
        own: source.own,
        scopes: Scopes::new(source.captures),
        undeclared: Vec::new(),
        facts: 0,
        pattern_facts: Vec::new(),
        variant_probes: Vec::new(),
        valued_jumps: Vec::new(),
        decoys: Decoys::new(&source.name, first),
        mentioned: Vec::new(),
        operators: Vec::new(),
        marked: Vec::new(),
        is_in_path: false,
        survey: CrateSurvey::current(),
        lines: first..=last,
        line: 0,
        depth: 0,
        errors: Vec::new(),
        broken: false,
    };
    let mut opening = TokenStream::new();
    let params: Vec<_> = (source.params.iter())
        .map(|param| this.parameter(param, &mut opening))
        .collect();
    for ((param, out), ty) in source.params.iter().zip(&params).zip(source.types) {
        this.note_references(param, References::of(ty));
        if let (true, Pattern::Bind(local, ..)) = (source.is_operator, &out.tree) {
            *this.scopes.typed(*local) = TypeFact::AtFirstUse;
        }
    }
    let body = this.block(source.body, None);
    let body = this.with_coercion(|| source.body.brace_token.span.join(), body);
    if this.errors.is_empty() {
        this.errors
            .extend(refuse::conditional_code(source.body.to_token_stream()).err());
        this.errors.extend(crate::chunks::refuse_sizes(source.body));
    }

    let captured =
        this.scopes.captures.iter().map(|capture| {
            Pattern::Bind(capture.local, BindingMode::Value, Box::new(Pattern::Wild))
        });
    let (patterns, params): (Vec<_>, Vec<_>) = params
        .into_iter()
        .map(|param| (param.tree, param.copy))
        .unzip();
    let tree = Body {
        locals: this.scopes.locals(),
        code: Callable {
            params: captured.chain(patterns).collect(),
            returns: this.scopes.returns(),
            expr: body.tree,
        },
    };
    // A broken tree has placeholders in it. Empty text does not decode, so they are never lowered.
    let encoded = if this.broken {
        String::new()
    } else {
        tree.encode()
    };
    let line = if source.track_caller || in_library() {
        0
    } else {
        first as u32
    };
    let (name, decoys) = (&source.name, this.decoys.module(support));
    let [gate, root] = ["open", "root"].map(hidden);
    Translation {
        items: quote! {
            static __TEXT: #support::QuotedFunction = #support::QuotedFunction::new(#name, ::core::module_path!(), #file, #line, #encoded);
            #decoys
        },
        slots: declared_from(&this.undeclared, quote!(#gate.get(#root))),
        params,
        body: opened_with(opening, body.copy),
        captures: this.scopes.captures,
        errors: this.errors,
        broken: this.broken,
    }
}

/// Statements that take `slots` out of `source`. A pattern gives them types even if the gate is
/// closed, so they pass it once more.
fn declared_from(slots: &[Ident], source: TokenStream) -> TokenStream {
    let holes = slots.iter().map(|slot| quote!(__Hole(#slot)));
    let (pattern, gate) = (group(holes.collect()), hidden("open"));
    let gated = (!in_library()).then(|| quote!(let (#(#slots,)*) = #gate.pass((#(#slots,)*));));
    quote!(let #pattern = #source; #gated)
}

/// One pattern for many, in tuples that are short enough to have impls.
fn group(mut patterns: Vec<TokenStream>) -> TokenStream {
    while patterns.len() > GROUP {
        patterns = patterns
            .chunks(GROUP)
            .map(|chunk| quote!((#(#chunk,)*)))
            .collect();
    }
    quote!((#(#patterns,)*))
}

impl Translator<'_> {
    /// A new fact's number, and its slot, which errors will place at `span`.
    fn slot(&mut self, span: Span) -> (usize, Ident) {
        let slot = Ident::new(&format!("__slot{}", self.facts), span);
        self.undeclared.push(slot.clone());
        self.facts += 1;
        (self.facts - 1, slot)
    }

    /// The line of `span`, counted from the function's first. A token that a macro brought in from
    /// elsewhere gets the line of the last one.
    fn line(&mut self, span: Span) -> u32 {
        let line = line_of(span);
        if self.lines.contains(&line) {
            self.line = (line - self.lines.start()) as u32;
        }
        self.line
    }

    /// An expression that starts at `span`.
    fn node(&mut self, span: Span, kind: ExprKind, copy: TokenStream) -> Translated {
        let line = self.line(span);
        Self::node_at(line, kind, copy)
    }

    fn node_at(line: u32, kind: ExprKind, copy: TokenStream) -> Translated {
        Translated {
            tree: tree::Expr { line, kind },
            copy,
        }
    }

    /// Records an error, and gives something to go on with.
    fn fail(&mut self, error: Error) -> Translated {
        self.errors.push(error);
        self.give_up()
    }

    fn refuse(&mut self, tokens: impl ToTokens, message: impl Display) -> Translated {
        self.fail(Error::new_spanned(tokens, message))
    }

    /// As `fail`, for a fault that rustc reports in the user's own code.
    fn give_up(&mut self) -> Translated {
        self.broken = true;
        Self::node_at(0, ExprKind::Discard, TokenStream::new())
    }

    fn check_type(&mut self, ty: &Type) {
        refuse::Types(&mut self.errors).visit_type(ty);
    }

    /// Runs `translate` one level deeper, unless that is too deep.
    fn deeper(
        &mut self,
        span: impl FnOnce() -> Span,
        translate: impl FnOnce(&mut Self) -> Translated,
    ) -> Translated {
        self.within_depth(span, translate)
            .unwrap_or_else(|| self.give_up())
    }

    /// As `deeper`, for any kind of syntax. If that is too deep it records an error and gives `None`.
    fn within_depth<T>(
        &mut self,
        span: impl FnOnce() -> Span,
        translate: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.depth == refuse::MAX_DEPTH {
            if !self.broken {
                self.fail(refuse::too_deep(span()));
            }
            return None;
        }
        self.depth += 1;
        let out = translate(self);
        self.depth -= 1;
        Some(out)
    }
}
