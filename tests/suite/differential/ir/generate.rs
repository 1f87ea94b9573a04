//! Writes a random kernel as IR: its statements and control flow.
//!
//! The kernel is `fn(k: u64, input: &[u64], out: &mut [u64])`. Each item folds what it computes into
//! a hash, which it stores as it goes. Every result is fully defined, and there is no race.

use lanefold_ir::*;

use super::super::random::Random;
use super::values::{check, constant};

pub fn as_types(scalars: &[Scalar]) -> Vec<lanefold_ir::Type> {
    scalars.iter().map(|&scalar| scalar.into()).collect()
}

/// `out` starts with the subgroup width, then these many counters, and then the items' hashes.
pub const COUNTERS: u64 = 3;
pub const INPUT_WORDS: u64 = 256;
pub const INPUT: MemoryId = MemoryId(0);
pub const OUT: MemoryId = MemoryId(1);

/// A value in scope.
#[derive(Clone, Copy)]
pub struct Known {
    pub value: Value,
    pub ty: Scalar,
    /// Whether the whole work-group has the same.
    pub uniform: bool,
}

/// A loop or scope around the code being written.
#[derive(Clone)]
struct Target {
    label: Label,
    results: Vec<Scalar>,
    /// For a loop: its next count if that is a parameter, and its other parameters.
    again: Option<(Option<Value>, Vec<Scalar>)>,
    /// Whether the live items of a group leave it together, so that it may hold a barrier.
    uniform: bool,
}

pub struct Generator {
    pub random: Random,
    pub values: Vec<Known>,
    pub vars: Vec<Var>,
    /// Private arrays and constant tables, with their types and lengths.
    pub arrays: Vec<(MemoryId, Scalar, u64)>,
    /// The teams in scope. There are none in a kernel without collectives.
    pub teams: Vec<Team>,
    /// Whether every live item of the group runs the code being written.
    pub uniform: bool,
    pub rank: usize,
    /// The float that stands for `F64`.
    pub widest: Scalar,
    targets: Vec<Target>,
    hash: Var,
    budget: usize,
    depth: usize,
}

/// A kernel of about `size` statements, over a range of `rank`.
pub fn kernel(seed: u64, size: usize, rank: usize, collectives: bool, widest: Scalar) -> Function {
    let mut function = Function::new(format!("generated_{seed}"));
    function.location = Location {
        file: "generated",
        line: 1,
    };
    function.add_param("k", Scalar::U64, Role::Value);
    for (index, name) in ["input", "out"].into_iter().enumerate() {
        function.add_param(format!("{name}.len"), Scalar::U64, Role::Extent);
        let space = Space::Global {
            binding: Binding::Argument(index),
            writable: index == 1,
        };
        let name = name.into();
        function.add_memory(Memory { name, space });
    }
    let mut g = Generator {
        random: Random(seed),
        values: Vec::new(),
        vars: Vec::new(),
        arrays: Vec::new(),
        teams: Vec::new(),
        uniform: true,
        rank,
        widest,
        targets: Vec::new(),
        hash: function.add_var(Scalar::U64),
        budget: size,
        depth: 0,
    };
    function.attributes.rank = Some(rank);
    if g.random.percent(30) {
        function.attributes.order = IndexOrder::ColumnMajor;
    }
    let mut b = Builder::new(&mut function);
    if collectives {
        g.declare_teams(&mut b);
    }
    g.declare_storage(&mut b);
    while g.budget > 0 {
        g.statement(&mut b);
    }
    for var in g.vars.clone() {
        let value = b.get(var);
        g.observe(&mut b, value);
    }
    g.publish(&mut b);
    function.body = b.finish(Exit::Return);
    function
}

impl Generator {
    fn declare_storage(&mut self, b: &mut Builder) {
        for _ in 0..self.random.between(2, 5) {
            let var = b.function.add_var(self.any_type());
            if self.random.percent(80) {
                let value = self.value(b, b.function[var].ty.scalar());
                b.set(var, value);
            }
            self.vars.push(var);
        }
        for _ in 0..self.random.below(3) {
            let (element, len) = (self.number_type(), self.random.between(1, 5) as u64);
            let data = (0..len)
                .map(|_| constant(&mut self.random, element).bits)
                .collect();
            let space = match self.random.percent(70) {
                true => Space::Private { element, len },
                false => Space::Constant { element, data },
            };
            let (name, private) = (format!("array{}", self.arrays.len()), !space.is_read_only());
            let memory = b.function.add_memory(Memory { name, space });
            for index in (0..len).filter(|_| private) {
                let (index, value) = (b.constant(Scalar::U64, index), self.value(b, element));
                b.store(memory, index, value);
            }
            self.arrays.push((memory, element, len));
        }
    }

