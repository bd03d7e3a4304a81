//! Finds real functions for wrappers that measure by themselves.

use std::ffi::{CStr, c_char, c_void};

use super::routes::Route;
use super::section::Section;
use super::thread::{self, Held};
use crate::declaration::Entry;
use crate::loader;

/// No enclosing call bears on where these calls go.
const ANYWHERE: usize = usize::MAX;

pub(super) unsafe extern "C" fn real(entry: usize, caller: usize) -> usize {
    if let Some(thread) = Held::quickly()
        && thread.is_up_to_date()
        && let Some(route) = thread.routes.get([entry, caller, ANYWHERE])
    {
        return route.real;
    }
    resolve(entry, caller)
}

#[cold]
fn resolve(entry: usize, caller: usize) -> usize {
    // Forwarding alone must leave no file, so only a thread that has state remembers the answer.
    let mut thread = (thread::is_attached() && !thread::is_unobserved()).then(Held::slowly).flatten();
    thread.iter_mut().for_each(|thread| thread.catch_up());
    let _section = Section::begin();
    // SAFETY: the entry came from a stub.
    let resolved = loader::for_caller(unsafe { Entry::from_key(entry) }, loader::containing(caller).as_ref());
    let Some(resolved) = resolved else { return 0 };
    if let Some(thread) = &mut thread {
        thread.routes.insert([entry, caller, ANYWHERE], Route::through(resolved.address, 0));
    }
    resolved.address
}

pub(super) unsafe extern "C" fn symbol_beside(address: usize, name: *const c_char) -> *mut c_void {
    let _section = Section::begin();
    // SAFETY: the string outlives the call.
    loader::definition_beside(address, unsafe { CStr::from_ptr(name) }.to_bytes()).unwrap_or(0) as *mut c_void
}
