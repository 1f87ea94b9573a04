//! Patterns.
//!
//! A pattern is lowered in two steps: a test that gives a `bool`, and then its bindings.

use std::sync::Arc;

use lanefold_ir::{BinaryOp, CompareOp, Value};
use lanefold_tree::{BindingMode, Literal, LocalId, Pattern, PatternValue};

use super::access::{Structure, reachable};
use super::storage::NodeId;
use super::type_names::references;
use super::value::{Address, RecordKind};
use super::{Fact, Flow, Lowering, Place, UNREACHABLE, Val};
use crate::types::VariantShape;

/// The variant that a pattern names, and the pattern for each field that it mentions.
type Fields = (Option<usize>, Vec<(usize, &'static Pattern)>);

/// A part of the scrutinee, and whether a reference was followed to reach it.
#[derive(Clone)]
struct PatternPart {
    place: Place,
    by_reference: bool,
}

/// What to do with the value of each variable that a pattern binds.
pub(super) type Sink<'s, 'f> = &'s mut dyn FnMut(&mut Lowering<'f>, LocalId, Val) -> Flow<()>;

fn is_rest(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind(_, _, inner) => is_rest(inner),
        pattern => matches!(pattern, Pattern::Rest),
    }
}

pub(super) fn children(pattern: &'static Pattern) -> Vec<&'static Pattern> {
    match pattern {
        Pattern::Wild | Pattern::Rest | Pattern::Equal(_) | Pattern::Range(..) => Vec::new(),
        Pattern::Bind(_, _, inner) | Pattern::Reference(inner) => vec![inner],
        Pattern::Tuple(parts)
        | Pattern::Slice(parts)
        | Pattern::TupleStruct(_, parts)
        | Pattern::Or(parts) => parts.iter().collect(),
        Pattern::Struct(_, fields, _) => fields.iter().map(|(_, field)| field).collect(),
    }
}

pub(super) fn binds(pattern: &'static Pattern) -> bool {
    matches!(pattern, Pattern::Bind(..)) || children(pattern).into_iter().any(binds)
}

/// An or-pattern, and the alternative that stands for it.
pub(super) type Choice = (&'static Pattern, &'static Pattern);

pub(super) fn choice_for(pattern: &Pattern, chosen: &[Choice]) -> Option<&'static Pattern> {
    let is = |(or, _): &&Choice| std::ptr::eq(*or, pattern);
    chosen.iter().find(is).map(|&(_, alternative)| alternative)
}

/// Pairs patterns, one of which may be `..`, with positions among `len`.
fn positions(patterns: &'static [Pattern], len: usize) -> Vec<(usize, &'static Pattern)> {
    let rest = patterns.iter().position(is_rest).unwrap_or(patterns.len());
    let place = |(at, pattern): (usize, &'static Pattern)| match at.cmp(&rest) {
        std::cmp::Ordering::Less => Some((at, pattern)),
        std::cmp::Ordering::Equal => None,
        std::cmp::Ordering::Greater => Some((len + at - patterns.len(), pattern)),
    };
    patterns.iter().enumerate().filter_map(place).collect()
}

impl<'f> Lowering<'f> {
    pub(super) fn local(&self, local: LocalId) -> Flow<Place> {
        self.frame().locals.get(&local).cloned().ok_or(UNREACHABLE)
    }

    pub(super) fn define(&mut self, id: LocalId, mut value: Val) -> Flow<()> {
        let local = &self.frame().text.body().locals[id];
        if let Some(ty) = local.ty {
            let (depth, name) = references(self.type_name(ty));
            let place = self.peel_to(Place::of(value), depth, name)?;
            value = self.read(&place)?;
        }
        if let Val::Scalar(value) = value {
            self.b.function[value]
                .name
                .get_or_insert_with(|| Arc::from(local.name.as_str()));
        }
        self.name_shared(&value, &local.name);
        let place = match local.mutable {
            true => self.variable(&local.name, &value)?,
            false => self.settle(&local.name, value)?,
        };
        self.frame_mut().locals.insert(id, place);
        Ok(())
    }

