//! `fork` and `exec`, and files that are mapped elsewhere than in the run directory.

use std::fs;

use test_support::{Execute, Report};

use crate::lab::{Build, Lab, OUT, calls_by_process, exact, process_files};

fn lab() -> Lab {
    Lab::new("core/processes.c")
}

#[track_caller]
fn all_complete(report: &Report, ticks: &[u64]) {
    assert_eq!((calls_by_process(report, "tick"), report.warnings()), (ticks.to_vec(), vec![]));
    assert!(report.processes().iter().all(|it| it["complete"] == true && it.in_call().is_empty()));
}

#[test]
fn a_forked_child_starts_from_zero() {
    lab().with("WAYLAY_TRACE", "on").check("plain_fork", |report| all_complete(report, &[3, 20]));
}

#[test]
fn a_child_of_a_raw_fork_starts_from_zero() {
    lab().with("WAYLAY_TRACE", "on").check("raw_fork", |report| all_complete(report, &[3, 20]));
}

#[test]
fn a_call_that_returns_in_parent_and_child_is_the_parents_alone() {
    lab().check("fork_inside_a_call", |report| {
        all_complete(report, &[3, 20]);
        assert_eq!(calls_by_process(report, "call_back"), [0, 1]);
    });
}

#[test]
fn a_child_that_makes_no_call_leaves_no_file() {
    lab().counts("idle_child", &[("tick", 1)]);
}

#[test]
fn exec_keeps_both_images() {
    let lab = lab();
    lab.check("replacing", |report| all_complete(report, &[2, 5]));
    lab.counts("replacing_with_an_idle_program", &[("tick", 5)]);
}

#[test]
fn exec_keeps_both_images_in_whichever_folder_the_run_got() {
    let lab = lab();
    for folder in ["waylay-program", "waylay-program.2"] {
        lab.observed("replacing", Build::Debug).env_remove("WAYLAY_OUTPUT").succeeds();
        all_complete(&lab.waylay().report(folder), &[2, 5]);
    }
}

#[test]
fn spooled_files_are_moved_home_after_exit_and_after_exec() {
    let other_file_system = tempfile::tempdir_in("/dev/shm").unwrap();
    for spool in ["spool".as_ref(), other_file_system.path()] {
        let lab = lab().with("WAYLAY_SPOOL", spool);
        for (scenario, ticks) in [("plain_fork", [3, 20]), ("replacing", [2, 5])] {
            lab.check(scenario, |report| {
                all_complete(report, &ticks);
                assert_eq!(process_files(&lab.scratch.join(OUT)).len(), 2);
                assert_eq!(fs::read_dir(lab.scratch.join(spool)).unwrap().count(), 0);
            });
        }
    }
}

#[test]
fn a_spool_that_cannot_be_made_is_done_without() {
    let lab = lab().with("WAYLAY_SPOOL", "program/spool");
    lab.compare("replaced", |outcome| {
        outcome.says("cannot spool in");
        exact(&lab.report(), &[("tick", 2)]);
    });
}

#[test]
fn files_are_spooled_by_themselves_where_mapping_is_refused() {
    let lab = lab();
    let refusal = lab.library("refusal", "core/refusal.c", &[]);
    for build in Build::BOTH {
        let preload = std::env::join_paths([build.library("probe"), refusal.clone()]).unwrap();
        let mut program = lab.observed("replaced", build);
        let outcome = program.env("LD_PRELOAD", preload).env("TMPDIR", "local").succeeds();
        assert_eq!(outcome.says("cannot be mapped").stdout, "done\n");
        exact(&lab.report(), &[("tick", 2)]);
        assert_eq!(fs::read_dir(lab.scratch.join("local")).unwrap().count(), 0);
    }
}
