//! Peers that need another compiler: building them, and timing them in a process of their own.
//!
//! Such a peer reads requests, one to a line: a number of runs, the work's name, and its extents.
//! It answers each with the seconds for one run, and exits with a failure if its result is wrong.
//! It lives for the whole benchmark, so it is measured in turn with lanefold like any other peer.

use std::{
    env, fs,
    io::{BufRead, BufReader, ErrorKind, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use lanefold::Device;

/// What every CUDA peer starts with.
const CUDA_PRELUDE: &str = include_str!("../peers/cuda/serve.cuh");

/// Set to a selector, it makes a benchmark print the seconds of its first work there, and exit.
pub const CHILD: &str = "LANEFOLD_BENCH_CHILD";

/// What this binary prints as a [`CHILD`], with lanefold's disk cache in `cache` and the drivers' off.
pub fn time_child(device: &Device, cache: &Path) -> Result<f64> {
    let output = Command::new(env::current_exe()?)
        .env(CHILD, &device.info().selector)
        .env("LANEFOLD_CACHE", cache)
        .envs([
            ("POCL_KERNEL_CACHE", "0"),
            ("MESA_SHADER_CACHE_DISABLE", "true"),
            ("__GL_SHADER_DISK_CACHE", "0"),
            ("CUDA_CACHE_DISABLE", "1"),
        ])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(
        output.status.success(),
        "the new process failed ({})",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

/// Where built peers are kept: `LANEFOLD_BENCH_PEERS`, or `peers` beside the benchmark's binary.
pub fn folder() -> Result<PathBuf> {
    match env::var_os("LANEFOLD_BENCH_PEERS") {
        Some(folder) => Ok(folder.into()),
        None => Ok(env::current_exe()?.with_file_name("peers")),
    }
}

/// Compiles `source` as the file `name`, unless it has been. `None` if `compiler` is not installed.
pub fn build(name: &str, source: &str, compiler: &str, flags: &[&str]) -> Result<Option<PathBuf>> {
    let folder = folder()?;
    let (input, output) = (folder.join(name), folder.join(format!("{name}.out")));
    let text = format!("{source}\n// {compiler} {}\n", flags.join(" "));
    if output.exists() && fs::read_to_string(&input).is_ok_and(|old| old == text) {
        return Ok(Some(output));
    }
    fs::create_dir_all(&folder)?;
    if output.exists() {
        fs::remove_file(&output)?;
    }
    fs::write(&input, text)?;
    match Command::new(compiler)
        .arg(&input)
        .args(flags)
        .arg("-o")
        .arg(&output)
        .output()
    {
        Ok(done) if done.status.success() => Ok(Some(output)),
        Ok(done) => bail!(
            "{compiler} failed on {name}:\n{}",
            String::from_utf8_lossy(&[done.stdout, done.stderr].concat())
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            eprintln!("Left out: the rows against {name}, since {compiler} is not on the path.");
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

/// A running peer.
pub struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(program: &Path) -> Result<Self> {
        Self::spawn(&mut Command::new(program))
    }

    /// Starts a peer in Python. `None` unless `python3` can import `package`.
    pub fn python(source: &str, package: &str, argument: &str) -> Result<Option<Self>> {
        let tried = Command::new("python3")
            .args(["-c", &format!("import {package}")])
            .output();
        if !tried.is_ok_and(|it| it.status.success()) {
            eprintln!("Left out: the rows against {package}, which python3 cannot import.");
            return Ok(None);
        }
        Self::spawn(Command::new("python3").args(["-c", source, argument])).map(Some)
    }

    fn spawn(command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let answers = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self { child, answers })
    }

    /// Builds and starts a CUDA peer, which may use all of `serve.cuh`. `None` without nvcc.
    pub fn cuda(name: &str, source: &str, libraries: &[&str]) -> Result<Option<Self>> {
        let flags = [
            &["-O3", "-std=c++17", "--extended-lambda", "-arch=native"],
            libraries,
        ]
        .concat();
        let program = build(name, &format!("{CUDA_PRELUDE}{source}"), "nvcc", &flags)?;
        program.as_deref().map(Self::start).transpose()
    }

    /// Starts the CubeCL peer. `None` unless `cargo xtask bench --cubecl` has built it.
    pub fn cubecl() -> Result<Option<Self>> {
        let program = folder()?.join("cubecl-peer");
        if !program.exists() {
            eprintln!("Left out: the rows against CubeCL. `cargo xtask bench --cubecl` builds it.");
            return Ok(None);
        }
        Self::start(&program).map(Some)
    }

    /// Seconds for each of `runs` runs of `work` over `extents`.
    pub fn time(&mut self, work: &str, extents: &[usize], runs: u32) -> Result<f64> {
        let extents: Vec<String> = extents.iter().map(usize::to_string).collect();
        let request = format!("{runs} {work} {}\n", extents.join(" "));
        let requests = self.child.stdin.as_mut().context("no pipe")?;
        requests.write_all(request.as_bytes())?;
        let mut answer = String::new();
        ensure!(
            self.answers.read_line(&mut answer)? > 0,
            "the peer stopped at the request {request}"
        );
        answer
            .trim()
            .parse()
            .with_context(|| format!("the peer answered {answer:?}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input, at which it exits.
        let _ = self.child.wait();
    }
}
