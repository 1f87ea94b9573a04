//! The suite that runs on every device. It is one binary, because a driver's first build in a
//! process takes seconds.

mod algo;
mod backends;
mod checker;
mod differential;
mod groups;
mod host;
mod language;
mod launch;
mod numeric;
mod platforms;
mod queues;
mod support;
