//! Streams whose work goes into a graph, and not to the device.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use waylay::Call;

use super::on_success;
use crate::library;
use crate::types::Handle;

/// The captures that have not ended well. While there is none, the driver need not be asked.
static OPEN: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn begin() -> impl FnOnce(&mut Call, &c_int) {
    on_success(|| _ = OPEN.fetch_add(1, Relaxed))
}

pub(crate) fn end() -> impl FnOnce(&mut Call, &c_int) {
    on_success(|| _ = OPEN.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1)))
}

/// Whether the call only added to a graph, and so gave the device nothing to do.
#[inline]
pub(super) fn is_captured(stream: Option<Handle>) -> bool {
    OPEN.load(Relaxed) != 0 && stream.is_some_and(library::is_capturing)
}
