//! Mends the sites that OMPT gives.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Code, is_ours, thread};

/// The start and the length of the runtime's code.
static RUNTIME: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

/// Finds the runtime's code from one of its functions.
pub fn note_runtime(function: Code) {
    unsafe extern "C" fn search(module: *mut libc::dl_phdr_info, _: usize, function: *mut c_void) -> c_int {
        // SAFETY: the loader passes a module with that many headers.
        let (base, headers) = unsafe {
            (
                (*module).dlpi_addr,
                std::slice::from_raw_parts((*module).dlpi_phdr, (*module).dlpi_phnum.into()),
            )
        };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let (start, length) = (base.wrapping_add(header.p_vaddr) as usize, header.p_memsz as usize);
            if (function as usize).wrapping_sub(start) < length {
                RUNTIME[0].store(start, Relaxed);
                RUNTIME[1].store(length, Relaxed);
                return 1;
            }
        }
        0
    }
    // A runtime that is linked into the program cannot be told from it.
    if waylay::symbol_beside(function, c"omp_get_thread_num").is_some() {
        // SAFETY: the callback does not follow its last argument.
        unsafe { libc::dl_iterate_phdr(Some(search), function.cast_mut()) };
    }
}

/// A construct that ends a region's code is reached by a jump, and seems to come from the runtime.
/// The region or task then stands for it.
#[inline]
pub fn in_program(site: Code) -> Code {
    let in_runtime = (site as usize).wrapping_sub(RUNTIME[0].load(Relaxed)) < RUNTIME[1].load(Relaxed);
    if in_runtime || site.is_null() || is_ours(site) {
        thread::with(|thread| thread.member.code)
    } else {
        site
    }
}
