//! Wrappers for functions that a library hands out as pointers.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;
use std::sync::{Mutex, PoisonError};

use crate::declaration::Entry;
use crate::{arch, unobserved};

/// How many stand-ins one library can make.
pub(crate) const CAPACITY: usize = 2048;

/// For each spare stub: its entry, and where it goes on to.
pub(crate) static SPARES: [[AtomicUsize; 2]; CAPACITY] =
    [const { [const { AtomicUsize::new(0) }; 2] }; CAPACITY];

/// The stand-in for each wrapper, real function and name.
static MADE: Mutex<BTreeMap<(usize, usize, String), usize>> = Mutex::new(BTreeMap::new());

/// A function that does what `wrapper` does, but always calls `real`, and is shown as `name`. Give
/// it to the program in place of a pointer that a function such as `cuGetProcAddress` returned.
///
/// The same arguments give the same address. `None` once this library has made 2,048.
///
/// # Safety
/// `wrapper` is a function that `#[intercept]` made in this library, from a declaration with no
/// `version`. `real` has its signature.
pub unsafe fn stand_in(wrapper: *const c_void, real: NonNull<c_void>, name: &str) -> Option<NonNull<c_void>> {
    unobserved(|| {
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (wrapper as usize, real.as_ptr() as usize, name.to_owned());
        if let Some(&known) = made.get(&key) {
            return NonNull::new(known as *mut c_void);
        }
        let [entry, next] = SPARES.get(made.len())?;
        // SAFETY: the caller passes a stub.
        let (original, rest) = unsafe { arch::split_stub(key.0) };
        // SAFETY: that stub loads the entry.
        let copy = unsafe { Entry::from_key(original) }.declaration.bound_to(key.1, name);
        entry.store(std::ptr::from_ref(Box::leak(Box::new(copy))) as usize, Release);
        next.store(rest, Release);
        let stub = arch::spare_stubs as *const () as usize + made.len() * arch::SPARE_STUB;
        made.insert(key, stub);
        NonNull::new(stub as *mut c_void)
    })
}
