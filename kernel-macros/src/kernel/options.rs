//! The options of `#[kernel(..)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Block, Expr};

use crate::chunks;

/// An expression for the IR's `Attributes`.
pub fn attributes(
    support: &TokenStream,
    options: TokenStream,
    body: &Block,
) -> syn::Result<TokenStream> {
    let (mut fields, mut seen) = (Vec::new(), Vec::new());
    let option = |option: ParseNestedMeta<'_>| {
        let name = option
            .path
            .get_ident()
            .map(ToString::to_string)
            .unwrap_or_default();
        if seen.contains(&name) {
            return Err(option.error(format!("`{name}` is given twice")));
        }
        fields.push(match name.as_str() {
            "column_major" => quote!(order: #support::IndexOrder::ColumnMajor),
            "fast_math" => quote!(fast_math: true),
            "group" => {
                let size: Expr = option.value()?.parse()?;
                quote_spanned!(size.span()=> group: ::core::option::Option::Some(#support::GroupSize::extents(#size)))
            }
            "subgroup_size" => {
                let width: Expr = option.value()?.parse()?;
                let check = quote_spanned!(width.span()=> const {
                    let width: usize = (#width) as usize;
                    ::core::assert!(width.is_power_of_two() && width <= 64, "`subgroup_size` must be a power of two up to 64");
                    width as u32
                });
                if let Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) = &width
                    && !literal.base10_parse().is_ok_and(|width: u32| width.is_power_of_two() && width <= 64)
                {
                    return Err(syn::Error::new(literal.span(), "`subgroup_size` must be a power of two up to 64"));
                }
                let fit = chunks::require_fit(body, &width);
                quote!(subgroup_size: { #fit ::core::option::Option::Some(#check) })
            }
            _ => {
                return Err(option.error(
                    "unknown option; `#[kernel]` takes `group = [..]`, `subgroup_size = N`, `column_major` and `fast_math`",
                ));
            }
        });
        seen.push(name);
        Ok(())
    };
    syn::meta::parser(option).parse2(options)?;
    Ok(quote!(#support::Attributes { #(#fields,)* ..::core::default::Default::default() }))
}
