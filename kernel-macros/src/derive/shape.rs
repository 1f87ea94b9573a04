//! What lowering knows of a struct or an enum apart from its layout: its names, its impls, and a sample
//! of each variant.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Field, Member, Path, Type, Visibility};

use super::{DerivedType, DerivedVariant};
use crate::body::member_name;
use crate::inherent_methods;
use crate::names::{hidden, quiet, unwrapped_type};
use crate::survey::CrateSurvey;
use crate::survey::derives::std_names;

impl DerivedType<'_> {
    /// The impls of `Shaped` and `Concrete`.
    pub(super) fn shaped(&self, origin: &str, derives: &[Path]) -> TokenStream {
        let (support, is_enum, quiet) = (self.support, self.is_enum, quiet());
        let tag = self
            .repr
            .tag
            .clone()
            .unwrap_or_else(|| format_ident!("isize"));
        let (mut base, mut offset): (TokenStream, i128) = (quote!(0), -1);
        let variant = |variant: &DerivedVariant<'_>| {
            offset += 1;
            if let Some(value) = variant.discriminant {
                (base, offset) = (quote!({ let value: #tag = #value; value as i128 }), 0);
            }
            let name = variant.name.unraw().to_string();
            let fields = variant.fields.members().map(|member| member_name(&member));
            quote!(#support::VariantShape::new(#name, &[#(#fields),*], #offset + #base))
        };
        let variants: Vec<TokenStream> = self.variants.iter().map(variant).collect();
        let arm = |(position, DerivedVariant { name, .. }): (usize, &DerivedVariant<'_>)| quote!(Self::#name { .. } => #position,);
        let arms = self.variants.iter().enumerate().map(arm);
        let position =
            is_enum.then(|| quote!(fn variant(&self) -> usize { match self { #(#arms)* } }));
        let (head, name) = (
            self.head(&format_ident!("Shaped"), std::iter::empty()),
            self.item.ident.unraw().to_string(),
        );
        let (origin, survey) = (format_ident!("{origin}"), CrateSurvey::current());
        let unmarked = survey
            .iter()
            .flat_map(|survey| survey.unmarked_methods(&self.item.ident));
        let inherent = inherent_methods::of_type(support, self.item);
        let clones_by_field = std_names(derives).contains(&"Clone".to_owned())
            || (survey.iter()).any(|survey| survey.clones_by_field(&self.item.ident));
        let (concrete, samples) = (
            self.head(&format_ident!("Concrete"), std::iter::empty()),
            is_enum.then(|| self.samples()),
        );
        let private = self.private_fields();
        let (lacking, probe) = (
            quote!(use #support::Lacking as _;),
            quote!(#support::Probe::<Self>),
        );
        quote! {
            #quiet #head {
                const SHAPE: &'static #support::TypeShape = &#support::TypeShape {
                    name: #name,
                    is_enum: #is_enum,
                    variants: &[#(#variants),*],
                    origin: #support::Origin::#origin,
                    derefs: { #lacking #probe::DEREFS },
                    deref: {
                        #lacking
                        let is_alike = !#probe::DEREFS_MUT || #probe::DEREF_BODY == #probe::DEREF_MUT_BODY;
                        if is_alike { #probe::DEREF } else { ::core::option::Option::None }
                    },
                    lends: { #lacking #probe::LENDS || #probe::LENDS_MUT },
                    private: &[#(#private),*],
                    clones_by_field: #clones_by_field,
                    next: { #lacking if #probe::LENDS { ::core::option::Option::None } else { #probe::NEXT } },
                    unmarked: &[#(#unmarked),*],
                    inherent: #inherent,
                };
                #position
                #samples
            }
            #quiet #concrete {}
        }
    }

    /// The `PrivateField`s of a struct.
    fn private_fields(&self) -> Vec<TokenStream> {
        let (support, fields) = (self.support, self.variants[0].fields);
        let describe = |(field, member): (&Field, Member)| {
            let depth = match &field.vis {
                Visibility::Restricted(to) => {
                    let segments = to.path.segments.iter();
                    match to.path.segments[0].ident == "crate" {
                        true => segments.count() as isize,
                        false => -(segments.filter(|step| step.ident == "super").count() as isize),
                    }
                }
                Visibility::Inherited if !self.is_enum => 0,
                _ => return None,
            };
            let name = member_name(&member);
            Some(
                quote!(#support::PrivateField { name: #name, module: ::core::module_path!(), depth: #depth }),
            )
        };
        (fields.iter().zip(fields.members()))
            .filter_map(describe)
            .collect()
    }

    /// `Shaped::sample` of an enum.
    fn samples(&self) -> TokenStream {
        let (support, wanted) = (self.support, hidden("position"));
        let sample = |Field { ty, .. }: &Field| match unwrapped_type(ty) {
            Type::Reference(to) if matches!(*to.elem, Type::Slice(_)) => {
                Some(quote!(::core::default::Default::default()))
            }
            // Asking would require the lifetime to be `'static`.
            _ if ty.to_token_stream().to_string().contains('\'') => None,
            _ => Some(quote!(#support::Probe::<#ty>::sample()?)),
        };
        let arm = |(position, DerivedVariant { name, fields, .. }): (
            usize,
            &DerivedVariant<'_>,
        )| {
            let (members, values) = (fields.members(), fields.iter().map(sample));
            let values: Vec<_> = values.collect::<Option<_>>()?;
            Some(
                quote!(#position => ::core::option::Option::Some(Self::#name { #(#members: #values),* }),),
            )
        };
        let arms = self.variants.iter().enumerate().filter_map(arm);
        quote! {
            #[inline]
            fn sample(#wanted: usize) -> ::core::option::Option<Self> {
                use #support::Lacking as _;
                match #wanted { #(#arms)* _ => ::core::option::Option::None }
            }
        }
    }
}
