//! The callers of a call site, for programs that hide a library behind helpers of their own.

use std::ffi::{c_int, c_void};

use waylay_format::settings::MAX_DEPTH;

use super::routes::Known;
use super::section::{self, Section};
use super::thread::{self, Thread};
use crate::loader;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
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

impl Thread {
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
