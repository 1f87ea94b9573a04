//! Installs what `lanefold-mpi` is built and tested with.

use anyhow::{Result, ensure};

use crate::{command::find_program, drivers::debian};

/// MPICH, and the libclang with which the `mpi` crate reads its header.
const PACKAGES: [&str; 3] = ["mpich", "libmpich-dev", "libclang-dev"];

pub fn install() -> Result<()> {
    if find_program("apt-get").is_some() {
        return debian::install_packages(&PACKAGES);
    }
    ensure!(
        find_program("mpiexec").is_some(),
        "the tests of lanefold-mpi need MPICH and libclang. Install those, or run the other tests with \
         `cargo xtask test --workspace --all-features --exclude lanefold-mpi`"
    );
    Ok(())
}
