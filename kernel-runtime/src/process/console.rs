//! Prints from destructors and exit handlers, which must neither panic nor wait for a lock.

use std::fs::File;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::fd::AsFd as AsStream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as AsStream;
use std::panic::catch_unwind;

use super::gate;

/// Writes to standard output.
pub(crate) fn print(text: &str) {
    write(io::stdout(), text, |text| print!("{text}"));
}

/// Writes to standard error.
pub(crate) fn eprint(text: &str) {
    write(io::stderr(), text, |text| eprint!("{text}"));
}

/// Writes a line of lanefold's own to standard error.
pub(crate) fn warn(message: &str) {
    eprint(&format!("lanefold: {message}\n"));
}

/// std's macros are what a test harness captures, so `through_std` is the usual way. During exit it
/// is not used, because a thread that will never run again may hold the stream's lock.
fn write(stream: impl AsStream, text: &str, through_std: fn(&str)) {
    if !gate::is_closed() {
        // The macros panic on a closed pipe.
        return drop(catch_unwind(|| through_std(text)));
    }
    #[cfg(unix)]
    let stream = stream.as_fd();
    #[cfg(windows)]
    let stream = stream.as_handle();
    let _ = (stream.try_clone_to_owned()).and_then(|it| File::from(it).write_all(text.as_bytes()));
}
