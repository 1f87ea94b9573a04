//! A listing for people: ids go by their Rust names, and source lines stand between instructions.

use std::fmt::Write;
use std::path::Path;

use rspirv::binary::Disassemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{GlslStd450Op, Op, OpenclStd100Op, Word};
use rustc_hash::{FxHashMap, FxHashSet};

/// The column at which operations start.
const MARGIN: usize = 20;

/// Lists a module. Each source line is quoted if its file can be read from the current folder or
/// one above it. What is not SPIR-V gives one comment that says why.
pub fn disassemble(module: &[u32]) -> String {
    let module = match dr::load_words(module) {
        Ok(module) => module,
        Err(error) => return format!("; not a SPIR-V module: {error}\n"),
    };
    let mut listing = Listing::default();
    if let Some(header) = &module.header {
        let (major, minor) = header.version();
        let _ = writeln!(listing.text, "; SPIR-V {major}.{minor}");
    }
    module
        .global_inst_iter()
        .for_each(|inst| listing.learn(inst));
    module.all_inst_iter().for_each(|inst| listing.list(inst));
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
    floats: FxHashSet<Word>,
    line: (Word, u32),
}

impl<'m> Listing<'m> {
    /// Notes what `inst` says about an id.
    fn learn(&mut self, inst: &'m Instruction) {
        let id = inst.result_id.unwrap_or(0);
        let name = match (inst.class.opcode, &inst.operands[..]) {
            (Op::Name, [Operand::IdRef(id), Operand::LiteralString(name)]) => {
                return self.assign(*id, name);
            }
            (Op::String, [Operand::LiteralString(text)]) => {
                self.strings.insert(id, text);
                return;
            }
            (Op::ExtInstImport, [Operand::LiteralString(text)]) => {
                self.strings.insert(id, text);
                text.clone()
            }
            (Op::TypeVoid, _) => "void".to_owned(),
            (Op::TypeBool, _) => "bool".to_owned(),
            (Op::TypeInt, [Operand::LiteralBit32(bits), ..]) => format!("u{bits}"),
            (Op::TypeFloat, [Operand::LiteralBit32(bits), ..]) => {
                self.floats.insert(id);
                format!("f{bits}")
            }
            (Op::TypeVector, [Operand::IdRef(element), Operand::LiteralBit32(len)]) => {
                format!("{}x{len}", self.name(*element))
            }
            (Op::TypeArray, [Operand::IdRef(element), _]) => {
                format!("{}_array", self.name(*element))
            }
            (Op::TypePointer, [Operand::StorageClass(class), Operand::IdRef(pointee)]) => {
                let class = format!("{class:?}");
                let class = match &*class {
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
        let is_float = inst.class.opcode == Op::Constant
            && inst.result_type.is_some_and(|ty| self.floats.contains(&ty));
        match *operand {
            Operand::IdRef(id) | Operand::IdScope(id) | Operand::IdMemorySemantics(id) => {
                format!("%{}", self.name(id))
            }
            Operand::LiteralBit32(bits) if is_float => format!("{:?}", f32::from_bits(bits)),
            Operand::LiteralBit64(bits) if is_float => format!("{:?}", f64::from_bits(bits)),
            Operand::LiteralExtInstInteger(number) => {
                let set = inst.operands.first().and_then(Operand::id_ref_any);
                let name = match set.and_then(|set| self.strings.get(&set)) {
                    Some(&"GLSL.std.450") => {
                        GlslStd450Op::from_u32(number).map(|op| format!("{op:?}"))
                    }
                    Some(&"OpenCL.std") => {
                        OpenclStd100Op::from_u32(number).map(|op| format!("{op:?}"))
                    }
                    _ => None,
                };
                name.unwrap_or_else(|| number.to_string())
            }
            _ => operand.disassemble(),
        }
    }

    fn list(&mut self, inst: &Instruction) {
        match (inst.class.opcode, &inst.operands[..]) {
            (Op::Name | Op::String, _) => return,
            (Op::Line, [Operand::IdRef(file), Operand::LiteralBit32(line), ..]) => {
                return self.quote(*file, *line);
            }
            (Op::Function, _) => self.text.push('\n'),
            _ => {}
        }
        let result = |id: Word| format!("%{} =", self.name(id));
        let result = inst.result_id.map(result).unwrap_or_default();
        let mut line = format!("{result:>MARGIN$} Op{}", inst.class.opname);
        for operand in inst
            .result_type
            .map(Operand::IdRef)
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
