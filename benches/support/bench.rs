//! The command line of a benchmark: which devices, and which rows.

use anyhow::{Context, Result, bail};
use lanefold::{Backend, Device, DeviceInfo, DeviceKind};

use super::table;

const USAGE: &str = "arguments: [--device SELECTOR]... [--no-header] [--alone] [TEXT]...
Runs the work whose name holds any TEXT, on `cpu`, every OpenCL device and every GPU unless some are named.
With --alone, `everyday` times only lanefold, and briefly, to compare settings of LANEFOLD_DISABLE.";

/// One run of a benchmark.
pub struct Bench {
    selectors: Vec<String>,
    filters: Vec<String>,
    /// Whether to leave the peers out.
    pub alone: bool,
}

impl Bench {
    /// Reads the process's arguments, and prints the head of the table.
    pub fn from_arguments() -> Result<Self> {
        let mut bench = Self {
            selectors: Vec::new(),
            filters: Vec::new(),
            alone: false,
        };
        let mut has_header = true;
        let mut arguments = std::env::args().skip(1);
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                // Cargo adds it.
                "--bench" => {}
                "--no-header" => has_header = false,
                "--alone" => bench.alone = true,
                "--device" => bench.selectors.push(arguments.next().context(USAGE)?),
                flag if flag.starts_with('-') => bail!("unknown flag {flag}\n{USAGE}"),
                _ => bench.filters.push(argument),
            }
        }
        if bench.selectors.is_empty() {
            let is_fast = |info: &DeviceInfo| {
                matches!(info.backend, Backend::OpenCl | Backend::Cpu)
                    || info.kind == DeviceKind::Gpu
            };
            bench.selectors = Device::list()
                .into_iter()
                .filter(is_fast)
                .map(|info| info.selector)
                .collect();
        }
        if has_header {
            table::print_header();
        }
        Ok(bench)
    }

    /// Whether the work called `name` was asked for.
    pub fn wants(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    /// Runs `measure` on each device.
    pub fn each_device(&self, mut measure: impl FnMut(&Device) -> Result<()>) -> Result<()> {
        for selector in &self.selectors {
            let device = Device::open(selector)?;
            let info = device.info();
            eprintln!(
                "{}: {}, driver {}",
                table::label(&device),
                info.name,
                info.driver_version
            );
            measure(&device).with_context(|| format!("on {selector}"))?;
        }
        Ok(())
    }
}

/// Whether `device` gets the sizes and peers of a GPU.
pub fn is_gpu(device: &Device) -> bool {
    device.info().kind == DeviceKind::Gpu
}

/// The driver that `cpu` is measured against, if it is installed.
pub fn pocl() -> Option<Device> {
    let left_out = |error: &lanefold::Error| eprintln!("Left out: the rows against PoCL: {error}");
    Device::open("opencl:pocl").inspect_err(left_out).ok()
}
