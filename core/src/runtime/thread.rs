//! What one thread owns. Nothing here is shared, so the hot path needs no lock and no atomics.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};

use waylay_format::layout::{Counter, kind, location_kind};

use super::map::Map;
use super::mapped::Mapped;
use super::memory;
use super::process::{Process, State};
use super::routes::Route;
use super::section::Section;
use super::stack::CallStack;
use super::tracer::Tracer;
use crate::abi::{RecentValue, RecentValues, flag};
use crate::hint::unlikely;
use crate::{arch, loader};

/// The low bit of a thread's word; the rest points to its [`Thread`].
const UNOBSERVED: usize = 1;

/// Up to this many threads keep a location each. Later ones take over those of ended threads.
const DISTINCT_LOCATIONS: u32 = 256;
/// How many threads a new one checks for having ended, before it takes a new location.
const REUSE_ATTEMPTS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
enum Status {
    /// All that a forked child sees of its parent's threads.
    Wiped = 0,
    Ready,
    /// The core is updating the thread's state. A call that begins now comes from a signal handler.
    Busy,
}

#[repr(C)]
pub(super) struct Thread {
    status: Status,
    /// The control word as this thread last saw it.
    pub control: u32,
    control_word: *const AtomicU32,
    epoch: usize,
    pub stack: CallStack,
    /// By entry, return address, and enclosing counter with the control word in its low bits.
    pub routes: Map<Route>,
    pub tracer: Tracer,
    pub process: &'static Process,
    pub location: u32,
    /// Counters, values and chains of callers, by keys whose first word tells which.
    pub known: Map<usize>,
    pub counter_count: u32,
    pub counters: Option<Mapped>,
    pub values: Option<Mapped>,
    /// The state for signal handlers that interrupt the core.
    interrupting: *mut Thread,
    next: *mut Thread,
    id: libc::pid_t,
}

/// See [`crate::unobserved`].
#[inline]
pub(super) extern "C" fn set_unobserved(unobserved: bool) -> bool {
    let word = arch::thread_word();
    arch::set_thread_word(word & !UNOBSERVED | usize::from(unobserved));
    word & UNOBSERVED != 0
}

pub(super) fn is_unobserved() -> bool {
    arch::thread_word() & UNOBSERVED != 0
}

/// Does in a forked child what newer kernels do by themselves.
pub(super) fn wipe_current() {
    let mut thread = (arch::thread_word() & !UNOBSERVED) as *mut Thread;
    // SAFETY: threads are never freed.
    while let Some(state) = unsafe { thread.as_mut() } {
        state.status = Status::Wiped;
        state.recent_values().fill(RecentValue::UNUSED);
        thread = state.interrupting;
    }
}

/// Sole use of a thread's state, until dropped.
pub(super) struct Held(*mut Thread);

impl Held {
    /// The calling thread's state, in the usual case: it is observed, attached and not interrupted.
    #[inline(always)]
    pub fn quickly() -> Option<Self> {
        let word = arch::thread_word();
        // SAFETY: a word with no flag is null or points to a thread, and those are never freed.
        (word & UNOBSERVED == 0 && word != 0).then(|| unsafe { Self::if_ready(word as *mut Thread) })?
    }

    /// The state that a call began with, if the calling thread still has that. It does not in a
    /// forked child, or after a user-level thread has moved.
    #[inline(always)]
    pub fn again(wanted: *mut Thread) -> Option<Self> {
        let mut thread = (arch::thread_word() & !UNOBSERVED) as *mut Thread;
        // SAFETY: each pointer is null or points to a thread, and those are never freed.
        unsafe {
            while unlikely(thread != wanted) {
                thread = thread.as_ref()?.interrupting;
            }
            Self::if_ready(thread)
        }
    }

