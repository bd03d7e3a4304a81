//! Memory straight from the kernel. A wrapped call may come from a signal handler or from inside
//! an allocator, so the core never calls `malloc` on its behalf.

use std::ptr::NonNull;

/// The size of a page on this machine.
pub(crate) fn page_size() -> usize {
    // SAFETY: no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps `bytes` with the given flags.
pub(super) fn map(bytes: usize, flags: i32, descriptor: i32, offset: u64) -> Option<NonNull<u8>> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel chooses an address that nothing uses.
    let start =
        unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, descriptor, offset as i64) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

/// Zeroed pages.
pub(super) fn pages(bytes: usize) -> Option<NonNull<u8>> {
    map(bytes, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
}

/// Zeroed pages that a child made by any kind of `fork` sees zeroed again.
pub(super) fn pages_wiped_on_fork(bytes: usize) -> Option<NonNull<u8>> {
    let start = pages(bytes)?;
    // SAFETY: the range was just mapped. Before Linux 4.14 this fails, and a fork handler does the job.
    unsafe { libc::madvise(start.as_ptr().cast(), bytes, libc::MADV_WIPEONFORK) };
    Some(start)
}

/// # Safety
/// The range was mapped here, and nothing uses it any more.
pub(super) unsafe fn unmap(start: *mut u8, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start.cast(), bytes) };
}

/// Hands out zeroed memory that is never freed.
#[derive(Default)]
pub(super) struct Arena {
    next: usize,
    end: usize,
}

impl Arena {
    const BLOCK: usize = 64 << 10;
    /// Threads never share a cache line.
    const ALIGNMENT: usize = 64;

    /// Room for `count` values.
    pub fn room<T>(&mut self, count: usize) -> Option<*mut T> {
        let bytes = (count * size_of::<T>()).max(1).next_multiple_of(Self::ALIGNMENT);
        if bytes > self.end - self.next {
            let block = bytes.max(Self::BLOCK);
            self.next = pages(block)?.as_ptr() as usize;
            self.end = self.next + block;
        }
        self.next += bytes;
        Some((self.next - bytes) as *mut T)
    }

    pub fn keep<T>(&mut self, value: T) -> Option<&'static mut T> {
        let place = self.room::<T>(1)?;
        // SAFETY: the room is aligned, unused and never freed.
        unsafe {
            place.write(value);
            Some(&mut *place)
        }
    }

    pub fn copy(&mut self, bytes: &[u8]) -> Option<&'static [u8]> {
        // SAFETY: the room is zeroed, unused and never freed.
        let copy = unsafe { std::slice::from_raw_parts_mut(self.room::<u8>(bytes.len())?, bytes.len()) };
        copy.copy_from_slice(bytes);
        Some(copy)
    }
}
