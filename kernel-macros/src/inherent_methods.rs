//! Asks rustc which inherent methods a type has, among the names of its traits' methods.
//!
//! Such a method hides the trait's on the host, and the call cannot be asked: a decoy there is ambiguous
//! with the trait. So the question is put where the type or the trait's impl is defined, in a module that
//! has no trait in scope but the decoy (`lanefold_lang::quote::inherent`). A path to a generic method does
//! not compile with no call, so the names of those are left to the survey.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{DeriveInput, GenericParam, Ident, ImplItem, ItemImpl, Lifetime, Type, parse_quote};

use crate::names::{in_library, is_among, unwrapped_type};
use crate::returns::has_impl_trait;
use crate::survey::CrateSurvey;

/// The methods that a type may get from std with no impl that is written out.
const DERIVABLE: &str = "clone into try_into eq ne lt le gt ge partial_cmp cmp max min clamp";

/// std's other traits, with those of their methods that kernels have and that are not generic.
const OF_STD: &[(&str, &str)] = &[
    ("Add", "add"),
    ("Sub", "sub"),
    ("Mul", "mul"),
    ("Div", "div"),
    ("Rem", "rem"),
    ("Neg", "neg"),
    ("Not", "not"),
    ("BitAnd", "bitand"),
    ("BitOr", "bitor"),
    ("BitXor", "bitxor"),
    ("Shl", "shl"),
    ("Shr", "shr"),
    (
        "Iterator",
        "next nth count last enumerate take skip step_by peekable fuse cycle by_ref into_iter",
    ),
];

/// std's types that have many generic methods. `std_methods` lists what they have.
const CONTAINERS: &str =
    "str Option Result Range RangeInclusive RangeFrom RangeTo RangeToInclusive View Atomic";

/// The generic methods of std's numbers, of `bool` and of glam's vectors.
const GENERIC: &str = "then then_some to_int_unchecked map";

struct StaticLifetimes;

impl VisitMut for StaticLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }
}

