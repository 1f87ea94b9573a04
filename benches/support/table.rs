//! The table of ratios. Its rows are Markdown, so that they can go straight into the docs.

use lanefold::{Device, DeviceInfo};

/// What a row aims at, and so which way round its ratio is.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Our time is at most this many times the peer's.
    TimeAtMost(f64),
    /// Our speed is at least this many times the peer's.
    SpeedAtLeast(f64),
    /// The ratio of times is only stated.
    None,
}

/// One comparison.
pub struct Row<'a> {
    pub work: &'a str,
    pub against: &'a str,
    /// Our seconds, and the peer's for the same amount of work.
    pub seconds: [f64; 2],
    pub goal: Goal,
}

impl Row<'_> {
    pub fn print(&self, device: &Device) {
        let [ours, peer] = self.seconds;
        let (time, speed) = (ours / peer, peer / ours);
        let (ratio, goal) = match self.goal {
            Goal::TimeAtMost(most) => (
                format!("time {time:.2}"),
                format!("<= {most:.2} {}", verdict(time <= most)),
            ),
            Goal::SpeedAtLeast(least) => (
                format!("speed {speed:.2}"),
                format!(">= {least:.2} {}", verdict(speed >= least)),
            ),
            Goal::None => (format!("time {time:.2}"), String::new()),
        };
        print_cells([
            &label(device),
            self.work,
            self.against,
            &duration(ours),
            &duration(peer),
            &ratio,
            &goal,
        ]);
    }
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// Prints a row that has our time and no peer.
pub fn print_alone(device: &Device, work: &str, seconds: f64) {
    print_cells([&label(device), work, "", &duration(seconds), "", "", ""]);
}

/// Prints a row that sums up the ratios of several rows' times, with the most that it should be.
pub fn print_summary(device: &Device, work: &str, against: &str, ratio: f64, most: Option<f64>) {
    let goal = most.map(|most| format!("<= {most:.2} {}", verdict(ratio <= most)));
    let (ratio, goal) = (format!("time {ratio:.2}"), goal.unwrap_or_default());
    print_cells([&label(device), work, against, "", "", &ratio, &goal]);
}

/// The back end and a word for the driver.
pub fn label(device: &Device) -> String {
    let info = device.info();
    let driver = match info.driver.split([' ', '(']).next() {
        Some("Portable") => "PoCL",
        word => word.unwrap_or_default(),
    };
    format!("{} {driver}", info.backend)
}

pub fn print_header() {
    print_cells(["Device", "Work", "Against", "Ours", "Peer", "Ratio", "Goal"]);
    print_cells(["---"; 7]);
}

fn print_cells([device, work, against, ours, peer, ratio, goal]: [&str; 7]) {
    println!(
        "| {device:15} | {work:38} | {against:22} | {ours:>9} | {peer:>9} | {ratio:11} | {goal:14} |"
    );
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-4 => format!("{:.2} us", seconds * 1e6),
        ..1e-2 => format!("{:.0} us", seconds * 1e6),
        _ => format!("{:.1} ms", seconds * 1e3),
    }
}
