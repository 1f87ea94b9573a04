//! `#[cfg]` inside a kernel.
//!
//! A macro sees the attribute before it is applied, and cannot evaluate it. So it writes two calls of
//! itself, one for each outcome of the first predicate, and rustc keeps the one that applies. The
//! other is never expanded, so each predicate costs one more call.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Item, Token};

use crate::names::{hidden, support};

/// Stands for a predicate that is false, on syntax that cannot be removed here.
const NEVER: &str = "any()";

fn words(tokens: &TokenStream) -> String {
    tokens.to_string().replace(char::is_whitespace, "")
}

/// The predicate of the attribute whose brackets are `group`, if it is a `cfg`.
fn predicate_of(group: &Group) -> Option<TokenStream> {
    match &Vec::from_iter(group.stream())[..] {
        [TokenTree::Ident(name), TokenTree::Group(predicate)] if name == "cfg" => {
            Some(predicate.stream())
        }
        _ => None,
    }
}

fn is_hash(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == '#')
}

fn first_predicate(tokens: TokenStream) -> Option<TokenStream> {
    let mut after_hash = false;
    tokens.into_iter().find_map(|token| {
        let is_attribute = std::mem::replace(&mut after_hash, is_hash(&token));
        let TokenTree::Group(group) = token else {
            return None;
        };
        match predicate_of(&group).filter(|_| is_attribute) {
            Some(predicate) => Some(predicate).filter(|it| words(it) != NEVER),
            None => first_predicate(group.stream()),
        }
    })
}

/// Replaces each `#[cfg(predicate)]` by `with`.
fn replaced(tokens: TokenStream, predicate: &str, with: &TokenStream) -> TokenStream {
    let mut output: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            output.push(token);
            continue;
        };
        if predicate_of(group).is_some_and(|it| words(&it) == predicate)
            && output.pop_if(|last| is_hash(last)).is_some()
        {
            output.extend(with.clone());
            continue;
        }
        let mut rebuilt = Group::new(group.delimiter(), replaced(group.stream(), predicate, with));
        rebuilt.set_span(group.span());
        output.push(rebuilt.into());
    }
    output.into_iter().collect()
}

/// Removes what has `#[cfg]` with this predicate.
struct Remove<'p>(&'p str);

impl Remove<'_> {
    fn keeps(&self, node: &impl ToTokens) -> bool {
        let leading = |input: syn::parse::ParseStream<'_>| {
            let attributes = input.call(Attribute::parse_outer)?;
            input.parse::<TokenStream>().map(|_| attributes)
        };
        let is_it =
            |it: &Attribute| words(&it.meta.to_token_stream()) == format!("cfg({})", self.0);
        !(leading.parse2(node.to_token_stream())).is_ok_and(|all| all.iter().any(is_it))
    }

    fn retain<T: ToTokens, L: Default + IntoIterator<Item = T> + FromIterator<T>>(
        &self,
        list: &mut L,
    ) {
        let all = std::mem::take(list).into_iter();
        *list = all.filter(|node| self.keeps(node)).collect();
    }
}

macro_rules! lists {
    ($($visit:ident: $node:ident.$list:ident;)*) => {$(
        fn $visit(&mut self, node: &mut syn::$node) {
            // A list that is rebuilt loses its trailing comma, which a tuple of one needs.
            if !node.$list.iter().all(|it| self.keeps(it)) {
                self.retain(&mut node.$list);
            }
            visit_mut::$visit(self, node);
        }
    )*};
}

impl VisitMut for Remove<'_> {
    lists! {
        visit_block_mut: Block.stmts;
        visit_expr_array_mut: ExprArray.elems;
        visit_expr_call_mut: ExprCall.args;
        visit_expr_match_mut: ExprMatch.arms;
        visit_expr_method_call_mut: ExprMethodCall.args;
        visit_expr_struct_mut: ExprStruct.fields;
        visit_expr_tuple_mut: ExprTuple.elems;
        visit_fields_named_mut: FieldsNamed.named;
        visit_fields_unnamed_mut: FieldsUnnamed.unnamed;
        visit_item_enum_mut: ItemEnum.variants;
        visit_item_impl_mut: ItemImpl.items;
        visit_item_trait_mut: ItemTrait.items;
        visit_pat_struct_mut: PatStruct.fields;
        visit_signature_mut: Signature.inputs;
    }
}

/// The first predicate in `input`, and `input` as it is if that holds and if it does not.
fn outcomes(
    input: &TokenStream,
    remove: impl FnOnce(&mut Remove<'_>) -> Option<TokenStream>,
) -> Option<(TokenStream, [TokenStream; 2])> {
    let predicate = first_predicate(input.clone())?;
    let text = words(&predicate);
    let without = replaced(remove(&mut Remove(&text))?, &text, &quote!(#[cfg(any())]));
    Some((
        predicate,
        [replaced(input.clone(), &text, &TokenStream::new()), without],
    ))
}

/// The two calls of the attribute macro `name`, if `item` has a `#[cfg]`. That of a module waits for
/// its items.
pub fn split_item(name: &str, options: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    let (predicate, [with, without]) = outcomes(item, |remove| {
        let mut item = syn::parse2(item.clone())
            .ok()
            .filter(|it| !matches!(it, Item::Mod(_)))?;
        remove.visit_item_mut(&mut item);
        Some(item.into_token_stream())
    })?;
    let (support, name) = (support(), format_ident!("{name}"));
    Some(quote! {
        #[cfg(#predicate)] #[#support::macros::#name(#options)] #with
        #[cfg(not(#predicate))] #[#support::macros::#name(#options)] #without
    })
}

/// The two calls of the macro `name`, if its arguments have a `#[cfg]`.
pub fn split_call(name: &str, input: &TokenStream) -> Option<TokenStream> {
    let (predicate, [with, without]) = outcomes(input, |remove| {
        let mut args = Punctuated::<Expr, Token![,]>::parse_terminated
            .parse2(input.clone())
            .ok()?;
        args.iter_mut().for_each(|arg| remove.visit_expr_mut(arg));
        Some(args.into_token_stream())
    })?;
    let (support, name, result) = (support(), format_ident!("{name}"), hidden("result"));
    Some(quote!({
        #[cfg(#predicate)] let #result = #support::macros::#name!(#with);
        #[cfg(not(#predicate))] let #result = #support::macros::#name!(#without);
        #result
    }))
}
