//! Branches and loops. Their results and parameters are variables, assigned at each exit.

use lanefold_ir::emit::EmitError;
use lanefold_ir::{Block, Exit, Inst, Label, Location, Op, Value, Values};

use crate::syntax::{Expression, type_name};
use crate::writer::SourceWriter;

/// Deeper constructs are written with `goto`, since C promises only 127 levels of braces.
const DEEPEST: usize = 100;

/// A loop whose body is being written.
pub(crate) struct EnclosingLoop {
    label: Label,
    params: Values,
    results: Values,
    /// The statements that continue it and that leave it.
    jumps: [String; 2],
}

fn yields(block: &Block) -> bool {
    matches!(block.exit, Exit::Yield(_))
}

fn is_idle(block: &Block) -> bool {
    block.insts.is_empty() && yields(block) && block.exit.values().is_empty()
}

impl SourceWriter<'_> {
    pub fn write_body(&mut self) -> Result<(), EmitError> {
        self.write_block(&self.function.body, None)
    }

    /// A `Yield` assigns to `results`.
    fn write_block(&mut self, block: &Block, results: Option<&[Value]>) -> Result<(), EmitError> {
        for inst in &block.insts {
            self.location = inst.location;
            match &inst.op {
                Op::If {
                    condition,
                    then,
                    otherwise,
                } => self.write_if(inst, *condition, then, otherwise)?,
                Op::Loop { label, init, body } => self.write_loop(inst, *label, init, body)?,
                _ => {
                    let written = self.write_simple(inst);
                    written.ok_or_else(|| EmitError::not_lowered(self.function, inst))?;
                }
            }
        }
        let (targets, jump) = match (&block.exit, results, self.loops.last()) {
            (Exit::Return | Exit::Unreachable, ..) => (Values::new(), "return;".to_owned()),
            (Exit::Yield(_), Some(results), _) => (results.into(), String::new()),
            (Exit::Continue(label, _), _, Some(open)) if open.label == *label => {
                (open.params.clone(), open.jumps[0].clone())
            }
            (Exit::Break(label, _), _, Some(open)) if open.label == *label => {
                (open.results.clone(), open.jumps[1].clone())
            }
            (exit, ..) => unreachable!("a structured kernel has no {exit:?} here"),
        };
        self.assign(&targets, &block.exit);
        if !jump.is_empty() {
            self.line(jump);
        }
        Ok(())
    }

    /// Assigns an exit's values to `targets`, as if all at once.
    fn assign(&mut self, targets: &[Value], exit: &Exit) {
        let pairs = targets.iter().copied().zip(exit.values().iter().copied());
        let changes: Vec<(Value, Value)> = pairs.filter(|(to, from)| to != from).collect();
        let mut sources = Vec::with_capacity(changes.len());
        for (at, &(to, from)) in changes.iter().enumerate() {
            let mut source = self.get(from).text.clone();
            // A loop's next values may read the parameters that are assigned before them.
            if at > 0 && matches!(exit, Exit::Continue(..)) {
                let next = self.names.fresh("next");
                self.line(format_args!(
                    "{} {next} = {source};",
                    type_name(self.scalar(to))
                ));
                source = next;
            }
            sources.push(source);
        }
        for ((to, _), source) in changes.into_iter().zip(sources) {
            self.line(format!("{} = {source};", self.get(to)));
        }
    }

    fn write_if(
        &mut self,
        inst: &Inst,
        condition: Value,
        then: &Block,
        otherwise: &Block,
    ) -> Result<(), EmitError> {
        inst.results
            .iter()
            .for_each(|&result| self.declare(result, None));
        let results: Option<&[Value]> = Some(&inst.results);
        let mut condition = self.get(condition).clone();
        let (mut first, mut second) = (then, otherwise);
        if is_idle(first) || (yields(first) && !yields(second)) {
            condition = Expression::tight(format!("!{condition}"));
            (first, second) = (second, first);
        }
        if self.depth >= DEEPEST {
            let [other, end] = ["otherwise", "end"].map(|wish| self.names.fresh(wish));
            self.line(format_args!("if (!{condition}) goto {other};"));
            self.write_block(first, results)?;
            self.line(format_args!("goto {end}; {other}:;"));
            self.write_block(second, results)?;
            self.line(format_args!("{end}:;"));
            return Ok(());
        }
        self.line(format_args!("if ({}) {{", condition.text));
        self.write_nested(first, results)?;
        if !yields(first) {
            self.line("}");
            return self.write_block(second, results);
        }
        if !is_idle(second) {
            self.line("} else {");
            self.write_nested(second, results)?;
        }
        self.line("}");
        Ok(())
    }

    fn write_loop(
        &mut self,
        inst: &Inst,
        label: Label,
        init: &[Value],
        body: &Block,
    ) -> Result<(), EmitError> {
        inst.results
            .iter()
            .for_each(|&result| self.declare(result, None));
        for (&param, &first) in body.params.iter().zip(init) {
            let first = self.get(first).clone();
            self.declare(param, Some(&first));
        }
        let is_flat = self.depth >= DEEPEST;
        let mut jumps = ["continue;", "break;"].map(str::to_owned);
        let mut ends = ["for (;;) {", "}"].map(str::to_owned);
        if is_flat {
            let labels = ["again", "end"].map(|wish| self.names.fresh(wish));
            jumps = labels.each_ref().map(|label| format!("goto {label};"));
            ends = labels.map(|label| label + ":;");
        }
        self.loops.push(EnclosingLoop {
            label,
            params: body.params.clone(),
            results: inst.results.clone(),
            jumps,
        });
        self.line(&ends[0]);
        if is_flat {
            self.write_block(body, None)?;
        } else {
            self.write_nested(body, None)?;
        }
        self.line(&ends[1]);
        self.loops.pop();
        Ok(())
    }

    fn write_nested(&mut self, block: &Block, results: Option<&[Value]>) -> Result<(), EmitError> {
        self.depth += 1;
        self.write_block(block, results)?;
        self.depth -= 1;
        self.location = Location::UNKNOWN;
        Ok(())
    }
}
