//! The table in which a back end keeps its own object for each live block or program.

use std::ops::{Index, IndexMut};

use crate::backend::{MemoryBlock, Program};

/// What names an entry of a [`Slab`].
pub(crate) trait Handle {
    fn index(self) -> usize;
}

impl Handle for MemoryBlock {
    fn index(self) -> usize {
        self.0
    }
}

impl Handle for Program {
    fn index(self) -> usize {
        self.index
    }
}

/// The indices of removed entries are used again.
pub(crate) struct Slab<T> {
    entries: Vec<Option<T>>,
    vacant: Vec<usize>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            vacant: Vec::new(),
        }
    }
}

impl<T> Slab<T> {
    /// Returns the index of the new entry.
    pub fn insert(&mut self, entry: T) -> usize {
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        self.entries[index] = Some(entry);
        index
    }

    pub fn remove(&mut self, handle: impl Handle) -> T {
        let index = handle.index();
        self.vacant.push(index);
        self.entries[index].take().expect("the entry is live")
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().flatten()
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.vacant.clear();
        self.entries.drain(..).flatten()
    }
}

impl<T, H: Handle> Index<H> for Slab<T> {
    type Output = T;

    fn index(&self, handle: H) -> &T {
        self.entries[handle.index()]
            .as_ref()
            .expect("the entry is live")
    }
}

impl<T, H: Handle> IndexMut<H> for Slab<T> {
    fn index_mut(&mut self, handle: H) -> &mut T {
        self.entries[handle.index()]
            .as_mut()
            .expect("the entry is live")
    }
}
