//! Slow work on a wrapped call's behalf, done so that the program cannot tell.

use std::ffi::{OsStr, c_int};
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Settings, thread};
use crate::arch;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// While it lives, the thread takes no signal, cannot be cancelled, and its wrapped calls go
/// straight through. Afterwards `errno` is as it was. The process's lock is taken only inside one,
/// so a signal handler never waits for the thread that it interrupted.
pub(super) struct Section {
    mask: u64,
    was_unobserved: bool,
    errno: c_int,
    cancel_state: c_int,
}

impl Section {
    pub fn begin() -> Self {
        let mask = arch::swap_signal_mask(u64::MAX);
        let was_unobserved = thread::set_unobserved(true);
        let mut section = Self { mask, was_unobserved, errno: errno(), cancel_state: 0 };
        // SAFETY: the pointer is valid.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &raw mut section.cancel_state) };
        section
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        // SAFETY: the pointer is valid.
        unsafe { pthread_setcancelstate(self.cancel_state, &raw mut self.cancel_state) };
        set_errno(self.errno);
        thread::set_unobserved(self.was_unobserved);
        arch::swap_signal_mask(self.mask);
    }
}

#[inline]
pub(super) fn errno() -> c_int {
    // SAFETY: every thread has an `errno`.
    unsafe { *libc::__errno_location() }
}

#[inline]
pub(super) fn set_errno(value: c_int) {
    // SAFETY: every thread has an `errno`.
    unsafe { *libc::__errno_location() = value };
}

/// Text built without allocating. What does not fit is cut off.
pub(crate) struct Buffer<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Buffer<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], length: 0 }
    }

    pub fn of(text: fmt::Arguments) -> Self {
        let mut buffer = Self::new();
        buffer.push_text(text);
        buffer
    }

    pub fn push(&mut self, bytes: &[u8]) -> &mut Self {
        let fitting = bytes.len().min(N - self.length);
        self.bytes[self.length..][..fitting].copy_from_slice(&bytes[..fitting]);
        self.length += fitting;
        self
    }

    pub fn push_text(&mut self, text: fmt::Arguments) -> &mut Self {
        let _ = self.write_fmt(text);
        self
    }

    pub fn truncate(&mut self, length: usize) -> &mut Self {
        self.length = self.length.min(length);
        self
    }

    /// Replaces the text with the target of the symbolic link that `link`, ended by a zero, names.
    pub fn read_link(&mut self, link: &[u8]) -> bool {
        // SAFETY: the name ends with a zero byte, and the buffer has `N` bytes.
        let length = unsafe { libc::readlink(link.as_ptr().cast(), self.bytes.as_mut_ptr().cast(), N) };
        self.length = length.max(0) as usize;
        length > 0
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.as_bytes()))
    }
}

impl<const N: usize> Write for Buffer<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

pub(super) fn number(number: u64) -> Buffer<20> {
    Buffer::of(format_args!("{number}"))
}

/// Bytes for a terminal: control characters are shown, not obeyed.
pub(super) struct Plain<'a>(pub &'a [u8]);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                if character.is_control() {
                    character.escape_default().fmt(f)?
                } else {
                    f.write_char(character)?
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// An error of the system, in words. `io::Error` allocates to say the same.
pub(super) struct Cause(pub c_int);

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the C library returns a string for every number.
        Plain(unsafe { std::ffi::CStr::from_ptr(libc::strerror(self.0)) }.to_bytes()).fmt(f)
    }
}

/// Writes one line on standard error, from inside a [`Section`].
pub(super) fn say(text: fmt::Arguments) {
    let mut line = Buffer::<1024>::of(format_args!("waylay: {text}"));
    write_standard_error(line.truncate(1023).push(b"\n").as_bytes());
}

/// Writes on standard error, from inside a [`Section`], unless the program has since opened a file
/// of its own under that descriptor.
pub(super) fn write_standard_error(mut bytes: &[u8]) {
    if Settings::loaded().is_some_and(|settings| settings.standard_error != identity(libc::STDERR_FILENO)) {
        return;
    }
    while !bytes.is_empty() {
        // SAFETY: the slice is valid.
        let written = unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
        if written <= 0 {
            match errno() {
                libc::EPIPE => discard_signal(libc::SIGPIPE),
                libc::EFBIG => discard_signal(libc::SIGXFSZ),
                _ => {}
            }
            return;
        }
        bytes = &bytes[written as usize..];
    }
}

/// Takes back a signal that our own write raised, which would otherwise kill the program when the
/// section ends.
pub(super) fn discard_signal(signal: c_int) {
    // SAFETY: zero bytes are an empty set and no time, and the pointers are valid.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigaddset(&raw mut set, signal);
        libc::sigtimedwait(&raw const set, std::ptr::null_mut(), &std::mem::zeroed());
    }
}

/// The device and inode behind a descriptor.
pub(super) fn identity(descriptor: c_int) -> Option<(u64, u64)> {
    // SAFETY: zero bytes are a valid `stat`, which the call fills in.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(descriptor, &raw mut status) == 0).then_some((status.st_dev, status.st_ino))
    }
}
