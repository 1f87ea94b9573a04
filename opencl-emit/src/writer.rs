//! The state of writing one kernel: its heading, its lines, and which values get variables.

use std::fmt::{Display, Write};

use lanefold_ir::emit::EmitError;
use lanefold_ir::target::{
    ArgumentPacking, Dialect, EmitOptions, Feature, Features, Synchronization, entry_name,
};
use lanefold_ir::{Function, Inst, Location, Op, Scalar, UnaryOp, Value};
use rustc_hash::FxHashMap;

use crate::control::EnclosingLoop;
use crate::expression::HALVES;
use crate::memory::{Array, DEVICE_FENCES};
use crate::syntax::{Expression, Names, type_name};

/// A longer expression gets a variable, which also bounds how deeply parentheses nest.
const LONGEST_FOLDED: usize = 60;

pub(crate) struct SourceWriter<'a> {
    pub function: &'a Function,
    pub sharing: Synchronization,
    /// What comes before the kernel.
    pub preamble: String,
    body: String,
    /// How many braces are open.
    pub depth: usize,
    pub names: Names,
    pub values: Vec<Expression>,
    /// The indices that are another value plus a small constant, if the buffers are short.
    pub displacements: FxHashMap<Value, (Value, i32)>,
    /// Whether each value is used just once, and in its own block.
    foldable: Vec<bool>,
    packing: ArgumentPacking,
    pub params: Vec<String>,
    pub arrays: Vec<Array>,
    /// The loops around the line being written, the innermost last.
    pub loops: Vec<EnclosingLoop>,
    /// Where the next line comes from.
    pub location: Location,
    /// The location that the last comment gave.
    noted: Location,
}

impl<'a> SourceWriter<'a> {
    pub fn new(function: &'a Function, options: &EmitOptions) -> Self {
        Self {
            function,
            sharing: Synchronization::of(function),
            preamble: String::new(),
            body: String::new(),
            depth: 1,
            names: Names::default(),
            values: vec![Expression::default(); function.values.len()],
            displacements: match options.short_buffers {
                true => function.displacements(),
                false => FxHashMap::default(),
            },
            foldable: foldable(function),
            packing: ArgumentPacking::of(function, options),
            params: Vec::new(),
            arrays: Vec::new(),
            loops: Vec::new(),
            location: Location::UNKNOWN,
            noted: Location::UNKNOWN,
        }
    }

    /// Writes the program.
    pub fn write(mut self, options: &EmitOptions, needs: Features) -> Result<String, EmitError> {
        let contract = if self.function.attributes.fast_math {
            "ON"
        } else {
            "OFF"
        };
        self.preamble = format!("#pragma OPENCL FP_CONTRACT {contract}\n");
        let wide_atomics = needs.has(Feature::GlobalAtomic64) || needs.has(Feature::SharedAtomic64);
        for (extension, needed) in [
            ("fp64", needs.has(Feature::Float64)),
            ("int64_base_atomics", wide_atomics),
            ("int64_extended_atomics", wide_atomics),
        ] {
            if needed {
                let _ = writeln!(
                    self.preamble,
                    "#pragma OPENCL EXTENSION cl_khr_{extension} : enable"
                );
            }
        }
        if needs.has(Feature::DeviceFences) {
            self.preamble += DEVICE_FENCES;
        }
        let converts = |op: &Op| matches!(op, Op::Unary(UnaryOp::FromHalf | UnaryOp::ToHalf, _));
        if self.function.body.any(&mut |inst| converts(&inst.op)) {
            self.preamble += HALVES;
        }
        let mut arguments = self.declare_memories()?;
        self.declare_params(&mut arguments);
        self.write_body()?;
        let mut text = self.preamble + "\n";
        if let Some([x, y, z]) = options.group_size {
            let _ = writeln!(text, "__attribute__((reqd_work_group_size({x}, {y}, {z})))");
        }
        let name = entry_name(self.function, Dialect::OpenClC);
        let arguments = arguments.join(",\n    ");
        let _ = writeln!(
            text,
            "kernel void {name}(\n    {arguments}\n) {{\n{}}}",
            self.body
        );
        Ok(text)
    }

