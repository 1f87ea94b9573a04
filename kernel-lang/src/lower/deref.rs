//! A type's own `Deref`.
//!
//! A tree does not show where rustc calls it. So a reference goes on leading to the outer value, and
//! whatever uses it finds by the type that it needs how often to call `deref`.

use super::type_names::{array_len, split};
use super::{Fact, Flow, Lowering, Place, Stop, Val};
use crate::types::{PrivateField, TypeShape};

/// A type's `deref`, if a kernel can use it.
fn deref_of(shape: &TypeShape) -> Option<Fact> {
    shape.deref?().downcast().ok().map(|fact| *fact)
}

impl Lowering<'_> {
    /// Follows references until `depth` are left, on the way to a value of the type `name`.
    pub(crate) fn peel_to(&mut self, place: Place, depth: usize, name: &str) -> Flow<Place> {
        self.peel_past(place, depth, name, &|_, _| Ok(()))
    }

    /// As [`peel_to`](Self::peel_to). `pass` may refuse each type whose `deref` is called.
    pub(super) fn peel_past(
        &mut self,
        place: Place,
        depth: usize,
        name: &str,
        pass: &dyn Fn(&Self, &TypeShape) -> Flow<()>,
    ) -> Flow<Place> {
        let place = self.follow(place, depth)?;
        match self.shape_at(&place)? {
            Some(shape) if split(name).1 != shape.name => {
                pass(self, shape)?;
                let target = self.own_deref(place, shape)?;
                self.peel_past(target, depth, name, pass)
            }
            _ if depth == 0
                && let Some(len) = array_len(name) =>
            {
                self.sized(&place, len)
            }
            _ => Ok(place),
        }
    }

    /// `*operand`, whose type is `depth` references to `name`.
    pub(super) fn explicit_deref(
        &mut self,
        operand: Place,
        depth: usize,
        name: &str,
    ) -> Flow<Place> {
        if depth == 0
            && let Some(shape) = self.shape_at(&operand)?
        {
            return self.own_deref(operand, shape);
        }
        let target = self.deref(&operand)?;
        self.peel_to(target, depth.saturating_sub(1), name)
    }

    /// Follows all references and `Deref`s, on the way to a number, a sequence or a view.
    pub(super) fn through_derefs(&mut self, place: Place) -> Flow<Place> {
        let place = self.follow(place, 0)?;
        match self.shape_at(&place)? {
            Some(shape) if shape.derefs => {
                let target = self.own_deref(place, shape)?;
                self.through_derefs(target)
            }
            _ => Ok(place),
        }
    }

    /// Follows `Deref`s to the struct whose field `name` the current module can see.
    pub(super) fn holder_of_field(&mut self, place: Place, name: &str) -> Flow<Place> {
        let module = self.frame().text.module;
        let is_hidden = |field: &PrivateField| field.name == name && !field.is_visible_in(module);
        let lacks_it = |shape: &&TypeShape| {
            shape.is_enum
                || shape.variants[0].position(name).is_none()
                || shape.private.iter().any(is_hidden)
        };
        let Some(shape) = self.shape_at(&place)?.filter(lacks_it) else {
            return Ok(place);
        };
        if shape.private.iter().any(is_hidden) && deref_of(shape).is_none() {
            return Err(self.error(format!(
                "the field `{name}` of `{}` is private here, so this reaches another through its \
                 `Deref`; mark that impl `#[device]`",
                shape.name
            )));
        }
        let target = self.own_deref(place, shape)?;
        let target = self.follow(target, 0)?;
        self.holder_of_field(target, name)
    }

    /// What the `deref` of the value in `place` leads to.
    pub(super) fn own_deref(&mut self, place: Place, shape: &TypeShape) -> Flow<Place> {
        let fact = deref_of(shape).ok_or_else(|| self.unusable_deref(shape))?;
        let target = self.call_fact(fact, vec![Val::reference(place)])?;
        self.deref(&Place::Value(target))
    }

    fn unusable_deref(&self, shape: &TypeShape) -> Stop {
        self.error(format!(
            "a kernel cannot use the `Deref` of `{}`; mark its impl `#[device]`, and that of \
             `DerefMut`, whose body must be the same but for `mut`",
            shape.name
        ))
    }

    /// Tells a part of a sequence that it is an array of `len`, which a variable may have lost.
    fn sized(&mut self, place: &Place, len: usize) -> Flow<Place> {
        self.map_options(place, &mut |cx, place| {
            let mut place = place.clone();
            if let Place::Slice { len: known, .. } = &mut place {
                *known = cx.usize(len);
            }
            Ok(place)
        })
    }

    /// Refuses the target of a reference whose type is not known, if that may have been coerced.
    pub(super) fn refuse_coercible(&mut self, target: &Place) -> Flow<()> {
        match self.shape_at(target)? {
            Some(shape) if shape.derefs => Err(self.error(format!(
                "`{}` has a `Deref`, so a kernel cannot tell what this reference to one means; write `*` before it",
                shape.name
            ))),
            _ => Ok(()),
        }
    }
}
