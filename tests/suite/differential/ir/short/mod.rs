//! Writes a short kernel over slices and views of scalars, arrays and structs, with its launch.
//!
//! Most real kernels are like this, and only these are merged, coarsened, widened, versioned and
//! run as loops by the planner, or vectorised by a driver. Nothing is hashed or normalised on the
//! way to a store, since that would hide the patterns that an optimiser looks for.

mod accesses;
mod arrays;
pub mod expressions;
mod steps;

use lanefold_ir::*;
use lanefold_plan::Mapping;

use super::super::random::Random;
use super::case::Case;
use super::data::Data;
use arrays::Array;

/// The fewest items for which the planner compiles in the length of a short row.
const SHORT_ROWS_LAUNCH: u64 = 1 << 18;

struct Writer {
    random: Random,
    /// The float that stands for `F64`.
    widest: Scalar,
    offset: Vec<u64>,
    extent: Vec<u64>,
    /// The range's indices, with the fastest first.
    axes: Vec<usize>,
    grouped: bool,
    scalars: Vec<u64>,
    buffers: Vec<Data>,
    inputs: Vec<Array>,
    outputs: Vec<Array>,
    /// The numbers in scope.
    values: Vec<Value>,
}

/// A case for a device that `filling` items keep busy. Two in five are that large.
pub fn case(seed: u64, filling: u64, widest: Scalar) -> Case {
    let mut random = Random(seed ^ 0x5107 << 48);
    let rank = random.pick(&[1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5]);
    let mut kernel = Function::new(format!("short_{seed}"));
    kernel.location = Location {
        file: "generated",
        line: 1,
    };
    kernel.attributes.rank = Some(rank);
    if random.percent(20) {
        kernel.attributes.order = IndexOrder::ColumnMajor;
    }
    let axes = Vec::from_iter(kernel.attributes.order.fastest_first(rank));
    let extent = extents(&mut random, &axes, filling);
    let (moved, grouped) = (random.percent(30), random.percent(15));
    let offset =
        Vec::from_iter((0..rank).map(|_| u64::from(moved) * random.pick(&[0, 1, 1, 2, 4])));
    let (mut group, mut room) = (vec![1; rank], 256);
    for &axis in &axes {
        group[axis] = match grouped {
            true => random.pick(&[1, 2, 3, 4, 8, 16, 20, 64]),
            false => extent[axis],
        }
        .min(room);
        room /= group[axis];
    }
    let mapping = match random.below(20) {
        0 => Some(Mapping::Linear),
        1 if !grouped => Some(Mapping::Folded),
        _ => None,
    };
    let mut writer = Writer {
        grouped,
        ..Writer::new(random, widest, offset, extent, axes)
    };
    let mut b = Builder::new(&mut kernel);
    writer.body(&mut b);
    let any_zero = picks_a_zero(&b, &b.insts);
    for field in writer
        .buffers
        .iter_mut()
        .flat_map(|data| &mut data.element.fields)
    {
        field.any_zero = any_zero;
    }
    kernel.body = b.finish(Exit::Return);
    Case {
        mapping,
        ..writer.into_case(seed, kernel, group)
    }
}

/// Whether `insts` take the `min` or `max` of floats.
fn picks_a_zero(b: &Builder, insts: &[Inst]) -> bool {
    insts.iter().any(|inst| match inst.op {
        Op::Binary(BinaryOp::Min | BinaryOp::Max, x, _) => b.scalar(x).is_float(),
        ref op => op
            .blocks()
            .iter()
            .any(|block| picks_a_zero(b, &block.insts)),
    })
}

