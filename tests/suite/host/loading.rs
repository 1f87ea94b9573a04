//! Which libraries lanefold loads and changes, and its life beside a program's own use of them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

use lanefold::Error;
use lanefold::prelude::*;

use super::process::{cold, drivers, works};
use crate::support::{announce, assert_error, in_child, open};

const APIS: [(&str, &str); 2] = [("opencl", "opencl.so"), ("vulkan", "/libvulkan")];

fn is_loaded(library: &str) -> bool {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    maps.to_lowercase().contains(library)
}

fn of(api: &str) -> impl Iterator<Item = &'static str> {
    drivers().filter(move |selector| selector.starts_with(api))
}

fn has_both_apis() -> bool {
    let has_both = APIS.iter().all(|(api, _)| of(api).count() > 0);
    if !has_both {
        announce("a test of OpenCL beside Vulkan is left out: LANEFOLD_TEST_DEVICES lacks one");
    }
    has_both
}

/// Loads an API's drivers as a program would that does not use lanefold for it.
fn load_directly(api: &str) {
    if api == "opencl" {
        return assert!(!opencl3::platform::get_platforms().unwrap().is_empty());
    }
    // SAFETY: the library is the Vulkan loader, and it and the instance are never dropped.
    unsafe {
        let entry = match env::var_os("LANEFOLD_VULKAN_LOADER") {
            Some(path) => ash::Entry::load_from(path),
            None => ash::Entry::load(),
        };
        let entry = Box::leak(Box::new(entry.unwrap()));
        let instance = entry.create_instance(&Default::default(), None).unwrap();
        assert!(!instance.enumerate_physical_devices().unwrap().is_empty());
    }
}

#[test]
fn only_the_api_that_is_asked_for_is_loaded() {
    for (api, library) in APIS {
        in_child(api, &[], || {
            let loaded = || APIS.map(|(_, library)| is_loaded(library));
            works(&open("checker"))?;
            assert_error(Device::open("checker:3"), &["not loaded"]);
            assert_eq!(loaded(), [false; 2]);
            for selector in of(api) {
                assert_eq!(open(selector).upload(&[5])?.to_vec()?, [5]);
                assert_error(Device::open(&format!("{api}:99")), &["not loaded"]);
                assert_eq!(loaded(), APIS.map(|(_, other)| other == library));
            }
            Ok(())
        });
    }
}

#[test]
fn a_device_works_after_the_program_has_loaded_the_other_api_itself() {
    if !has_both_apis() {
        return;
    }
    for (own, other) in [("vulkan", "opencl"), ("opencl", "vulkan")] {
        let folder = tempfile::tempdir().unwrap();
        in_child(own, &cold(folder.path()), || {
            load_directly(own);
            of(other).try_for_each(|selector| works(&open(selector)))
        });
    }
}

#[test]
fn drivers_that_the_program_has_loaded_work_or_say_why_they_cannot() {
    if !has_both_apis() {
        return;
    }
    for (first, second) in [("vulkan", "opencl"), ("opencl", "vulkan")] {
        in_child(first, &[], || {
            load_directly(first);
            load_directly(second);
            for selector in of(second) {
                match Device::open(selector) {
                    Ok(device) => works(&device)?,
                    Err(error @ Error::Driver { .. }) => {
                        let parts = ["is bound to libLLVM", "the program loaded this driver"];
                        assert_error::<()>(Err(error), &parts);
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            of(first).take(1).try_for_each(|it| works(&open(it)))
        });
    }
}

#[test]
fn no_library_is_changed_until_a_driver_that_clashes_is_opened() {
    static HAS_REBOUND: AtomicBool = AtomicBool::new(false);
    struct Watcher;

    impl log::Log for Watcher {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }

        fn log(&self, record: &log::Record<'_>) {
            HAS_REBOUND.fetch_or(record.target().ends_with("rebind"), Ordering::SeqCst);
        }

        fn flush(&self) {}
    }

    in_child("listed", &[], || {
        log::set_logger(&Watcher).unwrap();
        log::set_max_level(log::LevelFilter::Debug);
        Device::list();
        // Vulkan's drivers are loaded first, so they are bound to no other.
        of("vulkan").try_for_each(|selector| works(&open(selector)))?;
        assert!(!HAS_REBOUND.load(Ordering::SeqCst));
        // A driver is put right once, however often it is opened.
        of("opencl").map(open).for_each(drop);
        HAS_REBOUND.store(false, Ordering::SeqCst);
        drivers().map(open).for_each(drop);
        assert!(!HAS_REBOUND.load(Ordering::SeqCst));
        Ok(())
    });
}
