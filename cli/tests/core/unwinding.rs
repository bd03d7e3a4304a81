//! Calls that end without returning.

use crate::lab::{Lab, calls_inside, exact};

fn lab() -> Lab {
    Lab::new("core/unwinding.cpp").with("WAYLAY_TRACE", "on")
}

#[test]
fn exceptions_pass_through_and_their_calls_are_timed() {
    lab().check("exceptions", |report| {
        exact(report, &[("call_back", 200), ("tick", 100)]);
        assert_eq!(report.only_process().function("call_back")["untimed_calls"], 0);
        assert_eq!(calls_inside(report, "tick"), [("", 100)]);
    });
}

#[test]
fn cancelled_and_exiting_threads_run_their_cleanups() {
    lab().counts("cancellation", &[("call_back", 2), ("tick", 2)]);
}

#[test]
fn the_call_stack_repairs_itself_after_longjmp() {
    let lab = lab();
    lab.check("jumps", |report| {
        exact(report, &[("call_back", 200), ("tick", 100)]);
        assert_eq!(calls_inside(report, "tick"), [("", 100)]);
    });
    lab.counts("jump_within_a_call", &[("call_back", 3)]);
}

#[test]
fn calls_left_by_longjmp_are_counted_though_no_call_follows() {
    lab().counts("jump_as_the_last_thing", &[("call_back", 4)]);
}
