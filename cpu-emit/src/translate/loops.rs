//! Loops, scopes and exits.
//!
//! An exit that all lanes take together is a jump. Lanes that take a divergent one leave their
//! values and their bits in the frame, and wait until no lane is active.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self, InstBuilder, TrapCode, types};
use lanefold_ir::{Block, Exit, Label, Value};
use smallvec::smallvec;

use super::blocks::Edge;
use super::memory::Address;
use super::{FLAGS, Reg, Regs, Translator};

/// An enclosing loop or scope.
pub(super) struct Target<'a> {
    label: Label,
    params: &'a [Value],
    results: &'a [Value],
    header: ir::Block,
    breaks: Vec<Edge>,
    at_end: Option<Waiting>,
    at_start: Option<Waiting>,
}

/// Where lanes wait in the frame.
#[derive(Clone, Copy)]
struct Waiting {
    /// Their mask, unless they will be all that entered.
    mask: Option<Address>,
    values: Address,
}

impl<'a> Translator<'a> {
    /// A loop if it has `init`, and otherwise a scope.
    pub(super) fn construct(
        &mut self,
        results: &'a [Value],
        label: Label,
        init: Option<&[Value]>,
        body: &'a Block,
    ) -> Option<()> {
        let (flow, before) = (self.analysis.flow(label), self.mask);
        let at_end = flow
            .breaks_diverge
            .then(|| self.waiting(results, flow.leaks));
        let at_start = flow
            .continues_diverge
            .then(|| self.waiting(&body.params, true));
        self.clear(at_end);
        if let Some(init) = init {
            let values = self.iteration(label, init, &body.params);
            let mut params = self.enter(&values);
            if flow.loses_lanes {
                self.mask = params.remove(0);
            }
            self.bind(&body.params, &params);
        }
        let header = self.current();
        self.clear(at_start);
        self.targets.push(Target {
            label,
            params: &body.params,
            results,
            header,
            breaks: Vec::new(),
            at_end,
            at_start,
        });
        self.idle.extend(at_end.map(|_| Vec::new()));
        if let Some(given) = self.block(body) {
            self.leave(label, given);
        }
        let target = self.targets.pop().expect("it was pushed");
        let Some(at_end) = at_end else {
            return self.arrive(target.breaks, results);
        };
        let idle = self.idle.pop().expect("it was pushed");
        self.gather(idle)?;
        if let Some(at_start) = at_start {
            let mask = self.waiting_mask(at_start)?;
            let finished = self.fork(mask);
            let mut values: Regs = smallvec![mask];
            values.extend(self.waiting_values(at_start, &body.params));
            self.jump(header, &values);
            self.pos.goto_bottom(finished);
        }
        self.mask = before;
        if let Some(mask) = self.waiting_mask(at_end) {
            self.go_on_with(mask);
        }
        let values = self.waiting_values(at_end, results);
        self.bind(results, &values);
        Some(())
    }

    /// The values of a `Yield`. Any other exit ends the current block.
    pub(super) fn exit(&mut self, exit: &'a Exit) -> Option<&'a [Value]> {
        match exit {
            Exit::Yield(given) => return Some(given),
            Exit::Break(label, given) => self.leave(*label, given),
            Exit::Continue(label, given) => {
                let target = self.target(*label);
                let (params, header) = (target.params, target.header);
                match target.at_start {
                    Some(waiting) => self.wait(waiting, given),
                    None => {
                        let values = self.iteration(*label, given, params);
                        self.jump(header, &values);
                    }
                }
            }
            Exit::Return => self.go_idle(),
            Exit::Unreachable => _ = self.pos.ins().trap(TrapCode::unwrap_user(1)),
        }
        None
    }

    fn target(&mut self, label: Label) -> &mut Target<'a> {
        let target = self.targets.iter_mut().rfind(|it| it.label == label);
        target.expect("an exit names an enclosing label")
    }

    /// What a loop's header takes.
    fn iteration(&mut self, label: Label, given: &[Value], params: &[Value]) -> Regs {
        let values = self.edge(given, params).values;
        values[usize::from(!self.analysis.flow(label).loses_lanes)..].into()
    }

    fn leave(&mut self, label: Label, given: &[Value]) {
        let target = self.target(label);
        let results = target.results;
        match target.at_end {
            Some(waiting) => self.wait(waiting, given),
            None => {
                let edge = self.edge(given, results);
                self.target(label).breaks.push(edge);
            }
        }
    }

    fn go_idle(&mut self) {
        let block = self.current();
        self.idle
            .last_mut()
            .expect("the kernel has a list")
            .push(block);
    }

    fn waiting(&mut self, values: &[Value], has_mask: bool) -> Waiting {
        let vectors = |&value: &Value| self.vectors(self.function.scalar(value)) as u64;
        let bytes = 16 * values.iter().map(vectors).sum::<u64>();
        Waiting {
            mask: has_mask.then(|| self.reserve(4)),
            values: self.reserve(bytes),
        }
    }

    fn clear(&mut self, waiting: Option<Waiting>) {
        if let Some(at) = waiting.and_then(|it| it.mask) {
            let none = self.int(types::I32, 0);
            self.pos.ins().store(FLAGS, none, at.base, at.offset);
        }
    }

    fn waiting_mask(&mut self, waiting: Waiting) -> Option<Reg> {
        let at = waiting.mask?;
        Some(self.pos.ins().load(types::I32, FLAGS, at.base, at.offset))
    }

    fn waiting_values(&mut self, waiting: Waiting, values: &[Value]) -> Regs {
        let mut all = Regs::new();
        for &value in values {
            let at = waiting.values.plus(16 * all.len() as i64);
            all.extend(self.load_vectors(self.function.scalar(value), at));
        }
        all
    }

    /// Has the active lanes join those that wait.
    fn wait(&mut self, waiting: Waiting, given: &[Value]) {
        if let (Some(earlier), Some(at)) = (self.waiting_mask(waiting), waiting.mask) {
            let mask = self.pos.ins().bor(earlier, self.mask);
            self.pos.ins().store(FLAGS, mask, at.base, at.offset);
        }
        let (active, mut at) = (self.unpack_bits(self.mask), waiting.values);
        for &value in given {
            let own = self.vector(value);
            let earlier = self.load_vectors(self.function.scalar(value), at);
            let both = self.blend(&active, &own, &earlier);
            self.store_vectors(&both, at);
            at = at.plus(16 * both.len() as i64);
        }
        self.go_idle();
    }
}
