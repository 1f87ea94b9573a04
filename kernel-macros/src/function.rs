//! One function's definition, its companion function, and the plain copy that keeps its errors from
//! doubling.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Generics, Ident, Pat, ReceiverKind, ReturnType,
    Signature, Type, parse_quote,
};

use crate::body::{BodySource, Translation, translate};
use crate::bounds::Mirrors;
use crate::names::{hidden, imported_mirrors, in_library, quiet};
use crate::refuse;
use crate::returns::{closure_output, completed, has_impl_trait, unsettled_literals, with_bounds};

/// The errors that are found, as items. They do not stop the expansion, so that uses of a faulty
/// function still compile.
pub fn report(errors: Vec<Error>) -> TokenStream {
    errors.into_iter().map(Error::into_compile_error).collect()
}

/// The `Callee` of a translated body. `open` gives the gate's verdict, and `inputs` are statements
/// that bind its parameters. `wrap` is applied to the closure that holds the copy.
pub fn callee(
    support: &TokenStream,
    translation: Translation,
    output: &TokenStream,
    (open, inputs): (TokenStream, TokenStream),
    wrap: TokenStream,
) -> TokenStream {
    let Translation {
        items,
        slots,
        body,
        errors,
        broken,
        ..
    } = translation;
    if broken || !errors.is_empty() {
        let errors = report(errors);
        return quote!({ #errors #support::any::<#support::Callee>() });
    }
    let [root, gate, copy] = ["root", "open", "copy"].map(hidden);
    let mirrors = imported_mirrors(support);
    quote!({
        use #support::{Hole as __Hole, dead as __dead, companions::*};
        #mirrors
        #items
        let #root = #support::Marker::new();
        let #copy = #wrap(move || #output {
            __dead();
            let #gate = #open;
            #slots
            #inputs
            #body
        });
        #support::function(&__TEXT, #root, #copy, 0)
    })
}

/// The type and constant parameters, as arguments.
pub fn turbofish(generics: &Generics) -> TokenStream {
    let name = |param: &GenericParam| match param {
        GenericParam::Type(param) => Some(param.ident.clone()),
        GenericParam::Const(param) => Some(param.ident.clone()),
        GenericParam::Lifetime(_) => None,
    };
    let names = generics.params.iter().filter_map(name);
    quote!(::<#(#names),*>)
}

/// A function of a `#[device]` item.
pub struct DeviceFunction<'f> {
    pub support: &'f TokenStream,
    /// The signature, with mirror traits in its bounds.
    pub signature: Signature,
    body: Option<&'f Block>,
    /// What `Self` stands for, in an `impl`.
    pub own: Option<&'f Type>,
    /// Whether it is in a user's impl of one of std's operators.
    pub is_operator: bool,
    /// Its `#[cfg]` attributes.
    pub conditions: Vec<Attribute>,
    intrinsic: Option<TokenStream>,
    track_caller: bool,
}

/// Where a function's companion functions stand.
pub struct DefinitionSite {
    /// An expression for the name of `Self`, or of a free function.
    pub owner: TokenStream,
    pub is_free: bool,
    pub in_trait: bool,
    /// An expression for the inherent methods that may hide it.
    pub inherent: Option<TokenStream>,
    /// The path of the function itself.
    pub original: TokenStream,
    /// The path of its plain copy, if it has one.
    pub plain: Option<TokenStream>,
    /// What the companion function declares for that path.
    pub items: TokenStream,
}

/// Removes the attribute `name`, and gives it.
pub fn take_attribute(attributes: &mut Vec<Attribute>, name: &str) -> Option<Attribute> {
    let position = attributes
        .iter()
        .position(|attribute| attribute.path().is_ident(name))?;
    Some(attributes.remove(position))
}

impl<'f> DeviceFunction<'f> {
    /// Takes `#[intrinsic]`, which only the library has, out of `attributes`.
    pub fn new(
        support: &'f TokenStream,
        attributes: &mut Vec<Attribute>,
        signature: &Signature,
        body: Option<&'f Block>,
    ) -> syn::Result<Self> {
        let intrinsic = in_library()
            .then(|| take_attribute(attributes, "intrinsic"))
            .flatten();
        let is = |name: &'static str| move |attribute: &&Attribute| attribute.path().is_ident(name);
        let mut signature = signature.clone();
        Mirrors(support).visit_signature_mut(&mut signature);
        Ok(Self {
            support,
            signature,
            body,
            own: None,
            is_operator: false,
            conditions: attributes.iter().filter(is("cfg")).cloned().collect(),
            intrinsic: intrinsic
                .map(|attribute| attribute.parse_args())
                .transpose()?,
            track_caller: attributes
                .iter()
                .any(|attribute| is("track_caller")(&attribute)),
        })
    }

