//! One queue. A batch ends with a marker, whose event says when it has finished.
//!
//! A wait is for a marker, unless the driver is known to do better with `clFinish`. On rusticl 22.3, that
//! returns at once if the queue has been flushed since its last command.

use std::collections::VecDeque;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use cl3::OpenClRuntime;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::types::{cl_command_queue, cl_event};

use super::{Setting, check, driver_error, lost};
use crate::backend::{DriverError, MAX_IN_FLIGHT, Timeline, Waiting};
use crate::shared::lock;

/// The longest pause of a wait that polls.
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

struct Progress {
    /// The batches that are not known to have finished, oldest first.
    marked: VecDeque<(u64, Event)>,
    finished: u64,
}

/// The part of a queue that other threads wait on.
pub(super) struct Markers {
    api: &'static OpenClRuntime,
    progress: Mutex<Progress>,
    is_cpu: bool,
    /// The queue of all commands that are not timed.
    plain: CommandQueue,
    /// The batch for which `clFinish` on that queue may stand in, since no command follows it, or else 0.
    finishes: AtomicU64,
}

fn has_finished(event: &Event) -> Result<bool, DriverError> {
    let status = event.command_execution_status();
    match status.map_err(lost("clGetEventInfo"))?.0 {
        code @ ..0 => Err(lost("a command")(ClError(code))),
        status => Ok(status == CL_COMPLETE),
    }
}

impl Markers {
    /// The marker of a submitted batch, unless that is known to have finished.
    pub fn of(&self, batch: u64) -> Result<Option<Event>, DriverError> {
        let progress = lock(&self.progress);
        let Some((_, event)) = progress.marked.iter().find(|it| it.0 == batch) else {
            return Ok(None);
        };
        check("clRetainEvent", self.api.clRetainEvent(event.get()))?;
        Ok(Some(Event::new(event.get())))
    }

    /// Whether to poll for a batch, where the driver's own wait would do harm.
    fn polls(&self, batch: u64, waiting: Waiting) -> bool {
        if self.is_cpu {
            // Intel's runtime has the waiting thread run the queue's commands, later ones too.
            let progress = lock(&self.progress);
            progress.marked.back().is_some_and(|last| last.0 > batch)
        } else {
            // A GPU's driver may keep a core busy for as long as it waits.
            waiting == Waiting::Background
        }
    }
}

fn wait(event: &Event) -> Result<(), DriverError> {
    event.wait().map_err(lost("clWaitForEvents"))
}

fn poll(event: &Event) -> Result<(), DriverError> {
    let start = Instant::now();
    while !has_finished(event)? {
        thread::sleep(LONGEST_PAUSE.min(start.elapsed() / 32));
    }
    Ok(())
}

/// Commands that cannot be waited for have an unknown effect, so any error loses the device.
impl Timeline for Markers {
    fn finished(&self) -> Result<u64, DriverError> {
        let mut progress = lock(&self.progress);
        while let Some((batch, event)) = progress.marked.front()
            && has_finished(event)?
        {
            progress.finished = *batch;
            progress.marked.pop_front();
        }
        Ok(progress.finished)
    }

    fn wait(&self, batch: u64, waiting: Waiting) -> Result<(), DriverError> {
        match self.of(batch)? {
            Some(_) if waiting == Waiting::Foreground && self.finishes.load(Relaxed) == batch => {
                self.plain.finish().map_err(lost("clFinish"))?
            }
            Some(event) if self.polls(batch, waiting) => poll(&event)?,
            Some(event) => wait(&event)?,
            None => {}
        }
        let mut progress = lock(&self.progress);
        progress.finished = progress.finished.max(batch);
        while progress.marked.pop_front_if(|it| it.0 <= batch).is_some() {}
        Ok(())
    }
}

pub(super) struct Queue {
    pub markers: Arc<Markers>,
    /// Timing slows every command of a queue, so timed commands get one of their own. Each of the two
    /// waits for the other's earlier commands.
    timed: Option<CommandQueue>,
    prefers_finish: bool,
    is_timed: bool,
    submitted: u64,
    clock_runs: bool,
    /// The events of each span.
    spans: Vec<Vec<Event>>,
    /// The data of queued writes, each with its batch.
    writes: VecDeque<(u64, Vec<u8>)>,
}

