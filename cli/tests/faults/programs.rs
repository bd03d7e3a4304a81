//! Signal handlers, crowds of threads and processes, and unusual stacks. Reloading is in `core/loading.rs`.

use test_support::Execute;

use crate::lab::{Build, Lab, OUT, calls_by_process, exact, process_files};

fn lab() -> Lab {
    Lab::new("faults/programs.c").with("WAYLAY_TRACE", "on")
}

#[test]
fn calls_inside_signal_handlers_are_exact_wherever_they_interrupt() {
    let lab = lab();
    for scenario in ["signal_handlers", "signal_handlers_on_another_stack"] {
        lab.compare(scenario, |outcome| {
            let mut made = outcome.stderr.split_whitespace().map(|word| word.parse().unwrap());
            let (rounds, handled) = (made.next().unwrap(), made.next().unwrap());
            exact(&lab.report(), &[("call_back", rounds), ("tick", rounds), ("move", handled)]);
        });
    }
}

#[test]
fn a_child_of_a_threaded_program_waits_for_no_lock() {
    lab().check("fork_among_threads", |report| {
        assert_eq!((calls_by_process(report, "tick"), report.warnings()), (vec![1; 21], vec![]));
    });
}

#[test]
fn vfork_posix_spawn_and_system_each_make_a_process_of_their_own() {
    lab().check("spawning", |report| {
        assert_eq!((calls_by_process(report, "tick"), report.warnings()), (vec![1, 1, 1, 10], vec![]));
    });
}

#[test]
fn ten_thousand_short_lived_threads_are_exact_and_reuse_their_room() {
    let lab = lab();
    lab.check("many_threads", |report| {
        exact(report, &[("tick", 30_000)]);
        assert!(process_files(&lab.scratch.join(OUT))[0].metadata().unwrap().len() < 16 << 20);
    });
}

#[test]
fn a_thousand_short_lived_processes_are_exact() {
    Lab::new("faults/programs.c").with("WAYLAY_SUMMARY", "off").check("many_processes", |report| {
        assert_eq!((calls_by_process(report, "tick"), report.warnings()), (vec![1; 1000], vec![]));
    });
}

#[test]
fn deep_recursion_is_exact() {
    lab().counts("deep_recursion", &[("recurse", 50_000)]);
}

#[test]
fn the_smallest_thread_stack_is_enough_for_a_first_call() {
    let lab = lab();
    // Unoptimised code has far larger frames.
    for (build, scenario) in [(Build::Release, "small_stack 0"), (Build::Debug, "small_stack 65536")] {
        lab.observed(scenario, build).succeeds();
        exact(&lab.report(), &[("tick", 3)]);
    }
}

#[test]
fn user_level_threads_that_switch_inside_calls_are_exact() {
    lab().counts("user_level_threads", &[("call_back", 200), ("tick", 200)]);
}

#[test]
fn user_level_threads_that_move_between_threads_inside_calls_are_exact() {
    lab().counts("migrating_user_level_threads", &[("call_back", 200), ("tick", 200)]);
}

#[test]
fn a_large_user_level_stack_may_be_freed_with_a_call_open_on_it() {
    lab().counts("freed_user_level_stack", &[("call_back", 51), ("tick", 50)]);
}
