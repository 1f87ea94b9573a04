//! What no kernel can hold, refused at its own span with what to write instead.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Error, Path, PathArguments, Safety, Signature, Type};

use crate::names::{is_among, std_name};

/// How deep a function's syntax may nest. Parsing and translating it recurse on rustc's stack.
pub const MAX_DEPTH: usize = 256;
/// How many tokens an expression may have, not counting those in brackets.
const MAX_RUN: usize = 4096;

pub const HEAP: &str = "a kernel cannot allocate; use an array, or take a slice as a parameter";
pub const POINTER: &str = "a kernel cannot use raw pointers; use a reference or a slice";
pub const ASYNC: &str = "a kernel cannot be `async` or await anything; await on the host";
pub const UNSAFE: &str = "a kernel cannot use `unsafe`; index as usual, as checks are removed where a launch proves them needless";

pub fn too_deep(span: Span) -> Error {
    Error::new(
        span,
        format!(
            "this nests more than {MAX_DEPTH} deep; move a part into a `let` or a `#[device]` function"
        ),
    )
}

/// Refuses input that would overflow the parser's stack. It does not recurse itself.
pub fn deep_tokens(tokens: TokenStream) -> syn::Result<()> {
    let mut pending = vec![(0, tokens)];
    while let Some((depth, tokens)) = pending.pop() {
        let (mut run, mut prefixes) = (0, 0);
        for token in tokens {
            (run, prefixes) = match &token {
                TokenTree::Punct(punct) if matches!(punct.as_char(), ',' | ';') => (0, 0),
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => (0, 0),
                TokenTree::Punct(_) => (run + 1, prefixes + 1),
                _ => (run + 1, 0),
            };
            if depth + prefixes > MAX_DEPTH || run > MAX_RUN {
                return Err(too_deep(token.span()));
            }
            if let TokenTree::Group(group) = token {
                pending.push((depth + 1, group.stream()));
            }
        }
    }
    Ok(())
}

/// Refuses a `#[cfg]` that `conditional` has left, since it does not know what that applies to.
pub fn conditional_code(tokens: TokenStream) -> syn::Result<()> {
    let mut after_hash = false;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            match group.stream().into_iter().next() {
                Some(TokenTree::Ident(name)) if after_hash && name == "cfg" => {
                    let message = "a kernel cannot use `#[cfg]` here; put it on a statement, or write `if cfg!(..)`";
                    return Err(Error::new(group.span(), message));
                }
                _ => conditional_code(group.stream())?,
            }
        }
        after_hash = matches!(token, TokenTree::Punct(punct) if punct.as_char() == '#');
    }
    Ok(())
}

/// Whether the first `len` segments of `path` name one of std's types that allocate.
pub fn allocates(path: &Path, len: usize) -> bool {
    const TYPES: &str = "Vec Box String Rc Arc VecDeque HashMap HashSet BTreeMap BTreeSet";
    std_name(path, len).is_some_and(|name| is_among(&name, TYPES))
}

/// Collects an error for each type that a kernel cannot hold.
pub struct Types<'e>(pub &'e mut Vec<Error>);

impl Visit<'_> for Types<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let message = match ty {
            Type::Ptr(_) => POINTER,
            Type::TraitObject(_) => {
                "a kernel cannot use `dyn`; use a generic parameter, `impl Trait` or an enum"
            }
            Type::FnPtr(_) => "a kernel cannot use function pointers; take `impl Fn(..)`",
            Type::Path(path)
                if allocates(&path.path, path.path.segments.len())
                    && is_generic_or_string(&path.path) =>
            {
                HEAP
            }
            _ => return visit::visit_type(self, ty),
        };
        self.0.push(Error::new_spanned(ty, message));
    }

    fn visit_expr(&mut self, _: &syn::Expr) {}
}

/// A `Box` with no arguments is the user's own.
fn is_generic_or_string(path: &Path) -> bool {
    let is = |last: &syn::PathSegment| {
        last.ident == "String" || !matches!(last.arguments, PathArguments::None)
    };
    path.segments.last().is_some_and(is)
}

/// The errors of a signature.
pub fn signature(signature: &Signature) -> Vec<Error> {
    let mut errors = Vec::new();
    if let Some(token) = signature.asyncness {
        errors.push(Error::new(token.span, ASYNC));
    }
    if let Safety::Unsafe(token) = signature.safety {
        errors.push(Error::new(token.span, UNSAFE));
    }
    errors.extend(conditional_code(signature.inputs.to_token_stream()).err());
    Types(&mut errors).visit_signature(signature);
    errors
}
