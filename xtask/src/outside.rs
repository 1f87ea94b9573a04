//! Builds and runs the first example as a user would: in a crate of its own, outside the checkout.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::{
    command::{cargo, output, root, run},
    drivers::DriverSource,
};

/// Runs the program against the last commit by git URL, and then against the packaged crates.
pub fn check(source: DriverSource) -> Result<()> {
    let commit = output(
        Command::new("git")
            .current_dir(root())
            .args(["rev-parse", "HEAD"]),
    )?;
    let url = format!("file://{}", root().display());
    let by_git = program(
        "2024",
        "lanefold",
        &format!("{{ git = {url:?}, rev = {:?} }}", commit.trim()),
    )?;
    run_program(source, by_git.path())?;
    eprintln!("The first example runs, depending on lanefold by git URL.");

    let unpacked = TempDir::new()?;
    let patches = package(source, unpacked.path())?;
    let dependency = format!(
        "{{ package = \"lanefold\", version = \"={}\" }}\n\n[patch.crates-io]\n{patches}",
        env!("CARGO_PKG_VERSION")
    );
    let renamed = program("2021", "renamed", &dependency)?;
    run_program(source, renamed.path())?;
    eprintln!("It runs from the packaged crates too, in edition 2021, with lanefold renamed.");
    Ok(())
}

/// A new crate that holds the first example, and knows lanefold as `name`.
pub fn program(edition: &str, name: &str, dependency: &str) -> Result<TempDir> {
    let folder = TempDir::new()?;
    let manifest = format!(
        "[package]\nname = \"first\"\nedition = \"{edition}\"\n\n[profile.dev]\ndebug = false\n\n\
         [dependencies]\n{name} = {dependency}\n"
    );
    let main = fs::read_to_string(root().join("examples/saxpy.rs"))?
        .replace("lanefold::", &format!("{name}::"));
    fs::create_dir(folder.path().join("src"))?;
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    fs::write(folder.path().join("src/main.rs"), main)?;
    Ok(folder)
}

/// Runs the program in `folder`. It picks its device, so a fall back to `checker` must not pass.
fn run_program(source: DriverSource, folder: &Path) -> Result<()> {
    // Both programs share their dependencies' builds.
    let target = root().join("target/outside");
    run(cargo(source)
        .current_dir(folder)
        .args(["build", "--quiet", "--target-dir"])
        .arg(&target))?;
    for device in ["opencl", "vulkan"] {
        run(Command::new(root().join(".cargo/with-drivers"))
            .arg(target.join("debug/first"))
            .env("LANEFOLD_DRIVERS", source.name())
            .env("LANEFOLD_DEVICE", device))?;
    }
    Ok(())
}

/// Packages the workspace, unpacks it in `folder`, and returns the lines that patch it in.
fn package(source: DriverSource, folder: &Path) -> Result<String> {
    // Building the program stands in for cargo's own, slower, verification.
    run(cargo(source)
        .args([
            "package",
            "--quiet",
            "--workspace",
            "--exclude",
            "xtask",
            "--exclude",
            "lanefold-downstream",
            "--exclude",
            "lanefold-idioms",
            "--no-verify",
            "--allow-dirty",
            "--target-dir",
        ])
        .arg(folder))?;
    let suffix = format!("-{}.crate", env!("CARGO_PKG_VERSION"));
    let mut patches = String::new();
    for entry in fs::read_dir(folder.join("package")).context("cargo packaged nothing")? {
        let archive = entry?;
        let file = archive.file_name().to_string_lossy().into_owned();
        if let Some(name) = file
            .strip_suffix(&suffix)
            .filter(|name| name.starts_with("lanefold"))
        {
            run(Command::new("tar")
                .current_dir(folder)
                .arg("-xzf")
                .arg(archive.path()))?;
            patches += &format!(
                "{name} = {{ path = {:?} }}\n",
                folder.join(file.trim_end_matches(".crate"))
            );
        }
    }
    Ok(patches)
}
