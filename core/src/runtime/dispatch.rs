//! The hot path: what happens at the start and the end of every wrapped call.

use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use waylay_format::layout::{Counter, UNCOUNTED};

use super::process::Process;
use super::routes::Route;
use super::section::Section;
use super::stack::Frame;
use super::thread::{self, Held, Thread};
use super::{chain, hooks};
use crate::abi::flag;
use crate::declaration::Entry;
use crate::hint::{cold_path, unlikely};
use crate::{Call, loader};

/// The flags of calls that [`enter`] cannot open by itself.
const UNUSUAL_ENTRY: u32 = flag::THROUGH | flag::TAKES_OVER | flag::CALLERS | flag::WATCHED;
/// The flags of calls that need more than counting, tracing and hooks at their end.
const UNUSUAL_EXIT: u32 = flag::UNTIMED | flag::BINDING | flag::TAKES_OVER | flag::LOST | flag::WATCHED;

pub(super) unsafe extern "C" fn enter(call: *mut Call, entry: usize, return_address: usize) -> u32 {
    // SAFETY: the wrapper passes its call.
    let call = unsafe { &mut *call };
    if let Some(mut thread) = Held::quickly()
        && thread.is_up_to_date()
        && thread.stack.top().plainly_encloses(call.stack)
        && !thread.stack.is_full()
        && let Some(&route) = thread.routes.get(thread.route_key(entry, return_address))
        && route.flags & UNUSUAL_ENTRY == 0
    {
        thread.open(call, &route, call.stack, return_address);
        return route.flags;
    }
    cold_path();
    enter_slowly(call, return_address)
}

#[inline(never)]
extern "C" fn enter_slowly(call: &mut Call, return_address: usize) -> u32 {
    if thread::is_unobserved() || measure(call, return_address).is_none() {
        // SAFETY: the entry came from a stub.
        call.real = loader::for_passing_through(unsafe { Entry::from_key(call.entry) });
        call.flags = flag::THROUGH;
    }
    call.flags
}

fn measure(call: &mut Call, return_address: usize) -> Option<()> {
    // A program that only probes for an absent library has made no call, and leaves no file.
    if !thread::is_attached() && is_absent(call.entry, return_address) {
        call.flags = flag::THROUGH | flag::ABSENT;
        return Some(());
    }
    let mut thread = prepare(call.stack).or_else(lose)?;
    let mut route = thread.route(call.entry, return_address).or_else(lose)?;
    if thread.triggers_at_start(&route) {
        route = thread.route(call.entry, return_address).or_else(lose)?;
    }
    if route.flags & flag::TAKES_OVER != 0 {
        thread.take_over(call, &route);
    } else if route.flags & flag::THROUGH != 0 {
        (call.real, call.flags) = (route.real, route.flags);
    } else {
        if route.flags & flag::CALLERS != 0 {
            // Without its callers the call is still counted, at its own site.
            let _ = thread
                .site_with_callers(return_address)
                .and_then(|site| thread.move_to_site(&mut route, site));
        }
        thread.open(call, &route, call.stack, return_address);
    }
    Some(())
}

fn is_absent(entry: usize, return_address: usize) -> bool {
    let _section = Section::begin();
    // SAFETY: the entry came from a stub.
    loader::for_caller(unsafe { Entry::from_key(entry) }, loader::containing(return_address).as_ref())
        .is_none()
}

pub(super) fn lose<T>() -> Option<T> {
    Process::existing()?.count_lost_call();
    None
}

/// The calling thread's state, ready to open a call whose return address is at `stack`.
pub(super) fn prepare(stack: *const usize) -> Option<Held> {
    let mut thread = Held::slowly()?;
    let process = thread.process;
    if !process.tools_started.is_completed() {
        drop(thread);
        hooks::start_tools(process);
        thread = Held::slowly()?;
    }
    thread.catch_up();
    while !thread.stack.top().encloses(stack) {
        thread.abandon();
    }
    if thread.stack.is_full() {
        let (section, location) = (Section::begin(), thread.location);
        thread.stack.grow(process.lock(&section).store, location)?;
    }
    Some(thread)
}

pub(super) unsafe extern "C" fn other_version(entry: usize, stack: *const usize) -> usize {
    // SAFETY: the trampoline passes where the return address is, and the entry came from a stub.
    let (return_address, declared) = unsafe { (*stack, Entry::from_key(entry)) };
    let route = (thread::is_attached() && !thread::is_unobserved())
        .then(|| prepare(stack)?.route(entry, return_address));
    match route.flatten() {
        Some(route) if route.flags & flag::OTHER_VERSION != 0 => route.real,
        Some(_) => 0,
        None => loader::for_caller(declared, loader::containing(return_address).as_ref())
            .filter(|resolved| resolved.other_version)
            .map_or(0, |resolved| resolved.address),
    }
}

