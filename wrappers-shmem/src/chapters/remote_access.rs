//! Puts and gets, with and without signals.

use std::ffi::{c_int, c_void};

use crate::long_double::{LongDoubleArgument, LongDoubleResult};
use crate::meanings::accesses::{
    get, get_nbi, get_strided, put, put_nbi, put_signal, put_signal_nbi, put_strided,
};

/// A type goes before the verb, as in `long_put`, and a size after it, as in `put64`.
macro_rules! arrays {
    ($([$name:ident $type:tt $size:tt])*) => {
        contiguous!($([$name _ "" $size])* ["" "" 8 1] ["" "" 16 2] ["" "" 32 4] ["" "" 64 8] ["" "" 128 16] ["" "" mem 1]);
        strided!($([$name _ "" $size])* ["" "" 8 1] ["" "" 16 2] ["" "" 32 4] ["" "" 64 8] ["" "" 128 16]);
    };
}

macro_rules! contiguous {
    ($([$name:tt $joint:tt $bits:tt $size:tt])*) => {
        with_contexts! {$(
            [$name $joint put $bits](dest: *mut c_void, source: *const c_void, nelems: usize, pe: c_int)
                => put(dest.addr(), source.addr(), nelems.wrapping_mul($size), pe);
            [$name $joint put $bits _nbi](dest: *mut c_void, source: *const c_void, nelems: usize, pe: c_int)
                => put_nbi(dest.addr(), source.addr(), nelems.wrapping_mul($size), pe);
            [$name $joint get $bits](dest: *mut c_void, source: *const c_void, nelems: usize, pe: c_int)
                => get(source.addr(), dest.addr(), nelems.wrapping_mul($size), pe);
            [$name $joint get $bits _nbi](dest: *mut c_void, source: *const c_void, nelems: usize, pe: c_int)
                => get_nbi(source.addr(), dest.addr(), nelems.wrapping_mul($size), pe);
            [$name $joint put $bits _signal](dest: *mut c_void, source: *const c_void, nelems: usize,
                sig_addr: *mut u64, signal: u64, sig_op: c_int, pe: c_int)
                => put_signal(dest.addr(), source.addr(), nelems.wrapping_mul($size), pe, sig_addr.addr());
            [$name $joint put $bits _signal_nbi](dest: *mut c_void, source: *const c_void, nelems: usize,
                sig_addr: *mut u64, signal: u64, sig_op: c_int, pe: c_int)
                => put_signal_nbi(dest.addr(), source.addr(), nelems.wrapping_mul($size), pe, sig_addr.addr());
        )*}
    };
}

macro_rules! strided {
    ($([$name:tt $joint:tt $bits:tt $size:tt])*) => {
        with_contexts! {$(
            [$name $joint iput $bits](dest: *mut c_void, source: *const c_void, dst: isize, sst: isize,
                nelems: usize, pe: c_int) => put_strided(dest.addr(), source.addr(), dst, nelems, $size, pe);
            [$name $joint iget $bits](dest: *mut c_void, source: *const c_void, dst: isize, sst: isize,
                nelems: usize, pe: c_int) => get_strided(source.addr(), dest.addr(), sst, nelems, $size, pe);
        )*}
    };
}

macro_rules! elements {
    ($declare:ident $prefix:tt $([$name:ident $type:tt $size:tt])*) => {
        $declare! {$(
            [$prefix $name _p](dest: *mut $type, value: $type, pe: c_int) => put(dest.addr(), 0, $size, pe);
            [$prefix $name _g](source: *const $type, pe: c_int) -> $type => get(source.addr(), 0, $size, pe);
        )*}
    };
}

each!(arrays() for RMA);
each!(elements(with_contexts "") for AMO SMALL float double);
each!(elements(without_context shmemx_) for int16 int32 int64);

with_contexts! {
    #[allow(improper_ctypes_definitions, reason = "see `long_double`")]
    [longdouble_p](dest: *mut c_void, value: LongDoubleArgument, pe: c_int) => put(dest.addr(), 0, 16, pe);
    #[allow(improper_ctypes_definitions, reason = "see `long_double`")]
    [longdouble_g](source: *const c_void, pe: c_int) -> LongDoubleResult => get(source.addr(), 0, 16, pe);
}
