//! Living in the user's process: its exit, its forks, its memory and its standard streams.

pub(crate) mod console;
pub(crate) mod exit;
pub(crate) mod gate;
pub(crate) mod headroom;
