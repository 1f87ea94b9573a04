//! `#[derive(DeviceType)]`, `#[derive(KernelArg)]`, and `#[device]` on a struct or an enum.

pub mod kernel_arg;
mod shape;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Data, DeriveInput, Error, Expr, Field, Fields, Ident, Member, Path, Type, parse_quote};

use crate::function::report;
use crate::names::{hidden, is_among, mirror, quiet, respanned, support};
use crate::refuse;
use crate::survey::derives::{around_the_call, listed, std_names};

const TAGS: &str = "u8 u16 u32 u64 usize i8 i16 i32 i64 isize";

/// A variant of an enum, or all of a struct.
struct DerivedVariant<'i> {
    name: &'i Ident,
    fields: &'i Fields,
    discriminant: Option<&'i Expr>,
}

/// What the `repr` attributes say.
#[derive(Default)]
struct Repr {
    c: bool,
    tag: Option<Ident>,
    /// A hint that no buffer can follow.
    refused: Option<Ident>,
}

/// A struct or an enum.
struct DerivedType<'i> {
    support: &'i TokenStream,
    item: &'i DeriveInput,
    is_enum: bool,
    variants: Vec<DerivedVariant<'i>>,
    repr: Repr,
}

pub fn expand(item: TokenStream) -> syn::Result<TokenStream> {
    let (support, item) = (support(), syn::parse2(item)?);
    let input = DerivedType::new(&support, &item)?;
    if let Some(hint) = &input.repr.refused {
        return Err(Error::new(
            hint.span(),
            format!("a device cannot hold a type with `repr({hint})`; remove it"),
        ));
    }
    let mut errors = Vec::new();
    for field in input.fields() {
        match &field.ty {
            Type::Reference(_) => errors.push(Error::new_spanned(
                &field.ty,
                "a `DeviceType` cannot hold a reference; derive `KernelArg` to pass a struct of slices or views to a kernel, or use `#[device]` for a type that stays inside one",
            )),
            ty => refuse::Types(&mut errors).visit_type(ty),
        }
    }
    if !errors.is_empty() {
        return Ok(report(errors));
    }
    let derives = input.derives();
    let (shaped, mirrors, device_type) = (
        input.shaped("Derived", &derives),
        input.mirrors(&derives),
        input.device_type(),
    );
    Ok(quote!(#shaped #mirrors #device_type))
}

/// `#[device]` on a type, which sees the derives below it.
pub fn mark(support: &TokenStream, mut item: DeriveInput) -> syn::Result<TokenStream> {
    let derives = listed(&item.attrs, "derive");
    let is_ours = |path: &Path| {
        path.segments
            .last()
            .is_some_and(|last| is_among(&last.ident, "DeviceType KernelArg"))
    };
    if derives.iter().any(is_ours) {
        item.attrs
            .push(parse_quote!(#[__device_derives(#(#derives),*)]));
        return Ok(item.into_token_stream());
    }
    let input = DerivedType::new(support, &item)?;
    let known = input.marked(&derives);
    Ok(quote!(#item #known))
}

impl<'i> DerivedType<'i> {
    fn new(support: &'i TokenStream, item: &'i DeriveInput) -> syn::Result<Self> {
        let variant = |variant: &'i syn::Variant| DerivedVariant {
            name: &variant.ident,
            fields: &variant.fields,
            discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
        };
        let variants = match &item.data {
            Data::Struct(data) => vec![DerivedVariant {
                name: &item.ident,
                fields: &data.fields,
                discriminant: None,
            }],
            Data::Enum(data) if !data.variants.is_empty() => {
                data.variants.iter().map(variant).collect()
            }
            Data::Enum(_) => {
                return Err(Error::new(
                    item.ident.span(),
                    "a kernel cannot use an enum with no variants",
                ));
            }
            Data::Union(data) => {
                return Err(Error::new(
                    data.union_token.span,
                    "a kernel cannot use a union; use an enum",
                ));
            }
        };
        let mut repr = Repr::default();
        for attribute in item
            .attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("repr"))
        {
            for token in attribute.parse_args::<TokenStream>()? {
                match token {
                    proc_macro2::TokenTree::Ident(hint) => repr.note(hint),
                    proc_macro2::TokenTree::Group(group) => {
                        syn::parse2(group.stream())
                            .into_iter()
                            .for_each(|hint| repr.note(hint));
                    }
                    _ => {}
                }
            }
        }
        Ok(Self {
            support,
            item,
            is_enum: matches!(item.data, Data::Enum(_)),
            variants,
            repr,
        })
    }

    /// What the type derives, as far as a derive can tell.
    fn derives(&self) -> Vec<Path> {
        [
            listed(&self.item.attrs, "__device_derives"),
            listed(&self.item.attrs, "derive"),
            around_the_call(),
        ]
        .concat()
    }

    /// The impls that let kernels use a type that is not plain data.
    fn marked(&self, derives: &[Path]) -> TokenStream {
        let (shaped, mirrors, quiet) = (
            self.shaped("Marked", derives),
            self.mirrors(derives),
            quiet(),
        );
        let (name, (generics, arguments, where_clause)) =
            (&self.item.ident, self.item.generics.split_for_impl());
        quote! {
            #shaped #mirrors
            #quiet
            const _: () = {
                trait DeviceTypesMustNotImplementDrop {}
                impl<T: ::core::ops::Drop> DeviceTypesMustNotImplementDrop for T {}
                impl #generics DeviceTypesMustNotImplementDrop for #name #arguments #where_clause {}
            };
        }
    }

    fn fields(&self) -> impl Iterator<Item = &'i Field> {
        self.variants.iter().flat_map(|variant| variant.fields)
    }

    /// The head of an impl of the trait `name` in `__private`.
    fn head(&self, name: &Ident, predicates: impl Iterator<Item = TokenStream>) -> TokenStream {
        let mut generics = self.item.generics.clone();
        let predicate =
            |predicate: TokenStream| -> syn::WherePredicate { parse_quote!(#predicate) };
        generics
            .make_where_clause()
            .predicates
            .extend(predicates.map(predicate));
        let (generics, arguments, where_clause) = generics.split_for_impl();
        let (support, ty) = (self.support, &self.item.ident);
        quote!(impl #generics #support::#name for #ty #arguments #where_clause)
    }

    /// The mirror traits of the comparisons that the type derives, where its fields have theirs.
    fn mirrors(&self, derives: &[Path]) -> TokenStream {
        let (support, derives, quiet) = (self.support, std_names(derives), quiet());
        let (mut impls, mut above) = (TokenStream::new(), Vec::new());
        for name in ["PartialEq", "PartialOrd", "Ord"] {
            let Some(mirror) = mirror(name).filter(|_| derives.iter().any(|derive| derive == name))
            else {
                above.extend(mirror(name).map(|mirror| mirror.name));
                continue;
            };
            let (name, constant) = (
                mirror.name,
                format_ident!(
                    "DEVICE_{}",
                    mirror.method.unwrap_or_default().to_uppercase()
                ),
            );
            let types: Vec<&Type> = self.fields().map(|field| &field.ty).collect();
            // The lifetime keeps rustc from refusing a bound that is plainly false.
            let of_fields = types
                .iter()
                .map(|ty| quote!(for<'__mirror> #ty: #support::#name));
            let of_self = above
                .iter()
                .map(|above| quote!(for<'__mirror> Self: #support::#above));
            let head = self.head(&name, of_fields.chain(of_self));
            impls.extend(quote! {
                #quiet #head {
                    const #constant: #support::Fact = #support::Fact::Parts(&[#(<#types as #support::#name>::#constant),*]);
                }
            });
        }
        impls
    }

    fn device_type(&self) -> TokenStream {
        let (support, quiet, out) = (self.support, quiet(), hidden("out"));
        let bound = |Field { ty, .. }: &Field| {
            let bound = respanned(&quote!(#support::DeviceType), ty.span());
            quote_spanned!(ty.span()=> #ty: #bound)
        };
        let mut bounds: Vec<TokenStream> = self.fields().map(bound).collect();
        if !self.item.generics.params.is_empty() {
            bounds.push(quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
        }
        let head = self.head(&format_ident!("DeviceType"), bounds.into_iter());
        let (kind, leaves) = if self.is_enum {
            self.enum_layout(&out)
        } else {
            self.struct_layout(&out)
        };
        let (bytes, fields) = (hidden("bytes"), hidden("fields"));
        let decoded = |(position, variant): (usize, &DerivedVariant<'_>)| {
            let (name, members) = (
                self.is_enum.then_some(variant.name).into_iter(),
                variant.fields.members(),
            );
            quote!(#position => Self #(::#name)* { #(#members: #fields.field()),* },)
        };
        let decoded = self.variants.iter().enumerate().map(decoded);
        quote! {
            #quiet unsafe #head {
                const __TYPE: &'static #support::TypeLayout = &#support::TypeLayout::of::<Self>(#support::LayoutKind::#kind);

                fn __leaves(&self, #out: &mut impl ::core::ops::FnMut(u64)) { #leaves }

                fn __decode(#bytes: &[u8]) -> Self {
                    let mut #fields = #support::Decoder::of::<Self>(#bytes);
                    match #fields.variant { #(#decoded)* _ => #support::dead() }
                }
            }
        }
    }

    fn struct_layout(&self, out: &Ident) -> (TokenStream, TokenStream) {
        let support = self.support;
        let members: Vec<Member> = self.variants[0].fields.members().collect();
        let types = self.fields().map(|field| &field.ty);
        let fields =
            quote!(#(#support::Field::of::<#types>(::core::mem::offset_of!(Self, #members))),*);
        (
            quote!(Struct(<Self as #support::Shaped>::SHAPE, &#support::lay_out([#fields]))),
            quote!(#(#support::DeviceType::__leaves(&self.#members, #out);)*),
        )
    }

    fn enum_layout(&self, out: &Ident) -> (TokenStream, TokenStream) {
        let (support, value) = (self.support, hidden("value"));
        let layout = |Field { ty, .. }: &Field| quote!(<#ty as #support::DeviceType>::__TYPE);
        let tag = self
            .repr
            .tag
            .clone()
            .or_else(|| self.repr.c.then(|| format_ident!("i32")));
        let all = self.fields().map(layout);
        let start = match &tag {
            Some(tag) if self.repr.c => {
                quote!(#support::c_payload_offset(::core::mem::size_of::<#tag>(), &[#(#all),*]))
            }
            Some(tag) => quote!(::core::mem::size_of::<#tag>()),
            None => quote!(0),
        };
        let tag = match tag {
            Some(tag) => {
                let scalar = Ident::new(
                    &tag.to_string().replace("size", "64").to_uppercase(),
                    Span::call_site(),
                );
                quote!(Some(#support::Scalar::#scalar))
            }
            None => quote!(None),
        };
        let mut leaves = quote!(#out(#support::Shaped::variant(self) as u64););
        let mut variants = Vec::new();
        for DerivedVariant { name, fields, .. } in &self.variants {
            let layouts: Vec<TokenStream> = fields.iter().map(layout).collect();
            let members = fields.members();
            variants.push(quote!(&#support::c_fields(#start, [#(#layouts),*])));
            leaves.extend(quote!(#(match self {
                Self::#name { #members: #value, .. } => #support::DeviceType::__leaves(#value, #out),
                _ => #layouts.zero_leaves(#out),
            })*));
        }
        let shape = quote!(<Self as #support::Shaped>::SHAPE);
        (
            quote!(Enum { shape: #shape, tag: ::core::option::Option::#tag, variants: &[#(#variants),*] }),
            leaves,
        )
    }
}

impl Repr {
    fn note(&mut self, hint: Ident) {
        if hint == "C" {
            self.c = true;
        } else if is_among(&hint, TAGS) {
            self.tag = Some(hint);
        } else if hint == "packed" || hint == "u128" || hint == "i128" {
            self.refused = Some(hint);
        }
    }
}
