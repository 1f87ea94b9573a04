//! Reads the little of a SPIR-V module that says which devices can take it.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

const MAGIC_NUMBER: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
/// The word of the header that is greater than every id.
const BOUND: usize = 3;

const OP_EXTENSION: u32 = 10;
const OP_EXT_INST_IMPORT: u32 = 11;
const OP_EXT_INST: u32 = 12;
const OP_MEMORY_MODEL: u32 = 14;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_FMA: u32 = 4427;

const CAPABILITY_KERNEL: u32 = 6;
const CAPABILITY_FMA: u32 = 6030;
pub const CAPABILITY_FLOAT32_ADD: u32 = 6033;
pub const CAPABILITY_FLOAT64_ADD: u32 = 6034;
pub const MODE_LOCAL_SIZE: u32 = 17;
pub const MODE_SUBGROUP_SIZE: u32 = 35;
const MODE_MAXIMALLY_RECONVERGES: u32 = 6023;
const GLSL_FMA: u32 = 50;

pub struct Module {
    header: [u32; HEADER_WORDS],
    /// The opcode and the operands of each.
    instructions: Vec<(u32, Vec<u32>)>,
}

/// A literal string.
fn text(text: &str) -> Vec<u32> {
    let padded = [text.as_bytes(), &[0; 4]].concat();
    (padded
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| u32::from_le_bytes(bytes)))
    .collect()
}

impl Module {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word));
        Self::parse(&Vec::from_iter(words))
            .with_context(|| format!("{} is not a SPIR-V module", path.display()))
    }

    fn parse(words: &[u32]) -> Result<Self> {
        let (&header, mut rest) = words.split_first_chunk().context("it is too short")?;
        ensure!(header[0] == MAGIC_NUMBER, "its first word is wrong");
        let mut instructions = Vec::new();
        while let Some(&first) = rest.first() {
            let len = (first >> 16) as usize;
            let operands = rest.get(1..len).context("an instruction is cut short")?;
            instructions.push((first & 0xffff, operands.to_vec()));
            rest = &rest[len..];
        }
        Ok(Self {
            header,
            instructions,
        })
    }

    pub fn words(&self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for (op, operands) in &self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | op);
            words.extend(operands);
        }
        words
    }

    pub fn declares(&self, capability: u32) -> bool {
        self.instructions
            .contains(&(OP_CAPABILITY, vec![capability]))
    }

    pub fn is_for_opencl(&self) -> bool {
        self.declares(CAPABILITY_KERNEL)
    }

    /// The operands of an execution mode, if the module has it.
    pub fn mode(&self, wanted: u32) -> Option<&[u32]> {
        (self.instructions.iter()).find_map(|(op, operands)| match (*op, &operands[..]) {
            (OP_EXECUTION_MODE, [_, mode, rest @ ..]) if *mode == wanted => Some(rest),
            _ => None,
        })
    }

    /// Stops asking for maximal reconvergence, for a driver that is older than that.
    pub fn remove_reconvergence(&mut self) {
        let name = text("SPV_KHR_maximal_reconvergence");
        self.instructions.retain(|(op, operands)| match *op {
            OP_EXTENSION => *operands != name,
            OP_EXECUTION_MODE => operands.get(1) != Some(&MODE_MAXIMALLY_RECONVERGES),
            _ => true,
        });
    }

    /// Puts GLSL's multiply-add in place of `OpFmaKHR`, for a driver that is older than that.
    pub fn replace_fma(&mut self) {
        if !self.declares(CAPABILITY_FMA) {
            return;
        }
        let set = self.header[BOUND];
        self.header[BOUND] += 1;
        for (op, mut operands) in std::mem::take(&mut self.instructions) {
            match op {
                OP_CAPABILITY if operands == [CAPABILITY_FMA] => {}
                OP_EXTENSION if operands == text("SPV_KHR_fma") => {}
                OP_MEMORY_MODEL => {
                    let import = [vec![set], text("GLSL.std.450")].concat();
                    (self.instructions).extend([(OP_EXT_INST_IMPORT, import), (op, operands)]);
                }
                OP_FMA => {
                    operands.splice(2..2, [set, GLSL_FMA]);
                    self.instructions.push((OP_EXT_INST, operands));
                }
                _ => self.instructions.push((op, operands)),
            }
        }
    }
}
