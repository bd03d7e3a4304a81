//! Weak references to functions that the loaded MPI lacks.
//!
//! One binary of mpi4py serves many versions of a library: it refers weakly to the newer functions,
//! and calls those that are not null. Our wrappers would make it call functions that do not exist.
//! So, once an MPI is loaded, such references are given the null that they would have without us.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, dl_phdr_info};

use crate::library;

const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const STB_WEAK: u8 = 2;

/// The relocations that store a symbol's address: in data, and in the global offset table.
const ADDRESS_RELOCATIONS: [u32; 2] = if cfg!(target_arch = "aarch64") { [257, 1025] } else { [1, 6] };

struct Reference {
    name: *const c_char,
    slot: *mut usize,
    is_read_only: bool,
}

pub(crate) fn hide_absent_functions() {
    let mut references = Vec::<Reference>::new();
    // SAFETY: `collect` gets the list that it expects. No module that uses MPI is unloaded while
    // MPI starts, and a slot is made writable before it is written.
    unsafe {
        libc::dl_iterate_phdr(Some(collect), (&raw mut references).cast());
        let page_size = page_size();
        for Reference { name, slot, is_read_only } in references {
            let page = slot.map_addr(|address| address & !(page_size - 1)).cast();
            let protect = |rights| !is_read_only || libc::mprotect(page, page_size, rights) == 0;
            if library::symbol(CStr::from_ptr(name)).is_none() && protect(libc::PROT_READ | libc::PROT_WRITE)
            {
                slot.write(0);
                protect(libc::PROT_READ);
            }
        }
    }
}

fn page_size() -> usize {
    // SAFETY: it takes no pointers.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Adds a module's weak references to MPI functions that the loader found a definition for.
unsafe extern "C" fn collect(module: *mut dl_phdr_info, _: usize, references: *mut c_void) -> c_int {
    // SAFETY: the loader keeps the module's headers and tables mapped, and has itself followed them.
    unsafe {
        let (module, references) = (&*module, &mut *references.cast::<Vec<Reference>>());
        let base = module.dlpi_addr as usize;
        let headers: &[Elf64_Phdr] = slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into());
        let segment = |kind| {
            let header = headers.iter().find(|header| header.p_type == kind)?;
            Some((base + header.p_vaddr as usize, header.p_memsz as usize))
        };
        let Some((dynamic, length)) = segment(libc::PT_DYNAMIC) else { return 0 };
        let entries = slice::from_raw_parts(dynamic as *const [usize; 2], length / size_of::<[usize; 2]>());
        let value = |tag| entries.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1]);
        // The loader adds the base to these entries only where they are writable.
        let address = |tag| value(tag).map(|address| if address < base { base + address } else { address });
        let (Some(strings), Some(symbols), Some(relocations), Some(size)) =
            (address(DT_STRTAB), address(DT_SYMTAB), address(DT_RELA), value(DT_RELASZ))
        else {
            return 0;
        };
        // The loader protects only the pages that end within this segment.
        let page_start = |address: usize| address & !(page_size() - 1);
        let read_only =
            segment(libc::PT_GNU_RELRO).map_or(0..0, |(at, length)| page_start(at)..page_start(at + length));

        for relocation in
            slice::from_raw_parts(relocations as *const Elf64_Rela, size / size_of::<Elf64_Rela>())
        {
            if !ADDRESS_RELOCATIONS.contains(&(relocation.r_info as u32)) {
                continue;
            }
            let symbol = &*(symbols as *const Elf64_Sym).add((relocation.r_info >> 32) as usize);
            if symbol.st_shndx != 0 || symbol.st_info >> 4 != STB_WEAK {
                continue;
            }
            let name = (strings + symbol.st_name as usize) as *const c_char;
            let slot = (base + relocation.r_offset as usize) as *mut usize;
            let text = CStr::from_ptr(name).to_bytes();
            if [&b"MPI_"[..], b"PMPI_", b"mpi_"].iter().any(|start| text.starts_with(start)) && *slot != 0 {
                references.push(Reference { name, slot, is_read_only: read_only.contains(&slot.addr()) });
            }
        }
    }
    0
}
