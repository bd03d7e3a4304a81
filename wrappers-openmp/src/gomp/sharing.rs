//! Loops, sections, single constructs and barriers. GCC divides a static loop without any call.

use std::ffi::{c_uint, c_void};

use waylay::{Forward, Span};

use super::{around, handled_by};
use crate::{spans, team, thread};

#[inline(always)]
fn begin<F: Copy, T>(call: Forward<F>, forward: impl FnOnce(F) -> T, span: &'static Span<'static>) -> T {
    around(call, forward, |site| team::begin_sharing(span, site), |_, _| {})
}

#[inline(always)]
fn end<F: Copy>(call: Forward<F>, forward: impl FnOnce(F)) {
    around(call, forward, |_| {}, |_, ()| team::end_sharing());
}

#[inline(always)]
fn barrier<F: Copy, T>(call: Forward<F>, forward: impl FnOnce(F) -> T) -> T {
    around(call, forward, team::begin_barrier, |_, _| team::end_barrier())
}

/// No call marks the end of a single construct, so it is only counted.
fn count_single(site: crate::Code) {
    team::begin_sharing(&spans::SINGLE, site);
    team::end_sharing();
}

#[inline(always)]
fn single<F: Copy>(call: Forward<F>, forward: impl FnOnce(F) -> bool) -> bool {
    let after = |site, &chosen: &bool| {
        if chosen {
            count_single(site);
        }
    };
    around(call, forward, |_| {}, after)
}

/// The chosen thread gets null at once, and the others wait for its values.
#[inline(always)]
fn receive_copy<F: Copy>(call: Forward<F>, forward: impl FnOnce(F) -> *mut c_void) -> *mut c_void {
    let after = |site, values: &*mut c_void| {
        thread::end_wait(&spans::COPYPRIVATE, |_| {});
        if values.is_null() {
            team::begin_sharing(&spans::SINGLE, site);
        }
    };
    around(call, forward, |site| thread::begin_wait(&spans::COPYPRIVATE, site, |_| {}), after)
}

#[inline(always)]
fn send_copy<F: Copy>(call: Forward<F>, forward: impl FnOnce(F)) {
    let before = |site| {
        team::end_sharing();
        thread::begin_wait(&spans::COPYPRIVATE, site, |_| {});
    };
    around(call, forward, before, |_, ()| thread::end_wait(&spans::COPYPRIVATE, |_| {}));
}

handled_by!(barrier(): GOMP_barrier GOMP_loop_end GOMP_sections_end; ());
handled_by!(barrier(): GOMP_barrier_cancel GOMP_loop_end_cancel GOMP_sections_end_cancel; () -> bool);
handled_by!(end(): GOMP_loop_end_nowait GOMP_sections_end_nowait; ());

handled_by!(single(): GOMP_single_start; () -> bool);
handled_by!(receive_copy(): GOMP_single_copy_start; () -> *mut c_void);
handled_by!(send_copy(): GOMP_single_copy_end; (values));

handled_by!(begin(&spans::SECTIONS): GOMP_sections_start; (count) -> c_uint);
handled_by!(begin(&spans::SECTIONS): GOMP_sections2_start; (count, reductions, memory) -> c_uint);

handled_by!(begin(&spans::LOOP):
    GOMP_loop_static_start GOMP_loop_dynamic_start GOMP_loop_guided_start
    GOMP_loop_nonmonotonic_dynamic_start GOMP_loop_nonmonotonic_guided_start
    GOMP_loop_ordered_static_start GOMP_loop_ordered_dynamic_start GOMP_loop_ordered_guided_start;
    (start, stop, step, chunk, first, last) -> bool);
handled_by!(begin(&spans::LOOP):
    GOMP_loop_runtime_start GOMP_loop_nonmonotonic_runtime_start GOMP_loop_maybe_nonmonotonic_runtime_start
    GOMP_loop_ordered_runtime_start;
    (start, stop, step, first, last) -> bool);
handled_by!(begin(&spans::LOOP): GOMP_loop_start GOMP_loop_ordered_start;
    (start, stop, step, schedule, chunk, first, last, reductions, memory) -> bool);

handled_by!(begin(&spans::LOOP):
    GOMP_loop_ull_static_start GOMP_loop_ull_dynamic_start GOMP_loop_ull_guided_start
    GOMP_loop_ull_nonmonotonic_dynamic_start GOMP_loop_ull_nonmonotonic_guided_start
    GOMP_loop_ull_ordered_static_start GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_guided_start;
    (up, start, stop, step, chunk, first, last) -> bool);
handled_by!(begin(&spans::LOOP):
    GOMP_loop_ull_runtime_start GOMP_loop_ull_nonmonotonic_runtime_start
    GOMP_loop_ull_maybe_nonmonotonic_runtime_start GOMP_loop_ull_ordered_runtime_start;
    (up, start, stop, step, first, last) -> bool);
handled_by!(begin(&spans::LOOP): GOMP_loop_ull_start GOMP_loop_ull_ordered_start;
    (up, start, stop, step, schedule, chunk, first, last, reductions, memory) -> bool);

handled_by!(begin(&spans::LOOP):
    GOMP_loop_doacross_static_start GOMP_loop_doacross_dynamic_start GOMP_loop_doacross_guided_start
    GOMP_loop_ull_doacross_static_start GOMP_loop_ull_doacross_dynamic_start GOMP_loop_ull_doacross_guided_start;
    (depth, counts, chunk, first, last) -> bool);
handled_by!(begin(&spans::LOOP): GOMP_loop_doacross_runtime_start GOMP_loop_ull_doacross_runtime_start;
    (depth, counts, first, last) -> bool);
handled_by!(begin(&spans::LOOP): GOMP_loop_doacross_start GOMP_loop_ull_doacross_start;
    (depth, counts, schedule, chunk, first, last, reductions, memory) -> bool);
