//! Gives each handle arrays of its own, and copies them wherever the handle is passed on. Later passes
//! and the driver remove the copies, as they do for any variable.
//!
//! The handles stay, each as a constant that tells where its tile was made, for the checks that lanes agree.

use lanefold_ir::{
    BinaryOp, Block, Builder, Constant, Exit, Function, Inst, MatrixArray, MatrixId, MatrixOp,
    MatrixUse, Memory, MemoryId, Op, Scalar, Space, TileType, Value, Values,
};

use super::classes::Form;
use super::{Expander, native, tile_op};

/// What has arrays.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Value(Value),
    /// What a loop's parameter will be in the next iteration. One parameter may be passed to another.
    Next(Value),
    /// A private array of handles.
    Memory(MemoryId),
}

/// The array that holds tiles of one type in one form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Held {
    pub ty: TileType,
    pub array: Array,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Array {
    Fragment(MemoryId),
    Pieces(MatrixId, TileType, MatrixUse),
}

impl Held {
    pub fn form(self) -> Form {
        match self.array {
            Array::Fragment(_) => Form::Plain,
            Array::Pieces(_, piece, used_as) => Form::Native(piece, used_as),
        }
    }

    /// The lane's elements, in the plain form.
    pub fn fragment(self) -> MemoryId {
        match self.array {
            Array::Fragment(memory) => memory,
            Array::Pieces(..) => unreachable!("the form is plain"),
        }
    }

    /// The pieces in row-major order and their type, in a native form.
    pub fn pieces(self) -> (MatrixId, TileType) {
        match self.array {
            Array::Pieces(id, piece, _) => (id, piece),
            Array::Fragment(_) => unreachable!("the form is native"),
        }
    }
}

/// Some arrays, and which of their tiles if they are a [`Holder::Memory`]'s.
type Place<T> = (T, Option<Value>);

