//! Binds each library to its own LLVM, when a process holds two versions.
//!
//! GCC marks the statics of templates as *unique*, and glibc then binds every use in the process to
//! the first definition, whatever its scope or version. So the LLVM that is loaded second calls the
//! first through tables of functions, with objects of another layout, and crashes when it compiles.
//! No flag of `dlopen` prevents that. This points those uses back at the library's own LLVM, before
//! it has compiled anything. With one LLVM or none, it changes nothing.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use rustc_hash::FxHashMap;

// The tags of the dynamic section, and the kinds of relocation that store a symbol's address.
const NEEDED: i64 = 1;
const STRINGS: i64 = 5;
const SYMBOLS: i64 = 6;
const RELOCATIONS: i64 = 7;
const RELOCATION_BYTES: i64 = 8;
const OWN_NAME: i64 = 14;
const STORES_ADDRESS: &[u32] = if cfg!(target_arch = "x86_64") {
    &[1, 6]
} else if cfg!(target_arch = "aarch64") {
    &[257, 1025]
} else {
    &[]
};

#[repr(C)]
struct Relocation {
    offset: usize,
    /// The symbol's number in the high half, and the kind in the low.
    info: u64,
    addend: usize,
}

/// A loaded library that is an LLVM, or links to one. Drivers are never unloaded.
struct Library {
    /// That LLVM's name.
    llvm: &'static CStr,
    is_llvm: bool,
    base: usize,
    end: usize,
    /// What the loader made read-only once it had filled it in.
    sealed: Range<usize>,
    strings: *const c_char,
    symbols: *const Elf64_Sym,
    relocations: &'static [Relocation],
}

/// A word in which a library keeps the address of one of LLVM's symbols.
struct Use {
    name: &'static CStr,
    slot: *mut usize,
    addend: usize,
    /// The size of what the symbol names.
    bytes: usize,
    /// The library's own definition, if it has one.
    own: Option<usize>,
}

pub(super) fn run() {
    unsafe extern "C" fn visit(info: *mut dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader passes a loaded library, and the list that it was given below.
        unsafe { (*list.cast::<Vec<Library>>()).extend(Library::describe(&*info)) };
        0
    }
    let mut libraries: Vec<Library> = Vec::new();
    // SAFETY: `visit` takes this list.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut libraries).cast()) };
    for llvm in libraries.iter().filter(|it: &&Library| it.is_llvm) {
        let (family, others): (Vec<&Library>, Vec<&Library>) =
            (libraries.iter()).partition(|it: &&Library| it.llvm == llvm.llvm);
        if others.is_empty() {
            continue;
        }
        let mut definitions: FxHashMap<&CStr, usize> =
            (llvm.uses().filter_map(|it: Use| Some((it.name, it.own?)))).collect();
        for library in family {
            for used in library.uses() {
                // SAFETY: the slot is a word of the library's data.
                let bound: usize = unsafe { used.slot.read_unaligned() }.wrapping_sub(used.addend);
                if let Some(other) = others.iter().find(|it: &&&Library| it.holds(bound))
                    && let Some(right) = definitions.get(used.name).copied().or(used.own)
                {
                    definitions.insert(used.name, right);
                    library.rebind(&used, right);
                    other.forget(library, bound..bound + used.bytes);
                }
            }
        }
    }
}

