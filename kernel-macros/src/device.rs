//! `#[device]`: the item as it is, and a sibling for each of its functions.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, ExprPath, Generics, Ident, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Path,
    Token, TraitItem, Type, Visibility, parse_quote,
};

use crate::bounds::{Twins, twin_path};
use crate::derive;
use crate::function::{Function, Site, SplitGenerics, report, take_attribute};
use crate::names::{Twin, in_library, plumbing, quiet, sibling, std_name, twin};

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
    Ok(Mode::Foreign(
        path.map(|_: Token![=]| input.parse()).transpose()?,
    ))
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let (plumbing, mode): (TokenStream, Mode) = (plumbing(), mode.parse2(options)?);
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
    let function: Function<'_> =
        Function::new(plumbing, &mut item.attrs, &item.sig, Some(&item.block))?;
    let (name, visibility, quiet): (&Ident, &Visibility, TokenStream) =
        (&item.sig.ident, &item.vis, quiet());
    let plain: Ident = format_ident!("plain");
    let (owner, original, plain_copy): (TokenStream, Option<&ItemFn>, Option<TokenStream>) =
        match mode {
            Mode::Foreign(path) => (quote!(#plumbing::type_name_of_val(&#path)), None, None),
            Mode::Own => (
                quote!(#plumbing::type_name::<Self>()),
                Some(&item),
                function.plain_copy(&plain, false),
            ),
        };
    let site: Site = Site {
        owner,
        is_free: true,
        original: name.to_token_stream(),
        plain: plain_copy.is_some().then(|| quote!(Self::#plain)),
    };
    let sibling: TokenStream =
        function.sibling(quote!(pub), &format_ident!("marked_as_device"), &site);
    let conditions: &[syn::Attribute] = &function.conditions;
    Ok(quote! {
        #original
        #(#conditions)* #[doc(hidden)] #quiet
        #visibility struct #name {}
        #(#conditions)* #quiet
        impl #name { #plain_copy #sibling }
    })
}

/// The site of a method. `holder` is `Self`, with the trait if there is one.
fn method_site(
    plumbing: &TokenStream,
    holder: &TokenStream,
    name: &Ident,
    has_plain: bool,
) -> Site {
    let plain: Ident = plain_name(name);
    Site {
        owner: quote!(#plumbing::type_name::<Self>()),
        is_free: false,
        original: quote!(#holder::#name),
        plain: has_plain.then(|| quote!(#holder::#plain)),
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
    let (mut siblings, mut kept): (TokenStream, Vec<ImplItem>) = (TokenStream::new(), Vec::new());
    let (holder, gated): (TokenStream, bool) = match &block.trait_ {
        Some((path, _)) => (
            quote!(<Self as #path>),
            std_name(path, path.segments.len())
                .and_then(|name: String| twin(&name))
                .is_none(),
        ),
        None => (quote!(Self), true),
    };
    for mut item in std::mem::take(&mut block.items) {
        if let ImplItem::Fn(method) = &mut item {
            let foreign: bool =
                foreign || (in_library() && take_attribute(&mut method.attrs, "foreign").is_some());
            let function: Function<'_> = Function::new(
                plumbing,
                &mut method.attrs,
                &method.sig,
                Some(&method.block),
            )?;
            let name: &Ident = &method.sig.ident;
            let plain_copy: Option<TokenStream> = function
                .plain_copy(&plain_name(name), false)
                .filter(|_: &TokenStream| gated);
            let site: Site = method_site(plumbing, &holder, name, plain_copy.is_some());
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
    let mut generics: Generics = block.generics.clone();
    Twins(plumbing).visit_generics_mut(&mut generics);
    let conditions = block
        .attrs
        .iter()
        .filter(|attribute: &&syn::Attribute| attribute.path().is_ident("cfg"));
    let of_trait = of_trait.iter();
    let (self_ty, where_clause, quiet): (&Type, &Option<syn::WhereClause>, TokenStream) =
        (&block.self_ty, &generics.where_clause, quiet());
    quote!(#(#conditions)* #quiet impl #generics #(#of_trait for)* #self_ty #where_clause)
}

fn inherent_impl(plumbing: &TokenStream, mut block: ItemImpl) -> syn::Result<TokenStream> {
    let siblings: TokenStream = methods(plumbing, &mut block, false)?;
    let head: TokenStream = head(plumbing, &block, None);
    Ok(quote!(#block #head { #siblings }))
}

/// `#[device(foreign = Name)] impl Type`: a trait of that name, with the siblings.
fn extension(
    plumbing: &TokenStream,
    name: &ExprPath,
    mut block: ItemImpl,
) -> syn::Result<TokenStream> {
    let mut generics: Generics = block.generics.clone();
    Twins(plumbing).visit_generics_mut(&mut generics);
    let (_, arguments, where_clause): SplitGenerics<'_> = generics.split_for_impl();
    let mut declarations: TokenStream = TokenStream::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            method.vis = Visibility::Inherited;
            let function: Function<'_> =
                Function::new(plumbing, &mut method.attrs.clone(), &method.sig, None)?;
            let signature: TokenStream = function.sibling_signature(&sibling(&method.sig.ident)).0;
            declarations.extend(quote!(#signature;));
        }
    }
    let siblings: TokenStream = methods(plumbing, &mut block, true)?;
    let (head, quiet): (TokenStream, TokenStream) = (
        head(plumbing, &block, Some(&parse_quote!(#name #arguments))),
        quiet(),
    );
    Ok(quote! {
        #[doc(hidden)] #quiet
        pub trait #name #generics #where_clause { #declarations }
        #head { #siblings }
    })
}

/// A required item, so that an impl without `#[device]` cannot override a method on the host alone.
fn marker(value: Option<TokenStream>) -> TokenStream {
    quote!(#[doc(hidden)] const IMPL_MUST_BE_MARKED_DEVICE: () #value;)
}

fn trait_impl(
    plumbing: &TokenStream,
    mode: &Mode,
    mut block: ItemImpl,
) -> syn::Result<TokenStream> {
    let foreign: bool = matches!(mode, Mode::Foreign(_));
    let Some((path, _)) = block.trait_.clone() else {
        return Ok(block.into_token_stream());
    };
    let name: String = std_name(&path, path.segments.len()).unwrap_or_default();
    let twin: Option<Twin> = twin(&name).filter(|_: &Twin| name != "Into");
    let mut output: TokenStream = report(unseen_methods(&block, twin.as_ref()));
    if let Some(twin) = twin {
        output.extend(twin_impl(plumbing, &twin, &path, block, foreign)?);
        return Ok(output);
    }
    let advice: &str = match name.as_str() {
        "Into" => "implement `From` instead",
        "Clone" | "Copy" | "Default" | "Eq" => return Ok(block.into_token_stream()),
        "Iterator" | "IntoIterator" => {
            "give the type a `#[device]` method `next`, and call it with `while let`"
        }
        "Deref" | "DerefMut" => "name the field instead",
        "Drop" => "nothing is dropped on a device",
        _ => "",
    };
    if !advice.is_empty() {
        return Err(Error::new_spanned(
            path,
            format!("a kernel cannot use a type's own `{name}`; {advice}"),
        ));
    }
    let mut siblings: TokenStream = methods(plumbing, &mut block, foreign)?;
    siblings.extend((!foreign).then(|| marker(Some(quote!(= ())))));
    Twins(plumbing).visit_generics_mut(&mut block.generics);
    block.items.push(ImplItem::Verbatim(siblings));
    block.to_tokens(&mut output);
    Ok(output)
}

/// An error for each item of a trait's impl that may override a method on the host alone.
fn unseen_methods(block: &ItemImpl, twin: Option<&Twin>) -> Vec<Error> {
    let required: Option<&str> = twin.and_then(|twin: &Twin| twin.method.as_deref());
    let error = |item: &ImplItem| match (item, required) {
        (ImplItem::Macro(call), _) => Some(Error::new_spanned(
            &call.mac.path,
            "a kernel cannot see the items that a macro writes here; put the macro around the whole `impl`",
        )),
        (ImplItem::Fn(method), Some(required)) if method.sig.ident != required => {
            let name: &Ident = &method.sig.ident;
            let message: String = format!(
                "a kernel computes `{name}` as std's default does; remove it, and keep `{required}`"
            );
            Some(Error::new(name.span(), message))
        }
        _ => None,
    };
    block.items.iter().filter_map(error).collect()
}

/// Says which trait `Self::Output` belongs to, as a twin may not have std's trait above it.
struct QualifyOutput(Path);

impl VisitMut for QualifyOutput {
    fn visit_path_mut(&mut self, _: &mut Path) {}

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let path: &Path = &self.0;
        match ty.to_token_stream().to_string().replace(' ', "").as_str() {
            "Self::Output" => *ty = parse_quote!(<Self as #path>::Output),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

fn twin_impl(
    plumbing: &TokenStream,
    twin: &Twin,
    path: &Path,
    mut block: ItemImpl,
    foreign: bool,
) -> syn::Result<TokenStream> {
    let last: usize = path.segments.len() - 1;
    let twin_path: Path = twin_path(plumbing, &twin.name, path, last);
    let head: TokenStream = head(plumbing, &block, Some(&twin_path));
    let mut items: TokenStream = TokenStream::new();
    match &twin.method {
        None => items = methods(plumbing, &mut block, false)?,
        Some(name) => {
            for item in &mut block.items {
                if let ImplItem::Fn(method) = item
                    && method.sig.ident == name
                {
                    let (mut signature, body): (syn::Signature, &Block) =
                        (method.sig.clone(), &method.block);
                    if name.starts_with("index") {
                        let arguments: &syn::PathArguments = &path.segments[last].arguments;
                        QualifyOutput(parse_quote!(::core::ops::Index #arguments))
                            .visit_signature_mut(&mut signature);
                    }
                    let function: Function<'_> =
                        Function::new(plumbing, &mut method.attrs, &signature, Some(body))?;
                    let plain: Ident = plain_name(&method.sig.ident);
                    let plain_copy: Option<TokenStream> = function.plain_copy(&plain, false);
                    let plain: Option<TokenStream> = plain_copy
                        .is_some()
                        .then(|| quote!(<Self as #twin_path>::#plain));
                    let definition: Option<TokenStream> =
                        function.definition(function.gate(plain.as_ref()));
                    let constant: Ident = format_ident!("DEVICE_{}", name.to_uppercase());
                    let conditions: &[syn::Attribute] = &function.conditions;
                    items.extend(quote! {
                        #plain_copy
                        #(#conditions)*
                        const #constant: #plumbing::Fact = #plumbing::Fact::Callee(|| #definition);
                    });
                }
            }
        }
    }
    let original: Option<ItemImpl> = (!foreign).then_some(block);
    Ok(quote!(#original #head { #items }))
}

fn definition_of_trait(
    plumbing: &TokenStream,
    mode: &Mode,
    mut definition: ItemTrait,
) -> syn::Result<TokenStream> {
    let foreign: bool = matches!(mode, Mode::Foreign(_));
    let mut siblings: TokenStream = if foreign {
        TokenStream::new()
    } else {
        marker(None)
    };
    let mut constants: Vec<String> = Vec::new();
    for mut item in std::mem::take(&mut definition.items) {
        match &mut item {
            TraitItem::Fn(method) => {
                let foreign: bool = foreign
                    || (in_library() && take_attribute(&mut method.attrs, "foreign").is_some());
                let function: Function<'_> = Function::new(
                    plumbing,
                    &mut method.attrs,
                    &method.sig,
                    method.default.as_ref(),
                )?;
                let site: Site = method_site(plumbing, &quote!(Self), &method.sig.ident, false);
                siblings.extend(function.plain_copy(&plain_name(&method.sig.ident), true));
                siblings.extend(function.sibling(
                    Visibility::Inherited,
                    &sibling(&method.sig.ident),
                    &site,
                ));
                if foreign {
                    continue;
                }
            }
            TraitItem::Type(associated) => Twins(plumbing).visit_trait_item_type_mut(associated),
            TraitItem::Const(constant) => {
                constants.push(constant.ty.to_token_stream().to_string().replace(' ', ""))
            }
            _ => {}
        }
        definition.items.push(item);
    }
    // A constant is evaluated on the host, so its type must be able to cross.
    let crosses: syn::TypeParamBound =
        syn::parse2(quote_spanned!(definition.ident.span()=> #plumbing::DeviceType))?;
    for item in &mut definition.items {
        if let TraitItem::Type(associated) = item
            && constants.contains(&format!("Self::{}", associated.ident))
        {
            associated.bounds.push(crosses.clone());
        }
    }
    Twins(plumbing).extend(&mut definition.supertraits);
    definition
        .supertraits
        .extend(constants.contains(&"Self".to_owned()).then_some(crosses));
    Twins(plumbing).visit_generics_mut(&mut definition.generics);
    definition.items.push(TraitItem::Verbatim(siblings));
    Ok(definition.into_token_stream())
}
