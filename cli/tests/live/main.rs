//! `waylay top` and `waylay control`, on jobs that are running.

mod hosts;
mod screens;
mod steering;
mod watching;
mod windows;

use std::process::Command;

use test_support::{Execute, Mpi, Outcome, Report, Running, Scratch, Waylay, wait_until};
use waylay_analysis::trace::{Step, Trace};
use waylay_analysis::{Run, Symbols};

const MPI: Mpi = Mpi::OpenMpi4;

fn waylay(scratch: &Scratch) -> Waylay<'_> {
    Waylay::new(env!("CARGO_BIN_EXE_waylay"), scratch)
}

/// `waylay run -o out OPTIONS --`, with a program of this folder compiled.
fn run(scratch: &Scratch, program: &str, options: &[&str]) -> Command {
    MPI.compile(scratch, format!("tests/live/{program}.c"), &["-no-pie", "-fPIC"]);
    let mut command = waylay(scratch).run("out");
    command.arg("--summary=off").args(options).arg("--");
    command
}

/// A job of `ring.c` in which every rank has made a step.
fn ring(scratch: &Scratch, ranks: u32, options: &[&str]) -> Running {
    let mut job = MPI.launch(&mut run(scratch, "ring", options), ranks).arg("./ring").start();
    job.wait_for_output("looping");
    job
}

/// One process of `calls.c`, which has made its first calls.
fn calls(scratch: &Scratch, options: &[&str]) -> Running {
    let job = run(scratch, "calls", options).arg("./calls").start();
    progress(scratch, "MPI_Finalized", 1);
    job
}

/// The calls of each process so far, read without the command.
fn counts(scratch: &Scratch, function: &str) -> Vec<u64> {
    let count = |process: &waylay_analysis::Process| {
        let counters = process.image.locations.iter().flat_map(|location| &location.counters);
        let named = counters.filter(|it| process.image.definitions.functions[&it.function].name == function);
        named.map(|counter| counter.calls + counter.untimed).sum()
    };
    Run::open(&scratch.join("out")).map(|run| run.processes.iter().map(count).collect()).unwrap_or_default()
}

/// Waits until the first process has made more calls.
fn progress(scratch: &Scratch, function: &str, calls: u64) {
    let now = || counts(scratch, function).first().copied().unwrap_or(0);
    let before = now();
    wait_until("the job has gone on", || now() >= before + calls);
}

#[track_caller]
fn stop(scratch: &Scratch, job: Running) -> Outcome {
    scratch.write("stop", "");
    job.finish().success()
}

fn control(scratch: &Scratch, words: &[&str]) -> Command {
    let mut command = waylay(scratch).command();
    command.args(["control", "out"]).args(words);
    if !words.contains(&"--timeout") {
        command.args(["--timeout", "2min"]);
    }
    command
}

#[track_caller]
fn top(scratch: &Scratch, options: &[&str]) -> Outcome {
    waylay(scratch).command().args(["top", "out", "--once"]).args(options).succeeds()
}

#[track_caller]
fn snapshot(scratch: &Scratch) -> Report {
    Report::parse(&top(scratch, &["--format", "json"]).stdout)
}

/// The names of the traced calls, for each process.
fn traced(scratch: &Scratch) -> Vec<Vec<String>> {
    let run = Run::open(&scratch.join("out")).unwrap();
    let trace = Trace::of(&run, &Symbols::of(&run));
    let (job, mut names) = (&trace.job, vec![Vec::new(); run.processes.len()]);
    for (location, step) in trace.merged() {
        if let Step::Leave { call_site, .. } = step {
            let function = &job.functions[job.call_sites[call_site as usize].function as usize];
            names[job.locations[location].process].push(function.name.to_string());
        }
    }
    assert!(!trace.warnings().concat().contains("cannot be read"), "{:?}", trace.warnings());
    names
}

fn occurrences(names: &[String], name: &str) -> u64 {
    names.iter().filter(|it| *it == name).count() as u64
}