    /// The calling thread's state, which this makes if need be. `None` if there is no memory.
    pub fn slowly() -> Option<Self> {
        // SAFETY: each pointer is null or points to a thread, and those are never freed.
        unsafe {
            let mut thread = (arch::thread_word() & !UNOBSERVED) as *mut Thread;
            if !is_attached() {
                thread = attach()?;
            }
            loop {
                if let Some(held) = Self::if_ready(thread) {
                    return Some(held);
                }
                if (*thread).interrupting.is_null() {
                    let section = Section::begin();
                    let process = (*thread).process;
                    let fresh =
                        Thread::create(process, &mut process.lock(&section), location_kind::SIGNAL_HANDLER)?;
                    if (*thread).interrupting.is_null() {
                        (*thread).interrupting = fresh;
                    }
                }
                thread = (*thread).interrupting;
            }
        }
    }

    #[inline(always)]
    pub unsafe fn if_ready(thread: *mut Thread) -> Option<Self> {
        // SAFETY: the caller passes a thread of its own. A signal handler that runs between the
        // check and the store leaves the status as it found it.
        unsafe {
            let status = &raw mut (*thread).status;
            if unlikely(status.read_volatile() != Status::Ready) {
                return None;
            }
            status.write_volatile(Status::Busy);
        }
        compiler_fence(SeqCst);
        Some(Self(thread))
    }
}

impl std::ops::Deref for Held {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        // SAFETY: the status keeps everyone else out.
        unsafe { &*self.0 }
    }
}

impl std::ops::DerefMut for Held {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Thread {
        // SAFETY: the status keeps everyone else out.
        unsafe { &mut *self.0 }
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        // SAFETY: threads are never freed.
        unsafe { (&raw mut (*self.0).status).write_volatile(Status::Ready) };
    }
}

/// Whether the calling thread has state in this process image.
pub(super) fn is_attached() -> bool {
    let thread = (arch::thread_word() & !UNOBSERVED) as *const Thread;
    // SAFETY: the pointer is null or points to a thread, and those are never freed.
    !thread.is_null() && unsafe { (&raw const (*thread).status).read_volatile() } != Status::Wiped
}

fn attach() -> Option<*mut Thread> {
    let section = Section::begin();
    // A signal handler may have got there first.
    if !is_attached() {
        let process = Process::get(&section)?;
        let mut state = process.lock(&section);
        let thread = match take_over_ended(&mut state) {
            Some(thread) => thread,
            None => {
                let thread = Thread::create(process, &mut state, location_kind::THREAD)?;
                // SAFETY: the lock guards the ring.
                unsafe {
                    let before = if state.threads.is_null() { thread } else { state.threads };
                    (*thread).next = std::mem::replace(&mut (*before).next, thread);
                    if (*thread).next.is_null() {
                        (*thread).next = thread;
                    }
                }
                state.threads = thread;
                thread
            }
        };
        arch::set_thread_word(thread as usize | UNOBSERVED);
        drop(state);
    }
    drop(section);
    Some((arch::thread_word() & !UNOBSERVED) as *mut Thread)
}

/// Threads are not told of their end, because a thread-local destructor would allocate, and calls
/// can come after it. So a new thread looks for one that the kernel no longer knows.
fn take_over_ended(state: &mut State) -> Option<*mut Thread> {
    if state.locations < DISTINCT_LOCATIONS {
        return None;
    }
    for _ in 0..REUSE_ATTEMPTS {
        // SAFETY: the lock guards the ring and the ids, and an ended thread touches nothing.
        unsafe {
            let thread = state.threads.as_ref()?.next;
            state.threads = thread;
            if has_ended((*thread).id) && (*thread).stack.depth() == 0 {
                (*thread).status = Status::Ready;
                (*thread).id = thread_id();
                (*thread).stack.change_owner((*thread).id as u64);
                return Some(thread);
            }
        }
    }
    None
}

fn has_ended(id: libc::pid_t) -> bool {
    // SAFETY: signal 0 is not sent.
    let failed = unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), id, 0) } != 0;
    failed && super::section::errno() == libc::ESRCH
}

