//! Gives a copy of a body, which is a closure, what the function's return type tells rustc.
//!
//! A closure cannot return `impl Trait`, and yet the bounds settle types: in
//! `-> impl Iterator<Item = u8> { 0..9 }` they alone make the literals `u8`s. So a local function
//! repeats them. It cannot name the generic parameters around it, and takes the types as arguments.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, Expr, GenericArgument, Generics, Ident, Lifetime, Lit, Path, PathArguments,
    PathSegment, ReturnType, Signature, Stmt, Type, TypeParamBound, parse_quote,
};

use crate::names::{Case, case, is_among, is_primitive, mirror, std_name, unwrapped_type};

pub fn has_impl_trait(ty: &Type) -> bool {
    struct Finder(bool);

    impl Visit<'_> for Finder {
        fn visit_type_impl_trait(&mut self, _: &syn::TypeImplTrait) {
            self.0 = true;
        }
    }

    let mut finder = Finder(false);
    finder.visit_type(ty);
    finder.0
}

/// Replaces `impl Trait` by `_`.
struct Infer;

impl VisitMut for Infer {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Replaces each lifetime by `'_`, as a `for<'a>` that declares it is left behind.
struct Elide;

impl VisitMut for Elide {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('_);
    }
}

/// `output`, as a closure can have it.
pub fn closure_output(output: &ReturnType) -> TokenStream {
    let mut output = output.clone();
    Infer.visit_return_type_mut(&mut output);
    match output {
        ReturnType::Default => quote!(-> ()),
        output => quote!(#output),
    }
}

/// `copy`, which is of `body`, with a value at its end if `body` has none. Where that is a mistake,
/// rustc words it differently for a closure, so only the function itself must report it.
pub fn completed(
    support: &TokenStream,
    output: &ReturnType,
    body: &Block,
    copy: TokenStream,
) -> TokenStream {
    let has_value = match body.stmts.last() {
        Some(Stmt::Expr(Expr::If(branch), None)) => has_else(branch),
        Some(Stmt::Expr(Expr::ForLoop(_) | Expr::While(_), None)) => false,
        Some(Stmt::Expr(_, semicolon)) => semicolon.is_none(),
        Some(Stmt::Macro(call)) => call.semi_token.is_none(),
        _ => false,
    };
    match output {
        ReturnType::Type(_, ty) if !has_value && !has_impl_trait(ty) => {
            quote!({ let _ = #copy; #support::dead() })
        }
        _ => copy,
    }
}

fn has_else(branch: &syn::ExprIf) -> bool {
    match branch.else_branch.as_ref() {
        Some((_, next)) if let Expr::If(next) = &**next => has_else(next),
        other => other.is_some(),
    }
}

/// What to call with the closure, so that its result has the bounds in `signature`'s return type.
pub fn with_bounds(support: &TokenStream, signature: &Signature) -> Option<TokenStream> {
    let (shape, local) = LocalFunction::of(signature)?;
    let (names, bounds, arguments): (Vec<Ident>, Vec<TokenStream>, Vec<Type>) =
        local.params.into_iter().collect();
    // An alias is not checked against the bounds of the types in it, which a parameter may lack.
    Some(quote_spanned!(signature.output.span()=> ({
        type __Parts<'__any, #(#names),*> = (#shape, (#(*const #names,)*));
        fn __bounded<__Whole, #(#names: #bounds),*>(
            _: #support::Marker<(__Whole, (#(*const #names,)*))>,
        ) -> #support::Marker<__Whole> {
            #support::Marker::new()
        }
        __bounded(#support::Marker::<__Parts<'_, #(#arguments),*>>::new())
    }).returning))
}

/// Refuses each literal of `body` whose type may come from a bound that [`with_bounds`] cannot repeat.
/// The copy would take it for an `i32` or an `f64`.
pub fn unsettled_literals(signature: &Signature, body: &Block) -> Vec<Error> {
    struct Finder(Vec<Error>);

    impl Visit<'_> for Finder {
        fn visit_lit(&mut self, literal: &Lit) {
            let example = match literal {
                Lit::Int(int) if int.suffix().is_empty() => "1u32",
                Lit::Float(float) if float.suffix().is_empty() => "1.0f32",
                _ => return,
            };
            let message = format!(
                "a kernel cannot see a bound in this function's return type, which may decide this \
                 literal's type; give it a suffix, as in `{example}`"
            );
            self.0.push(Error::new(literal.span(), message));
        }

        fn visit_item(&mut self, _: &syn::Item) {}

        fn visit_type(&mut self, _: &Type) {}

        fn visit_generic_argument(&mut self, _: &GenericArgument) {}

        fn visit_attribute(&mut self, _: &syn::Attribute) {}
    }

    let mut finder = Finder(Vec::new());
    if LocalFunction::of(signature).is_some_and(|(_, local)| local.loses_a_bound) {
        finder.visit_block(body);
    }
    finder.0
}

/// Rewrites a return type for the local items.
struct LocalFunction<'g> {
    /// Those of the function whose return type it is.
    generics: &'g Generics,
    /// The items' parameters, each with its bounds and its argument.
    params: Vec<(Ident, TokenStream, Type)>,
    /// How many types have been replaced by a parameter.
    replaced: usize,
    loses_a_bound: bool,
}

impl<'g> LocalFunction<'g> {
    /// The rewritten return type, if it has an `impl Trait`.
    fn of(signature: &'g Signature) -> Option<(Type, Self)> {
        let mut shape = match &signature.output {
            ReturnType::Type(_, ty) if has_impl_trait(ty) => (**ty).clone(),
            _ => return None,
        };
        let mut local = Self {
            generics: &signature.generics,
            params: Vec::new(),
            replaced: 0,
            loses_a_bound: false,
        };
        local.visit_type_mut(&mut shape);
        Some((shape, local))
    }

