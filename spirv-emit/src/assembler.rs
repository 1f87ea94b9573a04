//! The sections of a module, with its types and constants written once each.
//!
//! Instructions go straight to words. rspirv's own builder searches all earlier types for each new
//! one and allocates for each instruction, which large kernels would feel.

use lanefold_ir::emit::EmitError;
use lanefold_ir::{Constant, Scalar};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass, Word};

/// The most operands that one instruction can have.
pub(crate) const MAX_OPERANDS: usize = 0xffff - 1;
/// The most ids that every consumer must take.
const MAX_IDS: u32 = 0x3f_ffff;
/// The most operands of a type that is declared only once.
const TYPE_OPERANDS: usize = 5;
/// Longer names and paths are cut.
const MAX_TEXT: usize = 1024;

/// A run of instructions.
#[derive(Default)]
pub(crate) struct Section {
    pub words: Vec<Word>,
    /// The operand count of an instruction that had too many, or 0.
    overflow: usize,
}

impl Section {
    /// Appends an instruction whose operands are `head` and then `tail`.
    pub fn put_both(&mut self, op: Op, head: &[Word], tail: &[Word]) {
        let count = head.len() + tail.len();
        if count > MAX_OPERANDS {
            self.overflow = count;
        }
        self.words.push((count as Word + 1) << 16 | op as Word);
        self.words.extend_from_slice(head);
        self.words.extend_from_slice(tail);
    }

    pub fn put(&mut self, op: Op, operands: &[Word]) {
        self.put_both(op, operands, &[]);
    }
}

/// A literal string.
pub(crate) fn text(text: &str) -> Vec<Word> {
    let bytes = &text.as_bytes()[..text.floor_char_boundary(MAX_TEXT)];
    let mut words = vec![0; bytes.len() / 4 + 1];
    for (at, &byte) in bytes.iter().enumerate() {
        words[at / 4] |= Word::from(byte.max(1)) << (at % 4 * 8);
    }
    words
}

/// A module under construction.
#[derive(Default)]
pub(crate) struct Assembler {
    /// The minor version of SPIR-V.
    pub version: u32,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    imports: Section,
    /// The memory model, the entry point and its execution modes.
    pub header: Section,
    strings: Section,
    names: Section,
    pub annotations: Section,
    globals: Section,
    /// The function's start: its parameters, its first label and its variables.
    pub prologue: Section,
    pub code: Section,
    /// Each variable outside the function.
    pub variables: Vec<(StorageClass, Word)>,
    last_id: Word,
    import: Option<Word>,
    scalars: [Option<Word>; Scalar::ALL.len()],
    types: FxHashMap<(Op, [Word; TYPE_OPERANDS]), Word>,
    constants: FxHashMap<(Word, u64), Word>,
    files: FxHashMap<&'static str, Word>,
}