    /// Each parameter's pattern and type.
    fn params(&self) -> Vec<(Pat, Type)> {
        let param = |input: &FnArg| match input {
            FnArg::Typed(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
            FnArg::Receiver(receiver) => {
                let pattern = Pat::Ident(syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability: receiver.mutability,
                    ident: receiver.self_token.into(),
                    subpat: None,
                });
                match &receiver.kind {
                    ReceiverKind::Reference(_, _, mutability) => {
                        (pattern, parse_quote!(&#mutability Self))
                    }
                    ReceiverKind::Typed(_, ty) => (pattern, (**ty).clone()),
                    _ => (pattern, parse_quote!(Self)),
                }
            }
        };
        self.signature.inputs.iter().map(param).collect()
    }

    /// Statements that have rustc check the types of `body`, and not its borrows.
    fn typed_alone(&self, body: &Block) -> TokenStream {
        let (support, returned) = (self.support, &self.signature.output);
        let (output, bounded) = (
            closure_output(returned),
            with_bounds(support, &self.signature),
        );
        let body = completed(support, returned, body, body.to_token_stream());
        quote!(#support::dead(); let _ = #bounded(|| #output { #support::dead(); #body });)
    }

    /// A copy of the body that only has its types checked, for the gate. The library, whose errors users
    /// never see, has none.
    pub fn plain_copy(&self, name: &Ident) -> Option<TokenStream> {
        (!in_library()).then(|| self.plain_method(name, false))
    }

    /// The plain copy. In a trait it is empty, for impls to override.
    pub fn plain_method(&self, name: &Ident, in_trait: bool) -> TokenStream {
        let (support, conditions, quiet): (&TokenStream, &[Attribute], TokenStream) =
            (self.support, &self.conditions, quiet());
        let generics = &self.signature.generics;
        let where_clause = &generics.where_clause;
        let (inputs, check) = match self.body {
            Some(body) if !in_trait => (
                self.signature
                    .inputs
                    .iter()
                    .map(FnArg::to_token_stream)
                    .collect(),
                Some(self.typed_alone(body)),
            ),
            _ => (self.renamed_inputs().0, None),
        };
        let body = match self.body {
            None if !in_library() => quote!(;),
            _ => quote!({ #check #support::UNSENDABLE }),
        };
        quote! {
            #(#conditions)* #[doc(hidden)] #quiet
            fn #name #generics(#(#inputs,)* _: &()) -> impl ::core::marker::Sized #where_clause #body
        }
    }

    /// An expression for the gate's verdict on the plain copy at the path `plain`.
    fn gate(&self, plain: Option<&TokenStream>) -> TokenStream {
        let (support, turbofish) = (self.support, turbofish(&self.signature.generics));
        let Some(plain) = plain else {
            return quote!(#support::Open);
        };
        let arg = |(position, (_, ty)): (usize, (Pat, Type))| {
            let marker = hidden(&format!("marker{position}"));
            match has_impl_trait(&ty) {
                true => quote!(#support::Open.get(#marker)),
                false => quote!(#support::any()),
            }
        };
        let args = self.params().into_iter().enumerate().map(arg);
        quote!(#support::Gate(#plain #turbofish(#(#args,)* &())).open())
    }

    /// An expression for its `Callee`. A parameter whose type cannot be written comes from a marker.
    pub fn definition(&self, plain: Option<&TokenStream>) -> Option<TokenStream> {
        let support = self.support;
        if let Some(lower) = &self.intrinsic {
            return Some(quote!(#support::Callee::intrinsic(#lower)));
        }
        let body = self.body?;
        let (patterns, types): (Vec<Pat>, Vec<Type>) = self.params().into_iter().unzip();
        let source = BodySource {
            name: self.signature.ident.to_string(),
            extent: [self.signature.ident.span(), body.brace_token.span.close()],
            params: patterns,
            types: &types,
            is_operator: self.is_operator,
            body,
            own: self.own,
            captures: false,
            track_caller: self.track_caller,
        };
        let mut translation = translate(support, &source);
        (translation.errors).extend(unsettled_literals(&self.signature, body));
        let refused = refuse::signature(&self.signature);
        if !refused.is_empty() {
            translation.errors = refused;
        }
        let (gate, output) = (hidden("open"), &self.signature.output);
        translation.body = completed(support, output, body, translation.body);
        let mut inputs = TokenStream::new();
        for (position, (pattern, ty)) in translation.params.iter().zip(&types).enumerate() {
            let marker = hidden(&format!("marker{position}"));
            if has_impl_trait(ty) {
                inputs.extend(quote!(let #pattern = #gate.get(#marker);));
            } else {
                inputs.extend(quote!(let #pattern: #ty = #gate.any();));
            }
        }
        Some(callee(
            support,
            translation,
            &closure_output(output),
            (self.gate(plain), inputs),
            with_bounds(support, &self.signature).unwrap_or_default(),
        ))
    }

    fn receiver(&self, site: &DefinitionSite) -> Ident {
        let kind = match (self.signature.receiver(), self.params().first()) {
            _ if site.is_free => "Free",
            (Some(_), Some((_, Type::Reference(reference)))) if reference.mutability.is_some() => {
                "Mutable"
            }
            (Some(_), Some((_, Type::Reference(_)))) => "Shared",
            _ => "Value",
        };
        Ident::new(kind, Span::call_site())
    }

    /// The parameters with a plain name each, and those names.
    fn renamed_inputs(&self) -> (Vec<TokenStream>, Vec<Ident>) {
        let input = |(position, input): (usize, &FnArg)| match input {
            FnArg::Receiver(receiver) => {
                let mut receiver = receiver.clone();
                receiver.mutability = None;
                (receiver.to_token_stream(), Ident::from(receiver.self_token))
            }
            FnArg::Typed(syn::PatType { ty, .. }) => {
                let name = hidden(&format!("argument{position}"));
                (quote!(#name: #ty), name)
            }
        };
        self.signature.inputs.iter().enumerate().map(input).unzip()
    }

    /// The companion function's signature, and the name of each argument.
    pub fn companion_signature(&self, name: &Ident) -> (TokenStream, Vec<Ident>) {
        let support = self.support;
        let (inputs, args) = self.renamed_inputs();
        let (output, opaque) = match &self.signature.output {
            ReturnType::Default => (quote!(()), false),
            ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)) => {
                (quote!(#support::Never), false)
            }
            ReturnType::Type(_, ty) => (ty.to_token_stream(), has_impl_trait(ty)),
        };
        let generics = &self.signature.generics;
        let where_clause = &generics.where_clause;
        let receiver = (self.signature.receiver()).map(|_| self.params().swap_remove(0).1);
        let output = quote!(#support::Quoted<#output, impl #support::Known, #opaque, #receiver>);
        (
            quote!(fn #name #generics(#(#inputs),*) -> #output #where_clause),
            args,
        )
    }

    /// The companion function `name`, after its visibility. It ends in a semicolon if the function
    /// does.
    pub fn companion(
        &self,
        visibility: impl ToTokens,
        name: &Ident,
        site: &DefinitionSite,
    ) -> TokenStream {
        let (support, conditions, quiet): (&TokenStream, &[Attribute], TokenStream) =
            (self.support, &self.conditions, quiet());
        let (signature, args) = self.companion_signature(name);
        let head = quote!(#(#conditions)* #[doc(hidden)] #quiet #visibility #signature);
        let Some(definition) = self.definition(site.plain.as_ref()) else {
            return quote!(#head;);
        };
        let marker = |(position, ((_, ty), arg)): (usize, (&(Pat, Type), &Ident))| {
            let marker = hidden(&format!("marker{position}"));
            (has_impl_trait(ty) && self.intrinsic.is_none())
                .then(|| quote!(let #marker = #support::Marker::of(&#arg);))
        };
        let markers: TokenStream = self
            .params()
            .iter()
            .zip(&args)
            .enumerate()
            .filter_map(marker)
            .collect();
        let (
            receiver,
            DefinitionSite {
                owner,
                original,
                items,
                ..
            },
        ) = (self.receiver(site), site);
        let home = (!in_library()).then(|| match site.in_trait {
            true => quote!(.at(#support::Home::Trait)),
            false => quote!(.at(#support::Home::Own)),
        });
        let inherent = site.inherent.iter();
        let definer = quote!(move || #definition.of(#support::Receiver::#receiver, #owner) #home #(.beside(#inherent))*);
        let turbofish = turbofish(&self.signature.generics);
        let body = match &self.signature.output {
            ReturnType::Type(_, ty) if has_impl_trait(ty) => {
                quote!(#support::opaque(#definer, #original #turbofish(#(#args),*)))
            }
            _ => quote!(#support::quoted(#definer)),
        };
        quote_spanned!(Span::call_site()=> #head { #items #markers #body })
    }
}
