//! Random integer kernels, shaped like index arithmetic, with branches, loops and early exits.

use proptest::prelude::*;
use proptest::test_runner::TestRng;
use smallvec::smallvec;

use lanefold_ir::message::Site;
use lanefold_ir::{
    Axis, BinaryOp as B, Binding, Builder, CompareOp as C, Exit, Function, Id, IndexOrder, Label,
    Location, Memory, MemoryId, Op, Role, Scalar, SiteId, Space, UnaryOp, Value, Values,
};

/// The parameters before those of the probes.
pub const PLAIN_PARAMS: usize = 4;

pub struct Kernel {
    pub function: Function,
    /// The type of each probe. It prints a value, and checks it against two parameters of its own.
    pub probes: Vec<Scalar>,
    pub sites: Vec<SiteId>,
}

/// Mostly small, and otherwise near a place where some type wraps.
pub fn number(rng: &mut TestRng) -> u64 {
    let small = rng.random_range(0..9u64);
    match rng.random_range(0..10) {
        0 => !small,
        1 => (1u64 << pick(rng, &[7, 8, 31, 32, 62, 63])) - 4 + small,
        _ => small,
    }
}

fn pick<T: Copy>(rng: &mut TestRng, all: &[T]) -> T {
    all[rng.random_range(0..all.len())]
}

struct Writer<'a> {
    rng: &'a mut TestRng,
    /// The integers in scope.
    values: Vec<Value>,
    /// The loops and scopes that may be left with one `U64`.
    labels: Vec<Label>,
    probes: Vec<Scalar>,
    sites: Vec<SiteId>,
}

impl Kernel {
    pub fn new(rng: &mut TestRng) -> Self {
        let mut function = Function::new("generated");
        function.attributes.rank = Some(2);
        function.attributes.order = pick(rng, &[IndexOrder::RowMajor, IndexOrder::ColumnMajor]);
        function.add_memory(Memory {
            name: "data".into(),
            space: Space::Global {
                binding: Binding::Argument(0),
                writable: false,
            },
        });
        function.add_memory(Memory {
            name: "table".into(),
            space: Space::Constant {
                element: Scalar::I32,
                data: [0; 4].map(|_| number(rng) & Scalar::I32.mask()).into(),
            },
        });
        let mut b = Builder::new(&mut function);
        let mut values = Vec::new();
        for ty in [Scalar::U64, Scalar::U64, Scalar::I32, Scalar::U8] {
            let param = b.function.add_param("p", ty, Role::Value);
            values.push(b.param(param));
        }
        let kinds = [
            Id::Global,
            Id::GlobalRange,
            Id::Local,
            Id::Group,
            Id::LocalRange,
            Id::GroupRange,
        ];
        let open = pick(rng, &[1, 2, 6]);
        for _ in 0..4 {
            let axis = pick(rng, &[Axis::Index(0), Axis::Index(1), Axis::Linear]);
            values.push(b.id(pick(rng, &kinds[..open])(axis)));
        }
        let mut writer = Writer {
            rng,
            values,
            labels: Vec::new(),
            probes: Vec::new(),
            sites: Vec::new(),
        };
        writer.statements(&mut b, 14, 3);
        function.body = b.finish(Exit::Return);
        lanefold_ir::validate(&function, lanefold_ir::Stage::Any).unwrap();
        Self {
            function,
            probes: writer.probes,
            sites: writer.sites,
        }
    }
}

