//! What the `cpu` device says of itself.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;

use lanefold_cpu::{Host, Listing};
use lanefold_ir::target::{Dialect, Feature, Features};
use lanefold_plan::{Dispatch, Identity, Limits, Processor, Profile, Subgroups};
use rayon_core::ThreadPoolBuilder;

use super::CpuDevice;
use crate::backend::{Adapter, BackendDevice, DriverError, Opener};
use crate::slab::Slab;

const GROUP_ITEMS: u64 = 4096;
const SHARED_BYTES: u64 = 1 << 20;

struct CpuOpener {
    host: Host,
    threads: Option<NonZeroUsize>,
}

impl Opener for CpuOpener {
    fn open(&self) -> Result<Box<dyn BackendDevice>, DriverError> {
        let start = |threads: NonZeroUsize| {
            let builder = ThreadPoolBuilder::new().num_threads(threads.get());
            (builder
                .thread_name(|index| format!("lanefold-{index}"))
                .build())
            .map_err(|why| DriverError::Other(format!("its threads did not start: {why}")))
        };
        Ok(Box::new(CpuDevice {
            host: self.host.clone(),
            pool: self.threads.map(start).transpose()?.map(Arc::new),
            streams: Vec::new(),
            blocks: Slab::default(),
            programs: Slab::default(),
        }))
    }
}

/// The device with a pool of so many threads, or else on rayon's. The error says why there is none.
pub(crate) fn adapter(threads: Option<NonZeroUsize>) -> Result<Adapter, String> {
    let host = Host::new().map_err(|error| error.to_string())?;
    // Asking rayon would start its pool, which the program may yet want to configure.
    let cores = threads.or(thread::available_parallelism().ok());
    let profile = profile(&host, cores.map_or(1, usize::from) as u32);
    Ok(Adapter {
        profile,
        vendor: "lanefold".to_owned(),
        driver_vendor: String::new(),
        memory_bytes: memory_bytes(),
        block_bytes: memory_bytes(),
        opener: Arc::new(CpuOpener { host, threads }),
    })
}

/// A gang's width follows the kernel, so it is not offered as a subgroup. Subgroups are emulated.
fn profile(host: &Host, compute_units: u32) -> Profile {
    use Feature as F;
    let lacks = [
        F::Subgroups,
        F::SubgroupVote,
        F::SubgroupBallot,
        F::SubgroupShuffle,
        F::SubgroupArithmetic,
        F::SubgroupClustered,
    ];
    let remove = |set: Features, feature: Feature| set.with(feature, false);
    Profile {
        dialect: Dialect::Host,
        processor: Processor::Cpu,
        integrated: true,
        identity: Identity {
            driver: "Cranelift".to_owned(),
            version: host.version().to_owned(),
            device: std::env::consts::ARCH.to_owned(),
            ..Identity::default()
        },
        findings: Default::default(),
        limits: Limits {
            group_items: GROUP_ITEMS,
            group_size: [GROUP_ITEMS; 3],
            // Their product fits 64 bits.
            group_count: [i32::MAX as u64, 1 << 16, 1 << 16],
            shared_bytes: SHARED_BYTES,
            argument_bytes: u32::MAX,
            compute_units,
            thread_stack_bytes: u64::MAX,
        },
        features: (lacks.into_iter().fold(Features::ALL, remove)).with(F::Fma, host.has_fma()),
        subgroups: Subgroups::default(),
        exact_division: true,
    }
}

#[cfg(unix)]
fn memory_bytes() -> u64 {
    // SAFETY: `sysconf` only reads its argument.
    let ask = |name: libc::c_int| unsafe { libc::sysconf(name) } as u64;
    ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE))
}

/// Only the allocator knows.
#[cfg(not(unix))]
fn memory_bytes() -> u64 {
    isize::MAX as u64
}

/// The machine code of a dispatch, as text.
pub(crate) fn listing(dispatch: &Dispatch) -> String {
    let variant = &dispatch.variant;
    match Host::new().and_then(|it| it.list(&variant.function, &variant.options, dispatch.group)) {
        Ok(Listing { width, assembly }) => format!("; items at a time: {width}\n{assembly}"),
        Err(error) => format!("; No machine code: {error}\n"),
    }
}
