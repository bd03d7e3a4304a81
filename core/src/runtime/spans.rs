//! Opens and finds spans, which have no stack frame of their own to be known by.

use super::dispatch;
use super::routes::Origin;
use super::thread;
use crate::Call;
use crate::abi::{SpanName, flag};

pub(super) unsafe extern "C" fn enter(call: *mut Call, name: &SpanName, return_address: usize) {
    // SAFETY: the caller passes a fresh call.
    let call = unsafe { &mut *call };
    call.flags = flag::THROUGH;
    if thread::is_unobserved() {
        return;
    }
    let opened = dispatch::prepare(call.stack).and_then(|mut thread| {
        let mut route = thread.span_route(name, return_address)?;
        if thread.triggers_at_start(&route) {
            route = thread.span_route(name, return_address)?;
        }
        let around = *thread.stack.top();
        call.stack = around.stack;
        thread.open(call, &route, around.stack, around.return_address);
        Some(())
    });
    opened.or_else(dispatch::lose);
}

pub(super) unsafe extern "C" fn find(call: *mut Call, name: &SpanName) {
    // SAFETY: the caller passes a fresh call.
    let call = unsafe { &mut *call };
    call.flags = flag::THROUGH;
    if thread::is_unobserved() || !thread::is_attached() {
        return;
    }
    let Some(mut thread) = dispatch::prepare(call.stack) else { return };
    let mut spans = thread.stack.frames().iter_mut().rev().take_while(|frame| frame.flags & flag::SPAN != 0);
    // SAFETY: every open span has a counter with an origin.
    let Some(frame) = spans.find(|frame| { unsafe { Origin::of(frame.counter) }.key } == name.key) else {
        return;
    };
    let (open, frame) = (std::ptr::from_mut(frame), *frame);
    thread.attach_to_top(call, frame.flags & !flag::ENTERED);
    (call.open, call.counter, call.stack, call.start) =
        (open.cast(), frame.counter, frame.stack, frame.start);
}
