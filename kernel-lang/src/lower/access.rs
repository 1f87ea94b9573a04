//! Reading, writing and borrowing places, and reaching their fields.

use std::rc::Rc;

use lanefold_ir::{CompareOp, MemoryId, Scalar, Value};

use super::storage::Content;
use super::value::{Address, RecordKind, StorageRegion};
use super::{Flow, Lowering, Place, UNREACHABLE, Val};
use crate::types::{LayoutKind, TypeShape};

/// What a place holds, as far as patterns and fields need to know.
#[derive(Clone)]
pub(crate) enum Structure {
    Scalar,
    /// The form, and the number of fields.
    Record(RecordKind, usize),
    Enum(&'static TypeShape),
    /// An array, a slice or a view.
    Sequence,
    Ref,
}

type Visit<'v, 'f, T> = &'v mut dyn FnMut(&mut Lowering<'f>, &Place) -> Flow<T>;

impl<'f> Lowering<'f> {
    /// Runs `visit` on the place, under a branch for each option if it is chosen at run time.
    pub(super) fn each_option(&mut self, place: &Place, visit: Visit<'_, 'f, Val>) -> Flow<Val> {
        match place {
            Place::Choice(selector, options) => self.choose(*selector, 0, options, visit),
            _ => visit(self, place),
        }
    }

    fn choose(
        &mut self,
        selector: Value,
        first: usize,
        options: &[Place],
        visit: Visit<'_, 'f, Val>,
    ) -> Flow<Val> {
        if let [only] = options {
            return self.each_option(only, visit);
        }
        let (low, high) = options.split_at(options.len() / 2);
        let middle = first + low.len();
        let is_low = self.compare_with(CompareOp::Lt, selector, middle as u64);
        self.fork(is_low, |cx, is_low| match is_low {
            true => cx.choose(selector, first, low, visit),
            false => cx.choose(selector, middle, high, visit),
        })
    }

    /// Projects each option of a place. `project` must have no effect, as it runs for them all. An
    /// option that it finds unreachable cannot be the selected one.
    pub(super) fn map_options(
        &mut self,
        place: &Place,
        project: Visit<'_, 'f, Place>,
    ) -> Flow<Place> {
        let Place::Choice(selector, options) = place else {
            return project(self, place);
        };
        let mut projected = Vec::new();
        for option in options.iter() {
            projected.push(reachable(self.map_options(option, project))?);
        }
        let any = projected
            .iter()
            .flatten()
            .next()
            .ok_or(UNREACHABLE)?
            .clone();
        let or_any = |option: Option<Place>| option.unwrap_or_else(|| any.clone());
        Ok(Place::Choice(
            *selector,
            projected.into_iter().map(or_any).collect(),
        ))
    }

    pub(crate) fn read(&mut self, place: &Place) -> Flow<Val> {
        match place {
            Place::Value(value) => Ok(value.clone()),
            Place::At(address) => match address.region {
                StorageRegion::Node(node) => self.read_node(node, address.index),
                StorageRegion::Buffer(..) | StorageRegion::Argument(..) => {
                    self.read_buffer(*address)
                }
            },
            Place::Choice(..) => self.each_option(place, &mut Self::read),
            // `rest @ ..` in an array's pattern is an array too.
            Place::Slice { len, .. } if let Some(len) = self.known_bits(*len) => {
                self.read_array(place, len as usize)
            }
            Place::Slice { .. } | Place::Regrouped(..) | Place::View(..) => {
                Err(self.unexpected("a value with a size"))
            }
        }
    }

    pub(crate) fn write(&mut self, place: &Place, value: &Val) -> Flow<()> {
        match place {
            Place::At(address) => match address.region {
                StorageRegion::Node(node) => self.write_mirrored(*address, node, value),
                StorageRegion::Buffer(..) | StorageRegion::Argument(..) => {
                    self.write_buffer(*address, value)
                }
            },
            Place::Choice(..) => {
                let mut write =
                    |cx: &mut Self, place: &Place| cx.write(place, value).map(|()| Val::unit());
                self.each_option(place, &mut write).map(drop)
            }
            Place::Slice { len, .. } if let Some(len) = self.known_bits(*len) => {
                self.write_array(place, len as usize, value)
            }
            _ => Err(self.error("this writes to a temporary; bind it with `let mut` first")),
        }
    }

    pub(crate) fn read_scalar(&mut self, place: &Place) -> Flow<Value> {
        let value = self.read(place)?;
        self.scalar(&value)
    }

    /// A place for a value that will not change.
    pub(super) fn settle(&mut self, name: &str, value: Val) -> Flow<Place> {
        if !value.has_long_array() {
            return Ok(Place::of(value));
        }
        if let Some(datum) = self.datum_of(&value) {
            return Ok(Place::of(self.emit(&datum)));
        }
        let node = self.node(name);
        self.write_node(node, None, &value)?;
        self.result(node).map(Place::of)
    }

