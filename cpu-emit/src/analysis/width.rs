//! The cost model that chooses the width of a gang. Costs are roughly instructions.

use lanefold_ir::{
    BinaryOp, Block, Exit, Function, Inst, MathOp, Op, Scalar, Space, UnaryOp, Value,
};

use super::{Analysis, Shape, leaving_arm};

/// The iterations that a loop is taken to have.
const TRIPS: f64 = 16.0;
/// How many more a gang runs than its average lane, if what ends them differs from lane to lane.
const STRAGGLING: f64 = 2.0;
/// What a cost in lanes is divided by, since their chains of dependent instructions overlap.
const OVERLAP: f64 = 1.25;
/// The most live vectors in a gang of 16. With more, spills cost more than its width saves.
const MAX_PRESSURE: u32 = 44;
/// An arm with a loop, or with more instructions than this, is probably the rare case of a function,
/// such as a huge angle. Choosing a width, its cost is divided by `RARITY`.
const LONG_ARM: usize = 150;
const RARITY: f64 = 16.0;
/// The loop over gangs.
const OVERHEAD: f64 = 3.0;

impl Analysis {
    pub fn at_best_width(function: &Function, group: [u32; 3]) -> Self {
        #[cfg(feature = "testing")]
        if let Ok(width) = std::env::var("LANEFOLD_TEST_WIDTH") {
            let width = width.parse().ok().filter(|it| [1, 4, 8, 16].contains(it));
            return Self::of(function, group, width.expect("a width is 1, 4, 8 or 16"));
        }
        let scalar = Self::of(function, group, 1);
        if group[0] < 3 {
            return scalar;
        }
        let mut lanes = Self::of(function, group, group[0].next_power_of_two().min(16));
        if lanes.width == 16 && (lanes.pressure(function) > MAX_PRESSURE || group[0] % 16 == 8) {
            lanes = Self::of(function, group, 8);
        }
        match lanes.cost(function, RARITY) / OVERLAP < scalar.cost(function, RARITY) {
            true => lanes,
            false => scalar,
        }
    }

    /// The cost of an item, unless the kernel has a loop.
    pub fn item_cost(&self, function: &Function) -> Option<u64> {
        (!has_loop(&function.body)).then(|| self.cost(function, 1.0).ceil() as u64)
    }

    fn cost(&self, function: &Function, rarity: f64) -> f64 {
        let gangs = self.group[0].div_ceil(self.width);
        let gang = OVERHEAD + self.block_cost(function, &function.body, rarity);
        gang * f64::from(gangs) / f64::from(self.group[0])
    }

    fn block_cost(&self, function: &Function, block: &Block, rarity: f64) -> f64 {
        let each = |inst: &Inst| self.inst_cost(function, inst, rarity);
        block.insts.iter().map(each).sum()
    }

    fn inst_cost(&self, function: &Function, inst: &Inst, rarity: f64) -> f64 {
        let lanes = f64::from(self.width);
        let registers = |value: Value| match self.shape(value) {
            Shape::Linear { .. } => 1.0,
            _ if function.scalar(value).bits() == 64 => lanes / 2.0,
            _ => lanes / 4.0,
        };
        match &inst.op {
            Op::Const(_) | Op::Param(_) | Op::Bitcast(_) => 0.0,
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                let cost = |arm: &Block| match arm.exit {
                    Exit::Return if then.exit != otherwise.exit => 0.0,
                    Exit::Yield(_) if has_loop(arm) || arm.size() > LONG_ARM => {
                        self.block_cost(function, arm, rarity) / rarity
                    }
                    _ => self.block_cost(function, arm, rarity),
                };
                let arms = cost(then) + cost(otherwise);
                match (
                    self.shape(*condition).is_uniform(),
                    leaving_arm(then, otherwise),
                ) {
                    (true, None) => 2.0 + arms * 0.7,
                    (true, Some(_)) => 1.0 + arms,
                    (false, _) => {
                        5.0 + arms + inst.results.iter().map(|&it| registers(it)).sum::<f64>()
                    }
                }
            }
            Op::Loop { label, body, .. } => {
                let straggles = self.flow(*label).breaks_diverge && !has_loop(body);
                TRIPS
                    * self.block_cost(function, body, rarity)
                    * if straggles { STRAGGLING } else { 1.0 }
            }
            Op::Scope { body, .. } => self.block_cost(function, body, rarity),
            Op::Atomic { memory, .. } => {
                let is_global = matches!(function[*memory].space, Space::Global { .. });
                let is_locked = is_global && !self.reductions.contains_key(memory);
                let each = if is_locked { 20.0 } else { 3.0 };
                lanes * (each + if self.width > 1 { 4.0 } else { 0.0 })
            }
            Op::Load { memory, index, .. } | Op::Store { memory, index, .. } => {
                let values: &[Value] = match &inst.op {
                    Op::Store { values, .. } => values,
                    _ => &inst.results,
                };
                let is_private = matches!(function[*memory].space, Space::Private { .. });
                let (whole, count) = (registers(values[0]), values.len() as f64);
                match (self.shape(*index), is_private) {
                    (Shape::Linear { stride: 0, .. }, _) => whole * count,
                    (Shape::Linear { stride: 1, .. }, false) => whole,
                    (Shape::Varying { guess: Some(0 | 1) }, false) => 2.0 + 2.0 * whole,
                    (Shape::Linear { .. }, _) => lanes * 1.5 * count.min(2.0),
                    (Shape::Varying { .. }, _) => lanes * (1.5 + 1.5 * count.min(2.0)),
                }
            }
            op if op.is_pure() => {
                let (result, ty) = (inst.results[0], function.scalar(inst.results[0]));
                let mut widest = registers(result);
                if !self.shape(result).is_linear() {
                    op.for_each_operand(|&operand| widest = widest.max(registers(operand)));
                }
                let in_lanes = !self.shape(result).is_linear();
                match *op {
                    _ if in_lanes && self.goes_lane_by_lane(op, ty) => lanes * 5.0,
                    Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if ty.is_int() => 20.0 * widest,
                    Op::Binary(BinaryOp::Div, ..) | Op::Math(MathOp::Sqrt, _) => 10.0 * widest,
                    Op::Binary(BinaryOp::Mul | BinaryOp::MulHigh, ..)
                        if in_lanes && ty.is_int() =>
                    {
                        widest * if ty.bits() == 64 { 5.0 } else { 2.0 }
                    }
                    _ => widest,
                }
            }
            _ => 4.0,
        }
    }

    /// Whether Cranelift has no vector form of a pure operation whose result has the type `ty`.
    pub fn goes_lane_by_lane(&self, op: &Op, ty: Scalar) -> bool {
        use UnaryOp as U;
        match *op {
            Op::Unary(U::CountOnes | U::LeadingZeros | U::TrailingZeros, _) => true,
            Op::Binary(BinaryOp::Shl | BinaryOp::Shr, _, by) => !self.shape(by).is_uniform(),
            Op::Binary(BinaryOp::MulHigh | BinaryOp::Div | BinaryOp::Rem, ..) => {
                ty.is_int() && ty.bits() == 64
            }
            _ => false,
        }
    }
}

fn has_loop(block: &Block) -> bool {
    block.any(&mut |inst| matches!(inst.op, Op::Loop { .. }))
}