pub(super) unsafe extern "C" fn leave(call: *mut Call) {
    // SAFETY: the wrapper passes its open call.
    let call = unsafe { &mut *call };
    // Each case is a function of its own, so that none saves registers for another.
    match call.flags & (UNUSUAL_EXIT | flag::TRACED | flag::HOOKED) {
        0 => leave_quickly(
            call,
            #[inline(always)]
            |thread, call| {
                thread.close(call);
                true
            },
        ),
        flag::TRACED => leave_traced(call),
        flag::UNTIMED => leave_untimed(call),
        flag::HOOKED => leave_hooked(call),
        _ => leave_with_more(call),
    }
}

/// Lets `close` end the call if it is the innermost, as nearly all are. It says whether it did.
#[inline(always)]
fn leave_quickly(call: &mut Call, close: impl FnOnce(&mut Thread, &Call) -> bool) {
    if let Some(mut thread) = Held::again(call.thread.cast())
        && thread.is_innermost(call)
        && close(&mut thread, call)
    {
        return;
    }
    cold_path();
    leave_with_more(call);
}

#[inline(never)]
extern "C" fn leave_traced(call: &mut Call) {
    leave_quickly(
        call,
        #[inline(always)]
        |thread, call| {
            let is_written = thread.trace_quickly(call);
            if is_written {
                thread.close(call);
            }
            is_written
        },
    );
}

#[inline(never)]
extern "C" fn leave_untimed(call: &mut Call) {
    leave_quickly(
        call,
        #[inline(always)]
        |thread, call| {
            count_untimed(call.counter, call.sent, call.received);
            let (inside, end) = (thread.stack.top().children, call.end.max(thread.stack.last_tick()));
            thread.stack.pop(inside, end);
            true
        },
    );
}

#[inline(never)]
extern "C" fn leave_hooked(call: &mut Call) {
    let Some(mut thread) = Held::again(call.thread.cast()).filter(|thread| thread.is_innermost(call)) else {
        cold_path();
        return leave_with_more(call);
    };
    thread.close(call);
    let nanoseconds = thread.process.nanoseconds(call.start, call.end);
    drop(thread);
    chain::run_second_halves(call, nanoseconds);
}

#[inline(never)]
extern "C" fn leave_with_more(call: &mut Call) {
    if let Some(mut thread) = Held::again(call.thread.cast()) {
        if !call.has(UNUSUAL_EXIT) && thread.is_innermost(call) {
            if call.has(flag::TRACED) {
                thread.trace_exit(call);
            }
            thread.close(call);
        } else {
            thread.close_unusual(call);
        }
    }
    if call.has(flag::HOOKED) {
        let nanoseconds = Process::existing().map_or(0, |process| process.nanoseconds(call.start, call.end));
        chain::run_second_halves(call, nanoseconds);
    }
}

pub(super) unsafe extern "C" fn spill_events(call: *mut Call) {
    // SAFETY: the wrapper passes its open call.
    let call = unsafe { &mut *call };
    if let Some(mut thread) = Held::again(call.thread.cast())
        && thread.unwind_to(call)
    {
        thread.trace_events(call.events());
    }
    call.events_length = 0;
}

impl Thread {
    #[inline(always)]
    pub fn open(&mut self, call: &mut Call, route: &Route, stack: *const usize, return_address: usize) {
        self.stack.push(route.counter, route.number, route.flags, stack, return_address);
        self.attach_to_top(call, route.flags);
        (call.real, call.counter) = (route.real, route.counter);
        chain::set(call, route.hooks);
    }

    #[inline(always)]
    pub fn attach_to_top(&mut self, call: &mut Call, flags: u32) {
        call.flags = flags;
        call.open = self.stack.top.cast();
        call.thread = std::ptr::from_mut(self).cast();
    }

    /// Makes `call` the one that the binding around it stands for, unless another was first.
    fn take_over(&mut self, call: &mut Call, route: &Route) {
        call.real = route.real;
        let binding = self.stack.top_mut();
        if binding.flags & flag::TAKEN != 0 {
            call.flags = flag::THROUGH;
            return;
        }
        let inherited = binding.flags & !(flag::BINDING | flag::ENTERED | flag::OPAQUE | flag::CALLERS);
        binding.flags |= flag::TAKEN;
        (call.stack, call.counter) = (binding.stack, binding.counter);
        self.attach_to_top(call, route.flags | inherited);
        chain::set(call, route.hooks);
    }

    #[inline(always)]
    fn is_innermost(&self, call: &Call) -> bool {
        is_frame_of(self.stack.top(), call)
    }

    #[inline(always)]
    fn close(&mut self, call: &Call) {
        let ticks = call.end.saturating_sub(call.start);
        // SAFETY: both are fields of the call. One wide load of the two would wait for the narrow store
        // that has just set one.
        let [sent, received] =
            [&call.sent, &call.received].map(|bytes| unsafe { std::ptr::read_volatile(bytes) });
        count(call.counter, ticks, self.stack.top().children, sent, received);
        self.stack.pop(ticks, call.end);
    }

