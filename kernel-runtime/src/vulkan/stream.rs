//! One queue: records commands into command buffers, with pipeline barriers between them, and submits
//! them.
//!
//! A batch is one command buffer, submitted on its own. Each signals the queue's timeline semaphore
//! with its number. Where a device has fewer queues than are wanted, several share one of the driver's.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ash::vk;
use smallvec::SmallVec;

use super::{LogicalDevice, driver_error};
use crate::backend::{DriverError, MAX_IN_FLIGHT, Timeline, Waiting};
use crate::shared::lock;

/// How long a wait polls. Waking from sleep takes longer than a short kernel does.
const POLLING: Duration = Duration::from_micros(200);

/// The pipeline stage in which a command runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PipelineStage {
    Compute,
    Transfer,
    Host,
    /// That of commands which are not lanefold's.
    Any,
}

/// A stage, and how it reads and writes.
type Flags = (vk::PipelineStageFlags, vk::AccessFlags, vk::AccessFlags);

impl PipelineStage {
    fn flags(self) -> Flags {
        use vk::{AccessFlags as A, PipelineStageFlags as S};
        match self {
            Self::Compute => (S::COMPUTE_SHADER, A::SHADER_READ, A::SHADER_WRITE),
            Self::Transfer => (S::TRANSFER, A::TRANSFER_READ, A::TRANSFER_WRITE),
            Self::Host => (S::HOST, A::HOST_READ, A::HOST_WRITE),
            Self::Any => (S::ALL_COMMANDS, A::MEMORY_READ, A::MEMORY_WRITE),
        }
    }
}

/// One of the driver's queues.
pub(super) struct DriverQueue {
    pub family: u32,
    pub handle: Mutex<vk::Queue>,
}

/// A timeline semaphore.
pub(super) struct Semaphore {
    device: Arc<LogicalDevice>,
    handle: vk::Semaphore,
    /// Whether to poll before sleeping. On a CPU that would take a core from the work.
    polls: bool,
}

impl Timeline for Semaphore {
    fn finished(&self) -> Result<u64, DriverError> {
        // SAFETY: the semaphore is live.
        let batch = unsafe { self.device.get_semaphore_counter_value(self.handle) };
        batch.map_err(lost("vkGetSemaphoreCounterValue"))
    }

    fn wait(&self, batch: u64, _: Waiting) -> Result<(), DriverError> {
        let start = Instant::now();
        while self.polls && start.elapsed() < POLLING {
            if self.finished()? >= batch {
                return Ok(());
            }
            std::hint::spin_loop();
        }
        let (semaphores, values) = ([self.handle], [batch]);
        let info = (vk::SemaphoreWaitInfo::default().semaphores(&semaphores)).values(&values);
        // SAFETY: the semaphore is live.
        unsafe { self.device.wait_semaphores(&info, u64::MAX) }.map_err(lost("vkWaitSemaphores"))
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: every stream that uses it has waited for its batches.
        unsafe { self.device.destroy_semaphore(self.handle, None) };
    }
}

/// Commands that were accepted cannot be dropped, so an error while running them loses the device.
fn lost(call: &'static str) -> impl Fn(vk::Result) -> DriverError {
    move |error| DriverError::Lost(driver_error(call)(error).to_string())
}

pub(super) struct Stream {
    pub timeline: Arc<Semaphore>,
    pub queue: Arc<DriverQueue>,
    device: Arc<LogicalDevice>,
    pool: vk::CommandPool,
    /// The command buffers that have been submitted, each with its batch, oldest first.
    used: VecDeque<(u64, vk::CommandBuffer)>,
    /// The batch being recorded.
    open: Option<vk::CommandBuffer>,
    /// The pipeline that it has bound.
    bound: vk::Pipeline,
    /// The semaphores of other streams that it waits for, and their values.
    waits: SmallVec<[(vk::Semaphore, u64); 4]>,
    submitted: u64,
    last_stage: Option<PipelineStage>,
}

