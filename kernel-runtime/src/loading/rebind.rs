//! Binds each driver to its own LLVM, when drivers bring two versions. It undoes an unwanted
//! symbol interposition.
//!
//! GCC marks the statics of templates as *unique* (`STB_GNU_UNIQUE`), and glibc then binds every
//! use in the process to the first definition, whatever its scope or version. So the LLVM that is
//! loaded second calls the first through tables of functions, with objects of another layout, and
//! crashes when it compiles. No order of loading and no flag of `dlopen` prevents that. Only
//! `dlmopen` does, by giving a driver a second libc.
//!
//! This points such uses back at the library's own LLVM, as soon as it is loaded. It changes only
//! libraries that came with lanefold's drivers, and only their uses of unique symbols that were
//! bound to another of those. With one LLVM or none, it changes nothing.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::library::{self, Library, SymbolReference};
use crate::backend::AdapterList;
use crate::shared::lock;

/// Runs `enumerate_adapters`, which loads drivers, and rebinds the libraries that they bring.
pub(super) fn load(enumerate_adapters: fn() -> AdapterList) -> AdapterList {
    /// Where the libraries of earlier calls start. Their drivers are never unloaded.
    static EARLIER: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let mut earlier = lock(&EARLIER);
    let base = |library: &Library| library.base;
    let before: Vec<usize> = library::loaded().iter().map(base).collect();
    let found = enumerate_adapters();
    let is_new = |library: &Library| !before.contains(&library.base);
    let mut ours = library::loaded();
    ours.retain(|library| is_new(library) || earlier.contains(&library.base));
    for library in ours.iter().filter(|it| is_new(it)) {
        // SAFETY: the drivers hold these libraries. None of their devices has been opened yet.
        unsafe { rebind_to_own_llvm(library, &ours) };
    }
    *earlier = ours.iter().map(base).collect();
    found
}

/// Points the references of `library` that were bound to another LLVM back at its own.
///
/// # Safety
/// `all` stay loaded, and `library` has run nothing of LLVM's but its constructors.
unsafe fn rebind_to_own_llvm(library: &Library, all: &[Library]) {
    let (same_llvm, others): (Vec<&Library>, Vec<&Library>) =
        (all.iter()).partition(|it| it.llvm == library.llvm);
    if others.is_empty() {
        return;
    }
    // As with the dynamic loader, all libraries of one LLVM take its first definition.
    let mut definitions: FxHashMap<&CStr, Range<usize>> = FxHashMap::default();
    for member in same_llvm {
        // SAFETY: it stays loaded.
        for SymbolReference { name, unique, .. } in unsafe { member.references() } {
            if let Some(range) = unique {
                definitions.entry(name).or_insert(range);
            }
        }
    }
    let mut count = 0;
    // SAFETY: as above.
    for reference in unsafe { library.references() } {
        let target = reference.target();
        if let Some(own) = definitions.get(reference.name)
            && let Some(other) = others.iter().find(|it| it.holds(target))
        {
            // SAFETY: the use gets the address that it would have had with one LLVM. The library's
            // constructors have linked it into the other's list of register allocators, which would
            // be followed at exit, after it is destroyed. Null ends that list, and is its first
            // state.
            unsafe {
                library.rebind(&reference, own.start);
                other.clear_pointers_into(library, target..target + own.len());
            }
            count += 1;
        }
    }
    log::debug!("bound {count} uses back to {:?}", library.llvm);
}
