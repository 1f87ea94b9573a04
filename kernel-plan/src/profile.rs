//! All that the planner knows of a device. The runtime fills it from the driver's answers.

/// The API that runs a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Api {
    OpenCl,
    Vulkan,
}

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
    /// `CL_DRIVER_VERSION`, or Vulkan's `driverInfo`.
    pub version: String,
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
}

/// What a device can do, as its driver reports it and as the runtime has enabled it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// The newest SPIR-V that it takes, as (major, minor). With `None` it gets OpenCL C.
    pub spirv: Option<(u8, u8)>,
    /// `f64`.
    pub float64: bool,
    /// 8-bit integers, in arithmetic and in buffers.
    pub int8: bool,
    /// 16-bit integers, in arithmetic and in buffers.
    pub int16: bool,
    /// Atomics on 64-bit integers in buffers.
    pub atomic64: bool,
    /// Atomics on 64-bit integers in shared memory.
    pub shared_atomic64: bool,
    /// An atomic `f32` addition, in buffers and shared memory.
    pub atomic_add_f32: bool,
    /// An atomic `f64` addition, in buffers and shared memory.
    pub atomic_add_f64: bool,
    /// Vulkan's `shaderSignedZeroInfNanPreserveFloat32`, and the same for 64 bits.
    pub preserve_nan: [bool; 2],
    /// Whether `f32` and `f64` denormals can be kept.
    pub preserve_denormals: [bool; 2],
    /// Whether OpenCL builds with correctly rounded `f32` division and square root.
    pub exact_division: bool,
    /// Whether Vulkan's memory model is enabled, with device scope.
    pub memory_model: bool,
    /// The driver's subgroups, if it has any.
    pub subgroups: Option<Subgroups>,
}

/// A driver's subgroups, as it reports them. The driver table says which of this to believe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subgroups {
    /// The width that a kernel gets unless it asks, or 0 if that depends on the kernel.
    pub default_size: u32,
    /// The widths that a kernel may require, ascending. Empty without size control.
    pub sizes: Vec<u32>,
    /// The most subgroups in a group of a kernel that requires a width.
    pub max_per_group: u32,
    /// Votes and ballots.
    pub ballot: bool,
    /// Shuffles.
    pub shuffle: bool,
    /// Reductions and scans among any lanes.
    pub arithmetic: bool,
    /// Reductions over aligned runs of lanes.
    pub clustered: bool,
    /// Whether those take 64-bit integers.
    pub extended_types: bool,
    /// Vulkan's `shaderMaximalReconvergence`.
    pub maximal_reconvergence: bool,
}

/// A device, for planning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Profile {
    pub api: Api,
    pub processor: Processor,
    pub identity: Identity,
    pub limits: Limits,
    pub features: Features,
}

impl Profile {
    /// A typical Vulkan GPU.
    pub fn vulkan() -> Self {
        let subgroups: Subgroups = Subgroups {
            default_size: 32,
            sizes: vec![32],
            max_per_group: 32,
            clustered: true,
            maximal_reconvergence: true,
            ..Subgroups::typical()
        };
        Self {
            api: Api::Vulkan,
            processor: Processor::Gpu,
            identity: Identity::typical("a typical Vulkan GPU"),
            limits: Limits {
                group_items: 1024,
                group_size: [1024, 1024, 64],
                group_count: [65_535; 3],
                shared_bytes: 48 << 10,
                argument_bytes: 128,
                compute_units: 0,
            },
            features: Features::typical((1, 5), subgroups),
        }
    }

    /// A typical OpenCL driver for a CPU.
    pub fn opencl() -> Self {
        let subgroups: Subgroups = Subgroups {
            sizes: vec![4, 8, 16, 32, 64],
            max_per_group: 1024,
            ..Subgroups::typical()
        };
        Self {
            api: Api::OpenCl,
            processor: Processor::Cpu,
            identity: Identity::typical("a typical OpenCL CPU"),
            limits: Limits {
                group_items: 4096,
                group_size: [4096; 3],
                group_count: [u64::MAX; 3],
                shared_bytes: 256 << 10,
                argument_bytes: 1024,
                compute_units: 8,
            },
            features: Features {
                exact_division: true,
                ..Features::typical((1, 4), subgroups)
            },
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

impl Features {
    fn typical(spirv: (u8, u8), subgroups: Subgroups) -> Self {
        Self {
            spirv: Some(spirv),
            float64: true,
            int8: true,
            int16: true,
            atomic64: true,
            shared_atomic64: true,
            preserve_nan: [true; 2],
            subgroups: Some(subgroups),
            ..Self::default()
        }
    }
}

impl Subgroups {
    fn typical() -> Self {
        Self {
            ballot: true,
            shuffle: true,
            arithmetic: true,
            extended_types: true,
            ..Self::default()
        }
    }
}
