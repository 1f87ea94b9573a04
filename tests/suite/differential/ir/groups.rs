//! Writes the collectives of a random kernel, wherever its control flow happens to be.

use lanefold_ir::*;

use super::generate::as_types;
use super::generate::{Generator, OUT};
use super::values::no_negative_zero;

/// The one shared memory, which has a word for each item.
const SHARED: MemoryId = MemoryId(2);

/// How many instructions [`Generator::declare_teams`] writes.
pub const PROLOGUE: usize = 7;

fn run(b: &mut Builder, team: Team, op: CollectiveOp, results: &[Scalar]) -> Values {
    b.push(
        &as_types(results),
        Op::Collective(Box::new(Collective { team, op })),
    )
}

impl Generator {
    /// Chooses the widths, declares shared memory, and stores the subgroup width for the reference.
    pub fn declare_teams(&mut self, b: &mut Builder) {
        let width = self.random.pick(&[4, 8, 8, 16, 32, 64]);
        b.function.attributes.subgroup_size = self.random.percent(50).then_some(width);
        self.teams = vec![Team::WorkGroup, Team::Subgroup, Team::Subgroup];
        for _ in 0..self.random.below(3) {
            let lanes = self.random.pick(&[1, 2, 2, 4, 4, 8, 16, 32]).min(width);
            let largest = &mut b.function.attributes.largest_chunk;
            *largest = lanes.max(*largest);
            self.teams.push(Team::Chunk(lanes));
        }
        let space = Space::Shared {
            element: Scalar::U64,
            len: None,
            zeroed: true,
        };
        let name = "shared".into();
        let memory = b.function.add_memory(Memory { name, space });
        let len = b.id(Id::LocalRange(Axis::Linear));
        b.effect(Op::Allocate { memory, len });
        let (item, width) = (b.id(Id::Global(Axis::Linear)), b.id(Id::SubgroupWidth));
        let first = b.compare_with(CompareOp::Eq, item, 0);
        b.when(first, |b| b.store(OUT, item, width));
        assert_eq!(b.insts.len(), PROLOGUE);
    }

    pub fn group_statement(&mut self, b: &mut Builder) {
        let team = match self.random.percent(60) {
            true => self.random.pick(&self.teams),
            false => self.random.recent(&self.teams),
        };
        let lanes = team != Team::WorkGroup;
        let types: Vec<Scalar> = (0..self.random.pick(&[1, 1, 2]))
            .map(|_| self.any_type())
            .collect();
        let results = match self.random.below(13) {
            0 | 1 if lanes => return self.partition(b, team),
            0..=3 if lanes || self.uniform => return self.exchange(b, team),
            4 => run(b, team, CollectiveOp::Leader, &[Scalar::Bool]),
            5 => {
                let p = self.compute(b, Scalar::Bool, 1).value;
                match self.random.below(3) {
                    0 if lanes => run(b, team, CollectiveOp::Ballot(p), &[Scalar::U64]),
                    1 => run(b, team, CollectiveOp::Any(p), &[Scalar::Bool]),
                    _ => run(b, team, CollectiveOp::All(p), &[Scalar::Bool]),
                }
            }
            6..=8 => {
                let values = types.iter().map(|&ty| self.value(b, ty)).collect();
                let from = self.position(b, team);
                let op = match self.random.percent(60) {
                    true => CollectiveOp::Shuffle { values, from },
                    false => CollectiveOp::Broadcast { values, from },
                };
                run(b, team, op, &types)
            }
            _ => self.combine(b, team),
        };
        for result in results {
            self.know(b, result, false);
            self.observe(b, result);
        }
    }

    /// A position near the caller's, a fixed one, or any.
    fn position(&mut self, b: &mut Builder, team: Team) -> Value {
        let mut own = b.id(Id::Local(Axis::Linear));
        if team != Team::WorkGroup {
            let width = b.id(Id::SubgroupWidth);
            own = b.binary(BinaryOp::Rem, own, width);
        }
        let distance = self.random.pick(&[1, 1, 2, 3, 4, 8, 17]);
        match self.random.below(6) {
            0 => b.binary_with(BinaryOp::Xor, own, distance),
            1 => b.binary_with(BinaryOp::Add, own, distance),
            2 => b.binary_with(BinaryOp::Sub, own, distance),
            3 => b.constant(Scalar::U64, distance - 1),
            _ => {
                let any = self.value(b, Scalar::U64);
                b.binary_with(BinaryOp::And, any, self.random.pick(&[3, 7, 63, !0]))
            }
        }
    }