    fn param(&mut self, bounds: TokenStream, argument: Type) -> Type {
        let name = format_ident!("__T{}", self.params.len());
        self.params.push((name.clone(), bounds, argument));
        parse_quote!(#name)
    }

    /// Puts a parameter in the place of `ty`. Any bounds inside it are lost.
    fn replace(&mut self, ty: &mut Type, may_be_unsized: bool) {
        self.replaced += 1;
        self.loses_a_bound |= has_impl_trait(ty);
        Infer.visit_type_mut(ty);
        Elide.visit_type_mut(ty);
        let relaxed = may_be_unsized.then(|| quote!(?::core::marker::Sized));
        *ty = self.param(quote!(#relaxed), ty.clone());
    }

    /// Rewrites a type inside a bound.
    fn inside_bound(&mut self, ty: &mut Type) {
        match ty {
            Type::Group(syn::TypeGroup { elem, .. }) => self.inside_bound(elem),
            Type::Tuple(tuple) => (tuple.elems.iter_mut()).for_each(|part| self.inside_bound(part)),
            Type::Path(path) if path.path.get_ident().is_some_and(is_primitive) => {}
            Type::ImplTrait(_) => self.visit_type_mut(ty),
            Type::Path(path) if path.path.is_ident("str") => {}
            Type::Slice(_) => self.replace(ty, true),
            _ => self.replace(ty, false),
        }
    }

    /// Rewrites `bound`, unless its trait may ask more of an argument than a parameter can give.
    fn bound(&mut self, bound: &TypeParamBound) -> Option<Path> {
        let mut path = match bound {
            TypeParamBound::Trait(bound) => bound.path.clone(),
            _ => return None,
        };
        let name = std_name(&path, path.segments.len()).unwrap_or_default();
        // These settle no type, and a closure's copy may capture more than the closure does.
        if is_among(&name, "Clone Copy Send Sync Sized Unpin") {
            return None;
        }
        let mut fits = true;
        let params = self.params.len();
        match &mut path.segments.last_mut()?.arguments {
            PathArguments::None => {}
            PathArguments::Parenthesized(call) => {
                for input in &mut call.inputs {
                    self.inside_bound(&mut input.ty);
                }
                if let ReturnType::Type(_, ty) = &mut call.output {
                    self.inside_bound(ty);
                }
            }
            PathArguments::AngleBracketed(list) => {
                for argument in &mut list.args {
                    let replaced = self.replaced;
                    fits &= match argument {
                        GenericArgument::AssocType(binding) => {
                            self.inside_bound(&mut binding.ty);
                            binding.generics.is_none()
                        }
                        GenericArgument::Type(ty) => {
                            self.inside_bound(ty);
                            self.replaced == replaced || mirror(&name).is_some()
                        }
                        other => matches!(other, GenericArgument::Const(Expr::Lit(_))),
                    };
                }
            }
        }
        if !fits {
            self.params.truncate(params);
            self.loses_a_bound = true;
        }
        fits.then_some(path)
    }

    /// Whether `argument` may name a constant, for which no type parameter can stand.
    fn may_be_constant(&self, argument: &GenericArgument) -> bool {
        let is_type = |name: &Ident| {
            case(name) != Case::Upper
                || (self.generics.type_params()).any(|param| param.ident == *name)
        };
        match argument {
            GenericArgument::Type(ty) if let Type::Path(ty) = unwrapped_type(ty) => {
                !ty.path.get_ident().is_none_or(is_type)
            }
            GenericArgument::Const(value) => !matches!(value, Expr::Lit(_)),
            _ => false,
        }
    }

    /// Whether the alias can repeat `ty` itself, with parameters for its parts.
    fn can_repeat(&self, ty: &Type) -> bool {
        let has_constant = |segment: &PathSegment| match &segment.arguments {
            PathArguments::AngleBracketed(list) => {
                (list.args.iter()).any(|argument| self.may_be_constant(argument))
            }
            _ => false,
        };
        match ty {
            Type::Array(array) => matches!(array.len, Expr::Lit(_)),
            Type::Path(path) => {
                path.qself.is_none() && !path.path.segments.iter().any(has_constant)
            }
            _ => true,
        }
    }
}

impl VisitMut for LocalFunction<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('__any);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('__any));
        self.visit_type_mut(&mut reference.elem);
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        if let Type::ImplTrait(opaque) = ty {
            let bounds: Vec<Path> = (opaque.bounds.iter())
                .filter_map(|bound| self.bound(bound))
                .collect();
            *ty = self.param(quote!(#(#bounds)+*), parse_quote!(_));
        } else if has_impl_trait(ty) && self.can_repeat(ty) {
            visit_mut::visit_type_mut(self, ty);
        } else {
            self.replace(ty, true);
        }
    }
}
