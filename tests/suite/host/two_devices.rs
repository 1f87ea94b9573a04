//! Copies from one device to another.

use super::kernels::{add, fail};
use crate::support::{assert_error, each_device, open};

#[test]
fn slices_and_views_are_copied_both_ways() {
    each_device(|device| {
        let other = open("checker");
        let mut here = device.upload(&Vec::from_iter(0..12u32))?;
        let mut there = other.zeros::<u32>(12)?;
        device.launch(12, add(100, &mut here))?;
        there.slice_mut(2..5)?.copy_from(&here.slice(7..10)?)?;
        here.fill(1)?;
        assert_eq!(there.slice(..6)?.to_vec()?, [0, 0, 107, 108, 109, 0]);

        let source = there.view([3, 2])?.permuted([1, 0])?;
        here.view_mut([3, 4])?
            .slice([0..2, 1..4])?
            .copy_from(&source)?;
        assert_eq!(here.to_vec()?, [1, 0, 107, 109, 1, 0, 108, 0, 1, 1, 1, 1]);

        here.slice_mut(..0)?.copy_from(&there.slice(..0)?)?;
        assert_error(here.copy_from(&there.slice(1..)?), &["11", "12"]);
        Ok(())
    });
}

#[test]
fn a_failure_follows_the_copy() {
    each_device(|device| {
        let other = open("checker");
        let (mut here, mut there) = (device.zeros::<u32>(4)?, other.upload(&[5u32; 4])?);
        let mut strided = other.zeros::<u32>(8)?;
        fail(device, &mut here)?;
        there.copy_from(&here)?;
        (strided.view_mut([4, 2])?.slice([0..4, 0..1])?).copy_from(&here.view([4, 1])?)?;
        other.launch(4, add(1, &mut there))?;
        assert_error(there.to_vec(), &["store", "300"]);
        assert_error(strided.to_vec(), &["store", "300"]);
        // The launch was the first device's, so only its `sync` tells of it.
        other.sync()?;
        assert_error(device.sync(), &["store", "300"]);

        here.fill(8)?;
        there.copy_from(&here)?;
        assert_eq!(there.to_vec()?, [8; 4]);
        Ok(())
    });
}
