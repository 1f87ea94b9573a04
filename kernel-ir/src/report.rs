//! How a device reports a failed check or a printed line, and how the host reads it.
//!
//! Both are little-endian 8-byte words in global memory. An argument is one word: its bits,
//! zero-extended.
//!
//! | Memory | First word | Then |
//! |---|---|---|
//! | failure record | 0, or the site plus 1 in the low half | the item's global linear id; the arguments |
//! | print buffer | words claimed in the low half, lines dropped in the high | for each line: the site plus 1 in the low half and the number of arguments in the high; the arguments |
//!
//! Site ids belong to one kernel, so a print buffer holds the lines of one kernel.

use crate::SiteId;

/// The size of a failure record. Only its first four bytes need to start as zero.
pub const FAILURE_BYTES: usize = 512;

/// The size of a print buffer, which starts zeroed.
pub const PRINT_BYTES: usize = 1 << 20;

/// The most scalars that a panic's message can show.
pub const MAX_ARGS: usize = FAILURE_BYTES / 8 - 2;

/// A check that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Which check.
    pub site: SiteId,
    /// The global linear id of an item that failed it.
    pub item: u64,
    /// The site's arguments, and after them whatever else the record held.
    pub args: Vec<u64>,
}

/// Reads a failure record.
pub fn decode_failure(record: &[u8]) -> Option<Failure> {
    let mut words = words(record);
    Some(Failure {
        site: SiteId((words.next()? as u32).checked_sub(1)?),
        item: words.next()?,
        args: words.collect(),
    })
}

/// What a print buffer holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prints {
    /// The site and the arguments of each line.
    pub lines: Vec<(SiteId, Vec<u64>)>,
    /// How many lines did not fit.
    pub dropped: u32,
}

/// Reads a print buffer.
pub fn decode_prints(buffer: &[u8]) -> Prints {
    let mut words = words(buffer);
    let mut prints = Prints {
        lines: Vec::new(),
        dropped: (words.next().unwrap_or(0) >> 32) as u32,
    };
    while let Some(head) = words.next().filter(|&head| head as u32 != 0) {
        let args: Vec<u64> = words.by_ref().take((head >> 32) as usize).collect();
        prints.lines.push((SiteId(head as u32 - 1), args));
    }
    prints
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes
        .as_chunks::<8>()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word))
}
