//! Adds up the time of a queue's commands for `Device::time`, for the profile and for the autotuner.

use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::backend::{DeviceMemory, DriverError, QueueId};
use crate::profile::Label;
use crate::schedule::Engine;
use crate::{DeviceInfo, profile};

/// One call of `Device::time`. Later ones have higher numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer(u64);

/// Gets the time of one command, once its queue has been idle.
pub(super) type Stopwatch = Arc<OnceLock<Duration>>;

struct RunningTimer {
    timer: Timer,
    thread: ThreadId,
    nanoseconds: u64,
}

/// A timed command that may not have finished.
struct TimedCommand {
    thread: ThreadId,
    /// The last timer to start before it.
    after: Timer,
    /// Its kernel, if it is a launch.
    kernel: Option<Label>,
    stopwatch: Option<Stopwatch>,
    queued_at: u64,
}

pub(crate) struct Timers {
    queue: QueueId,
    running: Vec<RunningTimer>,
    latest: Timer,
    spans: Vec<TimedCommand>,
    /// Whether a user has asked for the time of one of them.
    pub(super) is_awaited: bool,
    profiling: bool,
    /// When the profile's last launch ended.
    busy_until: u64,
}

impl Timers {
    pub(super) fn new(queue: QueueId) -> Self {
        Self {
            queue,
            running: Vec::new(),
            latest: Timer(0),
            spans: Vec::new(),
            is_awaited: false,
            profiling: profile::is_on(),
            busy_until: 0,
        }
    }

    /// Starts to count this thread's commands.
    pub fn start(&mut self) -> Timer {
        self.latest.0 += 1;
        self.running.push(RunningTimer {
            timer: self.latest,
            thread: thread::current().id(),
            nanoseconds: 0,
        });
        self.latest
    }

    /// The time of its commands that have been collected.
    pub fn elapsed(&self, timer: Timer) -> Duration {
        let found = self.running.iter().find(|it| it.timer == timer);
        Duration::from_nanos(found.map_or(0, |it| it.nanoseconds))
    }

    pub fn stop(&mut self, timer: Timer) {
        self.running.retain(|it| it.timer != timer);
    }

    /// Queues `command`, and times it if it has a stopwatch, if this thread has a timer running, or if
    /// it is a launch and profiling is on.
    pub(super) fn span<T>(
        &mut self,
        kernel: Option<Label>,
        stopwatch: Option<&Stopwatch>,
        engine: &mut Engine,
        command: impl FnOnce(&mut Engine) -> T,
    ) -> Result<T, DriverError> {
        let is_mine = |it: &RunningTimer| it.thread == thread::current().id();
        let is_asked_for = self.profiling && kernel.is_some() || self.running.iter().any(is_mine);
        if !is_asked_for && stopwatch.is_none() {
            return Ok(command(engine));
        }
        match engine.memory().start_clock(self.queue) {
            // A queue with no clock can still run what the user did not ask to time.
            Err(DriverError::Other(_)) if !is_asked_for => return Ok(command(engine)),
            started => started?,
        }
        self.is_awaited |= is_asked_for;
        self.spans.push(TimedCommand {
            thread: thread::current().id(),
            after: self.latest,
            kernel,
            stopwatch: stopwatch.cloned(),
            queued_at: profile::now(),
        });
        let outcome = command(engine);
        // A span that cannot be ended would put all later ones out of step.
        (engine.memory().stop_clock(self.queue))
            .map_err(|cause| DriverError::Lost(cause.to_string()))?;
        Ok(outcome)
    }

    /// Collects the spans, all of which have finished.
    pub(super) fn collect(
        &mut self,
        memory: &mut dyn DeviceMemory,
        info: &DeviceInfo,
    ) -> Result<(), DriverError> {
        if self.spans.is_empty() {
            return Ok(());
        }
        self.is_awaited = false;
        for (span, nanoseconds) in self.spans.drain(..).zip(memory.take_spans(self.queue)?) {
            if let Some(stopwatch) = span.stopwatch {
                stopwatch.get_or_init(|| Duration::from_nanos(nanoseconds));
            }
            for running in &mut self.running {
                if running.thread == span.thread && running.timer <= span.after {
                    running.nanoseconds += nanoseconds;
                }
            }
            if let Some(kernel) = span.kernel {
                // The device's clock is not the host's, so this is the earliest that it can have
                // begun.
                let start = span.queued_at.max(self.busy_until);
                self.busy_until = start + nanoseconds;
                profile::event("launch", kernel, info, start, nanoseconds);
            }
        }
        Ok(())
    }
}
