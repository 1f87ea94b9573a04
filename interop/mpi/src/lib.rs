//! Runs a lanefold program on many devices, with one MPI rank for each.
//!
//! A [`Grid`] divides a box of cells among the ranks. Each rank holds its part with a *halo* around it:
//! copies of its neighbours' cells, so that a stencil needs no special case at the part's edge.
//!
//! ```standalone_crate
//! use lanefold::prelude::*;
//! use lanefold_mpi::{Domain, Grid, mpi};
//!
//! fn main() -> lanefold_mpi::Result<()> {
//!     let universe = mpi::initialize().expect("MPI starts only once");
//!     let device = lanefold_mpi::best_device(&universe.world())?;
//!     let grid = Grid::new(&universe.world(), &device, Domain::new([64]).periodic([true]))?;
//!     let (mut u, mut sums, ids) = (grid.zeros::<usize>()?, grid.zeros::<usize>()?, grid.ids());
//!     launch!(device, grid.interior(), |[i]| u[[i]] = ids.global([i])[0])?;
//!     grid.launch(&mut u, |cells, u| {
//!         launch!(device, cells, |[i]| sums[[i]] = u[[i - 1]] + u[[i + 1]])
//!     })?;
//!     if let Some(sums) = grid.gather(&sums, 0)? {
//!         assert_eq!(sums[..3], [64, 2, 4]);
//!     }
//!     Ok(())
//! }
//! ```

mod bytes;
mod division;
mod error;
mod grid;
mod halo;
mod ids;
mod ranks;

pub use division::Domain;
pub use error::{Error, Result};
pub use grid::{Grid, Side};
pub use halo::Fields;
pub use ids::Ids;
pub use mpi;
pub use ranks::best_device;

/// The code in the manual runs as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/mpi.md")]
mod manual {}
