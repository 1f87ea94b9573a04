//! Checks that what a kernel reaches is what the host would reach.
//!
//! The copy of a body calls companion functions in place of functions, and a tree shows no
//! coercions. Code that the macros never saw can make the two differ: an unmarked function that
//! hides a marked one, or a type's own `Clone`. The names that rustc gives to types and
//! functions show where that happened.

use lanefold_tree::FactId;

use super::access::{Structure, reachable};
use super::type_names::{constructor_path, declaring_crate, split};
use super::value::RecordKind;
use super::{Callee, Fact, Flow, Home, Lowering, Place, Receiver, Val};
use crate::types::{TypeShape, VariantShape};

/// The crates whose methods this one has companion functions for.
const COVERED: [&str; 8] = [
    "core",
    "std",
    "alloc",
    "half",
    "glam",
    "num_complex",
    "num_traits",
    "lanefold_lang",
];

/// Whether the companion function named `companion`, which defines `callee`, stands for the
/// function `named`.
fn belongs(named: &str, companion: &str, callee: &Callee) -> bool {
    if callee.receiver == Receiver::Free {
        return split(named) == split(callee.owner);
    }
    let (holder, companions_holder) = (split(named).0, split(companion).0);
    let is_ours =
        callee.home == Home::Library || declaring_crate(companions_holder) == "lanefold_lang";
    holder == companions_holder || (is_ours && COVERED.contains(&declaring_crate(holder)))
}

impl Lowering<'_> {
    /// The target of a call.
    pub(super) fn callee(&self, fact: Fact) -> Flow<fn() -> Callee> {
        match fact {
            Fact::Callee(callee) => Ok(callee),
            Fact::Paired(names, &Fact::Callee(callee)) => match names() {
                [named, companion] if belongs(named, companion, &callee()) => Ok(callee),
                [named, _] => Err(self.error(format!(
                    "`{named}` is not a `#[device]` function; mark it, or its `impl`, `#[device]`"
                ))),
            },
            _ => Err(self.error("this function cannot be called in a kernel")),
        }
    }

    /// The name of the type that a fact stands for.
    pub(super) fn type_name(&self, ty: FactId) -> &'static str {
        let Fact::Name(name) = self.fact(ty) else {
            unreachable!("the slot gives a type's name");
        };
        name()
    }

    pub(super) fn shape_at(&mut self, place: &Place) -> Flow<Option<&'static TypeShape>> {
        Ok(match reachable(self.outline(place))? {
            Some(Structure::Record(RecordKind::Struct(shape), _) | Structure::Enum(shape)) => {
                Some(shape)
            }
            _ => None,
        })
    }

    /// Calls the constructor of `shape` whose path is `named`.
    pub(crate) fn constructor(
        &mut self,
        shape: &'static TypeShape,
        named: &str,
        args: &[Val],
    ) -> Flow<Val> {
        let (holder, name) = constructor_path(named);
        let is_named =
            |variant: &VariantShape| variant.name == name && variant.fields.len() == args.len();
        match shape.variants.iter().position(is_named) {
            Some(position) if !shape.is_enum || split(holder).1 == shape.name => {
                Ok(self.variant(shape, position, args.iter().cloned()))
            }
            _ => Err(self.error(format!(
                "a kernel needs the name of the function `{named}` to be in lower case"
            ))),
        }
    }

    /// `clone`, of a value that holds no type with a `Clone` of its own.
    pub(crate) fn clone_of(&mut self, place: &Place) -> Flow<Val> {
        self.refuse_own_clone(place)?;
        self.read(place)
    }

    fn refuse_own_clone(&mut self, place: &Place) -> Flow<()> {
        if let Some(shape) = self.shape_at(place)?
            && !shape.clones_by_field
        {
            return Err(self.error(format!(
                "a kernel cannot clone `{}`, which may have a `Clone` of its own; \
                 write `#[device]` and below it `#[derive(Clone)]`",
                shape.name
            )));
        }
        let counts = match reachable(self.outline(place))? {
            Some(Structure::Record(_, len)) => vec![len],
            Some(Structure::Enum(shape)) => {
                let len = |variant: &VariantShape| variant.fields.len();
                shape.variants.iter().map(len).collect()
            }
            Some(Structure::Sequence) => {
                let first = self.usize(0);
                let element = reachable(self.element(place, first))?;
                return element.map_or(Ok(()), |element| self.refuse_own_clone(&element));
            }
            _ => Vec::new(),
        };
        for (variant, count) in counts.into_iter().enumerate() {
            for field in 0..count {
                if let Some(field) = reachable(self.project(place, variant, field))? {
                    self.refuse_own_clone(&field)?;
                }
            }
        }
        Ok(())
    }
}
