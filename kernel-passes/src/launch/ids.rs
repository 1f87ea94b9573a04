//! Computes the ids that a kernel sees from those of the hardware, for [`expand`](super::expand()).
//!
//! The caller finds an item's [`Coordinates`]. [`IdBuilder::bind`] then replaces each `Id`
//! instruction of the body with arithmetic on them. For a range of rank 2, whose last index is the
//! fastest:
//!
//! ```text
//! %i: u64 = id global.linear  =>  %width: u64 = param $items.0
//!                                 %row: u64 = mul %y %width
//!                                 %i: u64 = add %row %x
//! ```

use rustc_hash::FxHashMap;

use super::divide::divide;
use super::{Divisor, GridMapping, LaunchParam, Layout, Work};
use lanefold_ir::Builtin;
use lanefold_ir::{
    Axis, BinaryOp, Block, Builder, Collective, CollectiveOp, CompareOp, Id, Op, ParamId, Role,
    Scalar, Team, Value, Values,
};

/// The coordinates of one item. Each list has an entry for each tiled dimension, of the layout's
/// index type.
#[derive(Clone, Debug, Default)]
pub(super) struct Coordinates {
    /// Which tile holds it.
    pub tile: Values,
    /// Where it is in that tile.
    pub local: Values,
    /// How far it is from the range's start.
    pub position: Values,
    /// Its local linear id, if the hardware gives that.
    pub lane: Option<Value>,
}

/// Builds ids for one layout, and adds the parameters that they need.
pub(super) struct IdBuilder<'a> {
    pub layout: &'a Layout,
    /// What each added parameter holds. They follow the kernel's own.
    pub inputs: Vec<LaunchParam>,
}

