//! Full unrolling of small loops whose trip counts are constant.
//!
//! The gain is rarely the branch that is saved. It is that indices become constants, which removes
//! their checks and lets scalar replacement keep an array in registers. A loop whose counter
//! indexes a private array therefore has a larger budget. If the array stays in memory all the same, that has
//! only made the code long, which can cost a driver minutes. So can an array whose elements pass
//! through hundreds of early exits, as in an insertion sort. The pass then starts again without it.
//!
//! The *trip count* is the number of times that the body is entered. It is found by running the
//! loop on whichever of its values are constant. The loop becomes that many copies of its body,
//! each in a scope, and simplification folds their exit tests away.
//!
//! ```text
//! loop L0 %zero (%i: u32) {   =>  store @y %zero %x
//!   %done: bool = eq %i %two      store @y %one %x
//!   if %done {
//!     break L0
//!   }
//!   store @y %i %x
//!   %next: u32 = add %i %one
//!   continue L0 %next
//! }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::motion::inputs;
use lanefold_ir::{
    Block, Builder, Constant, Exit, Function, Inst, Label, MemoryId, Op, Space, Value, Values, eval,
};

/// The most instructions that an ordinary loop may unroll to.
const BUDGET: usize = 256;
/// The same for a loop that indexes shared memory and holds no collective. On a GPU its offsets
/// become part of the instructions, and its loads can start early.
const SHARED_BUDGET: usize = 2048;
/// The same for a loop over an array of buffers, whose checks can only be proved for each apart.
const CHOICE_BUDGET: usize = 4096;
/// The same for a loop that indexes a private array.
const ARRAY_BUDGET: usize = 8192;
/// The most operands of phis that keeping arrays in registers may add.
const PHI_BUDGET: usize = 2048;
/// The longest private array that is worth keeping in registers.
const REGISTERS: u64 = 256;
/// How much a function may grow in all.
const GROWTH: usize = 32_768;
/// Each round unrolls one level of nesting.
const ROUNDS: usize = 8;

type Arrays = FxHashSet<MemoryId>;

/// Unrolls the loops that fit their budgets. The function must be simplified, and is left so.
pub fn unroll(function: &mut Function) {
    unroll_what_pays(function);
    if super::tiny_arrays::select_elements(function) {
        super::simplify(function);
    }
}

fn unroll_what_pays(function: &mut Function) {
    let mut arrays = short_arrays(function, &function.body);
    while !arrays.is_empty() {
        let original = function.clone();
        let paid_for = unroll_for(function, &arrays);
        let mut wasted = short_arrays(function, &function.body);
        if paid_for.is_disjoint(&wasted) {
            if paid_for.is_empty() || phi_operands(function) <= phi_operands(&original) + PHI_BUDGET
            {
                return;
            }
            wasted = paid_for;
        }
        arrays.retain(|array| !wasted.contains(array));
        *function = original;
    }
    unroll_for(function, &arrays);
}

/// How many values the exits of all blocks pass on.
fn phi_operands(function: &Function) -> usize {
    let mut count = 0;
    (function.body).visit_blocks(&mut |block| count += block.exit.values().len());
    count
}

/// The private arrays that `block` accesses, and that are worth keeping in registers.
fn short_arrays(function: &Function, block: &Block) -> Arrays {
    let is_short = |&memory: &MemoryId| matches!(function[memory].space, Space::Private { len, .. } if len <= REGISTERS);
    let mut arrays = Arrays::default();
    block.visit(&mut |inst| arrays.extend(inst.op.memory().filter(is_short)));
    arrays
}

