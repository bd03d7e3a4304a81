//! What is counted and timed, and where it ends up.

use test_support::Execute;

use crate::lab::{Build, Lab, OUT, calls_inside, exact, line_of, process_files};

const PROGRAM: &str = "core/measuring.c";

#[test]
fn a_process_that_makes_no_call_leaves_no_file_and_says_nothing() {
    let lab = Lab::new(PROGRAM);
    lab.compare("no_call", |outcome| assert!(outcome.stderr.is_empty() && !lab.scratch.join(OUT).exists()));
}

#[test]
fn each_site_has_its_own_calls_and_bytes_however_the_program_is_linked() {
    for flags in [&[][..], &["-fno-plt"], &["-no-pie", "-fno-pie"], &["-Wl,-z,now"]] {
        Lab::empty().with_program(PROGRAM, flags).check("two_sites", |report| {
            exact(report, &[("move", 4)]);
            for (comment, calls, sent) in [("first site", 3, 30), ("second site", 1, 1)] {
                let sites = report.only_process().sites("move");
                let site = sites.iter().find(|site| site["line"] == line_of(PROGRAM, comment)).unwrap();
                assert!(site["calls"] == calls && site["bytes_sent"] == sent, "{site}");
            }
        });
    }
}

#[test]
fn threads_lose_no_call() {
    Lab::new(PROGRAM).check("threads", |report| {
        exact(report, &[("move", 160_000)]);
        assert_eq!(report.only_process().bytes("move"), (320_000, 640_000));
        assert_eq!(report.only_process()["threads"], 8);
    });
}

#[test]
fn times_lie_between_a_planted_sleep_and_the_programs_own_clock() {
    for cycle_counter in ["on", "off"] {
        let lab = Lab::new(PROGRAM).with("WAYLAY_CYCLE_COUNTER", cycle_counter);
        lab.compare("naps", |outcome| {
            let elapsed: f64 = outcome.stderr.lines().next().unwrap().parse().unwrap();
            let report = lab.report();
            let time = |name, field| report.only_process().function(name)[field].as_f64().unwrap();
            assert!((0.0396..elapsed * 1.01).contains(&time("nap", "seconds")), "{:#}", *report);
            assert!(time("nap", "min_seconds") > 0.0099 && time("nap", "max_seconds") > 0.0297);
            assert!(
                (time("nap", "min_seconds") + time("nap", "max_seconds") - time("nap", "seconds")).abs()
                    < 1e-6
            );
            assert!(time("call_back", "seconds") - time("call_back", "self_seconds") > 0.0297);

            let file = std::fs::File::open(&process_files(&lab.scratch.join(OUT))[0]).unwrap();
            let clock = waylay_format::Image::read(&file).unwrap().header.clock;
            assert!(cycle_counter == "on" || clock == waylay_format::layout::clock::NANOSECONDS);
        });
    }
}

#[test]
fn recursion_counts_each_call_and_its_time_once() {
    Lab::new(PROGRAM).check("recursion", |report| {
        exact(report, &[("recurse", 500)]);
        let recurse = report.only_process().function("recurse");
        assert!(recurse["seconds"].as_f64().unwrap() <= recurse["max_seconds"].as_f64().unwrap() * 1.001);
    });
}

#[test]
fn a_tail_call_is_booked_to_the_function_that_made_it() {
    Lab::new(PROGRAM).check("tail_call", |report| {
        assert_eq!(calls_inside(report, "tick"), [("tail", 1)]);
        assert_eq!(report.only_process().sites("tick")[0]["function"], "tail");
    });
}

#[test]
fn errno_is_untouched_even_when_recording_fails() {
    let calls = [("swap_errno", 4999), ("swap_errno_untimed", 4999), ("note", 4999)];
    let lab = Lab::new(PROGRAM).with("WAYLAY_TRACE", "on").with("WAYLAY_DEPTH", "2");
    lab.counts("keeps_errno", &calls);
    lab.with("WAYLAY_OUTPUT", "program/below a file").compare("keeps_errno", |outcome| {
        outcome.says("cannot record in");
    });
}

#[test]
fn memory_does_not_grow_with_calls() {
    Lab::new(PROGRAM).counts("many_calls", &[("recurse", 300_006)]);
}

#[test]
fn depth_tells_a_helpers_callers_apart() {
    Lab::new(PROGRAM).with("WAYLAY_DEPTH", "1").check("behind_a_helper", |report| {
        let sites = report.only_process().sites("tick");
        let mut lines: Vec<_> =
            sites.iter().map(|site| site["callers"][0]["line"].as_u64().unwrap()).collect();
        lines.sort_unstable();
        assert_eq!(lines, ["first caller", "second caller"].map(|text| line_of(PROGRAM, text) as u64));
    });
}

#[test]
fn a_library_preloaded_alone_prints_its_table_and_never_mixes_two_runs() {
    let lab = Lab::new(PROGRAM);
    for (build, folder) in Build::BOTH.into_iter().zip(["waylay-program", "waylay-program.2"]) {
        let outcome = lab.observed("two_sites", build).env_remove("WAYLAY_OUTPUT").succeeds();
        let row = outcome.says(folder).stderr.lines().find(|line| line.ends_with("move (libprobe)")).unwrap();
        let cells: Vec<_> = row.split_whitespace().collect();
        assert_eq!((cells[0], cells[2]), ("4", "93"));
        exact(&lab.waylay().report(folder), &[("move", 4)]);
    }
    assert_eq!(lab.observed("two_sites", Build::Debug).env("WAYLAY_SUMMARY", "off").succeeds().stderr, "");
}

#[test]
fn the_smallest_example_profiles_a_real_zlib_program() {
    let lab = Lab::empty().with_program("install/checksum.c", &["-lz"]);
    let mut program = lab.scratch.command(&lab.program);
    let plain = program.succeeds();
    let outcome = program.env("LD_PRELOAD", test_support::cdylib("waylay-example-zlib")).succeeds();
    assert_eq!(outcome.says("crc32 (libz)").stdout, plain.stdout);
    assert!(lab.waylay().report("waylay-program").only_process().calls("crc32") > 0);
}

#[test]
fn a_setting_that_cannot_be_understood_is_named_and_ignored() {
    Lab::new(PROGRAM).with("WAYLAY_DEPTH", "deep").check("two_sites", |report| {
        assert_eq!(report.warns("ignored WAYLAY_DEPTH=\"deep\"").only_process().calls("move"), 4);
    });
}
