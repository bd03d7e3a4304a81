//! Regions that a program marks, in each language.

use std::path::Path;

use serde_json::json;
use test_support::{Execute, Scratch};

use crate::{line_of, otf2, perfetto, source, traced, waylay};

fn scratch_with_sources() -> Scratch {
    let scratch = Scratch::new();
    waylay(&scratch).command().args(["regions", "-o", "."]).succeeds();
    scratch
}

#[track_caller]
fn assert_marks(scratch: &Scratch, program: &Path, written_as: &str, built_as: &str) {
    let alone = scratch.command(program).succeeds();
    assert_eq!((&*alone.stdout, &*alone.stderr), ("solved\n", ""));
    let _ = std::fs::remove_dir_all(scratch.join("out"));
    assert_eq!(traced(scratch, &[]).arg(program).succeeds().prints("solved").stderr, "");
    let (report, archive) = (waylay(scratch).report("out"), otf2(scratch, &[]));
    assert_eq!(archive["calls"], json!({"solve": 1, "step": 3}));
    for (name, calls) in [("solve", 1), ("step", 3)] {
        let line = line_of(written_as, &format!("{name} begins"));
        assert_eq!(report.only_process().region(name)["calls"], calls);
        assert_eq!(archive["lines"][name], json!([format!("{built_as}:{line}")]));
    }
    assert_eq!(report.only_process().region("step")["sites"][0]["region"], "solve");
}

#[test]
fn in_c_and_cpp() {
    let scratch = scratch_with_sources();
    for (compiler, flags) in [("cc", ["-std=c99", "-O0", "-no-pie"]), ("c++", ["-std=c++11", "-O2", "-pie"])]
    {
        let flags = [&flags[..], &["-I.", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]].concat();
        assert_marks(
            &scratch,
            &scratch.compile(compiler, source("phases.c"), &flags),
            "phases.c",
            "phases.c",
        );
    }
}

#[test]
fn in_fortran() {
    let scratch = scratch_with_sources();
    scratch
        .command("gfortran")
        .args(["-c", "-O2", "-std=f2018", "-Wall", "-Werror", "waylay.f90"])
        .succeeds();
    let program = scratch.compile("gfortran", source("phases.f90"), &["-O2", "waylay.o"]);
    assert_marks(&scratch, &program, "phases.f90", "phases.f90");
}

#[test]
fn in_rust() {
    let scratch = scratch_with_sources();
    let manifest = "[package]\nname = 'phases'\nedition = '2021'\n[profile.release]\ndebug = true\n\
                    [dependencies]\nwaylay-regions = { path = 'waylay-regions' }\n";
    scratch.write("Cargo.toml", manifest);
    scratch.write("src/main.rs", std::fs::read(source("phases.rs.txt")).unwrap());
    scratch
        .command(env!("CARGO"))
        .args(["build", "--release", "--offline", "--target-dir", "target"])
        .succeeds();
    assert_marks(&scratch, &scratch.join("target/release/phases"), "phases.rs.txt", "main.rs");
}

#[test]
fn instrumented_functions_are_regions_on_request() {
    let scratch = scratch_with_sources();
    let text = "static int down(int n) { return n ? 1 + down(n - 1) : 0; }\n\
                static void twice(void) { down(2); down(2); }\n\
                int main(void) { twice(); return 0; }\n";
    let program = scratch.compile("cc", scratch.write("nested.c", text), &["-finstrument-functions"]);
    waylay(&scratch).run("unasked").arg("--").arg(&program).succeeds();
    assert_eq!(waylay(&scratch).report("unasked").processes().len(), 0);

    traced(&scratch, &["--instrumented"]).arg(&program).succeeds();
    let archive = otf2(&scratch, &[]);
    assert_eq!(archive["calls"], json!({"main": 1, "twice": 1, "down": 6}));
    assert_eq!(archive["lines"]["down"], json!(["nested.c:1", "nested.c:2"]));
    assert_eq!(waylay(&scratch).report("out").only_process().region("down")["calls"], 6);
}

#[test]
fn regions_that_do_not_nest_are_closed_and_reported() {
    let scratch = scratch_with_sources();
    let text = r#"#include "waylay.h"
        int main(void) { waylay_begin("a"); waylay_begin("b"); waylay_end("a"); waylay_end("b"); waylay_begin("c"); }"#;
    let program = scratch.compile("cc", scratch.write("crossed.c", text), &[]);
    traced(&scratch, &[]).arg(program).succeeds().says("\"b\" was ended where it is not open");
    assert_eq!(otf2(&scratch, &[])["calls"], json!({"a": 1, "b": 1, "c": 1}));
}

#[test]
fn threads_and_children_have_tracks_of_their_own_in_any_window() {
    let scratch = scratch_with_sources();
    let program = scratch.compile("cc", source("threads.c"), &["-I.", "-pthread"]);
    traced(&scratch, &[]).arg(program).succeeds();
    let tracks = perfetto(&scratch, &[]);
    assert_eq!(tracks["calls"], json!({"all": 1, "work": 7, "step": 35_000}));
    assert_eq!(tracks["tracks"].as_array().unwrap().len(), 8, "{}", tracks["tracks"]);

    let start = tracks["span"][0].as_u64().unwrap();
    let [from, to] = [1, 2].map(|nanoseconds| format!("{}ns", start + nanoseconds));
    let archive = otf2(&scratch, &["--from", &from, "--to", &to]);
    assert_eq!((&archive["calls"], &archive["span"]), (&json!({"all": 1}), &json!([start + 1, start + 2])));
}

#[test]
fn the_sources_replace_no_other_file() {
    let scratch = scratch_with_sources();
    waylay(&scratch).command().args(["regions", "-o", "."]).succeeds();
    scratch.write("waylay.h", "mine");
    waylay(&scratch).command().args(["regions", "-o", "."]).fails().says("waylay.h exists and differs");
}
