//! Fault injection: lets a test make a device fail on demand.
//!
//! With the `fault-injection` feature, each device that has a driver is opened inside a
//! `FaultInjector`. That passes every call on, except those that a test has asked to fail. The
//! launch path therefore knows nothing of faults, and a build without the feature has none of this.

use std::any::Any;
use std::mem::{self, MaybeUninit};
use std::sync::{Arc, Mutex};

use lanefold_ir::target::Feature;
use lanefold_lang::DeviceType;
use lanefold_plan::{BufferFacts, Dispatch, ModuleCode, Variant};

use super::Engine;
use crate::backend::{
    BackendDevice, Compiler, CompilerOutput, DeviceMemory, DevicePointer, DriverError, Fence,
    MemoryBlock, NextAccess, Program,
};
use crate::cache::DiskCache;
use crate::shared::lock;
use crate::{Buffer, Device};

/// Acts as if the driver had reported the device lost.
pub fn lose_device(device: &Device) {
    let mut queue = device.queue();
    let _ = queue.drain();
    queue.fail(DriverError::Lost("a test injected the loss".to_owned()));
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

/// Acts as if the driver refused this dispatch, counted from 0, of the next launch.
pub fn refuse_dispatch(device: &Device, dispatch: usize) {
    inject(device, |injector| {
        injector.refuse_in_next_launch = Some(dispatch)
    });
}

/// Plans later kernels as if the device lacked `feature`.
pub fn remove_feature(device: &Device, feature: Feature) {
    let mut queue = device.queue();
    let profile = Arc::make_mut(&mut queue.profile);
    profile.features = profile.features.with(feature, false);
}

/// Plans later kernels as for a small GPU, so that a CPU's driver runs what only GPUs get.
pub fn plan_as_gpu(device: &Device) {
    let mut queue = device.queue();
    let profile = Arc::make_mut(&mut queue.profile);
    profile.processor = lanefold_plan::Processor::Gpu;
    profile.limits.compute_units = 1;
}

/// Whether kernels are planned for a device that has `feature`.
pub fn has_feature(device: &Device, feature: Feature) -> bool {
    lanefold_plan::drivers::of(&device.queue().profile)
        .features
        .has(feature)
}

/// The same bytes as another type of the same size, as a data race could leave them.
pub fn reinterpret<T: DeviceType, U: DeviceType>(buffer: Buffer<T>) -> Buffer<U> {
    buffer.reinterpret()
}

/// Calls `arm` with the device's injector. It does nothing for `checker`, which has no driver.
fn inject(device: &Device, arm: impl FnOnce(&mut FaultInjector)) {
    if let Engine::Driver(driver) = &mut device.queue().engine {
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
    /// Which dispatch of the next launch to refuse.
    refuse_in_next_launch: Option<usize>,
    /// How many more dispatches of the current launch run before one is refused.
    until_refusal: Option<usize>,
}

impl FaultInjector {
    pub fn wrap(inner: Box<dyn BackendDevice>) -> Box<dyn BackendDevice> {
        Box::new(Self {
            inner,
            next_build: Arc::default(),
            refuse_in_next_launch: None,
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
        program: Program,
        dispatch: &Dispatch,
        pointers: &[DevicePointer],
        scalars: &[u64],
        buffers: &[BufferFacts],
        continues_launch: bool,
    ) -> Result<(), DriverError> {
        if !continues_launch {
            self.until_refusal = self.refuse_in_next_launch.take();
        }
        if let Some(left) = self.until_refusal {
            self.until_refusal = left.checked_sub(1);
            if left == 0 {
                return Err(DriverError::Other("a test injected the refusal".to_owned()));
            }
        }
        // SAFETY: the caller has promised the same of these arguments.
        unsafe {
            self.inner.dispatch(
                program,
                dispatch,
                pointers,
                scalars,
                buffers,
                continues_launch,
            )
        }
    }
}

impl DeviceMemory for FaultInjector {
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        self.inner.allocate(bytes)
    }

    fn free(&mut self, block: MemoryBlock) {
        self.inner.free(block);
    }

    fn write(&mut self, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        self.inner.write(to, data)
    }

    fn read(
        &mut self,
        from: DevicePointer,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        self.inner.read(from, out)
    }

    fn fill(&mut self, to: DevicePointer, bytes: u64, word: [u8; 4]) -> Result<(), DriverError> {
        self.inner.fill(to, bytes, word)
    }

    fn copy(
        &mut self,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        self.inner.copy(from, to, bytes)
    }

    fn wait(&mut self) -> Result<(), DriverError> {
        self.inner.wait()
    }

    fn fence(&mut self, next: NextAccess) -> Result<Option<Fence>, DriverError> {
        self.inner.fence(next)
    }

    fn start_clock(&mut self) -> Result<(), DriverError> {
        self.inner.start_clock()
    }

    fn stop_clock(&mut self) -> Result<(), DriverError> {
        self.inner.stop_clock()
    }

    fn take_spans(&mut self) -> Result<Vec<u64>, DriverError> {
        self.inner.take_spans()
    }
}