impl Queue {
    pub fn new(setting: &Setting) -> Result<Self, DriverError> {
        let markers = Markers {
            api: setting.opener.api,
            progress: Mutex::new(Progress {
                marked: VecDeque::with_capacity(2 * MAX_IN_FLIGHT),
                finished: 0,
            }),
            is_cpu: setting.opener.is_cpu,
            plain: setting.new_queue(0)?,
            finishes: AtomicU64::new(0),
        };
        Ok(Self {
            markers: Arc::new(markers),
            timed: None,
            prefers_finish: setting.opener.prefers_finish,
            is_timed: false,
            submitted: 0,
            clock_runs: false,
            spans: Vec::new(),
            writes: VecDeque::new(),
        })
    }

    /// Where to put a command.
    pub fn current(&self) -> &CommandQueue {
        self.markers.finishes.store(0, Relaxed);
        (self.timed.as_ref().filter(|_| self.is_timed)).unwrap_or(&self.markers.plain)
    }

    /// Starts the commands so far, and gives an event for their end.
    fn mark(&self) -> Result<Event, DriverError> {
        let (api, queue, mut event) = (self.markers.api, self.current(), null_mut());
        let status = api.clEnqueueMarkerWithWaitList(queue.get(), 0, null(), &raw mut event);
        check("clEnqueueMarkerWithWaitList", status)?;
        let event = Event::new(event);
        queue.flush().map_err(lost("clFlush"))?;
        Ok(event)
    }

    /// Queues one command, which `call` does given the queue and where to put its event.
    ///
    /// # Safety
    /// `call` passes the driver valid objects, and host memory that outlives the command.
    pub unsafe fn enqueue(
        &mut self,
        name: &'static str,
        call: impl FnOnce(&OpenClRuntime, cl_command_queue, *mut cl_event) -> Option<i32>,
    ) -> Result<(), DriverError> {
        if self.clock_runs != self.is_timed {
            let earlier = self.mark()?;
            self.is_timed = self.clock_runs;
            self.wait_for(&earlier)
                .map_err(|cause| DriverError::Lost(cause.to_string()))?;
        }
        let (api, queue) = (self.markers.api, self.current().get());
        match self.spans.last_mut().filter(|_| self.clock_runs) {
            None => check(name, call(api, queue, null_mut())),
            Some(span) => {
                let mut event = null_mut();
                check(name, call(api, queue, &raw mut event))?;
                span.push(Event::new(event));
                Ok(())
            }
        }
    }

    /// A copy of `data` that lasts until the open batch has finished.
    pub fn keep(&mut self, data: &[u8]) -> *const u8 {
        let finished = lock(&self.markers.progress).finished;
        while self.writes.pop_front_if(|it| it.0 <= finished).is_some() {}
        (self
            .writes
            .push_back_mut((self.submitted + 1, data.to_vec()))
            .1)
            .as_ptr()
    }

    pub fn submit(&mut self) -> Result<(), DriverError> {
        let event = self.mark()?;
        self.submitted += 1;
        (lock(&self.markers.progress).marked).push_back((self.submitted, event));
        // A time can be read only once its own event has completed.
        if self.prefers_finish && !self.is_timed && self.spans.is_empty() {
            self.markers.finishes.store(self.submitted, Relaxed);
        }
        Ok(())
    }

    /// Has later commands wait for an event of another queue.
    pub fn wait_for(&mut self, event: &Event) -> Result<(), DriverError> {
        let (api, queue) = (self.markers.api, self.current().get());
        let status = api.clEnqueueBarrierWithWaitList(queue, 1, &event.get(), null_mut());
        check("clEnqueueBarrierWithWaitList", status)
    }

    pub fn finish(&self) -> Result<(), DriverError> {
        wait(&self.mark()?)
    }

    pub fn start_clock(&mut self, setting: &Setting) -> Result<(), DriverError> {
        if self.timed.is_none() {
            self.timed = Some(setting.new_queue(CL_QUEUE_PROFILING_ENABLE)?);
        }
        self.clock_runs = true;
        self.spans.push(Vec::new());
        Ok(())
    }

    pub fn stop_clock(&mut self) {
        self.clock_runs = false;
    }

    pub fn take_spans(&mut self) -> Result<Vec<u64>, DriverError> {
        let duration = |event: &Event| {
            let start = event.profiling_command_start()?;
            Ok(event.profiling_command_end()?.saturating_sub(start))
        };
        let total = |span: Vec<Event>| span.iter().map(duration).sum::<Result<u64, ClError>>();
        let totals: Result<Vec<u64>, ClError> = self.spans.drain(..).map(total).collect();
        totals.map_err(driver_error("clGetEventProfilingInfo"))
    }
}
