//! The locations of devices' streams. Each has the state of a thread, which no thread owns.

use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

use waylay_format::layout::{control, location_kind};

use super::dispatch;
use super::process::Process;
use super::section::Section;
use super::settings::Settings;
use super::stack::NO_STACK;
use super::thread::{Held, Thread};
use crate::abi::{Bytes, SpanName, flag};

pub(super) extern "C" fn ticks() -> u64 {
    Settings::get().map_or(0, Settings::ticks)
}

pub(super) unsafe extern "C" fn new(stream: u64, name: Bytes) -> *mut c_void {
    let section = Section::begin();
    let track = Process::get(&section).and_then(|process| {
        let mut state = process.lock(&section);
        // SAFETY: the caller's text outlives the call.
        let name = state.text(unsafe { name.get() })?;
        let track = Thread::create(process, &mut state, location_kind::DEVICE_STREAM)?;
        // SAFETY: nobody else has it yet.
        unsafe { (*track).stack.describe_stream(stream, name) };
        Some(track.cast())
    });
    track.unwrap_or(std::ptr::null_mut())
}

pub(super) unsafe extern "C" fn add(
    track: *mut c_void,
    name: &SpanName,
    start: u64,
    end: u64,
    bytes: u64,
    events: Bytes,
) {
    // SAFETY: `new` made it, and the caller has it alone. In a forked child it is not ready.
    let Some(mut track) = (unsafe { Held::if_ready(track.cast()) }) else { return };
    track.control = track.process.control().load(Relaxed) & !control::PAUSED;
    let Some(route) = track.span_route(name, 0).or_else(dispatch::lose) else { return };
    track.stack.push(route.counter, route.number, route.flags, NO_STACK, 0);
    if route.flags & flag::TRACED != 0 {
        // SAFETY: the caller's events outlive the call.
        track.trace_innermost(start, end, unsafe { events.get() });
    }
    if route.flags & flag::LOST != 0 {
        track.process.count_lost_call();
    }
    let ticks = end.saturating_sub(start);
    dispatch::count(route.counter, ticks, 0, bytes, 0);
    track.stack.pop(ticks, end);
}
