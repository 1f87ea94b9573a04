//! The macros of std that a kernel can use. Any other is refused, as its expansion cannot be seen.

use lanefold_tree::{CompareOperator, ExprKind, Format, FormatPiece};
use proc_macro2::{Span, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Lit, LitStr, Macro, Pat, Token, parse_quote_spanned};

use super::expr::unwrapped;
use super::{Translated, Translator, trees};
use crate::names::{hidden, in_library, is_among};
use crate::refuse;

/// The macros in `lanefold_lang::__private::only_the_macros_of_std`.
const CHECKED: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne \
    dbg eprintln matches println todo unimplemented unreachable";

/// A part of a format string.
enum FormatPart {
    Text(String),
    /// What comes before and after the colon.
    Placeholder(String, String),
}

/// Splits a format string, or gives `None` if its braces do not match.
fn parts(mut format: &str) -> Option<Vec<FormatPart>> {
    let mut parts = Vec::new();
    while let Some(at) = format.find(['{', '}']) {
        let (before, rest) = format.split_at(at);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            parts.push(FormatPart::Text(format[..=at].to_owned()));
            format = &rest[2..];
            continue;
        }
        let (inside, after) = rest.strip_prefix('{')?.split_once('}')?;
        let (name, spec) = inside.split_once(':').unwrap_or((inside, ""));
        parts.push(FormatPart::Text(before.to_owned()));
        parts.push(FormatPart::Placeholder(
            name.trim().to_owned(),
            spec.trim_end().to_owned(),
        ));
        format = after;
    }
    parts.push(FormatPart::Text(format.to_owned()));
    Some(parts)
}

/// `file:line:column`. Outside the compiler there is none.
fn source_position(span: Span) -> String {
    let describe =
        |span: proc_macro::Span| format!("{}:{}:{}", span.file(), span.line(), span.column());
    if proc_macro::is_available() {
        describe(span.unwrap())
    } else {
        Default::default()
    }
}

/// `expr` as `stringify!` writes it. The spacing of tokens that were parsed and printed is lost, so
/// it is taken from their positions.
fn source_text(expr: &Expr) -> String {
    let (mut text, mut end) = (String::new(), None);
    for token in expr.to_token_stream() {
        if !proc_macro::is_available() {
            return expr.to_token_stream().to_string();
        }
        let span = token.span().unwrap();
        if end.is_some_and(|end| end != (span.line(), span.column())) {
            text.push(' ');
        }
        let written = matches!(&token, TokenTree::Group(_)).then(|| span.source_text());
        text += &written.flatten().unwrap_or_else(|| token.to_string());
        end = Some((span.end().line(), span.end().column()));
    }
    text
}

