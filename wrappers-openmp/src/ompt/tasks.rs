//! Tasks under OMPT, which keeps just one word for each.

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Data;
use crate::Code;
use crate::tasks::{self, Identity, Interrupted};
use crate::thread::{self, FORWARDING};

/// Set in the word of each task that we saw made. Below it are 15 bits for the number of its site,
/// 16 for its creator and 32 for its own number.
const KNOWN: usize = 1 << 63;

/// The sites of tasks, by number. Number 0 is for no site, and for those that find no room.
static SITES: [AtomicUsize; 1 << 15] = [const { AtomicUsize::new(0) }; _];

fn number_of(site: Code) -> usize {
    let site = site as usize;
    let places = (0..64).map(|step| 1 + site.wrapping_add(step) % (SITES.len() - 1));
    let mut taken = places.filter(|&place| {
        SITES[place].load(Relaxed) == site
            || SITES[place]
                .compare_exchange(0, site, Relaxed, Relaxed)
                .err()
                .is_none_or(|other| other == site)
    });
    if site == 0 { 0 } else { taken.next().unwrap_or(0) }
}

/// A task that is on this thread's stack.
pub struct RunningTask {
    task: Data,
    /// The task that goes on when this one ends or is suspended.
    beneath: Data,
    identity: Identity,
    interrupted: Interrupted,
}

pub(super) unsafe extern "C" fn create(_: Data, _: Code, task: Data, flags: c_int, _: c_int, site: Code) {
    const EXPLICIT: c_int = 4;
    if FORWARDING.get() || flags & EXPLICIT == 0 {
        return;
    }
    let site = super::sites::in_program(site);
    tasks::create(site, |Identity { creator, number }| {
        let word = KNOWN | number_of(site) << 48 | usize::from(creator as u16) << 32 | number as usize;
        // SAFETY: the word is ours to set.
        unsafe { *task = word };
    });
}

pub(super) unsafe extern "C" fn schedule(prior: Data, status: c_int, next: Data) {
    const COMPLETE: c_int = 1;
    const YIELD: c_int = 2;
    const CANCEL: c_int = 3;
    const DETACH: c_int = 4;
    const SWITCH: c_int = 7;
    let suspended = match status {
        COMPLETE | CANCEL | DETACH => false,
        YIELD | SWITCH => true,
        _ => return,
    };
    let ends = |running: &mut RunningTask| running.task == prior && (!suspended || running.beneath == next);
    if let Some(running) = thread::belongings(|own| own.tasks.pop_if(ends)).flatten() {
        return tasks::end(running.identity, running.interrupted, suspended);
    }
    // SAFETY: the runtime passes the word of a task, or null.
    let word = unsafe { next.as_ref() }.map_or(0, |word| *word);
    if suspended && word & KNOWN != 0 {
        let site = ptr::without_provenance(SITES[(word & !KNOWN) >> 48].load(Relaxed));
        let identity = Identity { creator: u32::from((word >> 32) as u16), number: word as u32 };
        let (identity, interrupted) = tasks::begin(site, Some(identity));
        thread::belongings(|own| {
            own.tasks.push(RunningTask { task: next, beneath: prior, identity, interrupted })
        });
    }
}
