//! Bounds check elimination: proves, at launch, that checks cannot fail.
//!
//! With the range and the arguments known, most indices are affine expressions in ids and loop
//! counters. The proof is an abstract interpretation of the kernel. It keeps an interval and an
//! affine expression for each integer, and refines them by the conditions of the branches and
//! checks on the way. For a launch over `1..99`, with an `x` of 100 elements:
//!
//! ```text
//! %i: u64 = id global.index.0     ; 1..=98
//! %j: u64 = add %i %one           ; 2..=99, and equal to %i + 1
//! %len: u64 = param $x.len        ; 100
//! %ok: bool = lt %j %len          ; true
//! check site0 %ok                 ; proved, so `ProofObligations::apply` removes it
//! ```
//!
//! Arithmetic wraps, so an affine expression is only ever *congruent* to its value, modulo 2 to the
//! width of the type. It counts as equal only where its bounds show that nothing wraps. A value
//! that is not understood may be any value of its type, so imprecision keeps a check and never
//! removes one.
//!
//! | File | Job |
//! |---|---|
//! | this one | walks the control flow |
//! | `compute.rs` | the transfer functions, from operands to results |
//! | `assume.rs` | backward refinement, from a condition to its operands |
//! | `loops.rs` | the fixpoint of a loop, with widening and narrowing, and whether it ends |
//! | `widths.rs` | the bounds that let an operation run in 32 bits |
//! | `explain.rs` | why a check stays, in words |
//! | `state.rs`, `interval.rs` | the abstract domain |

mod assume;
mod compute;
mod explain;
mod interval;
mod loops;
mod state;
#[cfg(test)]
mod tests;
mod widths;

use rustc_hash::FxHashMap;

use self::interval::Interval;
use self::loops::Invariant;
use self::state::AbstractState;
pub use self::widths::Narrowing;
use self::widths::Widths;
use super::{Items, Slice};
use lanefold_ir::{
    Block, Constant, Exit, Function, Inst, Label, Op, Scalar, SiteId, Value, Values,
};

/// How many instructions one proof may walk. Nested loops are walked many times.
const FUEL: u32 = 400_000;

/// What holds for every item of one launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Proof {
    /// For each check, in order, whether it always holds.
    pub checks: Vec<bool>,
    /// For each guard, whether every item is inside it.
    pub guards: Vec<bool>,
    /// For each bound that would make an operation cheaper, whether it always holds.
    pub bounds: Vec<bool>,
    /// The loops that are not proved to end.
    pub endless: Vec<Label>,
}

impl Proof {
    /// Whether all that `other` says of the same kernel holds wherever this does.
    pub fn implies(&self, other: &Self) -> bool {
        let lists = [
            (&self.checks, &other.checks),
            (&self.guards, &other.guards),
            (&self.bounds, &other.bounds),
        ];
        let mut pairs = lists.into_iter().flat_map(|(own, its)| own.iter().zip(its));
        pairs.all(|(own, its)| own >= its)
            && self.endless.iter().all(|it| other.endless.contains(it))
    }
}

/// A parameter of which a proof knows only that it lies in this range, and is not negative.
pub type ParamRange = (usize, std::ops::RangeInclusive<u64>);

/// A kernel, with the checks and guards that a launch may prove.
#[derive(Clone, Debug)]
pub struct ProofObligations {
    /// The kernel, in which each check has its own number in place of its site.
    function: Function,
    slice: Slice,
    sites: Vec<SiteId>,
    guards: FxHashMap<Value, usize>,
    widths: Widths,
    loops: Vec<Label>,
    sees_groups: bool,
}

impl ProofObligations {
    /// Collects the checks and guards of a kernel that has no variables, and makes the loads that
    /// they depend on volatile.
    pub fn new(mut function: Function, narrowing: Narrowing) -> Self {
        let slice = Slice::of(&function);
        slice.make_loads_volatile(&mut function);
        let (mut sites, mut loops) = (Vec::new(), Vec::new());
        let mut sees_groups = false;
        function.body.visit_mut(&mut |inst| match &mut inst.op {
            Op::Check { site, .. } => {
                sites.push(*site);
                *site = SiteId(sites.len() as u32 - 1);
            }
            Op::Loop { label, .. } => loops.push(*label),
            Op::Id(id) => sees_groups |= id.sees_groups(),
            _ => {}
        });
        let values = slice.guards.iter().map(|guard| guard.value);
        Self {
            widths: Widths::of(&function, &slice, narrowing),
            function,
            guards: values.zip(0..).collect(),
            slice,
            sites,
            loops,
            sees_groups,
        }
    }

