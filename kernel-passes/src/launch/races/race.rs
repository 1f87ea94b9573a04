//! A race that was proved, and the words for it.

use std::fmt;

use lanefold_ir::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RaceKind {
    /// One item stores to an element that another loads and stores.
    Update,
    /// Two items store different values to an element.
    Overwrite,
    /// One item stores to an element that another only loads.
    InPlace,
}

/// Two items that are sure to race on a buffer. Its `Display` says what to write instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Race {
    pub(super) kind: RaceKind,
    pub(super) buffer: String,
    /// In bytes.
    pub(super) offset: u64,
    /// The global ids of an item that stores, and of the other.
    pub(super) items: [Vec<u64>; 2],
    /// The lines of their accesses.
    pub(super) locations: [Location; 2],
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COMBINE: &str = "To combine the values of many items, use `Atomic` elements, or a \
                               reduction such as `algo::sum` or `algo::map_reduce`";
        let ([writer, other], [here, there]) = (&self.items, self.locations);
        let (verb, advice) = match self.kind {
            RaceKind::Update => ("updates it", COMBINE),
            RaceKind::Overwrite => ("writes another value to it", COMBINE),
            RaceKind::InPlace => ("reads it", "Write the results to a second buffer"),
        };
        write!(
            out,
            "{here}: data race on `{}` at byte {}: item {writer:?} writes the element, and item \
             {other:?} {verb}",
            self.buffer, self.offset
        )?;
        if there != here {
            write!(out, " at {there}")?;
        }
        write!(out, ", in no fixed order. {advice}")
    }
}

impl std::error::Error for Race {}
