//! Probes, and the receives of messages that a probe has taken.

use std::ffi::{c_int, c_void};

use waylay::{Call, Meaning, events};

use super::completion::ending;
use super::messages::{Address, posted};
use super::pending::{self, Letter, MESSAGE, PENDING, Work};
use super::{Form, after, found, on_success};
use crate::handles::{Message, Request};
use crate::state::requests::Wanted;
use crate::status::{Filled, OwnStatus, Status};

/// A probe. It takes the message if it has a place for the handle.
#[inline(always)]
pub(crate) unsafe fn probe(
    call: &mut Call,
    from: Address,
    flag: *const c_int,
    message: Option<*mut Message>,
    status: &mut *mut Status,
    own: &mut OwnStatus,
) -> impl Meaning<c_int> + use<> {
    from.announce(call);
    let status = own.stand_in(status);
    on_success(move |call, abi| {
        // SAFETY: the call succeeded.
        if !unsafe { found(flag) } {
            return call.idle();
        }
        if from.is_null(abi) || message.is_none() && !call.is_tracing() {
            return;
        }
        // SAFETY: the probe found a message, so the library has set the status.
        let status = unsafe { Filled::at(abi, status, 0) };
        let letter = from.narrowed(status).letter(abi, 0);
        let request = message.map_or(0, |message| {
            // SAFETY: likewise the handle.
            let key = unsafe { Message::load(abi, message, 0) }.0 | MESSAGE;
            pending::keep(call, key, message.addr(), false, Work::Matched(letter))
        });
        let (Letter { communicator, peer, tag, .. }, bytes) = (letter, status.bytes());
        call.event(events::Probed { communicator, peer, tag, bytes, request, ..Default::default() });
    })
}

/// The message that a call is about to receive, whose handle the library will overwrite.
unsafe fn taken(message: *const Message) -> Wanted {
    // SAFETY: the caller's promise.
    let handle = unsafe { Message::read(message) }.map_or(0, |handle| handle.0);
    pending::wanted(handle | MESSAGE, message.addr(), pending::now())
}

fn set_buffer(work: &mut Work, buffer: *mut c_void) {
    if let Work::Matched(letter) = work {
        letter.buffer = buffer.addr() as u64;
    }
}

pub(crate) unsafe fn receive(
    buffer: *mut c_void,
    message: *mut Message,
    status: &mut *mut Status,
    own: &mut OwnStatus,
) -> impl Meaning<c_int> + use<> {
    // SAFETY: the caller's promise.
    let wanted = unsafe { taken(message) };
    let status = own.stand_in(status);
    after(move |call, abi, result| {
        let end = ending(abi, result);
        PENDING.with(|table| {
            if let Some(slot) = table.find(wanted).filter(|_| end != pending::End::Failed) {
                set_buffer(&mut table.get(slot).work, buffer);
                // SAFETY: the message was received, so the library has set the status.
                pending::settle(call, table, slot, unsafe { Filled::at(abi, status, 0) }, end);
            }
        });
    })
}

pub(crate) unsafe fn post_receive(
    buffer: *mut c_void,
    message: *mut Message,
    request: *mut Request,
) -> impl Meaning<c_int> {
    // SAFETY: the caller's promise.
    let wanted = unsafe { taken(message) };
    on_success(move |call, abi| {
        // SAFETY: the library has just written the handle.
        let key = unsafe { Request::load(abi, request, 0) }.0;
        let moved = PENDING.with(|table| {
            let slot = table.find(wanted)?;
            set_buffer(&mut table.get(slot).work, buffer);
            table.move_to(slot, key, request.addr(), pending::next_serial());
            Some(())
        });
        if moved.is_none() {
            // SAFETY: the call succeeded, with `MPI_MESSAGE_NO_PROC`.
            unsafe { posted(call, abi, Form::Immediate(request), Work::Nothing) };
        }
    })
}
