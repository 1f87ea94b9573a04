//! Writes a function as text. Values and labels are numbered as they appear, so the text does not
//! depend on how many a pass has made and dropped.

use std::fmt::{Display, Formatter, Result};

use rustc_hash::FxHashMap;

use super::word;
use crate::{
    Attributes, Binding, Block, CollectiveOp, Exit, Function, IndexOrder, Inst, Label, Op, Role,
    Space, Team, Value,
};

impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut printer = Printer {
            function: self,
            out,
            params: unique('$', self.params.iter().map(|param| &*param.name)),
            memories: unique('@', self.memories.iter().map(|m| &*m.name)),
            values: FxHashMap::default(),
            labels: FxHashMap::default(),
        };
        printer.header()?;
        printer.block(&self.body, 0)?;
        writeln!(printer.out)
    }
}

fn sanitised(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '.', "_")
}

fn unique<'a>(sigil: char, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut uses: FxHashMap<String, u32> = FxHashMap::default();
    let name = |name: &str| {
        let name = sanitised(name);
        let count = uses.entry(name.clone()).or_default();
        *count += 1;
        match *count {
            1 => format!("{sigil}{name}"),
            count => format!("{sigil}{name}#{count}"),
        }
    };
    names.map(name).collect()
}

struct Printer<'a, 'f> {
    function: &'a Function,
    out: &'a mut Formatter<'f>,
    params: Vec<String>,
    memories: Vec<String>,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Label, usize>,
}

impl Printer<'_, '_> {
    fn header(&mut self) -> Result {
        writeln!(self.out, "fn {}", sanitised(&self.function.name))?;
        self.attributes(&self.function.attributes)?;
        for (param, name) in self.function.params.iter().zip(&self.params) {
            write!(self.out, "param {name}: {}", param.ty)?;
            match param.role {
                Role::Value => writeln!(self.out)?,
                role => writeln!(self.out, " {}", word(role))?,
            }
        }
        for (memory, name) in self.function.memories.iter().zip(&self.memories) {
            writeln!(self.out, "memory {name}: {}", space(&memory.space))?;
        }
        for (index, var) in self.function.vars.iter().enumerate() {
            writeln!(self.out, "var v{index}: {}", var.ty)?;
        }
        Ok(())
    }

    fn attributes(&mut self, attributes: &Attributes) -> Result {
        if let Some(rank) = attributes.rank {
            writeln!(self.out, "rank {rank}")?;
        }
        if attributes.order == IndexOrder::ColumnMajor {
            writeln!(self.out, "column_major")?;
        }
        if let Some(group) = &attributes.group {
            writeln!(self.out, "group {}", spaced(group))?;
        }
        if let Some(size) = attributes.subgroup_size {
            writeln!(self.out, "subgroup_size {size}")?;
        }
        if attributes.largest_chunk > 0 {
            writeln!(self.out, "largest_chunk {}", attributes.largest_chunk)?;
        }
        if attributes.fast_math {
            writeln!(self.out, "fast_math")?;
        }
        Ok(())
    }

    fn value(&mut self, value: Value) -> String {
        let next = self.values.len();
        let number = *self.values.entry(value).or_insert(next);
        match &self.function[value].name {
            Some(name) => format!("%{}.{number}", sanitised(name)),
            None => format!("%{number}"),
        }
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.labels.len();
        format!("L{}", self.labels.entry(label).or_insert(next))
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        let define = |&v: &Value| format!("{}: {}", self.value(v), self.function.ty(v));
        values.iter().map(define).collect::<Vec<_>>().join(", ")
    }

    fn operands(&mut self, values: &[Value]) -> Result {
        for &value in values {
            let name = self.value(value);
            write!(self.out, " {name}")?;
        }
        Ok(())
    }

    fn block(&mut self, block: &Block, indent: usize) -> Result {
        if !block.params.is_empty() {
            let params = self.definitions(&block.params);
            write!(self.out, "({params}) ")?;
        }
        writeln!(self.out, "{{")?;
        for inst in &block.insts {
            self.inst(inst, indent + 2)?;
        }
        let exit = match &block.exit {
            Exit::Yield(values) if values.is_empty() => {
                return write!(self.out, "{:indent$}}}", "");
            }
            Exit::Yield(_) => "yield".into(),
            Exit::Break(label, _) => format!("break {}", self.label(*label)),
            Exit::Continue(label, _) => format!("continue {}", self.label(*label)),
            Exit::Return => "return".into(),
            Exit::Unreachable => "unreachable".into(),
        };
        write!(self.out, "{:indent$}  {exit}", "")?;
        self.operands(block.exit.values())?;
        write!(self.out, "\n{:indent$}}}", "")
    }

