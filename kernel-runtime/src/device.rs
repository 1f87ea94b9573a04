//! An open device.

use std::fmt;
use std::sync::{Arc, MutexGuard, Once};
use std::time::Duration;

use lanefold_lang::DeviceType;
use lanefold_plan::{NdRange, Plan};

use crate::backend::QueueId;
use crate::catalog::{self, CatalogEntry};
use crate::context::{Contents, Context, Request, Timer};
use crate::memory::require_repr;
use crate::process::headroom;
use crate::shared::DeviceState;
use crate::{Buffer, DeviceInfo, KernelCall, Pending, Result, setting};

/// A device, and one queue of work that runs on it in order.
///
/// Clones share the queue and the buffers, and [`new_queue`](Self::new_queue) gives another queue.
/// The device closes when they and its buffers are gone.
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<DeviceState>,
    pub(crate) queue: QueueId,
    /// Only a queue from `new_queue` has one.
    _lease: Option<Arc<Lease>>,
}

/// Gives a queue back when its last `Device` is gone.
struct Lease(Arc<DeviceState>, QueueId);

impl Drop for Lease {
    fn drop(&mut self) {
        // A loss is kept, and so reported by the next call.
        let _ = (self.0).run(Request::Drain(self.1), |it| it.close_queue(self.1));
    }
}

impl Device {
    /// The device that `LANEFOLD_DEVICE` names, if it is set. Otherwise a GPU, and else `cpu`.
    ///
    /// A build without the `cpu` feature takes a CPU driver, and else `checker` with a notice on
    /// standard error.
    pub fn best() -> Result<Self> {
        static NOTICE: Once = Once::new();
        if let Some(selector) = setting("LANEFOLD_DEVICE") {
            return Self::open(&selector.to_string_lossy());
        }
        let open = |entry| Self::of(entry).inspect_err(|it| log::warn!("{it}")).ok();
        if let Some(device) = catalog::take_best(open)? {
            return Ok(device);
        }
        NOTICE.call_once(|| match headroom::check(headroom::TO_LOAD) {
            Ok(()) => eprintln!(
                "lanefold: no working OpenCL or Vulkan driver, so kernels run slowly on `checker`; \
                 `cargo lanefold devices` says what to install"
            ),
            Err(why) => eprintln!(
                "lanefold: no driver can be loaded, so kernels run slowly on `checker`: {why}"
            ),
        });
        Self::open("checker")
    }

    /// Opens a device anew, with a queue and buffers of its own.
    ///
    /// The selector is `opencl` or `vulkan`, then optionally `:` and an index or a part of the
    /// platform, vendor, driver or device name, in any letter case. It can also be `cpu`, which
    /// runs on rayon's global pool, `cpu:4` for that many threads of its own, `checker`, or
    /// `checker:32` for that subgroup width. If none matches, the error lists what is loaded.
    ///
    /// Only the drivers of the back end that it names are loaded.
    pub fn open(selector: &str) -> Result<Self> {
        Self::of(catalog::find(selector)?)
    }

    /// Every device that can be opened, with `checker` last. This loads every driver.
    pub fn list() -> Vec<DeviceInfo> {
        catalog::all().map(|it| it.info.clone()).collect()
    }

    fn of(entry: &'static CatalogEntry) -> Result<Self> {
        DeviceState::open(entry, None).map(|shared| Self::on_queue(shared, QueueId::MAIN))
    }

    /// One that does not keep the queue from being given back.
    pub(crate) fn on_queue(shared: Arc<DeviceState>, queue: QueueId) -> Self {
        Self {
            shared,
            queue,
            _lease: None,
        }
    }

    /// The same device with a queue of its own, whose work may overlap that of the others.
    ///
    /// Queues share buffers and compiled kernels. Work on one buffer happens in the order of the
    /// calls, whichever queues they use. A buffer's own methods use the queue that made it.
    pub fn new_queue(&self) -> Result<Self> {
        let queue = self.shared.run(Request::Nothing, Context::open_queue)?;
        Ok(Self {
            shared: self.shared.clone(),
            queue,
            _lease: Some(Arc::new(Lease(self.shared.clone(), queue))),
        })
    }