impl Translator<'_> {
    /// A macro's call. Its copy fails to compile if the name means another macro than std's.
    pub(super) fn macro_call(&mut self, call: &Macro) -> Translated {
        let Some(syn::PathSegment { ident, .. }) = call.path.segments.last() else {
            return self.give_up();
        };
        let path = call.path.to_token_stream().to_string().replace(' ', "");
        let name = path
            .trim_start_matches("::")
            .trim_start_matches("std::")
            .trim_start_matches("core::");
        let out = self.std_macro(call, name.to_owned(), ident.span());
        let support = self.support;
        let check = match name {
            _ if call.path.get_ident().is_none() || in_library() => return out,
            // core has another `panic!` than std, so any will do that is a panic and nothing else.
            "panic" => {
                quote_spanned!(ident.span()=> const _: () = if false { let _: #support::Never = #ident!(""); };)
            }
            _ if is_among(name, CHECKED) => {
                quote!({ use #support::only_the_macros_of_std::*; use #ident as _; })
            }
            _ => return out,
        };
        let copy = quote!(({ #check #out }));
        Translated { copy, ..out }
    }

    fn std_macro(&mut self, call: &Macro, name: String, span: Span) -> Translated {
        let opening = match name.as_str() {
            "assert" | "assert_eq" | "assert_ne" | "println" | "eprintln" => "",
            "dbg" => return self.dbg(call, span),
            "panic" => "explicit panic",
            "unreachable" => "internal error: entered unreachable code",
            "unimplemented" => "not implemented",
            "todo" => "not yet implemented",
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let (plain, tokens) = (Ident::new(&name["debug_".len()..], span), &call.tokens);
                return self
                    .expr(&parse_quote_spanned!(span=> if false { ::std::#plain!(#tokens); }));
            }
            "matches" => return self.matches(call, span),
            "cfg" | "line" | "column" | "file" | "stringify" | "concat" | "env"
            | "include_bytes" => {
                return self.constant(span, call);
            }
            "vec" | "format" => return self.refuse(call, refuse::HEAP),
            "print" | "eprint" => {
                let message = format!("a kernel can print only whole lines; use `{name}ln!`");
                return self.refuse(call, message);
            }
            _ => {
                let message = format!(
                    "a kernel cannot see inside `{name}!`; write the code out, or use a `#[device]` function"
                );
                return self.refuse(&call.path, message);
            }
        };
        let Ok(args) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) else {
            return self.give_up();
        };
        let args: Vec<Expr> = args.into_iter().collect();
        let (tree, copy) = match (name.as_str(), &args[..]) {
            ("assert", [condition, message @ ..]) => {
                let source = call.tokens.to_string();
                let default = format!("assertion failed: {}", source.trim_end_matches([',', ' ']));
                let (condition, message) = (
                    self.expr(condition),
                    self.format(if message.is_empty() { &default } else { "" }, message),
                );
                let copy = quote!({ if #condition { #message } });
                (ExprKind::Assert(condition.boxed(), message.tree), copy)
            }
            ("assert_eq" | "assert_ne", [left, right, message @ ..]) => {
                let (left, right) = (self.expr(left), self.expr(right));
                let message = (!message.is_empty()).then(|| self.format("", message));
                let (fact, slot) = self.slot(span);
                let op = if name == "assert_eq" {
                    CompareOperator::Eq
                } else {
                    CompareOperator::Ne
                };
                let copy = quote_spanned!(span=> { if *#slot.place(&#left) == *#slot.equality(&#right) { #message } });
                let message = message.map(|message| message.tree);
                (
                    ExprKind::AssertCompare(op, fact, left.boxed(), right.boxed(), message),
                    copy,
                )
            }
            ("assert" | "assert_eq" | "assert_ne", _) => return self.give_up(),
            ("println" | "eprintln", _) => {
                let message = self.format("", &args);
                let copy = quote!({ #message });
                (ExprKind::Print(name == "eprintln", message.tree), copy)
            }
            (name, _) => {
                let opening = match (name, args.is_empty()) {
                    (_, true) => opening.to_owned(),
                    ("panic", false) => String::new(),
                    (_, false) => format!("{opening}: "),
                };
                let message = self.format(&opening, &args);
                let copy = quote!({ #message __dead() });
                (ExprKind::Panic(message.tree), copy)
            }
        };
        self.node(span, tree, quote!((#copy)))
    }

    /// As std's, but each value is written on one line.
    fn dbg(&mut self, call: &Macro, span: Span) -> Translated {
        let Ok(args) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) else {
            return self.give_up();
        };
        let (place, value) = (source_position(span), hidden("value"));
        let shown = |arg: &Expr| {
            let before = format!("[{place}] {} = ", source_text(arg));
            quote_spanned!(span=> match #arg { #value => { ::std::eprintln!("{}{:?}", #before, #value); #value } })
        };
        let shown: Vec<_> = args.iter().map(shown).collect();
        self.expr(&match &shown[..] {
            [] => parse_quote_spanned!(span=> ::std::eprintln!("[{}]", #place)),
            [only] => parse_quote_spanned!(span=> (#only)),
            all => parse_quote_spanned!(span=> (#(#all),*)),
        })
    }

    fn matches(&mut self, call: &Macro, span: Span) -> Translated {
        let parse = |input: ParseStream<'_>| {
            let value: Expr = input.parse()?;
            input.parse::<Token![,]>()?;
            let pattern = Pat::parse_multi_with_leading_vert(input)?;
            let guard: Option<Expr> = input
                .parse::<Option<Token![if]>>()?
                .map(|_| input.parse())
                .transpose()?;
            input.parse::<Option<Token![,]>>()?;
            let guard = guard.iter();
            syn::parse2::<Expr>(
                quote_spanned!(span=> match (#value) { #pattern #(if #guard)* => true, _ => false }),
            )
        };
        match call.parse_body_with(parse) {
            Ok(matching) => self.expr(&matching),
            Err(_) => self.give_up(),
        }
    }

    /// A format string and its arguments, after the text `opening`. The copy is statements.
    fn format(&mut self, opening: &str, args: &[Expr]) -> Translated<Format> {
        let mut pieces = vec![FormatPiece::Text(opening.to_owned())];
        let (mut names, mut values) = (Vec::new(), Vec::new());
        if let [format, args @ ..] = args {
            for arg in args {
                let (name, value) = match arg {
                    Expr::Assign(named) => (
                        Some(named.left.to_token_stream().to_string()),
                        &*named.right,
                    ),
                    _ => (None, arg),
                };
                names.push(name);
                values.push(self.expr(value));
            }
            if let Expr::Lit(syn::ExprLit {
                lit: Lit::Str(format),
                ..
            }) = unwrapped(format)
            {
                self.broken |= self
                    .placeholders(format, &mut names, &mut values, &mut pieces)
                    .is_none();
            } else {
                self.refuse(
                    format,
                    "in a kernel, a message must start with a string literal",
                );
            }
        }
        Translated {
            copy: quote!(#(let _ = &#values;)*),
            tree: Format {
                args: trees(values),
                pieces,
            },
        }
    }

    /// Appends the pieces of `format`, and the variables that it names to `names` and `values`.
    fn placeholders(
        &mut self,
        format: &LitStr,
        names: &mut Vec<Option<String>>,
        values: &mut Vec<Translated>,
        pieces: &mut Vec<FormatPiece>,
    ) -> Option<()> {
        let mut next = 0;
        for part in parts(&format.value())? {
            let (name, spec) = match part {
                FormatPart::Text(words) => {
                    pieces.push(FormatPiece::Text(words));
                    continue;
                }
                FormatPart::Placeholder(name, spec) => (name, spec),
            };
            let computed = spec.contains(".*") || spec.rfind('$').is_some_and(|at| at > 0);
            if computed || spec.ends_with('p') || (spec.ends_with('?') && spec.contains('#')) {
                let message = format!(
                    "a kernel cannot format with `{{:{spec}}}`; use `{{:?}}`, with any width and precision written out"
                );
                self.fail(Error::new(format.span(), message));
            }
            let position = if name.is_empty() {
                next += 1;
                next - 1
            } else if let Ok(position) = name.parse() {
                position
            } else if let Some(position) =
                names.iter().position(|known| known.as_ref() == Some(&name))
            {
                position
            } else {
                let mut variable =
                    syn::parse::Parser::parse_str(<Ident as syn::ext::IdentExt>::parse_any, &name)
                        .ok()?;
                variable.set_span(format.span());
                values.push(self.expr(&syn::parse2(quote!(#variable)).ok()?));
                names.push(Some(name));
                names.len() - 1
            };
            values.get(position)?;
            pieces.push(FormatPiece::Arg(position, spec));
        }
        Some(())
    }
}