impl Library {
    /// # Safety
    /// `info` describes a loaded library.
    unsafe fn describe(info: &dl_phdr_info) -> Option<Self> {
        let base: usize = info.dlpi_addr as usize;
        // SAFETY: the loader gives the count of its headers.
        let headers: &[Elf64_Phdr] =
            unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let segment = |kind: u32| -> Option<Range<usize>> {
            let last: &Elf64_Phdr = headers.iter().rfind(|it: &&Elf64_Phdr| it.p_type == kind)?;
            Some(base + last.p_vaddr as usize..base + (last.p_vaddr + last.p_memsz) as usize)
        };
        let dynamic: Range<usize> = segment(libc::PT_DYNAMIC)?;
        // SAFETY: that segment is mapped, and is a list of tags and values.
        let entries: &[[i64; 2]] =
            unsafe { slice::from_raw_parts(dynamic.start as *const [i64; 2], dynamic.len() / 16) };
        let values = |tag: i64| {
            let listed = entries.iter().take_while(|entry: &&[i64; 2]| entry[0] != 0);
            listed
                .filter_map(move |entry: &[i64; 2]| (entry[0] == tag).then_some(entry[1] as usize))
        };
        // The loader has added the base, unless the section is read-only.
        let address = |tag: i64| {
            values(tag)
                .next()
                .map(|at: usize| if at < base { base + at } else { at })
        };
        let strings: *const c_char = address(STRINGS)? as *const c_char;
        // SAFETY: these tags give places in the table of strings.
        let text = |at: usize| unsafe { CStr::from_ptr(strings.add(at)) };
        let is_llvm = |name: &&CStr| {
            let rest: Option<&[u8]> = name.to_bytes().strip_prefix(b"libLLVM");
            matches!(rest, Some([b'.' | b'-', ..]))
        };
        let own: Option<&CStr> = values(OWN_NAME).map(text).find(is_llvm);
        let count: usize = values(RELOCATION_BYTES).next()? / size_of::<Relocation>();
        Some(Self {
            llvm: own.or_else(|| values(NEEDED).map(text).find(is_llvm))?,
            is_llvm: own.is_some(),
            base,
            end: segment(libc::PT_LOAD)?.end,
            sealed: segment(libc::PT_GNU_RELRO).unwrap_or(0..0),
            strings,
            symbols: address(SYMBOLS)? as *const Elf64_Sym,
            // SAFETY: the tags give the table's place and size.
            relocations: unsafe { slice::from_raw_parts(address(RELOCATIONS)? as *const _, count) },
        })
    }

    fn holds(&self, address: usize) -> bool {
        (self.base..self.end).contains(&address)
    }

    /// Clears the pointers to `stranger` in one of this library's variables. The stranger's
    /// constructors have put them there, in lists that would be followed at exit, after it is gone.
    fn forget(&self, stranger: &Self, variable: Range<usize>) {
        if !self.sealed.is_empty() && variable.start >= self.sealed.end && variable.end <= self.end
        {
            let words: Range<usize> = variable.start.div_ceil(8)..variable.end / 8;
            for word in words.map(|index: usize| (index * 8) as *mut usize) {
                // SAFETY: what follows the sealed part is writable data. Null ends such a list.
                unsafe {
                    if stranger.holds(word.read_volatile()) {
                        word.write_volatile(0);
                    }
                }
            }
        }
    }

    fn uses(&self) -> impl Iterator<Item = Use> {
        self.relocations
            .iter()
            .filter_map(|relocation: &Relocation| {
                STORES_ADDRESS
                    .contains(&(relocation.info as u32))
                    .then_some(())?;
                // SAFETY: the loader has followed the same numbers into the same tables.
                let (symbol, name): (&Elf64_Sym, &CStr) = unsafe {
                    let symbol: &Elf64_Sym = &*self.symbols.add((relocation.info >> 32) as usize);
                    (
                        symbol,
                        CStr::from_ptr(self.strings.add(symbol.st_name as usize)),
                    )
                };
                // This is how a C++ name spells the namespace.
                name.to_str().ok()?.contains("4llvm").then(|| Use {
                    name,
                    slot: (self.base + relocation.offset) as *mut usize,
                    addend: relocation.addend,
                    bytes: symbol.st_size as usize,
                    own: (symbol.st_shndx != 0).then_some(self.base + symbol.st_value as usize),
                })
            })
    }

    fn rebind(&self, used: &Use, address: usize) {
        // SAFETY: this only reads a constant.
        let size: usize = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page: usize = used.slot as usize / size * size;
        let sealed: bool = self.sealed.start < page + size && page + size <= self.sealed.end;
        let (page, open): (*mut c_void, c_int) = (page as _, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the slot is in a page of the library's data, which stays readable. It gets the
        // address that it would have had in a process with one LLVM.
        unsafe {
            if used.slot.is_aligned() && libc::mprotect(page, size, open) == 0 {
                used.slot.write_volatile(address.wrapping_add(used.addend));
                if sealed {
                    libc::mprotect(page, size, libc::PROT_READ);
                }
            }
        }
    }
}
