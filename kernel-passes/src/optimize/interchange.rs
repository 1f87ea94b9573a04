//! Loop interchange for a CPU's driver, which runs a group's items in a loop between two barriers.
//!
//! A group often shares a row as `(local_id..n).step_by(size)`. The driver's loop over the items is then the
//! outer one, so each item strides through memory and nothing is vectorised. A barrier in each iteration makes
//! it the inner one. So a new loop with a barrier runs the iterations that all items have, and the old one the rest.
//!
//! ```text
//! %k1, %sum1 = loop L1 %zero %zero (%k: u64, %sum: f32) {
//!   ...leave after (%n - %size) / %step + 1 iterations...
//!   %j: u64 = add %base %local_id
//!   ...the old body...
//!   work_group barrier
//! }
//! loop L0 %j1 %sum1 (%j: u64, %sum: f32) { ... }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::motion::{Mobility, mobility};
use lanefold_ir::{
    Axis, BinaryOp, Block, Builder, Collective, CollectiveOp, CompareOp, Constant, Exit, Function,
    Id, Label, Op, Team, Value, Values,
};

/// The least step, below which a group has too few items to fill vectors.
const LEAST_STEP: u64 = 16;
/// The cost of a body that repays a barrier for which the driver copies each live value of each item.
const REPAYS_COPIES: usize = 20;

/// A loop that counts from the local id to a bound that the whole group has.
struct Strided {
    /// Which parameter counts.
    counter: usize,
    axis: Axis,
    step: u64,
    end: Value,
    /// Whether the counter has reached `end`.
    is_done: Value,
}

/// What is known at a point of the kernel's outermost block.
struct Known {
    constants: Vec<Option<Constant>>,
    /// The values that are the same in all items of a group.
    uniform: FxHashSet<Value>,
    local_ids: FxHashMap<Value, Axis>,
}

/// The function must be simplified, and is left so.
pub fn interchange(function: &mut Function, barriers_copy: bool) {
    let mut known = Known {
        constants: function.constants(),
        uniform: FxHashSet::default(),
        local_ids: FxHashMap::default(),
    };
    let (labels, body) = (function.labels, function.take_body());
    let (mut b, mut has_everyone) = (Builder::new(function), true);
    for mut inst in body.insts {
        b.location = inst.location;
        match &mut inst.op {
            &mut Op::Id(Id::Local(axis)) => _ = known.local_ids.insert(inst.results[0], axis),
            Op::Id(Id::Global(_) | Id::SubgroupMembers) => {}
            Op::Loop { label, init, body }
                if has_everyone && (!barriers_copy || super::cost(body) >= REPAYS_COPIES) =>
            {
                if let Some(strided) = known.strided(b.function, *label, init, body) {
                    *init = strided.append(&mut b, init, body);
                }
            }
            op if op.is_pure() && op.operands().iter().all(|it| known.uniform.contains(it)) => {
                known.uniform.extend(&inst.results)
            }
            _ => {}
        }
        // A barrier is costly once some items may have stopped.
        has_everyone &= !super::contains(&inst, |op| {
            let returns = |block: &&Block| matches!(block.exit, Exit::Return);
            matches!(op, Op::Check { .. }) || op.blocks().iter().any(returns)
        });
        b.insts.push(inst);
    }
    function.body = b.finish(body.exit);
    if function.labels > labels {
        super::simplify(function);
    }
}

impl Known {
    fn strided(
        &self,
        function: &Function,
        label: Label,
        init: &[Value],
        body: &Block,
    ) -> Option<Strided> {
        let [test, exit, work @ ..] = &body.insts[..] else {
            return None;
        };
        let Op::Compare(CompareOp::Le, end, counter) = test.op else {
            return None;
        };
        let (is_done, place) = (
            test.results[0],
            body.params.iter().position(|&it| it == counter)?,
        );
        let next = *body.exit.values().get(place)?;
        let step = match work.iter().find(|inst| inst.results[..] == [next])?.op {
            Op::Binary(BinaryOp::Add, x, step) if x == counter => {
                self.constants[step.index()]?.bits
            }
            _ => return None,
        };
        let mobility = |inst| mobility(function, &self.constants, label, inst);
        let is_straight = |inst| {
            matches!(
                mobility(inst),
                Mobility::Free | Mobility::Guarded | Mobility::Fixed
            )
        };
        let suits = matches!(body.exit, Exit::Continue(to, _) if to == label)
            && mobility(exit) == Mobility::Exit(is_done)
            && work.iter().all(is_straight)
            && self.uniform.contains(&end)
            && step >= LEAST_STEP;
        let axis = *self.local_ids.get(&init[place]).filter(|_| suits)?;
        Some(Strided {
            counter: place,
            axis,
            step,
            end,
            is_done,
        })
    }
}

