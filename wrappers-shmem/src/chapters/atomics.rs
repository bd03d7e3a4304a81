//! Atomic memory operations.

use std::ffi::c_int;

use waylay::events::AccessKind::{Accumulate, CompareAndSwap, Fetch, FetchAndAccumulate, Set, Swap};

use crate::meanings::accesses::{atomic, atomic_nbi};

macro_rules! moving {
    ($declare:ident $prefix:tt $fetch:ident $set:ident $swap:ident $([$name:ident $type:tt $size:tt])*) => {
        $declare! {$(
            [$prefix $name _ $fetch](source: *const $type, pe: c_int) -> $type
                => atomic(Fetch, source.addr(), $size, pe);
            [$prefix $name _ $set](dest: *mut $type, value: $type, pe: c_int)
                => atomic(Set, dest.addr(), $size, pe);
            [$prefix $name _ $swap](dest: *mut $type, value: $type, pe: c_int) -> $type
                => atomic(Swap, dest.addr(), $size, pe);
        )*}
    };
}

macro_rules! adding {
    ($declare:ident $prefix:tt $add:ident $fetch_add:ident $inc:ident $fetch_inc:ident $compare_swap:ident
        $([$name:ident $type:tt $size:tt])*) => {
        $declare! {$(
            [$prefix $name _ $add](dest: *mut $type, value: $type, pe: c_int)
                => atomic(Accumulate, dest.addr(), $size, pe);
            [$prefix $name _ $fetch_add](dest: *mut $type, value: $type, pe: c_int) -> $type
                => atomic(FetchAndAccumulate, dest.addr(), $size, pe);
            [$prefix $name _ $inc](dest: *mut $type, pe: c_int)
                => atomic(Accumulate, dest.addr(), $size, pe);
            [$prefix $name _ $fetch_inc](dest: *mut $type, pe: c_int) -> $type
                => atomic(FetchAndAccumulate, dest.addr(), $size, pe);
            [$prefix $name _ $compare_swap](dest: *mut $type, cond: $type, value: $type, pe: c_int) -> $type
                => atomic(CompareAndSwap, dest.addr(), $size, pe);
        )*}
    };
}

macro_rules! bitwise {
    ($declare:ident $prefix:tt $([$name:ident $type:tt $size:tt])*) => {
        bitwise!(@ $declare $prefix $([$name and $type $size] [$name or $type $size] [$name xor $type $size])*);
    };
    (@ $declare:ident $prefix:tt $([$name:ident $operation:ident $type:tt $size:tt])*) => {
        $declare! {$(
            [$prefix $name _atomic_ $operation](dest: *mut $type, value: $type, pe: c_int)
                => atomic(Accumulate, dest.addr(), $size, pe);
            [$prefix $name _atomic_fetch_ $operation](dest: *mut $type, value: $type, pe: c_int) -> $type
                => atomic(FetchAndAccumulate, dest.addr(), $size, pe);
        )*}
    };
}

each!(moving(with_contexts "" atomic_fetch atomic_set atomic_swap) for AMO float double);
each!(adding(with_contexts "" atomic_add atomic_fetch_add atomic_inc atomic_fetch_inc atomic_compare_swap) for AMO);
// The last three are Open MPI's.
each!(bitwise(with_contexts "") for BITWISE_AMO int long longlong);

macro_rules! moving_nbi {
    ($([$name:ident $type:tt $size:tt])*) => {
        with_contexts! {$(
            [$name _atomic_fetch_nbi](fetch: *mut $type, source: *const $type, pe: c_int)
                => atomic_nbi(Fetch, source.addr(), $size, pe, fetch.addr());
            [$name _atomic_swap_nbi](fetch: *mut $type, dest: *mut $type, value: $type, pe: c_int)
                => atomic_nbi(Swap, dest.addr(), $size, pe, fetch.addr());
        )*}
    };
}

macro_rules! adding_nbi {
    ($([$name:ident $type:tt $size:tt])*) => {
        with_contexts! {$(
            [$name _atomic_fetch_add_nbi](fetch: *mut $type, dest: *mut $type, value: $type, pe: c_int)
                => atomic_nbi(FetchAndAccumulate, dest.addr(), $size, pe, fetch.addr());
            [$name _atomic_fetch_inc_nbi](fetch: *mut $type, dest: *mut $type, pe: c_int)
                => atomic_nbi(FetchAndAccumulate, dest.addr(), $size, pe, fetch.addr());
            [$name _atomic_compare_swap_nbi](fetch: *mut $type, dest: *mut $type, cond: $type, value: $type,
                pe: c_int) => atomic_nbi(CompareAndSwap, dest.addr(), $size, pe, fetch.addr());
        )*}
    };
}

macro_rules! bitwise_nbi {
    ($([$name:ident $type:tt $size:tt])*) => {
        with_contexts! {$(
            [$name _atomic_fetch_and_nbi](fetch: *mut $type, dest: *mut $type, value: $type, pe: c_int)
                => atomic_nbi(FetchAndAccumulate, dest.addr(), $size, pe, fetch.addr());
            [$name _atomic_fetch_or_nbi](fetch: *mut $type, dest: *mut $type, value: $type, pe: c_int)
                => atomic_nbi(FetchAndAccumulate, dest.addr(), $size, pe, fetch.addr());
            [$name _atomic_fetch_xor_nbi](fetch: *mut $type, dest: *mut $type, value: $type, pe: c_int)
                => atomic_nbi(FetchAndAccumulate, dest.addr(), $size, pe, fetch.addr());
        )*}
    };
}

each!(moving_nbi() for AMO float double);
each!(adding_nbi() for AMO);
each!(bitwise_nbi() for BITWISE_AMO);

// The names from before OpenSHMEM 1.4.
each!(moving(without_context shmem_ fetch set swap) for int long longlong float double);
each!(adding(without_context shmem_ add fadd inc finc cswap) for int long longlong);
without_context! {
    [shmem_swap](dest: *mut i64, value: i64, pe: c_int) -> i64 => atomic(Swap, dest.addr(), 8, pe);
}

// Open MPI's extensions.
each!(moving(without_context shmemx_ fetch set swap) for int32 int64);
each!(adding(without_context shmemx_ add fadd inc finc cswap) for int32 int64);
each!(bitwise(without_context shmemx_) for int32 int64 uint32 uint64);
