//! Divides a length into passes that fit a device's shared memory, and each pass into stages.

use super::super::{GROUP, cooperates};
use crate::prelude::*;

/// The most stages of a pass.
pub(super) const STAGES: usize = 5;

const PRIMES: [usize; 4] = [7, 5, 3, 2];

/// The bytes that neighbouring lines should give a GPU to access together, at the least.
const SEGMENT_BYTES: usize = 64;

/// How a group transforms some lines of one length in shared memory.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Pass {
    /// The radix of each stage. Those past the last stage are 1.
    pub radices: [usize; STAGES],
    pub stages: usize,
    /// The lines of a group.
    pub lines: usize,
    /// The items that share a line.
    pub items: usize,
    /// Whether neighbouring items have neighbouring lines, and not parts of one.
    pub across_lines: bool,
    /// Whether an item copies its line in and out in order, apart from the stages. The elements of a
    /// butterfly lie far apart, which defeats a CPU's prefetcher and crowds one set of its cache.
    pub streams: bool,
}

#[device]
impl Pass {
    pub fn len(self) -> usize {
        self.radices.iter().product()
    }

    /// The butterflies of a line in `stage`.
    pub fn rows(self, stage: usize) -> usize {
        self.len() / self.radices[stage]
    }

    /// The shapes of the tables of twiddle factors: one for each stage but the last, and then one to follow
    /// passes whose lengths have the product `done`.
    pub fn tables(self, done: usize) -> [[usize; 2]; STAGES] {
        std::array::from_fn(|stage| match stage {
            _ if stage + 1 < self.stages => [self.radices[stage], self.remaining(stage)],
            _ if stage + 1 == STAGES && done > 1 => [self.len(), done],
            _ => [0, 1],
        })
    }

    /// The length of the transforms that remain after `stage`.
    pub fn remaining(self, stage: usize) -> usize {
        self.radices[stage + 1..].iter().product()
    }

    /// A line in shared memory is an array with an axis for each stage. These are the strides, which are
    /// odd to avoid bank conflicts, and the room for all of it.
    pub fn padded(self) -> ([usize; STAGES], usize) {
        let (mut strides, mut room) = ([0; STAGES], 1);
        for stage in (0..STAGES).rev() {
            strides[stage] = room | 1;
            room = strides[stage] * self.radices[stage];
        }
        (strides, room | 1)
    }
}

/// The prime factors of `n` that are at most 7, from the greatest.
fn small_factors(mut n: usize) -> Vec<usize> {
    let mut factors = Vec::new();
    for prime in PRIMES {
        while n.is_multiple_of(prime) {
            factors.push(prime);
            n /= prime;
        }
    }
    factors
}

/// Whether `len`, which is not 0, has no prime factor above 7.
pub(super) fn is_smooth(len: usize) -> bool {
    small_factors(len).iter().product::<usize>() == len
}

/// The fewest passes for a smooth length. `is_contiguous` says that a line's elements are closer to
/// each other than to another line's.
pub(super) fn passes(
    device: &Device,
    len: usize,
    element_bytes: usize,
    is_contiguous: bool,
) -> Vec<Pass> {
    let factors = small_factors(len);
    let divided = |count: usize| {
        let mut lens = vec![1; count];
        for factor in &factors {
            *lens.iter_mut().min().expect("there is a pass") *= factor;
        }
        let is_whole_line = is_contiguous && count == 1;
        let fit = |&len: &usize| fitted(device, len, element_bytes, is_whole_line);
        lens.iter().map(fit).collect::<Option<Vec<Pass>>>()
    };
    (1..).find_map(divided).expect("a pass of one prime fits")
}

/// The pass of this length, unless it needs too much shared memory or too many stages.
fn fitted(device: &Device, len: usize, element_bytes: usize, is_contiguous: bool) -> Option<Pass> {
    let (limits, is_gpu) = (device.info().limits, cooperates(device, 0));
    let widest: usize = if is_gpu && element_bytes <= 8 { 16 } else { 8 };
    let mut radices = small_factors(len >> len.trailing_zeros());
    let (twos, stages) = (
        len.trailing_zeros(),
        len.trailing_zeros().div_ceil(widest.ilog2()),
    );
    radices.extend((0..stages).map(|stage| 1 << ((twos + stage) / stages)));
    // The last radix is padded by one element, so the greatest wastes the least.
    radices.sort_unstable();
    let mut pass = Pass {
        radices: [1; STAGES],
        stages: radices.len(),
        lines: 1,
        items: 1,
        across_lines: !(is_gpu && is_contiguous),
        streams: !is_gpu && radices.len() > 1,
    };
    (pass.radices.get_mut(..radices.len())?).copy_from_slice(&radices);

    let room = (limits.shared_bytes / (pass.padded().1 * element_bytes)).checked_ilog2()?;
    let (least, wanted) = if is_gpu {
        let least = if is_contiguous {
            1
        } else {
            SEGMENT_BYTES / element_bytes
        };
        pass.items = (len / radices.last()?).min(GROUP / least);
        (least, 1 << (GROUP / pass.items).ilog2())
    } else {
        // A CPU has a line in each lane of a vector, and a driver's vectors are wider than those of `cpu`.
        let lanes = if device.info().backend == Backend::Cpu {
            8
        } else {
            16
        };
        (limits.group_items.min(4), limits.group_items.min(lanes))
    };
    pass.lines = wanted.min(1 << room);
    (pass.lines >= least).then_some(pass)
}
