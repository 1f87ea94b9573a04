//! The events that `LANEFOLD_PROFILE` asks for, which `cargo lanefold profile` reads.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use lanefold_ir::Location;

use crate::dump::complain;
use crate::{DeviceInfo, setting};

/// A kernel, as the profile names it. Closures have no name, so their line tells them apart.
#[derive(Clone, Copy)]
pub(crate) struct Label(pub &'static str, pub Location);

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(name, location) if name.ends_with('!') => write!(out, "{name} at {location}"),
            Self(name, _) => out.write_str(name),
        }
    }
}

fn file() -> Option<&'static File> {
    static FILE: OnceLock<Option<File>> = OnceLock::new();
    let open = || {
        let folder: PathBuf = setting("LANEFOLD_PROFILE")?.into();
        let path = folder.join(format!("{}.tsv", std::process::id()));
        fs::create_dir_all(&folder)
            .and_then(|()| File::options().create(true).append(true).open(path))
            .inspect_err(|error| complain("LANEFOLD_PROFILE", &folder, error))
            .ok()
    };
    FILE.get_or_init(open).as_ref()
}

/// Whether `LANEFOLD_PROFILE` is set.
pub(crate) fn is_on() -> bool {
    file().is_some()
}

/// Nanoseconds since 1970.
pub(crate) fn now() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_nanos() as u64
}

/// `text` as one field of a line. A tab, a line break or another control character is escaped as
/// in a Rust string.
fn field(text: impl fmt::Display) -> String {
    let mut field = String::new();
    for c in text.to_string().chars() {
        if c.is_control() {
            field.extend(c.escape_default());
        } else {
            field.push(c);
        }
    }
    field
}

/// Adds a line to the profile: `compile` or `launch`, kernel, device, start and length, between tabs.
pub(crate) fn event(kind: &str, kernel: Label, device: &DeviceInfo, start: u64, nanoseconds: u64) {
    if let Some(mut file) = file() {
        let (kernel, device) = (field(kernel), field(device));
        let line = format!("{kind}\t{kernel}\t{device}\t{start}\t{nanoseconds}\n");
        if let Err(error) = file.write_all(line.as_bytes()) {
            log::warn!("cannot write the profile: {error}");
        }
    }
}
