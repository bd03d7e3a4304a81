//! CUDA's events, each of which marks a place in a stream. A traced wait for one names that stream.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use waylay::events::WaitScope;
use waylay::{Call, unobserved};

use super::{lock, outermost, status, work};
use crate::types::{Handle, SUCCESS};

/// The stream of each live event.
static STREAMS: Mutex<BTreeMap<Handle, Handle>> = Mutex::new(BTreeMap::new());

/// The table is kept from the first traced mark on, so that a profile takes no lock.
static IS_KEPT: AtomicBool = AtomicBool::new(false);

#[inline]
pub(crate) fn record(event: Handle, stream: Handle) -> impl FnOnce(&mut Call, &c_int) {
    move |call, result| {
        status(call, result);
        if *result == SUCCESS && (call.is_tracing() || IS_KEPT.load(Relaxed)) {
            IS_KEPT.store(true, Relaxed);
            unobserved(|| lock(&STREAMS).insert(event, stream));
        }
    }
}

/// It is forgotten beforehand, since another thread may get the handle before the call returns.
#[inline]
pub(crate) fn destroy(event: Handle) -> impl FnOnce(&mut Call, &c_int) {
    if IS_KEPT.load(Relaxed) {
        unobserved(|| lock(&STREAMS).remove(&event));
    }
    status
}

#[inline]
pub(crate) fn wait(event: Handle) -> impl FnOnce(&mut Call, &c_int) {
    outermost(move |call, _| {
        let stream = call.is_tracing().then(|| lock(&STREAMS).get(&event).copied()).flatten();
        work::waited(call, WaitScope::Mark, stream.unwrap_or(0));
    })
}
