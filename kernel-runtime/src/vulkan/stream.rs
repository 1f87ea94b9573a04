//! Records commands into command buffers, with a pipeline barrier between each two, and submits
//! them.
//!
//! A *batch* is one command buffer, submitted on its own. A submission costs as much as dozens of
//! launches, so batches grow while the host is ahead of the device, as far as `pacing` lets them.
//! They are numbered from 1, and each signals one timeline semaphore with its number, which is thus
//! its fence value.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;

use super::pacing::{CostClass, Pacer};
use super::physical::PhysicalDevice;
use super::{LogicalDevice, driver_error};
use crate::backend::{DriverError, ITEMS_WORTH_STARTING, Waiter};

/// The size of the ring of command buffers, and so the most batches that can be in flight.
const RING: u32 = 16;
/// The commands in the first batch after a wait. Each later one may have twice as many.
const FIRST_BATCH: u32 = 16;
const LARGEST_BATCH: u32 = 512;
/// How long a wait polls. Waking from sleep takes longer than a short kernel does.
const POLLING: Duration = Duration::from_micros(200);

/// The pipeline stage in which a command runs.
#[derive(Clone, Copy)]
pub(super) enum PipelineStage {
    Compute,
    Transfer,
    Host,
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
        }
    }
}

/// Waits for batches, from any thread.
pub(super) struct Timeline {
    device: Arc<LogicalDevice>,
    semaphore: vk::Semaphore,
    /// Whether to poll before sleeping. On a CPU that would take a core from the work.
    polls: bool,
}

impl Timeline {
    /// The last batch that has finished.
    fn finished(&self) -> Result<u64, DriverError> {
        // SAFETY: the semaphore is live.
        let batch = unsafe { self.device.get_semaphore_counter_value(self.semaphore) };
        batch.map_err(lost("vkGetSemaphoreCounterValue"))
    }
}

impl Waiter for Timeline {
    /// Waits for a batch that has been submitted, and so for all before it.
    fn wait(&self, batch: u64) -> Result<(), DriverError> {
        let start = Instant::now();
        while self.polls && start.elapsed() < POLLING {
            if self.finished()? >= batch {
                return Ok(());
            }
            std::hint::spin_loop();
        }
        let (semaphores, values) = ([self.semaphore], [batch]);
        let info = (vk::SemaphoreWaitInfo::default().semaphores(&semaphores)).values(&values);
        // SAFETY: the semaphore is live.
        unsafe { self.device.wait_semaphores(&info, u64::MAX) }.map_err(lost("vkWaitSemaphores"))
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: its stream is gone, and waited for every batch.
        unsafe { self.device.destroy_semaphore(self.semaphore, None) };
    }
}

/// Commands that were accepted cannot be dropped, so an error while running them loses the device.
fn lost(call: &'static str) -> impl Fn(vk::Result) -> DriverError {
    move |error| DriverError::Lost(driver_error(call)(error).to_string())
}

pub(super) struct Stream {
    pub timeline: Arc<Timeline>,
    device: Arc<LogicalDevice>,
    queue: vk::Queue,
    pool: vk::CommandPool,
    ring: Vec<vk::CommandBuffer>,
    /// The batch being recorded.
    open: Option<vk::CommandBuffer>,
    /// The pipeline that it has bound.
    bound: vk::Pipeline,
    commands: u32,
    items: u64,
    limit: u32,
    pacer: Pacer,
    submitted: u64,
    /// The last batch that is known to have finished.
    finished: u64,
    last_stage: Option<PipelineStage>,
}

impl Stream {
    pub fn new(
        device: &Arc<LogicalDevice>,
        physical: &PhysicalDevice,
    ) -> Result<Self, DriverError> {
        let family = physical.family;
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let timeline = Timeline {
            // SAFETY: the description is valid.
            semaphore: unsafe { device.create_semaphore(&info, None) }
                .map_err(driver_error("vkCreateSemaphore"))?,
            device: device.clone(),
            polls: physical.is_gpu,
        };
        let mut stream = Self {
            timeline: Arc::new(timeline),
            device: device.clone(),
            // SAFETY: the device was made with this queue.
            queue: unsafe { device.get_device_queue(family, 0) },
            pool: vk::CommandPool::null(),
            ring: Vec::new(),
            open: None,
            bound: vk::Pipeline::null(),
            commands: 0,
            items: 0,
            limit: FIRST_BATCH,
            pacer: Pacer::new(RING as usize),
            submitted: 0,
            finished: 0,
            last_stage: None,
        };
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        // SAFETY: the descriptions are valid, and `drop` destroys whatever was made.
        unsafe {
            stream.pool = (device.create_command_pool(&pool, None))
                .map_err(driver_error("vkCreateCommandPool"))?;
            let ring = vk::CommandBufferAllocateInfo::default()
                .command_pool(stream.pool)
                .command_buffer_count(RING);
            stream.ring = (device.allocate_command_buffers(&ring))
                .map_err(driver_error("vkAllocateCommandBuffers"))?;
        }
        Ok(stream)
    }

