//! Random kernels with collectives under every kind of control flow.

use lanefold_ir::{
    BinaryOp as B, Binding, Builder, Builtin, Collective, CollectiveOp, CompareOp, Exit, Fold,
    Function, Label, Memory, MemoryId, Op, Role, Scalar, Space, Team, UnaryOp, Value, Values, Var,
};

struct Generator {
    state: u64,
    width: u32,
    items: u32,
    /// What each item computes and stores.
    total: Var,
    /// A value that only uniform code should make differ.
    shared: Var,
    out: MemoryId,
    table: MemoryId,
    /// Each with whether it is a loop.
    labels: Vec<(Label, bool)>,
    counters: Vec<Value>,
    masks: Vec<Value>,
}

/// Takes one parameter, writes a `u32` for each item of buffer 0, and reads 8 from buffer 1.
pub fn kernel(seed: u64, width: u32, items: u32) -> Function {
    let mut function = Function::new("random");
    function.add_param("n", Scalar::U32, Role::Value);
    let [out, table] = [0, 1].map(|k| {
        function.add_memory(Memory {
            name: format!("buffer{k}"),
            space: Space::Global {
                binding: Binding::Argument(k),
                writable: k == 0,
            },
        })
    });
    let mut g = Generator {
        state: seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1,
        width,
        items,
        total: function.add_var(Scalar::U32),
        shared: function.add_var(Scalar::U32),
        out,
        table,
        labels: vec![],
        counters: vec![],
        masks: vec![],
    };
    let mut b = Builder::new(&mut function);
    let id = builtin(&mut b, Builtin::GlobalId(0));
    b.set(g.total, id);
    g.statements(&mut b, 4);
    g.statements(&mut b, 2);
    function.body = b.finish(Exit::Return);
    function
}

fn builtin(b: &mut Builder<'_>, id: Builtin) -> Value {
    b.value(Scalar::U32, Op::Builtin(id))
}

fn collective(b: &mut Builder<'_>, types: &[Scalar], team: Team, op: CollectiveOp) -> Values {
    let types = Vec::from_iter(types.iter().map(|&ty| ty.into()));
    b.push(&types, Op::Collective(Box::new(Collective { team, op })))
}