    /// Brings `values` into scope, and most often lets the hash depend on them.
    pub fn adopt(&mut self, b: &mut Builder, values: &[Value]) {
        for &value in values {
            self.know(b, value, false);
            if self.random.percent(70) {
                self.observe(b, value);
            }
        }
    }

    pub fn observe(&mut self, b: &mut Builder, value: Value) {
        let (bits, hash) = (self.bits_of(b, value), b.get(self.hash));
        let hash = b.binary_with(BinaryOp::Mul, hash, 0x0100_0193);
        let hash = b.binary(BinaryOp::Add, hash, bits);
        b.set(self.hash, hash);
    }

    fn publish(&mut self, b: &mut Builder) {
        let item = b.id(Id::Global(Axis::Linear));
        let (index, hash) = (
            b.binary_with(BinaryOp::Add, item, 1 + COUNTERS),
            b.get(self.hash),
        );
        b.store(OUT, index, hash);
    }

    fn statement(&mut self, b: &mut Builder) {
        self.budget = self.budget.saturating_sub(1);
        b.location.line += 1;
        if !self.teams.is_empty() && self.random.percent(30) {
            return self.group_statement(b);
        }
        match self.random.below(if self.depth < 4 { 20 } else { 12 }) {
            0..=4 => {
                let ty = self.any_type();
                let value = self.compute(b, ty, 2);
                self.observe(b, value.value);
            }
            5..=7 => {
                let var = self.random.pick(&self.vars);
                let value = self.value(b, b.function[var].ty.scalar());
                b.set(var, value);
            }
            8 => self.publish(b),
            9 | 10 => self.side_effect(b),
            11 => {
                let (rare, value) = (self.rare(b), self.value(b, Scalar::U32));
                if self.random.percent(50) {
                    let holds = b.unary(UnaryOp::Not, rare);
                    check(b, holds, &[value]);
                } else {
                    b.exit_if(rare, Exit::Return);
                }
            }
            12..=15 => self.branch(b),
            16..=18 => self.repeat(b),
            _ => self.scope(b),
        }
    }

    /// A store to an array, or an atomic update whose order does not matter.
    fn side_effect(&mut self, b: &mut Builder) {
        let private = |array: &(MemoryId, Scalar, u64)| !b.function[array.0].space.is_read_only();
        let arrays: Vec<_> = self.arrays.iter().copied().filter(private).collect();
        if !arrays.is_empty() && self.random.percent(75) {
            let (memory, ty, len) = self.random.pick(&arrays);
            let (value, index) = (self.value(b, ty), self.index(b, len));
            return b.store(memory, index, value);
        }
        let counter = self.random.below(COUNTERS as usize);
        let op = Op::Atomic {
            op: [AtomicOp::Add, AtomicOp::Xor, AtomicOp::Max][counter],
            memory: OUT,
            index: b.constant(Scalar::U32, 2 * (1 + counter as u64)),
            operands: [self.value(b, Scalar::U32)][..].into(),
            order: MemoryOrder::Relaxed,
        };
        b.value(Scalar::U32, op);
    }

    fn types(&mut self) -> Vec<Scalar> {
        let count = self.random.pick(&[0, 0, 1, 1, 2, 3]);
        (0..count).map(|_| self.any_type()).collect()
    }

    fn values(&mut self, b: &mut Builder, types: &[Scalar]) -> Values {
        types.iter().map(|&ty| self.value(b, ty)).collect()
    }

    /// Writes a nested block's statements, and then the exit that `end` gives.
    fn nested(
        &mut self,
        b: &mut Builder,
        uniform: bool,
        end: impl FnOnce(&mut Self, &mut Builder) -> Exit,
    ) -> Exit {
        let outer = (self.values.len(), self.teams.len(), self.uniform);
        self.uniform &= uniform;
        self.depth += 1;
        for _ in 0..self.random.below(5).min(self.budget) {
            self.statement(b);
        }
        let exit = end(self, b);
        self.depth -= 1;
        self.values.truncate(outer.0);
        self.teams.truncate(outer.1);
        self.uniform = outer.2;
        exit
    }