    /// Where to record a command that needs no barrier.
    pub fn batch(&mut self) -> Result<vk::CommandBuffer, DriverError> {
        if let Some(batch) = self.open {
            return Ok(batch);
        }
        self.wait_for((self.submitted + 1).saturating_sub(RING.into()))?;
        let batch = self.ring[(self.submitted % u64::from(RING)) as usize];
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the batch that last used this command buffer has finished.
        unsafe { self.device.begin_command_buffer(batch, &info) }
            .map_err(driver_error("vkBeginCommandBuffer"))?;
        (self.open, self.bound) = (Some(batch), vk::Pipeline::null());
        Ok(batch)
    }

    /// Where to record a command of `stage` that follows all before it. Barriers chain, so each
    /// names only the stage of the command before.
    pub fn batch_after_barrier(
        &mut self,
        stage: PipelineStage,
    ) -> Result<vk::CommandBuffer, DriverError> {
        let batch = self.batch()?;
        if let Some(last) = self.last_stage.replace(stage) {
            self.barrier(batch, last, stage);
        }
        self.commands += 1;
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

    /// Counts the work of a command in the open batch.
    pub fn add_work(&mut self, items: u64, class: CostClass) {
        self.items = self.items.saturating_add(items);
        self.pacer.add(class);
    }

    /// Submits the open batch if it is full, or if it is worth starting and the device is about to
    /// become idle.
    pub fn submit_if_due(&mut self) -> Result<(), DriverError> {
        if self.commands >= self.limit {
            self.limit = LARGEST_BATCH.min(self.limit * 2);
            self.submit()?;
        } else if self.pacer.is_full() {
            self.submit()?;
        } else if self.items >= ITEMS_WORTH_STARTING {
            self.poll()?;
            if self.submitted <= self.finished + 1 {
                self.submit()?;
            }
        }
        Ok(())
    }

    /// Learns which batches have finished, without waiting.
    pub fn poll(&mut self) -> Result<(), DriverError> {
        self.note_finished(self.timeline.finished()?);
        Ok(())
    }

    fn note_finished(&mut self, batch: u64) {
        if batch > self.finished {
            self.finished = batch;
            self.pacer.finish(batch, Instant::now());
        }
    }

    /// Submits the open batch, whose writes the host sees once it has finished. Returns the number of
    /// the last batch.
    pub fn submit(&mut self) -> Result<u64, DriverError> {
        let Some(batch) = self.open.take() else {
            return Ok(self.submitted);
        };
        if let Some(last) = self.last_stage {
            self.barrier(batch, last, PipelineStage::Host);
        }
        (self.commands, self.items) = (0, 0);
        self.pacer.submit(Instant::now());
        let (batches, number) = ([batch], [self.submitted + 1]);
        let semaphores = [self.timeline.semaphore];
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&number);
        let info = vk::SubmitInfo::default()
            .command_buffers(&batches)
            .signal_semaphores(&semaphores)
            .push_next(&mut values);
        // SAFETY: the batch is being recorded, and `&mut self` has the queue to itself.
        unsafe {
            (self.device.end_command_buffer(batch)).map_err(lost("vkEndCommandBuffer"))?;
            (self
                .device
                .queue_submit(self.queue, &[info], vk::Fence::null()))
            .map_err(lost("vkQueueSubmit"))?;
        }
        self.submitted += 1;
        Ok(self.submitted)
    }

    /// Whether every command is known to have finished.
    pub fn is_idle(&self) -> bool {
        self.ends_with(self.finished)
    }

    /// Whether no command has been recorded since `batch` was submitted.
    pub fn ends_with(&self, batch: u64) -> bool {
        self.open.is_none() && self.submitted == batch
    }

    /// Waits for every command.
    pub fn wait(&mut self) -> Result<(), DriverError> {
        self.limit = FIRST_BATCH;
        let last = self.submit()?;
        self.wait_for(last)
    }

    fn wait_for(&mut self, batch: u64) -> Result<(), DriverError> {
        if batch > self.finished {
            self.timeline.wait(batch)?;
            self.note_finished(batch);
        }
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the device is idle or lost, and destroying a null handle does nothing.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.device.destroy_command_pool(self.pool, None);
        }
    }
}
