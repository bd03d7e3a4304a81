//! Counts and bytes.

use std::collections::BTreeSet;
use std::path::Path;

use test_support::{Execute, Mpi, Scratch};

use crate::job::{Job, records, source};

fn exports(scratch: &Scratch, library: &Path) -> BTreeSet<String> {
    let listing = scratch.command("nm").args(["-D", "--defined-only"]).arg(library).succeeds().stdout;
    let functions = listing.lines().filter_map(|line| line.split_once(" T ").or(line.split_once(" W ")));
    functions.map(|(_, name)| name.to_owned()).collect()
}

#[test]
fn every_function_of_the_installed_libraries_is_wrapped() {
    let job = Job::new(Mpi::OpenMpi4);
    let preload =
        job.waylay().run("out").args(["--only", "shmem", "--", "printenv", "LD_PRELOAD"]).succeeds().stdout;
    let ours = preload.trim().split([':', ' ']).find(|file| file.contains("waylay_shmem")).unwrap();
    let ours = exports(&job.scratch, Path::new(ours));
    let internal = ["shmem_lock_init", "shmem_lock_finalize", "shmem_ds_reset"];
    for (library, least) in [(Mpi::OpenMpi4, 900), (Mpi::OpenMpi5, 1700)] {
        // Each public function has a name that begins with `shmem`, a profiling twin, or both.
        let all = exports(&job.scratch, &library.library_folder().join("liboshmem.so.40"));
        let is_public = |name: &&String| name.starts_with("shmem") || all.contains(&format!("p{name}"));
        let public: Vec<_> =
            all.iter().filter(is_public).filter(|name| !internal.contains(&name.as_str())).collect();
        assert!(public.len() > least, "{}", public.len());
        assert_eq!(Vec::from_iter(public.into_iter().filter(|name| !ours.contains(*name))), [""; 0]);
    }
}

fn every_family_is_exact(library: Mpi) {
    let job = Job::new(library);
    let report = job.run("families.c", 2);
    job.check_expected(&report);
    assert!(report.rank(0).counts().len() > 750);
    assert_eq!(report.rank(1).function("shmem_longdouble_g")["library"], "libshmem");

    let calls = |verbs: &[&str]| {
        let is_chosen = |name: &str| {
            let words =
                name.split('_').map(|word| word.trim_end_matches(char::is_numeric).trim_end_matches("mem"));
            !name.contains("info") && words.into_iter().any(|word| verbs.contains(&word))
        };
        let counts = report.processes().into_iter().flat_map(|process| process.counts());
        counts.filter(|(name, _)| is_chosen(name)).map(|(_, calls)| calls as usize).sum::<usize>()
    };
    let text = job.otf2();
    let started = ["RMA_PUT", "RMA_GET", "RMA_ATOMIC"].map(|kind| records(&text, kind));
    assert_eq!(started[..2], [calls(&["put", "iput", "p"]), calls(&["get", "iget", "g"])]);
    let completed =
        ["RMA_OP_COMPLETE_BLOCKING", "RMA_OP_COMPLETE_NON_BLOCKING"].map(|kind| records(&text, kind));
    assert_eq!(completed, [started.iter().sum::<usize>() - calls(&["nbi"]), calls(&["nbi"])]);
    assert_eq!(records(&text, "MPI_COLLECTIVE_BEGIN"), 0);
}

#[test]
fn every_family_is_exact_under_open_mpi_4() {
    every_family_is_exact(Mpi::OpenMpi4);
}

#[test]
fn every_family_is_exact_under_open_mpi_5() {
    every_family_is_exact(Mpi::OpenMpi5);
}

#[test]
fn a_program_that_also_uses_mpi_shows_both() {
    let job = Job::new(Mpi::OpenMpi4);
    job.check_expected(&job.run("with_mpi.c", 2));
    let text = job.otf2();
    assert!(records(&text, "MPI_COLLECTIVE_END") >= 4);
    assert_eq!(records(&text, "RMA_COLLECTIVE_END"), 6);
}

#[test]
fn the_librarys_own_end_at_exit_shows_no_mpi() {
    let job = Job::new(Mpi::OpenMpi4);
    job.check_expected(&job.run("old_style.c", 2));
    assert_eq!(records(&job.otf2(), "RMA_COLLECTIVE_END"), 6);
}

#[test]
fn threads_lose_no_bytes_while_the_heap_changes() {
    let job = Job::new(Mpi::OpenMpi4);
    let report = job.compile("threads.c", "program", &["-pthread"]).launch(2);
    job.check_expected(&report);
    for name in ["sent to", "sent to allocation"] {
        assert_eq!(Vec::from_iter(report.rank(0).metric(name).iter().map(|it| &it["value"])), [48_000]);
    }
}

#[test]
fn variables_named_my_pe_and_num_pes_are_left_alone() {
    let job = Job::new(Mpi::OpenMpi4);
    let gcc = |flags: &[&str]| job.scratch.command("gcc").arg(source("own_names.c")).args(flags).succeeds();
    gcc(&["-DLIBRARY", "-shared", "-fPIC", "-o", "libown.so"]);
    gcc(&["./libown.so", "-o", "program"]);
    job.waylay().run("out").args(["--", "./program"]).succeeds();
}