impl IdBuilder<'_> {
    /// Reads the parameter that holds `input`, and adds it to the function on first use.
    pub fn input(&mut self, b: &mut Builder<'_>, input: LaunchParam) -> Value {
        let own = b.function.params.len() - self.inputs.len();
        if let Some(at) = self.inputs.iter().position(|&old| old == input) {
            return b.param(ParamId((own + at) as u32));
        }
        let (name, ty) = self.describe(input);
        self.inputs.push(input);
        let param = b.function.add_param(name, ty, Role::Value);
        b.param(param)
    }

    fn describe(&self, input: LaunchParam) -> (String, Scalar) {
        let index = self.layout.index;
        let divisor = |divisor: Divisor, part: &str| match divisor {
            Divisor::Items(dimension) => (format!("items.{dimension}{part}"), index),
            Divisor::Tiles(dimension) => (format!("tiles.{dimension}{part}"), Scalar::U32),
            Divisor::Kernel(_) => unreachable!("no id depends on the kernel's divisors"),
        };
        let range = |name: &str, axis: Axis| match axis {
            Axis::Index(axis) => (format!("{name}_range.{axis}"), index),
            Axis::Linear => (format!("{name}_linear_range"), index),
        };
        match input {
            LaunchParam::Start(axis) => (format!("start.{axis}"), index),
            LaunchParam::Range(Id::LocalRange(axis)) => range("local", axis),
            LaunchParam::Range(Id::GroupRange(axis)) => range("group", axis),
            LaunchParam::Range(Id::GlobalRange(axis)) => range("global", axis),
            LaunchParam::Range(id) => unreachable!("{id:?} is no extent"),
            LaunchParam::Tile(dimension) => (format!("tile.{dimension}"), index),
            LaunchParam::First(dimension) => (format!("first_tile.{dimension}"), index),
            LaunchParam::Value(of) => divisor(of, ""),
            LaunchParam::Multiplier(of) => divisor(of, ".multiplier"),
            LaunchParam::Shift(of) => divisor(of, ".shift"),
        }
    }

    pub fn builtin(&self, b: &mut Builder<'_>, builtin: Builtin) -> Value {
        b.value(self.layout.index, Op::Builtin(builtin))
    }

    /// How many items lie along a tiled dimension.
    pub fn extent(&mut self, b: &mut Builder<'_>, dimension: usize) -> Value {
        match self.layout.grid_mapping {
            GridMapping::Items => self.input(b, LaunchParam::Range(Id::GlobalRange(Axis::Linear))),
            _ => self.input(b, LaunchParam::Value(Divisor::Items(dimension))),
        }
    }

    /// Delinearises `n` into mixed-radix digits, with the fastest first. The last takes all that is
    /// left.
    fn digits(
        &mut self,
        b: &mut Builder<'_>,
        mut n: Value,
        dimensions: std::ops::Range<usize>,
        radix: fn(usize) -> Divisor,
    ) -> Values {
        let mut digits = Values::new();
        for dimension in dimensions.start..dimensions.end - 1 {
            let parts = [
                LaunchParam::Value,
                LaunchParam::Multiplier,
                LaunchParam::Shift,
            ]
            .map(|part| self.input(b, part(radix(dimension))));
            let (quotient, digit) = divide(b, n, parts);
            digits.push(digit);
            n = quotient;
        }
        digits.push(n);
        digits
    }

    /// Which tile this hardware group runs.
    pub fn tile(&mut self, b: &mut Builder<'_>) -> Values {
        let layout = self.layout;
        let last = layout.grid_axis(layout.tiled() - 1);
        let own = |axis: usize| self.builtin(b, Builtin::GroupId(axis as u8));
        let mut tile: Values = (0..last).map(own).collect();
        if last + 1 == layout.tiled() {
            tile.push(self.builtin(b, Builtin::GroupId(last as u8)));
        } else {
            let shared = b.value(Scalar::U32, Op::Builtin(Builtin::GroupId(last as u8)));
            let digits = self.digits(b, shared, last..layout.tiled(), Divisor::Tiles);
            tile.extend(digits.iter().map(|&n| b.cast(layout.index, n)));
        }
        if layout.tile_offset {
            for (dimension, tile) in tile.iter_mut().enumerate() {
                let first = self.input(b, LaunchParam::First(dimension));
                *tile = b.binary(BinaryOp::Add, *tile, first);
            }
        }
        tile
    }

    /// Whether any of `position` lies past the range.
    pub fn outside(&mut self, b: &mut Builder<'_>, position: &[Value]) -> Value {
        let mut outside = b.bool(false);
        for (dimension, &position) in position.iter().enumerate() {
            let extent = self.extent(b, dimension);
            let past = b.compare(CompareOp::Ge, position, extent);
            outside = b.binary(BinaryOp::Or, outside, past);
        }
        outside
    }

    /// Gives `body` the ids of the item at `coords`.
    pub fn bind(&mut self, b: &mut Builder<'_>, coords: &Coordinates, mut body: Block) -> Block {
        let position = match self.layout.grid_mapping {
            GridMapping::Items => {
                let all = 0..self.layout.axes.len();
                self.digits(b, coords.position[0], all, Divisor::Items)
            }
            _ => coords.position.clone(),
        };
        let mut known: FxHashMap<Id, Value> = FxHashMap::default();
        let mut replaced: FxHashMap<Value, Value> = FxHashMap::default();
        body.visit_blocks_mut(&mut |block| {
            block.insts.retain(|inst| {
                let Op::Id(id) = inst.op else { return true };
                let value = *known.entry(id).or_insert_with(|| {
                    let value = self.id(b, id, coords, &position);
                    b.cast(Scalar::U64, value)
                });
                let name = b.function[inst.results[0]].name.clone();
                b.function[value].name = b.function[value].name.take().or(name);
                replaced.insert(inst.results[0], value);
                false
            });
        });
        body.map_uses(&mut |value| *replaced.get(&value).unwrap_or(&value));
        body
    }

    fn id(
        &mut self,
        b: &mut Builder<'_>,
        id: Id,
        coords: &Coordinates,
        position: &[Value],
    ) -> Value {
        let layout = self.layout;
        let dimension = |axis: u8| layout.axes.iter().position(|&own| own == axis);
        let unmerged = |axis: u8| dimension(axis).expect("a kernel that sees groups is not merged");
        let index = |dimension: usize| Axis::Index(layout.axes[dimension]);
        match id {
            Id::Global(Axis::Index(axis)) => {
                let own =
                    dimension(axis).map_or_else(|| b.constant(layout.index, 0), |d| position[d]);
                if !layout.offset {
                    return own;
                }
                let start = self.input(b, LaunchParam::Start(axis.into()));
                b.binary(BinaryOp::Add, own, start)
            }
            Id::Local(Axis::Index(axis)) => coords.local[unmerged(axis)],
            Id::Group(Axis::Index(axis)) => coords.tile[unmerged(axis)],
            Id::Global(Axis::Linear) => self.global_linear(b, coords),
            Id::Local(Axis::Linear) => coords.lane.unwrap_or_else(|| {
                self.linear(b, &coords.local, |d| {
                    LaunchParam::Range(Id::LocalRange(index(d)))
                })
            }),
            Id::Group(Axis::Linear) => self.linear(b, &coords.tile, |d| {
                LaunchParam::Range(Id::GroupRange(index(d)))
            }),
            Id::GlobalRange(_) | Id::LocalRange(_) | Id::GroupRange(_) => {
                self.range(b, LaunchParam::Range(id))
            }
            Id::GroupMembers => self.members(b, coords),
            Id::SubgroupMembers => {
                let op = CollectiveOp::Ballot(b.bool(true));
                let team = Team::Subgroup;
                b.value(
                    Scalar::U64,
                    Op::Collective(Box::new(Collective { team, op })),
                )
            }
            Id::SubgroupWidth => unreachable!("the width is substituted before ids are expanded"),
        }
    }

    pub fn global_linear(&mut self, b: &mut Builder<'_>, coords: &Coordinates) -> Value {
        let radix = |dimension: usize| LaunchParam::Value(Divisor::Items(dimension));
        self.linear(b, &coords.position, radix)
    }

    /// The parameter for `input`, or a constant if it is a group size that is compiled in.
    fn range(&mut self, b: &mut Builder<'_>, input: LaunchParam) -> Value {
        let layout = self.layout;
        let (LaunchParam::Range(Id::LocalRange(wanted)), Some(group)) = (input, &layout.group)
        else {
            return self.input(b, input);
        };
        let counted = |(&axis, &size): (&u8, &u64)| {
            (wanted == Axis::Linear || wanted == Axis::Index(axis)).then_some(size)
        };
        let size: u64 = layout.axes.iter().zip(group).filter_map(counted).product();
        b.constant(layout.index, size)
    }

    /// Linearises mixed-radix `digits`, which have the fastest first.
    fn linear(
        &mut self,
        b: &mut Builder<'_>,
        digits: &[Value],
        radix: impl Fn(usize) -> LaunchParam,
    ) -> Value {
        let mut sum = digits[digits.len() - 1];
        for dimension in (0..digits.len() - 1).rev() {
            let radix = self.range(b, radix(dimension));
            let scaled = b.binary(BinaryOp::Mul, sum, radix);
            sum = b.binary(BinaryOp::Add, scaled, digits[dimension]);
        }
        sum
    }

    /// How many items of the tile are in the range.
    fn members(&mut self, b: &mut Builder<'_>, coords: &Coordinates) -> Value {
        let mut members = b.constant(self.layout.index, 1);
        for (dimension, &tile) in coords.tile.iter().enumerate() {
            let axis = Axis::Index(self.layout.axes[dimension]);
            let mut along = self.range(b, LaunchParam::Range(Id::LocalRange(axis)));
            if self.layout.masked || matches!(self.layout.work, Work::Loops(_)) {
                let before = b.binary(BinaryOp::Mul, tile, along);
                let extent = self.extent(b, dimension);
                let left = b.binary(BinaryOp::Sub, extent, before);
                along = b.binary(BinaryOp::Min, along, left);
            }
            members = b.binary(BinaryOp::Mul, members, along);
        }
        members
    }
}

/// Appends `x * y + z`.
pub(super) fn multiply_add(b: &mut Builder<'_>, x: Value, y: Value, z: Value) -> Value {
    let product = b.binary(BinaryOp::Mul, x, y);
    b.binary(BinaryOp::Add, product, z)
}
