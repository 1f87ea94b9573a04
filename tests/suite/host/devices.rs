//! Listing and choosing devices.

use lanefold::prelude::*;

use crate::support::{assert_error, each_device, open, selectors};

#[test]
fn a_device_is_listed_and_opens_by_index_and_by_name_in_any_case() {
    each_device(|device| {
        let info = device.info();
        assert_eq!(open(&info.selector).info(), info);
        assert!(info.limits.buffer_bytes >= 1 << 27 && info.limits.group_items >= 64);
        assert!(Device::list().contains(info) || info.selector.contains(':'));
        if matches!(info.backend, Backend::OpenCl | Backend::Vulkan) {
            assert!(Device::list().contains(info));
            let by_driver = open(&format!("{}:{}", info.backend, info.driver).to_uppercase());
            assert_eq!(by_driver.info().driver, info.driver);
            let by_name = open(&format!("{}:{}", info.backend, &info.name[1..]));
            assert!(by_name.info().name.contains(&info.name[1..]));
            assert_eq!(open(&info.backend.to_string()).info().backend, info.backend);
        }
        Ok(())
    });
}

#[test]
fn checker_opens_at_any_width() {
    for width in [1, 4, 32, 64] {
        assert_eq!(
            open(&format!("Checker:{width}")).info().subgroup_sizes,
            [width]
        );
    }
    assert_eq!(Device::list().last(), Some(open("checker").info()));
}

#[test]
fn a_selector_that_matches_nothing_lists_what_there_is() {
    let present: Vec<String> = selectors()
        .map(|it| open(it).info().selector.clone())
        .collect();
    for selector in [
        "",
        "cuda",
        "opencl:99",
        "vulkan:no such",
        "checker:3",
        "checker:128",
    ] {
        let text = assert_error(
            Device::open(selector),
            &[&format!("`{selector}`"), "checker"],
        );
        let mut drivers = present.iter().filter(|it| !it.starts_with("checker"));
        assert!(drivers.all(|it| text.contains(it)), "{text}");
    }
}
