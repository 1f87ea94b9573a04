//! The files that `LANEFOLD_DUMP` and `LANEFOLD_PROFILE` ask for, which `cargo lanefold` reads.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use std::time::{Duration, SystemTime};

use lanefold_plan::{Code, NdRange, Plan, Variant};

use crate::DeviceInfo;
use crate::cache::{hash, setting};

/// Writes `<kernel>-<hash>.{plan,ir}`, and `.{spv,spvasm}` or `.cl`, if `LANEFOLD_DUMP` is set.
pub(crate) fn dump(
    kernel: &str,
    device: &DeviceInfo,
    range: &NdRange,
    plan: &Plan,
    variant: &Variant,
) {
    static COMPLAINT: Once = Once::new();
    let Some(folder) = setting("LANEFOLD_DUMP").map(PathBuf::from) else {
        return;
    };
    let mut files: Vec<(&str, Vec<u8>)> = match &variant.code {
        Code::Spirv(words) => vec![
            ("spv", bytemuck::cast_slice(words).to_vec()),
            ("spvasm", lanefold_spirv::disassemble(words).into()),
        ],
        Code::OpenClC(source) => vec![("cl", source.clone().into())],
    };
    let plain = |c: char| if c.is_alphanumeric() { c } else { '_' };
    let name: String = kernel.chars().map(plain).take(60).collect();
    let id: u64 = hash(&[device.selector.as_bytes(), &files[0].1].concat());
    let heading: String = format!("kernel: {kernel}\ndevice: {device}\nrange: {range:?}");
    files.push(("ir", variant.function.to_string().into()));
    files.push(("plan", format!("{heading}\n{plan}\n").into()));
    let write = |(extension, bytes): (&str, Vec<u8>)| {
        fs::write(folder.join(format!("{name}-{id:016x}.{extension}")), bytes)
    };
    if let Err(error) =
        fs::create_dir_all(&folder).and_then(|()| files.into_iter().try_for_each(write))
    {
        COMPLAINT.call_once(|| complain("LANEFOLD_DUMP", &folder, &error));
    }
}

fn complain(variable: &str, folder: &Path, error: &io::Error) {
    eprintln!(
        "lanefold: cannot write to {variable}={}: {error}",
        folder.display()
    );
}

fn profile() -> Option<&'static File> {
    static FILE: OnceLock<Option<File>> = OnceLock::new();
    let open = || -> Option<File> {
        let folder: PathBuf = setting("LANEFOLD_PROFILE")?.into();
        let path: PathBuf = folder.join(format!("{}.tsv", std::process::id()));
        fs::create_dir_all(&folder)
            .and_then(|()| File::options().create(true).append(true).open(path))
            .inspect_err(|error: &io::Error| complain("LANEFOLD_PROFILE", &folder, error))
            .ok()
    };
    FILE.get_or_init(open).as_ref()
}

/// Whether `LANEFOLD_PROFILE` is set.
pub(crate) fn is_profiling() -> bool {
    profile().is_some()
}

/// Nanoseconds since 1970.
pub(crate) fn now() -> u64 {
    let elapsed: Duration = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_nanos() as u64
}

/// Adds a line to the profile: `compile` or `launch`, kernel, device, start and length, between tabs.
pub(crate) fn event(kind: &str, kernel: &str, device: &DeviceInfo, start: u64, nanoseconds: u64) {
    if let Some(mut file) = profile() {
        let line: String = format!("{kind}\t{kernel}\t{device}\t{start}\t{nanoseconds}\n");
        if let Err(error) = file.write_all(line.as_bytes()) {
            log::warn!("cannot write the profile: {error}");
        }
    }
}