impl Generator {
    fn below(&mut self, n: u64) -> u64 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 20) % n
    }

    fn number(&mut self, b: &mut Builder<'_>) -> Value {
        let lid = builtin(b, Builtin::LocalId(0));
        let mut value = match self.below(9) {
            0 | 1 => b.param(lanefold_ir::ParamId(0)),
            2 => builtin(b, Builtin::GroupId(0)),
            3 | 4 => b.get(self.shared),
            5 => b.binary_with(B::Div, lid, self.width.into()),
            6 => lid,
            _ => b.get(self.total),
        };
        if let (0, Some(&counter)) = (self.below(2), self.counters.last()) {
            value = b.binary(B::Add, value, counter);
        }
        b.binary_with(B::Add, value, self.below(7))
    }

    fn condition(&mut self, b: &mut Builder<'_>) -> Value {
        let value = self.number(b);
        let rest = b.binary_with(B::Rem, value, 2 + self.below(4));
        b.compare_with(CompareOp::Eq, rest, 0)
    }

    fn mix(&mut self, b: &mut Builder<'_>, value: Value) {
        let var = [self.total, self.total, self.shared][self.below(3) as usize];
        let value = b.cast(Scalar::U32, value);
        let old = b.get(var);
        let old = b.binary_with(B::Mul, old, 31);
        let new = b.binary(B::Add, old, value);
        b.set(var, new);
        let id = builtin(b, Builtin::GlobalId(0));
        let stored = b.load(Scalar::U32, self.out, id);
        let stored = b.binary_with(B::Mul, stored, 17);
        let stored = b.binary(B::Add, stored, new);
        b.store(self.out, id, stored);
    }

    fn statements(&mut self, b: &mut Builder<'_>, depth: u32) {
        let masks = self.masks.len();
        for _ in 0..=self.below(3) {
            match self.below(if depth == 0 { 7 } else { 14 }) {
                0..4 => self.collective(b),
                4 => self.guarded_access(b),
                5 | 6 => {
                    let (condition, exit) = (self.condition(b), self.exit());
                    b.exit_if(condition, exit);
                }
                7..10 => {
                    let condition = self.condition(b);
                    let [then, otherwise] = [(); 2]
                        .map(|()| Box::new(b.block(Values::new(), |b| self.arm(b, depth - 1))));
                    b.effect(Op::If {
                        condition,
                        then,
                        otherwise,
                    });
                }
                10 => {
                    b.scope(&[], |b, label| {
                        self.labels.push((label, false));
                        let exit = self.arm(b, depth - 1);
                        self.labels.pop();
                        exit
                    });
                }
                _ => self.repeat(b, depth - 1),
            }
        }
        self.masks.truncate(masks);
    }

    fn arm(&mut self, b: &mut Builder<'_>, depth: u32) -> Exit {
        self.statements(b, depth);
        match self.below(5) {
            0 => self.exit(),
            _ => Exit::Yield(Values::new()),
        }
    }

    fn exit(&mut self) -> Exit {
        let pick = self.below(2 * self.labels.len() as u64 + 1) as usize;
        match self.labels.get(pick / 2) {
            Some(&(label, true)) if pick % 2 == 1 => Exit::Continue(label, Values::new()),
            Some(&(label, _)) => Exit::Break(label, Values::new()),
            None => Exit::Return,
        }
    }

    fn repeat(&mut self, b: &mut Builder<'_>, depth: u32) {
        let bound = self.number(b);
        let bound = b.binary_with(B::Rem, bound, 4);
        let (counter, zero) = (b.function.add_var(Scalar::U32), b.constant(Scalar::U32, 0));
        b.set(counter, zero);
        b.repeat(&[], &[], |b, label, _| {
            let count = b.get(counter);
            let done = b.compare(CompareOp::Gt, count, bound);
            let leave = match self.below(8) {
                0 => Exit::Return,
                _ => Exit::Break(label, Values::new()),
            };
            b.exit_if(done, leave);
            let next = b.binary_with(B::Add, count, 1);
            b.set(counter, next);
            self.labels.push((label, true));
            self.counters.push(count);
            let exit = self.arm(b, depth);
            self.counters.pop();
            self.labels.pop();
            match exit {
                Exit::Yield(_) => Exit::Continue(label, Values::new()),
                exit => exit,
            }
        });
    }

    /// A load or a division that faults in any item that has not passed its check.
    fn guarded_access(&mut self, b: &mut Builder<'_>) {
        let operand = self.number(b);
        let operand = b.binary_with(B::Rem, operand, 10);
        let value = if self.below(2) == 0 {
            let outside = b.compare_with(CompareOp::Ge, operand, 8);
            b.exit_if(outside, Exit::Return);
            b.load(Scalar::U32, self.table, operand)
        } else {
            let zero = b.compare_with(CompareOp::Eq, operand, 0);
            b.exit_if(zero, Exit::Return);
            let dividend = self.number(b);
            b.binary(B::Div, dividend, operand)
        };
        self.mix(b, value);
    }

    fn team(&mut self, b: &mut Builder<'_>) -> Team {
        let ballot = |b: &mut Builder<'_>, p| {
            collective(b, &[Scalar::U64], Team::Subgroup, CollectiveOp::Ballot(p))[0]
        };
        match (self.below(8), self.masks.last()) {
            (0 | 1, _) => Team::WorkGroup,
            (2 | 3, _) => Team::Subgroup,
            (4, _) => Team::Chunk(1 << self.below(u64::from(self.width.ilog2()) + 1)),
            (5, Some(&mask)) => Team::Lanes(mask),
            (6, _) => {
                let always = b.bool(true);
                self.masks.push(ballot(b, always));
                Team::Lanes(self.masks[self.masks.len() - 1])
            }
            _ => {
                let p = self.condition(b);
                let yes = ballot(b, p);
                let no = b.unary(UnaryOp::Not, yes);
                let no = b.binary_with(B::And, no, u64::MAX >> (64 - self.width));
                self.masks.push(b.select(p, yes, no));
                Team::Lanes(self.masks[self.masks.len() - 1])
            }
        }
    }

    fn fold(&mut self, b: &mut Builder<'_>) -> Fold {
        let value = b.get(self.total);
        if self.below(2) == 0 {
            let ty = [Scalar::U32, Scalar::I8, Scalar::I64][self.below(3) as usize];
            let op =
                [B::Add, B::Mul, B::Min, B::Max, B::And, B::Or, B::Xor][self.below(7) as usize];
            let params = b.fresh(&[ty.into(); 2]);
            return Fold {
                values: [b.cast(ty, value)].into_iter().collect(),
                combine: b.block(params.clone(), |b| {
                    Exit::Yield([b.binary(op, params[0], params[1])].into_iter().collect())
                }),
            };
        }
        // Composes maps `x -> m * x + c` with odd m, and may fault on anything else.
        let divides = self.below(2) == 0;
        let p = b.fresh(&[Scalar::U32.into(); 4]);
        Fold {
            values: Values::from_slice(&[b.binary_with(B::Or, value, 1), value]),
            combine: b.block(p.clone(), |b| {
                let m = b.binary(B::Mul, p[0], p[2]);
                let mut c = b.binary(B::Mul, p[1], p[2]);
                if divides {
                    let one = b.binary_with(B::And, m, 1);
                    c = b.binary(B::Div, c, one);
                }
                Exit::Yield(Values::from_slice(&[m, b.binary(B::Add, c, p[3])]))
            }),
        }
    }

    fn collective(&mut self, b: &mut Builder<'_>) {
        let team = self.team(b);
        let (types, op) = match self.below(10) {
            0 => (vec![], CollectiveOp::Barrier),
            1 if team != Team::WorkGroup => {
                (vec![Scalar::U64], CollectiveOp::Ballot(self.condition(b)))
            }
            1 | 2 => (vec![Scalar::Bool], CollectiveOp::Leader),
            3 => (vec![Scalar::Bool], CollectiveOp::Any(self.condition(b))),
            4 => (vec![Scalar::Bool], CollectiveOp::All(self.condition(b))),
            kind @ (5 | 6) => {
                let values = Values::from_slice(&[b.get(self.total)]);
                let reach = if team == Team::WorkGroup {
                    self.items
                } else {
                    self.width
                };
                let from = self.number(b);
                let from = b.binary_with(B::Rem, from, u64::from(reach) + 2);
                let from = b.cast(Scalar::U64, from);
                let op = match kind {
                    5 => CollectiveOp::Shuffle { values, from },
                    _ => CollectiveOp::Broadcast { values, from },
                };
                (vec![Scalar::U32], op)
            }
            kind => {
                let fold = self.fold(b);
                let init = fold.values.clone();
                let types = b.scalars(&init);
                match kind {
                    7 => (types, CollectiveOp::Reduce(fold)),
                    8 => (types, CollectiveOp::InclusiveScan(fold)),
                    _ => (types, CollectiveOp::ExclusiveScan { fold, init }),
                }
            }
        };
        for mut result in collective(b, &types, team, op) {
            if b.scalar(result) == Scalar::U64 {
                result = b.binary_with(B::Rem, result, 1_000_003);
            }
            self.mix(b, result);
        }
    }
}
