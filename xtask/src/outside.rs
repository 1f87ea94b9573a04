//! Builds and runs the first example and the flow solver as a user would: in a crate of their own, outside the checkout.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{
    command::{cargo, output, root, run},
    drivers::DriverSource,
};

const SOLVER_DEPENDENCIES: &str = r#"anyhow = "1"
clap = { version = "4", features = ["derive"] }
image = { version = "0.25", default-features = false, features = ["png"] }
indicatif = { version = "0.18", default-features = false }
vtkio = { version = "0.7.0-rc2", default-features = false }
"#;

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
    run_solver(source, by_git.path())?;
    eprintln!("The first example and the flow solver run, depending on lanefold by git URL.");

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

/// Builds the program in `folder`, and gives its path.
fn build(source: DriverSource, folder: &Path) -> Result<PathBuf> {
    // All the programs share their dependencies' builds.
    let target = root().join("target/outside");
    run(cargo(source)
        .current_dir(folder)
        .args(["build", "--quiet", "--target-dir"])
        .arg(&target))?;
    Ok(target.join("debug/first"))
}

/// Runs the program in `folder` on each back end.
fn run_program(source: DriverSource, folder: &Path) -> Result<()> {
    let program = build(source, folder)?;
    for device in ["opencl", "vulkan"] {
        run(Command::new(root().join(".cargo/with-drivers"))
            .arg(&program)
            .env("LANEFOLD_DRIVERS", source.name())
            .env("LANEFOLD_DEVICE", device))?;
    }
    run_without_drivers(Command::new(program).current_dir(folder))
}

/// Makes the crate in `folder` the flow solver, and runs that.
fn run_solver(source: DriverSource, folder: &Path) -> Result<()> {
    let manifest = folder.join("Cargo.toml");
    fs::write(
        &manifest,
        fs::read_to_string(&manifest)? + SOLVER_DEPENDENCIES,
    )?;
    run(Command::new("cp")
        .arg("-R")
        .arg(root().join("examples/fluid/."))
        .arg(folder.join("src")))?;
    let arguments = ["vortex2d", "--cells", "64", "--until", "1"];
    run_without_drivers(
        Command::new(build(source, folder)?)
            .current_dir(folder)
            .args(arguments),
    )
}

/// The program picks its device. It would say so on standard error if that were `checker`.
fn run_without_drivers(command: &mut Command) -> Result<()> {
    let empty = TempDir::new()?;
    let output = command
        .env_clear()
        .env("OCL_ICD_VENDORS", empty.path())
        .env("LANEFOLD_VULKAN_LOADER", empty.path().join("none"))
        .output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && said.is_empty(),
        "with no driver, the program ended with {} and said: {said}",
        output.status
    );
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
