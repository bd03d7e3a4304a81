//! The kinds of activity, each of which has a colour.

use serde::Serialize;
use waylay_analysis::profile::Function;

/// Named as in `page/activities.js`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Activity {
    Program,
    Device,
    Driver,
    Library,
    Threads,
    Files,
    Remote,
    Collective,
    Messages,
}

const COLLECTIVE: &[&str] = &[
    "barrier",
    "bcast",
    "broadcast",
    "reduce",
    "gather",
    "scatter",
    "alltoall",
    "scan",
    "collect",
    "_to_all",
    "shmem_sync",
    "team_sync",
];
const ONE_SIDED: &[&str] = &["mpi_win_", "accumulate", "mpi_fetch_and_op", "mpi_compare_and_swap"];
const MESSAGES: &[&str] = &["send", "recv", "probe", "mpi_wait", "mpi_test", "mpi_start", "mpi_pready"];
const SHMEM_SETUP: &[&str] = &["init", "finalize", "alloc", "free", "team_", "my_pe", "n_pes", "ctx_create"];
/// An archive does not tell these from the runtime's own calls.
const THREAD_WORK: &[&str] = &["omp thread", "omp loop", "omp sections", "omp single", "omp task"];

impl Activity {
    /// A profile has no events to go by, so this goes by names.
    pub fn of(function: &Function) -> Self {
        let Some(library) = function.library.as_deref().map(str::to_lowercase) else { return Self::Program };
        let name = function.name.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        match library.strip_prefix("lib").unwrap_or(&library) {
            "mpi" if name.starts_with("mpi_file_") => Self::Files,
            "mpi" | "shmem" | "oshmem" | "openshmem" if has(COLLECTIVE) => Self::Collective,
            "mpi" if has(ONE_SIDED) || ["mpi_put", "mpi_get", "mpi_rput", "mpi_rget"].contains(&&*name) => {
                Self::Remote
            }
            "mpi" if has(MESSAGES) => Self::Messages,
            "shmem" | "oshmem" | "openshmem" if !has(SHMEM_SETUP) => Self::Remote,
            "openmp" if THREAD_WORK.contains(&&*name) => Self::Program,
            "omp" | "gomp" | "openmp" => Self::Threads,
            "cuda" | "cudart" => Self::Driver,
            "hdf5" | "netcdf" | "pnetcdf" => Self::Files,
            _ => Self::Library,
        }
    }
}
