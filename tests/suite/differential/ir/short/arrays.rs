//! The slices and views of a short kernel: their layout, their contents, and checked access to them.

use lanefold_ir::*;

use super::super::super::random::Random;
use super::super::data::{Data, Element, Field};
use super::super::values::{at_most, check};
use super::Writer;

/// A slice or a view.
#[derive(Clone)]
pub struct Array {
    pub memory: MemoryId,
    pub element: Element,
    pub indexing: Indexing,
    /// Each extent, with its parameter. A slice has one.
    pub extents: Vec<(u64, ParamId)>,
    strides: Vec<ParamId>,
    /// Whether the items take its last axis backwards.
    reversed: bool,
}

/// Which element is an item's own.
#[derive(Clone)]
pub enum Indexing {
    /// In a view, by each id.
    Ids,
    /// In a slice, by the linear id times this.
    Linear(u64),
    /// In a slice, by a sum of the ids times these arguments.
    Pitched(Vec<Option<ParamId>>),
}

/// An ordinary number, now and then an extreme one. A few operations make no denormal of these.
pub fn number(random: &mut Random, ty: Scalar) -> Constant {
    let value = match random.below(32) {
        _ if ty.is_int() => return Constant::new(ty, random.word()),
        0..3 => random.pick(&[f64::NAN, f64::INFINITY, 0.0, -0.0, 1.0, 3e9, -3e9]),
        3..16 => (random.below(80) as f64 - 30.0) / 2.0,
        _ => (0.5 + random.below(1 << 30) as f64 / 1e7) * random.pick(&[1.0, -1.0]),
    };
    Constant::float(ty, value)
}

impl Writer {
    pub fn any_type(&mut self) -> Scalar {
        match self.random.below(10) {
            0 | 1 => Scalar::F32,
            2 => self.random.pick(&[Scalar::U32, Scalar::I32]),
            _ => at_most(self.widest, self.random.pick(&Scalar::ALL[1..])),
        }
    }

    /// Buffers often share their type.
    fn element(&mut self) -> Element {
        let earlier = self.inputs.last().map(|input| input.element.clone());
        let ty = match earlier {
            Some(earlier) if self.random.percent(35) => return earlier,
            Some(earlier) if self.random.percent(60) => self.random.pick(&earlier.fields).ty,
            _ => self.any_type(),
        };
        let mut types = vec![
            ty;
            self.random
                .pick(&[1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 8])
        ];
        if types.len() <= 4 && self.random.percent(35) {
            types[1..].fill_with(|| self.any_type());
        }
        Element::new(&types)
    }

    pub fn input(&mut self, b: &mut Builder) -> Array {
        let element = self.element();
        self.array(b, element, false, |random, ty| number(random, ty).bits)
    }

    pub fn output(&mut self, b: &mut Builder) -> Array {
        let element = self.element();
        self.array(b, element, true, |random, ty| number(random, ty).bits)
    }

    /// A buffer with an element for each item, or rarely too few.
    pub fn array(
        &mut self,
        b: &mut Builder,
        element: Element,
        writable: bool,
        fill: impl Fn(&mut Random, Scalar) -> u64,
    ) -> Array {
        let (rank, items) = (self.axes.len(), self.extent.iter().product::<u64>());
        let margin = if self.random.percent(25) {
            self.random.pick(&[1, 2, 4])
        } else {
            0
        };
        let mut shape = Vec::from_iter((0..rank).map(|k| self.offset[k] + self.extent[k]));
        shape[self.random.pick(&self.axes)] += margin;
        let mut strides = self.strides(&shape);
        let indexing = match self.random.below(10) {
            0..5 if rank > 1 => Indexing::Ids,
            0 | 1 => Indexing::Ids,
            2 | 5 => {
                let mut pitch = |&stride: &u64| {
                    let value = Constant::new(Scalar::U64, stride);
                    (stride != 1).then(|| self.declare(b, "pitch", Role::Value, value))
                };
                let pitches = strides.iter().map(&mut pitch).collect();
                (shape, strides) = (vec![span(&shape, &strides)], Vec::new());
                Indexing::Pitched(pitches)
            }
            _ => {
                let step = self.random.pick(&[1, 1, 1, 1, 1, 1, 2, 3]);
                (shape, strides) = (vec![items * step + margin], Vec::new());
                Indexing::Linear(step)
            }
        };
        let axis = self.random.below(shape.len());
        if self.random.percent(4) && shape[axis] > 1 {
            shape[axis] -= 1;
        }
        let len = if strides.is_empty() {
            shape[0]
        } else {
            span(&shape, &strides)
        };
        let memory = self.buffer(b, element.clone(), len as usize, writable, fill);
        let reversed = self.random.percent(8);
        let mut declare =
            |name, role, number| self.declare(b, name, role, Constant::new(Scalar::U64, number));
        Array {
            memory,
            element,
            indexing,
            reversed,
            extents: Vec::from_iter(shape.iter().map(|&n| (n, declare("len", Role::Extent, n)))),
            strides: Vec::from_iter(strides.iter().map(|&n| declare("stride", Role::Stride, n))),
        }
    }

