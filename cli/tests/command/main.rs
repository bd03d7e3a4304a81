//! `waylay run` and `waylay report`, as their users meet them.

mod launchers;
mod libraries;
mod running;
mod signals;
mod sites;
mod views;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{Scratch, Waylay};

const MPICH: &str = "mpirun.mpich";
const OPEN_MPI_4: &str = "mpirun.openmpi";
const OPEN_MPI_5: &str = "/opt/waylay-test/openmpi5/bin/mpirun";

fn waylay(scratch: &Scratch) -> Waylay<'_> {
    Waylay::new(env!("CARGO_BIN_EXE_waylay"), scratch)
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command").join(name)
}

/// Builds a C program of this folder with MPICH.
fn build(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.compile("mpicc.mpich", source(name), &[])
}

/// The number of the line that holds a comment.
fn line_of(name: &str, comment: &str) -> usize {
    fs::read_to_string(source(name)).unwrap().lines().position(|line| line.contains(comment)).unwrap() + 1
}

/// Lets Open MPI run in a container, on few cores.
fn allow_open_mpi(command: &mut Command) -> &mut Command {
    command.envs([
        ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
        ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
        ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
        ("OMPI_MCA_mpi_yield_when_idle", "1"),
        ("OMPI_MCA_pml", "ob1"),
    ])
}

/// The names in a folder that start with a prefix, sorted.
fn names_in(folder: &Path, prefix: &str) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.starts_with(prefix)).collect();
    names.sort();
    names
}