/// Counts the calls that `longjmp` left open, and that no later call of their thread came to notice.
pub(super) fn count_abandoned(process: &Process, section: &Section) {
    let here = 0;
    if let Some(mut thread) = is_attached().then(Held::slowly).flatten() {
        while !thread.stack.top().encloses(&raw const here) || thread.stack.top().is_stale() {
            thread.abandon();
        }
    }
    let first = process.lock(section).threads;
    let mut next = first;
    // SAFETY: the lock guards the ring and the ids. An ended thread with open calls is nobody's.
    while let Some(thread) = unsafe { next.as_mut() } {
        let state = process.lock(section);
        let is_orphan = thread.stack.depth() > 0 && has_ended(thread.id);
        next = if thread.next == first { std::ptr::null_mut() } else { thread.next };
        if is_orphan {
            thread.id = thread_id();
        }
        drop(state);
        while is_orphan && thread.stack.frames().iter().any(|frame| frame.flags & flag::SPAN == 0) {
            thread.abandon();
        }
    }
}

fn thread_id() -> libc::pid_t {
    // SAFETY: no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

impl Thread {
    pub fn create(process: &'static Process, state: &mut State, kind: u32) -> Option<*mut Self> {
        let (routes, known) = (Map::new()?, Map::new()?);
        let place = memory::pages_wiped_on_fork(size_of::<Self>() + size_of::<RecentValues>())?
            .cast::<Self>()
            .as_ptr();
        state.locations += 1;
        let (location, id) = (state.locations, thread_id());
        let thread = Self {
            status: Status::Ready,
            control: 0,
            control_word: process.control(),
            epoch: 0,
            stack: CallStack::new(state.store, location, kind, id as u64)?,
            routes,
            tracer: Tracer::default(),
            process,
            location,
            known,
            counter_count: 0,
            counters: None,
            values: None,
            interrupting: std::ptr::null_mut(),
            next: std::ptr::null_mut(),
            id,
        };
        // SAFETY: the pages are fresh and large enough.
        unsafe { place.write(thread) };
        Some(place)
    }

    /// They follow the thread in its pages, so that one which never needs them never touches them.
    pub fn recent_values(&mut self) -> &mut RecentValues {
        let after = std::ptr::from_mut(self).addr() + size_of::<Self>();
        // SAFETY: `create` mapped room for them, and zero bytes are unused ones.
        unsafe { &mut *(after as *mut RecentValues) }
    }

    /// Whether nothing has changed that routes depend on.
    #[inline(always)]
    pub fn is_up_to_date(&self) -> bool {
        // SAFETY: the control word stays mapped.
        unsafe { &*self.control_word }.load(Relaxed) == self.control
            && loader::EPOCH.load(Relaxed) == self.epoch
    }

    pub fn catch_up(&mut self) {
        let control = self.process.control().load(Acquire);
        if control != self.control {
            self.follow(control);
        }
        let epoch = loader::EPOCH.load(Acquire);
        if epoch != self.epoch {
            self.epoch = epoch;
            self.routes.clear();
        }
    }

    /// Adds a counter to the file. `None` if the file cannot take it.
    pub fn file_counter(&mut self, state: &mut State, counter: &Counter) -> Option<*mut Counter> {
        append(&mut self.counters, state, (kind::COUNTERS, self.location), counter)
            .inspect(|_| self.counter_count += 1)
    }
}

/// Appends `item` to a location's newest chunk of that kind, or to a larger new one. `None` if the
/// file has stopped growing, for what the item refers to may then be missing from it.
pub(super) fn append<T: Copy>(
    newest: &mut Option<Mapped>,
    state: &mut State,
    (kind, location): (u32, u32),
    item: &T,
) -> Option<*mut T> {
    if !state.store.growing {
        return None;
    }
    if newest.is_none_or(|chunk| chunk.room(size_of::<T>()).is_none()) {
        let bytes = newest.map_or(8 << 10, |chunk| (chunk.length() * 2).min(1 << 20));
        *newest = state.store.chunk(kind, location, bytes);
    }
    let chunk = newest.filter(|chunk| chunk.filed)?;
    let place = chunk.room(size_of::<T>())?.cast::<T>();
    // SAFETY: there is room, and items follow one another from an aligned start.
    unsafe { place.write(*item) };
    chunk.publish(place.wrapping_add(1).cast());
    Some(place)
}
