//! SSA construction (mem2reg): turns mutable variables into values.
//!
//! The front end and many passes use variables, because they are easy to write. The analyses need
//! each value to have one definition. Control flow is structured, so no dominance frontiers are
//! needed: the results of an `If`, `Scope` or `Loop`, and the parameters of a loop, take the place
//! of phi nodes.
//!
//! A variable is *live out* of such an instruction if it is set inside and can be read afterwards,
//! or in a later iteration. It then becomes one more result, and one more parameter of a loop.
//!
//! ```text
//! set v0 %a         =>  %x: u32 = if %c {
//! if %c {                 yield %b
//!   set v0 %b           } else {
//! }                       yield %a
//! %x: u32 = get v0      }
//! store @y %i %x        store @y %i %x
//! ```
//!
//! Liveness is estimated from positions in the text, so some results turn out to be unused. Dead
//! code elimination drops them. A variable that is read before it is set reads as zero.

use rustc_hash::FxHashMap;

use lanefold_ir::{Block, Builder, Exit, Function, Inst, Label, Op, Type, Value, Values, Var};

/// Replaces every `Get` and `Set` with SSA values, and leaves the function with no variables.
pub fn construct_ssa(function: &mut Function) {
    if function.vars.is_empty() {
        return;
    }
    let mut body = function.take_body();
    let mut liveness = Liveness {
        uses: vec![UsePositions::default(); function.vars.len()],
        ..Liveness::default()
    };
    liveness.block(&body);
    let mut renamer = Renamer {
        current: vec![None; function.vars.len()],
        loaded: (0..function.values.len() as u32).map(Value).collect(),
        function,
        liveness,
        position: 0,
        loops: 0,
        undo_log: Vec::new(),
        carried: FxHashMap::default(),
        zeros: Vec::new(),
    };
    renamer.block(&mut body, &[], &[]);
    body.insts.splice(0..0, renamer.zeros);
    function.body = body;
    function.vars.clear();
}

/// Where a variable is used. Positions count instructions in the order of the text, from 1.
#[derive(Clone, Copy, Default)]
struct UsePositions {
    first: usize,
    last: usize,
    last_get: usize,
    /// The end of the block that holds the first use, if that is a `Set`.
    first_block_end: usize,
}

/// The uses of every variable, from which its liveness is estimated.
#[derive(Default)]
struct Liveness {
    uses: Vec<UsePositions>,
    /// The position and the variable of each `Set`.
    sets: Vec<(usize, Var)>,
    /// The last position inside each instruction.
    ends: Vec<usize>,
}

impl Liveness {
    fn block(&mut self, block: &Block) {
        let mut first_set_here = Vec::new();
        for inst in &block.insts {
            self.ends.push(0);
            let position = self.ends.len();
            if let Op::Get(var) | Op::Set(var, _) = inst.op {
                let uses = &mut self.uses[var.index()];
                let first = uses.first == 0;
                uses.first = if first { position } else { uses.first };
                uses.last = position;
                if let Op::Get(_) = inst.op {
                    uses.last_get = position;
                } else {
                    self.sets.push((position, var));
                    first_set_here.extend(first.then_some(var));
                }
            }
            for inner in inst.op.blocks() {
                self.block(inner);
            }
            self.ends[position - 1] = self.ends.len();
        }
        for var in first_set_here {
            self.uses[var.index()].first_block_end = self.ends.len();
        }
    }

    /// The variables set inside the instruction at `start` whose values can be read after it, or in
    /// a later iteration if it `repeats`.
    fn live_out(&self, start: usize, repeats: bool) -> Vec<Var> {
        let end = self.ends[start - 1];
        let is_live_out = |var: &Var| {
            let uses = self.uses[var.index()];
            let is_temporary = uses.first > start && uses.last <= uses.first_block_end;
            !is_temporary && uses.last_get > if repeats { 0 } else { end }
        };
        let after = |limit: usize| self.sets.partition_point(|set| set.0 <= limit);
        let sets = self.sets[after(start)..after(end)].iter();
        let mut vars: Vec<Var> = sets.map(|set| set.1).filter(is_live_out).collect();
        vars.sort_unstable();
        vars.dedup();
        vars
    }
}

