//! Reads back the instructions that this crate writes, for the disassembler.
//!
//! rspirv could do that for all of SPIR-V, but its grammar would be a fifth of a user's clean build.
//! The tests compare the two on the modules that they emit.

use std::fmt::Debug;

use spirv::{Decoration, MAGIC_NUMBER, Op, Word};

/// The words before the first instruction.
const HEADER: usize = 5;

pub(crate) struct Instruction {
    pub op: Op,
    pub result_type: Option<Word>,
    pub result: Option<Word>,
    pub operands: Vec<Operand>,
}

#[derive(Debug)]
pub(crate) enum Operand {
    Id(Word),
    Number(u64),
    Text(String),
    /// A value of one of the specification's enumerations, or a set of flags.
    Keyword(String),
}

/// The instructions of `module`, or `None` if it is malformed.
pub(crate) fn decode(module: &[Word]) -> Option<Vec<Instruction>> {
    let (header, mut rest) = module.split_at_checked(HEADER)?;
    let mut all = Vec::new();
    while let Some(&first) = rest.first() {
        let words;
        (words, rest) = rest.split_at_checked(first as usize >> 16)?;
        all.push(instruction(Op::from_u32(first & 0xffff)?, words.get(1..)?)?);
    }
    (header[0] == MAGIC_NUMBER).then_some(all)
}

fn instruction(op: Op, mut words: &[Word]) -> Option<Instruction> {
    let mut take = |present: bool| present.then(|| words.split_off_first().copied())?;
    let has_type = has_result(op) && !op.is_type() && !is_untyped(op);
    let (result_type, result) = (take(has_type), take(has_result(op)));
    let mut operands = Vec::new();
    while !words.is_empty() {
        let next = operand(op, &operands, &mut words)?;
        operands.push(next);
    }
    Some(Instruction {
        op,
        result_type,
        result,
        operands,
    })
}

fn is_untyped(op: Op) -> bool {
    matches!(op, Op::String | Op::ExtInstImport | Op::Label)
}

fn has_result(op: Op) -> bool {
    use Op::*;
    let declares = matches!(
        op,
        Capability | Extension | MemoryModel | EntryPoint | ExecutionMode
    );
    let annotates = matches!(op, Name | MemberName | Line | Decorate | MemberDecorate);
    let acts = matches!(
        op,
        Store | CooperativeMatrixStoreKHR | AtomicStore | ControlBarrier | MemoryBarrier
    );
    let steers = matches!(
        op,
        SelectionMerge
            | LoopMerge
            | Branch
            | BranchConditional
            | Return
            | Unreachable
            | FunctionEnd
    );
    !(declares || annotates || acts || steers)
}

/// Takes the operand that follows `before` from `words`.
fn operand(op: Op, before: &[Operand], words: &mut &[Word]) -> Option<Operand> {
    use Op::*;
    let at = before.len();
    if let (Extension | ExtInstImport | String, 0) | (Name, 1) | (MemberName | EntryPoint, 2) =
        (op, at)
    {
        return text(words);
    }
    let word = *words.split_off_first()?;
    let follows = |decoration: Decoration| {
        let name = format!("{decoration:?}");
        matches!(before.last(), Some(Operand::Keyword(last)) if *last == name)
    };
    match (op, at) {
        (Capability, _) => keyword(spirv::Capability::from_u32(word)),
        (MemoryModel, 0) => keyword(spirv::AddressingModel::from_u32(word)),
        (MemoryModel, _) => keyword(spirv::MemoryModel::from_u32(word)),
        (EntryPoint, 0) => keyword(spirv::ExecutionModel::from_u32(word)),
        (ExecutionMode, 1) => keyword(spirv::ExecutionMode::from_u32(word)),
        (TypePointer | Variable, 0) => keyword(spirv::StorageClass::from_u32(word)),
        (Decorate, 1) | (MemberDecorate, 2) => keyword(Decoration::from_u32(word)),
        (Decorate, 2) if follows(Decoration::BuiltIn) => keyword(spirv::BuiltIn::from_u32(word)),
        (Decorate, 2) if follows(Decoration::FuncParamAttr) => {
            keyword(spirv::FunctionParameterAttribute::from_u32(word))
        }
        (Decorate, 2) if follows(Decoration::FPFastMathMode) => {
            flags(spirv::FPFastMathMode::from_bits(word)?.iter_names())
        }
        (Load, 1) | (Store, 2) | (CooperativeMatrixLoadKHR, 3) | (CooperativeMatrixStoreKHR, 4) => {
            flags(spirv::MemoryAccess::from_bits(word)?.iter_names())
        }
        (CooperativeMatrixMulAddKHR, 3) => {
            flags(spirv::CooperativeMatrixOperands::from_bits(word)?.iter_names())
        }
        (TypeFloat, 1) => keyword(spirv::FPEncoding::from_u32(word)),
        (Function, 0) => flags(spirv::FunctionControl::from_bits(word)?.iter_names()),
        (SelectionMerge, 1) => flags(spirv::SelectionControl::from_bits(word)?.iter_names()),
        (LoopMerge, 2) => flags(spirv::LoopControl::from_bits(word)?.iter_names()),
        (_, 1) if combines_lanes(op) => keyword(spirv::GroupOperation::from_u32(word)),
        (Constant | SpecConstant, _) => {
            let high = words.split_off_first().copied().unwrap_or(0);
            Some(Operand::Number(u64::from(high) << 32 | u64::from(word)))
        }
        (TypeInt | TypeFloat, _)
        | (TypeVector | ExtInst, 1)
        | (ExecutionMode | Decorate | MemberDecorate | MemberName, 1..)
        | (Line | CompositeExtract | Load, 1..)
        | (CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR, 4..)
        | (Store, 3..) => Some(Operand::Number(word.into())),
        _ => Some(Operand::Id(word)),
    }
}

/// Whether `op` is a reduction or a scan.
fn combines_lanes(op: Op) -> bool {
    let within = |first: Op, last: Op| (first as Word..=last as Word).contains(&(op as Word));
    within(Op::GroupIAdd, Op::GroupSMax)
        || within(Op::GroupNonUniformIAdd, Op::GroupNonUniformLogicalXor)
}

fn text(words: &mut &[Word]) -> Option<Operand> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    *words = words.get(bytes.len() / 4 + 1..)?;
    String::from_utf8(bytes).ok().map(Operand::Text)
}

fn keyword(value: Option<impl Debug>) -> Option<Operand> {
    Some(Operand::Keyword(format!("{:?}", value?)))
}

/// Spells `NON_PRIVATE_POINTER` as the specification's `NonPrivatePointer`.
fn flags<T>(set: impl Iterator<Item = (&'static str, T)>) -> Option<Operand> {
    let capitalise = |word: &str| match word {
        "NSZ" | "KHR" => word.to_owned(),
        _ => word[..1].to_owned() + &word[1..].to_lowercase(),
    };
    let spell = |(name, _): (&str, T)| name.split('_').map(capitalise).collect::<String>();
    let names: Vec<String> = set.map(spell).collect();
    Some(Operand::Keyword(match names.is_empty() {
        true => "None".to_owned(),
        false => names.join("|"),
    }))
}
