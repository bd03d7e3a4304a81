//! Errors that a call's result hides.
//!
//! MPICH 5 returns `MPI_SUCCESS` from a failed call once the program's own error handler has run.
//! Such a call has moved no bytes, and its arguments are not safe to use. So each handler is
//! registered behind a relay, which notes that it ran.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};

use crate::abi::{self, Family, SUCCESS};

/// A handler of any kind of object. It is variadic, and libraries pass up to two more arguments.
type Handler = unsafe extern "C-unwind" fn(*mut c_void, *mut c_int, usize, usize);

macro_rules! relays {
    ($($index:literal)*) => { [$(relay::<$index>),*] };
}

static RELAYS: [Handler; 16] = relays!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
static HANDLERS: [AtomicPtr<c_void>; 16] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

/// How often handlers have run, in all threads.
static HANDLED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The value of `HANDLED` after this thread's last error, and that error's code.
    static LAST: Cell<(u64, c_int)> = const { Cell::new((0, SUCCESS)) };
}

unsafe extern "C-unwind" fn relay<const INDEX: usize>(
    object: *mut c_void,
    code: *mut c_int,
    a: usize,
    b: usize,
) {
    // SAFETY: `watch` stored a handler before it gave out this relay, and the library passes a code.
    unsafe {
        let error = *code;
        std::mem::transmute::<*mut c_void, Handler>(HANDLERS[INDEX].load(Relaxed))(object, code, a, b);
        LAST.set((HANDLED.fetch_add(1, Relaxed) + 1, error));
    }
}

/// Replaces a handler that is about to be registered with its relay, while there are relays left.
pub(crate) fn watch(handler: &mut *const c_void) {
    if handler.is_null() || abi::loaded().is_none_or(|abi| abi.family == Family::OpenMpi) {
        return;
    }
    let own = handler.cast_mut();
    let claim = |slot: &AtomicPtr<_>| match slot.compare_exchange(std::ptr::null_mut(), own, Relaxed, Relaxed)
    {
        Ok(_) => true,
        Err(other) => other == own,
    };
    if let Some(index) = HANDLERS.iter().position(claim) {
        *handler = RELAYS[index] as *const c_void;
    }
}

/// A moment before a call.
#[derive(Clone, Copy)]
pub(super) struct Mark(u64);

impl Mark {
    #[inline(always)]
    pub fn now() -> Self {
        Self(HANDLED.load(Relaxed))
    }

    /// The true error code of the call since.
    #[inline(always)]
    pub fn outcome(self, result: c_int) -> c_int {
        if HANDLED.load(Relaxed) == self.0 { result } else { self.handled(result) }
    }

    #[cold]
    fn handled(self, result: c_int) -> c_int {
        let (when, code) = LAST.get();
        if result == SUCCESS && when > self.0 { code } else { result }
    }
}
