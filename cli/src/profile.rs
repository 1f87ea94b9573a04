//! `profile`: sums the events that `LANEFOLD_PROFILE` makes a program write, and turns them into a
//! trace.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fs::{self, File},
    io::{BufRead, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use crate::observe::Cargo;

#[derive(Args)]
pub struct ProfileOptions {
    /// Where to write the trace, which ui.perfetto.dev opens
    #[arg(long, value_name = "FILE", default_value = "lanefold-trace.json")]
    trace: PathBuf,
    #[command(flatten)]
    cargo: Cargo,
}

/// One line of a process's file.
#[derive(Debug, PartialEq)]
struct Event<'a> {
    is_launch: bool,
    device: &'a str,
    kernel: &'a str,
    /// Since 1970.
    start: Duration,
    duration: Duration,
}

impl<'a> Event<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let [kind, kernel, device, start, duration] =
            Vec::from_iter(line.split('\t')).try_into().ok()?;
        Some(Self {
            is_launch: kind == "launch",
            device,
            kernel,
            start: Duration::from_nanos(start.parse().ok()?),
            duration: Duration::from_nanos(duration.parse().ok()?),
        })
        .filter(|event| event.is_launch || kind == "compile")
    }
}

/// All that one kernel did on one device.
#[derive(Default)]
struct Totals {
    launches: u64,
    device_time: Duration,
    variants: u64,
    compile_time: Duration,
}

/// Totals by kernel and device.
type Summary = BTreeMap<(String, String), Totals>;

pub fn run(options: &ProfileOptions, out: &mut dyn Write) -> Result<ExitCode> {
    let cannot_write = || format!("cannot write the trace to {}", options.trace.display());
    // Found out before a long run, not after it. An earlier trace stays until there is a new one.
    let folder = options
        .trace
        .parent()
        .filter(|path| *path != Path::new(""))
        .unwrap_or(Path::new("."));
    ensure!(
        !options.trace.is_dir(),
        "{}: it is a folder",
        cannot_write()
    );
    tempfile::tempfile_in(folder).with_context(cannot_write)?;

    let origin = SystemTime::UNIX_EPOCH.elapsed()?;
    let recording = options.cargo.record("LANEFOLD_PROFILE")?;
    let mut files = recording.files("tsv")?;
    files.retain(|file| fs::metadata(file).is_ok_and(|data| data.len() > 0));
    if files.is_empty() {
        return recording.nothing("no kernel was launched");
    }
    let mut trace = Trace::new(
        BufWriter::new(File::create(&options.trace).with_context(cannot_write)?),
        origin,
    )?;
    let mut summary = Summary::new();
    for file in &files {
        let process = file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .parse()
            .unwrap_or(0);
        for line in BufReader::new(File::open(file)?).lines() {
            let line = line?;
            // A process that was killed may have left half a line.
            let Some(event) = Event::parse(&line) else {
                eprintln!("warning: left out a damaged event: {line:?}");
                continue;
            };
            trace.add(process, &event).with_context(cannot_write)?;
            add(&mut summary, &event);
        }
    }
    trace.finish().with_context(cannot_write)?;
    print(&summary, out)?;
    writeln!(
        out,
        "\nThe trace is in {}. Open it at https://ui.perfetto.dev.",
        options.trace.display()
    )?;
    Ok(recording.exit_code())
}

fn add(summary: &mut Summary, event: &Event) {
    let totals = summary
        .entry((event.kernel.to_owned(), event.device.to_owned()))
        .or_default();
    if event.is_launch {
        totals.launches += 1;
        totals.device_time += event.duration;
    } else {
        totals.variants += 1;
        totals.compile_time += event.duration;
    }
}

/// The table, with the most device time first.
fn print(summary: &Summary, out: &mut dyn Write) -> Result<()> {
    let mut rows: Vec<(&(String, String), &Totals)> = summary.iter().collect();
    rows.sort_by_key(|(_, totals)| Reverse(totals.device_time));
    let width = summary
        .keys()
        .map(|(kernel, _)| kernel.chars().count())
        .fold(6, usize::max);
    writeln!(
        out,
        "{:width$}  launches  device time        mean  variants  compile time  device",
        "kernel"
    )?;
    for (
        (kernel, device),
        Totals {
            launches,
            device_time,
            variants,
            compile_time,
        },
    ) in rows
    {
        let mean = device_time.div_f64((*launches).max(1) as f64);
        writeln!(
            out,
            "{kernel:width$}  {launches:8}  {device_time:>11.2?}  {mean:>10.2?}  {variants:8}  {compile_time:>12.2?}  {device}"
        )?;
    }
    Ok(())
}

