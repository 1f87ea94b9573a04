//! Tells which compilers a driver is built from. Drivers that share a compiler share its faults.

use lanefold_ir::target::Api;

use crate::{Processor, Profile};

/// Major and minor.
pub(super) type Version = (u32, u32);

/// What a version that cannot be read counts as.
const NEWEST: Version = (u32::MAX - 1, 0);

/// The `VkDriverId` of NVIDIA's own driver.
const NVIDIA: u32 = 4;
/// The `VkDriverId` of lavapipe.
const LAVAPIPE: u32 = 13;
/// The `VkDriverId` of Venus, which is Mesa's but hands each module to the driver of another machine.
const VENUS: u32 = 22;
/// The `VkDriverId`s of RADV, ANV, lavapipe, Turnip, V3DV, PanVK, Dozen, NVK, PowerVR's open driver
/// and Honeykrisp.
const MESA: [u32; 10] = [3, 6, LAVAPIPE, 18, 19, 20, 23, 24, 25, 26];

/// A compiler, or a part of one. A driver may be built from several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    /// Mesa's optimiser, in all of its Vulkan drivers and in rusticl. Its version is Mesa's.
    Nir,
    /// Mesa's code generator for CPUs, in lavapipe and in rusticl over llvmpipe. Its version is
    /// Mesa's.
    Gallivm,
    /// LLVM's whole optimiser, in the OpenCL drivers of PoCL, Intel and AMD. Its version is LLVM's.
    /// Mesa runs too little of it to count, and NVIDIA's fork is a family of its own.
    Llvm,
    /// PoCL's library, and its passes that make loops of a group.
    Pocl,
    /// The vectoriser of Intel's CPU runtime.
    IntelCpu,
    /// NVIDIA's own compilers. Their version is the driver's.
    Nvidia,
    /// lanefold's own, which the `cpu` device uses.
    Host,
}

impl Family {
    /// The version of this compiler in the device's driver, if the driver has it.
    pub fn version_in(self, profile: &Profile) -> Option<Version> {
        let identity = &profile.identity;
        let opencl = profile.dialect.capabilities().api == Api::OpenCl;
        let named = |word: &str| opencl && identity.driver.to_lowercase().contains(word);
        let pocl = named("portable computing language");
        let intel = named("intel") && named("opencl");
        let is_in = match (self, identity.driver_id) {
            // A driver that is newer than the list still names Mesa in its version.
            (Self::Nir, Some(id)) => {
                MESA.contains(&id) || (id != VENUS && identity.version.starts_with("Mesa "))
            }
            (Self::Nir, None) => named("rusticl"),
            (Self::Gallivm, Some(id)) => id == LAVAPIPE,
            (Self::Gallivm, None) => named("rusticl") && identity.device.contains("llvmpipe"),
            (Self::Llvm, _) => pocl || intel || named("amd accelerated parallel processing"),
            (Self::Pocl, _) => pocl,
            (Self::IntelCpu, _) => intel && profile.processor == Processor::Cpu,
            (Self::Host, _) => profile.dialect.capabilities().api == Api::Host,
            (Self::Nvidia, Some(id)) => id == NVIDIA,
            (Self::Nvidia, None) => identity.driver.to_lowercase().contains("nvidia"),
        };
        let text = match self {
            Self::Llvm => (identity.platform_version.split_once("LLVM ")).map_or("", |it| it.1),
            _ => &identity.version,
        };
        is_in.then(|| version(text))
    }
}

/// The first `major.minor` in `text`.
fn version(text: &str) -> Version {
    let mut words = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    let parse = |word: &str| {
        let mut numbers = word.split('.').map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    words.find_map(parse).unwrap_or(NEWEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_in_what_drivers_say() {
        assert_eq!(version("3.1+debian"), (3, 1));
        assert_eq!(version("Mesa 22.3.6 (LLVM 15.0.6)"), (22, 3));
        assert_eq!(version("580.95.05"), (580, 95));
        assert_eq!(version("unreadable"), NEWEST);
    }
}
