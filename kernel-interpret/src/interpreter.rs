//! Control flow: which items run each instruction, and where the others wait.

use crate::access::Memories;
use crate::barriers::Skip;
use crate::geometry::Geometry;
use crate::races::Races;
use crate::registers::Registers;
use crate::{Hazard, InterpretError, ItemMessage, LaunchInputs, Outcome};
use lanefold_ir::{Block, Exit, Function, Inst, Label, Location, Op, SiteId, Value};

/// Some items of the current group, by local linear id, in ascending order.
pub(super) type ItemList = Vec<usize>;

/// What an item is doing: running, stopped, or waiting for a label's construct to take it up again.
type ItemState = u64;

const RUNNING: ItemState = 0;
const STOPPED: ItemState = 1;

const fn breaking(label: Label) -> ItemState {
    2 + 2 * label.0 as u64
}

const fn continuing(label: Label) -> ItemState {
    breaking(label) + 1
}

/// A loop or scope that is running.
#[derive(Clone, Copy, Debug)]
struct OpenLabel<'f> {
    label: Label,
    params: &'f [Value],
    results: &'f [Value],
}

/// A launch in progress.
#[derive(Debug)]
pub(super) struct Interpreter<'f, 'm> {
    pub function: &'f Function,
    pub geometry: Geometry,
    pub scalars: &'m [u64],
    pub registers: Registers,
    pub memories: Memories<'m>,
    /// `None` if there is no race to look for, or one has been found.
    pub races: Option<Races>,
    /// The linear id of the group that is running.
    pub group: u64,
    /// Its items that are in the range.
    pub members: ItemList,
    states: Vec<ItemState>,
    targets: Vec<OpenLabel<'f>>,
    pub skip: Option<Skip>,
    print_limit: usize,
    iterations_left: u64,
    outcome: Outcome,
}

impl<'f, 'm> Interpreter<'f, 'm> {
    pub fn new(function: &'f Function, launch: LaunchInputs<'m>) -> Result<Self, InterpretError> {
        let (wanted, given) = (function.params.len(), launch.scalars.len());
        if wanted != given {
            let why = format!("it takes {wanted} scalars, but got {given}");
            return Err(InterpretError::Launch(why));
        }
        let geometry = Geometry::new(&function.attributes, &launch)?;
        let items = geometry.items;
        let races = Races::new(function, items).filter(|_| launch.find_races);
        if let Some(races) = &races {
            (races.check_room(function, &launch.buffers)).map_err(InterpretError::Launch)?;
        }
        Ok(Self {
            function,
            geometry,
            scalars: launch.scalars,
            registers: Registers::new(function, items),
            races,
            group: 0,
            members: ItemList::new(),
            states: vec![RUNNING; items],
            targets: Vec::new(),
            skip: None,
            print_limit: launch.print_limit,
            iterations_left: launch.iteration_limit,
            outcome: Outcome::default(),
            memories: Memories::new(function, items, launch)?,
        })
    }

    pub fn run(mut self) -> Result<Outcome, InterpretError> {
        for group in 0..self.geometry.groups {
            self.start(group);
            let finished = self.insts(&self.function.body, self.members.clone())?;
            self.report_skip(&finished);
            self.exit(&self.function.body, finished, &[])?;
        }
        Ok(self.outcome)
    }

    pub fn call(mut self, args: &[u64]) -> Result<Option<Vec<u64>>, InterpretError> {
        let body = &self.function.body;
        let (wanted, given) = (body.params.len(), args.len());
        if wanted != given {
            let why = format!("it takes {wanted} arguments, but got {given}");
            return Err(InterpretError::Launch(why));
        }
        self.start(0);
        for (&param, &bits) in body.params.iter().zip(args) {
            let bits = bits & self.function.scalar(param).mask();
            self.registers.set(param, 0, bits);
        }
        let finished = !self.block(body, vec![0], &[])?.is_empty();
        Ok(finished.then(|| self.registers.get_all(body.exit.values(), 0).to_vec()))
    }