    /// The proof that proves nothing.
    pub fn unproved(&self) -> Proof {
        Proof {
            checks: vec![false; self.sites.len()],
            guards: vec![false; self.guards.len()],
            bounds: vec![false; self.widths.count],
            endless: self.loops.clone(),
        }
    }

    /// Proves what it can for one launch, or for all in which some parameters lie in `ranges`.
    pub fn prove(&self, items: Items<'_>, ranges: &[ParamRange]) -> Proof {
        let no_widths = Widths::default();
        let Some(prover) = self.interpret(&self.slice, &no_widths, items, ranges) else {
            return self.unproved();
        };
        let mut endless = self.loops.clone();
        endless.retain(|label| prover.may_not_end[label.index()]);
        // A counter that reaches no index is outside the slice. The second run proves no check,
        // since it trusts loads that are not volatile.
        let mut bounds = vec![false; self.widths.count];
        if (!endless.is_empty() || !bounds.is_empty())
            && let whole = Slice::whole(&self.function)
            && let Some(prover) = self.interpret(&whole, &self.widths, items, ranges)
        {
            endless.retain(|label| prover.may_not_end[label.index()]);
            let broken = &prover.may_fail[self.sites.len() + self.guards.len()..];
            bounds = broken.iter().map(|&is_broken| !is_broken).collect();
        }
        let mut checks: Vec<bool> = prover.may_fail.iter().map(|&may_fail| !may_fail).collect();
        let mut guards = checks.split_off(self.sites.len());
        // A guard that no item reaches stays, or a loop in dead code would be left with no exit.
        for (guard, reached) in guards.iter_mut().zip(prover.reached) {
            *guard &= reached;
        }
        Proof {
            checks,
            guards,
            bounds,
            endless,
        }
    }

    /// Walks the kernel, and follows the values of `slice`. `None` if that takes too long.
    fn interpret<'a>(
        &'a self,
        slice: &'a Slice,
        widths: &'a Widths,
        items: Items<'a>,
        ranges: &'a [ParamRange],
    ) -> Option<Prover<'a>> {
        let function = &self.function;
        let extra = compute::ID_VALUES + function.labels as usize;
        let own = (0..function.values.len() as u32).map(|index| function.scalar(Value(index)));
        let types: Vec<Scalar> = own.chain(std::iter::repeat_n(Scalar::U64, extra)).collect();
        let mut prover = Prover {
            obligations: self,
            function,
            slice,
            sees_groups: self.sees_groups,
            widths,
            items,
            param_ranges: ranges,
            state: AbstractState::new(types),
            definitions: vec![None; function.values.len()],
            arms: FxHashMap::default(),
            targets: Vec::new(),
            may_fail: vec![false; self.sites.len() + self.guards.len() + widths.count],
            compared: FxHashMap::default(),
            reached: vec![false; self.guards.len()],
            may_not_end: vec![false; function.labels as usize],
            fuel: FUEL,
            refinements_left: 0,
        };
        prover.define_ids();
        prover.block(&function.body);
        (prover.fuel > 0).then_some(prover)
    }

    /// Returns the kernel without the checks that `proof` proves, with constants for the guards
    /// that it proves, and with the cheaper operations that its bounds allow.
    pub fn apply(&self, proof: &Proof) -> Function {
        let mut function = self.function.clone();
        self.widths.apply(&mut function, &proof.bounds);
        function.body.visit_blocks_mut(&mut |block| {
            block.insts.retain_mut(|inst| {
                if let Op::Check { site, .. } = &mut inst.op {
                    let number = site.index();
                    *site = self.sites[number];
                    return !proof.checks[number];
                }
                if let Some(number) = self.guard(inst).filter(|&n| proof.guards[n]) {
                    inst.op = Op::Const(Constant::bool(self.slice.guards[number].inside));
                }
                true
            });
        });
        function
    }

    fn guard(&self, inst: &Inst) -> Option<usize> {
        self.guards.get(inst.results.first()?).copied()
    }
}