    fn inst(&mut self, inst: &Inst, indent: usize) -> Result {
        let results = self.definitions(&inst.results);
        let equals = if results.is_empty() { "" } else { " = " };
        let head = self.head(&inst.op);
        write!(self.out, "{:indent$}{results}{equals}{head}", "")?;
        if let Some(memory) = inst.op.memory() {
            write!(self.out, " {}", self.memories[memory.index()])?;
        }
        self.operands(&inst.op.operands())?;
        for (block, joint) in inst.op.blocks().into_iter().zip([" ", " else "]) {
            let empty = matches!(&block.exit, Exit::Yield(values) if values.is_empty());
            if joint == " " || !empty || !block.insts.is_empty() {
                self.out.write_str(joint)?;
                self.block(block, indent)?;
            }
        }
        writeln!(self.out)
    }

    fn head(&mut self, op: &Op) -> String {
        match op {
            Op::Const(constant) => format!("const {constant}"),
            Op::Param(param) => format!("param {}", self.params[param.index()]),
            Op::Id(id) => format!("id {}", word(id)),
            Op::Builtin(builtin) => format!("builtin {}", word(builtin)),
            Op::Unary(op, _) => word(op),
            Op::Binary(op, ..) => word(op),
            Op::Compare(op, ..) => word(op),
            Op::Math(op, _) => word(op),
            Op::Select(..) => "select".into(),
            Op::Cast(_) => "cast".into(),
            Op::Bitcast(_) => "bitcast".into(),
            Op::Get(var) => format!("get v{}", var.0),
            Op::Set(var, _) => format!("set v{}", var.0),
            Op::Allocate { .. } => "allocate".into(),
            Op::Load { volatile: true, .. } => "load_volatile".into(),
            Op::Load { .. } => "load".into(),
            Op::Store { .. } => "store".into(),
            Op::Atomic { op, order, .. } => format!("atomic {} {}", word(op), word(order)),
            Op::Fence(order) => format!("fence {}", word(order)),
            Op::Check { site, .. } => format!("check site{}", site.0),
            Op::Print { site, .. } => format!("print site{}", site.0),
            Op::Collective(collective) => {
                let team = match collective.team {
                    Team::Lanes(_) => "lanes".into(),
                    team => word(team),
                };
                format!("collective {team} {}", collective_name(&collective.op))
            }
            Op::Native(native, _) => format!("native {}", word(native)),
            Op::If { .. } => "if".into(),
            Op::Loop { label, .. } => format!("loop {}", self.label(*label)),
            Op::Scope { label, .. } => format!("scope {}", self.label(*label)),
        }
    }
}

fn collective_name(op: &CollectiveOp) -> String {
    let name = match op {
        CollectiveOp::Tile(op, _) => return format!("tile.{}", word(op)),
        CollectiveOp::Matrix(op, _) => return format!("matrix.{}", word(op)),
        CollectiveOp::Barrier => "barrier",
        CollectiveOp::Ballot(_) => "ballot",
        CollectiveOp::Leader => "leader",
        CollectiveOp::Any(_) => "any",
        CollectiveOp::All(_) => "all",
        CollectiveOp::Shuffle { .. } => "shuffle",
        CollectiveOp::Broadcast { .. } => "broadcast",
        CollectiveOp::Reduce(_) => "reduce",
        CollectiveOp::InclusiveScan(_) => "inclusive_scan",
        CollectiveOp::ExclusiveScan { .. } => "exclusive_scan",
    };
    name.to_owned()
}

fn spaced(items: &[impl ToString]) -> String {
    let words: Vec<String> = items.iter().map(ToString::to_string).collect();
    words.join(" ")
}

fn space(space: &Space) -> String {
    match *space {
        Space::Global { binding, writable } => match binding {
            Binding::Argument(index) if writable => format!("global {index} mut"),
            Binding::Argument(index) => format!("global {index}"),
            Binding::Table(index) => format!("table {index}"),
            binding => word(binding),
        },
        Space::Shared {
            element,
            len,
            zeroed,
        } => {
            let len = len.map_or("?".into(), |len| len.to_string());
            format!(
                "shared {element} {len}{}",
                if zeroed { " zeroed" } else { "" }
            )
        }
        Space::Private { element, len } => format!("private {element} {len}"),
        Space::Constant { element, ref data } => format!("constant {element} {}", spaced(data)),
    }
}
