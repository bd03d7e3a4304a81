//! Output folders and preloads that are not as they should be.

use std::fs;

use test_support::Execute;

use crate::lab::{Build, Lab, OUT, exact, process_files};

fn lab() -> Lab {
    Lab::new("faults/storage.c")
}

#[test]
fn an_unwritable_folder_gets_one_warning_and_the_table_is_still_exact() {
    lab().compare("from_the_start permission", |outcome| {
        assert_eq!(outcome.says("Permission denied").stderr.matches("cannot record").count(), 1);
        let row = outcome.stderr.lines().find(|line| line.ends_with("tick (libprobe)")).unwrap();
        assert_eq!(row.split_whitespace().next(), Some("1020"));
    });
}

#[test]
fn a_folder_that_is_removed_or_replaced_gets_a_warning_and_a_report_that_says_so() {
    let lab = lab();
    for when in ["midway", "at_the_end"] {
        for what in ["folder", "old-folder"] {
            lab.compare(&format!("{when} {what}"), |outcome| {
                outcome.says("was removed or replaced");
                assert!(!outcome.stderr.contains("shows call sites"));
                assert_eq!(lab.scratch.join(OUT).exists(), what == "old-folder");
                if what == "old-folder" {
                    lab.report().warns("removed or replaced");
                }
            });
        }
    }
}

#[test]
fn two_jobs_started_at_once_with_one_folder_never_mix() {
    let lab = lab();
    let mut commands = [0; 4].map(|_| lab.observed("midway nothing", Build::Release));
    let outcomes = commands.each_mut().map(Execute::start).map(|job| job.finish().success());
    assert_eq!(outcomes.iter().filter(|it| it.stderr.contains("holds an earlier run")).count(), 3);
    for folder in ["out", "out.2", "out.3", "out.4"] {
        exact(&lab.waylay().report(folder), &[("tick", 1020)]);
    }
}

#[test]
fn of_two_commands_started_at_once_with_one_folder_one_is_refused() {
    let lab = lab();
    let start = |_| {
        let mut run = lab.waylay().run(OUT);
        run.arg("--preload").arg(Build::Debug.library("probe"));
        run.arg("--").arg(&lab.program).args(["midway", "nothing"]).start()
    };
    let mut outcomes = [0; 2].map(start).map(|job| job.finish());
    outcomes.sort_by_key(|outcome| outcome.status.success());
    assert_eq!(outcomes[0].says("holds an earlier run").stdout, "");
    outcomes[1].prints("done");
    exact(&lab.report(), &[("tick", 1020)]);
}

#[test]
fn paths_may_hold_spaces_colons_and_any_letters() {
    let lab = lab();
    let folder = lab.scratch.join("a b:ü 日本");
    fs::create_dir(&folder).unwrap();
    for file in [&lab.program, &lab.scratch.join("libprobe.so"), &Build::Release.library("probe")] {
        // A copy of our own could still be open for writing in a child of another test's thread.
        lab.scratch.command("cp").arg(file).arg(&folder).succeeds();
    }
    let mut run = lab.waylay().run(folder.join("out: é"));
    run.arg("--spool").arg(folder.join("spool: ß")).arg("--preload").arg(folder.join("libfixture_probe.so"));
    run.arg("--").arg(folder.join("program")).args(["midway", "nothing"]).succeeds().prints("done");
    let report = lab.waylay().report(folder.join("out: é"));
    exact(&report, &[("tick", 1020)]);
    assert_eq!(report.only_process().sites("tick")[0]["function"], "ticks");
}

/// The library as a release with another table would have built it.
fn with_another_core(lab: &Lab, name: &str) -> std::path::PathBuf {
    let mut bytes = fs::read(Build::Release.library(name)).unwrap();
    // Both names have one hash, so the loader's table stays right.
    let (ours, theirs) = (b"waylay_core_v1", b"waylay_core_uR");
    for at in 0..bytes.len() - ours.len() {
        if bytes[at..].starts_with(ours) {
            bytes[at..][..ours.len()].copy_from_slice(theirs);
        }
    }
    lab.scratch.write("libother.so", bytes)
}

#[test]
fn a_tool_built_against_an_incompatible_core_records_apart_and_the_report_says_so() {
    let lab = lab();
    let (ours, theirs) = (Build::Release.library("probe"), with_another_core(&lab, "system"));
    for order in [[&ours, &theirs], [&theirs, &ours]] {
        let preload = std::env::join_paths(order).unwrap();
        let outcome = lab.observed("midway nothing", Build::Release).env("LD_PRELOAD", preload).succeeds();
        assert_eq!(outcome.stdout, "done\n");
        assert!(!process_files(&lab.scratch.join(OUT)).is_empty());
        let report = lab.report();
        report.warns("incompatible");
        assert!(report.processes().iter().any(|process| process.calls("tick") == 1020));
    }
}
