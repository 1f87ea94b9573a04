//! Values whose [`TypeLayout`] is known: in buffers, in shared memory, and as flat lists of scalars.

use std::rc::Rc;

use lanefold_ir::{BinaryOp, CompareOp, Memory, MemoryId, Op, Scalar, Space, Value, Values};

use super::storage::{Content, NodeId, stored};
use super::value::{Address, Parts, RecordKind, StorageRegion};
use super::{Flow, Lowering, Place, Val};
use crate::types::{Field, LayoutKind, TypeLayout, Unstorable, VariantShape};

/// The name of shared memory that no variable has named.
const UNNAMED: &str = "shared()";

/// The size of the longest array that is loaded at once from a buffer that cannot change. A longer
/// one is read from the buffer where it is indexed.
const COPIED_BYTES: usize = 64;

impl Lowering<'_> {
    /// The part of type `ty` that lies `offset` bytes into the value at `address`.
    fn buffer_part(&mut self, address: Address, ty: &'static TypeLayout, offset: usize) -> Address {
        let offset = self.usize(offset / ty.align);
        self.buffer_offset(address, ty, offset)
    }

    /// As `buffer_part`, with the offset in units of `ty`'s alignment.
    pub(super) fn buffer_offset(
        &mut self,
        address: Address,
        ty: &'static TypeLayout,
        offset: Value,
    ) -> Address {
        let (StorageRegion::Buffer(memory, outer) | StorageRegion::Argument(memory, outer)) =
            address.region
        else {
            unreachable!("only a buffer has offsets");
        };
        Address {
            region: StorageRegion::Buffer(memory, ty),
            index: Some(self.scaled(address.index, outer.align / ty.align, offset)),
        }
    }

    fn typed(&self, address: Address) -> Flow<(MemoryId, &'static TypeLayout, Value)> {
        match (address.region, address.index) {
            (StorageRegion::Buffer(memory, ty), Some(index)) => Ok((memory, ty, index)),
            _ => Err(self.unexpected("a value with a size")),
        }
    }

    pub(super) fn buffer_field(
        &mut self,
        address: Address,
        variant: usize,
        field: usize,
    ) -> Flow<Address> {
        let field = match self.typed(address)?.1.kind {
            LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields) => fields[field],
            LayoutKind::Enum { variants, .. } => variants[variant][field],
            _ => return Err(self.unexpected("a struct")),
        };
        Ok(self.buffer_part(address, field.ty, field.offset))
    }

    /// An enum's variants, and the memory, the type and the index of its discriminant.
    fn discriminant(
        &mut self,
        address: Address,
    ) -> Flow<(&'static [VariantShape], MemoryId, Scalar, Value)> {
        let (memory, ty, index) = self.typed(address)?;
        let LayoutKind::Enum {
            shape,
            tag: Some(tag),
            ..
        } = ty.kind
        else {
            return Err(self.unexpected("an enum with a `repr`"));
        };
        let scale = ty.align as u64 / u64::from(tag.bytes());
        let index = self.binary_with(BinaryOp::Mul, index, scale);
        Ok((shape.variants, memory, tag, index))
    }

    /// A buffer holds only tags that the host or a kernel wrote, or zero, so each is some variant's.
    pub(super) fn buffer_tag(&mut self, address: Address) -> Flow<Value> {
        let (variants, memory, ty, index) = self.discriminant(address)?;
        let found = self.load(ty, memory, index);
        if counts_from_zero(variants) {
            return Ok(self.cast(Scalar::U32, found));
        }
        let mut tag = self.constant(Scalar::U32, 0);
        for (position, variant) in variants.iter().enumerate().skip(1) {
            let is = self.compare_with(CompareOp::Eq, found, variant.discriminant as u64);
            let position = self.constant(Scalar::U32, position as u64);
            tag = self.select(is, position, tag);
        }
        Ok(tag)
    }

    /// The discriminant of the variant at position `tag`, as a `ty`.
    pub(super) fn discriminant_of(
        &mut self,
        variants: &[VariantShape],
        tag: Value,
        ty: Scalar,
    ) -> Value {
        if counts_from_zero(variants) {
            return self.cast(ty, tag);
        }
        let mut result = self.constant(ty, variants[0].discriminant as u64);
        for (position, variant) in variants.iter().enumerate().skip(1) {
            let is = self.compare_with(CompareOp::Eq, tag, position as u64);
            let discriminant = self.constant(ty, variant.discriminant as u64);
            result = self.select(is, discriminant, result);
        }
        result
    }

    pub(super) fn is_read_only(&self, memory: MemoryId) -> bool {
        self.b.function[memory].space.is_read_only()
    }

    fn read_fields(&mut self, address: Address, fields: &[Field]) -> Flow<Parts> {
        let read = |field: &Field| {
            let part = self.buffer_part(address, field.ty, field.offset);
            self.read_buffer(part)
        };
        fields.iter().map(read).collect()
    }

    pub(super) fn read_buffer(&mut self, address: Address) -> Flow<Val> {
        let (memory, ty, index) = self.typed(address)?;
        Ok(match ty.kind {
            LayoutKind::Scalar(scalar) => Val::Scalar(self.load(scalar, memory, index)),
            LayoutKind::Array(..) if ty.size > COPIED_BYTES && self.is_read_only(memory) => {
                Val::Stored(address)
            }
            LayoutKind::Array(_, len) => self.read_array(&Place::At(address), len)?,
            LayoutKind::Tuple(fields) => {
                Val::Record(RecordKind::Tuple, self.read_fields(address, fields)?)
            }
            LayoutKind::Struct(shape, fields) => Val::Record(
                RecordKind::Struct(shape),
                self.read_fields(address, fields)?,
            ),
            LayoutKind::Enum {
                shape, variants, ..
            } => {
                let tag = self.buffer_tag(address)?;
                let read = |fields: &&[Field]| self.read_fields(address, fields).map(Some);
                Val::Enum(shape, tag, variants.iter().map(read).collect::<Flow<_>>()?)
            }
        })
    }

    fn write_fields(&mut self, address: Address, fields: &[Field], values: &[Val]) -> Flow<()> {
        for (field, value) in fields.iter().zip(values) {
            let part = self.buffer_part(address, field.ty, field.offset);
            self.write_buffer(part, value)?;
        }
        Ok(())
    }

    pub(super) fn write_buffer(&mut self, address: Address, value: &Val) -> Flow<()> {
        let (memory, ty, index) = self.typed(address)?;
        match (&ty.kind, value) {
            (LayoutKind::Scalar(_), &Val::Scalar(value)) => self.store(memory, index, value),
            (&LayoutKind::Array(_, len), _) => self.write_array(&Place::At(address), len, value)?,
            (LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields), Val::Record(_, values)) => {
                self.write_fields(address, fields, values)?;
            }
            (LayoutKind::Enum { variants, .. }, Val::Enum(_, tag, payloads)) => {
                let (names, _, ty, index) = self.discriminant(address)?;
                let discriminant = self.discriminant_of(names, *tag, ty);
                self.store(memory, index, discriminant);
                for (position, (fields, values)) in variants.iter().zip(payloads.iter()).enumerate()
                {
                    if let (Some(values), [_, ..]) = (values, fields) {
                        let is = self.compare_with(CompareOp::Eq, *tag, position as u64);
                        self.when(is, |cx| cx.write_fields(address, fields, values))?;
                    }
                }
            }
            _ => return Err(self.unexpected("a value of the buffer's type")),
        }
        Ok(())
    }

    /// A `&mut` to zeroed work-group memory: one `ty`, or a slice of `len` of them.
    pub(crate) fn shared(&mut self, ty: &'static TypeLayout, len: Option<Value>) -> Flow<Val> {
        let node = self.shared_node(ty, 1, len, true)?;
        let Some(len) = len else {
            return Ok(Val::reference(Place::At(Address::of(node, None))));
        };
        let array = self
            .storage
            .add("shared".into(), Content::Array(node, usize::MAX));
        Ok(Val::reference(Place::Slice {
            of: Rc::new(Place::At(Address::of(array, None))),
            start: self.usize(0),
            len,
        }))
    }

    /// Names the shared memory that `value` refers to after the user's first variable for it.
    pub(super) fn name_shared(&mut self, value: &Val, name: &str) {
        let Val::Ref(place) = value else { return };
        let place = match &**place {
            Place::Slice { of, .. } => of,
            place => place,
        };
        let is_unnamed = |memory: &Memory| memory.name == UNNAMED;
        if let Place::At(address) = place
            && let StorageRegion::Node(node) = address.region
            && self.frame().text.location.line != 0
            && self.b.function.memories.iter().any(is_unnamed)
        {
            self.name_leaves(node, name);
        }
    }

    /// Each field has a memory of its own, which is named by its path.
    fn name_leaves(&mut self, node: NodeId, name: &str) {
        match self.storage.content(node) {
            Content::Memory(memory, _) if self.b.function[memory].name == UNNAMED => {
                self.b.function[memory].name = name.to_owned();
            }
            Content::Array(element, _) => self.name_leaves(element, name),
            Content::Record(form, fields) => {
                for (at, &field) in fields.iter().enumerate() {
                    let path = match form {
                        RecordKind::Struct(shape) => {
                            format!("{name}.{}", shape.variants[0].fields[at])
                        }
                        _ => format!("{name}.{at}"),
                    };
                    self.name_leaves(field, &path);
                }
            }
            Content::Enum { tag, variants, .. } => {
                self.name_leaves(tag, name);
                for fields in variants.iter().flatten() {
                    for &field in fields.iter() {
                        self.name_leaves(field, name);
                    }
                }
            }
            _ => {}
        }
    }

    /// A node for `count` values of type `ty`, times `len` if there is one. `live` says whether the
    /// zeros are a value, and not the fields of some other variant.
    fn shared_node(
        &mut self,
        ty: &TypeLayout,
        count: u64,
        len: Option<Value>,
        live: bool,
    ) -> Flow<NodeId> {
        let nodes = |cx: &mut Self, fields: &[Field], live: bool| {
            let node = |field: &Field| cx.shared_node(field.ty, count, len, live);
            fields.iter().map(node).collect::<Flow<Rc<[NodeId]>>>()
        };
        let content = match ty.kind {
            _ if ty.is_nonzero && live => return Err(self.error(Unstorable::NonZero.to_string())),
            LayoutKind::Scalar(scalar) => {
                let memory = self.b.function.add_memory(Memory {
                    name: UNNAMED.to_owned(),
                    space: Space::Shared {
                        element: stored(scalar),
                        len: len.is_none().then_some(count),
                        zeroed: true,
                    },
                });
                if let Some(len) = len {
                    // A product that wrapped would give less memory than the checks allow for.
                    let len = match count {
                        0 | 1 => len,
                        _ => self.binary_with(BinaryOp::Min, len, u64::MAX / count),
                    };
                    let len = self.binary_with(BinaryOp::Mul, len, count);
                    self.b.effect(Op::Allocate { memory, len });
                }
                Content::Memory(memory, scalar)
            }
            LayoutKind::Array(element, elements) => {
                let count = count.saturating_mul(elements as u64);
                Content::Array(self.shared_node(element, count, len, live)?, elements)
            }
            LayoutKind::Tuple(fields) => {
                Content::Record(RecordKind::Tuple, nodes(self, fields, live)?)
            }
            LayoutKind::Struct(shape, fields) => {
                Content::Record(RecordKind::Struct(shape), nodes(self, fields, live)?)
            }
            LayoutKind::Enum {
                shape, variants, ..
            } => {
                let is_zero = |variant: &VariantShape| variant.discriminant == 0;
                let zero = match shape.variants.iter().position(is_zero) {
                    None if live => {
                        return Err(self.error(Unstorable::NotZeroable(shape.name).to_string()));
                    }
                    zero => zero.unwrap_or(0),
                };
                let variant = |(position, fields): (usize, &&[Field])| {
                    nodes(self, fields, live && position == zero).map(Some)
                };
                Content::Enum {
                    shape,
                    zero,
                    variants: variants
                        .iter()
                        .enumerate()
                        .map(variant)
                        .collect::<Flow<_>>()?,
                    tag: self.shared_node(
                        <u32 as crate::types::DeviceType>::__TYPE,
                        count,
                        len,
                        live,
                    )?,
                }
            }
        };
        Ok(self.storage.add("shared".into(), content))
    }

    /// The scalars of a `ty`, in the order of [`TypeLayout::leaves`].
    pub(crate) fn flatten(&mut self, ty: &TypeLayout, value: &Val) -> Flow<Values> {
        let mut values = Values::new();
        let place = self.target(value)?;
        let value = self.read(&place)?;
        self.flatten_into(ty, &value, &mut values)?;
        Ok(values)
    }

    fn flatten_into(&mut self, ty: &TypeLayout, value: &Val, out: &mut Values) -> Flow<()> {
        match (&ty.kind, value) {
            (LayoutKind::Scalar(_), Val::Scalar(value)) => out.push(*value),
            (&LayoutKind::Array(element, len), _) => {
                for value in self.elements(&Place::of(value.clone()), len)? {
                    self.flatten_into(element, &value, out)?;
                }
            }
            (LayoutKind::Tuple(fields) | LayoutKind::Struct(_, fields), Val::Record(_, values)) => {
                for (field, value) in fields.iter().zip(values.iter()) {
                    self.flatten_into(field.ty, value, out)?;
                }
            }
            (LayoutKind::Enum { variants, .. }, Val::Enum(_, tag, payloads)) => {
                out.push(*tag);
                for (fields, values) in variants.iter().zip(payloads.iter()) {
                    for (position, field) in fields.iter().enumerate() {
                        match values {
                            Some(values) => self.flatten_into(field.ty, &values[position], out)?,
                            None => field.ty.leaves(&mut |ty| out.push(self.constant(ty, 0))),
                        }
                    }
                }
            }
            _ => return Err(self.unexpected("plain data")),
        }
        Ok(())
    }

    /// Undoes [`flatten`](Self::flatten).
    pub(crate) fn unflatten(&mut self, ty: &TypeLayout, values: &[Value]) -> Val {
        let mut values = values.iter().copied();
        assemble(ty, &mut String::new(), &mut |_, _| {
            values.next().expect("a value for each leaf")
        })
    }
}