/// Walks the function in order, and replaces each read of a variable with its current value.
struct Renamer<'f> {
    function: &'f mut Function,
    liveness: Liveness,
    position: usize,
    /// How many loops enclose the position.
    loops: usize,
    /// The value that each variable holds at this position.
    current: Vec<Option<Value>>,
    /// The changes to `current`, to undo at the end of a block.
    undo_log: Vec<(Var, Option<Value>)>,
    /// For each value, the value that replaces it. Only the result of a `Get` is replaced by
    /// another.
    loaded: Vec<Value>,
    /// The variables that a `Break` or `Continue` to each label must pass.
    carried: FxHashMap<Label, Vec<Var>>,
    /// The zero constants that go at the top of the function.
    zeros: Vec<Inst>,
}

impl Renamer<'_> {
    fn read(&mut self, var: Var) -> Value {
        self.current[var.index()].unwrap_or_else(|| self.zero(self.function[var].ty))
    }

    fn zero(&mut self, ty: Type) -> Value {
        let has_type = |inst: &&Inst| self.function.ty(inst.results[0]) == ty;
        if let Some(inst) = self.zeros.iter().find(has_type) {
            return inst.results[0];
        }
        let mut b = Builder::new(self.function);
        let zero = b.zero(ty);
        self.zeros.append(&mut b.insts);
        zero
    }

    fn write(&mut self, var: Var, value: Value) {
        self.undo_log
            .push((var, self.current[var.index()].replace(value)));
        if self.function[value].name.is_none() {
            self.function[value].name = self.function[var].name.clone();
        }
    }

    /// Gives each of `vars` a fresh value, appended to `definitions`.
    fn redefine(&mut self, vars: &[Var], definitions: &mut Values) {
        for &var in vars {
            let info = &self.function[var];
            let value = self.function.add_value(info.ty);
            definitions.push(value);
            self.write(var, value);
        }
    }

    fn block(&mut self, block: &mut Block, params: &[Var], yielded: &[Var]) {
        let mark = self.undo_log.len();
        self.redefine(params, &mut block.params);
        block.insts.retain_mut(|inst| self.inst(inst));
        for value in block.exit.values_mut() {
            *value = self.loaded[value.index()];
        }
        let (vars, values) = match &mut block.exit {
            Exit::Yield(values) => (yielded.to_vec(), values),
            Exit::Break(label, values) | Exit::Continue(label, values) => {
                (self.carried[label].clone(), values)
            }
            Exit::Return | Exit::Unreachable => (Vec::new(), &mut Values::new()),
        };
        values.extend(vars.into_iter().map(|var| self.read(var)));
        for (var, value) in self.undo_log.drain(mark..).rev() {
            self.current[var.index()] = value;
        }
    }

    /// Rewrites `inst`, and returns whether it stays in its block.
    fn inst(&mut self, inst: &mut Inst) -> bool {
        self.position += 1;
        inst.op
            .for_each_operand_mut(|value| *value = self.loaded[value.index()]);
        match inst.op {
            Op::Get(var) => self.loaded[inst.results[0].index()] = self.read(var),
            Op::Set(var, value) => self.write(var, value),
            Op::If { .. } | Op::Scope { .. } | Op::Loop { .. } => self.region(inst),
            _ => {
                for combine in inst.op.blocks_mut() {
                    self.block(combine, &[], &[]);
                }
            }
        }
        !matches!(inst.op, Op::Get(_) | Op::Set(..))
    }

    fn region(&mut self, inst: &mut Inst) {
        let is_loop = matches!(inst.op, Op::Loop { .. });
        self.loops += usize::from(is_loop);
        let vars = self.liveness.live_out(self.position, self.loops > 0);
        if let Op::Loop { label, .. } | Op::Scope { label, .. } = inst.op {
            self.carried.insert(label, vars.clone());
        }
        if let Op::Loop { init, .. } = &mut inst.op {
            init.extend(vars.iter().map(|&var| self.read(var)));
        }
        for block in inst.op.blocks_mut() {
            self.block(block, if is_loop { &vars } else { &[] }, &vars);
        }
        self.loops -= usize::from(is_loop);
        self.redefine(&vars, &mut inst.results);
    }
}
