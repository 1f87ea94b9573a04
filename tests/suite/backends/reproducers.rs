//! A driver that lanefold was not tested with is tried for the faults of those that it was.

use lanefold::prelude::*;
use lanefold_runtime::hooks::{self, Verdict};

use super::workarounds::{NEEDS_AVX512, has_intels_avx512};
use super::{arrays, floats, integers, loops, vectorised};
use crate::groups::barriers;
use crate::groups::workarounds::has;
use crate::support::*;

fn names(info: &DeviceInfo) -> Vec<&str> {
    info.workarounds.iter().map(|it| &*it.name).collect()
}

/// What the table alone says of `device`.
fn listed(device: &Device) -> DeviceInfo {
    let is_it = |info: &DeviceInfo| info.selector == device.info().selector;
    Device::list().into_iter().find(is_it).unwrap()
}

/// It also prints what each reproducer shows on each driver of the run.
#[test]
fn reproducers_find_the_faults_that_the_table_knows() {
    for selector in compilers() {
        let child = in_child(selector, &[("LANEFOLD_CACHE", "off")], || {
            hooks::pass_drivers_off_as_untested();
            let device = open(selector);
            let (table, mut missed) = (listed(&device), Vec::new());
            assert!(!device.info().tested);
            assert!((1..=5).contains(&hooks::reproducer_modules()));
            for name in hooks::reproducible_workarounds() {
                let found = device.info().workarounds.iter().find(|it| it.name == name);
                // One that is there only for another's sake was not found by its own reproducer.
                let found = found.filter(|it| !it.reason.ends_with("needs it"));
                match (names(&table).contains(&&*name), found) {
                    (true, Some(it)) => println!("{selector}: {name} is found: {}", it.reason),
                    (false, Some(it)) => println!("{selector}: {name} is extra: {}", it.reason),
                    (false, None) => {}
                    // The rows of a family may hold more than an untested member needs.
                    (true, None) if !table.tested => println!("{selector}: {name} is not seen"),
                    (true, None) if NEEDS_AVX512.contains(&&*name) && !has_intels_avx512() => {
                        println!("{selector}: {name} shows only with Intel's AVX-512");
                    }
                    (true, None) => {
                        let alone = hooks::reproduce_unaided(&device, &name)?;
                        println!("{selector}: {name} is MISSED; in a kernel of its own: {alone:?}");
                        missed.push(name);
                    }
                }
            }
            assert_eq!(missed, [""; 0]);
            // What has no reproducer still goes by family.
            assert_eq!(
                has(&device, "SmallLocals"),
                names(&table).contains(&"SmallLocals")
            );
            if table.tested {
                kernels_are_right(&device)?;
            }
            Ok(())
        });
        let printed = child.map_or(Vec::new(), |output| output.stdout);
        for line in String::from_utf8_lossy(&printed).lines() {
            if let Some(start) = line.find(&format!("{selector}: ")) {
                announce(&line[start..]);
            }
        }
    }
}

/// Some of the kernels that show the workarounds to be needed.
fn kernels_are_right(device: &Device) -> Outcome {
    assert_eq!(floats::faults(device)?, [""; 0]);
    assert!(integers::negations_wrap(device)? && integers::widened_integers_compare(device)?);
    assert!(loops::loads_leave_loops(device)? && loops::long_loops_are_right_or_fail(device)?);
    assert_eq!(loops::choices_are_kept(device)?, [true; 3]);
    assert_eq!(vectorised::multiples_of_ids_differ(device)?, [true; 2]);
    assert!(vectorised::floats_are_folded_in_order(device)? && barriers::reverses(device)?);
    assert!(arrays::fills_are_kept(device)?);
    Ok(())
}

#[test]
fn the_outcome_is_kept_for_the_process_and_on_disk() {
    // No back end has a part in this.
    for selector in compilers().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let cache = ("LANEFOLD_CACHE", folder.path().to_str().unwrap());
        // The outcome must not depend on which optimisations are on, since later runs share it.
        let runs = [("first", "all"), ("second", "")].map(|(run, disabled)| {
            let variables = [cache, ("LANEFOLD_DISABLE", disabled)];
            let child = in_child(&format!("{selector} {run}"), &variables, || {
                hooks::pass_drivers_off_as_untested();
                let device = open(selector);
                let modules = hooks::reproducer_modules();
                assert_eq!(modules > 0, run == "first");
                assert_eq!(hooks::variants_compiled(&device), 0);
                // Without the disk's entry, only the process's memory can spare a second run.
                if run == "second" {
                    std::fs::remove_dir_all(std::env::var("LANEFOLD_CACHE")?)?;
                }
                assert_eq!(open(selector).info(), device.info());
                assert_eq!(hooks::reproducer_modules(), modules);
                eprintln!("workarounds: {:?}", device.info().workarounds);
                Ok(())
            })?;
            let said = String::from_utf8_lossy(&child.stderr).into_owned();
            let line = said.lines().find(|line| line.starts_with("workarounds: "));
            Some(line.unwrap().to_owned())
        });
        assert_eq!(runs[0], runs[1]);
    }
}

#[test]
fn only_opening_an_untested_driver_runs_reproducers() {
    for selector in selectors() {
        in_child(selector, &[("LANEFOLD_CACHE", "off")], || {
            let checker = open("checker");
            assert!(!Device::list().is_empty());
            assert_eq!(
                hooks::reproduce(&checker, "HideZeros")?,
                [] as [(_, Verdict); 0]
            );
            assert_eq!(hooks::reproducer_modules(), 0);
            let tested = open(selector).info().tested;
            assert_eq!(hooks::reproducer_modules() == 0, tested);
            Ok(())
        });
    }
}