    /// A `Break` or `Continue` to some enclosing construct, if one may be left from here.
    fn jump(&mut self, b: &mut Builder) -> Option<Exit> {
        let open = |target: &&Target| self.uniform || !target.uniform;
        let open: Vec<Target> = self.targets.iter().filter(open).cloned().collect();
        let target = (!open.is_empty()).then(|| self.random.recent(&open))?;
        Some(match target.again.is_some() && self.random.percent(50) {
            true => self.again(b, &target),
            false => Exit::Break(target.label, self.values(b, &target.results)),
        })
    }

    fn again(&mut self, b: &mut Builder, target: &Target) -> Exit {
        let (next, types) = target.again.clone().unwrap();
        let values = next.into_iter().chain(self.values(b, &types));
        Exit::Continue(target.label, values.collect())
    }

    fn branch(&mut self, b: &mut Builder) {
        let condition = match self.random.percent(25) {
            true => self.uniform_value(b, Scalar::Bool),
            false => self.compute(b, Scalar::Bool, 1),
        };
        let types = self.types();
        let leaving = self.random.below(4);
        let [then, otherwise] = [0, 1].map(|arm| {
            let end = |g: &mut Self, b: &mut Builder| {
                let leaves = arm == leaving || g.random.percent(4);
                if leaves && g.depth > 1 && g.random.percent(10) {
                    g.publish(b);
                    return Exit::Return;
                }
                let exit = leaves.then(|| g.jump(b)).flatten();
                exit.unwrap_or_else(|| Exit::Yield(g.values(b, &types)))
            };
            Box::new(b.block(Values::new(), |b| self.nested(b, condition.uniform, end)))
        });
        let op = Op::If {
            condition: condition.value,
            then,
            otherwise,
        };
        let results = b.push(&as_types(&types), op);
        self.adopt(b, &results);
    }

    /// A loop of at most five iterations, counted in a parameter or in a variable.
    fn repeat(&mut self, b: &mut Builder) {
        let ty = self
            .random
            .pick(&[Scalar::U64, Scalar::U32, Scalar::I32, Scalar::U8]);
        let bound = match self.random.below(4) {
            0 => {
                let bound = b.constant(ty, self.random.below(5) as u64);
                self.know(b, bound, true)
            }
            1 => self.uniform_value(b, ty),
            _ => self.compute(b, ty, 1),
        };
        let uniform = self.uniform && bound.uniform && self.random.percent(70);
        let bound = b.binary_with(BinaryOp::And, bound.value, self.random.pick(&[3, 3, 5]));
        let (results, carried) = (self.types(), self.types());
        let zero = b.constant(ty, 0);
        let counter = self.random.percent(40).then(|| b.function.add_var(ty));
        let mut init = self.values(b, &carried);
        match counter {
            Some(counter) => b.set(counter, zero),
            None => init.insert(0, zero),
        }
        let outer = self.values.len();
        let values = b.repeat(&init, &as_types(&results), |b, label, params| {
            let count = counter.map_or_else(|| params[0], |counter| b.get(counter));
            let was_uniform = std::mem::replace(&mut self.uniform, uniform);
            self.know(b, count, uniform);
            self.adopt(b, &params[params.len() - carried.len()..]);
            let done = b.compare(CompareOp::Ge, count, bound);
            let leave = Exit::Break(label, self.values(b, &results));
            b.exit_if(done, leave);
            let next = b.binary_with(BinaryOp::Add, count, 1);
            if let Some(counter) = counter {
                b.set(counter, next);
            }
            let target = Target {
                label,
                results: results.clone(),
                again: Some((counter.is_none().then_some(next), carried)),
                uniform,
            };
            self.targets.push(target.clone());
            let exit = self.nested(b, uniform, |g, b| {
                let exit = g.random.percent(8).then(|| g.jump(b)).flatten();
                exit.unwrap_or_else(|| g.again(b, &target))
            });
            self.targets.pop();
            self.uniform = was_uniform;
            exit
        });
        self.values.truncate(outer);
        self.adopt(b, &values);
    }

    fn scope(&mut self, b: &mut Builder) {
        let (results, uniform) = (self.types(), self.uniform && self.random.percent(30));
        let values = b.scope(&as_types(&results), |b, label| {
            self.targets.push(Target {
                label,
                results: results.clone(),
                again: None,
                uniform,
            });
            let exit = self.nested(b, uniform, |g, b| {
                g.branch(b);
                Exit::Yield(g.values(b, &results))
            });
            self.targets.pop();
            exit
        });
        self.adopt(b, &values);
    }
}
