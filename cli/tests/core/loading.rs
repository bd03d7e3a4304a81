//! Finding the function that a call would have reached.

use test_support::Execute;

use crate::lab::{Build, Lab, exact, line_of};

const PROGRAM: &str = "core/loading.c";

fn with_plugins() -> Lab {
    let lab = Lab::new(PROGRAM);
    // One has only the older kind of hash table.
    for (number, hash) in [(1, "-Wl,--hash-style=gnu"), (2, "-Wl,--hash-style=sysv")] {
        lab.library(&format!("private{number}"), "core/private.c", &[&format!("-DNUMBER={number}"), hash]);
        lab.library(&format!("plugin{number}"), "core/plugin.c", &[&format!("-lprivate{number}")]);
    }
    lab
}

#[test]
fn two_private_libraries_with_one_name_each_get_their_own_calls() {
    with_plugins().counts("plugins", &[("which", 6), ("which_by_tail_call", 3)]);
}

#[test]
fn a_call_that_could_mean_either_of_two_private_libraries_gets_a_warning() {
    with_plugins().check("plugins_with_tail_calls", |report| {
        report.warns("libprivate1.so").warns("several loaded libraries define which");
    });
}

#[test]
fn dlsym_gives_a_wrapper_only_for_the_function_that_it_forwards_to() {
    with_plugins().check("handles", |report| assert_eq!(report.only_process().counts(), [("which", 1)]));
}

#[test]
fn calls_through_dlsym_are_counted_and_dlerror_is_kept() {
    Lab::new(PROGRAM).counts("look_ups", &[("tick", 3), ("move", 1)]);
}

#[test]
fn rtld_next_keeps_its_meaning_for_an_interposer_on_either_side() {
    let lab = Lab::new(PROGRAM);
    let interposer = lab.library("interposer", "core/interposer.c", &[]);
    for build in Build::BOTH {
        let ours = build.library("probe");
        for order in [[&ours, &interposer], [&interposer, &ours]] {
            let preload = std::env::join_paths(order).unwrap();
            lab.observed("one_tick", build).env("LD_PRELOAD", preload).succeeds().prints("20\n");
            exact(&lab.report(), &[("tick", 1)]);
        }
    }
}

#[test]
fn calls_and_look_ups_from_constructors_and_destructors_are_seen() {
    let lab = Lab::empty();
    lab.library("early", "core/early.c", &["-lprobe"]);
    lab.with_program(PROGRAM, &["-Wl,--no-as-needed", "-learly"])
        .counts("one_tick", &[("tick", 3), ("move", 1)]);
}

#[test]
fn a_library_loaded_where_a_closed_one_was_gets_its_own_calls_and_lines() {
    with_plugins().check("reloading", |report| {
        exact(report, &[("which", 40), ("which_by_tail_call", 20)]);
        for site in report.only_process().sites("which_by_tail_call") {
            assert_eq!(site["line"], line_of("core/plugin.c", "int ask(void)"));
        }
    });
}

#[test]
fn a_deeply_bound_library_runs_unseen() {
    with_plugins().counts("deep_binding", &[("tick", 1)]);
}

#[test]
fn a_tool_library_can_be_opened_and_closed_like_any_other() {
    let lab = Lab::new(PROGRAM);
    for build in Build::BOTH {
        lab.plain("open_and_close").arg(build.library("probe")).succeeds();
    }
}

#[test]
fn an_indirect_function_is_resolved() {
    Lab::new(PROGRAM).counts("indirect_function", &[("chosen_at_load_time", 2)]);
}

#[test]
fn a_symbolic_librarys_calls_to_itself_run_unseen() {
    let lab = Lab::new(PROGRAM);
    lab.library("probe", "fixtures/probe.c", &["-Wl,-Bsymbolic"]);
    lab.counts("inner_call", &[("tail", 1)]);
}

#[test]
fn a_function_that_was_absent_is_found_once_its_library_is_loaded() {
    with_plugins().counts("loaded_late", &[("tick", 1), ("which", 1)]);
}