impl Strided {
    /// Appends the new loop, and gives the state in which the old one starts.
    fn append(&self, b: &mut Builder<'_>, init: &[Value], body: &Block) -> Values {
        let (local_id, size) = (init[self.counter], b.id(Id::LocalRange(self.axis)));
        let (zero, never) = (b.constant(b.scalar(size), 0), b.bool(false));
        let spare = b.binary(BinaryOp::Sub, self.end, size);
        let more = b.binary_with(BinaryOp::Div, spare, self.step);
        let rounds = b.binary_with(BinaryOp::Add, more, 1);
        let is_short = b.compare(CompareOp::Lt, self.end, size);
        let rounds = b.select(is_short, zero, rounds);
        let position = |b: &mut Builder<'_>, round: Value| {
            let base = b.binary_with(BinaryOp::Mul, round, self.step);
            b.binary(BinaryOp::Add, base, local_id)
        };
        let mut state = Values::from(init);
        state[self.counter] = zero;
        let mut state = b.repeat(&state, &b.types(init), |b, label, params| {
            let (round, mut state) = (params[self.counter], Values::from(params));
            let is_last = b.compare(CompareOp::Ge, round, rounds);
            b.exit_if(is_last, Exit::Break(label, params.into()));
            state[self.counter] = position(b, round);
            let mut map = FxHashMap::default();
            let mut copy = b.copy_block(body, &mut map);
            let mut given: FxHashMap<Value, Value> = copy.params.drain(..).zip(state).collect();
            given.insert(map[&self.is_done], never);
            copy.map_uses(&mut |value| *given.get(&value).unwrap_or(&value));
            b.insts.extend(copy.insts.drain(2..));
            b.effect(Op::Collective(Box::new(Collective {
                team: Team::WorkGroup,
                op: CollectiveOp::Barrier,
            })));
            let mut next = Values::from(copy.exit.values());
            next[self.counter] = b.binary_with(BinaryOp::Add, round, 1);
            Exit::Continue(label, next)
        });
        state[self.counter] = position(b, rounds);
        state
    }
}

#[cfg(test)]
mod tests {
    use crate::optimize::tests::after;

    use super::interchange;

    /// Whether a loop from `first` to `end` gets a barrier, after the statement `before`.
    fn is_changed(first: &str, end: &str, before: &str, barriers_copy: bool) -> bool {
        let text = format!(
            "{{
            %narrow: u32 = param $n
            %n: u64 = cast %narrow
            %local: u64 = id local.linear
            %global: u64 = id global.linear
            %step: u64 = const 64
            %odd: bool = lt %n %global
            {before}
            loop L0 %{first} (%j: u64) {{
              %done: bool = le %{end} %j
              if %done {{ break L0 }}
              %next: u64 = add %j %step
              store @y %j %narrow
              continue L0 %next
            }}
            return }}"
        );
        let text = match barriers_copy {
            true => after(|function| interchange(function, true), &text),
            false => after(|function| interchange(function, false), &text),
        };
        text.contains("barrier")
    }

    #[test]
    fn only_a_loop_that_the_whole_group_shares_gets_a_barrier() {
        assert!(is_changed("local", "n", "", false));
        assert!(!is_changed("local", "n", "", true));
        assert!(!is_changed("global", "n", "", false));
        assert!(!is_changed("local", "global", "", false));
        assert!(!is_changed("local", "n", "if %odd { return }", false));
    }
}
