//! Writes a kernel of many expressions of a few operations, each with inputs and a result of its own.
//!
//! An optimiser's rewrites match two or three operations that nothing else uses, and go wrong at the
//! edges of a type. So one compilation tries many such patterns, on little but edges.

use lanefold_ir::BinaryOp::*;
use lanefold_ir::*;

use super::super::super::random::Random;
use super::super::case::Case;
use super::super::data::{Element, Field};
use super::{Writer, picks_a_zero};

const EXPRESSIONS: usize = 32;
const ITEMS: u64 = 509;

pub fn case(seed: u64, widest: Scalar) -> Case {
    let mut writer = Writer::new(
        Random(seed ^ 0xE4 << 56),
        widest,
        vec![0],
        vec![ITEMS],
        vec![0],
    );
    let mut kernel = Function::new(format!("expressions_{seed}"));
    let types = Vec::from_iter((0..EXPRESSIONS).flat_map(|_| [writer.any_type(); 2]));
    let pairs = Element::new(&types);
    let mut b = Builder::new(&mut kernel);
    let input = writer.buffer(&mut b, pairs.clone(), ITEMS as usize, false, edge);
    let mut results = Vec::new();
    for pair in pairs.fields.chunks(2) {
        let start = b.insts.len();
        let load = |&field: &Field| {
            let index = own(&mut b, &pairs, field);
            b.load(field.ty, input, index)
        };
        writer.values = pair.iter().map(load).collect();
        for _ in 0..writer.random.between(2, 4) {
            let value = writer.link(&mut b);
            writer.values.push(value);
        }
        results.push((
            writer.values.pop().unwrap(),
            picks_a_zero(&b, &b.insts[start..]),
        ));
    }
    let mut row = Element::new(&Vec::from_iter(
        results.iter().map(|result| b.scalar(result.0)),
    ));
    for (field, &(_, any_zero)) in row.fields.iter_mut().zip(&results) {
        field.any_zero = any_zero;
    }
    let output = writer.buffer(&mut b, row.clone(), ITEMS as usize, true, |_, _| 0);
    for (&field, (value, _)) in row.fields.iter().zip(results) {
        let index = own(&mut b, &row, field);
        b.store(output, index, value);
    }
    kernel.body = b.finish(Exit::Return);
    // A CPU's driver compiles the kernel twice, and groups this small take the copy without vectors.
    writer.grouped = seed.is_multiple_of(2);
    let group = if writer.grouped { 3 } else { 256 };
    writer.into_case(seed, kernel, vec![group])
}

/// The index of a field of the item's element.
fn own(b: &mut Builder, element: &Element, field: Field) -> Value {
    let item = b.id(Id::Global(Axis::Linear));
    element.index(b, item, field)
}

/// The bits of a number at which rewrites go wrong. Four operations make no denormal of these.
fn edge(random: &mut Random, ty: Scalar) -> u64 {
    let size = match random.below(3) {
        _ if ty.is_int() => return random.word(),
        0 => random.pick(&[0.0, 0.0, 1.0, 0.5, 2.0, f64::INFINITY, f64::NAN]),
        _ => Some(random.float().abs())
            .filter(|&size| size > 0.01)
            .unwrap_or(0.0),
    };
    Constant::float(ty, size * random.pick(&[1.0, 1.0, -1.0])).bits
}

impl Writer {
    /// One more operation on the latest value.
    fn link(&mut self, b: &mut Builder) -> Value {
        use CompareOp::*;
        let x = *self.values.last().unwrap();
        let ty = b.scalar(x);
        let [y, z] = [(); 2].map(|()| match self.random.below(4) {
            0 => b.constant(ty, edge(&mut self.random, ty)),
            1 if ty.is_float() => b.constant(
                ty,
                Constant::float(ty, self.random.pick(&[0.0, -0.0, 1.0, -1.0])).bits,
            ),
            1 => b.constant(ty, self.random.pick(&[0, 1, !0, u64::from(ty.bits()) - 1])),
            _ => b.cast(ty, self.random.pick(&self.values)),
        });
        match self.random.below(10) {
            0 | 1 => b.cast(self.any_type(), x),
            2..5 => {
                let holds = b.compare(self.random.pick(&[Lt, Le, Gt, Ge, Eq, Ne]), x, y);
                if self.random.percent(20) {
                    return b.cast(if ty.is_int() { ty } else { Scalar::U32 }, holds);
                }
                let (yes, no) = self.random.pick(&[(x, y), (y, x), (x, z), (z, x), (z, y)]);
                b.select(holds, yes, no)
            }
            5 if ty.is_float() => b.binary(self.random.pick(&[Add, Sub, Mul, Min, Max]), y, x),
            5 => b.binary(self.random.pick(&[Sub, Sub, Shl, Shr, And]), y, x),
            _ => self.operation(b, x, y),
        }
    }
}
