use test_support::{Execute, Scratch};

use crate::{checksums, waylay};

const HELLO: &str = "3610a686";

#[test]
fn hooks_see_arguments_and_outcome_between_start_and_finish() {
    let scratch = Scratch::new();
    let outcome = checksums(&scratch, &["probe:act=watch"], 1).succeeds();
    assert_eq!(outcome.stdout, format!("{HELLO} 0\n"));
    assert_eq!(
        outcome.stderr,
        format!("probe start\nprobe before len=5\nprobe after {HELLO} sent=5\nprobe finish\n")
    );
}

#[test]
fn around_changes_arguments_for_the_tools_inside_it() {
    let scratch = Scratch::new();
    let outcome = checksums(
        &scratch,
        &["probe:act=watch,label=outer", "probe:act=shorten", "probe:act=watch,label=inner"],
        1,
    )
    .succeeds();
    outcome.says("outer before len=5\ninner before len=1\n");
    assert_eq!(outcome.stdout, "916b06e7 0\n", "the checksum of `h`");
    assert_eq!(waylay(&scratch).report("out").only_process().bytes("crc32"), (1, 0));
}

#[test]
fn around_replaces_the_result_with_state_of_any_size() {
    let scratch = Scratch::new();
    let outcome = checksums(&scratch, &["probe:act=watch", "probe:act=replace"], 2).succeeds();
    outcome.says("probe after 1f4 ");
    assert_eq!(outcome.stdout, "1f4 0\n1f4 0\n");
}

#[test]
fn a_skipped_call_reaches_neither_inner_tools_nor_the_library() {
    let scratch = Scratch::new();
    let outcome = checksums(
        &scratch,
        &["probe:act=watch,label=outer", "probe:act=skip", "probe:act=watch,label=inner"],
        1,
    )
    .succeeds();
    assert_eq!(outcome.stdout, "7 0\n");
    outcome.says("outer before len=5\nouter after 7 sent=0\ninner finish\n");
    let report = waylay(&scratch).report("out");
    assert_eq!(report.only_process().calls("crc32"), 1);
    assert_eq!(report.only_process().function("crc32")["untimed_calls"], 1);
}

#[test]
fn a_hook_leaves_no_mark_on_counts_times_or_errno() {
    let scratch = Scratch::new();
    assert_eq!(
        checksums(&scratch, &["probe:act=meddle"], 3).succeeds().stdout,
        format!("{HELLO} 0\n").repeat(3)
    );
    let report = waylay(&scratch).report("out");
    assert_eq!(report.only_process().counts(), [("crc32", 3), ("zlibVersion", 1)]);
    assert_eq!(report.warnings(), [""; 0]);
    let seconds = report.only_process().function("crc32")["seconds"].as_f64().unwrap();
    assert!(
        seconds < report.only_process()["seconds"].as_f64().unwrap() - 0.59,
        "{seconds} s includes the hook's sleep"
    );
}

#[test]
fn a_panic_is_reported_once_and_stops_only_its_tool() {
    let scratch = Scratch::new();
    let outcome = checksums(&scratch, &["probe:act=panic,label=broken", "probe:act=watch"], 3).succeeds();
    assert_eq!(outcome.stdout, format!("{HELLO} 0\n").repeat(3));
    assert_eq!(outcome.stderr.matches("no checksums of 5 bytes").count(), 1, "{outcome}");
    assert_eq!(outcome.stderr.matches("probe before").count(), 3);
    assert!(!outcome.stderr.contains("broken finish"));
    waylay(&scratch).report("out").warns("tool `probe` panicked at ").warns("lib.rs:");
}

#[test]
fn a_process_that_makes_no_wrapped_call_never_starts_a_tool() {
    let scratch = Scratch::new();
    let outcome = crate::run(&scratch, "fixture-tools", &["probe:act=watch"]).arg("true").succeeds();
    assert!(!outcome.stderr.contains("probe"), "{outcome}");
}

#[test]
fn a_plain_preload_takes_tools_from_the_variable_and_names_those_that_cannot_run() {
    let scratch = Scratch::new();
    let program = scratch.compile("cc", "tests/tools/programs/checksums.c", &["-lz"]);
    let mut command = scratch.command(program);
    command.env("LD_PRELOAD", test_support::cdylib("fixture-tools")).env("WAYLAY_OUTPUT", "out");
    command
        .env("WAYLAY_TOOLS", " probe: act = watch \r\n\r\nprobe;absent")
        .succeeds()
        .says("probe before len=5");
    waylay(&scratch).report("out").warns("option `act` is required").warns("tool `absent` did not run");
}
