//! Reads and changes the symbol bindings of a loaded library that is an LLVM, or links to one.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::{io, ptr, slice};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

// The tags of the dynamic section, and the kinds of relocation that store a symbol's address.
const DT_NEEDED: i64 = 1;
const DT_PLTRELSZ: i64 = 2;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_RELA: i64 = 7;
const DT_RELASZ: i64 = 8;
const DT_SONAME: i64 = 14;
const DT_JMPREL: i64 = 23;
const STORES_ADDRESS: &[u32] = if cfg!(target_arch = "x86_64") {
    &[1, 6, 7]
} else if cfg!(target_arch = "aarch64") {
    &[257, 1025, 1026]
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

/// The type of a symbol that is a function.
const STT_FUNC: u8 = 2;

/// A loaded library. Its methods read its tables, so it must still be loaded when they are called.
pub(super) struct Library {
    /// The name of its LLVM.
    pub llvm: String,
    pub base: usize,
    end: usize,
    /// The parts of its segments that stay writable.
    variables: Vec<Range<usize>>,
    /// The RELRO segment, which the loader made read-only once it had relocated it.
    relro: Range<usize>,
    strings: *const c_char,
    symbols: *const Elf64_Sym,
    /// Those of its data, and those of its calls.
    relocations: [*const [Relocation]; 2],
}

/// A word in which a library keeps the address of one of LLVM's symbols.
pub(super) struct SymbolReference<'a> {
    pub name: &'a CStr,
    slot: *mut usize,
    addend: usize,
    /// Where the library defines the symbol itself, if it does.
    pub definition: Option<Range<usize>>,
    pub is_function: bool,
}

/// Every such library of the process.
pub(super) fn loaded() -> Vec<Library> {
    unsafe extern "C" fn visit(info: *mut dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader passes a loaded library, and the list that it was given below.
        unsafe { (*list.cast::<Vec<Library>>()).extend(Library::describe(&*info)) };
        0
    }
    let mut libraries = Vec::new();
    // SAFETY: `visit` takes this list.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut libraries).cast()) };
    libraries
}

