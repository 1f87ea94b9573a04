//! Living in the user's process: its exit, its forks, its memory, its stacks and its standard streams.

pub(crate) mod console;
pub(crate) mod exit;
pub(crate) mod gate;
pub(crate) mod headroom;
pub(crate) mod stack;
