//! `#[device]`: the item as it is, and a sibling for each of its functions.

mod inherent;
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

use crate::bounds::Twins;
use crate::derive;
use crate::function::{Function, Site, take_attribute};
use crate::names::{in_library, plumbing, quiet, sibling, std_name, twin};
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
    let (plumbing, mode) = (plumbing(), mode.parse2(options)?);
    let Ok(parsed) = syn::parse2::<Item>(item.clone()) else {
        return Ok(item);
    };
    match parsed {
        Item::Fn(function) => free_function(&plumbing, &mode, function),
        Item::Trait(definition) => definition_of_trait(&plumbing, &mode, definition),
        Item::Impl(block) => match (&block.trait_, mode) {
            (Some(_), mode) => trait_impl(&plumbing, &mode, block),
            (None, Mode::Foreign(Some(name))) => extension(&plumbing, &name, block),
            (None, _) => inherent_impl(&plumbing, block),
        },
        Item::Struct(_) | Item::Enum(_) => derive::mark(&plumbing, syn::parse2(item)?),
        Item::Const(_) | Item::Static(_) | Item::Type(_) => Ok(item),
        _ => Err(Error::new(
            Span::call_site(),
            "`#[device]` goes on a function, an `impl`, a trait, a struct or an enum",
        )),
    }
}

/// The sibling goes on a struct of the function's name, which `use` imports along with it.
fn free_function(
    plumbing: &TokenStream,
    mode: &Mode,
    mut item: ItemFn,
) -> syn::Result<TokenStream> {
    if let Some(receiver) = item.sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "put `#[device]` on the whole `impl` or trait, not on one method",
        ));
    }
    let function = Function::new(plumbing, &mut item.attrs, &item.sig, Some(&item.block))?;
    let (name, visibility, quiet) = (&item.sig.ident, &item.vis, quiet());
    let plain = format_ident!("plain");
    let (owner, original, plain_copy) = match mode {
        Mode::Foreign(path) => (quote!(#plumbing::type_name_of_val(&#path)), None, None),
        Mode::Own => (
            quote!(#plumbing::type_name::<Self>()),
            Some(&item),
            function.plain_copy(&plain, false),
        ),
    };
    let site = Site {
        owner,
        is_free: true,
        in_trait: false,
        original: name.to_token_stream(),
        plain: plain_copy.is_some().then(|| quote!(Self::#plain)),
        items: TokenStream::new(),
    };
    let sibling = function.sibling(quote!(pub), &format_ident!("marked_as_device"), &site);
    let conditions = &function.conditions;
    Ok(quote! {
        #original
        #(#conditions)* #[doc(hidden)] #quiet
        #visibility struct #name {}
        #(#conditions)* #quiet
        impl #name { #plain_copy #sibling }
    })
}

/// The site of a method, as if in a trait. `holder` is `Self`, with the trait if there is one.
fn method_site(
    plumbing: &TokenStream,
    holder: &TokenStream,
    name: &Ident,
    has_plain: bool,
) -> Site {
    let plain = plain_name(name);
    Site {
        owner: quote!(#plumbing::type_name::<Self>()),
        is_free: false,
        in_trait: true,
        original: quote!(#holder::#name),
        plain: has_plain.then(|| quote!(#holder::#plain)),
        items: TokenStream::new(),
    }
}

fn plain_name(method: &Ident) -> Ident {
    format_ident!("__plain_{}", method.unraw())
}

/// The siblings of an impl's methods, and what remains of its items for the host.
fn methods(
    plumbing: &TokenStream,
    block: &mut ItemImpl,
    foreign: bool,
) -> syn::Result<TokenStream> {
    let (mut siblings, mut kept) = (TokenStream::new(), Vec::new());
    let (holder, gated) = match &block.trait_ {
        Some((path, _)) => (
            quote!(<Self as #path>),
            std_name(path, path.segments.len())
                .and_then(|name| twin(&name))
                .is_none(),
        ),
        None => (quote!(Self), true),
    };
    for mut item in std::mem::take(&mut block.items) {
        if let ImplItem::Fn(method) = &mut item {
            let foreign =
                foreign || (in_library() && take_attribute(&mut method.attrs, "foreign").is_some());
            let mut function = Function::new(
                plumbing,
                &mut method.attrs,
                &method.sig,
                Some(&method.block),
            )?;
            function.own = Some(&block.self_ty);
            let name = &method.sig.ident;
            let plain_copy = function
                .plain_copy(&plain_name(name), false)
                .filter(|_| gated);
            let site = Site {
                in_trait: block.trait_.is_some(),
                ..method_site(plumbing, &holder, name, plain_copy.is_some())
            };
            siblings.extend(plain_copy);
            siblings.extend(function.sibling(&method.vis, &sibling(name), &site));
            if foreign {
                continue;
            }
        }
        kept.push(item);
    }
    block.items = kept;
    Ok(siblings)
}

/// The impl's generics with twins, its `#[cfg]` attributes, and the rest of its head.
fn head(plumbing: &TokenStream, block: &ItemImpl, of_trait: Option<&Path>) -> TokenStream {
    let mut generics = block.generics.clone();
    Twins(plumbing).visit_generics_mut(&mut generics);
    let conditions = block
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    let of_trait = of_trait.iter();
    let (self_ty, where_clause, quiet): (&Type, &Option<syn::WhereClause>, TokenStream) =
        (&block.self_ty, &generics.where_clause, quiet());
    quote!(#(#conditions)* #quiet impl #generics #(#of_trait for)* #self_ty #where_clause)
}

fn inherent_impl(plumbing: &TokenStream, mut block: ItemImpl) -> syn::Result<TokenStream> {
    let siblings = methods(plumbing, &mut block, false)?;
    let head = head(plumbing, &block, None);
    Ok(quote!(#block #head { #siblings }))
}

/// `#[device(foreign = Name)] impl Type`: a trait of that name, with the siblings.
fn extension(
    plumbing: &TokenStream,
    name: &ExprPath,
    mut block: ItemImpl,
) -> syn::Result<TokenStream> {
    let mut generics = block.generics.clone();
    Twins(plumbing).visit_generics_mut(&mut generics);
    let (_, arguments, where_clause) = generics.split_for_impl();
    let mut declarations = TokenStream::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            method.vis = Visibility::Inherited;
            let function = Function::new(plumbing, &mut method.attrs.clone(), &method.sig, None)?;
            let signature = function.sibling_signature(&sibling(&method.sig.ident)).0;
            declarations.extend(quote!(#signature;));
        }
    }
    let siblings = methods(plumbing, &mut block, true)?;
    let (head, quiet) = (
        head(plumbing, &block, Some(&parse_quote!(#name #arguments))),
        quiet(),
    );
    Ok(quote! {
        #[doc(hidden)] #quiet
        pub trait #name #generics #where_clause { #declarations }
        #head { #siblings }
    })
}