/// The abstract values that the exits to one label have passed so far.
#[derive(Debug)]
struct LabelState<'a> {
    label: Label,
    body: &'a Block,
    breaks: Option<Vec<Interval>>,
    continues: Option<Vec<Invariant>>,
}

/// The abstract interpreter, for one launch.
struct Prover<'a> {
    obligations: &'a ProofObligations,
    function: &'a Function,
    slice: &'a Slice,
    sees_groups: bool,
    widths: &'a Widths,
    items: Items<'a>,
    param_ranges: &'a [ParamRange],
    state: AbstractState,
    /// The instruction behind each value that is tracked.
    definitions: Vec<Option<&'a Inst>>,
    /// For each result of an `If`, what each arm that yields gives it.
    arms: FxHashMap<Value, [Option<Interval>; 2]>,
    targets: Vec<LabelState<'a>>,
    /// For each check, then each guard and then each bound, whether some item may fail it.
    may_fail: Vec<bool>,
    /// For each check that is a comparison and may fail, where its operands lie.
    compared: FxHashMap<usize, Vec<Interval>>,
    /// For each guard, whether any item may get to it.
    reached: Vec<bool>,
    /// For each label, whether it is that of a loop which some item may never leave.
    may_not_end: Vec<bool>,
    fuel: u32,
    /// How many more definitions the current assumption may look through.
    refinements_left: u32,
}

impl<'a> Prover<'a> {
    /// Whether `value` is an integer or a `Bool` of the slice.
    fn tracks(&self, value: Value) -> bool {
        self.slice.has(value) && !self.state.scalar(value).is_float()
    }

    fn ranges(&self, values: &[Value]) -> Vec<Interval> {
        let range = |&value: &Value| self.state.range(value);
        values.iter().map(range).collect()
    }

    /// Walks `block`, and returns whether control can reach a `Yield` at its end.
    fn block(&mut self, block: &'a Block) -> bool {
        if !block.insts.iter().all(|inst| self.inst(inst)) {
            return false;
        }
        let (Exit::Break(label, values) | Exit::Continue(label, values)) = &block.exit else {
            return matches!(block.exit, Exit::Yield(_));
        };
        let is_named = |target: &LabelState<'_>| target.label == *label;
        let place = self.targets.iter().rposition(is_named);
        let place = place.expect("an exit names an enclosing label");
        if matches!(block.exit, Exit::Break(..)) {
            let ranges = self.ranges(values);
            merge(&mut self.targets[place].breaks, ranges, Interval::join);
        } else {
            self.back_edge(place, values);
        }
        false
    }

    /// Walks the body of a loop or a scope. Gives what reached its label, and whether it yields.
    fn labelled(&mut self, label: Label, body: &'a Block) -> (LabelState<'a>, bool) {
        self.targets.push(LabelState {
            label,
            body,
            breaks: None,
            continues: None,
        });
        let yields = self.block(body);
        (self.targets.pop().expect("it was pushed"), yields)
    }

    /// Walks `inst`, and returns whether control can come out of it.
    fn inst(&mut self, inst: &'a Inst) -> bool {
        if self.fuel == 0 {
            return false;
        }
        self.fuel -= 1;
        self.measure_operands(inst);
        match &inst.op {
            &Op::Check { holds, site, .. } => {
                if self.supposing(holds, false, |_| ()).is_none() {
                    return true;
                }
                self.may_fail[site.index()] = true;
                if let Some(&Op::Compare(_, a, b)) =
                    self.definitions[holds.index()].map(|it| &it.op)
                    && self.tracks(a)
                {
                    let mut all = self.compared.remove(&site.index());
                    merge(&mut all, self.ranges(&[a, b]), Interval::join);
                    self.compared.extend(all.map(|all| (site.index(), all)));
                }
                for target in &self.targets {
                    self.state.pin(&target.body.params);
                }
                self.assume(holds, true)
            }
            Op::If {
                condition,
                then,
                otherwise,
            } => self.branch(inst, *condition, [then, otherwise]),
            Op::Loop { label, init, body } => {
                let ranges = self.loop_op(*label, init, body);
                self.define_all(&inst.results, ranges)
            }
            Op::Scope { label, body } => self.scope(&inst.results, *label, body),
            op => {
                // A fold's parameters and a collective's results stay unknown.
                for fold in op.blocks() {
                    let mark = self.state.mark();
                    self.block(fold);
                    self.state.undo(mark);
                }
                if let [result] = inst.results[..] {
                    self.simple(inst, result);
                }
                true
            }
        }
    }

