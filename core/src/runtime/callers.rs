//! Who made a call, where its return address does not say enough: after a tail call, and in programs
//! that hide a library behind helpers of their own.

use std::ffi::{c_int, c_void};

use waylay_format::settings::MAX_DEPTH;

use super::routes::{Known, Origin};
use super::section::{self, Section};
use super::stack::Frame;
use super::thread::{self, Thread};
use crate::abi::flag;
use crate::declaration::Entry;
use crate::loader::{self, Module, Resolved};

unsafe extern "C" {
    fn _Unwind_Backtrace(
        step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

const CONTINUE: c_int = 0;
const STOP: c_int = 5;

/// Return addresses from the call's own outwards.
struct Walk {
    addresses: [usize; MAX_DEPTH as usize + 1],
    found: usize,
    wanted: usize,
}

unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
    // SAFETY: the unwinder passes its context, and our pointer back.
    let (address, walk) = unsafe { (_Unwind_GetIP(context), &mut *walk.cast::<Walk>()) };
    // The frames before the call's own are ours.
    if address != 0 && (walk.found > 0 || address == walk.addresses[0]) {
        walk.addresses[walk.found] = address;
        walk.found += 1;
    }
    if walk.found < walk.wanted { CONTINUE } else { STOP }
}

impl Frame {
    /// Whether the unwinder shows that the call is over, though its return address is still in place.
    pub fn is_stale(&self) -> bool {
        struct Search(usize, Option<usize>);

        unsafe extern "C" fn step(context: *mut c_void, search: *mut c_void) -> c_int {
            // SAFETY: the unwinder passes its context, and our pointer back.
            unsafe {
                let Search(stack, found) = &mut *search.cast();
                *found = (_Unwind_GetCFA(context) > *stack).then(|| _Unwind_GetIP(context));
                if found.is_some() { STOP } else { CONTINUE }
            }
        }

        let mut search = Search(self.stack as usize, None);
        if (&raw const search).addr() < search.0 {
            // SAFETY: the callback and its data match.
            unsafe { _Unwind_Backtrace(step, (&raw mut search).cast()) };
        }
        search.1.is_some_and(|found| found != self.return_address)
    }
}

impl Thread {
    /// The real function of the innermost call, if `caller` is only where that would have returned to.
    pub fn tail_caller(&mut self, caller: Option<&Module>) -> Option<Resolved> {
        caller.filter(|caller| loader::is_wrapper(caller))?;
        let is_running = |frame: &Frame| frame.flags & (flag::SPAN | flag::BINDING) == 0 && frame.start != 0;
        let frames = self.stack.frames().rsplit(|frame| !is_running(frame)).next()?;
        // That call may have been a tail call too.
        let module_of = |frame: &Frame| loader::containing(frame.return_address);
        let is_plain = |frame: &Frame| !module_of(frame).is_some_and(|module| loader::is_wrapper(&module));
        let (first, rest) = frames[frames.iter().rposition(is_plain).unwrap_or(0)..].split_first()?;
        let real = |frame: &Frame, caller: Option<Module>| {
            // SAFETY: the frame is a call's, so it has a counter whose key is a declaration.
            loader::for_caller(unsafe { Entry::from_key(Origin::of(frame.counter).key) }, caller.as_ref())
        };
        rest.iter().try_fold(real(first, module_of(first))?, |outer, frame| real(frame, Some(outer.module)))
    }

    /// The site at `return_address`, together with as many of its callers as were asked for.
    pub fn site_with_callers(&mut self, return_address: usize) -> Option<u32> {
        let wanted = self.process.settings.depth as usize + 1;
        let mut walk = Walk { addresses: [return_address; _], found: 0, wanted };
        let (errno, was_unobserved) = (section::errno(), thread::set_unobserved(true));
        // SAFETY: the callback and its data match.
        unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
        thread::set_unobserved(was_unobserved);
        section::set_errno(errno);

        let epoch = loader::EPOCH.load(std::sync::atomic::Ordering::Relaxed);
        walk.addresses[..walk.found.max(1)].iter().rev().try_fold(0, |caller, &address| {
            let key = [Known::Caller as usize, address, epoch << 32 | caller as usize];
            if let Some(&site) = self.known.get(key) {
                return Some(site as u32);
            }
            let section = Section::begin();
            let module = loader::containing(address);
            let site = self.process.lock(&section).site(module.as_ref(), address, caller)?;
            self.known.insert(key, site as usize).map(|_| site)
        })
    }
}