/// The memories that a loop accesses at an index which derives from its parameters.
fn indexed_by_params(body: &Block) -> Arrays {
    let mut derived: FxHashSet<Value> = body.params.iter().copied().collect();
    let (mut memories, mut checked) = (Arrays::default(), FxHashSet::default());
    body.visit(&mut |inst| {
        if let Op::Check { holds, .. } = inst.op {
            checked.insert(holds);
        }
    });
    body.visit(&mut |inst| {
        let mut inputs = inputs(inst);
        if let Op::Load { memory, index, .. } | Op::Store { memory, index, .. } = inst.op {
            memories.extend(derived.contains(&index).then_some(memory));
        }
        // An inner loop derives from the outer one by its start, or by a bound that it compares with.
        if let Op::Loop { init, body, .. } = &inst.op {
            for (start, &param) in init.iter().zip(&body.params) {
                if derived.contains(start) {
                    derived.extend(inst.results.iter().copied().chain([param]));
                }
            }
            inputs.clear();
            body.visit(&mut |inst| {
                if let Op::Compare(_, a, b) = inst.op
                    && !checked.contains(&inst.results[0])
                {
                    inputs.extend([a, b]);
                }
            });
        }
        if inputs.iter().any(|input| derived.contains(input)) {
            derived.extend(&inst.results);
            derived.extend(inst.op.blocks().iter().flat_map(|block| &block.params));
        }
    });
    memories
}

/// Gives the larger budget to loops that index one of `arrays`, and returns those that needed it.
fn unroll_for(function: &mut Function, arrays: &Arrays) -> Arrays {
    let (mut growth_left, mut paid_for) = (GROWTH, Arrays::default());
    for _ in 0..ROUNDS {
        let mut constants = ConstantMap::default();
        function.body.visit(&mut |inst| {
            if let Op::Const(constant) = inst.op {
                constants.insert(inst.results[0], constant);
            }
        });
        let mut unrolled: FxHashSet<Label> = FxHashSet::default();
        function.rewrite(|b, inst| {
            // Until an inner loop's copies are simplified, its counter seems to derive from everything.
            let is_new = &mut |inst: &Inst| match inst.op {
                Op::Scope { label, .. } => unrolled.contains(&label),
                _ => false,
            };
            if let Op::Loop { label, init, body } = &inst.op
                && !body.any(is_new)
            {
                let size = body.size() + 1;
                let indexed = &indexed_by_params(body) & arrays;
                let usual = budget(b.function, body);
                let budget = if indexed.is_empty() {
                    usual
                } else {
                    ARRAY_BUDGET
                };
                let limits = [growth_left / size + 1, budget];
                if let Some([trips, cost]) =
                    trip_count(b.function, &constants, *label, init, body, limits)
                {
                    if cost > usual {
                        paid_for.extend(indexed);
                    }
                    growth_left = growth_left.saturating_sub(size * trips);
                    unrolled.insert(*label);
                    let all = replicate(b, *label, init, body, trips);
                    b.bound_scope(*label, all, &[], inst.results);
                    return None;
                }
            }
            b.insts.push(inst);
            None
        });
        if unrolled.is_empty() {
            break;
        }
        super::simplify(function);
    }
    paid_for
}

/// The most instructions that the loop with this body may unroll to, leaving private arrays aside.
fn budget(function: &Function, body: &Block) -> usize {
    let is_shared = |memory: MemoryId| matches!(function[memory].space, Space::Shared { .. });
    let shares = body.any(&mut |inst| inst.op.memory().is_some_and(is_shared));
    let cooperates = body.any(&mut |inst| matches!(inst.op, Op::Collective(_)));
    if shares && !cooperates {
        SHARED_BUDGET
    } else {
        BUDGET
    }
}

/// Builds the block that replaces a loop. It holds `trips` copies of the body, each in a scope that
/// the copy breaks out of where it continued.
fn replicate(
    b: &mut Builder<'_>,
    label: Label,
    init: &[Value],
    body: &Block,
    trips: usize,
) -> Block {
    let carried = b.types(init);
    b.block(Values::new(), |b| {
        let mut args: Values = init.into();
        for _ in 0..trips {
            let next = b.function.add_label();
            let mut copy = b.copy_block(body, &mut FxHashMap::default());
            copy.visit_blocks_mut(&mut |block| match &mut block.exit {
                Exit::Continue(target, values) if *target == label => {
                    block.exit = Exit::Break(next, std::mem::take(values));
                }
                _ => {}
            });
            let results = b.fresh(&carried);
            b.bound_scope(next, copy, &args, results.clone());
            args = results;
        }
        Exit::Unreachable
    })
}

type ConstantMap = FxHashMap<Value, Constant>;
type ConstantList = Vec<Option<Constant>>;

