//! A thread's open calls. They live in the file, so a killed or hung process shows where it was.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use waylay_format::events;
use waylay_format::layout::{Chunk, Counter, OpenCall, Stack, UNCOUNTED, kind};

use super::mapped::Mapped;
use super::section::Section;
use super::store::Store;
use crate::abi::flag;

/// The `stack` of a frame that no wrapped call encloses.
pub(super) const NO_STACK: *const usize = std::ptr::null();

/// A frame this close above a running call is on the same stack, or so near it that it is readable.
const NEAR: usize = 256 << 10;

/// An [`OpenCall`], with the writer's own part spelled out.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub number: u32,
    pub peer: i32,
    pub start: u64,
    pub communicator: u64,
    pub tag: i32,
    pub flags: u32,
    /// Where the call's return address is. A span has that of the call around it.
    pub stack: *const usize,
    pub return_address: usize,
    pub counter: *mut Counter,
    /// The ticks of the calls that ended inside it.
    pub children: u64,
}

const _: () = {
    assert!(size_of::<Frame>() == size_of::<OpenCall>());
    assert!(offset_of!(Frame, peer) == offset_of!(OpenCall, peer));
    assert!(offset_of!(Frame, start) == offset_of!(OpenCall, start));
    assert!(offset_of!(Frame, communicator) == offset_of!(OpenCall, communicator));
    assert!(offset_of!(Frame, flags) == offset_of!(OpenCall, private));
};

impl Frame {
    /// Whether the call is plainly still running around one whose return address is at `stack`.
    /// `longjmp` leaves frames behind that are not.
    #[inline(always)]
    pub fn plainly_encloses(&self, stack: *const usize) -> bool {
        let distance = (self.stack as usize).wrapping_sub(stack as usize);
        // SAFETY: the address is just above the running code's own stack pointer.
        self.stack == NO_STACK
            || (distance.wrapping_sub(1) < NEAR
                && unsafe { self.stack.read_volatile() } == self.return_address)
    }

    /// The same question, in the cases that need the kernel's help.
    pub fn encloses(&self, stack: *const usize) -> bool {
        if self.plainly_encloses(stack) {
            return true;
        }
        if (self.stack as usize).abs_diff(stack as usize) <= NEAR {
            return false;
        }
        let _section = Section::begin();
        (self.stack > stack || is_on_signal_stack())
            && read_if_mapped(self.stack) == Some(self.return_address)
    }
}

fn is_on_signal_stack() -> bool {
    // SAFETY: zero bytes are a valid `stack_t`, which the call fills in.
    unsafe {
        let mut current: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &raw mut current) == 0 && current.ss_flags & libc::SS_ONSTACK != 0
    }
}

/// The stack of a user-level thread may have been freed with calls still open on it.
fn read_if_mapped(address: *const usize) -> Option<usize> {
    // SAFETY: the kernel reads the word before it looks at the invalid first argument, and fails
    // with `EFAULT` if it cannot. The mask is never changed.
    unsafe {
        libc::syscall(libc::SYS_rt_sigprocmask, -1, address, std::ptr::null_mut::<u64>(), 8);
        (super::section::errno() != libc::EFAULT).then(|| address.read_volatile())
    }
}

#[repr(C)]
pub(super) struct CallStack {
    /// The innermost open call, or the bottom frame, which stands for none.
    pub top: *mut Frame,
    /// The last frame that there is room for.
    last: *mut Frame,
    header: *mut Stack,
    pub filed: bool,
}

impl CallStack {
    pub fn new(store: &mut Store, location: u32, kind: u32, thread: u64) -> Option<Self> {
        let chunk = store.chunk(kind::STACK, location, 1)?;
        let stack = Self::in_chunk(chunk);
        // SAFETY: the chunk is fresh, and has room for both.
        unsafe {
            *stack.header =
                Stack { depth: 0, last_tick: 0, thread, kind, name: 0, owners: 1, reserved: [0; 3] };
            (*stack.top).number = UNCOUNTED;
            (*stack.top).flags = flag::ENTERED;
        }
        stack.publish(chunk);
        Some(stack)
    }

    fn in_chunk(chunk: Mapped) -> Self {
        let header = chunk.payload().cast::<Stack>();
        let bottom = header.wrapping_add(1).cast::<Frame>();
        let frames = (chunk.capacity() - size_of::<Stack>()) / size_of::<Frame>();
        Self { top: bottom, last: bottom.wrapping_add(frames - 1), header, filed: chunk.filed }
    }