impl Library {
    /// # Safety
    /// `info` describes a loaded library.
    unsafe fn describe(info: &dl_phdr_info) -> Option<Self> {
        let base = info.dlpi_addr as usize;
        // SAFETY: the loader gives the count of its headers.
        let headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let span =
            |it: &Elf64_Phdr| base + it.p_vaddr as usize..base + (it.p_vaddr + it.p_memsz) as usize;
        let segment = |kind: u32| headers.iter().rfind(|it| it.p_type == kind).map(span);
        let dynamic = segment(libc::PT_DYNAMIC)?;
        // SAFETY: that segment is mapped, and is a list of tags and values.
        let entries =
            unsafe { slice::from_raw_parts(dynamic.start as *const [i64; 2], dynamic.len() / 16) };
        let values = |tag: i64| {
            let listed = entries.iter().take_while(|entry| entry[0] != 0);
            listed.filter_map(move |entry| (entry[0] == tag).then_some(entry[1] as usize))
        };
        // The loader has added the base, unless the section is read-only.
        let address = |tag: i64| {
            values(tag)
                .next()
                .map(|at| if at < base { base + at } else { at })
        };
        let strings = address(DT_STRTAB)? as *const c_char;
        // SAFETY: these tags give offsets into the table of strings.
        let text = |at: usize| unsafe { CStr::from_ptr(strings.add(at)) };
        let is_llvm = |name: &&CStr| {
            let rest = name.to_bytes().strip_prefix(b"libLLVM");
            matches!(rest, Some([b'.' | b'-', ..]))
        };
        let llvm = (values(DT_SONAME).chain(values(DT_NEEDED)).map(text)).find(is_llvm)?;
        let table = |(start, size): (i64, i64)| match address(start).zip(values(size).next()) {
            Some((at, bytes)) => {
                ptr::slice_from_raw_parts(at as *const Relocation, bytes / size_of::<Relocation>())
            }
            None => ptr::slice_from_raw_parts(ptr::dangling(), 0),
        };
        let relro = segment(libc::PT_GNU_RELRO).unwrap_or(0..0);
        let is_data = |it: &&Elf64_Phdr| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W != 0;
        let after_relro = |range: Range<usize>| range.start.max(relro.end)..range.end;
        let variables = (headers.iter().filter(is_data).map(span).map(after_relro)).collect();
        Some(Self {
            llvm: llvm.to_string_lossy().into_owned(),
            base,
            end: segment(libc::PT_LOAD)?.end,
            variables,
            relro,
            strings,
            symbols: address(DT_SYMTAB)? as *const Elf64_Sym,
            relocations: [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)].map(table),
        })
    }

    pub fn holds(&self, address: usize) -> bool {
        (self.base..self.end).contains(&address)
    }

    /// # Safety
    /// The library stays loaded while the result is used.
    pub unsafe fn references(&self) -> Vec<SymbolReference<'_>> {
        let describe = |relocation: &Relocation| {
            // SAFETY: the loader has followed the same numbers into the same tables.
            let (symbol, name) = unsafe {
                let symbol = &*self.symbols.add((relocation.info >> 32) as usize);
                let name = self.strings.add(symbol.st_name as usize);
                (symbol, CStr::from_ptr(name))
            };
            let (start, slot) = (
                self.base + symbol.st_value as usize,
                (self.base + relocation.offset) as *mut usize,
            );
            // This is how a C++ name spells the namespace.
            (slot.is_aligned() && name.to_str().ok()?.contains("4llvm")).then(|| SymbolReference {
                name,
                slot,
                addend: relocation.addend,
                definition: (symbol.st_shndx != 0).then(|| start..start + symbol.st_size as usize),
                is_function: symbol.st_info & 0xf == STT_FUNC,
            })
        };
        // SAFETY: the tags of the dynamic section gave each table's address and size.
        let tables = self.relocations.map(|table| unsafe { &*table });
        (tables.into_iter().flatten())
            .filter(|it| STORES_ADDRESS.contains(&(it.info as u32)))
            .filter_map(describe)
            .collect()
    }

    fn is_variable(&self, bytes: &Range<usize>) -> bool {
        (self.variables.iter()).any(|it| it.start <= bytes.start && bytes.end <= it.end)
    }

    /// Whether the use is in its data, and not in its code.
    pub fn can_rebind(&self, reference: &SymbolReference<'_>) -> bool {
        let slot = reference.slot as usize;
        self.relro.contains(&slot) || self.is_variable(&(slot..slot + 8))
    }

    /// Binds one of its uses to `address`.
    ///
    /// # Safety
    /// It [can rebind](Self::can_rebind) the use, `address` is a definition of that symbol, and no
    /// thread is running the library's code.
    pub unsafe fn rebind(&self, reference: &SymbolReference<'_>, address: usize) -> io::Result<()> {
        // SAFETY: this only reads a constant.
        let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page = reference.slot as usize / size * size;
        // The loader protects each page that ends inside the range.
        let protected = self.relro.start < page + size && page + size <= self.relro.end;
        let protect = |access: c_int| {
            // SAFETY: the slot is in a page of the library's data, which stays readable.
            if protected && unsafe { libc::mprotect(page as _, size, access) } != 0 {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        };
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        // SAFETY: the slot is data, which is writable now.
        unsafe { (reference.slot).write_volatile(address.wrapping_add(reference.addend)) };
        protect(libc::PROT_READ)
    }

    /// Whether any word of its writable variables is `value`.
    ///
    /// # Safety
    /// The library is loaded.
    pub unsafe fn stores(&self, value: usize) -> bool {
        let mut all = self.variables.iter().cloned().flat_map(words);
        // SAFETY: the segments that hold the variables are mapped.
        all.any(|word| unsafe { word.read_volatile() } == value)
    }

    /// Clears each word of one of its variables that points into `other`.
    ///
    /// # Safety
    /// The library is loaded, and null is valid wherever the variable holds such a pointer.
    pub unsafe fn clear_pointers_into(&self, other: &Self, variable: Range<usize>) {
        if !self.is_variable(&variable) {
            return;
        }
        for word in words(variable) {
            // SAFETY: it is among the writable variables.
            unsafe {
                if other.holds(word.read_volatile()) {
                    word.write_volatile(0);
                }
            }
        }
    }
}

/// The aligned words among these addresses.
fn words(bytes: Range<usize>) -> impl Iterator<Item = *mut usize> {
    (bytes.start.div_ceil(8)..bytes.end / 8).map(|index| (index * 8) as *mut usize)
}

impl SymbolReference<'_> {
    /// The address that it is bound to.
    pub fn target(&self) -> usize {
        // SAFETY: the slot is an aligned word of a library that `references` was promised is
        // loaded.
        unsafe { self.slot.read_volatile() }.wrapping_sub(self.addend)
    }
}