    /// Whether `place` is a value, a table, a read-only buffer or a part of one, which nothing may write to.
    fn is_fixed(&mut self, place: &Place) -> bool {
        match place {
            Place::Value(_) => true,
            Place::At(Address {
                region: StorageRegion::Node(node),
                ..
            }) => self.storage.look(*node).frozen,
            Place::At(Address {
                region: StorageRegion::Buffer(memory, _),
                ..
            }) => self.is_read_only(*memory),
            Place::Slice { of, len, .. } => self.known(*len).is_some() && self.is_fixed(of),
            Place::Regrouped(of, _) => self.is_fixed(of),
            _ => false,
        }
    }

    /// `&place` or `&mut place`.
    pub(crate) fn borrow(&mut self, place: Place, mutable: bool) -> Flow<Val> {
        Ok(Val::reference(match place {
            // `ref mut` may borrow a part of a temporary, which other values may share.
            _ if mutable && self.is_fixed(&place) => {
                let value = self.read(&place)?;
                self.variable("", &value)?
            }
            Place::Value(value) => self.settle("", value)?,
            // A coercion may read the inner reference now, and its variable may change later.
            _ if !mutable && self.depth_of(&place)? > 0 => Place::Value(self.read(&place)?),
            _ => place,
        }))
    }

    /// What the reference in `place` refers to.
    pub(crate) fn deref(&mut self, place: &Place) -> Flow<Place> {
        match self.read(place)? {
            Val::Ref(target) => Ok(Rc::unwrap_or_clone(target)),
            _ => Err(self.unexpected("a reference")),
        }
    }

    /// Follows references until `depth` of them are left.
    pub(crate) fn peel(&mut self, place: Place, depth: usize) -> Flow<Place> {
        if self.depth_of(&place)? <= depth {
            return Ok(place);
        }
        let target = self.follow(place, depth)?;
        self.refuse_coercible(&target).map(|()| target)
    }

    /// As [`peel`](Self::peel), for a caller that checks what it finds.
    pub(super) fn follow(&mut self, mut place: Place, depth: usize) -> Flow<Place> {
        while self.depth_of(&place)? > depth {
            if let Place::Choice(..) = place {
                let mut peel = |cx: &mut Self, option: &Place| {
                    cx.follow(option.clone(), depth).map(Val::reference)
                };
                let peeled = self.each_option(&place, &mut peel)?;
                return self.deref(&Place::Value(peeled));
            }
            place = self.deref(&place)?;
            if self.has_option_below(&place, depth)? {
                // Only some branches were coerced. The others keep the reference just followed.
                let mut keep = |cx: &mut Self, option: &Place| {
                    Ok(Val::reference(match cx.depth_of(option)? < depth {
                        true => Place::Value(Val::reference(option.clone())),
                        false => option.clone(),
                    }))
                };
                let kept = self.each_option(&place, &mut keep)?;
                place = self.deref(&Place::Value(kept))?;
            }
        }
        Ok(place)
    }

    /// Whether `place` may hold fewer than `depth` references.
    fn has_option_below(&mut self, place: &Place, depth: usize) -> Flow<bool> {
        match place {
            Place::Choice(_, options) => (options.iter()).try_fold(false, |any, option| {
                Ok(any || self.has_option_below(option, depth)?)
            }),
            _ => Ok(self.depth_of(place)? < depth),
        }
    }

    /// The place at the end of all the references that `value` starts.
    pub(crate) fn target(&mut self, value: &Val) -> Flow<Place> {
        self.peel(Place::of(value.clone()), 0)
    }

    pub(crate) fn outline(&mut self, place: &Place) -> Flow<Structure> {
        Ok(match place {
            Place::Value(Val::Scalar(_)) => Structure::Scalar,
            Place::Value(Val::Record(form, fields)) => {
                Structure::Record(form.clone(), fields.len())
            }
            Place::Value(Val::Enum(shape, ..)) => Structure::Enum(shape),
            Place::Value(Val::Ref(_)) => Structure::Ref,
            Place::Value(_) | Place::Slice { .. } | Place::Regrouped(..) | Place::View(..) => {
                Structure::Sequence
            }
            Place::Choice(_, options) => return self.outline(&options[0]),
            Place::At(address) => match address.region {
                StorageRegion::Node(node) => match &self.storage.look(node).content {
                    Content::Empty => return Err(UNREACHABLE),
                    Content::Var(_) | Content::Memory(..) => Structure::Scalar,
                    Content::Record(form, fields) => Structure::Record(form.clone(), fields.len()),
                    Content::Array(..) => Structure::Sequence,
                    Content::Enum { shape, .. } => Structure::Enum(shape),
                    Content::Ref(..) => Structure::Ref,
                },
                StorageRegion::Buffer(_, ty) => match ty.kind {
                    LayoutKind::Scalar(_) => Structure::Scalar,
                    LayoutKind::Array(..) => Structure::Sequence,
                    LayoutKind::Tuple(fields) => Structure::Record(RecordKind::Tuple, fields.len()),
                    LayoutKind::Struct(shape, fields) => {
                        Structure::Record(RecordKind::Struct(shape), fields.len())
                    }
                    LayoutKind::Enum { shape, .. } => Structure::Enum(shape),
                },
                StorageRegion::Argument(..) => Structure::Sequence,
            },
        })
    }

