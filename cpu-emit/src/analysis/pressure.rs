//! Register pressure: how many vectors are live at once.

use lanefold_ir::{Block, Function, Op, Value};

use super::Analysis;

/// The instructions from a value's definition to its last use, numbered in the order of the code.
#[derive(Clone, Copy, Default)]
struct LiveRange {
    start: usize,
    end: usize,
}

struct Scan {
    ranges: Vec<LiveRange>,
    now: usize,
    /// The start of each enclosing loop, and the values from before it that it uses.
    loops: Vec<(usize, Vec<Value>)>,
}

impl Analysis {
    /// The most vectors that varying values take at any one place.
    pub(super) fn pressure(&self, function: &Function) -> u32 {
        let mut scan = Scan {
            ranges: vec![LiveRange::default(); function.values.len()],
            now: 0,
            loops: Vec::new(),
        };
        scan.block(&function.body);
        let mut changes = vec![0; scan.now + 1];
        for (value, range) in (0..).map(Value).zip(&scan.ranges) {
            if range.end > range.start && !self.shape(value).is_linear() {
                let vectors = (self.width * function.scalar(value).bits().max(32) / 128) as i32;
                changes[range.start] += vectors;
                changes[range.end] -= vectors;
            }
        }
        let sums = changes.into_iter().scan(0, |live, change| {
            *live += change;
            Some(*live as u32)
        });
        sums.max().unwrap_or(0)
    }
}

impl Scan {
    fn define(&mut self, values: &[Value]) {
        (values.iter()).for_each(|it| self.ranges[it.index()].start = self.now);
    }

    fn read(&mut self, value: Value) {
        let range = &mut self.ranges[value.index()];
        range.end = self.now;
        if let Some((_, outer)) = self.loops.iter_mut().find(|it| it.0 > range.start) {
            outer.push(value);
        }
    }

    fn block(&mut self, block: &Block) {
        self.define(&block.params);
        for inst in &block.insts {
            self.now += 1;
            inst.op.for_each_operand(|&operand| self.read(operand));
            let is_loop = matches!(inst.op, Op::Loop { .. });
            self.loops.extend(is_loop.then(|| (self.now, Vec::new())));
            inst.op.blocks().into_iter().for_each(|it| self.block(it));
            for value in self
                .loops
                .pop_if(|_| is_loop)
                .into_iter()
                .flat_map(|it| it.1)
            {
                self.read(value);
            }
            self.define(&inst.results);
        }
        self.now += 1;
        block.exit.values().iter().for_each(|&it| self.read(it));
    }
}
