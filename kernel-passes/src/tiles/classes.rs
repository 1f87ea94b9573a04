//! Finds the handles of tiles, and the forms in which each must be held.
//!
//! Values and private arrays that a handle can pass between are one *class*, and have the same forms.
//! The only constant among them is the zero of a variable that has not been set.

use lanefold_ir::{
    Block, CollectiveOp, Exit, Function, Label, MatrixUse, MemoryId, Op, Scalar, Space, TileOp,
    TileType, Value, Values,
};
use rustc_hash::FxHashMap;

use super::window::among_lanes;
use super::{NativeProduct, tile_op};

/// A way to hold a tile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// In pieces of this type.
    Native(TileType, MatrixUse),
}

/// The forms of the operands of a product: those of the first of `products` that divides it.
pub(super) fn product_forms(types: [TileType; 3], products: &[NativeProduct]) -> [Form; 3] {
    let divides = |(piece, whole): (&TileType, TileType)| {
        piece.element == whole.element
            && whole.rows.is_multiple_of(piece.rows)
            && whole.columns.is_multiple_of(piece.columns)
    };
    match products
        .iter()
        .find(|pieces| pieces.iter().zip(types).all(divides))
    {
        Some(&[a, b, c]) => [
            Form::Native(a, MatrixUse::A),
            Form::Native(b, MatrixUse::B),
            Form::Native(c, MatrixUse::Accumulator),
        ],
        None => [Form::Plain; 3],
    }
}

/// Gives an operation a tile of zeros in place of a constant. Only code that never runs has one.
pub(super) fn define_missing_tiles(function: &mut Function) {
    let constants = function.constants();
    function.rewrite(|b, mut inst| {
        if let Op::Collective(collective) = &mut inst.op
            && let CollectiveOp::Tile(op, operands) = &mut collective.op
        {
            for (&ty, tile) in op.inputs().iter().zip(operands) {
                if constants[tile.index()].is_some() {
                    let zero = Values::from_slice(&[b.constant(ty.element.scalar(), 0)]);
                    *tile = among_lanes(
                        b,
                        &[Scalar::U32],
                        CollectiveOp::Tile(TileOp::Splat(ty), zero),
                    )[0];
                }
            }
        }
        b.insts.push(inst);
        None
    });
}

/// A union-find forest over the values and then the memories.
pub(super) struct Classes {
    parents: Vec<usize>,
    is_constant: Vec<bool>,
    /// The type and the forms of each class of handles, by its root.
    tiles: FxHashMap<usize, (TileType, Vec<Form>)>,
}

impl Classes {
    pub fn of(function: &Function, products: &[NativeProduct]) -> Self {
        let mut classes = Self {
            parents: (0..function.values.len() + function.memories.len()).collect(),
            is_constant: function.constants().iter().map(Option::is_some).collect(),
            tiles: FxHashMap::default(),
        };
        classes.connect(function, &function.body, &[], &mut FxHashMap::default());
        function.body.visit(&mut |inst| {
            let Some((op, operands)) = tile_op(inst) else {
                return;
            };
            let forms = match op {
                TileOp::MulAdd(types) => product_forms(types, products).map(Some),
                TileOp::Get(_) | TileOp::Set(_) => [Some(Form::Plain); 3],
                _ => [None; 3],
            };
            for ((&ty, &tile), form) in op.inputs().iter().zip(operands).zip(forms) {
                classes.ask(tile, ty, form);
            }
            if let Some(ty) = op.output() {
                classes.ask(inst.results[0], ty, forms[2]);
            }
        });
        for (_, forms) in classes.tiles.values_mut().filter(|it| it.1.is_empty()) {
            forms.push(Form::Plain);
        }
        classes
    }

    pub fn of_value(&self, value: Value) -> Option<&(TileType, Vec<Form>)> {
        self.tiles.get(&self.root(value.index()))
    }

    pub fn of_memory(&self, memory: MemoryId) -> Option<&(TileType, Vec<Form>)> {
        self.tiles.get(&self.root(self.node(memory)))
    }

    fn node(&self, memory: MemoryId) -> usize {
        self.is_constant.len() + memory.index()
    }

    fn root(&self, mut node: usize) -> usize {
        while self.parents[node] != node {
            node = self.parents[node];
        }
        node
    }

    fn ask(&mut self, tile: Value, ty: TileType, form: Option<Form>) {
        let forms = &mut self
            .tiles
            .entry(self.root(tile.index()))
            .or_insert((ty, Vec::new()))
            .1;
        forms.extend(form.filter(|form| !forms.contains(form)));
    }

    fn join(&mut self, value: Value, node: usize) {
        if !self.is_constant[value.index()] {
            let (a, b) = (self.root(value.index()), self.root(node));
            self.parents[a.max(b)] = a.min(b);
        }
    }

    fn pass(&mut self, values: &[Value], receivers: &[Value]) {
        for (&value, receiver) in values.iter().zip(receivers) {
            self.join(value, receiver.index());
        }
    }

    /// `labels` has the values that a `Break` and a `Continue` to each define.
    fn connect<'f>(
        &mut self,
        function: &Function,
        block: &'f Block,
        results: &[Value],
        labels: &mut FxHashMap<Label, [&'f [Value]; 2]>,
    ) {
        let is_private = |memory: MemoryId| matches!(function[memory].space, Space::Private { .. });
        for inst in &block.insts {
            match inst.op {
                Op::Select(_, yes, no) => self.pass(&[yes, no], &[inst.results[0]; 2]),
                Op::Load { memory, .. } if is_private(memory) => {
                    self.join(inst.results[0], self.node(memory))
                }
                Op::Store {
                    memory, ref values, ..
                } if is_private(memory) => self.join(values[0], self.node(memory)),
                Op::Loop {
                    label, ref body, ..
                }
                | Op::Scope { label, ref body } => {
                    self.pass(&inst.op.operands(), &body.params);
                    labels.insert(label, [&inst.results, &body.params]);
                }
                _ => {}
            }
            for inner in inst.op.blocks() {
                self.connect(function, inner, &inst.results, labels);
            }
        }
        match &block.exit {
            Exit::Yield(values) => self.pass(values, results),
            Exit::Break(label, values) => self.pass(values, labels[label][0]),
            Exit::Continue(label, values) => self.pass(values, labels[label][1]),
            Exit::Return | Exit::Unreachable => {}
        }
    }
}
