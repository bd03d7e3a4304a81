//! The hooks of one function, and the running of their two halves.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::memory::Arena;
use super::{dispatch, thread};
use crate::Call;
use crate::abi::{Hook, STATE_ALIGNMENT, flag};
use crate::hint::unlikely;

/// A hook in the form that is quickest to run.
struct Link {
    data: *const c_void,
    /// Where its state is among those of the chain.
    state: usize,
    before: unsafe extern "C" fn(*const c_void, *mut Call, *mut u8) -> bool,
    after: unsafe extern "C" fn(*const c_void, *mut Call, *mut u8),
}

/// Links, outermost first.
pub(super) struct Chain {
    first: *mut Link,
    end: *mut Link,
    state_size: usize,
    limit: *mut Link,
}

impl Chain {
    pub fn with_room(arena: &mut Arena, hooks: usize) -> Option<Self> {
        let first = arena.room::<Link>(hooks)?;
        Some(Self { first, end: first, state_size: 0, limit: first.wrapping_add(hooks) })
    }

    /// Adds a hook, unless its tool came after the room was made.
    pub fn push(&mut self, hook: &Hook) {
        extern "C" fn proceed(_: *const c_void, _: *mut Call, _: *mut u8) -> bool {
            false
        }
        extern "C" fn nothing(_: *const c_void, _: *mut Call, _: *mut u8) {}

        if self.end != self.limit {
            let (before, after) = (hook.before.unwrap_or(proceed), hook.after.unwrap_or(nothing));
            // SAFETY: there is room.
            unsafe { self.end.write(Link { data: hook.data, state: self.state_size, before, after }) };
            (self.end, self.state_size) = (self.end.wrapping_add(1), self.state_size + hook.state_size);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.end == self.first
    }

    #[inline(always)]
    fn outgrows(&self, call: &Call) -> bool {
        unlikely(self.state_size > size_of_val(&call.states))
    }

    #[cold]
    #[inline(never)]
    extern "C" fn allocate_states(&self) -> *mut u8 {
        Box::into_raw(Box::<[u128]>::new_uninit_slice(self.state_size / STATE_ALIGNMENT)).cast()
    }

    /// # Safety
    /// `states` came from [`Self::allocate_states`].
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn free_states(&self, states: *mut u8) {
        let all = std::ptr::slice_from_raw_parts_mut(states.cast(), self.state_size / STATE_ALIGNMENT);
        // SAFETY: the caller's promise.
        drop(unsafe { Box::<[MaybeUninit<u128>]>::from_raw(all) });
    }
}

#[inline(always)]
pub(super) fn set(call: &mut Call, chain: Option<&'static Chain>) {
    let chain = chain.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: writes one field of the call's own.
    unsafe { (&raw mut (*call.hooked.as_mut_ptr()).chain).write(chain.cast()) };
}

pub(super) unsafe extern "C" fn run_first_halves(call: *mut Call) -> bool {
    // SAFETY: the wrapper passes a hooked call, so the chain is set and not empty, and has set the
    // arguments and the result. Each hook gets its own data, and the room that it asked for.
    unsafe {
        let hooked = (*call).hooked.as_mut_ptr();
        let errno = libc::__errno_location();
        (*hooked).errno = *errno;
        thread::set_unobserved(true);
        let chain = &*(*hooked).chain.cast::<Chain>();
        (*hooked).states =
            if chain.outgrows(&*call) { chain.allocate_states() } else { (*call).states.as_mut_ptr().cast() };
        let mut link = chain.first;
        while !unlikely(((*link).before)((*link).data, call, (*hooked).states.add((*link).state))) {
            link = link.add(1);
            if link == chain.end {
                break;
            }
        }
        (*hooked).begun = link.cast();
        thread::set_unobserved(false);
        *errno = (*hooked).errno;
        unlikely(link != chain.end) && skip(&mut *call)
    }
}

#[inline(never)]
extern "C" fn skip(call: &mut Call) -> bool {
    call.start_clock();
    call.end = call.start;
    call.flags |= flag::UNTIMED;
    // SAFETY: the call is open, and the hook that skips it has set the result.
    unsafe { dispatch::leave(call) };
    true
}

#[inline(always)]
pub(super) fn run_second_halves(call: *mut Call, nanoseconds: u64) {
    // SAFETY: the first halves ran, and left all this. Each hook gets the state that it wrote.
    unsafe {
        let hooked = (*call).hooked.as_mut_ptr();
        (*hooked).nanoseconds = nanoseconds;
        let errno = libc::__errno_location();
        (*hooked).errno = *errno;
        let was_unobserved = thread::set_unobserved(true);
        let chain = &*(*hooked).chain.cast::<Chain>();
        let mut link = (*hooked).begun.cast::<Link>();
        while link != chain.first {
            link = link.sub(1);
            ((*link).after)((*link).data, call, (*hooked).states.add((*link).state));
        }
        if chain.outgrows(&*call) {
            chain.free_states((*hooked).states);
        }
        thread::set_unobserved(was_unobserved);
        *errno = (*hooked).errno;
    }
}