/// Extents that are round or ragged, with one that makes up the number of items.
fn extents(random: &mut Random, axes: &[usize], filling: u64) -> Vec<u64> {
    let short_rows = axes.len() > 1 && random.percent(1);
    let items = match random.below(5) {
        _ if short_rows => SHORT_ROWS_LAUNCH,
        0 | 1 => filling,
        _ => random.between(1, 1500) as u64,
    };
    let mut extent = vec![1; axes.len()];
    let long = axes[random.between(usize::from(short_rows), axes.len() - 1)];
    for &axis in axes.iter().filter(|&&axis| axis != long) {
        let choices: &[u64] = match axis == axes[0] {
            true if short_rows => &[2, 3, 4],
            true => &[1, 2, 3, 4, 7, 8, 12, 16, 17, 31, 32, 36, 64, 100, 129],
            false => &[1, 2, 2, 3, 4, 5, 8, 33],
        };
        let wanted = random.pick(choices);
        if extent.iter().product::<u64>() * wanted <= items {
            extent[axis] = wanted;
        }
    }
    let rest = items.div_ceil(extent.iter().product());
    extent[long] = match random.percent(50) {
        true => rest.next_multiple_of(rest.next_power_of_two().min(random.pick(&[4, 16, 256]))),
        false => rest + random.below(4) as u64,
    };
    extent
}

impl Writer {
    fn new(
        random: Random,
        widest: Scalar,
        offset: Vec<u64>,
        extent: Vec<u64>,
        axes: Vec<usize>,
    ) -> Self {
        Self {
            random,
            widest,
            offset,
            extent,
            axes,
            grouped: false,
            scalars: Vec::new(),
            buffers: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            values: Vec::new(),
        }
    }

    fn into_case(self, seed: u64, kernel: Function, group: Vec<u64>) -> Case {
        Case {
            seed,
            kernel,
            collectives: false,
            offset: self.offset,
            extent: self.extent,
            group,
            grouped: self.grouped,
            mapping: None,
            scalars: self.scalars,
            buffers: self.buffers.into(),
        }
    }

    fn body(&mut self, b: &mut Builder) {
        for _ in 0..self.random.pick(&[1, 1, 1, 2, 2, 3]) {
            let input = self.input(b);
            self.inputs.push(input);
        }
        for _ in 0..self.random.pick(&[1, 1, 1, 1, 2]) {
            let output = self.output(b);
            self.outputs.push(output);
        }
        if self.random.percent(12) {
            let outside = self.past_a_bound(b);
            b.exit_if(outside, Exit::Return);
        }
        for input in self.inputs.clone() {
            self.read(b, &input);
        }
        for _ in 0..self.random.pick(&[0, 1, 1, 2, 2, 3, 4, 6]) {
            self.step(b, 2);
        }
        for output in self.outputs.clone() {
            if self.random.percent(12) {
                let wanted = self.condition(b);
                b.when(wanted, |b| self.scoped(|this| this.write(b, &output, true)));
            } else {
                self.write(b, &output, true);
            }
        }
    }

    /// Runs `write`, and then forgets the values that it has made.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.values.len();
        let result = write(self);
        self.values.truncate(outer);
        result
    }

    fn declare(&mut self, b: &mut Builder, name: &str, role: Role, value: Constant) -> ParamId {
        self.scalars.push(value.bits);
        let name = format!("{name}{}", self.scalars.len());
        b.function.add_param(name, value.ty, role)
    }

    /// A new argument.
    fn argument(&mut self, b: &mut Builder, value: Constant) -> Value {
        let param = self.declare(b, "k", Role::Value, value);
        b.param(param)
    }

    /// The kernel's own `i >= n`, which may hold for no item.
    fn past_a_bound(&mut self, b: &mut Builder) -> Value {
        let axis = self.random.pick(&self.axes);
        let end = self.offset[axis] + self.extent[axis];
        let bound = end.saturating_sub(self.random.pick(&[0, 0, 1, 3]));
        let bound = self.argument(b, Constant::new(Scalar::U64, bound));
        let id = b.id(Id::Global(Axis::Index(axis as u8)));
        b.compare(CompareOp::Ge, id, bound)
    }
}
