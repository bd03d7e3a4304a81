//! OpenMP programs from GCC and Clang, under libgomp and libomp.

mod constructs;
mod exports;
mod hybrid;
mod neighbours;
mod waits;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use test_support::{Execute, Process, Scratch, Waylay};

/// A compiler, and the runtime under its code.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stack {
    Gcc,
    Clang,
    GccOnLibomp,
}

impl Stack {
    const ALL: [Self; 3] = [Self::Gcc, Self::Clang, Self::GccOnLibomp];

    fn compiler(self, source: &str) -> &'static str {
        match (self, source.rsplit('.').next()) {
            (Self::Clang, Some("cpp")) => "clang++",
            (Self::Clang, _) => "clang",
            (_, Some("cpp")) => "g++",
            (_, Some("f90")) => "gfortran",
            _ => "gcc",
        }
    }

    fn compile(self, scratch: &Scratch, source: &str, flags: &[&str]) -> PathBuf {
        let mut flags = [&["-O2", "-fopenmp"], flags].concat();
        let search_path = format!("-Wl,-rpath,{}", scratch.join("libomp").display());
        if self == Self::GccOnLibomp {
            fs::create_dir_all(scratch.join("libomp")).unwrap();
            let libomp = format!("/usr/lib/{}-linux-gnu/libomp.so.5", env::consts::ARCH);
            fs::copy(libomp, scratch.join("libomp/libgomp.so.1")).unwrap();
            flags.push(&search_path);
        }
        scratch.compile(self.compiler(source), path(source), &flags)
    }
}

fn path(source: &str) -> String {
    format!("tests/openmp/{source}")
}

fn waylay(scratch: &Scratch) -> Waylay<'_> {
    Waylay::new(env!("CARGO_BIN_EXE_waylay"), scratch)
}

/// Threads that spin would starve each other on a busy machine.
fn passive(mut command: Command) -> Command {
    command.env("OMP_WAIT_POLICY", "passive").env("KMP_WARNINGS", "off");
    command
}

/// Runs a program with a trace into `out`, and requires it to print what it does alone.
#[track_caller]
fn run_unchanged(scratch: &Scratch, program: &PathBuf) {
    let alone = passive(scratch.command(program)).succeeds();
    let observed = passive(waylay(scratch).run("out")).args(["--trace", "--"]).arg(program).succeeds();
    assert!(!alone.stdout.is_empty());
    assert_eq!(observed.stdout, alone.stdout);
}

/// The number of the line that ends with a comment.
fn line(source: &str, comment: &str) -> usize {
    let text = fs::read_to_string(path(source)).unwrap();
    let ends = [format!("/* {comment} */"), format!("! {comment}")];
    1 + text.lines().position(|line| ends.iter().any(|end| line.ends_with(end))).unwrap()
}

/// The parallel region whose directive has a comment.
#[track_caller]
fn region(process: Process, source: &str, comment: &str) -> Value {
    let regions = &process["parallel_regions"];
    let is_wanted = |it: &&Value| {
        it["site"]["line"] == line(source, comment) && it["site"]["file"].as_str().unwrap().ends_with(source)
    };
    let found = regions.as_array().unwrap().iter().find(is_wanted);
    found.unwrap_or_else(|| panic!("no region {comment:?} in {regions:#}")).clone()
}

/// Requires a time within 10% of a planted one.
#[track_caller]
fn assert_near(seconds: &Value, planted: f64) {
    assert!((seconds.as_f64().unwrap() - planted).abs() <= 0.1 * planted, "{seconds} s for {planted} s");
}

/// Requires a time that is small beside the planted ones.
#[track_caller]
fn assert_small(seconds: &Value) {
    assert!(seconds.as_f64().unwrap() < 0.1, "{seconds} s where nothing was planted");
}
