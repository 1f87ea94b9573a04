//! Values that are known on the host: literals, constants, and tables.

use std::rc::Rc;

use lanefold_ir::{Constant, Memory, Scalar, Space};
use lanefold_tree::{FactId, Literal, LiteralType};

use super::access::Structure;
use super::storage::{Content, NodeId, stored};
use super::value::{Address, RecordKind, SHORT_ARRAY};
use super::{Fact, Flow, Lowering, Place, Val};
use crate::types::DeviceType;
use crate::types::{Field, LayoutKind, TypeLayout, TypeShape, shapes};

/// A constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    /// A number or a `bool`.
    Scalar(Constant),
    /// A tuple.
    Tuple(Vec<Datum>),
    /// An array.
    Array(Vec<Datum>),
    /// A struct, or the variant at a position.
    Variant(&'static TypeShape, usize, Vec<Datum>),
    /// A reference.
    Ref(Box<Datum>),
    /// A string.
    Text(&'static str),
}

impl Datum {
    /// A value of the host.
    pub(crate) fn of<T: DeviceType>(value: &T) -> Self {
        let mut leaves = Vec::new();
        value.__leaves(&mut |bits| leaves.push(bits));
        Self::from_leaves(T::__TYPE, &mut leaves.into_iter())
    }

    fn from_leaves(ty: &TypeLayout, leaves: &mut std::vec::IntoIter<u64>) -> Self {
        let all = |fields: &[Field], leaves: &mut std::vec::IntoIter<u64>| {
            let each = |field: &Field| Self::from_leaves(field.ty, leaves);
            fields.iter().map(each).collect::<Vec<Self>>()
        };
        match ty.kind {
            LayoutKind::Scalar(scalar) => {
                Self::Scalar(Constant::new(scalar, leaves.next().unwrap_or(0)))
            }
            LayoutKind::Array(element, len) => Self::Array(
                (0..len)
                    .map(|_| Self::from_leaves(element, leaves))
                    .collect(),
            ),
            LayoutKind::Tuple(fields) => Self::Tuple(all(fields, leaves)),
            LayoutKind::Struct(shape, fields) => Self::Variant(shape, 0, all(fields, leaves)),
            LayoutKind::Enum {
                shape, variants, ..
            } => {
                let position = leaves.next().unwrap_or(0) as usize;
                let each = |fields: &&[Field]| all(fields, leaves);
                let mut variants: Vec<Vec<Self>> = variants.iter().map(each).collect();
                Self::Variant(shape, position, variants.swap_remove(position))
            }
        }
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Tuple(parts) | Self::Array(parts) | Self::Variant(_, _, parts) => parts,
            _ => &[],
        }
    }
}