    pub(crate) fn is_variant(&mut self, place: &Place, position: usize) -> Flow<Value> {
        let tag = self.tag(place)?;
        Ok(self.compare_with(CompareOp::Eq, tag, position as u64))
    }

    fn fields(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Fields> {
        let shape = match (self.outline(place)?, pattern) {
            (Structure::Record(RecordKind::Tuple, len), Pattern::Tuple(parts)) => {
                return Ok((None, positions(parts, len)));
            }
            (Structure::Record(RecordKind::Struct(shape), _) | Structure::Enum(shape), _) => shape,
            _ => return Err(self.unexpected("a struct, an enum or a tuple")),
        };
        let (position, fields) = match pattern {
            Pattern::TupleStruct(path, parts) => {
                let fits = |variant: &VariantShape| match parts.iter().any(is_rest) {
                    true => variant.fields.len() + 1 >= parts.len(),
                    false => variant.fields.len() == parts.len(),
                };
                let position = self.find_variant(shape, &path.name, path.fact, fits)?;
                (
                    position,
                    positions(parts, shape.variants[position].fields.len()),
                )
            }
            Pattern::Struct(path, fields, rest) => {
                let found = |variant: &VariantShape| {
                    let find = |(name, field): &'static (String, Pattern)| {
                        Some((variant.position(name)?, field))
                    };
                    let complete = *rest || variant.fields.len() == fields.len();
                    fields
                        .iter()
                        .map(find)
                        .collect::<Option<Vec<_>>>()
                        .filter(|_| complete)
                };
                let position = self.find_variant(shape, &path.name, path.fact, |variant| {
                    found(variant).is_some()
                })?;
                (
                    position,
                    found(&shape.variants[position]).unwrap_or_default(),
                )
            }
            _ => return Err(self.unexpected("a tuple")),
        };
        Ok((shape.is_enum.then_some(position), fields))
    }

    /// What `inner` is matched against in the pattern `&inner`. A variable checks its own type.
    fn referent(&mut self, inner: &Pattern, place: &Place) -> Flow<Place> {
        let target = self.deref(place)?;
        if !matches!(inner, Pattern::Bind(..) | Pattern::Wild) {
            self.refuse_coercible(&target)?;
        }
        Ok(target)
    }

    /// What the pattern at `at` in a slice pattern stands for, if the slice is long enough.
    fn slice_part(&mut self, parts: &[Pattern], at: usize, place: &Place) -> Flow<Place> {
        let rest = parts.iter().position(is_rest).unwrap_or(parts.len());
        let from_start = self.usize(at);
        if at < rest {
            return self.element(place, from_start);
        }
        let len = self.len(place)?;
        if at > rest {
            let index = self.binary_with(BinaryOp::Sub, len, (parts.len() - at) as u64);
            return self.element(place, index);
        }
        let len = self.binary_with(BinaryOp::Sub, len, parts.len() as u64 - 1);
        self.subslice(place, from_start, len)
    }