impl Stream {
    pub fn new(device: &Arc<LogicalDevice>, queue: &Arc<DriverQueue>) -> Result<Self, DriverError> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let timeline = Semaphore {
            // SAFETY: the description is valid.
            handle: unsafe { device.create_semaphore(&info, None) }
                .map_err(driver_error("vkCreateSemaphore"))?,
            device: device.clone(),
            polls: device.physical.is_gpu,
        };
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(queue.family);
        Ok(Self {
            timeline: Arc::new(timeline),
            queue: queue.clone(),
            device: device.clone(),
            // SAFETY: the description is valid.
            pool: unsafe { device.create_command_pool(&pool, None) }
                .map_err(driver_error("vkCreateCommandPool"))?,
            used: VecDeque::with_capacity(2 * MAX_IN_FLIGHT),
            open: None,
            bound: vk::Pipeline::null(),
            waits: SmallVec::new(),
            submitted: 0,
            last_stage: None,
        })
    }

    /// The open batch.
    pub fn batch(&mut self) -> Result<vk::CommandBuffer, DriverError> {
        if let Some(batch) = self.open {
            return Ok(batch);
        }
        let finished = self.timeline.finished()?;
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let mut batch = (self.used.pop_front_if(|it| it.0 <= finished))
            .map_or(vk::CommandBuffer::null(), |it| it.1);
        // SAFETY: the pool is this stream's, and a batch that used the command buffer has finished.
        unsafe {
            if batch == vk::CommandBuffer::null() {
                // ash's wrapper would allocate.
                (self.device.fp_v1_0().allocate_command_buffers)(
                    self.device.handle(),
                    &one,
                    &mut batch,
                )
                .result()
                .map_err(driver_error("vkAllocateCommandBuffers"))?;
            }
            (self.device.begin_command_buffer(batch, &info))
                .map_err(driver_error("vkBeginCommandBuffer"))?;
        }
        (self.open, self.bound) = (Some(batch), vk::Pipeline::null());
        Ok(batch)
    }

    /// Where to record a command of `stage`. It follows all before it, unless it `overlaps` those of
    /// its own stage since the last barrier. Barriers chain, so each names only the stage before it.
    pub fn batch_for(
        &mut self,
        stage: PipelineStage,
        overlaps: bool,
    ) -> Result<vk::CommandBuffer, DriverError> {
        let batch = self.batch()?;
        match self.last_stage.replace(stage) {
            Some(last) if last != stage || !overlaps => self.barrier(batch, last, stage),
            _ => {}
        }
        Ok(batch)
    }

    /// Records a barrier between two stages.
    fn barrier(&self, batch: vk::CommandBuffer, from: PipelineStage, to: PipelineStage) {
        let ((from, _, written), (to, reads, writes)) = (from.flags(), to.flags());
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(written)
            .dst_access_mask(reads | writes)];
        let none = vk::DependencyFlags::empty();
        // SAFETY: the batch is being recorded.
        unsafe { (self.device).cmd_pipeline_barrier(batch, from, to, none, &memory, &[], &[]) };
    }

    /// Binds a live pipeline in the open batch.
    pub fn bind(&mut self, batch: vk::CommandBuffer, pipeline: vk::Pipeline) {
        if std::mem::replace(&mut self.bound, pipeline) != pipeline {
            let point = vk::PipelineBindPoint::COMPUTE;
            // SAFETY: the batch is being recorded, and pipelines outlive all batches.
            unsafe { self.device.cmd_bind_pipeline(batch, point, pipeline) };
        }
    }

    /// Has the open batch, and so all after it, wait for a submitted batch of another stream.
    pub fn follow(&mut self, other: &Semaphore, batch: u64) {
        self.waits.retain(|it| it.0 != other.handle);
        self.waits.push((other.handle, batch));
    }

    /// Submits the open batch, whose writes the host sees once it has finished.
    pub fn submit(&mut self) -> Result<(), DriverError> {
        let batch = self.batch()?;
        if let Some(last) = self.last_stage {
            self.barrier(batch, last, PipelineStage::Host);
        }
        let (batches, number, own) = ([batch], [self.submitted + 1], [self.timeline.handle]);
        let (others, values): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) = self.waits.drain(..).unzip();
        let stages =
            SmallVec::<[_; 4]>::from_elem(vk::PipelineStageFlags::ALL_COMMANDS, others.len());
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&number);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&others)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&batches)
            .signal_semaphores(&own)
            .push_next(&mut values);
        self.open = None;
        // SAFETY: the batch is being recorded, and the lock keeps others from the queue.
        unsafe {
            (self.device.end_command_buffer(batch)).map_err(lost("vkEndCommandBuffer"))?;
            (self
                .device
                .queue_submit(*lock(&self.queue.handle), &[info], vk::Fence::null()))
            .map_err(lost("vkQueueSubmit"))?;
        }
        self.submitted += 1;
        self.used.push_back((self.submitted, batch));
        Ok(())
    }

    /// Waits for every batch that has been submitted.
    pub fn wait(&self) -> Result<(), DriverError> {
        self.timeline.wait(self.submitted, Waiting::Foreground)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: its batches have finished, or the device is lost.
        unsafe { self.device.destroy_command_pool(self.pool, None) };
    }
}
