//! Local and global ids, on the host and in kernels.

use lanefold::prelude::*;

/// Converts between the indices of a rank's arrays and the global ids of cells, which count from 0 and
/// leave the halo out. A kernel can take or capture it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
pub struct Ids<const N: usize> {
    /// The global id of the rank's first cell, and of the one after its last.
    pub(crate) start: [usize; N],
    pub(crate) end: [usize; N],
    pub(crate) halo: usize,
}

#[device]
impl<const N: usize> Ids<N> {
    /// The global id of a cell of the rank's interior.
    pub fn global(&self, local: [usize; N]) -> [usize; N] {
        std::array::from_fn(|axis| local[axis] - self.halo + self.start[axis])
    }

    /// The index of a cell in the rank's arrays, if it is the rank's own.
    pub fn local(&self, global: [usize; N]) -> Option<[usize; N]> {
        if (0..N).any(|axis| global[axis] < self.start[axis] || global[axis] >= self.end[axis]) {
            return None;
        }
        Some(std::array::from_fn(|axis| {
            global[axis] - self.start[axis] + self.halo
        }))
    }
}
