//! Arrays and slices: their lengths, their elements, and their bounds checks.

use std::rc::Rc;

use lanefold_ir::{BinaryOp, CompareOp, Value};

use super::storage::Content;
use super::value::{Address, RecordKind, SHORT_ARRAY, StorageRegion};
use super::{Flow, Lowering, Place, Regrouping, UNREACHABLE, Val};
use crate::types::{LayoutKind, TypeLayout};

/// The most elements that are copied one by one. More take a loop.
pub(crate) const UNROLLED: usize = 256;

const OUT_OF_BOUNDS: &str = "index out of bounds: the len is {} but the index is {}";

impl Lowering<'_> {
    /// The length of an array.
    pub(crate) fn array_len(&mut self, place: &Place) -> Option<usize> {
        match place {
            Place::Value(Val::Array(elements)) => Some(elements.len()),
            Place::Value(Val::Repeat(_, len)) => Some(*len),
            Place::At(address) => match address.region {
                StorageRegion::Node(node) => match self.storage.look(node).content {
                    Content::Array(_, len) => Some(len),
                    _ => None,
                },
                StorageRegion::Buffer(_, ty) => match ty.kind {
                    LayoutKind::Array(_, len) => Some(len),
                    _ => None,
                },
                StorageRegion::Argument(..) => None,
            },
            Place::Choice(_, options) => {
                let len = self.array_len(&options[0])?;
                let same = |option: &Place| self.array_len(option) == Some(len);
                options.iter().all(same).then_some(len)
            }
            _ => None,
        }
    }

    /// The length of an array or a slice.
    pub(crate) fn len(&mut self, place: &Place) -> Flow<Value> {
        if let Some(len) = self.array_len(place) {
            return Ok(self.usize(len));
        }
        match place {
            Place::Slice { len, .. } => Ok(*len),
            Place::Choice(..) => {
                let mut len = |cx: &mut Self, place: &Place| cx.len(place).map(Val::Scalar);
                let len = self.each_option(place, &mut len)?;
                self.scalar(&len)
            }
            _ => {
                self.outline(place)?;
                Err(self.unexpected("an array or a slice"))
            }
        }
    }

    /// The element at an index that is in bounds.
    pub(crate) fn element(&mut self, place: &Place, index: Value) -> Flow<Place> {
        self.map_options(place, &mut |cx, place| match place {
            Place::Value(Val::Repeat(element, _)) => Ok(Place::of((**element).clone())),
            Place::Value(array @ Val::Array(elements)) => match cx.known_bits(index) {
                Some(at) => Ok(Place::of(
                    elements.get(at as usize).ok_or(UNREACHABLE)?.clone(),
                )),
                None if elements.is_empty() => Err(UNREACHABLE),
                None if elements.len() <= SHORT_ARRAY => Ok(Place::Choice(
                    index,
                    elements.iter().cloned().map(Place::of).collect(),
                )),
                None => {
                    let stored = cx.settle("", array.clone())?;
                    cx.element(&stored, index)
                }
            },
            Place::Slice { of, start, .. } => {
                let index = cx.binary(BinaryOp::Add, *start, index);
                cx.element(of, index)
            }
            &Place::Regrouped(ref of, Regrouping::Chunks(size)) => {
                let (start, len) = (
                    cx.binary_with(BinaryOp::Mul, index, size as u64),
                    cx.usize(size),
                );
                cx.subslice(of, start, len)
            }
            &Place::Regrouped(ref of, Regrouping::Flattened(size)) => {
                let [outer, inner] = [BinaryOp::Div, BinaryOp::Rem]
                    .map(|op| cx.binary_with(op, index, size.max(1) as u64));
                let array = cx.element(of, outer)?;
                cx.element(&array, inner)
            }
            Place::At(address) => cx.element_at(*address, index).map(Place::At),
            _ => Err(cx.unexpected("an array or a slice")),
        })
    }

    pub(super) fn element_at(&mut self, address: Address, index: Value) -> Flow<Address> {
        match address.region {
            StorageRegion::Node(node) => match self.storage.look(node).content {
                Content::Array(element, len @ 1..) => Ok(Address::of(
                    element,
                    Some(self.scaled(address.index, len, index)),
                )),
                _ => Err(UNREACHABLE),
            },
            StorageRegion::Argument(_, element)
            | StorageRegion::Buffer(
                _,
                &TypeLayout {
                    kind: LayoutKind::Array(element, _),
                    ..
                },
            ) => {
                let units = (element.size / element.align) as u64;
                let offset = self.binary_with(BinaryOp::Mul, index, units);
                Ok(self.buffer_offset(address, element, offset))
            }
            StorageRegion::Buffer(..) => Err(self.unexpected("an array")),
        }
    }

    /// `len` elements from `start`, which are in bounds.
    pub(crate) fn subslice(&mut self, place: &Place, start: Value, len: Value) -> Flow<Place> {
        self.map_options(place, &mut |cx, place| {
            let (of, start) = match place {
                Place::Slice {
                    of, start: outer, ..
                } => (of.clone(), cx.binary(BinaryOp::Add, *outer, start)),
                Place::Value(array) => (Rc::new(cx.settle("", array.clone())?), start),
                _ => (Rc::new(place.clone()), start),
            };
            Ok(Place::Slice { of, start, len })
        })
    }

    /// The slice of whole groups of the elements of `place`, or of all the elements of its arrays.
    pub(crate) fn regrouped(&mut self, place: &Place, how: Regrouping) -> Flow<Place> {
        let (start, all) = (self.usize(0), self.len(place)?);
        let len = match how {
            Regrouping::Chunks(size) => self.binary_with(BinaryOp::Div, all, size.max(1) as u64),
            Regrouping::Flattened(size) => self.binary_with(BinaryOp::Mul, all, size as u64),
        };
        let slice = self.subslice(place, start, all)?;
        self.map_options(&slice, &mut |_, slice| {
            let of = Rc::new(Place::Regrouped(Rc::new(slice.clone()), how));
            Ok(Place::Slice { of, start, len })
        })
    }

    /// `place[index]`, for any index that std or a view takes.
    pub(crate) fn index(&mut self, place: Place, index: &Val) -> Flow<Place> {
        let place = self.through_derefs(place)?;
        match index {
            &Val::Scalar(index) => {
                let len = self.len(&place)?;
                self.check_index(index, len)?;
                self.element(&place, index)
            }
            Val::Record(..) => {
                let len = self.len(&place)?;
                let (start, end, inclusive) = self.bounds(index, len)?;
                let holds = self.compare(CompareOp::Le, start, len);
                let message = "range start index {} out of range for slice of length {}";
                self.check_with(holds, message, &[start, len])?;
                let within = if inclusive {
                    CompareOp::Lt
                } else {
                    CompareOp::Le
                };
                let holds = self.compare(within, end, len);
                let message = "range end index {} out of range for slice of length {}";
                self.check_with(holds, message, &[end, len])?;
                let end = self.binary_with(BinaryOp::Add, end, inclusive.into());
                let holds = self.compare(CompareOp::Le, start, end);
                self.check_with(
                    holds,
                    "slice index starts at {} but ends at {}",
                    &[start, end],
                )?;
                let len = self.binary(BinaryOp::Sub, end, start);
                self.subslice(&place, start, len)
            }
            _ => self.view_element(&place, index),
        }
    }

    pub(crate) fn check_index(&mut self, index: Value, len: Value) -> Flow<()> {
        let holds = self.compare(CompareOp::Lt, index, len);
        self.check_with(holds, OUT_OF_BOUNDS, &[len, index])
    }

    /// The start and the end of a range over `len` elements, and whether it includes the end.
    pub(crate) fn bounds(&mut self, range: &Val, len: Value) -> Flow<(Value, Value, bool)> {
        let Val::Record(RecordKind::Struct(shape), fields) = range else {
            return Err(self.unexpected("an index or a range"));
        };
        let zero = self.usize(0);
        let mut bound = |name: &str, default: Value| match shape.variants[0].position(name) {
            Some(position) => self.scalar(&fields[position]),
            None => Ok(default),
        };
        Ok((
            bound("start", zero)?,
            bound("end", len)?,
            shape.name.ends_with("Inclusive"),
        ))
    }

    /// Reads the first `len` elements one by one.
    pub(crate) fn elements(&mut self, place: &Place, len: usize) -> Flow<Vec<Val>> {
        let read = |index: usize| {
            self.step()?;
            let index = self.usize(index);
            let element = self.element(place, index)?;
            self.read(&element)
        };
        (0..len).map(read).collect()
    }

    /// Whether an array has so many elements, with those of the arrays in it, that it takes a loop.
    fn is_long(&mut self, place: &Place, len: usize) -> Flow<bool> {
        let (mut place, mut total) = (place.clone(), len);
        while (1..=UNROLLED).contains(&total) {
            let first = self.usize(0);
            place = self.element(&place, first)?;
            let Some(len) = self.array_len(&place) else {
                break;
            };
            total = total.saturating_mul(len);
        }
        Ok(total > UNROLLED)
    }

    pub(super) fn read_array(&mut self, place: &Place, len: usize) -> Flow<Val> {
        if !self.is_long(place, len)? {
            return self.elements(place, len).map(Val::array);
        }
        self.array_by_loop(len, |cx, index| {
            let element = cx.element(place, index)?;
            cx.read(&element)
        })
    }

    /// The array whose elements `element` gives in order.
    pub(crate) fn array_from(
        &mut self,
        len: usize,
        mut element: impl FnMut(&mut Self, Value) -> Flow<Val>,
    ) -> Flow<Val> {
        if len > UNROLLED {
            return self.array_by_loop(len, element);
        }
        let each = |index: usize| {
            let index = self.usize(index);
            element(self, index)
        };
        Ok(Val::Array((0..len).map(each).collect::<Flow<_>>()?))
    }

    fn array_by_loop(
        &mut self,
        len: usize,
        mut element: impl FnMut(&mut Self, Value) -> Flow<Val>,
    ) -> Flow<Val> {
        let node = self.array_node(len);
        let count = self.usize(len);
        self.count(count, |cx, index| {
            let value = element(cx, index)?;
            let place = cx.element(&Place::At(Address::of(node, None)), index)?;
            cx.write(&place, &value)
        })?;
        self.result(node)
    }

    pub(super) fn write_array(&mut self, to: &Place, len: usize, value: &Val) -> Flow<()> {
        let from = Place::of(value.clone());
        let copy = |cx: &mut Self, index: Value| {
            let element = cx.element(&from, index)?;
            let element = cx.read(&element)?;
            let place = cx.element(to, index)?;
            cx.write(&place, &element)
        };
        if !matches!(value, Val::Array(_)) && self.is_long(&from, len)? {
            let count = self.usize(len);
            return self.count(count, copy);
        }
        (0..len).try_for_each(|index| {
            self.step()?;
            let index = self.usize(index);
            copy(self, index)
        })
    }
}
