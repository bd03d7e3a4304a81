//! Wrapping what the core itself uses, and several libraries in one process.

use test_support::Execute;

use crate::lab::{Build, Lab, calls_by_process, calls_inside};

fn lab() -> Lab {
    let mut lab = Lab::empty();
    lab.library("outer", "fixtures/outer.c", &["-lprobe"]);
    lab.preload = vec!["system", "probe"];
    lab.with_program("core/system.c", &["-louter"])
}

#[test]
fn wrapping_malloc_write_open_mmap_and_the_clock_counts_only_the_programs_calls() {
    for cycle_counter in ["on", "off"] {
        let mut lab = lab().with("WAYLAY_CYCLE_COUNTER", cycle_counter).with("WAYLAY_TRACE", "on");
        if cycle_counter == "off" {
            lab.preload.reverse();
        }
        lab.check("system_calls", |report| {
            let process = report.only_process();
            for name in ["write", "open", "close", "mmap", "munmap", "clock_gettime"] {
                assert_eq!(process.calls(name), 1000, "{name}");
            }
            // The C library allocates too.
            for (name, _) in process.counts() {
                let ours = |site: &&serde_json::Value| site["module"].as_str().unwrap().contains("fixture");
                assert_eq!(process.sites(name).iter().find(ours), None, "{name}");
            }
            let own = process.sites("malloc").iter().find(|site| site["function"] == "use_the_system");
            assert_eq!(own.unwrap()["calls"], 1000);
            assert_eq!((process.bytes("write").0, report.warnings()), (3000, vec![]));
        });
    }
}

#[test]
fn fork_and_vfork_can_be_wrapped() {
    lab().check("forks", |report| {
        for name in ["fork", "vfork", "tick"] {
            assert_eq!(calls_by_process(report, name), [0, 1], "{name}");
        }
    });
}

#[test]
fn two_libraries_share_one_call_stack_and_count_a_shared_function_once() {
    let lab = lab();
    let (system, probe) = (Build::Debug.library("system"), Build::Release.library("probe"));
    for order in [[&system, &probe], [&probe, &system]] {
        let preload = std::env::join_paths(order).unwrap();
        let outcome = lab.observed("solver", Build::Debug).env("LD_PRELOAD", preload).succeeds();
        assert_eq!(outcome.stderr.matches("waylay: process").count(), 1, "{outcome}");
        let report = lab.report();
        assert_eq!(calls_inside(&report, "tick"), [("", 1), ("solve", 7)]);
        assert_eq!(calls_inside(&report, "nap"), [("solve", 1)]);
        let solve = |field| report.only_process().function("solve")[field].as_f64().unwrap();
        assert!(solve("seconds") - solve("self_seconds") > 0.0198);
    }
}
