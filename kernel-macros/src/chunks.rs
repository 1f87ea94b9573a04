//! The sizes of chunks, refused at the number that the user wrote.
//!
//! Lowering asserts the same of every chunk, but rustc reports that with no line of the user's, and
//! only a launch brings a `#[device]` function together with a kernel's `subgroup_size`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Error, Expr, ExprLit, ExprMethodCall, GenericArgument, Item, Lit};

const MAX_LANES: u128 = 64;

/// The calls of `chunked_partition::<N>()` in one body.
#[derive(Default)]
struct Chunks<'b> {
    calls: Vec<(&'b GenericArgument, &'b Expr)>,
    /// The body declares items, so a name in it may mean something else outside it.
    has_items: bool,
}

impl<'b> Chunks<'b> {
    fn of(body: &'b Block) -> Self {
        let mut chunks = Self::default();
        chunks.visit_block(body);
        chunks
    }
}

impl<'b> Visit<'b> for Chunks<'b> {
    fn visit_expr_method_call(&mut self, call: &'b ExprMethodCall) {
        visit::visit_expr_method_call(self, call);
        self.calls
            .extend(size_of(call).map(|size| (size, &*call.receiver)));
    }

    fn visit_item(&mut self, _: &'b Item) {
        self.has_items = true;
    }
}

/// The `N` of `chunked_partition::<N>()`.
fn size_of(call: &ExprMethodCall) -> Option<&GenericArgument> {
    let size = call.turbofish.as_ref()?.args.first()?;
    (call.method == "chunked_partition" && call.args.is_empty()).then_some(size)
}

fn literal(number: &impl ToTokens) -> Option<u128> {
    match syn::parse2(number.to_token_stream()).ok()? {
        ExprLit {
            lit: Lit::Int(int), ..
        } => int.base10_parse().ok(),
        _ => None,
    }
}

fn is_valid(lanes: u128) -> bool {
    lanes.is_power_of_two() && lanes <= MAX_LANES
}

/// Refuses each literal size that no chunk has, or that the chunk before it cannot hold.
pub fn refuse_sizes(body: &Block) -> Vec<Error> {
    let refuse = |(size, parent): (&GenericArgument, &Expr)| {
        let lanes = literal(size)?;
        let parent = match parent {
            Expr::MethodCall(call) => size_of(call).and_then(literal),
            _ => None,
        };
        let message = match parent {
            _ if !is_valid(lanes) => {
                format!("a chunk's size must be a power of two up to {MAX_LANES}")
            }
            Some(parent) if lanes > parent => {
                format!("a chunk of {lanes} lanes does not fit a chunk of {parent}")
            }
            _ => return None,
        };
        Some(Error::new_spanned(size, message))
    };
    let chunks = Chunks::of(body);
    chunks.calls.into_iter().filter_map(refuse).collect()
}

/// Statements that do not compile if a chunk in a kernel's `body` has more lanes than `width`.
pub fn require_fit(body: &Block, width: &Expr) -> TokenStream {
    let chunks = Chunks::of(body);
    let require = |&(size, _): &(&GenericArgument, &Expr)| match (literal(size), literal(width)) {
        (Some(lanes), Some(width)) => (is_valid(lanes) && lanes > width).then(|| {
            let message = format!(
                "a chunk of {lanes} lanes does not fit the kernel's `subgroup_size` of {width}"
            );
            Error::new_spanned(size, message).to_compile_error()
        }),
        (None, _) if chunks.has_items || size.to_token_stream().to_string() == "_" => None,
        _ => Some(quote_spanned!(size.span()=> const {
            ::core::assert!(
                (#size) <= (#width) as usize,
                "this chunk does not fit the kernel's `subgroup_size`"
            )
        };)),
    };
    chunks.calls.iter().filter_map(require).collect()
}
