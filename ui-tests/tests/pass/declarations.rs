//! Each way of writing a declaration.
#![deny(warnings, missing_docs)]

use std::ffi::{c_int, c_uint, c_ulong};

use waylay::{Call, intercept};

const SCALE: u32 = 8;

#[intercept(lib = "libz")]
#[allow(clippy::all)]
unsafe extern "C" {
    /// Doc comments carry over.
    pub fn crc32(crc: c_ulong, buf: *const u8, len: c_uint) -> c_ulong;

    #[cfg(any())]
    pub fn configured(missing: NoSuchType);
    #[cfg(all())]
    pub fn configured(present: c_int);

    #[deprecated = "use another"]
    #[must_use]
    pub(crate) fn old() -> c_int;

    pub safe fn marked_safe(value: c_int);
    pub unsafe fn marked_unsafe(value: c_int) -> ();

    #[intercept(sent = r#type, received = r#in * SCALE, fallback = r#type)]
    pub fn r#match(r#type: c_int, r#in: c_uint) -> c_int;

    // The arguments hide the macro's own names.
    #[intercept(sent = result.len, means = assert!(call > 0.0))]
    pub fn hiding(call: f64, result: Sized, entered: c_int, place: c_int) -> c_int;

    #[intercept(sent = (0..count).map(|index| *sizes.add(index)).sum::<u32>())]
    #[intercept(means = |call: &mut Call, result: &c_int| call.received(*result as u64))]
    pub fn gather(sizes: *const u32, count: usize, _: c_int, _: c_int) -> c_int;

    pub fn MixedCase(Argument: c_int, MixedCase: c_int);

    #[intercept(skip)]
    pub fn left_out(text: String);
}

/// A struct passed by value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Sized {
    len: u32,
}

#[intercept(lib = "libz")]
unsafe extern "C-unwind" {}

fn main() {
    let _: unsafe extern "C" fn(c_ulong, *const u8, c_uint) -> c_ulong = crc32;
    assert_eq!(configured { present: 1 }.present, 1);
    // SAFETY: no library defines the function, so only its fallback runs.
    assert_eq!(unsafe { r#match(7, 0) }, 7);
}
