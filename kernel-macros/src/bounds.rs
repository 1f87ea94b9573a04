//! Adds a twin beside each bound that names an operator trait of std.

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Ident, Path, PathArguments, Token, TypeParamBound, parse_quote};

use crate::names::{std_name, twin};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The visitor. It holds the path of the plumbing.
pub struct Twins<'p>(pub &'p TokenStream);

/// The path of `twin`, with the type arguments of the segment at `position` in std's path.
pub fn twin_path(plumbing: &TokenStream, twin: &Ident, std: &Path, position: usize) -> Path {
    let mut arguments = std.segments[position].arguments.clone();
    if let PathArguments::AngleBracketed(list) = &mut arguments {
        let is_type = |argument: &GenericArgument| matches!(argument, GenericArgument::Type(_));
        list.args = std::mem::take(&mut list.args)
            .into_iter()
            .filter(is_type)
            .collect();
    }
    let twin = Ident::new(&twin.to_string(), std.segments[position].ident.span());
    let mut path: Path = parse_quote!(#plumbing::#twin);
    let last = path.segments.len() - 1;
    path.segments[last].arguments = arguments;
    path
}

impl Twins<'_> {
    pub fn extend(&self, bounds: &mut Bounds) {
        let twin_of = |bound: &TypeParamBound| {
            let TypeParamBound::Trait(bound) = bound else {
                return None;
            };
            let len = bound.path.segments.len();
            let name = match std_name(&bound.path, len)?.as_str() {
                "Default" => parse_quote!(DeviceType),
                "Eq" => twin("PartialEq")?.name,
                name => twin(name)?.name,
            };
            let mut twin = bound.clone();
            twin.path = twin_path(self.0, &name, &bound.path, len - 1);
            Some(TypeParamBound::Trait(twin))
        };
        let twins: Vec<TypeParamBound> = bounds.iter().filter_map(twin_of).collect();
        bounds.extend(twins);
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

impl VisitMut for Twins<'_> {
    extending! {
        visit_type_param_mut: TypeParam.bounds;
        visit_predicate_type_mut: PredicateType.bounds;
        visit_type_impl_trait_mut: TypeImplTrait.bounds;
        visit_constraint_mut: Constraint.bounds;
        visit_trait_item_type_mut: TraitItemType.bounds;
    }
}
