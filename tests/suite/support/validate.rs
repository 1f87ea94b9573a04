//! Passes every SPIR-V module through `spirv-val`, and collects the Vulkan layer's messages.

use std::{
    collections::HashSet,
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    sync::{LazyLock, Mutex, Once},
    thread::{self, ThreadId},
};

use lanefold_runtime::hooks;

use super::announce;

/// Invalid modules, each with the test's thread if it was that thread which compiled it.
static FAULTS: Mutex<Vec<(Option<ThreadId>, String)>> = Mutex::new(Vec::new());

/// What the Vulkan layer has said. It may speak on any thread.
static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Modules known to be valid. Two OpenCL drivers mostly get the same ones.
static VALID: LazyLock<Mutex<HashSet<Vec<u32>>>> = LazyLock::new(Mutex::default);

fn is_off(validator: &str) -> bool {
    env::var("LANEFOLD_TEST_WITHOUT")
        .is_ok_and(|list| list.split(',').any(|name| name == validator))
}

/// Turns the validators on. This must come before the process first lists or opens a device.
pub(super) fn start() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if is_off("layer") {
            announce("LANEFOLD_TEST_WITHOUT: the Vulkan validation layer is OFF");
        } else {
            hooks::watch_validation(|message| MESSAGES.lock().unwrap().push(message.to_owned()));
        }
        if is_off("spirv-val") {
            announce("LANEFOLD_TEST_WITHOUT: spirv-val is OFF");
        }
        lanefold_plan::watch_modules(|kernel, spirv| {
            if let Some(folder) = env::var_os("LANEFOLD_TEST_MODULES") {
                keep(Path::new(&folder), kernel, spirv);
            }
            let Err(fault) = spirv_val(spirv) else {
                return;
            };
            // Said at once, since the driver may crash on the module.
            let fault = format!("kernel `{kernel}`: {fault}");
            announce(&fault);
            let thread = thread::current();
            FAULTS
                .lock()
                .unwrap()
                .push((thread.name().map(|_| thread.id()), fault));
        });
    });
}

/// Writes a module for `cargo xtask compilers`, under a name that only an equal one has.
fn keep(folder: &Path, kernel: &str, spirv: &[u32]) {
    let mut hasher = DefaultHasher::new();
    spirv.hash(&mut hasher);
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let name: String = kernel.chars().map(plain).take(60).collect();
    let path = folder.join(format!("{name}-{:016x}.spv", hasher.finish()));
    (fs::create_dir_all(folder).and_then(|()| fs::write(path, bytemuck::cast_slice(spirv))))
        .expect("LANEFOLD_TEST_MODULES names a folder that can be written");
}

/// The faults of this test, and of threads that belong to no known test.
pub(super) fn take_faults(with_layer: bool) -> Vec<String> {
    let this = thread::current().id();
    let mut all = FAULTS.lock().unwrap();
    let mine = all.extract_if(.., |(thread, _)| thread.is_none_or(|thread| thread == this));
    let mut faults: Vec<_> = mine.map(|(_, fault)| fault).collect();
    if with_layer {
        let messages = std::mem::take(&mut *MESSAGES.lock().unwrap());
        faults.extend(
            messages
                .iter()
                .map(|message| format!("Vulkan validation: {message}")),
        );
    }
    faults
}

/// Runs `test` with the validators watching, for tests that use a `Target` or open their own devices.
#[track_caller]
pub fn validated(test: impl FnOnce() -> super::Outcome) {
    start();
    let outcome = test();
    let faults = take_faults(true);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    outcome.unwrap();
}

/// Checks a module against the rules of the API and SPIR-V version that it was written for.
pub fn spirv_val(words: &[u32]) -> Result<(), String> {
    if is_off("spirv-val") || VALID.lock().unwrap().contains(words) {
        return Ok(());
    }
    let fault = lanefold_spirv::spirv_val(words).map_err(|error| {
        format!("cannot run spirv-val ({error}); LANEFOLD_TEST_WITHOUT=spirv-val runs without it")
    })?;
    if let Some(fault) = fault {
        return Err(format!("spirv-val: {fault}"));
    }
    VALID.lock().unwrap().insert(words.to_vec());
    Ok(())
}