/// The `InherentMethods` of a struct or an enum, under the names of std's and this crate's traits' methods.
pub fn of_type(support: &TokenStream, item: &DeriveInput) -> TokenStream {
    let (name, survey) = (&item.ident, CrateSurvey::current());
    let may_implement = |std: &str| {
        survey
            .as_ref()
            .is_none_or(|survey| survey.implements(name, std))
    };
    let mut methods: Vec<String> = DERIVABLE.split(' ').map(str::to_owned).collect();
    for (std, own) in OF_STD {
        if may_implement(std) {
            methods.extend(own.split(' ').map(str::to_owned));
        }
        if !is_among(std, "Neg Not Iterator") && may_implement(&format!("{std}Assign")) {
            methods.push(format!("{own}_assign"));
        }
    }
    if let Some(survey) = &survey {
        methods.extend(survey.methods_from_marked_traits(name).map(str::to_owned));
        methods.retain(|method| !survey.has_generic_method(name, method));
    }
    // Any type fits a parameter with no bounds. An impl's own bounds mostly admit a float or an integer.
    let instance = |sample: TokenStream| {
        let argument = |param: &GenericParam| match param {
            GenericParam::Lifetime(_) => Some(quote!('static)),
            GenericParam::Type(param) => param.bounds.is_empty().then(|| sample.clone()),
            GenericParam::Const(param) => {
                let ty = &param.ty;
                Some(quote!({ 1u8 as #ty })).filter(|_| !is_among(&quote!(#ty), "bool"))
            }
        };
        let arguments: Vec<_> =
            (item.generics.params.iter().map(argument)).collect::<Option<_>>()?;
        (item.generics.where_clause.is_none()).then(|| parse_quote!(#name<#(#arguments),*>))
    };
    let samples = [quote!(f32), quote!(i32)].into_iter();
    let count = if item.generics.type_params().next().is_some() {
        2
    } else {
        1
    };
    let types: Vec<Type> = samples.take(count).filter_map(instance).collect();
    probe(support, &types, methods)
}

/// The `InherentMethods` of the type of a trait's impl, under the names of that trait's methods.
pub fn beside_impl(support: &TokenStream, block: &ItemImpl, of_trait: &Ident) -> TokenStream {
    let survey = CrateSurvey::current();
    let name_if_plain = |item: &ImplItem| {
        let ImplItem::Fn(syn::ImplItemFn { sig, .. }) = item else {
            return None;
        };
        let is_generic = sig.generics.params.len() > sig.generics.lifetimes().count()
            || (sig.inputs.iter()).any(
                |input| matches!(input, syn::FnArg::Typed(typed) if has_impl_trait(&typed.ty)),
            );
        (sig.receiver().is_some() && !is_generic)
            .then(|| syn::ext::IdentExt::unraw(&sig.ident).to_string())
    };
    let mut methods: Vec<String> = block.items.iter().filter_map(name_if_plain).collect();
    if let Some(survey) = &survey {
        methods.extend(
            survey
                .methods_of_trait(&of_trait.to_string())
                .map(str::to_owned),
        );
    }
    methods.retain(|method| !is_among(method, GENERIC));

    let mut ty = unwrapped_type(&block.self_ty);
    while let Type::Reference(reference) = ty {
        ty = unwrapped_type(&reference.elem);
    }
    let Type::Path(syn::TypePath {
        qself: None, path, ..
    }) = ty
    else {
        return probe(support, &[], methods);
    };
    let (name, generics) = (
        &path.segments[path.segments.len() - 1].ident,
        &block.generics,
    );
    let is_alias = survey.as_ref().is_some_and(|survey| survey.is_alias(name));
    let types = if generics
        .type_params()
        .any(|param| path.is_ident(&param.ident))
    {
        let foreign = "f16 bf16 Vec2 Vec3 Vec3A Vec4 Complex32 Complex64"
            .split(' ')
            .map(|name| format_ident!("{name}"));
        let primitive = "bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64"
            .split(' ')
            .map(|name| format_ident!("{name}"));
        (foreign.map(|name| parse_quote!(#support::foreign::#name)))
            .chain(primitive.map(|name| parse_quote!(::core::primitive::#name)))
            .collect()
    } else if generics.params.len() > generics.lifetimes().count()
        || is_among(name, CONTAINERS)
        || is_alias
    {
        Vec::new()
    } else {
        let mut ty = ty.clone();
        StaticLifetimes.visit_type_mut(&mut ty);
        vec![ty]
    };
    if let Some(survey) = &survey {
        methods.retain(|method| !survey.has_generic_method(name, method));
    }
    probe(support, &types, methods)
}

/// An expression for the function that says what each of `types` has under each name of `methods`.
fn probe(support: &TokenStream, types: &[Type], mut methods: Vec<String>) -> TokenStream {
    methods.sort();
    methods.dedup();
    if types.is_empty() || methods.is_empty() || in_library() {
        return quote!(::std::vec::Vec::new);
    }
    let names: Vec<Ident> = methods
        .iter()
        .map(|method| format_ident!("r#{method}"))
        .collect();
    let positions = 0..types.len();
    let found = positions.clone().map(|position| {
        quote!(#((#methods, #support::Associated::of(&<<() as Subject<#position>>::Type>::#names).__receiver()),)*)
    });
    // A module cannot name a type that is local to a function, so a trait takes the types in. The
    // trait of an impl stays in scope in the modules inside it, but not in another impl.
    quote!({
        #[no_implicit_prelude]
        mod __inherent {
            use #support::NoMethod as _;
            pub(super) trait Subject<const POSITION: usize> { type Type: ?::core::marker::Sized; }
            trait Decoy { #(const #names: () = ();)* }
            impl<T: ?::core::marker::Sized> Decoy for T {}
            pub(super) struct Found;
            impl Found {
                #[inline]
                pub(super) fn methods() -> ::std::vec::Vec<(&'static str, ::core::option::Option<&'static str>)> {
                    <::std::vec::Vec<_> as ::core::convert::From<_>>::from([#(#found)*])
                }
            }
        }
        #(impl __inherent::Subject<#positions> for () { type Type = #types; })*
        __inherent::Found::methods
    })
}
