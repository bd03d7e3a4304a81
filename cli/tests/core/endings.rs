//! Processes that run no exit handler.

use test_support::Execute;

use crate::lab::{Build, Lab};

#[test]
fn every_finished_call_is_counted_and_the_open_ones_are_named() {
    let lab = Lab::new("core/endings.c");
    for ending in ["kill", "crash", "abort", "_exit"] {
        lab.check(&format!("ending {ending}"), |report| {
            let process = report.warns("ended early").only_process();
            assert_eq!((process.calls("move"), process.bytes("move").0), (1000, 4000));
            assert_eq!((process.calls("call_back"), process.in_call()), (0, vec!["call_back"; 2]));
            assert_eq!(process["complete"], false);
        });
    }
}

#[test]
fn a_process_whose_first_call_came_from_a_constructor_is_not_taken_for_complete() {
    let lab = Lab::empty();
    lab.library("early", "core/early.c", &["-lprobe"]);
    lab.with_program("core/endings.c", &["-Wl,--no-as-needed", "-learly"]).check("ending kill", |report| {
        assert_eq!(report.only_process()["complete"], false);
    });
}

#[test]
fn calls_that_are_open_during_exit_are_named() {
    Lab::new("core/endings.c").check("ending exit", |report| {
        let process = report.only_process();
        assert_eq!((process.calls("call_back"), process.in_call()), (0, vec!["call_back"; 2]));
    });
}

#[test]
fn a_killed_process_is_read_from_its_spool() {
    Lab::new("core/endings.c").with("WAYLAY_SPOOL", "spool").check("ending kill", |report| {
        assert_eq!(report.only_process().calls("move"), 1000);
    });
}

#[test]
fn a_hung_process_shows_whom_it_waits_for() {
    let lab = Lab::new("core/endings.c");
    for build in Build::BOTH {
        let mut program = lab.observed("hanging", build).start();
        program.wait_for_output("waiting");
        let report = lab.report();
        let process = report.only_process();
        assert_eq!((process.calls("tick"), process.in_call()), (1, vec!["wait_for"]));
        assert!(process["state"] == "running" && process["open_calls"][0]["peer"] == 5, "{:#}", *process);
    }
}
