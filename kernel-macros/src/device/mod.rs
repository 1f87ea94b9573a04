//! `#[device]`: the item as it is, and a companion function for each of its functions.

mod deref;
mod inherent;
mod module;
mod traits;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::VisitMut;
use syn::{
    Error, ExprPath, Ident, ImplItem, Item, ItemFn, ItemImpl, Path, Token, Type, Visibility,
    parse_quote,
};

use crate::bounds::Mirrors;
use crate::derive;
use crate::function::{DefinitionSite, DeviceFunction, take_attribute};
use crate::names::{companion, in_library, mirror, quiet, std_name, support};
use traits::{definition_of_trait, trait_impl};

/// What `#[device(foreign)]` or `#[device(foreign = path)]` asks for. Only the library has these.
enum Mode {
    Own,
    Foreign(Option<ExprPath>),
}

fn mode(input: ParseStream<'_>) -> syn::Result<Mode> {
    if input.is_empty() {
        return Ok(Mode::Own);
    }
    match input.parse::<Ident>() {
        Ok(word) if word == "foreign" && in_library() => {}
        _ => {
            return Err(Error::new(
                Span::call_site(),
                "`#[device]` takes no options",
            ));
        }
    }
    let path: Option<Token![=]> = input.parse()?;
    Ok(Mode::Foreign(path.map(|_| input.parse()).transpose()?))
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let (support, mode) = (support(), mode.parse2(options)?);
    let Ok(parsed) = syn::parse2::<Item>(item.clone()) else {
        return Ok(item);
    };
    match parsed {
        Item::Fn(function) => free_function(&support, &mode, function),
        Item::Trait(definition) => definition_of_trait(&support, &mode, definition),
        Item::Impl(block) => match (&block.trait_, mode) {
            (Some(_), mode) => trait_impl(&support, &mode, block),
            (None, Mode::Foreign(Some(name))) => extension(&support, &name, block),
            (None, _) => inherent_impl(&support, block),
        },
        Item::Struct(_) | Item::Enum(_) => derive::mark(&support, syn::parse2(item)?),
        Item::Mod(module) => module::mark_items(&support, module),
        Item::Const(_) | Item::Static(_) | Item::Type(_) => Ok(item),
        _ => Err(Error::new(
            Span::call_site(),
            "`#[device]` goes on a function, an `impl`, a trait, a struct, an enum or a module",
        )),
    }
}

