//! A caching allocator: keeps freed blocks for the next buffer of their size class.
//!
//! The ledger orders the commands on a block, so it can be handed out again while launches that use
//! it are still queued. Only giving one back to the driver has to wait.

use rustc_hash::FxHashMap;

use crate::backend::{BLOCK_ALIGNMENT, MemoryBlock};

/// The most blocks that are kept.
const MAX_BLOCKS: usize = 4096;
/// How many of the blocks that were freed last are looked at for one that suits.
const CANDIDATES: usize = 16;
/// Sizes are never rounded up by more than this.
const COARSEST_STEP: u64 = 2 << 20;

#[derive(Default)]
pub(super) struct Pool {
    by_size: FxHashMap<u64, Vec<MemoryBlock>>,
    blocks: usize,
    bytes: u64,
    /// The most bytes that are kept.
    limit: u64,
}

impl Pool {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    /// Rounds `bytes` up to its size class, so that similar requests share blocks. There are four
    /// classes for each power of two.
    pub fn size_for(bytes: u64) -> u64 {
        let bytes = bytes.max(1);
        let step = (1_u64 << bytes.ilog2()) / 4;
        bytes.next_multiple_of(step.clamp(BLOCK_ALIGNMENT, COARSEST_STEP))
    }

    /// How many bytes it holds.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// How many blocks it holds of one size.
    pub fn count(&self, size: u64) -> usize {
        self.by_size.get(&size).map_or(0, Vec::len)
    }

    /// The block that was freed last among those that suit.
    pub fn take(&mut self, size: u64, suits: impl Fn(MemoryBlock) -> bool) -> Option<MemoryBlock> {
        let blocks = self.by_size.get(&size)?;
        let mut candidates = (0..blocks.len()).rev().take(CANDIDATES);
        let index = candidates.find(|&index| suits(blocks[index]))?;
        self.take_at(size, index)
    }

    /// The block that was freed first.
    pub fn take_oldest(&mut self, size: u64) -> Option<MemoryBlock> {
        self.take_at(size, 0)
    }

    fn take_at(&mut self, size: u64, index: usize) -> Option<MemoryBlock> {
        let blocks = self.by_size.get_mut(&size).filter(|it| index < it.len())?;
        let block = blocks.remove(index);
        self.blocks -= 1;
        self.bytes -= size;
        Some(block)
    }

    /// Keeps a block if it can, and returns the blocks to free. A full pool is emptied, since
    /// the sizes that filled it are the ones that nobody asked for again.
    pub fn put(&mut self, block: MemoryBlock, size: u64) -> Vec<MemoryBlock> {
        if size > self.limit {
            return vec![block];
        }
        let full = self.blocks == MAX_BLOCKS || self.bytes + size > self.limit;
        let evicted = if full { self.clear() } else { Vec::new() };
        self.by_size.entry(size).or_default().push(block);
        self.blocks += 1;
        self.bytes += size;
        evicted
    }

    /// Empties the pool, and returns the blocks to free.
    pub fn clear(&mut self) -> Vec<MemoryBlock> {
        let old = std::mem::replace(self, Self::new(self.limit));
        old.by_size.into_values().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_aligned_and_waste_little() {
        for bytes in [0, 1, 256, 257, 5000, (1 << 20) + 1, (5 << 30) + 3] {
            let size = Pool::size_for(bytes);
            assert!(size >= bytes && size > 0 && size.is_multiple_of(BLOCK_ALIGNMENT));
            assert!(size - bytes <= (bytes / 4).clamp(BLOCK_ALIGNMENT, COARSEST_STEP));
        }
    }

    #[test]
    fn a_block_is_reused_once_and_the_limit_holds() {
        let mut pool = Pool::new(1024);
        assert_eq!(pool.put(MemoryBlock(1), 512), []);
        assert_eq!(pool.take(256, |_| true), None);
        assert_eq!(pool.take(512, |_| false), None);
        assert_eq!(pool.take(512, |_| true), Some(MemoryBlock(1)));
        assert_eq!(pool.take(512, |_| true), None);
        assert_eq!(pool.put(MemoryBlock(2), 2048), [MemoryBlock(2)]);
        assert_eq!(pool.put(MemoryBlock(3), 768), []);
        assert_eq!(pool.put(MemoryBlock(4), 512), [MemoryBlock(3)]);
        assert_eq!(pool.bytes(), 512);
    }
}
