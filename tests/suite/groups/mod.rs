//! Shared memory, barriers, atomics and every kind of group, on every device.

mod atomics;
pub mod barriers;
mod limits;
mod live_values;
mod methods;
mod model;
mod narrow;
pub mod subgroups;
mod tiles;
pub mod workarounds;
