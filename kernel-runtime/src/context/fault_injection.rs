//! Fault injection: lets a test make a device fail on demand.
//!
//! With the `fault-injection` feature, each device that has a driver is opened inside a
//! `FaultInjector`. That passes every call on, except those that a test has asked to fail. The
//! launch path therefore knows nothing of faults, and a build without the feature has none of this.

use std::any::Any;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use lanefold_ir::target::Feature;
use lanefold_lang::DeviceType;
use lanefold_plan::{ModuleCode, Variant};

use crate::backend::{
    BackendDevice, BoundDispatch, Compiler, CompilerOutput, DeviceMemory, DriverError, Placement,
    Program,
};
use crate::cache::DiskCache;
use crate::schedule::Engine;
use crate::shared::lock;
use crate::{Buffer, Device};

pub(crate) static STAGES_TRANSFERS: AtomicBool = AtomicBool::new(false);

/// Acts as if the driver had reported the device lost.
pub fn lose_device(device: &Device) {
    let mut context = device.context();
    let _ = context.drain_all();
    context.fail(DriverError::Lost("a test injected the loss".to_owned()));
}

/// Gives the driver nonsense in place of the next variant that it compiles.
pub fn spoil_next_build(device: &Device) {
    inject(device, |injector| {
        lock(&injector.next_build).invalid_code = true
    });
}

/// Runs `interlude` in the middle of the next compilation, as if that took as long.
pub fn during_next_build(device: &Device, interlude: impl FnOnce() + Send + 'static) {
    inject(device, |injector| {
        lock(&injector.next_build).interlude = Some(Box::new(interlude))
    });
}

/// Acts as if the driver refused this dispatch, counted from 0, of the launches from now on.
pub fn refuse_dispatch(device: &Device, dispatch: usize) {
    inject(device, |injector| injector.until_refusal = Some(dispatch));
}

/// Plans later kernels as if the device lacked `feature`.
pub fn remove_feature(device: &Device, feature: Feature) {
    let mut context = device.context();
    let profile = Arc::make_mut(&mut context.profile);
    profile.features = profile.features.with(feature, false);
}

/// Plans later kernels as for a small GPU, so that a CPU's driver runs what only GPUs get.
pub fn plan_as_gpu(device: &Device) {
    let mut context = device.context();
    let profile = Arc::make_mut(&mut context.profile);
    profile.processor = lanefold_plan::Processor::Gpu;
    profile.limits.compute_units = 1;
}

/// Whether kernels are planned for a device that has `feature`.
pub fn has_feature(device: &Device, feature: Feature) -> bool {
    lanefold_plan::drivers::of(&device.context().profile)
        .features
        .has(feature)
}

/// Has devices that are opened from now on move all data through staging memory, as a discrete GPU does.
pub fn stage_transfers() {
    STAGES_TRANSFERS.store(true, Ordering::Relaxed);
}

/// The same bytes as another type of the same size, as a data race could leave them.
pub fn reinterpret<T: DeviceType, U: DeviceType>(buffer: Buffer<T>) -> Buffer<U> {
    buffer.reinterpret()
}

/// Calls `arm` with the device's injector. It does nothing for `checker`, which has no driver.
fn inject(device: &Device, arm: impl FnOnce(&mut FaultInjector)) {
    if let Engine::Driver(driver) = &mut device.context().scheduler.engine {
        let driver: &mut dyn Any = driver.as_mut();
        arm(driver.downcast_mut().expect("every driver is wrapped"));
    }
}

/// What a test has asked to happen in the next compilation.
#[derive(Default)]
struct BuildFaults {
    invalid_code: bool,
    interlude: Option<Box<dyn FnOnce() + Send>>,
}

/// A back end's device, with the faults that are to be injected into it.
pub(super) struct FaultInjector {
    inner: Box<dyn BackendDevice>,
    /// The compiler shares this, because it runs without the device's lock.
    next_build: Arc<Mutex<BuildFaults>>,
    /// How many more dispatches run before one is refused.
    until_refusal: Option<usize>,
}

impl FaultInjector {
    pub fn wrap(inner: Box<dyn BackendDevice>) -> Box<dyn BackendDevice> {
        Box::new(Self {
            inner,
            next_build: Arc::default(),
            until_refusal: None,
        })
    }
}

struct FaultyCompiler {
    inner: Box<dyn Compiler>,
    next_build: Arc<Mutex<BuildFaults>>,
}

impl Compiler for FaultyCompiler {
    fn compile(
        &self,
        variant: &Variant,
        code: &ModuleCode,
        group: [u32; 3],
        cache: &mut DiskCache,
    ) -> Result<CompilerOutput, DriverError> {
        let faults = mem::take(&mut *lock(&self.next_build));
        if let Some(interlude) = faults.interlude {
            interlude();
        }
        let code = if faults.invalid_code {
            &ModuleCode::OpenClC("this is not a program".to_owned())
        } else {
            code
        };
        self.inner.compile(variant, code, group, cache)
    }
}

impl BackendDevice for FaultInjector {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        self.inner.memory()
    }

    fn compiles_group_size(&self) -> bool {
        self.inner.compiles_group_size()
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(FaultyCompiler {
            inner: self.inner.compiler(),
            next_build: self.next_build.clone(),
        })
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        self.inner.adopt(built)
    }

    fn release(&mut self, program: Program) {
        self.inner.release(program);
    }

    unsafe fn dispatch(
        &mut self,
        at: Placement,
        bound: BoundDispatch<'_>,
    ) -> Result<(), DriverError> {
        if let Some(left) = self.until_refusal {
            self.until_refusal = left.checked_sub(1);
            if left == 0 {
                return Err(DriverError::Other("a test injected the refusal".to_owned()));
            }
        }
        // SAFETY: the caller has promised the same of these arguments.
        unsafe { self.inner.dispatch(at, bound) }
    }
}
