//! Times spans of commands with a pair of timestamps each.

use std::sync::Arc;

use ash::vk;

use super::{LogicalDevice, driver_error};
use crate::backend::{DriverError, MAX_PENDING};

const TIMESTAMPS: u32 = 2 * MAX_PENDING as u32;

/// A pool of timestamp queries. It is dropped only when the device is idle.
pub(super) struct Clock {
    pool: vk::QueryPool,
    used: u32,
    has_started: bool,
    mask: u64,
    nanoseconds_a_tick: f64,
    device: Arc<LogicalDevice>,
}

impl Clock {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self, DriverError> {
        let bits = device.physical.families[device.families[0] as usize].timestamp_valid_bits;
        if bits == 0 {
            return Err(DriverError::Other("its queue has no timestamps".to_owned()));
        }
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(TIMESTAMPS);
        // SAFETY: the description is valid, and nothing uses the new pool.
        let pool = unsafe {
            (device.create_query_pool(&info, None))
                .inspect(|&pool| device.reset_query_pool(pool, 0, TIMESTAMPS))
                .map_err(driver_error("vkCreateQueryPool"))?
        };
        Ok(Self {
            pool,
            used: 0,
            has_started: false,
            mask: u64::MAX >> (64 - bits),
            nanoseconds_a_tick: device.physical.timestamp_period.into(),
            device: device.clone(),
        })
    }

    /// Whether a span has begun since the last call.
    pub fn take_start(&mut self) -> bool {
        std::mem::take(&mut self.has_started)
    }

    /// Records the time at which all earlier commands have finished.
    pub fn write_timestamp(&mut self, batch: vk::CommandBuffer) {
        assert!(
            self.used < TIMESTAMPS,
            "the queue waits before spans run out"
        );
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the batch is being recorded, and the query has been reset.
        unsafe { (self.device).cmd_write_timestamp(batch, stage, self.pool, self.used) };
        self.used += 1;
        self.has_started = self.used % 2 == 1;
    }

    /// The nanoseconds of each span, all of which have finished.
    pub fn take_spans(&mut self) -> Result<Vec<u64>, DriverError> {
        let mut ticks = vec![0; std::mem::take(&mut self.used) as usize];
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: these queries were written by batches that have finished.
            unsafe {
                let read = (self.device).get_query_pool_results(self.pool, 0, &mut ticks, flags);
                (self.device).reset_query_pool(self.pool, 0, ticks.len() as u32);
                read.map_err(driver_error("vkGetQueryPoolResults"))?;
            }
        }
        let length = |&[start, end]: &[u64; 2]| {
            ((end.wrapping_sub(start) & self.mask) as f64 * self.nanoseconds_a_tick) as u64
        };
        Ok(ticks.as_chunks().0.iter().map(length).collect())
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        // SAFETY: no unfinished command uses it.
        unsafe { self.device.destroy_query_pool(self.pool, None) };
    }
}