    /// Strides that are dense, padded, transposed or stepped.
    fn strides(&mut self, shape: &[u64]) -> Vec<u64> {
        let mut axes = self.axes.clone();
        if self.random.percent(15) {
            axes.swap(0, self.random.below(shape.len()));
        }
        let mut pitch = if self.random.percent(8) { 2 } else { 1 };
        let mut strides = vec![0; shape.len()];
        for axis in axes {
            strides[axis] = pitch;
            pitch *= shape[axis];
            if self.random.percent(12) {
                pitch = self.random.pick(&[pitch + 1, pitch.next_multiple_of(4)]);
            }
        }
        strides
    }

    /// `len` elements, which may start anywhere in their allocation.
    pub fn buffer(
        &mut self,
        b: &mut Builder,
        element: Element,
        len: usize,
        writable: bool,
        fill: impl Fn(&mut Random, Scalar) -> u64,
    ) -> MemoryId {
        // The contents repeat with a prime period, which is quick and lines up with no stride.
        const PERIOD: usize = 1021;
        let (before, size) = (self.random.pick(&[0, 0, 0, 16, 16, 1, 2, 3]), element.size);
        let mut random = Random(self.random.bits());
        let mut period = vec![0xA5; PERIOD * size];
        for bytes in period.chunks_mut(size) {
            for field in &element.fields {
                field.write(bytes, fill(&mut random, field.ty));
            }
        }
        let total = before + len + 16;
        let mut bytes = period.repeat(total.div_ceil(PERIOD));
        bytes.truncate(total * size);
        let number = self.buffers.len();
        self.buffers.push(Data {
            element,
            bytes,
            bound: before * size..(before + len) * size,
            writable,
        });
        let binding = Binding::Argument(number);
        b.function.add_memory(Memory {
            name: format!("buffer{number}"),
            space: Space::Global { binding, writable },
        })
    }
}

/// The elements from the first of a view to its last.
fn span(shape: &[u64], strides: &[u64]) -> u64 {
    let reach = |(extent, stride): (&u64, &u64)| (extent - 1) * stride;
    1 + shape.iter().zip(strides).map(reach).sum::<u64>()
}

impl Array {
    /// The indices of the item's own element.
    pub fn own(&self, b: &mut Builder) -> Vec<Value> {
        let id = |b: &mut Builder, axis: usize| b.id(Id::Global(Axis::Index(axis as u8)));
        let mut at = match &self.indexing {
            Indexing::Ids => (0..self.extents.len()).map(|axis| id(b, axis)).collect(),
            &Indexing::Linear(step) => {
                let item = b.id(Id::Global(Axis::Linear));
                vec![b.binary_with(BinaryOp::Mul, item, step)]
            }
            Indexing::Pitched(pitches) => {
                let ids = Vec::from_iter((0..pitches.len()).map(|axis| id(b, axis)));
                vec![dot(b, &ids, pitches.iter().copied())]
            }
        };
        if self.reversed {
            self.reverse(b, &mut at, self.extents.len() - 1);
        }
        at
    }

    /// Counts an index from the other end.
    pub fn reverse(&self, b: &mut Builder, at: &mut [Value], axis: usize) {
        let extent = self.extent(b, axis);
        let last = b.binary_with(BinaryOp::Sub, extent, 1);
        at[axis] = b.binary(BinaryOp::Sub, last, at[axis]);
    }

    pub fn extent(&self, b: &mut Builder, axis: usize) -> Value {
        b.param(self.extents[axis].1)
    }

    /// Checks `indices`, and gives the number of their element.
    pub fn locate(&self, b: &mut Builder, indices: &[Value]) -> Value {
        for (axis, &index) in indices.iter().enumerate() {
            let extent = self.extent(b, axis);
            let holds = b.compare(CompareOp::Lt, index, extent);
            check(b, holds, &[extent, index]);
        }
        dot(
            b,
            indices,
            (0..).map(|axis| self.strides.get(axis).copied()),
        )
    }

    pub fn load(&self, b: &mut Builder, number: Value, field: Field) -> Value {
        let index = self.element.index(b, number, field);
        b.load(field.ty, self.memory, index)
    }
}

/// The sum of each index times its factor, which is 1 if there is none.
fn dot(
    b: &mut Builder,
    indices: &[Value],
    factors: impl Iterator<Item = Option<ParamId>>,
) -> Value {
    let mut sum = None;
    for (&index, factor) in indices.iter().zip(factors) {
        let factor = factor.map(|factor| b.param(factor));
        let term = factor.map_or(index, |factor| b.binary(BinaryOp::Mul, index, factor));
        sum = Some(sum.map_or(term, |sum| b.binary(BinaryOp::Add, sum, term)));
    }
    sum.unwrap()
}
