//! Ranges at the edges of what is possible, and those past them.

use lanefold::prelude::*;

use crate::support::*;

#[kernel]
fn visit(out: &mut [u32]) {
    out[global_linear_id()] += 1;
}

#[test]
fn an_empty_range_writes_nothing() {
    #[allow(clippy::reversed_empty_ranges)]
    let ranges = [
        NdRange::new(0),
        NdRange::new(0).group(64),
        NdRange::new(7..3),
        NdRange::new([5, 0]),
        NdRange::new([5, 0]).group([2, 2]),
        NdRange::new([0, 3, 2]),
        NdRange::new([0, 3, 2]).group([1, 3, 2]),
        NdRange::new([usize::MAX, usize::MAX, 0]),
        NdRange::groups([0, 4], [8, 8]),
    ];
    each_device(|device| {
        let mut out = device.upload(&[7u32; 16])?;
        for range in ranges {
            device.launch(range, visit(&mut out))?;
        }
        assert_eq!(out.to_vec()?, [7; 16]);
        Ok(())
    });
}

fn visits_each_once(device: &Device, range: NdRange, items: usize) -> Outcome {
    let mut out = device.zeros::<u32>(items + 100)?;
    device.launch(range, visit(&mut out))?;
    let out = out.to_vec()?;
    let (inside, past) = out.split_at(items);
    assert!(inside == vec![1; items] && past == [0; 100], "{range:?}");
    Ok(())
}

#[test]
fn the_linear_id_counts_no_padding() {
    each_device(|device| {
        visits_each_once(device, NdRange::new([5, 3]).group([4, 2]), 15)?;
        visits_each_once(device, NdRange::groups([2, 3], [4, 2]), 48)
    });
}

#[test]
fn a_grid_past_the_limit_of_an_axis_is_covered_once() {
    each_driver(|device| {
        let items = 65_536 * 64 + 1;
        visits_each_once(device, NdRange::new(items).group(64), items)?;
        visits_each_once(device, NdRange::new([70_000, 1]).group([1, 1]), 70_000)?;
        visits_each_once(device, NdRange::new([300, 300, 1, 1]).group([1; 4]), 90_000)
    });
}

#[test]
fn a_group_may_be_thicker_than_the_hardwares_z() {
    each_device(|device| {
        visits_each_once(device, NdRange::new([200, 2, 3]).group([128, 1, 2]), 1200)
    });
}

#[test]
fn linear_ids_go_past_32_bits() {
    #[kernel]
    fn last(out: &mut [usize]) {
        let id = global_linear_id();
        if id >= global_linear_range() - 1 {
            out[0] = id;
        }
    }

    each_driver(|device| {
        let mut out = device.zeros::<usize>(1)?;
        device.launch([70_000, 70_000], last(&mut out))?;
        assert_eq!(out.to_vec()?, [4_899_999_999]);
        Ok(())
    });
}

#[test]
fn a_range_may_end_at_the_largest_id() {
    each_device(|device| {
        let (first, mut out) = (usize::MAX - 3, device.zeros::<usize>(3)?);
        launch!(device, first..usize::MAX, |i| out[i - first] = i)?;
        assert_eq!(out.to_vec()?, [first, first + 1, first + 2]);
        Ok(())
    });
}

#[test]
fn a_range_that_makes_no_sense_is_refused_with_its_numbers() {
    #[kernel(group = [4, 4])]
    fn fixed(out: &mut [u32]) {
        let [i, j] = global_id();
        out[i + j] = 1;
    }

    let refused: [(NdRange, &[&str]); 8] = [
        (NdRange::new([4, 4]).group(4), &["[4]", "rank 1", "rank 2"]),
        (NdRange::new([4, 4]).group([4, 0]), &["[4, 0]", "no items"]),
        (
            NdRange::new([4, 4]).group([4096, 64]),
            &["[4096, 64]", "262144", "limit"],
        ),
        (
            NdRange::new([4, 4]).group([1 << 40; 2]),
            &["1099511627776", "limit"],
        ),
        (
            NdRange::new([1 << 32, 1 << 32]),
            &["[4294967296, 4294967296]", "overflows"],
        ),
        (
            NdRange::groups(usize::MAX, 2),
            &["18446744073709551615", "[2]", "overflow"],
        ),
        (
            NdRange::new([2; 4]).mapping(Mapping::Direct),
            &["Direct", "rank 4"],
        ),
        (
            NdRange::new([2; 4]).group([2; 4]).mapping(Mapping::Folded),
            &["Folded", "[2, 2, 2, 2]"],
        ),
    ];
    each_device(|device| {
        let mut out = device.zeros::<u32>(64)?;
        for (range, parts) in refused {
            assert_error(device.launch(range, visit(&mut out)), parts);
        }
        assert_error(
            device.launch([4, 4, 4], fixed(&mut out)),
            &["fixed", "rank 2", "rank 3"],
        );
        let other = NdRange::new([4, 4]).group([2, 8]);
        assert_error(device.launch(other, fixed(&mut out)), &["[4, 4]", "[2, 8]"]);
        assert_eq!(out.to_vec()?, [0; 64]);
        Ok(())
    });
}

#[test]
fn a_range_that_needs_too_many_dispatches_is_refused() {
    validated(|| {
        let mut out = open("checker").zeros::<u32>(1)?;
        let plan = Target::vulkan().plan(1 << 60, &visit(&mut out));
        assert_error(plan, &["1152921504606846976", "dispatches", "1048576"]);
        Ok(())
    });
}
