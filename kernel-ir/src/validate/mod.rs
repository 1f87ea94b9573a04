//! Checks that a function is well formed, so that a faulty pass is caught before a driver sees it.

mod stage;

pub use stage::Stage;

use smallvec::SmallVec;

use crate::{
    AtomicOp, BinaryOp, Block, Collective, CollectiveOp, Exit, Fold, Function, Inst, Label,
    Location, MatrixId, MemoryId, Op, Scalar, Space, Team, Type, UnaryOp, Value,
};

/// A rule of the IR that a function breaks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("invalid IR at {location}: {message}")]
pub struct Invalid {
    pub(crate) location: Location,
    pub(crate) message: String,
}

/// Checks definitions, scopes, labels and types, and that the function holds only what `stage` may.
pub fn validate(function: &Function, stage: Stage) -> Result<(), Invalid> {
    let mut validator = Validator {
        function,
        stage,
        states: vec![Visibility::Undefined; function.values.len()],
        labels_seen: vec![false; function.labels as usize],
        enclosing: Vec::new(),
        location: function.location,
    };
    let results = validator.types(function.body.exit.values());
    (stage.admits_memories(function))
        .and_then(|()| validator.block(&function.body, Some(&results)))
        .map_err(|message| Invalid {
            location: validator.location,
            message,
        })
}

type Checked = Result<(), String>;
type Types = SmallVec<[Type; 4]>;

fn scalars(types: &[Type]) -> SmallVec<[Scalar; 4]> {
    types.iter().map(|ty| ty.scalar()).collect()
}

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.into()) }
}

#[derive(Clone, Copy, PartialEq)]
enum Visibility {
    Undefined,
    Visible,
    OutOfScope,
}

/// A loop or scope that an exit can name.
struct Labelled {
    label: Label,
    results: Types,
    params: Option<Types>,
}

struct Validator<'f> {
    function: &'f Function,
    stage: Stage,
    states: Vec<Visibility>,
    labels_seen: Vec<bool>,
    enclosing: Vec<Labelled>,
    location: Location,
}