fn counts_from_zero(variants: &[VariantShape]) -> bool {
    let counts =
        |(position, variant): (usize, &VariantShape)| variant.discriminant == position as i128;
    variants.iter().enumerate().all(counts)
}

/// A `ty` whose scalars come from `leaf`, which is told the path of each.
pub(super) fn assemble(
    ty: &TypeLayout,
    path: &mut String,
    leaf: &mut dyn FnMut(&str, Scalar) -> Value,
) -> Val {
    if let LayoutKind::Scalar(scalar) = ty.kind {
        return Val::Scalar(leaf(path, scalar));
    }
    let tag = matches!(ty.kind, LayoutKind::Enum { .. }).then(|| leaf(path, Scalar::U32));
    let mut part = |ty: &TypeLayout, name: &dyn std::fmt::Display| {
        let len = path.len();
        path.push_str(&format!(".{name}"));
        let value = assemble(ty, path, leaf);
        path.truncate(len);
        value
    };
    let mut named = |fields: &[Field], variant: &VariantShape| {
        let each = |(field, name): (&Field, &&str)| part(field.ty, name);
        fields
            .iter()
            .zip(variant.fields)
            .map(each)
            .collect::<Parts>()
    };
    match (&ty.kind, tag) {
        (LayoutKind::Struct(shape, fields), _) => {
            Val::Record(RecordKind::Struct(shape), named(fields, &shape.variants[0]))
        }
        (
            LayoutKind::Enum {
                shape, variants, ..
            },
            Some(tag),
        ) => {
            let each = |(fields, variant): (&&[Field], &VariantShape)| Some(named(fields, variant));
            Val::Enum(
                shape,
                tag,
                variants.iter().zip(shape.variants).map(each).collect(),
            )
        }
        (&LayoutKind::Array(element, len), _) => Val::array((0..len).map(|at| part(element, &at))),
        (LayoutKind::Tuple(fields), _) => {
            let each = |(at, field): (usize, &Field)| part(field.ty, &at);
            Val::tuple(fields.iter().enumerate().map(each))
        }
        _ => unreachable!("scalars are done, and an enum has a tag"),
    }
}