    /// Whether `pattern` matches what `place` holds.
    pub(super) fn test(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<Value> {
        self.test_chosen(pattern, place, &[])
    }

    pub(super) fn test_chosen(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        chosen: &[Choice],
    ) -> Flow<Value> {
        match pattern {
            Pattern::Wild | Pattern::Rest => Ok(self.bool(true)),
            Pattern::Bind(_, _, inner) => self.test_chosen(inner, place, chosen),
            Pattern::Reference(inner) => {
                let target = self.referent(inner, place)?;
                self.test_chosen(inner, &target, chosen)
            }
            Pattern::Or(alternatives) => {
                if let Some(alternative) = choice_for(pattern, chosen) {
                    return self.test_chosen(alternative, place, chosen);
                }
                let mut any = self.bool(false);
                for alternative in alternatives {
                    let matches = self.test_chosen(alternative, place, chosen)?;
                    any = self.binary(BinaryOp::Or, any, matches);
                }
                Ok(any)
            }
            Pattern::Equal(bound) => self.test_bound(CompareOp::Eq, place, Some(bound)),
            Pattern::Range(start, end, inclusive) => {
                let below = if *inclusive {
                    CompareOp::Le
                } else {
                    CompareOp::Lt
                };
                let above = self.test_bound(CompareOp::Ge, place, start.as_ref())?;
                let below = self.test_bound(below, place, end.as_ref())?;
                Ok(self.binary(BinaryOp::And, above, below))
            }
            Pattern::Slice(parts) => {
                let place = self.through_derefs(place.clone())?;
                let (len, rest) = (self.len(&place)?, parts.iter().any(is_rest));
                let op = if rest { CompareOp::Ge } else { CompareOp::Eq };
                let fits = self.compare_with(op, len, (parts.len() - usize::from(rest)) as u64);
                let part = |cx: &mut Self, at: usize| cx.slice_part(parts, at, &place);
                self.test_parts(fits, parts.iter().enumerate().collect(), part, chosen)
            }
            Pattern::Tuple(_) | Pattern::TupleStruct(..) | Pattern::Struct(..) => {
                let place = self.peel(place.clone(), 0)?;
                let (variant, fields) = self.fields(pattern, &place)?;
                let is = match variant {
                    Some(variant) => self.is_variant(&place, variant)?,
                    None => self.bool(true),
                };
                let part = |cx: &mut Self, at: usize| cx.project(&place, variant.unwrap_or(0), at);
                self.test_parts(is, fields, part, chosen)
            }
        }
    }

    /// `first`, and then whether all parts match. They are not read unless `first` holds.
    fn test_parts(
        &mut self,
        first: Value,
        mut parts: Vec<(usize, &'static Pattern)>,
        mut part: impl FnMut(&mut Self, usize) -> Flow<Place>,
        chosen: &[Choice],
    ) -> Flow<Value> {
        parts.retain(|(_, pattern)| match pattern {
            Pattern::Bind(_, _, inner) => !matches!(**inner, Pattern::Wild | Pattern::Rest),
            pattern => !matches!(pattern, Pattern::Wild | Pattern::Rest),
        });
        if parts.is_empty() {
            return Ok(first);
        }
        self.and_then(first, |cx| {
            let mut all = cx.bool(true);
            for (at, pattern) in parts {
                let Some(place) = reachable(part(cx, at))? else {
                    return Ok(cx.bool(false));
                };
                let matches = cx.test_chosen(pattern, &place, chosen)?;
                all = cx.binary(BinaryOp::And, all, matches);
            }
            Ok(all)
        })
    }

    fn test_bound(
        &mut self,
        op: CompareOp,
        place: &Place,
        bound: Option<&'static PatternValue>,
    ) -> Flow<Value> {
        match bound {
            None => Ok(self.bool(true)),
            Some(&PatternValue::Literal(Literal::Int(bound)))
                if let Some(wide) = self.wide_at(place)? =>
            {
                let bound = Place::of(self.wide_constant(wide.is_signed, bound));
                self.comparison(op, Fact::Builtin, place, &bound)
            }
            Some(PatternValue::Literal(literal)) => {
                let found = self.read_scalar(place)?;
                let bound = self.literal_as(literal, self.b.scalar(found));
                let bound = self.scalar(&bound)?;
                Ok(self.compare(op, found, bound))
            }
            Some(PatternValue::Constant(fact)) => {
                let bound = Place::of(self.named_constant(*fact)?);
                self.comparison(op, Fact::Builtin, place, &bound)
            }
        }
    }

    /// Binds the variables of a pattern that matches.
    pub(super) fn bind(&mut self, pattern: &'static Pattern, place: &Place) -> Flow<()> {
        self.bind_chosen(pattern, place, &[], &mut Self::define)
    }

    pub(super) fn bind_chosen(
        &mut self,
        pattern: &'static Pattern,
        place: &Place,
        chosen: &[Choice],
        sink: Sink<'_, 'f>,
    ) -> Flow<()> {
        let part = PatternPart {
            place: place.clone(),
            by_reference: false,
        };
        self.bind_part(pattern, part, chosen, sink)
    }

    fn bind_part(
        &mut self,
        pattern: &'static Pattern,
        part: PatternPart,
        chosen: &[Choice],
        sink: Sink<'_, 'f>,
    ) -> Flow<()> {
        match pattern {
            Pattern::Bind(local, binding, inner) => {
                let place = part.place.clone();
                let value = match binding {
                    BindingMode::Ref => self.borrow(place, false)?,
                    BindingMode::RefMut => self.borrow(place, true)?,
                    // A `mut` binding takes the value, in the editions that allow it here.
                    _ if part.by_reference && !self.frame().text.body().locals[*local].mutable => {
                        Val::reference(place)
                    }
                    _ => self.read(&place)?,
                };
                sink(self, *local, value)?;
                self.bind_part(inner, part, chosen, sink)
            }
            _ if !binds(pattern) => Ok(()),
            Pattern::Reference(inner) => {
                let place = self.referent(inner, &part.place)?;
                self.bind_chosen(inner, &place, chosen, sink)
            }
            Pattern::Or(alternatives) => match choice_for(pattern, chosen) {
                Some(alternative) => self.bind_part(alternative, part, chosen, sink),
                None => {
                    let mut merged = Merged::default();
                    self.bind_first(alternatives, &part, &mut merged)?;
                    merged.drain(self, sink)
                }
            },
            _ => {
                let by_reference = part.by_reference || self.depth_of(&part.place)? > 0;
                let whole = match pattern {
                    Pattern::Slice(_) => self.through_derefs(part.place)?,
                    _ => self.peel(part.place, 0)?,
                };
                let (variant, fields) = match pattern {
                    Pattern::Slice(parts) => (None, parts.iter().enumerate().collect()),
                    _ => self.fields(pattern, &whole)?,
                };
                for (at, field) in fields.into_iter().filter(|&(_, field)| binds(field)) {
                    let place = match pattern {
                        Pattern::Slice(parts) => self.slice_part(parts, at, &whole)?,
                        _ => self.project(&whole, variant.unwrap_or(0), at)?,
                    };
                    self.bind_part(
                        field,
                        PatternPart {
                            place,
                            by_reference,
                        },
                        chosen,
                        sink,
                    )?;
                }
                Ok(())
            }
        }
    }

    /// Binds the first alternative that matches.
    fn bind_first(
        &mut self,
        alternatives: &'static [Pattern],
        part: &PatternPart,
        merged: &mut Merged,
    ) -> Flow<()> {
        let [first, rest @ ..] = alternatives else {
            return Err(UNREACHABLE);
        };
        let matches = match rest {
            [] => self.bool(true),
            _ => self.test(first, &part.place)?,
        };
        self.fork(matches, |cx, matches| {
            let mut put = |cx: &mut Self, local: LocalId, value: Val| merged.put(cx, local, &value);
            match matches {
                true => cx.bind_part(first, part.clone(), &[], &mut put)?,
                false => cx.bind_first(rest, part, merged)?,
            }
            Ok(Val::unit())
        })
        .map(drop)
    }
}

/// Variables that carry bindings out of the branches that make them.
#[derive(Default)]
pub(super) struct Merged(Vec<(LocalId, NodeId)>);

impl Merged {
    pub(super) fn put(&mut self, cx: &mut Lowering<'_>, local: LocalId, value: &Val) -> Flow<()> {
        let known = self.0.iter().find(|(id, _)| *id == local);
        let node = known.map(|&(_, node)| node).unwrap_or_else(|| {
            let node = cx.node("");
            self.0.push((local, node));
            node
        });
        cx.write(&Place::At(Address::of(node, None)), value)
    }

    pub(super) fn drain<'f>(self, cx: &mut Lowering<'f>, sink: Sink<'_, 'f>) -> Flow<()> {
        for (local, node) in self.0 {
            let value = cx.result(node)?;
            sink(cx, local, value)?;
        }
        Ok(())
    }
}
