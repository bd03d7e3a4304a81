use std::fs;

use test_support::{Execute, Mpi, Scratch, cdylib};

use crate::{by_line, checksums, line_of, waylay};

#[test]
fn log_writes_arguments_and_results_to_standard_error_or_a_file() {
    let scratch = Scratch::new();
    let outcome = checksums(&scratch, &["log"], 1).succeeds();
    outcome.says("] crc32(crc=0, buf=0x").says(", len=5) = 907060870\n").says("] zlibVersion(...)\n");

    let outcome = checksums(&scratch, &["log:match=crc*,file=calls.txt,entry"], 2).succeeds();
    let lines = fs::read_to_string(scratch.join("calls.txt")).unwrap();
    assert!(lines.lines().count() == 2 && lines.lines().all(|line| line.ends_with("len=5)")), "{lines}");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn delay_holds_back_only_the_chosen_ranks() {
    let (scratch, mpi) = (Scratch::new(), Mpi::Mpich4);
    let program = mpi.compile(&scratch, "tests/tools/programs/barrier.c", &[]);
    let mut command = waylay(&scratch).run("out");
    command.args(["--tool", "delay:match=MPI_Barrier,ms=1000,ranks=1", "--"]);
    mpi.launch(&mut command, 2).arg(program).succeeds();
    let report = waylay(&scratch).report("out");
    let waited = |rank| report.rank(rank).function("MPI_Barrier")["seconds"].as_f64().unwrap();
    assert!(waited(0) > waited(1) + 0.5, "rank 0 waited {} s, and rank 1 {} s", waited(0), waited(1));
}

#[test]
fn fail_replaces_the_nth_call() {
    let scratch = Scratch::new();
    let outcome = checksums(&scratch, &["fail:match=crc32,nth=2,result=255,errno=5"], 3).succeeds();
    assert_eq!(outcome.stdout, "3610a686 0\nff 5\n3610a686 0\n");
    let line = line_of("tests/tools/programs/checksums.c", "= crc32(");
    assert_eq!(
        by_line(waylay(&scratch).report("out").only_process().metric("calls made to fail")),
        [(line, 1)]
    );
}

#[test]
fn fail_at_a_rate_repeats_with_its_seed() {
    let scratch = Scratch::new();
    let output = |seed: u32| {
        checksums(&scratch, &[&format!("fail:match=crc32,rate=0.25,result=0,seed={seed}")], 2000)
            .succeeds()
            .stdout
    };
    let first = output(1);
    assert!((420..580).contains(&first.lines().filter(|line| *line == "0 0").count()));
    assert!(first == output(1) && first != output(2));
}

#[test]
fn a_tool_that_has_no_effect_says_so() {
    let scratch = Scratch::new();
    checksums(&scratch, &["delay:match=crc23,ms=1", "fail:match=zlibVersion,nth=1"], 1).succeeds();
    waylay(&scratch)
        .report("out")
        .warns("saw no call that `match=crc23` chooses")
        .warns("cannot stand in for zlibVersion");
}

#[test]
fn mpi_check_names_the_line_of_each_leak() {
    let source = "tests/tools/programs/leaks.c";
    let line = |text| line_of(source, text);
    for mpi in Mpi::ALL {
        let scratch = Scratch::new();
        let program = mpi.compile(&scratch, source, &[]);
        mpi.launch(waylay(&scratch).run("out").args(["--tool", "mpi-check", "--"]), 2)
            .arg(program)
            .succeeds();
        let report = waylay(&scratch).report("out");
        report.warns("mpi-check found leaks (requests: 2, communicators: 1, datatypes: 2)");
        let leaked = |what| by_line(report.rank(1).metric(what));
        assert_eq!(
            leaked("leaked requests"),
            [(line("leaks a twin"), 1), (line("leaks a persistent"), 1)],
            "{mpi:?}"
        );
        assert_eq!(leaked("leaked communicators"), [(line("leaks a communicator"), 1)], "{mpi:?}");
        assert_eq!(leaked("leaked datatypes"), [(line("leaks two datatypes"), 2)], "{mpi:?}");
    }
}

#[test]
fn the_list_has_each_tool_once_with_its_options() {
    let scratch = Scratch::new();
    let mut command = waylay(&scratch).command();
    let outcome = command.args(["tools", "--preload"]).arg(cdylib("waylay-example-matrix")).succeeds();
    let names: Vec<_> = outcome
        .stdout
        .lines()
        .filter(|line| !line.starts_with(' '))
        .filter_map(|line| Some(line.split_once(':')?.0))
        .collect();
    assert_eq!(names, ["delay", "fail", "log", "matrix", "mpi-check"]);
    outcome
        .prints("min-bytes  Leave out messages smaller than this [default: 0]")
        .prints("in milliseconds [required]");
}

#[test]
fn a_mistake_stops_the_run_before_the_program_starts() {
    let scratch = Scratch::new();
    for (tool, message) in [
        ("dealy:ms=1", "no tool `dealy`; did you mean `delay`?"),
        ("LOG", "did you mean `log`?"),
        ("delay:ms=1,rank=0", "no option `rank`; did you mean `ranks`?"),
        ("delay:ms=1,ranks=0,2", "`+` between ranks"),
        ("delay", "option `ms` is required"),
        ("delay:ms=soon", "bad value \"soon\" for `ms`"),
        ("delay:ms=-1", "`ms` must be a number from 0 up"),
        ("delay:ms=1,ms=2", "given twice"),
        ("fail:match=x", "either `nth` or `rate`"),
        ("fail:match=x,rate=2", "from 0 to 1"),
        ("log:file=no/folder", "there is no folder"),
    ] {
        waylay(&scratch).run("out").args(["--tool", tool, "--", "touch", "started"]).fails().says(message);
        assert!(!scratch.join("started").exists() && !scratch.join("out").exists(), "{tool}");
    }
}

#[test]
fn count_only_keeps_counts_and_bytes_and_drops_times() {
    let (scratch, mpi) = (Scratch::new(), Mpi::OpenMpi4);
    for source in ["leaks.c", "barrier_f.f90"] {
        let program = mpi.compile(&scratch, format!("tests/tools/programs/{source}"), &[]);
        let [timed, counted] = ["none", "*,!MPI_Init"].map(|globs| {
            let output = format!("{source}-{}", globs.len());
            mpi.launch(waylay(&scratch).run(&output).args(["--count-only", globs, "--"]), 1)
                .arg(&program)
                .succeeds();
            waylay(&scratch).report(output)
        });
        timed.warns("names `none`, which matches no wrapped function");
        assert_eq!(counted.warnings(), [""; 0]);
        let (timed, counted) = (timed.only_process(), counted.only_process());
        assert_eq!(timed.counts(), counted.counts());
        assert_eq!(timed.bytes("MPI_Waitall"), counted.bytes("MPI_Waitall"));
        let untimed = |name| counted.function(name)["untimed_calls"].clone();
        assert_eq!([untimed("MPI_Init"), untimed("MPI_Finalize")], [0, 1]);
    }
}