    fn start(&mut self, group: u64) {
        self.group = group;
        self.members = self.geometry.members(group);
        self.states.fill(RUNNING);
        self.skip = None;
        self.registers.reset();
        self.memories.reset(self.function);
        if let Some(races) = &mut self.races {
            races.start(self.function, group);
        }
    }

    /// Runs `block`, and returns the items that yield. What they yield goes to `results`.
    pub fn block(
        &mut self,
        block: &'f Block,
        items: ItemList,
        results: &[Value],
    ) -> Result<ItemList, InterpretError> {
        let items = self.insts(block, items)?;
        self.exit(block, items, results)
    }

    fn insts(&mut self, block: &'f Block, mut items: ItemList) -> Result<ItemList, InterpretError> {
        for inst in &block.insts {
            if items.is_empty() {
                break;
            }
            match &inst.op {
                Op::If {
                    condition,
                    then,
                    otherwise,
                } => self.branch(inst, *condition, [then, otherwise], &mut items),
                Op::Loop { label, init, body } => self.enter(inst, *label, init, body, &mut items),
                Op::Scope { label, body } => self.enter(inst, *label, &[], body, &mut items),
                _ => self.straight(inst, &mut items),
            }?;
        }
        Ok(items)
    }

    /// Runs an instruction that is not a branch, loop or scope.
    fn straight(&mut self, inst: &'f Inst, items: &mut ItemList) -> Result<(), InterpretError> {
        match &inst.op {
            Op::Get(var) => {
                let to = self.registers.slot(inst.results[0]);
                self.registers
                    .copy(to, self.registers.variable(*var), items);
            }
            Op::Set(var, value) => {
                let to = self.registers.variable(*var);
                self.registers.copy(to, self.registers.slot(*value), items);
            }
            Op::Check { holds, site, args } => self.check(*holds, *site, args, items),
            Op::Print { site, args } => self.print(*site, args, items),
            Op::Collective(collective) => {
                self.collective(inst, collective, items)?;
                self.keep(items, RUNNING);
            }
            Op::Native(native, operands) => self.native(inst, *native, operands, items)?,
            op if op.is_pure() => self.compute(inst, items)?,
            _ => self.access(inst, items)?,
        }
        Ok(())
    }

    fn exit(
        &mut self,
        block: &Block,
        items: ItemList,
        results: &[Value],
    ) -> Result<ItemList, InterpretError> {
        let Some(&first) = items.first() else {
            return Ok(items);
        };
        let last = |interpreter: &Self| {
            let last = block.insts.last();
            last.map_or(interpreter.function.location, |inst| inst.location)
        };
        let state = match &block.exit {
            Exit::Yield(values) => {
                self.registers.assign(results, values, &items);
                return Ok(items);
            }
            Exit::Break(label, values) | Exit::Continue(label, values) => {
                let named = |target: &&OpenLabel<'_>| target.label == *label;
                let Some(&target) = self.targets.iter().rfind(named) else {
                    return Err(self.fault(last(self), first, "names a label that it is not in"));
                };
                let (to, state) = match block.exit {
                    Exit::Break(..) => (target.results, breaking(*label)),
                    _ => (target.params, continuing(*label)),
                };
                self.registers.assign(to, values, &items);
                state
            }
            Exit::Return => STOPPED,
            Exit::Unreachable => {
                return Err(self.fault(last(self), first, "reaches code marked unreachable"));
            }
        };
        for &item in &items {
            self.states[item] = state;
        }
        Ok(ItemList::new())
    }