impl Expander<'_> {
    /// The arrays of each form, which are none if `holder` is no handle.
    pub(super) fn held(&mut self, b: &mut Builder<'_>, holder: Holder) -> Vec<Held> {
        let (class, count) = match holder {
            Holder::Value(value) | Holder::Next(value) => (self.classes.of_value(value), 1),
            Holder::Memory(memory) => match b.function[memory].space {
                Space::Private { len, .. } => (self.classes.of_memory(memory), len),
                _ => (None, 0),
            },
        };
        let Some(&(ty, ref forms)) = class else {
            return Vec::new();
        };
        let allocate = |&form: &Form| {
            let array = match form {
                Form::Plain => Array::Fragment(b.function.add_memory(Memory {
                    name: "tile".to_owned(),
                    space: Space::Private {
                        element: ty.element.scalar(),
                        len: count.saturating_mul(ty.size().div_ceil(self.width)),
                    },
                })),
                Form::Native(piece, used_as) => {
                    let len = count.saturating_mul(ty.size() / piece.size());
                    let id = b.function.add_matrices(MatrixArray {
                        ty: piece,
                        used_as,
                        len,
                    });
                    Array::Pieces(id, piece, used_as)
                }
            };
            Held { ty, array }
        };
        (self
            .holders
            .entry(holder)
            .or_insert_with(|| forms.iter().map(allocate).collect()))
        .clone()
    }

    /// Copies a tile within one form.
    pub(super) fn copy(&self, b: &mut Builder<'_>, to: Place<Held>, from: Place<Held>) {
        let (ty, width) = (to.0.ty, self.width);
        let index = |b: &mut Builder<'_>, tile: Option<Value>, each: u64, part: Value| {
            let Some(tile) = tile else { return part };
            let tile = b.cast(Scalar::U64, tile);
            let first = b.binary_with(BinaryOp::Mul, tile, each);
            b.binary(BinaryOp::Add, first, part)
        };
        match to.0.array {
            Array::Fragment(target) => self.each_slot(b, ty, |b, slot| {
                let [write, read] =
                    [to.1, from.1].map(|tile| index(b, tile, ty.size().div_ceil(width), slot));
                let element = b.load(ty.element.scalar(), from.0.fragment(), read);
                b.store(target, write, element);
            }),
            Array::Pieces(target, piece, _) => {
                let count = ty.size() / piece.size();
                for part in 0..count {
                    let part = b.constant(Scalar::U64, part);
                    let indices = [to.1, from.1].map(|tile| index(b, tile, count, part));
                    native::push(b, MatrixOp::Copy([target, from.0.pieces().0]), &indices);
                }
            }
        }
    }

    /// Copies a tile in all its forms, if both places hold tiles.
    fn assign(&mut self, b: &mut Builder<'_>, to: Place<Holder>, from: Place<Holder>) {
        for (target, source) in self.held(b, to.0).into_iter().zip(self.held(b, from.0)) {
            self.copy(b, (target, to.1), (source, from.1));
        }
    }

    fn pass(
        &mut self,
        b: &mut Builder<'_>,
        values: &[Value],
        receivers: &[Value],
        kind: fn(Value) -> Holder,
    ) {
        for (&value, &receiver) in values.iter().zip(receivers) {
            self.assign(b, (kind(receiver), None), (Holder::Value(value), None));
        }
    }

    /// Expands a block, whose `Yield` defines `results`.
    pub(super) fn block(&mut self, function: &mut Function, block: &mut Block, results: &[Value]) {
        let b = &mut Builder::new(function);
        for &param in &block.params {
            self.assign(b, (Holder::Value(param), None), (Holder::Next(param), None));
        }
        for inst in std::mem::take(&mut block.insts) {
            b.location = inst.location;
            self.inst(b, inst);
        }
        match &block.exit {
            Exit::Yield(values) => self.pass(b, values, results, Holder::Value),
            Exit::Break(label, values) => {
                self.pass(b, values, &self.labels[label][0].clone(), Holder::Value)
            }
            Exit::Continue(label, values) => {
                self.pass(b, values, &self.labels[label][1].clone(), Holder::Next)
            }
            Exit::Return | Exit::Unreachable => {}
        }
        block.insts = std::mem::take(&mut b.insts);
    }

    fn inst(&mut self, b: &mut Builder<'_>, mut inst: Inst) {
        let result = inst.results.first().copied();
        if let Some((op, operands)) = tile_op(&inst) {
            let definition = match (self.operation(b, op, operands, result), result) {
                (Some(element), _) => Op::Cast(element),
                (None, Some(handle)) => {
                    Op::Const(Constant::new(Scalar::U32, u64::from(handle.0) + 1))
                }
                (None, None) => return,
            };
            return b.define(inst.results, definition);
        }
        let own = |value: Value| (Holder::Value(value), None);
        match (&inst.op, result) {
            (&Op::Select(condition, yes, no), Some(result))
                if self.classes.of_value(result).is_some() =>
            {
                let [then, otherwise] = [yes, no].map(|value| {
                    Box::new(b.block(Values::new(), |b| {
                        self.assign(b, own(result), own(value));
                        Exit::Yield(Values::new())
                    }))
                });
                b.effect(Op::If {
                    condition,
                    then,
                    otherwise,
                });
            }
            (&Op::Load { memory, index, .. }, Some(result)) => {
                self.assign(b, own(result), (Holder::Memory(memory), Some(index)));
            }
            (
                Op::Store {
                    memory,
                    index,
                    values,
                },
                _,
            ) => {
                self.assign(b, (Holder::Memory(*memory), Some(*index)), own(values[0]));
            }
            (Op::Loop { label, body, .. } | Op::Scope { label, body }, _) => {
                self.pass(b, &inst.op.operands(), &body.params, Holder::Next);
                self.labels
                    .insert(*label, [inst.results.to_vec(), body.params.to_vec()]);
            }
            _ => {}
        }
        for inner in inst.op.blocks_mut() {
            self.block(b.function, inner, &inst.results);
        }
        b.insts.push(inst);
    }
}
