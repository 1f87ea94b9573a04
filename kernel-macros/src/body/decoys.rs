//! The calls that compile only if the host reaches the method whose companion function the copy has found.
//! `lanefold_lang::quote::lookup` explains them.
//!
//! They take rustc time, and it suggests importing a decoy wherever it misses a method of that name. So they
//! are left out for a name that the crate does not define, in a file that no other crate has a hand in.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{ExprMethodCall, Ident, Index};

use crate::names::{companion, is_among};
use crate::std_methods::numbers_with;
use crate::survey::CrateSurvey;

/// How many types rustc may try before a companion function's.
const EARLIER_TYPES: u32 = 12;

/// The module with a body's decoy trait, which gives every type each method that the body calls.
pub(super) struct Decoys {
    module: Ident,
    methods: Vec<Ident>,
    /// The calls that may be of `Float` or `Int`, each with its number of arguments.
    of_numbers: Vec<(Ident, usize)>,
    survey: Option<Rc<CrateSurvey>>,
    has_prelude: bool,
    is_self_contained: bool,
}

impl Decoys {
    /// A function in a body needs another name for its module than that body has.
    pub fn new(function: &str, line: usize) -> Self {
        let function = function.replace(['#', '!'], "");
        let survey = CrateSurvey::current();
        Self {
            module: format_ident!("__decoys_{function}_{line}"),
            methods: Vec::new(),
            of_numbers: Vec::new(),
            has_prelude: (survey.iter()).any(|survey| survey.caller_has_prelude()),
            is_self_contained: (survey.iter()).any(|survey| survey.caller_is_self_contained()),
            survey,
        }
    }

    /// The block that checks `call`, which has this `slot`.
    pub fn calls(
        &mut self,
        support: &TokenStream,
        slot: &Ident,
        call: &ExprMethodCall,
    ) -> TokenStream {
        let method = call.method.unraw();
        if self.has_prelude
            && self.is_self_contained
            && !(self.survey.iter()).any(|survey| survey.defines_method(&method))
        {
            return quote_spanned!(method.span()=> { #slot.__classified(); #support::any() });
        }
        if !self.methods.iter().any(|known| known.unraw() == method) {
            self.methods.push(call.method.clone());
        }
        let on_number = self.call_on_number(support, slot, call);
        let (module, method) = (&self.module, &call.method);
        let span = method.span();
        let positions = (0..EARLIER_TYPES).map(|index| Index { index, span });
        let decoys = quote_spanned!(span=> {
            use #module::LanefoldDecoyDoNotImport as _;
            let __earlier = #slot.__classified().__earlier(#module::Skipped);
            [#(__earlier.#positions.#method()),*]
        });
        match on_number {
            Some(call) => quote!({ #call; #decoys }),
            None => decoys,
        }
    }

    /// The copy has `Float` and `Int` in scope. Where the host may not, another trait's method can have
    /// the place of one of theirs, and this call is then ambiguous.
    fn call_on_number(
        &mut self,
        support: &TokenStream,
        slot: &Ident,
        call: &ExprMethodCall,
    ) -> Option<TokenStream> {
        let (method, arity) = (&call.method, call.args.len());
        let is_theirs = numbers_with(method)[0] || is_among(method, "to_f32 to_f64 to_u64");
        if self.has_prelude || !is_theirs || call.turbofish.is_some() {
            return None;
        }
        if !self.of_numbers.contains(&(method.clone(), arity)) {
            self.of_numbers.push((method.clone(), arity));
        }
        let (module, args) = (&self.module, vec![quote!(#support::any()); arity]);
        Some(
            quote_spanned!(method.span()=> #slot.__number_or(#module::NoNumber::<#arity>).#method(#(#args),*)),
        )
    }

    pub fn module(&self, support: &TokenStream) -> Option<TokenStream> {
        let Self {
            module, methods, ..
        } = self;
        let of_numbers = self.of_numbers.iter().map(|(method, arity)| {
            let params = vec![quote!(_: ()); *arity];
            quote!(impl NoNumber<#arity> { pub fn #method(self, #(#params),*) {} })
        });
        let no_number = (!self.of_numbers.is_empty()).then(|| {
            quote!(
                pub struct NoNumber<const ARITY: usize>;
            )
        });
        let companions = methods.iter().map(companion);
        (!methods.is_empty()).then(|| {
            quote!(#[allow(unused_imports)] use #module::DeviceMethods as _; mod #module {
                pub trait DeviceMethods { #(fn #companions(&self) {})* }
                impl<T: #support::MethodMustBeMarkedDevice + ?::core::marker::Sized> DeviceMethods for T {}
                use #support::NoUnmarkedMethod;
                pub struct Skipped;
                impl Skipped { #(pub fn #methods(self) -> NoUnmarkedMethod { NoUnmarkedMethod })* }
                pub trait LanefoldDecoyDoNotImport: ::core::marker::Sized {
                    #(fn #methods(self) -> NoUnmarkedMethod { NoUnmarkedMethod })*
                }
                impl<T> LanefoldDecoyDoNotImport for T {}
                #no_number
                #(#of_numbers)*
            })
        })
    }
}