    /// Ends whatever is still open inside `call`, and says whether `call` itself is open.
    fn unwind_to(&mut self, call: &Call) -> bool {
        let Some(position) = self.stack.frames().iter().rposition(|frame| is_frame_of(frame, call)) else {
            return false;
        };
        while self.stack.depth() > position + 1 {
            if self.stack.top().flags & flag::SPAN == 0 {
                self.abandon();
            } else {
                self.end_innermost(Some(call.end.max(self.stack.last_tick())));
            }
        }
        true
    }

    #[cold]
    fn close_unusual(&mut self, call: &Call) {
        if !self.unwind_to(call) {
            // Another user-level thread ran in the meantime, and the call was taken for abandoned.
            // SAFETY: the counter is this thread's.
            let untimed = unsafe { &mut (*call.counter).untimed };
            if !call.has(flag::BINDING | flag::UNTIMED) && *untimed > 0 {
                count(call.counter, call.end.saturating_sub(call.start), 0, call.sent, call.received);
                *untimed -= 1;
            }
            return;
        }
        let frame = *self.stack.top();
        if call.has(flag::BINDING) && frame.flags & flag::TAKEN != 0 {
            self.stack.pop(frame.children, call.end.max(self.stack.last_tick()));
            return;
        }
        if call.has(flag::LOST) {
            self.process.count_lost_call();
        }
        if call.has(flag::TRACED) {
            self.trace_exit(call);
        }
        if call.has(flag::WATCHED) {
            self.trigger_at_end(call);
        }
        let mut ticks = call.end.saturating_sub(call.start);
        if call.has(flag::UNTIMED) {
            count_untimed(call.counter, call.sent, call.received);
            ticks = frame.children;
        } else {
            count(call.counter, ticks, frame.children, call.sent, call.received);
        }
        if call.has(flag::TAKES_OVER) {
            // The binding stays open, unseen, so that what it calls next is not taken for the user's.
            let binding = self.stack.top_mut();
            binding.number = UNCOUNTED;
            binding.flags &= !(flag::TRACED | flag::ENTERED);
            binding.children = ticks;
        } else {
            self.stack.pop(ticks, call.end.max(self.stack.last_tick()));
        }
    }

    /// Ends the innermost call, which will never return. Nobody knows when it was left.
    pub fn abandon(&mut self) {
        self.end_innermost(None);
    }

    #[cold]
    fn end_innermost(&mut self, end: Option<u64>) {
        let frame = *self.stack.top();
        let latest = end.unwrap_or(0).max(self.stack.last_tick()).max(frame.start);
        if frame.flags & flag::TRACED != 0 {
            self.trace_innermost(frame.start, latest, &[]);
        }
        if frame.flags & flag::LOST != 0 {
            self.process.count_lost_call();
        }
        let counted_already = frame.flags & flag::TAKEN != 0 && frame.number == UNCOUNTED;
        let mut ticks = frame.children;
        if end.is_some() && frame.start != 0 {
            ticks = latest - frame.start;
            count(frame.counter, ticks, frame.children, 0, 0);
        } else if !counted_already {
            count_untimed(frame.counter, 0, 0);
        }
        self.stack.pop(ticks, latest);
    }
}

#[inline(always)]
fn is_frame_of(frame: &Frame, call: &Call) -> bool {
    frame.counter == call.counter && frame.stack == call.stack
}

/// Readers of a running process rely on the order of the first and the last store.
#[inline(always)]
pub(super) fn count(counter: *mut Counter, ticks: u64, children: u64, sent: u64, received: u64) {
    // SAFETY: counters are never unmapped, and the caller holds the thread that owns this one.
    unsafe {
        let calls = (*counter).calls + 1;
        (&raw mut (*counter).updating).write_volatile(calls);
        fence(Release);
        (*counter).total = (*counter).total.wrapping_add(ticks);
        if unlikely(children != 0) {
            (*counter).children = (*counter).children.wrapping_add(children.min(ticks));
        }
        if unlikely(ticks < (*counter).min) {
            (*counter).min = ticks;
        }
        if unlikely(ticks > (*counter).max) {
            (*counter).max = ticks;
        }
        (*counter).sent = (*counter).sent.wrapping_add(sent);
        (*counter).received = (*counter).received.wrapping_add(received);
        fence(Release);
        (&raw mut (*counter).calls).write_volatile(calls);
    }
}

#[inline(always)]
fn count_untimed(counter: *mut Counter, sent: u64, received: u64) {
    // SAFETY: as in `count`.
    let counter = unsafe { &mut *counter };
    counter.sent = counter.sent.wrapping_add(sent);
    counter.received = counter.received.wrapping_add(received);
    counter.untimed += 1;
}