/// The most times that the body can be entered, and the instructions that all but the last of those
/// reach, if both are known and within their limits. A branch that the counter rules out costs nothing.
fn trip_count(
    function: &Function,
    constants: &ConstantMap,
    label: Label,
    init: &[Value],
    body: &Block,
    [most_trips, mut budget]: [usize; 2],
) -> Option<[usize; 2]> {
    let mut cost = 0;
    let mut state: ConstantList = init
        .iter()
        .map(|value| constants.get(value).copied())
        .collect();
    for trips in 1..=most_trips {
        let known = |(&param, value): (&Value, &Option<Constant>)| Some((param, (*value)?));
        let mut iteration = Iteration {
            function,
            constants,
            label,
            known: body.params.iter().zip(&state).filter_map(known).collect(),
            next: None,
            reached: 1,
            picks_buffer: false,
        };
        iteration.block(body);
        if iteration.picks_buffer {
            budget = budget.max(CHOICE_BUDGET);
        }
        match iteration.next {
            None => return Some([trips, cost]),
            Some(next) if next == state || cost + iteration.reached > budget => return None,
            Some(next) => state = next,
        }
        cost += iteration.reached;
    }
    None
}

/// One iteration of a loop, evaluated on those of its values that are constant.
struct Iteration<'a> {
    function: &'a Function,
    constants: &'a ConstantMap,
    label: Label,
    known: ConstantMap,
    /// The constants that all the reachable back edges agree on, or `None` if none is reachable.
    next: Option<ConstantList>,
    /// The instructions on the paths that may be taken.
    reached: usize,
    /// Whether the counter decides which buffer is accessed.
    picks_buffer: bool,
}

impl Iteration<'_> {
    fn value(&self, value: Value) -> Option<Constant> {
        self.known
            .get(&value)
            .or_else(|| self.constants.get(&value))
            .copied()
    }

    fn first_buffer(&self, block: &Block) -> Option<MemoryId> {
        let is_buffer =
            |&memory: &MemoryId| matches!(self.function[memory].space, Space::Global { .. });
        let mut first = None;
        block.any(&mut |inst| {
            first = inst.op.memory().filter(is_buffer);
            first.is_some()
        });
        first
    }

    /// Runs `block`, and gives what it yields if it can.
    fn block(&mut self, block: &Block) -> Option<ConstantList> {
        for inst in &block.insts {
            self.reached += 1;
            let results = self.inst(inst)?;
            for (&result, value) in inst.results.iter().zip(results) {
                self.known.extend(value.map(|value| (result, value)));
            }
        }
        let values: ConstantList = block.exit.values().iter().map(|&v| self.value(v)).collect();
        match block.exit {
            Exit::Yield(_) => return Some(values),
            Exit::Continue(label, _) if label == self.label => {
                self.next = meet(self.next.take(), Some(values))
            }
            _ => {}
        }
        None
    }

    fn inst(&mut self, inst: &Inst) -> Option<ConstantList> {
        if let Op::If {
            condition,
            then,
            otherwise,
        } = &inst.op
        {
            return match self.value(*condition) {
                Some(condition) => {
                    let buffers = [then, otherwise].map(|arm| self.first_buffer(arm));
                    self.picks_buffer |= matches!(buffers, [Some(a), Some(b)] if a != b);
                    self.block(if condition.bits != 0 { then } else { otherwise })
                }
                None => meet(self.block(then), self.block(otherwise)),
            };
        }
        // An inner loop's parameters stay unknown, so one run stands for all its iterations.
        for block in inst.op.blocks() {
            self.block(block);
        }
        let evaluate =
            |&result: &Value| eval::op(&inst.op, self.function.scalar(result), |v| self.value(v));
        Some(inst.results.iter().map(evaluate).collect())
    }
}

/// The constants on which two paths agree. `None` stands for a path that is not taken.
fn meet(a: Option<ConstantList>, b: Option<ConstantList>) -> Option<ConstantList> {
    let agree = |(a, b): (Option<Constant>, Option<Constant>)| a.filter(|_| a == b);
    match (a, b) {
        (Some(a), Some(b)) => Some(a.into_iter().zip(b).map(agree).collect()),
        (a, b) => a.or(b),
    }
}
