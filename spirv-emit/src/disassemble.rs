//! A listing for people: ids go by their Rust names, and source lines stand between instructions.

use std::fmt::Write;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{GlslStd450Op, Op, OpenclStd100Op, Word};

use crate::decode::{Instruction, Operand, decode};

/// The column at which operations start.
const MARGIN: usize = 20;

/// Lists a module that this crate wrote. Each source line is quoted if its file can be read from the current folder or
/// one above it. What is not SPIR-V gives one comment that says so.
pub fn disassemble(module: &[u32]) -> String {
    let Some(all) = decode(module) else {
        return "; not a SPIR-V module\n".to_owned();
    };
    let mut listing = Listing::default();
    let [_, major, minor, _] = module[1].to_be_bytes();
    let _ = writeln!(listing.text, "; SPIR-V {major}.{minor}");
    all.iter().for_each(|inst| listing.learn(inst));
    all.iter().for_each(|inst| listing.list(inst));
    listing.text
}

#[derive(Default)]
struct Listing<'m> {
    text: String,
    names: FxHashMap<Word, String>,
    /// How many ids have asked for each name.
    wishes: FxHashMap<String, u32>,
    taken: FxHashSet<String>,
    /// The text of each string and each import.
    strings: FxHashMap<Word, &'m str>,
    /// The lines of each file, or none if it cannot be read.
    sources: FxHashMap<Word, Vec<String>>,
    /// The width of each float type.
    floats: FxHashMap<Word, u64>,
    line: (Word, u32),
}

impl<'m> Listing<'m> {
    /// Notes what `inst` says about an id.
    fn learn(&mut self, inst: &'m Instruction) {
        let id = inst.result.unwrap_or(0);
        let name = match (inst.op, &inst.operands[..]) {
            (Op::Name, [Operand::Id(id), Operand::Text(name)]) => {
                return self.assign(*id, name);
            }
            (Op::String, [Operand::Text(text)]) => {
                self.strings.insert(id, text);
                return;
            }
            (Op::ExtInstImport, [Operand::Text(text)]) => {
                self.strings.insert(id, text);
                text.clone()
            }
            (Op::TypeVoid, _) => "void".to_owned(),
            (Op::TypeBool, _) => "bool".to_owned(),
            (Op::TypeInt, [Operand::Number(bits), ..]) => format!("u{bits}"),
            (Op::TypeFloat, [Operand::Number(bits), ..]) => {
                self.floats.insert(id, *bits);
                format!("f{bits}")
            }
            (Op::TypeVector, [Operand::Id(element), Operand::Number(len)]) => {
                format!("{}x{len}", self.name(*element))
            }
            (Op::TypeArray, [Operand::Id(element), _]) => {
                format!("{}_array", self.name(*element))
            }
            (Op::TypePointer, [Operand::Keyword(class), Operand::Id(pointee)]) => {
                let class = match class.as_str() {
                    "PhysicalStorageBuffer" | "CrossWorkgroup" => "Global",
                    other => other,
                };
                format!("{class}_{}", self.name(*pointee))
            }
            (Op::ConstantTrue, _) => "true".to_owned(),
            (Op::ConstantFalse, _) => "false".to_owned(),
            (Op::Constant, [value]) => {
                let ty = self.name(inst.result_type.unwrap_or(0));
                format!("{ty}_{}", self.operand(inst, value).replace('-', "n"))
            }
            _ => return,
        };
        self.assign(id, &name);
    }

    /// Gives `id` the name `wish`, or one like it that is free, unless it has a name.
    fn assign(&mut self, id: Word, wish: &str) {
        if self.names.contains_key(&id) {
            return;
        }
        let is_odd = |c: char| !(c.is_alphanumeric() || c == '.');
        let mut stem = wish.replace(is_odd, "_");
        if stem.chars().all(|c| c.is_ascii_digit()) {
            stem.insert(0, '_');
        }
        let count = self.wishes.entry(stem.clone()).or_default();
        let mut name = stem.clone();
        while !self.taken.insert(name.clone()) {
            *count += 1;
            name = format!("{stem}_{count}");
        }
        self.names.insert(id, name);
    }

    fn name(&self, id: Word) -> String {
        self.names
            .get(&id)
            .cloned()
            .unwrap_or_else(|| id.to_string())
    }

    fn operand(&self, inst: &Instruction, operand: &Operand) -> String {
        let width = inst.result_type.and_then(|ty| self.floats.get(&ty));
        match (operand, inst.op, width) {
            (&Operand::Id(id), ..) => format!("%{}", self.name(id)),
            (Operand::Text(text), ..) => format!("{text:?}"),
            (Operand::Keyword(word), ..) => word.clone(),
            (&Operand::Number(bits), Op::Constant, Some(32)) => {
                format!("{:?}", f32::from_bits(bits as u32))
            }
            (&Operand::Number(bits), Op::Constant, Some(64)) => {
                format!("{:?}", f64::from_bits(bits))
            }
            (&Operand::Number(number), ..) => self
                .extended_name(inst, number as Word)
                .unwrap_or_else(|| number.to_string()),
        }
    }

    /// The name of the library function that `inst` calls, if it calls one.
    fn extended_name(&self, inst: &Instruction, number: Word) -> Option<String> {
        let (Op::ExtInst, [Operand::Id(set), ..]) = (inst.op, &inst.operands[..]) else {
            return None;
        };
        match *self.strings.get(set)? {
            "GLSL.std.450" => GlslStd450Op::from_u32(number).map(|op| format!("{op:?}")),
            "OpenCL.std" => OpenclStd100Op::from_u32(number).map(|op| format!("{op:?}")),
            _ => None,
        }
    }

    fn list(&mut self, inst: &Instruction) {
        match (inst.op, &inst.operands[..]) {
            (Op::Name | Op::String, _) => return,
            (Op::Line, [Operand::Id(file), Operand::Number(line), ..]) => {
                return self.quote(*file, *line as u32);
            }
            (Op::Function, _) => self.text.push('\n'),
            _ => {}
        }
        let result = |id: Word| format!("%{} =", self.name(id));
        let result = inst.result.map(result).unwrap_or_default();
        let mut line = format!("{result:>MARGIN$} Op{:?}", inst.op);
        for operand in inst
            .result_type
            .map(Operand::Id)
            .iter()
            .chain(&inst.operands)
        {
            line.extend([" ", &self.operand(inst, operand)]);
        }
        self.text.extend([&line, "\n"]);
    }

    fn quote(&mut self, file: Word, line: u32) {
        if std::mem::replace(&mut self.line, (file, line)) == (file, line) {
            return;
        }
        let path = self.strings.get(&file).copied().unwrap_or("?");
        let source = self
            .sources
            .entry(file)
            .or_insert_with(|| read_source(path));
        let _ = match source.get((line as usize).wrapping_sub(1)) {
            Some(text) => writeln!(self.text, "; {path}:{line}: {text}"),
            None => writeln!(self.text, "; {path}:{line}"),
        };
    }
}

/// `file!()` is relative to the workspace's root, and cargo runs a member's tests below that.
fn read_source(path: &str) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let read = |folder: &Path| {
        let file = folder.join(path);
        file.is_file().then(|| std::fs::read_to_string(file).ok())?
    };
    let text = here.ancestors().find_map(read).unwrap_or_default();
    text.lines().map(|line| line.trim().to_owned()).collect()
}