    /// Interprets an instruction that has one result and is not control flow.
    fn simple(&mut self, inst: &'a Inst, result: Value) {
        // Logic is followed even outside the slice, since it may join comparisons that are in it.
        let logic = self.state.scalar(result) == Scalar::Bool
            && matches!(
                inst.op,
                Op::Const(_) | Op::Unary(..) | Op::Binary(..) | Op::Select(..)
            );
        if !logic && !self.tracks(result) {
            return;
        }
        self.definitions[result.index()] = Some(inst);
        self.compute(&inst.op, result);
        if let Some(number) = self.obligations.guard(inst) {
            self.reached[number] = true;
            let inside = Interval::point(self.obligations.slice.guards[number].inside.into());
            self.may_fail[self.obligations.sites.len() + number] |=
                self.state.get(result).range != inside;
        }
    }

    fn branch(&mut self, inst: &'a Inst, condition: Value, arms: [&'a Block; 2]) -> bool {
        // If one arm leaves, it goes first, and what the other learns holds afterwards.
        let first: usize = matches!(arms[0].exit, Exit::Yield(_)).into();
        let mut given = [None, None];
        let mark = self.state.mark();
        for side in [first, 1 - first] {
            self.state.undo(mark);
            let yields = self.assume(condition, side == 0) && self.block(arms[side]);
            given[side] = yields.then(|| self.ranges(arms[side].exit.values()));
        }
        if given[first].is_some() {
            self.state.undo(mark);
            if given[1 - first].is_none() && !self.assume(condition, first == 0) {
                return false;
            }
        }
        for (place, &result) in inst.results.iter().enumerate() {
            let each = given.each_ref().map(|ranges| Some(ranges.as_ref()?[place]));
            match each {
                [Some(then), Some(otherwise)] => {
                    self.define_result(result, then.join(otherwise), None)
                }
                [Some(range), None] | [None, Some(range)] => {
                    let arm = arms[usize::from(each[0].is_none())];
                    self.define_result(result, range, Some(arm.exit.values()[place]));
                }
                [None, None] => return false,
            }
            self.arms.insert(result, each);
            self.definitions[result.index()] = Some(inst);
        }
        given.iter().any(Option::is_some)
    }

    fn scope(&mut self, results: &Values, label: Label, body: &'a Block) -> bool {
        let mark = self.state.mark();
        let (mut target, yields) = self.labelled(label, body);
        if yields && target.breaks.is_none() {
            for (&result, &given) in results.iter().zip(body.exit.values()) {
                self.define_result(result, self.state.range(given), Some(given));
            }
            return true;
        }
        if yields {
            let ranges = self.ranges(body.exit.values());
            merge(&mut target.breaks, ranges, Interval::join);
        }
        self.state.undo(mark);
        self.define_all(results, target.breaks)
    }

    /// Defines a result of control flow, which is the same as `same` if only one way leads to it.
    fn define_result(&mut self, result: Value, range: Interval, same: Option<Value>) {
        if self.tracks(result) || self.state.scalar(result) == Scalar::Bool {
            let affine = same.map(|same| self.state.get(same).affine.clone());
            self.state.define(result, range, affine);
        }
    }

    fn define_all(&mut self, results: &[Value], ranges: Option<Vec<Interval>>) -> bool {
        let Some(ranges) = ranges else { return false };
        for (&result, range) in results.iter().zip(ranges) {
            self.define_result(result, range, None);
        }
        true
    }
}

/// Joins `more` into `all`, element by element.
fn merge<T: Copy>(all: &mut Option<Vec<T>>, mut more: Vec<T>, join: impl Fn(T, T) -> T) {
    for (new, &old) in more.iter_mut().zip(all.iter().flatten()) {
        *new = join(old, *new);
    }
    *all = Some(more);
}
