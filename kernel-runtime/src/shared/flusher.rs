//! Starts queued work with no further call.
//!
//! A command may be left in an open batch, in the hope that more will follow. If none does, a thread
//! submits the batch within two ticks. Waking a thread costs as much as a launch, so it goes on
//! ticking for a while after the last command, and only then sleeps until the next.

use std::sync::{Arc, Mutex, OnceLock, TryLockError, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use super::DeviceState;
use crate::context::Context;
use crate::process::gate::{self, Generation};

const TICK: Duration = Duration::from_millis(1);
/// The ticks after the last command.
const TICKS: u32 = 100;

/// The thread, which starts when it is first needed. It is `None` if the system refused it.
#[derive(Default)]
pub(super) struct Flusher(OnceLock<Option<Thread>>);

impl Flusher {
    /// The thread ends if it then finds its device gone.
    pub fn wake(&self) {
        self.0.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

/// Whether to tick again, or `None` once the device is gone or the process is exiting.
fn tick(context: &Weak<Mutex<Context>>, generation: Generation) -> Option<bool> {
    let _inside = gate::enter(generation).ok()?;
    let context = context.upgrade()?;
    // Waiting for the lock would slow down a thread that is launching.
    let mut context = match context.try_lock() {
        Ok(context) => context,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => return Some(true),
    };
    // A loss is kept, and so reported by the next call.
    let _ = context.or_lose(|it| it.scheduler.tick());
    context.ticks_left = context.ticks_left.saturating_sub(1);
    Some(context.ticks_left > 0)
}

impl DeviceState {
    /// Called after each command.
    #[inline]
    pub(super) fn see_that_work_starts(&self, context: &mut Context) {
        if context.scheduler.has_open_batch()
            && std::mem::replace(&mut context.ticks_left, TICKS) == 0
        {
            self.wake_flusher(context);
        }
    }

    #[cold]
    fn wake_flusher(&self, context: &mut Context) {
        let start = || {
            let (context, generation) = (Arc::downgrade(&self.context), self.generation);
            let run = move || {
                while let Some(goes_on) = tick(&context, generation) {
                    match goes_on {
                        true => thread::sleep(TICK),
                        false => thread::park(),
                    }
                }
            };
            let thread = thread::Builder::new().name("lanefold-flush".to_owned());
            thread.spawn(run).ok().map(|it| it.thread().clone())
        };
        if self.flusher.0.get_or_init(start).is_none() {
            context.ticks_left = 0;
            let _ = context.or_lose(|it| it.scheduler.start_all());
        }
        self.flusher.wake();
    }
}
