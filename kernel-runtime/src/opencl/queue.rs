//! One queue. A batch ends with a marker, whose event says when it has finished.
//!
//! A batch that the host waits for at once needs none, since `clFinish` is quicker.

use std::collections::VecDeque;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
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

/// How long a wait polls with no pause, and the longest pause after that.
const POLLING: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

struct Progress {
    /// The batches with markers that are not known to have finished, oldest first.
    marked: VecDeque<(u64, Event)>,
    finished: u64,
}

/// The part of a queue that other threads wait on.
pub(super) struct Markers {
    api: &'static OpenClRuntime,
    /// Timing slows every command of a queue, so timed commands get one of their own. At most one of the
    /// two holds unfinished commands.
    plain: CommandQueue,
    timed: OnceLock<CommandQueue>,
    is_timed: AtomicBool,
    progress: Mutex<Progress>,
    /// A GPU's driver may keep a core busy for as long as it waits.
    polls: bool,
}

fn has_finished(event: &Event) -> Result<bool, DriverError> {
    let status = event.command_execution_status();
    match status.map_err(lost("clGetEventInfo"))?.0 {
        code @ ..0 => Err(lost("a command")(ClError(code))),
        status => Ok(status == CL_COMPLETE),
    }
}

impl Markers {
    pub fn current(&self) -> &CommandQueue {
        (self.timed.get().filter(|_| self.is_timed.load(SeqCst))).unwrap_or(&self.plain)
    }

    /// Starts the commands so far, and gives an event for their end.
    fn mark(&self) -> Result<Event, DriverError> {
        let (queue, mut event) = (self.current(), null_mut());
        let status = (self.api).clEnqueueMarkerWithWaitList(queue.get(), 0, null(), &raw mut event);
        check("clEnqueueMarkerWithWaitList", status)?;
        let event = Event::new(event);
        queue.flush().map_err(lost("clFlush"))?;
        Ok(event)
    }

    /// The first marker that comes after `batch`, if one is still known.
    fn marker(&self, progress: &Progress, batch: u64) -> Result<Option<Event>, DriverError> {
        let Some((_, event)) = progress.marked.iter().find(|it| it.0 >= batch) else {
            return Ok(None);
        };
        check("clRetainEvent", self.api.clRetainEvent(event.get()))?;
        Ok(Some(Event::new(event.get())))
    }

    /// An event that is complete only once a submitted batch has finished.
    pub fn event_after(&self, batch: u64) -> Result<Event, DriverError> {
        let marker = self.marker(&lock(&self.progress), batch)?;
        marker.map_or_else(|| self.mark(), Ok)
    }

    fn wait_for(&self, event: &Event) -> Result<(), DriverError> {
        if !self.polls {
            return event.wait().map_err(lost("clWaitForEvents"));
        }
        let start = Instant::now();
        while !has_finished(event)? {
            match start.elapsed() {
                waited if waited < POLLING => std::hint::spin_loop(),
                waited => thread::sleep(LONGEST_PAUSE.min(waited / 32)),
            }
        }
        Ok(())
    }
}

/// Commands that cannot be waited for have an unknown effect, so any error loses the device.
impl Timeline for Markers {
    fn finished(&self) -> Result<u64, DriverError> {
        let mut progress = lock(&self.progress);
        while let Some((batch, event)) = progress.marked.front()
            && (*batch <= progress.finished || has_finished(event)?)
        {
            progress.finished = progress.finished.max(*batch);
            progress.marked.pop_front();
        }
        Ok(progress.finished)
    }

    fn wait(&self, batch: u64) -> Result<(), DriverError> {
        let progress = lock(&self.progress);
        if progress.finished >= batch {
            return Ok(());
        }
        let marker = self.marker(&progress, batch)?;
        drop(progress);
        match marker {
            Some(event) => self.wait_for(&event)?,
            None => self.current().finish().map_err(lost("clFinish"))?,
        }
        let mut progress = lock(&self.progress);
        progress.finished = progress.finished.max(batch);
        while progress.marked.pop_front_if(|it| it.0 <= batch).is_some() {}
        Ok(())
    }
}

pub(super) struct Queue {
    pub markers: Arc<Markers>,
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
            plain: setting.new_queue(0)?,
            timed: OnceLock::new(),
            is_timed: AtomicBool::new(false),
            progress: Mutex::new(Progress {
                marked: VecDeque::with_capacity(2 * MAX_IN_FLIGHT),
                finished: 0,
            }),
            polls: !setting.opener.is_cpu,
        };
        Ok(Self {
            markers: Arc::new(markers),
            submitted: 0,
            clock_runs: false,
            spans: Vec::new(),
            writes: VecDeque::new(),
        })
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
        if self.clock_runs != self.markers.is_timed.load(SeqCst) {
            self.finish()?;
            self.markers.is_timed.store(self.clock_runs, SeqCst);
        }
        let (api, queue) = (self.markers.api, self.markers.current().get());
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

    pub fn submit(&mut self, waiting: Waiting) -> Result<(), DriverError> {
        self.submitted += 1;
        if waiting == Waiting::Later {
            let event = self.markers.mark()?;
            (lock(&self.markers.progress).marked).push_back((self.submitted, event));
        }
        Ok(())
    }

    /// Has later commands wait for an event of another queue.
    pub fn wait_for(&mut self, event: &Event) -> Result<(), DriverError> {
        let (api, queue) = (self.markers.api, self.markers.current().get());
        let status = api.clEnqueueBarrierWithWaitList(queue, 1, &event.get(), null_mut());
        check("clEnqueueBarrierWithWaitList", status)
    }

    pub fn finish(&self) -> Result<(), DriverError> {
        self.markers.current().finish().map_err(lost("clFinish"))
    }

    pub fn start_clock(&mut self, setting: &Setting) -> Result<(), DriverError> {
        if self.markers.timed.get().is_none() {
            let timed = setting.new_queue(CL_QUEUE_PROFILING_ENABLE)?;
            self.markers.timed.get_or_init(|| timed);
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