    /// A field of a record, or of one variant of an enum. It is unreachable if the enum is never
    /// that variant.
    pub(crate) fn project(&mut self, place: &Place, variant: usize, field: usize) -> Flow<Place> {
        self.map_options(place, &mut |cx, place| match place {
            Place::Value(Val::Record(_, fields)) => Ok(Place::of(fields[field].clone())),
            Place::Value(Val::Enum(_, _, variants)) => {
                let fields = variants[variant].as_ref().ok_or(UNREACHABLE)?;
                Ok(Place::of(fields[field].clone()))
            }
            Place::At(address) => {
                let StorageRegion::Node(node) = address.region else {
                    return cx.buffer_field(*address, variant, field).map(Place::At);
                };
                let child = match &cx.storage.look(node).content {
                    Content::Record(_, fields) => fields[field],
                    Content::Enum { variants, .. } => {
                        variants[variant].as_ref().ok_or(UNREACHABLE)?[field]
                    }
                    _ => return Err(UNREACHABLE),
                };
                Ok(Place::At(Address::of(child, address.index)))
            }
            _ => Err(cx.unexpected("a struct")),
        })
    }

    /// The field at `position` of the struct or tuple that `value` is or refers to.
    pub(crate) fn field(&mut self, value: &Val, position: usize) -> Flow<Val> {
        let place = self.target(value)?;
        let field = self.project(&place, 0, position)?;
        self.read(&field)
    }

    /// A field of the struct or the tuple in `place`.
    pub(super) fn named_field(&mut self, place: Place, name: &str) -> Flow<Place> {
        let position = match self.outline(&place)? {
            Structure::Record(RecordKind::Tuple, _) => name.parse().ok(),
            Structure::Record(RecordKind::Struct(shape), _) => shape.variants[0].position(name),
            _ => None,
        };
        let missing = || self.unexpected(&format!("a struct with the field `{name}`"));
        self.project(&place, 0, position.ok_or_else(missing)?)
    }

    /// The position of an enum's variant.
    pub(crate) fn tag(&mut self, place: &Place) -> Flow<Value> {
        let tag = self.each_option(place, &mut |cx, place| {
            Ok(Val::Scalar(match place {
                Place::Value(Val::Enum(_, tag, _)) => *tag,
                Place::At(address) => match address.region {
                    StorageRegion::Node(node) => cx.read_tag(node, address.index)?,
                    _ => cx.buffer_tag(*address)?,
                },
                _ => return Err(cx.unexpected("an enum")),
            }))
        })?;
        self.scalar(&tag)
    }

    /// A value of the variant at `position`.
    pub(crate) fn variant(
        &mut self,
        shape: &'static TypeShape,
        position: usize,
        fields: impl IntoIterator<Item = Val>,
    ) -> Val {
        if !shape.is_enum {
            return Val::record(shape, fields);
        }
        let mut variants = vec![None; shape.variants.len()];
        variants[position] = Some(fields.into_iter().collect());
        Val::Enum(
            shape,
            self.constant(Scalar::U32, position as u64),
            variants.into(),
        )
    }

    /// Runs `access` on the memory and the index of the scalar that `reference` refers to. If that is in no
    /// memory, `otherwise` is the error.
    pub(crate) fn with_address(
        &mut self,
        reference: &Val,
        otherwise: &str,
        mut access: impl FnMut(&mut Self, MemoryId, Value) -> Flow<Val>,
    ) -> Flow<Val> {
        let place = self.target(reference)?;
        self.each_option(&place, &mut |cx, place| {
            if let Place::At(address) = place {
                let index = address.index.unwrap_or_else(|| cx.usize(0));
                match address.region {
                    StorageRegion::Buffer(memory, _) => return access(cx, memory, index),
                    StorageRegion::Node(node) => {
                        if let Content::Memory(memory, _) = cx.storage.look(node).content {
                            return access(cx, memory, index);
                        }
                    }
                    StorageRegion::Argument(..) => {}
                }
            }
            Err(cx.error(otherwise))
        })
    }
}

/// The result, or `None` if no item can get there.
pub(super) fn reachable<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(super::Stop::Exit(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
