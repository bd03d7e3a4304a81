//! What each option of `#[intercept]` does.

use test_support::Execute;

use crate::lab::{Build, Lab, OUT, exact, line_of};

fn lab() -> Lab {
    Lab::new("core/options.c")
}

#[test]
fn symbol_name_and_skip_choose_what_is_wrapped_and_shown() {
    lab().counts("names", &[("type", 1), ("another name", 1)]);
}

#[test]
fn bytes_come_from_arguments_and_results_and_negative_ones_are_none() {
    lab().check("bytes", |report| {
        assert_eq!(report.only_process().bytes("fill"), (1010, 5));
        assert_eq!(report.only_process().bytes("move"), (3 << 32, 6 << 32));
    });
}

#[test]
fn a_meaning_changes_arguments_and_sees_the_result() {
    let lab = lab();
    for build in Build::BOTH {
        lab.observed("meaning", build).succeeds().prints("42\n");
        assert_eq!(lab.report().only_process().bytes("doubled"), (1, 42));
    }
}

#[test]
fn instead_makes_the_call_itself_and_counts_only_what_it_chooses() {
    lab().counts("instead", &[("phase", 1), ("tick", 1)]);
}

#[test]
fn like_passes_the_arguments_that_it_does_not_declare() {
    lab().counts("like", &[("weigh_nine", 1), ("weigh_ten", 1)]);
}

#[test]
fn a_stand_in_has_the_wrappers_meaning_and_its_own_real_function_and_name() {
    let lab = lab();
    for build in Build::BOTH {
        assert_eq!(lab.observed("stand_in", build).succeeds().stdout, "-42\ndone\n");
        exact(&lab.report(), &[("hand_out", 1), ("handed out", 1)]);
    }
}

#[test]
fn a_weak_reference_to_an_absent_function_gets_its_fallback_and_leaves_no_file() {
    let lab = lab();
    for build in Build::BOTH {
        lab.observed("weak_reference", build).succeeds().prints("4 -7\n");
        assert!(!lab.scratch.join(OUT).exists());
    }
}

#[test]
fn a_weak_reference_to_an_absent_function_with_no_fallback_stays_null() {
    lab().compare("weak_without_fallback", |outcome| assert_eq!(outcome.stderr, ""));
}

#[test]
fn an_absent_function_with_no_fallback_ends_the_process_as_the_loader_would() {
    let lab = lab();
    for build in Build::BOTH {
        let outcome = lab.observed("no_fallback", build).fails();
        assert_eq!(outcome.says("undefined symbol: absent_untested").status.code(), Some(127));
    }
}

#[test]
fn dlsym_finds_no_wrapper_of_an_absent_function() {
    lab().compare("look_up_absent", |outcome| assert_eq!(outcome.stderr, ""));
}

#[test]
fn an_alias_counts_under_the_first_name_and_inner_calls_do_not() {
    lab().counts("aliases", &[("api_send", 2)]);
}

#[test]
fn a_tail_call_inside_the_library_is_not_the_users() {
    lab().counts("library_tail_call", &[("api_forward", 1)]);
}

#[test]
fn calls_from_the_users_callbacks_are_the_users() {
    lab().counts("callbacks", &[("api_reduce", 2), ("api_size", 1), ("api_forward", 1)]);
}

#[test]
fn a_call_through_a_binding_counts_once_at_the_users_line() {
    lab().check("bindings", |report| {
        exact(report, &[("api_send", 3), ("api_time", 3)]);
        let process = report.only_process();
        assert_eq!(process.bytes("api_send"), (6, 0));
        assert_eq!(process.sites("api_send")[0]["line"], line_of("core/options.c", "the user's line"));
    });
}

/// A program that was linked against one version of libversions, and runs with the newest.
fn caller_of(version: u32) -> Lab {
    let lab = Lab::empty();
    lab.scratch.write("versions.map", "V1 {}; V2 {} V1; V3 {} V2;");
    let newest = ["-Wl,--version-script=versions.map"];
    lab.library("versions", "core/versions.c", if version == 0 { &["-DUNVERSIONED"] } else { &newest });
    let lab = lab.with_program("core/versions_caller.c", &[&format!("-DVERSION={version}"), "-lversions"]);
    lab.library("versions", "core/versions.c", &newest);
    lab
}

#[test]
fn each_version_of_a_symbol_goes_to_its_own_declaration() {
    caller_of(1).counts("twice", &[("changed@V1", 2), ("kept", 2)]);
    caller_of(2).counts("twice", &[("changed@V2", 2), ("kept", 2)]);
}

#[test]
fn an_undeclared_version_goes_straight_through() {
    caller_of(3).counts("twice", &[("kept", 2)]);
}

#[test]
fn a_caller_from_before_there_were_versions_gets_the_oldest() {
    caller_of(0).counts("twice", &[("changed@V1", 2), ("kept", 2)]);
}

#[test]
fn an_unobserved_call_reaches_the_version_that_was_declared() {
    let lab = caller_of(2);
    let plain = lab.plain("callback 0").succeeds();
    for build in Build::BOTH {
        assert_eq!(lab.observed("callback 1", build).succeeds().stdout, plain.stdout);
        exact(&lab.report(), &[("run_unobserved", 1)]);
    }
}