/// Writes Chrome's JSON trace format as events come, since there may be millions.
struct Trace<W> {
    out: W,
    /// The trace's zero. Microseconds since 1970 would leave a JSON number too few digits.
    origin: Duration,
    /// For each process, device and kind of event: its tracks' numbers, and when each is next free.
    tracks: BTreeMap<(u32, String, bool), Vec<(usize, Duration)>>,
    track_count: usize,
}

impl<W: Write> Trace<W> {
    fn new(mut out: W, origin: Duration) -> Result<Self> {
        write!(out, "{{\"traceEvents\": [")?;
        Ok(Self {
            out,
            origin,
            tracks: BTreeMap::new(),
            track_count: 0,
        })
    }

    fn add(&mut self, process: u32, event: &Event) -> Result<()> {
        let kind = if event.is_launch { "launch" } else { "compile" };
        let tracks = self
            .tracks
            .entry((process, event.device.to_owned(), event.is_launch))
            .or_default();
        // Perfetto drops slices that overlap on one track, as those of two threads may.
        let place = tracks
            .iter()
            .position(|&(_, free)| free <= event.start)
            .unwrap_or(tracks.len());
        if place == tracks.len() {
            let separator = if self.track_count == 0 { "" } else { "," };
            self.track_count += 1;
            tracks.push((self.track_count, Duration::ZERO));
            let name = json!({
                "ph": "M", "name": "thread_name", "pid": process, "tid": self.track_count,
                "args": { "name": format!("{kind}: {}", event.device) },
            });
            write!(self.out, "{separator}\n{name}")?;
        }
        tracks[place].1 = event.start + event.duration;
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let slice = json!({
            "ph": "X", "name": event.kernel, "cat": kind, "pid": process, "tid": tracks[place].0,
            "ts": microseconds(event.start.saturating_sub(self.origin)), "dur": microseconds(event.duration),
        });
        Ok(write!(self.out, ",\n{slice}")?)
    }

    fn finish(mut self) -> Result<()> {
        writeln!(self.out, "\n]}}")?;
        Ok(self.out.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: [&str; 4] = [
        "compile\tadd\tgpu\t0\t5000000",
        "launch\tadd\tgpu\t6000000\t2000",
        "launch\tscale\tgpu\t6001000\t9000",
        "launch\tadd\tgpu\t6002000\t4000",
    ];

    #[test]
    fn damaged_lines_are_no_events() {
        for line in [
            "",
            "launch\tadd\tgpu\t1",
            "launch\tadd\tgpu\t1\t",
            "lunch\tadd\tgpu\t1\t2",
        ] {
            assert_eq!(Event::parse(line), None, "{line:?}");
        }
    }

    #[test]
    fn the_table_sums_by_kernel_with_the_slowest_first() {
        let mut summary = Summary::new();
        LINES
            .iter()
            .for_each(|line| add(&mut summary, &Event::parse(line).unwrap()));
        let mut text = Vec::new();
        print(&summary, &mut text).unwrap();
        let expected = "\
kernel  launches  device time        mean  variants  compile time  device
scale          1       9.00µs      9.00µs         0        0.00ns  gpu
add            2       6.00µs      3.00µs         1        5.00ms  gpu
";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }

    #[test]
    fn launches_that_overlap_get_tracks_of_their_own() {
        let mut text = Vec::new();
        let mut trace = Trace::new(&mut text, Duration::ZERO).unwrap();
        LINES
            .iter()
            .for_each(|line| trace.add(7, &Event::parse(line).unwrap()).unwrap());
        trace.finish().unwrap();
        let trace: serde_json::Value = serde_json::from_slice(&text).unwrap();
        let slices = trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["ph"] == "X");
        let found: Vec<_> = slices
            .map(|slice| json!([slice["tid"], slice["ts"], slice["dur"]]))
            .collect();
        assert_eq!(
            json!(found),
            json!([
                [1, 0.0, 5000.0],
                [2, 6000.0, 2.0],
                [3, 6001.0, 9.0],
                [2, 6002.0, 4.0]
            ])
        );
    }
}
