//! Which struct or variant a path in a constructor or a pattern means.
//!
//! `E::B` is the variant `B`, but a `use` may have given the name `B` alone to any other. So such a path
//! passes through its slot: as a function, whose name tells, or else as a pattern, which the host tries on
//! a sample of each variant.

use std::any::type_name;
use std::marker::PhantomData;

use super::{Fact, Known, Slot, conjure, dead};
use crate::lower::constructor_path;
use crate::types::Shaped;

/// What a constructor makes. `W` says which variant, unless the spelling does.
pub struct Constructed<T, W>(PhantomData<(T, W)>);

impl<T: Shaped> Known for Constructed<T, ()> {
    const FACT: Fact = Fact::Shape(T::SHAPE, None);
}

impl<T> Slot<Constructed<T, ()>> {
    /// A struct or a variant that is named through its type.
    pub fn constructed(self, value: T) -> T
    where
        T: Shaped,
    {
        value
    }
}

/// The variant that the function `F` makes.
pub struct MadeBy<F>(PhantomData<F>);

impl<T: Shaped, F> Known for Constructed<T, MadeBy<F>> {
    const FACT: Fact = Fact::Shape(
        T::SHAPE,
        Some(|| {
            let (name, variants) = (constructor_path(type_name::<F>()).1, T::SHAPE.variants);
            Vec::from_iter(variants.iter().position(|variant| variant.name == name))
        }),
    );
}

/// A function from `Fields` to `T`.
pub trait Makes<T, Fields> {}

macro_rules! makers {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F: Fn($($first, $($rest),*)?) -> T, T, $($first, $($rest),*)?> Makes<T, ($($first, $($rest,)*)?)> for F {}

        $(makers!($($rest)*);)?
    };
}

makers!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23);

impl<T, F> Slot<Constructed<T, MadeBy<F>>> {
    /// A tuple struct or variant, and the function that makes it.
    pub fn made_by<Fields>(self, value: T, _: F) -> T
    where
        T: Shaped,
        F: Makes<T, Fields>,
    {
        value
    }
}

/// The variant for which the closure `F` gives `true`.
pub struct MatchedBy<F>(PhantomData<F>);

impl<T: Shaped, F: Copy + Fn(&T) -> bool> Known for Constructed<T, MatchedBy<F>> {
    const FACT: Fact = Fact::Shape(T::SHAPE, Some(|| variants_matching(conjure::<F>())));
}

/// The variant whose sample `matches`, or else all those that have no sample.
fn variants_matching<T: Shaped>(matches: impl Fn(&T) -> bool) -> Vec<usize> {
    let mut untried = Vec::new();
    for position in 0..T::SHAPE.variants.len() {
        match T::sample(position) {
            Some(sample) if matches(&sample) => return vec![position],
            Some(_) => {}
            None => untried.push(position),
        }
    }
    untried
}

impl<T, F> Slot<Constructed<T, MatchedBy<F>>> {
    /// Any other struct or variant, and a closure that matches it.
    pub fn matched_by(self, value: T, _: F) -> T
    where
        T: Shaped,
        F: Fn(&T) -> bool,
    {
        value
    }
}

/// Looks through the references that a pattern looks through.
pub trait Matched: Sized {
    /// The struct or the enum at their end.
    fn __matched(&self) -> Self {
        dead()
    }
}

impl<T: Shaped> Matched for T {}
