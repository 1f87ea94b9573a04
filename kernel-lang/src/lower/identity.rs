//! Checks that what a kernel reaches is what the host would reach.
//!
//! The copy of a body calls siblings in place of functions, and a tree shows no coercions. Code that
//! the macros never saw can make the two differ: an unmarked function that hides a marked one, or a
//! type's own `Deref` or `Clone`. The names that rustc gives to types and functions show where that happened.

use super::access::{Outline, reachable};
use super::value::Form;
use super::{Flow, Lowering, Place, Val};
use crate::quote::{Callee, Fact, Home, Receiver};
use crate::tree::FactId;
use crate::types::{Shape, Variant};

/// The crates whose methods this one has siblings for.
const COVERED: [&str; 6] = ["core", "std", "alloc", "half", "glam", "lanefold_lang"];

/// How many references a type's name starts with, and the rest of it.
pub(crate) fn references(mut name: &str) -> (usize, &str) {
    let mut count = 0;
    while let Some(rest) = name.strip_prefix('&') {
        (count, name) = (count + 1, rest.strip_prefix("mut ").unwrap_or(rest));
    }
    (count, name)
}

/// The length in the name of an array's type.
fn array_len(name: &str) -> Option<usize> {
    let inside = name.strip_prefix('[')?.strip_suffix(']')?;
    inside.rsplit_once("; ")?.1.parse().ok()
}

/// Where `pattern` last stands in `name` outside all angle brackets.
fn outermost(name: &str, pattern: &str) -> Option<usize> {
    let (bytes, mut depth): (&[u8], usize) = (name.as_bytes(), 0);
    (0..bytes.len()).rev().find(|&at| {
        match bytes[at] {
            b'>' if !bytes[..at].ends_with(b"-") => depth += 1,
            b'<' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && bytes[at..].starts_with(pattern.as_bytes())
    })
}

/// What comes before the last segment of a path, and that segment without its generic arguments.
pub(super) fn split(path: &str) -> (&str, &str) {
    let (holder, last) = match outermost(path, "::") {
        Some(at) => (&path[..at], &path[at + 2..]),
        None => ("", path),
    };
    (holder, last.split('<').next().unwrap_or(last))
}

/// The crate that declares the methods of `holder`, which is a type or `<Type as Trait>`.
fn declaring_crate(holder: &str) -> &str {
    let qualified = |rest: &str| outermost(rest.strip_suffix('>')?, " as ");
    let start = match holder.strip_prefix('<').and_then(qualified) {
        Some(at) => "<".len() + at + " as ".len(),
        None => 0,
    };
    holder[start..].split("::").next().unwrap_or("")
}

/// Whether the sibling named `sibling`, which defines `callee`, stands for the function `named`.
fn belongs(named: &str, sibling: &str, callee: &Callee) -> bool {
    if callee.receiver == Receiver::Free {
        return split(named) == split(callee.owner);
    }
    let (holder, siblings_holder) = (split(named).0, split(sibling).0);
    let is_ours =
        callee.home == Home::Library || declaring_crate(siblings_holder) == "lanefold_lang";
    holder == siblings_holder || (is_ours && COVERED.contains(&declaring_crate(holder)))
}

impl Lowering<'_> {
    /// The target of a call.
    pub(super) fn callee(&self, fact: Fact) -> Flow<fn() -> Callee> {
        match fact {
            Fact::Callee(callee) => Ok(callee),
            Fact::Paired(names, &Fact::Callee(callee)) => match names() {
                [named, sibling] if belongs(named, sibling, &callee()) => Ok(callee),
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
            unreachable!("the witness gives a type's name");
        };
        name()
    }

    pub(super) fn shape_at(&mut self, place: &Place) -> Flow<Option<&'static Shape>> {
        Ok(match reachable(self.outline(place))? {
            Some(Outline::Record(Form::Struct(shape), _) | Outline::Enum(shape)) => Some(shape),
            _ => None,
        })
    }

    /// Follows references until `depth` are left, on the way to a value of the type `name`.
    pub(crate) fn peel_to(&mut self, place: Place, depth: usize, name: &str) -> Flow<Place> {
        let place = self.follow(place, depth)?;
        match self.shape_at(&place)? {
            Some(shape) if split(name).1 != shape.name => Err(self.error(format!(
                "a kernel cannot use the `Deref` from `{}` to `{name}`; name the field instead",
                shape.name
            ))),
            _ if depth == 0
                && let Some(len) = array_len(name) =>
            {
                self.sized(&place, len)
            }
            _ => Ok(place),
        }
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

    /// Calls the constructor of `shape` whose path is `named`.
    pub(crate) fn constructor(
        &mut self,
        shape: &'static Shape,
        named: &str,
        args: &[Val],
    ) -> Flow<Val> {
        let (holder, name) = split(named.trim_end_matches("::{{constructor}}"));
        let is_named =
            |variant: &Variant| variant.name == name && variant.fields.len() == args.len();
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
                "a kernel cannot clone `{}`, which has a `Clone` of its own; \
                 write `#[derive(Clone)]` below its `#[device]`",
                shape.name
            )));
        }
        let counts = match reachable(self.outline(place))? {
            Some(Outline::Record(_, len)) => vec![len],
            Some(Outline::Enum(shape)) => {
                let len = |variant: &Variant| variant.fields.len();
                shape.variants.iter().map(len).collect()
            }
            Some(Outline::Sequence) => {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_taken_apart_outside_their_brackets() {
        let (holder, last) =
            split("<a::P<fn() -> b::Q> as core::ops::Add<<c::R as c::S>::T>>::add<d::U>");
        assert_eq!((declaring_crate(holder), last), ("core", "add"));
        assert_eq!(
            split("a::P<_>::get::Local<b::Q>"),
            ("a::P<_>::get", "Local")
        );
        assert_eq!(declaring_crate("core::f32::<impl f32>"), "core");
    }
}
