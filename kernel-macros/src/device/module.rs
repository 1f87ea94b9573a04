//! `#[device]` on a module, which marks each item in it that a kernel could use.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Attribute, Error, Item, ItemImpl, ItemMod, parse_quote};

use crate::names::{is_among, is_mark, mirror, std_name};
use crate::survey::CrateSurvey;

/// std's traits whose impls are for the host alone, or need no mark.
const OF_THE_HOST: &str = "Debug Display Error Hash FromStr Drop Clone Copy Default Eq Into TryInto \
    IntoIterator DoubleEndedIterator ExactSizeIterator FusedIterator Extend FromIterator Borrow Send Sync";

/// Whether an attribute says that the item is not one for kernels to use, or that it is already.
fn is_settled(attribute: &Attribute) -> bool {
    let last = attribute.path().segments.last();
    is_mark(attribute)
        || last.is_some_and(|last| is_among(&last.ident, "kernel test"))
        || attribute
            .meta
            .to_token_stream()
            .to_string()
            .replace(' ', "")
            == "cfg(test)"
}

fn can_mark(block: &ItemImpl, own_traits: &[String]) -> bool {
    let Some((path, _)) = &block.trait_ else {
        return true;
    };
    let last = path.segments[path.segments.len() - 1].ident.to_string();
    let of_std = std_name(path, path.segments.len()).unwrap_or_default();
    own_traits.contains(&last)
        || (!is_among(&last, OF_THE_HOST)
            && (mirror(&of_std).is_some()
                || is_among(&of_std, "Iterator Deref DerefMut")
                || CrateSurvey::unmarked_trait(path, block.impl_token.span).is_none()))
}

pub(super) fn mark_items(support: &TokenStream, mut module: ItemMod) -> syn::Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        let message = "`#[device]` cannot see a module in another file; mark the items there";
        return Err(Error::new_spanned(module, message));
    };
    let own_trait = |item: &Item| match item {
        Item::Trait(definition) => Some(definition.ident.to_string()),
        _ => None,
    };
    let own_traits: Vec<String> = items.iter().filter_map(own_trait).collect();
    for item in items {
        let attributes = match item {
            Item::Impl(block) if !can_mark(block, &own_traits) => continue,
            Item::Impl(block) => &mut block.attrs,
            Item::Fn(function) => &mut function.attrs,
            Item::Trait(definition) => &mut definition.attrs,
            Item::Struct(definition) => &mut definition.attrs,
            Item::Enum(definition) => &mut definition.attrs,
            Item::Mod(inner) if inner.content.is_some() => &mut inner.attrs,
            _ => continue,
        };
        if !attributes.iter().any(is_settled) {
            attributes.insert(0, parse_quote!(#[#support::device]));
        }
    }
    Ok(module.into_token_stream())
}