    /// Adds the arguments that follow the buffers, and names each parameter.
    fn declare_params(&mut self, arguments: &mut Vec<String>) {
        let mut taken = self.packing.buffers;
        for (number, len) in self.packing.lengths().enumerate() {
            arguments.push(match len {
                1 => format!("ulong words{number}"),
                _ => format!("ulong{len} words{number}"),
            });
        }
        for param in &self.function.params {
            let name = self.names.fresh(&param.name);
            if ArgumentPacking::holds(param.ty) {
                self.line(format_args!("ulong {name} = {};", self.word(taken)));
                taken += 1;
            } else if param.ty == Scalar::Bool {
                arguments.push(format!("uchar {name}"));
            } else {
                arguments.push(format!("{} {name}", type_name(param.ty)));
            }
            self.params.push(name);
        }
    }

    /// One of the kernel's words.
    pub fn word(&self, at: usize) -> String {
        match self.packing.locate(at) {
            (number, None) => format!("words{number}"),
            (number, Some(lane)) => format!("words{number}.s{lane:x}"),
        }
    }

    /// Appends a line, after a comment if it comes from a new place in the source.
    pub fn line(&mut self, text: impl Display) {
        let indent = 4 * self.depth;
        if self.location != self.noted && self.location != Location::UNKNOWN {
            self.noted = self.location;
            let place = self.location.to_string().replace(char::is_control, "?");
            let _ = writeln!(self.body, "{:indent$}// {place}", "");
        }
        let _ = writeln!(self.body, "{:indent$}{text}", "");
    }

    pub fn get(&self, value: Value) -> &Expression {
        &self.values[value.index()]
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.function.scalar(value)
    }

    /// Gives `value` a variable, which starts as `init`.
    pub fn declare(&mut self, value: Value, init: Option<&Expression>) {
        let name = self
            .names
            .fresh(self.function[value].name.as_deref().unwrap_or(""));
        let ty = type_name(self.scalar(value));
        match init {
            Some(init) => self.line(format_args!("{ty} {name} = {};", init.text)),
            None => self.line(format_args!("{ty} {name};")),
        }
        self.values[value.index()] = Expression::tight(name);
    }

    /// Writes an instruction that holds no block. Returns `None` if this back end cannot write it.
    pub fn write_simple(&mut self, inst: &Inst) -> Option<()> {
        if !inst.op.is_pure() {
            return self.write_effect(inst);
        }
        let result = *inst.results.first()?;
        let expression = self.expression(&inst.op, self.scalar(result))?;
        let folds = self.foldable[result.index()]
            && self.function[result].name.is_none()
            && expression.text.len() <= LONGEST_FOLDED;
        if folds || matches!(inst.op, Op::Const(_) | Op::Param(_)) {
            self.values[result.index()] = expression;
        } else {
            self.declare(result, Some(&expression));
        }
        Some(())
    }
}

/// A pure value may move to a later line of its own block, because variables change only at exits.
fn foldable(function: &Function) -> Vec<bool> {
    let mut homes: Vec<usize> = vec![0; function.values.len()];
    let mut costs: Vec<u32> = vec![0; function.values.len()];
    let mut here = 0;
    function.body.visit_blocks(&mut |block| {
        here += 1;
        for result in block.insts.iter().flat_map(|inst| &inst.results) {
            homes[result.index()] = here;
        }
        let mut count = |value: &Value, is_plain: bool| {
            costs[value.index()] += if is_plain && homes[value.index()] == here {
                1
            } else {
                2
            };
        };
        for inst in &block.insts {
            // Work inside an arm of `?:` would become a branch.
            let is_plain =
                |value: Value| !matches!(inst.op, Op::Select(_, a, b) if value == a || value == b);
            inst.op
                .for_each_operand(|value| count(value, is_plain(*value)));
        }
        block
            .exit
            .values()
            .iter()
            .for_each(|value| count(value, true));
    });
    costs.into_iter().map(|cost| cost <= 1).collect()
}
