//! Binds a driver to its own LLVM, when the process holds two versions. It undoes an unwanted
//! symbol interposition.
//!
//! glibc binds the LLVM that is loaded second to the first in two ways. GCC marks the statics of
//! templates as *unique* (`STB_GNU_UNIQUE`), and every use of one in the process gets the first
//! definition, whatever its scope or version. And a driver may make its libraries global, so that
//! their vtables take the place of later ones. The second LLVM then calls the first with objects
//! of another layout, and crashes when it compiles. No order of loading and no flag of `dlopen`
//! prevents that. Only `dlmopen` does, by giving a driver a second libc.
//!
//! Loading both is harmless, so nothing is changed until a device of the second driver is opened.
//! Its uses of the other LLVM are then pointed back at its own. That is safe only if it has made
//! no use of them, so where that cannot be shown the device is refused.

use std::ffi::CStr;
use std::io;
use std::ops::Range;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::LlvmHint;
use super::library::{self, Library, SymbolReference};
use crate::backend::{AdapterList, DriverError};
use crate::shared::lock;

/// Where each library starts that came with lanefold's loading of drivers. Those are never
/// unloaded. The lock is held while libraries are loaded or changed.
static OURS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// A use of one LLVM's symbol that is bound to another's.
struct Clash<'a> {
    library: &'a Library,
    reference: SymbolReference<'a>,
    /// The library that it is bound to.
    other: &'a Library,
}

/// Runs `enumerate_adapters`, which loads drivers, and notes the libraries that they bring.
pub(super) fn load(enumerate_adapters: fn() -> AdapterList) -> AdapterList {
    let mut ours = lock(&OURS);
    let bases = || library::loaded().into_iter().map(|library| library.base);
    let before: Vec<usize> = bases().collect();
    let found = enumerate_adapters();
    ours.extend(bases().filter(|base| !before.contains(base)));
    found
}

/// Makes a driver safe to open, or says why it is not. It changes nothing unless that driver is
/// bound to an LLVM other than its own.
///
/// # Safety
/// An object is a live one.
pub(crate) unsafe fn resolve_clash(hint: LlvmHint<'_>) -> Result<(), DriverError> {
    let ours = lock(&OURS);
    let all = library::loaded();
    if all.iter().all(|it| it.llvm == all[0].llvm) {
        return Ok(());
    }
    let is_the_drivers = |library: &&Library| match hint {
        // SAFETY: the caller vouches for the object.
        LlvmHint::Object(object) => library.holds(unsafe { object.read() }),
        LlvmHint::DeviceName(name) => (name.split_once("LLVM "))
            .is_some_and(|(_, rest)| major_version(rest) == major_version(&library.llvm)),
    };
    let Some(driver) = all.iter().find(is_the_drivers) else {
        return Ok(());
    };
    let (family, others): (Vec<&Library>, Vec<&Library>) =
        (all.iter()).partition(|it| it.llvm == driver.llvm);
    // As with the dynamic loader, all libraries of one LLVM take its first definition.
    let mut definitions: FxHashMap<&CStr, Range<usize>> = FxHashMap::default();
    let mut clashes = Vec::new();
    for library in family {
        // SAFETY: the driver holds its libraries.
        for reference in unsafe { library.references() } {
            if let Some(range) = &reference.definition {
                definitions.entry(reference.name).or_insert(range.clone());
            }
            if let Some(&other) = others.iter().find(|it| it.holds(reference.target())) {
                clashes.push(Clash {
                    library,
                    reference,
                    other,
                });
            }
        }
    }
    for clash in &clashes {
        let is_defined = definitions.contains_key(clash.reference.name);
        if let Some(reason) = clash.obstacle(&ours, is_defined) {
            return Err(DriverError::Other(format!(
                "its {} is bound to {}, which was loaded first, and would crash. lanefold cannot \
                 part them, because {reason}. Open this device before any other use of OpenCL or \
                 Vulkan, or use one of the two drivers only",
                driver.llvm, clash.other.llvm
            )));
        }
    }
    for clash in &clashes {
        // SAFETY: nothing stands in the way, and the driver has no open device, since the first to
        // be opened left no clash.
        unsafe { clash.resolve(&definitions[clash.reference.name]) }.map_err(|error| {
            DriverError::Other(format!(
                "cannot bind it to its own {}: {error}",
                driver.llvm
            ))
        })?;
    }
    if !clashes.is_empty() {
        log::debug!("bound {} uses back to {}", clashes.len(), driver.llvm);
    }
    Ok(())
}

/// The first number in `text`.
fn major_version(text: &str) -> Option<&str> {
    (text.split(|c: char| !c.is_ascii_digit())).find(|digits| !digits.is_empty())
}

impl Clash<'_> {
    /// Why it cannot be resolved, if it cannot.
    fn obstacle(&self, ours: &[usize], is_defined: bool) -> Option<String> {
        let (library, reference) = (self.library, &self.reference);
        let name = reference.name.to_string_lossy();
        // An object points two words into its vtable.
        let in_objects = reference.target() + 2 * size_of::<usize>();
        // SAFETY: the driver holds its libraries.
        let has_objects = || name.starts_with("_ZTV") && unsafe { library.stores(in_objects) };
        Some(if !ours.contains(&library.base) {
            "the program loaded this driver itself, and may have used it".to_owned()
        } else if !is_defined || !library.can_rebind(reference) {
            format!("`{name}` cannot be bound again")
        } else if reference.is_function || has_objects() {
            format!("its constructors may have used the other's `{name}`")
        } else {
            return None;
        })
    }

    /// # Safety
    /// `own` is the symbol's definition in the library's own LLVM, and the library has run nothing
    /// that used the other.
    unsafe fn resolve(&self, own: &Range<usize>) -> io::Result<()> {
        let shared = self.reference.target();
        // SAFETY: the use gets the address that it would have had with one LLVM. The library's
        // constructors have linked it into the other's list of register allocators, which would
        // be followed at exit, after it is destroyed. Null ends that list, and is its first state.
        unsafe {
            self.library.rebind(&self.reference, own.start)?;
            (self.other).clear_pointers_into(self.library, shared..shared + own.len());
        }
        Ok(())
    }
}
