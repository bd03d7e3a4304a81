use std::ffi::{c_uint, c_ulong};
use waylay::intercept;

#[intercept(lib = "libz")]
unsafe extern "C" {
    pub fn crc32(crc: c_ulong, buf: *const u8, len: c_uint) -> c_ulong;
}
