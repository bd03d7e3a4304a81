//! Settings, the run directory, and what `run` refuses.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use test_support::{Execute, Report, Scratch};

use crate::{build, names_in, waylay};

#[test]
fn the_programs_output_and_status_are_its_own() {
    let scratch = Scratch::new();
    build(&scratch, "ask.c");
    let outcome = waylay(&scratch).run("out").args(["--", "sh", "-c", "./ask; echo mine; exit 42"]).outcome();
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(42), "mine\n"), "{outcome}");
    outcome.says("MPI_Initialized").says("waylay report out");
    assert_eq!(outcome.stderr.matches("Command ").count(), 1, "{outcome}");

    let quiet = waylay(&scratch).run("quiet").args(["--summary", "off", "./ask"]).succeeds();
    assert_eq!(quiet.stderr, "");
}

#[test]
fn default_folders_are_fresh_and_readers_open_the_newest() {
    let scratch = Scratch::new();
    let waylay = waylay(&scratch);
    waylay.command().arg("report").fails().says("no run directory in the current folder").says("waylay run");
    build(&scratch, "ask.c");
    waylay.command().args(["run", "--", "./ask", "1"]).succeeds();
    waylay.command().args(["run", "--", "timeout", "100", "env", "A=b", "./ask", "5"]).succeeds();
    assert_eq!(names_in(scratch.path(), "waylay-"), ["waylay-ask", "waylay-ask.2"]);
    let newest = waylay.command().args(["report", "--format", "JSON"]).succeeds();
    assert_eq!(Report::parse(&newest.stdout).only_process().calls("MPI_Initialized"), 6);
    waylay.command().args(["report", "."]).fails().says("holds no waylay run");
    waylay.command().args(["report", "absent"]).fails().says("cannot read absent");
}

#[test]
fn a_folder_with_an_earlier_run_is_refused_and_untouched() {
    let scratch = Scratch::new();
    build(&scratch, "ask.c");
    waylay(&scratch).run("out").arg("./ask").succeeds();
    let outcome = waylay(&scratch).run("out").args(["touch", "started"]).fails();
    outcome.says("out holds an earlier run").says("name another folder with -o");
    assert_eq!(outcome.status.code(), Some(125));
    assert!(!scratch.join("started").exists());
    assert_eq!(waylay(&scratch).report("out").only_process().calls("MPI_Initialized"), 2);
}

#[test]
fn a_command_that_cannot_start_gets_a_remedy_and_leaves_no_folder() {
    let scratch = Scratch::new();
    scratch.write("data", "");
    let script = scratch.write("script", "#!/absent/interpreter\n");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    for (program, status, remedy) in [
        ("absent-program", 127, "it is not in PATH; check its spelling"),
        ("./absent", 127, "there is no such file"),
        ("data", 127, "write `./data`"),
        ("./data", 126, "chmod +x"),
        ("./script", 127, "`#!` line"),
    ] {
        // A file that another test's child still holds open for writing is busy for a moment.
        let attempts = std::iter::repeat_with(|| waylay(&scratch).run("out").arg(program).fails());
        let outcome = attempts.take(50).find(|outcome| !outcome.stderr.contains("busy")).unwrap();
        assert_eq!(outcome.says(remedy).status.code(), Some(status), "{outcome}");
        assert!(!scratch.join("out").exists());
    }
}

#[test]
fn a_static_program_and_an_empty_run_are_explained() {
    let scratch = Scratch::new();
    let source = scratch.write("empty.c", "int main(void) { return 0; }");
    scratch.compile("cc", source, &["-static"]);
    let outcome = waylay(&scratch).run("out").args(["env", "./empty"]).succeeds();
    outcome.says("`./empty` is statically linked").says("link it dynamically");
    outcome.says("no call was intercepted").says("waylay wrap");
    assert!(waylay(&scratch).report("out").warns("no call was intercepted").processes().is_empty());
}

#[test]
fn flags_become_variables_and_override_them() {
    let scratch = Scratch::new();
    let mut run = waylay(&scratch).command();
    run.envs([
        ("WAYLAY_OUTPUT", "out"),
        ("WAYLAY_DEPTH", "1"),
        ("WAYLAY_TRACE_RANKS", "0-3"),
        ("WAYLAY_SPOOL", ""),
    ]);
    run.args(["run", "--depth", "2", "--spool", "local", "--instrumented", "--trace-limit", "1 GiB"]);
    let outcome = run.args(["--trace-functions", "MPI_*", "--only", "None", "--", "env"]).succeeds();
    let here = scratch.path().canonicalize().unwrap();
    for setting in [
        &format!("OUTPUT={}/out", here.display()),
        &format!("SPOOL={}/local", here.display()),
        "DEPTH=2",
        "INSTRUMENTED=on",
        "TRACE=on",
        "TRACE_FUNCTIONS=MPI_*",
        "TRACE_LIMIT=1 GiB",
        "TRACE_RANKS=0-3",
        "SUMMARY=off",
    ] {
        outcome.prints(&format!("WAYLAY_{setting}\n"));
    }
}

#[test]
fn bad_settings_are_refused_before_the_program_starts() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "not a library");
    for (flag, value, message) in [
        ("--depth", "99", "--depth is `99`: expected a number from 0 to 32"),
        ("--trace-ranks", "3-1", "expected ranks such as"),
        ("--trace-limit", "lots", "expected a size"),
        ("--only", "mpj", "`mpj`, which is no built-in family; choose from: mpi"),
        ("--preload", "absent.so", "cannot preload absent.so"),
        ("--preload", "notes.txt", "give the path of a shared library"),
    ] {
        waylay(&scratch).run("out").args([flag, value, "true"]).fails().says(message);
    }
    waylay(&scratch)
        .run("out")
        .env("WAYLAY_TRACE", "maybe")
        .arg("true")
        .fails()
        .says("WAYLAY_TRACE is `maybe`");
    waylay(&scratch).run("notes.txt/out").arg("true").fails().says("choose a writable one with -o");
    assert!(!scratch.join("out").exists());
}