    /// Its name, limits and features.
    pub fn info(&self) -> &DeviceInfo {
        self.shared.info
    }

    /// A buffer that holds a copy of `data`.
    pub fn upload<T: DeviceType>(&self, data: &[T]) -> Result<Buffer<T>> {
        const { require_repr::<T>() };
        let mut buffer = Buffer::new(self, data.len(), Contents::FromHost)?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// A buffer of `len` elements whose bytes are zero. Memory that an earlier buffer freed is
    /// reused, so this is cheap enough for scratch space.
    pub fn zeros<T: DeviceType>(&self, len: usize) -> Result<Buffer<T>> {
        const { require_repr::<T>() };
        Buffer::new(self, len, Contents::Zeros)
    }

    /// A buffer that holds whatever its memory last did, for an algorithm that writes each element
    /// before it reads it. That saves a command.
    #[doc(hidden)]
    pub fn __scratch<T: DeviceType>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self, len, Contents::FromDevice)
    }

    /// Queues a kernel to run once for each item of `range`, after this queue's earlier work.
    ///
    /// An error means that nothing was queued, unless it is [`Error::Driver`](crate::Error::Driver)
    /// or the device is lost. A work-item's panic is returned later: by the next
    /// [`sync`](Self::sync), and by every read of a buffer that depends on the launch.
    pub fn launch(&self, range: impl Into<NdRange>, call: impl KernelCall) -> Result<()> {
        self.shared
            .launch(self.queue, &range.into(), call.__as_call())
    }

    /// What [`launch`](Self::launch) would do before any autotuning. On `checker`, the group size and
    /// the limits are its own, and the rest is what an OpenCL driver would be given for them.
    pub fn plan(&self, range: impl Into<NdRange>, call: &impl KernelCall) -> Result<Plan> {
        self.shared.plan(&range.into(), call.__as_call())
    }

    /// Has another thread compile what [`launch`](Self::launch) would, and runs nothing. A launch
    /// that comes sooner waits only for the rest of that.
    ///
    /// It gives the errors of [`plan`](Self::plan). An error from the driver's compiler is left for
    /// the launch to give.
    pub fn prepare(&self, range: impl Into<NdRange>, call: &impl KernelCall) -> Result<()> {
        self.shared.prepare(&range.into(), call.__as_call())
    }

    /// Waits for this queue's work, prints what kernels printed, and returns the queue's first failure
    /// since its last `sync`. The buffers that a failed launch could write stay failed.
    pub fn sync(&self) -> Result<()> {
        (self.shared).run(Request::Drain(self.queue), |it| it.sync(self.queue))
    }

    /// Is done once this queue's work so far has finished, and gives the first failure that a
    /// [`sync`](Self::sync) would give for it. The next `sync` still returns that failure.
    pub fn event(&self) -> Result<Pending<()>> {
        Pending::event(self)
    }

    /// Runs `work`, does a [`sync`](Self::sync), and returns the device's own time for the
    /// launches, fills and copies that this thread gave this queue inside. Gaps between them do not count.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Duration> {
        /// Stops the timer, also when `work` fails or panics.
        struct StopOnDrop<'a>(&'a Device, Timer);

        impl Drop for StopOnDrop<'_> {
            fn drop(&mut self) {
                let _ = (self.0.shared).run(Request::Nothing, |it| {
                    it.queues[self.0.queue.0].timers.stop(self.1);
                    Ok(())
                });
            }
        }

        let timer = (self.shared).run(Request::Nothing, |it| {
            Ok(it.queues[self.queue.0].timers.start())
        })?;
        let _running = StopOnDrop(self, timer);
        work()?;
        self.sync()?;
        (self.shared).run(Request::Nothing, |it| {
            Ok(it.queues[self.queue.0].timers.elapsed(timer))
        })
    }

    /// The context, for a test's hook. It does not pass the gate.
    pub(crate) fn context(&self) -> MutexGuard<'_, Context> {
        self.shared.context()
    }
}

/// Whether they are clones or queues of one device, and so can share buffers.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.shared.id == other.shared.id
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(out)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Device({})", self.info())
    }
}
