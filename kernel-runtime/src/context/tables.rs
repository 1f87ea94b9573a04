//! The buffers that hold kernels' long constant tables. Each lasts as long as its device.

use lanefold_ir::Table;
use lanefold_plan::Variant;
use rustc_hash::FxHashMap;

use crate::backend::{BLOCK_ALIGNMENT, DevicePointer, DriverError, MemoryBlock, QueueId};
use crate::schedule::Scheduler;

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
        queue: QueueId,
        scheduler: &mut Scheduler,
        variant: &Variant,
    ) -> Result<(), DriverError> {
        let tables = &variant.function.tables;
        if tables.is_empty() || self.by_variant.contains_key(&variant.id) {
            return Ok(());
        }
        let blocks = tables
            .iter()
            .map(|table| self.block(queue, scheduler, table));
        let blocks = blocks.collect::<Result<_, _>>()?;
        self.by_variant.insert(variant.id, blocks);
        Ok(())
    }

    fn block(
        &mut self,
        queue: QueueId,
        scheduler: &mut Scheduler,
        table: &Table,
    ) -> Result<MemoryBlock, DriverError> {
        if let Some(&block) = self.by_content.get(table) {
            return Ok(block);
        }
        let bytes = table.bytes();
        let block = scheduler.allocate((bytes.len() as u64).next_multiple_of(BLOCK_ALIGNMENT))?;
        // After an error a part of the write may be queued, so the block stays until the device closes.
        scheduler.write(queue, DevicePointer::start(block), &bytes)?;
        self.by_content.insert(table.clone(), block);
        Ok(block)
    }

    /// An address to pass for a buffer that is `None`, and so is never accessed.
    pub fn placeholder(&mut self, scheduler: &mut Scheduler) -> Result<DevicePointer, DriverError> {
        let block = match self.placeholder {
            Some(block) => block,
            None => *self
                .placeholder
                .insert(scheduler.allocate(BLOCK_ALIGNMENT)?),
        };
        Ok(DevicePointer::start(block))
    }

    /// Where a table of a variant lies, once it is uploaded.
    pub fn pointer(&self, variant: &Variant, number: usize) -> DevicePointer {
        DevicePointer::start(self.by_variant[&variant.id][number])
    }

    /// The blocks of a variant's tables, once they are uploaded.
    #[inline]
    pub fn blocks(&self, variant: &Variant) -> &[MemoryBlock] {
        match variant.function.tables.is_empty() {
            true => &[],
            false => &self.by_variant[&variant.id],
        }
    }

    pub fn forget_variants(&mut self) {
        self.by_variant.clear();
    }
}
