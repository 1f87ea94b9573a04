//! Binary search, for many elements at once.

use super::expect_len;
use crate::Result;
use crate::ops::DevicePartialOrd;
use crate::prelude::*;

/// Sets `out[i]` to the number of elements of `sorted`, which ascends, that are less than `x[i]`.
/// That is the first place at which `x[i]` could be inserted. `x` and `out` have one length.
pub fn search_sorted<T: DeviceType + PartialOrd + DevicePartialOrd>(
    sorted: &impl AsSlice<T>,
    x: &impl AsSlice<T>,
    out: &mut impl AsSliceMut<u64>,
) -> Result<()> {
    expect_len(x.len(), out.len())?;
    launch!(x.device(), x.len(), |i| {
        let wanted = x[i];
        out[i] = sorted.partition_point(|element| *element < wanted) as u64;
    })
}
