//! Weak references to functions that no loaded library defines.
//!
//! A program calls such a function only if the reference is not null, and the loader has bound it
//! to our wrapper. So the reference is given the null that it would have had without us.

use super::elf::WeakReference;
use super::{Module, modules, resolve};
use crate::runtime::{Buffer, page_size};

/// More libraries with wrappers than this are not looked at.
const MOST_LIBRARIES: usize = 64;

pub(crate) fn hide_absent_functions() {
    let mut libraries = [None; MOST_LIBRARIES];
    let mut free = libraries.iter_mut();
    modules::find(|module| {
        if let Some((table, place)) = modules::own_table(module).and_then(|table| Some((table, free.next()?)))
        {
            *place = Some((*module, table.is_stub));
        }
        None::<()>
    });
    modules::find(|module| {
        for reference in module.weak_references() {
            // SAFETY: the loader wrote that word.
            let bound = unsafe { reference.place.read_unaligned() };
            let wrapped_in = libraries.iter().map_while(Option::as_ref).find(|(_, is_stub)| is_stub(bound));
            if wrapped_in.is_some_and(|(library, _)| !has_fallback(library, reference.name))
                && resolve::any_definition(b"", reference.name).is_none()
            {
                clear(module, &reference);
            }
        }
        None::<()>
    });
}

/// The macro exports a marker for it, because the registry is incomplete while constructors run.
fn has_fallback(library: &Module, symbol: &[u8]) -> bool {
    library
        .definition(Buffer::<1024>::new().push(b"waylay_fallback_").push(symbol).as_bytes(), None)
        .is_some()
}

fn clear(module: &Module, reference: &WeakReference) {
    let page_start = |address: usize| address / page_size() * page_size();
    let page = page_start(reference.place as usize);
    // The loader protects only the pages that end within this range.
    let protected = module
        .protected_after_relocation()
        .is_some_and(|it| (page_start(it.start)..page_start(it.end)).contains(&page));
    if !module.is_writable_for_relocation(reference.place as usize) {
        return;
    }
    // SAFETY: the word is in a writable segment, whose protection is lifted for the moment.
    unsafe {
        let protect = |rights| !protected || libc::mprotect(page as *mut _, page_size(), rights) == 0;
        if protect(libc::PROT_READ | libc::PROT_WRITE) {
            reference.place.write_unaligned(0);
            protect(libc::PROT_READ);
        }
    }
}
