//! Variables: trees of nodes with an IR variable, or a memory, at each leaf.
//!
//! A node takes its structure from what is written to it, so no types are needed. It grows when it
//! is given a new variant, or a reference to a new place. If a loop has already read it by then,
//! that loop is lowered again.
//!
//! An array has one node for all its elements. Each leaf under it is a memory of its own.

use std::rc::Rc;
use std::sync::Arc;

use lanefold_ir::{BinaryOp, CompareOp, Memory, MemoryId, Scalar, Space, Value, Var};
use rustc_hash::FxHashMap;

use super::routes::{Route, join};
use super::value::{Address, Parts, RecordKind, StorageRegion};
use super::{Flow, Lowering, Place, UNREACHABLE, Val};
use crate::types::TypeShape;

/// The most elements that one leaf of a private array may have.
const MAX_PRIVATE_LEN: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct NodeId(usize);

type Nodes = Rc<[NodeId]>;

pub(super) struct VariableNode {
    name: Arc<str>,
    /// The node of the whole variable.
    root: NodeId,
    /// The product of the lengths of the arrays around it, if there are any.
    count: Option<u64>,
    /// When its variable was made, and when it was last looked at.
    born: u64,
    seen: u64,
    /// Whether it will not be written again.
    pub frozen: bool,
    pub content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Empty,
    Var(Var),
    Memory(MemoryId, Scalar),
    Record(RecordKind, Nodes),
    Array(NodeId, usize),
    Enum {
        shape: &'static TypeShape,
        tag: NodeId,
        /// The variant that a stored tag of 0 stands for.
        zero: usize,
        variants: Vec<Option<Nodes>>,
    },
    /// Which target it refers to, and a tuple of run-time values for each.
    Ref(NodeId, Vec<(Route, NodeId)>),
}

#[derive(Default)]
pub(super) struct Variables {
    nodes: Vec<VariableNode>,
    /// Ticks at the start of each pass over a loop.
    clock: u64,
    /// For each loop being lowered, when its pass began and whether it needs another.
    loops: Vec<(u64, bool)>,
    /// For each copy that a closure works on, what it is a copy of.
    pub mirrors: FxHashMap<NodeId, Address>,
}

impl Variables {
    pub(super) fn add(&mut self, name: Arc<str>, content: Content) -> NodeId {
        self.nodes.push(VariableNode {
            name,
            root: NodeId(self.nodes.len()),
            count: None,
            born: self.clock,
            seen: 0,
            frozen: false,
            content,
        });
        NodeId(self.nodes.len() - 1)
    }

    /// Adds a part of a table, which outlives every loop.
    pub(super) fn add_constant(&mut self, content: Content) -> NodeId {
        let node = self.add(Arc::default(), content);
        (self.nodes[node.0].born, self.nodes[node.0].frozen) = (0, true);
        node
    }

    pub(super) fn child(&mut self, parent: NodeId, len: Option<usize>) -> NodeId {
        let VariableNode {
            ref name,
            root,
            count,
            born,
            ..
        } = self.nodes[parent.0];
        let node = self.add(name.clone(), Content::Empty);
        let times = |len: usize| count.unwrap_or(1).saturating_mul(len as u64);
        (self.nodes[node.0].born, self.nodes[node.0].count) = (born, len.map(times).or(count));
        self.nodes[node.0].root = root;
        node
    }

    fn children(&mut self, parent: NodeId, count: usize) -> Nodes {
        (0..count).map(|_| self.child(parent, None)).collect()
    }

    /// What a node holds, for code that writes to it.
    pub(super) fn content(&self, node: NodeId) -> Content {
        self.nodes[node.0].content.clone()
    }

    /// The node, for code that depends on its structure.
    pub(super) fn look(&mut self, node: NodeId) -> &VariableNode {
        self.nodes[node.0].seen = self.clock;
        &self.nodes[node.0]
    }

    /// Changes a node's structure, to hold something that is no older than `born`.
    pub(super) fn grow(&mut self, node: NodeId, born: u64, content: Content) {
        let node = &mut self.nodes[node.0];
        node.content = content;
        for (start, stale) in &mut self.loops {
            *stale |= node.born.max(born) < *start && node.seen >= *start;
        }
    }

    pub(super) fn freeze(&mut self, node: NodeId) {
        self.nodes[node.0].frozen = true;
        let children = match &self.nodes[node.0].content {
            Content::Empty | Content::Var(_) | Content::Memory(..) | Content::Ref(..) => return,
            Content::Record(_, fields) => fields.to_vec(),
            Content::Array(element, _) => vec![*element],
            Content::Enum { variants, .. } => {
                let fields = variants.iter().flatten();
                fields.flat_map(|fields| fields.to_vec()).collect()
            }
        };
        children.into_iter().for_each(|child| self.freeze(child));
    }

    /// Moves to `taken` the mirrors of the copies that a write to `node` changes.
    pub(super) fn take_mirrors(&mut self, node: NodeId, taken: &mut Vec<(NodeId, Address)>) {
        if let Some(mirror) = self.mirrors.remove_entry(&self.nodes[node.0].root) {
            taken.push(mirror);
        } else if let Content::Record(_, fields) = self.content(node) {
            for &field in fields.iter() {
                self.take_mirrors(field, taken);
            }
        }
    }