    fn branch(
        &mut self,
        inst: &Inst,
        condition: Value,
        [then, otherwise]: [&'f Block; 2],
        items: &mut ItemList,
    ) -> Result<(), InterpretError> {
        let (yes, no) = self.split(condition, items);
        let yes = self.block(then, yes, &inst.results)?;
        let no = self.block(otherwise, no, &inst.results)?;
        if yes.len() + no.len() < items.len() {
            self.keep(items, RUNNING);
        }
        self.joined(items);
        Ok(())
    }

    /// Runs a loop, or a scope, which is a loop that nothing continues.
    fn enter(
        &mut self,
        inst: &'f Inst,
        label: Label,
        init: &[Value],
        body: &'f Block,
        items: &mut ItemList,
    ) -> Result<(), InterpretError> {
        self.registers.assign(&body.params, init, items);
        self.targets.push(OpenLabel {
            label,
            params: &body.params,
            results: &inst.results,
        });
        let mut inside = items.clone();
        loop {
            self.block(body, inside.clone(), &inst.results)?;
            self.keep(&mut inside, continuing(label));
            if inside.is_empty() {
                break;
            }
            self.joined(&inside);
            let left = self.iterations_left.checked_sub(1);
            self.iterations_left = left.ok_or(InterpretError::IterationLimit(inst.location))?;
        }
        self.targets.pop();
        for &item in items.iter() {
            if self.states[item] == breaking(label) {
                self.states[item] = RUNNING;
            }
        }
        self.keep(items, RUNNING);
        self.joined(items);
        Ok(())
    }

    /// The items for which `condition` holds, and the others.
    fn split(&self, condition: Value, items: &[usize]) -> (ItemList, ItemList) {
        let slot = self.registers.slot(condition);
        let words = &self.registers.words;
        let mut holding = 0;
        for &item in items {
            holding += (words[slot.base + (item & slot.mask)] != 0) as usize;
        }
        match holding {
            0 => (ItemList::new(), items.to_vec()),
            all if all == items.len() => (items.to_vec(), ItemList::new()),
            _ => items
                .iter()
                .partition(|&&item| words[slot.base + item] != 0),
        }
    }

    /// Keeps the items that are in `state`, and sets them running.
    fn keep(&mut self, items: &mut ItemList, state: ItemState) {
        let (states, list): (&mut [ItemState], &mut [usize]) = (&mut self.states, items);
        let (mut kept, mut next): (usize, usize) = (0, 0);
        while next < list.len() {
            let item: usize = list[next];
            if states[item] == state {
                states[item] = RUNNING;
                list[kept] = item;
                kept += 1;
            }
            next += 1;
        }
        items.truncate(kept);
    }

    /// Whether `item` has neither returned nor failed a check.
    pub fn is_live(&self, item: usize) -> bool {
        self.states[item] != STOPPED
    }

    fn message(&self, site: SiteId, args: &[Value], item: usize) -> ItemMessage {
        ItemMessage {
            site,
            args: self.registers.get_all(args, item).to_vec(),
            item: self.geometry.global_id(self.group, item),
        }
    }

    fn check(&mut self, holds: Value, site: SiteId, args: &[Value], items: &mut ItemList) {
        let (passing, failing) = self.split(holds, items);
        *items = passing;
        let Some(&first) = failing.first() else {
            return;
        };
        let same = |failure: &ItemMessage| failure.site == site;
        if !self.outcome.failures.iter().any(same) {
            self.outcome.failures.push(self.message(site, args, first));
        }
        self.outcome.failed_items += failing.len() as u64;
        for item in failing {
            self.states[item] = STOPPED;
        }
    }

    fn print(&mut self, site: SiteId, args: &[Value], items: &[usize]) {
        for &item in items {
            if self.outcome.prints.len() < self.print_limit {
                self.outcome.prints.push(self.message(site, args, item));
            } else {
                self.outcome.dropped_prints += 1;
            }
        }
    }

    /// Keeps the first hazard, and stops looking for races.
    pub fn report(&mut self, hazard: Hazard) {
        self.outcome.hazard.get_or_insert(hazard);
        self.races = None;
    }

    /// `item` has done `what`, which no IR may do.
    pub fn fault(
        &self,
        location: Location,
        item: usize,
        what: impl Into<String>,
    ) -> InterpretError {
        InterpretError::Compiler {
            what: what.into(),
            location,
            item: self.geometry.global_id(self.group, item),
        }
    }
}