impl Assembler {
    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn extension(&mut self, name: &'static str) {
        if !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    /// The module's one extended instruction set.
    pub fn import(&mut self, name: &str) -> Word {
        self.import.unwrap_or_else(|| {
            let id = self.id();
            self.imports.put_both(Op::ExtInstImport, &[id], &text(name));
            *self.import.insert(id)
        })
    }

    /// The string that names a source file.
    pub fn file(&mut self, path: &'static str) -> Word {
        self.files.get(path).copied().unwrap_or_else(|| {
            let id = self.id();
            self.strings.put_both(Op::String, &[id], &text(path));
            self.files.insert(path, id);
            id
        })
    }

    pub fn name(&mut self, id: Word, name: &str) {
        self.names.put_both(Op::Name, &[id], &text(name));
    }

    pub fn name_member(&mut self, id: Word, member: u32, name: &str) {
        self.names
            .put_both(Op::MemberName, &[id, member], &text(name));
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, operands: &[Word]) {
        self.annotations
            .put_both(Op::Decorate, &[id, decoration as Word], operands);
    }

    pub fn decorate_member(
        &mut self,
        id: Word,
        member: u32,
        decoration: Decoration,
        operands: &[Word],
    ) {
        let head = [id, member, decoration as Word];
        self.annotations
            .put_both(Op::MemberDecorate, &head, operands);
    }

    /// Declares a type that is distinct from all others.
    pub fn new_type(&mut self, op: Op, operands: &[Word]) -> Word {
        let id = self.id();
        self.globals.put_both(op, &[id], operands);
        id
    }

    /// The type with these operands, which is declared if it is new.
    pub fn shared_type(&mut self, op: Op, operands: &[Word]) -> Word {
        let mut key = (op, [Word::MAX; TYPE_OPERANDS]);
        key.1[..operands.len()].copy_from_slice(operands);
        self.types.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_type(op, operands);
            self.types.insert(key, id);
            id
        })
    }

    /// Integer types have no sign, as OpenCL demands: the instructions carry it.
    pub fn scalar(&mut self, ty: Scalar) -> Word {
        let ty = if ty.is_signed() { ty.unsigned() } else { ty };
        if let Some(id) = self.scalars[ty as usize] {
            return id;
        }
        match ty {
            Scalar::U8 => self.capability(Capability::Int8),
            Scalar::U16 => self.capability(Capability::Int16),
            Scalar::U64 => self.capability(Capability::Int64),
            Scalar::F64 => self.capability(Capability::Float64),
            _ => {}
        }
        let id = match ty {
            Scalar::Bool => self.new_type(Op::TypeBool, &[]),
            Scalar::F32 | Scalar::F64 => self.new_type(Op::TypeFloat, &[ty.bits()]),
            _ => self.new_type(Op::TypeInt, &[ty.bits(), 0]),
        };
        *self.scalars[ty as usize].insert(id)
    }

    /// The 16-bit float, which is only converted, or held by cooperative matrices.
    pub fn half(&mut self) -> Word {
        self.capability(Capability::Float16);
        self.shared_type(Op::TypeFloat, &[16])
    }

    /// A vector, or for one component the scalar.
    pub fn vector(&mut self, ty: Scalar, len: usize) -> Word {
        let element = self.scalar(ty);
        if len == 1 {
            return element;
        }
        self.shared_type(Op::TypeVector, &[element, len as Word])
    }

    pub fn array(&mut self, element: Word, len: u32) -> Word {
        let len = self.u32(len);
        self.shared_type(Op::TypeArray, &[element, len])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.shared_type(Op::TypePointer, &[class as Word, pointee])
    }

    /// Declares a constant or a variable outside the function.
    pub fn global(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.globals.put_both(op, &[ty, id], operands);
        id
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Word {
        let bits = Constant::new(ty, bits).bits;
        let type_id = self.scalar(ty);
        if let Some(&id) = self.constants.get(&(type_id, bits)) {
            return id;
        }
        let id = match ty.bits() {
            1 if bits == 0 => self.global(Op::ConstantFalse, type_id, &[]),
            1 => self.global(Op::ConstantTrue, type_id, &[]),
            64 => self.global(Op::Constant, type_id, &[bits as Word, (bits >> 32) as Word]),
            _ => self.global(Op::Constant, type_id, &[bits as Word]),
        };
        self.constants.insert((type_id, bits), id);
        id
    }

    pub fn u32(&mut self, value: u32) -> Word {
        self.constant(Scalar::U32, value.into())
    }

    /// Declares a variable. Those of the function go at its start.
    pub fn variable(&mut self, class: StorageClass, pointee: Word, init: Option<Word>) -> Word {
        let ty = self.pointer(class, pointee);
        let id = self.id();
        let section = if class == StorageClass::Function {
            &mut self.prologue
        } else {
            self.variables.push((class, id));
            &mut self.globals
        };
        section.put_both(Op::Variable, &[ty, id, class as Word], init.as_slice());
        id
    }

    /// Appends an instruction with a result of the type `ty`.
    pub fn typed(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.code.put_both(op, &[ty, id], operands);
        id
    }

    /// Appends an instruction with a scalar result.
    pub fn op(&mut self, op: Op, ty: Scalar, operands: &[Word]) -> Word {
        let ty = self.scalar(ty);
        self.typed(op, ty, operands)
    }

    /// Converts an integer as `as` does.
    pub fn resize(&mut self, value: Word, from: Scalar, to: Scalar) -> Word {
        if from.bits() == to.bits() {
            return value;
        }
        let extends_sign = from.is_signed() && to.bits() > from.bits();
        self.op(
            if extends_sign {
                Op::SConvert
            } else {
                Op::UConvert
            },
            to,
            &[value],
        )
    }

    /// The finished module.
    pub fn finish(self) -> Result<Vec<Word>, EmitError> {
        let mut needs = Section::default();
        for &capability in &self.capabilities {
            needs.put(Op::Capability, &[capability as Word]);
        }
        for extension in &self.extensions {
            needs.put(Op::Extension, &text(extension));
        }
        let bound = self.last_id + 1;
        within("SPIR-V ids", bound.into(), MAX_IDS.into())?;
        let mut words = vec![
            spirv::MAGIC_NUMBER,
            1 << 16 | self.version << 8,
            0,
            bound,
            0,
        ];
        for section in [
            needs,
            self.imports,
            self.header,
            self.strings,
            self.names,
            self.annotations,
            self.globals,
            self.prologue,
            self.code,
        ] {
            let what = "operands in one SPIR-V instruction";
            within(what, section.overflow as u64, MAX_OPERANDS as u64)?;
            words.extend_from_slice(&section.words);
        }
        Ok(words)
    }
}

/// Fails if `count` is past `limit`.
pub(crate) fn within(what: &'static str, count: u64, limit: u64) -> Result<(), EmitError> {
    if count > limit {
        return Err(EmitError::TooLarge { what, count, limit });
    }
    Ok(())
}