    /// `index`, unless the reference in `node` is a closure's copy of one in an array's element.
    fn own_index(&self, node: NodeId, index: Option<Value>) -> Option<Value> {
        index.filter(|_| self.nodes[node.0].count.is_some())
    }

    /// Whether `address` is in a table, or in a variable that is made only once.
    pub(super) fn is_lasting(&self, address: Address) -> bool {
        matches!(address.region, StorageRegion::Node(node) if self.nodes[node.0].born == 0)
    }

    pub(super) fn begin_pass(&mut self) {
        self.clock += 1;
        self.loops.push((self.clock, false));
    }

    /// Whether the pass over the innermost loop saw every node as it ends up.
    pub(super) fn end_pass(&mut self) -> bool {
        self.loops.pop().is_some_and(|(_, stale)| !stale)
    }

    pub(super) fn born(&self, route: &Route) -> u64 {
        match route {
            Route::At(StorageRegion::Node(node)) => self.nodes[node.0].born,
            Route::Slice(of) | Route::Regrouped(of, _) => self.born(of),
            _ => 0,
        }
    }
}

impl Lowering<'_> {
    /// Whether the current code is inside a loop.
    pub(crate) fn in_loop(&self) -> bool {
        !self.storage.loops.is_empty()
    }

    pub(super) fn node(&mut self, name: &str) -> NodeId {
        self.storage.add(name.into(), Content::Empty)
    }

    /// A node for an array whose elements are still to be written.
    pub(super) fn array_node(&mut self, len: usize) -> NodeId {
        let node = self.node("");
        self.storage.nodes[node.0].content =
            Content::Array(self.storage.child(node, Some(len)), len);
        node
    }

    /// A new variable that holds `value`.
    pub(crate) fn variable(&mut self, name: &str, value: &Val) -> Flow<Place> {
        let node = self.node(name);
        self.write_node(node, None, value)?;
        Ok(Place::At(Address::of(node, None)))
    }

    /// Reads a node that has been written for the last time.
    pub(super) fn result(&mut self, node: NodeId) -> Flow<Val> {
        self.storage.freeze(node);
        self.read_node(node, None)
    }

    fn read_nodes(&mut self, nodes: &[NodeId], index: Option<Value>) -> Flow<Parts> {
        let read = |&node: &NodeId| self.read_node(node, index);
        nodes.iter().map(read).collect()
    }

    fn read_leaf(&mut self, node: NodeId, index: Option<Value>) -> Flow<Value> {
        let value = self.read_node(node, index)?;
        self.scalar(&value)
    }

    pub(super) fn read_node(&mut self, node: NodeId, index: Option<Value>) -> Flow<Val> {
        Ok(match self.storage.look(node).content.clone() {
            Content::Empty => return Err(UNREACHABLE),
            Content::Var(var) => Val::Scalar(self.b.get(var)),
            Content::Memory(memory, ty) => {
                let index = index.unwrap_or_else(|| self.usize(0));
                Val::Scalar(self.load(ty, memory, index))
            }
            Content::Record(form, fields) => Val::Record(form, self.read_nodes(&fields, index)?),
            Content::Array(_, len) => {
                let address = Address::of(node, index);
                if self.storage.look(node).frozen {
                    return Ok(Val::Stored(address));
                }
                self.read_array(&Place::At(address), len)?
            }
            Content::Enum {
                shape, variants, ..
            } => {
                let tag = self.read_tag(node, index)?;
                let mut read = |fields: &Nodes| self.read_nodes(fields, index);
                let read = |fields: &Option<Nodes>| fields.as_ref().map(&mut read).transpose();
                Val::Enum(shape, tag, variants.iter().map(read).collect::<Flow<_>>()?)
            }
            Content::Ref(selector, targets) => {
                let index = self.storage.own_index(node, index);
                let mut options = Vec::new();
                for (route, values) in &targets {
                    let Val::Record(_, values) = self.read_node(*values, index)? else {
                        unreachable!("a target's values are a tuple");
                    };
                    options.push(join(route, &values));
                }
                Val::reference(match options.len() {
                    1 => options.remove(0),
                    _ => Place::Choice(self.read_leaf(selector, index)?, options.into()),
                })
            }
        })
    }

    pub(super) fn read_tag(&mut self, node: NodeId, index: Option<Value>) -> Flow<Value> {
        let Content::Enum {
            tag,
            zero,
            ref variants,
            ..
        } = self.storage.look(node).content
        else {
            return Err(UNREACHABLE);
        };
        let mut held = (0..variants.len()).filter(|&at| variants[at].is_some());
        if let (Some(only), None) = (held.next(), held.next()) {
            return Ok(self.constant(Scalar::U32, only as u64));
        }
        let stored = self.read_leaf(tag, index)?;
        Ok(self.flip_tag(stored, zero))
    }

    fn flip_tag(&mut self, tag: Value, zero: usize) -> Value {
        match zero {
            0 => tag,
            _ => self.binary_with(BinaryOp::Xor, tag, zero as u64),
        }
    }

    /// Reads from a memory, where a `bool` is a byte.
    pub(super) fn load(&mut self, ty: Scalar, memory: MemoryId, index: Value) -> Value {
        if let Space::Constant { data, .. } = &self.b.function[memory].space
            && let Some(&bits) = self.known_bits(index).and_then(|at| data.get(at as usize))
        {
            return self.constant(ty, bits);
        }
        let value = self.b.load(stored(ty), memory, index);
        match ty {
            Scalar::Bool => self.compare_with(CompareOp::Ne, value, 0),
            _ => value,
        }
    }

    pub(super) fn store(&mut self, memory: MemoryId, index: Value, value: Value) {
        let value = self.cast(stored(self.b.scalar(value)), value);
        self.b.store(memory, index, value);
    }

    /// The structure that an empty node takes to hold `value`.
    fn structure(&mut self, node: NodeId, value: &Val) -> Flow<Content> {
        Ok(match value {
            Val::Scalar(value) => {
                let ty = self.b.scalar(*value);
                let name = self.storage.nodes[node.0].name.clone();
                let Some(len) = self.storage.nodes[node.0].count else {
                    let var = self.b.function.add_var(ty);
                    self.b.function[var].name = (!name.is_empty()).then_some(name);
                    return Ok(Content::Var(var));
                };
                if len > MAX_PRIVATE_LEN {
                    return Err(self.error(format!(
                        "a local array has {len} elements, and the limit is {MAX_PRIVATE_LEN}; use a buffer"
                    )));
                }
                let element = stored(ty);
                let memory = Memory {
                    name: if name.is_empty() { "array" } else { &name }.to_owned(),
                    space: Space::Private { element, len },
                };
                Content::Memory(self.b.function.add_memory(memory), ty)
            }
            Val::Record(form, fields) => {
                Content::Record(form.clone(), self.storage.children(node, fields.len()))
            }
            Val::Array(_) | Val::Repeat(..) | Val::Stored(_) => {
                let len = self.array_len(&Place::of(value.clone())).unwrap_or(0);
                Content::Array(self.storage.child(node, Some(len)), len)
            }
            Val::Enum(shape, _, variants) => Content::Enum {
                shape,
                tag: self.storage.child(node, None),
                zero: 0,
                variants: vec![None; variants.len()],
            },
            Val::Ref(_) => Content::Ref(self.storage.child(node, None), Vec::new()),
        })
    }

    fn write_nodes(&mut self, nodes: &[NodeId], index: Option<Value>, values: &[Val]) -> Flow<()> {
        let write = |(&node, value): (&NodeId, &Val)| self.write_node(node, index, value);
        nodes.iter().zip(values).try_for_each(write)
    }

    pub(super) fn write_node(
        &mut self,
        node: NodeId,
        index: Option<Value>,
        value: &Val,
    ) -> Flow<()> {
        if let Content::Empty = self.storage.nodes[node.0].content {
            let content = self.structure(node, value)?;
            self.storage.grow(node, 0, content);
        }
        match (self.storage.content(node), value) {
            (Content::Var(var), &Val::Scalar(value)) => self.b.set(var, value),
            (Content::Memory(memory, _), &Val::Scalar(value)) => {
                let index = index.unwrap_or_else(|| self.usize(0));
                self.store(memory, index, value);
            }
            (Content::Record(form, nodes), Val::Record(new, fields)) if form == *new => {
                self.write_nodes(&nodes, index, fields)?;
            }
            (Content::Array(_, len), Val::Array(_) | Val::Repeat(..) | Val::Stored(_)) => {
                self.write_array(&Place::At(Address::of(node, index)), len, value)?;
            }
            (
                Content::Enum {
                    shape,
                    tag,
                    zero,
                    mut variants,
                },
                Val::Enum(_, new_tag, payloads),
            ) => {
                let stored = self.flip_tag(*new_tag, zero);
                self.write_node(tag, index, &Val::Scalar(stored))?;
                for (position, fields) in payloads.iter().enumerate() {
                    let Some(fields) = fields else { continue };
                    if variants[position].is_none() {
                        variants[position] = Some(self.storage.children(node, fields.len()));
                        let content = Content::Enum {
                            shape,
                            tag,
                            zero,
                            variants: variants.clone(),
                        };
                        self.storage.grow(node, 0, content);
                    }
                    self.write_nodes(variants[position].as_deref().unwrap_or(&[]), index, fields)?;
                }
            }
            (Content::Ref(..), Val::Ref(place)) => {
                self.write_reference(node, self.storage.own_index(node, index), place)?;
            }
            _ => {
                return Err(self.error(
                    "a closure or a function cannot be chosen at run time; \
                     branch around its use instead",
                ));
            }
        }
        Ok(())
    }
}

/// The type that stands for `ty` in memory.
pub(super) fn stored(ty: Scalar) -> Scalar {
    match ty {
        Scalar::Bool => Scalar::U8,
        _ => ty,
    }
}
