//! Method calls. The copy calls a companion function, and must find the one of the method that the
//! host calls. Decoys have rustc check that it does (`decoys`).

use lanefold_tree::{ExprKind, MethodName};
use quote::{quote, quote_spanned};
use syn::{Expr, Ident};

use super::literals::signed_literal;
use super::{Translated, Translator, trees};
use crate::names::{companion, hidden, in_library, is_among};
use crate::refuse;
use crate::std_methods::{host_only, numbers_with};

/// Methods of slices that take `&mut self`, but whose names do not end in `_mut`.
const MUTATING: &str = "swap fill reverse copy_from_slice clone_from_slice copy_within fill_with \
    swap_with_slice sort sort_by sort_by_key sort_unstable sort_unstable_by sort_unstable_by_key";

impl Translator<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Translated {
        let (span, name) = (call.method.span(), call.method.to_string());
        if ["collect", "to_vec", "to_string"].contains(&name.as_str()) {
            return self.refuse(&call.method, refuse::HEAP);
        }
        if ["as_ptr", "as_mut_ptr"].contains(&name.as_str()) {
            return self.refuse(&call.method, refuse::POINTER);
        }
        // Integers rotate too, so only a part that a range picks is known to be a slice.
        let rotates = name.starts_with("rotate_")
            && matches!(&*call.receiver, Expr::Index(part) if matches!(*part.index, Expr::Range(_)));
        let mutates = name.ends_with("_mut") || is_among(&name, MUTATING) || rotates;
        let mut receiver = self.place(&call.receiver, mutates && self.scopes.capturing);
        self.note_atomic(call);
        if signed_literal(&call.receiver).is_some() {
            let open = hidden("open");
            receiver.copy = quote!(#open.pass(#receiver));
        }
        // The library has no traits that could be taken for one another.
        let written = (!in_library()).then(|| {
            Self::put_std_first(&call.method, &mut receiver);
            let of_std = host_only(&call.method);
            Box::new(MethodName { name, of_std })
        });
        self.note_call(&call.method);
        let args = self.exprs(&call.args);
        let (fact, slot) = self.slot(span);
        let (companion, turbofish) = (companion(&call.method), &call.turbofish);
        let rest = quote_spanned!(span=> .#companion #turbofish(#(#args),*));
        let copy = match written {
            None => quote_spanned!(span=> (#slot.method(#receiver #rest).0)),
            Some(_) => {
                let decoys = self.decoys.calls(self.support, &slot, call);
                quote_spanned!(span=> (#slot.called((*#slot.receiver(&#receiver)) #rest, #decoys).0))
            }
        };
        self.node(
            span,
            ExprKind::Method(fact, written, receiver.boxed(), trees(args)),
            copy,
        )
    }

    /// Hides all traits from a receiver that turns out to be a number with `method` in std.
    fn put_std_first(method: &Ident, receiver: &mut Translated) {
        let flags = numbers_with(method);
        if flags.contains(&true) {
            receiver.copy = quote_spanned!(method.span()=>
                (*(&#receiver).__receiving::<#(#flags),*>().with_std_first()));
        }
    }
}