    fn publish(&self, chunk: Mapped) {
        chunk.publish(self.last.wrapping_add(1).cast());
    }

    fn bottom(&self) -> *mut Frame {
        self.header.wrapping_add(1).cast()
    }

    #[inline(always)]
    pub fn depth(&self) -> usize {
        (self.top as usize - self.bottom() as usize) / size_of::<Frame>()
    }

    #[inline(always)]
    pub fn top(&self) -> &Frame {
        // SAFETY: there always is a frame.
        unsafe { &*self.top }
    }

    #[inline(always)]
    pub fn top_mut(&mut self) -> &mut Frame {
        // SAFETY: there always is a frame.
        unsafe { &mut *self.top }
    }

    /// Whether the trace has the entry of the call around the innermost, and not that of the innermost.
    #[inline(always)]
    pub fn only_top_is_unannounced(&self) -> bool {
        debug_assert!(self.depth() > 0);
        // SAFETY: the bottom frame, which counts as entered, is below every open call.
        unsafe { (*self.top.sub(1)).flags & !(*self.top).flags & flag::ENTERED != 0 }
    }

    /// The open calls, outermost first.
    #[inline(always)]
    pub fn frames(&mut self) -> &mut [Frame] {
        // SAFETY: they follow the bottom frame.
        unsafe { std::slice::from_raw_parts_mut(self.bottom().add(1), self.depth()) }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.top == self.last
    }

    /// Moves to a chunk twice as large. The old one stays mapped, because open calls point into it.
    pub fn grow(&mut self, store: &mut Store, location: u32) -> Option<()> {
        let bytes = size_of::<Stack>() + (self.depth() + 1) * size_of::<Frame>();
        let chunk = store.chunk(kind::STACK, location, 2 * (size_of::<Chunk>() + bytes))?;
        let mut larger = Self::in_chunk(chunk);
        // SAFETY: the new chunk is larger than what is copied.
        unsafe {
            larger.header.cast::<u8>().copy_from_nonoverlapping(self.header.cast(), bytes);
            larger.top = larger.top.add(self.depth());
            larger.publish(chunk);
            // If the file could not take the new chunk, the old one must not show calls for ever.
            (*self.header).depth = 0;
        }
        *self = larger;
        Some(())
    }

    /// Opens a call. The stack must not be full.
    #[inline(always)]
    pub fn push(
        &mut self,
        counter: *mut Counter,
        number: u32,
        flags: u32,
        stack: *const usize,
        return_address: usize,
    ) {
        debug_assert!(!self.is_full());
        // SAFETY: there is room for another frame.
        unsafe {
            self.top = self.top.add(1);
            self.top.write(Frame {
                number,
                peer: events::NONE,
                start: 0,
                communicator: 0,
                tag: events::ANY,
                flags,
                stack,
                return_address,
                counter,
                children: 0,
            });
        }
        self.publish_depth(1);
    }

    /// Closes the innermost call, which took `ticks` and ended at `end`.
    #[inline(always)]
    pub fn pop(&mut self, ticks: u64, end: u64) {
        debug_assert!(self.depth() > 0);
        // SAFETY: the bottom frame is below every open call, and the header stays mapped.
        unsafe {
            self.top = self.top.sub(1);
            (*self.top).children = (*self.top).children.wrapping_add(ticks);
            (*self.header).last_tick = end;
        }
        self.publish_depth(-1);
    }

    #[inline(always)]
    fn publish_depth(&mut self, change: i64) {
        fence(Release);
        // SAFETY: the header stays mapped.
        unsafe { (*self.header).depth = (*self.header).depth.wrapping_add_signed(change) };
    }

    pub fn last_tick(&self) -> u64 {
        // SAFETY: the header stays mapped.
        unsafe { (*self.header).last_tick }
    }

    /// Makes the location that of a device's stream, whose name is the text with that id.
    pub fn describe_stream(&mut self, stream: u64, name: u32) {
        // SAFETY: the header stays mapped.
        unsafe { ((*self.header).thread, (*self.header).name) = (stream, name) };
    }

    pub fn change_owner(&mut self, thread: u64) {
        // SAFETY: the header stays mapped.
        unsafe {
            (*self.header).thread = thread;
            (*self.header).owners += 1;
        }
    }
}
