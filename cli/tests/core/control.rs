//! Pauses, spans and metrics, and what another process can see and change.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde_json::json;
use test_support::{Execute, wait_until};
use waylay_format::Image;
use waylay_format::layout::{Header, control};

use crate::lab::{Build, Lab, OUT, calls_inside, exact, process_files};

fn lab() -> Lab {
    Lab::new("core/control.c")
}

fn process_file(lab: &Lab) -> File {
    File::options().read(true).write(true).open(&process_files(&lab.scratch.join(OUT))[0]).unwrap()
}

#[test]
fn nothing_but_always_count_is_counted_during_a_pause() {
    lab().counts("pausing", &[("tick", 101), ("stop_counting", 1), ("go_on_counting", 1)]);
}

#[test]
fn another_process_pauses_and_starts_a_trace_through_the_control_word() {
    let lab = lab();
    for build in Build::BOTH {
        let mut program = lab.observed("in_steps", build).start();
        let mut previous = 0;
        for (made, word) in [(1, control::PAUSED), (10, control::TRACING), (100, 0)] {
            program.wait_for_output(&format!("made {made}."));
            let file = process_file(&lab);
            let image = Image::read(&file).unwrap();
            assert_eq!(image.locations[0].trace_bytes() > 0, previous == control::TRACING);
            file.write_all_at(&word.to_le_bytes(), std::mem::offset_of!(Header, control) as u64).unwrap();
            lab.scratch.write(made.to_string(), "");
            previous = word;
        }
        program.finish().success();
        exact(&lab.report(), &[("tick", 101)]);
    }
}

#[test]
fn snapshots_of_a_busy_process_are_consistent() {
    let lab = lab();
    for build in Build::BOTH {
        let mut program = lab.observed("busy", build).start();
        program.wait_for_output("started");
        let file = process_file(&lab);
        let unfinished = std::cell::Cell::new(0);
        let snapshot = || {
            let counters = Image::read(&file).unwrap().locations.remove(0).counters;
            for counter in &counters {
                // A thread that is kept waiting long enough in mid-update shows that it is.
                let calls = counter.calls..=counter.updating;
                assert!(
                    calls.contains(&(counter.sent / 8)) && calls.contains(&(counter.received / 16)),
                    "{counter:?}"
                );
                unfinished.set(unfinished.get() + u32::from(counter.calls != counter.updating));
            }
            counters.iter().map(|counter| counter.calls).sum::<u64>()
        };
        let calls: Vec<_> = (0..500).map(|_| snapshot()).collect();
        assert!(calls.is_sorted() && unfinished.get() < 10);
        wait_until("the program makes more calls", || snapshot() > calls[0]);
    }
}

#[test]
fn spans_nest_with_calls_and_end_with_the_call_around_them() {
    lab().with("WAYLAY_TRACE", "on").check("spans", |report| {
        exact(report, &[("phase", 4), ("nap", 3), ("call_back", 1), ("tick", 1)]);
        assert_eq!(calls_inside(report, "nap"), [("phase", 3)]);
        assert_eq!(calls_inside(report, "tick"), [("", 1)]);
        assert_eq!(report.only_process().bytes("phase"), (12, 15));
        assert!(report.only_process().function("phase")["seconds"].as_f64().unwrap() > 0.0148);
    });
}

#[test]
fn a_program_marks_its_regions_and_is_told_of_a_stray_end() {
    lab().check("regions", |report| {
        let process = report.warns("region \"never\" was ended where it is not open").only_process();
        assert_eq!(process.region("setup")["calls"], 1);
        assert_eq!(process.sites("tick")[0]["region"], "setup");
    });
}

#[test]
fn metrics_add_up_by_key() {
    lab().check("metrics", |report| {
        let process = report.only_process();
        let by_number = process.metric("by number");
        assert_eq!(by_number.len(), 999, "a key whose value is 0 is left out");
        assert!(by_number.iter().all(|it| it["value"] == it["key"].as_u64().unwrap() + 1));
        for value in [json!({"key": "even", "value": 249_999}), json!({"key": "odd", "value": 250_500})] {
            assert!(process.metric("by text").contains(&value));
        }
        assert_eq!(process.metric("largest"), [json!({"value": 1000})]);
        let by_site = process.metric("by site");
        assert!(by_site.len() == 2 && by_site.iter().all(|it| it["site"]["function"] == "metrics"));
    });
}
