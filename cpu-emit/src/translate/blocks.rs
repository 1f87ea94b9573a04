//! Building CLIF's control flow graph.
//!
//! A block is *open* while it has no terminator. Forward jumps are written last, once every way into
//! a join is known, so only the values that differ between them become parameters.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Type};

use super::{Reg, Regs, Translator};

/// An open block, and the values that it will pass on.
pub(super) struct Edge {
    pub block: Block,
    pub values: Regs,
}

impl Translator<'_> {
    pub(super) fn current(&self) -> Block {
        self.pos.current_block().expect("a block is open")
    }

    pub(super) fn type_of(&self, reg: Reg) -> Type {
        self.pos.func.dfg.value_type(reg)
    }

    pub(super) fn new_block(&mut self, params: &[Type]) -> Block {
        let clif = &mut *self.pos.func;
        let block = clif.dfg.make_block();
        clif.layout.append_block(block);
        if self.cold {
            clif.layout.set_cold(block);
        }
        for &ty in params {
            clif.dfg.append_block_param(block, ty);
        }
        block
    }

    pub(super) fn jump(&mut self, to: Block, values: &[Reg]) {
        let arguments: Vec<BlockArg> = values.iter().map(|&value| value.into()).collect();
        self.pos.ins().jump(to, &arguments);
    }

    /// Jumps to a new block that takes `values`, goes on there, and gives its parameters.
    pub(super) fn enter(&mut self, values: &[Reg]) -> Regs {
        let types: Vec<Type> = values.iter().map(|&value| self.type_of(value)).collect();
        let block = self.new_block(&types);
        self.jump(block, values);
        self.pos.goto_bottom(block);
        self.pos.func.dfg.block_params(block).into()
    }

    /// Goes on in a new block, and gives the one that jumps to it.
    pub(super) fn step(&mut self) -> Block {
        let before = self.current();
        self.enter(&[]);
        before
    }

    /// Goes on where `condition` is not 0, and gives the open block where it is.
    pub(super) fn fork(&mut self, condition: Reg) -> Block {
        let (yes, no) = (self.new_block(&[]), self.new_block(&[]));
        self.pos.ins().brif(condition, yes, &[], no, &[]);
        self.pos.goto_bottom(yes);
        no
    }

    /// Has `build` go on from the open block `start`, in blocks that are cold if `cold`.
    pub(super) fn within<T>(
        &mut self,
        start: Block,
        cold: bool,
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.cold;
        self.cold |= cold;
        if cold {
            self.pos.func.layout.set_cold(start);
        }
        self.pos.goto_bottom(start);
        let built = build(self);
        self.cold = outer;
        built
    }

    /// Leaves the current block open.
    pub(super) fn open(&self, values: Regs) -> Edge {
        let block = self.current();
        Edge { block, values }
    }

    /// Goes on where `edges` meet, if there are any, and gives their values there.
    pub(super) fn merge(&mut self, edges: Vec<Edge>) -> Option<Regs> {
        let mut merged = edges.first()?.values.clone();
        let differs = |&at: &usize| edges.iter().any(|edge| edge.values[at] != merged[at]);
        let places: Vec<usize> = (0..merged.len()).filter(differs).collect();
        if let [only] = &edges[..]
            && self.pos.func.layout.is_cold(only.block) == self.cold
        {
            self.pos.goto_bottom(only.block);
            return Some(merged);
        }
        let join = self.new_block(&[]);
        for &at in &places {
            let ty = self.type_of(merged[at]);
            merged[at] = self.pos.func.dfg.append_block_param(join, ty);
        }
        for edge in &edges {
            self.pos.goto_bottom(edge.block);
            self.jump(
                join,
                &Regs::from_iter(places.iter().map(|&at| edge.values[at])),
            );
        }
        self.pos.goto_bottom(join);
        Some(merged)
    }

    /// Goes on where some open blocks meet, if there are any.
    pub(super) fn gather(&mut self, blocks: Vec<Block>) -> Option<()> {
        let edge = |block: Block| Edge {
            block,
            values: Regs::new(),
        };
        self.merge(blocks.into_iter().map(edge).collect()).map(drop)
    }

    /// The values of `usual` if all the `conditions` hold, and otherwise those of `rare`, which is cold.
    pub(super) fn either(
        &mut self,
        conditions: &[Reg],
        usual: impl FnOnce(&mut Self) -> Regs,
        rare: impl FnOnce(&mut Self) -> Regs,
    ) -> Regs {
        let failed: Vec<Block> = conditions.iter().map(|&it| self.fork(it)).collect();
        let values = usual(self);
        let mut edges = vec![self.open(values)];
        if let Some(&first) = failed.first() {
            failed
                .iter()
                .for_each(|&it| self.pos.func.layout.set_cold(it));
            edges.push(self.within(first, true, |this| {
                this.gather(failed);
                let values = rare(this);
                this.open(values)
            }));
        }
        self.merge(edges).expect("there is an edge")
    }

    /// A loop that tests at its end. `body` gives the next value, and whether to go round again.
    pub(super) fn repeat(&mut self, first: Reg, body: impl FnOnce(&mut Self, Reg) -> (Reg, Reg)) {
        let carried = self.enter(&[first])[0];
        let header = self.current();
        let (next, again) = body(self, carried);
        let after = self.new_block(&[]);
        (self.pos.ins()).brif(again, header, &[next.into()], after, &[]);
        self.pos.goto_bottom(after);
    }
}
