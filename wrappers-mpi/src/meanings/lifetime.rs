//! The start and end of MPI, and pauses.

use std::ffi::c_int;

use waylay::events::Operation::{Finalise, Initialise};
use waylay::{Call, Meaning};

use super::collectives::{announce, manage};
use super::on_success;
use crate::abi::{self, SUCCESS};
use crate::handles::{Comm, Session};
use crate::library;
use crate::ranks::{OwnGroup, SESSIONS};
use crate::state::{communicators, lock, set_concurrent};

/// A question that may come first of all. The program's next step may depend on what the library has.
pub(crate) fn meet_library() {
    abi::loaded();
}

pub(crate) fn initialise() -> impl Meaning<c_int> {
    on_success(|call, abi| {
        record_rank();
        // A variable or a configuration file can raise the level above what the program asked for.
        let is_serial = library::query_thread().is_some_and(|level| level < abi.thread_multiple);
        set_concurrent(!is_serial || !lock(&SESSIONS).is_empty());
        manage(call, abi, Initialise, Comm(abi.handles.comm_world));
        communicators::id(abi, Comm(abi.handles.comm_self));
    })
}

pub(crate) fn finalise(call: &mut Call) -> impl Meaning<c_int> + use<> {
    // Afterwards it would be too late to define the world.
    let world = Comm::world().zip(abi::loaded()).map(|(world, abi)| {
        announce(call, world);
        communicators::id(abi, world);
        world
    });
    on_success(move |call, abi| {
        if let Some(world) = world {
            manage(call, abi, Finalise, world);
        }
    })
}

/// Each session has its own level of thread support, so we assume the highest.
pub(crate) unsafe fn open_session(session: *mut Session) -> impl Meaning<c_int> {
    on_success(move |_, abi| {
        set_concurrent(true);
        // SAFETY: the library has just written the handle.
        waylay::unobserved(|| lock(&SESSIONS).push(unsafe { Session::load(abi, session, 0) }));
        record_rank();
    })
}

pub(crate) unsafe fn close_session(session: *mut Session) {
    // SAFETY: the caller's promise.
    let closing = unsafe { Session::read(session) };
    lock(&SESSIONS).retain(|&open| Some(open) != closing);
}

fn record_rank() {
    if let Some(world) = OwnGroup::world()
        && let (Some(rank @ 0..), Some(size)) = (library::group_rank(world.0), library::group_size(world.0))
    {
        waylay::record::rank(rank as u32, size as u32);
    }
}

/// `MPI_Pcontrol`. The standard leaves other levels to each profiler.
pub(crate) fn control(level: c_int) {
    match level {
        0 => waylay::pause(),
        1 => waylay::resume(),
        _ => {}
    }
}

/// Stands in for a question about an MPI that is not loaded.
pub(crate) unsafe fn answer_no(flag: *mut c_int) -> c_int {
    // SAFETY: the caller's promise.
    if let Some(flag) = unsafe { flag.as_mut() } {
        *flag = 0;
    }
    SUCCESS
}