/// The companion function goes on a struct of the function's name, which `use` imports along with it.
fn free_function(support: &TokenStream, mode: &Mode, mut item: ItemFn) -> syn::Result<TokenStream> {
    if let Some(receiver) = item.sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "put `#[device]` on the whole `impl` or trait, not on one method",
        ));
    }
    let function = DeviceFunction::new(support, &mut item.attrs, &item.sig, Some(&item.block))?;
    let (name, visibility, quiet) = (&item.sig.ident, &item.vis, quiet());
    let plain = format_ident!("plain");
    let (owner, original, plain_copy) = match mode {
        Mode::Foreign(path) => (quote!(#support::type_name_of_val(&#path)), None, None),
        Mode::Own => (
            quote!(#support::type_name::<Self>()),
            Some(&item),
            function.plain_copy(&plain),
        ),
    };
    let site = DefinitionSite {
        owner,
        is_free: true,
        in_trait: false,
        inherent: None,
        original: name.to_token_stream(),
        plain: plain_copy.is_some().then(|| quote!(Self::#plain)),
        items: TokenStream::new(),
    };
    let companion = function.companion(quote!(pub), &format_ident!("marked_as_device"), &site);
    let conditions = &function.conditions;
    Ok(quote! {
        #original
        #(#conditions)* #[doc(hidden)] #quiet
        #visibility struct #name {}
        #(#conditions)* #quiet
        impl #name { #plain_copy #companion }
    })
}

/// The site of a method, as if in a trait. `holder` is `Self`, with the trait if there is one.
fn method_site(
    support: &TokenStream,
    holder: &TokenStream,
    name: &Ident,
    has_plain: bool,
) -> DefinitionSite {
    let plain = plain_name(name);
    DefinitionSite {
        owner: quote!(#support::type_name::<Self>()),
        is_free: false,
        in_trait: true,
        inherent: None,
        original: quote!(#holder::#name),
        plain: has_plain.then(|| quote!(#holder::#plain)),
        items: TokenStream::new(),
    }
}

fn plain_name(method: &Ident) -> Ident {
    format_ident!("__plain_{}", method.unraw())
}

/// The companion functions of an impl's methods, and what remains of its items for the host.
fn methods(support: &TokenStream, block: &mut ItemImpl, foreign: bool) -> syn::Result<TokenStream> {
    let (mut companions, mut kept) = (TokenStream::new(), Vec::new());
    let (holder, gated) = match &block.trait_ {
        Some((path, _)) => (
            quote!(<Self as #path>),
            std_name(path, path.segments.len())
                .and_then(|name| mirror(&name))
                .is_none(),
        ),
        None => (quote!(Self), true),
    };
    for mut item in std::mem::take(&mut block.items) {
        if let ImplItem::Fn(method) = &mut item {
            let foreign =
                foreign || (in_library() && take_attribute(&mut method.attrs, "foreign").is_some());
            let mut function =
                DeviceFunction::new(support, &mut method.attrs, &method.sig, Some(&method.block))?;
            function.own = Some(&block.self_ty);
            let name = &method.sig.ident;
            let plain_copy = function.plain_copy(&plain_name(name)).filter(|_| gated);
            let site = DefinitionSite {
                in_trait: block.trait_.is_some(),
                inherent: (block.trait_.is_some() && gated && !in_library())
                    .then(|| quote!(#holder::IMPL_MUST_BE_MARKED_DEVICE)),
                ..method_site(support, &holder, name, plain_copy.is_some())
            };
            companions.extend(plain_copy);
            companions.extend(function.companion(&method.vis, &companion(name), &site));
            if foreign {
                continue;
            }
        }
        kept.push(item);
    }
    block.items = kept;
    Ok(companions)
}

/// The impl's generics with mirror traits, its `#[cfg]` attributes, and the rest of its head.
fn head(support: &TokenStream, block: &ItemImpl, of_trait: Option<&Path>) -> TokenStream {
    let mut generics = block.generics.clone();
    Mirrors(support).visit_generics_mut(&mut generics);
    let conditions = block
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    let of_trait = of_trait.iter();
    let (self_ty, where_clause, quiet): (&Type, &Option<syn::WhereClause>, TokenStream) =
        (&block.self_ty, &generics.where_clause, quiet());
    quote!(#(#conditions)* #quiet impl #generics #(#of_trait for)* #self_ty #where_clause)
}

fn inherent_impl(support: &TokenStream, mut block: ItemImpl) -> syn::Result<TokenStream> {
    let companions = methods(support, &mut block, false)?;
    let head = head(support, &block, None);
    Ok(quote!(#block #head { #companions }))
}

/// `#[device(foreign = Name)] impl Type`: a trait of that name, with the companion functions.
fn extension(
    support: &TokenStream,
    name: &ExprPath,
    mut block: ItemImpl,
) -> syn::Result<TokenStream> {
    let mut generics = block.generics.clone();
    Mirrors(support).visit_generics_mut(&mut generics);
    let (_, arguments, where_clause) = generics.split_for_impl();
    let mut declarations = TokenStream::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            method.vis = Visibility::Inherited;
            let function =
                DeviceFunction::new(support, &mut method.attrs.clone(), &method.sig, None)?;
            let signature = function
                .companion_signature(&companion(&method.sig.ident))
                .0;
            declarations.extend(quote!(#signature;));
        }
    }
    let companions = methods(support, &mut block, true)?;
    let (head, quiet) = (
        head(support, &block, Some(&parse_quote!(#name #arguments))),
        quiet(),
    );
    Ok(quote! {
        #[doc(hidden)] #quiet
        pub trait #name #generics #where_clause { #declarations }
        #head { #companions }
    })
}