    /// Makes a tangle, or splits `team` in two by a condition.
    fn partition(&mut self, b: &mut Builder, team: Team) {
        let ballot = |b: &mut Builder, p| run(b, team, CollectiveOp::Ballot(p), &[Scalar::U64])[0];
        let everyone = b.bool(true);
        let mut mask = ballot(b, everyone);
        if self.random.percent(65) {
            let p = self.compute(b, Scalar::Bool, 1).value;
            let with = ballot(b, p);
            let without = b.binary(BinaryOp::Xor, mask, with);
            mask = b.select(p, with, without);
        }
        self.teams.push(Team::Lanes(mask));
    }

    /// Passes a word through shared memory, between two barriers.
    fn exchange(&mut self, b: &mut Builder, team: Team) {
        let (own, word) = (b.id(Id::Local(Axis::Linear)), self.value(b, Scalar::U64));
        let from = self.position(b, team);
        let source = if team == Team::WorkGroup {
            let items = b.id(Id::LocalRange(Axis::Linear));
            b.binary(BinaryOp::Rem, from, items)
        } else {
            let values = [own][..].into();
            run(
                b,
                team,
                CollectiveOp::Shuffle { values, from },
                &[Scalar::U64],
            )[0]
        };
        b.store(SHARED, own, word);
        run(b, team, CollectiveOp::Barrier, &[]);
        let read = b.load(Scalar::U64, SHARED, source);
        run(b, team, CollectiveOp::Barrier, &[]);
        self.know(b, read, false);
        self.observe(b, read);
    }

    /// A reduction or a scan, by an operator that is exactly associative.
    fn combine(&mut self, b: &mut Builder, team: Team) -> Values {
        use BinaryOp::*;
        let (kind, int) = (self.random.below(10), self.int_type());
        let types = match kind {
            0 | 1 => vec![int, int],
            2 => vec![self.any_type()],
            3 | 4 => vec![self.random.pick(&[Scalar::F32, self.widest])],
            _ => vec![int],
        };
        let op = match kind {
            3 => self.random.pick(&[Min, Max]),
            4 => Add,
            _ => self.random.pick(&[Add, Add, Mul, Min, Max, And, Or, Xor]),
        };
        let operands = |g: &mut Self, b: &mut Builder| -> Values {
            let operand = |&ty: &Scalar| {
                // Sums of small whole numbers are exact in any order.
                let value = g.value(b, if kind == 4 { Scalar::I8 } else { ty });
                let value = b.cast(ty, value);
                if kind == 3 {
                    no_negative_zero(b, value)
                } else {
                    value
                }
            };
            types.iter().map(operand).collect()
        };
        let (values, init) = (operands(self, b), operands(self, b));
        let captured = self.uniform_value(b, int).value;
        let (params, side) = (b.fresh(&as_types(&types).repeat(2)), self.random.below(2));
        let combine = b.block(params.clone(), |b| {
            let p = &params;
            Exit::Yield(match kind {
                // Composes two maps `x * scale + shift`, which does not commute.
                0 | 1 => {
                    let (scale, scaled) = (b.binary(Mul, p[0], p[2]), b.binary(Mul, p[1], p[2]));
                    [scale, b.binary(Add, scaled, p[3])][..].into()
                }
                2 => [p[side]][..].into(),
                5 => {
                    let sum = b.binary(Add, p[0], p[1]);
                    [b.binary(Add, sum, captured)][..].into()
                }
                _ => [b.binary(op, p[side], p[1 - side])][..].into(),
            })
        });
        let fold = Fold { values, combine };
        let op = match self.random.below(4) {
            0 => CollectiveOp::InclusiveScan(fold),
            1 => CollectiveOp::ExclusiveScan { fold, init },
            _ => CollectiveOp::Reduce(fold),
        };
        run(b, team, op, &types)
    }
}
