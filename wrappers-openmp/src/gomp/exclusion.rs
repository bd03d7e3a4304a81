//! Critical, atomic and ordered constructs, and the lock routines of C and Fortran.

use std::ffi::c_int;

use waylay::Forward;

use super::{Word, around, handled_by, in_runtime, locate};
use crate::spans::{ATOMIC, CRITICAL, Exclusion, LOCK, NEST_LOCK, ORDERED, TEST_LOCK, TEST_NEST_LOCK};
use crate::thread::FORWARDING;
use crate::{locks, thread};

/// The locks that have no address.
const UNNAMED_CRITICAL: Word = 1;
const ALL_ATOMICS: Word = 2;

/// Each team takes its own turns.
fn turn() -> Word {
    thread::with(|thread| thread.member.slots.as_ptr() as Word)
}

#[inline(always)]
fn acquire<F: Copy>(call: Forward<F>, forward: impl FnOnce(F), kind: &Exclusion, lock: Word) {
    around(call, forward, |site| locks::request(kind, site), |_, ()| locks::acquired(kind, lock as u64));
}

#[inline(always)]
fn test<F: Copy>(call: Forward<F>, forward: impl FnOnce(F) -> c_int, kind: &Exclusion, lock: Word) -> c_int {
    let after = |_, &taken: &c_int| {
        if taken == 0 { locks::refused(kind) } else { locks::acquired(kind, lock as u64) }
    };
    around(call, forward, |site| locks::request(kind, site), after)
}

#[inline(always)]
fn release<F: Copy>(call: Forward<F>, forward: impl FnOnce(F), kind: &Exclusion, lock: Word) {
    let (real, site) = locate(call);
    if FORWARDING.get() {
        return forward(real);
    }
    locks::release(kind, lock as u64, site, || in_runtime(|| forward(real)));
}

handled_by!(acquire(&CRITICAL, UNNAMED_CRITICAL): GOMP_critical_start; ());
handled_by!(release(&CRITICAL, UNNAMED_CRITICAL): GOMP_critical_end; ());
handled_by!(acquire(&CRITICAL, name): GOMP_critical_name_start; (name));
handled_by!(release(&CRITICAL, name): GOMP_critical_name_end; (name));
handled_by!(acquire(&ATOMIC, ALL_ATOMICS): GOMP_atomic_start; ());
handled_by!(release(&ATOMIC, ALL_ATOMICS): GOMP_atomic_end; ());
handled_by!(acquire(&ORDERED, turn()): GOMP_ordered_start; ());
handled_by!(release(&ORDERED, turn()): GOMP_ordered_end; ());

handled_by!(acquire(&LOCK, lock): omp_set_lock omp_set_lock_; (lock));
handled_by!(test(&TEST_LOCK, lock): omp_test_lock omp_test_lock_; (lock) -> c_int);
handled_by!(release(&LOCK, lock): omp_unset_lock omp_unset_lock_; (lock));
handled_by!(acquire(&NEST_LOCK, lock): omp_set_nest_lock omp_set_nest_lock_; (lock));
handled_by!(test(&TEST_NEST_LOCK, lock): omp_test_nest_lock omp_test_nest_lock_; (lock) -> c_int);
handled_by!(release(&NEST_LOCK, lock): omp_unset_nest_lock omp_unset_nest_lock_; (lock));
