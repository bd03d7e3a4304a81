//! Calls that a declaration makes by itself.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::arch;

/// A call that a declaration's `instead` option handles. `F` is the type of the real function.
#[derive(Clone, Copy, Debug)]
pub struct Forward<F> {
    entry: usize,
    caller: *const c_void,
    function: PhantomData<F>,
}

impl<F: Copy> Forward<F> {
    /// # Safety
    /// Call it exactly once, in the function that a stub jumped to. `F` is a function pointer.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn take() -> Self {
        // SAFETY: the caller's promise; a stub hands over where the return address is.
        unsafe {
            let (stack, entry) = arch::take_handoff();
            Self { entry, caller: *stack as *const c_void, function: PhantomData }
        }
    }

    /// The call's return address, which suits a [`Span`](crate::Span) as its site.
    #[inline(always)]
    pub fn caller(&self) -> *const c_void {
        self.caller
    }

    /// The same call, as if made from `caller`. After a tail call, the return address is not in the
    /// module that made it.
    #[must_use]
    #[inline(always)]
    pub fn made_from(self, caller: *const c_void) -> Self {
        Self { caller, ..self }
    }

    /// The function that the call would have reached. If there is none, the process ends as it
    /// would without the wrapper.
    #[inline(always)]
    pub fn real(&self) -> F {
        // SAFETY: the entry came from a stub, and `F` is a function pointer.
        unsafe {
            match (arch::core().forward)(self.entry, self.caller as usize) {
                0 => (arch::core().undefined)(self.entry),
                real => std::mem::transmute_copy(&real),
            }
        }
    }
}
