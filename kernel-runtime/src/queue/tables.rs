//! The buffers that hold kernels' long constant tables. Each lasts as long as its device.

use lanefold_ir::Table;
use lanefold_plan::Variant;
use rustc_hash::FxHashMap;

use crate::backend::{BLOCK_ALIGNMENT, DeviceMemory, DevicePointer, DriverError, MemoryBlock};

#[derive(Default)]
pub(super) struct Tables {
    /// Variants and kernels share a table that has the same entries.
    by_content: FxHashMap<Table, MemoryBlock>,
    /// The blocks of each variant's tables, by its id, so that a launch compares no entries.
    by_variant: FxHashMap<u64, Vec<MemoryBlock>>,
    placeholder: Option<MemoryBlock>,
}

impl Tables {
    /// Makes sure that the device has the tables of `variant`.
    pub fn upload(
        &mut self,
        memory: &mut dyn DeviceMemory,
        variant: &Variant,
    ) -> Result<(), DriverError> {
        let tables = &variant.function.tables;
        if tables.is_empty() || self.by_variant.contains_key(&variant.id) {
            return Ok(());
        }
        let blocks = tables.iter().map(|table| self.block(memory, table));
        let blocks = blocks.collect::<Result<_, _>>()?;
        self.by_variant.insert(variant.id, blocks);
        Ok(())
    }

    fn block(
        &mut self,
        memory: &mut dyn DeviceMemory,
        table: &Table,
    ) -> Result<MemoryBlock, DriverError> {
        if let Some(&block) = self.by_content.get(table) {
            return Ok(block);
        }
        let bytes = table.bytes();
        let block = memory.allocate((bytes.len() as u64).next_multiple_of(BLOCK_ALIGNMENT))?;
        (memory.write(DevicePointer::start(block), &bytes)).inspect_err(|_| memory.free(block))?;
        self.by_content.insert(table.clone(), block);
        Ok(block)
    }

    /// An address to pass for a buffer that is `None`, and so is never accessed.
    pub fn placeholder(
        &mut self,
        memory: &mut dyn DeviceMemory,
    ) -> Result<DevicePointer, DriverError> {
        let block = match self.placeholder {
            Some(block) => block,
            None => *self.placeholder.insert(memory.allocate(BLOCK_ALIGNMENT)?),
        };
        Ok(DevicePointer::start(block))
    }

    /// Where a table of a variant lies, once it is uploaded.
    pub fn pointer(&self, variant: &Variant, number: usize) -> DevicePointer {
        DevicePointer::start(self.by_variant[&variant.id][number])
    }

    pub fn forget_variants(&mut self) {
        self.by_variant.clear();
    }
}
