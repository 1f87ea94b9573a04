//! Adds a mirror trait beside each bound that names an operator trait of std.

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Ident, Path, PathArguments, Token, TypeParamBound, parse_quote};

use crate::names::{mirror, std_name};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The visitor. It holds the path of the support module, `__private`.
pub struct Mirrors<'p>(pub &'p TokenStream);

/// The path of `mirror`, with the type arguments of the segment at `position` in std's path.
pub fn mirror_path(support: &TokenStream, mirror: &Ident, std: &Path, position: usize) -> Path {
    let mut arguments = std.segments[position].arguments.clone();
    if let PathArguments::AngleBracketed(list) = &mut arguments {
        let is_type = |argument: &GenericArgument| matches!(argument, GenericArgument::Type(_));
        list.args = std::mem::take(&mut list.args)
            .into_iter()
            .filter(is_type)
            .collect();
    }
    let mirror = Ident::new(&mirror.to_string(), std.segments[position].ident.span());
    let mut path: Path = parse_quote!(#support::#mirror);
    let last = path.segments.len() - 1;
    path.segments[last].arguments = arguments;
    path
}

impl Mirrors<'_> {
    pub fn extend(&self, bounds: &mut Bounds) {
        let mirror_of = |bound: &TypeParamBound| {
            let TypeParamBound::Trait(bound) = bound else {
                return None;
            };
            let len = bound.path.segments.len();
            let name = match std_name(&bound.path, len)?.as_str() {
                "Default" => parse_quote!(DeviceType),
                "Eq" => mirror("PartialEq")?.name,
                name => mirror(name)?.name,
            };
            let mut mirror = bound.clone();
            mirror.path = mirror_path(self.0, &name, &bound.path, len - 1);
            Some(TypeParamBound::Trait(mirror))
        };
        let mirrors: Vec<TypeParamBound> = bounds.iter().filter_map(mirror_of).collect();
        bounds.extend(mirrors);
    }
}

macro_rules! extending {
    ($($visit:ident: $node:ident.$bounds:ident;)*) => {$(
        fn $visit(&mut self, node: &mut syn::$node) {
            visit_mut::$visit(self, node);
            self.extend(&mut node.$bounds);
        }
    )*};
}

impl VisitMut for Mirrors<'_> {
    extending! {
        visit_type_param_mut: TypeParam.bounds;
        visit_predicate_type_mut: PredicateType.bounds;
        visit_type_impl_trait_mut: TypeImplTrait.bounds;
        visit_constraint_mut: Constraint.bounds;
        visit_trait_item_type_mut: TraitItemType.bounds;
    }
}
