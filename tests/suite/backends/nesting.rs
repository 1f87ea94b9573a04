//! More branches, one after another or one inside another, than a driver keeps track of.

use lanefold::prelude::*;

use crate::groups::workarounds::has;
use crate::support::*;

#[device]
fn five(mut step: impl FnMut()) {
    step();
    step();
    step();
    step();
    step();
}

/// 125 checks that no proof removes, and perhaps 25 more in a loop.
#[device]
fn chase(table: &[u32], rounds: usize, at: &mut u32) {
    five(|| five(|| five(|| *at = table[*at as usize])));
    for _ in 0..rounds {
        five(|| five(|| *at = table[*at as usize]));
    }
}

/// Whether the items that pass every check end where the host's do, and the last item fails late.
pub fn many_checks_hold(device: &Device) -> anyhow::Result<bool> {
    let host = Vec::from_iter(1..=300u32);
    let mut want = Vec::from_iter((0..15).chain([200]));
    let (table, mut at) = (device.upload(&host)?, device.upload(&want)?);
    launch!(device, 16, |i| chase(table, i % 3, &mut at[i]))?;
    let failure = device.sync().err().map(|error| error.to_string());
    (0..15).for_each(|i| chase(&host, i % 3, &mut want[i]));
    want[15] = 300;
    let says = |text: String| text.contains("the len is 300 but the index is 300");
    let is_marked = at.to_vec().is_err();
    at.clear_failure();
    Ok(failure.is_some_and(says) && is_marked && at.to_vec()? == want)
}

#[test]
fn hundreds_of_checks_follow_one_another() {
    each_device(|device| {
        assert!(many_checks_hold(device)?);
        Ok(())
    });
}

#[device]
fn level(left: &mut [u32; 2], inner: impl Fn(&mut [u32; 2])) {
    if left[0] > 0 {
        *left = [left[0] - 1, left[1] * 3 + left[0]];
        inner(left);
    }
}

#[device]
fn three(left: &mut [u32; 2], inner: impl Fn(&mut [u32; 2])) {
    level(left, |a| level(a, |b| level(b, |c| inner(c))));
}

#[device]
fn nine(left: &mut [u32; 2], inner: impl Fn(&mut [u32; 2])) {
    three(left, |a| three(a, |b| three(b, |c| inner(c))));
}

#[device]
fn many(left: &mut [u32; 2], inner: impl Fn(&mut [u32; 2])) {
    nine(left, |a| nine(a, |b| nine(b, |c| inner(c))));
}

#[device]
fn ninety(left: &mut [u32; 2]) {
    many(left, |a| many(a, |b| many(b, |c| nine(c, |_| {}))));
}

#[test]
fn deep_branches_are_right_or_refused() {
    each_device(|device| {
        let mut want = Vec::from_iter((0..100).map(|n| [n, 0]));
        let mut left = device.upload(&want)?;
        let launched = launch!(device, 100, |i| ninety(&mut left[i]));
        if has(device, "ShallowBranches") {
            assert_error(launched, &["nests branches and loops", "takes 76"]);
        } else {
            launched?;
            want.iter_mut().for_each(ninety);
            assert_eq!(left.to_vec()?, want);
        }
        Ok(())
    });
}
