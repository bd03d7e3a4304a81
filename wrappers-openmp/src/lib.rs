//! waylay's wrappers for OpenMP. Built as a `cdylib`, it is the OpenMP profiler.
//!
//! Code from GCC is seen through the `GOMP_*` functions that it calls, in whichever runtime defines
//! them. Code from LLVM is seen through the callbacks of OMPT. Both report the same constructs.

mod gomp;
mod locks;
mod ompt;
mod rivals;
mod spans;
mod tasks;
mod team;
mod thread;

use std::ffi::c_void;

/// A place in the program, as a return address.
type Code = *const c_void;

/// Whether `code` is in this very library.
#[inline]
fn is_ours(code: Code) -> bool {
    unsafe extern "C" {
        static __ehdr_start: c_void;
        static _etext: c_void;
    }
    (&raw const __ehdr_start..&raw const _etext).contains(&code)
}
