//! All that the planner knows of a device. The runtime fills it from the driver's answers.

use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_ir::{Element, Scalar, TileType};
use lanefold_passes::tiles::NativeProduct;

use crate::drivers::Findings;

/// What runs a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Processor {
    /// The host's own cores.
    Cpu,
    /// A GPU or another accelerator.
    Gpu,
}

/// Who made the driver. Only the driver table reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// `CL_PLATFORM_NAME`, or Vulkan's `driverName`.
    pub driver: String,
    /// Vulkan's `driverID`. OpenCL has none.
    pub driver_id: Option<u32>,
    /// `CL_DRIVER_VERSION`, or Vulkan's `driverInfo`.
    pub version: String,
    /// `CL_PLATFORM_VERSION`, which may hold LLVM's version, or Vulkan's `driverVersion`.
    pub platform_version: String,
    /// The device's name.
    pub device: String,
    /// The PCI vendor id.
    pub vendor_id: u32,
}

/// How large a launch may be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Items in a group.
    pub group_items: u64,
    /// Items in a group along x, y and z.
    pub group_size: [u64; 3],
    /// Groups in a dispatch along x, y and z. `u64::MAX` where the API states no limit.
    pub group_count: [u64; 3],
    /// Bytes of shared memory for a group.
    pub shared_bytes: u64,
    /// Bytes of push constants on Vulkan, or of all arguments on OpenCL.
    pub argument_bytes: u32,
    /// Cores or multiprocessors, or 0 if the driver does not say.
    pub compute_units: u32,
    /// The stack of a thread that a driver starts on the host, or `u64::MAX` if that is not known.
    pub thread_stack_bytes: u64,
}

/// The widths of a driver's subgroups, as it reports them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subgroups {
    /// The width that a kernel gets unless it asks, or 0 if that depends on the kernel.
    pub default_size: u32,
    /// The widths that a kernel may require, ascending. Empty if none is promised to be full.
    pub sizes: Vec<u32>,
    /// The most subgroups in a group of a kernel that requires a width.
    pub max_per_group: u32,
    /// The products of cooperative matrices that a subgroup of the default width has, with the best first.
    pub products: Vec<NativeProduct>,
}

/// A device, for planning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// The language that its driver takes.
    pub dialect: Dialect,
    /// What it is.
    pub processor: Processor,
    /// Whether it shares the host's memory.
    pub integrated: bool,
    /// Who made its driver.
    pub identity: Identity,
    /// What its driver has been seen to get wrong.
    pub findings: Findings,
    /// How large a launch may be.
    pub limits: Limits,
    /// What it reports, and the runtime has enabled. The driver table says what to believe.
    pub features: Features,
    /// The widths of its subgroups. The default if it has none.
    pub subgroups: Subgroups,
    /// Whether OpenCL builds with correctly rounded `f32` division and square root.
    pub exact_division: bool,
}

impl Profile {
    /// A typical Vulkan GPU.
    pub fn vulkan() -> Self {
        let product = |factor: Element, depth: u32, sum: Scalar| {
            TileType::of_product(factor, Element::Number(sum), [16, depth, 16])
        };
        Self {
            dialect: Dialect::Vulkan,
            processor: Processor::Gpu,
            integrated: false,
            identity: Identity::typical("a typical Vulkan GPU"),
            findings: Findings::default(),
            limits: Limits {
                group_items: 1024,
                group_size: [1024, 1024, 64],
                group_count: [65_535; 3],
                shared_bytes: 48 << 10,
                argument_bytes: 128,
                thread_stack_bytes: u64::MAX,
                compute_units: 0,
            },
            features: Features::ALL.with(Feature::Fma, false),
            subgroups: Subgroups {
                default_size: 32,
                sizes: vec![32],
                max_per_group: 32,
                products: vec![
                    product(Element::F16, 16, Scalar::F32),
                    product(Element::Bf16, 16, Scalar::F32),
                    product(Element::Number(Scalar::I8), 32, Scalar::I32),
                    product(Element::Number(Scalar::U8), 32, Scalar::U32),
                ],
            },
            exact_division: false,
        }
    }

    /// A typical OpenCL driver for a CPU.
    pub fn opencl() -> Self {
        use Feature as F;
        let lacks = [
            F::GlobalAddF32,
            F::SharedAddF32,
            F::GlobalAddF64,
            F::SharedAddF64,
        ];
        let remove = |set: Features, feature: Feature| set.with(feature, false);
        Self {
            dialect: Dialect::OpenCl,
            processor: Processor::Cpu,
            integrated: true,
            identity: Identity::typical("a typical OpenCL CPU"),
            findings: Findings::default(),
            limits: Limits {
                group_items: 4096,
                group_size: [4096; 3],
                group_count: [u64::MAX; 3],
                shared_bytes: 256 << 10,
                argument_bytes: 1024,
                thread_stack_bytes: u64::MAX,
                compute_units: 8,
            },
            features: lacks.into_iter().fold(Features::ALL, remove),
            subgroups: Subgroups {
                default_size: 0,
                sizes: vec![4, 8, 16, 32, 64],
                max_per_group: 1024,
                products: Vec::new(),
            },
            exact_division: true,
        }
    }
}

impl Identity {
    fn typical(device: &str) -> Self {
        Self {
            device: device.to_owned(),
            ..Self::default()
        }
    }
}
