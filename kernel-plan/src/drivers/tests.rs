//! Drivers, by what they report of themselves, get the rows of their compilers.

use super::WorkaroundKind as W;
use super::*;
use crate::{Identity, Processor};

fn vulkan(driver_id: u32, driver: &str, version: &str) -> Profile {
    Profile {
        identity: Identity {
            driver: driver.into(),
            driver_id: Some(driver_id),
            version: version.into(),
            ..Identity::default()
        },
        ..Profile::vulkan()
    }
}

fn opencl(driver: &str, version: &str, device: &str) -> Profile {
    Profile {
        identity: Identity {
            driver: driver.into(),
            version: version.into(),
            device: device.into(),
            ..Identity::default()
        },
        ..Profile::opencl()
    }
}

fn pocl(version: &str, llvm: &str) -> Profile {
    let mut profile = opencl("Portable Computing Language", version, "cpu-haswell");
    profile.identity.platform_version = format!("OpenCL 3.0 PoCL {version}  Linux, LLVM {llvm}");
    profile
}

fn kinds(profile: &Profile) -> Vec<W> {
    of(profile).workarounds.iter().map(|it| it.0).collect()
}

#[test]
fn a_row_covers_its_versions_only() {
    let needs = |profile: &Profile| kinds(profile).contains(&W::VolatileLoads);
    assert!(needs(&pocl("7.1", "19.1.7")));
    assert!(needs(&pocl("unreadable", "19.1.7")));
    assert!(!needs(&pocl("3.1+debian", "15.0.6")));
    assert_eq!(kinds(&Profile::opencl()), []);
    assert_eq!(kinds(&Profile::vulkan()), []);
}

#[test]
fn a_row_may_cover_one_api_only() {
    let through_vulkan = kinds(&vulkan(4, "NVIDIA", "580.95.05"));
    let through_opencl = kinds(&opencl("NVIDIA CUDA", "580.95.05", "NVIDIA H200"));
    assert!(
        through_vulkan.contains(&W::WidenIntegers) && through_opencl.contains(&W::WidenIntegers)
    );
    assert!(through_vulkan.contains(&W::HideIdioms) && !through_opencl.contains(&W::HideIdioms));
}

#[test]
fn all_of_mesas_drivers_get_the_rows_of_nir() {
    let drivers = [
        vulkan(3, "radv", "Mesa 22.3.6"),
        vulkan(6, "Intel open-source Mesa driver", "Mesa 22.3.6"),
        vulkan(24, "NVK", "22.3.6"),
        vulkan(99, "a later driver", "Mesa 22.3.6"),
        opencl("rusticl", "22.3.6", "AMD Radeon RX 6800 (radeonsi, navi21)"),
    ];
    for profile in drivers {
        let expected = [W::HideChoices, W::HideSignExtensions];
        assert_eq!(kinds(&profile), expected, "{:?}", profile.identity);
    }
    assert!(kinds(&vulkan(3, "radv", "Mesa 25.0.7")).contains(&W::HideChoices));
    assert_eq!(kinds(&vulkan(22, "venus", "Mesa 22.3.6")), []);
}

#[test]
fn the_id_counts_and_not_the_name() {
    assert_eq!(kinds(&vulkan(1, "NVIDIA llvmpipe", "1.0")), []);
}

#[test]
fn rusticl_over_llvmpipe_gets_what_lavapipe_gets() {
    let rusticl = opencl("rusticl", "25.0.7-2", "llvmpipe (LLVM 19.1.7, 256 bits)");
    let lavapipe = vulkan(13, "llvmpipe", "Mesa 25.0.7-2 (LLVM 19.1.7)");
    let mut shared = kinds(&lavapipe);
    shared.retain(|&kind| kind != W::FenceSharedAtomics);
    assert_eq!(kinds(&rusticl), shared);
    assert!(kinds(&rusticl).contains(&W::HideZeros));
    assert_eq!(of(&rusticl).max_nesting, Some(MAX_NESTING));
    assert!(of(&rusticl).aliases.is_empty());
}

#[test]
fn the_rows_of_llvm_go_by_its_own_version() {
    let has = |llvm: &str| {
        let kinds = kinds(&pocl("6.0", llvm));
        [W::HideComparisons, W::HideBounds].map(|kind| kinds.contains(&kind))
    };
    assert_eq!(has("15.0.6"), [true, false]);
    assert_eq!(has("18.1.8"), [true, false]);
    assert_eq!(has("19.1.7"), [false, true]);
    let amd = opencl("AMD Accelerated Parallel Processing", "3635.0", "gfx1100");
    assert_eq!(kinds(&amd), [W::HideBounds]);
}

#[test]
fn a_row_has_a_limit_if_it_limits_private_arrays() {
    for row in TABLE {
        let limits = |entry: &&(W, &str)| matches!(entry.0, W::SmallStack | W::SmallLocals);
        let count = row.workarounds.iter().filter(limits).count();
        assert_eq!(
            count,
            usize::from(row.private_bytes > 0),
            "{:?}",
            row.family
        );
    }
}

#[test]
fn one_workaround_can_be_left_out() {
    let driver = look_up(&pocl("7.1", "19.1.7"), |kind| kind != W::SmallStack);
    assert_eq!(driver.stack_bytes, None);
    assert!(driver.workarounds.iter().any(|it| it.0 == W::VolatileLoads));
}

#[test]
fn only_the_versions_that_were_run_are_tested() {
    let on = |processor, profile| {
        is_tested(&Profile {
            processor,
            ..profile
        })
    };
    let (cpu, gpu) = (Processor::Cpu, Processor::Gpu);
    assert!(on(cpu, pocl("3.1+debian", "15.0.6")) && on(cpu, pocl("7.1", "19.1.7")));
    assert!(!on(cpu, pocl("7.2", "19.1.7")) && !on(cpu, pocl("unreadable", "19.1.7")));
    assert!(!on(gpu, pocl("7.1", "19.1.7")));
    assert!(on(cpu, vulkan(13, "llvmpipe", "Mesa 22.3.6 (LLVM 15.0.6)")));
    assert!(!on(cpu, vulkan(13, "llvmpipe", "Mesa 25.0.7")));
    assert!(!on(cpu, opencl("rusticl", "22.3.6", "llvmpipe")));
    assert!(!on(gpu, vulkan(3, "radv", "Mesa 22.3.6")));
    assert!(on(gpu, vulkan(4, "NVIDIA", "580.95.05")));
    assert!(on(gpu, opencl("NVIDIA CUDA", "580.95.05", "NVIDIA H200")));
    assert!(!on(gpu, vulkan(4, "NVIDIA", "590.44.01")));
}

#[test]
fn findings_add_to_the_rows_and_repeat_none() {
    let mut profile = vulkan(3, "radv", "Mesa 22.3.6");
    let shown = [
        W::HideChoices,
        W::ScalarLoops,
        W::ScalarLoops,
        W::GuardLoops,
    ];
    profile.findings.shown = shown.map(|kind| (kind, "a fault")).into();
    let expected = [
        W::HideChoices,
        W::HideSignExtensions,
        W::ScalarLoops,
        W::GuardLoops,
        W::IdleExits,
    ];
    assert_eq!(kinds(&profile), expected);
    assert!(of(&profile).crashes_on_calls_in_loops);
}