impl Validator<'_> {
    fn types(&self, values: &[Value]) -> Types {
        values.iter().map(|&v| self.function.ty(v)).collect()
    }

    fn expect(&self, values: &[Value], state: Visibility, fault: &str) -> Checked {
        let wrong = |value: &&Value| self.states.get(value.index()) != Some(&state);
        match values.iter().find(wrong) {
            Some(value) => Err(format!("{value:?} {fault}")),
            None => Ok(()),
        }
    }

    fn define(&mut self, values: &[Value]) -> Checked {
        for &value in values {
            self.expect(&[value], Visibility::Undefined, "is defined twice")?;
            self.states[value.index()] = Visibility::Visible;
        }
        Ok(())
    }

    fn block(&mut self, block: &Block, yields: Option<&[Type]>) -> Checked {
        self.define(&block.params)?;
        for inst in &block.insts {
            self.location = inst.location;
            self.inst(inst)?;
            self.stage.admits(self.function, inst)?;
            self.define(&inst.results)?;
        }
        self.expect(
            block.exit.values(),
            Visibility::Visible,
            "is not visible at an exit",
        )?;
        let target = |label: Label| self.enclosing.iter().rfind(|t| t.label == label);
        let expected: Option<&[Type]> = match block.exit {
            Exit::Yield(_) => yields,
            Exit::Break(label, _) => target(label).map(|target| &*target.results),
            Exit::Continue(label, _) => target(label).and_then(|t| t.params.as_deref()),
            Exit::Return | Exit::Unreachable => Some(&[]),
        };
        let found = self.types(block.exit.values());
        if expected != Some(&found) {
            let (found, expected) = (scalars(&found), expected.map(scalars));
            return Err(format!("{:?} passes {found:?} to {expected:?}", block.exit));
        }
        let innermost = self.enclosing.last().map(|target| target.label);
        self.stage.admits_exit(&block.exit, innermost)?;
        let results = block.insts.iter().flat_map(|inst| &inst.results);
        for value in results.chain(&block.params) {
            self.states[value.index()] = Visibility::OutOfScope;
        }
        Ok(())
    }

    fn labelled(&mut self, target: Labelled, body: &Block) -> Checked {
        let seen = self.labels_seen.get_mut(target.label.index());
        let fresh = seen.is_some_and(|seen| !std::mem::replace(seen, true));
        require(fresh, "a label is defined twice")?;
        let params = target.params.as_deref().unwrap_or_default();
        require(
            *self.types(&body.params) == *params,
            "a body has the wrong parameters",
        )?;
        let yields = target.params.is_none().then(|| target.results.clone());
        self.enclosing.push(target);
        self.block(body, yields.as_deref())?;
        self.enclosing.pop();
        Ok(())
    }

    fn inst(&mut self, inst: &Inst) -> Checked {
        self.expect(
            &inst.op.operands(),
            Visibility::Visible,
            "is not visible where it is used",
        )?;
        let operands = self.types(&inst.op.operands());
        let results = self.types(&inst.results);
        match &inst.op {
            Op::If {
                then, otherwise, ..
            } => {
                require(
                    operands[..] == [Scalar::Bool.into()],
                    "a condition is not a bool",
                )?;
                for arm in [then, otherwise] {
                    require(arm.params.is_empty(), "an arm has parameters")?;
                    self.block(arm, Some(&results))?;
                }
                Ok(())
            }
            &(Op::Loop {
                label, ref body, ..
            }
            | Op::Scope { label, ref body }) => {
                let params = matches!(inst.op, Op::Loop { .. }).then_some(operands);
                self.labelled(
                    Labelled {
                        label,
                        results,
                        params,
                    },
                    body,
                )
            }
            Op::Collective(collective) => self.collective(collective, &results),
            &(Op::Get(var) | Op::Set(var, _)) => {
                let moved = [&operands[..], &results[..]].concat();
                require(
                    moved == [self.function[var].ty],
                    "a variable is used at another type",
                )
            }
            op => {
                let (operands, results) = (scalars(&operands), scalars(&results));
                match self.is_well_typed(op, &operands, &results) {
                    true => Ok(()),
                    false => Err(format!(
                        "{op:?} cannot take {operands:?} and give {results:?}"
                    )),
                }
            }
        }
    }

    fn is_well_typed(&self, op: &Op, operands: &[Scalar], results: &[Scalar]) -> bool {
        let function = self.function;
        match (op, operands, results) {
            (Op::Const(constant), [], &[r]) => constant.ty == r && constant.bits <= r.mask(),
            (&Op::Param(param), [], &[r]) => function[param].ty == r,
            (Op::Id(_), [], [Scalar::U64]) => true,
            (Op::Builtin(_), [], [Scalar::U32 | Scalar::U64]) => true,
            (Op::Unary(op, _), &[a], &[r]) => match op {
                UnaryOp::Neg => a == r && a != Scalar::Bool,
                UnaryOp::Not => a == r && !a.is_float(),
                UnaryOp::ReverseBits => a == r && a.is_int(),
                UnaryOp::FromHalf => (a, r) == (Scalar::U32, Scalar::F32),
                UnaryOp::ToHalf => (a, r) == (Scalar::F32, Scalar::U32),
                _ => r == Scalar::U32 && a.is_int(),
            },
            (Op::Binary(op, ..), &[a, b], &[r]) if a == r && b == r => match op {
                BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => !r.is_float(),
                BinaryOp::MulHigh | BinaryOp::Shl | BinaryOp::Shr => r.is_int(),
                _ => r != Scalar::Bool,
            },
            (Op::Compare(..), [a, b], [Scalar::Bool]) => a == b,
            (Op::Select(..), [Scalar::Bool, a, b], [r]) => a == r && b == r,
            (Op::Cast(_), [_], &[r]) => r != Scalar::Bool,
            (Op::Bitcast(_), [a], [r]) => a.bits() == r.bits(),
            (Op::Math(op, _), _, &[r]) => r.is_float() && operands == vec![r; op.arity()],
            (&Op::Allocate { memory, .. }, [Scalar::U64 | Scalar::U32], []) => {
                matches!(function[memory].space, Space::Shared { .. })
            }
            (&Op::Load { memory, .. }, &[index], _) => self.can_access(memory, index, results),
            (&Op::Store { memory, .. }, &[index, ref values @ ..], []) => {
                self.can_access(memory, index, values) && !function[memory].space.is_read_only()
            }
            (&Op::Atomic { op, memory, .. }, &[index, ref values @ ..], _) => {
                let counts = match op {
                    AtomicOp::Load => (0, 1),
                    AtomicOp::Store => (1, 0),
                    AtomicOp::CompareExchange => (2, 1),
                    _ => (1, 1),
                };
                let all = [values, results].concat();
                (values.len(), results.len()) == counts
                    && all.iter().all(|&ty| ty == all[0] && ty.bits() >= 32)
                    && self.can_access(memory, index, &all[..1])
            }
            (Op::Check { site, .. }, [Scalar::Bool, ..], []) | (Op::Print { site, .. }, _, []) => {
                site.index() < function.sites.len()
            }
            (Op::Fence(_), [], []) | (Op::Native(..), _, [] | [_]) => true,
            _ => false,
        }
    }

    fn can_access(&self, memory: MemoryId, index: Scalar, values: &[Scalar]) -> bool {
        let fits = match self.function[memory].space.element() {
            Some(element) => values == [element],
            None => matches!(values.len(), 1 | 2 | 4),
        };
        fits && matches!(index, Scalar::U32 | Scalar::U64)
            && values
                .iter()
                .all(|&ty| ty == values[0] && ty != Scalar::Bool)
    }

    fn collective(&mut self, collective: &Collective, results: &[Type]) -> Checked {
        let is = |value: Value, ty: Scalar| self.function.scalar(value) == ty;
        let team_is_valid = match collective.team {
            Team::WorkGroup => !matches!(collective.op, CollectiveOp::Ballot(_)),
            Team::Subgroup => true,
            Team::Chunk(size) => size.is_power_of_two() && size <= 64,
            Team::Lanes(mask) => is(mask, Scalar::U64),
        };
        require(team_is_valid, "a collective has an impossible team")?;
        let well_typed = match &collective.op {
            CollectiveOp::Barrier => results.is_empty(),
            CollectiveOp::Tile(op, operands) => {
                let mut tiles = operands.iter().take(op.inputs().len());
                collective.team == Team::Subgroup && tiles.all(|&tile| is(tile, Scalar::U32))
            }
            CollectiveOp::Matrix(op, operands) => {
                let exists = |array: &MatrixId| array.index() < self.function.matrices.len();
                operands.len() >= op.arrays().len() && op.arrays().iter().all(exists)
            }
            CollectiveOp::Leader => results == [Scalar::Bool.into()],
            &CollectiveOp::Ballot(vote) => {
                is(vote, Scalar::Bool) && results == [Scalar::U64.into()]
            }
            &(CollectiveOp::Any(vote) | CollectiveOp::All(vote)) => {
                is(vote, Scalar::Bool) && results == [Scalar::Bool.into()]
            }
            CollectiveOp::Shuffle { values, from } | CollectiveOp::Broadcast { values, from } => {
                is(*from, Scalar::U64) && *self.types(values) == *results
            }
            CollectiveOp::Reduce(fold) | CollectiveOp::InclusiveScan(fold) => {
                return self.fold(fold, results);
            }
            CollectiveOp::ExclusiveScan { fold, init } => {
                self.fold(fold, results)?;
                *self.types(init) == *results
            }
        };
        require(well_typed, "a collective has the wrong types")
    }

    fn fold(&mut self, fold: &Fold, results: &[Type]) -> Checked {
        let well_typed = *self.types(&fold.values) == *results
            && *self.types(&fold.combine.params) == *results.repeat(2);
        require(well_typed, "a fold has the wrong types")?;
        let nested = &mut |inst: &Inst| matches!(inst.op, Op::Collective(_));
        require(!fold.combine.any(nested), "a fold holds a collective")?;
        let outer = std::mem::take(&mut self.enclosing);
        self.block(&fold.combine, Some(results))?;
        self.enclosing = outer;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    fn fault(body: &str) -> String {
        let text = format!(
            "fn f memory @x: global 0 {{\n%c: bool = const true\n%n: u32 = const 1\n{body}\nreturn }}"
        );
        super::validate(&crate::parse(&text).unwrap(), super::Stage::Any)
            .unwrap_err()
            .to_string()
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        assert!(fault("if %c { %a: u32 = not %n }\n%b: u32 = not %a").contains("not visible"));
        assert!(fault("%a: u64 = add %n %n").contains("cannot take [U32, U32] and give [U64]"));
        assert!(fault("store @x %n %n").contains("ir:4: Store"));
        assert!(fault("loop L0 { }").contains("passes [] to None"));
        assert!(fault("scope L0 { continue L0 }").contains("to None"));
        assert!(fault("%a: u32 = if %c { yield %n }").contains("passes [] to Some([U32])"));
    }
}
