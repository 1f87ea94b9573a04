//! Refuses a call of a trait's method where the host calls an inherent one.
//!
//! Decoys show what rustc tries earlier (`quote::lookup`). They cannot show an inherent method that takes
//! the same `self`, as a decoy there is ambiguous with the trait. So inherent methods are looked for where
//! the type or the trait's impl is defined (`quote::inherent`), in the crate's source, and in a list of std's.

use lanefold_tree::MethodName;

use super::type_names::{outline, references, split};
use super::{Callee, Flow, Home, Lowering, Place, Receiver};
use crate::types::{InherentMethods, Origin, TypeShape};

/// The references that a type's name starts with, and its path. A generic type is looked up with sample
/// arguments, so those do not count.
fn without_arguments(ty: &str) -> (&str, (&str, &str)) {
    let target = references(ty).1;
    (&ty[..ty.len() - target.len()], split(target))
}

/// When rustc tries a method whose `self` has the type `wanted`, if it does, for a receiver of type `ty`.
fn turn(ty: &str, wanted: &str) -> Option<usize> {
    let steps = std::iter::successors(Some(ty), |ty| {
        (ty.strip_prefix("&mut ")).or(ty.strip_prefix('&'))
    });
    let mut tried =
        steps.flat_map(|step| ["", "&", "&mut "].map(|borrow| format!("{borrow}{step}")));
    tried.position(|tried| without_arguments(&tried) == without_arguments(wanted))
}

/// Whether `inherent` has a method `name` that rustc tries no later than `callee`, for a receiver `ty`.
fn has_method(inherent: InherentMethods, ty: &str, name: &str, callee: &Callee) -> bool {
    let borrow = match callee.receiver {
        Receiver::Shared => "&",
        Receiver::Mutable => "&mut ",
        Receiver::Value | Receiver::Free => "",
    };
    let own = turn(ty, &format!("{borrow}{}", callee.owner));
    let found = inherent().into_iter().filter(|(found, _)| *found == name);
    found
        .filter_map(|(_, takes)| turn(ty, takes?))
        .any(|turn| Some(turn) <= own)
}

impl Lowering<'_> {
    /// Refuses a call that passes a type on its way through `Deref`, if the host's stops there.
    pub(super) fn refuse_unmarked(
        &self,
        shape: &TypeShape,
        written: Option<&MethodName>,
    ) -> Flow<()> {
        match written.filter(|it| shape.unmarked.contains(&it.name.as_str())) {
            Some(MethodName { name, .. }) => Err(self.error(format!(
                "`{}` has a method `{name}` that is not marked `#[device]`; mark its `impl`",
                shape.name
            ))),
            None => Ok(()),
        }
    }

    /// Checks the call `written` on a receiver of the concrete type `ty`, for which the copy has found `callee`.
    pub(super) fn refuse_hidden(
        &mut self,
        receiver: &Place,
        ty: &str,
        written: &MethodName,
        callee: &Callee,
    ) -> Flow<()> {
        if callee.home == Home::Own {
            return Ok(());
        }
        let (name, target) = (written.name.as_str(), self.follow(receiver.clone(), 0)?);
        let is_users = |shape: &&TypeShape| shape.origin != Origin::Builtin;
        let (users, owner) = (self.shape_at(&target)?.filter(is_users), callee.owner);
        let is_hidden = has_method(callee.inherent, ty, name, callee);
        let message = match users {
            Some(shape)
                if is_hidden
                    || shape.unmarked.contains(&name)
                    || has_method(shape.inherent, ty, name, callee) =>
            {
                format!(
                    "`{}` has a method `{name}` that is not marked `#[device]`; mark its `impl`, \
                     or call the other `{name}` by its path, as in `Trait::{name}(..)`",
                    shape.name
                )
            }
            None if callee.home == Home::Trait
                && (is_hidden || written.of_std.iter().any(|ty| ty == outline(owner).1)) =>
            {
                format!(
                    "`{owner}` has its own `{name}`, which hides the trait's, and a kernel cannot use it; \
                     call the trait's by its path, as in `Trait::{name}(..)`"
                )
            }
            _ => return Ok(()),
        };
        Err(self.error(message))
    }
}
