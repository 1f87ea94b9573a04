//! Branches and loops. A shader declares where they merge, and a kernel has only the graph.

use lanefold_ir::emit::EmitError;
use lanefold_ir::{Block, Exit, Inst, Label, Location, Op, Scalar, Value};
use spirv::{LoopControl, SelectionControl, Word};

use crate::flavour::Environment::Shader;
use crate::flavour::Flavour;
use crate::writer::Writer;

/// A block that control flows into, with the blocks that come to it and the values they bring.
struct Join {
    label: Word,
    edges: Vec<(Word, Vec<Word>)>,
}

/// A loop whose body is being written.
pub(crate) struct OpenLoop {
    label: Label,
    next: Join,
    end: Join,
}

impl<F: Flavour> Writer<'_, F> {
    pub fn write_body(&mut self) -> Result<(), EmitError> {
        self.write_block(&self.function.body, None)
    }

    /// Writes `block` and ends it. A `Yield` goes to `join`.
    fn write_block(&mut self, block: &Block, join: Option<&mut Join>) -> Result<(), EmitError> {
        for inst in &block.insts {
            let comes_out = match &inst.op {
                Op::If {
                    condition,
                    then,
                    otherwise,
                } => self.write_if(inst, *condition, [then, otherwise])?,
                Op::Loop { label, init, body } => self.write_loop(inst, *label, init, body)?,
                _ => match self.write_simple(inst) {
                    Some(()) => true,
                    None => return Err(EmitError::not_lowered(self.function, inst)),
                },
            };
            if !comes_out {
                return Ok(());
            }
        }
        let edge = (self.block, self.ids(block.exit.values()));
        let target = match (&block.exit, join, self.loops.last_mut()) {
            // An item that gets to `Unreachable` by some fault stops, instead of running wild.
            (Exit::Return | Exit::Unreachable, ..) => {
                self.out.code.put(spirv::Op::Return, &[]);
                return Ok(());
            }
            (Exit::Yield(_), Some(join), _) => join,
            (Exit::Break(label, _), _, Some(open)) if open.label == *label => &mut open.end,
            (Exit::Continue(label, _), _, Some(open)) if open.label == *label => &mut open.next,
            (exit, ..) => unreachable!("a structured kernel has no {exit:?} here"),
        };
        target.edges.push(edge);
        self.out.code.put(spirv::Op::Branch, &[target.label]);
        Ok(())
    }

    /// Gives whether any path comes out.
    fn write_if(
        &mut self,
        inst: &Inst,
        condition: Value,
        arms: [&Block; 2],
    ) -> Result<bool, EmitError> {
        let mut end = self.new_join();
        let is_idle = |arm: &Block| arm.insts.is_empty() && matches!(arm.exit, Exit::Yield(_));
        let idle = arms.into_iter().position(is_idle);
        let labels = [0, 1].map(|arm| {
            if idle == Some(arm) {
                end.label
            } else {
                self.out.id()
            }
        });
        if let Some(arm) = idle {
            end.edges
                .push((self.block, self.ids(arms[arm].exit.values())));
        }
        self.mark(inst.location);
        if F::ENVIRONMENT == Shader {
            let merge = [end.label, SelectionControl::NONE.bits()];
            self.out.code.put(spirv::Op::SelectionMerge, &merge);
        }
        let condition = self.id(condition);
        self.out
            .code
            .put_both(spirv::Op::BranchConditional, &[condition], &labels);
        for (arm, label) in arms.into_iter().zip(labels) {
            if label != end.label {
                self.begin_block(label);
                self.write_block(arm, Some(&mut end))?;
            }
        }
        Ok(self.come_out(&end, &inst.results))
    }

    /// Gives whether any path comes out.
    fn write_loop(
        &mut self,
        inst: &Inst,
        label: Label,
        init: &[Value],
        body: &Block,
    ) -> Result<bool, EmitError> {
        let (before, header) = (self.block, self.out.id());
        let (next, end) = (self.new_join(), self.new_join());
        self.out.code.put(spirv::Op::Branch, &[header]);
        self.begin_block(header);
        // Where each phi holds its value from the back edge, which is not known yet.
        let mut holes = Vec::with_capacity(init.len());
        for (&param, &first) in body.params.iter().zip(init) {
            let first = self.id(first);
            let sources = [first, before, first, next.label];
            let phi = self.out.op(spirv::Op::Phi, self.scalar(param), &sources);
            holes.push(self.out.code.words.len() - 2);
            self.bind(param, phi);
        }
        if F::ENVIRONMENT == Shader {
            let start = self.out.id();
            let merge = [end.label, next.label, LoopControl::NONE.bits()];
            self.out.code.put(spirv::Op::LoopMerge, &merge);
            self.out.code.put(spirv::Op::Branch, &[start]);
            self.begin_block(start);
        }
        self.loops.push(OpenLoop { label, next, end });
        self.write_block(body, None)?;
        let open = self.loops.pop().expect("this loop was pushed above");
        self.begin_block(open.next.label);
        let nexts = if open.next.edges.is_empty() {
            self.ids(init)
        } else {
            let merge = |(at, &param): (usize, &Value)| self.merge(&open.next, at, param);
            body.params.iter().enumerate().map(merge).collect()
        };
        for ((hole, mut next), &param) in holes.into_iter().zip(nexts).zip(&body.params) {
            // A compiler has crashed on a `bool` that reaches a nested loop's back edge from outside
            // it, even an edge that is never taken. A copy costs nothing, so every driver gets one.
            if F::ENVIRONMENT == Shader && self.scalar(param) == Scalar::Bool {
                next = self.out.op(spirv::Op::CopyObject, Scalar::Bool, &[next]);
            }
            self.out.code.words[hole] = next;
        }
        self.out.code.put(spirv::Op::Branch, &[header]);
        Ok(self.come_out(&open.end, &inst.results))
    }

    fn new_join(&mut self) -> Join {
        Join {
            label: self.out.id(),
            edges: Vec::new(),
        }
    }

    fn begin_block(&mut self, label: Word) {
        self.out.code.put(spirv::Op::Label, &[label]);
        self.block = label;
        self.line = Location::UNKNOWN;
    }

    /// Begins the block after a branch or a loop, unless nothing comes to it.
    fn come_out(&mut self, end: &Join, results: &[Value]) -> bool {
        if end.edges.is_empty() {
            if F::ENVIRONMENT == Shader {
                self.begin_block(end.label);
                self.out.code.put(spirv::Op::Unreachable, &[]);
            }
            return false;
        }
        self.begin_block(end.label);
        for (at, &result) in results.iter().enumerate() {
            let id = self.merge(end, at, result);
            self.bind(result, id);
        }
        true
    }

    /// The value that the edges bring in position `at`, which has the type of `like`.
    fn merge(&mut self, join: &Join, at: usize, like: Value) -> Word {
        let source = |(block, values): &(Word, Vec<Word>)| [values[at], *block];
        let sources: Vec<Word> = join.edges.iter().flat_map(source).collect();
        if sources.iter().step_by(2).all(|&id| id == sources[0]) {
            return sources[0];
        }
        self.out.op(spirv::Op::Phi, self.scalar(like), &sources)
    }
}
