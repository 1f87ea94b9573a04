//! Runs every benchmark and joins their rows into one table.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use tempfile::TempDir;

use crate::{
    command::{cargo, root, run},
    drivers::DriverSource,
    outside,
};

const COLUMNS: [&str; 7] = ["Device", "Work", "Against", "Ours", "Peer", "Ratio", "Goal"];
/// Each way to depend on lanefold, and the most of CubeCL's build time that it should take.
const BUILDS: [(&str, bool, f64); 2] = [("with cpu", true, 0.3), ("without cpu", false, 0.15)];

#[derive(Args)]
pub struct BenchOptions {
    /// Also build CubeCL from clean, compare the build times, and run it as a peer (slow)
    #[arg(long)]
    cubecl: bool,
    /// Run on this device only; may be repeated [default: cpu, every OpenCL device and every GPU]
    #[arg(long, value_name = "SELECTOR")]
    device: Vec<String>,
    /// Run only the work whose name holds one of these
    filters: Vec<String>,
}

pub fn run_all(source: DriverSource, options: &BenchOptions) -> Result<()> {
    let peers = root().join("target/peers");
    let builds = options
        .cubecl
        .then(|| compare_builds(source, &peers))
        .transpose()?;

    let mut command = cargo(source);
    command
        .args([
            "bench",
            "--no-fail-fast",
            "--features",
            "num-complex",
            "--bench",
            "*",
            "--",
            "--no-header",
        ])
        .args(&options.filters);
    // The peers on rayon should have the vectors that the drivers' compilers have.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
        command.env("RUSTFLAGS", flags + " -C target-feature=+avx2,+fma");
    }
    for device in &options.device {
        command.args(["--device", device]);
    }
    let mut child = command
        .env("LANEFOLD_BENCH_PEERS", peers)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut rows = Vec::new();
    for line in BufReader::new(child.stdout.take().context("no pipe")?).lines() {
        let line = line?;
        // Shown as progress, since the whole run takes minutes.
        eprintln!("{line}");
        rows.extend(line.starts_with('|').then_some(line));
    }
    rows.extend(builds.into_iter().flatten());
    print!("\n{}", table(&rows));
    ensure!(
        child.wait()?.success(),
        "a benchmark failed, so the table is not whole"
    );
    ensure!(
        !rows.is_empty(),
        "no work has a name that holds any of {:?}",
        options.filters
    );
    Ok(())
}

/// `rows` of Markdown under the table's head, with the columns aligned.
fn table(rows: &[String]) -> String {
    let mut cells = vec![COLUMNS.to_vec(), vec!["---"; COLUMNS.len()]];
    cells.extend(
        rows.iter()
            .map(|row| row.split('|').skip(1).map(str::trim).collect()),
    );
    let mut lines = vec!["|".to_owned(); cells.len()];
    for column in 0..COLUMNS.len() {
        let texts: Vec<&str> = cells
            .iter()
            .map(|row| row.get(column).copied().unwrap_or(""))
            .collect();
        let width = texts
            .iter()
            .map(|text| text.chars().count())
            .max()
            .unwrap_or(0);
        for (line, text) in lines.iter_mut().zip(texts) {
            *line += &format!(" {text:width$} |");
        }
    }
    lines.join("\n") + "\n"
}

/// Builds the first example and the same program in CubeCL from clean, and leaves the CubeCL peer in `peers`.
fn compare_builds(source: DriverSource, peers: &Path) -> Result<Vec<String>> {
    let (folder, target) = (root().join("benches/peers/cubecl"), TempDir::new()?);
    let theirs = time_build(source, &folder, "saxpy", target.path())?;
    time_build(source, &folder, "cubecl-peer", target.path())?;
    fs::create_dir_all(peers)?;
    fs::copy(
        target.path().join("release/cubecl-peer"),
        peers.join("cubecl-peer"),
    )?;

    let row = |(name, has_cpu, goal): (&str, bool, f64)| {
        let dependency = format!("{{ path = {:?}, default-features = {has_cpu} }}", root());
        let program = outside::program("2024", "lanefold", &dependency)?;
        let folder = program.path();
        let ours = time_build(source, folder, "first", &folder.join("target"))?;
        let ratio = ours / theirs;
        let verdict = if ratio <= goal { "met" } else { "MISSED" };
        Ok(format!(
            "| host | clean release build {name}, CPU time | CubeCL | {ours:.0} s | {theirs:.0} s | time {ratio:.2} | <= {goal} {verdict} |"
        ))
    };
    BUILDS.into_iter().map(row).collect()
}

/// The CPU seconds of a release build, without the downloads.
fn time_build(source: DriverSource, folder: &Path, binary: &str, target: &Path) -> Result<f64> {
    run(cargo(source).current_dir(folder).args(["fetch", "--quiet"]))?;
    eprintln!("Building {binary}");
    let (start, before) = (Instant::now(), children_cpu_seconds()?);
    run(cargo(source)
        .current_dir(folder)
        .args([
            "build",
            "--quiet",
            "--release",
            "--bin",
            binary,
            "--target-dir",
        ])
        .arg(target))?;
    let seconds = children_cpu_seconds()? - before;
    eprintln!(
        "  {:.0} s, and {seconds:.0} s of CPU time",
        start.elapsed().as_secs_f64()
    );
    Ok(seconds)
}

/// The user and system time of all the children that have ended.
fn children_cpu_seconds() -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let status = fs::read_to_string("/proc/self/stat").context("timing a build needs Linux")?;
    // `cutime` and `cstime` are the 14th and 15th fields after the program's name.
    let fields = status.rsplit(')').next().unwrap_or_default();
    let ticks = fields
        .split_whitespace()
        .skip(13)
        .take(2)
        .map(str::parse::<f64>)
        .sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_A_SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_width_line_up() {
        let rows = [
            "| a | a longer name | c | 1 | 2 | 3 |   |".to_owned(),
            "|b|w|x|y|z|r|met|".to_owned(),
        ];
        let expected = "\
| Device | Work          | Against | Ours | Peer | Ratio | Goal |
| ---    | ---           | ---     | ---  | ---  | ---   | ---  |
| a      | a longer name | c       | 1    | 2    | 3     |      |
| b      | w             | x       | y    | z    | r     | met  |
";
        assert_eq!(table(&rows), expected);
    }
}