impl Lowering<'_> {
    pub(super) fn primitive(&self, fact: FactId) -> &'static TypeLayout {
        let Fact::Type(ty) = self.fact(fact) else {
            unreachable!("the slot of a literal or a cast gives a type");
        };
        ty
    }

    pub(super) fn literal(&mut self, literal: &'static Literal, typing: &LiteralType) -> Val {
        let wide_sign = match typing {
            LiteralType::Named(name) => name.ends_with("128").then(|| name.starts_with('i')),
            LiteralType::Inferred(fact) | LiteralType::Cast(fact) => {
                self.primitive(*fact).wide_sign()
            }
            LiteralType::Own => None,
        };
        if let (Some(is_signed), &Literal::Int(value)) = (wide_sign, literal) {
            return self.wide_constant(is_signed, value);
        }
        let scalar = |ty: &TypeLayout| match ty.kind {
            LayoutKind::Scalar(scalar) => scalar,
            _ => Scalar::U8,
        };
        let ty = match (typing, literal) {
            (LiteralType::Named(name), _) => {
                let name = name.replace("size", "64");
                let named = |scalar: &Scalar| scalar.name() == name;
                Scalar::ALL
                    .into_iter()
                    .find(named)
                    .expect("the macro knows the suffixes")
            }
            (LiteralType::Inferred(fact), _) => scalar(self.primitive(*fact)),
            (LiteralType::Cast(fact), _) => match (scalar(self.primitive(*fact)), literal) {
                (ty, Literal::Int(_)) if ty.is_float() => Scalar::I32,
                (ty, Literal::Float(_)) if !ty.is_float() => Scalar::F64,
                (ty, _) => ty,
            },
            (LiteralType::Own, _) => Scalar::Bool,
        };
        self.literal_as(literal, ty)
    }

    /// The literal, as a `ty` if it is a number.
    pub(super) fn literal_as(&mut self, literal: &'static Literal, ty: Scalar) -> Val {
        let bits = match *literal {
            Literal::Int(value) => value as u64,
            Literal::Float(ref digits) if ty == Scalar::F32 => {
                digits.parse().map_or(0, f32::to_bits).into()
            }
            Literal::Float(ref digits) => digits.parse().map_or(0, f64::to_bits),
            Literal::Bool(value) => return Val::Scalar(self.bool(value)),
            Literal::Char(code) => {
                let code = Val::Scalar(self.constant(Scalar::U32, code.into()));
                return Val::record(shapes::CHAR, [code]);
            }
            Literal::Text(ref text) => return self.emit(&Datum::Text(text)),
        };
        Val::Scalar(self.constant(ty, bits))
    }

    pub(super) fn named_constant(&mut self, fact: FactId) -> Flow<Val> {
        let evaluate = match self.fact(fact) {
            Fact::Constant(evaluate) => evaluate,
            Fact::Callee(constructor) => {
                return Ok(Val::Record(RecordKind::Function(constructor), Rc::new([])));
            }
            _ => unreachable!("a constant's slot gives a constant or a constructor"),
        };
        match evaluate() {
            Datum::Variant(shape, position, fields)
                if fields.len() != shape.variants[position].fields.len() =>
            {
                Err(self.error("a kernel needs a constant's name to be in upper case"))
            }
            datum => Ok(self.emit(&datum)),
        }
    }

    /// The constant as a value. A long array becomes a table.
    pub(crate) fn emit(&mut self, datum: &Datum) -> Val {
        if let Datum::Array(elements) = datum
            && elements.len() > SHORT_ARRAY
        {
            let node = self.tables.get(datum).copied().unwrap_or_else(|| {
                let node = self.table(&[datum]);
                self.tables.insert(datum.clone(), node);
                node
            });
            return Val::Stored(Address::of(node, None));
        }
        let parts: Vec<Val> = datum.parts().iter().map(|part| self.emit(part)).collect();
        match datum {
            Datum::Scalar(constant) => Val::Scalar(self.constant(constant.ty, constant.bits)),
            Datum::Tuple(_) => Val::tuple(parts),
            Datum::Array(_) => Val::array(parts),
            Datum::Variant(shape, position, _) => self.variant(shape, *position, parts),
            Datum::Ref(target) => Val::reference(Place::of(self.emit(target))),
            Datum::Text(text) => Val::reference(Place::Value(Val::Record(
                RecordKind::Text(text),
                Rc::new([]),
            ))),
        }
    }

    /// What `visit` gives for the string in `place`, which may be one of several.
    pub(crate) fn each_text(
        &mut self,
        place: &Place,
        mut visit: impl FnMut(&mut Self, &'static str) -> Val,
    ) -> Flow<Val> {
        self.each_option(place, &mut |cx, place| match cx.outline(place)? {
            Structure::Record(RecordKind::Text(text), _) => Ok(visit(cx, text)),
            _ => Err(cx.unexpected("a string")),
        })
    }

    /// A node whose instances are `rows`, which have one type and hold no references.
    fn table(&mut self, rows: &[&Datum]) -> NodeId {
        let columns = |cx: &mut Self, rows: &[&Datum]| {
            let column = |field: usize| {
                let column: Vec<&Datum> = rows.iter().map(|row| &row.parts()[field]).collect();
                cx.table(&column)
            };
            (0..rows[0].parts().len())
                .map(column)
                .collect::<Rc<[NodeId]>>()
        };
        let position = |row: &Datum| match row {
            Datum::Variant(_, position, _) => *position,
            _ => 0,
        };
        let content = match rows.first() {
            Some(Datum::Scalar(first)) => {
                let bits = |row: &&Datum| match row {
                    Datum::Scalar(constant) => constant.bits,
                    _ => 0,
                };
                self.column(first.ty, rows.iter().map(bits))
            }
            Some(Datum::Array(first)) => {
                let elements: Vec<&Datum> = rows.iter().flat_map(|row| row.parts()).collect();
                Content::Array(self.table(&elements), first.len())
            }
            Some(Datum::Tuple(_)) => Content::Record(RecordKind::Tuple, columns(self, rows)),
            Some(Datum::Variant(shape, ..)) if !shape.is_enum => {
                Content::Record(RecordKind::Struct(shape), columns(self, rows))
            }
            Some(Datum::Variant(shape, ..)) => {
                let tags = rows.iter().map(|row| position(row) as u64);
                let tag = self.column(Scalar::U32, tags);
                let tag = self.storage.add_constant(tag);
                let variant = |variant: usize| {
                    let is = |row: &&Datum| position(row) == variant;
                    let filler = rows.iter().copied().find(is)?;
                    let fill = |&row: &_| if is(&row) { row } else { filler };
                    Some(columns(
                        self,
                        &rows.iter().map(fill).collect::<Vec<&Datum>>(),
                    ))
                };
                Content::Enum {
                    shape,
                    tag,
                    zero: 0,
                    variants: (0..shape.variants.len()).map(variant).collect(),
                }
            }
            Some(Datum::Ref(_) | Datum::Text(_)) | None => Content::Empty,
        };
        self.storage.add_constant(content)
    }

    fn column(&mut self, ty: Scalar, bits: impl Iterator<Item = u64>) -> Content {
        let memory = self.b.function.add_memory(Memory {
            name: "table".to_owned(),
            space: Space::Constant {
                element: stored(ty),
                data: bits.collect(),
            },
        });
        Content::Memory(memory, ty)
    }

    /// The constant that `value` is known to be, if a table can hold it.
    pub(super) fn datum_of(&self, value: &Val) -> Option<Datum> {
        let all = |values: &[Val]| {
            let each = |value: &Val| self.datum_of(value);
            values.iter().map(each).collect::<Option<Vec<Datum>>>()
        };
        Some(match value {
            Val::Scalar(value) => Datum::Scalar(self.known(*value)?),
            Val::Record(RecordKind::Tuple, fields) => Datum::Tuple(all(fields)?),
            Val::Record(RecordKind::Struct(shape), fields) => {
                Datum::Variant(shape, 0, all(fields)?)
            }
            Val::Array(elements) => Datum::Array(all(elements)?),
            Val::Enum(shape, tag, variants) => {
                let position = self.known_bits(*tag)? as usize;
                Datum::Variant(shape, position, all(variants[position].as_ref()?)?)
            }
            _ => return None,
        })
    }
}
