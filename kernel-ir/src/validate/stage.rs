//! What a function may hold at each point on its way to a back end.

use super::{Checked, require};
use crate::target::Dialect;
use crate::{CollectiveOp, Exit, Function, Inst, Label, Op, Space};

/// How far a function has been lowered. Each stage also rules out all that the one before does,
/// except that built-ins and native group instructions come in on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Any mixture, as in the middle of a pass or in a test.
    Any,
    /// As the front end makes it, the same for every device: no `Builtin` and no `Native`.
    Portable,
    /// Fitted to a launch: no `Id`, `Check`, `Print`, `Allocate` or tile, and each shared memory has its
    /// length. There is still no `Native`.
    Expanded,
    /// No `Collective`, and no shared memory that is still to be zeroed.
    Converged,
    /// Only arithmetic for which the dialect has an instruction.
    Legalized(Dialect),
    /// No variable, and only the dialect's control flow. In C and in structured SPIR-V there is no
    /// `Scope`, and each `Break` and `Continue` names the innermost loop. A back end takes this.
    Structured(Dialect),
}

impl Stage {
    fn is_expanded(self) -> bool {
        !matches!(self, Self::Any | Self::Portable)
    }

    fn is_converged(self) -> bool {
        self.is_expanded() && self != Self::Expanded
    }

    fn is_structured(self) -> bool {
        matches!(self, Self::Structured(_))
    }

    fn is_flattened(self) -> bool {
        matches!(self, Self::Structured(dialect) if !dialect.capabilities().outer_exits)
    }

    /// `inst` must be well typed.
    pub(super) fn admits(self, function: &Function, inst: &Inst) -> Checked {
        let admitted = match inst.op {
            Op::Builtin(_) => self != Self::Portable,
            Op::Native(..) => !matches!(self, Self::Portable | Self::Expanded),
            Op::Id(_) | Op::Check { .. } | Op::Print { .. } | Op::Allocate { .. } => {
                !self.is_expanded()
            }
            Op::Collective(ref it) if matches!(it.op, CollectiveOp::Tile(..)) => {
                !self.is_expanded()
            }
            Op::Collective(_) => !self.is_converged(),
            Op::Scope { .. } => !self.is_flattened(),
            Op::Get(_) | Op::Set(..) => !self.is_structured(),
            _ => match self {
                Self::Legalized(dialect) | Self::Structured(dialect) => {
                    dialect.capabilities().has_instruction(function, inst)
                }
                Self::Any | Self::Portable | Self::Expanded | Self::Converged => true,
            },
        };
        match &inst.op {
            _ if admitted => Ok(()),
            Op::Scope { .. } => Err(format!("the stage {self:?} has no scopes")),
            Op::Collective(_) => Err(format!("the stage {self:?} has no collectives")),
            op => Err(format!("the stage {self:?} has no {op:?}")),
        }
    }

    pub(super) fn admits_exit(self, exit: &Exit, innermost: Option<Label>) -> Checked {
        match *exit {
            Exit::Break(label, _) | Exit::Continue(label, _) if self.is_flattened() => require(
                innermost == Some(label),
                "an exit names a loop other than the innermost",
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn admits_memories(self, function: &Function) -> Checked {
        for memory in &function.memories {
            if let Space::Shared { len, zeroed, .. } = memory.space {
                let has_length = len.is_some() || !self.is_expanded();
                require(has_length, "a shared memory has no length")?;
                let is_ready = !zeroed || !self.is_converged();
                require(is_ready, "a shared memory is still to be zeroed")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Stage;
    use crate::target::Dialect;

    /// One letter for each stage that admits `body`, in their order.
    fn stages(memory: &str, body: &str) -> String {
        let text = format!(
            "fn f {memory} {{\n%c: bool = const true\n%n: u64 = const 1\n{body}\nreturn }}"
        );
        let function = crate::parse(&text).unwrap();
        crate::validate(&function, Stage::Any).unwrap();
        let all = [
            ('P', Stage::Portable),
            ('E', Stage::Expanded),
            ('C', Stage::Converged),
            ('L', Stage::Legalized(Dialect::Vulkan)),
            ('S', Stage::Structured(Dialect::Vulkan)),
        ];
        let admitting = all
            .into_iter()
            .filter(|&(_, stage)| crate::validate(&function, stage).is_ok());
        admitting.map(|(letter, _)| letter).collect()
    }

    #[test]
    fn each_stage_rules_out_what_its_pass_replaces() {
        for (body, admitting) in [
            ("%a: u64 = add %n %n", "PECLS"),
            ("%a: u64 = id global.linear", "P"),
            ("%a: u32 = builtin local_id.0", "ECLS"),
            ("collective work_group barrier", "PE"),
            ("native group_barrier", "CLS"),
            ("%a: u32 = count_ones %n", "PEC"),
            ("%a: f32 = cast %c", "PEC"),
            ("scope L0 { }", "PECL"),
            ("loop L0 { loop L1 { break L0 }\nbreak L0 }", "PECL"),
            ("loop L0 { loop L1 { break L1 }\nbreak L0 }", "PECLS"),
        ] {
            assert_eq!(stages("", body), admitting, "{body}");
        }
        assert_eq!(stages("memory @s: shared u32 ?", ""), "P");
        assert_eq!(stages("memory @s: shared u32 4 zeroed", ""), "PE");
    }
}
