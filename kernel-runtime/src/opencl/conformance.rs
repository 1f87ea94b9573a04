//! What an OpenCL device's version and profile promise, and which of them lanefold needs.

use cl3::device::{
    CL_DEVICE_ATOMIC_ORDER_ACQ_REL, CL_DEVICE_ATOMIC_SCOPE_DEVICE, CL_FP_INF_NAN,
    CL_FP_ROUND_TO_NEAREST,
};
use opencl3::device::Device;
use opencl3::error_codes::ClError;

/// A driver's answers about one device. Those that its version does not know are zero.
pub(super) struct Conformance {
    /// Major and minor.
    version: (u32, u32),
    embedded: bool,
    extensions: String,
    single_fp_config: u64,
    atomic_capabilities: u64,
    fence_capabilities: u64,
}

/// The numbers in a text such as `OpenCL 3.0 PoCL`.
fn version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_whitespace().nth(1)?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

impl Conformance {
    pub fn ask(device: Device) -> Result<Self, ClError> {
        Ok(Self {
            version: version(&device.version()?).unwrap_or((1, 2)),
            embedded: device.profile()? == "EMBEDDED_PROFILE",
            extensions: device.extensions()?,
            single_fp_config: device.single_fp_config()?,
            atomic_capabilities: device.atomic_memory_capabilities().unwrap_or(0),
            fence_capabilities: device.atomic_fence_capabilities().unwrap_or(0),
        })
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|it| it == name)
    }

    /// What the device lacks that every kernel needs, to follow "it".
    pub fn lack(&self) -> Option<&'static str> {
        let floats = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
        if self.version < (1, 2) {
            Some("is older than OpenCL 1.2")
        } else if self.embedded && !self.has_extension("cles_khr_int64") {
            Some("has no 64-bit integers (cles_khr_int64)")
        } else if self.single_fp_config & floats != floats {
            Some("has floats that do not round to nearest, or have no NaN")
        } else {
            None
        }
    }

    /// Whether it has `clCreateProgramWithIL`. An older device may list SPIR-V for an extension.
    pub fn may_take_spirv(&self) -> bool {
        self.version >= (2, 1)
    }

    /// Whether a fence can acquire and release across work-groups.
    pub fn has_device_fences(&self) -> bool {
        self.orders_the_device(self.fence_capabilities)
    }

    /// Whether an atomic access can do so itself.
    pub fn has_ordered_atomics(&self) -> bool {
        self.orders_the_device(self.atomic_capabilities)
    }

    /// OpenCL 2 has all orders and scopes, and OpenCL 3 makes them optional.
    fn orders_the_device(&self, capabilities: u64) -> bool {
        let needed = CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
        self.version.0 == 2 || capabilities & needed == needed
    }

    /// The build option for a version of OpenCL C that has those fences, if the device has them.
    pub fn standard_with_device_fences(&self) -> &'static str {
        match (self.has_device_fences(), self.version.0) {
            (false, _) => "",
            (true, 2) => "-cl-std=CL2.0",
            (true, _) => "-cl-std=CL3.0",
        }
    }
}

#[cfg(test)]
mod tests {
    use cl3::device::{CL_DEVICE_ATOMIC_ORDER_RELAXED, CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP};

    use super::*;

    fn device(text: &str) -> Conformance {
        Conformance {
            version: version(text).unwrap(),
            embedded: false,
            extensions: String::new(),
            single_fp_config: CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST,
            atomic_capabilities: 0,
            fence_capabilities: 0,
        }
    }

    #[test]
    fn old_and_embedded_devices_may_be_left_out() {
        assert!(device("OpenCL 1.1 Mesa").lack().unwrap().contains("1.2"));
        let mut device = device("OpenCL 3.0 ");
        assert_eq!(device.lack(), None);
        device.embedded = true;
        assert!(device.lack().unwrap().contains("cles_khr_int64"));
        device.extensions = "cl_khr_icd cles_khr_int64".into();
        assert_eq!(device.lack(), None);
        device.single_fp_config = CL_FP_INF_NAN;
        assert!(device.lack().unwrap().contains("round"));
    }

    #[test]
    fn fences_cover_the_device_only_where_that_is_promised() {
        let promises = |device: &Conformance| {
            let standard = device.standard_with_device_fences();
            assert_eq!(device.has_device_fences(), !standard.is_empty());
            (standard, device.has_ordered_atomics())
        };
        assert_eq!(promises(&device("OpenCL 1.2")), ("", false));
        assert_eq!(promises(&device("OpenCL 2.1 x")), ("-cl-std=CL2.0", true));
        // These are the least that OpenCL 3 allows.
        let mut device = device("OpenCL 3.0 x");
        device.atomic_capabilities =
            CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
        device.fence_capabilities = device.atomic_capabilities | CL_DEVICE_ATOMIC_ORDER_ACQ_REL;
        assert_eq!(promises(&device), ("", false));
        device.fence_capabilities |= CL_DEVICE_ATOMIC_SCOPE_DEVICE;
        assert_eq!(promises(&device), ("-cl-std=CL3.0", false));
        device.atomic_capabilities = device.fence_capabilities;
        assert_eq!(promises(&device), ("-cl-std=CL3.0", true));
    }
}
