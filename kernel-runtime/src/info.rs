//! What users can learn of a device.

use std::fmt;

use lanefold_ir::target::{Dialect, Feature};
use lanefold_ir::{Element, Scalar};
use lanefold_plan::{Processor, Profile, drivers};

use crate::backend::Adapter;

/// How a device is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Through an OpenCL driver.
    OpenCl,
    /// Through a Vulkan driver.
    Vulkan,
    /// By the built-in interpreter.
    Checker,
    /// By the built-in compiler, on the host's cores.
    Cpu,
}

/// As a selector spells it.
impl fmt::Display for Backend {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::OpenCl => "opencl",
            Self::Vulkan => "vulkan",
            Self::Cpu => "cpu",
            Self::Checker => "checker",
        })
    }
}

/// What runs a device's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU or another accelerator.
    Gpu,
    /// The host's cores, as `cpu` or through a driver.
    Cpu,
    /// The built-in interpreter.
    Checker,
}

/// In lower case.
impl fmt::Display for DeviceKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Checker => "checker",
        })
    }
}

/// A device's name, limits and features.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What to give [`Device::open`](crate::Device::open) for it, such as `opencl:1`.
    pub selector: String,
    /// The device's name.
    pub name: String,
    /// Who made it, as the driver says. Vulkan gives only a number, such as `0x10de`.
    pub vendor: String,
    /// The name of the OpenCL platform or the Vulkan driver.
    pub driver: String,
    /// The driver's version.
    pub driver_version: String,
    /// How it is driven.
    pub backend: Backend,
    /// What runs its kernels.
    pub kind: DeviceKind,
    /// How large buffers and groups may be.
    pub limits: DeviceLimits,
    /// What its kernels can use.
    pub features: DeviceFeatures,
    /// The subgroup width of a kernel that asks for none.
    pub subgroup_size: usize,
    /// The subgroup widths that the driver offers, ascending. Kernels can ask for others too.
    pub subgroup_sizes: Vec<usize>,
    /// Whether lanefold is tested with this driver and version. If not, the first
    /// [`Device::open`](crate::Device::open) tries it for the faults that other drivers have.
    pub tested: bool,
    /// What lanefold does about the driver's faults. For a driver that is not
    /// [`tested`](Self::tested), an open device may have more than [`Device::list`](crate::Device::list) shows.
    pub workarounds: Vec<Workaround>,
    /// Whether the driver vectorises a loop within one item.
    #[doc(hidden)]
    pub __vectorizes_loops: bool,
}

/// How large a device's buffers and groups may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceLimits {
    /// The bytes of all buffers together.
    pub memory_bytes: u64,
    /// The bytes of one buffer.
    pub buffer_bytes: u64,
    /// The bytes of shared memory for one group.
    pub shared_bytes: usize,
    /// The items in one group.
    pub group_items: usize,
    /// Its cores or multiprocessors, if the driver says.
    pub compute_units: Option<usize>,
}

/// What a device's kernels can use. A kernel that needs more is refused when it is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceFeatures {
    /// `f64`.
    pub f64: bool,
    /// `u8` and `i8`, and `bool` in buffers.
    pub int8: bool,
    /// `u16`, `i16`, `f16` and `bf16`.
    pub int16: bool,
    /// Atomics on 64-bit types.
    pub atomic64: bool,
    /// Whether products of `f16` tiles use tensor cores.
    pub f16_tensor_cores: bool,
    /// The same for `bf16`.
    pub bf16_tensor_cores: bool,
    /// The same for `i8` and `u8`.
    pub int8_tensor_cores: bool,
    /// Whether `f32` denormals may be flushed to zero.
    pub flushes_f32_denormals: bool,
    /// Whether `f64` denormals may be flushed to zero.
    pub flushes_f64_denormals: bool,
    /// Whether the driver takes SPIR-V. An OpenCL driver that does not is given OpenCL C.
    pub spirv: bool,
}

/// A change that makes a faulty driver give the right answer.
///
/// It is for people to read: names and reasons may change between versions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workaround {
    /// Its name.
    pub name: String,
    /// The fault.
    pub reason: String,
}

impl DeviceInfo {
    pub(crate) fn of(backend: Backend, selector: String, adapter: &Adapter) -> Self {
        let profile = &adapter.profile;
        let limits = &profile.limits;
        let has = |feature: Feature| profile.features.has(feature);
        let products = lanefold_plan::native_products(profile);
        let multiplies = |element: Element| products.iter().any(|[a, ..]| a.element == element);
        let mut sizes = profile.subgroups.sizes.clone();
        if sizes.is_empty() && profile.subgroups.default_size > 0 {
            sizes.push(profile.subgroups.default_size);
        }
        Self {
            selector,
            name: profile.identity.device.clone(),
            vendor: adapter.vendor.clone(),
            driver: profile.identity.driver.clone(),
            driver_version: profile.identity.version.clone(),
            backend,
            kind: match profile.processor {
                Processor::Cpu => DeviceKind::Cpu,
                Processor::Gpu => DeviceKind::Gpu,
            },
            limits: DeviceLimits {
                memory_bytes: adapter.memory_bytes,
                buffer_bytes: adapter.block_bytes,
                shared_bytes: limits.shared_bytes as usize,
                group_items: limits.group_items as usize,
                compute_units: (limits.compute_units > 0).then_some(limits.compute_units as usize),
            },
            features: DeviceFeatures {
                f64: has(Feature::Float64),
                int8: has(Feature::Int8) && has(Feature::Storage8),
                int16: has(Feature::Int16) && has(Feature::Storage16),
                atomic64: has(Feature::GlobalAtomic64) && has(Feature::SharedAtomic64),
                f16_tensor_cores: multiplies(Element::F16),
                bf16_tensor_cores: multiplies(Element::Bf16),
                int8_tensor_cores: multiplies(Element::Number(Scalar::I8))
                    && multiplies(Element::Number(Scalar::U8)),
                flushes_f32_denormals: !has(Feature::KeepDenormalsF32),
                flushes_f64_denormals: !has(Feature::KeepDenormalsF64),
                spirv: matches!(profile.dialect, Dialect::Vulkan | Dialect::OpenCl),
            },
            subgroup_size: lanefold_plan::default_width(profile) as usize,
            subgroup_sizes: sizes.into_iter().map(|size| size as usize).collect(),
            tested: false,
            workarounds: Vec::new(),
            __vectorizes_loops: false,
        }
        .with_driver_of(profile)
    }

    /// This, with what is known of the driver of `profile`.
    pub(crate) fn with_driver_of(self, profile: &Profile) -> Self {
        let describe = |(name, reason): (drivers::WorkaroundKind, &str)| Workaround {
            name: format!("{name:?}"),
            reason: reason.to_owned(),
        };
        let driver = drivers::of(profile);
        Self {
            tested: drivers::is_tested(profile),
            __vectorizes_loops: driver.prefers_item_loops,
            workarounds: driver.workarounds.into_iter().map(describe).collect(),
            ..self
        }
    }
}

/// The selector and the names, on one line.
impl fmt::Display for DeviceInfo {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend {
            Backend::Checker => out.write_str(&self.selector),
            _ => write!(out, "{} ({}, {})", self.selector, self.name, self.driver),
        }
    }
}
