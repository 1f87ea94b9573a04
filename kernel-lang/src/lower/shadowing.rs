//! Refuses a method call where the host may reach a method that has no companion function.
//!
//! No type shows which method a call reached, so the macros list the ones that could take its
//! place. rustc tries the receiver's type, then a reference to it, then the same for what it refers
//! to, and last an array's slice. A shadowing candidate wins if it comes earlier, or if it is
//! inherent and comes no later.

use lanefold_tree::{MethodName, ShadowingCandidate, ShadowingCandidates};

use super::type_names::outline;
use super::{Callee, Fact, Flow, Home, Lowering, Place, Receiver};
use crate::types::TypeShape;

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
        written: &MethodName,
        callee: &Callee,
    ) -> Flow<()> {
        let (name, target) = (written.name.as_str(), self.follow(receiver.clone(), 0)?);
        let hides = |shape: &&TypeShape| callee.home != Home::Own && shape.unmarked.contains(&name);
        if let Some(shape) = self.shape_at(&target)?.filter(hides) {
            return Err(self.error(format!(
                "`{}` has a method `{name}` that is not marked `#[device]`; mark its `impl`, \
                 or call the other `{name}` by its path, as in `Trait::{name}(..)`",
                shape.name
            )));
        }
        match &written.candidates {
            Some(candidates) => self.refuse_shadowed(name, candidates, callee),
            None => Ok(()),
        }
    }

    fn refuse_shadowed(
        &self,
        name: &str,
        candidates: &ShadowingCandidates,
        callee: &Callee,
    ) -> Flow<()> {
        let Fact::Receiver(receiver, is_of_std) = self.fact(candidates.receiver) else {
            unreachable!("the slot describes the receiver");
        };
        let (depth, owner) = outline(callee.owner);
        if is_of_std && callee.home == Home::Trait && candidates.of_std.iter().any(|ty| ty == owner)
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
        let wins = |candidate: &&ShadowingCandidate| {
            turn(receiver, (candidate.depth, &candidate.ty)).is_some_and(|turn| Some(turn) < own)
        };
        match candidates.of_traits.iter().find(wins) {
            Some(ShadowingCandidate { of_trait, .. }) => Err(self.error(format!(
                "the host may call `{of_trait}::{name}` here, which is not marked `#[device]`; \
                 mark that trait, or call the other `{name}` by its path"
            ))),
            None => Ok(()),
        }
    }
}