impl Writer<'_> {
    /// A value in scope, more often a recent one.
    fn any(&mut self) -> Value {
        let from = if self.rng.random() {
            self.values.len() - 4
        } else {
            0
        };
        pick(self.rng, &self.values[from..])
    }

    fn of(&mut self, b: &mut Builder<'_>, ty: Scalar) -> Value {
        if self.rng.random_bool(0.25) {
            return b.constant(ty, number(self.rng));
        }
        let value = self.any();
        b.cast(ty, value)
    }

    fn condition(&mut self, b: &mut Builder<'_>) -> Value {
        match self.rng.random_range(0..10) {
            0 | 1 => {
                let (x, y) = (self.condition(b), self.condition(b));
                b.binary(pick(self.rng, &[B::And, B::Or]), x, y)
            }
            2 => {
                let x = self.condition(b);
                b.unary(UnaryOp::Not, x)
            }
            _ => {
                let x = self.any();
                let y = self.of(b, b.scalar(x));
                b.compare(
                    pick(self.rng, &[C::Eq, C::Ne, C::Lt, C::Le, C::Gt, C::Ge]),
                    x,
                    y,
                )
            }
        }
    }

    fn check(&mut self, b: &mut Builder<'_>, holds: Value) {
        let site = b.function.add_site(Site::text(Location::UNKNOWN, ""));
        let args = Values::new();
        b.effect(Op::Check { holds, site, args });
    }

    fn probe(&mut self, b: &mut Builder<'_>) {
        let value = self.any();
        let site = b.function.add_site(Site::text(Location::UNKNOWN, ""));
        let args = smallvec![value];
        b.effect(Op::Print { site, args });
        for op in [C::Ge, C::Le] {
            let bound = b.function.add_param("bound", b.scalar(value), Role::Value);
            let bound = b.param(bound);
            let (holds, args) = (b.compare(op, value, bound), Values::new());
            b.effect(Op::Check { holds, site, args });
        }
        self.probes.push(b.scalar(value));
        self.sites.push(site);
    }

    fn arithmetic(&mut self, b: &mut Builder<'_>) -> Value {
        let x = self.any();
        let y = self.of(b, b.scalar(x));
        let types = [
            Scalar::U64,
            Scalar::I64,
            Scalar::U32,
            Scalar::I32,
            Scalar::I16,
            Scalar::U8,
            Scalar::I8,
        ];
        let unary = [
            UnaryOp::Neg,
            UnaryOp::Not,
            UnaryOp::LeadingZeros,
            UnaryOp::TrailingZeros,
            UnaryOp::CountOnes,
        ];
        match self.rng.random_range(0..19) {
            0..7 => b.binary(pick(self.rng, &[B::Add, B::Add, B::Sub, B::Mul]), x, y),
            7..10 => {
                let ops = [B::Min, B::Max, B::And, B::Or, B::Xor, B::Shl, B::Shr];
                b.binary(pick(self.rng, &ops), x, y)
            }
            10 => {
                let tests: &[(C, u64)] = match self.rng.random() {
                    true => &[(C::Gt, 0)],
                    false => &[(C::Ne, 0), (C::Ne, u64::MAX)],
                };
                for &(op, bits) in tests {
                    let safe = b.compare_with(op, y, bits);
                    self.check(b, safe);
                }
                b.binary(pick(self.rng, &[B::Div, B::Rem]), x, y)
            }
            11 | 12 => b.cast(pick(self.rng, &types), x),
            13 => b.unary(pick(self.rng, &unary), x),
            14 => {
                let condition = self.condition(b);
                b.select(condition, x, y)
            }
            15 => {
                let condition = self.condition(b);
                b.cast(pick(self.rng, &types), condition)
            }
            16 => {
                let alike = Vec::from_iter(
                    types
                        .into_iter()
                        .filter(|ty| ty.bits() == b.scalar(x).bits()),
                );
                b.bitcast(pick(self.rng, &alike), x)
            }
            17 => {
                let index = b.cast(Scalar::U64, x);
                let index = b.binary_with(B::And, index, 3);
                b.load(Scalar::I32, MemoryId(1), index)
            }
            _ => {
                let index = b.cast(Scalar::U64, x);
                let index = b.binary_with(B::And, index, 7);
                b.load(pick(self.rng, &types), MemoryId(0), index)
            }
        }
    }

    /// A nested block, which gives a `U64` and a tag.
    fn nested(&mut self, b: &mut Builder<'_>, depth: u32) -> Exit {
        let outer = self.values.len();
        self.statements(b, 3, depth - 1);
        let given = self.of(b, Scalar::U64);
        self.values.truncate(outer);
        Exit::Yield(smallvec![
            given,
            b.constant(Scalar::U8, self.rng.random_range(0..2))
        ])
    }

    fn leave_if(&mut self, b: &mut Builder<'_>, condition: Value) {
        let given = self.of(b, Scalar::U64);
        let exit = match self.rng.random_range(0..=self.labels.len()) {
            0 => Exit::Return,
            place => Exit::Break(self.labels[place - 1], smallvec![given]),
        };
        b.exit_if(condition, exit);
    }

    fn repeat(&mut self, b: &mut Builder<'_>, depth: u32) -> Values {
        let init = [
            self.any(),
            self.any(),
            b.constant(Scalar::U64, 0),
            b.bool(false),
        ];
        let (step, end) = (self.of(b, b.scalar(init[0])), self.of(b, b.scalar(init[0])));
        b.repeat(&init, &[Scalar::U64.into()], |b, label, params| {
            let outer = self.values.len();
            self.values.extend(&params[..3]);
            let given = params
                .iter()
                .copied()
                .rfind(|&param| b.scalar(param) == Scalar::U64);
            let given = Some(params[0])
                .filter(|&first| b.scalar(first) == Scalar::U64)
                .or(given);
            b.exit_if(params[3], Exit::Break(label, given.into_iter().collect()));
            self.labels.push(label);
            let up = self.rng.random_bool(0.7);
            let moved = b.binary(if up { B::Add } else { B::Sub }, params[0], step);
            let at_foot = self.rng.random_bool(0.3);
            let test = |this: &mut Self, b: &mut Builder<'_>| {
                let tested = pick(this.rng, &[params[0], params[0], moved]);
                let past = if up { [C::Ge, C::Gt] } else { [C::Le, C::Lt] };
                let done = b.compare(
                    pick(this.rng, &[past[0], past[0], past[1], C::Eq]),
                    tested,
                    end,
                );
                let given = this.of(b, Scalar::U64);
                b.exit_if(done, Exit::Break(label, smallvec![given]));
            };
            if self.rng.random() {
                let enough = b.compare_with(C::Ge, params[2], 5);
                b.exit_if(enough, Exit::Break(label, smallvec![params[2]]));
            }
            if !at_foot {
                test(self, b);
            }
            self.probe(b);
            // A second way round, which may step differently.
            if self.rng.random_bool(0.2) {
                let (skips, other) = (self.condition(b), self.of(b, b.scalar(moved)));
                let first = pick(self.rng, &[moved, other]);
                let turns = b.binary_with(B::Add, params[2], 1);
                let next = smallvec![first, params[1], turns, b.bool(false)];
                b.exit_if(skips, Exit::Continue(label, next));
            }
            self.statements(b, 3, depth - 1);
            if at_foot {
                test(self, b);
            }
            let by = self.of(b, b.scalar(params[1]));
            let other = b.binary(
                pick(self.rng, &[B::Add, B::Sub, B::Mul, B::Shr]),
                params[1],
                by,
            );
            let last = match self.rng.random() {
                true => b.compare(C::Eq, params[0], end),
                false => b.bool(false),
            };
            self.values.truncate(outer);
            self.labels.pop();
            Exit::Continue(
                label,
                smallvec![moved, other, b.binary_with(B::Add, params[2], 1), last],
            )
        })
    }

    fn statements(&mut self, b: &mut Builder<'_>, count: u32, depth: u32) {
        for _ in 0..count {
            let results: Values = match self.rng.random_range(0..if depth > 0 { 16 } else { 12 }) {
                0..7 => smallvec![self.arithmetic(b)],
                7..10 => {
                    self.probe(b);
                    continue;
                }
                kind @ (10 | 11) => {
                    let condition = self.condition(b);
                    match kind {
                        10 => self.check(b, condition),
                        _ => self.leave_if(b, condition),
                    }
                    continue;
                }
                12 | 13 => {
                    let condition = self.condition(b);
                    let [then, otherwise] =
                        [0, 1].map(|_| Box::new(b.block(Values::new(), |b| self.nested(b, depth))));
                    let op = Op::If {
                        condition,
                        then,
                        otherwise,
                    };
                    b.push(&[Scalar::U64.into(), Scalar::U8.into()], op)
                }
                14 => self.repeat(b, depth),
                _ => b.scope(&[Scalar::U64.into()], |b, label| {
                    self.labels.push(label);
                    let given = self.nested(b, depth).values()[0];
                    self.labels.pop();
                    Exit::Yield(smallvec![given])
                }),
            };
            self.values.extend(results);
        }
    }
}
