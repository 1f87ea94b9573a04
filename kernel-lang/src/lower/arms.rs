//! The arms of `match` and `if`, with their guards and chains of conditions.

use lanefold_ir::{BinaryOp, Scalar, Value};
use lanefold_tree::{Arm, Condition, Pattern};

use super::pattern::{Choice, Merged, binds, children, choice_for};
use super::{Flow, Lowering, Place, UNREACHABLE, Val};

/// The most arms that are lowered one inside another. Longer chains go on after those.
const NESTED_ARMS: usize = 12;

/// The pattern of a condition that holds, and what it is still to be bound to.
pub(super) type Pending = Option<(&'static Pattern, Place)>;

/// The first or-pattern that binds variables, given the alternatives `chosen` for others.
fn open_choice(pattern: &'static Pattern, chosen: &[Choice]) -> Option<&'static Pattern> {
    match (pattern, choice_for(pattern, chosen)) {
        (_, Some(alternative)) => open_choice(alternative, chosen),
        (Pattern::Or(_), None) => binds(pattern).then_some(pattern),
        _ => children(pattern)
            .into_iter()
            .find_map(|child| open_choice(child, chosen)),
    }
}

impl Lowering<'_> {
    pub(super) fn bind_pending(&mut self, pending: &Pending) -> Flow<()> {
        match pending {
            Some((pattern, place)) => self.bind(pattern, place),
            None => Ok(()),
        }
    }

    /// Evaluates one condition, all but its bindings.
    pub(super) fn holds(
        &mut self,
        condition: &'static Condition,
        scrutinee: Option<&Place>,
    ) -> Flow<(Value, Pending)> {
        let (pattern, place) = match condition {
            Condition::Test(test) => return Ok((self.condition(test)?, None)),
            Condition::Let(pattern, value) => (pattern, self.scrutinee(value)?),
            Condition::Matches(pattern) => {
                (pattern, scrutinee.expect("only a `match` has one").clone())
            }
        };
        Ok((self.test(pattern, &place)?, Some((pattern, place))))
    }

    /// Runs the first arm whose conditions hold. With a scrutinee, one always does.
    pub(super) fn arms(&mut self, scrutinee: Option<&Place>, arms: &'static [Arm]) -> Flow<Val> {
        let last = |cx: &mut Self, arms: &'static [Arm]| match (arms, scrutinee) {
            ([], None) => Ok(Val::unit()),
            ([], Some(_)) => Err(UNREACHABLE),
            ([arm, ..], _) => {
                if let ([Condition::Matches(pattern), ..], Some(place)) =
                    (&arm.conditions[..], scrutinee)
                {
                    cx.bind(pattern, place)?;
                }
                cx.expr(&arm.body)
            }
        };
        let needs_no_test = |arm: &Arm| arm.conditions.len() == usize::from(scrutinee.is_some());
        let (tested, rest) =
            arms.split_at(arms.len() - usize::from(arms.last().is_some_and(needs_no_test)));
        if tested.len() <= NESTED_ARMS {
            return self.chain(scrutinee, tested, &mut |cx| last(cx, rest));
        }
        let result = self.node("");
        let no = Val::Scalar(self.bool(false));
        let yes = Val::Scalar(self.bool(true));
        let open = self.variable("", &yes)?;
        for chunk in tested.chunks(NESTED_ARMS) {
            let is_open = self.read_scalar(&open)?;
            self.when(is_open, |cx| {
                cx.write(&open, &no)?;
                cx.scope(|cx, skip| {
                    let value = cx.chain(scrutinee, chunk, &mut |cx| {
                        cx.write(&open, &yes)?;
                        cx.leave(skip, &Val::unit())
                    })?;
                    cx.write_node(result, None, &value).map(|()| Val::unit())
                })
                .map(drop)
            })?;
        }
        let is_open = self.read_scalar(&open)?;
        self.when(is_open, |cx| {
            let value = last(cx, rest)?;
            cx.write_node(result, None, &value)
        })?;
        self.result(result)
    }

    fn chain(
        &mut self,
        scrutinee: Option<&Place>,
        arms: &'static [Arm],
        otherwise: &mut dyn FnMut(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let [arm, rest @ ..] = arms else {
            return otherwise(self);
        };
        let mut merged = Merged::default();
        let (holds, pending) = match &arm.conditions[..] {
            [only] => self.holds(only, scrutinee)?,
            all => (self.all_hold(all, scrutinee, &mut merged)?, None),
        };
        let then = |cx: &mut Self| {
            cx.bind_pending(&pending)?;
            merged.drain(cx, &mut Self::define)?;
            cx.expr(&arm.body)
        };
        self.branch(holds, then, |cx| cx.chain(scrutinee, rest, otherwise))
    }

    /// Whether all of `conditions` hold. If so, their variables are in `merged`.
    fn all_hold(
        &mut self,
        conditions: &'static [Condition],
        scrutinee: Option<&Place>,
        merged: &mut Merged,
    ) -> Flow<Value> {
        let [first, rest @ ..] = conditions else {
            return Ok(self.bool(true));
        };
        let (pattern, place) = match (first, scrutinee) {
            (Condition::Matches(pattern), Some(place)) => {
                return self.guarded(pattern, place, &mut Vec::new(), rest, merged);
            }
            _ => match self.holds(first, scrutinee)? {
                (holds, None) => {
                    return self.and_then(holds, |cx| cx.all_hold(rest, None, merged));
                }
                (_, Some(pending)) => pending,
            },
        };
        self.attempt(pattern, &place, &[], rest, merged)
    }

    /// Tries the guard with each way in which the pattern's alternatives can bind, as Rust does.
    fn guarded(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        chosen: &mut Vec<Choice>,
        guard: &'static [Condition],
        merged: &mut Merged,
    ) -> Flow<Value> {
        let Some(or) = open_choice(pattern, chosen) else {
            return self.attempt(pattern, place, chosen, guard, merged);
        };
        let mut any = self.constant(Scalar::Bool, 0);
        for alternative in children(or) {
            chosen.push((or, alternative));
            let none = self.not(any);
            let this =
                self.and_then(none, |cx| cx.guarded(pattern, place, chosen, guard, merged))?;
            any = self.binary(BinaryOp::Or, any, this);
            chosen.pop();
        }
        Ok(any)
    }

    fn attempt(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        chosen: &[Choice],
        rest: &'static [Condition],
        merged: &mut Merged,
    ) -> Flow<Value> {
        let matches = self.test_chosen(pattern, place, chosen)?;
        self.and_then(matches, |cx| {
            let mut bound = Vec::new();
            cx.bind_chosen(pattern, place, chosen, &mut |cx, local, value| {
                bound.push(local);
                cx.define(local, value)
            })?;
            let holds = cx.all_hold(rest, None, merged)?;
            for local in bound {
                let value = cx.read(&cx.local(local)?)?;
                merged.put(cx, local, &value)?;
            }
            Ok(holds)
        })
    }
}
