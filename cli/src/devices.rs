//! `devices`: what lanefold finds on this machine, and what to install for what it does not find.

use std::{io::Write, process::ExitCode};

use anyhow::Result;
use clap::Args;
use lanefold_runtime::{Backend, Device, DeviceFeatures, DeviceInfo, Workaround, hooks};
use serde_json::{Value, json};

#[derive(Args)]
pub struct DevicesOptions {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &DevicesOptions, out: &mut dyn Write) -> Result<ExitCode> {
    let devices = Device::list();
    let absences = hooks::absences();
    if options.json {
        let absence = |(backend, reason): &(Backend, String)| {
            let advice = advice(*backend, reason);
            json!({ "backend": backend.to_string(), "reason": reason, "advice": advice })
        };
        let all = json!({
            "devices": Value::from_iter(devices.iter().map(to_json)),
            "missing": Value::from_iter(absences.iter().map(absence)),
        });
        writeln!(out, "{all:#}")?;
    } else {
        devices.iter().try_for_each(|info| describe(info, out))?;
        for (backend, reason) in &absences {
            writeln!(out, "{backend}: {reason}")?;
            if let Some(advice) = advice(*backend, reason) {
                writeln!(out, "  {advice}")?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What to install, if `reason` says that a loader or a driver is missing.
fn advice(backend: Backend, reason: &str) -> Option<&'static str> {
    let lacks_loader = reason.starts_with("no loader");
    match (backend, lacks_loader) {
        _ if !lacks_loader && !reason.starts_with("no driver") => None,
        (Backend::OpenCl, true) => Some(
            "Install the OpenCL loader (Debian: ocl-icd-libopencl1; conda-forge: ocl-icd), and a driver: \
             your GPU maker's, or PoCL (Debian: pocl-opencl-icd; conda-forge: pocl-cpu).",
        ),
        (Backend::OpenCl, false) => Some(
            "Install your GPU maker's OpenCL driver, or PoCL for the CPU (Debian: pocl-opencl-icd; conda-forge: pocl-cpu).",
        ),
        (Backend::Vulkan, true) => Some(
            "Install the Vulkan loader (Debian: libvulkan1; conda-forge: libvulkan-loader), and a driver: \
             your GPU maker's, or Mesa's (Debian: mesa-vulkan-drivers; conda-forge: mesa-lavapipe).",
        ),
        (Backend::Vulkan, false) => Some(
            "Install your GPU maker's Vulkan driver, or Mesa's (Debian: mesa-vulkan-drivers; conda-forge: mesa-lavapipe).",
        ),
        _ => None,
    }
}

fn features(features: &DeviceFeatures) -> [(&'static str, bool); 10] {
    [
        ("spirv", features.spirv),
        ("f64", features.f64),
        ("int8", features.int8),
        ("int16", features.int16),
        ("atomic64", features.atomic64),
        ("f16_tensor_cores", features.f16_tensor_cores),
        ("bf16_tensor_cores", features.bf16_tensor_cores),
        ("int8_tensor_cores", features.int8_tensor_cores),
        ("flushes_f32_denormals", features.flushes_f32_denormals),
        ("flushes_f64_denormals", features.flushes_f64_denormals),
    ]
}

fn to_json(info: &DeviceInfo) -> Value {
    let limits = &info.limits;
    let workaround = |it: &Workaround| json!({ "name": it.name, "reason": it.reason });
    json!({
        "selector": info.selector,
        "name": info.name,
        "vendor": info.vendor,
        "driver": info.driver,
        "driver_version": info.driver_version,
        "tested": info.tested,
        "backend": info.backend.to_string(),
        "kind": info.kind.to_string(),
        "limits": {
            "memory_bytes": limits.memory_bytes,
            "buffer_bytes": limits.buffer_bytes,
            "shared_bytes": limits.shared_bytes,
            "group_items": limits.group_items,
            "compute_units": limits.compute_units,
        },
        "features": Value::from_iter(features(&info.features)),
        "subgroup_sizes": info.subgroup_sizes,
        "workarounds": Value::from_iter(info.workarounds.iter().map(workaround)),
    })
}

pub fn describe(info: &DeviceInfo, out: &mut dyn Write) -> Result<()> {
    let limits = &info.limits;
    let present: Vec<&str> = features(&info.features)
        .into_iter()
        .filter_map(|(name, has)| has.then_some(name))
        .collect();
    let sizes: Vec<String> = info.subgroup_sizes.iter().map(usize::to_string).collect();
    let units = limits
        .compute_units
        .map_or(String::new(), |count| format!(", {count} compute units"));
    writeln!(out, "{}  {}", info.selector, info.name)?;
    writeln!(out, "  kind        {}{units}", info.kind)?;
    writeln!(out, "  driver      {} {}", info.driver, info.driver_version)?;
    match info.tested {
        true => writeln!(out, "  tested      yes")?,
        false => writeln!(
            out,
            "  tested      no; `cargo lanefold check {}` tries it",
            info.selector
        )?,
    }
    writeln!(
        out,
        "  memory      {}, and {} for one buffer",
        bytes(limits.memory_bytes),
        bytes(limits.buffer_bytes)
    )?;
    writeln!(
        out,
        "  group       {} items, and {} of shared memory",
        limits.group_items,
        bytes(limits.shared_bytes as u64)
    )?;
    writeln!(
        out,
        "  subgroups   {}",
        if sizes.is_empty() {
            "emulated".to_owned()
        } else {
            sizes.join(", ")
        }
    )?;
    writeln!(out, "  features    {}", present.join(", "))?;
    for Workaround { name, reason, .. } in &info.workarounds {
        writeln!(out, "  workaround  {name}: {reason}")?;
    }
    Ok(writeln!(out)?)
}

fn bytes(count: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = count.max(1).ilog2() / 10;
    let amount = count as f64 / (1u64 << (10 * power)) as f64;
    format!(
        "{} {}",
        (amount * 10.0).round() / 10.0,
        UNITS[power as usize]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_get_the_largest_unit() {
        assert_eq!(
            [0, 1023, 49152, 3 << 29, u64::MAX].map(bytes),
            ["0 B", "1023 B", "48 KiB", "1.5 GiB", "16 EiB"]
        );
    }
}
