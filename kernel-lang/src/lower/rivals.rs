//! Refuses a method call where the host may reach a method that has no sibling.
//!
//! No type shows which method a call reached, so the macros list the ones that could take its place.
//! rustc tries the receiver's type, then a reference to it, then the same for what it refers to, and
//! last an array's slice. A rival wins if it comes earlier, or if it is inherent and comes no later.

use super::identity::{references, split};
use super::{Flow, Lowering, Place};
use crate::quote::{Callee, Fact, Home, Receiver};
use crate::tree::{Rival, Rivals, Written};
use crate::types::Shape;

/// How many references a type's name starts with, and the word that the macros have for the rest.
fn outline(name: &str) -> (usize, &str) {
    let (depth, name) = references(name);
    let word = match name.as_bytes() {
        [b'(', ..] => "()",
        [b'[', ..]
            if name[..name.len() - 1]
                .trim_end_matches(char::is_numeric)
                .ends_with("; ") =>
        {
            "[;]"
        }
        [b'[', ..] => "[]",
        _ => split(name).1,
    };
    (depth, word)
}

/// When rustc tries a method whose `self` is `candidate`, if it does, for this receiver.
fn turn(receiver: (usize, &str), candidate: (usize, &str)) -> Option<usize> {
    let ((depth, ty), (wanted, of)) = (receiver, candidate);
    match depth.checked_sub(wanted) {
        _ if (ty, of) == ("[;]", "[]") => Some(2 * (depth + 1)),
        _ if of == "_" => Some(usize::from(wanted > depth)),
        _ if of != ty => None,
        Some(steps) => Some(2 * steps),
        None => (wanted == depth + 1).then_some(1),
    }
}

impl Lowering<'_> {
    /// Checks the call `written`, for which the copy has found `callee`.
    pub(super) fn refuse_hidden(
        &mut self,
        receiver: &Place,
        written: &Written,
        callee: &Callee,
    ) -> Flow<()> {
        let (name, target) = (written.name, self.follow(receiver.clone(), 0)?);
        let hides = |shape: &&Shape| callee.home != Home::Own && shape.unmarked.contains(&name);
        if let Some(shape) = self.shape_at(&target)?.filter(hides) {
            return Err(self.error(format!(
                "`{}` has a method `{name}` that is not marked `#[device]`; mark its `impl`, \
                 or call the other `{name}` by its path, as in `Trait::{name}(..)`",
                shape.name
            )));
        }
        match &written.rivals {
            Some(rivals) => self.refuse_rivals(name, rivals, callee),
            None => Ok(()),
        }
    }

    fn refuse_rivals(&self, name: &str, rivals: &Rivals, callee: &Callee) -> Flow<()> {
        let Fact::Receiver(receiver, is_of_std) = self.fact(rivals.receiver) else {
            unreachable!("the witness describes the receiver");
        };
        let (depth, owner) = outline(callee.owner);
        if is_of_std && callee.home == Home::Trait && rivals.of_std.split(' ').any(|ty| ty == owner)
        {
            return Err(self.error(format!(
                "std's own `{name}` of `{}` hides the trait's, and a kernel cannot use it; \
                 call the trait's by its path, as in `Trait::{name}(..)`",
                callee.owner
            )));
        }
        let borrows = usize::from(callee.receiver != Receiver::Value);
        let receiver = outline(receiver());
        let own = turn(receiver, (depth + borrows, owner));
        let wins = |rival: &&Rival| {
            turn(receiver, (rival.depth, rival.ty)).is_some_and(|turn| Some(turn) < own)
        };
        match rivals.of_traits.iter().find(wins) {
            Some(Rival { of_trait, .. }) => Err(self.error(format!(
                "the host may call `{of_trait}::{name}` here, which is not marked `#[device]`; \
                 mark that trait, or call the other `{name}` by its path"
            ))),
            None => Ok(()),
        }
    }
}
